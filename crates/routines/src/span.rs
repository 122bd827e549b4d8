//! Checked access to the elements of arrays.
//!
//! Invariant: a [`Span`] is part of a Java array that does not move, since no span outlives its routine.
//! The array's header comes first, so the 16 bytes before any point in a span can be read.

use std::ops::Deref;
use std::ptr::with_exposed_provenance_mut;

use vibe_contract::class::ClassId;
use vibe_contract::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, Header, Ref};
use vibe_contract::thread::ThreadRecord;

use crate::cpu;
use crate::glue::Parameter;

/// # Safety
/// Any bits are a value of the type.
pub unsafe trait Plain: Copy {}

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: it is a number.
        unsafe impl Plain for $type {}
    )*};
}

plain!(u8, i8, u16, i16, u32, i32, u64, i64, u128);

// SAFETY: an array has no padding.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

#[derive(Clone, Copy)]
pub struct Span<T> {
    start: *mut T,
    length: usize,
}

/// All of an array whose elements have the size of `T`.
#[derive(Clone, Copy)]
pub struct Array<T>(Span<T>);

/// Likewise, or a `byte[]` taken as elements of `T`, as when it holds UTF-16.
#[derive(Clone, Copy)]
pub struct Text<T>(Span<T>);

impl<T: Plain> Parameter for Array<T> {
    type C = Ref;

    #[inline(always)]
    fn is_null(array: Ref) -> bool {
        array.is_null()
    }

    #[inline(always)]
    unsafe fn from_c(thread: &ThreadRecord, array: Ref) -> Self {
        let start = with_exposed_provenance_mut::<u8>(array.address(thread.heap_base));
        // SAFETY: it is an array.
        unsafe {
            let length = start.add(ARRAY_LENGTH_OFFSET).cast::<u32>().read() as usize;
            std::hint::assert_unchecked(length <= i32::MAX as usize);
            Array(Span { start: start.add(ARRAY_DATA_OFFSET).cast(), length })
        }
    }
}

impl<T: Plain> Parameter for Text<T> {
    type C = Ref;

    #[inline(always)]
    fn is_null(array: Ref) -> bool {
        array.is_null()
    }

    #[inline(always)]
    unsafe fn from_c(thread: &ThreadRecord, array: Ref) -> Self {
        use vibe_contract::Kind::Byte;
        // SAFETY: it is an array, and only a `byte[]` has elements smaller than `T`.
        unsafe {
            let Array(span) = Array::<T>::from_c(thread, array);
            let header = span.start.byte_sub(ARRAY_DATA_OFFSET).cast::<Header>();
            let is_bytes = size_of::<T>() == 1 || header.read_volatile().class() == ClassId::array_of(Byte);
            Text(Span { length: if is_bytes { span.length / size_of::<T>() } else { span.length }, ..span })
        }
    }
}

impl<T: Copy> Array<T> {
    #[inline(always)]
    pub fn to_ref(self) -> Ref {
        Ref::from_address(self.0.start.addr() - ARRAY_DATA_OFFSET)
    }
}

impl<T: Plain> Array<T> {
    /// Lends the elements to a library, if there are just so many.
    #[inline(always)]
    pub fn lend_exactly<const N: usize>(self, writer: impl FnOnce(&mut [T; N])) -> Option<()> {
        // SAFETY: the module's invariant, and elements are aligned.
        (self.len() == N).then(|| writer(unsafe { &mut *self.0.start.cast() }))
    }
}

impl<T> Deref for Array<T> {
    type Target = Span<T>;

    #[inline(always)]
    fn deref(&self) -> &Span<T> {
        &self.0
    }
}

impl<T> Deref for Text<T> {
    type Target = Span<T>;

    #[inline(always)]
    fn deref(&self) -> &Span<T> {
        &self.0
    }
}

