//! Vector instructions, behind traits that both CPUs have.
//!
//! Invariant: code uses a type's methods only within a `#[routine]` whose level has their instructions.
//! That is `any` for [`Narrow`] as a [`Vector`], `vectors` for [`Wide`], `crypto` for [`Narrow`] as [`Blocks`]
//! and for the CRC, and `avx512` for [`Widest`] and for accesses to part of a vector.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x64.rs")]
mod native;

pub use native::{Narrow, Wide, Widest, crc32c_byte, crc32c_word, read_some, write_some};

use crate::span::Plain;

/// A row of bytes or of 16-bit units.
pub trait Vector: Plain {
    /// How many bits [`Vector::mask`] gives for each byte.
    const MASK_BITS: u32;

    /// A unit has one byte or two.
    fn splat(unit: u16, unit_bytes: usize) -> Self;
    /// All ones in the units that are equal.
    fn equal(self, other: Self, unit_bytes: usize) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn not(self) -> Self;
    /// The sign of each byte, the first lowest.
    fn mask(self) -> u64;
}

/// One or more blocks of 128 bits, each treated alike.
pub trait Blocks: Plain {
    const COUNT: usize = size_of::<Self>() / 16;

    fn from_fn(block: impl Fn(usize) -> u128) -> Self;
    fn broadcast(block: Narrow) -> Self;
    /// The exclusive or of all blocks.
    fn sum(self) -> Narrow;
    fn xor(self, other: Self) -> Self;
    /// Adds the 64-bit halves.
    fn add(self, other: Self) -> Self;
    /// Byte `n` of a block becomes its byte `order[n]`.
    fn permute(self, order: [u8; 16]) -> Self;
    /// The carry-less product of two halves: bit 0 chooses our high one, and bit 4 the other's.
    fn multiply<const HALVES: i32>(self, other: Self) -> Self;

    /// AES begins with this. One CPU adds a round key after a round and the other before, so a round gets both.
    fn begin_rounds(self, key: Self) -> Self;
    fn round<const ENCRYPTS: bool>(self, before: Self, after: Self) -> Self;
    fn last_round<const ENCRYPTS: bool>(self, before: Self, after: Self) -> Self;

    #[inline(always)]
    fn reverse_bytes(self) -> Self {
        self.permute([15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0])
    }

    #[inline(always)]
    fn swap_halves(self) -> Self {
        self.permute([8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7])
    }

    #[inline(always)]
    fn repeat(block: u128) -> Self {
        Self::broadcast(from_bits(block))
    }

    #[inline(always)]
    fn only_first(block: Narrow) -> Self {
        Self::from_fn(|index| if index == 0 { to_bits(block) } else { 0 })
    }
}

#[inline(always)]
pub fn from_bits(bits: u128) -> Narrow {
    // SAFETY: both are plain.
    unsafe { std::mem::transmute(bits) }
}

#[inline(always)]
pub fn to_bits(block: Narrow) -> u128 {
    // SAFETY: both are plain.
    unsafe { std::mem::transmute(block) }
}

/// Defines methods that are one instruction or a few.
macro_rules! instructions {
    ($(
        $visibility:vis fn $name:ident $(<const $constant:ident: $kind:ty>)? ($($parameters:tt)*) -> $result:ty =
            $body:expr;
    )*) => {$(
        #[inline(always)]
        #[allow(unused_unsafe)]
        $visibility fn $name $(<const $constant: $kind>)? ($($parameters)*) -> $result {
            // SAFETY: the module's invariant.
            unsafe { $body }
        }
    )*};
}

use instructions;
