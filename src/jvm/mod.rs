//! The `JVM_*` entry points that the JDK's native libraries import, by family.
#![allow(non_snake_case)]

mod archive;
mod libraries;
mod object;
mod system;
mod thread;

pub use archive::*;
pub use libraries::*;
pub use object::*;
pub use system::*;
pub use thread::*;
