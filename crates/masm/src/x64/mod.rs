//! x86-64 with SSE4.2 and POPCNT or, if asked, x86-64-v3, under the System V calling convention.

macro_rules! x64 {
    ($masm:ident; $($code:tt)*) => { dynasmrt::dynasm!($masm.buffer; .arch x64; $($code)*) };
}

mod arithmetic;
mod encode;
mod floating;
mod vector;

use std::mem::offset_of;

use encode::*;
use vibe_contract::Kind;
use vibe_contract::method::MethodRecord;
use vibe_contract::object::WORD_SHIFT;
use vibe_contract::space::{CARD_TABLE_OFFSET, DIRTY_CARD};

use crate::buffer::Field;
use crate::{Address, BinaryOp, Buffer, Condition, Fence, Label, MacroAssembler, Operand, Ordering, OutOfReach};
use crate::{
    Features, Hole, POINTER, Reach, Reg, RegSet, SLOT_CARD_SHIFT, UnaryOp, WORD_CARD_SHIFT, bit_width, is_wide,
};

/// `rax`.
const TEMP: Reg = Reg::general(0);
const RCX: Reg = Reg::general(1);
const RDX: Reg = Reg::general(2);
const RBX: Reg = Reg::general(3);
const RSI: Reg = Reg::general(6);
const RDI: Reg = Reg::general(7);
const FLOAT_TEMP: Reg = Reg::floating(15);

/// `mxcsr` with every exception masked, and the bits in which it only reports them.
const JAVA_FLOAT_MODE: i64 = 0x1f80;
const FLOAT_STATUS: i64 = 0x3f;

const fn r(number: u8) -> Reg {
    Reg::general(number)
}

pub struct X64 {
    buffer: Buffer,
    features: Features,
    constants: Vec<(Label, Box<[u8]>)>,
}

impl X64 {
    #[inline]
    fn copy(&mut self, kind: Kind, dst: Reg, src: Reg) {
        if dst != src && kind.is_floating() {
            self.emit_float(MOVAPS, dst, src);
        } else if dst != src {
            self.emit(Opcode::load(kind.widened()), dst, src);
        }
    }

    fn unless_java_float_mode(&mut self, saved: i32, emit: impl FnOnce(&mut Self)) {
        let done = self.short_label();
        self.mov(Kind::Int, TEMP, Address::at(Self::FRAME, saved));
        self.alu(Alu::And, Kind::Int, TEMP, (!FLOAT_STATUS).into());
        self.branch(Condition::Eq, Kind::Int, TEMP, JAVA_FLOAT_MODE, done);
        emit(self);
        self.bind(done);
    }

    /// Leaves the flags alone.
    fn load_immediate(&mut self, kind: Kind, dst: Reg, value: i64) {
        if kind.is_floating() {
            self.load_float(kind, dst, value);
        } else if !is_wide(kind) || u32::try_from(value).is_ok() {
            self.emit_embedded(MOV_IMMEDIATE, dst);
            self.buffer.put(value as u64, 4);
        } else if i32::try_from(value).is_ok() {
            self.emit(Opcode::store_immediate(kind).0, Reg::general(0), dst);
            self.buffer.put(value as u64, 4);
        } else {
            self.emit_embedded(MOV_IMMEDIATE.sized(kind), dst);
            self.buffer.put(value as u64, 8);
        }
    }

    /// Puts an immediate in `temp`, and takes other operands as they are.
    #[inline(always)]
    fn rm(&mut self, kind: Kind, operand: Operand, temp: Reg) -> Rm {
        match operand {
            Operand::Register(register) => register.into(),
            Operand::Memory(address) => address.into(),
            Operand::Immediate(value) => {
                self.load_immediate(kind, temp, value);
                temp.into()
            }
        }
    }

    #[inline(always)]
    fn set_flags(&mut self, condition: Condition, kind: Kind, left: Reg, right: Operand) {
        match right {
            _ if condition.tests_bits() => self.test_bits(kind, left.into(), right),
            Operand::Immediate(0) => self.emit(TEST.sized(kind), left, left),
            _ => self.alu(Alu::Cmp, kind, left, right),
        }
    }

