//! The virtual operand stack, and the instructions that move values about.
//!
//! A value stays where it is until it is needed. A popped value that is not in a register is unknown
//! to the collector, so a template loads its references before it reaches a trap that returns.

use vibe_classfile::Kind;
use vibe_contract::trap::Trap;
use vibe_masm::{Address, BinaryOp, Condition, Label, MacroAssembler, Operand, Reg, RegSet};

use super::Compiler;
use crate::layout::in_frame;

/// One entry, whether the JVM counts it as one slot or two.
#[derive(Clone, Copy)]
pub struct Value {
    /// Never narrower than `int`.
    pub kind: Kind,
    pub location: Location,
    pub is_non_null: bool,
    /// For a return address, which is the `int` index of an instruction: the start of its subroutine.
    pub subroutine: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Location {
    /// An `int` is sign-extended, and a floating value is its bits.
    Constant(i64),
    Register(Reg),
    /// Its own home, or a local that has not changed since the value was pushed.
    Slot(u32),
}

impl Value {
    pub fn new(kind: Kind, location: Location) -> Value {
        Value { kind: kind.widened(), location, is_non_null: false, subroutine: None }
    }

    pub fn is_null(&self) -> bool {
        self.location == Location::Constant(0)
    }
}

/// The bit for a slot in a set that knows only the first 64.
pub fn slot_bit(slot: u32) -> u64 {
    1u64.checked_shl(slot).unwrap_or(0)
}

impl<M: MacroAssembler> Compiler<'_, M> {
    #[inline]
    pub(super) fn slot_address(&self, slot: u32) -> Address {
        in_frame::<M>(self.frame.offset(slot))
    }

    #[inline(always)]
    pub(super) fn push(&mut self, value: Value) {
        if self.stack.len() >= self.frame.stack_capacity as usize {
            return self.reject();
        }
        if let Location::Register(register) = value.location {
            self.registers.stacked.insert(register);
            self.registers.define(register, value.kind);
        }
        self.stack.push(value);
    }

    #[inline(always)]
    pub(super) fn push_constant(&mut self, kind: Kind, value: i64) {
        self.push(Value::new(kind, Location::Constant(value)));
    }

    #[inline(always)]
    pub(super) fn push_register(&mut self, kind: Kind, register: Reg) {
        self.push(Value::new(kind, Location::Register(register)));
    }

    #[inline]
    pub(super) fn push_object(&mut self, register: Reg) {
        self.push(Value { is_non_null: true, ..Value::new(Kind::Reference, Location::Register(register)) });
    }

    /// A register that holds the value stays pinned.
    #[inline(always)]
    pub(super) fn pop(&mut self, kind: Kind) -> Value {
        let Some(value) = self.stack.pop_if(|value| value.kind == kind.widened()) else {
            self.reject();
            return Value::new(kind, Location::Constant(0));
        };
        if let Location::Register(register) = value.location {
            self.registers.stacked.remove(register);
            self.registers.pinned.insert(register);
        }
        value
    }

    #[inline]
    pub(super) fn pop_register(&mut self, kind: Kind) -> Reg {
        let value = self.pop(kind);
        self.load(value)
    }

    /// Pops a reference, and throws if it is null.
    pub(super) fn pop_non_null(&mut self) -> Reg {
        let value = self.pop(Kind::Reference);
        let register = self.load(value);
        self.check_null(value, register);
        register
    }

    /// Where the value can be read now. Nothing is emitted, and a register is pinned.
    #[inline(always)]
    pub(super) fn operand(&mut self, value: Value) -> Operand {
        let register = match value.location {
            Location::Constant(constant) => return constant.into(),
            Location::Register(register) => register,
            Location::Slot(slot) => match self.registers.copy_of(value.kind, slot) {
                Some(register) => register,
                None => return self.slot_address(slot).into(),
            },
        };
        self.registers.pinned.insert(register);
        register.into()
    }

    /// The value in a pinned register, which must not be changed.
    #[inline(always)]
    pub(super) fn load(&mut self, value: Value) -> Reg {
        match self.operand(value) {
            Operand::Register(register) => register,
            source => self.load_anew(value, source),
        }
    }

