//! The runtime's side of garbage collection: roots, what follows a collection, and running out of memory.

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, AtomicUsize, Ordering::Relaxed};

use parking_lot::{Condvar, Mutex};
use vibe_contract::object::{Ref, RefSlot};
use vibe_heap::{Report, Request, Roots, Scope, Visitor};
use vibe_options::Topic;

use crate::object::Generation;
use crate::thread::World;
use crate::{Class, Handle, Thread, Thrown, Throws, Vm, jdk};

const LEAST_METADATA_ALLOWANCE: usize = 24 << 20;
const HEAP_SPACE: &str = "Java heap space";

#[derive(Default)]
pub struct Collector {
    pub system_group: RefSlot,
    pub main_group: RefSlot,
    /// Thrown when there is no room even for a new `OutOfMemoryError`.
    spare_error: RefSlot,
    has_run_out: AtomicBool,
    collections: AtomicU64,
    /// The VM's uptime at the last full collection.
    pub last_full_nanos: AtomicI64,
    /// The bytes of metadata and code that have been made for classes that could be unloaded, since the last full
    /// collection, and the bytes of those classes that it kept.
    new_metadata: AtomicUsize,
    kept_metadata: AtomicUsize,
    pending: Mutex<()>,
    has_pending: Condvar,
}

impl Collector {
    /// Counts memory outside the heap that only a full collection can free.
    pub(crate) fn charge(&self, class: &Class, bytes: usize) {
        if class.can_unload() {
            self.new_metadata.fetch_add(bytes, Relaxed);
        }
    }

    pub(crate) fn wake_reference_handler(&self) {
        let _guard = self.pending.lock();
        self.has_pending.notify_all();
    }
}

struct AllRoots<'a> {
    vm: &'a Vm,
    world: &'a World,
}

impl Roots for AllRoots<'_> {
    fn strong(&mut self, scope: Scope, visitor: &mut impl Visitor) {
        let vm = self.vm;
        for thread in &self.world.threads {
            let record = &thread.record;
            [&record.pending_exception, &record.current_thread, &record.carrier_thread, &record.scoped_value_cache]
                .into_iter()
                .chain(thread.lock_stack())
                .chain(thread.handle_slots())
                .for_each(|slot| visitor.reference(slot));
            for frame in self.world.frames(thread).without_inliners() {
                frame.optimized().inspect(|(code, _)| code.is_running.store(true, Relaxed));
                frame.for_each_reference(|slot| visitor.reference(slot));
                if scope == Scope::Full {
                    visitor.class(frame.method.class.record.id);
                }
            }
        }
        vm.tiers.installed.visit_strong(scope, visitor);
        let mut visit = |slot: &RefSlot| visitor.reference(slot);
        [&vm.collector.system_group, &vm.collector.main_group, &vm.collector.spare_error]
            .into_iter()
            .for_each(&mut visit);
        vm.globals.for_each(&mut visit);
        vm.monitors.for_each_root(&mut visit);
        vm.loaders.for_each_root(true, visit);
    }

    fn weak(&mut self, scope: Scope, visitor: &mut impl Visitor) {
        let mut visit = |slot: &RefSlot| visitor.reference(slot);
        self.vm.weak_globals.for_each(&mut visit);
        self.vm.tiers.installed.visit_weak(scope, &mut visit);
        self.vm.strings.for_each(scope, &mut visit);
        self.vm.loaders.for_each_root(false, visit);
    }
}

fn collect(t: &Thread, world: &World, request: Request, cause: &str) {
    let (vm, collector) = (t.vm(), &t.vm().collector);
    world.threads.iter().for_each(|thread| vm.heap.retire(&thread.record.tlab));
    let pins: Vec<Ref> = world.threads.iter().flat_map(|thread| thread.pins()).collect();
    // SAFETY: the world is stopped, its buffers are retired, and these are all the roots.
    let report = unsafe { vm.heap.collect(request, &pins, &mut AllRoots { vm, world }) };
    let number = collector.collections.fetch_add(1, Relaxed);
    vm.strings.sweep(report.scope, &vm.heap);
    vm.tiers.after_collection(vm, report.scope, &report.dead_classes);
    if report.scope == Scope::Full {
        collector.last_full_nanos.store(vm.uptime_nanos(), Relaxed);
        unload(vm, &report);
    }
    if let Some(mirror) = jdk::SoftReference.loaded(vm).and_then(|class| t.raw(class.record.mirror.get())) {
        mirror.write(jdk::SoftReference::clock.offset(vm), vm.heap.soft_clock());
    }
    if vm.heap.has_pending_references() {
        collector.wake_reference_handler();
    }
    if vm.options.verbose_gc {
        let [before, after, committed] =
            [report.used_before, report.used_after, report.committed].map(|bytes| bytes >> 20);
        let (scope, millis) = (report.scope, report.duration.as_secs_f64() * 1e3);
        vm.options.logs.write(
            Topic::Gc,
            format_args!("GC({number}) Pause {scope:?} ({cause}) {before}M->{after}M({committed}M) {millis:.3}ms"),
        );
    }
}

/// After a full collection: frees dead classes and loaders, and makes code forget what has moved or died.
fn unload(vm: &Vm, report: &Report) {
    let dead: Vec<_> = report.dead_classes.iter().filter_map(|&id| vm.classes.remove(id)).collect();
    let mut kept = 0;
    for class in vm.classes.snapshot() {
        kept += if class.can_unload() { class.footprint() } else { 0 };
        class
            .used_methods()
            .filter_map(|method| method.code.get())
            .for_each(|code| code.forget_moved(!dead.is_empty()));
        if !dead.is_empty() {
            class.subtypes.clear(&class.record.subtypes);
            class
                .links
                .get()
                .inspect(|links| links.lock().selectors.values().for_each(|selector| selector.forget_targets()));
        }
    }
    vm.collector.kept_metadata.store(kept, Relaxed);
    vm.collector.new_metadata.store(0, Relaxed);
    drop(dead);
    vm.loaders.free_dead();
}

