//! The activation of a method: a frame of baseline code, or part of one of optimised code.
//!
//! Invariant: the thread is the current one, or stopped, so its frames from `exit_frame` up stay as
//! `vibe_contract::frame` describes them for as long as a [`Frame`] is used.

use std::mem::offset_of;
use std::ops::ControlFlow;
use std::ptr::with_exposed_provenance_mut;

use vibe_baseline::{Phase, Place};
use vibe_contract::frame::{LOCKED_OBJECT, SAVED_REGISTERS};
use vibe_contract::object::{Ref, RefSlot};
use vibe_contract::trap::{Register, SavedRegisters};
use vibe_masm::Reg;
use vibe_optimizer::ir;
use vibe_optimizer::metadata::{Entry, Link, Point, Request, Scope, Source};

use super::code::{Baseline, Running};
use crate::tiers::Optimized;
use crate::{Kind, MethodRef};

#[derive(Clone, Copy)]
pub(crate) struct FramePointer(pub usize);

impl FramePointer {
    fn at<T>(self, offset: i32) -> *mut T {
        with_exposed_provenance_mut(self.0.wrapping_add_signed(offset as isize))
    }

    pub fn word(self, offset: i32) -> usize {
        // SAFETY: the module's invariant; offsets come from the contract or from the code's metadata.
        unsafe { *self.at(offset) }
    }

    pub(super) fn set_word(self, offset: i32, word: usize) {
        // SAFETY: as for `word`; only the thread itself writes, or the one that has stopped it.
        unsafe { *self.at(offset) = word };
    }

    fn slot<'a>(self, offset: i32) -> &'a RefSlot {
        // SAFETY: as for `word`.
        unsafe { &*self.at(offset) }
    }

    fn register_offset(register: Reg) -> i32 {
        const _: () = assert!(offset_of!(SavedRegisters, floating) == 8 * Reg::floating(0).index());
        SAVED_REGISTERS + 8 * register.index() as i32
    }

    /// A register that this trap frame saved.
    pub fn bits(self, register: Reg) -> u64 {
        self.word(Self::register_offset(register)) as u64
    }

    pub fn set_register(self, register: Register, value: u64) {
        self.set_word(Self::register_offset(Reg::general(register.0)), value as usize);
    }
}

#[derive(Clone, Copy)]
enum Whereabouts {
    /// With no offset for a native method that is in its C function.
    Baseline(&'static Baseline, Option<u32>),
    /// With this activation's link of the point's state, or 0 if the point has none.
    Optimized(&'static Optimized, &'static Point, Link),
}

/// Its references last as long as the module's invariant holds, whatever their types say.
#[derive(Clone, Copy)]
pub struct Frame {
    pub method: MethodRef,
    pub(super) pointer: FramePointer,
    /// The trap frame that holds its registers, if it trapped.
    pub(super) trap: Option<FramePointer>,
    whereabouts: Whereabouts,
}

impl Frame {
    /// The innermost activation in a frame whose record is that of `method`.
    #[inline(always)]
    pub(super) fn new(
        method: MethodRef,
        pointer: FramePointer,
        return_address: usize,
        trap: Option<FramePointer>,
    ) -> Frame {
        let (code, frame) = (method.get().running_code(), |whereabouts| Frame { method, pointer, trap, whereabouts });
        // SAFETY: the module's invariant.
        let running = (return_address != 0).then(|| unsafe { code.running_at(return_address) });
        match running.map(|running| running.expect("a frame has code")) {
            None => frame(Whereabouts::Baseline(&code.plain, None)),
            Some(Running::Baseline(code)) => {
                frame(Whereabouts::Baseline(code, Some((return_address - code.machine.address) as u32)))
            }
            Some(Running::Optimized(code)) => {
                let point = code.metadata.point((return_address - code.machine.address) as u32);
                let outermost = frame(Whereabouts::Optimized(code, point, 0));
                outermost.at_link(point.state).unwrap_or(outermost)
            }
        }
    }

    /// The first activation from this link of the state on.
    #[inline(always)]
    fn at_link(&self, mut link: Link) -> Option<Frame> {
        let (code, point) = self.optimized()?;
        loop {
            let description = code.metadata.describe(link)?;
            if let Scope::Frame { method, .. } = description.scope {
                return Some(Frame {
                    method: code.methods[method.0 as usize],
                    whereabouts: Whereabouts::Optimized(code, point, link),
                    ..*self
                });
            }
            link = description.parent;
        }
    }

    fn description(&self) -> Option<vibe_optimizer::metadata::Description<'static>> {
        if let Whereabouts::Optimized(code, _, link) = self.whereabouts { code.metadata.describe(link) } else { None }
    }

    /// The activation that this one has been inlined into.
    #[inline]
    pub(super) fn inliner(&self) -> Option<Frame> {
        self.at_link(self.description()?.parent)
    }

    /// Visits the method and bytecode index of this activation and its inliners, without making a frame of each.
    #[inline(always)]
    pub(super) fn visit_places(self, mut visit: impl FnMut(MethodRef, u16) -> ControlFlow<()>) -> ControlFlow<()> {
        match self.whereabouts {
            Whereabouts::Baseline(code, Some(offset)) => visit(self.method, code.metadata.safepoint(offset).bci),
            Whereabouts::Optimized(code, _, mut link @ 1..) => {
                while let Some(description) = code.metadata.describe(link) {
                    if let Scope::Frame { method, bci } = description.scope {
                        visit(code.methods[method.0 as usize], bci)?;
                    }
                    link = description.parent;
                }
                ControlFlow::Continue(())
            }
            _ => visit(self.method, 0),
        }
    }

