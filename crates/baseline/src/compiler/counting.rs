//! Keeping the [profile](crate::profile).

use vibe_classfile::Kind;
use vibe_contract::trap::Trap;
use vibe_masm::{Address, Condition, MacroAssembler, Reg};

use super::Compiler;
use crate::layout::in_thread;
use crate::profile::{self, EXECUTIONS, FIRST_CLASS, Ticks};

impl<M: MacroAssembler> Compiler<'_, M> {
    /// The current instruction's first counter, if the code keeps a profile.
    #[inline]
    pub(super) fn counters(&self) -> Option<u32> {
        self.options.ticks.and(self.flow.counters_at(self.at.bci))
    }

    #[inline]
    pub(super) fn count(&mut self, counter: u32) {
        self.sites_register();
        self.masm.increment(Address::at(M::SITES, profile::offset(counter)), 1);
    }

    /// Counts in one of the current instruction's counters.
    #[inline]
    pub(super) fn count_own(&mut self, counter: u32) {
        if let Some(first) = self.counters() {
            self.count(first + counter);
        }
    }

    /// Counts, and now and then tells the runtime.
    pub(super) fn tick(&mut self, counter: u32, mask: fn(Ticks) -> u32) {
        let Some(ticks) = self.options.ticks else { return };
        self.count(counter);
        // Optimised code takes over only frames with nothing on their stack.
        if !self.stack.is_empty() {
            return;
        }
        let (slow, count) = (self.slow_path(Trap::Hot), Address::at(M::SITES, profile::offset(counter)));
        self.masm.branch_memory(Condition::NoBits, Kind::Int, count, i64::from(mask(ticks)), slow.entry);
        self.masm.bind(slow.resume);
    }

    /// Notes the class id in the first scratch register, which stays there.
    pub(super) fn note_class(&mut self, counters: Option<u32>) {
        if let Some(first) = counters {
            self.masm.lea(M::SCRATCH[1], Address::at(M::SITES, profile::offset(first) - profile::offset(0)));
            self.masm.call(in_thread!(entries.stubs.note_class));
        }
    }

    /// For an instruction that has no cache whose misses would tell of new classes.
    pub(super) fn count_class(&mut self, class: Reg) {
        let Some(first) = self.counters() else { return };
        let known = self.masm.short_label();
        self.count(first + EXECUTIONS);
        let first_class = Address::at(M::SITES, profile::offset(first + FIRST_CLASS));
        self.masm.branch(Condition::Eq, Kind::Int, class, first_class, known);
        self.note_class(Some(first));
        self.masm.bind(known);
    }
}
