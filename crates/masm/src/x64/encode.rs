//! Instructions with a ModRM byte, in their shortest form.
//!
//! Given registers or offsets only at run time, `dynasm` must emit the longest form: eight bytes to load
//! a local, where three will do. So it assembles only the instructions that are fixed.

use vibe_contract::Kind;

use super::{TEMP, X64};
use crate::buffer::Field;
use crate::{Address, Condition, Label, Operand, Reg, is_wide};

/// All of an instruction that comes before its ModRM byte, but for the registers.
#[derive(Clone, Copy)]
pub(super) struct Opcode {
    prefix: u8,
    /// 0, or the REX prefix that is needed whatever the registers are.
    rex: u8,
    /// 0, or which escape there is: 1 for `0f`, 2 for `0f 38`, 3 for `0f 3a`.
    map: u8,
    code: u8,
    /// 0, or [`IS_VEX`] with the extra register, not inverted, and the length, as the prefix has them.
    vex: u8,
}

const IS_VEX: u8 = 0x80;

const fn plain(code: u8) -> Opcode {
    Opcode { prefix: 0, rex: 0, map: 0, code, vex: 0 }
}

pub(super) const fn escaped(code: u8) -> Opcode {
    Opcode { map: 1, ..plain(code) }
}

/// An instruction with the prefix `66`, as most on vectors are.
pub(super) const fn packed(map: u8, code: u8) -> Opcode {
    Opcode { map, ..plain(code).prefixed(0x66) }
}

impl Opcode {
    pub const fn prefixed(self, prefix: u8) -> Opcode {
        Opcode { prefix, ..self }
    }

    pub const fn vex(self) -> Opcode {
        Opcode { vex: self.vex | IS_VEX, ..self }
    }

    /// The VEX form on 256 or 128 bits.
    pub const fn vex_length(self, is_long: bool) -> Opcode {
        Opcode { vex: self.vex | IS_VEX | (is_long as u8) << 2, ..self }
    }

    /// The VEX form, with its extra register.
    pub const fn with(self, register: Reg) -> Opcode {
        Opcode { vex: self.vex | IS_VEX | register.number() << 3, ..self }
    }

    /// From the `213` form of a fused multiplication and addition to the `231` form.
    pub const fn overwriting_addend(self) -> Opcode {
        Opcode { code: self.code + 0x10, ..self }
    }

    /// Without REX, four byte registers would mean `ah` to `bh`.
    const fn bytewise(self) -> Opcode {
        Opcode { rex: 0x40, ..self }
    }

    /// On 32 or 64 bits of general registers.
    pub const fn sized(self, kind: Kind) -> Opcode {
        if is_wide(kind) { Opcode { rex: 0x48, ..self } } else { self }
    }

    /// The `ss` or `sd` form.
    pub const fn scalar(self, kind: Kind) -> Opcode {
        self.prefixed(if is_wide(kind) { 0xf2 } else { 0xf3 })
    }

    /// The `ps` or `pd` form.
    pub const fn lanewise(self, kind: Kind) -> Opcode {
        self.prefixed(if is_wide(kind) { 0x66 } else { 0 })
    }

    pub const fn when(self, code: Code) -> Opcode {
        Opcode { code: self.code + code as u8, ..self }
    }

    pub const fn load(kind: Kind) -> Opcode {
        match kind {
            Kind::Boolean => escaped(0xb6).bytewise(),
            Kind::Byte => escaped(0xbe).bytewise(),
            Kind::Char => escaped(0xb7),
            Kind::Short => escaped(0xbf),
            Kind::Int | Kind::Long | Kind::Reference => plain(0x8b).sized(kind),
            Kind::Float | Kind::Double => escaped(0x10).scalar(kind),
        }
    }

    pub const fn store(kind: Kind) -> Opcode {
        match kind {
            Kind::Boolean | Kind::Byte => plain(0x88).bytewise(),
            Kind::Char | Kind::Short => plain(0x89).prefixed(0x66),
            Kind::Int | Kind::Long | Kind::Reference => plain(0x89).sized(kind),
            Kind::Float | Kind::Double => escaped(0x11).scalar(kind),
        }
    }

    /// Also gives the size of the immediate.
    pub const fn store_immediate(kind: Kind) -> (Opcode, usize) {
        match kind {
            Kind::Boolean | Kind::Byte => (plain(0xc6), 1),
            Kind::Char | Kind::Short => (plain(0xc7).prefixed(0x66), 2),
            _ => (plain(0xc7).sized(kind), 4),
        }
    }

