//! The write barrier, for references that Rust code stores in the heap.

use vibe_contract::space::base_of;

use crate::space::Space;

/// Call after storing a reference, with no safepoint in between.
///
/// # Safety
/// The slot is in an object of a live heap.
#[inline]
pub unsafe fn after_store(slot_address: usize) {
    // SAFETY: the caller vouches for the heap.
    unsafe { Space::at(base_of(slot_address)) }.dirty_card(slot_address);
}

/// Call after overwriting bytes that may hold references, with no safepoint in between.
///
/// # Safety
/// Unless there are none, the bytes are in one object of a live heap.
#[inline]
pub unsafe fn after_copy(start_address: usize, bytes: usize) {
    if bytes > 0 {
        // SAFETY: the caller vouches for the heap.
        unsafe { Space::at(base_of(start_address)) }.dirty_cards(start_address..start_address + bytes);
    }
}
