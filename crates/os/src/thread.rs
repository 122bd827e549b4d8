//! Native threads: their stacks, names and processors.

use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;

use crate::memory::{page_size, resource_limit};

type Body = Box<dyn FnOnce() + Send>;

/// What the first thread is taken to have when its stack may grow without limit.
const UNLIMITED_STACK_BYTES: usize = 8 << 20;

/// Starts a detached thread. Unlike `std::thread`, it sets up no thread-local destructors or signal stack.
pub fn spawn_thread(stack_bytes: usize, body: Body) -> io::Result<()> {
    extern "C" fn run(body: *mut c_void) -> *mut c_void {
        // SAFETY: this thread alone was handed the box.
        let body = *unsafe { Box::from_raw(body.cast::<Body>()) };
        body();
        std::ptr::null_mut()
    }

    let stack_bytes = stack_bytes.max(libc::PTHREAD_STACK_MIN).checked_next_multiple_of(page_size());
    let stack_bytes = stack_bytes.ok_or(io::ErrorKind::InvalidInput)?;
    let body = Box::into_raw(Box::new(body));
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: the attributes are initialised before use, and the box is taken back only if no thread got it.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setdetachstate(attributes.as_mut_ptr(), libc::PTHREAD_CREATE_DETACHED);
        let mut error = libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), stack_bytes);
        if error == 0 {
            error = libc::pthread_create(thread.as_mut_ptr(), attributes.as_ptr(), run, body.cast());
        }
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        if error != 0 {
            drop(Box::from_raw(body));
            return Err(io::Error::from_raw_os_error(error));
        }
    }
    Ok(())
}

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
    #[cfg(not(target_os = "macos"))]
    use libc::__errno_location as location;
    #[cfg(target_os = "macos")]
    use libc::__error as location;
    // SAFETY: the call takes no arguments.
    unsafe { location() }.expose_provenance()
}

/// A set of processors, with room for as many as Linux supports.
pub(crate) struct Affinity([u64; 128]);

impl Affinity {
    /// Where the calling thread may run; empty if the kernel will not say.
    pub fn current() -> Affinity {
        Self::of(0)
    }

    /// Where the process's first thread may run, whatever the calling thread has been bound to since.
    pub fn of_process() -> Affinity {
        Self::of(std::process::id() as libc::pid_t)
    }

    fn of(thread: libc::pid_t) -> Affinity {
        let mut set = Affinity([0; _]);
        // SAFETY: the set is writable for the size given.
        unsafe { libc::sched_getaffinity(thread, size_of::<Affinity>(), set.0.as_mut_ptr().cast()) };
        set
    }

    pub fn everywhere() -> Affinity {
        Affinity([u64::MAX; _])
    }

    pub fn only(processor: usize) -> Affinity {
        let mut set = Affinity([0; _]);
        set.0[processor / 64] = 1 << (processor % 64);
        set
    }

    /// Moves the calling thread there, and tells whether that worked.
    pub fn apply(&self) -> bool {
        // SAFETY: the set is readable for the size given.
        unsafe { libc::sched_setaffinity(0, size_of::<Affinity>(), self.0.as_ptr().cast()) == 0 }
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn processors(self) -> impl Iterator<Item = usize> {
        (0..self.0.len() * 64).filter(move |processor| self.0[processor / 64] >> (processor % 64) & 1 != 0)
    }
}

/// Whether this process still has the thread that [`thread_id`](crate::thread_id) gave this number.
pub fn thread_exists(id: u64) -> bool {
    // SAFETY: signal 0 is only a check.
    unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), id, 0) == 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_gets_its_stack_and_name() {
        let (sender, receiver) = std::sync::mpsc::channel();
        let body = move || {
            set_thread_name("fourteen bytesé and more");
            let name = std::fs::read_to_string("/proc/thread-self/comm").unwrap();
            sender.send((current_stack(), &raw const name as usize, name)).unwrap();
        };
        spawn_thread(3 << 20, Box::new(body)).unwrap();
        let (stack, local, name) = receiver.recv().unwrap();
        assert!(stack.contains(&local) && stack.len() >= 3 << 20);
        assert_eq!(name, "fourteen bytes\n");
    }

    #[test]
    fn an_impossible_stack_is_an_error() {
        assert!(spawn_thread(1 << 60, Box::new(|| ())).is_err());
    }
}
