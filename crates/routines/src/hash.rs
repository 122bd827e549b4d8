//! The polynomial hash of strings and arrays.

use vibe_macros::routine;

use crate::span::{Plain, Span, Text};

/// The elements that one step of the loop for long inputs takes.
const STRIDE: usize = 64;

/// The powers of 31, from that of `STRIDE` down to 1.
const POWERS: [i32; STRIDE + 1] = {
    let (mut powers, mut index) = ([1_i32; STRIDE + 1], STRIDE);
    while index > 0 {
        powers[index - 1] = powers[index].wrapping_mul(31);
        index -= 1;
    }
    powers
};

#[inline(always)]
fn power(exponent: usize) -> i32 {
    (const { &POWERS })[STRIDE - exponent]
}

/// The hash of a word's unsigned elements. Each step joins all pairs of neighbours with one multiplication.
#[inline(always)]
fn of_word(mut word: u64, element_bits: u32) -> i32 {
    let mut factor = 31;
    for (bits, even) in [(8, 0x00ff_00ff_00ff_00ff), (16, 0x0000_ffff_0000_ffff)] {
        if element_bits <= bits {
            (word, factor) = ((word & even) * factor + (word >> bits & even), factor * factor);
        }
    }
    (word as i32).wrapping_mul(factor as i32).wrapping_add((word >> 32) as i32)
}

/// Takes in 16 bytes, of which all but the last `count` elements are zero.
#[inline(always)]
fn absorb<T: TryFrom<i32>>(hash: i32, block: u128, count: usize) -> i32 {
    let bits = 8 * size_of::<T>() as u32;
    // Flipping the sign of a signed element adds a constant to it.
    let signs = if T::try_from(-1).is_ok() { (u64::MAX / ((1 << bits) - 1)) << (bits - 1) } else { 0 };
    let half = |word: u64| of_word(word ^ signs, bits).wrapping_sub(of_word(signs, bits));
    let sum = half(block as u64).wrapping_mul(power(8 / size_of::<T>())).wrapping_add(half((block >> 64) as u64));
    hash.wrapping_mul(power(count)).wrapping_add(sum)
}

/// Gives the hash and what is left. The compiler makes vector code of this.
#[inline(always)]
fn absorb_strides<T: Plain + Into<i32>>(hash: i32, mut rest: Span<T>) -> (i32, Span<T>) {
    let mut sums = [0_i32; STRIDE];
    sums[STRIDE - 1] = hash;
    while rest.len() >= STRIDE {
        for (sum, element) in sums.iter_mut().zip(rest.read::<[T; STRIDE]>(0)) {
            *sum = sum.wrapping_mul(POWERS[0]).wrapping_add(element.into());
        }
        rest = rest.skip(STRIDE);
    }
    // Weights that the compiler could see, it would treat one by one.
    let weights = std::hint::black_box(const { &POWERS });
    (sums.iter().zip(&weights[1..]).fold(0, |all, (sum, weight)| sum.wrapping_mul(*weight).wrapping_add(all)), rest)
}

/// The elements that make no whole block go first, so that few take no loop.
#[routine(avx512, vectors)]
pub fn range<T: Plain + Into<i32> + TryFrom<i32>>(array: Text<T>, start: i32, count: i32, hash: i32) -> Option<i32> {
    /// Sixteen bytes of this, from the offset that is a count of bytes, keep that many at the end of a block.
    const MASKS: [[u8; 16]; 2] = [[0; 16], [u8::MAX; 16]];
    let (elements, in_block) = (array.range(start, count)?, 16 / size_of::<T>());
    let odd = elements.len() % in_block;
    let mask = u128::from_le_bytes(*(const { &MASKS }).as_flattened()[odd * size_of::<T>()..].first_chunk()?);
    let (mut hash, mut rest) =
        (absorb::<T>(hash, elements.read_ending_at::<u128>(odd) & mask, odd), elements.skip(odd));
    if rest.len() >= 2 * STRIDE {
        (hash, rest) = absorb_strides(hash, rest);
    }
    while rest.len() >= in_block {
        (hash, rest) = (absorb::<T>(hash, rest.read(0), in_block), rest.skip(in_block));
    }
    Some(hash)
}
