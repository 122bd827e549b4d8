//! Register allocation within a block, as its code is generated.
//!
//! When a register is needed, the value whose next use is farthest gives its own up (Belady). A value is stored to its
//! slot only when a path first takes it out of registers, so rare paths pay for their own spills. It is always known
//! which copies of a value are valid, so the collector is told of all of them.

use vibe_baseline::layout::{SLOT_BYTES, in_frame, whole};
use vibe_classfile::Kind;
use vibe_masm::{Address, MacroAssembler, Operand, Reg, RegSet};

use super::Generator;
use super::audit::Event;
use super::edges::Location;
use super::liveness::{Distance, NEVER, length_of};
use crate::Relocation;
use crate::ir::{Block, Op, Value};

/// The next use of a value that has none.
const DEAD: Distance = Distance::MAX;

#[derive(Clone, Copy, Default)]
pub struct Whereabouts {
    pub register: Option<Reg>,
    /// Whether its slot holds it on this path.
    pub is_spilled: bool,
    /// An offset from the frame pointer, or 0 until it needs one.
    pub slot: i32,
    /// The register that a later call or phi wants it in.
    pub hint: Option<Reg>,
    pub next_use: Distance,
    /// In the scan of a block, whether anything further on needs it.
    is_needed: bool,
    /// Positions in the order of the code, between which its slot must be its own.
    pub span: [u32; 2],
}

pub struct Registers {
    pub holders: [Value; Reg::COUNT],
    pub occupied: RegSet,
    /// In use by the current instruction.
    pub pinned: RegSet,
    /// All values that are spilled on this path, and perhaps some that have died.
    pub spilled: Vec<Value>,
    /// For each instruction of the block from the last: its operands and dying values, each with its next use after that.
    changes: Vec<(Value, Distance)>,
    starts: Vec<usize>,
    /// For each slot, the position up to which it is taken.
    slots: Vec<u32>,
    /// The offset of the lowest word that the frame has without slots.
    fixed_end: i32,
}

impl Registers {
    pub fn new(fixed_end: i32) -> Registers {
        let (occupied, pinned, spilled, changes, starts, slots) = Default::default();
        Registers { holders: [Value::NONE; Reg::COUNT], occupied, pinned, spilled, changes, starts, slots, fixed_end }
    }

    pub fn frame_words(&self) -> usize {
        (-self.fixed_end / SLOT_BYTES) as usize + self.slots.len()
    }

    fn current_changes(&self) -> &[(Value, Distance)] {
        &self.changes[self.starts.last().copied().unwrap_or(0)..]
    }
}

pub fn class_of<M: MacroAssembler>(kind: Kind) -> RegSet {
    M::OPTIMIZED.and(if kind.is_floating() { RegSet::FLOATING } else { RegSet::GENERAL })
}

pub fn set_of(registers: impl IntoIterator<Item = Reg>) -> RegSet {
    RegSet(registers.into_iter().fold(0, |bits, register| bits | 1 << register.index()))
}

impl<M: MacroAssembler> Generator<'_, '_, M> {
    pub(super) fn at(&self, value: Value) -> &Whereabouts {
        &self.values[value.index()]
    }

    /// Finds, from the end of a block, the next use of each value at each instruction.
    pub(super) fn scan_uses(&mut self, block: Block) {
        let (function, body) = (self.function, &self.function[block].body);
        let mut position: Distance = body.iter().map(|&value| length_of(function[value].op)).sum();
        self.liveness.at_end(function, self.loops, block, &mut self.live);
        for &(value, distance) in &self.live.entries {
            let own = &mut self.values[value.index()];
            (own.is_needed, own.next_use) = (true, position + distance);
        }
        for &user in body[function.phis(block).len()..].iter().rev() {
            let instruction = &function[user];
            position -= length_of(instruction.op);
            self.registers.starts.push(self.registers.changes.len());
            for &value in instruction.operands.iter().chain([&user]) {
                let own = &self.values[value.index()];
                self.registers.changes.push((value, if own.is_needed { own.next_use } else { DEAD }));
            }
            for state in function
                .chain(instruction.state)
                .take_while(|state| self.scanned_in[state.index()].replace(block) != Some(block))
            {
                for entry in function.entries(state).iter().filter(|entry| !function[entry.value].op.is_floating()) {
                    let own = &mut self.values[entry.value.index()];
                    if !std::mem::replace(&mut own.is_needed, true) {
                        own.next_use = NEVER;
                        self.registers.changes.push((entry.value, DEAD));
                    }
                }
            }
            for &operand in &instruction.operands {
                let own = &mut self.values[operand.index()];
                (own.is_needed, own.next_use) = (true, position);
            }
            self.note_hints(user);
        }
        for &(value, _) in self.live.entries.iter().chain(&self.registers.changes) {
            self.values[value.index()].is_needed = false;
        }
    }