/// Classes take next to nothing of the heap, so defining them would otherwise never lead to their unloading.
pub(crate) fn collect_if_metadata_grew(t: &mut Thread) {
    let (vm, collector) = (t.vm(), &t.vm().collector);
    let allowance = || LEAST_METADATA_ALLOWANCE.max(collector.kept_metadata.load(Relaxed) + vm.heap.used_bytes() / 2);
    let is_needed = || collector.new_metadata.load(Relaxed) > allowance();
    if is_needed() {
        vm.threads
            .stop_the_world_if(t, is_needed, |t, world| collect(t, world, Request::Full, "Metadata GC Threshold"));
    }
}

/// `System.gc`.
pub fn collect_fully(t: &mut Thread) {
    t.vm().threads.stop_the_world(t, |t, world| collect(t, world, Request::Full, "System.gc()"));
}

/// Collects, harder each time, until `attempt` succeeds.
#[cold]
pub(crate) fn collect_and_allocate(
    t: &mut Thread,
    words: usize,
    generation: Generation,
    attempt: &dyn Fn(&Thread) -> Option<Ref>,
) -> Throws<Ref> {
    let (vm, old) = (t.vm(), generation == Generation::Old);
    if t.is_reporting_exhaustion.load(Relaxed) {
        return attempt(t).ok_or_else(|| throw_spare_error(t));
    }
    loop {
        // Other threads usually run out at the same moment, and one collection serves all.
        let seen = vm.collector.collections.load(Relaxed);
        let is_needed = || vm.collector.collections.load(Relaxed) == seen;
        let own = vm.threads.stop_the_world_if(t, is_needed, |t, world| {
            [Request::ForAllocation { words, old }, Request::LastResort { words, old }].into_iter().find_map(
                |request| {
                    collect(t, world, request, "Allocation Failure");
                    attempt(t)
                },
            )
        });
        match own.or_else(|| attempt(t).map(Some)) {
            Some(Some(object)) => return Ok(object),
            Some(None) => return Err(out_of_memory(t, HEAP_SPACE)),
            None => {}
        }
    }
}

/// Does what the options ask for when the heap or the class table is exhausted, then throws.
pub(crate) fn out_of_memory(t: &mut Thread, message: &str) -> Thrown {
    let vm = t.vm();
    if !vm.collector.has_run_out.swap(true, Relaxed) {
        if vm.options.heap_dump_on_out_of_memory {
            vm.print_error(format_args!("VibeJVM warning: a heap dump was due, but VibeJVM cannot write one\n"));
        }
        if let Some(commands) = &vm.options.on_out_of_memory {
            vm.print(format_args!(
                "#\n# java.lang.OutOfMemoryError: {message}\n# -XX:OnOutOfMemoryError=\"{commands}\""
            ));
            for command in commands.replace("%p", &std::process::id().to_string()).split([';', '\n']).map(str::trim) {
                vm.print(format_args!("#   Executing /bin/sh -c \"{command}\"..."));
                if let Err(error) = t.blocked(|| std::process::Command::new("/bin/sh").args(["-c", command]).status()) {
                    vm.print_error(format_args!("Could not run the command: {error}\n"));
                }
            }
        }
        if vm.options.crash_on_out_of_memory {
            vm.print(format_args!("Aborting due to java.lang.OutOfMemoryError: {message}"));
            (vm.boundary.abort)();
        }
        if vm.options.exit_on_out_of_memory {
            vm.print(format_args!("Terminating due to java.lang.OutOfMemoryError: {message}"));
            (vm.boundary.exit)(3);
        }
    }
    throw_out_of_memory(t, message)
}

/// Throws an error with a stack trace if there is room for one without collecting again.
pub fn throw_out_of_memory(t: &mut Thread, message: &str) -> Thrown {
    t.is_reporting_exhaustion.store(message == HEAP_SPACE, Relaxed);
    let thrown = t.throw_made(|t| t.new_error_directly(jdk::OutOfMemoryError, Some(message)));
    t.is_reporting_exhaustion.store(false, Relaxed);
    thrown
}

pub(crate) fn throw_spare_error(t: &Thread) -> Thrown {
    t.throw_object(t.root_ref(t.vm().collector.spare_error.get()).expect("the smallest heap has room for it"))
}

/// Comes before any class is initialised, so that even the boot can run out of memory in good order.
pub(crate) fn make_spare_error(t: &mut Thread) -> Throws<()> {
    let class = jdk::OutOfMemoryError.load(t)?;
    let (error, message) = (t.new_instance(class)?, t.new_string(HEAP_SPACE)?);
    jdk::Throwable::detailMessage.set(t, error, message);
    t.vm().collector.spare_error.set(error.get(t).to_ref());
    Ok(())
}

/// Waits until a collection has found references to enqueue.
pub fn await_pending_references(t: &mut Thread) {
    let (vm, collector, thread) = (t.vm(), &t.vm().collector, t.data());
    let must_wait = |(): &mut ()| !vm.heap.has_pending_references() && !thread.is_ending();
    t.blocked(|| collector.has_pending.wait_while(&mut collector.pending.lock(), must_wait));
}

pub fn take_pending_references<'s>(t: &Thread<'s>) -> Option<Handle<'s>> {
    t.root_ref(t.vm().heap.take_pending_references())
}
