//! The methods that wait to be optimised, and the threads that do it.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::thread::spawn_worker;
use crate::{ClassRef, MethodRef, Thread};

/// The builder recurses as deep as it inlines.
const STACK_BYTES: usize = 8 << 20;
/// Another thread starts when each has this many methods waiting, up to one for so many processors.
const BACKLOG_PER_WORKER: usize = 16;
const PROCESSORS_PER_WORKER: usize = 3;
/// A thread that has had no work for this long ends, and gives its memory back.
const LONGEST_IDLE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub(super) struct Task {
    pub method: MethodRef,
    pub loop_entry: Option<u16>,
    /// Whether it is hot enough to be compiled if the cache has no code that fits.
    pub is_due: bool,
    since: Instant,
    counts: [u32; 2],
}

impl Task {
    pub fn new(method: MethodRef, loop_entry: Option<u16>, is_due: bool) -> Task {
        Task { method, loop_entry, is_due, since: Instant::now(), counts: method.counts() }
    }

    /// How busy the method has been while it has waited.
    fn urgency(&self, now: Instant) -> u64 {
        let [calls, iterations] =
            [0, 1].map(|index| u64::from(self.method.counts()[index].wrapping_sub(self.counts[index])));
        (4 * calls + iterations + 1) * 1_000_000 / ((now - self.since).as_micros() as u64 + 1000)
    }
}

#[derive(Default)]
struct State {
    tasks: Vec<Task>,
    workers: usize,
}

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    has_work: Condvar,
    has_finished: Condvar,
}

impl Queue {
    /// Returns at once, unless compilation is not to be in the background.
    pub(super) fn add(&self, t: &mut Thread, task: Task) {
        let (options, thread) = (&t.vm().options, t.data());
        let most_workers = (options.processors / PROCESSORS_PER_WORKER).max(1);
        let mut state = self.state.lock();
        state.tasks.push(task);
        if state.workers < most_workers && state.tasks.len() > state.workers * BACKLOG_PER_WORKER {
            // If no thread can be had, the tasks wait for the next attempt.
            state.workers += usize::from(spawn_worker(t.shared_vm(), "Optimizer", STACK_BYTES, work).is_ok());
        }
        drop(state);
        self.has_work.notify_one();
        if !options.optimizer.is_background {
            let history = task.method.get().running_code().history();
            let must_wait = |state: &mut State| history.read().is_queued && state.workers > 0 && !thread.is_ending();
            t.blocked(|| self.has_finished.wait_while(&mut self.state.lock(), must_wait));
        }
    }

    /// `None` once this thread is to end.
    fn take(&self, t: &mut Thread) -> Option<Task> {
        let thread = t.data();
        let is_idle = |state: &mut State| state.tasks.is_empty() && !thread.is_ending();
        t.blocked(|| self.has_work.wait_while_for(&mut self.state.lock(), is_idle, LONGEST_IDLE));
        let (mut state, now) = (self.state.lock(), Instant::now());
        let most_urgent =
            (0..state.tasks.len()).max_by_key(|&index| state.tasks[index].urgency(now)).filter(|_| !t.is_ending());
        state.workers -= usize::from(most_urgent.is_none());
        most_urgent.map(|index| state.tasks.swap_remove(index))
    }

    /// Has all that wait look again, as when the VM ends.
    pub fn wake_all(&self) {
        let _state = self.state.lock();
        self.has_work.notify_all();
        self.has_finished.notify_all();
    }

    pub(super) fn forget(&self, is_dead: impl Fn(ClassRef) -> bool) {
        self.state.lock().tasks.retain(|task| !is_dead(task.method.class));
    }
}

fn work(t: &mut Thread) {
    let queue = &t.vm().tiers.queue;
    while let Some(task) = queue.take(t) {
        t.scope(|t| super::install::compile_and_install(t, task));
        queue.wake_all();
    }
    // A program that has settled may well be killed rather than end.
    if !t.is_ending() {
        crate::cache::save(t);
        t.blocked(vibe_os::trim_malloc);
    }
}
