//! Where two arrays first differ.

use vibe_macros::routine;

use crate::cpu::{Narrow, Vector, Wide};
use crate::glue::Base;
use crate::scan::{Streams, Test};
use crate::span::{Array, Plain, Span};

#[derive(Clone, Copy)]
struct Differ;

impl Test<2> for Differ {
    #[inline(always)]
    fn apply<V: Vector>(self, [left, right]: [V; 2]) -> V {
        left.equal(right, 1).not()
    }
}

#[inline(always)]
pub fn mismatch<V: Vector, T: Plain>(left: Span<T>, right: Span<T>, count: usize) -> Option<usize> {
    Streams::new([left, right], count).find::<V>(Differ).map(|offset| offset / size_of::<T>())
}

#[inline(always)]
pub fn index_or_none(index: Option<usize>) -> i32 {
    index.map_or(-1, |index| index as i32)
}

#[routine(vectors, any)]
pub fn equals(left: Array<u8>, right: Array<u8>) -> bool {
    left.len() == right.len() && mismatch_at_level(HAS_VECTORS, *left, *right, left.len()).is_none()
}

#[inline(always)]
fn mismatch_at_level<T: Plain>(has_vectors: bool, left: Span<T>, right: Span<T>, count: usize) -> Option<usize> {
    if has_vectors { mismatch::<Wide, T>(left, right, count) } else { mismatch::<Narrow, T>(left, right, count) }
}

#[routine(vectors, any)]
pub fn strings<T: Plain + Into<i32>>(left: Array<u8>, right: Array<u8>) -> i32 {
    let (left, right) = (left.cast::<T>(), right.cast::<T>());
    match mismatch_at_level(HAS_VECTORS, left, right, left.len().min(right.len())) {
        Some(index) => left.get(index).into() - right.get(index).into(),
        None => left.len() as i32 - right.len() as i32,
    }
}

#[routine(vectors)]
pub fn prefixes<T: Plain>(left: Array<T>, right: Array<T>, count: i32) -> Option<i32> {
    let (left, right) = (left.range(0, count)?, right.range(0, count)?);
    Some(index_or_none(mismatch::<Wide, T>(left, right, left.len())))
}

#[routine(vectors)]
pub fn ranges<T: Plain>(left: Array<T>, left_start: i32, right: Array<T>, right_start: i32, count: i32) -> Option<i32> {
    let (left, right) = (left.range(left_start, count)?, right.range(right_start, count)?);
    Some(index_or_none(mismatch::<Wide, T>(left, right, left.len())))
}

/// The method gives the complement of how many elements it left unchecked, which here is none.
#[routine(vectors)]
pub fn memory(left: Base, left_at: usize, right: Base, right_at: usize, count: i32, shift: u32) -> Option<i32> {
    let starts = [left.at(left_at).cast_const(), right.at(right_at)];
    // SAFETY: Java's promise, as for `Unsafe`. The search owns nothing.
    unsafe {
        let streams = Streams::in_memory(starts, usize::try_from(count).ok()? << (shift & 3))?;
        let find = || index_or_none(streams.find::<Wide>(Differ).map(|offset| offset >> (shift & 3)));
        if left.is_object() && right.is_object() { Some(find()) } else { thread.access_mapped(find) }
    }
}