    pub(crate) fn and_inliners(&self) -> impl Iterator<Item = Frame> + use<> {
        std::iter::successors(Some(*self), Frame::inliner)
    }

    pub(crate) fn optimized(&self) -> Option<(&'static Optimized, &'static Point)> {
        if let Whereabouts::Optimized(code, point, _) = self.whereabouts { Some((code, point)) } else { None }
    }

    pub(super) fn baseline(&self) -> Option<(&'static Baseline, Option<u32>)> {
        if let Whereabouts::Baseline(code, offset) = self.whereabouts { Some((code, offset)) } else { None }
    }

    pub(crate) fn has_state(&self) -> bool {
        self.description().is_some()
    }

    pub fn bci(&self) -> u16 {
        match (self.whereabouts, self.description().map(|description| description.scope)) {
            (Whereabouts::Baseline(code, Some(offset)), _) => code.metadata.safepoint(offset).bci,
            (_, Some(Scope::Frame { bci, .. })) => bci,
            _ => 0,
        }
    }

    pub(crate) fn phase(&self) -> Phase {
        match self.whereabouts {
            Whereabouts::Baseline(code, Some(offset)) => code.metadata.safepoint(offset).phase,
            Whereabouts::Optimized(_, point, _) if point.request == (Request::Poll { is_entry: true }) => Phase::Entry,
            _ => Phase::Body,
        }
    }

    /// Grows from callee to caller. Activations that have been inlined share their inliner's.
    pub fn position(&self) -> usize {
        self.pointer.0
    }

    /// What optimised code has of this activation's locals, stack and lock.
    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry> + use<> {
        self.description().into_iter().flat_map(|description| description.entries())
    }

    fn place_of(&self, source: Source) -> Option<(FramePointer, i32)> {
        match source {
            Source::Frame(offset) => Some((self.pointer, offset)),
            Source::Register(index) => Some((
                self.trap.expect("only a trap keeps registers"),
                FramePointer::register_offset(Reg::from_index(index.into())),
            )),
            _ => None,
        }
    }

    /// `None` for an object that has not been allocated.
    pub(crate) fn read(&self, entry: Entry) -> Option<u64> {
        let bits = match entry.source {
            Source::Bits(bits) => bits as u64,
            Source::Flag(offset) => self.pointer.word(offset & !7) as u64 >> (8 * (offset & 7)) & 1,
            Source::Constant(index) => self.optimized()?.0.constants.slot(index).get().0.into(),
            source => self.place_of(source).map(|(pointer, offset)| pointer.word(offset) as u64)?,
        };
        Some(if entry.kind.slots() == 2 { bits } else { u64::from(bits as u32) })
    }

    fn reference_at(&self, position: u16) -> Option<Ref> {
        Some(Ref(self.read(self.entries().find(|entry| entry.position == position && entry.kind == Kind::Reference)?)?
            as u32))
    }

    /// What a synchronized method holds.
    pub fn locked_object(&self) -> Option<Ref> {
        self.method.flags.contains(vibe_classfile::AccessFlags::SYNCHRONIZED).then_some(())?;
        match self.whereabouts {
            Whereabouts::Baseline(..) => (self.phase() == Phase::Body).then(|| self.pointer.slot(LOCKED_OBJECT).get()),
            Whereabouts::Optimized(..) => self.reference_at(ir::Entry::LOCK),
        }
    }

    /// The bits of a local variable. They mean something only while the variable is live.
    pub fn local(&self, index: u16) -> u64 {
        match self.whereabouts {
            Whereabouts::Baseline(..) => {
                self.pointer.word(vibe_baseline::local_offset(self.method.rom(), index)) as u64
            }
            Whereabouts::Optimized(..) => {
                self.entries().find(|entry| entry.position == index).and_then(|entry| self.read(entry)).unwrap_or(0)
            }
        }
    }

    /// The reference in a local variable, if it holds one that is live.
    pub fn local_reference(&self, index: u16) -> Option<Ref> {
        if self.optimized().is_some() {
            return self.reference_at(index);
        }
        let (slot, mut is_live) = (self.pointer.slot(vibe_baseline::local_offset(self.method.rom(), index)), false);
        self.for_each_reference(|live| is_live |= std::ptr::eq(live, slot));
        is_live.then(|| slot.get())
    }

    /// Whether this activation may go on to use an object.
    pub fn holds(&self, object: Ref) -> bool {
        let mut is_held =
            self.entries().any(|entry| entry.kind == Kind::Reference && self.read(entry) == Some(object.0.into()));
        self.for_each_reference(|slot| is_held |= slot.get() == object);
        is_held
    }

    /// Those of the whole frame, with all its activations.
    pub fn for_each_reference(&self, mut visit: impl FnMut(&RefSlot)) {
        let mut visit =
            |source| self.place_of(source).into_iter().for_each(|(pointer, offset)| visit(pointer.slot(offset)));
        match self.whereabouts {
            Whereabouts::Baseline(code, offset) => {
                code.metadata.references(self.method.rom(), offset, |place| match place {
                    Place::Frame(offset) => visit(Source::Frame(offset)),
                    Place::Register(register) => visit(Source::Register(register.0)),
                })
            }
            Whereabouts::Optimized(code, point, _) => code.metadata.references(point, visit),
        }
    }
}
