//! Blocks, and the order in which they are compiled.
//!
//! A block starts where a branch or an exception may lead, and runs on past conditional branches. It
//! is compiled once some edge has told what its stack holds, so unreachable code never is.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use vibe_classfile::bytecode::{Instruction, decode};
use vibe_classfile::{AccessFlags, Code, Kind};
use vibe_contract::trap::Trap;
use vibe_masm::{Condition, Label, MacroAssembler, POINTER, RegSet};

use super::Compiler;
use super::stack::{Location, Value};
use crate::layout::in_thread;
use crate::metadata::Mark;
use crate::profile;

/// Visits the targets of a branch, a switch or a `jsr`.
#[inline(always)]
pub fn for_each_target(instruction: &Instruction, mut visit: impl FnMut(u16)) {
    use Instruction::{Goto, If, IfCompare, Jsr, Switch};
    match *instruction {
        If { target, .. } | IfCompare { target, .. } | Goto { target } | Jsr { target } => visit(target),
        Switch(switch) => switch.cases().map(|(_, target)| target).chain([switch.default]).for_each(visit),
        _ => {}
    }
}

/// The return addresses that locals hold: 0 for none, else one more than an index in `return_addresses`.
type ReturnAddresses = u16;

#[derive(Clone, Copy)]
struct ReturnAddress {
    local: u16,
    subroutine: u16,
    earlier: ReturnAddresses,
}

/// What is known of one byte of the code.
#[derive(Clone, Copy, Default)]
struct Position {
    /// One more than the index of the block that starts here, or 0.
    block: u16,
    return_addresses: ReturnAddresses,
    /// The instruction's first counter, or 0.
    counters: u32,
    is_instruction: bool,
    is_fallen_into: bool,
    is_compiled: bool,
}

struct Block {
    bci: u16,
    label: Label,
    /// The edges to it that have not been compiled. What holds on all the others may not hold on those.
    unseen_edges: u32,
    non_null: u64,
    /// Its operand stack among `Flow::stacks`, once it has been reached.
    stack: Option<Range<u32>>,
    landing_pad: Option<u32>,
    is_loop_header: bool,
}

#[derive(Default)]
pub struct Flow<'a> {
    code: &'a [u8],
    positions: Vec<Position>,
    blocks: Vec<Block>,
    stacks: Vec<Value>,
    /// The blocks that have been reached, the earliest first.
    pending: BinaryHeap<Reverse<u16>>,
    /// The bit of `this`, if nothing overwrites it.
    always_non_null: u64,
    /// The target of each `jsr`, and the instruction after it.
    subroutine_calls: Vec<(u16, u16)>,
    return_addresses: Vec<ReturnAddress>,
    current_return_addresses: ReturnAddresses,
    pub counter_count: u32,
}

impl<'a> Flow<'a> {
    #[inline]
    fn block_index(&self, bci: u16) -> Option<usize> {
        usize::from(self.positions.get(usize::from(bci))?.block).checked_sub(1)
    }

    #[inline]
    pub fn counters_at(&self, bci: u16) -> Option<u32> {
        Some(self.positions.get(usize::from(bci))?.counters).filter(|&first| first != 0)
    }

    /// The instruction at `bci` and the next index, if nothing but the one before leads to it.
    pub fn sole_successor(&self, bci: u16) -> Option<(Instruction<'a>, u16)> {
        if self.block_index(bci).is_none() { decode(self.code, bci).ok() } else { None }
    }

    pub fn note_return_address(&mut self, local: u16, subroutine: u16) {
        self.return_addresses.push(ReturnAddress { local, subroutine, earlier: self.current_return_addresses });
        self.current_return_addresses = self.return_addresses.len() as ReturnAddresses;
    }

    /// Where a `ret` through this local may go on, ascending. In type-safe code all paths to a `ret`
    /// agree on its subroutine, so the one by which it was reached tells.
    pub fn continuations(&self, local: u16) -> Option<Vec<u16>> {
        let node = |list: ReturnAddresses| Some(self.return_addresses[usize::from(list.checked_sub(1)?)]);
        let mut held = std::iter::successors(node(self.current_return_addresses), |latest| node(latest.earlier));
        let subroutine = held.find(|address| address.local == local)?.subroutine;
        Some(self.subroutine_calls.iter().filter(|call| call.0 == subroutine).map(|call| call.1).collect())
    }
}

