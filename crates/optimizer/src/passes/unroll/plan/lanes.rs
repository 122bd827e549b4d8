//! The lanes of computed values, and the masks of tests and blocks.
//!
//! An integer is computed in lanes no wider than its user needs, as long as that gives the same low bits.

use vibe_classfile::Kind::{self, Boolean, Byte, Char, Int, Long, Short};
use vibe_contract::object::size_shift;
use vibe_masm::{BinaryOp, Condition, Shape, UnaryOp, VectorOp};

use super::{Action, NodeId, Planner};
use crate::ir::{Block, Function, Op, Test, Value};

/// How far the size of a value is followed through its operands.
const SIZE_DEPTH: u32 = 4;

fn bits_of(kind: Kind) -> u32 {
    8 << size_shift(kind)
}

fn integral(kind: Kind) -> Kind {
    Shape { kind, lanes: 1 }.integral().kind
}

/// How many bits an integer needs at most, with its sign.
fn significant_bits(function: &Function, value: Value, depth: u32) -> u32 {
    let all = bits_of(function.kind(value));
    let operand = |index| {
        depth.checked_sub(1).map_or(all, |depth| significant_bits(function, function.operand(value, index), depth))
    };
    let of_kind = |kind| bits_of(kind) + u32::from(matches!(kind, Boolean | Char));
    let right = || function.constant(function.operand(value, 1)).filter(|&right| right >= 0);
    all.min(match function[value].op {
        Op::Const(constant) => 65 - (constant ^ constant >> 63).leading_zeros(),
        Op::Load(access) => of_kind(access.kind),
        Op::Convert(to) if !function.kind(function.operand(value, 0)).is_floating() => of_kind(to),
        Op::Binary(BinaryOp::And) if right().is_some() => operand(1),
        Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::Min | BinaryOp::Max) => {
            operand(0).max(operand(1))
        }
        Op::Binary(BinaryOp::Add | BinaryOp::Sub) => operand(0).max(operand(1)) + 1,
        Op::Binary(BinaryOp::Mul) => operand(0) + operand(1),
        Op::Binary(BinaryOp::Shr) => operand(0),
        Op::Unary(UnaryOp::Negate | UnaryOp::Abs) => operand(0) + 1,
        _ => all,
    })
}

