//! The heap's memory and its side tables, all at fixed distances from the base.
//!
//! ```text
//! | region roles | card starts | layouts | cards | classes | objects ...
//! ```
//!
//! [`Space`] is the only way to that memory. Its methods are safe to call on one condition, which the crate keeps:
//! they are given only places in regions that have been committed, and only ids of classes in the table.

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};

use vibe_contract::class::{ClassId, ClassRecord};
use vibe_contract::object::{CLASS_ID_BITS, Header, Ref, WORD_SHIFT};
use vibe_contract::space::{
    CARD_SHIFT, CARD_TABLE_OFFSET, CLASS_TABLE_OFFSET, CONSTANT_TABLE_OFFSET, DIRTY_CARD, MAX_HEAP_BYTES,
    NULL_PAGE_BYTES,
};
use vibe_os::Reservation;

use crate::layout::PackedLayout;

pub const WORD_BYTES: usize = 1 << WORD_SHIFT;
pub const SLOT_BYTES: usize = size_of::<Ref>();
pub const CARD_WORDS: usize = 1 << (CARD_SHIFT - WORD_SHIFT);
pub const REGION_BYTES: usize = 256 << 10;
pub const REGION_WORDS: usize = REGION_BYTES / WORD_BYTES;
pub const MAX_REGIONS: usize = MAX_HEAP_BYTES / REGION_BYTES;
/// An object of more words than this is large.
pub const MAX_SMALL_WORDS: usize = REGION_WORDS / 2;
/// How many words [`Space::copy_small`] may read and write past the end of the object.
pub const COPY_OVERRUN: usize = 3;

const LAYOUTS_OFFSET: isize = CONSTANT_TABLE_OFFSET - (8 << CLASS_ID_BITS);
const CARD_STARTS_OFFSET: isize = LAYOUTS_OFFSET - 2 * (MAX_HEAP_BYTES >> CARD_SHIFT) as isize;
const ROLES_OFFSET: isize = CARD_STARTS_OFFSET - MAX_REGIONS as isize;
const TABLES_BYTES: usize = ROLES_OFFSET.unsigned_abs();

/// A huge page is faulted in ten times as fast as its small pages, but a small program should not pay for a
/// whole one, nor a small heap for memory that it cannot give back.
const SMALL_PAGES_BELOW: usize = 4 << 20;
const HUGE_PAGES_FROM_MAX_BYTES: usize = 32 << 20;

/// What a region is used for. Region 0 is always free, so null needs no test of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Role {
    Free,
    /// A large object that starts in an earlier region continues here.
    Tail,
    OldLarge,
    Old,
    /// Receives young objects, during a young collection.
    Survivor,
    Young,
    YoungLarge,
    /// Holds small objects that must not move, during a collection.
    Pinned,
}

impl Role {
    #[inline]
    pub fn is_young(self) -> bool {
        self >= Role::Survivor
    }

    /// Whether a young collection decides the fate of the objects here.
    #[inline]
    pub fn is_condemned(self) -> bool {
        self >= Role::Young
    }

    pub fn is_large(self) -> bool {
        matches!(self, Role::OldLarge | Role::YoungLarge)
    }
}

/// The reference to an object that starts `word` words from the base.
#[inline]
pub fn object_at(word: usize) -> Ref {
    Ref(word as u32)
}

#[inline]
pub fn region_of(object: Ref) -> usize {
    object.0 as usize / REGION_WORDS
}

/// Owns the address space behind a [`Space`].
pub struct Memory {
    reservation: Reservation,
    space: Space,
}

