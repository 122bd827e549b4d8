//! Drives the heap as a runtime would, without a VM.

mod graphs;
mod limits;
mod machine;
mod reachability;
mod verification;
