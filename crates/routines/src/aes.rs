//! AES and its modes, on the round keys that Java code has expanded.

use vibe_macros::routine;

use crate::cpu::{Blocks, Narrow, Widest, from_bits};
use crate::fields::{Field, Instance};
use crate::span::{Array, Span};

const BLOCK: usize = 16;
/// The vectors that are in flight together.
const GROUP: usize = 4;

struct Cipher<const ENCRYPTS: bool> {
    keys: [Narrow; 15],
    rounds: usize,
}

impl<const ENCRYPTS: bool> Cipher<ENCRYPTS> {
    /// The JDK has big-endian words and, for decryption, the last key first.
    #[inline(always)]
    fn new(aes: Instance) -> Option<Self> {
        let stored = aes.array::<u32>(Field::RoundKeys)?.cast::<Narrow>();
        let rounds = stored.len().checked_sub(1).filter(|rounds| matches!(rounds, 10 | 12 | 14))?;
        let mut keys = [from_bits(0); 15];
        for (round, key) in keys.iter_mut().enumerate() {
            let index = match ENCRYPTS {
                true => round.min(rounds),
                false if round < rounds => round + 1,
                false => 0,
            };
            *key = stored.get(index).permute([3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12]);
        }
        Some(Cipher { keys, rounds })
    }

    /// `None` for a mode over another cipher.
    #[inline(always)]
    fn of_mode(mode: Instance) -> Option<Self> {
        Self::new(mode.holder_of(Field::RoundKeys, Field::Cipher)?)
    }

    #[inline(always)]
    fn round<B: Blocks, const N: usize>(&self, blocks: &mut [B; N], round: usize) {
        for block in blocks {
            *block = block.round::<ENCRYPTS>(B::broadcast(self.keys[round - 1]), B::broadcast(self.keys[round]));
        }
    }

    #[inline(always)]
    fn apply<B: Blocks, const N: usize>(&self, mut blocks: [B; N]) -> [B; N] {
        for block in &mut blocks {
            *block = block.begin_rounds(B::broadcast(self.keys[0]));
        }
        for round in 1..10 {
            self.round(&mut blocks, round);
        }
        let mut before = self.keys[9];
        for round in [10, 12] {
            if round < self.rounds {
                self.round(&mut blocks, round);
                self.round(&mut blocks, round + 1);
                before = self.keys[round + 1];
            }
        }
        for block in &mut blocks {
            // The spare keys repeat the last.
            *block = block.last_round::<ENCRYPTS>(B::broadcast(before), B::broadcast(self.keys[14]));
        }
        blocks
    }
}

/// A mode whose blocks do not wait for each other.
trait Parallel {
    /// What the target gets for the blocks from this offset in the source.
    fn output<B: Blocks, const N: usize>(&self, source: Span<u8>, at: usize) -> [B; N];

    #[inline(always)]
    fn run_in_groups<B: Blocks, const N: usize>(&self, source: Span<u8>, target: Span<u8>, mut at: usize) -> usize {
        while at + size_of::<[B; N]>() <= source.len() {
            target.write(at, self.output::<B, N>(source, at));
            at += size_of::<[B; N]>();
        }
        at
    }

    /// Does the whole blocks from an offset on, and gives where they end.
    #[inline(always)]
    fn run(&self, has_avx512: bool, source: Span<u8>, target: Span<u8>, mut at: usize) -> usize {
        if has_avx512 {
            at = self.run_in_groups::<Widest, GROUP>(source, target, at);
        }
        at = self.run_in_groups::<Narrow, GROUP>(source, target, at);
        self.run_in_groups::<Narrow, 1>(source, target, at)
    }
}

impl<const ENCRYPTS: bool> Parallel for Cipher<ENCRYPTS> {
    #[inline(always)]
    fn output<B: Blocks, const N: usize>(&self, source: Span<u8>, at: usize) -> [B; N] {
        self.apply(source.read(at))
    }
}

#[inline(always)]
fn xor<B: Blocks, const N: usize>(mut blocks: [B; N], others: [B; N]) -> [B; N] {
    for (block, other) in blocks.iter_mut().zip(others) {
        *block = block.xor(other);
    }
    blocks
}

struct Unchaining(Cipher<false>);

impl Parallel for Unchaining {
    #[inline(always)]
    fn output<B: Blocks, const N: usize>(&self, source: Span<u8>, at: usize) -> [B; N] {
        xor(self.0.output(source, at), source.read(at - BLOCK))
    }
}

/// The low half of the counter does not overflow.
struct Counting(Cipher<true>, u128);

impl Counting {
    #[inline(always)]
    fn key_stream<B: Blocks, const N: usize>(&self, at: usize) -> [B; N] {
        let mut blocks = [B::repeat(self.1).add(B::repeat((at / BLOCK) as u128)); N];
        for (index, block) in blocks.iter_mut().enumerate() {
            *block = block.add(B::from_fn(|lane| (index * B::COUNT + lane) as u128)).reverse_bytes();
        }
        self.0.apply(blocks)
    }
}

