//! Turning a fault in mapped memory into an `InternalError`. Only `Unsafe` reaches such memory.

use std::sync::atomic::Ordering::Relaxed;

use vibe_contract::thread::RUNNING;
use vibe_os::Fault;

use crate::{Thread, ThreadData, Thrown, Throws, jdk};

/// Runs in the signal handler. Tells whether the thread can go on.
pub(crate) fn recover(fault: &mut Fault) -> bool {
    // SAFETY: an attached thread's record stays valid.
    let thread = unsafe { ThreadData::current().as_ref() };
    let Some(thread) = thread.filter(|thread| thread.record.state.load(Relaxed) == RUNNING) else { return false };
    // SAFETY: a handler runs on the thread that faulted.
    if unsafe { thread.fault_guard.abandon(fault) } {
        return true;
    }
    let Some(return_address) = trap_address(thread, fault) else { return false };
    // SAFETY: the compiler has recorded a trap there, which throws, and so needs none of the registers.
    unsafe { fault.call(thread.record.entries.stubs.trap, return_address) };
    true
}

/// Where the trap for the access that faulted returns to, if that is compiled code's.
fn trap_address(thread: &ThreadData, fault: &mut Fault) -> Option<usize> {
    let pc = Some(fault.pc()).filter(|&pc| thread.shared_vm().compiler.space.contains(pc))?;
    // SAFETY: this is the current thread, and generated code has a frame wherever it reaches outside the VM.
    let code = unsafe { thread.walk_from(fault.frame_pointer(), pc) }.next()?.code();
    let offset = pc.checked_sub(code.address).filter(|&offset| offset < code.size)?;
    Some(code.address + code.metadata.fault_trap(offset as u32)? as usize)
}

impl Thread<'_> {
    /// Runs code that reads or writes memory which may be a file's.
    ///
    /// # Safety
    /// `access` may be dropped half way: it owns nothing and takes no lock.
    #[inline]
    pub unsafe fn access_mapped(&mut self, access: impl Fn()) -> Throws<()> {
        // SAFETY: the caller's promise, and the guard is this thread's.
        if unsafe { self.fault_guard.run(access) } { Ok(()) } else { Err(self.throw_memory_fault()) }
    }

    pub(super) fn throw_memory_fault(&mut self) -> Thrown {
        self.throw(jdk::InternalError, "a fault occurred in an unsafe memory access operation")
    }
}
