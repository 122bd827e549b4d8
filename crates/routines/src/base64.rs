//! Whole groups of Base64. Java code sees to padding, line breaks and errors.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::Simd;
use base64::engine::general_purpose::NO_PAD;
use vibe_macros::routine;

use crate::glue::Unused;
use crate::span::Array;

fn engine(is_for_urls: bool) -> &'static Simd {
    static ENGINES: LazyLock<[Simd; 2]> = LazyLock::new(|| [Simd::standard(NO_PAD), Simd::url_safe(NO_PAD)]);
    &ENGINES[usize::from(is_for_urls)]
}

#[routine]
pub fn encode(
    _: Unused,
    source: Array<u8>,
    start: i32,
    end: i32,
    target: Array<u8>,
    to: i32,
    is_for_urls: bool,
) -> Option<()> {
    let source = source.between(start, end).filter(|source| source.len().is_multiple_of(3))?;
    let target = target.range(to, i32::try_from(source.len() / 3 * 4).ok()?)?;
    source.lend_with(target, |source, target| engine(is_for_urls).encode_slice(source, target).ok().map(drop))
}

/// Gives the bytes written, and may stop early. The last group is left, since it may have padding.
#[routine]
pub fn decode(
    _: Unused,
    source: Array<u8>,
    start: i32,
    end: i32,
    target: Array<u8>,
    to: i32,
    is_for_urls: bool,
    has_line_breaks: bool,
) -> Option<i32> {
    let source = source.between(start, end).filter(|_| !has_line_breaks)?;
    let groups = source.len().saturating_sub(1) / 4;
    let (source, target) = (source.take(4 * groups), target.range(to, 3 * groups as i32)?);
    source.lend_with(target, |source, target| Some(engine(is_for_urls).decode_slice(source, target).ok()? as i32))
}
