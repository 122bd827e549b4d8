//! ARMv8.0, with the atomic instructions of 8.1 where the host has them. `x18` is left to the platform.
//!
//! Volatile accesses are `ldar` and `stlr`, which are sequentially consistent among themselves.

macro_rules! a64 {
    ($masm:ident; $($code:tt)*) => { dynasmrt::dynasm!($masm.buffer; .arch aarch64; $($code)*) };
}

/// Emits an instruction written for `W` registers, for `X` registers if the kind has 64 bits.
macro_rules! sized {
    ($masm:ident, $kind:expr; $($code:tt)*) => {{
        a64!($masm; $($code)*);
        $masm.buffer.amend(u32::from(is_wide($kind)) << 31);
    }};
}

/// Likewise for `S` and `D` registers.
macro_rules! scalar {
    ($masm:ident, $kind:expr; $($code:tt)*) => {{
        a64!($masm; $($code)*);
        $masm.buffer.amend(u32::from(is_wide($kind)) << 22);
    }};
}

/// Emits the byte form of an ordered or atomic access, for the size of the kind.
macro_rules! atomic {
    ($masm:ident, $kind:expr; $($code:tt)*) => {{
        a64!($masm; $($code)*);
        $masm.buffer.amend(size_bits($kind));
    }};
}

mod arithmetic;
mod memory;
mod vector;

use std::mem::offset_of;

use memory::{Direction, size_bits};
use vibe_contract::Kind;
use vibe_contract::method::MethodRecord;
use vibe_contract::object::WORD_SHIFT;
use vibe_contract::space::{CARD_SHIFT, CARD_TABLE_OFFSET, DIRTY_CARD};

use crate::buffer::Field;
use crate::{Address, BinaryOp, Buffer, Condition, Fence, Label, MacroAssembler, Operand, Ordering, OutOfReach};
use crate::{
    Features, Hole, POINTER, Reach, Reg, RegSet, SLOT_CARD_SHIFT, UnaryOp, WORD_CARD_SHIFT, bit_width, is_wide,
};

const ADDRESS_TEMP: Reg = x(16);
const TEMP: Reg = x(17);
/// The same number means the stack pointer where an address is expected.
const ZERO: Reg = x(31);
const FLOAT_TEMP: Reg = Reg::floating(31);

/// The number of the system register that controls floating point. Java's mode is 0.
const FPCR: u32 = 0x5a20;

const fn x(number: u8) -> Reg {
    Reg::general(number)
}

/// Condition codes, by their number. Flipping the lowest bit negates one.
#[derive(Clone, Copy)]
enum Code {
    Eq = 0,
    Ne = 1,
    Hs = 2,
    Lo = 3,
    Mi = 4,
    Pl = 5,
    Vs = 6,
    Hi = 8,
    Ls = 9,
    Ge = 10,
    Lt = 11,
    Gt = 12,
    Le = 13,
}

impl From<Condition> for Code {
    fn from(condition: Condition) -> Code {
        match condition {
            Condition::Eq | Condition::NoBits => Code::Eq,
            Condition::Ne | Condition::AnyBits => Code::Ne,
            Condition::Lt => Code::Lt,
            Condition::Ge => Code::Ge,
            Condition::Gt => Code::Gt,
            Condition::Le => Code::Le,
            Condition::Below => Code::Lo,
            Condition::AboveOrEqual => Code::Hs,
            Condition::Above => Code::Hi,
            Condition::BelowOrEqual => Code::Ls,
        }
    }
}

pub struct AArch64 {
    buffer: Buffer,
    reach: Reach,
    /// Whether to use `cas`, `ldadd` and `swp` in place of loops of exclusive accesses.
    pub has_atomics: bool,
}

fn host_has_atomics() -> bool {
    #[cfg(target_arch = "aarch64")]
    return std::arch::is_aarch64_feature_detected!("lse");
    #[cfg(not(target_arch = "aarch64"))]
    false
}

impl AArch64 {
    /// Directs the conditional branch just emitted, which the bit `negation` turns into its opposite.
    fn aim(&mut self, negation: u32, target: Label) {
        if self.reach == Reach::Near || target.is_short() {
            self.buffer.refer(target, Field::Branch19);
        } else {
            self.buffer.amend(negation | 2 << 5);
            self.jump(target);
        }
    }

    fn jump_if(&mut self, code: Code, target: Label) {
        a64!(self; b.eq 0);
        self.buffer.amend(code as u32);
        self.aim(1, target);
    }

