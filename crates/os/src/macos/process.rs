//! The process's rights, its C streams and where it looks for libraries.

use std::env::var_os;
use std::ffi::OsString;

use libc::FILE;

/// The environment variable that lists folders for the dynamic loader.
pub const LIBRARY_PATH_VARIABLE: &str = "DYLD_LIBRARY_PATH";

unsafe extern "C" {
    static mut __stdoutp: *mut FILE;
    static mut __stderrp: *mut FILE;
}

/// The default of `java.library.path`.
pub fn default_library_path() -> OsString {
    let personal = std::env::home_dir().map(|home| home.join("Library/Java/Extensions").into());
    let shared = "/Library/Java/Extensions:/Network/Library/Java/Extensions:/System/Library/Java/Extensions:\
                  /usr/lib/java:.";
    let folders = [var_os(LIBRARY_PATH_VARIABLE), var_os("JAVA_LIBRARY_PATH"), personal, Some(shared.into())];
    folders.into_iter().flatten().collect::<Vec<_>>().join(":".as_ref())
}

/// Whether the process has more rights than whoever started it, so that it must not trust its environment.
pub fn is_privileged() -> bool {
    unsafe extern "C" {
        fn issetugid() -> std::ffi::c_int;
    }
    // SAFETY: `issetugid` has no preconditions.
    unsafe { issetugid() != 0 }
}

pub fn standard_output() -> *mut FILE {
    // SAFETY: the C library has set it before any of our code runs.
    unsafe { __stdoutp }
}

pub fn standard_error() -> *mut FILE {
    // SAFETY: as above.
    unsafe { __stderrp }
}
