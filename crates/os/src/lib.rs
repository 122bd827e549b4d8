//! All that differs between operating systems, behind safe types.
//!
//! The modules here hold what POSIX gives. The rest comes from `native`: `linux` and `macos` have the same
//! files, with the same items in them.

pub mod abi;
mod code;
mod descriptors;
mod exit_hook;
mod fault;
mod file;
mod library;
mod memory;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
mod native;
mod parker;
pub mod signals;
mod system;
mod thread;

use std::io;

pub use code::CodeSpace;
pub use descriptors::close_duplicates;
pub use exit_hook::ExitHook;
pub use fault::{Fault, FaultGuard};
pub use file::{MappedFile, OPEN_PLAIN_FILE, check_writable, file_size_limit, user_id};
pub use library::{keeping_float_mode, library_path_of, own_library_path};
pub use memory::{Reservation, address_space_limit, make_room_for_malloc, page_size};
pub use native::fence::Fence;
pub use native::limits::{available_memory, is_containerized, processor_count};
pub use native::memory::trim_malloc;
pub use native::process::{
    LIBRARY_PATH_VARIABLE, default_library_path, is_privileged, standard_error, standard_output,
};
pub use native::thread::{current_stack, errno_address, set_thread_name, thread_exists, thread_id};
pub use parker::Parker;
pub use signals::{Crash, Signals};
pub use system::{calendar_time, host_name, monotonic_nanos};
pub use thread::spawn_thread;

/// The result of a C function that returns -1 and sets `errno` when it fails.
fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
