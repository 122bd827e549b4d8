//! Runs most trips of a counted loop several at a time, in faster loops ahead of it.
//!
//! The loop itself stays, and does what they leave: its last few trips, and any that takes another way out. So they
//! need no exits of their own, and nothing after the loop changes. They have no safepoint, and so may hold addresses.

mod body;
mod plan;
mod scalar;
mod vector;

use body::Body;
use hashbrown::HashMap;
use plan::Plan;
use vibe_classfile::Kind;
use vibe_contract::object::{ARRAY_DATA_OFFSET, size_shift};
use vibe_masm::{BinaryOp, Condition};

use super::copy::{Arrival, Copier};
use super::simplify::copy_with;
use crate::Options;
use crate::emit::{Comparison, Edge};
use crate::ir::loops::Loops;
use crate::ir::{Function, Op, Operands, Place, Value};
use crate::knowledge::Knowledge;

/// With fewer trips than this for each entry, and for each call of the function, more code does not pay.
const FEWEST_TRIPS: f32 = 8.0;
const LEAST_FREQUENCY: f32 = 2.0;

enum Strategy {
    /// The loop does nothing but count.
    Skip,
    Vectors(Plan),
    Copies(usize),
}

/// What a faster loop does in each of its trips.
trait Stage {
    /// How many copies of the body it has, and how many trips each stands for.
    fn size(&self) -> (usize, usize);
    /// Gives the first values of the phis that it needs, from those of the old loop's.
    fn enter(&mut self, run: &mut Run, scalars: &[Value]) -> Operands;
    /// Writes one copy, and moves the values of the phis on.
    fn copy(&mut self, run: &mut Run, number: usize, carried: &mut Operands);
    /// Moves the values of the old loop's phis on, other than those that count.
    fn leave(&mut self, run: &mut Run, carried: &[Value], scalars: &mut Operands);
}

/// The code ahead of one loop, as it is being written.
struct Run<'r, 'a, 'k, 'v> {
    copier: &'r mut Copier<'a, 'k, 'v>,
    body: &'r Body<'a>,
    /// The values of the old loop's phis before its first trip.
    initial: Operands,
    /// How many trips will pass the loop's test, as a `long`. It may be negative.
    trips: Value,
    /// For each stream, the address of the element that its first trip reaches.
    addresses: Vec<Value>,
    /// The addresses of the arrays.
    arrays: HashMap<Value, Value>,
    /// How far the streams have come, as a `long` that counts elements.
    position: Value,
    /// The ways out of the current faster loop, each with the position and then what that loop carries.
    exits: Vec<(Edge, Operands)>,
}

pub fn unroll_loops(function: &mut Function, vm: &mut Knowledge, options: &Options) -> bool {
    if !function.block_ids().any(|block| function.is_loop_header(block)) {
        return false;
    }
    let loops = Loops::of(function);
    let bodies = (0..loops.all.len()).filter_map(|number| Body::of(function, &loops, number));
    let chosen: HashMap<_, _> =
        bodies.filter_map(|body| Some((body.of.header, (choose(&body, options)?, body)))).collect();
    if chosen.is_empty() {
        return false;
    }
    let copy = copy_with(function, vm, |copier, header, arrival| {
        let Some((strategy, body)) = chosen.get(&header) else { return Some(arrival) };
        copier.emit.resume(arrival.edge);
        let inputs = Run::new(copier, body, arrival.inputs).write(strategy);
        Some(Arrival { edge: copier.emit.suspend()?, inputs })
    });
    drop(chosen);
    *function = copy;
    true
}

fn choose(body: &Body, options: &Options) -> Option<Strategy> {
    if body.is_idle() {
        return Some(Strategy::Skip);
    }
    let is_hot = body.trips() >= FEWEST_TRIPS && body.loops.frequency(body.of.header) >= LEAST_FREQUENCY;
    (is_hot && body.is_plain()).then_some(())?;
    Plan::of(body, options).map(Strategy::Vectors).or_else(|| scalar::copies_of(body).map(Strategy::Copies))
}

