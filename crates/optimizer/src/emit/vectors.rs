//! Writing operations on vectors.

use vibe_classfile::Kind;
use vibe_masm::{BinaryOp, Shape, VectorOp};

use super::Emitter;
use crate::ir::{Op, Value};

/// The bits of the value that an associative operation ignores.
pub fn identity(op: BinaryOp, shape: Shape) -> i64 {
    let floating =
        |value: f64| if shape.kind == Kind::Float { (value as f32).to_bits().into() } else { value.to_bits() as i64 };
    let greatest = i64::MAX >> (64 - 8 * shape.lane_bytes());
    match (op, shape.kind.is_floating()) {
        (BinaryOp::Mul, true) => floating(1.0),
        (BinaryOp::Min, true) => floating(f64::INFINITY),
        (BinaryOp::Max, true) => floating(f64::NEG_INFINITY),
        (BinaryOp::Mul, false) => 1,
        (BinaryOp::Min, false) => greatest,
        (BinaryOp::Max, false) => !greatest,
        (BinaryOp::And, _) => -1,
        _ => 0,
    }
}

impl Emitter<'_, '_> {
    pub fn vector(&mut self, op: VectorOp, shape: Shape, operands: &[Value]) -> Value {
        let kind = match op {
            VectorOp::First => shape.kind.widened(),
            VectorOp::MaskBits => Kind::Int,
            _ => Kind::Double,
        };
        self.pure(Op::Vector(op, shape), kind, operands)
    }

    pub fn lanewise(&mut self, op: BinaryOp, shape: Shape, left: Value, right: Value) -> Value {
        self.vector(VectorOp::Binary(op), shape, &[left, right])
    }

    pub fn broadcast(&mut self, shape: Shape, scalar: Value) -> Value {
        match self.function.constant(scalar) {
            Some(0) => self.vector(VectorOp::Zero, shape, &[]),
            _ => self.vector(VectorOp::Broadcast, shape, &[scalar]),
        }
    }

    pub fn broadcast_bits(&mut self, shape: Shape, bits: i64) -> Value {
        let scalar = self.constant(shape.kind, bits);
        self.broadcast(shape, scalar)
    }

    /// Combines all lanes, in no particular order.
    pub fn reduce(&mut self, op: BinaryOp, mut shape: Shape, mut vector: Value) -> Value {
        while shape.lanes > 1 {
            shape.lanes /= 2;
            let upper = self.vector(VectorOp::Slice(shape.lanes), shape, &[vector]);
            vector = self.lanewise(op, shape, vector, upper);
        }
        self.vector(VectorOp::First, shape, &[vector])
    }

    /// Whether all bits of a vector are set or none, if that is known.
    fn uniform_bits(&self, vector: Value) -> Option<bool> {
        match self.function[vector].op {
            Op::Vector(VectorOp::Zero, _) => Some(false),
            Op::Vector(VectorOp::Broadcast, _) => {
                (self.function.constant(self.function.operand(vector, 0))? == -1).then_some(true)
            }
            _ => None,
        }
    }

    pub(super) fn fold_vector(&mut self, op: Op, operands: &[Value]) -> Option<Value> {
        match (op, operands) {
            (Op::Unbox(_), &[object]) => {
                matches!(self.function[object].op, Op::Box(..)).then(|| self.function.operand(object, 0))
            }
            (Op::Vector(VectorOp::Slice(0), shape), &[whole]) => {
                (self.function.vector_bytes(whole)? == shape.bytes()).then_some(whole)
            }
            (Op::Vector(VectorOp::MaskBits, shape), &[mask]) => {
                self.uniform_bits(mask).map(|all| self.int((i64::from(all) << shape.lanes) - i64::from(all)))
            }
            (Op::Vector(VectorOp::Blend, _), &[_, _, mask]) => Some(operands[usize::from(self.uniform_bits(mask)?)]),
            (Op::Vector(VectorOp::Binary(BinaryOp::And), shape), &[one, other]) => {
                let kept =
                    [(one, other), (other, one)].into_iter().find(|pair| self.uniform_bits(pair.1) == Some(true))?.0;
                (self.function.vector_bytes(kept)? == shape.bytes()).then_some(kept)
            }
            _ => None,
        }
    }
}
