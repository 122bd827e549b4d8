//! `jdk.internal.perf.Perf`: counters that the JDK keeps. They are private to the process.

use crate::glue::Env;
use crate::jni::direct_buffer;
use crate::prelude::*;

#[entry]
fn create_long<'s>(
    t: &mut Thread<'s>,
    _perf: usize,
    _name: Handle,
    _variability: i32,
    _units: i32,
    value: i64,
) -> Throws<Handle<'s>> {
    counter_buffer(t, &value.to_ne_bytes())
}

#[entry]
fn create_byte_array<'s>(
    t: &mut Thread<'s>,
    _perf: usize,
    _name: Handle,
    _variability: i32,
    _units: i32,
    value: Handle,
    capacity: i32,
) -> Throws<Handle<'s>> {
    let mut bytes = value.get(t).bytes().to_vec();
    bytes.resize(t.array_length(capacity)?, 0);
    counter_buffer(t, &bytes)
}

/// A buffer over memory that lasts as long as the VM.
fn counter_buffer<'s>(t: &mut Thread<'s>, bytes: &[u8]) -> Throws<Handle<'s>> {
    let mut counters = t.vm().perf_counters.lock();
    counters.push(bytes.into());
    let address = counters.last_mut().map_or(0, |counter| counter.as_mut_ptr().expose_provenance());
    drop(counters);
    direct_buffer(t, address, bytes.len() as i64)
}

#[entry]
fn counter(t: &mut Thread) -> i64 {
    t.vm().uptime_nanos()
}

pub extern "C" fn frequency(_: Env) -> i64 {
    1_000_000_000
}

#[entry]
fn attach(t: &mut Thread) -> Throws<i64> {
    Err(t.throw(jdk::UnsupportedOperationException, "Perf.attach is not supported by VibeJVM"))
}