    #[inline]
    fn test_bits(&mut self, kind: Kind, left: Rm, right: Operand) {
        match right {
            Operand::Immediate(mask @ 0..256) => {
                self.emit_extended(TEST_BYTE, Kind::Int, left);
                self.buffer.put(mask as u64, 1);
            }
            Operand::Immediate(mask) if immediate(kind, mask).is_some() => {
                self.emit_extended(TEST_IMMEDIATE, kind, left);
                self.buffer.put(mask as u64, 4);
            }
            _ => {
                let register = if let Operand::Register(register) = right { register } else { TEMP };
                self.mov(kind, register, right);
                self.emit(TEST.sized(kind), register, left);
            }
        }
    }

    /// Data that will follow the code.
    fn constant(&mut self, bytes: &[u8]) -> Rm {
        /// How far back to look for an equal one, which keeps the time linear.
        const RECENT: usize = 32;
        if let Some(&(label, _)) = self.constants.iter().rev().take(RECENT).find(|(_, other)| **other == *bytes) {
            return Rm::Constant(label);
        }
        let label = self.label();
        self.constants.push((label, bytes.into()));
        Rm::Constant(label)
    }

    /// The hole that the last bytes of the last instruction are.
    fn hole(&mut self, bytes: u8) -> Hole {
        Hole { offset: self.offset() - u32::from(bytes), bytes, piece_bytes: bytes }
    }
}

impl MacroAssembler for X64 {
    const THREAD: Reg = r(15);
    const HEAP: Reg = r(14);
    const FRAME: Reg = r(5);
    const STACK: Reg = r(4);
    const SITES: Reg = r(13);
    const SCRATCH: [Reg; 2] = [RCX, RDX];
    const TEMPORARIES: [Reg; 2] = [TEMP, FLOAT_TEMP];
    const FLOAT_SCRATCH: Reg = Reg::floating(14);
    /// `rbx`, `rsi`, `rdi` and `r8` to `r12`.
    const ALLOCATABLE: RegSet = RegSet::new(0b1_1111_1100_1000, 0xff);
    const OPTIMIZED: RegSet = RegSet::new(0b11_1111_1100_1110, 0x3fff);
    const ARGUMENTS: [Reg; 6] = [RBX, RSI, RDI, r(8), r(9), r(10)];
    const C_ARGUMENTS: &[Reg] = &[RDI, RSI, RDX, RCX, r(8), r(9)];
    const C_RESULTS: [Reg; 2] = [TEMP, RDX];
    const C_SPARE: [Reg; 2] = [r(10), r(11)];
    const C_PRESERVED: &[Reg] = &[RBX, r(12), r(13), r(14), r(15)];
    const WEAKLY_ORDERED: bool = false;

    fn new(buffer: Buffer, _: Reach) -> X64 {
        X64 { buffer, features: Features::default(), constants: Vec::new() }
    }

    fn with_features(self, features: Features) -> X64 {
        X64 { features, ..self }
    }

    #[inline]
    fn buffer(&mut self) -> &mut Buffer {
        &mut self.buffer
    }

    fn finish(mut self) -> Result<Vec<u8>, OutOfReach> {
        for (label, bytes) in std::mem::take(&mut self.constants) {
            self.align(bytes.len() as u32);
            self.bind(label);
            self.buffer.extend(&bytes);
        }
        self.buffer.finish()
    }

    #[inline(always)]
    fn mov(&mut self, kind: Kind, dst: Reg, src: impl Into<Operand>) {
        match src.into() {
            Operand::Register(src) => self.copy(kind, dst, src),
            Operand::Memory(address) if kind.is_floating() => self.emit_float(Opcode::load(kind), dst, address),
            Operand::Memory(address) => self.emit_indirect_inline(Opcode::load(kind), dst.number(), address),
            Operand::Immediate(0) if kind.is_floating() => self.combine_floats(XORPS, dst, dst, dst),
            Operand::Immediate(0) => self.alu(Alu::Xor, Kind::Int, dst, dst.into()),
            Operand::Immediate(value) => self.load_immediate(kind, dst, value),
        }
    }

    #[inline(always)]
    fn store(&mut self, kind: Kind, address: Address, value: impl Into<Operand>) {
        match value.into() {
            Operand::Register(src) if kind.is_floating() => self.emit_float(Opcode::store(kind), src, address),
            Operand::Register(src) => self.emit(Opcode::store(kind), src, address),
            Operand::Immediate(value) if immediate(kind, value).is_some() => {
                let (opcode, size) = Opcode::store_immediate(kind);
                self.emit(opcode, Reg::general(0), address);
                self.buffer.put(value as u64, size);
            }
            Operand::Immediate(value) => {
                self.load_immediate(Kind::Long, TEMP, value);
                self.emit(Opcode::store(Kind::Long), TEMP, address);
            }
            Operand::Memory(_) => unreachable!("a store from memory"),
        }
    }

