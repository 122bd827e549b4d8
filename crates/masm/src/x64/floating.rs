//! Scalar floating point: SSE, or its three-operand VEX forms where the CPU has AVX2.

use vibe_contract::Kind;

use super::encode::*;
use super::{FLOAT_TEMP, TEMP, X64};
use crate::{BinaryOp, MacroAssembler, Operand, Reg, UnaryOp, bit_width, is_wide};

/// The immediate of the instructions that round, which also keeps them from reporting an inexact result.
pub(super) fn rounding_mode(op: UnaryOp) -> u64 {
    match op {
        UnaryOp::Floor => 9,
        UnaryOp::Ceil => 10,
        _ => 8,
    }
}

pub(super) fn float_opcode(op: BinaryOp) -> Option<Opcode> {
    match op {
        BinaryOp::Add => Some(FLOAT_ADD),
        BinaryOp::Sub => Some(FLOAT_SUB),
        BinaryOp::Mul => Some(FLOAT_MUL),
        BinaryOp::Div => Some(FLOAT_DIV),
        BinaryOp::Min => Some(FLOAT_MIN),
        BinaryOp::Max => Some(FLOAT_MAX),
        _ => None,
    }
}

impl X64 {
    /// Emits an instruction that has two operands in either encoding.
    pub(super) fn emit_float(&mut self, opcode: Opcode, register: Reg, rm: impl Into<Rm>) {
        self.emit(if self.features.avx2 { opcode.vex() } else { opcode }, register, rm);
    }

    /// Without AVX2, `dst` is `right` only if it is `left` too.
    pub(super) fn combine_floats(&mut self, opcode: Opcode, dst: Reg, left: Reg, right: impl Into<Rm>) {
        if self.features.avx2 {
            self.emit(opcode.with(left), dst, right);
        } else {
            self.copy(Kind::Double, dst, left);
            self.emit(opcode, dst, right);
        }
    }

    pub(super) fn load_float(&mut self, kind: Kind, dst: Reg, bits: i64) {
        if self.features.avx2 {
            let constant = self.constant(&bits.to_le_bytes());
            self.emit_float(Opcode::load(kind), dst, constant);
        } else {
            self.load_immediate(if is_wide(kind) { Kind::Long } else { Kind::Int }, TEMP, bits);
            self.move_bits(kind, dst, TEMP);
        }
    }

    pub(super) fn float_binary(&mut self, op: BinaryOp, kind: Kind, dst: Reg, left: Reg, right: Operand) {
        let Some(opcode) = float_opcode(op) else { unreachable!("{op:?} of a floating kind") };
        let is_choice = matches!(op, BinaryOp::Min | BinaryOp::Max);
        let (left, right) = match right {
            Operand::Register(right) if right == dst && left != dst && !self.features.avx2 => {
                if op.is_commutative() {
                    (right, left.into())
                } else {
                    self.copy(kind, FLOAT_TEMP, right);
                    (left, FLOAT_TEMP.into())
                }
            }
            Operand::Register(right) => (left, right.into()),
            Operand::Memory(address) if !is_choice => (left, address.into()),
            Operand::Immediate(bits) if self.features.avx2 && !is_choice => (left, self.constant(&bits.to_le_bytes())),
            _ => {
                self.mov(kind, FLOAT_TEMP, right);
                (left, FLOAT_TEMP.into())
            }
        };
        if !is_choice {
            return self.combine_floats(opcode.scalar(kind), dst, left, right);
        }
        // The instruction gives its right operand for NaN and for two zeros, so those go their own ways.
        let [ordinary, nan, done] = [(); 3].map(|()| self.short_label());
        self.emit_float(Opcode::compare_floats(kind), left, right);
        self.jump_if(Some(Code::NotEqual), ordinary);
        self.jump_if(Some(Code::Parity), nan);
        self.combine_floats(if op == BinaryOp::Min { ORPS } else { ANDPS }, dst, left, right);
        self.jump(done);
        self.bind(nan);
        self.combine_floats(FLOAT_ADD.scalar(kind), dst, left, right);
        self.jump(done);
        self.bind(ordinary);
        self.combine_floats(opcode.scalar(kind), dst, left, right);
        self.bind(done);
    }

    pub(super) fn float_unary(&mut self, op: UnaryOp, kind: Kind, dst: Reg, src: Reg) {
        let sign = 1i64 << (bit_width(kind) - 1);
        let (opcode, mask) = match op {
            UnaryOp::Negate => (XORPS, sign),
            UnaryOp::Abs => (ANDPS, !sign),
            UnaryOp::Sqrt => return self.combine_floats(FLOAT_SQRT.scalar(kind), dst, src, src),
            _ => {
                self.combine_floats(ROUNDSD, dst, src, src);
                return self.buffer.put(rounding_mode(op), 1);
            }
        };
        let mask = if self.features.avx2 {
            self.constant(&i128::from(mask).to_le_bytes())
        } else {
            self.mov(kind, FLOAT_TEMP, mask);
            FLOAT_TEMP.into()
        };
        self.combine_floats(opcode, dst, src, mask);
    }

    /// `opcode` is the form that overwrites a factor.
    pub(super) fn multiply_add(&mut self, opcode: Opcode, copy: Opcode, dst: Reg, factors: [Reg; 2], addend: Reg) {
        let [first, second] = if factors[1] == dst { [dst, factors[0]] } else { factors };
        if dst == addend {
            return self.emit(opcode.overwriting_addend().with(first), dst, second);
        }
        if dst != first {
            self.emit(copy, dst, first);
        }
        self.emit(opcode.with(second), dst, addend);
    }

    /// The instruction gives the most negative number for all that is out of range, and for NaN.
    pub(super) fn float_to_integer(&mut self, from: Kind, to: Kind, dst: Reg, src: Reg) {
        let (nan, done) = (self.short_label(), self.short_label());
        self.emit_float(FLOAT_TO_INTEGER.scalar(from).sized(to), dst, src);
        self.alu_immediate(Alu::Cmp, to, dst, 1);
        self.jump_if(Some(Code::NoOverflow), done);
        self.mov(from, FLOAT_TEMP, 0);
        self.emit_float(Opcode::compare_floats(from), src, FLOAT_TEMP);
        self.jump_if(Some(Code::Parity), nan);
        self.jump_if(Some(Code::Below), done);
        self.emit_extended(NOT, to, dst);
        self.jump(done);
        self.bind(nan);
        self.mov(to, dst, 0);
        self.bind(done);
    }
}