    fn jump_if_zero(&mut self, is_zero: bool, kind: Kind, register: Reg, target: Label) {
        const NEGATION: u32 = 1 << 24;
        sized!(self, kind; cbz W(register), 0);
        self.buffer.amend(if is_zero { 0 } else { NEGATION });
        self.aim(NEGATION, target);
    }

    /// Writing the mode is slow, so it is skipped if C's, which is in `TEMP`, is Java's too.
    fn set_float_mode_if_unusual(&mut self, mode: Reg) {
        let done = self.short_label();
        self.jump_if_zero(true, POINTER, TEMP, done);
        a64!(self; msr FPCR, X(mode));
        self.bind(done);
    }

    /// Starts a loop that loads the value at `address` into `dst`.
    fn load_exclusive(&mut self, kind: Kind, dst: Reg, address: Reg) -> Label {
        let retry = self.short_label();
        self.bind(retry);
        atomic!(self, kind; ldaxrb W(dst), [XSP(address)]);
        retry
    }

    fn store_exclusive(&mut self, kind: Kind, address: Reg, value: Reg, retry: Label) {
        atomic!(self, kind; stlxrb W(TEMP), W(value), [XSP(address)]);
        self.jump_if_zero(false, Kind::Int, TEMP, retry);
    }

    /// Unlike `casal`, a loop of exclusive accesses lets a later plain load pass its store.
    fn end_exclusive(&mut self) {
        self.fence(Fence::Full);
    }
}

