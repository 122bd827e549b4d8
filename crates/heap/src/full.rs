//! The full collection: marks, plans, then slides small objects down through the regions that they are in.
//! It needs no spare heap, and leaves every object old.

use std::ops::Range;

use vibe_contract::class::{ClassId, Strength};
use vibe_contract::jdk::REFERENCE_REFERENT;
use vibe_contract::object::{Ref, RefSlot};

use crate::classes::Classes;
use crate::collect::{Collection, EachSlot};
use crate::layout::Fields;
use crate::marks::MarkTable;
use crate::references::{self, Discovery, Tracer};
use crate::regions::{Bump, Regions};
use crate::space::{CARD_WORDS, MAX_SMALL_WORDS, REGION_WORDS, Role, Space, object_at, region_of};
use crate::work::Backlog;
use crate::{Roots, Scope, Visitor, verify};

/// How many objects are on their way into the cache while one is scanned.
const PREFETCH_DISTANCE: usize = 8;
/// While there is room to spare, a region with this many live words is not worth compacting.
const DENSE_WORDS: usize = REGION_WORDS - REGION_WORDS / 16;

/// Returns the classes that died.
pub fn collect(collection: &mut Collection, classes: &mut Classes, roots: &mut impl Roots) -> Vec<ClassId> {
    let Collection { space, pins, references, .. } = *collection;
    let regions = &mut *collection.regions;
    for &pinned in pins.iter().filter(|&&pinned| matches!(space.role_at(pinned), Role::Young | Role::Old)) {
        space.set_role(region_of(pinned), Role::Pinned);
    }
    let spans = |wanted: fn(Role) -> bool| -> Vec<_> {
        regions.having(wanted).into_iter().map(|region| regions.objects_in(region)).collect()
    };
    let (small, large) = (spans(|role| is_movable(role) || role == Role::Pinned), spans(Role::is_large));
    let is_tight = collection.is_last_resort || regions.occupied_bytes() > regions.max_bytes() / 2;

    let mut marker = Marker {
        space,
        marks: regions.marks.table(),
        marked_classes: vec![false; classes.id_limit()],
        stack: Vec::with_capacity(1024),
        backlog: Backlog::default(),
        discovery: Discovery::new(collection.soft_cutoff),
    };
    pins.iter().chain([&references.pending()]).for_each(|&object| marker.mark(object));
    (1..ClassId::FIRST_FREE.0).for_each(|id| marker.class(ClassId(id)));
    roots.strong(Scope::Full, &mut marker);
    marker.drain();
    references::process(space, &mut marker, references);

    let mut compactor = Compactor { space, marks: marker.marks };
    if !is_tight {
        small.iter().for_each(|span| compactor.pin_if_dense(span));
    }
    let (movable, pinned): (Vec<_>, Vec<_>) =
        small.into_iter().partition(|span| is_movable(space.role_at(object_at(span.start))));
    let filled = compactor.plan(&movable);
    let dead_classes = compactor.update_classes(classes);
    references.replace_pending(compactor.forward(references.pending()));
    roots.strong(Scope::Full, &mut EachSlot(|object| compactor.forward(object)));
    roots.weak(Scope::Full, &mut EachSlot(|object| compactor.forward_if_live(object)));
    let (large, dead_large): (Vec<_>, Vec<_>) =
        large.into_iter().partition(|span| compactor.marks.is_marked(object_at(span.start)));
    large.iter().for_each(|span| _ = compactor.update_fields(object_at(span.start)));
    pinned.iter().for_each(|span| compactor.update_in_place(span.clone()));
    movable.iter().for_each(|span| compactor.slide(span.clone()));
    regions.marks.clear();

    for span in dead_large.iter().chain(&movable[filled.len()..]) {
        if collection.poison {
            verify::erase_all_but(regions, span.start / REGION_WORDS, &[]);
        }
        regions.free(span.start / REGION_WORDS);
    }
    filled.iter().for_each(|&bump| regions.seal(bump));
    regions.old = filled.last().copied().unwrap_or_default();
    movable[..filled.len()].iter().chain(&pinned).for_each(|span| make_old(regions, span, Role::Old));
    large.iter().for_each(|span| make_old(regions, span, Role::OldLarge));
    if is_tight {
        large.iter().for_each(|span| regions.trim(span.start / REGION_WORDS));
    }
    dead_classes
}

#[inline(always)]
fn is_movable(role: Role) -> bool {
    role == Role::Old || role == Role::Young
}

fn make_old(regions: &Regions, span: &Range<usize>, role: Role) {
    let space = regions.space();
    space.set_role(span.start / REGION_WORDS, role);
    if role == Role::Old || !space.object(object_at(span.start)).layout.is_primitive_array() {
        space.clean_cards(span.start / CARD_WORDS..span.end.next_multiple_of(REGION_WORDS) / CARD_WORDS);
    }
}

struct Marker<'a> {
    space: Space,
    marks: MarkTable<'a>,
    marked_classes: Vec<bool>,
    /// Objects that are marked but not yet scanned.
    stack: Vec<Ref>,
    backlog: Backlog,
    discovery: Discovery,
}

impl Marker<'_> {
    #[inline(always)]
    fn mark(&mut self, object: Ref) {
        if !object.is_null() && self.marks.mark(object) {
            self.stack.push(object);
        }
    }

    #[inline(always)]
    fn scan(&mut self, reference: Ref) {
        let object = self.space.object(reference);
        let words = object.words();
        if words <= MAX_SMALL_WORDS {
            self.marks.mark_extent(reference, words);
        }
        self.class(object.class());
        object.visit(self);
    }

    #[cold]
    fn mark_class(&mut self, id: ClassId) {
        self.marked_classes[id.0 as usize] = true;
        self.mark(self.space.class(id).map_or(Ref::NULL, |record| record.mirror.get()));
    }
}

