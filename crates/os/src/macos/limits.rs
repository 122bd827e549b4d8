//! How much memory and how many processors the process may use. This system has no containers.

use crate::page_size;

pub fn available_memory(_use_container: bool) -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    pages as u64 * page_size() as u64
}

pub fn processor_count(_use_container: bool) -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn is_containerized() -> bool {
    false
}
