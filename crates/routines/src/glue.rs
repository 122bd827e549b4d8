//! What `#[routine]` converts arguments and results with.

use std::cell::Cell;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use vibe_contract::object::Ref;
use vibe_contract::thread::ThreadRecord;
use vibe_os::FaultGuard;

use crate::Table;

const REFUSAL: i64 = -1;

/// Stands in for a routine that this CPU lacks the instructions for.
pub extern "C" fn refuse<R: Outcome>() -> R::C {
    R::REFUSAL.expect("a total routine runs on any CPU")
}

/// Kept apart, so that the copies of one check for features are merged.
#[inline(never)]
pub fn check(features: impl FnOnce() -> bool) -> bool {
    features()
}

#[inline(always)]
pub fn finish<R: Outcome>(body: impl FnOnce() -> R) -> R::C {
    body().to_c()
}

pub trait Parameter {
    type C: Copy;

    #[inline(always)]
    fn is_null(_: Self::C) -> bool {
        false
    }

    /// # Safety
    /// The value is a Java argument of the type that `Self` stands for, and `is_null` is false of it.
    unsafe fn from_c(thread: &ThreadRecord, value: Self::C) -> Self;
}

pub trait Outcome {
    type C;
    const REFUSAL: Option<Self::C> = None;

    fn to_c(self) -> Self::C;
}

macro_rules! parameters {
    ($($type:ty: $c:ty, |$value:ident| $from_c:expr;)*) => {$(
        impl Parameter for $type {
            type C = $c;

            #[inline(always)]
            unsafe fn from_c(_: &ThreadRecord, $value: $c) -> Self {
                $from_c
            }
        }
    )*};
}

parameters! {
    bool: i32, |value| value != 0;
    u8: i32, |value| value as u8;
    u16: i32, |value| value as u16;
    i32: i32, |value| value;
    u32: u32, |value| value;
    Ref: Ref, |value| value;
    u64: u64, |value| value;
    usize: usize, |value| value;
    f32: f32, |value| value;
    f64: f64, |value| value;
}

macro_rules! whole_results {
    ($($type:ty),*) => {$(
        impl Outcome for $type {
            type C = Self;

            #[inline(always)]
            fn to_c(self) -> Self {
                self
            }
        }
    )*};
}

whole_results!(u64, f32, f64);

/// Compiled code counts on a clear upper half, which C does not promise of a 32-bit result.
macro_rules! half_results {
    ($($type:ty: |$value:pat_param| $bits:expr, $refusal:expr;)*) => {$(
        impl Outcome for $type {
            type C = i64;

            #[inline(always)]
            fn to_c(self) -> i64 {
                let $value = self;
                i64::from($bits)
            }
        }

        impl Outcome for Option<$type> {
            type C = i64;
            const REFUSAL: Option<i64> = Some($refusal);

            #[inline(always)]
            fn to_c(self) -> i64 {
                self.map_or($refusal, Outcome::to_c)
            }
        }
    )*};
}

half_results! {
    bool: |value| value, REFUSAL;
    i32: |value| value as u32, REFUSAL;
    u32: |value| value, REFUSAL;
    Ref: |value| value.0, 0;
}

impl Outcome for () {
    type C = ();

    fn to_c(self) {}
}

impl Outcome for Option<()> {
    type C = i64;
    const REFUSAL: Option<i64> = Some(REFUSAL);

    #[inline(always)]
    fn to_c(self) -> i64 {
        self.map_or(REFUSAL, |()| 0)
    }
}

/// A reference that the routine does not follow.
pub struct Unused;

impl Parameter for Unused {
    type C = Ref;

    #[inline(always)]
    unsafe fn from_c(_: &ThreadRecord, _: Ref) -> Self {
        Unused
    }
}

/// The address of an object.
#[derive(Clone, Copy)]
pub struct Object(usize);

impl Parameter for Object {
    type C = Ref;

    #[inline(always)]
    unsafe fn from_c(thread: &ThreadRecord, object: Ref) -> Self {
        Object(object.address(thread.heap_base))
    }
}

impl Object {
    #[inline(always)]
    pub fn at(self, offset: usize) -> *mut u8 {
        with_exposed_provenance_mut(self.0 + offset)
    }
}

/// What `Unsafe` adds an offset to: the address of an object, or zero.
#[derive(Clone, Copy)]
pub struct Base(usize);

impl Parameter for Base {
    type C = Ref;

    #[inline(always)]
    unsafe fn from_c(thread: &ThreadRecord, object: Ref) -> Self {
        Base(if object.is_null() { 0 } else { object.address(thread.heap_base) })
    }
}

impl Base {
    pub const NONE: Base = Base(0);

    #[inline(always)]
    pub fn is_object(self) -> bool {
        self.0 != 0
    }

    #[inline(always)]
    pub fn at(self, offset: usize) -> *mut u8 {
        with_exposed_provenance_mut(self.0.wrapping_add(offset))
    }
}

/// The thread that runs the routine. Each body has it as `thread`.
#[derive(Clone, Copy)]
pub struct Caller<'a>(&'a ThreadRecord);

impl<'a> Caller<'a> {
    /// # Safety
    /// The record is the current thread's, and names a [`Table`].
    #[inline(always)]
    pub unsafe fn new(record: &'a ThreadRecord) -> Self {
        Caller(record)
    }

    #[inline(always)]
    pub fn record(self) -> &'a ThreadRecord {
        self.0
    }

    #[inline(always)]
    pub(crate) fn table(record: &ThreadRecord) -> &Table {
        // SAFETY: the table lives as long as the VM.
        unsafe { &*with_exposed_provenance(record.entries.routines) }
    }

    /// Runs code that touches memory which may be a truncated file's. After a fault the method's own code
    /// meets it again, and throws.
    ///
    /// # Safety
    /// `access` may be dropped half way: it owns nothing and takes no lock.
    #[inline(always)]
    pub unsafe fn access_mapped<R: Default>(self, access: impl Fn() -> R) -> Option<R> {
        let address = std::ptr::from_ref(self.0).addr() + Self::table(self.0).fault_guard_offset;
        let result = Cell::default();
        // SAFETY: the promises of `Table::new`, `Caller::new` and our caller.
        let is_done = unsafe { (*with_exposed_provenance::<FaultGuard>(address)).run(|| result.set(access())) };
        is_done.then(|| result.take())
    }
}
