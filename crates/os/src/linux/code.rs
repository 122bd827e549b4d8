//! Each chunk of code is mapped twice: once to write it, and once to run it.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};

use libc::{MAP_ANONYMOUS, MAP_NORESERVE, MAP_SHARED, PROT_EXEC, PROT_READ, PROT_WRITE};

use super::memory::{advise, alias};
use crate::checked;
use crate::memory::Reservation;

pub const FIRST_CHUNK_BYTES: usize = 8 << 20;
/// About 2 GB in all.
pub const MAX_CHUNKS: usize = 8;

pub struct Chunk {
    writable: Reservation,
    executable: Reservation,
}

impl Chunk {
    /// `perf` looks in a map of symbols only for code in anonymous memory, which some systems will not let run.
    pub fn new(bytes: usize, is_for_perf: bool) -> io::Result<Chunk> {
        let [first, second] = if is_for_perf {
            [Self::from_shared_memory, Self::from_memory_file]
        } else {
            [Self::from_memory_file, Self::from_shared_memory]
        };
        first(bytes).or_else(|_| second(bytes))
    }

    fn from_memory_file(bytes: usize) -> io::Result<Chunk> {
        if crate::file_size_limit().is_some_and(|limit| limit < bytes as u64) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        // SAFETY: the name is a C string, and nothing else owns the new descriptor.
        let file = unsafe { File::from_raw_fd(checked(libc::memfd_create(c"jvm-code".as_ptr(), libc::MFD_CLOEXEC))?) };
        file.set_len(bytes as u64)?;
        let view = |protection| Reservation::map(0, bytes, PROT_READ | protection, MAP_SHARED, file.as_raw_fd());
        Ok(Chunk { writable: view(PROT_WRITE)?, executable: view(PROT_EXEC)? })
    }

    /// For where memory files are forbidden or limited in size.
    fn from_shared_memory(bytes: usize) -> io::Result<Chunk> {
        let flags = MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE;
        let writable = Reservation::map(0, bytes, PROT_READ | PROT_WRITE, flags, -1)?;
        Ok(Chunk { executable: alias(&writable, PROT_READ | PROT_EXEC)?, writable })
    }

    /// Where the code runs.
    pub fn range(&self) -> Range<usize> {
        self.executable.range()
    }

    /// # Safety
    /// The bytes at `address` are within the range, and nothing else uses them.
    pub unsafe fn write(&self, address: usize, code: &[u8]) {
        let destination = self.writable.start() + (address - self.executable.start());
        // SAFETY: the caller's promise.
        unsafe { (destination as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        flush_instruction_cache(address, code.len());
    }

    /// A hint that the first `written` bytes are done, and that the offsets in `next` will be written soon.
    pub fn advance(&self, written: usize, next: Range<usize>) {
        let (writable, executable) = (self.writable.start(), self.executable.start());
        self.writable.populate(writable + next.start..writable + next.end);
        advise(&self.executable, executable + next.start..executable + next.end, libc::MADV_POPULATE_READ);
        // A page that is mapped twice counts twice as resident. Shared memory keeps its contents.
        if written > 0 {
            advise(&self.writable, writable..writable + written, libc::MADV_DONTNEED);
        }
    }
}

#[cfg(target_arch = "aarch64")]
fn flush_instruction_cache(address: usize, bytes: usize) {
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    // SAFETY: the range is mapped. Data caches act as if physically tagged, so the executable view serves for both.
    unsafe { __clear_cache(address, address + bytes) };
}

/// Instruction fetch is coherent with stores on x86-64.
#[cfg(target_arch = "x86_64")]
fn flush_instruction_cache(_address: usize, _bytes: usize) {}
