//! The process's rights, its C streams and where it looks for libraries.

use std::env::var_os;
use std::ffi::OsString;

use libc::FILE;

/// The environment variable that lists folders for the dynamic loader.
pub const LIBRARY_PATH_VARIABLE: &str = "LD_LIBRARY_PATH";

unsafe extern "C" {
    static mut stdout: *mut FILE;
    static mut stderr: *mut FILE;
}

/// The default of `java.library.path`.
pub fn default_library_path() -> OsString {
    let folders =
        [var_os(LIBRARY_PATH_VARIABLE), Some("/usr/java/packages/lib:/usr/lib64:/lib64:/lib:/usr/lib".into())];
    folders.into_iter().flatten().collect::<Vec<_>>().join(":".as_ref())
}

/// Whether the process has more rights than whoever started it, so that it must not trust its environment.
pub fn is_privileged() -> bool {
    // SAFETY: `getauxval` has no preconditions.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

pub fn standard_output() -> *mut FILE {
    // SAFETY: the C library has set it before any of our code runs.
    unsafe { stdout }
}

pub fn standard_error() -> *mut FILE {
    // SAFETY: as above.
    unsafe { stderr }
}
