//! Dividing by a constant without a division, after Granlund and Montgomery (1994).

use vibe_classfile::Kind;
use vibe_masm::BinaryOp::{self, *};

use super::Emitter;
use super::arithmetic::bit_width;
use crate::ir::Value;

impl Emitter<'_, '_> {
    /// The divisor is at least 2.
    pub(super) fn divide_by_constant(&mut self, op: BinaryOp, kind: Kind, dividend: Value, divisor: i64) -> Value {
        let (is_natural, is_power) = (self.range(dividend).min >= 0, divisor.count_ones() == 1);
        if op == Rem && is_natural && is_power {
            return self.binary_with(And, dividend, divisor - 1);
        }
        let width = bit_width(kind);
        let logarithm = i64::from(u64::BITS - (divisor - 1).leading_zeros());
        let sign = if is_natural { self.constant(kind, 0) } else { self.binary_with(Shr, dividend, width - 1) };
        let quotient = if is_power {
            let bias = self.binary_with(Ushr, sign, width - logarithm);
            let biased = self.binary(Add, dividend, bias);
            self.binary_with(Shr, biased, logarithm)
        } else {
            let multiplier = ((1u128 << (width - 1 + logarithm)) / divisor as u128 + 1) as i64;
            let floor = if kind == Kind::Int {
                let wide = self.convert(Kind::Long, dividend);
                let product = self.binary_with(Mul, wide, multiplier);
                let shifted = self.binary_with(Shr, product, width - 1 + logarithm);
                self.convert(Kind::Int, shifted)
            } else {
                // The multiplier has its top bit set, so as a signed number it is short by 2^64.
                let high = self.binary_with(MulHigh, dividend, multiplier);
                let corrected = self.binary(Add, high, dividend);
                self.binary_with(Shr, corrected, logarithm - 1)
            };
            self.binary(Sub, floor, sign)
        };
        if op == Div {
            return quotient;
        }
        let multiple = self.binary_with(Mul, quotient, divisor);
        self.binary(Sub, dividend, multiple)
    }
}
