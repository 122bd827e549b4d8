//! `Unsafe`'s questions about classes and fields, and parking.

use std::time::{Duration, SystemTime};

use vibe_contract::object::{ARRAY_DATA_OFFSET, size_shift};
use vibe_runtime::loading::{self, NewClass};
use vibe_runtime::{reflection, thread};

use crate::prelude::*;

#[entry]
fn allocate_instance<'s>(t: &mut Thread<'s>, _unsafe: usize, class: ClassRef) -> Throws<Handle<'s>> {
    t.instantiate(class)
}

#[entry]
fn define_class(
    t: &mut Thread,
    _unsafe: usize,
    name: Option<Handle>,
    bytes: Handle,
    start: i32,
    length: i32,
    loader: LoaderRef,
    protection_domain: Option<Handle>,
) -> Throws<ClassRef> {
    let bytes = bytes.get(t).bytes().get(start as usize..).and_then(|rest| rest.get(..length as usize)).map(Box::from);
    let bytes: Box<[u8]> = bytes.ok_or_else(|| t.throw_plain(jdk::ArrayIndexOutOfBoundsException))?;
    let name: Option<Vec<u8>> =
        name.map(|name| name.to_mutf8(t).iter().map(|&byte| if byte == b'.' { b'/' } else { byte }).collect());
    loading::define(t, NewClass { name: name.as_deref(), protection_domain, ..NewClass::new(loader, bytes.into()) })
}

#[entry]
fn throw_exception(t: &mut Thread, _unsafe: usize, exception: Handle) {
    t.throw_object(exception);
}

fn field(t: &mut Thread, reflected: Handle, is_static: bool) -> Throws<FieldRef> {
    let field = reflection::field_of(t, reflected);
    if field.is_static() == is_static { field.expose(t) } else { Err(t.throw_plain(jdk::IllegalArgumentException)) }
}

#[entry]
fn instance_field_offset(t: &mut Thread, _unsafe: usize, reflected: Handle) -> Throws<usize> {
    field(t, reflected, false).map(FieldRef::offset)
}

#[entry]
fn static_field_offset(t: &mut Thread, _unsafe: usize, reflected: Handle) -> Throws<usize> {
    field(t, reflected, true).map(FieldRef::offset)
}

#[entry]
fn static_field_base(t: &mut Thread, _unsafe: usize, reflected: Handle) -> Throws<ClassRef> {
    field(t, reflected, true).map(|field| field.class)
}

#[entry]
fn named_field_offset(t: &mut Thread, _unsafe: usize, class: ClassRef, name: Handle) -> Throws<usize> {
    let name = name.to_mutf8(t);
    let field = class.declared_fields().find(|field| field.rom().name() == &name[..]);
    field.map(FieldRef::offset).ok_or_else(|| t.throw_plain(jdk::InternalError))
}

#[entry]
fn should_be_initialized(_: &mut Thread, _unsafe: usize, class: ClassRef) -> bool {
    !class.is_initialized()
}

#[entry]
fn ensure_class_initialized(t: &mut Thread, _unsafe: usize, class: ClassRef) -> Throws<()> {
    class.initialize(t)
}

fn element_kind(t: &mut Thread, class: ClassRef) -> Throws<Kind> {
    class.element_kind().ok_or_else(|| t.throw(jdk::IllegalArgumentException, "not an array class"))
}

#[entry]
fn array_base_offset(t: &mut Thread, _unsafe: usize, class: ClassRef) -> Throws<i32> {
    element_kind(t, class).map(|_| ARRAY_DATA_OFFSET as i32)
}

#[entry]
fn array_index_scale(t: &mut Thread, _unsafe: usize, class: ClassRef) -> Throws<i32> {
    element_kind(t, class).map(|kind| 1 << size_shift(kind))
}

/// `time` is a deadline in milliseconds since the epoch, or else nanoseconds, of which 0 means forever.
#[entry]
fn park(t: &mut Thread, _unsafe: usize, is_absolute: bool, time: i64) {
    let timeout = match (is_absolute, time.max(0) as u64) {
        (true, millis) => {
            Some(Duration::from_millis(millis).saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()))
        }
        (false, nanos) => (time != 0).then(|| Duration::from_nanos(nanos)),
    };
    t.park(timeout);
}

#[entry]
fn unpark(t: &mut Thread, _unsafe: usize, thread: Option<Handle>) {
    if let Some(thread) = thread.filter(|&thread| jdk::Thread.is_instance(t, thread)) {
        thread::unpark(t, thread);
    }
}
