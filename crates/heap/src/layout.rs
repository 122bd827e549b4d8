//! How big objects are, and where they hold references.

use std::ops::Range;

use vibe_contract::Kind;
use vibe_contract::class::{ClassId, ClassRecord, Shape, Strength};
use vibe_contract::jdk::{MIRROR_STATIC_REFERENCES, MIRROR_WORDS, REFERENCE_REFERENT};
use vibe_contract::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, Header, Ref, array_words, size_shift, words_for};

use crate::space::{SLOT_BYTES, Space, WORD_BYTES, object_at};

/// All that the collector needs of most classes, in one word, which spares it two dependent loads per object.
///
/// For an instance the low byte is its size in words, and the rest has a bit for each slot that holds a reference.
/// Otherwise the low byte is zero, and the rest is one of the constants below.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct PackedLayout(u64);

impl PackedLayout {
    /// The id is free.
    pub const NONE: PackedLayout = PackedLayout(0);
    /// The id is taken, but has no record yet.
    pub const RESERVED: PackedLayout = PackedLayout(1 << 8);
    /// Only the class's record can tell.
    const IRREGULAR: PackedLayout = PackedLayout(2 << 8);
    const REFERENCE_ARRAY: PackedLayout = PackedLayout(3 << 8);
    /// With the log of the element size in the byte above.
    const PRIMITIVE_ARRAY: PackedLayout = PackedLayout(4 << 8);
    pub const BARE_OBJECT: PackedLayout = PackedLayout(1);

    pub fn of(record: &ClassRecord) -> PackedLayout {
        let bit = |offset: &u32| 1u64.checked_shl(8 + offset / SLOT_BYTES as u32);
        match (record.shape, u8::try_from(record.instance_words)) {
            (Shape::Array(element), _) => Self::array(element),
            (Shape::Instance, Ok(words)) => (record.reference_offsets.iter())
                .try_fold(u64::from(words), |packed, offset| Some(packed | bit(offset)?))
                .map_or(Self::IRREGULAR, PackedLayout),
            _ => Self::IRREGULAR,
        }
    }

    pub fn array(element: Kind) -> PackedLayout {
        let packed = if element == Kind::Reference { Self::REFERENCE_ARRAY } else { Self::PRIMITIVE_ARRAY };
        PackedLayout(packed.0 | u64::from(size_shift(element)) << 16)
    }

    pub fn is_class(self) -> bool {
        self != Self::NONE && self != Self::RESERVED
    }

    #[inline]
    pub fn is_primitive_array(self) -> bool {
        self.is(Self::PRIMITIVE_ARRAY)
    }

    #[inline]
    fn is(self, other: PackedLayout) -> bool {
        self.0 as u16 == other.0 as u16
    }

    #[inline]
    fn instance_words(self) -> usize {
        usize::from(self.0 as u8)
    }
}

/// Is shown the addresses of an object's reference slots.
pub trait Fields {
    fn slot(&mut self, address: usize);

    /// Consecutive slots, possibly millions.
    #[inline]
    fn slots(&mut self, addresses: Range<usize>) {
        addresses.step_by(SLOT_BYTES).for_each(|address| self.slot(address));
    }

    /// The referent of the `java.lang.ref.Reference` at `reference`.
    #[inline]
    fn referent(&mut self, reference: usize, _: Strength) {
        self.slot(reference + REFERENCE_REFERENT);
    }
}

/// A closure treats every slot alike.
impl<F: FnMut(usize)> Fields for F {
    #[inline(always)]
    fn slot(&mut self, address: usize) {
        self(address);
    }
}

/// An object whose header is intact, with its layout at hand.
#[derive(Clone, Copy)]
pub struct Object {
    space: Space,
    address: usize,
    class: ClassId,
    pub layout: PackedLayout,
}

impl Space {
    #[inline(always)]
    pub fn object(self, object: Ref) -> Object {
        self.object_with(object, self.header(object))
    }

    #[inline(always)]
    pub fn object_with(self, object: Ref, header: Header) -> Object {
        let class = header.class();
        Object { space: self, address: self.address(object), class, layout: self.packed_layout(class) }
    }

    #[inline]
    pub fn words_of(self, object: Ref) -> usize {
        self.object(object).words()
    }

    /// Covers a gap in an old region with an object that nothing refers to, so that the region can be walked.
    #[inline]
    pub fn plug(self, gap: Range<usize>) {
        let filler = object_at(gap.start);
        match gap.len() {
            0 => return,
            1 => self.set_header(filler, Header::new(ClassId::OBJECT)),
            words => {
                self.set_header(filler, Header::new(ClassId::array_of(Kind::Long)));
                self.write(self.address(filler) + ARRAY_LENGTH_OFFSET, (words - array_words(Kind::Long, 0)) as u32);
            }
        }
        self.note_old_object(gap.start, gap.len());
    }
}

impl Object {
    #[inline(always)]
    pub fn class(self) -> ClassId {
        self.class
    }

    #[inline(always)]
    pub fn moved_to(self, copy: Ref) -> Object {
        Object { address: self.space.address(copy), ..self }
    }

    #[inline(always)]
    pub fn words(self) -> usize {
        match self.layout.instance_words() {
            0 if self.layout == PackedLayout::IRREGULAR => self.irregular_words(),
            0 => words_for(ARRAY_DATA_OFFSET + (self.count_at(ARRAY_LENGTH_OFFSET) << (self.layout.0 >> 16))),
            words => words,
        }
    }

    #[inline(always)]
    pub fn visit(self, fields: &mut impl Fields) {
        if self.layout.instance_words() != 0 {
            let mut slots = self.layout.0 >> 8;
            while slots != 0 {
                fields.slot(self.address + slots.trailing_zeros() as usize * SLOT_BYTES);
                slots &= slots - 1;
            }
        } else if self.layout.is(PackedLayout::REFERENCE_ARRAY) {
            fields.slots(self.slots_at(ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET));
        } else if self.layout == PackedLayout::IRREGULAR {
            self.visit_irregular(fields);
        }
    }

    #[inline]
    fn record(&self) -> &ClassRecord {
        self.space.class(self.class).expect("a class with a layout has a record")
    }

    #[inline]
    fn irregular_words(self) -> usize {
        let record = self.record();
        if record.shape == Shape::Mirror { self.count_at(MIRROR_WORDS) } else { record.instance_words as usize }
    }

    #[inline(never)]
    fn visit_irregular(self, fields: &mut impl Fields) {
        let record = self.record();
        record.reference_offsets.iter().for_each(|&offset| fields.slot(self.address + offset as usize));
        match record.shape {
            Shape::Mirror => {
                fields.slots(self.slots_at(record.instance_words as usize * WORD_BYTES, MIRROR_STATIC_REFERENCES));
            }
            Shape::Reference(strength) => fields.referent(self.address, strength),
            Shape::Instance | Shape::Array(_) => {}
        }
    }

    #[inline(always)]
    fn count_at(self, offset: usize) -> usize {
        self.space.read::<u32>(self.address + offset) as usize
    }

    #[inline(always)]
    fn slots_at(self, offset: usize, count_offset: usize) -> Range<usize> {
        self.address + offset..self.address + offset + self.count_at(count_offset) * SLOT_BYTES
    }
}