    #[inline(always)]
    fn load_acquire(&mut self, kind: Kind, dst: Reg, address: Address) {
        self.mov(kind, dst, address);
    }

    fn store_ordered(&mut self, ordering: Ordering, kind: Kind, address: Address, value: Operand) {
        self.store(kind, address, value);
        if ordering == Ordering::Volatile {
            self.fence(Fence::Full);
        }
    }

    #[inline(always)]
    fn lea(&mut self, dst: Reg, address: Address) {
        self.emit(LEA.sized(POINTER), dst, address);
    }

    fn increment(&mut self, address: Address, delta: i32) {
        self.alu_immediate(Alu::Add, Kind::Int, address, delta);
    }

    fn prefetch_write(&mut self, address: Address) {
        self.emit_extended(PREFETCHW, Kind::Int, address);
    }

    fn object_base(&mut self, object: Reg) -> Reg {
        self.lea(TEMP, Address::indexed(Self::HEAP, object, WORD_SHIFT, 0));
        TEMP
    }

    fn mark_card(&mut self, object: Reg, index: Option<Reg>, offset: i32) {
        let (slot, shift) = match index {
            Some(index) => (Address::indexed(index, object, WORD_SHIFT - 2, offset >> 2), SLOT_CARD_SHIFT),
            None => (Address::at(object, offset >> WORD_SHIFT), WORD_CARD_SHIFT),
        };
        self.lea(TEMP, slot);
        self.binary(BinaryOp::Ushr, POINTER, TEMP, TEMP, i64::from(shift));
        self.store(Kind::Byte, Address::indexed(Self::HEAP, TEMP, 0, CARD_TABLE_OFFSET as i32), i64::from(DIRTY_CARD));
    }

    fn load_hole(&mut self, kind: Kind, dst: Reg) -> Hole {
        let bytes = bit_width(kind) as u8 / 8;
        self.emit_embedded(MOV_IMMEDIATE.sized(kind), dst);
        self.buffer.put(0, bytes.into());
        self.hole(bytes)
    }

    fn load_heap_hole(&mut self, dst: Reg) -> Hole {
        self.mov(Kind::Reference, dst, Address::at(Self::HEAP, i32::MIN));
        self.hole(4)
    }

    fn branch_hole(&mut self, condition: Condition, left: Reg, target: Label) -> Hole {
        self.emit_extended(CMP_LONG_IMMEDIATE, Kind::Int, left);
        self.buffer.push_u32(0);
        let hole = self.hole(4);
        self.jump_if(Some(condition.into()), target);
        hole
    }

    fn destroys_scratch(&self, op: BinaryOp, kind: Kind, has_immediate: bool) -> bool {
        match op {
            BinaryOp::Div | BinaryOp::Rem | BinaryOp::MulHigh | BinaryOp::UnsignedMulHigh => !kind.is_floating(),
            BinaryOp::RotateLeft | BinaryOp::RotateRight => !has_immediate,
            _ => op.is_shift() && !has_immediate && !self.features.avx2,
        }
    }

    #[inline(always)]
    fn binary(&mut self, op: BinaryOp, kind: Kind, dst: Reg, left: Reg, right: impl Into<Operand>) {
        if kind.is_floating() {
            self.float_binary(op, kind, dst, left, right.into());
        } else {
            self.integer_binary(op, kind, dst, left, right.into());
        }
    }

    fn unary(&mut self, op: UnaryOp, kind: Kind, dst: Reg, src: Reg) {
        if kind.is_floating() { self.float_unary(op, kind, dst, src) } else { self.integer_unary(op, kind, dst, src) }
    }

    fn has_fused_multiply_add(&self) -> bool {
        self.features.avx2
    }

    fn fused_multiply_add(&mut self, kind: Kind, dst: Reg, factors: [Reg; 2], addend: Reg) {
        self.multiply_add(FLOAT_MULTIPLY_ADD.sized(kind), MOVAPS.vex(), dst, factors, addend);
    }

