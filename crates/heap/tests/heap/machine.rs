//! The least runtime that the heap needs: a few classes, one thread, and arrays of roots.

use std::num::NonZeroU32;

use vibe_contract::Kind;
use vibe_contract::class::{ClassId, ClassRecord, Shape, Strength};
use vibe_contract::jdk::*;
use vibe_contract::object::*;
use vibe_contract::thread::Tlab;
use vibe_heap::{Heap, HeapOptions, Report, Request, Roots, Scope, Visitor, barrier};

pub const MEGABYTE: usize = 1 << 20;
pub const BYTES: ClassId = ClassId::array_of(Kind::Byte);
pub const YOUNG: Request = Request::ForAllocation { words: 1, old: false };
pub const LAST_RESORT: Request = Request::LastResort { words: 1, old: false };
/// Where a mirror's static references start.
pub const STATICS: usize = 32;

#[derive(Default)]
pub struct Slots {
    pub strong: Vec<RefSlot>,
    pub weak: Vec<RefSlot>,
    pub classes: Vec<ClassId>,
}

impl Roots for Slots {
    fn strong(&mut self, _: Scope, visitor: &mut impl Visitor) {
        self.strong.iter().for_each(|slot| visitor.reference(slot));
        self.classes.iter().for_each(|&id| visitor.class(id));
    }

    fn weak(&mut self, _: Scope, visitor: &mut impl Visitor) {
        self.weak.iter().for_each(|slot| visitor.reference(slot));
    }
}

pub struct Machine {
    pub pins: Vec<Ref>,
    pub heap: Heap,
    pub roots: Slots,
    pub reports: Vec<Report>,
    /// References at offsets 8 and 12.
    pub pair: ClassId,
    mirror: ClassId,
    tlab: Tlab,
    records: Vec<Option<Box<ClassRecord>>>,
}

impl Machine {
    pub fn new(max_bytes: usize) -> Machine {
        Self::with(max_bytes, 0, true)
    }

    pub fn with(max_bytes: usize, stress: u32, verify: bool) -> Machine {
        let options = HeapOptions { min_bytes: 0, max_bytes, stress_interval: NonZeroU32::new(stress), verify };
        let mut machine = Machine {
            pins: Vec::new(),
            heap: Heap::new(options).unwrap(),
            roots: Slots::default(),
            reports: Vec::new(),
            pair: ClassId(0),
            mirror: ClassId(0),
            tlab: Tlab::default(),
            records: Vec::new(),
        };
        machine.enter(BYTES, Shape::Array(Kind::Byte), 0, &[]);
        machine.enter(ClassId::OBJECT, Shape::Instance, 1, &[]);
        machine.enter(ClassId::OBJECT_ARRAY, Shape::Array(Kind::Reference), 0, &[]);
        machine.pair = machine.define(Shape::Instance, 2, &[8, 12]);
        machine.mirror = machine.define(Shape::Mirror, STATICS as u32 / 8, &[24]);
        machine
    }

    pub fn define(&mut self, shape: Shape, words: u32, offsets: &[u32]) -> ClassId {
        let id = self.heap.new_class_id().unwrap();
        self.enter(id, shape, words, offsets);
        id
    }

    fn enter(&mut self, id: ClassId, shape: Shape, instance_words: u32, offsets: &[u32]) {
        let (subtypes, mirror, reference_offsets) = (0.into(), RefSlot::default(), offsets.into());
        let record = ClassRecord {
            subtypes,
            initializer: Default::default(),
            component: 0,
            mirror,
            id,
            instance_words,
            shape,
            reference_offsets,
        };
        self.records.resize_with(self.records.len().max(id.0 as usize + 1), || None);
        // SAFETY: the record stays in its box until its id is used again.
        unsafe { self.heap.set_class(&**self.records[id.0 as usize].insert(Box::new(record))) };
    }

    pub fn record(&self, id: ClassId) -> &ClassRecord {
        self.records[id.0 as usize].as_ref().unwrap()
    }

    pub fn collect(&mut self, request: Request) -> &Report {
        self.heap.retire(&self.tlab);
        // SAFETY: there is one thread, and the tests keep what they need in `roots`.
        self.reports.push(unsafe { self.heap.collect(request, &self.pins, &mut self.roots) });
        self.reports.last().unwrap()
    }

    #[inline]
    pub fn allocate(&mut self, class: ClassId, words: usize, old: bool) -> Option<Ref> {
        let attempt = |this: &Machine| match old {
            true => this.heap.allocate_old(Header::new(class), words),
            false => this.heap.allocate(&this.tlab, Header::new(class), words),
        };
        attempt(self).or_else(|| {
            [Request::ForAllocation { words, old }, Request::LastResort { words, old }].into_iter().find_map(
                |request| {
                    self.collect(request);
                    attempt(self)
                },
            )
        })
    }

    pub fn instance(&mut self, class: ClassId) -> Ref {
        self.allocate(class, self.record(class).instance_words as usize, false).unwrap()
    }

    pub fn array(&mut self, class: ClassId, length: usize, old: bool) -> Option<Ref> {
        let element = if class == BYTES { Kind::Byte } else { Kind::Reference };
        let array = self.allocate(class, array_words(element, length), old)?;
        self.write(array, ARRAY_LENGTH_OFFSET, length as u32);
        Some(array)
    }

    pub fn mirror(&mut self, statics: usize) -> Ref {
        let words = words_for(STATICS + 4 * statics);
        let mirror = self.allocate(self.mirror, words, true).unwrap();
        self.write(mirror, MIRROR_WORDS, words as u32);
        self.write(mirror, MIRROR_STATIC_REFERENCES, statics as u32);
        mirror
    }

    /// Makes a reference to the object in a root, and returns the reference's own root.
    pub fn reference(&mut self, strength: Strength, referent: usize) -> usize {
        let offsets = [REFERENCE_QUEUE, REFERENCE_NEXT, REFERENCE_DISCOVERED].map(|offset| offset as u32);
        let class = self.define(Shape::Reference(strength), 4, &offsets);
        let reference = self.instance(class);
        self.store(reference, REFERENCE_REFERENT, self.get(referent));
        self.hold(reference)
    }

    pub fn hold(&mut self, object: Ref) -> usize {
        self.roots.strong.push(RefSlot::new(object));
        self.roots.strong.len() - 1
    }

    pub fn hold_new(&mut self, class: ClassId) -> usize {
        let object = self.instance(class);
        self.hold(object)
    }

    pub fn get(&self, root: usize) -> Ref {
        self.roots.strong[root].get()
    }

    pub fn set(&self, root: usize, object: Ref) {
        self.roots.strong[root].set(object);
    }

    pub fn read<T>(&self, object: Ref, offset: usize) -> T {
        // SAFETY: the tests stay within live objects.
        unsafe { ((object.address(self.heap.base()) + offset) as *const T).read() }
    }

    pub fn write<T>(&self, object: Ref, offset: usize, value: T) {
        // SAFETY: as above.
        unsafe { ((object.address(self.heap.base()) + offset) as *mut T).write(value) }
    }

    pub fn store(&self, object: Ref, offset: usize, value: Ref) {
        self.write(object, offset, value);
        // SAFETY: as above.
        unsafe { barrier::after_store(object.address(self.heap.base()) + offset) };
    }
}