    /// Whether the current instruction is the last to need a value.
    pub(super) fn dies(&self, value: Value) -> bool {
        self.registers.current_changes().contains(&(value, DEAD))
    }

    pub(super) fn finish_instruction(&mut self) {
        let start = self.registers.starts.pop().expect("the block has been scanned");
        while self.registers.changes.len() > start {
            let (value, next_use) = self.registers.changes.pop().expect("there are more");
            self.values[value.index()].next_use = next_use;
            if next_use == DEAD {
                self.release(value);
                self.free_slot(value);
            }
        }
        self.registers.pinned = RegSet::default();
        self.position += 1;
    }

    fn free_slot(&mut self, value: Value) {
        let own = &mut self.values[value.index()];
        own.is_spilled = false;
        if own.slot < self.registers.fixed_end && own.span[1] == self.block_end && self.function[value].op != Op::Phi {
            let until = &mut self.registers.slots[((self.registers.fixed_end - own.slot) / SLOT_BYTES - 1) as usize];
            *until = self.position.min(*until);
        }
    }

    pub(super) fn slot_of(&mut self, value: Value) -> i32 {
        let words = self.vector_bytes(value).map_or(1, |bytes| bytes.div_ceil(SLOT_BYTES as u32) as usize);
        let (own, slots) = (&mut self.values[value.index()], &mut self.registers.slots);
        if own.slot == 0 {
            let is_free = |run: &[u32]| run.iter().all(|&until| until < own.span[0]);
            let end = slots.windows(words).position(is_free).unwrap_or(slots.len()) + words;
            slots.resize(slots.len().max(end), 0);
            slots[end - words..end].fill(own.span[1]);
            own.slot = self.registers.fixed_end - SLOT_BYTES * end as i32;
        }
        own.slot
    }

    pub(super) fn assign(&mut self, value: Value, register: Reg) {
        self.values[value.index()].register = Some(register);
        self.registers.holders[register.index()] = value;
        self.registers.occupied.insert(register);
    }

    /// Forgets that a value is in a register.
    pub(super) fn release(&mut self, value: Value) {
        if let Some(register) = self.values[value.index()].register.take() {
            self.registers.occupied.remove(register);
        }
    }

    pub(super) fn note_spilled(&mut self, value: Value) {
        self.values[value.index()].is_spilled = true;
        self.registers.spilled.push(value);
    }

    /// Makes sure that a value can do without its register.
    pub(super) fn spill(&mut self, value: Value) {
        if let (Some(register), false) =
            (self.at(value).register, self.at(value).is_spilled || self.function[value].op.is_constant())
        {
            let slot = in_frame::<M>(self.slot_of(value));
            self.move_value(Location::Memory(slot), Location::Register(register), value);
            self.note_spilled(value);
        }
    }

    /// The scratch registers come last, since some instructions take them.
    pub(super) fn free_register(&self, candidates: RegSet, hint: Option<Reg>) -> Option<Reg> {
        let free = candidates.without(self.registers.occupied.or(self.registers.pinned));
        hint.filter(|&hint| free.contains(hint)).or(free.without(set_of(M::SCRATCH)).first()).or(free.first())
    }

    /// A pinned register that holds nothing.
    fn vacant(&mut self, kind: Kind, hint: Option<Reg>) -> Reg {
        let register = self.free_register(class_of::<M>(kind), hint).unwrap_or_else(|| {
            let idleness = |register: &Reg| {
                let value = self.registers.holders[register.index()];
                let is_free_to_drop = self.at(value).is_spilled || self.function[value].op.is_constant();
                u64::from(self.at(value).next_use) * if is_free_to_drop { 3 } else { 2 }
            };
            let register = class_of::<M>(kind).without(self.registers.pinned).iter().max_by_key(idleness);
            let register = register.expect("no instruction needs all registers");
            self.spill(self.registers.holders[register.index()]);
            self.release(self.registers.holders[register.index()]);
            register
        });
        self.registers.pinned.insert(register);
        register
    }

    pub(super) fn temporary(&mut self) -> Reg {
        let register = self.vacant(Kind::Long, None);
        self.audit(Event::Destroy(set_of([register])));
        register
    }

    /// Empties and pins these registers. It comes before the instruction takes its operands.
    pub(super) fn evacuate(&mut self, registers: RegSet) {
        self.registers.pinned = self.registers.pinned.or(registers);
        for register in registers.and(self.registers.occupied).iter() {
            let value = self.registers.holders[register.index()];
            let other = self.free_register(class_of::<M>(self.function.kind(value)), None);
            match other {
                Some(other) => self.move_one(Location::Register(other), Location::Register(register), whole(register)),
                None => self.spill(value),
            }
            self.release(value);
            other.inspect(|&other| self.assign(value, other));
        }
        self.audit(Event::Destroy(registers));
    }

