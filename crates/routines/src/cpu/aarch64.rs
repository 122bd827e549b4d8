//! NEON, which has one width.

use std::arch::aarch64::*;

use super::{Blocks, Vector, from_bits, instructions};
use crate::span::Plain;

pub type Narrow = uint8x16_t;
pub type Wide = Narrow;
pub type Widest = Narrow;

// SAFETY: any bits make a vector.
unsafe impl Plain for Narrow {}

instructions! {
    pub fn crc32c_byte(crc: u32, byte: u8) -> u32 = __crc32cb(crc, byte);
    pub fn crc32c_word(crc: u32, word: u64) -> u32 = __crc32cd(crc, word);
    fn half(block: Narrow, is_high: bool) -> u64 = {
        let halves = vreinterpretq_u64_u8(block);
        if is_high { vgetq_lane_u64::<1>(halves) } else { vgetq_lane_u64::<0>(halves) }
    };
}

impl Vector for Narrow {
    const MASK_BITS: u32 = 4;

    instructions! {
        fn splat(unit: u16, bytes: usize) -> Self =
            if bytes == 1 { vdupq_n_u8(unit as u8) } else { vreinterpretq_u8_u16(vdupq_n_u16(unit)) };
        fn equal(self, other: Self, bytes: usize) -> Self = if bytes == 1 {
            vceqq_u8(self, other)
        } else {
            vreinterpretq_u8_u16(vceqq_u16(vreinterpretq_u16_u8(self), vreinterpretq_u16_u8(other)))
        };
        fn and(self, other: Self) -> Self = vandq_u8(self, other);
        fn or(self, other: Self) -> Self = vorrq_u8(self, other);
        fn not(self) -> Self = vmvnq_u8(self);
        fn mask(self) -> u64 = {
            let signs = vreinterpretq_u16_u8(vcltzq_s8(vreinterpretq_s8_u8(self)));
            vget_lane_u64::<0>(vreinterpret_u64_u8(vshrn_n_u16::<4>(signs)))
        };
    }
}

impl Blocks for Narrow {
    instructions! {
        fn from_fn(block: impl Fn(usize) -> u128) -> Self = from_bits(block(0));
        fn broadcast(block: Narrow) -> Self = block;
        fn sum(self) -> Narrow = self;
        fn xor(self, other: Self) -> Self = veorq_u8(self, other);
        fn add(self, other: Self) -> Self =
            vreinterpretq_u8_u64(vaddq_u64(vreinterpretq_u64_u8(self), vreinterpretq_u64_u8(other)));
        fn permute(self, order: [u8; 16]) -> Self = vqtbl1q_u8(self, from_bits(u128::from_le_bytes(order)));
        fn multiply<const HALVES: i32>(self, other: Self) -> Self =
            from_bits(vmull_p64(half(self, HALVES & 1 != 0), half(other, HALVES & 0x10 != 0)));
        fn begin_rounds(self, _: Self) -> Self = self;
        fn round<const ENCRYPTS: bool>(self, key: Self, _: Self) -> Self =
            if ENCRYPTS { vaesmcq_u8(vaeseq_u8(self, key)) } else { vaesimcq_u8(vaesdq_u8(self, key)) };
        fn last_round<const ENCRYPTS: bool>(self, before: Self, after: Self) -> Self =
            after.xor(if ENCRYPTS { vaeseq_u8(self, before) } else { vaesdq_u8(self, before) });
    }
}

pub unsafe fn read_some<V: Plain>(_: *const u8, _: usize) -> V {
    unreachable!("NEON has no masks")
}

pub unsafe fn write_some<V: Plain>(_: *mut u8, _: usize, _: V) {
    unreachable!("NEON has no masks")
}
