//! Arithmetic, comparisons and reductions, by the JDK's numbers for them.

use vibe_classfile::Kind;
use vibe_masm::BinaryOp::{self, *};
use vibe_masm::{Condition, Shape, UnaryOp, VectorOp};

use super::Species;
use crate::build::{Builder, Values};
use crate::emit::{Emitter, identity};
use crate::ir::Value;

const SATURATING_ADD: i64 = 119;
const SATURATING_SUB: i64 = 120;
const UNSIGNED_ADD: i64 = 121;
const UNSIGNED_SUB: i64 = 122;
const UNSIGNED_MIN: i64 = 123;
const UNSIGNED_MAX: i64 = 124;

fn operation(code: i64) -> Option<VectorOp> {
    Some(match code {
        0..=3 => VectorOp::Unary([UnaryOp::Abs, UnaryOp::Negate, UnaryOp::Sqrt, UnaryOp::BitCount][code as usize]),
        4..=12 => VectorOp::Binary([Add, Sub, Mul, Div, Min, Max, And, Or, Xor][code as usize - 4]),
        13 => VectorOp::MultiplyAdd,
        14..=16 => VectorOp::Binary([Shl, Shr, Ushr][code as usize - 14]),
        24 => VectorOp::Binary(RotateLeft),
        25 => VectorOp::Binary(RotateRight),
        30 => VectorOp::Unary(UnaryOp::LeadingZeros),
        32 => VectorOp::Unary(UnaryOp::ReverseBytes),
        _ => return None,
    })
}

fn condition(code: i64) -> Option<Condition> {
    use Condition::*;
    let conditions = [
        (0, Eq),
        (1, Gt),
        (3, Lt),
        (4, Ne),
        (5, Le),
        (7, Ge),
        (17, Above),
        (19, Below),
        (21, BelowOrEqual),
        (23, AboveOrEqual),
    ];
    conditions.into_iter().find(|own| own.0 == code).map(|own| own.1)
}

impl Builder<'_, '_> {
    /// Lanes that the mask leaves out keep the first operand's.
    pub(super) fn operate(
        &mut self,
        code: i64,
        species: Species,
        operands: &[Value],
        mask: Option<Value>,
    ) -> Option<Value> {
        let shape = species.shape;
        let is_vector = |this: &Self, operand| this.emit.function.kind(operand) == Kind::Reference;
        let operands: Values = operands
            .iter()
            .map(|&operand| if is_vector(self, operand) { self.unbox(species, operand) } else { operand })
            .collect();
        let result = match operation(code) {
            Some(VectorOp::Binary(op)) if op.is_shift() => self.shift_lanes(op, shape, operands[0], operands[1])?,
            Some(op) => self.try_vector(op, shape, &operands)?,
            None => self.bounded(code, shape, operands[0], *operands.get(1)?)?,
        };
        mask.map_or(Some(result), |mask| self.try_vector(VectorOp::Blend, shape, &[operands[0], result, mask]))
    }

    /// The operations that saturate or take lanes as unsigned.
    fn bounded(&mut self, code: i64, shape: Shape, left: Value, right: Value) -> Option<Value> {
        let emit = &mut self.emit;
        let compare = |emit: &mut Emitter, condition, operands: [Value; 2]| {
            emit.vector(VectorOp::Compare(condition), shape, &operands)
        };
        let wrapped =
            emit.lanewise(if matches!(code, SATURATING_ADD | UNSIGNED_ADD) { Add } else { Sub }, shape, left, right);
        let choices = match code {
            SATURATING_ADD | SATURATING_SUB => {
                let [zero, greatest] = [0, identity(Min, shape)].map(|bits| emit.broadcast_bits(shape, bits));
                let falls =
                    compare(emit, if code == SATURATING_ADD { Condition::Lt } else { Condition::Gt }, [right, zero]);
                let has_fallen = compare(emit, Condition::Lt, [wrapped, left]);
                [wrapped, emit.lanewise(Xor, shape, greatest, falls), emit.lanewise(Xor, shape, falls, has_fallen)]
            }
            UNSIGNED_ADD => [wrapped, emit.broadcast_bits(shape, -1), compare(emit, Condition::Below, [wrapped, left])],
            UNSIGNED_SUB => [wrapped, emit.broadcast_bits(shape, 0), compare(emit, Condition::Below, [left, right])],
            UNSIGNED_MIN => [left, right, compare(emit, Condition::Above, [left, right])],
            UNSIGNED_MAX => [left, right, compare(emit, Condition::Below, [left, right])],
            _ => return None,
        };
        self.try_vector(VectorOp::Blend, shape, &choices)
    }

