//! The runtime: all that a running Java program needs besides its compiled code and the collector.
//!
//! Whatever can reach a safepoint (allocating, throwing, blocking, calling Java) takes `&mut Thread`,
//! and takes and returns [`Handle`]s. A [`Raw`] borrows the thread, so it cannot cross one. No lock of
//! ours is held across a safepoint, which is why a running thread may block on any of them.

pub mod boot;
pub mod cache;
pub mod class;
pub mod exception;
pub mod exec;
pub mod foreign;
pub mod gc;
pub mod jdk;
pub mod linking;
pub mod loading;
pub mod meta;
pub mod null_message;
pub mod object;
pub mod properties;
pub mod reflection;
pub mod shutdown;
pub mod signals;
pub mod stack;
pub mod thread;
pub mod tiers;
mod vm;

pub use class::{Class, ClassRef, FieldRef, Method, MethodRef};
pub use exception::{Thrown, Throws};
pub use loading::{LoaderRef, ModuleRef};
pub use object::{Handle, Primitive, Raw, Value};
pub use thread::{Thread, ThreadData};
pub use vibe_classfile::Kind;
pub use vm::{Boundary, Vm};
