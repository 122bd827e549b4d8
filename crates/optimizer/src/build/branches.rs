//! Branches, switches and returns.

use vibe_classfile::bytecode::{Instruction, Switch};
use vibe_classfile::{AccessFlags, Kind, descriptor};
use vibe_masm::{BinaryOp, Condition};

use super::Builder;
use crate::emit::{Comparison, Decision, Edge};
use crate::ir::{Op, Reason, Value};

/// The probability of what has never happened.
pub(super) const UNHEARD_OF: f32 = 1e-5;
/// A branch that has run less often than this may well go the other way next time.
const FEWEST_TELLING_RUNS: u32 = 10;

impl Builder<'_, '_> {
    /// Goes on at a step that starts a block. A return, or a branch that this path decides, is built right here.
    pub(super) fn go_to(&mut self, step: usize) {
        let survey = &self.here.survey;
        let (instruction, block) = (survey.steps[step].instruction, usize::from(survey.steps[step].block));
        let is_decided = || self.here.stack.last().is_some_and(|&top| self.emit.function.constant(top).is_some());
        let is_short = match instruction {
            Instruction::Return(_) => self.here.lock.is_none(),
            Instruction::If { .. } => is_decided(),
            _ => false,
        };
        if is_short && step > self.here.step && survey.blocks[block].loop_end.is_none() {
            self.run_step(step);
        } else {
            self.arrive(block);
        }
    }

    fn follow(&mut self, edge: Option<Edge>, step: usize) {
        if let Some(edge) = edge {
            let (stack, here) = (self.here.stack.clone(), self.here.step);
            self.emit.resume(edge);
            self.go_to(step);
            (self.here.stack, self.here.step) = (stack, here);
        }
    }

    pub(super) fn branch(&mut self, comparison: Comparison, target: u16) {
        let (survey, step) = (self.here.survey.clone(), self.here.step);
        let (ways, counts) = ([survey.step_at(target), step + 1], survey.branch_counts(step));
        let is_open = matches!(self.emit.decide(comparison), Decision::Open(_));
        let runs = counts[0].saturating_add(counts[1]);
        let may_prune = is_open && self.may_guess(Reason::Unreached);
        if may_prune && runs == 0 && !survey.profile.counters.is_empty() && survey.blocks[0].count > 0.0 {
            return self.deoptimize(Reason::Unreached);
        }
        let unreached =
            counts.iter().position(|&count| count == 0).filter(|_| may_prune && runs >= FEWEST_TELLING_RUNS);
        let Some(unreached) = unreached else {
            let probability = (counts[0] as f32 + 0.01) / (runs as f32 + 0.02);
            let edges = self.emit.branch(comparison, probability.clamp(UNHEARD_OF, 1.0 - UNHEARD_OF));
            return edges.into_iter().zip(ways).for_each(|(edge, way)| self.follow(edge, way));
        };
        let usual = if unreached == 0 { comparison.negated() } else { comparison };
        self.replace_operands(comparison, unreached == 0);
        if self.is_bound_of_loop(comparison, ways[unreached]) {
            // The loop keeps the shape of one that is counted.
            let [staying, leaving] = self.emit.branch(usual, 1.0 - UNHEARD_OF);
            leaving.into_iter().for_each(|edge| self.emit.resume(edge));
            self.deoptimize(Reason::Unreached);
            return self.follow(staying, ways[1 - unreached]);
        }
        self.guard(usual, None, Reason::Unreached);
        let edge = self.emit.suspend();
        self.follow(edge, ways[1 - unreached]);
    }

    fn is_bound_of_loop(&self, comparison: Comparison, way: usize) -> bool {
        let block = usize::from(self.here.survey.steps[way].block);
        !matches!(comparison.test.condition, Condition::Eq | Condition::Ne)
            && self.here.loops.last().is_some_and(|open| block > open.last)
    }

