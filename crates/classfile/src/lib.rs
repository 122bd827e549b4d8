//! Class files: parsing, format checks, descriptors and bytecode decoding.
#![forbid(unsafe_code)]

mod kind;

pub use kind::Kind;
