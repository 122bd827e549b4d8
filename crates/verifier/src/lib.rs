//! Verification by type checking (JVMS 4.9, 4.10.1), with HotSpot's verdicts and messages.
//!
//! Class files older than version 50 have no stack maps, and version 50 may fall back on type inference when
//! [`verify`] refuses it. Both are left to the JDK's libverify, which the runtime calls.
//!
//! Memory is linear in the size of the class, and so is time, but for one thing: a branch or exception handler
//! costs as much as the part of its target's frame that has not been compared since a local last changed type.
#![forbid(unsafe_code)]

mod flow;
mod frame;
mod hierarchy;
mod instruction;
mod member;
mod method;
mod report;
mod stack_map;
mod subtyping;
mod types;

pub use hierarchy::{Class, Hierarchy};
use vibe_classfile::RomClass;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VerifyError<E> {
    /// The message of a `VerifyError`.
    Verify(String),
    /// The message of a `ClassFormatError`.
    Format(String),
    Hierarchy(E),
}

/// Verifies every method of a class that has passed the format checks.
pub fn verify<H: Hierarchy>(class: &RomClass, hierarchy: &mut H) -> Result<(), VerifyError<H::Error>> {
    let mut erased = hierarchy::Erased { hierarchy, error: None };
    let verdict = method::verify_methods(class, &mut erased);
    verdict.map_err(|fault| match *fault {
        VerifyError::Verify(message) => VerifyError::Verify(message),
        VerifyError::Format(message) => VerifyError::Format(message),
        VerifyError::Hierarchy(()) => VerifyError::Hierarchy(erased.error.expect("a failed question keeps its error")),
    })
}

/// Boxed, so that results fit in registers.
type Fault = Box<VerifyError<()>>;
type Verified<T = ()> = Result<T, Fault>;
