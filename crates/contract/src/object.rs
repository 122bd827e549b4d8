//! References, object headers and arrays.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::Kind;
use crate::class::ClassId;

/// Objects are aligned to, and measured in, 8-byte words.
pub const WORD_SHIFT: u32 = 3;
pub const HEADER_BYTES: usize = 8;
pub const ARRAY_LENGTH_OFFSET: usize = 8;
pub const ARRAY_DATA_OFFSET: usize = 16;
pub const CLASS_ID_BITS: u32 = 22;

/// A reference as the heap, frames and registers hold it: words from the heap base, or 0 for null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Ref(pub u32);

impl Ref {
    pub const NULL: Ref = Ref(0);

    #[inline]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub const fn from_address(address: usize) -> Ref {
        Ref((address >> WORD_SHIFT) as u32)
    }

    #[inline]
    pub const fn address(self, heap_base: usize) -> usize {
        heap_base + ((self.0 as usize) << WORD_SHIFT)
    }
}

/// A place that holds a reference and that the collector may update.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct RefSlot(AtomicU32);

impl RefSlot {
    pub const fn new(value: Ref) -> RefSlot {
        RefSlot(AtomicU32::new(value.0))
    }

    pub fn get(&self) -> Ref {
        Ref(self.0.load(Relaxed))
    }

    pub fn set(&self, value: Ref) {
        self.0.store(value.0, Relaxed);
    }
}

/// The first word of every object.
///
/// ```text
/// | class id: 22 | identity: 31 | collector: 8 | finalizable: 1 | inflated: 1 | locked: 1 |
/// ```
///
/// `identity` is the identity hash (0 until one is asked for) or, while `inflated` is set, the
/// number of the monitor that holds it. `locked` means that the object is on some thread's lock stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Header(pub u64);

impl Header {
    pub const LOCKED: u64 = 1;
    pub const INFLATED: u64 = 2;
    /// `Object.<init>` must register this object for finalization.
    pub const FINALIZABLE: u64 = 4;
    pub const COLLECTOR_SHIFT: u32 = 3;
    pub const COLLECTOR_MASK: u64 = 0xff << Self::COLLECTOR_SHIFT;
    pub const IDENTITY_SHIFT: u32 = 11;
    pub const IDENTITY_MASK: u64 = 0x7fff_ffff << Self::IDENTITY_SHIFT;
    pub const CLASS_SHIFT: u32 = 64 - CLASS_ID_BITS;

    pub const fn new(class: ClassId) -> Header {
        Header((class.0 as u64) << Self::CLASS_SHIFT)
    }

    #[inline]
    pub const fn class(self) -> ClassId {
        ClassId((self.0 >> Self::CLASS_SHIFT) as u32)
    }

    pub const fn has(self, bit: u64) -> bool {
        self.0 & bit != 0
    }

    pub const fn identity(self) -> u32 {
        ((self.0 & Self::IDENTITY_MASK) >> Self::IDENTITY_SHIFT) as u32
    }

    pub const fn with_identity(self, identity: u32) -> Header {
        Header(self.0 & !Self::IDENTITY_MASK | (identity as u64) << Self::IDENTITY_SHIFT)
    }
}

/// Log 2 of the bytes that a field or an array element takes.
pub const fn size_shift(kind: Kind) -> u32 {
    match kind {
        Kind::Boolean | Kind::Byte => 0,
        Kind::Char | Kind::Short => 1,
        Kind::Int | Kind::Float | Kind::Reference => 2,
        Kind::Long | Kind::Double => 3,
    }
}

pub const fn words_for(bytes: usize) -> usize {
    bytes.div_ceil(1 << WORD_SHIFT)
}

pub const fn array_words(element: Kind, length: usize) -> usize {
    words_for(ARRAY_DATA_OFFSET + (length << size_shift(element)))
}
