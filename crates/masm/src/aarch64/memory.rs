//! Constants, addresses, loads and stores, for values and offsets of any size.

use dynasmrt::aarch64::encode_floating_point_immediate;
use vibe_contract::Kind;
use vibe_contract::object::size_shift;

use super::{AArch64, ADDRESS_TEMP, FLOAT_TEMP, TEMP, ZERO};
use crate::{Address, MacroAssembler, Operand, Reg, bit_width, is_wide};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Load,
    Store,
}

/// What turns the byte form of a load, store or atomic operation into that for `kind`.
pub(super) fn size_bits(kind: Kind) -> u32 {
    size_shift(kind) << 30
}

/// What turns `strb` into another access, in all of its addressing modes.
fn access_bits(direction: Direction, kind: Kind, register: Reg) -> u32 {
    let operation = match (direction, kind) {
        (Direction::Store, _) => 0,
        (Direction::Load, Kind::Byte | Kind::Short) => 3,
        (Direction::Load, _) => 1,
    };
    size_bits(kind) | u32::from(register.is_floating()) << 26 | operation << 22
}

/// The field that encodes a floating constant in `fmov`, if any does.
fn float_field(kind: Kind, bits: i64) -> Option<u8> {
    let single = if is_wide(kind) { f64::from_bits(bits as u64) as f32 } else { f32::from_bits(bits as u32) };
    encode_floating_point_immediate(single).filter(|_| !is_wide(kind) || f64::from(single).to_bits() == bits as u64)
}

impl AArch64 {
    pub(super) fn load_immediate(&mut self, kind: Kind, dst: Reg, value: i64) {
        if dst.is_floating() {
            if let Some(field) = float_field(kind, value) {
                // The field for 2.0 is all zeros.
                scalar!(self, kind; fmov S(dst), 2.0);
                return self.buffer.amend(u32::from(field) << 13);
            }
            let bits = self.general_register(kind, value.into());
            return self.move_bits(kind, dst, bits);
        }
        let halves = (0..bit_width(kind) / 16).map(|place| (place, (value >> (16 * place)) as u16));
        let count = |filler| halves.clone().filter(|&(_, half)| half == filler).count();
        let filler = if count(u16::MAX) > count(0) { u16::MAX } else { 0 };
        let mut needed = halves.filter(|&(_, half)| half != filler);
        let (place, half) = needed.next().unwrap_or((0, filler));
        if filler == 0 {
            sized!(self, kind; movz W(dst), u32::from(half));
        } else {
            sized!(self, kind; movn W(dst), u32::from(!half));
        }
        self.buffer.amend(place << 21);
        for (place, half) in needed {
            sized!(self, kind; movk W(dst), u32::from(half));
            self.buffer.amend(place << 21);
        }
    }

    /// The operand in a register of its kind's class, which may be a temporary or the zero register.
    pub(super) fn register(&mut self, kind: Kind, operand: Operand) -> Reg {
        match operand {
            Operand::Register(register) => register,
            _ if kind.is_floating() => {
                self.mov(kind, FLOAT_TEMP, operand);
                FLOAT_TEMP
            }
            _ => self.general_register(kind, operand),
        }
    }

    /// The bits of the operand in a general register. Only a memory operand disturbs `ADDRESS_TEMP`.
    pub(super) fn general_register(&mut self, kind: Kind, operand: Operand) -> Reg {
        match operand {
            Operand::Register(register) if !register.is_floating() => return register,
            Operand::Register(register) => self.move_bits(kind, TEMP, register),
            Operand::Immediate(0) => return ZERO,
            Operand::Immediate(value) => self.load_immediate(kind, TEMP, value),
            Operand::Memory(address) => self.access(Direction::Load, kind, TEMP, address),
        }
        TEMP
    }

    /// Either register may be the stack pointer.
    pub(super) fn add_immediate(&mut self, kind: Kind, dst: Reg, src: Reg, value: i64) {
        let value = if is_wide(kind) { value } else { (value as i32).into() };
        let magnitude = value.unsigned_abs();
        if magnitude >= 1 << 24 {
            self.load_immediate(kind, TEMP, value);
            if is_wide(kind) {
                a64!(self; add XSP(dst), XSP(src), X(TEMP), UXTX);
            } else {
                a64!(self; add W(dst), W(src), W(TEMP));
            }
            return;
        }
        let subtracts = u32::from(value < 0) << 30;
        let (high, low) = (magnitude as u32 >> 12, magnitude as u32 & 0xfff);
        if high != 0 {
            sized!(self, kind; add WSP(dst), WSP(src), high, LSL 12);
            self.buffer.amend(subtracts);
        }
        if low != 0 || high == 0 {
            let src = if high == 0 { src } else { dst };
            sized!(self, kind; add WSP(dst), WSP(src), low);
            self.buffer.amend(subtracts);
        }
    }

    pub(super) fn add_index(&mut self, dst: Reg, base: Reg, index: Reg, shift: u8) {
        if base == Self::STACK {
            a64!(self; add XSP(dst), sp, X(index), UXTX u32::from(shift));
        } else {
            a64!(self; add X(dst), X(base), X(index), LSL u32::from(shift));
        }
    }

    /// A register that holds the whole address.
    pub(super) fn flatten(&mut self, address: Address) -> Reg {
        if address.index.is_none() && address.offset == 0 {
            return address.base;
        }
        self.lea(ADDRESS_TEMP, address);
        ADDRESS_TEMP
    }

    /// An equal address that one instruction can use.
    pub(super) fn legalize(&mut self, kind: Kind, address: Address) -> Address {
        let Address { base, index, shift, offset } = address;
        let scale = size_shift(kind);
        let fits =
            (-256..256).contains(&offset) || (offset % (1 << scale) == 0 && (0..4096).contains(&(offset >> scale)));
        match index {
            None if fits => address,
            Some(_) if offset == 0 && (shift == 0 || u32::from(shift) == scale) => address,
            Some(index) if fits => {
                self.add_index(ADDRESS_TEMP, base, index, shift);
                Address::at(ADDRESS_TEMP, offset)
            }
            _ => Address::at(self.flatten(address), 0),
        }
    }

    pub(super) fn access(&mut self, direction: Direction, kind: Kind, register: Reg, address: Address) {
        let Address { base, index, shift, offset } = self.legalize(kind, address);
        let scale = size_shift(kind);
        if let Some(index) = index {
            a64!(self; strb W(register), [XSP(base), X(index)]);
            self.buffer.amend(u32::from(shift != 0) << 12);
        } else if offset >= 0 && offset % (1 << scale) == 0 {
            a64!(self; strb W(register), [XSP(base), offset as u32 >> scale]);
        } else {
            a64!(self; sturb W(register), [XSP(base), offset]);
        }
        self.buffer.amend(access_bits(direction, kind, register));
    }
}
