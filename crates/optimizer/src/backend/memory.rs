//! Loads, stores and atomic updates.

use vibe_baseline::layout::in_object;
use vibe_classfile::Kind;
use vibe_contract::object::{ARRAY_DATA_OFFSET, size_shift};
use vibe_masm::{Address, BinaryOp, Condition, MacroAssembler, Ordering, POINTER, Reg};

use super::Generator;
use crate::ir::{Access, Atomic, Order, Place, Value};
use crate::metadata::{Point, Request};

/// A place whose parts are in registers.
#[derive(Clone, Copy)]
pub(super) enum Target {
    InObject {
        object: Reg,
        index: Option<Reg>,
        shift: u32,
        offset: i32,
    },
    Absolute(Address),
    /// An offset in an object, or an address if that is null, to be worked out in a temporary.
    Either {
        object: Reg,
        offset: Reg,
        address: Reg,
    },
}

impl<M: MacroAssembler> Generator<'_, '_, M> {
    pub(super) fn target(&mut self, user: Value, place: Place, kind: Kind) -> Target {
        let (function, operands) = (self.function, &self.function[user].operands);
        self.pin(operands);
        let in_object = |object, offset: u32| Target::InObject { object, index: None, shift: 0, offset: offset as i32 };
        let small_index = || function.constant(operands[1]).filter(|index| (0..1 << 24).contains(index));
        let (shift, start) = match place {
            Place::Field { offset, .. } | Place::InObject(offset) => {
                return in_object(self.register(operands[0]), offset);
            }
            Place::InRecord(offset) => return Target::Absolute(Address::at(self.register(operands[0]), offset as i32)),
            Place::Indexed(offset) => {
                let [start, index] = self.registers_of([operands[0], operands[1]]);
                return Target::Absolute(Address::indexed(start, index, size_shift(kind), offset));
            }
            Place::InThread(offset) => return Target::Absolute(Address::at(M::THREAD, offset as i32)),
            Place::Raw if function.constant(operands[0]).is_some() => {
                return Target::Absolute(Address::at(self.register(operands[1]), 0));
            }
            Place::Raw if function[user].state.is_some() || kind == Kind::Reference && small_index().is_none() => {
                let [object, offset] = self.registers_of([operands[0], operands[1]]);
                return Target::Either { object, offset, address: self.temporary() };
            }
            Place::Raw => (0, 0),
            Place::Element => (size_shift(kind), ARRAY_DATA_OFFSET as i32),
        };
        let object = self.register(operands[0]);
        match small_index() {
            Some(index) => in_object(object, (start + (index << shift) as i32) as u32),
            None => Target::InObject { object, index: Some(self.register(operands[1])), shift, offset: start },
        }
    }

    /// Valid for the next operation only.
    pub(super) fn address(&mut self, target: Target) -> Address {
        match target {
            Target::Absolute(address) => address,
            Target::InObject { object, index: None, offset, .. } => in_object::<M>(object, offset as usize),
            Target::InObject { object, index: Some(index), shift, offset } => {
                Address::indexed(self.masm.object_base(object), index, shift, offset)
            }
            Target::Either { object, offset, address } => {
                let done = self.masm.short_label();
                self.masm.mov(POINTER, address, offset);
                self.masm.branch(Condition::Eq, Kind::Reference, object, 0, done);
                let base = self.masm.object_base(object);
                self.masm.lea(address, Address::indexed(base, offset, 0, 0));
                self.masm.bind(done);
                Address::at(address, 0)
            }
        }
    }

    pub(super) fn fault_point(&mut self, user: Value) -> Option<Point> {
        self.spill_vectors_of(self.function[user].state);
        self.function[user].state.map(|state| self.point(Request::MemoryFault, Some(state)))
    }

    pub(super) fn load(&mut self, value: Value, access: Access) {
        let (target, dst) = (self.target(value, access.place, access.kind), self.result(value));
        let (fault, address) = (self.fault_point(value), self.address(target));
        if access.order == Order::Plain {
            self.masm.mov(access.kind, dst, address)
        } else {
            self.masm.load_acquire(access.kind, dst, address)
        }
        fault.into_iter().for_each(|point| self.record(point));
    }

    pub(super) fn store(&mut self, user: Value, access: Access) {
        let (target, operands) = (self.target(user, access.place, access.kind), &self.function[user].operands);
        let value = operands[operands.len() - 1];
        let source = self.register_or_immediate(value);
        let (fault, address) = (self.fault_point(user), self.address(target));
        let ordering = match access.order {
            Order::Plain => Ordering::Plain,
            Order::OneWay => Ordering::Release,
            Order::Volatile => Ordering::Volatile,
        };
        self.masm.store_ordered(ordering, access.kind, address, source);
        fault.into_iter().for_each(|point| self.record(point));
        if access.kind == Kind::Reference && self.function.constant(value).is_none() && self.newest != Some(operands[0])
        {
            self.mark_card(target);
        }
    }

    fn mark_card(&mut self, target: Target) {
        match target {
            Target::InObject { object, index, offset, .. } => self.masm.mark_card(object, index, offset),
            Target::Either { object, offset, address: index } => {
                self.masm.binary(BinaryOp::Ushr, POINTER, index, offset, i64::from(size_shift(Kind::Reference)));
                self.masm.mark_card(object, Some(index), 0);
            }
            Target::Absolute(_) => {}
        }
    }

    pub(super) fn atomic(&mut self, value: Value, atomic: Atomic) {
        let (kind, operands) = (self.function.kind(value), &self.function[value].operands);
        let target = self.target(value, Place::Raw, kind);
        let [first, last] = self.registers_of([operands[2], operands[operands.len() - 1]]);
        let (pointer, dst) = (self.temporary(), self.result_apart(value));
        let (fault, address) = (self.fault_point(value), self.address(target));
        self.masm.lea(pointer, address);
        match atomic {
            Atomic::CompareAndSwap => self.masm.compare_and_swap(kind, dst, pointer, first, last),
            Atomic::Add => self.masm.fetch_add(kind, dst, pointer, first),
            Atomic::Swap => self.masm.swap(kind, dst, pointer, first),
        }
        fault.into_iter().for_each(|point| self.record(point));
        if kind == Kind::Reference {
            self.mark_card(target);
        }
    }
}
