//! Linux with glibc, on x86-64 and AArch64.

mod affinity;
pub mod code;
pub mod fence;
pub mod limits;
pub mod memory;
pub mod process;
pub mod signals;
pub mod thread;
pub mod wait;
