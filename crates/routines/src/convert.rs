//! Between bytes and 16-bit units. The compiler makes vector code of each block.

use vibe_macros::routine;

use crate::span::{Array, Plain, Span, Text};

trait Conversion {
    type From: Plain;
    type To: Plain + Default;

    fn accepts<const N: usize>(units: [Self::From; N]) -> bool;
    fn convert(unit: Self::From) -> Self::To;

    #[inline(always)]
    fn convert_each<const N: usize>(units: [Self::From; N]) -> [Self::To; N] {
        let mut converted = [Self::To::default(); N];
        for (slot, unit) in converted.iter_mut().zip(units) {
            *slot = Self::convert(unit);
        }
        converted
    }

    /// Whether the block at this index was accepted, and so written.
    #[inline(always)]
    fn block<const N: usize>(source: Span<Self::From>, target: Span<Self::To>, index: usize) -> bool {
        let units = source.read::<[Self::From; N]>(index);
        let is_accepted = Self::accepts(units);
        if is_accepted {
            target.write(index, Self::convert_each(units));
        }
        is_accepted
    }

    /// Converts at least `N` units, of which the last block may overlap the one before. Gives how many are done.
    #[inline(always)]
    fn blocks<const N: usize>(source: Span<Self::From>, target: Span<Self::To>) -> usize {
        let (mut done, last) = (0, source.len() - N);
        while done < last {
            if !Self::block::<N>(source, target, done) {
                return done;
            }
            done += N;
        }
        if Self::block::<N>(source, target, last) { source.len() } else { done }
    }

    /// Converts up to the first unit that is not accepted, and gives its index.
    #[inline(always)]
    fn all(has_avx512: bool, source: Span<Self::From>, target: Span<Self::To>) -> Option<i32> {
        if source.overlaps(target) {
            return None;
        }
        let target = target.take(source.len());
        if has_avx512 && source.len() <= 32 {
            let units = source.read_padded::<32>();
            if Self::accepts(units) {
                target.write_first(Self::convert_each(units));
                return Some(source.len() as i32);
            }
        }
        let mut done = match source.len() {
            0..4 => 0,
            4..8 => Self::blocks::<4>(source, target),
            8..16 => Self::blocks::<8>(source, target),
            16..64 => Self::blocks::<16>(source, target),
            _ => Self::blocks::<64>(source, target),
        };
        while done < source.len() && Self::block::<1>(source, target, done) {
            done += 1;
        }
        Some(done as i32)
    }
}

struct Inflation;

impl Conversion for Inflation {
    type From = u8;
    type To = u16;

    #[inline(always)]
    fn accepts<const N: usize>(_: [u8; N]) -> bool {
        true
    }

    #[inline(always)]
    fn convert(byte: u8) -> u16 {
        byte.into()
    }
}

/// The limit is one less than a power of two.
struct Narrowing<const LIMIT: u16>;

impl<const LIMIT: u16> Conversion for Narrowing<LIMIT> {
    type From = u16;
    type To = u8;

    #[inline(always)]
    fn accepts<const N: usize>(units: [u16; N]) -> bool {
        units.into_iter().fold(0, |bits, unit| bits | unit & !LIMIT) == 0
    }

    #[inline(always)]
    fn convert(unit: u16) -> u8 {
        unit as u8
    }
}

#[routine(avx512, vectors)]
pub fn inflate(source: Array<u8>, from: i32, target: Text<u16>, to: i32, count: i32) -> Option<()> {
    Inflation::all(HAS_AVX512, source.range(from, count)?, target.range(to, count)?).map(drop)
}

#[routine(avx512, vectors)]
pub fn narrow<const LIMIT: u16>(source: Text<u16>, from: i32, target: Array<u8>, to: i32, count: i32) -> Option<i32> {
    Narrowing::<LIMIT>::all(HAS_AVX512, source.range(from, count)?, target.range(to, count)?)
}

#[routine]
pub fn copy_chars(source: Array<u8>, start: i32, end: i32, target: Array<u16>, to: i32) -> Option<()> {
    let source = source.cast::<u16>().between(start, end)?;
    target.range(to, source.len() as i32)?.copy_from(source);
    Some(())
}
