//! Calling methods and constructors.

use std::ffi::c_void;

use vibe_classfile::descriptor;
use vibe_os::abi::{Reader, forward_variadic};
use vibe_runtime::Raw;
use vibe_runtime::exec::Placement;

use super::{JniType, Typed};
use crate::prelude::*;

/// A `va_list` or an array of `jvalue`.
pub trait Arguments {
    /// # Safety
    /// C passed this as such.
    unsafe fn new(arguments: *const c_void) -> Self;

    /// # Safety
    /// There is another argument, of this kind.
    unsafe fn next(&mut self, kind: Kind) -> u64;
}

pub struct List(Reader);
pub struct Array(*const u64);

impl Arguments for List {
    unsafe fn new(list: *const c_void) -> Self {
        // SAFETY: the caller's promise.
        List(unsafe { Reader::new(list) })
    }

    unsafe fn next(&mut self, kind: Kind) -> u64 {
        // SAFETY: the caller's promise.
        let bits = unsafe { *self.0.advance(kind.is_floating()) };
        // C has passed a `float` as a `double`.
        if kind == Kind::Float { (f64::from_bits(bits) as f32).to_bits().into() } else { bits }
    }
}

impl Arguments for Array {
    unsafe fn new(array: *const c_void) -> Self {
        Array(array.cast())
    }

    unsafe fn next(&mut self, _: Kind) -> u64 {
        self.0 = self.0.wrapping_add(1);
        // SAFETY: the caller's promise.
        unsafe { self.0.sub(1).read_volatile() }
    }
}

/// Gives the bits of the result.
fn invoke<A: Arguments>(
    t: &mut Thread,
    method: MethodRef,
    receiver: Option<Handle>,
    arguments: *const c_void,
) -> Throws<u64> {
    let mut placement = Placement::default();
    if let Some(receiver) = receiver {
        placement.push(Kind::Reference, Value::from(receiver).to_bits(t));
    }
    // SAFETY: JNI requires arguments that match the descriptor.
    unsafe {
        let mut arguments = A::new(arguments);
        for kind in descriptor::parameter_kinds(method.descriptor()) {
            let bits = match (kind, arguments.next(kind)) {
                (Kind::Reference, bits) => Raw::from_jni(t, bits as usize).map_or(0, |object| object.to_ref().0.into()),
                (Kind::Int, bits) => (bits as u32).into(),
                (_, bits) => Value::from_bits(t, kind, bits).to_bits(t),
            };
            placement.push(kind, bits);
        }
    }
    t.call_placed(method, &mut placement)
}

#[inline(always)]
fn call_as<'s, T: JniType, A: Arguments>(
    t: &mut Thread<'s>,
    method: MethodRef,
    receiver: Option<Handle>,
    arguments: *const c_void,
) -> Throws<Typed<'s, T>> {
    let bits = invoke::<A>(t, method, receiver, arguments)?;
    // If C takes a primitive for a reference, it must not become one.
    let kind = T::KIND.filter(|&kind| kind != Kind::Reference || method.return_kind == T::KIND);
    Ok(kind.map_or(Value::Void, |kind| Value::from_bits(t, kind, bits)).into())
}

#[entry]
fn call_with<'s, T: JniType, A: Arguments>(
    t: &mut Thread<'s>,
    receiver: Handle,
    method: MethodRef,
    arguments: *const c_void,
) -> Throws<Typed<'s, T>> {
    let target = method.select_for(t, receiver.class(t))?;
    call_as::<T, A>(t, target, Some(receiver), arguments)
}

#[entry]
fn call_nonvirtual_with<'s, T: JniType, A: Arguments>(
    t: &mut Thread<'s>,
    receiver: Handle,
    _class: usize,
    method: MethodRef,
    arguments: *const c_void,
) -> Throws<Typed<'s, T>> {
    call_as::<T, A>(t, method, Some(receiver), arguments)
}

/// Whoever got the id initialised the class.
#[entry]
fn call_static_with<'s, T: JniType, A: Arguments>(
    t: &mut Thread<'s>,
    _class: usize,
    method: MethodRef,
    arguments: *const c_void,
) -> Throws<Typed<'s, T>> {
    call_as::<T, A>(t, method, None, arguments)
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
    arguments: *const c_void,
) -> Throws<Handle<'s>> {
    let object = t.instantiate(class)?;
    invoke::<A>(t, constructor, Some(object), arguments).map(|_| object)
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
