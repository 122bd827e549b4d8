//! SSE2, AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::mem::{transmute, transmute_copy};

use super::{Blocks, Vector, from_bits, instructions};
use crate::span::Plain;

pub type Narrow = __m128i;
pub type Wide = __m256i;
pub type Widest = __m512i;

// SAFETY: any bits make a vector.
unsafe impl Plain for Narrow {}
// SAFETY: likewise.
unsafe impl Plain for Wide {}
// SAFETY: likewise.
unsafe impl Plain for Widest {}

instructions! {
    pub fn crc32c_byte(crc: u32, byte: u8) -> u32 = _mm_crc32_u8(crc, byte);
    pub fn crc32c_word(crc: u32, word: u64) -> u32 = _mm_crc32_u64(crc.into(), word) as u32;
}

impl Vector for Narrow {
    const MASK_BITS: u32 = 1;

    instructions! {
        fn splat(unit: u16, bytes: usize) -> Self =
            if bytes == 1 { _mm_set1_epi8(unit as i8) } else { _mm_set1_epi16(unit as i16) };
        fn equal(self, other: Self, bytes: usize) -> Self =
            if bytes == 1 { _mm_cmpeq_epi8(self, other) } else { _mm_cmpeq_epi16(self, other) };
        fn and(self, other: Self) -> Self = _mm_and_si128(self, other);
        fn or(self, other: Self) -> Self = _mm_or_si128(self, other);
        fn not(self) -> Self = _mm_xor_si128(self, _mm_set1_epi8(-1));
        fn mask(self) -> u64 = (_mm_movemask_epi8(self) as u32).into();
    }
}

impl Vector for Wide {
    const MASK_BITS: u32 = 1;

    instructions! {
        fn splat(unit: u16, bytes: usize) -> Self =
            if bytes == 1 { _mm256_set1_epi8(unit as i8) } else { _mm256_set1_epi16(unit as i16) };
        fn equal(self, other: Self, bytes: usize) -> Self =
            if bytes == 1 { _mm256_cmpeq_epi8(self, other) } else { _mm256_cmpeq_epi16(self, other) };
        fn and(self, other: Self) -> Self = _mm256_and_si256(self, other);
        fn or(self, other: Self) -> Self = _mm256_or_si256(self, other);
        fn not(self) -> Self = _mm256_xor_si256(self, _mm256_set1_epi8(-1));
        fn mask(self) -> u64 = (_mm256_movemask_epi8(self) as u32).into();
    }
}

impl Blocks for Narrow {
    instructions! {
        fn from_fn(block: impl Fn(usize) -> u128) -> Self = from_bits(block(0));
        fn broadcast(block: Narrow) -> Self = block;
        fn sum(self) -> Narrow = self;
        fn xor(self, other: Self) -> Self = _mm_xor_si128(self, other);
        fn add(self, other: Self) -> Self = _mm_add_epi64(self, other);
        fn permute(self, order: [u8; 16]) -> Self = _mm_shuffle_epi8(self, from_bits(u128::from_le_bytes(order)));
        fn multiply<const HALVES: i32>(self, other: Self) -> Self = _mm_clmulepi64_si128::<HALVES>(self, other);
        fn begin_rounds(self, key: Self) -> Self = self.xor(key);
        fn round<const ENCRYPTS: bool>(self, _: Self, key: Self) -> Self =
            if ENCRYPTS { _mm_aesenc_si128(self, key) } else { _mm_aesdec_si128(self, key) };
        fn last_round<const ENCRYPTS: bool>(self, _: Self, key: Self) -> Self =
            if ENCRYPTS { _mm_aesenclast_si128(self, key) } else { _mm_aesdeclast_si128(self, key) };
    }
}

impl Blocks for Widest {
    instructions! {
        fn from_fn(block: impl Fn(usize) -> u128) -> Self =
            transmute::<[u128; 4], Self>([block(0), block(1), block(2), block(3)]);
        fn broadcast(block: Narrow) -> Self = _mm512_broadcast_i32x4(block);
        fn sum(self) -> Narrow = {
            let half = _mm256_xor_si256(_mm512_castsi512_si256(self), _mm512_extracti64x4_epi64::<1>(self));
            _mm256_castsi256_si128(half).xor(_mm256_extracti128_si256::<1>(half))
        };
        fn xor(self, other: Self) -> Self = _mm512_xor_si512(self, other);
        fn add(self, other: Self) -> Self = _mm512_add_epi64(self, other);
        fn permute(self, order: [u8; 16]) -> Self = _mm512_shuffle_epi8(self, Self::repeat(u128::from_le_bytes(order)));
        fn multiply<const HALVES: i32>(self, other: Self) -> Self = _mm512_clmulepi64_epi128::<HALVES>(self, other);
        fn begin_rounds(self, key: Self) -> Self = self.xor(key);
        fn round<const ENCRYPTS: bool>(self, _: Self, key: Self) -> Self =
            if ENCRYPTS { _mm512_aesenc_epi128(self, key) } else { _mm512_aesdec_epi128(self, key) };
        fn last_round<const ENCRYPTS: bool>(self, _: Self, key: Self) -> Self =
            if ENCRYPTS { _mm512_aesenclast_epi128(self, key) } else { _mm512_aesdeclast_epi128(self, key) };
    }
}

/// Reads without a branch the first bytes of a value of 32 or 64, and takes the others as zeros.
///
/// # Safety
/// So many bytes can be read.
#[inline(always)]
pub unsafe fn read_some<V: Plain>(source: *const u8, bytes: usize) -> V {
    // SAFETY: the caller's promise, and the module's invariant.
    unsafe {
        let mask = _bzhi_u64(u64::MAX, bytes as u32);
        match size_of::<V>() {
            32 => transmute_copy(&_mm256_maskz_loadu_epi8(mask as u32, source.cast())),
            _ => transmute_copy(&_mm512_maskz_loadu_epi8(mask, source.cast())),
        }
    }
}

/// # Safety
/// So many bytes can be written.
#[inline(always)]
pub unsafe fn write_some<V: Plain>(target: *mut u8, bytes: usize, value: V) {
    // SAFETY: the caller's promise, and the module's invariant.
    unsafe {
        let mask = _bzhi_u64(u64::MAX, bytes as u32);
        match size_of::<V>() {
            32 => _mm256_mask_storeu_epi8(target.cast(), mask as u32, transmute_copy(&value)),
            _ => _mm512_mask_storeu_epi8(target.cast(), mask, transmute_copy(&value)),
        }
    }
}
