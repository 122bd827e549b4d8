//! Copying between arrays.

use std::ptr::with_exposed_provenance_mut;

use vibe_contract::object::Ref;
use vibe_contract::thread::ThreadRecord;
use vibe_heap::barrier;

pub unsafe extern "C" fn primitives(t: &ThreadRecord, source: Ref, from: usize, target: Ref, to: usize, bytes: usize) {
    let at = |array: Ref, offset| with_exposed_provenance_mut::<u8>(array.address(t.heap_base) + offset);
    // SAFETY: the caller has checked both ranges.
    unsafe { at(target, to).copy_from(at(source, from), bytes) };
}

pub unsafe extern "C" fn references(t: &ThreadRecord, source: Ref, from: usize, target: Ref, to: usize, bytes: usize) {
    // SAFETY: the caller has checked both ranges.
    unsafe {
        primitives(t, source, from, target, to, bytes);
        barrier::after_copy(target.address(t.heap_base) + to, bytes);
    }
}
