//! Running compiled code: compiling on demand, calling in, and answering when it calls out.

mod call;
mod code;
mod compiler;
mod fault;
mod frame;
mod frames;
mod libraries;
mod native;
mod routines;
mod sites;
mod trap;
mod unwind;

pub use call::Placement;
pub(crate) use code::{Baseline, Code, Machine};
pub use compiler::Compiler;
pub(crate) use fault::recover as recover_from_fault;
pub use frame::Frame;
pub use frames::{Bookmark, Frames};
pub use libraries::Libraries;
pub(crate) use sites::{Sites, record_verdict};
pub(crate) use trap::Trapped;
pub(crate) use unwind::unwind_past;
