//! The `JVM_*` entry points that the JDK's native libraries import, by family.
#![allow(non_snake_case)]

mod archive;
mod array;
mod class;
mod constant_pool;
mod libraries;
mod loading;
mod management;
mod modules;
mod object;
mod reflection;
mod stack_trace;
mod system;
mod thread;
mod verifier_support;

pub use archive::*;
pub use array::*;
pub use class::*;
pub use constant_pool::*;
pub use libraries::*;
pub use loading::*;
pub use management::*;
pub use modules::*;
pub use object::*;
pub use reflection::*;
pub use stack_trace::*;
pub use system::*;
pub use thread::*;
pub use verifier_support::*;
