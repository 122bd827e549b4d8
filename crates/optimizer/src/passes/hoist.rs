//! Moves what does not change in a loop to just before it: computations, loads, guards and range checks.
//!
//! No edge ties a load to the checks that make it safe. Instead, a load stays if a test that stays, and comes before
//! it, has looked at its operands or at what they are computed from.

use hashbrown::HashSet;
use smallvec::SmallVec;
use vibe_classfile::Kind;
use vibe_masm::{BinaryOp, Condition};

use super::counted::{Counted, is_invariant};
use super::range_checks::RangeChecks;
use crate::Options;
use crate::ir::loops::Loops;
use crate::ir::*;
use crate::knowledge::Knowledge;

/// What runs in fewer of a loop's iterations than this share stays where it is.
const LEAST_SHARE: f32 = 0.3;
/// Range checks ahead of a loop cost as much as this many iterations' own.
const FEWEST_TRIPS: f32 = 3.0;
/// How far a test is followed through the values that it is computed from.
const TEST_DEPTH: u32 = 4;
/// A value that is computed from more than this many others is taken to have been tested.
const MOST_SOURCES: usize = 32;

/// Where code goes that is to run once before a loop.
pub struct Preheader<'a> {
    pub function: &'a mut Function,
    block: Block,
    /// For guards, unless none may go here.
    state: Option<StateId>,
}

impl Preheader<'_> {
    fn place(&mut self, value: Value) {
        let end = self.function[self.block].body.len() - 1;
        self.function[self.block].body.insert(end, value);
        self.function[value].block = self.block;
    }

    pub fn add(&mut self, op: Op, kind: Option<Kind>, operands: &[Value]) -> Value {
        let state = self.state.filter(|_| matches!(op, Op::Guard(..)));
        let value = self.function.create(Block::ENTRY, op, kind, operands, state);
        if !op.is_constant() {
            self.place(value);
        }
        value
    }
}

struct Hoisting<'a> {
    preheader: Preheader<'a>,
    loops: &'a Loops,
    number: usize,
    /// What the loop stores to; `None` if that may be anything.
    stored: Option<HashSet<(Place, Kind)>>,
    /// The values that tests in the loop have looked at so far, and the arrays of which they have looked at the length.
    tested: HashSet<Value>,
    measured: HashSet<Value>,
}

pub fn hoist_invariants(function: &mut Function, _: &mut Knowledge, _: &Options) -> bool {
    if !function.block_ids().any(|block| function.is_loop_header(block)) {
        return false;
    }
    let loops = Loops::of(function);
    for (number, of) in loops.all.iter().enumerate() {
        let (stored, state) = (stored_places(function, &of.blocks), entry_state(function, of.header));
        let preheader = Preheader { function, block: of.entry, state };
        let mut hoisting =
            Hoisting { preheader, loops: &loops, number, stored, tested: HashSet::new(), measured: HashSet::new() };
        hoisting.hoist();
        hoisting.remove_range_checks();
    }
    function.clean();
    true
}

fn stored_places(function: &Function, blocks: &[Block]) -> Option<HashSet<(Place, Kind)>> {
    let ops = blocks.iter().flat_map(|&block| &function[block].body).map(|&value| function[value].op);
    let writing = ops.filter(|op| op.effect() >= Effect::Writes);
    writing.map(|op| op.written().map(|access| (access.place, access.kind))).collect()
}

/// The header's own state, as it is on the way in.
pub(super) fn entry_state(function: &mut Function, header: Block) -> Option<StateId> {
    let poll = function[header].body[function.phis(header).len()];
    (function[poll].op == Op::Poll(Poll::Loop { may_hoist_guards: true })).then_some(())?;
    let chain: Vec<StateId> = function.chain(function[poll].state).collect();
    chain.into_iter().rev().fold(None, |parent, state| {
        let initial =
            |value: Value| if function.phis(header).contains(&value) { function.operand(value, 0) } else { value };
        let entries: Vec<Entry> =
            function.entries(state).iter().map(|&entry| Entry { value: initial(entry.value), ..entry }).collect();
        let is_same = parent == function[state].parent && entries == function.entries(state);
        Some(if is_same { state } else { function.add_state(function[state].scope, parent, entries) })
    })
}