    fn convert(&mut self, from: Kind, to: Kind, dst: Reg, src: Reg) {
        match (from.is_floating(), to.is_floating()) {
            (false, false) => self.emit(if to == Kind::Long { MOVSXD } else { Opcode::load(to) }, dst, src),
            (false, true) => {
                // The instruction keeps part of its destination, and would wait for it.
                self.mov(to, dst, 0);
                self.combine_floats(FLOAT_FROM_INTEGER.scalar(to).sized(from), dst, dst, src);
            }
            (true, false) => self.float_to_integer(from, to, dst, src),
            (true, true) => self.combine_floats(FLOAT_TO_FLOAT.scalar(from), dst, src, src),
        }
    }

    fn move_bits(&mut self, kind: Kind, dst: Reg, src: Reg) {
        if dst.is_floating() {
            self.emit_float(MOVD_TO_FLOAT.sized(kind), dst, src);
        } else {
            self.emit_float(MOVD_FROM_FLOAT.sized(kind), src, dst);
        }
    }

    fn compare(&mut self, kind: Kind, unordered: i8, dst: Reg, left: Reg, right: Reg) {
        if kind.is_floating() {
            // NaN reads as "below", so the other result comes from comparing the other way round.
            let (first, second) = if unordered < 0 { (left, right) } else { (right, left) };
            self.emit_float(Opcode::compare_floats(kind), first, second);
            x64!(self; seta al; sbb al, 0);
            if unordered >= 0 {
                x64!(self; neg al);
            }
        } else {
            self.alu(Alu::Cmp, kind, left, right.into());
            x64!(self; setg al; setl ah; sub al, ah);
        }
        self.emit(Opcode::load(Kind::Byte), dst, TEMP);
    }

    fn set_if(&mut self, condition: Condition, kind: Kind, dst: Reg, left: Reg, right: impl Into<Operand>) {
        self.set_flags(condition, kind, left, right.into());
        self.emit(SET.when(condition.into()), Reg::general(0), TEMP);
        self.emit(Opcode::load(Kind::Boolean), dst, TEMP);
    }

    fn select(
        &mut self,
        condition: Condition,
        kind: Kind,
        left: Reg,
        right: impl Into<Operand>,
        result: Kind,
        dst: Reg,
        choices: [Reg; 2],
    ) {
        self.set_flags(condition, kind, left, right.into());
        let [first, second] = choices;
        let (condition, taken, kept) =
            if dst == first { (condition.negated(), second, first) } else { (condition, first, second) };
        self.copy(result, dst, kept);
        self.emit(CMOV.when(condition.into()).sized(result), dst, taken);
    }

    #[inline(always)]
    fn branch(&mut self, condition: Condition, kind: Kind, left: Reg, right: impl Into<Operand>, target: Label) {
        self.set_flags(condition, kind, left, right.into());
        self.jump_if(Some(condition.into()), target);
    }

    fn branch_memory(
        &mut self,
        condition: Condition,
        kind: Kind,
        left: Address,
        right: impl Into<Operand>,
        target: Label,
    ) {
        match right.into() {
            right if condition.tests_bits() => self.test_bits(kind, left.into(), right),
            Operand::Register(right) => self.emit(CMP_MEMORY.sized(kind), right, left),
            Operand::Immediate(value) => self.alu_immediate(Alu::Cmp, kind, left, value as i32),
            Operand::Memory(_) => unreachable!("two operands in memory"),
        }
        self.jump_if(Some(condition.into()), target);
    }

    fn branch_if_zero(&mut self, kind: Kind, address: Address, target: Label) {
        self.alu_immediate(Alu::Cmp, kind, address, 0);
        self.jump_if(Some(Code::Equal), target);
    }

    fn branch_float(
        &mut self,
        condition: Condition,
        kind: Kind,
        operands: [Reg; 2],
        if_unordered: bool,
        target: Label,
    ) {
        // NaN sets the flags of "below", "equal" and "parity" at once.
        let (is_swapped, code) = match (condition, if_unordered) {
            (Condition::Lt | Condition::Gt, true) => (condition == Condition::Gt, Code::Below),
            (Condition::Le | Condition::Ge, true) => (condition == Condition::Ge, Code::BelowOrEqual),
            (Condition::Lt | Condition::Gt, false) => (condition == Condition::Lt, Code::Above),
            (Condition::Le | Condition::Ge, false) => (condition == Condition::Le, Code::AboveOrEqual),
            _ => (false, condition.into()),
        };
        let [left, right] = operands;
        let (first, second) = if is_swapped { (right, left) } else { (left, right) };
        self.emit_float(Opcode::compare_floats(kind), first, second);
        let not_taken = self.short_label();
        match (condition, if_unordered) {
            (Condition::Eq, false) => self.jump_if(Some(Code::Parity), not_taken),
            (Condition::Ne, true) => self.jump_if(Some(Code::Parity), target),
            _ => {}
        }
        self.jump_if(Some(code), target);
        self.bind(not_taken);
    }

