//! `System`, `Runtime` and signals: the process and the machine.

use std::ffi::CString;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use vibe_runtime::{gc, properties, signals};

use crate::glue::{Env, JObject};
use crate::prelude::*;

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub extern "C" fn JVM_CurrentTimeMillis() -> i64 {
    since_epoch().as_millis() as i64
}

pub extern "C" fn JVM_NanoTime() -> i64 {
    vibe_os::monotonic_nanos()
}

/// Nanoseconds from `seconds` after the epoch to now, or -1 if that is 2³² seconds or more either way.
pub extern "C" fn JVM_GetNanoTimeAdjustment(_: Env, _class: usize, seconds: i64) -> i64 {
    let now = since_epoch();
    let difference =
        (now.as_secs() as i64).checked_sub(seconds).filter(|difference| difference.unsigned_abs() < 1 << 32);
    difference.map_or(-1, |difference| difference * 1_000_000_000 + i64::from(now.subsec_nanos()))
}

/// A string from bytes in the platform's encoding, which libjava knows.
fn platform_string<'s>(t: &mut Thread<'s>, bytes: &[u8]) -> Throws<Option<Handle<'s>>> {
    if bytes.is_ascii() {
        return t.new_string_from_mutf8(bytes).map(Some);
    }
    let function =
        t.vm().libraries.symbol("java", "JNU_NewStringPlatform").map_err(|error| t.throw(jdk::InternalError, error))?;
    let (env, text) = (Env(t.data()), CString::new(bytes).unwrap_or_default());
    // SAFETY: this is the function's type, and it returns a local reference.
    unsafe {
        let function = std::mem::transmute::<usize, unsafe extern "C" fn(Env, *const c_char) -> JObject>(function);
        let string = t.in_native(|| function(env, text.as_ptr()));
        t.check_exception().map(|()| Handle::from_jni(t, string))
    }
}

fn platform_strings<'s>(t: &mut Thread<'s>, texts: &[Vec<u8>]) -> Throws<Handle<'s>> {
    let string = jdk::String.load(t)?;
    t.collect_array(string, texts, |t, text| platform_string(t, text))
}

/// Keys and values in turn.
#[entry]
fn JVM_GetProperties<'s>(t: &mut Thread<'s>) -> Throws<Handle<'s>> {
    let properties: Vec<Vec<u8>> = properties::initial(t)?.into_iter().flat_map(<[_; 2]>::from).collect();
    platform_strings(t, &properties)
}

#[entry]
fn JVM_GetVmArguments<'s>(t: &mut Thread<'s>) -> Throws<Handle<'s>> {
    platform_strings(t, &t.vm().options.input_arguments)
}

#[entry]
fn JVM_GetTemporaryDirectory<'s>(t: &mut Thread<'s>) -> Throws<Handle<'s>> {
    t.new_string("/tmp")
}

/// There is nothing to write out before the process ends.
pub extern "C" fn JVM_BeforeHalt() {}

#[entry(no_env)]
fn JVM_Halt(t: &mut Thread, status: i32) {
    t.vm().tiers.report_at_exit(t.vm());
    vibe_runtime::cache::save(t);
    t.vm().threads.freeze_others(t);
    crate::host::exit(status);
}

#[entry(no_env)]
fn JVM_GC(t: &mut Thread) {
    if !t.vm().options.disable_explicit_gc {
        gc::collect_fully(t);
    }
}

#[entry(no_env)]
fn JVM_MaxObjectInspectionAge(t: &mut Thread) -> i64 {
    (t.vm().uptime_nanos() - t.vm().collector.last_full_nanos.load(Ordering::Relaxed)) / 1_000_000
}

#[entry(no_env)]
fn JVM_TotalMemory(t: &mut Thread) -> usize {
    t.vm().heap.committed_bytes()
}

#[entry(no_env)]
fn JVM_FreeMemory(t: &mut Thread) -> usize {
    t.vm().heap.committed_bytes().saturating_sub(t.vm().heap.used_bytes())
}

#[entry(no_env)]
fn JVM_MaxMemory(t: &mut Thread) -> usize {
    t.vm().heap.max_bytes()
}

#[entry(no_env)]
fn JVM_ActiveProcessorCount(t: &mut Thread) -> i32 {
    t.vm().options.processors as i32
}

#[entry(no_env)]
fn JVM_IsUseContainerSupport(t: &mut Thread) -> bool {
    t.vm().options.use_container_support
}

#[entry(no_env)]
fn JVM_IsContainerized(t: &mut Thread) -> bool {
    t.vm().options.use_container_support && vibe_os::is_containerized()
}

pub extern "C" fn JVM_IsStaticallyLinked() -> u8 {
    false.into()
}

pub extern "C" fn JVM_IsForeignLinkerSupported() -> u8 {
    true.into()
}

pub extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> u8 {
    crate::jni::is_supported(version).into()
}

#[entry(no_env)]
fn JVM_FindSignal(_: &mut Thread, name: &CStr) -> i32 {
    vibe_os::signals::number_of(&name.to_string_lossy()).unwrap_or(-1)
}

#[entry(no_env)]
fn JVM_RegisterSignal(t: &mut Thread, signal: i32, handler: usize) -> usize {
    // SAFETY: the JDK passes one of the special values, or a handler that an earlier call returned.
    unsafe { signals::register(t.vm(), signal, handler) }.unwrap_or(usize::MAX)
}

#[entry(no_env)]
fn JVM_RaiseSignal(t: &mut Thread, signal: i32) -> bool {
    signals::raise(t.vm(), signal)
}