impl Parallel for Counting {
    #[inline(always)]
    fn output<B: Blocks, const N: usize>(&self, source: Span<u8>, at: usize) -> [B; N] {
        xor(self.key_stream(at), source.read(at))
    }
}

/// The source and the target, unless the order of the accesses would matter.
#[inline(always)]
fn ranges(source: Array<u8>, from: i32, count: i32, target: Array<u8>, to: i32) -> Option<(Span<u8>, Span<u8>)> {
    Some((source.range(from, count)?, target.range(to, count)?))
        .filter(|&(source, target)| !target.runs_ahead_of(source))
}

#[routine(crypto)]
pub fn block<const ENCRYPTS: bool>(
    aes: Instance,
    source: Array<u8>,
    from: i32,
    target: Array<u8>,
    to: i32,
) -> Option<()> {
    let (source, target) = (source.range(from, BLOCK as i32)?, target.range(to, BLOCK as i32)?);
    target.write(0, Cipher::<ENCRYPTS>::new(aes)?.output::<Narrow, 1>(source, 0));
    Some(())
}

#[routine(avx512, crypto)]
pub fn ecb<const ENCRYPTS: bool>(
    mode: Instance,
    source: Array<u8>,
    from: i32,
    count: i32,
    target: Array<u8>,
    to: i32,
) -> Option<i32> {
    let (source, target) = ranges(source, from, count, target, to)?;
    Cipher::<ENCRYPTS>::of_mode(mode)?.run(HAS_AVX512, source, target, 0);
    Some(count)
}

#[routine(crypto)]
pub fn cbc_encrypt(
    mode: Instance,
    source: Array<u8>,
    from: i32,
    count: i32,
    target: Array<u8>,
    to: i32,
) -> Option<i32> {
    let (source, target) = ranges(source, from, count, target, to).filter(|_| count % BLOCK as i32 == 0)?;
    let (cipher, chain) = (Cipher::<true>::of_mode(mode)?, mode.array::<u8>(Field::Chain)?);
    let (source, target, mut last) = (source.cast::<[Narrow; 1]>(), target.cast(), chain.exactly()?);
    for index in 0..source.len() {
        last = cipher.apply(xor(source.get(index), last));
        target.set(index, last);
    }
    chain.write(0, last);
    Some(count)
}

#[routine(avx512, crypto)]
pub fn cbc_decrypt(
    mode: Instance,
    source: Array<u8>,
    from: i32,
    count: i32,
    target: Array<u8>,
    to: i32,
) -> Option<i32> {
    let (source, target) = ranges(source, from, count, target, to)?;
    if count == 0 || count % BLOCK as i32 != 0 || source.overlaps(target) {
        return None;
    }
    let (cipher, chain) = (Cipher::of_mode(mode)?, mode.array::<u8>(Field::Chain)?);
    target.write(0, xor::<Narrow, 1>(cipher.output(source, 0), chain.exactly()?));
    Unchaining(cipher).run(HAS_AVX512, source, target, BLOCK);
    chain.write(0, source.read::<Narrow>(source.len() - BLOCK));
    Some(count)
}

/// The mode keeps a block of the key stream, and how much of it is used.
#[routine(avx512, crypto)]
pub fn ctr(mode: Instance, source: Array<u8>, from: i32, count: i32, target: Array<u8>, to: i32) -> Option<i32> {
    let (source, target) = ranges(source, from, count, target, to)?;
    let (counter, stream) = (mode.array::<u8>(Field::Counter)?, mode.array::<u8>(Field::KeyStream)?.range(0, 16)?);
    let (first, used) =
        (u128::from_be_bytes(counter.exactly()?), (mode.int(Field::KeyStreamUsed)? as usize).min(BLOCK));
    (first as u64).checked_add(source.len() as u64)?;
    let counting = Counting(Cipher::of_mode(mode)?, first);
    let spend = |source: Span<u8>, target: Span<u8>, stream: Span<u8>| {
        let count = source.len().min(stream.len());
        (0..count).for_each(|index| target.set(index, source.get(index) ^ stream.get(index)));
        count
    };

    let head = spend(source, target, stream.skip(used));
    let (source, target, mut used) = (source.skip(head), target.skip(head), used + head);
    let end = counting.run(HAS_AVX512, source, target, 0);
    if end < source.len() {
        stream.write(0, counting.key_stream::<Narrow, 1>(end));
        used = spend(source.skip(end), target.skip(end), stream);
    }
    counter.write(0, (first + source.len().div_ceil(BLOCK) as u128).to_be_bytes());
    mode.set_int(Field::KeyStreamUsed, used as u32)?;
    Some(count)
}
