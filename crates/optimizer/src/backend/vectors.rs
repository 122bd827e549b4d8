//! Operations on vectors, and keeping vectors where traps and calls would lose them.

use smallvec::SmallVec;
use vibe_baseline::layout::{in_frame, in_object};
use vibe_classfile::Kind;
use vibe_contract::jdk::VECTOR_PAYLOAD;
use vibe_contract::object::{ARRAY_DATA_OFFSET, size_shift};
use vibe_masm::{Address, BinaryOp, Condition, MacroAssembler, POINTER, Reg, Shape, UnaryOp, VectorOp};

use super::Generator;
use super::audit::Event;
use super::edges::Location;
use crate::ir::{Boxed, Op, Place, StateId, Value};
use crate::metadata::Source;

/// A vector in a register, which a trap would cut short.
#[derive(Clone, Copy)]
pub struct Exposed {
    register: Reg,
    slot: Address,
    bytes: u32,
}

impl<M: MacroAssembler> Generator<'_, '_, M> {
    pub(super) fn vector_bytes(&self, value: Value) -> Option<u32> {
        self.has_vectors.then(|| self.function.vector_bytes(value))?
    }

    fn emit_vector(&mut self, op: VectorOp, shape: Shape, dst: Reg, sources: &[Reg]) {
        self.masm.vector(op, shape, dst, sources).expect("only supported operations are built");
    }

    fn all_registers(&mut self, values: &[Value]) -> SmallVec<[Reg; 3]> {
        self.pin(values);
        values.iter().map(|&value| self.register(value)).collect()
    }

    pub(super) fn vector(&mut self, value: Value, op: VectorOp, shape: Shape) {
        let (sources, dst) = (self.all_registers(&self.function[value].operands), self.result(value));
        self.emit_vector(op, shape, dst, &sources);
    }

    pub(super) fn address_of(&mut self, value: Value) {
        self.map(value, |masm, _, _, dst, object| masm.lea(dst, in_object::<M>(object, 0)));
    }

    pub(super) fn unbox(&mut self, value: Value, boxed: Boxed) {
        let (object, payload) = (self.register(self.function.operand(value, 0)), self.temporary());
        let (dst, shape) = (self.result(value), boxed.shape);
        self.masm.mov(Kind::Reference, payload, in_object::<M>(object, VECTOR_PAYLOAD));
        self.masm.load_vector(boxed.payload().bytes(), dst, in_object::<M>(payload, ARRAY_DATA_OFFSET));
        if boxed.is_mask {
            self.emit_vector(VectorOp::Unary(UnaryOp::Negate), boxed.payload(), dst, &[dst]);
            if shape.lane_bytes() > 1 {
                self.emit_vector(VectorOp::Convert(Kind::Byte), shape.integral(), dst, &[dst]);
            }
        }
    }

    pub(super) fn access_vector(&mut self, user: Value, place: Place, shape: Shape) {
        let (instruction, is_load) = (&self.function[user], matches!(self.function[user].op, Op::LoadVector(..)));
        let (target, mut rest) = (self.target(user, place, shape.kind), self.all_registers(&instruction.operands[2..]));
        let vector = if is_load { self.result_apart(user) } else { rest.remove(0) };
        let by_lane = (!rest.is_empty() && !M::has_masked_access(shape)).then(|| [(); 4].map(|()| self.temporary()));
        let (fault, address) = (self.fault_point(user), self.address(target));
        match (rest.first(), by_lane) {
            (None, _) if is_load => self.masm.load_vector(shape.bytes(), vector, address),
            (None, _) => self.masm.store_vector(shape.bytes(), address, vector),
            (Some(&mask), None) if is_load => self.masm.load_masked(shape, vector, address, mask),
            (Some(&mask), None) => self.masm.store_masked(shape, address, vector, mask),
            (Some(&mask), Some([start, bits, lane, element])) => {
                self.masm.lea(start, address);
                self.emit_vector(VectorOp::MaskBits, shape, bits, &[mask]);
                let slot = in_frame::<M>(self.slot_of(if is_load { user } else { instruction.operands[2] }));
                if is_load {
                    self.emit_vector(VectorOp::Zero, shape, vector, &[]);
                }
                self.masm.store_vector(shape.bytes(), slot, vector);
                let ends = if is_load { [Address::at(start, 0), slot] } else { [slot, Address::at(start, 0)] };
                self.copy_lanes(shape.integral().kind, ends, [bits, lane, element]);
                self.masm.load_vector(shape.bytes(), vector, slot);
            }
        }
        fault.into_iter().for_each(|point| self.record(point));
    }