impl<'a, M: MacroAssembler> Compiler<'a, M> {
    pub(super) fn bytecode(&mut self, code: Code<'a>) {
        if self.find_blocks(code).is_none() {
            return self.reject();
        }
        self.prologue(false);
        self.straight_line(0);
        self.pending_blocks();
        if code.handlers().len() != 0 {
            self.handlers(code);
        }
    }

    fn find_blocks(&mut self, code: Code<'a>) -> Option<()> {
        let end = u16::try_from(code.bytes.len()).ok()?;
        self.flow.code = code.bytes;
        self.flow.counter_count = profile::first_of_instructions(code);
        self.flow.positions = vec![Position::default(); end.into()];
        let (mut bci, mut is_fallen_into, mut keeps_this) = (0, true, !self.flags.contains(AccessFlags::STATIC));
        while bci < end {
            let (instruction, next) = decode(code.bytes, bci).ok()?;
            let position = &mut self.flow.positions[usize::from(bci)];
            (position.is_instruction, position.is_fallen_into) = (true, is_fallen_into);
            is_fallen_into = instruction.falls_through();
            if let count @ 1.. = profile::counters_of(&instruction) {
                position.counters = self.flow.counter_count;
                self.flow.counter_count += count;
            }
            for_each_target(&instruction, |target| self.add_edge(target).is_loop_header |= target <= bci);
            match instruction {
                Instruction::Store(_, 0) => keeps_this = false,
                Instruction::Jsr { target } => {
                    self.frame.has_subroutines = true;
                    if next < end {
                        self.add_edge(next);
                        self.flow.subroutine_calls.push((target, next));
                    }
                }
                _ => {}
            }
            bci = next;
        }
        for handler in code.handlers() {
            (handler.start < handler.end && handler.end <= end && handler.target < end).then_some(())?;
            self.add_edge(handler.target);
        }
        for block in &mut self.flow.blocks {
            let position = Some(self.flow.positions[usize::from(block.bci)]).filter(|at| at.is_instruction)?;
            block.unseen_edges += u32::from(position.is_fallen_into);
        }
        self.flow.always_non_null = keeps_this.into();
        Some(())
    }

    fn add_edge(&mut self, bci: u16) -> &mut Block {
        let index = self.flow.block_index(bci).unwrap_or_else(|| {
            if self.flow.blocks.is_empty() {
                self.flow.blocks.reserve(self.flow.code.len() / 8);
            }
            self.flow.blocks.push(Block {
                bci,
                label: self.masm.label(),
                unseen_edges: 0,
                non_null: u64::MAX,
                stack: None,
                landing_pad: None,
                is_loop_header: false,
            });
            self.flow.positions[usize::from(bci)].block = self.flow.blocks.len() as u16;
            self.flow.blocks.len() - 1
        });
        let block = &mut self.flow.blocks[index];
        block.unseen_edges += 1;
        block
    }

    /// Compiles from `bci`, which control falls into, for as long as it goes on falling.
    fn straight_line(&mut self, bci: u16) {
        if self.fall_into(bci) {
            self.instructions(bci);
        }
    }

    /// Whether the code at `bci` is still to be compiled, here.
    #[inline(always)]
    fn fall_into(&mut self, bci: u16) -> bool {
        self.flow.block_index(bci).is_none_or(|index| self.fall_into_block(index, bci))
    }

    fn fall_into_block(&mut self, index: usize, bci: u16) -> bool {
        self.prepare_edge();
        let label = self.reach(bci);
        if self.flow.positions[usize::from(bci)].is_compiled {
            self.masm.jump(label);
            return false;
        }
        self.start_block(index);
        true
    }

    fn instructions(&mut self, mut bci: u16) {
        while !self.is_rejected {
            let Ok((instruction, mut next)) = decode(self.flow.code, bci) else { return self.reject() };
            let position = &mut self.flow.positions[usize::from(bci)];
            (position.is_compiled, position.return_addresses) = (true, self.flow.current_return_addresses);
            self.at.bci = bci;
            self.mark(Mark::Instruction(bci));
            if self.options.is_resumable {
                self.resume_point();
            }
            self.instruction(instruction, &mut next);
            self.registers.pinned = RegSet::default();
            if !instruction.falls_through() || !self.fall_into(next) {
                return;
            }
            bci = next;
        }
    }

    /// Relies on nothing but the frame from here on.
    fn resume_point(&mut self) {
        self.spill_all();
        self.registers.clear();
        (self.has_sites, self.non_null) = (false, 0);
        self.recorder.add_resume_point(self.at.bci, self.masm.offset());
        self.reset_stack_pointer();
    }

