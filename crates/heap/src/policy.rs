//! When to collect, and how much: the trade between time and memory. Sizes are in regions unless they say otherwise.

use std::time::Instant;

use crate::HeapOptions;
use crate::regions::Regions;
use crate::space::{REGION_BYTES, REGION_WORDS, Role};
use crate::young::{Outcome, Tenuring};

const MEGABYTE: usize = (1 << 20) / REGION_BYTES;
const FIRST_NURSERY: usize = 4 * MEGABYTE;
/// The nursery may always grow to this, and beyond it as far as the old generation's size.
const AMPLE_NURSERY: usize = 64 * MEGABYTE;
/// How far the old generation may always grow between full collections.
const MIN_OLD_GROWTH: usize = 24 * MEGABYTE;
/// Under stress, every so many collections one is full.
const STRESS_FULL_INTERVAL: u64 = 64;

pub struct Policy {
    min: usize,
    max: usize,
    stressed: bool,
    pub collections: u64,
    nursery: usize,
    /// What may be taken before the next collection, and what has been.
    budget: usize,
    spent: usize,
    /// The old generation's size, and the size at which it is collected.
    old: usize,
    old_limit: usize,
    /// What the last young collection copied, and of that what stayed young.
    copied: usize,
    survivors: usize,
    /// The share of recent time that young collections took.
    young_cost: f64,
    last_end: Instant,
    last_full_end: Instant,
    free_bytes: usize,
}

impl Policy {
    pub fn new(options: &HeapOptions, regions: &Regions) -> Policy {
        let max = options.max_bytes / REGION_BYTES;
        let mut policy = Policy {
            min: options.min_bytes.div_ceil(REGION_BYTES).min(max),
            max,
            stressed: options.stress_interval.is_some(),
            collections: 0,
            nursery: 0,
            budget: 0,
            spent: 0,
            old: 0,
            old_limit: 0,
            copied: 0,
            survivors: 0,
            young_cost: 0.0,
            last_end: Instant::now(),
            last_full_end: Instant::now(),
            free_bytes: 0,
        };
        policy.resize_nursery(0);
        policy.limit_old(0);
        policy.start_cycle(regions);
        policy
    }

    /// Runs `take`, which takes `count` regions, unless it is time to collect. The last one may overdraw the
    /// budget, so that an object of any size can be made.
    pub fn spend<T>(&mut self, count: usize, take: impl FnOnce() -> Option<T>) -> Option<T> {
        (self.spent < self.budget).then(take)?.inspect(|_| self.spent += count)
    }

    pub fn committed_bytes(&self, regions: &Regions) -> usize {
        let planned = regions.occupied_bytes() + self.budget.saturating_sub(self.spent) * REGION_BYTES;
        planned.max(regions.resident_bytes()).clamp(self.min * REGION_BYTES, self.max * REGION_BYTES)
    }

    /// What was free after the last collection.
    pub fn free_bytes(&self) -> usize {
        self.free_bytes
    }

    pub fn wants_full(&self, regions: &Regions) -> bool {
        self.old > self.old_limit
            || regions.available() < self.copied.min(self.spent) / 2 + 1
            || self.stressed && (self.collections + 1).is_multiple_of(STRESS_FULL_INTERVAL)
    }

    pub fn tenuring(&self) -> Tenuring {
        // Many survivors are a structure being built, which it would be a waste to copy again and again.
        let age = if self.survivors > self.nursery / 16 + 1 { 1 } else { 4 };
        Tenuring { age, survivor_regions: self.nursery / 4 + 1 }
    }

    pub fn after_young(&mut self, regions: &Regions, outcome: &Outcome, started: Instant) {
        self.survivors = outcome.survivor_regions;
        self.copied = outcome.survivor_regions + outcome.promoted_regions;
        self.old = old_size(regions);
        if self.spent >= self.budget {
            self.young_cost = (self.young_cost + share_of_time(started, self.last_end)) / 2.0;
            // The bigger the nursery, the more time it has to save to be worth doubling: 2% at 4 MB, 8% at 64 MB.
            let tolerated = (self.nursery as f64 / MEGABYTE as f64).sqrt() / 100.0;
            if self.young_cost > tolerated {
                self.resize_nursery(self.nursery * 2);
                self.young_cost /= 2.0;
            } else if self.young_cost < tolerated / 8.0 {
                self.resize_nursery(self.nursery - self.nursery / 8);
            }
        }
    }

    pub fn after_full(&mut self, regions: &Regions, started: Instant) {
        (self.old, self.survivors) = (old_size(regions), 0);
        let is_costly = share_of_time(started, self.last_full_end) > 0.04;
        self.limit_old(if is_costly { self.old } else { self.old / 2 });
        self.resize_nursery(self.nursery);
        self.last_full_end = Instant::now();
    }

    /// Ends a collection. Memory that will soon be needed again is kept, unless the program asked for it back.
    pub fn after_any(&mut self, regions: &mut Regions, explicit: bool) {
        let young = self.nursery.max(if explicit { 0 } else { self.spent });
        let growth = if explicit { 0 } else { self.old_limit.saturating_sub(self.old) + young / 2 };
        regions.shrink_to((regions.occupied_bytes() + (young + growth) * REGION_BYTES).max(self.min * REGION_BYTES));
        self.collections += 1;
        self.start_cycle(regions);
    }

    fn start_cycle(&mut self, regions: &Regions) {
        // Leave room for as great a share of survivors as last time, and a bit more.
        let available = regions.available();
        let reserve = available * self.copied / (self.spent + self.copied).max(1) + available / 8 + 1;
        self.budget = self.nursery.min(available.saturating_sub(reserve)).max(1);
        self.spent = 0;
        self.free_bytes = available * REGION_BYTES;
        self.last_end = Instant::now();
    }

    fn resize_nursery(&mut self, wanted: usize) {
        let least = FIRST_NURSERY.max((self.min / 4).min(AMPLE_NURSERY));
        self.nursery = wanted.clamp(least, AMPLE_NURSERY.max(self.old).max(self.min / 3)).min(self.max / 3);
    }

    fn limit_old(&mut self, growth: usize) {
        let wanted = (self.old + growth.max(MIN_OLD_GROWTH)).max(self.min.saturating_sub(self.nursery));
        self.old_limit = wanted.min(self.old + self.max.saturating_sub(self.old) * 4 / 5);
    }
}

fn old_size(regions: &Regions) -> usize {
    let is_old = |&region: &usize| matches!(regions.space().role(region), Role::Old | Role::OldLarge);
    regions.all().filter(is_old).map(|region| regions.objects_in(region).len()).sum::<usize>().div_ceil(REGION_WORDS)
}

/// How much of the time since `since` has passed since `started`.
fn share_of_time(started: Instant, since: Instant) -> f64 {
    let now = Instant::now();
    (now - started).as_secs_f64() / (now - since).as_secs_f64().max(1e-9)
}
