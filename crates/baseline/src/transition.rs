//! How a thread leaves Java code for a C function, and comes back.

use vibe_classfile::Kind;
use vibe_contract::thread::{RUNNING, SAFE};
use vibe_masm::{Condition, Label, MacroAssembler, Ordering, POINTER};

use crate::layout::in_thread;

/// Lets the collector run, and walk from the current frame. Changes none of C's arguments.
pub fn become_safe<M: MacroAssembler>(masm: &mut M) {
    masm.store(POINTER, in_thread!(exit_frame), M::FRAME);
    masm.store_ordered(Ordering::Release, Kind::Int, in_thread!(state), i64::from(SAFE).into());
}

/// Branches on how the stack pointer compares with the limit: below it, the thread must [`wait`].
pub fn become_running<M: MacroAssembler>(masm: &mut M, condition: Condition, target: Label) {
    let limit = M::SCRATCH[0];
    masm.store(Kind::Int, in_thread!(state), i64::from(RUNNING));
    masm.load_acquire(POINTER, limit, in_thread!(stack_limit));
    masm.branch(condition, POINTER, M::STACK, limit, target);
}

/// Waits out whatever stopped the other threads. It is a call.
pub fn wait<M: MacroAssembler>(masm: &mut M) {
    masm.mov(POINTER, M::C_ARGUMENTS[0], M::THREAD);
    masm.call(in_thread!(entries.return_from_native));
}
