//! What JNI does with handles beyond making them: deleting them, frames of them, and pinning.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;

use vibe_contract::object::Ref;

use crate::{Handle, Raw, Thread, ThreadData};

#[derive(Default)]
pub(crate) struct Locals(RefCell<Bookkeeping>);

#[derive(Default)]
struct Bookkeeping {
    /// Handles that were deleted below the top. Each is checked before it is used again.
    holes: Vec<u32>,
    /// For each `PushLocalFrame`, the position of the native method that called it, and the handle count.
    frames: Vec<(usize, u32)>,
    pins: Vec<Ref>,
}

impl<'s> Thread<'s> {
    /// Like [`Thread::scope`], for a JNI function, which may itself delete older handles.
    #[inline(always)]
    pub fn jni_scope<R>(&mut self, body: impl FnOnce(&mut Thread) -> R) -> R {
        let count = self.record.handle_count.load(Relaxed);
        let result = body(self);
        self.record.handle_count.store(count.min(self.record.handle_count.load(Relaxed)), Relaxed);
        result
    }

    fn own_handles(&self) -> std::ops::Range<u32> {
        self.record.handle_floor.load(Relaxed)..self.record.handle_count.load(Relaxed)
    }

    /// The running native method, as a number that grows from callee to caller.
    fn native_position(&self) -> usize {
        self.record.exit_frame.load(Relaxed).wrapping_sub(1)
    }

    /// The first handle of the running native method's innermost frame of them.
    fn frame_start(&self, frames: &[(usize, u32)]) -> u32 {
        let own = self.own_handles();
        let mark = frames.last().filter(|&&(pusher, _)| pusher == self.native_position());
        mark.map_or(own.start, |&(_, count)| count.clamp(own.start, own.end))
    }

    /// A local reference for native code.
    #[inline]
    pub fn new_local(&self, object: Raw) -> usize {
        let Bookkeeping { holes, frames, .. } = &mut *self.locals.0.borrow_mut();
        // Holes of outer frames wait until those go on.
        while let Some(hole) = holes.pop_if(|hole| *hole >= self.frame_start(frames)) {
            if hole < self.own_handles().end && self.handle_slot(hole).get().is_null() {
                self.handle_slot(hole).set(object.to_ref());
                return std::ptr::from_ref(self.handle_slot(hole)).expose_provenance();
            }
        }
        self.root(object).to_jni()
    }

    /// Ignores what the running native method did not make, such as its arguments.
    pub fn delete_local(&self, jobject: usize) {
        let own = self.own_handles();
        let Some(index) = self.index_of_handle(jobject).filter(|index| own.contains(index)) else { return };
        self.handle_slot(index).set(Ref::NULL);
        let Bookkeeping { holes, frames, .. } = &mut *self.locals.0.borrow_mut();
        if index + 1 == own.end && index >= self.frame_start(frames) {
            self.record.handle_count.store(index, Relaxed);
        } else {
            holes.push(index);
        }
    }

    pub fn push_local_frame(&self) {
        let (frames, native, count) =
            (&mut self.locals.0.borrow_mut().frames, self.native_position(), self.own_handles().end);
        // A native method may return without popping its frames.
        while frames.pop_if(|&mut (pusher, start)| pusher < native || start > count).is_some() {}
        frames.push((native, count));
    }

    /// The result is valid only until the next handle is made.
    pub fn pop_local_frame(&self, result: Option<Handle<'s>>) -> Option<Handle<'s>> {
        let (frames, native) = (&mut self.locals.0.borrow_mut().frames, self.native_position());
        // Those above ours were left behind by native methods that have returned.
        if let Some(ours) = frames.iter().rposition(|&(pusher, _)| pusher == native) {
            let own = self.own_handles();
            self.record.handle_count.store(frames[ours].1.clamp(own.start, own.end), Relaxed);
            frames.truncate(ours);
        }
        result
    }

    /// Whether this is a local reference that has not been deleted, or the argument of a native method.
    pub fn is_local(&self, jobject: usize) -> bool {
        let is_live = |index| index < self.own_handles().end && !self.handle_slot(index).get().is_null();
        let mut is_argument = false;
        for frame in self.frames().filter(|frame| frame.method.is_native()) {
            frame.for_each_reference(|slot| is_argument |= std::ptr::from_ref(slot).addr() == jobject);
        }
        is_argument || self.index_of_handle(jobject).is_some_and(is_live)
    }

    /// Keeps an object alive and in place until this thread unpins it.
    #[inline]
    pub fn pin(&self, object: Raw) {
        self.locals.0.borrow_mut().pins.push(object.to_ref());
    }

    #[inline]
    pub fn unpin(&self, object: Ref) {
        let pins = &mut self.locals.0.borrow_mut().pins;
        if let Some(index) = pins.iter().rposition(|&pinned| pinned == object) {
            pins.swap_remove(index);
        }
    }
}

impl ThreadData {
    /// What the thread has pinned. It is the current one, or stopped.
    pub fn pins(&self) -> Vec<Ref> {
        self.locals.0.borrow().pins.clone()
    }
}
