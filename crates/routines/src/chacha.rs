//! ChaCha20 and Poly1305 (RFC 8439).

use vibe_macros::routine;

use crate::glue::Unused;
use crate::span::{Array, Span};

#[inline(always)]
fn quarter_round(words: &mut [u32; 16], [a, b, c, d]: [usize; 4]) {
    for (sum, addend, mixed, bits) in [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)] {
        words[sum] = words[sum].wrapping_add(words[addend]);
        words[mixed] = (words[mixed] ^ words[sum]).rotate_left(bits);
    }
}

#[inline(always)]
fn shuffled<const N: usize>(rows: [[u32; N]; 16]) -> [[u32; N]; 16] {
    let mut result = rows;
    let (front, back) = rows.as_flattened().split_at(8 * N);
    for (index, pair) in result.as_flattened_mut().as_chunks_mut().0.iter_mut().enumerate() {
        *pair = [front[index], back[index]];
    }
    result
}

/// Makes `N` blocks side by side, one to a lane of the vector code that the compiler makes.
#[inline(always)]
fn write_blocks<const N: usize>(start: [u32; 16], target: Span<u8>) -> Option<i32> {
    let target = target.range(0, 64 * N as i32)?.cast::<u32>();
    let mut first = [[0; N]; 16];
    for (lanes, word) in first.iter_mut().zip(start) {
        *lanes = [word; N];
    }
    for (lane, counter) in first[12].iter_mut().enumerate() {
        *counter = counter.wrapping_add(lane as u32);
    }
    let mut state = first;
    for _ in 0..10 {
        for lane in 0..N {
            let mut words = [0; 16];
            for (word, lanes) in words.iter_mut().zip(&state) {
                *word = lanes[lane];
            }
            quarter_round(&mut words, [0, 4, 8, 12]);
            quarter_round(&mut words, [1, 5, 9, 13]);
            quarter_round(&mut words, [2, 6, 10, 14]);
            quarter_round(&mut words, [3, 7, 11, 15]);
            quarter_round(&mut words, [0, 5, 10, 15]);
            quarter_round(&mut words, [1, 6, 11, 12]);
            quarter_round(&mut words, [2, 7, 8, 13]);
            quarter_round(&mut words, [3, 4, 9, 14]);
            for (word, lanes) in words.into_iter().zip(&mut state) {
                lanes[lane] = word;
            }
        }
    }
    for (word, first) in state.as_flattened_mut().iter_mut().zip(first.as_flattened()) {
        *word = word.wrapping_add(*first);
    }
    // Four perfect shuffles turn rows of lanes into blocks.
    target.write(0, shuffled(shuffled(shuffled(shuffled(state)))));
    Some(64 * N as i32)
}

/// Gives the bytes made, which may be several blocks.
#[routine(avx512, vectors)]
pub fn key_stream(state: Array<u32>, target: Array<u8>) -> Option<i32> {
    let mut start: [u32; 16] = state.exactly()?;
    start[..4].copy_from_slice(&[*b"expa", *b"nd 3", *b"2-by", *b"te k"].map(u32::from_le_bytes));
    if HAS_AVX512 { write_blocks::<16>(start, *target) } else { write_blocks::<8>(start, *target) }
}

const LIMB_BITS: usize = 26;
const LIMB_MASK: i64 = (1 << LIMB_BITS) - 1;

/// The low 128 bits of a number in signed limbs, and the bits above them.
#[inline(always)]
fn join(limbs: [i64; 5]) -> (u128, i64) {
    let (mut low, mut carry) = (0, 0_i64);
    for (index, limb) in limbs[..4].iter().enumerate() {
        carry = carry.wrapping_add(*limb);
        low |= ((carry & LIMB_MASK) as u128) << (index * LIMB_BITS);
        carry >>= LIMB_BITS;
    }
    let top = carry.wrapping_add(limbs[4]);
    (low | (top as u128) << (4 * LIMB_BITS), top >> (128 - 4 * LIMB_BITS))
}

/// The JDK keeps the sum and the key in five signed limbs.
#[routine(vectors, any)]
pub fn poly1305(_: Unused, bytes: Array<u8>, start: i32, count: i32, sum: Array<i64>, key: Array<i64>) -> Option<()> {
    let blocks = bytes.range(start, count)?.cast::<u128>();
    if blocks.len() == 0 {
        return Some(());
    }
    // Adding twice the modulus, 2^130 - 5, makes the sum positive.
    let mut limbs: [i64; 5] = sum.exactly()?;
    (limbs[0], limbs[4]) = (limbs[0].wrapping_sub(10), limbs[4].wrapping_add(2 << LIMB_BITS));
    let ((mut low, high), (key, key_high)) = (join(limbs), join(key.exactly()?));
    if !(0..14).contains(&high) || key_high != 0 || key & !0x0fff_fffc_0fff_fffc_0fff_fffc_0fff_ffff != 0 {
        return None;
    }
    let (mut high, key_low, key_high) = (high as u64, key as u64, (key >> 64) as u64);
    // The key's high word is a multiple of 4, so 2^128 times it is 5/4 times it.
    let wrapped = key_high + (key_high >> 2);
    let times = |left: u64, right: u64| u128::from(left) * u128::from(right);
    let reduce = |low: u128, high: u64| {
        let (low, carry) = low.overflowing_add(u128::from(high >> 2) + u128::from(high & !3));
        (low, (high & 3) + u64::from(carry))
    };
    (low, high) = reduce(low, high);
    for index in 0..blocks.len() {
        let (added, carry) = low.overflowing_add(blocks.get(index));
        let (word0, word1, word2) = (added as u64, (added >> 64) as u64, high + u64::from(carry) + 1);
        let product0 = times(word0, key_low) + times(word1, wrapped);
        let product1 = times(word0, key_high) + times(word1, key_low) + u128::from(word2 * wrapped) + (product0 >> 64);
        (low, high) = reduce(product1 << 64 | u128::from(product0 as u64), word2 * key_low + (product1 >> 64) as u64);
    }
    for (index, limb) in limbs.iter_mut().enumerate() {
        *limb = (low >> (index * LIMB_BITS)) as i64 & LIMB_MASK;
    }
    limbs[4] |= (high as i64) << (128 - 4 * LIMB_BITS);
    sum.write(0, limbs);
    Some(())
}
