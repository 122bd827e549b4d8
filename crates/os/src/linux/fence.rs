//! A memory barrier that one thread runs on behalf of all the others.

use std::ffi::c_int;
use std::sync::atomic::{Ordering::SeqCst, fence};

use libc::{
    MEMBARRIER_CMD_PRIVATE_EXPEDITED, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE,
    MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE,
};

use super::affinity::Affinity;

/// The kernel remembers whether the process has registered for `membarrier`, so this holds no state.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Fence;

impl Fence {
    pub fn new() -> Fence {
        Fence
    }

    /// Returns once every thread of the process has passed a full memory barrier.
    pub fn on_all_threads(&self) {
        interrupt_threads(MEMBARRIER_CMD_PRIVATE_EXPEDITED, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    }

    /// Returns once every thread has also discarded the instructions that it had fetched.
    pub fn resynchronize_instructions(&self) {
        interrupt_threads(
            MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE,
            MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE,
        );
    }
}

fn interrupt_threads(command: c_int, registration: c_int) {
    if !(membarrier(command) || membarrier(registration) && membarrier(command)) {
        visit_every_processor();
    }
}

fn membarrier(command: c_int) -> bool {
    // SAFETY: the call takes no pointers.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

/// Running on a processor switches out the thread that was there, and a context switch is a full barrier.
/// The better-known trick of changing a page's protection interrupts nobody where TLB flushes are broadcast.
fn visit_every_processor() {
    fence(SeqCst);
    let original = Affinity::current();
    // The kernel cuts this down to the processors that any of our threads may use.
    assert!(Affinity::everywhere().apply(), "neither membarrier nor sched_setaffinity is allowed");
    for processor in Affinity::current().processors() {
        Affinity::only(processor).apply();
    }
    original.apply();
    fence(SeqCst);
}

/// Registering takes microseconds while a process has one thread, and waits for a grace period of the kernel,
/// around ten milliseconds, once it has two. The launcher still has only one when it loads this library.
#[used]
#[unsafe(link_section = ".init_array")]
static REGISTER_ON_LOAD: extern "C" fn() = register_if_single_threaded;

extern "C" fn register_if_single_threaded() {
    // SAFETY: where glibc has this symbol, it is a byte that programs may read.
    let single_threaded = unsafe {
        let flag = libc::dlsym(libc::RTLD_DEFAULT, c"__libc_single_threaded".as_ptr());
        flag.cast::<u8>().as_ref().is_some_and(|&flag| flag != 0)
    };
    if single_threaded {
        membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
        if cfg!(target_arch = "aarch64") {
            membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loading_registers_the_process() {
        if membarrier(libc::MEMBARRIER_CMD_GLOBAL) && cfg!(target_arch = "x86_64") {
            assert!(membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
        }
        Fence::new().on_all_threads();
    }

    #[test]
    fn the_fallback_restores_the_affinity() {
        let first = Affinity::current().processors().next().unwrap();
        assert!(Affinity::only(first).apply());
        visit_every_processor();
        assert_eq!(Affinity::current().processors().collect::<Vec<_>>(), [first]);
    }
}
