//! Computations in registers.

use vibe_classfile::Kind;
use vibe_masm::{BinaryOp, MacroAssembler, Operand, Reg};

use super::Generator;
use super::registers::set_of;
use crate::ir::{Test, Value};

impl<M: MacroAssembler> Generator<'_, '_, M> {
    pub(super) fn operands_of<const N: usize>(&self, value: Value) -> [Value; N] {
        std::array::from_fn(|index| self.function.operand(value, index))
    }

    /// For one operand. `emit` takes the result's kind, the operand's, and their registers.
    pub(super) fn map(&mut self, value: Value, emit: impl FnOnce(&mut M, Kind, Kind, Reg, Reg)) {
        let operand = self.function.operand(value, 0);
        let (src, dst) = (self.register(operand), self.result(value));
        emit(&mut self.masm, self.function.kind(value), self.function.kind(operand), dst, src);
    }

    pub(super) fn left_and_right(&mut self, left: Value, right: Value) -> (Reg, Operand) {
        self.pin(&[left, right]);
        (self.register(left), self.operand(right))
    }

    pub(super) fn binary(&mut self, value: Value, op: BinaryOp) {
        let ([mut left, mut right], kind) = (self.operands_of(value), self.function.kind(value));
        // The left operand needs a register, and best one that may be overwritten.
        let fitness = |operand: Value| {
            let register = self.at(operand).register;
            (register.is_some(), self.dies(operand), register == self.at(value).hint)
        };
        if op.is_commutative()
            && !kind.is_floating()
            && self.function.constant(right).is_none()
            && fitness(right) > fitness(left)
        {
            (left, right) = (right, left);
        }
        let is_immediate = self.function.constant(right).is_some_and(|bits| i32::try_from(bits).is_ok());
        if self.masm.destroys_scratch(op, kind, is_immediate) {
            self.evacuate(set_of(M::SCRATCH));
        }
        let ((left, right), dst) = (self.left_and_right(left, right), self.result(value));
        self.masm.binary(op, kind, dst, left, right);
    }

    pub(super) fn compare(&mut self, value: Value, unordered: i8) {
        let operands = self.operands_of(value);
        let ([left, right], dst) = (self.registers_of(operands), self.result(value));
        self.masm.compare(self.function.kind(operands[0]), unordered, dst, left, right);
    }

    pub(super) fn multiply_add(&mut self, value: Value) {
        let ([left, right, addend], dst) = (self.registers_of(self.operands_of(value)), self.result(value));
        self.masm.fused_multiply_add(self.function.kind(value), dst, [left, right], addend);
    }

    pub(super) fn set_if(&mut self, value: Value, test: Test) {
        let [left, right] = self.operands_of(value);
        let (kind, (left, right), dst) =
            (self.function.kind(left), self.left_and_right(left, right), self.result(value));
        self.masm.set_if(test.condition, kind, dst, left, right);
    }

    pub(super) fn select(&mut self, value: Value, test: Test) {
        let [left, right, if_true, if_false] = self.operands_of(value);
        self.pin(&[if_true, if_false]);
        let (kind, (left, right)) = (self.function.kind(left), self.left_and_right(left, right));
        let (choices, dst) = (self.registers_of([if_true, if_false]), self.result(value));
        self.masm.select(test.condition, kind, left, right, self.function.kind(value), dst, choices);
    }
}
