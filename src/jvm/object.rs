//! `Object`, `String`, `System.arraycopy` and `java.lang.ref`.

use std::time::Duration;

use vibe_contract::jdk::REFERENCE_REFERENT;
use vibe_runtime::{gc, object};

use crate::glue::Env;
use crate::prelude::*;

#[entry]
fn JVM_IHashCode(t: &mut Thread, object: Option<Handle>) -> i32 {
    object.map_or(0, |object| t.identity_hash(object))
}

#[entry]
fn JVM_Clone<'s>(t: &mut Thread<'s>, object: Handle) -> Throws<Handle<'s>> {
    t.clone_object(object)
}

#[entry]
fn JVM_MonitorWait(t: &mut Thread, object: Handle, millis: i64) -> Throws<()> {
    let millis =
        u64::try_from(millis).map_err(|_| t.throw(jdk::IllegalArgumentException, "timeout value is negative"))?;
    t.wait(object, (millis != 0).then(|| Duration::from_millis(millis)))
}

#[entry]
fn JVM_MonitorNotify(t: &mut Thread, object: Handle) -> Throws<()> {
    t.notify(object, false)
}

#[entry]
fn JVM_MonitorNotifyAll(t: &mut Thread, object: Handle) -> Throws<()> {
    t.notify(object, true)
}

#[entry]
fn JVM_InternString<'s>(t: &mut Thread<'s>, string: Option<Handle>) -> Option<Handle<'s>> {
    string.map(|string| t.intern(string))
}

#[entry]
fn JVM_ArrayCopy(
    t: &mut Thread,
    _class: usize,
    source: Handle,
    from: i32,
    target: Handle,
    to: i32,
    count: i32,
) -> Throws<()> {
    object::copy_array(t, source, from, target, to, count)
}

#[entry]
fn JVM_ReferenceGet<'s>(t: &mut Thread<'s>, reference: Handle) -> Option<Handle<'s>> {
    reference.get(t).reference(REFERENCE_REFERENT).map(|referent| t.root(referent))
}

#[entry]
fn JVM_ReferenceRefersTo(t: &mut Thread, reference: Handle, object: Option<Handle>) -> bool {
    reference.get(t).reference(REFERENCE_REFERENT) == object.map(|object| object.get(t))
}

pub use JVM_ReferenceRefersTo as JVM_PhantomReferenceRefersTo;

#[entry]
fn JVM_ReferenceClear(t: &mut Thread, reference: Handle) {
    reference.get(t).set_reference(REFERENCE_REFERENT, None);
}

#[entry]
fn JVM_HasReferencePendingList(t: &mut Thread) -> bool {
    t.vm().heap.has_pending_references()
}

#[entry]
fn JVM_WaitForReferencePendingList(t: &mut Thread) {
    gc::await_pending_references(t);
}

#[entry]
fn JVM_GetAndClearReferencePendingList<'s>(t: &mut Thread<'s>) -> Option<Handle<'s>> {
    gc::take_pending_references(t)
}

#[entry]
fn JVM_IsFinalizationEnabled(t: &mut Thread) -> bool {
    t.vm().options.finalization
}

/// A notice for statistics that we do not keep.
pub extern "C" fn JVM_ReportFinalizationComplete(_: Env, _object: usize) {}
