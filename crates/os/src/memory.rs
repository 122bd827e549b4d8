//! Address space that is reserved first and given memory later.

use std::ffi::{c_int, c_void};
use std::io;
use std::ops::Range;

use crate::checked;
use crate::native::memory as native;

pub fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The most address space that the process may map (`ulimit -v`), if it is limited.
pub fn address_space_limit() -> Option<u64> {
    resource_limit(libc::RLIMIT_AS)
}

pub(crate) fn resource_limit(resource: native::Resource) -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(resource, &mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur)
}

/// A range of addresses, unmapped on drop. Its methods take absolute addresses, and panic outside it.
#[derive(Debug)]
pub struct Reservation {
    start: usize,
    bytes: usize,
}

impl Reservation {
    /// Reserves `bytes`, none of them accessible yet.
    pub fn new(bytes: usize) -> io::Result<Reservation> {
        Self::near(0, bytes)
    }

    /// Reserves `bytes` so that `start() + offset` is a multiple of `alignment`. Both are whole pages.
    pub fn aligned(bytes: usize, alignment: usize, offset: usize) -> io::Result<Reservation> {
        // Asking for aligned addresses needs no slack, which a limit on address space might not allow.
        let first = (offset + (1 << 32)).next_multiple_of(alignment);
        for attempt in 0..64 {
            let candidate = Self::near(first + attempt * alignment - offset, bytes)?;
            if (candidate.start + offset).is_multiple_of(alignment) {
                return Ok(candidate);
            }
        }
        Self::aligned_by_trimming(bytes, alignment, offset)
    }

    fn aligned_by_trimming(bytes: usize, alignment: usize, offset: usize) -> io::Result<Reservation> {
        let bytes = bytes.next_multiple_of(page_size());
        let whole = std::mem::ManuallyDrop::new(Self::new(bytes + alignment)?).range();
        let start = (whole.start + offset).next_multiple_of(alignment) - offset;
        drop(Reservation { start: whole.start, bytes: start - whole.start });
        drop(Reservation { start: start + bytes, bytes: whole.end - (start + bytes) });
        Ok(Reservation { start, bytes })
    }

    fn near(hint: usize, bytes: usize) -> io::Result<Reservation> {
        Self::map(hint, bytes, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE, -1)
    }

    pub(crate) fn map(hint: usize, bytes: usize, protection: c_int, flags: c_int, file: c_int) -> io::Result<Self> {
        // SAFETY: without `MAP_FIXED`, a new mapping replaces nothing.
        let start = unsafe { libc::mmap(hint as *mut c_void, bytes, protection, flags & !libc::MAP_FIXED, file, 0) };
        Self::adopt(start, bytes)
    }

    pub(crate) fn adopt(start: *mut c_void, bytes: usize) -> io::Result<Reservation> {
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Reservation { start: start as usize, bytes: bytes.next_multiple_of(page_size()) })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.bytes
    }

    /// Makes the pages that overlap `range` readable and writable. Each takes memory when first touched.
    pub fn commit(&self, range: Range<usize>) -> io::Result<()> {
        let (start, bytes) = self.covering_pages(range);
        // SAFETY: the pages are ours, and only gain permissions.
        checked(unsafe { libc::mprotect(start, bytes, libc::PROT_READ | libc::PROT_WRITE) }).map(drop)
    }

    /// Gives the memory of `range`, which is whole pages, back to the system. Tells whether it now reads as
    /// zero, as it does unless the process has locked its memory.
    ///
    /// # Safety
    /// Nothing may rely on the contents.
    pub unsafe fn release(&self, range: Range<usize>) -> bool {
        assert!((range.start | range.end).is_multiple_of(page_size()), "{range:x?} is not whole pages");
        // SAFETY: the caller's promise.
        unsafe { native::release(self, range) }
    }

    /// Faults committed pages in with one call, which is cheaper than touching each. Only a hint.
    pub fn populate(&self, range: Range<usize>) {
        native::populate(self, range);
    }

    /// Asks for huge pages in `range`, or for small ones only. Only a hint.
    pub fn prefer_huge_pages(&self, range: Range<usize>, huge: bool) {
        native::prefer_huge_pages(self, range, huge);
    }

    pub(crate) fn covering_pages(&self, range: Range<usize>) -> (*mut c_void, usize) {
        assert!(self.start <= range.start && range.start <= range.end && range.end <= self.range().end);
        let start = range.start & !(page_size() - 1);
        (start as *mut c_void, range.end - start)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the range is ours, and whoever holds addresses in it must keep this value alive.
        unsafe { libc::munmap(self.start as *mut c_void, self.bytes) };
    }
}

/// glibc extends the `malloc` heap of any thread but the first by just what is asked for, with a system call each time.
/// After a large block has come and gone, the next hundred kilobytes need none.
pub fn make_room_for_malloc() {
    const BELOW_MMAP_THRESHOLD: usize = 120 << 10;
    drop(std::hint::black_box(Vec::<u8>::with_capacity(BELOW_MMAP_THRESHOLD)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_of_aligning_give_usable_memory() {
        let (alignment, offset) = (1 << 30, 1 << 20);
        for reserve in [Reservation::aligned, Reservation::aligned, Reservation::aligned_by_trimming] {
            let space = reserve(4 << 20, alignment, offset).unwrap();
            let base = space.start() + offset;
            assert_eq!(base % alignment, 0);
            space.commit(base..base + 1).unwrap();
            // SAFETY: the page has just been committed.
            unsafe {
                (base as *mut u8).write_volatile(7);
                assert!(space.release(base..base + page_size()));
                assert_eq!((base as *const u8).read_volatile(), 0);
            }
        }
    }
}
