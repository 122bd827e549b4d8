//! Folding pure operations. Every rule gives a constant, an operand, or operations that are cheaper or more canonical.

use vibe_classfile::Kind;
use vibe_masm::BinaryOp::{self, *};
use vibe_masm::UnaryOp;

use super::facts::Range;
use super::{Comparison, Decision, Emitter};
use crate::ir::{Op, Value};

pub(super) fn bit_width(kind: Kind) -> i64 {
    32 * kind.slots() as i64
}

/// `None` for a division by zero. An `int` result has yet to be cut to size.
fn evaluate(op: BinaryOp, kind: Kind, left: i64, right: i64) -> Option<i64> {
    let (count, is_int) = ((right & (bit_width(kind) - 1)) as u32, kind == Kind::Int);
    Some(match op {
        Add => left.wrapping_add(right),
        Sub => left.wrapping_sub(right),
        Mul => left.wrapping_mul(right),
        Div | Rem if right == 0 => return None,
        Div => left.wrapping_div(right),
        Rem => left.wrapping_rem(right),
        And => left & right,
        Or => left | right,
        Xor => left ^ right,
        Shl => left << count,
        Shr => left >> count,
        Ushr if is_int => (left as u32 >> count).into(),
        Ushr => (left as u64 >> count) as i64,
        RotateLeft if is_int => (left as u32).rotate_left(count).into(),
        RotateLeft => left.rotate_left(count),
        RotateRight => return evaluate(RotateLeft, kind, left, right.wrapping_neg()),
        Min => left.min(right),
        Max => left.max(right),
        MulHigh => ((i128::from(left) * i128::from(right)) >> 64) as i64,
        UnsignedMulHigh => ((u128::from(left as u64) * u128::from(right as u64)) >> 64) as i64,
    })
}

