//! The formatted output that the JDK's libraries import from the VM.

use std::ffi::{c_char, c_int};

use libc::FILE;
use vibe_options::Stream;
use vibe_os::abi::{VaList, forward_variadic};
use vibe_os::{standard_error, standard_output};

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, arguments: VaList) -> c_int;
    fn vfprintf(stream: *mut FILE, format: *const c_char, arguments: VaList) -> c_int;
}

/// Unlike C's, it returns -1 if the text does not fit.
pub unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: usize,
    format: *const c_char,
    arguments: VaList,
) -> c_int {
    if size as isize <= 0 {
        return -1;
    }
    // SAFETY: the caller keeps to the rules of `vsnprintf`.
    let length = unsafe { vsnprintf(buffer, size, format, arguments) };
    if length as usize >= size { -1 } else { length }
}

pub unsafe extern "C" fn jio_vfprintf(stream: *mut FILE, format: *const c_char, arguments: VaList) -> c_int {
    let hook = crate::host::hooks().vfprintf;
    // SAFETY: the caller keeps to the rules of `vfprintf`, which are the hook's too.
    unsafe { hook.unwrap_or(vfprintf)(stream, format, arguments) }
}

unsafe extern "C" fn jio_vprintf(format: *const c_char, arguments: VaList) -> c_int {
    // SAFETY: the caller keeps to the rules of `vprintf`.
    unsafe { jio_vfprintf(standard_output(), format, arguments) }
}

/// Writes through the host's hook, which takes a C stream and a format.
pub fn print(stream: Stream, text: &str) {
    type Fprintf = unsafe extern "C" fn(*mut FILE, *const c_char, ...) -> c_int;
    // SAFETY: the function has that type, and the format takes a length and that many bytes.
    unsafe {
        let stream = if stream == Stream::Output { standard_output() } else { standard_error() };
        std::mem::transmute::<unsafe extern "C" fn(), Fprintf>(jio_fprintf)(
            stream,
            c"%.*s".as_ptr(),
            text.len() as c_int,
            text.as_ptr(),
        );
    }
}

#[unsafe(naked)]
pub unsafe extern "C" fn jio_snprintf() {
    forward_variadic!(3, jio_vsnprintf)
}

#[unsafe(naked)]
pub unsafe extern "C" fn jio_fprintf() {
    forward_variadic!(2, jio_vfprintf)
}

#[unsafe(naked)]
pub unsafe extern "C" fn jio_printf() {
    forward_variadic!(1, jio_vprintf)
}
