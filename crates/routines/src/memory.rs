//! Copying and filling. The C library moves aligned ranges in pieces no smaller than their alignment, so a racing
//! reader sees no torn element.

use vibe_heap::barrier;
use vibe_macros::routine;

use crate::glue::{Base, Object, Parameter, Unused};
use crate::span::{Array, Plain};

#[routine]
pub fn copy_primitives(source: Object, from: usize, target: Object, to: usize, bytes: usize) {
    // SAFETY: the caller has checked both ranges.
    unsafe { target.at(to).copy_from(source.at(from), bytes) };
}

#[routine]
pub fn copy_references(source: Object, from: usize, target: Object, to: usize, bytes: usize) {
    // SAFETY: the caller has checked both ranges. No collection comes between marking and copying.
    unsafe {
        barrier::after_copy(target.at(to).addr(), bytes);
        target.at(to).copy_from(source.at(from), bytes);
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
