//! What a counted loop does in one trip, and how its values move from one trip to the next.

use vibe_classfile::Kind;
use vibe_masm::{BinaryOp, UnaryOp};

use crate::ir::loops::{Loop, Loops};
use crate::ir::{Block, Effect, Function, Instruction, Op, Order, Place, Poll, Value};
use crate::passes::counted::{Counted, is_invariant};

const MOST_INSTRUCTIONS: usize = 100;
/// These keep offsets well within 32 bits.
const MOST_STEP: i64 = 1 << 12;
const MOST_DISTANCE: i64 = 1 << 16;
const MOST_DEPTH: u32 = 5;

/// The accesses to one array at indexes that are a constant apart, and that move by the loop's [unit](Body::unit).
pub struct Stream {
    pub array: Value,
    pub index: Value,
    pub kind: Kind,
}

pub struct Body<'a> {
    pub function: &'a Function,
    pub loops: &'a Loops,
    pub of: &'a Loop,
    number: usize,
    pub counted: Counted,
    /// By how many elements the streams move in each trip.
    pub unit: i64,
    pub streams: Vec<Stream>,
}

impl<'a> Body<'a> {
    pub fn of(function: &'a Function, loops: &'a Loops, number: usize) -> Option<Body<'a>> {
        let of = &loops.all[number];
        let size: usize = of.blocks.iter().map(|&block| function[block].body.len()).sum();
        (of.is_innermost && size <= MOST_INSTRUCTIONS).then_some(())?;
        // With an offset the other way, the test could wrap round at the start.
        let counted = Counted::of(function, loops, number).filter(|counted| counted.offset * counted.stride >= 0)?;
        let mut body = Body { function, loops, of, number, counted, unit: 1, streams: Vec::new() };
        let steps = body.instructions().filter_map(|access| body.step(body.element(access)?.index));
        body.unit = steps.filter(|&step| step != 0).min_by_key(|step| step.abs()).unwrap_or(1);
        for access in body.instructions() {
            let stream = body.element(access).filter(|stream| body.step(stream.index) == Some(body.unit));
            body.streams.extend(stream.filter(|_| body.stream_of(access).is_none()));
        }
        Some(body)
    }

    /// In the order in which they run.
    pub fn instructions(&self) -> impl Iterator<Item = Value> + Clone + use<'a> {
        let function = self.function;
        self.of.blocks.iter().flat_map(move |&block| function[block].body.iter().copied())
    }

    pub fn phis(&self) -> &'a [Value] {
        self.function.phis(self.of.header)
    }

    pub fn phi_index(&self, phi: Value) -> usize {
        self.phis().iter().position(|&other| other == phi).expect("a phi of the header")
    }

    pub fn trips(&self) -> f32 {
        self.loops.trips(self.of)
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        is_invariant(self.function, self.loops, self.number, value)
    }

    /// Whether each trip that goes round passes this block.
    pub fn is_unconditional(&self, block: Block) -> bool {
        self.function.dominates(block, self.of.latch)
    }

    /// For a block that ends in a branch out of the loop, the index of the successor that stays.
    pub fn staying_successor(&self, block: Block) -> Option<usize> {
        let successors = &self.function[block].successors;
        successors.iter().position(|&successor| !self.loops.contains(self.number, successor)).map(|leaving| 1 - leaving)
    }

    /// Whether it only counts, so that its end can be worked out.
    pub fn is_idle(&self) -> bool {
        let is_idle = |value: Value| match self.function[value].op {
            Op::Phi => self.increment(value).is_some(),
            Op::Branch(_) => self.function[value].block == self.counted.test,
            op => op.effect() == Effect::Pure || matches!(op, Op::Jump | Op::Poll(Poll::Loop { .. })),
        };
        self.instructions().all(is_idle)
    }

    /// Whether it has no call, and no safepoint from which it could go on.
    pub fn is_plain(&self) -> bool {
        self.instructions().all(|value| match self.function[value].op {
            Op::Load(access) | Op::Store(access) => access.order == Order::Plain,
            Op::LoadVector(..) | Op::StoreVector(..) | Op::Phi | Op::Guard(..) | Op::Branch(_) | Op::Jump => true,
            op => op.effect() == Effect::Pure && !op.is_call() && op != Op::IsSubtype,
        })
    }

    /// What each trip adds to a phi of the header, if that is always the same integer.
    pub fn increment(&self, phi: Value) -> Option<Value> {
        (self.function[phi].block == self.of.header && !self.function.kind(phi).is_floating()).then_some(())?;
        let next = &self.function[self.function.operand(phi, 1)];
        match (next.op, &next.operands[..]) {
            (Op::Binary(BinaryOp::Add), &[one, other]) => [(one, other), (other, one)]
                .into_iter()
                .find(|&(own, step)| own == phi && self.is_invariant(step))
                .map(|pair| pair.1),
            _ => None,
        }
    }

    /// The constant by which an `int` grows in each trip, if there is one.
    pub fn step(&self, value: Value) -> Option<i64> {
        self.step_to_depth(value, MOST_DEPTH)
    }

    fn step_to_depth(&self, value: Value, depth: u32) -> Option<i64> {
        let function = self.function;
        let operand = |index| self.step_to_depth(function.operand(value, index), depth.checked_sub(1)?);
        let right = || function.constant(function.operand(value, 1));
        let step = match function[value].op {
            _ if self.is_invariant(value) => 0,
            Op::Phi => function.constant(self.increment(value)?)?,
            Op::Binary(BinaryOp::Add) => operand(0)? + operand(1)?,
            Op::Binary(BinaryOp::Sub) => operand(0)? - operand(1)?,
            Op::Binary(BinaryOp::Mul) => operand(0)? * right()?,
            Op::Binary(BinaryOp::Shl) => operand(0)? << (right()? & 31),
            Op::Unary(UnaryOp::Negate) => -operand(0)?,
            _ => return None,
        };
        (step.abs() <= MOST_STEP).then_some(step)
    }

    /// What an instruction reaches, if it accesses one array in all trips and needs no barrier.
    pub fn element(&self, access: Value) -> Option<Stream> {
        let Instruction { op, operands, .. } = &self.function[access];
        let kind = match *op {
            Op::Store(access) if access.kind == Kind::Reference => return None,
            Op::Load(access) | Op::Store(access) if access.place == Place::Element => access.kind,
            Op::LoadVector(Place::Element, shape) | Op::StoreVector(Place::Element, shape) => shape.kind,
            _ => return None,
        };
        self.is_invariant(operands[0]).then(|| Stream { array: operands[0], index: operands[1], kind })
    }

    /// By how much one index exceeds another, if that is a small constant.
    pub fn distance(&self, from: Value, to: Value) -> Option<i64> {
        let [from, to] =
            [from, to].map(|index| self.function.with_constant(index, BinaryOp::Add).unwrap_or((index, 0)));
        Some(to.1 - from.1).filter(|distance| from.0 == to.0 && distance.abs() <= MOST_DISTANCE)
    }

    /// The number of an access's stream, and its distance from that stream's index.
    pub fn stream_of(&self, access: Value) -> Option<(usize, i64)> {
        let own = self.element(access)?;
        let mut alike =
            self.streams.iter().enumerate().filter(|(_, stream)| (stream.array, stream.kind) == (own.array, own.kind));
        alike.find_map(|(number, stream)| Some((number, self.distance(stream.index, own.index)?)))
    }
}
