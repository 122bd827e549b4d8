//! Running compiled code: compiling on demand, calling in, and answering when it calls out.

mod call;
mod compiler;
mod fault;
mod frames;
mod libraries;
mod native;
mod sites;
mod trap;
mod unwind;

pub use call::Placement;
pub(crate) use compiler::Code;
pub use compiler::Compiler;
pub(crate) use fault::recover as recover_from_fault;
pub use frames::{Bookmark, Frame, Frames};
pub use libraries::Libraries;
