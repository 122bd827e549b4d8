//! What the tests on the way here have shown about values.

use smallvec::SmallVec;
use vibe_classfile::Kind;
use vibe_masm::{BinaryOp, UnaryOp};

use super::Emitter;
use crate::ir::{Block, Op, Value};
use crate::oracle::ClassKey;

/// Only so many of the latest facts about a value are looked at, which keeps the time linear.
const MOST_FACTS: usize = 24;
/// How far the range of a value is followed through its operands.
const RANGE_DEPTH: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fact {
    NonNull,
    /// If it is not null, it is an instance of this type, or has exactly this class.
    Instance(ClassKey),
    Exactly(ClassKey),
    Within(Range),
    /// Compared with another, it has one of these [outcomes](super::conditions).
    Relation(Value, u8),
}

/// Inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub min: i64,
    pub max: i64,
}

impl Range {
    pub fn of(kind: Kind) -> Range {
        let (min, max) = match kind {
            Kind::Boolean => (0, 1),
            Kind::Byte => (i8::MIN.into(), i8::MAX.into()),
            Kind::Char => (0, u16::MAX.into()),
            Kind::Short => (i16::MIN.into(), i16::MAX.into()),
            Kind::Int => (i32::MIN.into(), i32::MAX.into()),
            _ => (i64::MIN, i64::MAX),
        };
        Range { min, max }
    }

    pub fn is_within(self, other: Range) -> bool {
        self.min >= other.min && self.max <= other.max
    }

    pub fn intersection(self, other: Range) -> Range {
        Range { min: self.min.max(other.min), max: self.max.min(other.max) }
    }
}

struct Node {
    fact: Fact,
    block: Block,
    earlier: u32,
}

/// For each value a list, by one more than the index of its latest node.
#[derive(Default)]
pub struct Facts {
    latest: Vec<u32>,
    nodes: Vec<Node>,
}

impl Emitter<'_, '_> {
    pub(super) fn note(&mut self, value: Value, fact: Fact) {
        let (Some(block), false) = (self.current, self.function[value].op.is_constant()) else { return };
        let Facts { latest, nodes } = &mut self.facts;
        if latest.len() <= value.index() {
            latest.resize(self.function.instructions.len(), 0);
        }
        nodes.push(Node { fact, block, earlier: latest[value.index()] });
        latest[value.index()] = nodes.len() as u32;
    }

    /// The facts that hold here, the latest first.
    #[inline]
    pub(super) fn facts_about(&self, value: Value) -> impl Iterator<Item = Fact> {
        let node = |number: u32| Some(&self.facts.nodes[number.checked_sub(1)? as usize]);
        let (latest, here) = (self.facts.latest.get(value.index()), self.current.unwrap_or(Block::ENTRY));
        std::iter::successors(latest.and_then(|&latest| node(latest)), move |later| node(later.earlier))
            .take(MOST_FACTS)
            .filter(move |node| self.function.dominates(node.block, here))
            .map(|node| node.fact)
    }

    /// What holds of each operand at the end of its predecessor holds of the phi.
    pub(super) fn learn_from_operands(&mut self, phi: Value) {
        let (here, kind) = (self.function[phi].block, self.function.kind(phi));
        let (mut is_non_null, mut classes) = (true, SmallVec::<[_; 4]>::new());
        let mut range = Range { min: i64::MAX, max: i64::MIN };
        for index in 0..self.function[phi].operands.len() {
            let operand = self.function.operand(phi, index);
            self.current = Some(self.function[here].predecessors[index]);
            if kind == Kind::Reference {
                is_non_null &= self.is_non_null(operand);
                classes.extend(self.function.constant(operand).is_none().then(|| self.tested_class(operand)));
            } else if !kind.is_floating() {
                let own = self.range(operand);
                range = Range { min: range.min.min(own.min), max: range.max.max(own.max) };
            }
        }
        self.current = Some(here);
        if kind == Kind::Reference {
            let class =
                classes.first().copied().flatten().filter(|&first| classes.iter().all(|&class| class == Some(first)));
            is_non_null.then_some(Fact::NonNull).into_iter().chain(class).for_each(|fact| self.note(phi, fact));
        } else if !kind.is_floating() && range != Range::of(kind) {
            self.note(phi, Fact::Within(range));
        }
    }

