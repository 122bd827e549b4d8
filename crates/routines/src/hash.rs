//! The polynomial hash of strings and arrays. The compiler makes vector code of each block.

use vibe_macros::routine;

use crate::span::{Plain, Text};

/// The elements that one step of the main loop takes.
const STRIDE: usize = 64;

/// The powers of 31, from that of `STRIDE` down to 1.
static POWERS: [i32; STRIDE + 1] = {
    let (mut powers, mut index) = ([1_i32; STRIDE + 1], STRIDE);
    while index > 0 {
        powers[index - 1] = powers[index].wrapping_mul(31);
        index -= 1;
    }
    powers
};

/// Sixteen zeros, then as many masks that keep an element.
static KEPT: [i32; 32] = {
    let (mut masks, mut index) = ([0; 32], 16);
    while index < 32 {
        masks[index] = -1;
        index += 1;
    }
    masks
};

/// Takes in the last `count` of the elements.
#[inline(always)]
fn absorb<T: Plain + Into<i32>, const N: usize>(hash: i32, elements: [T; N], count: usize) -> i32 {
    let mut sum = 0_i32;
    for (index, element) in elements.into_iter().enumerate() {
        let kept = if count == N { -1 } else { KEPT[16 - N + count + index] };
        sum = sum.wrapping_add((element.into() & kept).wrapping_mul(POWERS[STRIDE + 1 - N + index]));
    }
    hash.wrapping_mul(POWERS[STRIDE - count]).wrapping_add(sum)
}

/// `N` elements fill 16 bytes. Those that make no whole block go first, so that few take no loop.
#[routine(avx512, vectors)]
pub fn range<T: Plain + Into<i32>, const N: usize>(array: Text<T>, start: i32, count: i32, hash: i32) -> Option<i32> {
    let elements = array.range(start, count)?;
    let odd = elements.len() % N;
    let (mut hash, mut rest) = (absorb::<T, N>(hash, elements.read_ending_at(odd), odd), elements.skip(odd));
    if rest.len() >= 2 * STRIDE {
        let mut sums = [0_i32; STRIDE];
        sums[STRIDE - 1] = hash;
        while rest.len() >= STRIDE {
            for (sum, element) in sums.iter_mut().zip(rest.read::<[T; STRIDE]>(0)) {
                *sum = sum.wrapping_mul(POWERS[0]).wrapping_add(element.into());
            }
            rest = rest.skip(STRIDE);
        }
        hash = absorb(0, sums, STRIDE);
    }
    while rest.len() >= N {
        (hash, rest) = (absorb::<T, N>(hash, rest.read(0), N), rest.skip(N));
    }
    Some(hash)
}
