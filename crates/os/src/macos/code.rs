//! Code lies in `MAP_JIT` memory, which each thread sees as either writable or executable.

use std::ffi::c_void;
use std::io;
use std::ops::Range;

use libc::{MAP_ANONYMOUS, MAP_JIT, MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE};

use crate::Reservation;

/// Pages take memory only once they are written.
pub const FIRST_CHUNK_BYTES: usize = 1 << 30;
/// The hardened runtime promises a process only one such mapping.
pub const MAX_CHUNKS: usize = 1;

unsafe extern "C" {
    fn sys_icache_invalidate(start: *mut c_void, bytes: usize);
}

pub struct Chunk(Reservation);

impl Chunk {
    pub fn new(bytes: usize, _is_for_perf: bool) -> io::Result<Chunk> {
        let protection = PROT_READ | PROT_WRITE | PROT_EXEC;
        Reservation::map(0, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_JIT, -1).map(Chunk)
    }

    /// Where the code runs.
    pub fn range(&self) -> Range<usize> {
        self.0.range()
    }

    /// # Safety
    /// The bytes at `address` are within the range, and nothing else uses them.
    pub unsafe fn write(&self, address: usize, code: &[u8]) {
        // SAFETY: the caller's promise. The switch is this thread's alone, and it runs no compiled code meanwhile.
        unsafe {
            libc::pthread_jit_write_protect_np(0);
            (address as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len());
            libc::pthread_jit_write_protect_np(1);
            sys_icache_invalidate(address as *mut c_void, code.len());
        }
    }

    /// A hint, which this system has no use for.
    pub fn advance(&self, _written: usize, _next: Range<usize>) {}
}