impl Fields for Marker<'_> {
    #[inline(always)]
    fn slot(&mut self, address: usize) {
        self.mark(self.space.read(address));
    }

    #[inline(always)]
    fn slots(&mut self, addresses: Range<usize>) {
        self.backlog.first_slice(addresses).for_each(|address| self.slot(address));
    }

    fn referent(&mut self, reference: usize, strength: Strength) {
        let referent: Ref = self.space.read(reference + REFERENCE_REFERENT);
        let in_doubt = !referent.is_null() && !self.marks.is_marked(referent);
        if in_doubt && !self.discovery.discover(self.space, reference, strength) {
            self.mark(referent);
        }
    }
}

impl Tracer for Marker<'_> {
    fn discovery(&mut self) -> &mut Discovery {
        &mut self.discovery
    }

    fn drain(&mut self) {
        let mut waiting = [Ref::NULL; PREFETCH_DISTANCE];
        let (mut added, mut scanned) = (0, 0);
        loop {
            while added - scanned < PREFETCH_DISTANCE
                && let Some(object) = self.stack.pop()
            {
                self.space.prefetch(object);
                waiting[added % PREFETCH_DISTANCE] = object;
                added += 1;
            }
            if scanned < added {
                self.scan(waiting[scanned % PREFETCH_DISTANCE]);
                scanned += 1;
            } else if let Some(addresses) = self.backlog.pop() {
                self.slots(addresses);
            } else {
                return;
            }
        }
    }

    fn survivor(&self, object: Ref) -> Option<Ref> {
        self.marks.is_marked(object).then_some(object)
    }
}

impl Visitor for Marker<'_> {
    #[inline]
    fn reference(&mut self, slot: &RefSlot) {
        self.mark(slot.get());
    }

    #[inline(always)]
    fn class(&mut self, id: ClassId) {
        if !self.marked_classes[id.0 as usize] {
            self.mark_class(id);
        }
    }
}

struct Compactor<'a> {
    space: Space,
    marks: MarkTable<'a>,
}

impl Compactor<'_> {
    /// What does not move needs no copy, and references to it no counting.
    fn pin_if_dense(&self, span: &Range<usize>) {
        if self.marks.live_words(span.clone()) >= DENSE_WORDS {
            self.space.set_role(span.start / REGION_WORDS, Role::Pinned);
        }
    }

    /// Returns how the first of the regions will be filled. No object moves up, as it would fit where it is.
    fn plan(&mut self, movable: &[Range<usize>]) -> Vec<Bump> {
        let mut filled: Vec<Bump> = Vec::new();
        for span in movable {
            self.marks.plan(span.clone(), |words| {
                if filled.last().is_none_or(|bump| bump.room() < words) {
                    filled.push(Bump::over(movable[filled.len()].start / REGION_WORDS));
                }
                filled.last_mut().expect("there is one with room").advance(words)
            });
        }
        filled
    }

    #[inline(always)]
    fn forward(&self, object: Ref) -> Ref {
        if is_movable(self.space.role_at(object)) { self.marks.destination(object) } else { object }
    }

    fn forward_if_live(&self, object: Ref) -> Ref {
        if !object.is_null() && self.marks.is_marked(object) { self.forward(object) } else { Ref::NULL }
    }

    /// From here on only live objects are looked at, so dead classes can go at once.
    fn update_classes(&self, classes: &mut Classes) -> Vec<ClassId> {
        let mut dead = Vec::new();
        for record in classes.records().filter(|record| !record.mirror.get().is_null()) {
            record.mirror.set(self.forward_if_live(record.mirror.get()));
            if record.mirror.get().is_null() {
                dead.push(record.id);
            }
        }
        dead.iter().for_each(|&id| classes.remove(id));
        dead
    }

    /// Returns the object's size.
    #[inline(always)]
    fn update_fields(&self, object: Ref) -> usize {
        let (space, object) = (self.space, self.space.object(object));
        object.visit(&mut |slot| {
            let target = space.read(slot);
            if is_movable(space.role_at(target)) {
                space.write(slot, self.marks.destination(target));
            }
        });
        object.words()
    }

    fn update_in_place(&self, span: Range<usize>) {
        let mut word = span.start;
        while let Some(object) = self.marks.next_live(word..span.end) {
            let (start, words) = (object.0 as usize, self.update_fields(object));
            self.space.plug(word..start);
            self.space.note_old_object(start, words);
            word = start + words;
        }
        self.space.plug(word..span.end);
    }

    fn slide(&self, span: Range<usize>) {
        // Neighbours that stay neighbours move with one copy.
        let (mut run, mut target) = (span.start..span.start, span.start);
        let flush = |run: Range<usize>, target| {
            if run.start != target {
                self.space.slide(run, target);
            }
        };
        while let Some(object) = self.marks.next_live(run.end..span.end) {
            let (from, to) = (object.0 as usize, self.marks.destination(object).0 as usize);
            if from != run.end || from - to != run.start - target {
                flush(run, target);
                (run, target) = (from..from, to);
            }
            let words = self.update_fields(object);
            self.space.note_old_object(to, words);
            run.end += words;
        }
        flush(run, target);
    }
}
