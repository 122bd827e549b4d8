//! The second tier: when methods are optimised, what their code relies on, and how it is given up.

mod constants;
mod deoptimize;
mod dependencies;
mod history;
mod install;
mod optimized;
mod oracle;
mod policy;
mod queue;
mod report;
mod stored;
mod trap;

use std::sync::atomic::AtomicU32;

pub(crate) use deoptimize::{Resumption, deoptimize};
pub(crate) use dependencies::note_instantiable;
pub use dependencies::{divert_scoped_accesses, set_call_site_target};
pub(crate) use history::History;
pub(crate) use optimized::Optimized;
pub use policy::most_lanes;
pub(crate) use policy::{answer_hot, check_pass_names, ticks, warm_up};
pub(crate) use trap::answer;

#[derive(Default)]
pub struct Tiers {
    pub(crate) queue: queue::Queue,
    pub(crate) installed: optimized::Installed,
    dependencies: dependencies::Dependencies,
    /// Counts failures, so that code can tell which of them it was compiled in ignorance of.
    clock: AtomicU32,
    /// How often baseline code has said that it is hot.
    ticks: AtomicU32,
    statistics: report::Statistics,
}
