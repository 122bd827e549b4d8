//! When a method is worth optimising, and how boldly.

use std::sync::atomic::Ordering::Relaxed;

use vibe_baseline::profile::Ticks;
use vibe_baseline::{Phase, Target};
use vibe_classfile::Kind;
use vibe_contract::object::size_shift;
use vibe_contract::trap::Resume;
use vibe_masm::Features;
use vibe_options::OptimizerOptions;

use super::queue::Task;
use super::{History, Tiers};
use crate::cache::Sort;
use crate::exec::{Code, Frame};
use crate::{Method, Thread, Vm};

/// A method is hot after this many calls, or after fewer if they and its loops' iterations add up.
const CALLS: f64 = 2500.0;
const FEWEST_CALLS: f64 = 100.0;
const CALLS_AND_ITERATIONS: f64 = 15_000.0;
/// A frame is replaced after this many iterations, unless calls are frequent enough to pick up new code soon.
const ITERATIONS: f64 = 20_000.0;
pub(super) const ITERATIONS_PER_CALL: u32 = (CALLS_AND_ITERATIONS / CALLS) as u32;
/// A method that was hot in earlier runs looks for its code after this many calls, and then after twice as many each
/// time. If it has none, it is compiled once it has a profile of so many calls.
const FIRST_WARM_CALLS: u32 = 4;
const WARM_CALLS: f64 = 250.0;
/// A run with fewer ticks would spend more on noting its heat than it could ever gain.
const FEWEST_NOTED_TICKS: u32 = 1000;
/// How often baseline code reports.
const CALLS_PER_TICK: f64 = 512.0;
const ITERATIONS_PER_TICK: f64 = 1024.0;

/// After so much of a method's code has been given up, it is compiled without guessing from profiles, then without
/// relying on the classes and call sites of the moment, and in the end not at all.
const MOST_GUESSES: u32 = 24;
const MOST_ASSUMPTIONS: u32 = 40;
const MOST_RETIREMENTS: u32 = 200;

fn scale(options: &OptimizerOptions) -> f64 {
    if options.is_eager { 2.0 / CALLS } else { options.threshold_scaling }
}

/// `None` if no method is ever optimised.
pub(crate) fn ticks(options: &OptimizerOptions) -> Option<Ticks> {
    let mask = |interval: f64| (((interval * scale(options).min(1.0)) as u32).next_power_of_two()) - 1;
    options.is_enabled.then(|| Ticks { call_mask: mask(CALLS_PER_TICK), iteration_mask: mask(ITERATIONS_PER_TICK) })
}

impl History {
    /// `loop_entry` is the loop that the frame is at. Gives what to compile, if anything.
    fn wish(&self, options: &OptimizerOptions, counts: [u32; 2], loop_entry: Option<u16>) -> Option<Option<u16>> {
        // Code that has been given up comes back sooner, but less so each time.
        let patience = match self.retirements {
            0 => 1.0,
            count if options.is_eager => f64::from(count * count),
            count => f64::from(count) / 4.0,
        };
        let [calls, iterations] = [0, 1].map(|index| {
            f64::from(counts[index].wrapping_sub(self.earlier_counts[index])) / (patience * scale(options))
        });
        let is_hot = calls >= CALLS
            || calls >= FEWEST_CALLS && calls + iterations >= CALLS_AND_ITERATIONS
            || self.stored.is_none()
                && calls >= WARM_CALLS
                && calls + f64::from(self.earlier_heat.unwrap_or(0)) >= CALLS
                && self.retirements == 0
            || self.loop_entries > 2;
        if is_hot && self.current(None).is_none() {
            return Some(None);
        }
        loop_entry
            .filter(|_| options.uses_osr && iterations >= ITERATIONS && self.current(loop_entry).is_none())
            .map(Some)
    }
}

