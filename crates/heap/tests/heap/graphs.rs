//! Seeded random object graphs, compared with a model after each collection.

use std::collections::{HashMap, HashSet};

use vibe_contract::class::{ClassId, Shape};
use vibe_contract::object::{ARRAY_DATA_OFFSET, Header, Ref, RefSlot};
use vibe_heap::{Request, Scope};

use crate::machine::*;

const ROOTS: usize = 48;

/// An object's number, which it carries as its identity hash. 0 is null.
type Serial = u32;

struct Node {
    header: Header,
    words: usize,
    /// The offset of the first reference, their distance and their number.
    slots: (usize, usize, usize),
    targets: HashMap<usize, Serial>,
    /// The offset of the last byte, if that holds the serial's low byte.
    stamp: Option<usize>,
}

struct World {
    machine: Machine,
    nodes: HashMap<Serial, Node>,
    strong: [Serial; ROOTS],
    weak: [Serial; ROOTS],
    pins: Vec<(Ref, Serial)>,
    wide: ClassId,
    serials: Serial,
    seed: u64,
}

impl World {
    fn below(&mut self, limit: usize) -> usize {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.seed >> 33) as usize % limit
    }

    fn serial(&self, object: Ref) -> Serial {
        if object.is_null() { 0 } else { self.machine.read::<Header>(object, 0).identity() }
    }

    fn make(&mut self) -> Option<Ref> {
        let (kind, old) = (self.below(100), self.below(20) == 0);
        let length = [600_000, 100_000, 9_000].get(self.below(60)).map_or(60, |&limit| limit);
        let length = self.below(length);
        let machine = &mut self.machine;
        let (object, slots, stamp) = match kind {
            0..50 => (machine.allocate(machine.pair, 2, old)?, (8, 4, 2), None),
            50..55 => (machine.allocate(ClassId::OBJECT, 1, old)?, (0, 0, 0), None),
            55..60 => (machine.allocate(self.wide, 300, old)?, (8, 1000, 3), Some(2399)),
            60..80 => (machine.array(ClassId::OBJECT_ARRAY, length / 4, old)?, (16, 4, length / 4), None),
            80..99 => (machine.array(BYTES, length + 1, old)?, (0, 0, 0), Some(ARRAY_DATA_OFFSET + length)),
            _ => (machine.mirror(length % 7), (STATICS, 4, length % 7), None),
        };
        // SAFETY: the object is complete.
        let words = unsafe { vibe_heap::object_words(object.address(machine.heap.base())) };
        assert!((3..words).all(|word| machine.read::<u64>(object, word * 8) == 0), "new memory is zero");
        self.serials += 1;
        let header = Header(machine.read::<u64>(object, 0) | u64::from(self.serials & 7)).with_identity(self.serials);
        machine.write(object, 0, header);
        stamp.inspect(|&offset| machine.write(object, offset, self.serials as u8));
        self.nodes.insert(self.serials, Node { header, words, slots, targets: HashMap::new(), stamp });
        Some(object)
    }

    fn random_slot(&mut self, object: Ref) -> Option<usize> {
        let (first, stride, count) = self.nodes.get(&self.serial(object))?.slots;
        (count > 0).then(|| first + stride * self.below(count))
    }

    fn random_object(&mut self) -> Ref {
        let root = self.below(ROOTS);
        let mut object = self.machine.get(root);
        while let Some(offset) = self.random_slot(object)
            && !self.machine.read::<Ref>(object, offset).is_null()
            && self.below(8) != 0
        {
            object = self.machine.read(object, offset);
        }
        object
    }

    fn link(&mut self, holder: Ref, target: Ref) {
        if let Some(offset) = self.random_slot(holder) {
            self.machine.store(holder, offset, target);
            let (holder, target) = (self.serial(holder), self.serial(target));
            self.nodes.get_mut(&holder).unwrap().targets.insert(offset, target);
        }
    }

    fn step(&mut self) {
        let (root, collections) = (self.below(ROOTS), self.machine.reports.len());
        let subject = if self.below(3) == 0 { self.random_object() } else { self.make().unwrap_or(Ref::NULL) };
        if self.machine.reports.len() > collections {
            self.compare(subject);
        }
        match self.below(1000) {
            _ if subject.is_null() => {
                self.machine.set(root, subject);
                self.strong[root] = 0;
            }
            0..200 => {
                self.link(subject, self.machine.get(root));
                self.machine.set(root, subject);
                self.strong[root] = self.serial(subject);
            }
            200..220 => {
                self.machine.roots.weak[root].set(subject);
                self.weak[root] = self.serial(subject);
            }
            220..223 => {
                self.machine.pins.push(subject);
                self.pins.push((subject, self.serial(subject)));
            }
            223..227 => _ = (self.pins.pop(), self.machine.pins.pop()),
            227..230 => {
                self.machine.collect(if root < 8 { Request::Full } else { YOUNG });
                self.compare(Ref::NULL);
            }
            _ => {
                let holder = self.random_object();
                self.link(holder, subject);
            }
        }
    }

    /// `newest` was made after the collection.
    fn compare(&mut self, newest: Ref) {
        let machine = &self.machine;
        let mut stack: Vec<_> = (0..ROOTS).map(|root| (machine.get(root), self.strong[root])).collect();
        stack.extend(self.pins.iter().chain([&(newest, self.serial(newest))]));
        let mut places = HashMap::new();
        while let Some((object, serial)) = stack.pop() {
            assert_eq!(self.serial(object), serial);
            if serial == 0 || places.insert(serial, object).inspect(|&place| assert_eq!(place, object)).is_some() {
                continue;
            }
            let node = &self.nodes[&serial];
            assert_eq!(machine.read::<u64>(object, 0) & !Header::COLLECTOR_MASK, node.header.0);
            // SAFETY: the header is right.
            assert_eq!(unsafe { vibe_heap::object_words(object.address(machine.heap.base())) }, node.words);
            node.stamp.inspect(|&offset| assert_eq!(machine.read::<u8>(object, offset), serial as u8));
            stack.extend(node.targets.iter().map(|(&offset, &target)| (machine.read(object, offset), target)));
        }
        let was_full = machine.reports.last().unwrap().scope == Scope::Full;
        for (slot, &serial) in machine.roots.weak.iter().zip(&self.weak) {
            match places.get(&serial) {
                Some(&place) => assert_eq!(slot.get(), place),
                None => assert!(slot.get().is_null() || !was_full && self.serial(slot.get()) == serial),
            }
        }
        self.nodes.retain(|serial, _| places.contains_key(serial));
    }
}