    #[inline]
    fn jump(&mut self, target: Label) {
        self.jump_if(None, target);
    }

    fn jump_to(&mut self, target: Reg) {
        self.emit_extended(JMP, Kind::Int, target);
    }

    fn jump_table(&mut self, index: Reg, targets: impl Iterator<Item = Label>) {
        // Each entry is a distance from its own end.
        let table = self.label();
        x64!(self; lea rax, [rip + 0]);
        self.buffer.refer(table, Field::Word);
        self.lea(TEMP, Address::indexed(TEMP, index, 2, 4));
        self.emit(MOVSXD, index, Address::at(TEMP, -4));
        self.alu(Alu::Add, POINTER, TEMP, index.into());
        self.jump_to(TEMP);
        self.bind(table);
        for target in targets {
            self.buffer.push_u32(0);
            self.buffer.refer(target, Field::Word);
        }
    }

    fn align(&mut self, bytes: u32) {
        /// The recommended no-op of each length.
        const NOPS: [u64; 9] = [0, 0x90, 0x9066, 0x1f0f, 0x40_1f0f, 0x44_1f0f, 0x441f_0f66, 0x80_1f0f, 0x84_1f0f];
        let end = self.offset().next_multiple_of(bytes);
        while self.offset() < end {
            let length = (end - self.offset()).min(8) as usize;
            self.buffer.put(NOPS[length], length);
        }
    }

    #[inline(always)]
    fn call(&mut self, cell: Address) {
        self.emit_indirect_inline(CALL.0, CALL.1, cell);
    }

    #[inline(always)]
    fn call_method(&mut self) {
        self.call(Address::at(Self::METHOD, offset_of!(MethodRecord, entry) as i32));
    }

    #[inline]
    fn enter(&mut self) {
        x64!(self; push rbp; mov rbp, rsp);
    }

    #[inline]
    fn leave(&mut self) {
        x64!(self; leave);
    }

    #[inline]
    fn ret(&mut self) {
        x64!(self; ret);
    }

    #[inline(always)]
    fn push_pair(&mut self, [first, second]: [Reg; 2]) {
        self.emit_embedded(PUSH, first);
        self.emit_embedded(PUSH, second);
    }

    fn pop_pair(&mut self, [first, second]: [Reg; 2]) {
        self.emit_embedded(POP, second);
        self.emit_embedded(POP, first);
    }

    fn compare_and_swap(&mut self, kind: Kind, dst: Reg, address: Reg, expected: Reg, new: Reg) {
        self.copy(kind, TEMP, expected);
        self.emit(LOCK_CMPXCHG.sized(kind), new, Address::at(address, 0));
        self.copy(kind, dst, TEMP);
    }

    fn fetch_add(&mut self, kind: Kind, dst: Reg, address: Reg, delta: Reg) {
        self.copy(kind, dst, delta);
        self.emit(LOCK_XADD.sized(kind), dst, Address::at(address, 0));
    }

    fn swap(&mut self, kind: Kind, dst: Reg, address: Reg, new: Reg) {
        self.copy(kind, TEMP, new);
        self.emit(XCHG.sized(kind), TEMP, Address::at(address, 0));
        self.copy(kind, dst, TEMP);
    }

    #[inline]
    fn fence(&mut self, fence: Fence) {
        if fence == Fence::Full {
            // Faster than `mfence`, and clear of the frame, whose slots are about to be read.
            x64!(self; lock add DWORD [rsp - 64], 0);
        }
    }

    fn spin_hint(&mut self) {
        x64!(self; pause);
    }

    fn enter_float_mode(&mut self, saved: i32) {
        x64!(self; stmxcsr [rbp + saved]);
        self.unless_java_float_mode(saved, |masm| {
            masm.store(Kind::Int, Address::at(Self::FRAME, saved + 4), JAVA_FLOAT_MODE);
            x64!(masm; ldmxcsr [rbp + saved + 4]);
        });
    }

    fn leave_float_mode(&mut self, saved: i32) {
        self.unless_java_float_mode(saved, |masm| x64!(masm; ldmxcsr [rbp + saved]));
    }
}
