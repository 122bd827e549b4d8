//! Jumps, branches, switches, guards and polls.

use vibe_baseline::layout::in_thread;
use vibe_classfile::Kind;
use vibe_masm::{BinaryOp, Condition, Label, MacroAssembler, Operand, POINTER, Reg};

use super::Generator;
use super::points::Attempt;
use crate::Relocation;
use crate::ir::{Block, Op, Poll, Reason, Symbol, Test, Value};
use crate::metadata::Request;

/// Up to this many cases, comparing one by one is best.
const FEW_CASES: usize = 3;
/// A jump table may have this many entries for each case.
const MOST_SPARSENESS: i64 = 6;
/// A case that has this share of a switch is tested before the others.
const DOMINANT_CASE: f32 = 0.6;

/// The operands of a test, in registers as far as they need to be.
#[derive(Clone, Copy)]
struct Prepared {
    kind: Kind,
    left: Reg,
    right: Result<Operand, Symbol>,
}

impl<M: MacroAssembler> Generator<'_, '_, M> {
    fn prepare(&mut self, user: Value) -> Prepared {
        let [left, right] = self.operands_of(user);
        let kind = self.function.kind(left);
        self.pin(&[left, right]);
        let (left, right) = (
            self.register(left),
            match self.function[right].op {
                Op::Symbol(symbol @ Symbol::ClassId(_)) => Err(symbol),
                _ if kind.is_floating() => Ok(self.register(right).into()),
                _ => Ok(self.operand(right)),
            },
        );
        Prepared { kind, left, right }
    }

    fn branch_if(&mut self, test: Test, Prepared { kind, left, right }: Prepared, target: Label) {
        match (right, test.if_unordered) {
            (Err(symbol), _) => {
                self.holes.push((self.masm.branch_hole(test.condition, left, target), Relocation::Symbol(symbol)))
            }
            (Ok(Operand::Register(right)), Some(holds)) => {
                self.masm.branch_float(test.condition, kind, [left, right], holds, target)
            }
            (Ok(right), _) => self.masm.branch(test.condition, kind, left, right, target),
        }
    }

    fn go_to(&mut self, block: Block) {
        if self.next_block != Some(block) {
            self.masm.jump(self.labels[block.index()]);
        }
    }

    pub(super) fn jump(&mut self, from: Block) {
        let to = self.function[from].successors[0];
        let moves = self.moves_on_edge(from, to);
        self.move_all(&moves);
        self.go_to(to);
    }

    /// Has the branch to a block that would only jump on lead straight to that jump's target.
    pub(super) fn try_bypass(&mut self, block: Block) -> bool {
        let data = &self.function[block];
        let is_idle = data.body.len() == 1
            && self.function[data.body[0]].op == Op::Jump
            && self.next_block != Some(data.successors[0]);
        let bypasses = is_idle && self.moves_on_edge(block, data.successors[0]).is_empty();
        if bypasses {
            self.masm.buffer().alias(self.labels[block.index()], self.labels[data.successors[0].index()]);
        }
        bypasses
    }

    /// A constant that is in a register now will not be in the next block.
    fn is_idle_latch(&mut self, block: Block) -> bool {
        let function = self.function;
        let ([_], &[header]) = (&function[block].body[..], &function[block].successors[..]) else { return false };
        header < block
            && function.phis(header).iter().all(|&phi| !function[function.operand(phi, 1)].op.is_constant())
            && self.moves_on_edge(block, header).is_empty()
    }

    fn fork(&mut self, block: Block) {
        self.function[block].successors.iter().for_each(|&successor| self.pass_on_holdings(successor));
    }

    pub(super) fn branch(&mut self, value: Value, test: Test) {
        let (block, operands) = (self.function[value].block, self.prepare(value));
        let [if_true, if_false] = [0, 1].map(|index| self.function[block].successors[index]);
        // The test at the bottom of a loop goes straight back to its header, if nothing is to be done on the way.
        if self.next_block.is_some_and(|next| [if_true, if_false].contains(&next) && self.is_idle_latch(next)) {
            self.next_block = self.later_block;
        }
        let (test, taken, other) = if self.next_block == Some(if_true) {
            (test.negated(), if_false, if_true)
        } else {
            (test, if_true, if_false)
        };
        self.branch_if(test, operands, self.labels[taken.index()]);
        self.go_to(other);
        self.fork(block);
    }

    pub(super) fn catch(&mut self, block: Block) {
        let [returned, thrown] = [0, 1].map(|index| self.function[block].successors[index]);
        self.points.catch_at(self.labels[thrown.index()]);
        self.go_to(returned);
        self.fork(block);
    }

