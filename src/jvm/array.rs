//! The natives of `java.lang.reflect.Array`.
//!
//! A `jvalue` is passed and returned as a 64-bit integer on both CPUs, with its value in the low bits.

use vibe_runtime::reflection::array;

use crate::prelude::*;

/// The kind for a code of the `newarray` instruction.
fn kind_of_code(t: &mut Thread, code: i32) -> Throws<Kind> {
    use Kind::*;
    let mut kinds = (4..).zip([Boolean, Char, Float, Double, Byte, Short, Int, Long]);
    kinds
        .find(|&(own, _)| own == code)
        .map(|(_, kind)| kind)
        .ok_or_else(|| t.throw_plain(jdk::IllegalArgumentException))
}

/// Backs `Array.getLength`.
#[entry]
fn JVM_GetArrayLength(t: &mut Thread, array: Handle) -> Throws<i32> {
    Ok(array::length(t, array)? as i32)
}

/// Backs `Array.get`.
#[entry]
fn JVM_GetArrayElement<'s>(t: &mut Thread<'s>, array: Handle, index: i32) -> Throws<Option<Handle<'s>>> {
    array::get(t, array, index)?.boxed(t)
}

/// Backs `Array.getInt` and its like.
#[entry]
fn JVM_GetPrimitiveArrayElement(t: &mut Thread, array: Handle, index: i32, code: i32) -> Throws<i64> {
    let kind = kind_of_code(t, code)?;
    Ok(array::get_primitive(t, array, index, kind)?.to_bits(t) as i64)
}

/// Backs `Array.set`.
#[entry]
fn JVM_SetArrayElement(t: &mut Thread, array: Handle, index: i32, value: Option<Handle>) -> Throws<()> {
    array::set(t, array, index, value)
}

/// Backs `Array.setInt` and its like.
#[entry]
fn JVM_SetPrimitiveArrayElement(t: &mut Thread, array: Handle, index: i32, bits: i64, code: i8) -> Throws<()> {
    let kind = kind_of_code(t, code.into())?;
    array::set_primitive(t, array, index, Value::from_bits(t, kind, bits as u64))
}

/// Backs `Array.newInstance` with one length.
#[entry]
fn JVM_NewArray<'s>(t: &mut Thread<'s>, component: ClassRef, length: i32) -> Throws<Handle<'s>> {
    array::new(t, component, &[length])
}

/// Backs `Array.newInstance` with an `int[]` of lengths.
#[entry]
fn JVM_NewMultiArray<'s>(t: &mut Thread<'s>, component: ClassRef, lengths: Handle) -> Throws<Handle<'s>> {
    let lengths = lengths.get(t).elements::<i32>().to_vec();
    array::new(t, component, &lengths)
}
