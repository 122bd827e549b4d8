//! The mistakes of a runtime that verification must catch.

use vibe_contract::object::Ref;
use vibe_heap::Request;

use crate::machine::*;

#[test]
#[should_panic(expected = "but its card is clean")]
fn a_store_without_a_barrier() {
    let mut machine = Machine::new(16 * MEGABYTE);
    let (old, young) = (machine.mirror(1), machine.instance(machine.pair));
    machine.write(old, STATICS, young);
    machine.collect(YOUNG);
}

#[test]
#[should_panic(expected = "root number 0")]
fn a_reference_held_across_a_collection() {
    let mut machine = Machine::new(16 * MEGABYTE);
    let forgotten = machine.instance(machine.pair);
    machine.collect(YOUNG);
    machine.hold(forgotten);
    machine.collect(YOUNG);
}

#[test]
#[should_panic(expected = "offset 12 of Young object")]
fn a_reference_into_an_object() {
    let mut machine = Machine::new(16 * MEGABYTE);
    let object = machine.instance(machine.pair);
    machine.store(object, 12, Ref(object.0 + 1));
    machine.collect(Request::Full);
}
