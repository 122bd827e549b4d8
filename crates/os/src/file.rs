//! Files that are mapped whole, and what may be done with files.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use libc::{MAP_PRIVATE, PROT_EXEC, PROT_READ};

use crate::checked;
use crate::memory::{Reservation, resource_limit};

/// Flags for opening that neither follow a link nor wait.
pub const OPEN_PLAIN_FILE: i32 = libc::O_NOFOLLOW | libc::O_NONBLOCK;

/// A file that is only ever replaced, never changed in place.
pub struct MappedFile {
    mapping: Reservation,
    length: usize,
    is_executable: bool,
}

impl MappedFile {
    /// It is executable too, if the system allows that.
    pub fn new(file: &File, length: usize) -> io::Result<MappedFile> {
        let map = |is_executable| {
            let protection = PROT_READ | if is_executable { PROT_EXEC } else { 0 };
            Reservation::map(0, length, protection, MAP_PRIVATE, file.as_raw_fd()).map(|mapping| MappedFile {
                mapping,
                length,
                is_executable,
            })
        };
        // macOS runs only signed files, and may say so no sooner than by killing the process.
        map(cfg!(target_os = "linux")).or_else(|_| map(false))
    }

    pub fn is_executable(&self) -> bool {
        self.is_executable
    }
}

impl AsRef<[u8]> for MappedFile {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the mapping is readable and as long as the file, which does not change.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.mapping.start()), self.length) }
    }
}

pub fn user_id() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::geteuid() }
}

pub fn check_writable(path: &Path) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the path is a C string.
    checked(unsafe { libc::access(path.as_ptr(), libc::W_OK) }).map(drop)
}

pub fn file_size_limit() -> Option<u64> {
    resource_limit(libc::RLIMIT_FSIZE)
}
