//! Finding a character, a string or a negative byte.

use vibe_macros::routine;

use crate::compare::{index_or_none, mismatch};
use crate::cpu::{Vector, Wide};
use crate::scan::{Streams, Test};
use crate::span::{Array, Plain, Span};

#[derive(Clone, Copy)]
struct IsNegative;

impl Test<1> for IsNegative {
    #[inline(always)]
    fn apply<V: Vector>(self, [bytes]: [V; 1]) -> V {
        bytes
    }
}

/// Each stream has its own unit.
#[derive(Clone, Copy)]
struct Have<const N: usize> {
    units: [u16; N],
    unit_bytes: usize,
}

impl<const N: usize> Test<N> for Have<N> {
    #[inline(always)]
    fn apply<V: Vector>(self, vectors: [V; N]) -> V {
        let mut all = V::splat(u16::MAX, 1);
        for (vector, unit) in vectors.into_iter().zip(self.units) {
            all = all.and(vector.equal(V::splat(unit, self.unit_bytes), self.unit_bytes));
        }
        all
    }
}

#[inline(always)]
fn find_units<T: Plain, const N: usize>(spans: [Span<T>; N], count: usize, units: [u16; N]) -> Option<usize> {
    let offset = Streams::new(spans, count).find::<Wide>(Have { units, unit_bytes: size_of::<T>() })?;
    Some(offset / size_of::<T>())
}

#[routine(vectors)]
pub fn count_positives(bytes: Array<u8>, start: i32, count: i32) -> Option<i32> {
    let bytes = bytes.range(start, count)?;
    Some(Streams::new([bytes], bytes.len()).find::<Wide>(IsNegative).map_or(count, |index| index as i32))
}

#[routine(vectors)]
pub fn character<T: Plain + TryFrom<i32> + Into<u16>>(text: Array<u8>, unit: i32, start: i32, end: i32) -> Option<i32> {
    let Ok(unit) = T::try_from(unit) else { return (size_of::<T>() == 2).then_some(-1) };
    if start >= end {
        return Some(-1);
    }
    let text = text.cast::<T>().between(start, end)?;
    Some(index_or_none(find_units([text], text.len(), [unit.into()]).map(|index| index + start as usize)))
}

/// Looks for the first and the last unit at once, and compares the rest where both are found.
#[routine(vectors)]
pub fn substring<T: Plain + Into<u16>, W: Plain + Into<u16>>(
    text: Array<u8>,
    text_length: i32,
    wanted: Array<u8>,
    wanted_length: i32,
    start: i32,
) -> Option<i32> {
    let (text, wanted) = (text.cast::<T>().range(0, text_length)?, wanted.cast::<W>().range(0, wanted_length)?);
    let (mut at, last) = (usize::try_from(start).ok()?, wanted.len().checked_sub(1)?);
    let ends = [wanted.get(0).into(), wanted.get(last).into()];
    while at + last < text.len() {
        let streams = [text.skip(at), text.skip(at + last)];
        let Some(found) = find_units(streams, text.len() - last - at, ends) else { break };
        at += found;
        let candidate = text.skip(at);
        let matches = if size_of::<T>() == size_of::<W>() {
            mismatch::<Wide, W>(candidate.cast(), wanted, last).is_none()
        } else {
            (1..last).all(|index| candidate.get(index).into() == wanted.get(index).into())
        };
        if matches {
            return Some(at as i32);
        }
        at += 1;
    }
    Some(-1)
}
