//! What has become of a method that has been hot, or inlined into one.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};

use vibe_baseline::profile::{CALLS, ITERATIONS};
use vibe_optimizer::MOST_FAILURES;
use vibe_optimizer::ir::Reason;
use vibe_optimizer::oracle::Profile;

use super::Optimized;
use crate::{Method, MethodRef, Vm};

#[derive(Default)]
pub(crate) struct History {
    /// All its optimised code that may still be running.
    pub versions: Vec<Arc<Optimized>>,
    failures: Vec<Failure>,
    /// How much of its code has been given up.
    pub(super) retirements: u32,
    /// Its counts of calls and iterations when it last had code installed or given up.
    pub(super) earlier_counts: [u32; 2],
    /// How often a baseline frame has gone on in optimised code.
    pub(super) loop_entries: u32,
    /// What the cache has for it until it has had code, and its heat in earlier runs once that has been looked up.
    pub(super) stored: Option<vibe_cache::Bytes>,
    pub(super) earlier_heat: Option<u32>,
    pub(super) is_queued: bool,
    pub(super) is_refused: bool,
}

struct Failure {
    bci: u16,
    reason: Reason,
    time: u32,
}

impl History {
    /// The code for calls, or for taking over at a loop.
    pub(super) fn current(&self, loop_entry: Option<u16>) -> Option<&Arc<Optimized>> {
        self.versions.iter().find(|code| code.loop_entry == loop_entry && !code.is_retired.load(Relaxed))
    }
}

impl Method {
    pub(super) fn counts(&self) -> [u32; 2] {
        [CALLS, ITERATIONS].map(|counter| self.running_code().counter(counter))
    }

    /// How busy its baseline code has been, in calls or what is worth as much.
    pub(crate) fn heat_so_far(&self) -> Option<u32> {
        let [calls, iterations] = self.code.get().map(|_| self.counts())?;
        Some(calls.saturating_add(iterations / super::policy::ITERATIONS_PER_CALL))
    }

    pub(super) fn profile(&self) -> Profile {
        let Some(code) = self.code.get() else { return Profile::default() };
        let mut profile = Profile { counters: code.counters(), ..Profile::default() };
        if let Some(history) = code.history_so_far() {
            profile.failures = history.failures.iter().map(|failure| (failure.bci, failure.reason)).collect();
            profile.optimized_bytes = history.current(None).map_or(0, |code| code.hot_bytes);
        }
        profile
    }
}

impl Optimized {
    /// Keeps the code from being entered again. Frames that are running it go on.
    pub(super) fn retire(&self) {
        let (method, code) = (self.root(), self.root().get().running_code());
        let mut history = code.history().write();
        if !self.is_retired.swap(true, Relaxed) {
            (history.retirements, history.earlier_counts) = (history.retirements + 1, method.counts());
            if self.loop_entry.is_none() {
                method.record.entry.store(code.plain.machine.address, Release);
            }
        }
    }

    /// Notes that a guess about an instruction was wrong, and retires the code if new code would do better.
    pub(super) fn fail(&self, vm: &Vm, method: MethodRef, bci: u16, reason: Reason) {
        if self.is_retired.load(Relaxed) {
            return;
        }
        let mut history = method.get().running_code().history().write();
        let same = || history.failures.iter().filter(|failure| (failure.bci, failure.reason) == (bci, reason));
        if same().all(|failure| failure.time < self.birth) {
            if same().count() >= MOST_FAILURES {
                return;
            }
            history.failures.push(Failure { bci, reason, time: vm.tiers.clock.fetch_add(1, Relaxed) });
        }
        drop(history);
        vm.tiers.report_failure(vm, self, method, bci, reason);
        self.retire();
    }
}
