//! Where values are when a block starts, and the moves that bring them there.
//!
//! The first predecessor to be generated decides, and it is the likeliest. The others follow suit.

use smallvec::SmallVec;
use vibe_baseline::layout::{in_frame, whole};
use vibe_classfile::Kind;
use vibe_masm::{Address, MacroAssembler, Reg, RegSet};

use super::Generator;
use super::audit::Event;
use super::liveness::{CALL, Distance, LOOP_EXIT};
use super::registers::class_of;
use crate::ir::{Block, Value};

/// How many registers of each class a loop's header leaves for what the loop computes.
const WORKING_REGISTERS: u32 = 2;
/// A call that runs in this share of a loop's iterations makes it useless to keep values in registers for the next.
const FREQUENT_CALL: f32 = 0.4;

#[derive(Clone, Copy)]
pub struct Holding {
    value: Value,
    register: Option<Reg>,
    is_spilled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Register(Reg),
    Memory(Address),
}

pub struct Move {
    pub to: Location,
    pub value: Value,
}

impl<M: MacroAssembler> Generator<'_, '_, M> {
    pub(super) fn restore_holdings(&mut self, block: Block) {
        self.registers.occupied.iter().for_each(|register| self.release(self.registers.holders[register.index()]));
        self.registers.spilled.drain(..).for_each(|value| self.values[value.index()].is_spilled = false);
        let holdings = self.holdings[block.index()].take().expect("a predecessor comes first");
        for &Holding { value, register, is_spilled } in &holdings {
            register.inspect(|&register| self.assign(value, register));
            if is_spilled {
                self.note_spilled(value);
            }
        }
        self.holdings[block.index()] = Some(holdings);
    }

    /// For a block that has no other predecessor.
    pub(super) fn pass_on_holdings(&mut self, block: Block) {
        let holding = |&(value, _): &(Value, Distance)| Holding {
            value,
            register: self.at(value).register,
            is_spilled: self.at(value).is_spilled,
        };
        self.holdings[block.index()] = Some(self.liveness.at_start(block).iter().map(holding).collect());
    }

    /// What an edge supplies for a value that is live at its end.
    fn input(&self, from: Block, to: Block, value: Value) -> Value {
        if self.function[value].block == to {
            self.function.operand(value, self.function.predecessor_index(to, from))
        } else {
            value
        }
    }

    /// The moves that a jump needs.
    pub(super) fn moves_on_edge(&mut self, from: Block, to: Block) -> SmallVec<[Move; 8]> {
        let holdings = self.holdings[to.index()].take().unwrap_or_else(|| self.choose_holdings(from, to));
        let mut moves = SmallVec::new();
        for holding in &holdings {
            let value = self.input(from, to, holding.value);
            let register = holding.register.filter(|&register| self.at(value).register != Some(register));
            moves.extend(register.map(|register| Move { to: Location::Register(register), value }));
            if holding.is_spilled && !(value == holding.value && self.at(value).is_spilled) {
                moves.push(Move { to: Location::Memory(in_frame::<M>(self.slot_of(holding.value))), value });
            }
        }
        self.holdings[to.index()] = Some(holdings);
        moves
    }

    fn choose_holdings(&mut self, from: Block, to: Block) -> Vec<Holding> {
        let (function, is_loop) = (self.function, self.function.is_loop_header(to));
        let is_phi = |value: Value| function[value].block == to;
        let mut live = self.liveness.at_start(to).to_vec();
        // A loop's phi in memory costs a store as well as a load.
        live.sort_by_key(|&(value, distance)| if is_loop && is_phi(value) { distance / 4 } else { distance });
        let wishes = if is_loop { self.wishes_of_loop(to, &live) } else { self.wishes_of_merge(to, &live) };
        let mut holdings: Vec<_> = live
            .iter()
            .zip(&wishes)
            .map(|(&(value, _), &(_, is_spilled))| Holding { value, register: None, is_spilled })
            .collect();
        let mut taken = RegSet::default();
        // Values keep their registers, then phis take those of their inputs, and then the rest take any.
        for round in 0..3 {
            for (holding, _) in
                holdings.iter_mut().zip(&wishes).filter(|(holding, wish)| wish.0 && holding.register.is_none())
            {
                let free = class_of::<M>(function.kind(holding.value)).without(taken);
                let register = match round {
                    0 if is_phi(holding.value) => None,
                    0 | 1 => self.at(self.input(from, to, holding.value)).register,
                    _ => self
                        .at(holding.value)
                        .hint
                        .filter(|&hint| free.contains(hint))
                        .or(free.without(self.registers.occupied).first())
                        .or(free.first()),
                };
                holding.register = register.filter(|&register| free.contains(register));
                holding.register.inspect(|&register| taken.insert(register));
            }
        }
        for holding in &mut holdings {
            holding.is_spilled |= holding.register.is_none();
            let inputs = if is_phi(holding.value) { &function[holding.value].operands[..] } else { &[holding.value] };
            inputs.iter().for_each(|input| self.values[input.index()].hint = holding.register);
        }
        holdings
    }

