//! All that differs between operating systems, behind safe types. Linux on x86-64 and AArch64 so far.

mod code;
mod descriptors;
mod exit_hook;
mod fault;
mod fence;
mod library;
mod limits;
mod memory;
mod parker;
pub mod signals;
mod system;
mod thread;

use std::io;

pub use code::CodeSpace;
pub use descriptors::close_duplicates;
pub use exit_hook::ExitHook;
pub use fault::{Fault, FaultGuard};
pub use fence::Fence;
pub use library::{keeping_float_mode, library_path_of, own_library_path};
pub use limits::{available_memory, is_containerized, processor_count};
pub use memory::{Reservation, address_space_limit, page_size};
pub use parker::Parker;
pub use signals::{Crash, Signals};
pub use system::{calendar_time, host_name, is_privileged, monotonic_nanos};
pub use thread::{current_stack, errno_address, set_thread_name, spawn_thread, thread_exists, thread_id};

/// The result of a C function that returns -1 and sets `errno` when it fails.
fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
