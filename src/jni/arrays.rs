//! Arrays. Elements are moved as bytes, so one function serves all primitive types.

use vibe_contract::object::{ARRAY_DATA_OFFSET, Ref, size_shift};
use vibe_runtime::Primitive;

use super::{copy_for_c, report_copy};
use crate::glue::slice;
use crate::prelude::*;

const JNI_COMMIT: i32 = 1;
const JNI_ABORT: i32 = 2;

#[entry]
fn get_length(t: &mut Thread, array: Handle) -> i32 {
    array.length(t) as i32
}

#[entry]
fn new<'s, T: Primitive>(t: &mut Thread<'s>, length: i32) -> Throws<Handle<'s>> {
    let length = t.array_length(length)?;
    t.new_array_of_kind(T::KIND, length)
}

#[entry]
fn new_object_array<'s>(
    t: &mut Thread<'s>,
    length: i32,
    component: ClassRef,
    initial: Option<Handle>,
) -> Throws<Handle<'s>> {
    let length = t.array_length(length)?;
    component.initialize(t)?;
    let array = t.new_array_of(component, length)?;
    if initial.is_some() {
        (0..length).try_for_each(|index| store(t, array, index, initial))?;
    }
    Ok(array)
}

fn checked_index(t: &mut Thread, array: Handle, index: i32) -> Throws<usize> {
    let length = array.length(t);
    let checked = usize::try_from(index).ok().filter(|&index| index < length);
    checked.ok_or_else(|| {
        t.throw(jdk::ArrayIndexOutOfBoundsException, format_args!("Index {index} out of bounds for length {length}"))
    })
}

fn store(t: &mut Thread, array: Handle, index: usize, value: Option<Handle>) -> Throws<()> {
    let class = array.class(t);
    if let Some(actual) = value
        .map(|value| value.class(t))
        .filter(|actual| !class.component.is_some_and(|wanted| actual.is_subtype_of(wanted)))
    {
        let (element, inner) = (class.element(), "[]".repeat(vibe_classfile::descriptor::dimensions(class.name()) - 1));
        return Err(t.throw(
            jdk::ArrayStoreException,
            format_args!("type mismatch: can not store {actual} to {element}[{index}]{inner}"),
        ));
    }
    array.set_element(t, index, value);
    Ok(())
}

#[entry]
fn get_object_element<'s>(t: &mut Thread<'s>, array: Handle, index: i32) -> Throws<Option<Handle<'s>>> {
    checked_index(t, array, index).map(|index| array.element(t, index))
}

#[entry]
fn set_object_element(t: &mut Thread, array: Handle, index: i32, value: Option<Handle>) -> Throws<()> {
    let index = checked_index(t, array, index)?;
    store(t, array, index, value)
}

/// Where some elements of a primitive array are until the next safepoint, and their size in bytes.
fn region(t: &mut Thread, array: Handle, start: i32, count: i32) -> Throws<(*mut u8, usize)> {
    let kind = array.class(t).element_kind().filter(|&kind| kind != Kind::Reference);
    let kind = kind.ok_or_else(|| t.throw(jdk::IllegalArgumentException, "not an array of primitives"))?;
    let (length, end) = (array.length(t) as i64, i64::from(start) + i64::from(count));
    if count < 0 {
        return Err(t.throw(jdk::ArrayIndexOutOfBoundsException, format_args!("Length {count} is negative")));
    }
    if start < 0 || end > length {
        let message = format!("Array region {start}..{end} out of bounds for length {length}");
        return Err(t.throw(jdk::ArrayIndexOutOfBoundsException, message));
    }
    let address = array.get(t).address() + ARRAY_DATA_OFFSET + ((start as usize) << size_shift(kind));
    Ok((std::ptr::with_exposed_provenance_mut(address), (count as usize) << size_shift(kind)))
}

fn whole(t: &mut Thread, array: Handle) -> Throws<(*mut u8, usize)> {
    region(t, array, 0, array.length(t) as i32)
}

#[entry]
fn get_region(t: &mut Thread, array: Handle, start: i32, count: i32, buffer: *mut u8) -> Throws<()> {
    // SAFETY: the region is checked, and JNI requires room for it.
    region(t, array, start, count).map(|(elements, bytes)| unsafe { buffer.copy_from(elements, bytes) })
}

#[entry]
fn set_region(t: &mut Thread, array: Handle, start: i32, count: i32, buffer: *const u8) -> Throws<()> {
    // SAFETY: the region is checked, and JNI requires that many elements.
    region(t, array, start, count).map(|(elements, bytes)| unsafe { elements.copy_from(buffer, bytes) })
}

#[entry]
fn get_elements(t: &mut Thread, array: Handle, is_copy: *mut u8) -> Throws<*mut u8> {
    // SAFETY: the region is the array's.
    whole(t, array).map(|(elements, bytes)| copy_for_c(unsafe { slice(elements, bytes) }, is_copy))
}

#[entry]
fn release_elements(t: &mut Thread, array: Handle, copy: *mut u8, mode: i32) -> Throws<()> {
    let (elements, bytes) = whole(t, array)?;
    // SAFETY: JNI requires what `get_elements` gave for this array.
    unsafe {
        if mode != JNI_ABORT {
            elements.copy_from(copy, bytes);
        }
        if mode != JNI_COMMIT {
            libc::free(copy.cast());
        }
    }
    Ok(())
}

#[entry]
fn get_critical(t: &mut Thread, array: Handle, is_copy: *mut u8) -> usize {
    t.pin(array.get(t));
    report_copy(is_copy, false);
    array.get(t).address() + ARRAY_DATA_OFFSET
}

#[entry]
fn release_critical(t: &mut Thread, _array: usize, elements: usize, _mode: i32) {
    t.unpin(Ref::from_address(elements.wrapping_sub(ARRAY_DATA_OFFSET)));
}
