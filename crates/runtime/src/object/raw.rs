//! Reading and writing objects.
//!
//! Invariant: a [`Raw`] is the address of an object, and borrows a running thread, so the object does
//! not move. An offset is that of a field or an element of the type asked for: offsets come from the
//! layout of the object's class or from a checked index. Java code may race with any access.

use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::{AtomicU64, Ordering};

use vibe_contract::class::ClassId;
use vibe_contract::jdk::MIRROR_CLASS;
use vibe_contract::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, HEADER_BYTES, Header, Ref, RefSlot, size_shift};
use vibe_contract::space::{CLASS_TABLE_OFFSET, base_of};
use vibe_heap::barrier;

use crate::{ClassRef, Kind, Thread};

/// A Rust type with the bits of a Java primitive.
pub trait Primitive: Copy + Default {
    const KIND: Kind;

    /// The bits that a register holds: narrow integers are extended to `int`.
    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

macro_rules! primitives {
    ($($type:ty: $kind:ident, |$value:ident| $to:expr, |$bits:ident| $from:expr;)*) => {$(
        impl Primitive for $type {
            const KIND: Kind = Kind::$kind;

            fn to_bits(self) -> u64 {
                let $value = self;
                $to
            }

            fn from_bits($bits: u64) -> Self {
                $from
            }
        }
    )*};
}

primitives! {
    bool: Boolean, |value| value.into(), |bits| bits as u8 != 0;
    i8: Byte, |value| (value as u32).into(), |bits| bits as i8;
    u16: Char, |value| value.into(), |bits| bits as u16;
    i16: Short, |value| (value as u32).into(), |bits| bits as i16;
    i32: Int, |value| (value as u32).into(), |bits| bits as i32;
    i64: Long, |value| value as u64, |bits| bits as i64;
    f32: Float, |value| value.to_bits().into(), |bits| f32::from_bits(bits as u32);
    f64: Double, |value| value.to_bits(), |bits| f64::from_bits(bits);
}

/// An object, until the next safepoint.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Raw<'t>(NonZeroUsize, PhantomData<&'t ()>);

impl Thread<'_> {
    /// The object that a root, a frame or a register refers to now.
    #[inline]
    pub fn raw(&self, reference: Ref) -> Option<Raw<'_>> {
        Raw::decode(self.record.heap_base, reference)
    }

    /// The class with the id of one that is still loaded.
    #[inline]
    pub fn class_with_id(&self, id: ClassId) -> ClassRef {
        class_with_id(self.record.heap_base, id)
    }
}

#[inline]
fn class_with_id(heap_base: usize, id: ClassId) -> ClassRef {
    let table = with_exposed_provenance_mut::<Option<ClassRef>>(heap_base.wrapping_add_signed(CLASS_TABLE_OFFSET));
    // SAFETY: the table has an entry for every id given out: null, or a record, which is the start of a `Class`.
    unsafe { *table.add(id.0 as usize) }.expect("the class is loaded")
}

impl<'t> Raw<'t> {
    #[inline]
    pub(crate) fn decode(heap_base: usize, reference: Ref) -> Option<Self> {
        // SAFETY: no heap starts at zero. Saying so spares every caller a test.
        unsafe { std::hint::assert_unchecked(reference.address(heap_base) != 0) };
        Some(Raw(NonZeroUsize::new(reference.address(heap_base)).filter(|_| !reference.is_null())?, PhantomData))
    }

    pub fn address(self) -> usize {
        self.0.get()
    }

    pub fn to_ref(self) -> Ref {
        Ref::from_address(self.address())
    }

    #[inline]
    fn pointer<T>(self, offset: usize) -> *mut T {
        with_exposed_provenance_mut(self.address() + offset)
    }

