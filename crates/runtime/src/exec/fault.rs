//! Turning a fault in mapped memory into an `InternalError`. Only `Unsafe` reaches such memory.

use std::sync::atomic::Ordering::Relaxed;

use vibe_contract::thread::RUNNING;
use vibe_os::Fault;

use super::code::Running;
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
    let Some((stub, return_address)) = trap_address(thread, fault) else { return false };
    // SAFETY: the compiler has recorded a trap there, which throws, and finds the registers as the access did.
    unsafe { fault.call(stub, return_address) };
    true
}

/// The stub of the trap for the access that faulted and where it returns to, if that is compiled code's.
fn trap_address(thread: &ThreadData, fault: &mut Fault) -> Option<(usize, usize)> {
    let pc = Some(fault.pc()).filter(|&pc| thread.shared_vm().is_generated_code(pc))?;
    // SAFETY: this is the current thread, and generated code has a frame wherever it reaches outside the VM.
    let (start, offset) =
        match unsafe { thread.walk_from(fault.frame_pointer()).next()?.method.get().running_code().running_at(pc)? } {
            Running::Baseline(code) => {
                (code.machine.address, code.metadata.fault_trap((pc - code.machine.address) as u32)?)
            }
            Running::Optimized(code) => {
                let offset = code.metadata.fault_trap((pc - code.machine.address) as u32)?;
                return Some((thread.record.entries.stubs.optimized_trap, code.machine.address + offset as usize));
            }
        };
    Some((thread.record.entries.stubs.trap, start + offset as usize))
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

    pub(crate) fn throw_memory_fault(&mut self) -> Thrown {
        self.throw(jdk::InternalError, "a fault occurred in an unsafe memory access operation")
    }
}
