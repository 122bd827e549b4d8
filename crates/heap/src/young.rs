//! The young collection: copies live young objects, depth first, to survivor regions or the old generation.
//!
//! An object stays where it is if it is large, shares a region with a pinned one, or finds no room. Its region
//! then stays young, so young regions never have to be walked.

use std::ops::Range;

use vibe_contract::class::{ClassId, Strength};
use vibe_contract::jdk::REFERENCE_REFERENT;
use vibe_contract::object::{Header, Ref, RefSlot};

use crate::collect::{Collection, EachSlot};
use crate::layout::{Fields, Object};
use crate::references::{self, Discovery, Tracer};
use crate::regions::{Bump, Regions};
use crate::space::{CARD_WORDS, COPY_OVERRUN, Role, Space, object_at, region_of};
use crate::work::Backlog;
use crate::{Roots, Scope, Visitor, cards, verify};

// The collector's bits of a header.
const AGE_ONE: u64 = 1 << Header::COLLECTOR_SHIFT;
const AGE_MASK: u64 = 15 * AGE_ONE;
/// The object has been copied, and the header's upper half refers to the copy.
const FORWARDED: u64 = 16 * AGE_ONE;
/// The object is live and stays in place.
const KEPT: u64 = 32 * AGE_ONE;
/// Set in no header between collections.
pub const TRANSIENT_BITS: u64 = FORWARDED | KEPT;

/// When survivors become old.
#[derive(Clone, Copy)]
pub struct Tenuring {
    /// How many collections an object survives while staying young.
    pub age: u8,
    /// Survivors that do not fit into this many regions are promoted early.
    pub survivor_regions: usize,
}

pub struct Outcome {
    /// Some objects found no room, so a full collection has to follow.
    pub overflowed: bool,
    pub survivor_regions: usize,
    pub promoted_regions: usize,
}

pub fn collect(collection: &mut Collection, tenuring: Tenuring, roots: &mut impl Roots) -> Outcome {
    let Collection { space, pins, references, .. } = *collection;
    let regions = &mut *collection.regions;
    let condemned = regions.having(Role::is_young);
    for &pinned in pins.iter().filter(|&&pinned| space.role_at(pinned) == Role::Young) {
        space.set_role(region_of(pinned), Role::Pinned);
    }
    // All cards are cleaned before any object is promoted, as promotion dirties cards anew.
    let dirty = cards::take_dirty_runs(regions);

    let mut copier = Copier {
        space,
        survivors: Bump::default(),
        old: regions.old,
        regions,
        tenuring,
        old_age: u64::from(tenuring.age) * AGE_ONE,
        stack: Vec::with_capacity(1024),
        backlog: Backlog::default(),
        kept: Vec::new(),
        discovery: Discovery::new(collection.soft_cutoff),
        outcome: Outcome { overflowed: false, survivor_regions: 0, promoted_regions: 0 },
    };
    pins.iter().for_each(|&pinned| _ = copier.root(pinned));
    references.replace_pending(copier.root(references.pending()));
    roots.strong(Scope::Young, &mut copier);
    for (index, run) in dirty.iter().enumerate() {
        dirty.get(index + 2).inspect(|ahead| ahead.prefetch(space));
        run.visit(space, &mut copier);
        copier.drain();
    }
    copier.drain();
    references::process(space, &mut copier, references);
    roots.weak(Scope::Young, &mut EachSlot(|object| copier.survivor(object).unwrap_or(Ref::NULL)));
    copier.finish(&condemned, collection.poison)
}

struct Copier<'a> {
    space: Space,
    regions: &'a mut Regions,
    survivors: Bump,
    old: Bump,
    tenuring: Tenuring,
    /// The tenuring age, as it stands in a header.
    old_age: u64,
    /// The addresses of slots that refer to condemned objects.
    stack: Vec<usize>,
    backlog: Backlog,
    kept: Vec<Ref>,
    discovery: Discovery,
    outcome: Outcome,
}

