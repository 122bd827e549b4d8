//! Walking a thread's Java frames.
//!
//! Invariant: the thread is the current one, or stopped, so its frames from `exit_frame` up stay as
//! `vibe_contract::frame` describes them for as long as a [`Frame`] is used.

use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::Ordering::Relaxed;

use vibe_baseline::{Phase, Place, Safepoint};
use vibe_contract::frame::{
    CALLER_FRAME, ENTRY_MARKER, LOCKED_OBJECT, METHOD, RETURN_ADDRESS, SAVED_REGISTERS, TRAP_MARKER,
};
use vibe_contract::object::{Ref, RefSlot};
use vibe_contract::trap::Register;

use super::Code;
use crate::thread::World;
use crate::{MethodRef, Thread, ThreadData};

/// A frame pointer.
#[derive(Clone, Copy)]
pub(super) struct FramePointer(pub usize);

impl FramePointer {
    fn at<T>(self, offset: i32) -> *mut T {
        with_exposed_provenance_mut(self.0.wrapping_add_signed(offset as isize))
    }

    pub fn word(self, offset: i32) -> usize {
        // SAFETY: the module's invariant; offsets come from the contract or from the code's metadata.
        unsafe { *self.at(offset) }
    }

    fn slot<'a>(self, offset: i32) -> &'a RefSlot {
        // SAFETY: as for `word`.
        unsafe { &*self.at(offset) }
    }

    fn register_offset(register: Register) -> i32 {
        SAVED_REGISTERS + 8 * i32::from(register.0)
    }

    /// A register that this trap frame saved.
    pub fn register(self, register: Register) -> u64 {
        self.word(Self::register_offset(register)) as u64
    }

    pub fn set_register(self, register: Register, value: u64) {
        // SAFETY: as for `word`; only the thread itself answers its traps.
        unsafe { *self.at(Self::register_offset(register)) = value };
    }
}

/// The activation of a method.
#[derive(Clone, Copy)]
pub struct Frame {
    pub method: MethodRef,
    pub(super) pointer: FramePointer,
    /// Where it goes on; 0 for a native method that is in its C function.
    return_address: usize,
    /// The trap frame that holds its registers, if it trapped.
    trap: Option<FramePointer>,
}

impl Frame {
    pub(super) fn code<'a>(&self) -> &'a Code {
        self.method.get().code.get().expect("a running method has code")
    }

    pub(super) fn return_offset(&self) -> Option<u32> {
        (self.return_address != 0).then(|| (self.return_address - self.code().address) as u32)
    }

    pub(super) fn safepoint(&self) -> Option<Safepoint> {
        self.return_offset().map(|offset| self.code().metadata.safepoint(offset))
    }

    pub fn bci(&self) -> u16 {
        self.safepoint().map_or(0, |safepoint| safepoint.bci)
    }

    /// Grows from callee to caller, and tells activations apart.
    pub fn position(&self) -> usize {
        self.pointer.0
    }

    /// What a synchronized method holds.
    pub fn locked_object(&self) -> Option<Ref> {
        let is_synchronized = self.method.flags.contains(vibe_classfile::AccessFlags::SYNCHRONIZED);
        let is_held = || self.safepoint().is_none_or(|safepoint| safepoint.phase == Phase::Body);
        (is_synchronized && is_held()).then(|| self.pointer.slot(LOCKED_OBJECT).get())
    }

    /// The bits in a local variable's slot. They mean something only while the variable is live.
    pub fn local(&self, index: u16) -> u64 {
        self.pointer.word(vibe_baseline::local_offset(self.method.rom(), index)) as u64
    }

    /// The reference in a local variable, if it holds one that is live.
    pub fn local_reference(&self, index: u16) -> Option<Ref> {
        let (slot, mut is_live) = (self.pointer.slot(vibe_baseline::local_offset(self.method.rom(), index)), false);
        self.for_each_reference(|live| is_live |= std::ptr::eq(live, slot));
        is_live.then(|| slot.get())
    }