    pub const fn compare_floats(kind: Kind) -> Opcode {
        escaped(0x2e).lanewise(kind)
    }
}

pub(super) const MOVSXD: Opcode = plain(0x63).sized(Kind::Long);
pub(super) const LEA: Opcode = plain(0x8d);
pub(super) const TEST: Opcode = plain(0x85);
pub(super) const XCHG: Opcode = plain(0x87);
pub(super) const IMUL: Opcode = escaped(0xaf);
pub(super) const IMUL_IMMEDIATE: Opcode = plain(0x69);
pub(super) const IMUL_SHORT_IMMEDIATE: Opcode = plain(0x6b);
pub(super) const CMP_MEMORY: Opcode = plain(0x39);
pub(super) const CMOV: Opcode = escaped(0x40);
pub(super) const SET: Opcode = escaped(0x90);
pub(super) const BSF: Opcode = escaped(0xbc);
pub(super) const BSR: Opcode = escaped(0xbd);
pub(super) const TZCNT: Opcode = BSF.prefixed(0xf3);
pub(super) const LZCNT: Opcode = BSR.prefixed(0xf3);
pub(super) const SHLX: Opcode = packed(2, 0xf7);
pub(super) const SARX: Opcode = SHLX.prefixed(0xf3);
pub(super) const SHRX: Opcode = SHLX.prefixed(0xf2);
pub(super) const RORX: Opcode = packed(3, 0xf0).prefixed(0xf2).vex();
pub(super) const POPCNT: Opcode = escaped(0xb8).prefixed(0xf3);
pub(super) const LOCK_CMPXCHG: Opcode = escaped(0xb1).prefixed(0xf0);
pub(super) const LOCK_XADD: Opcode = escaped(0xc1).prefixed(0xf0);
pub(super) const MOVAPS: Opcode = escaped(0x28);
pub(super) const ANDPS: Opcode = escaped(0x54);
pub(super) const ORPS: Opcode = escaped(0x56);
pub(super) const XORPS: Opcode = escaped(0x57);
pub(super) const MOVD_TO_FLOAT: Opcode = escaped(0x6e).prefixed(0x66);
pub(super) const MOVD_FROM_FLOAT: Opcode = escaped(0x7e).prefixed(0x66);
pub(super) const FLOAT_FROM_INTEGER: Opcode = escaped(0x2a);
pub(super) const FLOAT_TO_INTEGER: Opcode = escaped(0x2c);
pub(super) const FLOAT_TO_FLOAT: Opcode = escaped(0x5a);
pub(super) const FLOAT_SQRT: Opcode = escaped(0x51);
pub(super) const FLOAT_ADD: Opcode = escaped(0x58);
pub(super) const FLOAT_MUL: Opcode = escaped(0x59);
pub(super) const FLOAT_SUB: Opcode = escaped(0x5c);
pub(super) const FLOAT_DIV: Opcode = escaped(0x5e);
pub(super) const FLOAT_MIN: Opcode = escaped(0x5d);
pub(super) const FLOAT_MAX: Opcode = escaped(0x5f);
pub(super) const ROUNDSD: Opcode = packed(3, 0x0b);
pub(super) const FLOAT_MULTIPLY_ADD: Opcode = packed(2, 0xa9);
pub(super) const SHIFT_BY_IMMEDIATE: Opcode = plain(0xc1);
pub(super) const SHIFT_BY_CL: Opcode = plain(0xd3);

/// An instruction with one operand, whose opcode goes on in the register field.
#[derive(Clone, Copy)]
pub(super) struct Extended(pub Opcode, pub u8);

pub(super) const TEST_IMMEDIATE: Extended = Extended(plain(0xf7), 0);
pub(super) const TEST_BYTE: Extended = Extended(plain(0xf6).bytewise(), 0);
pub(super) const CMP_LONG_IMMEDIATE: Extended = Extended(plain(0x81), Alu::Cmp as u8);
pub(super) const PREFETCHW: Extended = Extended(escaped(0x0d), 1);
pub(super) const NOT: Extended = Extended(plain(0xf7), 2);
pub(super) const NEG: Extended = Extended(plain(0xf7), 3);
pub(super) const MUL_WIDE: Extended = Extended(plain(0xf7), 4);
pub(super) const IMUL_WIDE: Extended = Extended(plain(0xf7), 5);
pub(super) const IDIV: Extended = Extended(plain(0xf7), 7);
pub(super) const CALL: Extended = Extended(plain(0xff), 2);
pub(super) const JMP: Extended = Extended(plain(0xff), 4);

