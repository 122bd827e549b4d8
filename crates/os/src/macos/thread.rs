//! The calling thread: its stack, name and number.

use std::ops::Range;

use super::mach::for_each_thread;

/// The addresses that the calling thread's stack may use, without its guard.
pub fn current_stack() -> Range<usize> {
    // SAFETY: the calling thread exists.
    let (top, bytes) = unsafe {
        let thread = libc::pthread_self();
        (libc::pthread_get_stackaddr_np(thread).addr(), libc::pthread_get_stacksize_np(thread))
    };
    top - bytes..top
}

/// Names the calling thread for debuggers. The kernel keeps 63 bytes.
pub fn set_thread_name(name: &str) {
    let mut buffer = [0; 64];
    let len = name.floor_char_boundary(63);
    buffer[..len].copy_from_slice(&name.as_bytes()[..len]);
    // SAFETY: the buffer ends in a zero.
    unsafe { libc::pthread_setname_np(buffer.as_ptr().cast()) };
}

/// The kernel's number for the calling thread: the name of its port.
pub fn thread_id() -> u32 {
    // SAFETY: the calling thread exists.
    unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) }
}

/// Where the calling thread's `errno` is, for as long as it lives.
pub fn errno_address() -> usize {
    // SAFETY: the call takes no arguments.
    unsafe { libc::__error() }.expose_provenance()
}

/// Whether this process still has the thread that [`thread_id`] gave this number.
pub fn thread_exists(id: u64) -> bool {
    let mut exists = false;
    for_each_thread(|thread| exists |= u64::from(thread) == id);
    exists
}
