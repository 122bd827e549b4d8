//! Branches, switches and subroutines.

use std::collections::BTreeMap;

use vibe_classfile::Kind;
use vibe_classfile::bytecode::{self, Instruction, Switch};
use vibe_masm::{BinaryOp, Condition, Label, MacroAssembler, Operand, Reg};

use super::Compiler;
use super::stack::{Location, Value};
use crate::metadata::Mark;
use crate::profile::{EXECUTIONS, FALL_THROUGHS};

/// Up to this many cases, comparing one by one is best.
const FEW_CASES: usize = 3;

pub fn signed(condition: bytecode::Condition) -> Condition {
    match condition {
        bytecode::Condition::Eq => Condition::Eq,
        bytecode::Condition::Ne => Condition::Ne,
        bytecode::Condition::Lt => Condition::Lt,
        bytecode::Condition::Ge => Condition::Ge,
        bytecode::Condition::Gt => Condition::Gt,
        bytecode::Condition::Le => Condition::Le,
    }
}

impl<M: MacroAssembler> Compiler<'_, M> {
    pub(super) fn goto(&mut self, target: u16) {
        self.prepare_edge();
        let label = self.reach(target);
        self.masm.jump(label);
    }

    fn branch(&mut self, condition: bytecode::Condition, kind: Kind, left: Reg, right: Operand, target: u16) {
        self.branch_counting(target, |masm, label| masm.branch(signed(condition), kind, left, right, label));
    }

    #[inline]
    fn branch_counting(&mut self, target: u16, branch: impl FnOnce(&mut M, Label)) {
        self.prepare_edge();
        let label = self.reach(target);
        self.count_own(EXECUTIONS);
        branch(&mut self.masm, label);
        self.count_own(FALL_THROUGHS);
    }

    pub(super) fn branch_on_zero(&mut self, condition: bytecode::Condition, kind: Kind, target: u16) {
        let value = self.pop(kind);
        let (register, if_null) = (self.load(value), self.non_null);
        if kind == Kind::Reference {
            self.learn_non_null(value);
        }
        let known = [if_null, self.non_null];
        let jumps_if_null = condition == bytecode::Condition::Eq;
        self.non_null = known[usize::from(!jumps_if_null)];
        self.branch(condition, kind, register, 0.into(), target);
        self.non_null = known[usize::from(jumps_if_null)];
    }

    pub(super) fn branch_on_pair(&mut self, condition: bytecode::Condition, kind: Kind, target: u16) {
        let (right, left) = (self.pop(kind), self.pop_register(kind));
        let right = self.operand(right);
        self.branch(condition, kind, left, right, target);
    }

    /// The three-way comparisons, which nearly always feed a branch.
    pub(super) fn compare(&mut self, kind: Kind, unordered: i8, next: &mut u16) {
        use bytecode::Condition::{Ge, Gt, Le, Lt, Ne};
        let successor = self.flow.sole_successor(*next).filter(|_| !self.options.is_resumable);
        let Some((Instruction::If { condition, kind: Kind::Int, target }, after)) = successor else {
            let (right, left) = (self.pop_register(kind), self.pop_register(kind));
            let result = self.allocate_over(Kind::Int, left);
            self.masm.compare(kind, unordered, result, left, right);
            return self.push_register(Kind::Int, result);
        };
        self.at.bci = std::mem::replace(next, after);
        self.mark(Mark::Instruction(self.at.bci));
        if kind == Kind::Long {
            return self.branch_on_pair(condition, kind, target);
        }
        let (right, left) = (self.pop_register(kind), self.pop_register(kind));
        let if_unordered = matches!((condition, unordered), (Ne, _) | (Lt | Le, -1) | (Gt | Ge, 1));
        self.branch_counting(target, |masm, label| {
            masm.branch_float(signed(condition), kind, [left, right], if_unordered, label)
        });
    }

    pub(super) fn switch(&mut self, switch: Switch) {
        let key = self.pop_register(Kind::Int);
        self.prepare_edge();
        // With a profile, each target is reached by way of its counter.
        let (counters, mut detours) = (self.counters(), BTreeMap::new());
        let mut reach = |target: u16, number: u32| {
            let label = self.reach(target);
            counters.map_or(label, |first| {
                detours.entry(target).or_insert_with(|| (self.masm.label(), first + number, label)).0
            })
        };
        let default = reach(switch.default, 0);
        let mut cases: Vec<_> =
            switch.cases().zip(1..).map(|((key, target), number)| (key, reach(target, number))).collect();
        if switch.is_table() && cases.len() > FEW_CASES {
            let index = M::SCRATCH[0];
            self.masm.binary(BinaryOp::Sub, Kind::Int, index, key, i64::from(cases[0].0));
            self.masm.branch(Condition::AboveOrEqual, Kind::Int, index, cases.len() as i64, default);
            self.masm.jump_table(index, cases.iter().map(|&(_, label)| label));
        } else {
            cases.sort_by_key(|&(key, _)| key);
            self.search(key, &cases, default);
        }
        for (detour, counter, target) in detours.into_values() {
            self.masm.bind(detour);
            self.count(counter);
            self.masm.jump(target);
        }
    }

    fn search(&mut self, key: Reg, cases: &[(i32, Label)], default: Label) {
        if cases.len() > FEW_CASES {
            let ((lower, upper), in_upper) = (cases.split_at(cases.len() / 2), self.masm.label());
            self.masm.branch(Condition::Ge, Kind::Int, key, i64::from(upper[0].0), in_upper);
            self.search(key, lower, default);
            self.masm.bind(in_upper);
            return self.search(key, upper, default);
        }
        for &(case, label) in cases {
            self.masm.branch(Condition::Eq, Kind::Int, key, i64::from(case), label);
        }
        self.masm.jump(default);
    }

    pub(super) fn call_subroutine(&mut self, target: u16, next: u16) {
        self.push(Value { subroutine: Some(target), ..Value::new(Kind::Int, Location::Constant(next.into())) });
        self.goto(target);
    }

    /// A switch on the return address, so that frames hold no addresses of code.
    pub(super) fn return_from_subroutine(&mut self, local: u16) {
        let continuations = self.flow.continuations(local).unwrap_or_default();
        self.load_local(Kind::Int, local);
        let address = self.pop_register(Kind::Int);
        self.prepare_edge();
        let cases: Vec<_> = continuations.into_iter().map(|bci| (i32::from(bci), self.reach(bci))).collect();
        match cases.split_last() {
            Some((&(_, last), others)) => self.search(address, others, last),
            None => self.reject(),
        }
    }
}