    fn load_anew(&mut self, value: Value, source: Operand) -> Reg {
        let register = self.allocate(value.kind);
        self.masm.mov(value.kind, register, source);
        self.registers.define(register, value.kind);
        if let Location::Slot(slot) = value.location
            && self.frame.is_local(slot)
        {
            self.registers.cache(register, slot);
        }
        register
    }

    /// The value as a store takes it.
    #[inline]
    pub(super) fn load_unless_constant(&mut self, value: Value) -> Operand {
        if let Location::Constant(constant) = value.location { constant.into() } else { self.load(value).into() }
    }

    /// The reference under `depth` other values, which stays on the stack, and a pinned register that holds it.
    pub(super) fn peek_reference(&mut self, depth: usize) -> (Value, Reg) {
        match self.stack.len().checked_sub(depth + 1) {
            Some(position) if self.stack[position].kind == Kind::Reference => {
                let register = self.load_in_place(position);
                (self.stack[position], register)
            }
            _ => {
                self.reject();
                (Value::new(Kind::Reference, Location::Constant(0)), M::ARGUMENTS[0])
            }
        }
    }

    fn load_in_place(&mut self, position: usize) -> Reg {
        let register = self.load(self.stack[position]);
        if !self.registers.cached.contains(register) {
            self.registers.stacked.insert(register);
            self.stack[position].location = Location::Register(register);
        }
        register
    }

    #[inline]
    pub(super) fn is_non_null(&self, value: Value) -> bool {
        value.is_non_null || matches!(value.location, Location::Slot(slot) if self.non_null & slot_bit(slot) != 0)
    }

    #[inline]
    pub(super) fn learn_non_null(&mut self, value: Value) {
        if let Location::Slot(slot) = value.location
            && self.frame.is_local(slot)
        {
            self.non_null |= slot_bit(slot);
        }
    }

    /// Throws if the value, which is in the register, is null. Gives the label that throws, if one was needed.
    #[inline]
    pub(super) fn check_null(&mut self, value: Value, register: Reg) -> Option<Label> {
        if self.is_non_null(value) {
            return None;
        }
        let null = self.throwing_path(Trap::NullPointer);
        self.masm.branch(Condition::Eq, Kind::Reference, register, 0, null);
        self.learn_non_null(value);
        Some(null)
    }

    /// Stores any operand, by way of a scratch register if it is in memory.
    pub(super) fn copy(&mut self, kind: Kind, address: Address, source: Operand) {
        if let Operand::Memory(_) = source {
            let bits = if kind.slots() == 2 { Kind::Long } else { Kind::Int };
            self.masm.mov(bits, M::SCRATCH[0], source);
            self.masm.store(bits, address, M::SCRATCH[0]);
        } else {
            self.masm.store(kind, address, source);
        }
    }

    /// Moves a value to its home.
    fn spill(&mut self, position: usize) {
        let (value, home) = (self.stack[position], self.frame.home(position));
        let pinned = self.registers.pinned;
        let source = self.operand(value);
        self.registers.pinned = pinned;
        self.copy(value.kind, self.slot_address(home), source);
        if let Location::Register(register) = value.location {
            self.registers.stacked.remove(register);
        }
        self.stack[position] = Value { location: Location::Slot(home), is_non_null: self.is_non_null(value), ..value };
    }

    pub(super) fn spill_deepest(&mut self, candidates: RegSet) -> Option<Reg> {
        let (position, register) =
            self.stack.iter().enumerate().find_map(|(position, value)| match value.location {
                Location::Register(register) if candidates.contains(register) => Some((position, register)),
                _ => None,
            })?;
        self.spill(position);
        Some(register)
    }

    /// Takes the lowest `count` values out of registers, which a call is about to destroy.
    #[inline]
    pub(super) fn spill_registers(&mut self, count: usize) {
        for position in 0..count {
            if let Location::Register(_) = self.stack[position].location {
                self.spill(position);
            }
        }
    }

    /// Puts every value in its home, as the start of a block expects.
    #[inline]
    pub(super) fn spill_all(&mut self) {
        for position in 0..self.stack.len() {
            if self.stack[position].location != Location::Slot(self.frame.home(position)) {
                self.spill(position);
            }
        }
    }

    #[inline]
    fn local_slot(&mut self, kind: Kind, local: u16) -> u32 {
        if u32::from(local) >= self.frame.locals {
            self.reject();
        }
        self.frame.local_slot(kind, local)
    }

