//! The calling thread: its stack, name and number.

use std::mem::MaybeUninit;
use std::ops::Range;

use crate::memory::{page_size, resource_limit};

/// What the first thread is taken to have when its stack may grow without limit.
const UNLIMITED_STACK_BYTES: usize = 8 << 20;

/// The addresses that the calling thread's stack may use, without its guard.
pub fn current_stack() -> Range<usize> {
    let (mut attributes, mut low, mut bytes) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are used only if they were initialised.
    let is_first_thread = unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut bytes);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
        thread_id() == std::process::id()
    };
    let stack = low as usize..low as usize + bytes;
    if !is_first_thread {
        return stack;
    }
    let limit = resource_limit(libc::RLIMIT_STACK).map_or(UNLIMITED_STACK_BYTES, |limit| limit as usize);
    if stack.is_empty() {
        // glibc needs /proc to find this stack. Without it, assume that half of the limit is left.
        let here = (&raw const bytes as usize).next_multiple_of(page_size());
        return here - limit / 2..here;
    }
    stack.end - bytes.min(limit)..stack.end
}

/// Names the calling thread for `top` and debuggers. The kernel keeps 15 bytes.
pub fn set_thread_name(name: &str) {
    let mut buffer = [0; 16];
    let len = name.floor_char_boundary(15);
    buffer[..len].copy_from_slice(&name.as_bytes()[..len]);
    // SAFETY: the buffer ends in a zero.
    unsafe { libc::prctl(libc::PR_SET_NAME, buffer.as_ptr()) };
}

/// The kernel's number for the calling thread.
pub fn thread_id() -> u32 {
    // SAFETY: the call takes no arguments.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// Where the calling thread's `errno` is, for as long as it lives.
pub fn errno_address() -> usize {
    // SAFETY: the call takes no arguments.
    unsafe { libc::__errno_location() }.expose_provenance()
}

/// Whether this process still has the thread that [`thread_id`](crate::thread_id) gave this number.
pub fn thread_exists(id: u64) -> bool {
    // SAFETY: signal 0 is only a check.
    unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), id, 0) == 0 }
}