    fn header_word(self) -> &'t AtomicU64 {
        // SAFETY: every object starts with an aligned header, which is only accessed atomically.
        unsafe { AtomicU64::from_ptr(self.pointer(0)) }
    }

    #[inline]
    pub fn header(self) -> Header {
        Header(self.header_word().load(Ordering::Acquire))
    }

    pub(crate) fn replace_header(self, old: Header, new: Header) -> bool {
        self.header_word().compare_exchange(old.0, new.0, Ordering::SeqCst, Ordering::Relaxed).is_ok()
    }

    #[inline]
    pub fn class(self) -> ClassRef {
        class_with_id(base_of(self.address()), self.header().class())
    }

    /// The class that this `java.lang.Class` stands for.
    #[inline]
    pub fn mirrored(self) -> ClassRef {
        debug_assert!(self.class().name() == b"java/lang/Class");
        // SAFETY: a mirror holds its class's address from birth, and keeps the class alive.
        unsafe { *self.pointer(MIRROR_CLASS) }
    }

    pub fn size_in_bytes(self) -> usize {
        // SAFETY: this is an object.
        unsafe { vibe_heap::object_words(self.address()) * 8 }
    }

    #[inline]
    pub fn read<T: Primitive>(self, offset: usize) -> T {
        T::from_bits(self.read_bits(offset, T::KIND))
    }

    #[inline]
    pub fn write<T: Primitive>(self, offset: usize, value: T) {
        self.write_bits(offset, T::KIND, value.to_bits());
    }

    /// A primitive, zero-extended.
    #[inline]
    pub(super) fn read_bits(self, offset: usize, kind: Kind) -> u64 {
        // SAFETY: the module's invariant.
        unsafe {
            match size_shift(kind) {
                0 => self.pointer::<u8>(offset).read_volatile().into(),
                1 => self.pointer::<u16>(offset).read_volatile().into(),
                2 => self.pointer::<u32>(offset).read_volatile().into(),
                _ => self.pointer::<u64>(offset).read_volatile(),
            }
        }
    }

    #[inline]
    pub(super) fn write_bits(self, offset: usize, kind: Kind, bits: u64) {
        // SAFETY: the module's invariant.
        unsafe {
            match size_shift(kind) {
                0 => self.pointer::<u8>(offset).write_volatile(bits as u8),
                1 => self.pointer::<u16>(offset).write_volatile(bits as u16),
                2 => self.pointer::<u32>(offset).write_volatile(bits as u32),
                _ => self.pointer::<u64>(offset).write_volatile(bits),
            }
        }
    }

    #[inline]
    fn slot(self, offset: usize) -> &'t RefSlot {
        // SAFETY: the module's invariant.
        unsafe { &*self.pointer(offset) }
    }

    #[inline]
    pub fn reference(self, offset: usize) -> Option<Raw<'t>> {
        Raw::decode(base_of(self.address()), self.slot(offset).get())
    }

    /// Stores a reference, which also publishes what this thread wrote into its object.
    #[inline]
    pub fn set_reference(self, offset: usize, value: Option<Raw>) {
        std::sync::atomic::fence(Ordering::Release);
        self.slot(offset).set(value.map_or(Ref::NULL, Raw::to_ref));
        // SAFETY: the slot is in the heap.
        unsafe { barrier::after_store(self.address() + offset) };
    }

    /// Has the collector look at all of the object, as if each field had been stored to.
    pub(crate) fn mark_all_cards(self) {
        // SAFETY: these are the object's own bytes.
        unsafe { barrier::after_copy(self.address(), self.size_in_bytes()) };
    }

    #[inline]
    pub fn length(self) -> usize {
        debug_assert!(self.class().is_array());
        self.read::<i32>(ARRAY_LENGTH_OFFSET) as usize
    }

    /// The offset of an element. Panics unless this is an array of `kind` that has `count` elements from there.
    #[inline]
    pub fn element_offset(self, kind: Kind, index: usize, count: usize) -> usize {
        assert!(self.class().element_kind() == Some(kind) && index + count <= self.length());
        ARRAY_DATA_OFFSET + (index << size_shift(kind))
    }

    pub fn element(self, index: usize) -> Option<Raw<'t>> {
        self.reference(self.element_offset(Kind::Reference, index, 1))
    }

    /// The caller has checked the value's type.
    pub fn set_element(self, index: usize, value: Option<Raw>) {
        self.set_reference(self.element_offset(Kind::Reference, index, 1), value);
    }

    /// The elements of a primitive array that Java code is not writing.
    pub fn elements<T: Primitive>(self) -> &'t [T] {
        const { assert!(!matches!(T::KIND, Kind::Boolean), "a boolean[] may hold any byte") };
        // SAFETY: the array has this kind and length, and any bits are a valid `T`.
        unsafe { std::slice::from_raw_parts(self.pointer(self.element_offset(T::KIND, 0, 0)), self.length()) }
    }

    /// The elements of a `byte[]`.
    pub fn bytes(self) -> &'t [u8] {
        let elements = self.elements::<i8>();
        // SAFETY: the two types have the same size, and no invalid values.
        unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), elements.len()) }
    }

    pub fn set_elements<T: Primitive>(self, start: usize, values: &[T]) {
        self.copy_in(self.element_offset(T::KIND, start, values.len()), values);
    }

    pub fn set_bytes(self, start: usize, bytes: &[u8]) {
        self.copy_in(self.element_offset(Kind::Byte, start, bytes.len()), bytes);
    }

    /// Writes all that follows the header. The caller stores each reference again before the next safepoint.
    pub(crate) fn fill(self, bytes: &[u8]) {
        assert_eq!(HEADER_BYTES + bytes.len(), self.size_in_bytes());
        self.copy_in(HEADER_BYTES, bytes);
    }

    fn copy_in<T>(self, offset: usize, values: &[T]) {
        // SAFETY: the callers check the range.
        unsafe { self.pointer::<T>(offset).copy_from(values.as_ptr(), values.len()) };
    }

    /// Copies `bytes` bytes of fields or elements from an object of a compatible layout, which may be this one.
    #[inline]
    pub(crate) fn copy_from(
        self,
        offset: usize,
        source: Raw,
        source_offset: usize,
        bytes: usize,
        has_references: bool,
    ) {
        // SAFETY: the module's invariant, for both ranges. The C library moves aligned ranges in
        // pieces no smaller than their alignment, so a racing reader sees no torn element.
        unsafe {
            self.pointer::<u8>(offset).copy_from(source.pointer(source_offset), bytes);
            if has_references && bytes > 0 {
                barrier::after_copy(self.address() + offset, bytes);
            }
        }
    }
}