impl<T: Plain> Span<T> {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.length
    }

    /// `None` unless Java's start and count are within the span.
    #[inline(always)]
    pub fn range(self, start: i32, count: i32) -> Option<Self> {
        let (start, count) = (start as u32 as usize, count as u32 as usize);
        if start + count <= self.length { Some(self.skip(start).take(count)) } else { None }
    }

    #[inline(always)]
    pub fn between(self, start: i32, end: i32) -> Option<Self> {
        self.range(start, end.wrapping_sub(start))
    }

    #[inline(always)]
    pub fn skip(self, count: usize) -> Self {
        assert!(count <= self.length);
        Span { start: self.start.wrapping_add(count), length: self.length - count }
    }

    #[inline(always)]
    pub fn take(self, count: usize) -> Self {
        assert!(count <= self.length);
        Span { length: count, ..self }
    }

    /// As many whole `U`s as fit.
    #[inline(always)]
    pub fn cast<U: Plain>(self) -> Span<U> {
        Span { start: self.start.cast(), length: self.length * size_of::<T>() / size_of::<U>() }
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> T {
        self.read(index)
    }

    #[inline(always)]
    pub fn set(self, index: usize, value: T) {
        self.write(index, value);
    }

    #[inline(always)]
    fn place<V>(self, index: usize) -> *mut V {
        let count = size_of::<V>().div_ceil(size_of::<T>());
        assert!(count <= self.length && index <= self.length - count);
        self.start.wrapping_add(index).cast()
    }

    /// The elements from this index on, as one value.
    #[inline(always)]
    pub fn read<V: Plain>(self, index: usize) -> V {
        // SAFETY: the place is checked.
        unsafe { self.place::<V>(index).read_unaligned() }
    }

    #[inline(always)]
    pub fn write<V: Plain>(self, index: usize, value: V) {
        // SAFETY: the place is checked.
        unsafe { self.place::<V>(index).write_unaligned(value) }
    }

    /// The elements up to this index, after whatever comes before the span if they are too few.
    #[inline(always)]
    pub fn read_ending_at<V: Plain>(self, end: usize) -> V {
        const { assert!(size_of::<V>() <= ARRAY_DATA_OFFSET) };
        assert!(end <= self.length);
        // SAFETY: the module's invariant.
        unsafe { self.start.add(end).cast::<V>().sub(1).read_unaligned() }
    }

    /// The span, which has at most `N` elements, and then zeros. It takes the level `avx512`, as does the next.
    #[inline(always)]
    pub fn read_padded<const N: usize>(self) -> [T; N] {
        // SAFETY: only the span is read.
        unsafe { cpu::read_some(self.start.cast(), self.length * size_of::<T>()) }
    }

    /// Fills the span with the first of the values.
    #[inline(always)]
    pub fn write_first<const N: usize>(self, values: [T; N]) {
        // SAFETY: only the span is written.
        unsafe { cpu::write_some(self.start.cast(), self.length * size_of::<T>(), values) }
    }

    /// The whole span as one value, if it has just that size.
    #[inline(always)]
    pub fn exactly<V: Plain>(self) -> Option<V> {
        (self.length * size_of::<T>() == size_of::<V>()).then(|| self.read(0))
    }

    #[inline(always)]
    pub fn overlaps<U: Plain>(self, other: Span<U>) -> bool {
        self.start.addr() < other.start.wrapping_add(other.length).addr()
            && other.start.addr() < self.start.wrapping_add(self.length).addr()
    }

    /// Whether writing here from front to back would overwrite part of `source` before it is read.
    #[inline(always)]
    pub fn runs_ahead_of(self, source: Self) -> bool {
        self.start > source.start && self.overlaps(source)
    }

    #[inline(always)]
    pub fn copy_from(self, source: Self) {
        // SAFETY: both ranges are checked.
        unsafe { self.take(source.length).start.copy_from(source.start, source.length) };
    }

    #[inline(always)]
    pub fn as_ptr(self) -> *const T {
        self.start
    }
}

impl Span<u8> {
    /// Lends the bytes to a library.
    #[inline(always)]
    pub fn lend<R>(self, reader: impl FnOnce(&[u8]) -> R) -> R {
        // SAFETY: the module's invariant.
        reader(unsafe { std::slice::from_raw_parts(self.start, self.length) })
    }

    /// Likewise with a target to write, unless the two overlap.
    #[inline(always)]
    pub fn lend_with<R>(self, target: Self, writer: impl FnOnce(&[u8], &mut [u8]) -> Option<R>) -> Option<R> {
        if self.overlaps(target) {
            return None;
        }
        // SAFETY: the module's invariant, and this thread has no other reference to the target.
        self.lend(|source| writer(source, unsafe { std::slice::from_raw_parts_mut(target.start, target.length) }))
    }
}
