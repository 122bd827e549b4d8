//! The checksums of `java.util.zip`, over arrays and direct buffers.

use vibe_macros::routine;

use crate::cpu::{Blocks, Narrow, Widest, crc32c_byte, crc32c_word, from_bits};
use crate::glue::{Base, Caller};
use crate::span::Array;

pub trait Checksum {
    fn update(sum: u32, bytes: &[u8]) -> u32;
}

pub struct Crc32;

impl Checksum for Crc32 {
    #[inline]
    fn update(sum: u32, bytes: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(sum);
        hasher.update(bytes);
        hasher.finalize()
    }
}

pub struct Adler32;

impl Checksum for Adler32 {
    #[inline]
    fn update(sum: u32, bytes: &[u8]) -> u32 {
        zlib_rs::adler32::adler32(sum, bytes)
    }
}

#[routine]
pub fn crc32_byte(sum: u32, byte: u8) -> u32 {
    zlib_rs::crc32::get_crc_table()[usize::from(!sum as u8 ^ byte)] ^ (!sum >> 8) ^ u32::MAX
}

#[routine]
pub fn of_array<C: Checksum>(sum: u32, bytes: Array<u8>, start: i32, count: i32) -> Option<u32> {
    Some(bytes.range(start, count)?.lend(|bytes| C::update(sum, bytes)))
}

#[routine]
pub fn of_memory<C: Checksum>(sum: u32, address: usize, start: i32, count: i32) -> Option<u32> {
    over_memory(thread, address, start, count, |bytes| C::update(sum, bytes))
}

#[inline(always)]
fn over_memory(thread: Caller, address: usize, start: i32, count: i32, sum: impl Fn(&[u8]) -> u32) -> Option<u32> {
    let (start, count) = (usize::try_from(start).ok()?, usize::try_from(count).ok().filter(|&count| count > 0)?);
    // SAFETY: the range is a direct buffer's, whose session the caller holds. A checksum owns nothing.
    unsafe { thread.access_mapped(|| sum(std::slice::from_raw_parts(Base::NONE.at(address + start), count))) }
}

#[routine(avx512, crypto)]
pub fn crc32c_of_array(sum: u32, bytes: Array<u8>, start: i32, end: i32) -> Option<u32> {
    Some(bytes.between(start, end)?.lend(|bytes| crc32c(HAS_AVX512, sum, bytes)))
}

#[routine(avx512, crypto)]
pub fn crc32c_of_memory(sum: u32, address: usize, start: i32, end: i32) -> Option<u32> {
    over_memory(thread, address, start, end.wrapping_sub(start), |bytes| crc32c(HAS_AVX512, sum, bytes))
}

#[inline(always)]
fn crc32c(has_avx512: bool, sum: u32, bytes: &[u8]) -> u32 {
    let (mut sum, rest) = if has_avx512 { fold::<Widest>(sum, bytes) } else { fold::<Narrow>(sum, bytes) };
    let (words, rest) = rest.as_chunks();
    for &word in words {
        sum = crc32c_word(sum, u64::from_le_bytes(word));
    }
    for &byte in rest {
        sum = crc32c_byte(sum, byte);
    }
    sum
}

/// The factors that move both halves of a block this many bytes on, modulo Castagnoli's polynomial.
const fn distance(bytes: usize) -> u128 {
    const fn power_of_x(mut exponent: usize) -> u128 {
        let mut remainder = 1_u32 << 31;
        while exponent > 0 {
            remainder = remainder >> 1 ^ if remainder & 1 == 1 { 0x82f6_3b78 } else { 0 };
            exponent -= 1;
        }
        remainder as u128
    }
    power_of_x(8 * bytes + 31) | power_of_x(8 * bytes - 33) << 64
}

#[inline(always)]
fn moved<B: Blocks>(blocks: B, factors: B) -> B {
    blocks.multiply::<0x00>(factors).xor(blocks.multiply::<0x11>(factors))
}

/// Takes in groups of four vectors by carry-less multiplication, and gives the bytes that are left.
#[inline(always)]
fn fold<B: Blocks>(sum: u32, bytes: &[u8]) -> (u32, &[u8]) {
    let mut groups = bytes.chunks_exact(4 * size_of::<B>());
    let rest = groups.remainder();
    // SAFETY: a group has the size of four vectors, which are plain.
    let read = |group: &[u8]| unsafe { group.as_ptr().cast::<[B; 4]>().read_unaligned() };
    let Some(mut sums) = groups.next().map(read) else { return (sum, rest) };
    sums[0] = sums[0].xor(B::only_first(from_bits(sum.into())));
    for group in groups {
        for (sum, next) in sums.iter_mut().zip(read(group)) {
            *sum = moved(*sum, B::repeat(const { distance(4 * size_of::<B>()) })).xor(next);
        }
    }
    let mut all = sums[0];
    for &next in &sums[1..] {
        all = moved(all, B::repeat(const { distance(size_of::<B>()) })).xor(next);
    }
    // SAFETY: the blocks are plain words.
    let words = unsafe { std::slice::from_raw_parts((&raw const all).cast::<u64>(), 2 * B::COUNT) };
    let mut sum = 0;
    for &word in words {
        sum = crc32c_word(sum, word);
    }
    (sum, rest)
}
