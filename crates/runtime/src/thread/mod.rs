//! Java threads: their state, and how they start, stop, wait and end.

mod lifecycle;
mod monitor;
mod parking;
mod registry;
mod stack;

use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering, compiler_fence, fence};
use std::sync::{Arc, OnceLock};

use vibe_contract::object::Ref;
use vibe_contract::thread::{RUNNING, SAFE, ThreadRecord};
use vibe_os::{FaultGuard, Parker};

pub use lifecycle::{Attachment, attach, detach, spawn_system_thread, start};
pub(crate) use lifecycle::{adopt_current, bind_new_object, forget, spawn_worker};
pub use monitor::Monitors;
pub use parking::{Status, interrupt, unpark};
pub use registry::{Threads, World};
pub use stack::RESERVE_BYTES;

use crate::object::{HandleStack, Locals};
use crate::{Handle, Vm, jdk};

/// Like [`SAFE`], but the thread fences before it runs again, which spares whoever stops it a system call.
const BLOCKED: u32 = 2;

/// The value of `stack_limit` that asks a thread to stop.
const STOP: usize = usize::MAX;

/// The value of both limits that makes a thread unwind and end.
const END: usize = STOP - 1;

thread_local! {
    static CURRENT: Cell<*const ThreadData> = const { Cell::new(std::ptr::null()) };
}

/// What the VM keeps for a thread. Its address is the thread's `JNIEnv*` and its `Thread.eetop`.
#[repr(C)]
pub struct ThreadData {
    pub record: ThreadRecord,
    vm: Arc<Vm>,
    pub(crate) handles: HandleStack,
    pub(crate) locals: Locals,
    /// For each call from Rust into Java that is under way, the `exit_frame` from before it.
    pub(crate) suspended_exits: UnsafeCell<Vec<usize>>,
    /// Where the reserve of the stack begins.
    stack_end: AtomicUsize,
    is_daemon: bool,
    is_started_by_vm: bool,
    /// The operating system's number for the thread.
    native_id: AtomicU64,
    /// Its name when the VM was destroyed.
    last_name: OnceLock<String>,
    /// Wakes the thread from a monitor or a sleep. It may wake for no reason.
    wakeup: Parker,
    /// The permit of `LockSupport`.
    permit: Parker,
    is_notified: AtomicBool,
    /// Spares a thread that ends a search of all monitors.
    owned_monitors: AtomicU32,
    hash_state: AtomicU32,
    pub(crate) nested_throws: AtomicU32,
    pub(crate) is_reporting_exhaustion: AtomicBool,
    pub(crate) fault_guard: FaultGuard,
    /// The words behind the record's `replacement`.
    pub(crate) replacement_image: parking_lot::Mutex<Vec<u64>>,
    pub(crate) walks: crate::stack::Walks,
}

// SAFETY: the cells are changed only by the thread itself while it is running, and read by others only
// while it is stopped.
unsafe impl Sync for ThreadData {}

impl ThreadData {
    fn new(vm: &Arc<Vm>, is_daemon: bool) -> ThreadData {
        ThreadData {
            record: ThreadRecord {
                jni_functions: vm.boundary.jni_functions.into(),
                stack_limit: Default::default(),
                tlab: Default::default(),
                exit_frame: Default::default(),
                state: BLOCKED.into(),
                pending_exception: Default::default(),
                handle_count: Default::default(),
                handle_floor: Default::default(),
                current_thread: Default::default(),
                carrier_thread: Default::default(),
                scoped_value_cache: Default::default(),
                lock_depth: Default::default(),
                entries: vm.compiler.entries(),
                replacement: Default::default(),
                guards_left: Default::default(),
                overflow_limit: Default::default(),
                heap_base: vm.heap.base(),
                errno_address: Default::default(),
                below_lock_stack: [Ref::NULL; 2],
                lock_stack: Default::default(),
            },
            vm: vm.clone(),
            handles: Default::default(),
            locals: Default::default(),
            is_started_by_vm: false,
            native_id: Default::default(),
            last_name: Default::default(),
            suspended_exits: Default::default(),
            stack_end: Default::default(),
            is_daemon,
            wakeup: Default::default(),
            permit: Default::default(),
            is_notified: Default::default(),
            owned_monitors: Default::default(),
            hash_state: ((vm.loaders.next_number() as u32).wrapping_mul(0x9e37_79b9) | 1).into(),
            nested_throws: Default::default(),
            is_reporting_exhaustion: Default::default(),
            fault_guard: Default::default(),
            replacement_image: Default::default(),
            walks: Default::default(),
        }
    }

    /// The calling thread's record, if it is attached. It stays valid until the thread detaches.
    pub fn current() -> *const ThreadData {
        CURRENT.get()
    }

    #[inline]
    pub(crate) fn of(record: &ThreadRecord) -> &ThreadData {
        // SAFETY: every thread record is the first field of a `ThreadData`, whose address is exposed.
        unsafe { &*std::ptr::with_exposed_provenance(std::ptr::from_ref(record).addr()) }
    }

