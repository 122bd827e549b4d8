//! The passes, and the order in which they run.

mod boxes;
pub mod copy;
pub mod counted;
mod escape;
mod hoist;
mod range_checks;
mod simplify;
mod unroll;

pub use boxes::dissolve_boxes;
pub use escape::sink_allocations;
pub use hoist::hoist_invariants;
pub use simplify::simplify;
pub use unroll::unroll_loops;

use crate::Options;
use crate::ir::{Function, Op};
use crate::knowledge::Knowledge;

/// Leaves the function clean, and tells whether it has done anything.
pub type Pass = fn(&mut Function, &mut Knowledge, &Options) -> bool;

pub const PIPELINE: &[(&str, Pass)] = &[
    ("boxes", dissolve_boxes),
    ("escape", sink_allocations),
    ("hoist", hoist_invariants),
    ("simplify", simplify),
    ("unroll", unroll_loops),
];

/// Runs the passes that are not disabled. With `verifies`, panics if one leaves a malformed function.
pub fn optimize(function: &mut Function, vm: &mut Knowledge, options: &Options, log: &mut Option<String>) {
    let mut inspect = |name: &str, function: &Function| {
        if let Some(log) = log {
            *log += &format!("After {name}:\n{function}");
        }
        if options.verifies
            && let Err(problem) = function.verify()
        {
            panic!("after {name}, {problem}:\n{function}");
        }
    };
    inspect("building", function);
    for &(name, pass) in PIPELINE.iter().filter(|(name, _)| options.runs(name)) {
        if pass(function, vm, options) {
            inspect(name, function);
        }
    }
    function.remove_where(|_, op| op == Op::Checkpoint);
}