    pub(super) fn take_exception(&mut self, value: Value) {
        let exception = self.result(value);
        self.masm.mov(Kind::Reference, exception, in_thread!(pending_exception));
        self.masm.store(Kind::Reference, in_thread!(pending_exception), 0);
    }

    pub(super) fn switch(&mut self, value: Value, table: &[(i32, u32)]) {
        let (function, block) = (self.function, self.function[value].block);
        let (key, spare) = (self.register(function.operand(value, 0)), self.temporary());
        let successor = |number: u32| function[block].successors[number as usize];
        let cases: Vec<_> =
            table.iter().map(|&(key, number)| (i64::from(key), self.labels[successor(number).index()])).collect();
        let mut dominant =
            table.iter().zip(&cases).filter(|(case, _)| function[successor(case.1)].probability >= DOMINANT_CASE);
        if let (Some((_, &(case, label))), None) = (dominant.next(), dominant.next()) {
            self.masm.branch(Condition::Eq, Kind::Int, key, case, label);
        }
        self.search([key, spare], &cases, self.labels[successor(0).index()]);
        self.fork(block);
    }

    fn search(&mut self, [key, spare]: [Reg; 2], cases: &[(i64, Label)], default: Label) {
        if cases.len() <= FEW_CASES {
            cases.iter().for_each(|&(case, label)| self.masm.branch(Condition::Eq, Kind::Int, key, case, label));
            return self.masm.jump(default);
        }
        let (least, greatest) = (cases[0].0, cases[cases.len() - 1].0);
        if greatest - least < MOST_SPARSENESS * cases.len() as i64 {
            let target = |key| cases.binary_search_by_key(&key, |case| case.0).map_or(default, |index| cases[index].1);
            self.masm.binary(BinaryOp::Sub, Kind::Int, spare, key, least);
            self.masm.branch(Condition::Above, Kind::Int, spare, greatest - least, default);
            return self.masm.jump_table(spare, (least..=greatest).map(target));
        }
        let ((lower, upper), in_upper) = (cases.split_at(cases.len() / 2), self.masm.label());
        self.masm.branch(Condition::Ge, Kind::Int, key, upper[0].0, in_upper);
        self.search([key, spare], lower, default);
        self.masm.bind(in_upper);
        self.search([key, spare], upper, default);
    }

    pub(super) fn guard(&mut self, value: Value, test: Test, reason: Reason) {
        let instruction = &self.function[value];
        self.pin(&instruction.operands);
        let operands = self.prepare(value);
        let attempt =
            instruction.operands.get(2).map_or(Attempt::Nothing, |&excuse| Attempt::Excuse(self.register(excuse)));
        self.stress(value);
        let [failed, passed] = self.slow_path(attempt, Request::Deoptimize(reason), instruction.state);
        self.branch_if(test.negated(), operands, failed);
        self.masm.bind(passed);
    }

    /// A method that calls no other cannot recurse, and soon returns or reaches a loop's poll.
    pub(super) fn poll(&mut self, value: Value, poll: Poll) {
        if poll != Poll::Entry || self.has_calls {
            let [stop, resume] = self.slow_path(
                Attempt::Nothing,
                Request::Poll { is_entry: poll == Poll::Entry },
                self.function[value].state,
            );
            self.masm.branch(Condition::Below, POINTER, M::STACK, in_thread!(stack_limit), stop);
            self.masm.bind(resume);
        }
        self.stress(value);
    }

    fn stress(&mut self, value: Value) {
        if self.options.stress_interval != 0 && self.function[value].op.can_restart() {
            let [chosen, _] =
                self.slow_path(Attempt::Nothing, Request::Deoptimize(Reason::Diverted), self.function[value].state);
            self.masm.increment(in_thread!(guards_left), -1);
            self.masm.branch_memory(Condition::Le, Kind::Int, in_thread!(guards_left), 0, chosen);
        }
    }

    pub(super) fn give_up(&mut self, value: Value) {
        let instruction = &self.function[value];
        let request = match instruction.op {
            Op::Deoptimize(reason) => Request::Deoptimize(reason),
            _ => Request::Throw { exception: self.register(instruction.operands[0]).into() },
        };
        let point = self.point(request, instruction.state);
        self.trap(point);
    }

    pub(super) fn leave(&mut self, result: Option<Value>) {
        result.inspect(|&result| self.copy_to(result, M::result(self.function.kind(result))));
        self.end_vectors();
        self.masm.leave();
        self.masm.ret();
    }
}
