//! Calls of methods, which keep no register, and of routines, which keep those that C does.

use smallvec::SmallVec;
use vibe_baseline::layout::{ArgumentPlace, ArgumentPlaces, SLOT_BYTES, in_thread, stack_bytes};
use vibe_masm::{Address, MacroAssembler, POINTER, RegSet};

use super::Generator;
use super::audit::Event;
use super::edges::{Location, Move};
use super::registers::set_of;
use crate::ir::{Op, Value};
use crate::metadata::Request;

impl<M: MacroAssembler> Generator<'_, '_, M> {
    /// Where each operand of a call goes.
    fn argument_moves(&self, call: Value) -> SmallVec<[Move; 8]> {
        let (op, mut operands) = (self.function[call].op, &self.function[call].operands[..]);
        let mut moves = SmallVec::new();
        let mut places = if let Op::Call(_) = op {
            ArgumentPlaces::java::<M>()
        } else {
            ArgumentPlaces::c::<M>(self.options.target)
        };
        match op {
            Op::Call(_) => {
                moves.extend(operands.split_off_first().map(|&value| Move { to: Location::Register(M::METHOD), value }))
            }
            Op::Routine(_) => _ = places.next(POINTER),
            _ => {}
        }
        moves.extend(operands.iter().map(|&value| match places.next(self.function.kind(value)) {
            ArgumentPlace::Register(register) => Move { to: Location::Register(register), value },
            ArgumentPlace::Stack(offset) => Move { to: Location::Memory(Address::at(M::STACK, offset)), value },
        }));
        moves
    }

    pub(super) fn note_hints(&mut self, user: Value) {
        let instruction = &self.function[user];
        if instruction.op.is_call() {
            for Move { to, value } in self.argument_moves(user) {
                if let Location::Register(register) = to {
                    self.values[value.index()].hint = Some(register);
                }
            }
        } else if let (Op::Return, &[result]) = (instruction.op, &instruction.operands[..]) {
            self.values[result.index()].hint = Some(M::result(self.function.kind(result)));
        }
    }

    /// Spills what is needed afterwards, passes the arguments, and leaves only the kept registers occupied.
    fn prepare_call(&mut self, call: Value, kept: RegSet) {
        let function = self.function;
        let is_in_state = |value| {
            function
                .chain(function[call].state)
                .any(|state| function.entries(state).iter().any(|entry| entry.value == value))
        };
        let lost = self.registers.occupied.without(kept);
        for value in lost.iter().map(|register| self.registers.holders[register.index()]).collect::<SmallVec<[_; 16]>>()
        {
            if !self.dies(value) || is_in_state(value) {
                self.spill(value);
            }
        }
        let moves = self.argument_moves(call);
        for one in &moves {
            if let Location::Memory(address) = one.to {
                self.outgoing_bytes = self.outgoing_bytes.max(stack_bytes((address.offset / SLOT_BYTES + 1) as usize));
            }
        }
        self.move_all(&moves);
        self.end_vectors();
        moves.iter().for_each(|one| self.audit(Event::Read(one.to, one.value)));
        self.audit(Event::Destroy(M::OPTIMIZED.without(kept)));
        lost.iter().for_each(|register| self.release(self.registers.holders[register.index()]));
    }

    pub(super) fn call(&mut self, call: Value) {
        let instruction = &self.function[call];
        self.prepare_call(call, RegSet::default());
        let point = self.point(Request::Call { result: instruction.kind, landing_pad: 0 }, instruction.state);
        self.masm.call_method();
        self.record(point);
        instruction.kind.inspect(|&kind| self.assign(call, M::result(kind)));
    }

    pub(super) fn call_leaf(&mut self, call: Value) {
        let instruction = &self.function[call];
        self.prepare_call(call, set_of(M::C_PRESERVED.iter().copied()));
        if let Op::Routine(routine) = instruction.op {
            self.masm.mov(POINTER, M::C_ARGUMENTS[0], M::THREAD);
            self.masm.mov(POINTER, M::C_SPARE[0], in_thread!(entries.routines));
            self.masm.call(Address::at(M::C_SPARE[0], routine.cell_offset()));
        } else {
            self.masm.call(in_thread!(entries.remainder));
        }
        match instruction.kind {
            Some(kind) if kind.is_floating() => self.assign(call, M::result(kind)),
            // C leaves the upper half of an `int` undefined, which only a real move clears.
            Some(kind) => {
                self.registers.pinned.insert(M::C_RESULTS[0]);
                let dst = self.result_apart(call);
                self.masm.mov(kind, dst, M::C_RESULTS[0]);
            }
            None => {}
        }
    }
}
