//! Register allocation, which looks no further than the current block.
//!
//! Allocating may emit a spill, so a template allocates all it needs before it branches.

use vibe_classfile::Kind;
use vibe_masm::{MacroAssembler, Reg, RegSet};

use super::Compiler;

pub struct Registers {
    /// Each holds one value of the operand stack.
    pub stacked: RegSet,
    /// Each holds a copy of a local, and none of them is stacked.
    pub cached: RegSet,
    /// In use until the end of the current instruction.
    pub pinned: RegSet,
    /// Which of those in use hold references.
    references: RegSet,
    /// The slot of the local that each cached register holds.
    slots: [u32; Reg::COUNT],
    /// The cached registers used since the last eviction.
    recent: RegSet,
}

impl Default for Registers {
    fn default() -> Self {
        let none = RegSet::default();
        Registers { stacked: none, cached: none, pinned: none, references: none, slots: [0; Reg::COUNT], recent: none }
    }
}

fn class_of(kind: Kind) -> RegSet {
    if kind.is_floating() { RegSet::FLOATING } else { RegSet::GENERAL }
}

impl Registers {
    #[inline]
    pub fn clear(&mut self) {
        (self.stacked, self.cached, self.pinned) = Default::default();
    }

    #[inline]
    pub fn live_references(&self) -> RegSet {
        self.references.and(self.in_use())
    }

    /// Notes what a register holds, now that it has been written.
    #[inline]
    pub fn define(&mut self, register: Reg, kind: Kind) {
        if kind == Kind::Reference { self.references.insert(register) } else { self.references.remove(register) }
    }

    #[inline]
    pub fn cache(&mut self, register: Reg, slot: u32) {
        self.cached.insert(register);
        self.recent.insert(register);
        self.slots[register.index()] = slot;
    }

    #[inline]
    pub fn copy_of(&self, kind: Kind, slot: u32) -> Option<Reg> {
        self.cached.and(class_of(kind)).iter().find(|register| self.slots[register.index()] == slot)
    }

    #[inline]
    pub fn forget(&mut self, slot: u32) {
        if let Some(register) = self.cached.iter().find(|register| self.slots[register.index()] == slot) {
            self.cached.remove(register);
        }
    }

    #[inline]
    fn in_use(&self) -> RegSet {
        self.stacked.or(self.cached).or(self.pinned)
    }
}

impl<M: MacroAssembler> Compiler<'_, M> {
    /// A pinned register for a value of this kind. Safepoints ignore it until it is defined.
    #[inline]
    pub(super) fn allocate(&mut self, kind: Kind) -> Reg {
        let candidates = M::ALLOCATABLE.and(class_of(kind));
        let register = candidates.without(self.registers.in_use()).first().unwrap_or_else(|| self.vacate(candidates));
        self.registers.pinned.insert(register);
        self.registers.references.remove(register);
        register
    }

    /// A register for a result that is written after the last read of `operand`, which has been popped.
    #[inline]
    pub(super) fn allocate_over(&mut self, kind: Kind, operand: Reg) -> Reg {
        let is_spent = !self.registers.stacked.or(self.registers.cached).contains(operand);
        if is_spent && kind.is_floating() == operand.is_floating() { operand } else { self.allocate(kind) }
    }

    fn vacate(&mut self, candidates: RegSet) -> Reg {
        let candidates = candidates.without(self.registers.pinned);
        let copies = candidates.and(self.registers.cached);
        if let Some(any) = copies.first() {
            let register = copies.without(self.registers.recent).first().unwrap_or_else(|| {
                self.registers.recent = RegSet::default();
                any
            });
            self.registers.cached.remove(register);
            return register;
        }
        self.spill_deepest(candidates).unwrap_or_else(|| {
            self.reject();
            M::SCRATCH[0]
        })
    }
}