impl MacroAssembler for AArch64 {
    const THREAD: Reg = x(28);
    const HEAP: Reg = x(27);
    const FRAME: Reg = x(29);
    const STACK: Reg = x(31);
    const SITES: Reg = x(26);
    const SCRATCH: [Reg; 2] = [x(14), x(15)];
    /// The link register is free once `enter` has saved it.
    const TEMPORARIES: [Reg; 2] = [x(30), FLOAT_TEMP];
    const FLOAT_SCRATCH: Reg = Reg::floating(30);
    /// `x0` to `x13`, and the floating registers below those that C preserves.
    const ALLOCATABLE: RegSet = RegSet::new(0x3fff, 0xff);
    /// Without `x19` to `x25` and `v8` to `v15`, which every call from C would have to save.
    const OPTIMIZED: RegSet = RegSet::new(1 << 26 | 0xffff, 0x3fff_00ff);
    const ARGUMENTS: [Reg; 6] = [x(0), x(1), x(2), x(3), x(4), x(5)];
    const C_ARGUMENTS: &[Reg] = &[x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7)];
    const C_RESULTS: [Reg; 2] = [x(0), x(1)];
    const C_SPARE: [Reg; 2] = [x(9), x(10)];
    const C_PRESERVED: &[Reg] = &[x(26), x(27), x(28)];
    const WEAKLY_ORDERED: bool = true;

    fn new(buffer: Buffer, reach: Reach) -> AArch64 {
        AArch64 { buffer, reach, has_atomics: host_has_atomics() }
    }

    fn with_features(self, _: Features) -> AArch64 {
        self
    }

    #[inline]
    fn buffer(&mut self) -> &mut Buffer {
        &mut self.buffer
    }

    fn finish(self) -> Result<Vec<u8>, OutOfReach> {
        self.buffer.finish()
    }

    fn mov(&mut self, kind: Kind, dst: Reg, src: impl Into<Operand>) {
        match src.into() {
            Operand::Register(src) if src == dst => {}
            Operand::Register(src) if kind.is_floating() => a64!(self; fmov D(dst), D(src)),
            Operand::Register(src) if src == Self::STACK || dst == Self::STACK => self.add_immediate(kind, dst, src, 0),
            Operand::Register(src) => sized!(self, kind; mov W(dst), W(src)),
            Operand::Immediate(value) => self.load_immediate(kind, dst, value),
            Operand::Memory(address) => self.access(Direction::Load, kind, dst, address),
        }
    }

    fn store(&mut self, kind: Kind, address: Address, value: impl Into<Operand>) {
        let address = self.legalize(kind, address);
        let value = match value.into() {
            Operand::Register(register) => register,
            other => self.general_register(kind, other),
        };
        self.access(Direction::Store, kind, value, address);
    }

    fn load_acquire(&mut self, kind: Kind, dst: Reg, address: Address) {
        let (address, bits) = (self.flatten(address), if kind.is_floating() { TEMP } else { dst });
        atomic!(self, kind; ldarb W(bits), [XSP(address)]);
        match kind {
            Kind::Byte | Kind::Short => self.convert(Kind::Int, kind, dst, dst),
            Kind::Float | Kind::Double => self.move_bits(kind, dst, bits),
            _ => {}
        }
    }

    fn store_ordered(&mut self, ordering: Ordering, kind: Kind, address: Address, value: Operand) {
        if ordering == Ordering::Plain {
            return self.store(kind, address, value);
        }
        let (address, bits) = (self.flatten(address), self.general_register(kind, value));
        atomic!(self, kind; stlrb W(bits), [XSP(address)]);
    }

    fn lea(&mut self, dst: Reg, Address { base, index, shift, offset }: Address) {
        if let Some(index) = index {
            self.add_index(dst, base, index, shift);
        }
        if offset != 0 || index.is_none() {
            self.add_immediate(POINTER, dst, if index.is_some() { dst } else { base }, offset.into());
        }
    }

    fn increment(&mut self, address: Address, delta: i32) {
        let address = self.legalize(Kind::Int, address);
        self.access(Direction::Load, Kind::Int, TEMP, address);
        // In steps, since no temporary is left for a large constant.
        let mut rest = i64::from(delta);
        while rest != 0 {
            let step = rest.clamp(-0xff_ffff, 0xff_ffff);
            self.add_immediate(Kind::Int, TEMP, TEMP, step);
            rest -= step;
        }
        self.access(Direction::Store, Kind::Int, TEMP, address);
    }

    fn prefetch_write(&mut self, address: Address) {
        /// `prfm pstl1keep`, which `dynasm` lacks, is a load with its hint for a register.
        const HINT: Reg = x(16);
        const LOAD_TO_PREFETCH: u32 = 3 << 22;
        self.access(Direction::Load, POINTER, HINT, address);
        self.buffer.amend(LOAD_TO_PREFETCH);
    }

    fn object_base(&mut self, object: Reg) -> Reg {
        self.add_index(ADDRESS_TEMP, Self::HEAP, object, WORD_SHIFT as u8);
        ADDRESS_TEMP
    }

    fn mark_card(&mut self, object: Reg, index: Option<Reg>, offset: i32) {
        // One constant is both the table's offset and, in its low byte, the mark. The address makes up for that.
        const { assert!(CARD_TABLE_OFFSET % 256 == 0) };
        let offset = offset - (i32::from(DIRTY_CARD) << CARD_SHIFT);
        let (slot, shift) = match index {
            Some(index) => (Address::indexed(index, object, WORD_SHIFT - 2, offset >> 2), SLOT_CARD_SHIFT),
            None => (Address::at(object, offset >> WORD_SHIFT), WORD_CARD_SHIFT),
        };
        self.lea(ADDRESS_TEMP, slot);
        a64!(self; add X(ADDRESS_TEMP), X(Self::HEAP), X(ADDRESS_TEMP), ASR shift);
        self.load_immediate(Kind::Int, TEMP, CARD_TABLE_OFFSET as i64 + i64::from(DIRTY_CARD));
        a64!(self; strb W(TEMP), [XSP(ADDRESS_TEMP), W(TEMP), SXTW]);
    }

    fn load_hole(&mut self, kind: Kind, dst: Reg) -> Hole {
        let hole = Hole { offset: self.offset(), bytes: bit_width(kind) as u8 / 8, piece_bytes: 2 };
        sized!(self, kind; movz W(dst), 0);
        for place in 1..bit_width(kind) / 16 {
            sized!(self, kind; movk W(dst), 0);
            self.buffer.amend(place << 21);
        }
        hole
    }

    fn load_heap_hole(&mut self, dst: Reg) -> Hole {
        let hole = self.load_hole(Kind::Int, TEMP);
        a64!(self; ldr W(dst), [XSP(Self::HEAP), W(TEMP), SXTW]);
        hole
    }

    fn branch_hole(&mut self, condition: Condition, left: Reg, target: Label) -> Hole {
        let hole = self.load_hole(Kind::Int, TEMP);
        self.branch(condition, Kind::Int, left, TEMP, target);
        hole
    }

    fn destroys_scratch(&self, _: BinaryOp, _: Kind, _: bool) -> bool {
        false
    }

    #[inline]
    fn binary(&mut self, op: BinaryOp, kind: Kind, dst: Reg, left: Reg, right: impl Into<Operand>) {
        if kind.is_floating() {
            self.float_binary(op, kind, dst, left, right.into());
        } else {
            self.integer_binary(op, kind, dst, left, right.into());
        }
    }

    fn unary(&mut self, op: UnaryOp, kind: Kind, dst: Reg, src: Reg) {
        self.any_unary(op, kind, dst, src);
    }

    fn has_fused_multiply_add(&self) -> bool {
        true
    }

    fn fused_multiply_add(&mut self, kind: Kind, dst: Reg, [first, second]: [Reg; 2], addend: Reg) {
        scalar!(self, kind; fmadd S(dst), S(first), S(second), S(addend));
    }

    fn convert(&mut self, from: Kind, to: Kind, dst: Reg, src: Reg) {
        match (from, to) {
            (Kind::Float, Kind::Double) => a64!(self; fcvt D(dst), S(src)),
            (Kind::Double, Kind::Float) => a64!(self; fcvt S(dst), D(src)),
            (Kind::Float, _) => sized!(self, to; fcvtzs W(dst), S(src)),
            (Kind::Double, _) => sized!(self, to; fcvtzs W(dst), D(src)),
            (_, Kind::Float) => sized!(self, from; scvtf S(dst), W(src)),
            (_, Kind::Double) => sized!(self, from; scvtf D(dst), W(src)),
            (_, Kind::Long) => a64!(self; sxtw X(dst), W(src)),
            (_, Kind::Byte) => a64!(self; sxtb W(dst), W(src)),
            (_, Kind::Short) => a64!(self; sxth W(dst), W(src)),
            (_, Kind::Char) => a64!(self; uxth W(dst), W(src)),
            _ => a64!(self; mov W(dst), W(src)),
        }
    }

    fn move_bits(&mut self, kind: Kind, dst: Reg, src: Reg) {
        match (dst.is_floating(), is_wide(kind)) {
            (true, true) => a64!(self; fmov D(dst), X(src)),
            (true, false) => a64!(self; fmov S(dst), W(src)),
            (false, true) => a64!(self; fmov X(dst), D(src)),
            (false, false) => a64!(self; fmov W(dst), S(src)),
        }
    }

    fn compare(&mut self, kind: Kind, unordered: i8, dst: Reg, left: Reg, right: Reg) {
        if kind.is_floating() {
            scalar!(self, kind; fcmp S(left), S(right));
        } else {
            sized!(self, kind; cmp W(left), W(right));
        }
        a64!(self; cset W(dst), ne);
        // NaN reads as "lt" but not as "mi".
        if kind.is_floating() && unordered > 0 {
            a64!(self; csneg W(dst), W(dst), W(dst), pl);
        } else {
            a64!(self; csneg W(dst), W(dst), W(dst), ge);
        }
    }

    fn set_if(&mut self, condition: Condition, kind: Kind, dst: Reg, left: Reg, right: impl Into<Operand>) {
        self.set_flags(condition, kind, left, right.into());
        a64!(self; csinc W(dst), wzr, wzr, eq);
        self.buffer.amend((Code::from(condition) as u32 ^ 1) << 12);
    }

    fn select(
        &mut self,
        condition: Condition,
        kind: Kind,
        left: Reg,
        right: impl Into<Operand>,
        result: Kind,
        dst: Reg,
        [first, second]: [Reg; 2],
    ) {
        self.set_flags(condition, kind, left, right.into());
        sized!(self, result; csel W(dst), W(first), W(second), eq);
        self.buffer.amend((Code::from(condition) as u32) << 12);
    }

    fn branch(&mut self, condition: Condition, kind: Kind, left: Reg, right: impl Into<Operand>, target: Label) {
        match (condition, right.into()) {
            (Condition::Eq | Condition::Ne, Operand::Immediate(0)) => {
                self.jump_if_zero(condition == Condition::Eq, kind, left, target);
            }
            (_, right) => {
                self.set_flags(condition, kind, left, right);
                self.jump_if(condition.into(), target);
            }
        }
    }

    fn branch_memory(
        &mut self,
        condition: Condition,
        kind: Kind,
        left: Address,
        right: impl Into<Operand>,
        target: Label,
    ) {
        self.access(Direction::Load, kind, ADDRESS_TEMP, left);
        self.branch(condition, kind, ADDRESS_TEMP, right, target);
    }

    fn branch_if_zero(&mut self, kind: Kind, address: Address, target: Label) {
        self.access(Direction::Load, kind, TEMP, address);
        self.jump_if_zero(true, kind, TEMP, target);
    }

    fn branch_float(
        &mut self,
        condition: Condition,
        kind: Kind,
        operands: [Reg; 2],
        if_unordered: bool,
        target: Label,
    ) {
        let [left, right] = operands;
        scalar!(self, kind; fcmp S(left), S(right));
        let code = match (condition, if_unordered) {
            (Condition::Lt, false) => Code::Mi,
            (Condition::Le, false) => Code::Ls,
            (Condition::Gt, true) => Code::Hi,
            (Condition::Ge, true) => Code::Pl,
            (Condition::Eq, true) => {
                self.jump_if(Code::Vs, target);
                Code::Eq
            }
            (Condition::Ne, false) => {
                self.jump_if(Code::Mi, target);
                Code::Gt
            }
            _ => condition.into(),
        };
        self.jump_if(code, target);
    }

    fn jump(&mut self, target: Label) {
        a64!(self; b 0);
        self.buffer.refer(target, Field::Branch26);
    }

    fn jump_to(&mut self, target: Reg) {
        a64!(self; br X(target));
    }

    fn jump_table(&mut self, index: Reg, targets: impl Iterator<Item = Label>) {
        a64!(self; adr X(TEMP), 12; add X(TEMP), X(TEMP), X(index), LSL 2; br X(TEMP));
        targets.for_each(|target| self.jump(target));
    }

    fn align(&mut self, bytes: u32) {
        while !self.offset().is_multiple_of(bytes) {
            a64!(self; nop);
        }
    }

    fn call(&mut self, cell: Address) {
        self.access(Direction::Load, POINTER, TEMP, cell);
        a64!(self; blr X(TEMP));
    }

    fn call_method(&mut self) {
        self.load_acquire(POINTER, TEMP, Address::at(Self::METHOD, offset_of!(MethodRecord, entry) as i32));
        a64!(self; blr X(TEMP));
    }

    fn enter(&mut self) {
        a64!(self; stp x29, x30, [sp, -16]!; mov x29, sp);
    }

    fn leave(&mut self) {
        a64!(self; mov sp, x29; ldp x29, x30, [sp], 16);
    }

    fn ret(&mut self) {
        a64!(self; ret);
    }

    fn push_pair(&mut self, [first, second]: [Reg; 2]) {
        a64!(self; stp X(second), X(first), [sp, -16]!);
    }

    fn pop_pair(&mut self, [first, second]: [Reg; 2]) {
        a64!(self; ldp X(second), X(first), [sp], 16);
    }

    fn compare_and_swap(&mut self, kind: Kind, dst: Reg, address: Reg, expected: Reg, new: Reg) {
        let old = ADDRESS_TEMP;
        if self.has_atomics {
            self.mov(kind, old, expected);
            atomic!(self, kind; casalb W(old), W(new), [XSP(address)]);
        } else {
            let (retry, done) = (self.load_exclusive(kind, old, address), self.short_label());
            self.branch(Condition::Ne, kind, old, expected, done);
            self.store_exclusive(kind, address, new, retry);
            self.bind(done);
            self.end_exclusive();
        }
        self.mov(kind, dst, old);
    }

    fn fetch_add(&mut self, kind: Kind, dst: Reg, address: Reg, delta: Reg) {
        if self.has_atomics {
            return atomic!(self, kind; ldaddalb W(delta), W(dst), [XSP(address)]);
        }
        let retry = self.load_exclusive(kind, dst, address);
        self.binary(BinaryOp::Add, kind, ADDRESS_TEMP, dst, delta);
        self.store_exclusive(kind, address, ADDRESS_TEMP, retry);
        self.end_exclusive();
    }

    fn swap(&mut self, kind: Kind, dst: Reg, address: Reg, new: Reg) {
        if self.has_atomics {
            return atomic!(self, kind; swpalb W(new), W(dst), [XSP(address)]);
        }
        let retry = self.load_exclusive(kind, ADDRESS_TEMP, address);
        self.store_exclusive(kind, address, new, retry);
        self.end_exclusive();
        self.mov(kind, dst, ADDRESS_TEMP);
    }

    fn fence(&mut self, fence: Fence) {
        match fence {
            Fence::Acquire => a64!(self; dmb ishld),
            Fence::StoreStore => a64!(self; dmb ishst),
            Fence::Release | Fence::Full => a64!(self; dmb ish),
        }
    }

    fn spin_hint(&mut self) {
        a64!(self; isb sy);
    }

    fn enter_float_mode(&mut self, saved: i32) {
        a64!(self; mrs X(TEMP), FPCR);
        self.store(POINTER, Address::at(Self::FRAME, saved), TEMP);
        self.set_float_mode_if_unusual(ZERO);
    }

    fn leave_float_mode(&mut self, saved: i32) {
        self.mov(POINTER, TEMP, Address::at(Self::FRAME, saved));
        self.set_float_mode_if_unusual(TEMP);
    }
}
