//! A memory barrier that one thread runs on behalf of all the others.

use std::sync::atomic::{Ordering::SeqCst, fence};

use super::mach::for_each_thread;

unsafe extern "C" {
    fn thread_get_register_pointer_values(
        thread: libc::thread_t,
        stack_pointer: *mut usize,
        count: *mut usize,
        values: *mut usize,
    ) -> libc::kern_return_t;
}

#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Fence;

impl Fence {
    pub fn new() -> Fence {
        Fence
    }

    /// Returns once every thread of the process has passed a full memory barrier.
    pub fn on_all_threads(&self) {
        fence(SeqCst);
        // To read a thread's registers, the kernel takes it off its processor.
        for_each_thread(|thread| {
            let mut values = [0; 128];
            let (mut stack_pointer, mut count) = (0, values.len());
            // SAFETY: there is room for `count` values. A thread that has ended gives an error, and needs no barrier.
            unsafe { thread_get_register_pointer_values(thread, &mut stack_pointer, &mut count, values.as_mut_ptr()) };
        });
        fence(SeqCst);
    }

    /// Returns once every thread has also discarded the instructions that it had fetched.
    pub fn resynchronize_instructions(&self) {
        // A return from the kernel does that.
        self.on_all_threads();
    }
}
