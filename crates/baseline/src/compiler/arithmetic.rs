//! Arithmetic and conversions.

use vibe_classfile::{Kind, bytecode};
use vibe_contract::trap::Trap;
use vibe_masm::{BinaryOp, Condition, MacroAssembler, Operand, Reg, UnaryOp};

use super::Compiler;
use super::stack::{Location, Value};
use crate::layout::in_thread;

pub fn operator(op: bytecode::BinaryOp) -> BinaryOp {
    match op {
        bytecode::BinaryOp::Add => BinaryOp::Add,
        bytecode::BinaryOp::Sub => BinaryOp::Sub,
        bytecode::BinaryOp::Mul => BinaryOp::Mul,
        bytecode::BinaryOp::Div => BinaryOp::Div,
        bytecode::BinaryOp::Rem => BinaryOp::Rem,
        bytecode::BinaryOp::Shl => BinaryOp::Shl,
        bytecode::BinaryOp::Shr => BinaryOp::Shr,
        bytecode::BinaryOp::Ushr => BinaryOp::Ushr,
        bytecode::BinaryOp::And => BinaryOp::And,
        bytecode::BinaryOp::Or => BinaryOp::Or,
        bytecode::BinaryOp::Xor => BinaryOp::Xor,
    }
}

impl<M: MacroAssembler> Compiler<'_, M> {
    pub(super) fn arithmetic(&mut self, op: bytecode::BinaryOp, kind: Kind) {
        let op = operator(op);
        match op {
            BinaryOp::Div | BinaryOp::Rem if !kind.is_floating() => self.divide(op, kind),
            BinaryOp::Rem => self.float_remainder(kind),
            _ => self.binary(op, kind),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, kind: Kind) {
        let (mut right, mut left) = (self.pop(if op.is_shift() { Kind::Int } else { kind }), self.pop(kind));
        // The left operand needs a register, and best one that may be overwritten.
        let fitness = |value: Value| match value.location {
            Location::Constant(_) => 0,
            Location::Slot(_) => 1,
            Location::Register(_) => 2,
        };
        if op.is_commutative() && fitness(right) > fitness(left) {
            (left, right) = (right, left);
        }
        let (left, right) = (self.load(left), self.operand(right));
        let result = self.allocate_over(kind, left);
        self.masm.binary(op, kind, result, left, right);
        self.push_register(kind, result);
    }

    pub(super) fn unary(&mut self, op: UnaryOp, kind: Kind) {
        let counts = matches!(op, UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::BitCount);
        self.map_top(kind, if counts { Kind::Int } else { kind }, |masm, dst, src| masm.unary(op, kind, dst, src));
    }

    /// Replaces the top value by what `emit` writes to its first register from its second.
    #[inline]
    pub(super) fn map_top(&mut self, from: Kind, to: Kind, emit: impl FnOnce(&mut M, Reg, Reg)) {
        let source = self.pop_register(from);
        let result = self.allocate_over(to, source);
        emit(&mut self.masm, result, source);
        self.push_register(to, result);
    }

    pub(super) fn convert(&mut self, from: Kind, to: Kind) {
        self.map_top(from, to, |masm, dst, src| masm.convert(from, to, dst, src));
    }

    /// Cuts the top value down to a field's or a result's kind (JVMS 6.5, `ireturn`).
    #[inline]
    pub(super) fn narrow(&mut self, kind: Kind) {
        match (kind, self.stack.last().map(|value| value.location)) {
            (_, Some(Location::Constant(0 | 1))) => {}
            (Kind::Boolean, _) => {
                self.map_top(kind, kind, |masm, dst, src| masm.binary(BinaryOp::And, Kind::Int, dst, src, 1));
            }
            (Kind::Byte | Kind::Char | Kind::Short, _) => self.convert(Kind::Int, kind),
            _ => {}
        }
    }

    fn divide(&mut self, op: BinaryOp, kind: Kind) {
        let (divisor, dividend) = (self.pop(kind), self.pop_register(kind));
        if let Location::Constant(divisor @ 2..) = divisor.location {
            let result = self.allocate_over(kind, dividend);
            divide_by_constant(&mut self.masm, op, kind, result, dividend, divisor);
            return self.push_register(kind, result);
        }
        let (divisor, zero) = (self.load(divisor), self.throwing_path(Trap::DivideByZero));
        let result = self.allocate_over(kind, dividend);
        self.masm.branch(Condition::Eq, kind, divisor, 0, zero);
        self.masm.binary(op, kind, result, dividend, divisor);
        self.push_register(kind, result);
    }

    fn float_remainder(&mut self, kind: Kind) {
        let registers = [Reg::floating(0), Reg::floating(1)];
        self.spill_registers(self.stack.len());
        self.registers.clear();
        for register in registers.into_iter().rev() {
            let value = self.pop(kind);
            let source = self.operand(value);
            self.masm.mov(kind, register, source);
            if kind == Kind::Float {
                self.masm.convert(kind, Kind::Double, register, register);
            }
        }
        self.masm.call(in_thread!(entries.remainder));
        if kind == Kind::Float {
            self.masm.convert(Kind::Double, kind, registers[0], registers[0]);
        }
        self.push_register(kind, registers[0]);
    }
}

/// Division or remainder by a constant of at least 2, by shifts or by its reciprocal (Granlund and
/// Montgomery, "Division by Invariant Integers using Multiplication", section 5).
fn divide_by_constant<M: MacroAssembler>(
    masm: &mut M,
    op: BinaryOp,
    kind: Kind,
    dst: Reg,
    dividend: Reg,
    divisor: i64,
) {
    use BinaryOp::{Add, And, Div, Mul, MulHigh, Shr, Sub, Ushr};
    let [sign, quotient] = M::SCRATCH;
    let bits = 32 * kind.slots() as i64;
    let log = i64::from((divisor - 1).ilog2() + 1);
    if divisor.count_ones() == 1 {
        // A shift rounds down, so a negative dividend first gets one less than the divisor added.
        masm.binary(Shr, kind, quotient, dividend, bits - 1);
        masm.binary(Ushr, kind, quotient, quotient, bits - log);
        masm.binary(Add, kind, quotient, quotient, dividend);
        if op == Div {
            return masm.binary(Shr, kind, dst, quotient, log);
        }
        masm.binary(And, kind, quotient, quotient, -divisor);
    } else {
        let reciprocal = Operand::Immediate(((1u128 << (bits - 1 + log)) / divisor as u128 + 1) as i64);
        if kind == Kind::Int {
            masm.convert(Kind::Int, Kind::Long, quotient, dividend);
            masm.binary(Mul, Kind::Long, quotient, quotient, reciprocal);
            masm.binary(Shr, Kind::Long, quotient, quotient, bits - 1 + log);
        } else {
            masm.binary(MulHigh, kind, quotient, dividend, reciprocal);
            masm.binary(Add, kind, quotient, quotient, dividend);
            masm.binary(Shr, kind, quotient, quotient, log - 1);
        }
        masm.binary(Shr, kind, sign, dividend, bits - 1);
        if op == Div {
            return masm.binary(Sub, kind, dst, quotient, sign);
        }
        masm.binary(Sub, kind, quotient, quotient, sign);
        masm.binary(Mul, kind, quotient, quotient, divisor);
    }
    masm.binary(Sub, kind, dst, dividend, quotient);
}
