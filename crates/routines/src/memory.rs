//! Copying and filling. The C library moves aligned ranges in pieces no smaller than their alignment, so a racing
//! reader sees no torn element.

use vibe_heap::barrier;
use vibe_macros::routine;

use crate::cpu::{read_some, write_some};
use crate::glue::{Base, Object, Parameter, Unused};
use crate::span::{Array, Plain};

/// The lengths of short copies are hard to predict, and the C library branches on them.
///
/// # Safety
/// As for [`std::ptr::copy`].
#[inline(always)]
unsafe fn move_bytes(has_avx512: bool, source: *const u8, target: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        if has_avx512 && bytes <= 32 {
            write_some::<[u8; 32]>(target, bytes, read_some(source, bytes));
        } else {
            target.copy_from(source, bytes);
        }
    }
}

#[routine(avx512, any)]
pub fn copy_primitives(source: Object, from: usize, target: Object, to: usize, bytes: usize) {
    // SAFETY: the caller has checked both ranges.
    unsafe { move_bytes(HAS_AVX512, source.at(from), target.at(to), bytes) };
}

#[routine(avx512, any)]
pub fn copy_references(source: Object, from: usize, target: Object, to: usize, bytes: usize) {
    // SAFETY: the caller has checked both ranges. No collection comes between marking and copying.
    unsafe {
        barrier::after_copy(target.at(to).addr(), bytes);
        move_bytes(HAS_AVX512, source.at(from), target.at(to), bytes);
    }
}

#[routine]
pub fn copy(_: Unused, source: Base, from: usize, target: Base, to: usize, bytes: usize) -> Option<()> {
    let (source, target) = (source.at(from), target.at(to));
    // SAFETY: Java's promise. Copying owns nothing.
    unsafe { thread.access_mapped(move || target.copy_from(source, bytes)) }
}

#[routine]
pub fn fill(_: Unused, target: Base, to: usize, bytes: usize, value: u8) -> Option<()> {
    // SAFETY: Java's promise. Filling owns nothing.
    unsafe { thread.access_mapped(|| target.at(to).write_bytes(value, bytes)) }
}

#[routine(avx512, vectors)]
pub fn fill_array<T: Plain + Parameter>(array: Array<T>, value: T) -> Option<()> {
    for index in 0..array.len() {
        array.set(index, value);
    }
    Some(())
}
