//! Stack traces, `StackWalker` and thread dumps.

use vibe_runtime::stack::{self, Batch};
use vibe_runtime::{exception, null_message};

use crate::prelude::*;

/// Backs `Throwable.fillInStackTrace`.
#[entry]
fn JVM_FillInStackTrace(t: &mut Thread, throwable: Handle) -> Throws<()> {
    exception::fill_in_stack_trace(t, throwable)
}

/// Backs `Throwable.getStackTrace`.
#[entry]
fn JVM_InitStackTraceElementArray(t: &mut Thread, elements: Handle, backtrace: Handle, _depth: i32) -> Throws<()> {
    stack::fill_elements(t, elements, backtrace)
}

/// Backs `StackFrame.toStackTraceElement`.
#[entry]
fn JVM_InitStackTraceElement(t: &mut Thread, element: Handle, frame: Handle) -> Throws<()> {
    stack::fill_element(t, element, stack::entry_of(t, frame))
}

/// Backs `NullPointerException.getMessage`.
#[entry]
fn JVM_GetExtendedNPEMessage<'s>(t: &mut Thread<'s>, exception: Handle) -> Throws<Option<Handle<'s>>> {
    let message = t.vm().options.helpful_null_messages.then(|| null_message::explain(t, exception)).flatten();
    message.map(|message| t.new_string(&message)).transpose()
}

/// Backs `StackWalker.walk`. There are no continuations, so a walk is always of the thread's whole stack.
#[entry]
fn JVM_CallStackWalk<'s>(
    t: &mut Thread<'s>,
    walker: Handle,
    mode: i32,
    skip: i32,
    _scope: Option<Handle>,
    _continuation: Option<Handle>,
    end: i32,
    start: i32,
    buffer: Handle,
) -> Throws<Option<Handle<'s>>> {
    stack::start_walk(t, walker, skip, Batch { mode, buffer, start, end })
}

/// Backs `AbstractStackWalker.fetchStackFrames`.
#[entry]
fn JVM_MoreStackWalk(
    t: &mut Thread,
    _walker: Handle,
    mode: i32,
    anchor: i64,
    _last_count: i32,
    end: i32,
    start: i32,
    buffer: Handle,
) -> Throws<i32> {
    stack::continue_walk(t, anchor, Batch { mode, buffer, start, end })
}

/// Backs `StackFrame.getMethodName` and `getMethodType`.
#[entry]
fn JVM_ExpandStackFrameInfo<'s>(t: &mut Thread<'s>, frame: Handle<'s>) -> Throws<()> {
    stack::expand_frame(t, frame)
}

/// Backs `Thread.getStackTrace` for another thread.
#[entry]
fn JVM_GetStackTrace<'s>(t: &mut Thread<'s>, thread: Handle) -> Throws<Option<Handle<'s>>> {
    stack::trace_of_thread(t, thread)
}

/// Backs `Thread.getAllStackTraces`.
#[entry]
fn JVM_DumpThreads<'s>(t: &mut Thread<'s>, _: Option<Handle>, threads: Handle) -> Throws<Handle<'s>> {
    stack::traces_of_threads(t, threads)
}

/// Backs `ThreadSnapshot.of`, for thread dumps.
#[entry]
fn JVM_CreateThreadSnapshot<'s>(t: &mut Thread<'s>, thread: Handle) -> Throws<Option<Handle<'s>>> {
    stack::snapshot_thread(t, thread)
}
