//! The Java Native Interface. Each family of functions is written once, over [`JniType`].

mod arrays;
mod calls;
mod check;
mod classes;
mod fields;
mod objects;
mod strings;
mod table;

pub use objects::direct_buffer;
pub use table::FunctionTable;
use vibe_contract::object::Ref;
use vibe_runtime::Primitive;

use crate::glue::{FromC, JObject, Parameter, ToC};
use crate::prelude::*;

pub const JNI_OK: i32 = 0;
pub const JNI_ERR: i32 = -1;
const JNI_VERSION_24: i32 = 24 << 16;

/// The address of the function table.
pub fn table(is_checked: bool) -> usize {
    if is_checked { &check::CHECKED } else { &table::TABLE.functions }.0.as_ptr().expose_provenance()
}

pub fn is_supported(version: i32) -> bool {
    matches!((version >> 16, version & 0xffff), (1, 1 | 2 | 4 | 6 | 8) | (9 | 10 | 19 | 20 | 21 | 24, 0))
}

/// `void`, `jobject` or a primitive type.
pub trait JniType {
    /// How C passes it.
    type C;
    const KIND: Option<Kind>;
    const ZERO: Self::C;

    /// From the bits that a register holds. A reference becomes a new local one.
    fn from_bits(t: &Thread, bits: u64) -> Self::C;

    /// # Safety
    /// A reference is valid.
    unsafe fn value<'s>(t: &Thread<'s>, value: Self::C) -> Value<'s>;
}

pub enum Void {}
pub enum Object {}

impl JniType for Void {
    type C = ();
    const KIND: Option<Kind> = None;
    const ZERO: () = ();

    fn from_bits(_: &Thread, _: u64) {}

    unsafe fn value<'s>(_: &Thread<'s>, (): ()) -> Value<'s> {
        Value::Void
    }
}

impl JniType for Object {
    type C = JObject;
    const KIND: Option<Kind> = Some(Kind::Reference);
    const ZERO: JObject = 0;

    fn from_bits(t: &Thread, bits: u64) -> JObject {
        Handle::to_c(Ref(bits as u32), t)
    }

    unsafe fn value<'s>(t: &Thread<'s>, value: JObject) -> Value<'s> {
        // SAFETY: the caller's promise.
        unsafe { Handle::from_jni(t, value) }.into()
    }
}

impl JniType for bool {
    type C = u8;
    const KIND: Option<Kind> = Some(Kind::Boolean);
    const ZERO: u8 = 0;

    fn from_bits(_: &Thread, bits: u64) -> u8 {
        bits as u8
    }

    unsafe fn value<'s>(_: &Thread<'s>, value: u8) -> Value<'s> {
        (value & 1 != 0).into()
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl JniType for $type {
            type C = $type;
            const KIND: Option<Kind> = Some(<$type as Primitive>::KIND);
            const ZERO: $type = 0 as $type;

            fn from_bits(_: &Thread, bits: u64) -> $type {
                Primitive::from_bits(bits)
            }

            unsafe fn value<'s>(_: &Thread<'s>, value: $type) -> Value<'s> {
                value.into()
            }
        }
    )*};
}

numbers!(i8, u16, i16, i32, i64, f32, f64);

/// A parameter or a result of the JNI type `T`.
pub struct Typed<'s, T>(Value<'s>, std::marker::PhantomData<T>);

impl<'s, T> From<Value<'s>> for Typed<'s, T> {
    fn from(value: Value<'s>) -> Self {
        Typed(value, std::marker::PhantomData)
    }
}

impl<T: JniType> Parameter for Typed<'_, T> {
    type C = T::C;
}

impl<'s, T: JniType> FromC<'s> for Typed<'s, T> {
    #[inline(always)]
    unsafe fn from_c(t: &mut Thread<'s>, value: T::C) -> Throws<Self> {
        // SAFETY: the caller's promise.
        Ok(unsafe { T::value(t, value) }.into())
    }
}

impl<T: JniType> ToC for Typed<'_, T> {
    type C = T::C;
    type Escaped = u64;
    const ZERO: T::C = T::ZERO;

    #[inline(always)]
    fn escape(self, t: &Thread) -> Throws<u64> {
        Ok(self.0.to_bits(t))
    }

    #[inline(always)]
    fn to_c(bits: u64, t: &Thread) -> T::C {
        T::from_bits(t, bits)
    }
}

/// Tells C, if it asked, whether it got a copy.
fn report_copy(is_copy: *mut u8, answer: bool) {
    // SAFETY: JNI's `isCopy` parameters are null or valid.
    if let Some(is_copy) = unsafe { is_copy.as_mut() } {
        *is_copy = answer.into();
    }
}

/// A copy in C's heap with a zero element after it, or null if there is no room.
fn copy_for_c<T: Copy + Default>(elements: &[T], is_copy: *mut u8) -> *mut T {
    // SAFETY: the block is large enough and aligned, and is written only if it exists.
    unsafe {
        let copy = libc::malloc(size_of_val(elements) + size_of::<T>()).cast::<T>();
        if !copy.is_null() {
            copy.copy_from_nonoverlapping(elements.as_ptr(), elements.len());
            copy.add(elements.len()).write(T::default());
            report_copy(is_copy, true);
        }
        copy
    }
}
