//! Loads and stores of vectors and masks, whose bounds the JDK has checked.
//!
//! The JDK gives a place as a base, an offset, whether it is in a segment, and an array and an index.

use vibe_classfile::Kind;
use vibe_masm::{Condition, Shape, UnaryOp, VectorOp};

use super::Species;
use crate::build::{Builder, Values};
use crate::ir::{Op, Place, Value};

impl Builder<'_, '_> {
    /// An element is apart from most other memory, which a raw place is not. A masked access may start before its array.
    fn access_lanes(
        &mut self,
        shape: Shape,
        place: &[Value],
        stored: Option<Value>,
        mask: Option<Value>,
    ) -> Option<Value> {
        let &[base, offset, is_segment, _, index] = place else { return None };
        let arrays =
            self.emit.best_class(base).filter(|_| self.emit.function.constant(is_segment) == Some(0) && mask.is_none());
        let (place, shape, position) = match arrays.and_then(|arrays| self.emit.vm.class(arrays).element) {
            Some(kind) => (Place::Element, shape.of(kind), self.emit.convert(Kind::Int, index)),
            None => (Place::Raw, shape, offset),
        };
        let operands: Values = [base, position].into_iter().chain(stored).chain(mask).collect();
        self.checkpoint(&operands);
        let state = (place == Place::Raw && !self.emit.is_non_null(base)).then(|| self.state());
        Some(match stored {
            Some(_) => self.emit.add(Op::StoreVector(place, shape), None, &operands, state),
            None => self.emit.add(Op::LoadVector(place, shape), Some(Kind::Double), &operands, state),
        })
    }

    pub(super) fn load_lanes(&mut self, species: Species, place: &[Value], mask: Option<Value>) -> Option<Value> {
        if !species.is_mask {
            return self.access_lanes(species.shape, place, None, mask);
        }
        let bytes = species.shape.of(Kind::Byte);
        let operands = [self.access_lanes(bytes, place, None, None)?, self.emit.broadcast_bits(bytes, 0)];
        let flags = self.try_vector(VectorOp::Compare(Condition::Ne), bytes, &operands)?;
        self.cast(Kind::Byte, species.shape, flags)
    }

    pub(super) fn load_masked(
        &mut self,
        species: Species,
        place: &[Value],
        mask: Value,
        is_in_range: Value,
    ) -> Option<Value> {
        if self.emit.function.constant(is_in_range) != Some(1) {
            return self.load_lanes(species, place, Some(mask));
        }
        self.load_lanes(species, place, None).map(|vector| self.zero_unless(Some(mask), species.shape, vector))
    }

    pub(super) fn store_lanes(
        &mut self,
        species: Species,
        place: &[Value],
        object: Value,
        mask: Option<Value>,
    ) -> Option<Value> {
        let (mut vector, mut shape) = (self.unbox(species, object), species.shape);
        if species.is_mask {
            let bytes = self.cast(shape.kind, shape.of(Kind::Byte), vector)?;
            shape = shape.of(Kind::Byte);
            vector = self.try_vector(VectorOp::Unary(UnaryOp::Negate), shape, &[bytes])?;
        }
        self.access_lanes(shape, place, Some(vector), mask)
    }
}
