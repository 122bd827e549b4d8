//! What the kernel is told about pages.

use std::ffi::{c_int, c_void};
use std::io;
use std::ops::Range;

use crate::{Reservation, checked};

pub type Resource = libc::__rlimit_resource_t;

/// # Safety
/// Nothing may rely on the contents.
pub unsafe fn release(memory: &Reservation, range: Range<usize>) -> bool {
    advise(memory, range, libc::MADV_DONTNEED)
}

pub fn populate(memory: &Reservation, range: Range<usize>) {
    advise(memory, range, libc::MADV_POPULATE_WRITE);
}

pub fn prefer_huge_pages(memory: &Reservation, range: Range<usize>, huge: bool) {
    advise(memory, range, if huge { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE });
}

pub(super) fn advise(memory: &Reservation, range: Range<usize>, advice: c_int) -> bool {
    let (start, bytes) = memory.covering_pages(range);
    // SAFETY: the pages are ours, and only `release` passes advice that changes what they hold.
    unsafe { libc::madvise(start, bytes, advice) == 0 }
}

/// Maps the pages of a shared mapping a second time.
pub(super) fn alias(memory: &Reservation, protection: c_int) -> io::Result<Reservation> {
    let bytes = memory.range().len();
    // SAFETY: with an old size of zero the old mapping stays as it is.
    let start = unsafe { libc::mremap(memory.start() as *mut c_void, 0, bytes, libc::MREMAP_MAYMOVE) };
    let alias = Reservation::adopt(start, bytes)?;
    // SAFETY: nothing uses the new mapping yet.
    checked(unsafe { libc::mprotect(start, bytes, protection) })?;
    Ok(alias)
}

/// Gives back to the system what has been freed. `free` alone does so only at the top of each heap.
pub fn trim_malloc() {
    // SAFETY: it has no preconditions.
    unsafe { libc::malloc_trim(0) };
}
