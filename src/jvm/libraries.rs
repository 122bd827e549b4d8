//! Native libraries, and the services that libzip wants.

use std::ffi::{OsStr, c_void};
use std::os::unix::ffi::OsStrExt;

use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;

use crate::prelude::*;

#[entry(no_env)]
fn JVM_LoadLibrary(t: &mut Thread, path: &CStr, should_throw: bool) -> Throws<usize> {
    let libraries = &t.vm().libraries;
    match t.in_native(|| libraries.open(OsStr::from_bytes(path.to_bytes()))) {
        Err(error) if should_throw => {
            Err(t.throw(jdk::UnsatisfiedLinkError, format_args!("{}: {error}", path.to_string_lossy())))
        }
        opened => Ok(opened.unwrap_or(0)),
    }
}

#[entry(no_env)]
fn JVM_UnloadLibrary(t: &mut Thread, handle: usize) {
    let libraries = &t.vm().libraries;
    t.in_native(|| libraries.close(handle));
}

pub unsafe extern "C" fn JVM_FindLibraryEntry(library: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the JDK passes an open library and a C string.
    unsafe { libc::dlsym(library, name) }
}

/// libjimage asks for this to read a compressed image, perhaps in the middle of loading a class.
pub extern "C" fn JVM_LoadZipLibrary() -> usize {
    crate::host::current_vm().and_then(|vm| vm.libraries.handle("zip").ok()).unwrap_or(0)
}

/// On Unix a path is native as it is.
pub extern "C" fn JVM_NativePath(path: *mut c_char) -> *mut c_char {
    path
}

pub extern "C" fn JVM_RawMonitorCreate() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

pub extern "C" fn JVM_RawMonitorDestroy(_: Option<Box<RawMutex>>) {}

pub extern "C" fn JVM_RawMonitorEnter(monitor: &RawMutex) -> i32 {
    monitor.lock();
    0
}

pub unsafe extern "C" fn JVM_RawMonitorExit(monitor: &RawMutex) {
    // SAFETY: the caller has entered it.
    unsafe { monitor.unlock() };
}
