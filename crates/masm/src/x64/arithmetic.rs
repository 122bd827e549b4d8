//! The sequences that give x86-64's arithmetic Java's semantics.

use vibe_contract::Kind;

use super::encode::*;
use super::{FLOAT_TEMP, RCX, RDX, TEMP, X64};
use crate::{Address, BinaryOp, MacroAssembler, Operand, Reg, UnaryOp, bit_width, is_wide};

impl X64 {
    pub(super) fn any_binary(&mut self, op: BinaryOp, kind: Kind, dst: Reg, left: Reg, right: Operand) {
        match (op, right) {
            (BinaryOp::Div | BinaryOp::Rem, _) if !kind.is_floating() => self.divide(op, kind, dst, left, right),
            (BinaryOp::MulHigh | BinaryOp::UnsignedMulHigh, _) => {
                self.copy(kind, TEMP, left);
                let right = self.rm(kind, right, RCX);
                self.emit_extended(if op == BinaryOp::MulHigh { IMUL_WIDE } else { MUL_WIDE }, kind, right);
                self.copy(kind, dst, RDX);
            }
            _ if op.is_shift() => self.shift(op, kind, dst, left, right),
            (BinaryOp::Add, Operand::Immediate(value))
                if dst != left && !kind.is_floating() && immediate(kind, value).is_some() =>
            {
                self.emit(LEA.sized(kind), dst, Address::at(left, value as i32));
            }
            (BinaryOp::Mul, Operand::Immediate(value)) if !kind.is_floating() && immediate(kind, value).is_some() => {
                self.emit(IMUL_IMMEDIATE.sized(kind), dst, left);
                self.buffer.put(value as u64, 4);
            }
            _ if dst == left || !right.uses(dst) => {
                self.copy(kind, dst, left);
                self.in_place(op, kind, dst, right);
            }
            (_, Operand::Register(_)) if op.is_commutative() => self.in_place(op, kind, dst, left.into()),
            _ => {
                let temp = if kind.is_floating() { FLOAT_TEMP } else { TEMP };
                self.copy(kind, temp, left);
                self.in_place(op, kind, temp, right);
                self.copy(kind, dst, temp);
            }
        }
    }

    #[inline]
    fn in_place(&mut self, op: BinaryOp, kind: Kind, dst: Reg, src: Operand) {
        if kind.is_floating() {
            let opcode = match op {
                BinaryOp::Add => FLOAT_ADD,
                BinaryOp::Sub => FLOAT_SUB,
                BinaryOp::Mul => FLOAT_MUL,
                _ => FLOAT_DIV,
            };
            let src = self.rm(kind, src, FLOAT_TEMP);
            return self.emit(opcode.scalar(kind), dst, src);
        }
        let alu = match op {
            BinaryOp::Add => Alu::Add,
            BinaryOp::Sub => Alu::Sub,
            BinaryOp::And => Alu::And,
            BinaryOp::Or => Alu::Or,
            BinaryOp::Xor => Alu::Xor,
            BinaryOp::Mul => {
                let src = self.rm(kind, src, TEMP);
                return self.emit(IMUL.sized(kind), dst, src);
            }
            _ => return self.min_or_max(op, kind, dst, src),
        };
        self.alu(alu, kind, dst, src);
    }

    fn min_or_max(&mut self, op: BinaryOp, kind: Kind, dst: Reg, src: Operand) {
        self.alu(Alu::Cmp, kind, dst, src);
        let src = self.rm(kind, src, TEMP);
        self.emit(CMOV.when(if op == BinaryOp::Min { Code::Greater } else { Code::Less }).sized(kind), dst, src);
    }

    fn shift(&mut self, op: BinaryOp, kind: Kind, dst: Reg, left: Reg, count: Operand) {
        let extension = match op {
            BinaryOp::RotateLeft => 0,
            BinaryOp::RotateRight => 1,
            BinaryOp::Shl => 4,
            BinaryOp::Ushr => 5,
            _ => 7,
        };
        if let Operand::Immediate(count) = count {
            self.copy(kind, dst, left);
            self.emit_extended(Extended(SHIFT_BY_IMMEDIATE, extension), kind, dst);
            self.buffer.put(count as u64 % u64::from(bit_width(kind)), 1);
        } else {
            let work = if dst == left && dst != RCX { dst } else { TEMP };
            self.copy(kind, work, left);
            self.mov(Kind::Int, RCX, count);
            self.emit_extended(Extended(SHIFT_BY_CL, extension), kind, work);
            self.copy(kind, dst, work);
        }
    }