    pub fn for_each_reference(&self, mut visit: impl FnMut(&RefSlot)) {
        self.code().metadata.references(self.method.rom(), self.return_offset(), |place| match place {
            Place::Frame(offset) => visit(self.pointer.slot(offset)),
            Place::Register(register) => {
                visit(self.trap.expect("only a trap keeps registers").slot(FramePointer::register_offset(register)));
            }
        });
    }
}

/// Frames from the innermost out.
#[derive(Clone)]
pub struct Frames<'t> {
    pub(super) pointer: FramePointer,
    pub(super) return_address: usize,
    /// The exits of the stretches of Java frames beyond the current one.
    exits: &'t [usize],
}

/// Where a walk has got to, in a form that outlasts calls to Java.
#[derive(Clone, Copy)]
pub struct Bookmark {
    pointer: FramePointer,
    return_address: usize,
    exit_count: usize,
}

impl Frames<'_> {
    pub fn bookmark(&self) -> Bookmark {
        Bookmark { pointer: self.pointer, return_address: self.return_address, exit_count: self.exits.len() }
    }

    /// Just the frames up to the first entry frame, which needs no borrow of the thread.
    pub(super) fn into_stretch(self) -> Frames<'static> {
        Frames { pointer: self.pointer, return_address: self.return_address, exits: &[] }
    }

    fn step(&mut self) {
        self.return_address = self.pointer.word(RETURN_ADDRESS);
        self.pointer = FramePointer(self.pointer.word(CALLER_FRAME));
    }

    /// The next frame before the entry frame by which Rust called these, at which this then rests.
    #[inline]
    pub(super) fn next_in_stretch(&mut self) -> Option<Frame> {
        let trap = Some(self.pointer).filter(|pointer| pointer.word(METHOD) == TRAP_MARKER);
        if trap.is_some() {
            self.step();
        }
        let address = Some(self.pointer.word(METHOD)).filter(|&address| address != ENTRY_MARKER)?;
        // SAFETY: a Java frame holds its method's record, and keeps the method loaded.
        let method = unsafe { MethodRef::from_address(address) }?;
        let frame = Frame { method, pointer: self.pointer, return_address: self.return_address, trap };
        self.step();
        Some(frame)
    }
}

impl Iterator for Frames<'_> {
    type Item = Frame;

    #[inline]
    fn next(&mut self) -> Option<Frame> {
        loop {
            if self.pointer.0 != 0
                && let Some(frame) = self.next_in_stretch()
            {
                return Some(frame);
            }
            let (&exit, outer) = self.exits.split_last()?;
            *self = Frames { pointer: FramePointer(exit), return_address: 0, exits: outer };
        }
    }
}

impl ThreadData {
    /// # Safety
    /// The module's invariant holds for this thread.
    pub unsafe fn walk(&self) -> Frames<'_> {
        // SAFETY: the thread is not running any code that changes the list.
        let exits = unsafe { &*self.suspended_exits.get() };
        Frames { pointer: FramePointer(self.record.exit_frame.load(Relaxed)), return_address: 0, exits }
    }

    /// Walks from a frame pointer that a fault left in compiled code.
    ///
    /// # Safety
    /// This is the current thread, and `frame_pointer` is that of one of its Java frames.
    pub unsafe fn walk_from(&self, frame_pointer: usize, pc: usize) -> Frames<'_> {
        // SAFETY: the caller's promise.
        Frames { pointer: FramePointer(frame_pointer), return_address: pc, ..unsafe { self.walk() } }
    }
}

impl Thread<'_> {
    /// # Safety
    /// The bookmark is from a walk of this thread, and none of the frames beyond it has returned.
    pub unsafe fn frames_from(&self, bookmark: Bookmark) -> Frames<'_> {
        let Bookmark { pointer, return_address, exit_count } = bookmark;
        Frames { pointer, return_address, exits: &self.frames().exits[..exit_count] }
    }

    pub fn frames(&self) -> Frames<'_> {
        // SAFETY: this is the current thread, and the borrow keeps it from calling Java meanwhile.
        unsafe { self.walk() }
    }
}

impl World {
    pub fn frames<'w>(&'w self, thread: &'w ThreadData) -> Frames<'w> {
        // SAFETY: the world is stopped.
        unsafe { thread.walk() }
    }
}
