//! The Vector API, all of whose operations end in a method of `VectorSupport` with constant classes.
//!
//! Each takes its operands out of their objects and puts its result in a new one, which
//! [a later pass](crate::passes::dissolve_boxes) undoes. What is not done here runs the JDK's own Java code.

mod conversions;
mod lanewise;
mod memory;

use vibe_classfile::Kind;
use vibe_masm::{BinaryOp, Condition, Shape, UnaryOp, VectorOp};

use super::Builder;
use crate::emit::Comparison;
use crate::ir::{Boxed, Op, Reason, Value};
use crate::oracle::{ClassKey, Query};

/// The JDK's numbers for what is asked of a mask.
const TRUE_COUNT: i64 = 20;
const FIRST_TRUE: i64 = 21;
const LAST_TRUE: i64 = 22;
const TO_LONG: i64 = 23;
const ALL_TRUE: i64 = 2;
const ANY_TRUE: i64 = 4;

/// A class of vectors, masks or shuffles.
#[derive(Clone, Copy)]
struct Species {
    class: ClassKey,
    shape: Shape,
    is_mask: bool,
}

impl Builder<'_, '_> {
    pub(super) fn vector_intrinsic(&mut self, name: &[u8], arguments: &[Value]) -> Option<Value> {
        (self.options.runs("boxes") && !self.has_failed(Reason::Intrinsic)).then_some(())?;
        match (name, arguments) {
            (b"maybeRebox", &[object]) => Some(object),
            (b"load", &[class, element, lanes, ref place @ .., _, _]) => {
                self.making([class, element, lanes], |this, species| this.load_lanes(species, place, None))
            }
            (
                b"loadMasked",
                &[class, masks, element, lanes, base, offset, is_segment, mask, is_in_range, array, index, _, _],
            ) => self.making([class, element, lanes], |this, species| {
                let mask = this.mask_operand(species, masks, mask)??;
                this.load_masked(species, &[base, offset, is_segment, array, index], mask, is_in_range)
            }),
            (b"store", &[class, element, lanes, base, offset, is_segment, vector, array, index, _]) => {
                let species = self.species([class, element, lanes])?;
                self.store_lanes(species, &[base, offset, is_segment, array, index], vector, None)
            }
            (
                b"storeMasked",
                &[class, masks, element, lanes, base, offset, is_segment, vector, mask, array, index, _],
            ) => {
                let species = self.species([class, element, lanes])?;
                let mask = self.mask_operand(species, masks, mask)?;
                self.store_lanes(species, &[base, offset, is_segment, array, index], vector, mask)
            }
            (
                b"unaryOp" | b"binaryOp" | b"ternaryOp" | b"broadcastInt",
                &[code, class, masks, element, lanes, ref operands @ .., mask, _],
            ) => self.making([class, element, lanes], |this, species| {
                let (code, mask) = (this.emit.function.constant(code)?, this.mask_operand(species, masks, mask)?);
                this.operate(code, species, operands, mask)
            }),
            (b"compare", &[code, class, masks, element, lanes, left, right, mask, _]) => {
                let species = self.species([class, element, lanes])?;
                self.making([masks, element, lanes], |this, _| {
                    let (code, mask) = (this.emit.function.constant(code)?, this.mask_operand(species, masks, mask)?);
                    let holds = this.compare_lanes(code, species, [left, right])?;
                    Some(this.zero_unless(mask, species.shape, holds))
                })
            }
            (b"blend", &[class, masks, element, lanes, if_clear, if_set, mask, _]) => {
                self.making([class, element, lanes], |this, species| {
                    let operands = [
                        this.unbox(species, if_clear),
                        this.unbox(species, if_set),
                        this.mask_operand(species, masks, mask)??,
                    ];
                    this.try_vector(VectorOp::Blend, species.shape, &operands)
                })
            }
            (b"reductionCoerced", &[code, class, masks, element, lanes, vector, mask, _]) => {
                let (code, species) = (self.emit.function.constant(code)?, self.species([class, element, lanes])?);
                let mask = self.mask_operand(species, masks, mask)?;
                self.reduce_lanes(code, species, vector, mask).map(|scalar| self.bits_of(scalar))
            }
            (b"fromBitsCoerced", &[class, element, lanes, bits, mode, _, _]) => {
                self.making([class, element, lanes], |this, species| {
                    if this.emit.function.constant(mode)? == 0 {
                        Some(this.spread(species.shape, bits))
                    } else {
                        this.mask_from_bits(species.shape, bits)
                    }
                })
            }
            (b"indexVector", &[class, element, lanes, vector, scale, _, _]) => {
                self.making([class, element, lanes], |this, species| this.add_indexes(species, vector, scale))
            }
            (b"indexPartiallyInUpperRange", &[masks, element, lanes, offset, limit, _]) => {
                self.making([masks, element, lanes], |this, species| {
                    let count = this.emit.binary(BinaryOp::Sub, limit, offset);
                    this.lanes_where(species.shape, Condition::Lt, count)
                })
            }
            (b"extract", &[class, element, lanes, vector, lane, _]) => {
                let species = self.species([class, element, lanes])?;
                self.extract(species, vector, lane)
            }
            (b"insert", &[class, element, lanes, vector, lane, bits, _]) => {
                self.making([class, element, lanes], |this, species| {
                    let operands = [
                        this.unbox(species, vector),
                        this.spread(species.shape, bits),
                        this.lanes_where(species.shape, Condition::Eq, lane)?,
                    ];
                    this.try_vector(VectorOp::Blend, species.shape, &operands)
                })
            }
            (b"rearrangeOp", &[class, shuffles, masks, element, lanes, vector, shuffle, mask, _]) => {
                self.making([class, element, lanes], |this, species| {
                    let shuffles =
                        Species { class: this.constant_class(shuffles)?, shape: species.shape.integral(), ..species };
                    let (indexes, mask) = (this.unbox(shuffles, shuffle), this.mask_operand(species, masks, mask)?);
                    this.rearrange(species, vector, indexes, mask)
                })
            }
            (b"selectFromOp", &[class, masks, element, lanes, indexes, vector, mask, _]) => {
                self.making([class, element, lanes], |this, species| {
                    (!species.shape.kind.is_floating()).then_some(())?;
                    let (indexes, mask) = (this.unbox(species, indexes), this.mask_operand(species, masks, mask)?);
                    this.rearrange(species, vector, indexes, mask)
                })
            }
            (b"selectFromTwoVectorOp", &[class, element, lanes, indexes, first, second, _]) => self
                .making([class, element, lanes], |this, species| {
                    this.select_from_two(species, indexes, [first, second])
                }),
            (b"convert", &[code, from_class, from_element, from_lanes, class, element, lanes, vector, _, _]) => {
                let (code, from) =
                    (self.emit.function.constant(code)?, self.species([from_class, from_element, from_lanes])?);
                self.making([class, element, lanes], |this, species| {
                    this.change_species(code, from, species.shape, vector)
                })
            }
            (b"test" | b"maskReductionCoerced", &[code, masks, element, lanes, mask, ..]) => {
                let (code, species) = (self.emit.function.constant(code)?, self.species([masks, element, lanes])?);
                self.inspect_mask(code, species, mask)
            }
            _ => None,
        }
    }