/// Has the new baseline code of a method that was hot in earlier runs tick soon.
pub(crate) fn warm_up(vm: &Vm, method: &Method, code: &Code) {
    if vm.cache.as_ref().is_some_and(|cache| f64::from(cache.earlier_heat(method)) >= CALLS) {
        ticks(&vm.options.optimizer).inspect(|&ticks| code.tick_after(FIRST_WARM_CALLS, ticks));
    }
}

impl Tiers {
    pub(crate) fn has_ticked_often(&self) -> bool {
        self.ticks.load(Relaxed) >= FEWEST_NOTED_TICKS
    }
}

impl History {
    fn recall(&mut self, vm: &Vm, method: &Method) {
        let Some(cache) = &vm.cache else { return };
        let earlier_heat = *self.earlier_heat.get_or_insert_with(|| {
            self.stored = cache
                .get(Sort::OptimizedCode, method.class.origin.content, method.index)
                .filter(|stored| !stored.is_empty());
            cache.earlier_heat(method)
        });
        if let Some(ticks) = ticks(&vm.options.optimizer).filter(|_| f64::from(earlier_heat) >= CALLS) {
            method.running_code().tick_after(method.counts()[0], ticks);
        }
    }
}

/// Gives the optimised code in which a frame at a loop is to go on, if there is any.
pub(crate) fn answer_hot(t: &mut Thread, frame: &Frame) -> Option<Resume> {
    let (vm, method) = (t.vm(), frame.method);
    let (options, history) = (&vm.options.optimizer, method.get().running_code().history());
    let loop_entry = (frame.phase() == Phase::Body).then(|| frame.bci());
    vm.tiers.ticks.fetch_add(1, Relaxed);
    let task = {
        let mut history = history.write();
        let is_open = vm.is_booted() && !history.is_queued && !history.is_refused;
        history.recall(vm, &method);
        let due = history.wish(options, method.counts(), loop_entry);
        let wish = due.or(history.stored.as_ref().map(|_| None)).filter(|_| is_open);
        let is_excluded = || options.commands(method.class.name(), method.name()).is_excluded;
        history.is_refused |= wish.is_some() && (history.retirements >= MOST_RETIREMENTS || is_excluded());
        let wish = wish.filter(|_| !history.is_refused);
        history.is_queued |= wish.is_some();
        wish.map(|loop_entry| Task::new(method, loop_entry, due.is_some()))
    };
    if let Some(task) = task {
        vm.tiers.queue.add(t, task);
    }
    let mut history = history.write();
    let pc = history.current(Some(loop_entry?))?.entry;
    history.loop_entries += 1;
    Some(Resume { pc, frame: frame.position() })
}

/// How many lanes the largest vector that optimised code has can hold.
pub fn most_lanes(kind: Kind) -> i32 {
    (vibe_optimizer::Options::new(Target::HOST, Features::host()).vector_bytes() >> size_shift(kind)) as i32
}

pub(super) fn compiler_options(vm: &Vm, method: &Method, loop_entry: Option<u16>) -> vibe_optimizer::Options {
    let (options, retirements) = (&vm.options.optimizer, method.running_code().history().read().retirements);
    vibe_optimizer::Options {
        loop_entry,
        trusts_profiles: retirements < MOST_GUESSES && !options.is_eager,
        is_optimistic: retirements < MOST_ASSUMPTIONS,
        inlines: options.inlines,
        disabled_passes: options.disabled_passes.clone(),
        verifies: options.verifies,
        logs: options.commands(method.class.name(), method.name()).is_printed,
        stress_interval: options.stress_interval,
        ..vibe_optimizer::Options::new(Target::HOST, Features::host())
    }
}

/// A misspelt name would otherwise disable nothing, silently.
pub(crate) fn check_pass_names(options: &OptimizerOptions) -> Result<(), String> {
    let names = || vibe_optimizer::passes::PIPELINE.iter().map(|pass| pass.0);
    match options.disabled_passes.iter().find(|given| names().all(|name| name != *given)) {
        Some(given) => {
            Err(format!("There is no pass '{given}'; the passes are: {}", names().collect::<Vec<_>>().join(", ")))
        }
        None => Ok(()),
    }
}
