//! Changing the kind, the number or the order of lanes.

use vibe_classfile::Kind::{self, Byte, Int, Long};
use vibe_masm::{BinaryOp, Condition, Shape, VectorOp};

use super::Species;
use crate::build::Builder;
use crate::ir::Value;

/// The JDK's numbers for conversions.
const CAST: i64 = 17;
const UNSIGNED_CAST: i64 = 18;
const REINTERPRET: i64 = 19;

fn bytes_of(shape: Shape) -> Shape {
    Shape { kind: Byte, lanes: shape.bytes() as u8 }
}

impl Builder<'_, '_> {
    /// Lanes that the result has no room for are dropped, and those that it has to spare are zero.
    pub(super) fn change_species(&mut self, code: i64, from: Species, to: Shape, object: Value) -> Option<Value> {
        let (vector, common) = (self.unbox(from, object), Shape { lanes: to.lanes.min(from.shape.lanes), ..to });
        let (filled, vector) = match code {
            CAST => (common, self.cast(from.shape.kind, common, vector)?),
            UNSIGNED_CAST => {
                let (signed, low_bits) =
                    (self.cast(from.shape.kind, common, vector)?, u64::MAX >> (64 - 8 * from.shape.lane_bytes()));
                let low_bits = self.emit.broadcast_bits(common, low_bits as i64);
                (common, self.emit.lanewise(BinaryOp::And, common, signed, low_bits))
            }
            REINTERPRET if !from.is_mask => (from.shape, vector),
            _ => return None,
        };
        if filled.bytes() >= to.bytes() {
            return Some(self.emit.vector(VectorOp::Slice(0), to, &[vector]));
        }
        let count = self.emit.int(filled.bytes().into());
        let kept = self.lanes_where(bytes_of(to), Condition::Lt, count)?;
        Some(self.zero_unless(Some(kept), to, vector))
    }

    pub(super) fn cast(&mut self, from: Kind, to: Shape, vector: Value) -> Option<Value> {
        let is_small = |kind: Kind| kind != kind.widened();
        if from == to.kind {
            Some(self.emit.vector(VectorOp::Slice(0), to, &[vector]))
        } else if from.is_floating() && is_small(to.kind) || is_small(from) && to.kind.is_floating() {
            let ints = self.cast(from, to.of(Int), vector)?;
            self.cast(Int, to, ints)
        } else {
            self.try_vector(VectorOp::Convert(from), to, &[vector])
        }
    }

    /// Indexes wrap round.
    pub(super) fn rearrange(
        &mut self,
        species: Species,
        object: Value,
        indexes: Value,
        mask: Option<Value>,
    ) -> Option<Value> {
        let (vector, shape) = (self.unbox(species, object), species.shape.integral());
        let indexes = self.keep_bits(shape, indexes, i64::from(shape.lanes) - 1);
        self.permute(shape, vector, indexes).map(|result| self.zero_unless(mask, shape, result))
    }

    pub(super) fn select_from_two(
        &mut self,
        species: Species,
        indexes: Value,
        [first, second]: [Value; 2],
    ) -> Option<Value> {
        let shape = Some(species.shape).filter(|shape| !shape.kind.is_floating())?;
        let indexes = self.unbox(species, indexes);
        let upper_bits = [self.keep_bits(shape, indexes, shape.lanes.into()), self.emit.broadcast_bits(shape, 0)];
        let is_in_first = self.try_vector(VectorOp::Compare(Condition::Eq), shape, &upper_bits)?;
        let choices = [
            self.rearrange(species, second, indexes, None)?,
            self.rearrange(species, first, indexes, None)?,
            is_in_first,
        ];
        self.try_vector(VectorOp::Blend, shape, &choices)
    }

    fn keep_bits(&mut self, shape: Shape, vector: Value, bits: i64) -> Value {
        let bits = self.emit.broadcast_bits(shape, bits);
        self.emit.lanewise(BinaryOp::And, shape, vector, bits)
    }

    /// Where the CPU cannot move whole lanes, it moves each of their bytes.
    pub(super) fn permute(&mut self, shape: Shape, vector: Value, indexes: Value) -> Option<Value> {
        self.try_vector(VectorOp::Permute, shape, &[vector, indexes]).or_else(|| {
            let (bytes, size) = (bytes_of(shape), i64::from(shape.lane_bytes()));
            let starts =
                self.try_vector(VectorOp::ShiftBy(BinaryOp::Shl, size.ilog2() as u8), shape.integral(), &[indexes])?;
            let places = self.emit.vector(VectorOp::Indices, bytes, &[]);
            let [first_of_lane, within_lane] = [-size, size - 1].map(|bits| self.keep_bits(bytes, places, bits));
            let starts = self.try_vector(VectorOp::Permute, bytes, &[starts, first_of_lane])?;
            let sources = self.emit.lanewise(BinaryOp::Or, bytes, starts, within_lane);
            self.try_vector(VectorOp::Permute, bytes, &[vector, sources])
        })
    }

    /// Gives each lane the byte of a `long` that has its bit, and tests that.
    pub(super) fn mask_from_bits(&mut self, shape: Shape, bits: Value) -> Option<Value> {
        let (bytes, longs) =
            (Shape { kind: Byte, lanes: shape.lanes.max(8) }, Shape { kind: Long, lanes: shape.lanes.div_ceil(8) });
        let (all, places) = (self.emit.broadcast(longs, bits), self.emit.vector(VectorOp::Indices, bytes, &[]));
        let sources = self.try_vector(VectorOp::ShiftBy(BinaryOp::Ushr, 3), bytes, &[places])?;
        let own = self.try_vector(VectorOp::Permute, bytes, &[all, sources])?;
        let wanted = self.emit.broadcast_bits(longs, i64::from_le_bytes(std::array::from_fn(|place| 1 << place)));
        let found = self.emit.lanewise(BinaryOp::And, bytes, own, wanted);
        let mask = self.try_vector(VectorOp::Compare(Condition::Eq), bytes, &[found, wanted])?;
        self.cast(Byte, shape, mask)
    }
}
