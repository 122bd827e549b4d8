//! Checks the heap's invariants, and panics at the first that is broken.
//!
//! Dead objects are checked too: until they are freed, their references are kept as valid as any others.

use std::fmt::Arguments;

use vibe_contract::class::ClassId;
use vibe_contract::object::{Ref, RefSlot};

use crate::classes::Classes;
use crate::collect::Collection;
use crate::regions::Regions;
use crate::space::{CARD_WORDS, REGION_WORDS, Role, Space, object_at, region_of};
use crate::young::TRANSIENT_BITS;
use crate::{Roots, Scope, Visitor, cards};

/// Makes headers of no class, and references far beyond most heaps.
const POISON: u8 = 0xdb;
const SAMPLED_REGIONS: usize = 2;

/// Poisons a region in which nothing is kept; else zeroes around what is, so that it can still be walked.
pub fn erase_all_but(regions: &Regions, region: usize, kept: &[Ref]) {
    let (space, mut rest) = (regions.space(), regions.objects_in(region));
    for &object in kept {
        space.fill(rest.start..object.0 as usize, 0);
        rest.start = object.0 as usize + space.words_of(object);
    }
    space.fill(rest, if kept.is_empty() { POISON } else { 0 });
}

/// With a `turn`, a young collection's check covers only the few old regions whose turn it is.
pub fn check(
    collection: &Collection,
    classes: &Classes,
    roots: &mut impl Roots,
    scope: Scope,
    turn: Option<usize>,
    when: &str,
) {
    let (space, regions) = (collection.space, &*collection.regions);
    let mut checker = Checker { space, regions, starts: vec![None; regions.all().len()], roots_seen: 0, when };
    let young = regions.having(Role::is_young);
    let mut old = regions.having(|role| matches!(role, Role::Old | Role::OldLarge));
    if let (Scope::Young, Some(turn)) = (scope, turn)
        && let Some(first) = (turn * SAMPLED_REGIONS).checked_rem(old.len())
    {
        old.rotate_left(first);
        old.truncate(SAMPLED_REGIONS);
    }
    for &region in young.iter().chain(&old) {
        let mut starts = vec![0u64; REGION_WORDS / 64];
        checker.walk(region, |object| starts[object.0 as usize % REGION_WORDS / 64] |= 1 << (object.0 % 64));
        checker.starts[region] = Some(starts);
    }

    roots.strong(scope, &mut checker);
    roots.weak(scope, &mut checker);
    checker.target(collection.references.pending(), format_args!("the pending list"));
    collection.pins.iter().for_each(|&pinned| checker.target(pinned, format_args!("a pin")));
    for record in classes.records().take_while(|_| scope == Scope::Full) {
        checker.target(record.mirror.get(), format_args!("the record of class {}", record.id.0));
        if space.role_at(record.mirror.get()).is_young() {
            checker.fail(format_args!("the mirror of class {} is young", record.id.0));
        }
    }
    young.iter().chain(&old).for_each(|&region| checker.walk(region, |object| checker.fields(object)));
}

struct Checker<'a> {
    space: Space,
    regions: &'a Regions,
    /// For each region that has been walked, a bit for each word at which an object starts.
    starts: Vec<Option<Vec<u64>>>,
    roots_seen: usize,
    when: &'a str,
}

impl Checker<'_> {
    fn fail(&self, fault: Arguments) -> ! {
        panic!("the heap is corrupt {} a collection: {fault}", self.when)
    }

    /// Steps through a region's objects, checking their headers and sizes.
    fn walk(&self, region: usize, mut each: impl FnMut(Ref)) {
        let (space, span, role) = (self.space, self.regions.objects_in(region), self.space.role(region));
        let (mut word, mut previous) = (span.start, None);
        while word < span.end {
            let header = space.header(object_at(word));
            if header.0 == 0 && role == Role::Young {
                // The unused end of an allocation buffer.
                word += 1;
                continue;
            }
            if header.has(TRANSIENT_BITS) || !space.packed_layout(header.class()).is_class() {
                self.fail(format_args!("{role:?} object {word:#x} has the header {:#x}, after {previous:?}", header.0));
            }
            let (class, end) = (header.class(), word + space.words_of(object_at(word)));
            if end <= word || end > span.end || role.is_large() && end != span.end {
                self.fail(format_args!("{role:?} object {word:#x} of {class:?} ends at {end:#x}, in {span:#x?}"));
            }
            let mut cards = word.div_ceil(CARD_WORDS)..end.div_ceil(CARD_WORDS);
            if role == Role::Old && cards.any(|card| space.card_start(card) != object_at(word)) {
                self.fail(format_args!("a card does not know that it starts in object {word:#x}"));
            }
            each(object_at(word));
            (word, previous) = (end, Some(class));
        }
    }

    fn fields(&self, holder: Ref) {
        let (space, object, role) = (self.space, self.space.object(holder), self.space.role_at(holder));
        object.visit(&mut |slot| {
            let (target, offset, class) = (space.read(slot), slot - space.address(holder), object.class());
            let place = format_args!("offset {offset} of {role:?} object {:#x} of {class:?}", holder.0);
            self.target(target, place);
            if !role.is_young() && space.role_at(target).is_young() && !cards::is_dirty(space, space.card_of(slot)) {
                self.fail(format_args!("{place} refers to the young {:#x}, but its card is clean", target.0));
            }
        });
    }

    fn target(&self, target: Ref, place: Arguments) {
        if !target.is_null() && !self.is_object(target) {
            let role = self.space.role_at(target);
            self.fail(format_args!("{place} refers to {:#x}, in a {role:?} region, which is no object", target.0));
        }
    }

    fn is_object(&self, target: Ref) -> bool {
        let (space, word, region) = (self.space, target.0 as usize, region_of(target));
        if let Some(Some(starts)) = self.starts.get(region) {
            return starts[word % REGION_WORDS / 64] >> (word % 64) & 1 != 0;
        }
        match space.role(region) {
            Role::OldLarge => word.is_multiple_of(REGION_WORDS),
            Role::Old if self.regions.objects_in(region).contains(&word) => {
                let mut start = space.card_start(word / CARD_WORDS).0 as usize;
                while start < word {
                    start += space.words_of(object_at(start));
                }
                start == word
            }
            _ => false,
        }
    }
}

impl Visitor for Checker<'_> {
    fn reference(&mut self, slot: &RefSlot) {
        self.target(slot.get(), format_args!("root number {} at {slot:p}", self.roots_seen));
        self.roots_seen += 1;
    }

    fn class(&mut self, id: ClassId) {
        if self.space.class(id).is_none() {
            self.fail(format_args!("a root names {id:?}, which is not in the class table"));
        }
    }
}
