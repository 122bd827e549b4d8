//! Java stacks as programs see them: traces, `StackWalker`, callers and thread dumps.

mod caller;
mod element;
mod locks;
mod threads;
mod walker;

pub use caller::caller_class;
pub use element::{fill_element, fill_elements};
pub use threads::{snapshot_thread, trace_of_thread, traces_of_threads};
pub(crate) use walker::Walks;
pub use walker::{Batch, continue_walk, entry_of, expand_frame, start_walk};