    pub(super) fn materialize(&mut self, constant: Value, dst: Reg) {
        let kind = self.function.kind(constant);
        self.audit(Event::Define(Location::Register(dst), constant));
        let hole = match self.function[constant].op {
            Op::Const(bits) => return self.masm.mov(kind, dst, bits),
            Op::Symbol(symbol) => (self.masm.load_hole(kind, dst), Relocation::Symbol(symbol)),
            Op::Object(object) => (self.masm.load_heap_hole(dst), Relocation::Object(self.object_index(object))),
            op => unreachable!("{constant:?}, a {op:?}, is nowhere"),
        };
        self.holes.push(hole);
    }

    pub(super) fn slot_address(&self, value: Value) -> Address {
        in_frame::<M>(self.at(value).slot)
    }

    /// Copies a value from wherever it is.
    pub(super) fn copy_to(&mut self, value: Value, dst: Reg) {
        match self.location(value) {
            Some(from) => self.move_value(Location::Register(dst), from, value),
            None => self.materialize(value, dst),
        }
        self.audit(Event::Read(Location::Register(dst), value));
    }

    /// The nearest copy of a value. A constant may have none.
    pub(super) fn location(&self, value: Value) -> Option<Location> {
        let own = self.at(value);
        own.register
            .map(Location::Register)
            .or_else(|| own.is_spilled.then(|| Location::Memory(self.slot_address(value))))
    }

    /// The value in a pinned register, which must not be changed.
    pub(super) fn register(&mut self, value: Value) -> Reg {
        let register = self.at(value).register.unwrap_or_else(|| {
            let register = self.vacant(self.function.kind(value), self.at(value).hint);
            self.copy_to(value, register);
            self.assign(value, register);
            register
        });
        self.audit(Event::Operand(Location::Register(register), value));
        self.registers.pinned.insert(register);
        register
    }

    /// Likewise for several. Those that are in registers stay there.
    pub(super) fn registers_of<const N: usize>(&mut self, values: [Value; N]) -> [Reg; N] {
        self.pin(&values);
        values.map(|value| self.register(value))
    }

    pub(super) fn pin(&mut self, values: &[Value]) {
        self.registers.pinned =
            self.registers.pinned.or(set_of(values.iter().filter_map(|&value| self.at(value).register)));
    }

    /// A register, or an immediate that fits 32 bits.
    pub(super) fn register_or_immediate(&mut self, value: Value) -> Operand {
        let immediate = self.function.constant(value).filter(|&bits| i32::try_from(bits).is_ok());
        immediate.map_or_else(|| self.register(value).into(), Operand::Immediate)
    }

    /// As the right side of arithmetic or a comparison, which can read a slot in place.
    pub(super) fn operand(&mut self, value: Value) -> Operand {
        let is_floating = self.function.kind(value).is_floating();
        let is_crowded = || self.free_register(class_of::<M>(self.function.kind(value)), None).is_none();
        match *self.at(value) {
            Whereabouts { register: None, is_spilled: true, .. } if self.dies(value) || is_crowded() => {
                self.audit(Event::Operand(Location::Memory(self.slot_address(value)), value));
                self.slot_address(value).into()
            }
            _ if is_floating => self.register(value).into(),
            _ => self.register_or_immediate(value),
        }
    }

    /// The register for a result that is written after all operands have been read.
    pub(super) fn result(&mut self, value: Value) -> Reg {
        let instruction = &self.function[value];
        if instruction.state.is_some() {
            return self.result_apart(value);
        }
        let (class, mut first) = (class_of::<M>(self.function.kind(value)), None);
        for &operand in &instruction.operands {
            if let Some(register) = self.at(operand).register.filter(|_| self.dies(operand)) {
                first = first.or(Some(register).filter(|&register| class.contains(register)));
                self.release(operand);
                self.registers.pinned.remove(register);
            }
        }
        let hint = self.at(value).hint.filter(|&hint| self.free_register(class, Some(hint)) == Some(hint));
        let register = self.vacant(self.function.kind(value), hint.or(first));
        self.assign(value, register);
        register
    }

    /// The register for a result that may be written at any time. Safepoints ignore it until it is assigned.
    pub(super) fn reserve_result(&mut self, value: Value) -> Reg {
        let register = self.vacant(self.function.kind(value), self.at(value).hint);
        self.audit(Event::Destroy(set_of([register])));
        register
    }

    pub(super) fn result_apart(&mut self, value: Value) -> Reg {
        let register = self.reserve_result(value);
        self.assign(value, register);
        register
    }
}
