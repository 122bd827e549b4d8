//! macOS 14.4 or later, on Apple Silicon. It is type-checked, but has not been run.

pub mod code;
pub mod fence;
pub mod limits;
mod mach;
pub mod memory;
pub mod process;
pub mod signals;
pub mod thread;
pub mod wait;