    fn constant_class(&mut self, mirror: Value) -> Option<ClassKey> {
        self.emit.vm.ask_class(Query::Mirrored(self.emit.as_object(mirror)?))
    }

    /// From the class, the type of its elements and their number.
    fn species(&mut self, [class, element, lanes]: [Value; 3]) -> Option<Species> {
        let (class, element) = (self.constant_class(class)?, self.constant_class(element)?);
        let arrays = self.emit.vm.ask_class(Query::ArrayOf(element))?;
        let shape = Shape {
            kind: self.emit.vm.class(arrays).element?,
            lanes: self.emit.function.constant(lanes)?.try_into().ok()?,
        };
        let is_mask = self.emit.vm.holds(Query::IsVectorMask(class));
        let fits = shape.lanes > 1 && shape.lanes.is_power_of_two() && shape.bytes() <= self.options.vector_bytes();
        fits.then_some(Species { class, shape: if is_mask { shape.integral() } else { shape }, is_mask })
    }

    /// Puts what `lanes` gives in an object.
    fn making(
        &mut self,
        species: [Value; 3],
        lanes: impl FnOnce(&mut Self, Species) -> Option<Value>,
    ) -> Option<Value> {
        let species @ Species { class, shape, is_mask } = self.species(species)?;
        self.emit.vm.holds(Query::IsInitialized(class)).then_some(())?;
        let vector = lanes(self, species)?;
        self.has_allocated = true;
        Some(self.add_with_state(Op::Box(class, Boxed { shape, is_mask }), Some(Kind::Reference), &[vector]))
    }

    fn unbox(&mut self, Species { class, shape, is_mask }: Species, object: Value) -> Value {
        let is_expected = self.emit.has_class(object, class);
        self.guard(is_expected, None, Reason::Intrinsic);
        self.emit.pure(Op::Unbox(Boxed { shape, is_mask }), Kind::Double, &[object])
    }

