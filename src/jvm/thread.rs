//! `Thread` and scoped values. Virtual threads run on threads of their own, since there are no continuations.

use std::time::Duration;

use vibe_contract::object::Ref;
use vibe_runtime::thread;

use crate::glue::Env;
use crate::prelude::*;

#[entry]
fn JVM_StartThread(t: &mut Thread, thread: Handle) -> Throws<()> {
    thread::start(t, thread)
}

#[entry]
fn JVM_CurrentThread<'s>(t: &mut Thread<'s>) -> Option<Handle<'s>> {
    t.root_ref(t.record.current_thread.get())
}

#[entry]
fn JVM_CurrentCarrierThread<'s>(t: &mut Thread<'s>) -> Option<Handle<'s>> {
    t.object()
}

#[entry]
fn JVM_SetCurrentThread(t: &mut Thread, _carrier: usize, thread: Handle) {
    t.record.current_thread.set(thread.get(t).to_ref());
}

/// As with HotSpot's default policy on Linux, the scheduler is not told.
#[entry]
fn JVM_SetThreadPriority(t: &mut Thread, thread: Handle, priority: i32) {
    if let Some(holder) = jdk::Thread::holder.get(t, thread) {
        jdk::FieldHolder::priority.set(t, holder, priority);
    }
}

#[entry]
fn JVM_SetNativeThreadName(t: &mut Thread, thread: Handle, name: Handle) {
    if t.is_started_by_vm() && t.object().is_some_and(|current| current.is_same(thread)) {
        vibe_os::set_thread_name(&name.to_rust_string(t));
    }
}

pub extern "C" fn JVM_Yield(_: Env) {
    std::thread::yield_now();
}

#[entry]
fn JVM_SleepNanos(t: &mut Thread, _class: usize, nanos: i64) -> Throws<()> {
    let nanos = u64::try_from(nanos)
        .map_err(|_| t.throw(jdk::IllegalArgumentException, "nanosecond timeout value out of range"))?;
    t.sleep(Duration::from_nanos(nanos))
}

#[entry]
fn JVM_Interrupt(t: &mut Thread, thread: Handle) {
    thread::interrupt(t, thread);
}

#[entry]
fn JVM_HoldsLock(t: &mut Thread, _class: usize, object: Handle) -> bool {
    t.holds_lock(object)
}

#[entry]
fn JVM_GetAllThreads<'s>(t: &mut Thread<'s>) -> Throws<Handle<'s>> {
    let (class, threads) = (jdk::Thread.load(t)?, t.vm().threads.live_objects(t));
    let array = t.new_array_of(class, threads.len())?;
    threads.into_iter().enumerate().for_each(|(index, thread)| array.set_element(t, index, thread));
    Ok(array)
}

#[entry]
fn JVM_GetNextThreadIdOffset(t: &mut Thread) -> usize {
    t.vm().next_thread_id.as_ptr().expose_provenance()
}

#[entry]
fn JVM_ScopedValueCache<'s>(t: &mut Thread<'s>) -> Option<Handle<'s>> {
    t.root_ref(t.record.scoped_value_cache.get())
}

#[entry]
fn JVM_SetScopedValueCache(t: &mut Thread, _class: usize, cache: Option<Handle>) {
    t.record.scoped_value_cache.set(cache.map_or(Ref::NULL, |cache| cache.get(t).to_ref()));
}

/// The bindings are the first parameter of the innermost `runWith`.
#[entry]
fn JVM_FindScopedValueBindings<'s>(t: &mut Thread<'s>) -> Option<Handle<'s>> {
    let holders: [&[u8]; 2] = [b"java/lang/Thread", b"java/lang/ScopedValue$Carrier"];
    let binders =
        t.frames().filter(|frame| frame.method.name() == b"runWith" && holders.contains(&frame.method.class.name()));
    binders.filter_map(|frame| t.root_ref(frame.local_reference(1)?)).next()
}

/// Being passed to a native method is all that the value needs.
pub extern "C" fn JVM_EnsureMaterializedForStackWalk_func(_: Env) {}

pub extern "C" fn JVM_IsContinuationsSupported() -> u8 {
    false.into()
}

/// The natives are found by name instead.
pub extern "C" fn JVM_RegisterContinuationMethods(_: Env) {}

#[entry]
fn JVM_LatestUserDefinedLoader<'s>(t: &mut Thread<'s>) -> Option<Handle<'s>> {
    t.frames().map(|frame| frame.method.class.loader).find(|loader| !loader.is_privileged)?.object(t)
}
