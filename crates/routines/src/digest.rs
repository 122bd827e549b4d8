//! One block of a message digest. Java code loops over the blocks, with its safepoints.

use vibe_macros::routine;

use crate::fields::{Field, Instance};
use crate::span::{Array, Plain};

#[inline(always)]
fn absorb<T: Plain, const WORDS: usize, const BYTES: usize>(
    state: Array<T>,
    (bytes, start): (Array<u8>, i32),
    compress: impl Fn(&mut [T; WORDS], &[[u8; BYTES]]),
) -> Option<()> {
    let block = bytes.range(start, BYTES as i32)?;
    state.lend_exactly(|words| block.lend(|block| compress(words, block.as_chunks().0)))
}

#[routine(vectors, any)]
pub fn md5(digest: Instance, bytes: Array<u8>, start: i32) -> Option<()> {
    absorb(digest.array(Field::Md5State)?, (bytes, start), md5::block_api::compress)
}

#[routine]
pub fn sha1(digest: Instance, bytes: Array<u8>, start: i32) -> Option<()> {
    absorb(digest.array(Field::Sha1State)?, (bytes, start), sha1::block_api::compress)
}

#[routine]
pub fn sha256(digest: Instance, bytes: Array<u8>, start: i32) -> Option<()> {
    absorb(digest.array(Field::Sha256State)?, (bytes, start), sha2::block_api::compress256)
}

#[routine]
pub fn sha512(digest: Instance, bytes: Array<u8>, start: i32) -> Option<()> {
    absorb(digest.array(Field::Sha512State)?, (bytes, start), sha2::block_api::compress512)
}

#[routine(vectors, any)]
pub fn keccak(state: Array<u64>) -> Option<()> {
    state.lend_exactly(|lanes| keccak::Keccak::new().with_f1600(|permute| permute(lanes)))
}
