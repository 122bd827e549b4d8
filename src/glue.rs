//! What `#[entry]` expands to: entering the VM from C, and converting arguments and results.

use std::ffi::{CStr, c_char};

use vibe_contract::object::Ref;
use vibe_runtime::{ClassRef, Handle, LoaderRef, MethodRef, Thread, ThreadData, Throws, jdk};

/// A `JNIEnv*`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(pub *const ThreadData);

impl Env {
    pub fn current() -> Env {
        let thread = ThreadData::current();
        assert!(!thread.is_null(), "the VM was called from a thread that is not attached");
        Env(thread)
    }
}

/// A `jobject` of any kind, or 0.
pub type JObject = usize;

/// # Safety
/// `env` is the calling thread's, which is in native code.
#[inline(always)]
pub unsafe fn enter<R: ToC>(env: Env, sets_aside: bool, body: impl FnOnce(&mut Thread) -> Throws<R::Escaped>) -> R::C {
    // JNI forbids most calls while an exception is pending, but they work on HotSpot, and so libraries make them.
    let guarded = |t: &mut Thread| {
        let earlier = if sets_aside && t.check_exception().is_err() { set_exception_aside(t) } else { None };
        let result = body(t);
        if let Some(earlier) = earlier.filter(|_| t.check_exception().is_ok()) {
            t.throw_object(earlier);
        }
        result
    };
    // SAFETY: the caller's promise.
    unsafe { Thread::enter(&*env.0, |t| t.jni_scope(guarded).map_or(R::ZERO, |result| R::to_c(result, t))) }
}

#[cold]
#[inline(never)]
fn set_exception_aside<'s>(t: &Thread<'s>) -> Option<Handle<'s>> {
    t.pending_exception().inspect(|_| t.clear_exception())
}

/// The type of a parameter, and how C passes it.
pub trait Parameter {
    type C;
}

pub trait FromC<'s>: Parameter + Sized {
    /// # Safety
    /// The value is valid, by JNI's rules, for as long as the call lasts.
    unsafe fn from_c(t: &mut Thread<'s>, value: Self::C) -> Throws<Self>;
}

/// The type of a result. It is converted in two steps, with the end of the handle scope between them.
pub trait ToC {
    type C;
    type Escaped;
    const ZERO: Self::C;

    fn escape(self, t: &Thread) -> Throws<Self::Escaped>;
    fn to_c(escaped: Self::Escaped, t: &Thread) -> Self::C;
}

/// Types that convert without the thread's help.
macro_rules! plain {
    ($([$($generic:ident)?] $type:ty as $c:ty = $zero:expr, |$value:ident| $from:expr, $to:expr;)*) => {$(
        impl<$($generic)?> Parameter for $type {
            type C = $c;
        }

        impl<$($generic)?> FromC<'_> for $type {
            #[inline(always)]
            unsafe fn from_c(_: &mut Thread, $value: $c) -> Throws<Self> {
                Ok($from)
            }
        }

        impl<$($generic)?> ToC for $type {
            type C = $c;
            type Escaped = Self;
            const ZERO: $c = $zero;

            #[inline(always)]
            fn escape(self, _: &Thread) -> Throws<Self> {
                Ok(self)
            }

            #[inline(always)]
            fn to_c($value: Self, _: &Thread) -> $c {
                $to
            }
        }
    )*};
    ($($number:ty),*) => {
        plain! { $([] $number as $number = 0 as $number, |value| value, value;)* }
    };
}

plain!(i8, u8, i16, u16, i32, u32, i64, u64, usize, f32, f64);
plain! {
    [] () as () = (), |value| value, value;
    [] bool as u8 = 0, |value| value != 0, value.into();
    [T] *const T as *const T = std::ptr::null(), |value| value, value;
    [T] *mut T as *mut T = std::ptr::null_mut(), |value| value, value;
}

/// Types whose C value may be null, which is a `NullPointerException` unless the parameter is an `Option`.
macro_rules! nullable {
    ($($type:ty as $c:ty, |$t:pat_param, $value:ident| $convert:expr;)*) => {$(
        impl<'s> FromC<'s> for Option<$type> {
            #[inline(always)]
            unsafe fn from_c($t: &mut Thread<'s>, $value: $c) -> Throws<Self> {
                // SAFETY: the caller's promise.
                Ok(unsafe { $convert })
            }
        }

        #[allow(clippy::extra_unused_lifetimes)]
        impl<'s> Parameter for $type {
            type C = $c;
        }

        impl<'s> FromC<'s> for $type {
            #[inline(always)]
            unsafe fn from_c(t: &mut Thread<'s>, value: $c) -> Throws<Self> {
                // SAFETY: the caller's promise.
                unsafe { Option::from_c(t, value) }?.ok_or_else(|| t.throw_plain(jdk::NullPointerException))
            }
        }
    )*};
}

nullable! {
    Handle<'s> as JObject, |t, value| Handle::from_jni(t, value);
    ClassRef as JObject, |t, value| Handle::from_jni(t, value).map(|mirror| mirror.mirrored(t));
    MethodRef as usize, |_, value| MethodRef::from_address(value);
    &'s CStr as *const c_char, |_, value| (!value.is_null()).then(|| CStr::from_ptr(value));
}

impl<T: Parameter> Parameter for Option<T> {
    type C = T::C;
}

impl Parameter for LoaderRef {
    type C = JObject;
}

impl FromC<'_> for LoaderRef {
    unsafe fn from_c(t: &mut Thread, value: JObject) -> Throws<Self> {
        // SAFETY: the caller's promise.
        Ok(LoaderRef::of(t, unsafe { Handle::from_jni(t, value) }))
    }
}

/// Types that become a new local reference.
macro_rules! references {
    ($($type:ty, |$value:ident, $t:pat_param| $reference:expr;)*) => {$(
        impl ToC for $type {
            type C = JObject;
            type Escaped = Ref;
            const ZERO: JObject = 0;

            #[inline(always)]
            fn escape(self, $t: &Thread) -> Throws<Ref> {
                let $value = self;
                Ok($reference)
            }

            #[inline(always)]
            fn to_c(escaped: Ref, t: &Thread) -> JObject {
                t.raw(escaped).map_or(0, |object| t.new_local(object))
            }
        }
    )*};
}

references! {
    Handle<'_>, |object, t| object.get(t).to_ref();
    Option<Handle<'_>>, |object, t| object.map_or(Ref::NULL, |object| object.get(t).to_ref());
    ClassRef, |class, _| class.record.mirror.get();
    Option<ClassRef>, |class, _| class.map_or(Ref::NULL, |class| class.record.mirror.get());
}

impl<R: ToC> ToC for Throws<R> {
    type C = R::C;
    type Escaped = R::Escaped;
    const ZERO: R::C = R::ZERO;

    #[inline(always)]
    fn escape(self, t: &Thread) -> Throws<R::Escaped> {
        self?.escape(t)
    }

    #[inline(always)]
    fn to_c(escaped: R::Escaped, t: &Thread) -> R::C {
        R::to_c(escaped, t)
    }
}

/// The `length` elements at `start`, which may be null if there are none.
///
/// # Safety
/// They are there, and stay unchanged for `'a`.
pub unsafe fn slice<'a, T>(start: *const T, length: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } }
}
