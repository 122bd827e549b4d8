//! Pointers to metadata: classes, methods, loaders and modules.
//!
//! Invariant: metadata is freed only after a full collection has found its Java object (the mirror or
//! the class loader) dead. So whoever holds a [`Meta`] across a safepoint must keep that object
//! reachable, as a running method, an instance, a handle or a class that resolved it all do.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::ptr::NonNull;

#[repr(transparent)]
pub struct Meta<T>(NonNull<T>);

impl<T> Meta<T> {
    /// `value` must be in the box where it stays until it is unloaded.
    pub(crate) fn new(value: &T) -> Self {
        Meta(NonNull::from(value))
    }

    pub fn address(self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    /// Zero gives `None`.
    ///
    /// # Safety
    /// Any other `address` comes from [`Meta::address`] of the same type, and is not yet unloaded.
    pub unsafe fn from_address(address: usize) -> Option<Self> {
        NonNull::new(std::ptr::with_exposed_provenance_mut(address)).map(Meta)
    }

    /// The value, borrowed for as long as the caller keeps it from being unloaded.
    pub fn get<'a>(self) -> &'a T {
        // SAFETY: the module's invariant.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Deref for Meta<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.get()
    }
}

impl<T> Clone for Meta<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Meta<T> {}

impl<T> PartialEq for Meta<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Meta<T> {}

impl<T> Hash for Meta<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: std::fmt::Display> std::fmt::Display for Meta<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.get().fmt(f)
    }
}

// SAFETY: this is a shared reference, and all metadata changes only through atomics and locks.
unsafe impl<T> Send for Meta<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Meta<T> {}