    /// The JDK has cut the count, which is an `int` or a vector, to the width of a lane.
    fn shift_lanes(&mut self, op: BinaryOp, shape: Shape, vector: Value, count: Value) -> Option<Value> {
        let (is_common, heeded) = (self.emit.function.kind(count) == Kind::Int, i64::from(8 * shape.lane_bytes() - 1));
        if matches!(op, RotateLeft | RotateRight) {
            let rest = if is_common {
                let negated = self.emit.binary_with(Mul, count, -1);
                self.emit.binary_with(And, negated, heeded)
            } else {
                let (negated, heeded) = (
                    self.try_vector(VectorOp::Unary(UnaryOp::Negate), shape, &[count])?,
                    self.emit.broadcast_bits(shape, heeded),
                );
                self.emit.lanewise(And, shape, negated, heeded)
            };
            let (left, right) = if op == RotateLeft { (count, rest) } else { (rest, count) };
            let (upper, lower) =
                (self.shift_lanes(Shl, shape, vector, left)?, self.shift_lanes(Ushr, shape, vector, right)?);
            return Some(self.emit.lanewise(Or, shape, upper, lower));
        }
        match self.emit.function.constant(count) {
            Some(count) => self.try_vector(VectorOp::ShiftBy(op, (count & heeded) as u8), shape, &[vector]),
            None => self.try_vector(
                if is_common { VectorOp::Shift(op) } else { VectorOp::Binary(op) },
                shape,
                &[vector, count],
            ),
        }
    }

    pub(super) fn compare_lanes(&mut self, code: i64, species: Species, operands: [Value; 2]) -> Option<Value> {
        let operands = operands.map(|operand| self.unbox(species, operand));
        self.try_vector(VectorOp::Compare(condition(code)?), species.shape, &operands)
    }

    pub(super) fn reduce_lanes(
        &mut self,
        code: i64,
        species: Species,
        vector: Value,
        mask: Option<Value>,
    ) -> Option<Value> {
        let (VectorOp::Binary(op), shape) = (operation(code)?, species.shape) else { return None };
        self.options.supports(VectorOp::Binary(op), shape).then_some(())?;
        let (mut vector, nothing) = (self.unbox(species, vector), self.emit.constant(shape.kind, identity(op, shape)));
        if let Some(mask) = mask {
            let nothing = self.emit.broadcast(shape, nothing);
            vector = self.try_vector(VectorOp::Blend, shape, &[nothing, vector, mask])?;
        }
        let result = self.emit.reduce(op, shape, vector);
        // A sum starts from a positive zero.
        Some(if op == Add { self.emit.binary(op, result, nothing) } else { result })
    }

    pub(super) fn add_indexes(&mut self, species: Species, vector: Value, scale: Value) -> Option<Value> {
        let (shape, whole) =
            (species.shape, if species.shape.kind.is_floating() { species.shape.of(Kind::Int) } else { species.shape });
        let (indexes, scale) = (self.emit.vector(VectorOp::Indices, whole, &[]), self.emit.convert(shape.kind, scale));
        let factors = [self.cast(whole.kind, shape, indexes)?, self.emit.broadcast(shape, scale)];
        let operands = [self.unbox(species, vector), self.try_vector(VectorOp::Binary(Mul), shape, &factors)?];
        self.try_vector(VectorOp::Binary(Add), shape, &operands)
    }
}