impl Memory {
    pub fn reserve(regions: usize, max_bytes: usize) -> io::Result<Memory> {
        // One more region keeps the overrun of a copy inside the reservation.
        let bytes = TABLES_BYTES + (regions + 1) * REGION_BYTES;
        let reservation = Reservation::aligned(bytes, MAX_HEAP_BYTES, TABLES_BYTES)?;
        let space = Space { base: reservation.start() + TABLES_BYTES };
        let (start, end) = (reservation.start(), reservation.range().end);
        let huge_from = if max_bytes >= HUGE_PAGES_FROM_MAX_BYTES { space.base + SMALL_PAGES_BELOW } else { end };
        reservation.prefer_huge_pages(start..huge_from, false);
        reservation.prefer_huge_pages(huge_from..end, true);
        reservation.commit(start..space.base + NULL_PAGE_BYTES)?;
        Ok(Memory { reservation, space })
    }

    pub fn space(&self) -> Space {
        self.space
    }

    pub fn commit(&self, regions: Range<usize>) -> io::Result<()> {
        self.reservation.commit(self.space.addresses(regions.start * REGION_WORDS..regions.end * REGION_WORDS + 4))
    }

    /// Gives the whole pages from `words.start` up to a region's end back, and tells whether they now read as zero.
    pub fn release(&self, words: Range<usize>) -> bool {
        let addresses = self.space.addresses(words);
        // SAFETY: the crate releases only what holds no object.
        unsafe { self.reservation.release(addresses.start.next_multiple_of(vibe_os::page_size())..addresses.end) }
    }
}

#[derive(Clone, Copy)]
pub struct Space {
    base: usize,
}

impl Space {
    /// # Safety
    /// `base` is that of a heap that outlives the value.
    #[inline]
    pub unsafe fn at(base: usize) -> Space {
        Space { base }
    }

    #[inline]
    pub fn base(self) -> usize {
        self.base
    }

    #[inline]
    pub fn address(self, object: Ref) -> usize {
        object.address(self.base)
    }

    #[inline]
    pub fn addresses(self, words: Range<usize>) -> Range<usize> {
        self.base + words.start * WORD_BYTES..self.base + words.end * WORD_BYTES
    }

    #[inline]
    pub fn read<T: Copy>(self, address: usize) -> T {
        // SAFETY: see the module's condition. Fields are aligned, and nobody else writes what the crate reads.
        unsafe { (address as *const T).read() }
    }

    #[inline]
    pub fn write<T: Copy>(self, address: usize, value: T) {
        // SAFETY: see the module's condition. The crate writes only new memory, or while the world is stopped.
        unsafe { (address as *mut T).write(value) }
    }

    #[inline]
    pub fn header(self, object: Ref) -> Header {
        self.read(self.address(object))
    }

    #[inline]
    pub fn set_header(self, object: Ref, header: Header) {
        self.write(self.address(object), header);
    }

    pub fn fill(self, words: Range<usize>, byte: u8) {
        self.fill_bytes(self.addresses(words), byte);
    }

    fn fill_bytes(self, addresses: Range<usize>, byte: u8) {
        // SAFETY: as for `write`.
        unsafe { (addresses.start as *mut u8).write_bytes(byte, addresses.len()) }
    }

    /// Moves words to a place that may overlap them.
    pub fn slide(self, words: Range<usize>, to: usize) {
        let (from, to) = (self.addresses(words), self.address(object_at(to)));
        // SAFETY: as for `write`.
        unsafe { (to as *mut u8).copy_from(from.start as *const u8, from.len()) }
    }

    /// Copies an object to another region. Most take a single step, with no branch on their size to mispredict.
    #[inline(always)]
    pub fn copy_small(self, from: Ref, to: Ref, words: usize) {
        type Step = [u64; COPY_OVERRUN + 1];
        let (source, target) = (self.address(from), self.address(to));
        self.write(target, self.read::<Step>(source));
        if words > 2 * (COPY_OVERRUN + 1) {
            self.slide(from.0 as usize..from.0 as usize + words, to.0 as usize);
        } else if words > COPY_OVERRUN + 1 {
            self.write(target + size_of::<Step>(), self.read::<Step>(source + size_of::<Step>()));
        }
    }