/// Instructions that have a register in the low bits of their opcode.
pub(super) const PUSH: Opcode = plain(0x50);
pub(super) const POP: Opcode = plain(0x58);
pub(super) const MOV_IMMEDIATE: Opcode = plain(0xb8);
pub(super) const BSWAP: Opcode = escaped(0xc8);

/// The classic two-operand instructions, by their number.
#[derive(Clone, Copy)]
pub(super) enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

/// Condition codes, by their number.
#[derive(Clone, Copy)]
pub(super) enum Code {
    NoOverflow = 1,
    Below = 2,
    AboveOrEqual = 3,
    Equal = 4,
    NotEqual = 5,
    BelowOrEqual = 6,
    Above = 7,
    Parity = 10,
    Less = 12,
    GreaterOrEqual = 13,
    LessOrEqual = 14,
    Greater = 15,
}

impl From<Condition> for Code {
    #[inline]
    fn from(condition: Condition) -> Code {
        match condition {
            Condition::Eq | Condition::NoBits => Code::Equal,
            Condition::Ne | Condition::AnyBits => Code::NotEqual,
            Condition::Lt => Code::Less,
            Condition::Ge => Code::GreaterOrEqual,
            Condition::Gt => Code::Greater,
            Condition::Le => Code::LessOrEqual,
            Condition::Below => Code::Below,
            Condition::AboveOrEqual => Code::AboveOrEqual,
            Condition::Above => Code::Above,
            Condition::BelowOrEqual => Code::BelowOrEqual,
        }
    }
}

/// The register or memory operand of a ModRM byte.
#[derive(Clone, Copy)]
pub(super) enum Rm {
    Register(Reg),
    Memory(Address),
    /// Data among the code. No immediate may follow.
    Constant(Label),
}

impl From<Reg> for Rm {
    #[inline]
    fn from(register: Reg) -> Rm {
        Rm::Register(register)
    }
}

impl From<Address> for Rm {
    #[inline]
    fn from(address: Address) -> Rm {
        Rm::Memory(address)
    }
}

/// The immediate that an instruction on this kind would extend to `value`.
#[inline]
pub(super) fn immediate(kind: Kind, value: i64) -> Option<i32> {
    if is_wide(kind) { i32::try_from(value).ok() } else { Some(value as i32) }
}

impl X64 {
    #[inline(always)]
    pub(super) fn emit(&mut self, opcode: Opcode, register: Reg, rm: impl Into<Rm>) {
        match rm.into() {
            Rm::Register(other) => self.emit_direct(opcode, register.number(), other.number()),
            Rm::Memory(address) => self.emit_indirect(opcode, register.number(), address),
            Rm::Constant(label) => self.emit_relative(opcode, register.number(), label),
        }
    }

    fn emit_relative(&mut self, opcode: Opcode, register: u8, label: Label) {
        self.emit_opcode(opcode, (register / 8) << 2, u64::from((register % 8) << 3 | 5), 1);
        self.buffer.push_u32(0);
        self.buffer.refer(label, Field::Word);
    }

    #[inline(always)]
    pub(super) fn emit_extended(&mut self, Extended(opcode, extension): Extended, kind: Kind, rm: impl Into<Rm>) {
        self.emit(opcode.sized(kind), Reg::general(extension), rm);
    }

    #[inline(always)]
    pub(super) fn emit_embedded(&mut self, opcode: Opcode, register: Reg) {
        let number = register.number();
        self.emit_opcode(Opcode { code: opcode.code + number % 8, ..opcode }, number / 8, 0, 0);
    }

    #[inline(always)]
    fn emit_direct(&mut self, opcode: Opcode, register: u8, other: u8) {
        let modrm = 0xc0 | (register % 8) << 3 | (other % 8);
        self.emit_opcode(opcode, (register / 8) << 2 | (other / 8), modrm.into(), 1);
    }

    fn emit_indirect(&mut self, opcode: Opcode, register: u8, address: Address) {
        self.emit_indirect_inline(opcode, register, address);
    }

