//! References of each strength, and the lives of classes.

use vibe_contract::class::{ClassId, Shape, Strength};
use vibe_contract::jdk::*;
use vibe_contract::object::{Ref, RefSlot};
use vibe_heap::{Request, Scope};

use crate::machine::*;

/// Takes the pending list, as the roots that hold its references.
fn pending(machine: &Machine) -> Vec<usize> {
    let mut reference = machine.heap.take_pending_references();
    let mut roots = Vec::new();
    while !reference.is_null() {
        roots.push(machine.roots.strong.iter().position(|slot| slot.get() == reference).unwrap());
        let next = machine.read(reference, REFERENCE_DISCOVERED);
        machine.store(reference, REFERENCE_DISCOVERED, Ref::NULL);
        reference = next;
    }
    roots.sort();
    roots
}

fn referent(machine: &Machine, root: usize) -> Ref {
    machine.read(machine.get(root), REFERENCE_REFERENT)
}

#[test]
fn an_object_goes_through_each_strength_in_turn() {
    for (request, scope) in [(YOUNG, Scope::Young), (Request::Full, Scope::Full)] {
        let mut machine = Machine::new(64 * MEGABYTE);
        let [object, child] = [(); 2].map(|()| machine.hold_new(machine.pair));
        machine.store(machine.get(object), 8, machine.get(child));
        machine.roots.weak.push(RefSlot::new(machine.get(child)));
        let [weak, finalizer, phantom] =
            [Strength::Weak, Strength::Final, Strength::Phantom].map(|strength| machine.reference(strength, object));
        let [child_finalizer, unreachable] = [Strength::Final, Strength::Weak].map(|s| machine.reference(s, child));
        [child, unreachable].iter().for_each(|&root| machine.set(root, Ref::NULL));

        assert_eq!(machine.collect(request).scope, scope);
        assert!(!machine.heap.has_pending_references());
        assert_eq!([weak, finalizer, phantom].map(|root| referent(&machine, root)), [machine.get(object); 3]);

        machine.set(object, Ref::NULL);
        machine.collect(request);
        // The list outlives a collection, which finds nothing new.
        machine.collect(request);
        assert_eq!(pending(&machine), [weak, finalizer, child_finalizer]);
        assert_eq!(machine.read::<Ref>(machine.get(finalizer), REFERENCE_NEXT), machine.get(finalizer));
        assert_eq!([weak, phantom].map(|root| referent(&machine, root)), [Ref::NULL, referent(&machine, finalizer)]);
        assert_eq!(machine.read::<Ref>(referent(&machine, finalizer), 8), machine.roots.weak[0].get());

        [finalizer, child_finalizer].iter().for_each(|&root| machine.set(root, Ref::NULL));
        machine.collect(request);
        assert_eq!(pending(&machine), [phantom]);
        assert_eq!([referent(&machine, phantom), machine.roots.weak[0].get()], [Ref::NULL; 2]);
    }
}

#[test]
fn soft_references_last_until_they_are_stale_or_in_the_way() {
    for request in [YOUNG, Request::Full] {
        let mut machine = Machine::new(64 * MEGABYTE);
        let [recent, stale] = [0, -100_000i64].map(|timestamp| {
            let object = machine.hold_new(machine.pair);
            let soft = machine.reference(Strength::Soft, object);
            machine.write(machine.get(soft), SOFT_REFERENCE_TIMESTAMP, timestamp);
            machine.set(object, Ref::NULL);
            soft
        });
        machine.collect(request);
        assert_eq!(pending(&machine), [stale]);
        assert!(!referent(&machine, recent).is_null());
        machine.collect(LAST_RESORT);
        assert_eq!((pending(&machine), referent(&machine, recent)), (vec![recent], Ref::NULL));
    }
}

#[test]
fn a_class_lives_by_its_mirror_its_instances_or_a_root() {
    let mut machine = Machine::new(64 * MEGABYTE);
    let [dead, mirrored, instantiated, rooted] = [(); 4].map(|()| {
        let class = machine.define(Shape::Instance, 1, &[]);
        let mirror = machine.mirror(1);
        machine.record(class).mirror.set(mirror);
        let value = machine.instance(class);
        machine.store(mirror, STATICS, value);
        class
    });
    let unfinished = machine.define(Shape::Instance, 1, &[]);
    machine.hold(machine.record(mirrored).mirror.get());
    machine.hold_new(instantiated);
    machine.roots.classes.push(rooted);

    assert_eq!(machine.collect(YOUNG).dead_classes, []);
    assert_eq!(machine.collect(Request::Full).dead_classes, [dead]);
    assert_eq!(machine.record(mirrored).mirror.get(), machine.get(0));
    machine.heap.remove_class(dead);
    let ids = [(); 2].map(|()| machine.heap.new_class_id().unwrap());
    assert_eq!(ids, [dead, ClassId(unfinished.0 + 1)]);

    machine.roots = Slots::default();
    assert_eq!(machine.collect(Request::Full).dead_classes, [mirrored, instantiated, rooted]);
}
