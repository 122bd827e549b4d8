//! What the kernel is told about pages.

use std::ops::Range;

use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_FIXED, MAP_PRIVATE, PROT_READ, PROT_WRITE};

use crate::Reservation;

pub type Resource = std::ffi::c_int;

/// No advice both frees pages and makes them read as zero, so fresh ones are mapped over them.
///
/// # Safety
/// Nothing may rely on the contents.
pub unsafe fn release(memory: &Reservation, range: Range<usize>) -> bool {
    let (start, bytes) = memory.covering_pages(range);
    let flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;
    // SAFETY: the pages are ours, and the caller has given up what they hold.
    unsafe { libc::mmap(start, bytes, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED }
}

/// No call faults in anonymous memory ahead of its use.
pub fn populate(_: &Reservation, _: Range<usize>) {}

/// Apple Silicon has one page size.
pub fn prefer_huge_pages(_: &Reservation, _: Range<usize>, _huge: bool) {}

/// The allocator here gives back freed memory on its own.
pub fn trim_malloc() {}
