//! Arithmetic, which on AArch64 has Java's semantics as it is.

use dynasmrt::aarch64::{encode_logical_immediate_32bit, encode_logical_immediate_64bit};
use vibe_contract::Kind;

use super::{AArch64, ADDRESS_TEMP, FLOAT_TEMP, TEMP};
use crate::{BinaryOp, Condition, MacroAssembler, Operand, Reg, UnaryOp, bit_width, is_wide};

/// The field that encodes a mask in a logical instruction, if any does. That for 1 is all zeros.
fn mask_bits(kind: Kind, operand: Operand) -> Option<u32> {
    let Operand::Immediate(mask) = operand else { return None };
    let field = match is_wide(kind) {
        true => encode_logical_immediate_64bit(mask as u64),
        false => encode_logical_immediate_32bit(mask as u32),
    };
    field.map(|field| u32::from(field) << 10)
}

impl AArch64 {
    pub(super) fn integer_binary(&mut self, op: BinaryOp, kind: Kind, dst: Reg, left: Reg, right: Operand) {
        match (op, right) {
            (BinaryOp::Add, Operand::Immediate(value)) => return self.add_immediate(kind, dst, left, value),
            (BinaryOp::Sub, Operand::Immediate(value)) => {
                return self.add_immediate(kind, dst, left, value.wrapping_neg());
            }
            (_, Operand::Immediate(count)) if op.is_shift() => return self.shift(op, kind, dst, left, count as u32),
            (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, _) => {
                if let Some(bits) = mask_bits(kind, right) {
                    match op {
                        BinaryOp::And => sized!(self, kind; and WSP(dst), W(left), 1),
                        BinaryOp::Or => sized!(self, kind; orr WSP(dst), W(left), 1),
                        _ => sized!(self, kind; eor WSP(dst), W(left), 1),
                    }
                    return self.buffer.amend(bits);
                }
            }
            _ => {}
        }
        let right = self.register(if op.is_shift() { Kind::Int } else { kind }, right);
        match op {
            BinaryOp::Add => sized!(self, kind; add W(dst), W(left), W(right)),
            BinaryOp::Sub => sized!(self, kind; sub W(dst), W(left), W(right)),
            BinaryOp::Mul => sized!(self, kind; mul W(dst), W(left), W(right)),
            BinaryOp::Div => sized!(self, kind; sdiv W(dst), W(left), W(right)),
            BinaryOp::Rem => {
                sized!(self, kind; sdiv W(ADDRESS_TEMP), W(left), W(right));
                sized!(self, kind; msub W(dst), W(ADDRESS_TEMP), W(right), W(left));
            }
            BinaryOp::And => sized!(self, kind; and W(dst), W(left), W(right)),
            BinaryOp::Or => sized!(self, kind; orr W(dst), W(left), W(right)),
            BinaryOp::Xor => sized!(self, kind; eor W(dst), W(left), W(right)),
            BinaryOp::Shl => sized!(self, kind; lslv W(dst), W(left), W(right)),
            BinaryOp::Shr => sized!(self, kind; asrv W(dst), W(left), W(right)),
            BinaryOp::Ushr => sized!(self, kind; lsrv W(dst), W(left), W(right)),
            BinaryOp::RotateRight => sized!(self, kind; rorv W(dst), W(left), W(right)),
            BinaryOp::RotateLeft => {
                a64!(self; neg W(TEMP), W(right));
                sized!(self, kind; rorv W(dst), W(left), W(TEMP));
            }
            BinaryOp::Min | BinaryOp::Max => {
                sized!(self, kind; cmp W(left), W(right));
                let (lesser, greater) = if op == BinaryOp::Min { (left, right) } else { (right, left) };
                sized!(self, kind; csel W(dst), W(lesser), W(greater), lt);
            }
            BinaryOp::MulHigh => a64!(self; smulh X(dst), X(left), X(right)),
            BinaryOp::UnsignedMulHigh => a64!(self; umulh X(dst), X(left), X(right)),
        }
    }

