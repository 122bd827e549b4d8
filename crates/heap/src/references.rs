//! Soft, weak, final and phantom references, for both kinds of collection.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU32};
use std::time::Instant;

use vibe_contract::class::Strength;
use vibe_contract::jdk::{REFERENCE_DISCOVERED, REFERENCE_NEXT, REFERENCE_REFERENT, SOFT_REFERENCE_TIMESTAMP};
use vibe_contract::object::Ref;

use crate::layout::Fields;
use crate::space::Space;

/// A soft reference outlives its last use by this long for each free megabyte.
const SOFT_MILLIS_PER_MEGABYTE: i64 = 1000;

/// What lasts from one collection to the next.
pub struct References {
    pending: AtomicU32,
    clock: AtomicI64,
    epoch: Instant,
}

impl References {
    pub fn new() -> References {
        References { pending: AtomicU32::new(0), clock: AtomicI64::new(0), epoch: Instant::now() }
    }

    pub fn pending(&self) -> Ref {
        Ref(self.pending.load(Relaxed))
    }

    pub fn replace_pending(&self, head: Ref) -> Ref {
        Ref(self.pending.swap(head.0, Relaxed))
    }

    pub fn clock(&self) -> i64 {
        self.clock.load(Relaxed)
    }

    pub fn advance_clock(&self) {
        self.clock.store(self.epoch.elapsed().as_millis() as i64, Relaxed);
    }

    /// The oldest timestamp that saves a soft reference.
    pub fn soft_cutoff(&self, free_bytes: usize) -> i64 {
        self.clock() - (free_bytes >> 20) as i64 * SOFT_MILLIS_PER_MEGABYTE
    }
}

/// The addresses of the live references whose referents a trace has not followed.
pub struct Discovery {
    soft_cutoff: i64,
    open: bool,
    weak: Vec<usize>,
    finalizable: Vec<usize>,
    phantom: Vec<usize>,
}

impl Discovery {
    pub fn new(soft_cutoff: i64) -> Discovery {
        Discovery { soft_cutoff, open: true, weak: Vec::new(), finalizable: Vec::new(), phantom: Vec::new() }
    }

    /// Takes on a reference with a referent, or returns false if the trace must follow that like any field.
    pub fn discover(&mut self, space: Space, reference: usize, strength: Strength) -> bool {
        let list = match strength {
            _ if !self.open => return false,
            Strength::Soft if space.read::<i64>(reference + SOFT_REFERENCE_TIMESTAMP) >= self.soft_cutoff => {
                return false;
            }
            Strength::Final if !space.read::<Ref>(reference + REFERENCE_NEXT).is_null() => return false,
            Strength::Soft | Strength::Weak => &mut self.weak,
            Strength::Final => &mut self.finalizable,
            Strength::Phantom => &mut self.phantom,
        };
        list.push(reference);
        true
    }
}

/// A trace of the live objects.
pub trait Tracer: Fields {
    fn discovery(&mut self) -> &mut Discovery;
    /// Follows all that it has been shown.
    fn drain(&mut self);
    /// What refers to an object now, if the trace has reached it.
    fn survivor(&self, object: Ref) -> Option<Ref>;
}

/// Ends a trace: decides the fate of what it discovered, strongest first, and adds to the pending list.
pub fn process(space: Space, tracer: &mut impl Tracer, references: &References) {
    // What only an object that awaits its finalizer refers to is all kept, as the finalizer may use it.
    let closed = Discovery { open: false, ..Discovery::new(0) };
    let Discovery { weak, finalizable, phantom, .. } = std::mem::replace(tracer.discovery(), closed);
    let store = |slot: usize, value: Ref| {
        space.write(slot, value);
        space.dirty_card(slot);
    };
    let enqueue = |reference: usize| {
        store(reference + REFERENCE_DISCOVERED, references.replace_pending(Ref::from_address(reference)));
    };
    let doomed = |mut list: Vec<usize>, tracer: &dyn Fn(Ref) -> Option<Ref>| {
        list.retain(|reference| {
            let slot = reference + REFERENCE_REFERENT;
            tracer(space.read(slot)).inspect(|&referent| store(slot, referent)).is_none()
        });
        list
    };
    let clear = |reference: usize| {
        space.write(reference + REFERENCE_REFERENT, Ref::NULL);
        enqueue(reference);
    };

    doomed(weak, &|object| tracer.survivor(object)).into_iter().for_each(clear);
    for reference in doomed(finalizable, &|object| tracer.survivor(object)) {
        tracer.slot(reference + REFERENCE_REFERENT);
        tracer.drain();
        store(reference + REFERENCE_NEXT, Ref::from_address(reference));
        enqueue(reference);
    }
    doomed(phantom, &|object| tracer.survivor(object)).into_iter().for_each(clear);
}
