//! Array elements, lengths and allocation.

use std::mem::offset_of;

use vibe_classfile::Kind;
use vibe_contract::class::ClassRecord;
use vibe_masm::{BinaryOp, Condition, POINTER};

use super::Builder;
use crate::emit::Comparison;
use crate::ir::{Access, Fault, Op, Place, Reason, Value};
use crate::oracle::{ClassKey, Query};

impl Builder<'_, '_> {
    pub(super) fn array_length(&mut self) -> Value {
        let array = self.pop_non_null();
        self.emit.length(array)
    }

    /// Null has a length of 0, so one guard serves for both checks until either has failed.
    fn check_element(&mut self, array: Value, index: Value) {
        if self.has_failed(Reason::Fault(Fault::ArrayIndex)) {
            self.check_null(array);
        }
        let length = self.emit.length(array);
        self.check(Comparison::new(Condition::Below, index, length), None, Fault::ArrayIndex, &[array, index]);
    }

    pub(super) fn array_load(&mut self, kind: Kind) -> Value {
        let [array, index] = self.pop_array();
        self.check_element(array, index);
        self.emit.load(Access::plain(Place::Element, kind), &[array, index])
    }

    pub(super) fn array_store(&mut self, kind: Kind) {
        let [array, index, mut value] = self.pop_array();
        self.check_element(array, index);
        match kind {
            Kind::Reference => self.check_store(array, value),
            Kind::Byte => value = self.mask_if_boolean(array, value),
            _ => {}
        }
        self.checkpoint(&[array]);
        self.emit.add(Op::Store(Access::plain(Place::Element, kind)), None, &[array, index, value], None);
    }

    fn check_store(&mut self, array: Value, value: Value) {
        let source = &self.emit.function[value];
        let is_own_element =
            matches!(source.op, Op::Load(Access { place: Place::Element, .. })) && source.operands[0] == array;
        if is_own_element || source.op == Op::Const(0) {
            return;
        }
        if self.emit.exact_class(array).is_none()
            && let Some(guess) = self.guess_class()
        {
            self.guard_class(array, guess, None);
        }
        let component = self.emit.exact_class(array).and_then(|class| self.emit.vm.ask_class(Query::Component(class)));
        let test = match component {
            Some(component) => self.emit.instance_test(value, component),
            None => {
                let component = self.component_record(array);
                self.emit.instance_test_by_record(value, component)
            }
        };
        self.check(test, Some(value), Fault::ArrayStore, &[value]);
    }

    fn component_record(&mut self, array: Value) -> Value {
        let id = self.emit.class_of(array);
        let record = self.emit.pure(Op::RecordOf, POINTER, &[id]);
        self.emit.load(Access::plain(Place::InRecord(offset_of!(ClassRecord, component) as u32), POINTER), &[record])
    }

    /// `bastore` serves two types of array, and a `boolean` keeps only its lowest bit.
    fn mask_if_boolean(&mut self, array: Value, value: Value) -> Value {
        let (booleans, bit) = (self.primitive_array(Kind::Boolean), self.emit.binary_with(BinaryOp::And, value, 1));
        let is_boolean = self.emit.has_class(array, booleans);
        if self.emit.exact_class(array).is_none() && bit != value && self.may_guess(Reason::Class) {
            let bytes = self.primitive_array(Kind::Byte);
            self.guard_class(array, bytes, None);
        }
        self.emit.select(is_boolean, bit, value)
    }

    pub(super) fn primitive_array(&mut self, kind: Kind) -> ClassKey {
        self.emit.vm.ask_class(Query::PrimitiveArray(kind)).expect("the arrays of primitives always exist")
    }

    pub(super) fn new_array(&mut self, class: Query) -> Option<Value> {
        let class = self.emit.vm.ask_class(class);
        let (class, length) = (self.resolved(class)?, self.pop());
        Some(self.allocate_array(class, length))
    }

    pub(super) fn allocate_array(&mut self, class: ClassKey, length: Value) -> Value {
        let element = self.emit.vm.class(class).element.expect("an array class");
        self.has_allocated |= self.emit.function.constant(length).is_some();
        self.add_with_state(Op::NewArray(class, element), Some(Kind::Reference), &[length])
    }

    pub(super) fn new_multi_array(&mut self, index: u16, dimensions: u8) -> Option<Value> {
        let (class, lengths) = (self.resolved_class(index)?, self.pop_many(dimensions.into()));
        let (ints, count) = (self.primitive_array(Kind::Int), self.emit.int(dimensions.into()));
        let list = self.allocate_array(ints, count);
        for (length, position) in lengths.into_iter().zip(0..) {
            let position = self.emit.int(position);
            self.emit.add(Op::Store(Access::plain(Place::Element, Kind::Int)), None, &[list, position, length], None);
        }
        self.checkpoint(&[list]);
        Some(self.add_with_state(Op::NewMultiArray(class), Some(Kind::Reference), &[list]))
    }
}
