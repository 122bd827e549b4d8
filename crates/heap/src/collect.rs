//! A collection from start to end.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use vibe_contract::class::ClassId;
use vibe_contract::object::{Ref, RefSlot};

use crate::allocate::has_room;
use crate::references::References;
use crate::regions::Regions;
use crate::space::Space;
use crate::{Heap, Report, Request, Roots, Scope, State, Visitor, full, verify, young};

/// Under stress, freed regions lie poisoned for up to so many collections, for stale references to trip over.
const QUARANTINE: u64 = 16;

/// What the phases of a collection share.
pub struct Collection<'a> {
    pub space: Space,
    pub regions: &'a mut Regions,
    pub pins: &'a [Ref],
    pub references: &'a References,
    pub soft_cutoff: i64,
    pub is_last_resort: bool,
    pub poison: bool,
}

impl Heap {
    /// Collects, keeping `pins` alive and in place.
    ///
    /// To be sure of the room that this makes, retry the allocation before other threads run again.
    ///
    /// # Safety
    /// No other thread touches the heap meanwhile, and every allocation buffer has been retired. `roots` reports
    /// every reference from outside that will be used again, and these and all references in the heap are valid.
    pub unsafe fn collect(&self, request: Request, pins: &[Ref], roots: &mut impl Roots) -> Report {
        let started = Instant::now();
        let State { regions, policy } = &mut *self.state.lock();
        let classes = &mut *self.classes.lock();
        let eden = std::mem::take(&mut regions.eden);
        regions.seal(eden);
        regions.seal(regions.old);
        let used_before = regions.used_bytes();
        let stressed = self.options.stress_interval.is_some();
        let is_last_resort = matches!(request, Request::LastResort { .. });
        let soft_cutoff = if is_last_resort { i64::MAX } else { self.references.soft_cutoff(policy.free_bytes()) };
        let (space, references, poison) = (self.space, &self.references, self.options.verify);
        let mut collection = Collection { space, regions, pins, references, soft_cutoff, is_last_resort, poison };

        let is_young = matches!(request, Request::ForAllocation { .. }) && !policy.wants_full(collection.regions);
        let mut scope = if is_young { Scope::Young } else { Scope::Full };
        let turn = stressed.then_some(policy.collections as usize);
        if self.options.verify {
            verify::check(&collection, classes, roots, scope, turn, "before");
        }
        if let (Scope::Young, Request::ForAllocation { words, old }) = (scope, request) {
            let outcome = young::collect(&mut collection, policy.tenuring(), roots);
            policy.after_young(collection.regions, &outcome, started);
            if outcome.overflowed || !has_room(collection.regions, words, old) {
                scope = Scope::Full;
            }
        }
        let mut dead_classes = Vec::new();
        if scope == Scope::Full {
            dead_classes = full::collect(&mut collection, classes, roots);
            policy.after_full(collection.regions, started);
        }
        if self.options.verify {
            verify::check(&collection, classes, roots, scope, turn, "after");
        }

        if !stressed || policy.collections.is_multiple_of(QUARANTINE) {
            regions.rewind();
        }
        policy.after_any(regions, request == Request::Full);
        self.references.advance_clock();
        self.allocations_since_collection.store(0, Relaxed);
        let (used_after, committed) = (regions.used_bytes(), policy.committed_bytes(regions));
        Report { scope, dead_classes, used_before, used_after, committed, duration: started.elapsed() }
    }
}

/// Replaces each root by a function of it.
pub struct EachSlot<F>(pub F);

impl<F: FnMut(Ref) -> Ref> Visitor for EachSlot<F> {
    #[inline]
    fn reference(&mut self, slot: &RefSlot) {
        slot.set(self.0(slot.get()));
    }

    #[inline]
    fn class(&mut self, _: ClassId) {}
}
