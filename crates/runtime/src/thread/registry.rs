//! The list of threads, and stopping them all.

use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};
use std::time::Duration;

use hashbrown::HashMap;
use parking_lot::{Condvar, Mutex};
use vibe_contract::thread::{RUNNING, SAFE};
use vibe_os::Fence;

use super::{BLOCKED, END, STOP, ThreadData};
use crate::{Handle, Thread, jdk};

#[derive(Default)]
pub struct Threads {
    list: Mutex<List>,
    released: Condvar,
    ended: Condvar,
    /// Held by the one thread that is stopping the others.
    operation: Mutex<()>,
    fence: Fence,
}

#[derive(Default)]
struct List {
    by_id: HashMap<usize, Arc<ThreadData>>,
    non_daemons: usize,
    is_stopping: bool,
    /// The thread that is destroying the VM, or has.
    destroyer: Option<usize>,
}

/// All threads, stopped but for the one that holds this.
pub struct World {
    pub threads: Vec<Arc<ThreadData>>,
}

impl ThreadData {
    /// The list is locked.
    fn doom(&self) {
        let limit = if self.is_started_by_vm { END } else { STOP };
        self.record.overflow_limit.store(limit, Ordering::SeqCst);
        self.record.stack_limit.fetch_max(limit, Ordering::SeqCst);
        self.wakeup.unpark();
        self.permit.unpark();
    }
}

impl Threads {
    /// The thread is blocked, and may run as soon as the world does.
    pub(super) fn add(&self, thread: Arc<ThreadData>) {
        let mut list = self.list.lock();
        if list.is_stopping {
            thread.record.stack_limit.store(STOP, Ordering::Relaxed);
        }
        if list.destroyer.is_some() {
            thread.doom();
        }
        list.non_daemons += usize::from(!thread.is_daemon);
        list.by_id.insert(thread.id(), thread);
    }

    /// The thread touches no object after this. The caller decides when its record goes.
    pub(super) fn remove(&self, thread: &ThreadData) -> Option<Arc<ThreadData>> {
        let mut list = self.list.lock();
        list.non_daemons -= usize::from(!thread.is_daemon);
        thread.record.state.store(BLOCKED, Ordering::Release);
        self.ended.notify_all();
        list.by_id.remove(&thread.id())
    }

    /// The record behind a `java.lang.Thread` that is alive.
    pub fn find(&self, t: &Thread, thread: Handle) -> Option<Arc<ThreadData>> {
        // Under the lock, the id cannot pass to another thread between the two steps.
        let list = self.list.lock();
        list.by_id.get(&(jdk::Thread::eetop.get(t, thread) as usize)).cloned()
    }

    pub fn snapshot(&self) -> Vec<Arc<ThreadData>> {
        self.list.lock().by_id.values().cloned().collect()
    }