    /// Baseline code needs only operands that take the branch the same way, and constants need not be kept.
    fn replace_operands(&mut self, comparison: Comparison, is_taken: bool) {
        if self.emit.function.kind(comparison.left) != Kind::Int {
            return;
        }
        let condition = if is_taken { comparison.test.condition } else { comparison.test.condition.negated() };
        let left = match condition {
            Condition::Lt => -1,
            Condition::Gt | Condition::Ne => 1,
            _ => 0,
        };
        let operands = [self.emit.int(0), self.emit.int(left)];
        let count = self.here.popped.len();
        self.here.popped.copy_from_slice(&operands[2 - count..]);
    }

    pub(super) fn switch(&mut self, switch: Switch) {
        let (key, survey) = (self.pop(), self.here.survey.clone());
        let mut counts = std::collections::BTreeMap::<u16, f32>::new();
        for (target, number) in [switch.default].into_iter().chain(switch.cases().map(|case| case.1)).zip(0..) {
            *counts.entry(target).or_default() += survey.own_counter(self.here.step, number) as f32;
        }
        let runs: f32 = counts.values().sum();
        let prunes = self.may_guess(Reason::Unreached)
            && runs >= FEWEST_TELLING_RUNS as f32
            && self.emit.function.constant(key).is_none();
        // All the targets that are left out share one successor, which is `None`.
        let way_to = |target: u16| Some(target).filter(|target| !prunes || counts[target] > 0.0);
        let mut ways: Vec<_> =
            counts.keys().map(|&target| way_to(target)).filter(|&way| way != way_to(switch.default)).collect();
        ways.sort_unstable();
        ways.dedup();
        let number_of = |target| Some(ways.binary_search(&way_to(target)).ok()? as u32 + 1);
        let mut table: Vec<_> = switch.cases().filter_map(|(key, target)| Some((key, number_of(target)?))).collect();
        table.sort_unstable();
        ways.insert(0, way_to(switch.default));
        let share = |way: &Option<u16>| {
            way.map_or(UNHEARD_OF, |target| (counts[&target] + 0.01) / (runs + 0.01 * counts.len() as f32))
        };
        let edges = self.emit.switch(key, table, &ways.iter().map(share).collect::<Vec<_>>());
        let state = prunes.then(|| self.state());
        for (edge, way) in edges.into_iter().zip(ways) {
            match way {
                Some(target) => self.follow(edge, survey.step_at(target)),
                None => {
                    edge.into_iter().for_each(|edge| self.emit.resume(edge));
                    self.emit.add(Op::Deoptimize(Reason::Unreached), None, &[], state);
                }
            }
        }
    }

    /// Cuts an `int` down to a narrower kind.
    pub(super) fn narrow(&mut self, kind: Kind, value: Value) -> Value {
        if kind == Kind::Boolean {
            self.emit.binary_with(BinaryOp::And, value, 1)
        } else {
            self.emit.as_stored(kind, value)
        }
    }

    pub(super) fn return_from_method(&mut self, has_result: bool) {
        let rom = self.here.method.rom;
        let result = descriptor::return_kind(rom.descriptor()).filter(|_| has_result).map(|kind| {
            let value = self.pop();
            self.narrow(kind, value)
        });
        let is_root = self.here.caller.is_none();
        if is_root {
            self.checkpoint(result.as_slice());
        }
        if let Some(lock) = self.here.lock {
            self.add_with_state(Op::Unlock, None, &[lock]);
        }
        let relevant = AccessFlags::FINAL | AccessFlags::STATIC;
        if rom.name() == b"<init>" && rom.class().fields().any(|field| field.flags() & relevant == AccessFlags::FINAL) {
            // JLS 17.5.1. The receiver is named only so that the fence goes if that is never allocated.
            self.emit.add(Op::Publish, None, self.here.receiver.as_slice(), None);
        }
        if is_root {
            self.emit.add(Op::Return, None, result.as_slice(), None);
        } else {
            self.here.returns.extend(self.emit.suspend().map(|edge| (edge, result.unwrap_or(Value::NONE))));
        }
    }
}