    fn shift(&mut self, op: BinaryOp, kind: Kind, dst: Reg, src: Reg, count: u32) {
        let count = if op == BinaryOp::RotateLeft { count.wrapping_neg() } else { count } % bit_width(kind);
        match (op, is_wide(kind)) {
            (BinaryOp::Shl, false) => a64!(self; lsl W(dst), W(src), count),
            (BinaryOp::Shl, true) => a64!(self; lsl X(dst), X(src), count),
            (BinaryOp::Shr, false) => a64!(self; asr W(dst), W(src), count),
            (BinaryOp::Shr, true) => a64!(self; asr X(dst), X(src), count),
            (BinaryOp::Ushr, false) => a64!(self; lsr W(dst), W(src), count),
            (BinaryOp::Ushr, true) => a64!(self; lsr X(dst), X(src), count),
            (_, false) => a64!(self; ror W(dst), W(src), count),
            (_, true) => a64!(self; ror X(dst), X(src), count),
        }
    }

    pub(super) fn float_binary(&mut self, op: BinaryOp, kind: Kind, dst: Reg, left: Reg, right: Operand) {
        let right = self.register(kind, right);
        match op {
            BinaryOp::Add => scalar!(self, kind; fadd S(dst), S(left), S(right)),
            BinaryOp::Sub => scalar!(self, kind; fsub S(dst), S(left), S(right)),
            BinaryOp::Mul => scalar!(self, kind; fmul S(dst), S(left), S(right)),
            BinaryOp::Min => scalar!(self, kind; fmin S(dst), S(left), S(right)),
            BinaryOp::Max => scalar!(self, kind; fmax S(dst), S(left), S(right)),
            _ => scalar!(self, kind; fdiv S(dst), S(left), S(right)),
        }
    }

    pub(super) fn any_unary(&mut self, op: UnaryOp, kind: Kind, dst: Reg, src: Reg) {
        match op {
            UnaryOp::Negate if kind.is_floating() => scalar!(self, kind; fneg S(dst), S(src)),
            UnaryOp::Abs if kind.is_floating() => scalar!(self, kind; fabs S(dst), S(src)),
            UnaryOp::Sqrt => scalar!(self, kind; fsqrt S(dst), S(src)),
            UnaryOp::Floor => scalar!(self, kind; frintm S(dst), S(src)),
            UnaryOp::Ceil => scalar!(self, kind; frintp S(dst), S(src)),
            UnaryOp::Rint => scalar!(self, kind; frintn S(dst), S(src)),
            UnaryOp::Negate => sized!(self, kind; neg W(dst), W(src)),
            UnaryOp::Abs => {
                sized!(self, kind; cmp WSP(src), 0);
                sized!(self, kind; csneg W(dst), W(src), W(src), ge);
            }
            UnaryOp::LeadingZeros => sized!(self, kind; clz W(dst), W(src)),
            UnaryOp::TrailingZeros => {
                sized!(self, kind; rbit W(dst), W(src));
                sized!(self, kind; clz W(dst), W(dst));
            }
            UnaryOp::BitCount => {
                self.move_bits(kind, FLOAT_TEMP, src);
                a64!(self; cnt V(FLOAT_TEMP).B8, V(FLOAT_TEMP).B8; addv B(FLOAT_TEMP), V(FLOAT_TEMP).B8);
                self.move_bits(Kind::Int, dst, FLOAT_TEMP);
            }
            UnaryOp::ReverseBytes if is_wide(kind) => a64!(self; rev X(dst), X(src)),
            UnaryOp::ReverseBytes => a64!(self; rev W(dst), W(src)),
        }
    }

    pub(super) fn set_flags(&mut self, condition: Condition, kind: Kind, left: Reg, right: Operand) {
        if condition.tests_bits() {
            if let Some(bits) = mask_bits(kind, right) {
                sized!(self, kind; tst W(left), 1);
                self.buffer.amend(bits);
            } else {
                let right = self.register(kind, right);
                sized!(self, kind; tst W(left), W(right));
            }
            return;
        }
        match right {
            Operand::Immediate(value @ 0..4096) => sized!(self, kind; cmp WSP(left), value as u32),
            Operand::Immediate(value @ -4095..0) => sized!(self, kind; cmn WSP(left), -value as u32),
            _ => {
                let right = self.register(kind, right);
                if left == Self::STACK {
                    a64!(self; cmp sp, X(right), UXTX);
                } else {
                    sized!(self, kind; cmp W(left), W(right));
                }
            }
        }
    }
}
