//! Replaces a range check in a counted loop by two before it, of the least and the greatest index.
//!
//! These are computed as `long`s. An index that is within bounds there is the same in `int` arithmetic.

use vibe_classfile::Kind;
use vibe_masm::{BinaryOp, Condition};

use super::counted::{Counted, Linear};
use super::hoist::Preheader;
use crate::ir::{Function, Op, Reason, Value};

pub struct RangeChecks {
    counted: Counted,
    /// The counter's first value, and its last that passes the loop's test.
    span: Option<[Value; 2]>,
}

impl Preheader<'_> {
    fn long(&mut self, value: i64) -> Value {
        self.add(Op::Const(value), Some(Kind::Long), &[])
    }

    fn widen(&mut self, value: Value) -> Value {
        self.add(Op::Convert(Kind::Long), Some(Kind::Long), &[value])
    }

    fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.add(Op::Binary(op), Some(Kind::Long), &[left, right])
    }

    fn binary_with(&mut self, op: BinaryOp, left: Value, right: i64) -> Value {
        let right = self.long(right);
        self.binary(op, left, right)
    }

    fn require(&mut self, condition: Condition, left: Value, right: Value) {
        self.add(Op::Guard(condition.into(), Reason::Hoisted), None, &[left, right]);
    }

    fn require_int(&mut self, value: Value, offset: i64) {
        let (condition, bound) = if offset > 0 { (Condition::Le, i32::MAX) } else { (Condition::Ge, i32::MIN) };
        let bound = self.long(i64::from(bound) - offset);
        self.require(condition, value, bound);
    }

    fn evaluate(&mut self, index: &Linear, counter: Value) -> Value {
        let mut sum = self.binary_with(BinaryOp::Mul, counter, index.scale);
        for &(term, factor) in &index.terms {
            let term = self.widen(term);
            let term = self.binary_with(BinaryOp::Mul, term, factor);
            sum = self.binary(BinaryOp::Add, sum, term);
        }
        sum
    }
}

impl RangeChecks {
    pub fn new(counted: Counted) -> Self {
        RangeChecks { counted, span: None }
    }

    pub fn has_any(&self) -> bool {
        self.span.is_some()
    }

    /// Also makes sure that neither the counter nor the loop's test overflows.
    fn span(&mut self, ahead: &mut Preheader) -> [Value; 2] {
        let Counted { start, stride, offset, limit, is_inclusive, .. } = self.counted;
        *self.span.get_or_insert_with(|| {
            let (first, limit) = (ahead.widen(start), ahead.widen(limit));
            let mut last =
                ahead.binary_with(BinaryOp::Add, limit, -offset - if is_inclusive { 0 } else { stride.signum() });
            if stride.abs() > 1 {
                let distance = ahead.binary(BinaryOp::Sub, last, first);
                let rest = match stride.abs().count_ones() {
                    1 if stride > 0 => ahead.binary_with(BinaryOp::And, distance, stride - 1),
                    _ => ahead.binary_with(BinaryOp::Rem, distance, stride.abs()),
                };
                last = ahead.binary(BinaryOp::Sub, last, rest);
            }
            ahead.require_int(first, offset);
            ahead.require_int(last, stride + if offset.signum() == stride.signum() { offset } else { 0 });
            [first, last]
        })
    }

    /// Tells whether the instruction is a range check that has become needless.
    pub fn try_ahead(
        &mut self,
        ahead: &mut Preheader,
        guard: Value,
        is_inside: &dyn Fn(&Function, Value) -> bool,
    ) -> bool {
        let (function, stride) = (&*ahead.function, self.counted.stride);
        let (Op::Guard(test, _), &[index, length]) = (function[guard].op, &function[guard].operands[..]) else {
            return false;
        };
        if test.condition != Condition::Below || function.kind(index) != Kind::Int || is_inside(function, length) {
            return false;
        }
        let index = self.counted.linear(function, index, &|value| !is_inside(function, value));
        let Some(index) = index.filter(|index| index.scale != 0 && stride.abs() <= i16::MAX.into()) else {
            return false;
        };
        let is_after_test = function.dominates(self.counted.body, function[guard].block);
        let [first, mut last] = self.span(ahead);
        if !is_after_test {
            let beyond = ahead.binary_with(BinaryOp::Add, last, stride);
            last = ahead.binary(if stride > 0 { BinaryOp::Max } else { BinaryOp::Min }, beyond, first);
        }
        let ends = if (index.scale > 0) == (stride > 0) { [first, last] } else { [last, first] };
        let [least, greatest] = ends.map(|counter| ahead.evaluate(&index, counter));
        let (floor, length) = (ahead.long(-index.constant), ahead.widen(length));
        let greatest = ahead.binary_with(BinaryOp::Add, greatest, index.constant);
        ahead.require(Condition::Ge, least, floor);
        ahead.require(Condition::Lt, greatest, length);
        true
    }
}
