//! Walking a thread's Java frames, under the invariant of [`super::frame`].

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use vibe_contract::frame::{CALLER_FRAME, DIVERTED_RETURN, ENTRY_MARKER, METHOD, RETURN_ADDRESS, TRAP_MARKER};
use vibe_contract::thread::Stubs;

use super::frame::{Frame, FramePointer};
use crate::thread::World;
use crate::tiers::Optimized;
use crate::{MethodRef, Thread, ThreadData};

/// Where a walk has got to, in a form that outlasts calls to Java.
#[derive(Clone, Copy)]
pub struct Bookmark {
    pub(super) pointer: FramePointer,
    pub(super) return_address: usize,
    /// The frame that has that address.
    callee: FramePointer,
    /// The next activation in the frame just passed.
    inliner: Option<Frame>,
    /// How many stretches of Java frames lie beyond the current one.
    exit_count: usize,
}

// SAFETY: only the thread whose frames it marks, or one that has stopped it, follows its pointers.
unsafe impl Send for Bookmark {}

/// Activations from the innermost out.
#[derive(Clone)]
pub struct Frames<'t> {
    pub(super) at: Bookmark,
    exits: &'t [usize],
    stubs: &'t Stubs,
}

impl Bookmark {
    fn new(pointer: usize, return_address: usize, exit_count: usize) -> Bookmark {
        Bookmark { pointer: FramePointer(pointer), return_address, callee: FramePointer(0), inliner: None, exit_count }
    }

    fn step(&mut self) {
        (self.callee, self.return_address) = (self.pointer, self.pointer.word(RETURN_ADDRESS));
        self.pointer = FramePointer(self.pointer.word(CALLER_FRAME));
    }

    /// The innermost activation of the next frame before the entry frame by which Rust called these, at which this
    /// then rests. Also gives the frame that returns to it, unless that has been diverted.
    #[inline(always)]
    pub(super) fn next_in_stretch(&mut self, stubs: &Stubs) -> Option<(Frame, Option<FramePointer>)> {
        let trap = Some(self.pointer).filter(|pointer| pointer.word(METHOD) == TRAP_MARKER);
        if trap.is_some() {
            self.step();
        }
        let address = Some(self.pointer.word(METHOD)).filter(|&address| address != ENTRY_MARKER)?;
        // SAFETY: a Java frame holds its method's record, and keeps the method loaded.
        let method = unsafe { MethodRef::from_address(address) }?;
        let is_diverted = (stubs.diverted_return..=stubs.after_diverted_return).contains(&self.return_address);
        let return_address = if is_diverted { self.pointer.word(DIVERTED_RETURN) } else { self.return_address };
        let found = (Frame::new(method, self.pointer, return_address, trap), (!is_diverted).then_some(self.callee));
        self.step();
        Some(found)
    }
}

impl<'t> Frames<'t> {
    pub fn bookmark(&self) -> Bookmark {
        self.at
    }

    #[inline(always)]
    fn next_frame(&mut self) -> Option<(Frame, Option<FramePointer>)> {
        loop {
            if self.at.pointer.0 != 0
                && let Some(found) = self.at.next_in_stretch(self.stubs)
            {
                return Some(found);
            }
            let outer = self.at.exit_count.checked_sub(1)?;
            self.at = Bookmark::new(self.exits[outer], 0, outer);
        }
    }

    /// Visits each activation's method and bytecode index, faster than the iterator gives them.
    #[inline]
    pub fn visit_places(mut self, mut visit: impl FnMut(MethodRef, u16) -> ControlFlow<()>) -> ControlFlow<()> {
        if let Some(inliner) = self.at.inliner {
            inliner.visit_places(&mut visit)?;
        }
        while let Some((frame, _)) = self.next_frame() {
            frame.visit_places(&mut visit)?;
        }
        ControlFlow::Continue(())
    }

    /// One activation for each frame.
    pub fn without_inliners(mut self) -> impl Iterator<Item = Frame> + use<'t> {
        std::iter::from_fn(move || Some(self.next_frame()?.0))
    }

    /// Has each optimised frame that `chooses` deoptimise when control comes back to it. It is told if the frame trapped.
    fn divert(mut self, chooses: impl Fn(&Optimized, bool) -> bool) {
        while let Some((frame, callee)) = self.next_frame() {
            if let Some(callee) =
                callee.filter(|_| frame.optimized().is_some_and(|(code, _)| chooses(code, frame.trap.is_some())))
            {
                frame.pointer.set_word(DIVERTED_RETURN, callee.word(RETURN_ADDRESS));
                callee.set_word(RETURN_ADDRESS, self.stubs.diverted_return);
            }
        }
    }
}

impl Iterator for Frames<'_> {
    type Item = Frame;

    #[inline]
    fn next(&mut self) -> Option<Frame> {
        let frame = self.at.inliner.take().or_else(|| Some(self.next_frame()?.0))?;
        self.at.inliner = frame.inliner();
        Some(frame)
    }
}

impl ThreadData {
    /// # Safety
    /// The invariant holds for this thread.
    pub unsafe fn walk(&self) -> Frames<'_> {
        // SAFETY: the caller's promise.
        unsafe { self.walk_from(self.record.exit_frame.load(Relaxed)) }
    }

    /// Walks from a frame pointer whose own place in its code is not known.
    ///
    /// # Safety
    /// The invariant holds for this thread, and `frame_pointer` is 0 or that of one of its Java frames.
    pub unsafe fn walk_from(&self, frame_pointer: usize) -> Frames<'_> {
        // SAFETY: the thread is not running any code that changes the list.
        let exits = unsafe { &*self.suspended_exits.get() };
        Frames { at: Bookmark::new(frame_pointer, 0, exits.len()), exits, stubs: &self.record.entries.stubs }
    }
}

impl Thread<'_> {
    /// # Safety
    /// The bookmark is from a walk of this thread, and none of the frames beyond it has returned.
    pub unsafe fn frames_from(&self, bookmark: Bookmark) -> Frames<'_> {
        Frames { at: bookmark, ..self.frames() }
    }

    pub fn frames(&self) -> Frames<'_> {
        // SAFETY: this is the current thread, and the borrow keeps it from calling Java meanwhile.
        unsafe { self.walk() }
    }

    pub(crate) fn divert_own_frames(&self) {
        self.frames().divert(|_, _| true);
    }
}

impl World {
    pub fn frames<'w>(&'w self, thread: &'w ThreadData) -> Frames<'w> {
        // SAFETY: the world is stopped.
        unsafe { thread.walk() }
    }

    pub(crate) fn divert_frames(&self, chooses: impl Fn(&Optimized, bool) -> bool) {
        self.threads.iter().for_each(|thread| self.frames(thread).divert(&chooses));
    }
}
