//! The sequences that give x86-64's integer arithmetic Java's semantics.

use vibe_contract::Kind;

use super::encode::*;
use super::{RCX, RDX, TEMP, X64};
use crate::{Address, BinaryOp, MacroAssembler, Operand, Reg, UnaryOp, bit_width, is_wide};

impl X64 {
    pub(super) fn integer_binary(&mut self, op: BinaryOp, kind: Kind, dst: Reg, left: Reg, right: Operand) {
        match (op, right) {
            (BinaryOp::Div | BinaryOp::Rem, _) => self.divide(op, kind, dst, left, right),
            (BinaryOp::MulHigh | BinaryOp::UnsignedMulHigh, _) => {
                self.copy(kind, TEMP, left);
                let right = self.rm(kind, right, RCX);
                self.emit_extended(if op == BinaryOp::MulHigh { IMUL_WIDE } else { MUL_WIDE }, kind, right);
                self.copy(kind, dst, RDX);
            }
            _ if op.is_shift() => self.shift(op, kind, dst, left, right),
            (BinaryOp::Add, Operand::Immediate(value)) if dst != left && immediate(kind, value).is_some() => {
                self.emit(LEA.sized(kind), dst, Address::at(left, value as i32));
            }
            (BinaryOp::Add, Operand::Register(right)) if dst != left && dst != right => {
                self.emit(LEA.sized(kind), dst, Address::indexed(left, right, 0, 0));
            }
            (BinaryOp::Mul, Operand::Immediate(value)) if immediate(kind, value).is_some() => {
                let (opcode, size) =
                    if i8::try_from(value).is_ok() { (IMUL_SHORT_IMMEDIATE, 1) } else { (IMUL_IMMEDIATE, 4) };
                self.emit(opcode.sized(kind), dst, left);
                self.buffer.put(value as u64, size);
            }
            _ if dst == left || !right.uses(dst) => {
                self.copy(kind, dst, left);
                self.in_place(op, kind, dst, right);
            }
            (_, Operand::Register(_)) if op.is_commutative() => self.in_place(op, kind, dst, left.into()),
            _ => {
                self.copy(kind, TEMP, left);
                self.in_place(op, kind, TEMP, right);
                self.copy(kind, dst, TEMP);
            }
        }
    }

    #[inline]
    fn in_place(&mut self, op: BinaryOp, kind: Kind, dst: Reg, src: Operand) {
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
        let rotates = matches!(op, BinaryOp::RotateLeft | BinaryOp::RotateRight);
        if let Operand::Immediate(mut count) = count {
            if rotates && self.features.avx2 {
                count = if op == BinaryOp::RotateLeft { count.wrapping_neg() } else { count };
                self.emit(RORX.sized(kind), dst, left);
            } else {
                self.copy(kind, dst, left);
                self.emit_extended(Extended(SHIFT_BY_IMMEDIATE, extension), kind, dst);
            }
            self.buffer.put(count as u64 % u64::from(bit_width(kind)), 1);
        } else if !rotates && self.features.avx2 {
            let register = if let Operand::Register(register) = count { register } else { TEMP };
            self.mov(Kind::Int, register, count);
            let opcode = match op {
                BinaryOp::Shl => SHLX,
                BinaryOp::Ushr => SHRX,
                _ => SARX,
            };
            self.emit(opcode.sized(kind).with(register), dst, left);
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
            UnaryOp::LeadingZeros if self.features.avx2 => self.emit(LZCNT.sized(kind), dst, src),
            UnaryOp::TrailingZeros if self.features.avx2 => self.emit(TZCNT.sized(kind), dst, src),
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
            UnaryOp::Sqrt | UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Rint => unreachable!("{op:?} of an integer"),
        }
    }

    fn scan_bits(&mut self, opcode: Opcode, kind: Kind, dst: Reg, src: Reg, if_zero: i64) {
        self.mov(Kind::Int, TEMP, if_zero);
        self.emit(opcode.sized(kind), dst, src);
        self.emit(CMOV.when(Code::Equal), dst, TEMP);
    }
}
