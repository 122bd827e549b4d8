//! Libraries: which one an address is from, and what loading one must not change.

use std::ffi::{CStr, OsStr, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The library or program that holds this code, by the path that it was loaded by.
pub fn own_library_path() -> Option<PathBuf> {
    library_path_of(own_library_path as *const () as usize)
}

/// The library or program that holds `address`, by the path that it was loaded by.
pub fn library_path_of(address: usize) -> Option<PathBuf> {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` does not read the address, and leaves in `info` null or a C string of the loader's.
    let name = unsafe {
        let found = libc::dladdr(address as *const c_void, info.as_mut_ptr()) != 0;
        let name = info.assume_init().dli_fname;
        (found && !name.is_null()).then(|| CStr::from_ptr(name))?
    };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

/// Undoes what `load` does to the floating-point mode. A library built with `-ffast-math` turns subnormals off.
pub fn keeping_float_mode<R>(load: impl FnOnce() -> R) -> R {
    /// Has room for any system's `fenv_t`.
    type Environment = [u64; 8];
    #[link(name = "m")]
    unsafe extern "C" {
        fn fegetenv(environment: &mut Environment) -> libc::c_int;
        fn fesetenv(environment: &Environment) -> libc::c_int;
    }

    let mut environment = Environment::default();
    // SAFETY: the buffer is large enough.
    unsafe { fegetenv(&mut environment) };
    let result = load();
    // SAFETY: it is the environment that the thread had.
    unsafe { fesetenv(&environment) };
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_this_program_and_nothing_at_zero() {
        assert_eq!(own_library_path().unwrap().file_name(), std::env::current_exe().unwrap().file_name());
        assert_eq!(library_path_of(0), None);
    }
}
