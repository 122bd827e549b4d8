//! What compiled code, the collector and the runtime agree on: layouts and protocols, as data.
//!
//! Nothing here acts. Generated code takes every offset from these types with `offset_of!`.
#![forbid(unsafe_code)]

pub mod class;
pub mod foreign;
pub mod frame;
pub mod jdk;
pub mod method;
pub mod object;
pub mod routine;
pub mod site;
pub mod space;
pub mod thread;
pub mod trap;

pub use vibe_classfile::Kind;
