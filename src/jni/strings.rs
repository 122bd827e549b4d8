//! Strings.

use std::ops::Range;
use std::ptr::null_mut;

use vibe_classfile::mutf8;
use vibe_runtime::object::Text;

use super::copy_for_c;
use crate::glue::{Env, JObject, slice};
use crate::prelude::*;

#[entry]
fn new_string<'s>(t: &mut Thread<'s>, units: *const u16, length: i32) -> Throws<Handle<'s>> {
    let length = t.array_length(length)?;
    // SAFETY: JNI requires that many units.
    t.new_string_from_utf16(unsafe { slice(units, length) })
}

#[entry]
fn new_string_utf<'s>(t: &mut Thread<'s>, text: Option<&CStr>) -> Throws<Option<Handle<'s>>> {
    text.map(|text| t.new_string_from_mutf8(text.to_bytes())).transpose()
}

#[entry]
fn get_length(t: &mut Thread, string: Handle) -> i32 {
    string.text(t).length() as i32
}

/// A string too long for the result counts as its longest prefix that is not.
#[entry]
fn get_utf_length(t: &mut Thread, string: Handle) -> i32 {
    let mut lengths = string.text(t).units().map(|unit| mutf8::encoded_length(unit) as i32);
    let add = |total: i32, length| total.checked_add(length).filter(|&total| total < i32::MAX).ok_or(total);
    lengths.try_fold(0, add).unwrap_or_else(|total| total)
}

#[entry]
fn get_utf_length_as_long(t: &mut Thread, string: Handle) -> i64 {
    string.text(t).units().map(mutf8::encoded_length).sum::<usize>() as i64
}

/// A string from `AllocObject` has no characters, not even none.
fn text_if_constructed<'t>(t: &'t Thread, string: Handle) -> Option<Text<'t>> {
    Some(string.text(t)).filter(|text| !text.bytes.is_empty() || jdk::String::value.raw(t, string.get(t)).is_some())
}

#[entry]
fn get_chars(t: &mut Thread, string: Handle, is_copy: *mut u8) -> *mut u16 {
    text_if_constructed(t, string).map_or(null_mut(), |text| copy_for_c(&text.units().collect::<Vec<_>>(), is_copy))
}

#[entry]
fn get_utf_chars(t: &mut Thread, string: Handle, is_copy: *mut u8) -> *mut u8 {
    text_if_constructed(t, string).map_or(null_mut(), |text| copy_for_c(&text.to_mutf8(), is_copy))
}

pub unsafe extern "C" fn release_copy(_: Env, _string: JObject, copy: *mut libc::c_void) {
    // SAFETY: JNI requires what one of the functions above gave.
    unsafe { libc::free(copy) };
}

fn region(t: &mut Thread, string: Handle, start: i32, length: i32) -> Throws<Range<usize>> {
    let range = start as usize..(start as usize).wrapping_add(length as usize);
    if start < 0 || length < 0 || range.end > string.text(t).length() {
        return Err(t.throw_plain(jdk::StringIndexOutOfBoundsException));
    }
    Ok(range)
}

#[entry]
fn get_region(t: &mut Thread, string: Handle, start: i32, length: i32, buffer: *mut u16) -> Throws<()> {
    let range = region(t, string, start, length)?;
    for (index, unit) in string.text(t).slice(range).units().enumerate() {
        // SAFETY: JNI requires room for the region.
        unsafe { buffer.add(index).write(unit) };
    }
    Ok(())
}

#[entry]
fn get_utf_region(t: &mut Thread, string: Handle, start: i32, length: i32, buffer: *mut u8) -> Throws<()> {
    let range = region(t, string, start, length)?;
    let bytes = string.text(t).slice(range).to_mutf8();
    if !buffer.is_null() {
        // SAFETY: JNI requires room for the region, and callers leave room for the terminator that HotSpot writes.
        unsafe {
            buffer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            buffer.add(bytes.len()).write(0);
        }
    }
    Ok(())
}
