//! Class files: parsing, format checks, descriptors and bytecode decoding.
//!
//! A [`RomClass`] is the class file itself plus a few tables of offsets; everything else is a view that decodes
//! on request. Names are modified UTF-8 (see [`mutf8`]). No bytes and no constant pool index make an accessor
//! panic: what is not there reads as zero or empty.
#![forbid(unsafe_code)]

mod annotations;
mod attribute;
pub mod bytecode;
mod check;
mod class;
mod code;
pub mod descriptor;
mod error;
mod flags;
mod kind;
mod member;
pub mod mutf8;
mod parse;
mod pool;
mod reader;

pub use annotations::VmAnnotations;
pub use attribute::{BootstrapMethod, EnclosingMethod, Indexes, InnerClass, Parameter, RecordComponent};
pub use class::RomClass;
pub use code::{Code, Handler, LocalVariable};
pub use error::{FormatError, FormatErrorKind};
pub use flags::AccessFlags;
pub use kind::Kind;
pub use member::{RomField, RomMethod};
pub use parse::{ParseOptions, version};
pub use pool::{Constant, DynamicRef, MemberRef};
pub use reader::{Reader, Truncated};
