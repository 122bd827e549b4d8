//! Handles: references that survive a collection. They are also JNI's local references.
//!
//! Invariant: a thread's handles are the first `handle_count` slots of its stack, and a slot never moves.
//! A scope drops the count again, and its lifetime keeps its handles from being used afterwards.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::Relaxed;

use vibe_contract::object::{Ref, RefSlot};
use vibe_contract::thread::HANDLE_TAG_MASK;

use crate::{ClassRef, Raw, Thread, ThreadData, Throws};

/// The low bits of a `jobject` that is not a local reference.
pub const WEAK_TAG: usize = 1;
pub const GLOBAL_TAG: usize = 2;

const CHUNK: usize = 256;

/// A reference that is not null, valid for the scope `'s`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Handle<'s>(&'s RefSlot);

impl<'s> Handle<'s> {
    #[inline]
    pub fn get<'t>(self, t: &'t Thread) -> Raw<'t> {
        t.raw(self.0.get()).expect("a handle is not null")
    }

    #[inline]
    pub fn class(self, t: &Thread) -> ClassRef {
        self.get(t).class()
    }

    /// The class that this `java.lang.Class` stands for.
    #[inline]
    pub fn mirrored(self, t: &Thread) -> ClassRef {
        self.get(t).mirrored()
    }

    pub fn is_same(self, other: Handle) -> bool {
        self.0.get() == other.0.get()
    }

    pub fn length(self, t: &Thread) -> usize {
        self.get(t).length()
    }

    pub fn element<'n>(self, t: &Thread<'n>, index: usize) -> Option<Handle<'n>> {
        self.get(t).element(index).map(|element| t.root(element))
    }

    /// The caller has checked the value's type.
    pub fn set_element<'h>(self, t: &Thread, index: usize, value: impl Into<Option<Handle<'h>>>) {
        self.get(t).set_element(index, value.into().map(|value| value.get(t)));
    }

    /// This handle as a `jobject`.
    pub fn to_jni(self) -> usize {
        std::ptr::from_ref(self.0).expose_provenance()
    }

    /// # Safety
    /// `jobject` is 0 or a JNI reference of any kind that stays valid for `'s`.
    #[inline]
    pub unsafe fn from_jni(t: &Thread<'s>, jobject: usize) -> Option<Self> {
        // SAFETY: the caller's promise.
        let slot = unsafe { slot_of(jobject) }?;
        // A weak reference could be cleared while we use it.
        if jobject & WEAK_TAG != 0 { t.root_ref(slot.get()) } else { (!slot.get().is_null()).then_some(Handle(slot)) }
    }
}

#[inline]
unsafe fn slot_of<'a>(jobject: usize) -> Option<&'a RefSlot> {
    // SAFETY: the caller has a valid JNI reference, or 0.
    unsafe { std::ptr::with_exposed_provenance::<RefSlot>(jobject & !HANDLE_TAG_MASK).as_ref() }
}

impl<'t> Raw<'t> {
    /// # Safety
    /// `jobject` is 0 or a valid JNI reference of any kind.
    #[inline]
    pub unsafe fn from_jni(t: &'t Thread, jobject: usize) -> Option<Self> {
        // SAFETY: the caller's promise.
        t.raw(unsafe { slot_of(jobject) }?.get())
    }
}

#[derive(Default)]
#[expect(clippy::vec_box, reason = "slots must not move")]
pub(crate) struct HandleStack(UnsafeCell<Vec<Box<[RefSlot; CHUNK]>>>);

#[cold]
#[expect(clippy::vec_box, reason = "slots must not move")]
fn add_chunk(chunks: &mut Vec<Box<[RefSlot; CHUNK]>>) {
    chunks.push(Box::new([const { RefSlot::new(Ref::NULL) }; CHUNK]));
}

impl ThreadData {
    /// The slots of the handles in use. The thread is the current one, or stopped.
    pub fn handle_slots(&self) -> impl Iterator<Item = &RefSlot> {
        (0..self.record.handle_count.load(Relaxed)).map(|index| self.handle_slot(index))
    }

    #[inline]
    pub fn handle_slot(&self, index: u32) -> &RefSlot {
        // SAFETY: only the thread itself changes the list, while it is running, and chunks never move.
        let chunks = unsafe { &*self.handles.0.get() };
        &chunks[index as usize / CHUNK][index as usize % CHUNK]
    }
}

impl<'s> Thread<'s> {
    /// The number of the handle whose slot is at `address`, if it is one of this thread's.
    pub(super) fn index_of_handle(&self, address: usize) -> Option<u32> {
        let chunks = (self.record.handle_count.load(Relaxed) as usize).div_ceil(CHUNK);
        (0..chunks).rev().map(|chunk| (chunk * CHUNK) as u32).find_map(|first| {
            let distance =
                address.wrapping_sub(std::ptr::from_ref(self.handle_slot(first)).addr()) / size_of::<RefSlot>();
            (distance < CHUNK).then(|| first + distance as u32)
        })
    }

    #[inline]
    pub fn root(&self, object: Raw) -> Handle<'s> {
        let index = self.record.handle_count.load(Relaxed);
        // SAFETY: this is the thread itself, running, and no borrow of the list outlives a call.
        let chunks = unsafe { &mut *self.handles.0.get() };
        if index as usize == chunks.len() * CHUNK {
            add_chunk(chunks);
        }
        let slot = self.data().handle_slot(index);
        slot.set(object.to_ref());
        self.record.handle_count.store(index + 1, Relaxed);
        Handle(slot)
    }

    /// Roots what a root, a frame or a register refers to now.
    #[inline]
    pub fn root_ref(&self, reference: Ref) -> Option<Handle<'s>> {
        self.raw(reference).map(|object| self.root(object))
    }

    /// Runs `body`, then drops the handles that it made.
    #[inline]
    pub fn scope<R>(&mut self, body: impl FnOnce(&mut Thread) -> R) -> R {
        let count = self.record.handle_count.load(Relaxed);
        let result = body(self);
        self.record.handle_count.store(count, Relaxed);
        result
    }

    /// Runs `body`, then drops the handles that it made, but for its result.
    #[inline]
    pub fn scope_returning(
        &mut self,
        body: impl for<'n> FnOnce(&mut Thread<'n>) -> Throws<Option<Handle<'n>>>,
    ) -> Throws<Option<Handle<'s>>> {
        let result = self.scope(|t| Ok(body(t)?.map_or(Ref::NULL, |result| result.0.get())))?;
        Ok(self.root_ref(result))
    }
}
