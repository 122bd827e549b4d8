//! The classes behind the ordinary cases of the JDK's own bootstrap methods: lambdas, string concatenation, the methods
//! of records, and switches on patterns.
//!
//! The JDK makes these out of method handles, which takes longer than most programs need to start. Each function
//! here gives a class with a static method [`LINK`] that does what the call site would, or `None` to leave the call
//! site, and every error, to the JDK. The classes have no stack maps, and are not verified.

#![forbid(unsafe_code)]

mod concatenation;
mod conversion;
mod lambda;
mod record;
mod switch;
mod writer;

pub use concatenation::concatenation;
pub use lambda::{Implementation, Lambda};
pub use record::record_method;
pub use switch::{Label, type_switch};

/// No class file may have a method of this name, and reflection does not show it.
pub const LINK: &[u8] = b"<link>";

/// Answers for the classes that a call site names, all of which have been resolved.
pub trait Hierarchy {
    /// Takes the descriptors of two reference types.
    fn is_subtype(&mut self, class: &[u8], other: &[u8]) -> bool;
}

const OBJECT: &[u8] = b"Ljava/lang/Object;";
const STRING: &[u8] = b"Ljava/lang/String;";