    /// For the commonest instructions, so that what is constant in them folds away.
    #[inline(always)]
    pub(super) fn emit_indirect_inline(&mut self, opcode: Opcode, register: u8, address: Address) {
        /// As a base this number calls for a SIB byte, and as an index it means none.
        const RSP: u8 = 4;
        /// As a base this number needs an offset.
        const RBP: u8 = 5;
        let (base, index) = (address.base.number(), address.index.map_or(RSP, Reg::number));
        let (mode, offset_bytes) = match address.offset {
            0 if base % 8 != RBP => (0, 0),
            -128..128 => (0x40, 1),
            _ => (0x80, 4),
        };
        let modrm = mode | (register % 8) << 3;
        let (operands, count) = if index == RSP && base % 8 != RSP {
            ([modrm | (base % 8), 0], 1)
        } else {
            ([modrm | RSP, address.shift << 6 | (index % 8) << 3 | (base % 8)], 2)
        };
        let extensions = (register / 8) << 2 | (index / 8) << 1 | (base / 8);
        self.emit_opcode(opcode, extensions, u16::from_le_bytes(operands).into(), count);
        self.buffer.put(address.offset as u64, offset_bytes);
    }

    /// Emits an opcode with the low bits of its REX prefix, and then the low `count` bytes of `rest`.
    #[inline(always)]
    fn emit_opcode(&mut self, opcode: Opcode, extensions: u8, rest: u64, count: usize) {
        let (mut bytes, mut count) = (rest << 8 | u64::from(opcode.code), count + 1);
        if opcode.vex != 0 {
            return self.emit_vex(opcode, extensions, bytes, count);
        }
        let mut prepend = |is_needed: bool, byte: u8| {
            if is_needed {
                (bytes, count) = (bytes << 8 | u64::from(byte), count + 1);
            }
        };
        prepend(opcode.map > 1, 0x34 + 2 * opcode.map);
        prepend(opcode.map != 0, 0x0f);
        prepend(opcode.rex | extensions != 0, 0x40 | opcode.rex | extensions);
        prepend(opcode.prefix != 0, opcode.prefix);
        self.buffer.put(bytes, count);
    }

    fn emit_vex(&mut self, opcode: Opcode, extensions: u8, rest: u64, count: usize) {
        let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&prefix| prefix == opcode.prefix).unwrap_or(0) as u8;
        let (last, wide) = ((opcode.vex & !IS_VEX) ^ 0x78 | prefix, (opcode.rex & 8) << 4);
        if opcode.map == 1 && wide == 0 && extensions & 3 == 0 {
            self.buffer.extend(&[0xc5, !extensions << 5 & 0x80 | last]);
        } else {
            self.buffer.extend(&[0xc4, !extensions << 5 | opcode.map, wide | last]);
        }
        self.buffer.put(rest, count);
    }

    #[inline]
    pub(super) fn alu_immediate(&mut self, alu: Alu, kind: Kind, rm: impl Into<Rm>, value: i32) {
        let (code, size) = if i8::try_from(value).is_ok() { (0x83, 1) } else { (0x81, 4) };
        self.emit_extended(Extended(plain(code), alu as u8), kind, rm);
        self.buffer.put(value as u64, size);
    }

    #[inline(always)]
    pub(super) fn alu(&mut self, alu: Alu, kind: Kind, dst: Reg, src: Operand) {
        if let Operand::Immediate(value) = src
            && let Some(value) = immediate(kind, value)
        {
            return self.alu_immediate(alu, kind, dst, value);
        }
        let src = self.rm(kind, src, TEMP);
        self.emit(plain((alu as u8) << 3 | 3).sized(kind), dst, src);
    }

    /// Jumps if the condition holds, or always.
    #[inline(always)]
    pub(super) fn jump_if(&mut self, code: Option<Code>, target: Label) {
        let (short, long, long_size) = match code {
            Some(code) => (0x70 + code as u64, 0x800f + ((code as u64) << 8), 2),
            None => (0xeb, 0xe9, 1),
        };
        let end = self.buffer.offset();
        match self.buffer.position(target).map(|position| position.wrapping_sub(end) as i32) {
            Some(distance @ -126..) => self.buffer.put(short | ((distance - 2) as u64) << 8, 2),
            Some(distance) => {
                self.buffer.put(long | ((distance - long_size - 4) as u64) << (8 * long_size), long_size as usize + 4)
            }
            None if target.is_short() => {
                self.buffer.put(short, 2);
                self.buffer.refer(target, Field::Byte);
            }
            None => {
                self.buffer.put(long, long_size as usize + 4);
                self.buffer.refer(target, Field::Word);
            }
        }
    }
}
