//! References, exceptions, monitors and direct buffers.

use vibe_contract::thread::HANDLE_TAG_MASK;
use vibe_runtime::exception::TraceEntry;
use vibe_runtime::meta::Meta;
use vibe_runtime::object::{GLOBAL_TAG, Globals, WEAK_TAG};

use super::{JNI_ERR, JNI_OK, JNI_VERSION_24};
use crate::glue::{Env, JObject};
use crate::invocation::{JAVA_VM, JavaVm};
use crate::prelude::*;

/// The most local references that one may ask room for, as in HotSpot. More may be made all the same.
const MOST_LOCAL_CAPACITY: i32 = 65536;

fn status(result: Throws<()>) -> i32 {
    if result.is_ok() { JNI_OK } else { JNI_ERR }
}

pub extern "C" fn get_version(_: Env) -> i32 {
    JNI_VERSION_24
}

pub unsafe extern "C" fn get_java_vm(_: Env, vm: *mut *const JavaVm) -> i32 {
    // SAFETY: JNI requires a valid pointer.
    unsafe { *vm = &JAVA_VM };
    JNI_OK
}

#[entry]
fn throw(t: &mut Thread, exception: Handle) -> i32 {
    t.throw_object(exception);
    JNI_OK
}

#[entry]
fn throw_new(t: &mut Thread, class: ClassRef, message: Option<&CStr>) -> i32 {
    let message = message.map(|message| t.new_string_from_mutf8(message.to_bytes())).transpose();
    status(message.map(|message| _ = t.throw_new(class, message, None)))
}

#[entry(keep_exception)]
fn exception_occurred<'s>(t: &mut Thread<'s>) -> Option<Handle<'s>> {
    t.pending_exception()
}

pub unsafe extern "C" fn exception_check(env: Env) -> u8 {
    // SAFETY: JNI requires the calling thread's environment. A collection never makes the slot null, or not null.
    unsafe { &*env.0 }.record.pending_exception.get().0.min(1) as u8
}

#[entry(keep_exception)]
fn exception_describe(t: &mut Thread) {
    t.describe_exception();
}

#[entry(keep_exception)]
fn exception_clear(t: &mut Thread) {
    t.clear_exception();
}

/// Prints a line, and the Java frames that led to the native code.
pub fn report(t: &Thread, line: std::fmt::Arguments) {
    t.vm().print(line);
    t.frames()
        .filter(|frame| !frame.method.is_hidden())
        .for_each(|frame| t.vm().print(format_args!("\tat {}", TraceEntry::of(&frame))));
}

#[entry]
fn fatal_error(t: &mut Thread, message: &CStr) {
    report(t, format_args!("FATAL ERROR in native method: {}", message.to_string_lossy()));
    crate::host::abort();
}

pub extern "C" fn ensure_local_capacity(_: Env, capacity: i32) -> i32 {
    if (0..=MOST_LOCAL_CAPACITY).contains(&capacity) { JNI_OK } else { JNI_ERR }
}

#[entry(keep_exception)]
fn push_local_frame(t: &mut Thread, capacity: i32) -> i32 {
    if !(0..=MOST_LOCAL_CAPACITY).contains(&capacity) {
        return JNI_ERR;
    }
    t.push_local_frame();
    JNI_OK
}

#[entry(keep_exception)]
fn pop_local_frame<'s>(t: &mut Thread<'s>, result: Option<Handle<'s>>) -> Option<Handle<'s>> {
    t.pop_local_frame(result)
}

#[entry]
fn new_local_ref<'s>(_: &mut Thread<'s>, object: Option<Handle<'s>>) -> Option<Handle<'s>> {
    object
}

#[entry(keep_exception)]
fn delete_local_ref(t: &mut Thread, reference: JObject) {
    t.delete_local(reference);
}

fn add_global(t: &Thread, globals: &Globals, tag: usize, object: Option<Handle>) -> JObject {
    object.map_or(0, |object| globals.add(object.get(t)).address() | tag)
}

fn remove_global(globals: &Globals, tag: usize, reference: JObject) {
    // SAFETY: JNI requires a reference that has not been deleted.
    let slot = unsafe { Meta::from_address(reference & !HANDLE_TAG_MASK) };
    if let Some(slot) = slot.filter(|_| reference & HANDLE_TAG_MASK == tag) {
        globals.remove(slot);
    }
}

#[entry]
fn new_global_ref(t: &mut Thread, object: Option<Handle>) -> JObject {
    add_global(t, &t.vm().globals, GLOBAL_TAG, object)
}

#[entry]
fn delete_global_ref(t: &mut Thread, reference: JObject) {
    remove_global(&t.vm().globals, GLOBAL_TAG, reference);
}

#[entry]
fn new_weak_global_ref(t: &mut Thread, object: Option<Handle>) -> JObject {
    add_global(t, &t.vm().weak_globals, WEAK_TAG, object)
}

#[entry]
fn delete_weak_global_ref(t: &mut Thread, reference: JObject) {
    remove_global(&t.vm().weak_globals, WEAK_TAG, reference);
}

/// Invalid, local, global or weak global, in that order.
pub extern "C" fn get_object_ref_type(_: Env, reference: JObject) -> i32 {
    match reference & HANDLE_TAG_MASK {
        GLOBAL_TAG => 2,
        WEAK_TAG => 3,
        tag => (tag == 0 && reference != 0).into(),
    }
}

#[entry]
fn is_same_object(t: &mut Thread, first: Option<Handle>, second: Option<Handle>) -> bool {
    first.map(|first| first.get(t)) == second.map(|second| second.get(t))
}

#[entry]
fn monitor_enter(t: &mut Thread, object: Option<Handle>) -> i32 {
    status(t.non_null(object).map(|object| t.monitor_enter(object)))
}

#[entry]
fn monitor_exit(t: &mut Thread, object: Option<Handle>) -> i32 {
    status(t.non_null(object).and_then(|object| t.monitor_exit(object)))
}

#[entry]
fn is_virtual_thread(t: &mut Thread, object: Option<Handle>) -> bool {
    object.is_some_and(|object| jdk::BaseVirtualThread.is_instance(t, object))
}

pub fn direct_buffer<'s>(t: &mut Thread<'s>, address: usize, capacity: i64) -> Throws<Handle<'s>> {
    jdk::DirectByteBuffer.construct(t, "(JJ)V", &[(address as i64).into(), capacity.into()])
}

#[entry]
fn new_direct_byte_buffer<'s>(t: &mut Thread<'s>, address: usize, capacity: i64) -> Throws<Handle<'s>> {
    direct_buffer(t, address, capacity)
}

#[entry]
fn get_direct_buffer_address(t: &mut Thread, buffer: Option<Handle>) -> i64 {
    buffer
        .filter(|&buffer| jdk::DirectBuffer.is_instance(t, buffer))
        .map_or(0, |buffer| jdk::Buffer::address.get(t, buffer))
}

#[entry]
fn get_direct_buffer_capacity(t: &mut Thread, buffer: Option<Handle>) -> i64 {
    let buffer = buffer.filter(|&buffer| jdk::DirectBuffer.is_instance(t, buffer));
    buffer.map_or(-1, |buffer| jdk::Buffer::capacity.get(t, buffer).into())
}