    /// The `java.lang.Thread`s that have been constructed and are alive, oldest first.
    pub fn live_objects<'s>(&self, t: &Thread<'s>) -> Vec<Handle<'s>> {
        let objects = self.snapshot().into_iter().filter_map(|thread| t.root_ref(thread.record.carrier_thread.get()));
        let is_live =
            |&object: &Handle| jdk::Thread::eetop.get(t, object) != 0 && jdk::Thread::name.get(t, object).is_some();
        let mut objects: Vec<_> = objects.filter(is_live).collect();
        objects.sort_by_key(|&object| jdk::Thread::tid.get(t, object));
        objects
    }

    pub(super) fn set_overflow_limit(&self, thread: &ThreadData, limit: usize) {
        let _list = self.list.lock();
        if thread.record.overflow_limit.load(Ordering::Relaxed) >= END {
            return;
        }
        thread.record.overflow_limit.store(limit, Ordering::Relaxed);
        if !thread.is_asked_to_stop() {
            thread.record.stack_limit.store(limit, Ordering::Relaxed);
        }
    }

    pub(super) fn await_release(&self, thread: &ThreadData) {
        self.released.wait_while(&mut self.list.lock(), |_| thread.is_asked_to_stop());
    }

    /// Waits until `t` is the only thread that is not a daemon, if it is one itself.
    pub fn await_non_daemons(&self, t: &mut Thread) {
        let own = usize::from(!t.is_daemon);
        t.blocked(|| self.ended.wait_while(&mut self.list.lock(), |list| list.non_daemons > own));
    }

    fn ask_to_stop(&self, except: &ThreadData) -> Vec<Arc<ThreadData>> {
        let mut list = self.list.lock();
        list.is_stopping = true;
        let others: Vec<_> = list.by_id.values().filter(|thread| thread.id() != except.id()).cloned().collect();
        others.iter().for_each(|thread| thread.record.stack_limit.store(STOP, Ordering::Relaxed));
        others
    }

    fn stop_others(&self, t: &ThreadData) {
        let others = self.ask_to_stop(t);
        fence(Ordering::SeqCst);
        let state = |thread: &ThreadData| thread.record.state.load(Ordering::Acquire);
        if others.iter().all(|thread| state(thread) == BLOCKED) {
            return;
        }
        self.fence.on_all_threads();
        // A thread that leaves for native code tells nobody, so there is nothing to wait on.
        for thread in &others {
            let mut attempts = 0;
            while state(thread) == RUNNING {
                attempts += 1;
                match attempts {
                    ..200 => std::hint::spin_loop(),
                    200..400 => std::thread::yield_now(),
                    _ => std::thread::sleep(Duration::from_micros(50)),
                }
            }
        }
    }

    fn release(&self) {
        let mut list = self.list.lock();
        list.is_stopping = false;
        for thread in list.by_id.values() {
            thread.record.stack_limit.store(thread.record.overflow_limit.load(Ordering::Relaxed), Ordering::Release);
        }
        self.released.notify_all();
    }

    /// Runs `operation` while all other threads are stopped, unless `is_needed` says no by the time that could happen.
    pub fn stop_the_world_if<'s, R>(
        &self,
        t: &mut Thread<'s>,
        is_needed: impl FnOnce() -> bool,
        operation: impl FnOnce(&Thread<'s>, &World) -> R,
    ) -> Option<R> {
        // Nobody else can stop the world while we hold this, so we resume at once.
        let _operation = t.blocked(|| self.operation.lock());
        is_needed().then(|| {
            self.stop_others(t);
            let result = operation(t, &World { threads: self.snapshot() });
            self.release();
            result
        })
    }

    pub fn stop_the_world<'s, R>(&self, t: &mut Thread<'s>, operation: impl FnOnce(&Thread<'s>, &World) -> R) -> R {
        self.stop_the_world_if(t, || true, operation).expect("it is needed")
    }

    /// Makes the VM's own threads unwind and end, and stops the host's for good.
    pub(crate) fn end_others(&self, t: &mut Thread) {
        self.stop_the_world(t, |t, _| {
            let mut list = self.list.lock();
            list.destroyer = Some(t.id());
            for thread in list.by_id.values().filter(|thread| thread.id() != t.id()) {
                let name =
                    t.root_ref(thread.record.carrier_thread.get()).and_then(|object| jdk::Thread::name.get(t, object));
                thread.last_name.get_or_init(|| name.map(|name| name.to_rust_string(t)).unwrap_or_default());
                thread.doom();
            }
        });
    }

    /// Returns whether all of the VM's own threads but `t` have ended in time.
    pub(crate) fn await_ended(&self, t: &mut Thread, patience: Duration) -> bool {
        let own = t.id();
        let remain = |list: &mut List| list.by_id.values().any(|thread| thread.is_started_by_vm && thread.id() != own);
        t.blocked(|| !self.ended.wait_while_for(&mut self.list.lock(), remain, patience).timed_out())
    }

    /// Whether the VM has been destroyed, so that a host's thread may leave but not enter.
    pub(super) fn is_over(&self) -> bool {
        let list = self.list.lock();
        list.destroyer.is_some_and(|destroyer| !list.by_id.contains_key(&destroyer))
    }

    /// Why a destroyed VM cannot be freed yet, if a thread is the cause. Forgets those that ended without detaching.
    pub(crate) fn describe_survivor(&self) -> Option<String> {
        let mut list = self.list.lock();
        list.by_id.retain(|_, thread| {
            thread.is_started_by_vm || vibe_os::thread_exists(thread.native_id.load(Ordering::Relaxed))
        });
        let thread = list.by_id.values().next()?;
        let name = thread.last_name.get().map_or("", String::as_str);
        Some(match (thread.is_started_by_vm, thread.record.state.load(Ordering::Relaxed)) {
            (false, _) => format!("the thread \"{name}\" is still attached to it"),
            (true, SAFE) => format!("its daemon thread \"{name}\" is still inside a native library"),
            (true, _) => format!("its daemon thread \"{name}\" is still blocked"),
        })
    }

    /// Stops all other threads for good. Those in native code stop when they come back.
    pub fn freeze_others(&self, t: &mut Thread) {
        let _operation = t.blocked(|| self.operation.lock());
        self.ask_to_stop(t);
    }
}
