//! The part of a class that compiled code and the collector read.

use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::Kind;
use crate::object::{CLASS_ID_BITS, RefSlot};

/// An index into the class table. No class has id 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ClassId(pub u32);

impl ClassId {
    /// The classes made first have fixed ids: the eight primitive arrays, `Object` and `Object[]`.
    pub const OBJECT: ClassId = ClassId(9);
    pub const OBJECT_ARRAY: ClassId = ClassId(10);
    pub const FIRST_FREE: ClassId = ClassId(11);

    /// The id of the array of a primitive kind.
    #[inline]
    pub const fn array_of(primitive: Kind) -> ClassId {
        ClassId(primitive as u32 + 1)
    }
}

#[derive(Debug)]
#[repr(C)]
pub struct ClassRecord {
    /// A [`ClassMap`] of the classes tested against this one so far: payload 1 for a subtype, else 0.
    pub subtypes: AtomicUsize,
    /// The address of the component type's record in an array of references, else 0.
    pub component: usize,
    /// The address of the record of the thread that is running the static initialiser, or 0.
    pub initializer: AtomicUsize,
    /// The `java.lang.Class` object, in the old generation. The class lives as long as it does.
    pub mirror: RefSlot,
    pub id: ClassId,
    /// The size of an instance that is neither an array nor a mirror.
    pub instance_words: u32,
    pub shape: Shape,
    /// Where an instance holds references, in bytes, ascending. For [`Shape::Reference`] this leaves
    /// out the referent, and has `discovered`.
    pub reference_offsets: Box<[u32]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Instance,
    Array(Kind),
    /// A `java.lang.Class`, followed by static fields: see [`crate::jdk::MIRROR_WORDS`].
    Mirror,
    /// A `java.lang.ref.Reference`.
    Reference(Strength),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Soft,
    Weak,
    Final,
    Phantom,
}

/// A class id and what is known of it, in one word so that it is read and written atomically.
///
/// The payload is a verdict (0 or 1), or the address of a
/// [`MethodRecord`](crate::method::MethodRecord) divided by its alignment. The zero word matches no class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct ClassEntry(pub u64);

impl ClassEntry {
    pub const CLASS_MASK: u64 = (1 << CLASS_ID_BITS) - 1;

    pub const fn new(class: ClassId, payload: u64) -> ClassEntry {
        ClassEntry(payload << CLASS_ID_BITS | class.0 as u64)
    }

    pub const fn class(self) -> ClassId {
        ClassId((self.0 & Self::CLASS_MASK) as u32)
    }

    pub const fn payload(self) -> u64 {
        self.0 >> CLASS_ID_BITS
    }
}

/// The start of a hash table of [`ClassEntry`] words, which stands in for virtual tables, interface
/// tables and supertype displays alike. The runtime fills it with the answers that a program asks for.
///
/// To look a class up, start at entry `id & mask` and step forward, wrapping round, until the class
/// matches or the entry is zero; there is always a zero entry. An entry never changes once set, and
/// a table that has been outgrown stays readable until the next safepoint.
#[repr(C)]
pub struct ClassMap {
    pub mask: AtomicU64,
    /// The first of `mask + 1` entries.
    pub entries: [AtomicU64; 1],
}
