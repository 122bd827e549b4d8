//! How much of the heap can be used, and how little is when less will do.

use std::sync::Mutex;

use vibe_contract::class::ClassId;
use vibe_contract::object::{Header, Ref};
use vibe_contract::thread::Tlab;
use vibe_heap::{Request, Scope};

use crate::machine::*;

#[test]
fn nearly_all_of_the_limit_can_be_filled_again_and_again() {
    for (max_bytes, length) in [(4, 100), (8, 3000), (32, 140_000), (32, MEGABYTE), (64, 10_000)] {
        let max_bytes = max_bytes * MEGABYTE;
        let mut machine = Machine::new(max_bytes);
        for _ in 0..2 {
            while let Some(array) = machine.array(BYTES, length, false) {
                machine.hold(array);
            }
            let filled = machine.roots.strong.len() * (length + 20);
            assert!((max_bytes / 10 * 9..=max_bytes).contains(&filled), "{filled} of {max_bytes} by {length}");
            assert!(machine.heap.used_bytes() <= machine.heap.committed_bytes());
            machine.roots.strong.clear();
        }
    }
}

#[test]
fn a_growing_array_finds_room_and_an_impossible_one_does_not() {
    let mut machine = Machine::new(64 * MEGABYTE);
    machine.hold(Ref::NULL);
    for megabytes in [1, 2, 3, 5, 7, 11, 16, 24, 36] {
        let array = machine.array(BYTES, megabytes * MEGABYTE, false).unwrap();
        machine.set(0, array);
        machine.hold_new(machine.pair);
    }
    assert_eq!(machine.array(BYTES, 30 * MEGABYTE, false), None);
    assert_eq!(machine.array(ClassId::OBJECT_ARRAY, i32::MAX as usize, false), None);
}

#[test]
fn young_collections_free_large_arrays() {
    let mut machine = Machine::new(1024 * MEGABYTE);
    machine.hold(Ref::NULL);
    for _ in 0..200 {
        let array = machine.array(BYTES, MEGABYTE, false).unwrap();
        machine.set(0, array);
    }
    assert!(machine.reports.iter().all(|report| report.scope == Scope::Young && report.used_after < 2 * MEGABYTE));
}

#[test]
fn memory_goes_back_when_data_dies() {
    let mut machine = Machine::with(1024 * MEGABYTE, 0, false);
    for _ in 0..200 {
        let array = machine.array(BYTES, MEGABYTE, false).unwrap();
        machine.hold(array);
    }
    assert!(machine.heap.committed_bytes() > 200 * MEGABYTE);
    machine.roots.strong.clear();
    let report = machine.collect(Request::Full);
    assert!(report.used_after == 0 && report.committed <= 64 * MEGABYTE, "{report:?}");
}

#[test]
fn stress_asks_at_every_nth_allocation() {
    for interval in [1, 10] {
        let mut machine = Machine::with(16 * MEGABYTE, interval, true);
        (0..=100).for_each(|_| _ = machine.instance(ClassId::OBJECT));
        assert_eq!(machine.reports.len(), if interval == 1 { 100 } else { 11 });
    }
}

#[test]
fn threads_get_separate_memory() {
    let (heap, all) = (Machine::new(64 * MEGABYTE).heap, Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let tlab = Tlab::default();
                let mine: Vec<_> = std::iter::from_fn(|| heap.allocate(&tlab, Header::new(BYTES), 5)).collect();
                all.lock().unwrap().extend(mine.iter().map(|object| object.0));
            });
        }
    });
    let mut all = all.into_inner().unwrap();
    all.sort();
    assert!(all.len() > 10_000 && all.windows(2).all(|pair| pair[0] + 5 <= pair[1]));
}

#[test]
fn a_dense_region_stays_put_until_room_is_short() {
    let mut machine = Machine::new(16 * MEGABYTE);
    (0..100_000).for_each(|_| _ = machine.hold_new(machine.pair));
    machine.collect(Request::Full);
    (0..100_000).step_by(50).for_each(|root| machine.set(root, Ref::NULL));
    let before = machine.get(1);
    machine.collect(Request::Full);
    assert_eq!(machine.get(1), before);
    assert_eq!(machine.collect(LAST_RESORT).used_after, 98_000 * 16);
}