    #[inline(always)]
    pub fn prefetch(self, object: Ref) {
        let address = self.address(object);
        // SAFETY: a prefetch cannot fault, and changes nothing that a program can see.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as *const i8);
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("prfm pstl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
        }
    }

    #[inline]
    fn entry<T>(self, table: isize, index: usize) -> usize {
        self.base.wrapping_add_signed(table) + index * size_of::<T>()
    }

    #[inline]
    pub fn role(self, region: usize) -> Role {
        self.read(self.entry::<Role>(ROLES_OFFSET, region))
    }

    #[inline]
    pub fn role_at(self, object: Ref) -> Role {
        self.role(region_of(object))
    }

    pub fn set_role(self, region: usize, role: Role) {
        self.write(self.entry::<Role>(ROLES_OFFSET, region), role);
    }

    #[inline]
    pub fn card_of(self, address: usize) -> usize {
        (address - self.base) >> CARD_SHIFT
    }

    #[inline]
    pub fn dirty_card(self, address: usize) {
        // SAFETY: the whole card table is committed, and only read while the world is stopped.
        unsafe { AtomicU8::from_ptr(self.card_address(self.card_of(address)) as *mut u8) }.store(DIRTY_CARD, Relaxed);
    }

    #[inline]
    pub fn dirty_cards(self, addresses: Range<usize>) {
        // Only the cards of old objects are ever read, but finding that out costs as much as a few stores.
        for card in self.card_of(addresses.start)..self.card_of(addresses.end - 1) + 1 {
            self.dirty_card(self.base + (card << CARD_SHIFT));
        }
    }

    #[inline]
    pub fn card_address(self, card: usize) -> usize {
        self.entry::<u8>(CARD_TABLE_OFFSET, card)
    }

    pub fn clean_cards(self, cards: Range<usize>) {
        self.fill_bytes(self.card_address(cards.start)..self.card_address(cards.end), 0);
    }

    /// The object that covers the first word of a card in an old region of small objects.
    #[inline]
    pub fn card_start(self, card: usize) -> Ref {
        let offset: u16 = self.read(self.entry::<u16>(CARD_STARTS_OFFSET, card));
        object_at(card * CARD_WORDS / REGION_WORDS * REGION_WORDS + usize::from(offset))
    }

    /// Records a new small old object for [`Space::card_start`].
    #[inline(always)]
    pub fn note_old_object(self, start: usize, words: usize) {
        let mut card = start.div_ceil(CARD_WORDS);
        while card * CARD_WORDS < start + words {
            self.write(self.entry::<u16>(CARD_STARTS_OFFSET, card), (start % REGION_WORDS) as u16);
            card += 1;
        }
    }

    #[inline]
    pub fn packed_layout(self, id: ClassId) -> PackedLayout {
        self.read(self.entry::<PackedLayout>(LAYOUTS_OFFSET, id.0 as usize))
    }

    pub fn set_layout(self, id: ClassId, layout: PackedLayout) {
        self.write(self.entry::<PackedLayout>(LAYOUTS_OFFSET, id.0 as usize), layout);
    }

    #[inline]
    pub fn class(&self, id: ClassId) -> Option<&ClassRecord> {
        // SAFETY: whoever enters a record keeps it valid while it is in the table.
        unsafe { (self.class_entry(id).load(Relaxed) as *const ClassRecord).as_ref() }
    }

    pub fn set_class(self, record: &ClassRecord) {
        self.set_layout(record.id, PackedLayout::of(record));
        self.class_entry(record.id).store(std::ptr::from_ref(record) as usize, Release);
    }

    pub fn clear_class(self, id: ClassId) {
        self.set_layout(id, PackedLayout::NONE);
        self.class_entry(id).store(0, Release);
    }

    #[inline]
    fn class_entry(&self, id: ClassId) -> &AtomicUsize {
        // SAFETY: the whole class table is committed.
        unsafe { AtomicUsize::from_ptr(self.entry::<usize>(CLASS_TABLE_OFFSET, id.0 as usize) as *mut usize) }
    }
}