impl Copier<'_> {
    fn root(&mut self, object: Ref) -> Ref {
        if !self.space.role_at(object).is_condemned() {
            return object;
        }
        let survivor = self.evacuate(self.space, object);
        self.drain();
        survivor
    }

    #[inline(always)]
    fn evacuate(&mut self, space: Space, from: Ref) -> Ref {
        let header = space.header(from);
        if header.has(FORWARDED) {
            return Ref((header.0 >> 32) as u32);
        }
        if space.role_at(from) != Role::Young || header.has(KEPT) {
            return self.keep(from);
        }
        let object = space.object_with(from, header);
        let words = object.words();
        let stays_young = header.0 & AGE_MASK < self.old_age;
        let start = if stays_young && self.survivors.room() >= words + COPY_OVERRUN {
            self.survivors.advance(words)
        } else if !stays_young && self.old.room() >= words + COPY_OVERRUN {
            self.promote(words)
        } else if let Some(start) = self.make_room(words, stays_young) {
            start
        } else {
            self.outcome.overflowed = true;
            return self.keep(from);
        };
        let to = object_at(start);
        space.copy_small(from, to, words);
        space.set_header(to, Header(header.0 + u64::from(stays_young) * AGE_ONE));
        space.set_header(from, Header(u64::from(to.0) << 32 | FORWARDED));
        object.moved_to(to).visit(self);
        to
    }

    #[inline(always)]
    fn promote(&mut self, words: usize) -> usize {
        self.space.note_old_object(self.old.cursor, words);
        self.old.advance(words)
    }

    #[cold]
    fn make_room(&mut self, words: usize, stays_young: bool) -> Option<usize> {
        if stays_young {
            if self.outcome.survivor_regions < self.tenuring.survivor_regions
                && let Some((survivors, _)) = self.regions.take_after(self.survivors, Role::Survivor)
            {
                self.survivors = survivors;
                self.outcome.survivor_regions += 1;
                return Some(self.survivors.advance(words));
            }
            self.old_age = 0;
        }
        if self.old.room() < words + COPY_OVERRUN {
            (self.old, _) = self.regions.take_after(self.old, Role::Old)?;
            self.outcome.promoted_regions += 1;
        }
        Some(self.promote(words))
    }

    #[cold]
    fn keep(&mut self, object: Ref) -> Ref {
        let (space, header) = (self.space, self.space.header(object));
        if !header.has(KEPT) {
            space.set_header(object, Header(header.0 | KEPT));
            self.kept.push(object);
            if space.role_at(object) == Role::YoungLarge && !space.object(object).layout.is_primitive_array() {
                // It is about to be old. Scanning it dirties just the cards that matter.
                let words = self.regions.objects_in(region_of(object));
                space.clean_cards(words.start / CARD_WORDS..words.end.div_ceil(CARD_WORDS));
            }
            space.object(object).visit(self);
        }
        object
    }

    fn finish(mut self, condemned: &[usize], poison: bool) -> Outcome {
        let space = self.space;
        self.regions.seal(self.survivors);
        self.regions.seal(self.old);
        self.regions.old = self.old;
        self.kept.sort_unstable_by_key(|object| object.0);
        let mut rest = &self.kept[..];
        for &region in condemned {
            let kept;
            (kept, rest) = rest.split_at(rest.partition_point(|&object| region_of(object) == region));
            for &object in kept {
                space.set_header(object, Header(space.header(object).0 & !KEPT));
            }
            if poison {
                verify::erase_all_but(self.regions, region, kept);
            }
            match kept.first() {
                None => self.regions.free(region),
                Some(&large) if space.role(region) == Role::YoungLarge => age_large(space, large, space.object(large)),
                Some(_) => space.set_role(region, Role::Young),
            }
        }
        for region in self.regions.having(|role| role == Role::Survivor) {
            space.set_role(region, Role::Young);
        }
        self.outcome
    }
}

/// Staying young costs a primitive array nothing, and lets a young collection free it. Any other large object
/// would be scanned in full each time.
fn age_large(space: Space, large: Ref, object: Object) {
    let header = space.header(large);
    if object.layout.is_primitive_array() && header.0 & AGE_MASK != AGE_MASK {
        space.set_header(large, Header(header.0 + AGE_ONE));
    } else {
        space.set_role(region_of(large), Role::OldLarge);
    }
}

impl Fields for Copier<'_> {
    #[inline(always)]
    fn slot(&mut self, address: usize) {
        let target = self.space.read(address);
        if self.space.role_at(target).is_condemned() {
            self.space.prefetch(target);
            self.stack.push(address);
        }
    }

    #[inline(always)]
    fn slots(&mut self, addresses: Range<usize>) {
        // Pushed backwards, the elements are copied in their own order.
        self.backlog.first_slice(addresses).rev().for_each(|address| self.slot(address));
    }

    fn referent(&mut self, reference: usize, strength: Strength) {
        let slot = reference + REFERENCE_REFERENT;
        let is_condemned = self.space.role_at(self.space.read(slot)).is_condemned();
        if is_condemned && !self.discovery.discover(self.space, reference, strength) {
            self.slot(slot);
        }
    }
}

impl Tracer for Copier<'_> {
    fn discovery(&mut self) -> &mut Discovery {
        &mut self.discovery
    }

    #[inline(never)]
    fn drain(&mut self) {
        let space = self.space;
        loop {
            while let Some(slot) = self.stack.pop() {
                let survivor = self.evacuate(space, space.read(slot));
                space.write(slot, survivor);
                // Whether the slot is old is not worth asking: the cards of young regions are ignored.
                if space.role_at(survivor).is_young() {
                    space.dirty_card(slot);
                }
            }
            let Some(addresses) = self.backlog.pop() else { return };
            self.slots(addresses);
        }
    }

    fn survivor(&self, object: Ref) -> Option<Ref> {
        if !self.space.role_at(object).is_condemned() {
            return Some(object);
        }
        let header = self.space.header(object);
        if header.has(FORWARDED) { Some(Ref((header.0 >> 32) as u32)) } else { header.has(KEPT).then_some(object) }
    }
}

impl Visitor for Copier<'_> {
    #[inline]
    fn reference(&mut self, slot: &RefSlot) {
        if self.space.role_at(slot.get()).is_condemned() {
            slot.set(self.root(slot.get()));
        }
    }

    /// Mirrors are old.
    #[inline]
    fn class(&mut self, _: ClassId) {}
}