    /// For each value, whether it should have a register, and whether it should be in its slot in any case.
    fn wishes_of_merge(&self, block: Block, live: &[(Value, Distance)]) -> Vec<(bool, bool)> {
        let wish = |&(value, distance): &(Value, Distance)| match self.at(value) {
            _ if self.function[value].block == block => (true, false),
            own => (own.register.is_some() && (!own.is_spilled || distance < CALL), own.is_spilled),
        };
        live.iter().map(wish).collect()
    }

    /// What the loop would spill in each iteration is spilled once before it.
    fn wishes_of_loop(&self, header: Block, live: &[(Value, Distance)]) -> Vec<(bool, bool)> {
        let (function, loops) = (self.function, self.loops);
        let blocks = &loops.all[loops.innermost(header).expect("a header is in its loop")].blocks;
        let calling =
            blocks.iter().filter(|&&block| function[block].body.iter().any(|&value| function[value].op.is_call()));
        let calls = calling.map(|&block| loops.frequency(block)).sum::<f32>() / loops.frequency(header);
        let horizon = if calls >= FREQUENT_CALL { CALL } else { LOOP_EXIT };
        let class = |value: Value| usize::from(function.kind(value).is_floating());
        let sizes = [Kind::Long, Kind::Double].map(|kind| class_of::<M>(kind).0.count_ones());
        let is_roomy = [0, 1].map(|own| {
            calls * loops.frequency(header) < loops.frequency(function[header].predecessors[0])
                && live.iter().filter(|entry| class(entry.0) == own).count() as u32 + 2 * WORKING_REGISTERS
                    <= sizes[own]
        });
        let mut left = sizes.map(|size| size - WORKING_REGISTERS);
        let wish = |&(value, distance): &(Value, Distance)| {
            let (own, class, is_phi) = (self.at(value), class(value), function[value].block == header);
            let is_wanted = distance < horizon || is_roomy[class] && (is_phi || own.register.is_some());
            let has_register = is_wanted && left[class] > 0;
            left[class] -= u32::from(has_register);
            (has_register, !is_phi && (own.is_spilled || !is_roomy[class]))
        };
        live.iter().map(wish).collect()
    }

    /// Makes all the moves as if at once. The allocator's own record of where values are stays as it was.
    pub(super) fn move_all(&mut self, moves: &[Move]) {
        let (mut pending, mut constants) =
            (SmallVec::<[(Location, Location, Value); 8]>::new(), SmallVec::<[&Move; 4]>::new());
        for one in moves {
            match self.location(one.value) {
                Some(from) if from == one.to => {}
                Some(from) => pending.push((one.to, from, one.value)),
                None => constants.push(one),
            }
        }
        while let Some(&(_, blocked, value)) = pending.first() {
            if let Some(ready) = pending.iter().position(|one| pending.iter().all(|other| other.1 != one.0)) {
                let (to, from, value) = pending.remove(ready);
                self.move_value(to, from, value);
            } else {
                // Only cycles are left. One that goes through memory needs the floating temporary for that.
                let spare = Location::Register(if self.vector_bytes(value).is_some() {
                    M::FLOAT_SCRATCH
                } else {
                    M::TEMPORARIES[0]
                });
                self.move_value(spare, blocked, value);
                pending.iter_mut().filter(|one| one.1 == blocked).for_each(|one| one.1 = spare);
            }
        }
        for &&Move { to, value } in &constants {
            match (to, self.function.constant(value)) {
                (Location::Register(register), _) => self.materialize(value, register),
                (Location::Memory(address), Some(bits)) => self.masm.store(self.function.kind(value), address, bits),
                (Location::Memory(address), None) => {
                    self.materialize(value, M::TEMPORARIES[0]);
                    self.masm.store(self.function.kind(value), address, M::TEMPORARIES[0]);
                }
            }
            self.audit(Event::Define(to, value));
        }
    }

    pub(super) fn move_value(&mut self, to: Location, from: Location, value: Value) {
        match self.vector_bytes(value) {
            Some(bytes) => self.move_vector(to, from, bytes),
            None => self.move_one(to, from, self.function.kind(value)),
        }
    }

    pub(super) fn move_one(&mut self, to: Location, from: Location, kind: Kind) {
        self.audit(Event::Copy { to, from, kind });
        let in_class_of = |register: Reg| match (register.is_floating(), kind.slots()) {
            (_, 2) => whole(register),
            (true, _) => Kind::Float,
            (false, _) => Kind::Int,
        };
        match (to, from) {
            (Location::Register(to), Location::Register(from)) if to.is_floating() != from.is_floating() => {
                self.masm.move_bits(kind, to, from)
            }
            (Location::Register(to), Location::Register(from)) => self.masm.mov(in_class_of(to), to, from),
            (Location::Register(to), Location::Memory(from)) => self.masm.mov(in_class_of(to), to, from),
            (Location::Memory(to), Location::Register(from)) => self.masm.store(in_class_of(from), to, from),
            (Location::Memory(_), Location::Memory(_)) => {
                self.move_one(Location::Register(M::TEMPORARIES[1]), from, kind);
                self.move_one(to, Location::Register(M::TEMPORARIES[1]), kind);
            }
        }
    }
}