impl Planner<'_> {
    pub(super) fn compute(&mut self, op: VectorOp, kind: Kind, inputs: &[NodeId]) -> NodeId {
        self.add(Action::Compute(op), kind, inputs)
    }

    pub(super) fn combine(&mut self, op: BinaryOp, kind: Kind, left: NodeId, right: NodeId) -> NodeId {
        self.compute(VectorOp::Binary(op), kind, &[left, right])
    }

    pub(super) fn constant(&mut self, kind: Kind, bits: i64) -> NodeId {
        let scalar = self.add(Action::Constant(bits), kind, &[]);
        self.compute(VectorOp::Broadcast, kind, &[scalar])
    }

    /// Extends or cuts integers.
    fn resize(&mut self, lanes: NodeId, from: Kind, to: Kind) -> NodeId {
        if bits_of(from) == bits_of(to) { lanes } else { self.compute(VectorOp::Convert(from), to, &[lanes]) }
    }

    /// The narrowest kind, from `least` up, that has all the bits of these values.
    fn kind_holding(&self, values: &[Value], least: Kind) -> Kind {
        let function = self.body.function;
        let own = function.kind(values[0]);
        let bits =
            values.iter().map(|&value| significant_bits(function, value, SIZE_DEPTH)).fold(bits_of(least), u32::max);
        [Byte, Short, Int, Long].into_iter().find(|&kind| bits_of(kind) >= bits && !own.is_floating()).unwrap_or(own)
    }

    /// A value in lanes of this kind, which for an integer may be narrower or wider than its own.
    pub(super) fn lanes(&mut self, value: Value, wanted: Kind) -> Option<NodeId> {
        let (own, wanted) =
            (self.body.function.kind(value), if wanted.is_floating() { wanted } else { integral(wanted) });
        if let Some(&known) = self.values.get(&(value, wanted)) {
            return Some(known);
        }
        let (lanes, kind) = match own {
            Kind::Reference => return None,
            _ if bits_of(wanted) > bits_of(own) => (self.lanes(value, own)?, own),
            _ => self.translate(value, wanted)?,
        };
        let lanes = self.resize(lanes, kind, wanted);
        self.values.insert((value, wanted), lanes);
        Some(lanes)
    }

    /// Also gives the kind of the lanes, which are narrower than those wanted only if they have the whole value.
    fn translate(&mut self, value: Value, wanted: Kind) -> Option<(NodeId, Kind)> {
        use BinaryOp::*;
        let (function, own) = (self.body.function, self.body.function.kind(value));
        let operands = &function[value].operands[..];
        let (op, kind) = match function[value].op {
            _ if self.body.is_invariant(value) => {
                let scalar = self.add(Action::Invariant(value), own, &[]);
                return Some((self.compute(VectorOp::Broadcast, wanted, &[scalar]), wanted));
            }
            Op::Load(access) => return Some((*self.loads.get(&value)?, access.kind)),
            Op::Phi if function[value].block == self.body.of.header => {
                return self.body.increment(value).map(|_| (self.add(Action::Counter(value), wanted, &[]), wanted));
            }
            Op::Phi | Op::Select(_) => {
                return Some((self.choice(value, wanted, &mut |this, choice| this.lanes(choice, wanted))?, wanted));
            }
            Op::SetIf(test) => {
                let mask = self.test(test, value)?;
                let kind = self.nodes[mask].kind;
                return Some((self.compute(VectorOp::Unary(UnaryOp::Negate), integral(kind), &[mask]), integral(kind)));
            }
            Op::Reinterpret => return Some((self.lanes(operands[0], function.kind(operands[0]))?, own)),
            Op::Convert(to) => return self.conversion(operands[0], to, wanted),
            Op::Binary(op) if op.is_shift() => return self.shift(op, operands[0], operands[1], wanted),
            Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor)) => (VectorOp::Binary(op), wanted),
            Op::Unary(op @ UnaryOp::Negate) => (VectorOp::Unary(op), wanted),
            Op::Binary(op @ (Min | Max)) => (VectorOp::Binary(op), self.kind_holding(operands, wanted)),
            Op::Unary(op @ UnaryOp::Abs) => (VectorOp::Unary(op), self.kind_holding(operands, wanted)),
            Op::Binary(op) => (VectorOp::Binary(op), own),
            Op::Unary(op) => (VectorOp::Unary(op), own),
            Op::MultiplyAdd => (VectorOp::MultiplyAdd, own),
            _ => return None,
        };
        let inputs = operands.iter().map(|&operand| self.lanes(operand, kind)).collect::<Option<Vec<_>>>()?;
        Some((self.compute(op, kind, &inputs), kind))
    }

    fn conversion(&mut self, operand: Value, to: Kind, wanted: Kind) -> Option<(NodeId, Kind)> {
        let from = self.body.function.kind(operand);
        if from.is_floating() || to.is_floating() {
            let lanes = self.lanes(operand, from)?;
            return Some((self.compute(VectorOp::Convert(from), to, &[lanes]), to));
        }
        let kind = [wanted, to, from].into_iter().min_by_key(|&kind| bits_of(kind))?;
        Some((self.lanes(operand, kind)?, kind))
    }

    fn shift(&mut self, op: BinaryOp, operand: Value, count: Value, wanted: Kind) -> Option<(NodeId, Kind)> {
        let own = self.body.function.kind(operand);
        let Some(count) = self.body.function.constant(count).map(|count| count as u32 % bits_of(own)) else {
            let lanes = self.lanes(operand, own)?;
            if self.body.is_invariant(count) {
                let count = self.add(Action::Count(count), own, &[]);
                return Some((self.compute(VectorOp::Shift(op), own, &[lanes, count]), own));
            }
            let (counts, heeded) = (self.lanes(count, own)?, self.constant(own, (bits_of(own) - 1).into()));
            let counts = self.combine(BinaryOp::And, own, counts, heeded);
            return Some((self.combine(op, own, lanes, counts), own));
        };
        let by = |this: &mut Self, op, kind, count: u32| {
            let lanes = this.lanes(operand, kind)?;
            Some(this.compute(VectorOp::ShiftBy(op, count.min(bits_of(kind) - 1) as u8), kind, &[lanes]))
        };
        let keeps_out_zeros = count + bits_of(wanted) <= bits_of(own);
        let (op, kind) = match op {
            BinaryOp::RotateLeft | BinaryOp::RotateRight if count > 0 => {
                let left = if op == BinaryOp::RotateLeft { count } else { bits_of(own) - count };
                let (upper, lower) =
                    (by(self, BinaryOp::Shl, own, left)?, by(self, BinaryOp::Ushr, own, bits_of(own) - left)?);
                return Some((self.combine(BinaryOp::Or, own, upper, lower), own));
            }
            BinaryOp::Shl if count < bits_of(wanted) => (op, wanted),
            BinaryOp::Shr => (op, self.kind_holding(&[operand], wanted)),
            BinaryOp::Ushr if keeps_out_zeros => (BinaryOp::Shr, self.kind_holding(&[operand], wanted)),
            _ => (op, own),
        };
        Some((by(self, op, kind, count)?, kind))
    }

    /// Blends what `lanes` makes of the choices of a selection, or of a phi where branches meet.
    pub(super) fn choice(
        &mut self,
        value: Value,
        kind: Kind,
        lanes: &mut dyn FnMut(&mut Self, Value) -> Option<NodeId>,
    ) -> Option<NodeId> {
        let (function, operands) = (self.body.function, &self.body.function[value].operands);
        if let Op::Select(test) = function[value].op {
            let (mask, if_true, if_false) =
                (self.test(test, value)?, lanes(self, operands[2])?, lanes(self, operands[3])?);
            return Some(self.blend(kind, [if_false, if_true], mask));
        }
        let mut blended = lanes(self, operands[0])?;
        for (&operand, &from) in operands.iter().zip(&function[function[value].block].predecessors).skip(1) {
            let (mask, own) = (self.block_mask(from)??, lanes(self, operand)?);
            blended = self.blend(kind, [blended, own], mask);
        }
        Some(blended)
    }

    fn blend(&mut self, kind: Kind, [if_clear, if_set]: [NodeId; 2], mask: NodeId) -> NodeId {
        if let Some(opposite) = self.opposite(mask) {
            return self.blend(kind, [if_set, if_clear], opposite);
        }
        let mask = self.fit_mask(mask, kind);
        self.compute(VectorOp::Blend, kind, &[if_clear, if_set, mask])
    }

    /// For lanes of this kind.
    pub(super) fn fit_mask(&mut self, mask: NodeId, kind: Kind) -> NodeId {
        self.resize(mask, integral(self.nodes[mask].kind), integral(kind))
    }

    /// The mask that this one was made from by [`Self::not`].
    fn opposite(&self, mask: NodeId) -> Option<NodeId> {
        (self.nodes[mask].action == Action::Compute(VectorOp::Binary(BinaryOp::Xor)))
            .then(|| self.nodes[mask].inputs[0])
    }

    fn not(&mut self, mask: NodeId) -> NodeId {
        self.opposite(mask).unwrap_or_else(|| {
            let kind = integral(self.nodes[mask].kind);
            let ones = self.constant(kind, -1);
            self.combine(BinaryOp::Xor, kind, mask, ones)
        })
    }

    fn combine_masks(&mut self, op: BinaryOp, one: NodeId, other: NodeId) -> NodeId {
        let kind = integral(self.nodes[one].kind);
        let other = self.fit_mask(other, kind);
        self.combine(op, kind, one, other)
    }

    /// The mask of a test on the first two operands of an instruction.
    pub(super) fn test(&mut self, test: Test, user: Value) -> Option<NodeId> {
        use Condition::*;
        let is_direct = match (test.condition, test.if_unordered) {
            (Eq, Some(true)) | (Ne, Some(false)) => return None,
            (_, Some(holds)) => !holds,
            (condition, None) => matches!(condition, Eq | Lt | Gt | Below | Above | NoBits),
        };
        if !is_direct {
            return self.test(test.negated(), user).map(|mask| self.not(mask));
        }
        let operands = &self.body.function[user].operands[..2];
        let kind = self.kind_holding(operands, Byte);
        let (left, right) = (self.lanes(operands[0], kind)?, self.lanes(operands[1], kind)?);
        let (condition, inputs) = match test.condition {
            NoBits => (Eq, [self.combine(BinaryOp::And, kind, left, right), self.constant(kind, 0)]),
            condition => (condition, [left, right]),
        };
        Some(self.compute(VectorOp::Compare(condition), kind, &inputs))
    }

    /// Those lanes of a mask whose trips pass a block.
    pub(super) fn within(&mut self, block: Block, mask: NodeId) -> Option<NodeId> {
        Some(self.block_mask(block)?.map_or(mask, |outer| self.combine_masks(BinaryOp::And, mask, outer)))
    }

    /// The lanes whose trips pass a block, unless those are all.
    pub(super) fn block_mask(&mut self, block: Block) -> Option<Option<NodeId>> {
        let (body, function) = (self.body, self.body.function);
        let mask = match function[block].predecessors[..] {
            _ if body.is_unconditional(block) => None,
            _ if self.masks.contains_key(&block) => self.masks[&block],
            [from] => match function[function.terminator(from)].op {
                Op::Branch(test) if body.staying_successor(from).is_none() => {
                    let test = if function[from].successors[0] == block { test } else { test.negated() };
                    let holds = self.test(test, function.terminator(from))?;
                    Some(self.within(from, holds)?)
                }
                _ => self.block_mask(from)?,
            },
            ref several => {
                let masks = several.iter().map(|&from| self.block_mask(from)?).collect::<Option<Vec<_>>>()?;
                masks.into_iter().reduce(|one, other| self.combine_masks(BinaryOp::Or, one, other))
            }
        };
        self.masks.insert(block, mask);
        Some(mask)
    }
}