impl<'r, 'a, 'k, 'v> Run<'r, 'a, 'k, 'v> {
    fn new(copier: &'r mut Copier<'a, 'k, 'v>, body: &'r Body<'a>, initial: Operands) -> Self {
        let counted = body.counted;
        let [start, limit] = [initial[body.phi_index(counted.counter)], copier.value(counted.limit)];
        let emit = &mut copier.emit;
        let [start, limit] = [start, limit].map(|bound| emit.convert(Kind::Long, bound));
        let (from, to) = if counted.stride > 0 { (start, limit) } else { (limit, start) };
        let distance = emit.binary(BinaryOp::Sub, to, from);
        let rounding = counted.stride.abs() - 1 + i64::from(counted.is_inclusive) - counted.offset.abs();
        let distance = emit.binary_with(BinaryOp::Add, distance, rounding);
        let (trips, position) = (emit.binary_with(BinaryOp::Div, distance, counted.stride.abs()), emit.long(0));
        Run { copier, body, initial, trips, addresses: Vec::new(), arrays: HashMap::new(), position, exits: Vec::new() }
    }

    /// Gives the values with which the old loop starts.
    fn write(mut self, strategy: &Strategy) -> Operands {
        let mut scalars = self.initial.clone();
        match strategy {
            Strategy::Skip => {
                let done = self.copier.emit.binary_with(BinaryOp::Max, self.trips, 0);
                self.count(done, &mut scalars);
            }
            Strategy::Copies(count) => {
                self.take_addresses();
                self.stage(&mut scalar::Copies(*count), &mut scalars);
            }
            Strategy::Vectors(plan) => self.write_vectors(plan, &mut scalars),
        }
        scalars
    }

    /// What a value of the loop that has a [step](Body::step) is in the first trip.
    fn at_first(&mut self, value: Value) -> Value {
        let instruction = &self.body.function[value];
        match instruction.op {
            _ if self.body.is_invariant(value) => self.copier.value(value),
            Op::Phi => self.initial[self.body.phi_index(value)],
            op => {
                let operands: Operands = instruction.operands.iter().map(|&operand| self.at_first(operand)).collect();
                self.copier.emit.add(op, instruction.kind, &operands, None)
            }
        }
    }

    fn take_addresses(&mut self) {
        for stream in &self.body.streams {
            let (start, index, emit) =
                (self.address_of(stream.array), self.at_first(stream.index), &mut self.copier.emit);
            let index = emit.convert(Kind::Long, index);
            let offset = emit.binary_with(BinaryOp::Shl, index, size_shift(stream.kind).into());
            self.addresses.push(emit.binary(BinaryOp::Add, start, offset));
        }
        self.body
            .instructions()
            .filter_map(|access| self.body.element(access))
            .for_each(|other| _ = self.address_of(other.array));
    }

    fn address_of(&mut self, array: Value) -> Value {
        let array = self.copier.value(array);
        *self
            .arrays
            .entry(array)
            .or_insert_with(|| self.copier.emit.add(Op::AddressOf, Some(Kind::Long), &[array], None))
    }

    /// The place of an access to an array that does not change, and its operands. A stream's is so many elements on.
    fn place(&mut self, access: Value, further: i64) -> Option<(Place, Operands)> {
        let own = self.body.element(access)?;
        let (operands, distance) = match self.body.stream_of(access) {
            Some((number, distance)) => ([self.addresses[number], self.position], distance + further),
            None => ([self.address_of(own.array), self.copier.value(own.index)], 0),
        };
        Some((
            Place::Indexed(ARRAY_DATA_OFFSET as i32 + ((distance as i32) << size_shift(own.kind))),
            operands[..].into(),
        ))
    }