    /// The mask of an operation, if it has one.
    fn mask_operand(&mut self, vectors: Species, masks: Value, mask: Value) -> Option<Option<Value>> {
        if self.emit.function.constant(mask).is_some() {
            return Some(None);
        }
        let species = Species { class: self.constant_class(masks)?, shape: vectors.shape.integral(), is_mask: true };
        Some(Some(self.unbox(species, mask)))
    }

    fn try_vector(&mut self, op: VectorOp, shape: Shape, operands: &[Value]) -> Option<Value> {
        self.options.supports(op, shape).then(|| self.emit.vector(op, shape, operands))
    }

    fn zero_unless(&mut self, mask: Option<Value>, shape: Shape, vector: Value) -> Value {
        mask.map_or(vector, |mask| self.emit.lanewise(BinaryOp::And, shape.integral(), vector, mask))
    }

    /// The mask of the lanes whose numbers compare so with an integer that a lane can hold.
    fn lanes_where(&mut self, shape: Shape, condition: Condition, bound: Value) -> Option<Value> {
        let operands =
            [self.emit.vector(VectorOp::Indices, shape.integral(), &[]), self.spread(shape.integral(), bound)];
        self.try_vector(VectorOp::Compare(condition), shape.integral(), &operands)
    }

    /// Gives each lane the low bits of an integer.
    fn spread(&mut self, shape: Shape, bits: Value) -> Value {
        let mut scalar = self.emit.convert(shape.integral().kind.widened(), bits);
        if shape.kind.is_floating() {
            scalar = self.emit.pure(Op::Reinterpret, shape.kind, &[scalar]);
        }
        self.emit.broadcast(shape, scalar)
    }

    /// The `long` in which the JDK passes a lane.
    fn bits_of(&mut self, mut scalar: Value) -> Value {
        let lane = Shape { kind: self.emit.function.kind(scalar), lanes: 1 };
        if lane.kind.is_floating() {
            scalar = self.emit.pure(Op::Reinterpret, lane.integral().kind, &[scalar]);
        }
        self.emit.convert(Kind::Long, scalar)
    }

    fn extract(&mut self, species: Species, object: Value, lane: Value) -> Option<Value> {
        let (vector, one) = (self.unbox(species, object), Shape { lanes: 1, ..species.shape });
        let scalar = if species.is_mask {
            let bits = self.emit.vector(VectorOp::MaskBits, species.shape, &[vector]);
            let shifted = self.emit.binary(BinaryOp::Ushr, bits, lane);
            self.emit.binary_with(BinaryOp::And, shifted, 1)
        } else {
            let moved = match self.emit.function.constant(lane) {
                Some(lane) => self.emit.vector(VectorOp::Slice(lane as u8 % species.shape.lanes), one, &[vector]),
                None => {
                    let indexes = self.spread(species.shape.integral(), lane);
                    self.permute(species.shape, vector, indexes)?
                }
            };
            self.emit.vector(VectorOp::First, one, &[moved])
        };
        Some(self.bits_of(scalar))
    }

    fn inspect_mask(&mut self, code: i64, species: Species, mask: Value) -> Option<Value> {
        let (mask, lanes) = (self.unbox(species, mask), species.shape.lanes);
        let (bits, emit) = (self.emit.vector(VectorOp::MaskBits, species.shape, &[mask]), &mut self.emit);
        let (none, all, extended) = (emit.int(0), emit.int((1 << lanes) - 1), emit.convert(Kind::Long, bits));
        let unsigned = emit.binary_with(BinaryOp::And, extended, u32::MAX.into());
        Some(match code {
            ANY_TRUE => emit.set_if(Comparison::new(Condition::Ne, bits, none)),
            ALL_TRUE => emit.set_if(Comparison::new(Condition::Eq, bits, all)),
            TRUE_COUNT => {
                let count = emit.pure(Op::Unary(UnaryOp::BitCount), Kind::Int, &[bits]);
                emit.convert(Kind::Long, count)
            }
            FIRST_TRUE => {
                let ended = emit.binary_with(BinaryOp::Or, unsigned, 1 << lanes);
                emit.pure(Op::Unary(UnaryOp::TrailingZeros), Kind::Long, &[ended])
            }
            LAST_TRUE => {
                let (last, zeros) =
                    (emit.long(63), emit.pure(Op::Unary(UnaryOp::LeadingZeros), Kind::Long, &[unsigned]));
                emit.binary(BinaryOp::Sub, last, zeros)
            }
            TO_LONG => unsigned,
            _ => return None,
        })
    }
}
