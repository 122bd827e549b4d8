//! The counters that baseline code keeps for the optimiser. Their places follow from the bytecode alone.
//!
//! Counters are `u32`s that lie below a method's sites, counter 0 highest. Threads race on them, so they are hints.

use vibe_classfile::bytecode::{Instruction, InvokeKind};
use vibe_classfile::{Code, Kind};

pub const CALLS: u32 = 0;
/// How often any loop header has been passed.
pub const ITERATIONS: u32 = 1;
/// One for each entry of the exception table. Entries with the same target count in the first of them.
pub const HANDLERS: u32 = 2;

/// The counters of a conditional branch, and the first of an instruction that meets classes.
pub const EXECUTIONS: u32 = 0;
pub const FALL_THROUGHS: u32 = 1;
/// The ids of the first two classes of a receiver, of a tested object, or of an array that is stored into.
pub const FIRST_CLASS: u32 = 1;
pub const SECOND_CLASS: u32 = 2;
pub const SECOND_COUNT: u32 = 3;
pub const OTHERS_COUNT: u32 = 4;

/// How often baseline code tells the runtime that it is hot: whenever a counter has none of a mask's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticks {
    pub call_mask: u32,
    pub iteration_mask: u32,
}

/// The first counter that belongs to an instruction. Each has its own next, in the order of the code.
pub fn first_of_instructions(code: Code) -> u32 {
    HANDLERS + code.handlers().len() as u32
}

/// A switch has one for its default and then one for each case. Equal targets count in the first of them.
#[inline(always)]
pub fn counters_of(instruction: &Instruction) -> u32 {
    use Instruction as I;
    match instruction {
        I::If { .. } | I::IfCompare { .. } => FALL_THROUGHS + 1,
        I::Invoke(InvokeKind::Virtual | InvokeKind::Interface, _)
        | I::CheckCast(_)
        | I::InstanceOf(_)
        | I::ArrayStore(Kind::Reference) => OTHERS_COUNT + 1,
        I::Switch(switch) => 1 + switch.case_count() as u32,
        _ => 0,
    }
}

/// From the address of the sites, or from that of the counter before an instruction's first.
pub const fn offset(counter: u32) -> i32 {
    -(size_of::<u32>() as i32) * (counter as i32 + 1)
}
