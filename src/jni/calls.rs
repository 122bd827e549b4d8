//! Calling methods and constructors.

use vibe_classfile::descriptor;
use vibe_os::abi::{Reader, forward_variadic};
use vibe_runtime::Raw;
use vibe_runtime::exec::Placement;

use super::{JniType, Typed};
use crate::glue::{FromC, Parameter};
use crate::prelude::*;

/// A `va_list` or an array of `jvalue`.
pub trait Arguments: Parameter<C = *const ()> + for<'s> FromC<'s> {
    /// # Safety
    /// There is another argument, of this kind.
    unsafe fn next(&mut self, kind: Kind) -> u64;
}

pub struct List(Reader);
pub struct Array(*const u64);

impl Parameter for List {
    type C = *const ();
}

impl FromC<'_> for List {
    unsafe fn from_c(_: &mut Thread, list: *const ()) -> Throws<Self> {
        // SAFETY: the caller's promise.
        Ok(List(unsafe { Reader::new(list.cast()) }))
    }
}

impl Parameter for Array {
    type C = *const ();
}

impl FromC<'_> for Array {
    unsafe fn from_c(_: &mut Thread, array: *const ()) -> Throws<Self> {
        Ok(Array(array.cast()))
    }
}

impl Arguments for List {
    unsafe fn next(&mut self, kind: Kind) -> u64 {
        // SAFETY: the caller's promise.
        let bits = unsafe { *self.0.advance(kind.is_floating()) };
        // C has passed a `float` as a `double`.
        if kind == Kind::Float { (f64::from_bits(bits) as f32).to_bits().into() } else { bits }
    }
}

impl Arguments for Array {
    unsafe fn next(&mut self, _: Kind) -> u64 {
        self.0 = self.0.wrapping_add(1);
        // SAFETY: the caller's promise.
        unsafe { self.0.sub(1).read_volatile() }
    }
}

fn invoke<'s>(
    t: &mut Thread<'s>,
    method: MethodRef,
    receiver: Option<Handle>,
    mut arguments: impl Arguments,
) -> Throws<Value<'s>> {
    let mut placement = Placement::default();
    if let Some(receiver) = receiver {
        placement.push(Kind::Reference, Value::from(receiver).to_bits(t));
    }
    for kind in descriptor::parameter_kinds(method.descriptor()) {
        // SAFETY: JNI requires arguments that match the descriptor.
        let bits = unsafe {
            match kind {
                Kind::Reference => {
                    Raw::from_jni(t, arguments.next(kind) as usize).map_or(0, |object| object.to_ref().0.into())
                }
                _ => Value::from_bits(t, kind, arguments.next(kind)).to_bits(t),
            }
        };
        placement.push(kind, bits);
    }
    t.call_placed(method, &mut placement)
}

#[entry]
fn call_with<'s, T: JniType, A: Arguments>(
    t: &mut Thread<'s>,
    receiver: Handle,
    method: MethodRef,
    arguments: A,
) -> Throws<Typed<'s, T>> {
    let target = method.select_for(t, receiver.class(t))?;
    invoke(t, target, Some(receiver), arguments).map(Typed::from)
}

#[entry]
fn call_nonvirtual_with<'s, T: JniType, A: Arguments>(
    t: &mut Thread<'s>,
    receiver: Handle,
    _class: usize,
    method: MethodRef,
    arguments: A,
) -> Throws<Typed<'s, T>> {
    invoke(t, method, Some(receiver), arguments).map(Typed::from)
}

#[entry]
fn call_static_with<'s, T: JniType, A: Arguments>(
    t: &mut Thread<'s>,
    _class: usize,
    method: MethodRef,
    arguments: A,
) -> Throws<Typed<'s, T>> {
    // Whoever got the id initialised the class.
    invoke(t, method, None, arguments).map(Typed::from)
}

#[entry]
fn alloc_object<'s>(t: &mut Thread<'s>, class: ClassRef) -> Throws<Handle<'s>> {
    t.instantiate(class)
}

#[entry]
fn new_object_with<'s, A: Arguments>(
    t: &mut Thread<'s>,
    class: ClassRef,
    constructor: MethodRef,
    arguments: A,
) -> Throws<Handle<'s>> {
    let object = t.instantiate(class)?;
    invoke(t, constructor, Some(object), arguments).map(|_| object)
}

#[unsafe(naked)]
pub unsafe extern "C" fn call<T: JniType>() {
    forward_variadic!(3, call_with::<T, List>)
}

#[unsafe(naked)]
pub unsafe extern "C" fn call_nonvirtual<T: JniType>() {
    forward_variadic!(4, call_nonvirtual_with::<T, List>)
}

#[unsafe(naked)]
pub unsafe extern "C" fn call_static<T: JniType>() {
    forward_variadic!(3, call_static_with::<T, List>)
}

#[unsafe(naked)]
pub unsafe extern "C" fn new_object() {
    forward_variadic!(3, new_object_with::<List>)
}