    /// `idiv` faults on the most negative number divided by -1, so that divisor goes its own way.
    fn divide(&mut self, op: BinaryOp, kind: Kind, dst: Reg, left: Reg, right: Operand) {
        let (ordinary, done) = (self.short_label(), self.short_label());
        self.copy(kind, TEMP, left);
        self.mov(kind, RCX, right);
        self.alu_immediate(Alu::Cmp, kind, RCX, -1);
        self.jump_if(Some(Code::NotEqual), ordinary);
        self.emit_extended(NEG, kind, TEMP);
        x64!(self; xor edx, edx);
        self.jump(done);
        self.bind(ordinary);
        if is_wide(kind) {
            x64!(self; cqo);
        } else {
            x64!(self; cdq);
        }
        self.emit_extended(IDIV, kind, RCX);
        self.bind(done);
        self.copy(kind, dst, if op == BinaryOp::Div { TEMP } else { RDX });
    }

    pub(super) fn integer_unary(&mut self, op: UnaryOp, kind: Kind, dst: Reg, src: Reg) {
        let bits = i64::from(bit_width(kind));
        match op {
            UnaryOp::Negate => {
                self.copy(kind, dst, src);
                self.emit_extended(NEG, kind, dst);
            }
            UnaryOp::Abs => {
                self.copy(kind, TEMP, src);
                self.copy(kind, dst, src);
                self.emit_extended(NEG, kind, TEMP);
                self.emit(CMOV.when(Code::Greater).sized(kind), dst, TEMP);
            }
            UnaryOp::LeadingZeros => {
                self.scan_bits(BSR, kind, dst, src, 2 * bits - 1);
                self.alu(Alu::Xor, Kind::Int, dst, (bits - 1).into());
            }
            UnaryOp::TrailingZeros => self.scan_bits(BSF, kind, dst, src, bits),
            UnaryOp::BitCount => self.emit(POPCNT.sized(kind), dst, src),
            UnaryOp::ReverseBytes => {
                self.copy(kind, dst, src);
                self.emit_embedded(BSWAP.sized(kind), dst);
            }
            UnaryOp::Sqrt => unreachable!("square root of an integer"),
        }
    }

    fn scan_bits(&mut self, opcode: Opcode, kind: Kind, dst: Reg, src: Reg, if_zero: i64) {
        self.mov(Kind::Int, TEMP, if_zero);
        self.emit(opcode.sized(kind), dst, src);
        self.emit(CMOV.when(Code::Equal), dst, TEMP);
    }

    pub(super) fn float_unary(&mut self, op: UnaryOp, kind: Kind, dst: Reg, src: Reg) {
        let sign = 1i64 << (bit_width(kind) - 1);
        self.copy(kind, dst, src);
        let (opcode, mask) = match op {
            UnaryOp::Negate => (XORPS, sign),
            UnaryOp::Abs => (ANDPS, !sign),
            _ => return self.emit(FLOAT_SQRT.scalar(kind), dst, dst),
        };
        self.mov(kind, FLOAT_TEMP, mask);
        self.emit(opcode, dst, FLOAT_TEMP);
    }

    /// The instruction gives the most negative number for all that is out of range, and for NaN.
    pub(super) fn float_to_integer(&mut self, from: Kind, to: Kind, dst: Reg, src: Reg) {
        let (nan, done) = (self.short_label(), self.short_label());
        self.emit(FLOAT_TO_INTEGER.scalar(from).sized(to), dst, src);
        self.alu_immediate(Alu::Cmp, to, dst, 1);
        self.jump_if(Some(Code::NoOverflow), done);
        self.mov(from, FLOAT_TEMP, 0);
        self.emit(Opcode::compare_floats(from), src, FLOAT_TEMP);
        self.jump_if(Some(Code::Parity), nan);
        self.jump_if(Some(Code::Below), done);
        self.emit_extended(NOT, to, dst);
        self.jump(done);
        self.bind(nan);
        self.mov(to, dst, 0);
        self.bind(done);
    }
}