    /// Of an `int` or a `long`.
    pub fn range(&self, value: Value) -> Range {
        self.range_to_depth(value, RANGE_DEPTH)
    }

    fn range_to_depth(&self, value: Value, depth: u32) -> Range {
        if let Some(constant) = self.function.constant(value) {
            return Range { min: constant, max: constant };
        }
        let all = Range::of(self.function.kind(value));
        let own = self.own_range(value, all, depth).filter(|own| own.is_within(all)).unwrap_or(all);
        self.facts_about(value)
            .fold(own, |range, fact| if let Fact::Within(known) = fact { range.intersection(known) } else { range })
    }

    /// What follows from the operation. A result beyond `all` means that it may overflow.
    fn own_range(&self, value: Value, all: Range, depth: u32) -> Option<Range> {
        let instruction = &self.function[value];
        let operand = |index: usize| Some(self.range_to_depth(instruction.operands[index], depth.checked_sub(1)?));
        let range = |min, max| Some(Range { min, max });
        match instruction.op {
            Op::Length => range(0, i32::MAX.into()),
            Op::SetIf(_) | Op::IsSubtype => range(0, 1),
            Op::Compare(_) => range(-1, 1),
            // `Unsafe` can put any byte in a `boolean`.
            Op::Load(access) if access.kind == Kind::Boolean => range(0, u8::MAX.into()),
            Op::Load(access) => Some(Range::of(access.kind)),
            Op::Convert(_) if self.function.kind(instruction.operands[0]).is_floating() => None,
            Op::Convert(to) => {
                let from = operand(0).unwrap_or(Range::of(self.function.kind(instruction.operands[0])));
                Some(if from.is_within(Range::of(to)) { from } else { Range::of(to) })
            }
            Op::Unary(UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::BitCount) => range(0, 64),
            Op::Binary(op) => binary_range(op, operand(0)?, operand(1)?, all),
            _ => None,
        }
    }
}

fn binary_range(op: BinaryOp, left: Range, right: Range, all: Range) -> Option<Range> {
    let bits = if all == Range::of(Kind::Int) { 32 } else { 64 };
    let constant = Some(right.min).filter(|&min| min == right.max);
    let count = constant.map(|count| count as u32 % bits);
    let (min, max) = match op {
        BinaryOp::Add => (left.min.checked_add(right.min)?, left.max.checked_add(right.max)?),
        BinaryOp::Sub => (left.min.checked_sub(right.max)?, left.max.checked_sub(right.min)?),
        BinaryOp::Mul if right.min >= 0 && left.min >= 0 => {
            (left.min.checked_mul(right.min)?, left.max.checked_mul(right.max)?)
        }
        BinaryOp::And => (0, [left, right].into_iter().filter(|range| range.min >= 0).map(|range| range.max).min()?),
        BinaryOp::Or | BinaryOp::Xor if left.min >= 0 && right.min >= 0 => {
            (0, i64::MAX >> ((left.max | right.max | 1).leading_zeros().checked_sub(1)?))
        }
        BinaryOp::Shl => {
            (left.min.checked_mul(1i64 << count.filter(|&count| count < 63)?)?, left.max.checked_mul(1 << count?)?)
        }
        BinaryOp::Ushr if left.min < 0 => (0, all.max >> count?.checked_sub(1)?),
        BinaryOp::Shr | BinaryOp::Ushr => (left.min >> count?, left.max >> count?),
        BinaryOp::Rem if right.min > 0 => (if left.min >= 0 { 0 } else { 1 - right.max }, right.max - 1),
        BinaryOp::Min => (left.min.min(right.min), left.max.min(right.max)),
        BinaryOp::Max => (left.min.max(right.min), left.max.max(right.max)),
        _ => return None,
    };
    Some(Range { min, max })
}
