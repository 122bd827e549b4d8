//! Where things are: in frames, in the thread, in objects, and among the arguments of a call.

use vibe_classfile::{AccessFlags, Code, Kind, RomMethod, descriptor};
use vibe_contract::frame;
use vibe_contract::object::{WORD_SHIFT, size_shift};
use vibe_contract::thread::FLOATING_ARGUMENTS;
use vibe_masm::{Address, MacroAssembler, Reg};

use crate::Target;

pub const SLOT_BYTES: i32 = 8;
const STACK_ALIGNMENT: u32 = 16;

/// The address of a field of the running thread's record.
#[macro_export]
macro_rules! in_thread {
    ($($field:ident).+) => {
        vibe_masm::Address::at(M::THREAD, std::mem::offset_of!(vibe_contract::thread::ThreadRecord, $($field).+) as i32)
    };
}

/// The address of a field of the record that a register points to.
#[macro_export]
macro_rules! in_record {
    ($register:expr, $record:ty, $field:ident) => {
        vibe_masm::Address::at($register, std::mem::offset_of!($record, $field) as i32)
    };
}

pub use {in_record, in_thread};

pub fn in_frame<M: MacroAssembler>(offset: i32) -> Address {
    Address::at(M::FRAME, offset)
}

pub fn in_object<M: MacroAssembler>(object: Reg, offset: usize) -> Address {
    Address::indexed(M::HEAP, object, WORD_SHIFT, offset as i32)
}

/// The kind that moves all that a register can hold for Java.
pub fn whole(register: Reg) -> Kind {
    if register.is_floating() { Kind::Double } else { Kind::Long }
}

pub fn slot_offset(is_synchronized: bool, slot: u32) -> i32 {
    let last_fixed = if is_synchronized { frame::LOCKED_OBJECT } else { frame::SITES };
    last_fixed - SLOT_BYTES * (slot as i32 + 1)
}

/// The bytes of stack that hold this many slots.
pub fn stack_bytes(slots: usize) -> i32 {
    (slots as u32 * SLOT_BYTES as u32).next_multiple_of(STACK_ALIGNMENT) as i32
}

/// A frame is a row of slots, each wide enough for any value: the locals, then the operand stack.
#[derive(Clone, Copy)]
pub struct Frame {
    pub is_synchronized: bool,
    pub locals: u32,
    /// Within a subroutine, the type of a local depends on the caller. So in methods that have one,
    /// primitives get a second row of locals, and the first holds nothing but references and nulls.
    pub has_subroutines: bool,
    pub stack_capacity: u32,
}

/// With the receiver.
pub fn parameter_slots(method: RomMethod) -> u32 {
    descriptor::parameter_slots(method.descriptor()) as u32 + u32::from(!method.flags().contains(AccessFlags::STATIC))
}

impl Frame {
    pub(crate) fn new(method: RomMethod, locals: u32, stack_capacity: u32) -> Frame {
        let is_synchronized = method.flags().contains(AccessFlags::SYNCHRONIZED);
        Frame { is_synchronized, locals, has_subroutines: false, stack_capacity }
    }

    /// The frame of a method without subroutines. Its stack has room for the appendix of a linked call.
    pub fn of(method: RomMethod, code: Code) -> Frame {
        Frame::new(method, parameter_slots(method).max(code.max_locals.into()), u32::from(code.max_stack) + 1)
    }

    pub fn local_slot(&self, kind: Kind, local: u16) -> u32 {
        u32::from(local) + if self.has_subroutines && kind != Kind::Reference { self.locals } else { 0 }
    }

    /// The slot of the value at this depth from the bottom of the operand stack.
    pub fn home(&self, position: usize) -> u32 {
        (self.locals << u32::from(self.has_subroutines)) + position as u32
    }

    pub fn is_local(&self, slot: u32) -> bool {
        slot < self.home(0)
    }

    pub fn offset(&self, slot: u32) -> i32 {
        slot_offset(self.is_synchronized, slot)
    }

    /// From the frame pointer down to the stack pointer.
    pub fn bytes(&self) -> i32 {
        let end = self.offset(self.home(self.stack_capacity as usize)) + SLOT_BYTES;
        stack_bytes((-end / SLOT_BYTES) as usize)
    }
}

#[derive(Clone, Copy)]
pub enum ArgumentPlace {
    Register(Reg),
    /// Bytes above the caller's stack pointer.
    Stack(i32),
}

/// Places arguments one by one. Java's and C's conventions differ in their general registers,
/// and in that Apple's gives an argument on the stack only its own size.
pub struct ArgumentPlaces {
    general: std::slice::Iter<'static, Reg>,
    floating: u8,
    is_packed: bool,
    stack_end: u32,
}

impl ArgumentPlaces {
    pub fn java<M: MacroAssembler>() -> Self {
        ArgumentPlaces { general: const { &M::ARGUMENTS }.iter(), floating: 0, is_packed: false, stack_end: 0 }
    }

    pub fn c<M: MacroAssembler>(target: Target) -> Self {
        let is_packed = target == Target::AppleAArch64;
        ArgumentPlaces { general: M::C_ARGUMENTS.iter(), floating: 0, is_packed, stack_end: 0 }
    }

    #[inline]
    pub fn next(&mut self, kind: Kind) -> ArgumentPlace {
        let register = if !kind.is_floating() {
            self.general.next().copied()
        } else if usize::from(self.floating) < FLOATING_ARGUMENTS {
            self.floating += 1;
            Some(Reg::floating(self.floating - 1))
        } else {
            None
        };
        register.map(ArgumentPlace::Register).unwrap_or_else(|| {
            let bytes = if self.is_packed { 1 << size_shift(kind) } else { SLOT_BYTES as u32 };
            let offset = self.stack_end.next_multiple_of(bytes);
            self.stack_end = offset + bytes;
            ArgumentPlace::Stack(offset as i32)
        })
    }

    /// The stack that these arguments need.
    pub fn stack_bytes(mut self, kinds: impl Iterator<Item = Kind>) -> i32 {
        kinds.for_each(|kind| _ = self.next(kind));
        self.stack_end.next_multiple_of(STACK_ALIGNMENT) as i32
    }
}
