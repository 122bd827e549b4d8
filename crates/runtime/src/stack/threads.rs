//! The stacks of other threads, taken while the world is stopped.

use super::element::new_elements;
use crate::exception::TraceEntry;
use crate::exec::Frame;
use crate::reflection::Filling;
use crate::thread::{Status, World};
use crate::{Handle, Thread, ThreadData, Throws, jdk};

/// The ordinals of `ThreadSnapshot.BlockerLockType`.
#[derive(Clone, Copy)]
enum Blocker {
    Parked,
    Entering,
    Waiting,
}

/// Keeps a frame's method loaded for the current scope.
fn record(t: &Thread, frame: &Frame) -> TraceEntry {
    if frame.method.class.can_unload() {
        t.mirror(frame.method.class);
    }
    TraceEntry::of(frame)
}

/// The frames that a trace shows. `visit` sees hidden frames too, each with the number of shown frames above it.
fn trace(t: &Thread, world: &World, thread: &ThreadData, mut visit: impl FnMut(usize, &Frame)) -> Vec<TraceEntry> {
    let mut entries = Vec::new();
    for frame in world.frames(thread) {
        if entries.len() == t.vm().options.max_stack_trace_depth {
            break;
        }
        visit(entries.len(), &frame);
        if t.vm().options.show_hidden_frames || !frame.method.is_hidden() {
            entries.push(record(t, &frame));
        }
    }
    entries
}

/// A `StackTraceElement[]`, or null if the thread is not alive.
pub fn trace_of_thread<'s>(t: &mut Thread<'s>, thread: Handle) -> Throws<Option<Handle<'s>>> {
    let vm = t.vm();
    let entries = vm.threads.stop_the_world(t, |t, world| {
        let thread = vm.threads.find(t, thread)?;
        Some(trace(t, world, &thread, |_, _| {}))
    });
    entries.map(|entries| new_elements(t, &entries)).transpose()
}

/// A `StackTraceElement[][]` for a `Thread[]`, with null for those that are not alive.
/// As on HotSpot, these traces have hidden frames too, and no limit.
pub fn traces_of_threads<'s>(t: &mut Thread<'s>, threads: Handle) -> Throws<Handle<'s>> {
    let vm = t.vm();
    let traces: Vec<Option<Vec<TraceEntry>>> = vm.threads.stop_the_world(t, |t, world| {
        let find = |index| vm.threads.find(t, threads.element(t, index)?);
        let whole = |thread: &ThreadData| world.frames(thread).map(|frame| record(t, &frame)).collect();
        (0..threads.length(t)).map(|index| find(index).as_deref().map(whole)).collect()
    });
    let component = jdk::StackTraceElement.load(t)?.array_class(t)?;
    t.collect_array(component, traces, |t, entries| entries.map(|entries| new_elements(t, &entries)).transpose())
}

/// What a thread was doing at one moment.
struct Moment<'s> {
    name: Option<Handle<'s>>,
    status: i32,
    entries: Vec<TraceEntry>,
    /// Each monitor that it holds, with the depth of the frame that entered it.
    locks: Vec<(usize, Handle<'s>)>,
    blocker: Option<(Blocker, Handle<'s>)>,
    blocker_owner: Option<Handle<'s>>,
}

impl<'s> Moment<'s> {
    fn of(t: &Thread<'s>, world: &World, object: Handle) -> Option<Self> {
        let vm = t.vm();
        let thread = vm.threads.find(t, object)?;
        let status = jdk::FieldHolder::threadStatus.get(t, jdk::Thread::holder.get(t, object)?);
        let mut locks = Vec::new();
        let entries = trace(t, world, &thread, |depth, frame| {
            locks.extend(frame.locked_objects().into_iter().filter_map(|lock| Some((depth, t.root_ref(lock)?))));
        });
        let on_monitor = if status == Status::Blocked as i32 { Blocker::Entering } else { Blocker::Waiting };
        let monitor = vm.monitors.awaited_by(&thread).and_then(|monitor| t.root_ref(monitor));
        let parked = jdk::Thread::parkBlocker.get(t, object);
        let blocker = monitor.map(|monitor| (on_monitor, monitor)).or(parked.map(|lock| (Blocker::Parked, lock)));
        let ownable = parked.filter(|&lock| jdk::AbstractOwnableSynchronizer.is_instance(t, lock));
        let blocker_owner =
            ownable.and_then(|lock| jdk::AbstractOwnableSynchronizer::exclusiveOwnerThread.get(t, lock));
        Some(Moment { name: jdk::Thread::name.get(t, object), status, entries, locks, blocker, blocker_owner })
    }
}

/// A `ThreadSnapshot`, or null if the thread is not alive.
pub fn snapshot_thread<'s>(t: &mut Thread<'s>, thread: Handle) -> Throws<Option<Handle<'s>>> {
    use jdk::ThreadSnapshot::*;
    let vm = t.vm();
    let Some(moment) = vm.threads.stop_the_world(t, |t, world| Moment::of(t, world, thread)) else { return Ok(None) };
    let elements = new_elements(t, &moment.entries)?;
    // This works out how each element prints.
    let descriptor = "([Ljava/lang/StackTraceElement;)[Ljava/lang/StackTraceElement;";
    jdk::StackTraceElement.call(t, "of", descriptor, &[elements.into()])?;
    let lock_class = jdk::ThreadLock.load(t)?;
    let held = t.collect_array(lock_class, moment.locks, |t, (depth, object)| {
        let lock = Filling::new(t, jdk::ThreadLock)?;
        lock.primitive(jdk::ThreadLock::depth, depth as i32);
        lock.reference(jdk::ThreadLock::obj, object);
        Ok(Some(lock.object))
    })?;

    let snapshot = Filling::new(t, jdk::ThreadSnapshot)?;
    snapshot.reference(name, moment.name);
    snapshot.primitive(threadStatus, moment.status);
    snapshot.reference(stackTrace, elements);
    snapshot.reference(locks, held);
    if let Some((kind, object)) = moment.blocker {
        snapshot.primitive(blockerTypeOrdinal, kind as i32);
        snapshot.reference(blockerObject, object);
    }
    if parkBlockerOwner.exists(vm) {
        snapshot.reference(parkBlockerOwner, moment.blocker_owner);
    }
    Ok(Some(snapshot.object))
}
