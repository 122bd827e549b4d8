//! The stack's limit, and the reserve below it in which the VM and native code work.

use std::sync::atomic::Ordering::Relaxed;

use vibe_classfile::VmAnnotations;

use super::ThreadData;
use crate::{Thread, Throws};

/// Added to the size of the stacks that we make, and taken from that of others.
pub const RESERVE_BYTES: usize = 160 << 10;
/// The least reserve, for a small stack that a host made.
const LEAST_RESERVE_BYTES: usize = 96 << 10;
/// How far Java code may run into the reserve when it must not be cut short.
const GRACE_BYTES: usize = 32 << 10;
/// How many frames may lie above a `@ReservedStackAccess` method and share its grace.
const RESERVED_FRAMES: usize = 32;

#[inline(always)]
fn stack_pointer() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

impl ThreadData {
    /// Sets the limit from the calling thread's stack.
    pub(super) fn claim_stack(&self) {
        let stack = vibe_os::current_stack();
        let reserve = (stack.len() / 2).clamp(LEAST_RESERVE_BYTES, RESERVE_BYTES).min(stack.len() * 3 / 4);
        self.stack_end.store(stack.start + reserve, Relaxed);
        self.set_overflow_limit(stack.start + reserve);
    }

    fn set_overflow_limit(&self, limit: usize) {
        self.vm.threads.set_overflow_limit(self, limit);
    }
}

impl Thread<'_> {
    /// For Rust code that recurses over its input.
    #[inline]
    pub fn check_stack(&mut self) -> Throws<()> {
        if stack_pointer() < self.record.overflow_limit.load(Relaxed) {
            Err(self.throw_stack_overflow())
        } else {
            Ok(())
        }
    }

    /// Like [`Thread::check_stack`], where failing would do lasting harm, so that only a very deep recursion does.
    pub(crate) fn check_stack_leniently(&mut self) -> Throws<()> {
        if stack_pointer() < self.stack_end.load(Relaxed) - GRACE_BYTES {
            Err(self.throw_stack_overflow())
        } else {
            Ok(())
        }
    }

    /// Decides on compiled code whose stack pointer may be below the limit.
    pub(crate) fn check_frame(&mut self, stack_pointer: usize) -> Throws<()> {
        if stack_pointer >= self.record.overflow_limit.load(Relaxed) {
            return Ok(());
        }
        let is_reserved =
            |frame: crate::exec::Frame| frame.method.annotations.contains(VmAnnotations::RESERVED_STACK_ACCESS);
        if !self.is_ending()
            && stack_pointer >= self.stack_end.load(Relaxed) - GRACE_BYTES
            && self.frames().take(RESERVED_FRAMES).any(is_reserved)
        {
            return Ok(());
        }
        Err(self.throw_stack_overflow())
    }

    /// Lets `body` call Java even if the stack has just overflowed.
    pub(crate) fn with_grace<R>(&mut self, body: impl FnOnce(&mut Self) -> R) -> R {
        let limit = self.record.overflow_limit.load(Relaxed);
        self.set_overflow_limit(self.stack_end.load(Relaxed) - GRACE_BYTES);
        let result = body(self);
        self.set_overflow_limit(limit);
        result
    }
}