fn as_float(kind: Kind, bits: i64) -> f64 {
    if kind == Kind::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// `None` for NaN, whose bits are the CPU's to choose.
fn float_bits(kind: Kind, value: f64) -> Option<i64> {
    (!value.is_nan())
        .then(|| if kind == Kind::Float { (value as f32).to_bits().into() } else { value.to_bits() as i64 })
}

impl Emitter<'_, '_> {
    pub(super) fn fold(&mut self, op: Op, kind: Kind, operands: &[Value]) -> Option<Value> {
        match (op, operands) {
            (Op::Binary(op), &[left, right]) if kind.is_floating() => self.fold_floating(op, kind, left, right),
            (Op::Binary(op), &[left, right]) => self.fold_integer(op, kind, left, right),
            (Op::Unary(op), &[operand]) => self.fold_unary(op, kind, operand),
            (Op::Convert(to), &[operand]) => self.fold_conversion(to, operand),
            (Op::Vector(..) | Op::Unbox(_), _) => self.fold_vector(op, operands),
            (Op::Reinterpret, &[operand]) if self.function[operand].op == op => Some(self.function.operand(operand, 0)),
            (Op::Reinterpret, &[operand]) => self.function.constant(operand).map(|bits| self.constant(kind, bits)),
            (Op::Compare(_), &[left, right]) if self.function.kind(left) == Kind::Long => {
                let order = self.function.constant(left)?.cmp(&self.function.constant(right)?);
                Some(self.int(order as i64))
            }
            (Op::SetIf(test) | Op::Select(test), &[left, right, ..]) => {
                self.fold_choice(Comparison { test, left, right }, &operands[2..])
            }
            (Op::ClassOf | Op::Length | Op::RecordOf | Op::MirrorOf | Op::IsSubtype, _) => {
                self.fold_type_operation(op, operands)
            }
            _ => None,
        }
    }

    /// With no choices, those are 1 and 0.
    fn fold_choice(&mut self, comparison: Comparison, choices: &[Value]) -> Option<Value> {
        let bits = |index: usize| {
            self.function.constant(choices[index]).filter(|_| self.function.kind(choices[index]) == Kind::Int)
        };
        let is_flag = (!choices.is_empty()).then(|| (bits(0), bits(1)));
        match (self.decide(comparison), choices) {
            (Decision::Known(holds), []) => Some(self.int(holds.into())),
            (Decision::Known(holds), _) => Some(choices[usize::from(!holds)]),
            (_, [one, other]) if one == other => Some(*one),
            _ if is_flag == Some((Some(1), Some(0))) => Some(self.set_if(comparison)),
            _ if is_flag == Some((Some(0), Some(1))) => Some(self.set_if(comparison.negated())),
            (Decision::Open(open), _) if open == comparison || open.test.if_unordered.is_some() => None,
            (Decision::Open(open), []) => Some(self.set_if(open)),
            (Decision::Open(open), _) => Some(self.select(open, choices[0], choices[1])),
        }
    }

    /// A `double` has so many more digits that a `float` result rounded twice is still right.
    fn fold_floating(&mut self, op: BinaryOp, kind: Kind, left: Value, right: Value) -> Option<Value> {
        let [left_value, right_value] =
            [left, right].map(|operand| self.function.constant(operand).map(|bits| as_float(kind, bits)));
        let result = match (op, left_value, right_value) {
            (Add, Some(left), Some(right)) => left + right,
            (Sub, Some(left), Some(right)) => left - right,
            (Mul, Some(left), Some(right)) => left * right,
            (Div, Some(left), Some(right)) => left / right,
            (Add | Mul, Some(_), None) => return Some(self.binary(op, right, left)),
            (Div, None, Some(divisor))
                if (1.0..1e18).contains(&divisor) && divisor.fract() == 0.0 && (divisor as u64).is_power_of_two() =>
            {
                return Some(self.binary_with(Mul, left, float_bits(kind, 1.0 / divisor)?));
            }
            _ => return None,
        };
        Some(self.constant(kind, float_bits(kind, result)?))
    }

    fn fold_integer(&mut self, op: BinaryOp, kind: Kind, left: Value, right: Value) -> Option<Value> {
        match (self.function.constant(left), self.function.constant(right)) {
            (Some(left), Some(right)) => Some(self.constant(kind, evaluate(op, kind, left, right)?)),
            (None, Some(right)) => self.fold_with_constant(op, kind, left, right),
            (Some(_), None) if op.is_commutative() => Some(self.binary(op, right, left)),
            (Some(0), None) if op.is_shift() => Some(left),
            (Some(0), None) if op == Sub => Some(self.pure(Op::Unary(UnaryOp::Negate), kind, &[right])),
            (Some(_), None) => None,
            (None, None) => self.fold_variables(op, kind, left, right),
        }
    }

    fn fold_variables(&mut self, op: BinaryOp, kind: Kind, left: Value, right: Value) -> Option<Value> {
        let function = &self.function;
        match op {
            Sub | Xor if left == right => Some(self.constant(kind, 0)),
            And | Or | Min | Max if left == right => Some(left),
            Sub if function[left].op == Op::Binary(Add) && function[left].operands.contains(&right) => {
                Some(function.operand(left, usize::from(function.operand(left, 0) == right)))
            }
            Or | Xor => {
                let rotation = |one, other| function.with_constant(one, Shl).zip(function.with_constant(other, Ushr));
                let ((value, count), (same, rest)) = rotation(left, right).or_else(|| rotation(right, left))?;
                (value == same && count + rest == bit_width(kind)).then(|| self.binary_with(RotateLeft, value, count))
            }
            // The CPU masks the count anyway.
            Shl | Shr | Ushr => {
                let (count, mask) = function.with_constant(right, And)?;
                (!mask & (bit_width(kind) - 1) == 0).then(|| self.binary(op, left, count))
            }
            _ => None,
        }
    }

    fn fold_with_constant(&mut self, op: BinaryOp, kind: Kind, left: Value, right: i64) -> Option<Value> {
        let width = bit_width(kind);
        match (op, right, self.function.with_constant(left, op)) {
            _ if op.is_shift() && !(0..width).contains(&right) => Some(self.binary_with(op, left, right & (width - 1))),
            (Add | Sub | Or | Xor | Shl | Shr | Ushr | RotateLeft | RotateRight, 0, _)
            | (Mul | Div, 1, _)
            | (And, -1, _) => Some(left),
            (Mul | And, 0, _) | (Rem, 1 | -1, _) => Some(self.constant(kind, 0)),
            (Mul | Div, -1, _) => Some(self.pure(Op::Unary(UnaryOp::Negate), kind, &[left])),
            (Sub, ..) => Some(self.binary_with(Add, left, right.wrapping_neg())),
            (Add | Mul | And | Or | Xor, _, Some((inner, first))) => {
                Some(self.binary_with(op, inner, evaluate(op, kind, first, right)?))
            }
            (Shl | Shr | Ushr, _, Some((inner, first))) if first + right < width => {
                Some(self.binary_with(op, inner, first + right))
            }
            (Mul, 2.., _) if right.count_ones() == 1 => {
                Some(self.binary_with(Shl, left, right.trailing_zeros().into()))
            }
            (Div | Rem, 2.., _) => Some(self.divide_by_constant(op, kind, left, right)),
            (And, 1.., _)
                if right & right.wrapping_add(1) == 0 && self.range(left).is_within(Range { min: 0, max: right }) =>
            {
                Some(left)
            }
            (Min, ..) if self.range(left).max <= right => Some(left),
            (Max, ..) if self.range(left).min >= right => Some(left),
            _ => None,
        }
    }

    fn fold_unary(&mut self, op: UnaryOp, kind: Kind, operand: Value) -> Option<Value> {
        let (bits, from) = (self.function.constant(operand)?, self.function.kind(operand));
        let unsigned = if from == Kind::Int { u64::from(bits as u32) } else { bits as u64 };
        let result = match op {
            UnaryOp::Negate if from.is_floating() => float_bits(from, -as_float(from, bits))?,
            _ if from.is_floating() => return None,
            UnaryOp::Negate => bits.wrapping_neg(),
            UnaryOp::Abs => bits.wrapping_abs(),
            UnaryOp::LeadingZeros => i64::from(unsigned.leading_zeros()) - (64 - bit_width(from)),
            UnaryOp::TrailingZeros => i64::from(unsigned.trailing_zeros()).min(bit_width(from)),
            UnaryOp::BitCount => unsigned.count_ones().into(),
            _ => return None,
        };
        Some(self.constant(kind, result))
    }

    fn fold_conversion(&mut self, to: Kind, operand: Value) -> Option<Value> {
        let from = self.function.kind(operand);
        let Some(bits) = self.function.constant(operand) else {
            return match (from, to) {
                _ if from == to => Some(operand),
                (Kind::Int, Kind::Byte | Kind::Char | Kind::Short) => {
                    self.range(operand).is_within(Range::of(to)).then_some(operand)
                }
                (Kind::Long, Kind::Int) if self.function[operand].op == Op::Convert(Kind::Long) => {
                    Some(self.function.operand(operand, 0))
                        .filter(|&original| self.function.kind(original) == Kind::Int)
                }
                _ => None,
            };
        };
        // Rust's casts round and saturate as Java's do.
        let result = match (from.is_floating(), to) {
            (true, Kind::Int) => (as_float(from, bits) as i32).into(),
            (true, Kind::Long) => as_float(from, bits) as i64,
            (true, _) => float_bits(to, as_float(from, bits))?,
            (_, Kind::Float) => (bits as f32).to_bits().into(),
            (_, Kind::Double) => (bits as f64).to_bits() as i64,
            (_, Kind::Byte) => (bits as i8).into(),
            (_, Kind::Char) => (bits as u16).into(),
            (_, Kind::Short) => (bits as i16).into(),
            _ => bits,
        };
        Some(self.constant(to, result))
    }
}