    #[inline]
    pub(super) fn load_local(&mut self, kind: Kind, local: u16) {
        let slot = self.local_slot(kind, local);
        self.push(Value::new(kind, Location::Slot(slot)));
    }

    pub(super) fn store_local(&mut self, mut kind: Kind, local: u16) {
        if let Some(&Value { subroutine: Some(subroutine), .. }) = self.stack.last() {
            // To the analysis of references this is an `astore` like any other.
            self.push_constant(Kind::Reference, 0);
            self.store_local(Kind::Reference, local);
            self.flow.note_return_address(local, subroutine);
            kind = Kind::Int;
        }
        let (slot, value) = (self.local_slot(kind, local), self.pop(kind));
        let (source, is_non_null) = (self.load_unless_constant(value), self.is_non_null(value));
        self.detach_from(slot);
        self.registers.forget(slot);
        self.masm.store(kind, self.slot_address(slot), source);
        if let Operand::Register(register) = source {
            self.registers.cache(register, slot);
        }
        self.non_null = if is_non_null { self.non_null | slot_bit(slot) } else { self.non_null & !slot_bit(slot) };
    }

    pub(super) fn increment_local(&mut self, local: u16, delta: i16) {
        let slot = self.local_slot(Kind::Int, local);
        self.detach_from(slot);
        if let Some(register) = self.registers.copy_of(Kind::Int, slot) {
            self.masm.binary(BinaryOp::Add, Kind::Int, register, register, i64::from(delta));
            self.masm.store(Kind::Int, self.slot_address(slot), register);
        } else {
            self.masm.increment(self.slot_address(slot), delta.into());
        }
    }

    /// Gives the values that stand for a local, which is about to change, copies of their own.
    #[inline]
    fn detach_from(&mut self, slot: u32) {
        for position in 0..self.stack.len() {
            if self.stack[position].location == Location::Slot(slot) {
                let pinned = self.registers.pinned;
                let copy = self.copy_to_register(self.stack[position]);
                self.stack[position] = copy;
                self.registers.pinned = pinned;
            }
        }
    }

    /// An equal value in a new register, which counts as stacked.
    fn copy_to_register(&mut self, value: Value) -> Value {
        let source = self.operand(value);
        let register = self.allocate(value.kind);
        self.masm.mov(value.kind, register, source);
        self.registers.define(register, value.kind);
        self.registers.stacked.insert(register);
        Value { location: Location::Register(register), is_non_null: self.is_non_null(value), ..value }
    }

    /// The position of the first of the values below `end` that fill so many of the JVM's slots.
    fn start_of_slots(&mut self, end: usize, slots: u8) -> usize {
        let (mut position, mut filled) = (end, 0);
        while filled < slots.into() && position > 0 {
            position -= 1;
            filled += self.stack[position].kind.slots();
        }
        if filled != slots.into() {
            self.reject();
        }
        position
    }

    pub(super) fn discard(&mut self, slots: u8) {
        for position in (self.start_of_slots(self.stack.len(), slots)..self.stack.len()).rev() {
            self.pop(self.stack[position].kind);
        }
    }

    /// Exchanges the top `upper` slots with the `lower` under them, and gives the position of the former.
    pub(super) fn exchange(&mut self, upper: u8, lower: u8) -> std::ops::Range<usize> {
        let end = self.stack.len();
        let middle = self.start_of_slots(end, upper);
        let start = self.start_of_slots(middle, lower);
        if start < middle {
            // A value that moves cannot stay in its home, and must not be spilled there meanwhile.
            for position in start..end {
                if !self.is_shareable(self.stack[position]) {
                    self.load_in_place(position);
                }
            }
            self.stack[start..].rotate_left(middle - start);
        }
        start..start + (end - middle)
    }

    pub(super) fn duplicate(&mut self, count: u8, skip: u8) {
        for position in self.exchange(count, skip) {
            let value = self.stack[position];
            let copy = if self.is_shareable(value) { value } else { self.copy_to_register(value) };
            self.push(copy);
        }
    }

    /// Whether the value could stand anywhere on the stack, and more than once.
    fn is_shareable(&self, value: Value) -> bool {
        match value.location {
            Location::Constant(_) => true,
            Location::Register(_) => false,
            Location::Slot(slot) => self.frame.is_local(slot),
        }
    }
}