impl Hoisting<'_> {
    fn is_frequent(&self, block: Block) -> bool {
        self.loops.frequency(block) >= LEAST_SHARE * self.loops.frequency(self.loops.all[self.number].header)
    }

    fn hoist(&mut self) {
        for &block in &self.loops.all[self.number].blocks {
            let (mut body, is_frequent) =
                (std::mem::take(&mut self.preheader.function[block].body), self.is_frequent(block));
            body.retain(|&value| {
                let moves = is_frequent && self.can_move(value);
                if moves {
                    self.move_out(value)
                } else {
                    self.note_if_test(value)
                }
                !moves
            });
            self.preheader.function[block].body = body;
        }
    }

    fn can_move(&self, value: Value) -> bool {
        let function = &*self.preheader.function;
        let Instruction { op, operands, .. } = &function[value];
        let is_untested = || operands.iter().all(|&operand| !self.is_tested(operand));
        let is_unchanged =
            |access: Access| self.stored.as_ref().is_some_and(|stored| !stored.contains(&(access.place, access.kind)));
        operands.iter().all(|&operand| is_invariant(function, self.loops, self.number, operand))
            && match *op {
                Op::Guard(..) => self.preheader.state.is_some(),
                Op::Load(access) if access.order == Order::Plain => match access.place {
                    // Only a constructor sets such a field, and so on an object that no loop around it finds unchanged.
                    Place::Field { is_fixed, .. } => {
                        is_untested()
                            && (is_unchanged(access)
                                || is_fixed && !function[operands[0]].op.is_allocation() && self.stored.is_none())
                    }
                    Place::Element => {
                        let is_checkable = self.preheader.state.is_some()
                            && function.dominates(function[value].block, self.loops.all[self.number].latch);
                        is_unchanged(access)
                            && !self.is_tested(operands[0])
                            && (is_checkable || !self.needs_range_check(value))
                    }
                    _ => false,
                },
                Op::Binary(BinaryOp::Div | BinaryOp::Rem) | Op::Length | Op::Unbox(_) | Op::RecordOf | Op::MirrorOf => {
                    is_untested()
                }

                Op::IsSubtype => !self.is_tested(operands[1]),
                op => op.effect() == Effect::Pure,
            }
    }

    /// Whether a check on the value may have been left out for what a test that stays has shown. Ranges carry over to
    /// the results of arithmetic, and classes to elements.
    fn is_tested(&self, value: Value) -> bool {
        let (mut pending, mut budget) = (SmallVec::<[Value; 8]>::from_slice(&[value]), MOST_SOURCES);
        while let Some(value) = pending.pop().filter(|_| !self.tested.is_empty()) {
            if self.tested.contains(&value) || budget == 0 {
                return true;
            }
            budget -= 1;
            let Instruction { op, operands, .. } = &self.preheader.function[value];
            match op {
                Op::Load(Access { place: Place::Element, kind: Kind::Reference, .. }) => pending.push(operands[0]),
                _ if op.effect() == Effect::Pure => pending.extend_from_slice(operands),
                _ => {}
            }
        }
        false
    }

    /// Whether it loads an element that only a test which stays may have shown to be within bounds.
    fn needs_range_check(&self, value: Value) -> bool {
        let Instruction { op, operands, .. } = &self.preheader.function[value];
        matches!(op, Op::Load(Access { place: Place::Element, .. }))
            && (self.measured.contains(&operands[0]) || self.is_tested(operands[1]))
    }

    fn move_out(&mut self, value: Value) {
        // What is known of one side of a guard carries over to the other.
        if self.preheader.function[value].operands.iter().any(|&operand| self.is_tested(operand)) {
            self.note_if_test(value);
        }
        if self.needs_range_check(value) {
            let [array, index] = [0, 1].map(|index| self.preheader.function.operand(value, index));
            let length = self.preheader.add(Op::Length, Some(Kind::Int), &[array]);
            self.preheader.add(Op::Guard(Condition::Below.into(), Reason::Hoisted), None, &[index, length]);
        }
        let instruction = &mut self.preheader.function[value];
        if let Op::Guard(_, reason) = &mut instruction.op {
            (*reason, instruction.state) = (Reason::Hoisted, self.preheader.state);
        }
        self.preheader.place(value);
    }

    fn note_if_test(&mut self, value: Value) {
        let instruction = &self.preheader.function[value];
        if matches!(instruction.op, Op::Guard(..) | Op::Branch(_) | Op::Switch(_) | Op::NewArray(..)) {
            instruction.operands.clone().into_iter().for_each(|operand| self.note_tested(operand, TEST_DEPTH));
        }
    }

    fn note_tested(&mut self, value: Value, depth: u32) {
        let instruction = &self.preheader.function[value];
        if instruction.op.is_constant() && instruction.kind != Some(Kind::Reference) {
            return;
        }
        self.tested.insert(value);
        if instruction.op == Op::Length {
            self.measured.insert(instruction.operands[0]);
        } else if instruction.op.effect() == Effect::Pure && depth > 0 {
            instruction.operands.clone().into_iter().for_each(|operand| self.note_tested(operand, depth - 1));
        }
    }

    /// A loop that an array's length bounds ends soon enough to do without a poll, if it is otherwise straight work.
    fn remove_range_checks(&mut self) {
        let (loops, number, of) = (self.loops, self.number, &self.loops.all[self.number]);
        let Some(counted) = Counted::of(self.preheader.function, loops, number) else { return };
        let mut is_bounded = self.preheader.function[counted.limit].op == Op::Length
            && counted.stride > 0
            && self.preheader.function.constant(counted.start).is_some_and(|start| start >= 0);
        if self.preheader.state.is_some() && loops.trips(of) >= FEWEST_TRIPS {
            let mut checks = RangeChecks::new(counted);
            let is_inside = |function: &Function, value| !is_invariant(function, loops, number, value);
            for &block in
                of.blocks.iter().filter(|&&block| loops.frequency(block) >= LEAST_SHARE * loops.frequency(of.header))
            {
                let mut body = std::mem::take(&mut self.preheader.function[block].body);
                body.retain(|&value| !checks.try_ahead(&mut self.preheader, value, &is_inside));
                self.preheader.function[block].body = body;
            }
            is_bounded |= checks.has_any();
        }
        let function = &mut *self.preheader.function;
        let poll = function.phis(of.header).len();
        if is_bounded
            && of.is_innermost
            && self.stored.is_some()
            && matches!(function[function[of.header].body[poll]].op, Op::Poll(_))
        {
            function[of.header].body.remove(poll);
        }
    }
}
