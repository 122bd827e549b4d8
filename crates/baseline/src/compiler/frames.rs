//! Entering and leaving a method.

use vibe_classfile::{AccessFlags, Kind, descriptor};
use vibe_contract::class::ClassRecord;
use vibe_contract::frame;
use vibe_contract::method::MethodRecord;
use vibe_contract::trap::Trap;
use vibe_masm::{Condition, Fence, MacroAssembler, POINTER, Reg, RegSet};

use super::Compiler;
use super::stack::{Location, Value};
use crate::layout::{ArgumentPlace, ArgumentPlaces, SLOT_BYTES, in_frame, in_record, in_thread};
use crate::{Phase, profile};

/// The rest of the unchecked stack is for outgoing arguments and the trap stub.
const UNCHECKED_FRAME_BYTES: i32 = frame::UNCHECKED_STACK_BYTES as i32 / 4;

impl<M: MacroAssembler> Compiler<'_, M> {
    /// The least that a stack walk needs.
    #[inline]
    pub(super) fn link_frame(&mut self) {
        const _: () = assert!(frame::METHOD == -SLOT_BYTES && frame::SITES == -2 * SLOT_BYTES);
        self.masm.enter();
        self.masm.mov(POINTER, M::SITES, in_record!(M::METHOD, MethodRecord, sites));
        self.masm.push_pair([M::METHOD, M::SITES]);
    }

    #[inline]
    pub(super) fn reset_stack_pointer(&mut self) {
        self.masm.lea(M::STACK, in_frame::<M>(-self.frame.bytes()));
    }

    /// For a method without bytecode, whose parameters are the operands of one operation.
    pub(super) fn prologue_pushing_parameters(&mut self) {
        self.prologue(true);
    }

    pub(super) fn prologue(&mut self, pushes_parameters: bool) {
        self.link_frame();
        if self.frame.bytes() > UNCHECKED_FRAME_BYTES {
            let overflow = self.throwing_path(Trap::StackOverflow);
            self.masm.lea(M::SCRATCH[0], in_frame::<M>(-self.frame.bytes()));
            self.masm.branch(Condition::Below, POINTER, M::SCRATCH[0], in_thread!(overflow_limit), overflow);
        }
        self.reset_stack_pointer();
        if self.frame.has_subroutines {
            (0..self.frame.locals).for_each(|slot| self.masm.store(Kind::Reference, self.slot_address(slot), 0));
        }
        self.store_parameters(pushes_parameters);
        if self.frame.is_synchronized {
            let (is_static, mirror) = (self.flags.contains(AccessFlags::STATIC), M::SCRATCH[0]);
            if is_static {
                self.load_own_mirror(mirror);
            }
            let object = if is_static { mirror } else { M::ARGUMENTS[0] };
            self.masm.store(Kind::Reference, in_frame::<M>(frame::LOCKED_OBJECT), object);
        }
        self.poll();
        if !pushes_parameters {
            self.tick(profile::CALLS, |ticks| ticks.call_mask);
        }
        if self.frame.is_synchronized {
            let object = self.load_locked_object();
            self.lock(object);
        }
        self.registers.pinned = RegSet::default();
        self.at.phase = Phase::Body;
    }

    fn store_parameters(&mut self, pushes: bool) {
        let receiver = (!self.flags.contains(AccessFlags::STATIC)).then_some(Kind::Reference);
        let (mut places, mut local) = (ArgumentPlaces::java::<M>(), 0);
        self.non_null = receiver.is_some().into();
        for kind in receiver.into_iter().chain(descriptor::parameter_kinds(self.method.descriptor())) {
            let (kind, slot) = (kind.widened(), self.frame.local_slot(kind, local));
            let source = match places.next(kind) {
                ArgumentPlace::Register(register) => {
                    self.registers.cache(register, slot);
                    self.registers.define(register, kind);
                    register.into()
                }
                ArgumentPlace::Stack(offset) => in_frame::<M>(frame::RETURN_ADDRESS + SLOT_BYTES + offset).into(),
            };
            self.copy(kind, self.slot_address(slot), source);
            if pushes {
                self.push(Value::new(kind, Location::Slot(slot)));
            }
            local = local.wrapping_add(kind.slots() as u16);
        }
    }

    pub(super) fn load_own_mirror(&mut self, dst: Reg) {
        self.masm.mov(POINTER, dst, in_frame::<M>(frame::METHOD));
        self.masm.mov(POINTER, dst, in_record!(dst, MethodRecord, class));
        self.masm.mov(Kind::Reference, dst, in_record!(dst, ClassRecord, mirror));
    }

    fn load_locked_object(&mut self) -> Reg {
        let object = self.allocate(Kind::Reference);
        self.masm.mov(Kind::Reference, object, in_frame::<M>(frame::LOCKED_OBJECT));
        self.registers.define(object, Kind::Reference);
        object
    }

    pub(super) fn return_from_method(&mut self) {
        if let Some(kind) = self.result {
            self.narrow(kind);
        }
        self.start_exit();
        if M::WEAKLY_ORDERED && self.freezes_final_fields() {
            self.masm.fence(Fence::StoreStore);
        }
        self.finish_exit();
    }

    /// JLS 17.5.1.
    fn freezes_final_fields(&self) -> bool {
        let relevant = AccessFlags::FINAL | AccessFlags::STATIC;
        self.method.name() == b"<init>"
            && self.class.fields().any(|field| field.flags() & relevant == AccessFlags::FINAL)
    }

    /// Releases the method's lock, while the result is still on the stack.
    pub(super) fn start_exit(&mut self) {
        self.at.phase = Phase::Exit;
        if self.frame.is_synchronized {
            let object = self.load_locked_object();
            self.unlock(object);
        }
    }

    pub(super) fn finish_exit(&mut self) {
        if let Some(kind) = self.result {
            let value = self.pop(kind);
            let source = self.operand(value);
            self.masm.mov(value.kind, M::result(kind), source);
        }
        self.masm.leave();
        self.masm.ret();
        self.at.phase = Phase::Body;
    }
}