    fn pending_blocks(&mut self) {
        while let Some(Reverse(bci)) = self.flow.pending.pop() {
            if let Some(index) = self.flow.block_index(bci)
                && !self.flow.positions[usize::from(bci)].is_compiled
            {
                self.start_block(index);
                self.instructions(bci);
            }
        }
    }

    /// Brings the state into the form that blocks start with. Copies of locals stay valid.
    #[inline]
    pub(super) fn prepare_edge(&mut self) {
        self.spill_all();
        self.sites_register();
    }

    /// Notes an edge from here, after [`Self::prepare_edge`], and gives the label to branch to.
    pub(super) fn reach(&mut self, bci: u16) -> Label {
        let flow = &mut self.flow;
        let index = flow.block_index(bci).expect("every target starts a block");
        let block = &mut flow.blocks[index];
        block.unseen_edges = block.unseen_edges.saturating_sub(1);
        block.non_null &= self.non_null;
        if let Some(known) = &block.stack {
            let known = flow.stacks[known.start as usize..known.end as usize].iter().map(|value| value.kind);
            self.is_rejected |= !known.eq(self.stack.iter().map(|value| value.kind));
        } else {
            let start = flow.stacks.len() as u32;
            flow.stacks.extend(self.stack.iter().map(|&value| Value { is_non_null: false, ..value }));
            block.stack = Some(start..flow.stacks.len() as u32);
            flow.positions[usize::from(bci)].return_addresses = flow.current_return_addresses;
            flow.pending.push(Reverse(bci));
        }
        block.label
    }

    fn start_block(&mut self, index: usize) {
        let block = &self.flow.blocks[index];
        let stack = block.stack.clone().unwrap_or_default();
        self.stack.clear();
        self.stack.extend_from_slice(&self.flow.stacks[stack.start as usize..stack.end as usize]);
        self.registers.clear();
        self.has_sites = true;
        let knows_all_edges = block.unseen_edges == 0 && !self.frame.has_subroutines;
        self.non_null = self.flow.always_non_null | if knows_all_edges { block.non_null } else { 0 };
        self.flow.current_return_addresses = self.flow.positions[usize::from(block.bci)].return_addresses;
        self.at.bci = block.bci;
        self.masm.bind(block.label);
        // Every loop has a backward branch, so this serves for all of its back edges.
        if block.is_loop_header {
            self.poll();
            self.tick(profile::ITERATIONS, |ticks| ticks.iteration_mask);
        }
    }

    pub(super) fn poll(&mut self) {
        let slow = self.slow_path(Trap::Poll);
        self.masm.branch(Condition::Below, POINTER, M::STACK, in_thread!(stack_limit), slow.entry);
        self.masm.bind(slow.resume);
    }

    /// Compiles the handlers that cover compiled code, which may be that of other handlers.
    fn handlers(&mut self, code: Code) {
        let landing_pad = |flow: &Flow, target| flow.blocks[flow.block_index(target)?].landing_pad;
        let mut has_progressed = true;
        while std::mem::take(&mut has_progressed) && !self.is_rejected {
            for handler in code.handlers() {
                let covered = &self.flow.positions[handler.start.into()..handler.end.into()];
                if landing_pad(&self.flow, handler.target).is_none()
                    && let Some(thrower) = covered.iter().find(|position| position.is_compiled)
                {
                    self.flow.current_return_addresses = thrower.return_addresses;
                    self.landing_pad(handler.target);
                    if self.options.ticks.is_some() {
                        let first = code.handlers().position(|other| other.target == handler.target).unwrap_or(0);
                        self.count(profile::HANDLERS + first as u32);
                    }
                    self.straight_line(handler.target);
                    self.pending_blocks();
                    has_progressed = true;
                }
            }
        }
        let offsets = code.handlers().map(|handler| landing_pad(&self.flow, handler.target).unwrap_or(0));
        self.recorder.set_handler_offsets(offsets.collect());
    }

    fn landing_pad(&mut self, target: u16) {
        self.mark(Mark::Handler(target));
        if let Some(index) = self.flow.block_index(target) {
            self.flow.blocks[index].landing_pad = Some(self.masm.offset());
        }
        self.stack.clear();
        self.registers.clear();
        (self.has_sites, self.non_null) = (false, 0);
        self.reset_stack_pointer();
        let (home, pending) = (self.frame.home(0), in_thread!(pending_exception));
        self.copy(Kind::Reference, self.slot_address(home), pending.into());
        self.masm.store(Kind::Reference, pending, 0);
        self.push(Value::new(Kind::Reference, Location::Slot(home)));
    }
}
