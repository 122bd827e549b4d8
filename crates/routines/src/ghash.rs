//! GCM's hash, computed as POLYVAL on reversed blocks (RFC 8452, appendix A).

use vibe_macros::routine;

use crate::cpu::{Blocks, Narrow, Widest, from_bits, to_bits};
use crate::span::{Array, Span};

const POLYNOMIAL: u128 = 0xc2 << 120 | 1;

/// The sum of the products, reduced once.
#[inline(always)]
fn dot<B: Blocks, const N: usize>(left: [B; N], right: [B; N]) -> B {
    let [mut low, mut middle, mut high] = [B::repeat(0); 3];
    for (left, right) in left.into_iter().zip(right).rev() {
        low = low.xor(left.multiply::<0x00>(right));
        middle = middle.xor(left.multiply::<0x01>(right)).xor(left.multiply::<0x10>(right));
        high = high.xor(left.multiply::<0x11>(right));
    }
    let polynomial = B::repeat(POLYNOMIAL);
    middle = middle.xor(low.swap_halves()).xor(low.multiply::<0x10>(polynomial));
    high.xor(middle.swap_halves()).xor(middle.multiply::<0x10>(polynomial))
}

/// Takes in groups of blocks, given the powers of the key down to the first. Gives the rest.
#[inline(always)]
fn absorb_groups<B: Blocks, const N: usize>(sum: &mut Narrow, mut bytes: Span<u8>, powers: [B; N]) -> Span<u8> {
    while bytes.len() >= size_of::<[B; N]>() {
        let mut blocks = bytes.read::<[B; N]>(0);
        for block in &mut blocks {
            *block = block.reverse_bytes();
        }
        blocks[0] = blocks[0].xor(B::only_first(*sum));
        (*sum, bytes) = (dot(blocks, powers).sum(), bytes.skip(size_of::<[B; N]>()));
    }
    bytes
}

/// `lowest`, times the third to the zeroth power of `step`.
#[inline(always)]
fn series<B: Blocks>(lowest: B, step: B) -> [B; 4] {
    let (second, double_step) = (dot([lowest], [step]), dot([step], [step]));
    [dot([second], [double_step]), dot([lowest], [double_step]), second, lowest]
}

/// The state and the key are two `long`s each, the high one first.
#[routine(avx512, crypto)]
pub fn absorb(bytes: Array<u8>, start: i32, blocks: i32, state: Array<u64>, key: Array<u64>) -> Option<()> {
    let mut bytes = bytes.range(start, blocks.checked_mul(16)?)?;
    let (mut sum, key) = (state.exactly::<Narrow>()?.swap_halves(), key.range(0, 2)?.read::<u128>(0).rotate_left(64));
    let key = from_bits(key << 1 ^ (key as i128 >> 127) as u128 & POLYNOMIAL);
    if bytes.len() >= 8 * size_of::<Narrow>() {
        let powers = series(key, key);
        if HAS_AVX512 && bytes.len() >= 8 * size_of::<Widest>() {
            let lowest = Widest::from_fn(|lane| to_bits(powers[lane]));
            bytes = absorb_groups(&mut sum, bytes, series(lowest, Widest::broadcast(powers[0])));
        }
        bytes = absorb_groups(&mut sum, bytes, powers);
    }
    absorb_groups(&mut sum, bytes, [key]);
    state.write(0, sum.swap_halves());
    Some(())
}