    /// Gives the phis that count their values after this many trips.
    fn count(&mut self, trips: Value, scalars: &mut Operands) {
        for (index, &phi) in self.body.phis().iter().enumerate() {
            let Some(step) = self.body.increment(phi).map(|step| self.copier.value(step)) else { continue };
            let emit = &mut self.copier.emit;
            let trips = emit.convert(self.body.function.kind(phi), trips);
            let distance = emit.binary(BinaryOp::Mul, trips, step);
            scalars[index] = emit.binary(BinaryOp::Add, self.initial[index], distance);
        }
    }

    /// Leaves the faster loop unless the comparison holds. `trips` have been done in it since its header.
    fn leave_unless(&mut self, stays: Comparison, probability: f32, trips: usize, carried: &[Value]) {
        let [staying, leaving] = self.copier.emit.branch(stays, probability);
        if let Some(leaving) = leaving {
            self.copier.emit.resume(leaving);
            let position = self.copier.emit.binary_with(BinaryOp::Add, self.position, trips as i64 * self.body.unit);
            let values: Operands = [position].into_iter().chain(carried.iter().copied()).collect();
            self.exits.extend(self.copier.emit.suspend().map(|edge| (edge, values)));
        }
        staying.into_iter().for_each(|edge| self.copier.emit.resume(edge));
    }

    /// Goes on where ways meet that each bring a position and as many other values, which it gives.
    fn merge(&mut self, ways: Vec<(Edge, Operands)>, others: &mut Operands) {
        let (edges, values): (Vec<_>, Vec<_>) = ways.into_iter().unzip();
        self.copier.emit.merge(edges);
        for (index, merged) in [&mut self.position].into_iter().chain(others).enumerate().filter(|_| !values.is_empty())
        {
            *merged = self.copier.emit.phi(&values.iter().map(|values| values[index]).collect::<Operands>());
        }
    }

    /// Ends the current path, for [`Self::merge`].
    fn suspend(&mut self, values: &[Value]) -> Option<(Edge, Operands)> {
        Some((self.copier.emit.suspend()?, [self.position].into_iter().chain(values.iter().copied()).collect()))
    }

    /// Writes one faster loop, which runs while enough trips are left.
    fn stage(&mut self, stage: &mut impl Stage, scalars: &mut Operands) {
        let ((copies, lanes), unit, emit) = (stage.size(), self.body.unit, &mut self.copier.emit);
        let spare = emit.binary_with(BinaryOp::Sub, self.trips, (copies * lanes) as i64);
        let last = emit.binary_with(BinaryOp::Mul, spare, unit);
        let has_room = |position| Comparison::new(if unit > 0 { Condition::Le } else { Condition::Ge }, position, last);
        let [entering, skipping] = emit.branch(has_room(self.position), 0.9);
        skipping.into_iter().for_each(|edge| self.copier.emit.resume(edge));
        let mut ways = Vec::from_iter(self.suspend(scalars));
        if let Some(entering) = entering {
            self.copier.emit.resume(entering);
            let first = stage.enter(self, scalars);
            let header = self.copier.emit.open_loop().expect("the loop is reached");
            self.position = self.copier.emit.loop_phi(self.position);
            let mut carried: Operands = first.into_iter().map(|value| self.copier.emit.loop_phi(value)).collect();
            (0..copies).for_each(|number| stage.copy(self, number, &mut carried));
            self.position = self.copier.emit.binary_with(BinaryOp::Add, self.position, (copies * lanes) as i64 * unit);
            self.leave_unless(has_room(self.position), 1.0 - 1.0 / self.body.trips(), 0, &carried);
            self.copier.emit.close_loop(header, [self.position].into_iter().chain(carried.iter().copied()));
            let exits = std::mem::take(&mut self.exits);
            self.merge(exits, &mut carried);
            stage.leave(self, &carried, scalars);
            ways.extend(self.suspend(scalars));
        }
        self.merge(ways, scalars);
        let done = self.copier.emit.binary_with(BinaryOp::Div, self.position, unit);
        self.count(done, scalars);
    }
}