    /// Copies those whose bits are set, one by one.
    fn copy_lanes(&mut self, kind: Kind, ends: [Address; 2], [bits, lane, element]: [Reg; 3]) {
        let [from, to] = ends.map(|end| Address::indexed(end.base, lane, size_shift(kind), end.offset));
        let (next, done) = (self.masm.here(), self.masm.short_label());
        self.masm.branch(Condition::Eq, Kind::Int, bits, 0, done);
        self.masm.unary(UnaryOp::TrailingZeros, Kind::Int, lane, bits);
        self.masm.mov(kind, element, from);
        self.masm.store(kind, to, element);
        self.masm.binary(BinaryOp::Sub, POINTER, lane, bits, 1);
        self.masm.binary(BinaryOp::And, Kind::Int, bits, bits, lane);
        self.masm.jump(next);
        self.masm.bind(done);
    }

    pub(super) fn move_vector(&mut self, to: Location, from: Location, bytes: u32) {
        self.audit(Event::Copy { to, from, kind: Kind::Double });
        match (to, from) {
            (Location::Register(to), Location::Register(from)) => self.masm.copy_vector(bytes, to, from),
            (Location::Register(to), Location::Memory(from)) => self.masm.load_vector(bytes, to, from),
            (Location::Memory(to), Location::Register(from)) => self.masm.store_vector(bytes, to, from),
            (Location::Memory(to), Location::Memory(from)) => {
                self.masm.load_vector(bytes, M::TEMPORARIES[1], from);
                self.masm.store_vector(bytes, to, M::TEMPORARIES[1]);
            }
        }
    }

    /// Comes before control leaves for other code, when no vector is needed in a register.
    pub(super) fn end_vectors(&mut self) {
        if self.has_vectors {
            self.masm.end_vectors();
        }
    }

    pub(super) fn exposed_vectors(&mut self) -> Vec<Exposed> {
        let registers = self.registers.occupied.iter().filter(|register| register.is_floating());
        let exposed = registers.filter_map(|register| {
            let value = self.registers.holders[register.index()];
            let bytes = self.vector_bytes(value)?;
            Some(Exposed { register, slot: in_frame::<M>(self.slot_of(value)), bytes })
        });
        exposed.collect()
    }

    /// Puts vectors in their slots, which is also where states find them.
    pub(super) fn shelter(&mut self, vectors: &[Exposed]) {
        vectors.iter().for_each(|one| self.masm.store_vector(one.bytes, one.slot, one.register));
        self.end_vectors();
    }

    pub(super) fn recover(&mut self, vectors: &[Exposed]) {
        vectors.iter().for_each(|one| self.masm.load_vector(one.bytes, one.register, one.slot));
    }

    /// For a trap that comes without warning.
    pub(super) fn spill_vectors_of(&mut self, state: Option<StateId>) {
        let function = self.function;
        for entry in function.chain(state).flat_map(|state| function.entries(state)) {
            if self.vector_bytes(entry.value).is_some() {
                self.spill(entry.value);
            }
        }
    }

    /// Where an entry of a virtual array is: a word of a vector, or the `boolean` for a lane of a mask.
    pub(super) fn part_of_vector(&mut self, array: StateId, position: u16, kind: Kind, vector: Value) -> Source {
        let (slot, offset) = (self.slot_of(vector), i32::from(position) - ARRAY_DATA_OFFSET as i32);
        match self.vector_bytes(vector).filter(|_| kind == Kind::Boolean) {
            Some(bytes) => Source::Flag(slot + offset * bytes as i32 / self.function.entries(array).len() as i32),
            None => Source::Frame(slot + offset),
        }
    }
}