fn run(seed: u64, max_bytes: usize, stress: u32, verify: bool) {
    let mut machine = Machine::with(max_bytes, stress, verify);
    machine.roots.strong.resize_with(ROOTS, RefSlot::default);
    machine.roots.weak.resize_with(ROOTS, RefSlot::default);
    let wide = machine.define(Shape::Instance, 300, &[8, 1008, 2008]);
    let (strong, weak) = ([0; ROOTS], [0; ROOTS]);
    let mut world = World { machine, nodes: HashMap::new(), strong, weak, pins: Vec::new(), wide, serials: 0, seed };
    (0..20_000).for_each(|_| world.step());
    let scopes: HashSet<_> = world.machine.reports.iter().map(|report| report.scope == Scope::Full).collect();
    assert_eq!(scopes.len(), 2, "both kinds of collection ran");
}

#[test]
fn graphs_survive_in_a_roomy_heap() {
    (0..3).for_each(|seed| run(seed, 256 * MEGABYTE, 0, seed != 0));
}

#[test]
fn graphs_survive_in_a_heap_that_keeps_filling_up() {
    (10..16).for_each(|seed| run(seed, (seed as usize - 8) * MEGABYTE, 0, seed % 3 != 0));
}

#[test]
fn graphs_survive_stress() {
    run(20, 64 * MEGABYTE, 37, true);
}
