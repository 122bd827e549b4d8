//! `java.lang.reflect.Array`. Any object may be offered as an array.

use vibe_classfile::descriptor::{self, MAX_DIMENSIONS};

use super::invoke::{unbox, widen};
use crate::{ClassRef, Handle, Kind, Thread, Throws, Value, jdk};

fn element_kind(t: &mut Thread, array: Handle) -> Throws<Kind> {
    array.class(t).element_kind().ok_or_else(|| t.throw(jdk::IllegalArgumentException, "Argument is not an array"))
}

fn primitive_kind(t: &mut Thread, array: Handle) -> Throws<Kind> {
    match element_kind(t, array)? {
        Kind::Reference => Err(t.throw(jdk::IllegalArgumentException, "Argument is not an array of primitive type")),
        kind => Ok(kind),
    }
}

fn offset(t: &mut Thread, array: Handle, kind: Kind, index: i32) -> Throws<usize> {
    let index = usize::try_from(index).ok().filter(|&index| index < array.length(t));
    let index = index.ok_or_else(|| t.throw_plain(jdk::ArrayIndexOutOfBoundsException))?;
    Ok(array.get(t).element_offset(kind, index, 1))
}

pub fn length(t: &mut Thread, array: Handle) -> Throws<usize> {
    element_kind(t, array).map(|_| array.length(t))
}

pub fn get<'s>(t: &mut Thread<'s>, array: Handle, index: i32) -> Throws<Value<'s>> {
    let kind = element_kind(t, array)?;
    let offset = offset(t, array, kind, index)?;
    Ok(array.get(t).load(t, offset, kind))
}

/// An element of a primitive array, widened to `kind`.
pub fn get_primitive<'s>(t: &mut Thread<'s>, array: Handle, index: i32, kind: Kind) -> Throws<Value<'s>> {
    primitive_kind(t, array)?;
    let value = get(t, array, index)?;
    widen(t, value, kind)
}

/// Stores an object or, in a primitive array, the value in a box.
pub fn set(t: &mut Thread, array: Handle, index: i32, object: Option<Handle>) -> Throws<()> {
    let kind = element_kind(t, array)?;
    if kind != Kind::Reference && object.is_none() {
        return Err(t.throw_plain(jdk::IllegalArgumentException));
    }
    let offset = offset(t, array, kind, index)?;
    let fits = |object: Handle| array.class(t).component.is_some_and(|class| object.class(t).is_subtype_of(class));
    let value = match kind {
        Kind::Reference if object.is_none_or(fits) => object.into(),
        Kind::Reference => return Err(t.throw(jdk::IllegalArgumentException, "array element type mismatch")),
        _ => unbox(t, object, kind)?,
    };
    array.get(t).store(t, offset, value);
    Ok(())
}

pub fn set_primitive(t: &mut Thread, array: Handle, index: i32, value: Value) -> Throws<()> {
    let kind = primitive_kind(t, array)?;
    let offset = offset(t, array, kind, index)?;
    let value = widen(t, value, kind)?;
    array.get(t).store(t, offset, value);
    Ok(())
}

/// An array with one more dimension than `component` for each length.
pub fn new<'s>(t: &mut Thread<'s>, component: ClassRef, lengths: &[i32]) -> Throws<Handle<'s>> {
    if (1..=MAX_DIMENSIONS).contains(&lengths.len()) {
        lengths.iter().try_for_each(|&length| t.array_length(length).map(drop))?;
    }
    let dimensions = descriptor::dimensions(component.name()) + lengths.len();
    if lengths.is_empty() || dimensions > MAX_DIMENSIONS || component.kind().is_none() {
        return Err(t.throw_plain(jdk::IllegalArgumentException));
    }
    let class = lengths.iter().try_fold(component, |class, _| class.array_class(t))?;
    t.new_multi_array(class, lengths)
}