    /// The address of this record.
    pub fn id(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    pub fn is_daemon(&self) -> bool {
        self.is_daemon
    }

    /// False for a host's thread, which is the host's to name.
    pub fn is_started_by_vm(&self) -> bool {
        self.is_started_by_vm
    }

    pub fn shared_vm(&self) -> &Arc<Vm> {
        &self.vm
    }

    /// Whether the VM is being destroyed, and this thread with it.
    pub fn is_ending(&self) -> bool {
        self.record.overflow_limit.load(Ordering::SeqCst) == END
    }

    #[inline]
    fn is_asked_to_stop(&self) -> bool {
        self.record.stack_limit.load(Ordering::Acquire) == STOP
    }

    /// Goes from native code to running, or finishes doing so.
    #[inline]
    pub(crate) fn return_from_native(&self) {
        self.record.state.store(RUNNING, Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
        if self.is_asked_to_stop() {
            self.resume();
        }
    }

    /// Becomes running, once nobody wants the thread stopped.
    #[inline(never)]
    fn resume(&self) {
        loop {
            self.record.state.store(RUNNING, Ordering::Relaxed);
            fence(Ordering::SeqCst);
            if !self.is_asked_to_stop() {
                return;
            }
            self.record.state.store(BLOCKED, Ordering::Release);
            self.vm.threads.await_release(self);
        }
    }
}

/// The current thread while it is running, and so the right to touch objects. Its handles last for `'s`.
pub struct Thread<'s> {
    data: &'s ThreadData,
    not_send: PhantomData<*const ()>,
}

impl Deref for Thread<'_> {
    type Target = ThreadData;

    #[inline]
    fn deref(&self) -> &ThreadData {
        self.data
    }
}

impl<'s> Thread<'s> {
    /// # Safety
    /// `data` is the calling thread's, which is running, and no other `Thread` is in use until this one ends.
    #[inline]
    pub(crate) unsafe fn assume_running(data: &'s ThreadData) -> Self {
        Thread { data, not_send: PhantomData }
    }

    /// Runs VM code for native code. The handles that it makes become local references of the caller.
    ///
    /// # Safety
    /// `data` is the calling thread's, which is in native code.
    #[inline]
    pub unsafe fn enter<R>(data: &'s ThreadData, body: impl FnOnce(&mut Thread<'s>) -> R) -> R {
        data.return_from_native();
        let result = body(&mut Thread { data, not_send: PhantomData });
        data.record.state.store(SAFE, Ordering::Release);
        result
    }

    /// Like [`Thread::enter`] for code that cannot reach a safepoint. Gives `None` rather than wait for one to end,
    /// and then the caller must enter in the ordinary way.
    ///
    /// # Safety
    /// As for `enter`.
    #[inline(always)]
    pub unsafe fn enter_briefly<R>(data: &'s ThreadData, body: impl FnOnce(&Thread<'s>) -> Option<R>) -> Option<R> {
        data.record.state.store(RUNNING, Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
        let result = if data.is_asked_to_stop() { None } else { body(&Thread { data, not_send: PhantomData }) }?;
        data.record.state.store(SAFE, Ordering::Release);
        Some(result)
    }

    #[inline]
    pub fn data(&self) -> &'s ThreadData {
        self.data
    }

    #[inline]
    pub fn vm(&self) -> &'s Vm {
        &self.data.vm
    }

    /// Runs C code that may call JNI functions. The local references that it makes last for this scope.
    #[inline]
    pub fn in_native<R>(&mut self, body: impl FnOnce() -> R) -> R {
        let floor = self.record.handle_floor.load(Ordering::Relaxed);
        self.record.handle_floor.store(self.record.handle_count.load(Ordering::Relaxed), Ordering::Relaxed);
        self.record.state.store(SAFE, Ordering::Release);
        let result = body();
        self.data.return_from_native();
        self.record.handle_floor.store(floor, Ordering::Relaxed);
        result
    }

    /// Runs code that may wait long, and touches no object. It must not return holding a lock that a running thread takes.
    pub fn blocked<R>(&mut self, body: impl FnOnce() -> R) -> R {
        self.record.state.store(BLOCKED, Ordering::Release);
        let result = body();
        self.data.resume();
        result
    }

    /// Stops here if another thread is waiting for that.
    #[inline]
    pub fn poll(&mut self) {
        if self.is_asked_to_stop() {
            self.data.resume();
        }
    }

    /// The platform thread's `java.lang.Thread`, which it lacks only while it is being attached.
    pub fn object(&self) -> Option<Handle<'s>> {
        self.root_ref(self.record.carrier_thread.get())
    }

    pub fn name(&self) -> String {
        let name = self.object().and_then(|thread| jdk::Thread::name.get(self, thread));
        name.map_or_else(|| "Unknown thread".into(), |name| name.to_rust_string(self))
    }

    /// A pseudo-random hash that is not zero and fits in a header.
    pub(crate) fn next_hash(&self) -> u32 {
        loop {
            let mut state = self.hash_state.load(Ordering::Relaxed);
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
            self.hash_state.store(state, Ordering::Relaxed);
            if state >> 1 != 0 {
                return state >> 1;
            }
        }
    }
}
