//! Modified UTF-8 (JVMS 4.4.7): UTF-16 units encoded one by one, and NUL in two bytes.

use std::borrow::Cow;

/// The text for a message; lone surrogates become U+FFFD.
pub fn display(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => char::decode_utf16(to_utf16(bytes)).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)).collect(),
    }
}

/// A byte that starts no well-formed sequence stands for itself.
pub fn to_utf16(mut bytes: &[u8]) -> impl Iterator<Item = u16> + Clone {
    std::iter::from_fn(move || {
        let (unit, length) = first_unit(bytes).or_else(|| Some(((*bytes.first()?).into(), 1)))?;
        bytes = &bytes[length..];
        Some(unit)
    })
}

/// The unit that `bytes` starts with, and how many bytes encode it.
#[inline]
fn first_unit(bytes: &[u8]) -> Option<(u16, usize)> {
    let bits = |byte: u8, mask: u8| u16::from(byte & mask);
    match *bytes {
        [a @ 0x01..=0x7f, ..] => Some((a.into(), 1)),
        [a @ 0xc0..=0xdf, b @ 0x80..=0xbf, ..] => Some((bits(a, 0x1f) << 6 | bits(b, 0x3f), 2)),
        [a @ 0xe0..=0xef, b @ 0x80..=0xbf, c @ 0x80..=0xbf, ..] => {
            Some((bits(a, 0x0f) << 12 | bits(b, 0x3f) << 6 | bits(c, 0x3f), 3))
        }
        _ => None,
    }
}

pub fn from_utf16(units: impl Iterator<Item = u16>) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(units.size_hint().0);
    for unit in units {
        let continuation = |shift: u32| 0x80 | ((unit >> shift) as u8 & 0x3f);
        match encoded_length(unit) {
            1 => bytes.push(unit as u8),
            2 => bytes.extend([0xc0 | (unit >> 6) as u8, continuation(0)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, continuation(6), continuation(0)]),
        }
    }
    bytes
}

pub fn from_str(text: &str) -> Cow<'_, [u8]> {
    let differs = text.bytes().any(|byte| byte == 0 || byte >= 0xf0);
    if differs { from_utf16(text.encode_utf16()).into() } else { text.as_bytes().into() }
}

/// How many bytes encode a unit.
#[inline]
pub fn encoded_length(unit: u16) -> usize {
    match unit {
        0x01..=0x7f => 1,
        0x00 | 0x80..=0x7ff => 2,
        _ => 3,
    }
}

/// Whether the bytes are well formed. Old compilers wrote longer encodings than needed: `allow_overlong`.
pub fn is_valid(mut bytes: &[u8], allow_overlong: bool) -> bool {
    if is_plain(bytes) {
        return true;
    }
    while let Some((unit, length)) = first_unit(bytes) {
        if length != encoded_length(unit) && !allow_overlong {
            return false;
        }
        bytes = &bytes[length..];
    }
    bytes.is_empty()
}

/// Whether every byte is from 1 to 127, as in nearly all names. Looks at eight at a time.
#[inline]
fn is_plain(bytes: &[u8]) -> bool {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let Some(last) = bytes.last_chunk() else { return bytes.iter().all(|&byte| byte as i8 > 0) };
    let words = bytes.as_chunks().0.iter().chain([last]).map(|&word| u64::from_ne_bytes(word));
    words.fold(0, |high_bits, word| high_bits | word | word.wrapping_sub(ONES)) & (ONES << 7) == 0
}
