//! The loops that carry out a [`Plan`].

use vibe_classfile::Kind;
use vibe_masm::{BinaryOp, Condition, Shape, VectorOp};

use super::plan::{Action, Node, Overlap, Plan, Reduction};
use super::scalar::{Copies, is_straight};
use super::{Run, Stage};
use crate::emit::{Comparison, Edge, identity};
use crate::ir::{Op, Operands, Place, Value};

/// The most operations that all copies together may have, and the most vectors that they may gather terms in.
const MOST_OPERATIONS: usize = 32;
const MOST_SUMS: usize = 8;
const MOST_COPIES: usize = 4;
/// With this many lanes, so many trips may be left over that a loop with a quarter of them pays.
const MANY_LANES: u8 = 16;
/// Aligning pays for stores of this size, in a loop that has this many of them.
const LEAST_ALIGNED_BYTES: u32 = 32;
const ALIGNED_VECTORS: f32 = 16.0;

/// It carries a vector for each counter that is used as a value, and then one for each copy of each reduction.
struct Vectors<'p> {
    plan: &'p Plan,
    copies: usize,
    lanes: u8,
    /// For each node that is the same in all trips, its value. For each counter, what a copy adds to it.
    fixed: Vec<Value>,
}

impl Run<'_, '_, '_, '_> {
    pub(super) fn write_vectors(&mut self, plan: &Plan, scalars: &mut Operands) {
        let overlapping: Vec<Edge> =
            plan.overlaps.iter().filter_map(|overlap| self.check(overlap, plan.lanes)).collect();
        let unchanged: Operands = [self.position].into_iter().chain(scalars.iter().copied()).collect();
        self.take_addresses();
        self.align_stores(plan, scalars);
        let work =
            plan.nodes.iter().filter(|node| !node.is_scalar() && node.action != Action::Compute(VectorOp::Broadcast));
        let most = (MOST_OPERATIONS / (work.count() + plan.reductions.len()).max(1))
            .min(MOST_SUMS / plan.reductions.len().max(1));
        let copies =
            1 << most.min(self.body.trips() as usize / usize::from(2 * plan.lanes)).clamp(1, MOST_COPIES).ilog2();
        let stages =
            [(copies, plan.lanes, copies > 1), (1, plan.lanes, true), (1, plan.lanes / 4, plan.lanes >= MANY_LANES)];
        for (copies, lanes, _) in stages.into_iter().filter(|stage| stage.2) {
            self.stage(&mut Vectors { plan, copies, lanes, fixed: Vec::new() }, scalars);
        }
        let ways = self
            .suspend(scalars)
            .into_iter()
            .chain(overlapping.into_iter().map(|edge| (edge, unchanged.clone())))
            .collect();
        self.merge(ways, scalars);
    }

    /// Runs single trips until the widest store is aligned, since one that crosses a cache line costs as much as two.
    fn align_stores(&mut self, plan: &Plan, scalars: &mut Operands) -> Option<()> {
        let stores = plan.nodes.iter().filter_map(|node| {
            if let Action::Store(store) = node.action {
                Some((store, Shape { kind: node.kind, lanes: plan.lanes }))
            } else {
                None
            }
        });
        let (store, shape) = stores.max_by_key(|store| store.1.bytes())?;
        let pays = shape.bytes() >= LEAST_ALIGNED_BYTES && self.body.trips() >= ALIGNED_VECTORS * f32::from(plan.lanes);
        (pays && self.body.unit > 0 && plan.lanes < MANY_LANES && is_straight(self.body)).then_some(())?;
        let ((Place::Indexed(offset), place), emit) = (self.place(store, 0)?, &mut self.copier.emit) else {
            return None;
        };
        let back = emit.long((-offset).into());
        let distance = emit.binary(BinaryOp::Sub, back, place[0]);
        let bytes = emit.binary_with(BinaryOp::And, distance, (shape.bytes() - 1).into());
        let trips = emit.binary_with(BinaryOp::Div, bytes, shape.lane_bytes().into());
        let trips = emit.binary(BinaryOp::Min, trips, self.trips);
        let all = std::mem::replace(&mut self.trips, trips);
        self.stage(&mut Copies(1), scalars);
        self.trips = all;
        Some(())
    }

    /// Gives the way on if the accesses are too close for vectors.
    fn check(&mut self, overlap: &Overlap, lanes: u8) -> Option<Edge> {
        let [earlier, later] = overlap.arrays.map(|array| self.copier.value(array));
        let [mut same, apart] = self.copier.emit.branch(Comparison::new(Condition::Eq, earlier, later), 0.05);
        let mut far = None;
        if let Some((indexes, edge)) = overlap.indexes.and_then(|indexes| Some((indexes, same.take()?))) {
            self.copier.emit.resume(edge);
            let ([earlier, later], emit) = (indexes.map(|index| self.at_first(index)), &mut self.copier.emit);
            let distance = emit.binary(BinaryOp::Sub, later, earlier);
            let trips = emit.binary_with(BinaryOp::Mul, distance, self.body.unit);
            let (between, limit) = (emit.binary_with(BinaryOp::Sub, trips, 1), emit.int(i64::from(lanes) - 1));
            [same, far] = emit.branch(Comparison::new(Condition::Below, between, limit), 0.05);
        }
        self.copier.emit.merge(apart.into_iter().chain(far));
        same
    }
}

impl Vectors<'_> {
    fn shape(&self, kind: Kind) -> Shape {
        Shape { kind, lanes: self.lanes }
    }

    /// Gives the first lanes of a counter, and what each copy adds. In a loop that goes down, the last lane is first.
    fn start_counter(&self, run: &mut Run, shape: Shape, phi: Value, first: Value) -> [Value; 2] {
        let step = run.copier.value(run.body.increment(phi).expect("it counts"));
        let (emit, lanes) = (&mut run.copier.emit, i64::from(self.lanes));
        let mut trips = emit.vector(VectorOp::Indices, shape, &[]);
        if run.body.unit < 0 {
            let last = emit.broadcast_bits(shape, lanes - 1);
            trips = emit.lanewise(BinaryOp::Sub, shape, last, trips);
        }
        let stride = emit.binary_with(BinaryOp::Mul, step, lanes);
        let [first, step, stride] = [first, step, stride].map(|scalar| emit.broadcast(shape, scalar));
        let distances = emit.lanewise(BinaryOp::Mul, shape, trips, step);
        [emit.lanewise(BinaryOp::Add, shape, first, distances), stride]
    }

    fn compute(&self, run: &mut Run, op: VectorOp, kind: Kind, inputs: &[Value]) -> Value {
        match op {
            VectorOp::Broadcast => run.copier.emit.broadcast(self.shape(kind), inputs[0]),
            _ => run.copier.emit.vector(op, self.shape(kind), inputs),
        }
    }
}

impl Stage for Vectors<'_> {
    fn size(&self) -> (usize, usize) {
        (self.copies, self.lanes.into())
    }

    fn enter(&mut self, run: &mut Run, scalars: &[Value]) -> Operands {
        let (mut carried, mut is_fixed) = (Operands::new(), Vec::new());
        for &Node { action, kind, ref inputs } in &self.plan.nodes {
            let value = match action {
                Action::Invariant(value) => run.copier.value(value),
                Action::Constant(bits) => run.copier.emit.constant(kind, bits),
                Action::Count(count) => {
                    let count = run.copier.value(count);
                    run.copier.emit.binary_with(BinaryOp::And, count, i64::from(8 * self.shape(kind).lane_bytes() - 1))
                }
                Action::Compute(op) if inputs.iter().all(|&input| is_fixed[input]) => {
                    self.compute(run, op, kind, &inputs.iter().map(|&input| self.fixed[input]).collect::<Operands>())
                }
                Action::Counter(phi) => {
                    let [first, stride] =
                        self.start_counter(run, self.shape(kind), phi, scalars[run.body.phi_index(phi)]);
                    carried.push(first);
                    stride
                }
                _ => Value::NONE,
            };
            is_fixed.push(value != Value::NONE && !matches!(action, Action::Counter(_)));
            self.fixed.push(value);
        }
        for reduction in &self.plan.reductions {
            let shape = self.shape(run.body.function.kind(reduction.phi));
            // The phi's value so far is in the lane of the trip before the first.
            let emit = &mut run.copier.emit;
            let places = [
                emit.vector(VectorOp::Indices, shape.integral(), &[]),
                emit.broadcast_bits(shape.integral(), if run.body.unit > 0 { i64::from(self.lanes) - 1 } else { 0 }),
            ];
            let is_latest = emit.vector(VectorOp::Compare(Condition::Eq), shape.integral(), &places);
            let [nothing, so_far] = [
                emit.broadcast_bits(shape, identity(reduction.op, shape)),
                emit.broadcast(shape, scalars[run.body.phi_index(reduction.phi)]),
            ];
            carried.extend(std::iter::repeat_n(nothing, self.copies - 1));
            carried.push(emit.vector(VectorOp::Blend, shape, &[nothing, so_far, is_latest]));
            if reduction.factor != 1 {
                // Made here, it is not made again in the loop.
                emit.broadcast_bits(
                    shape,
                    reduction.factor.wrapping_pow((self.copies * usize::from(self.lanes)) as u32),
                );
            }
        }
        carried
    }

    fn copy(&mut self, run: &mut Run, number: usize, carried: &mut Operands) {
        let (trips, mut values, mut counters) = (number * usize::from(self.lanes), self.fixed.clone(), Vec::new());
        let further = if run.body.unit > 0 { trips as i64 } else { 1 - (trips as i64 + i64::from(self.lanes)) };
        for (index, &Node { action, kind, ref inputs }) in self.plan.nodes.iter().enumerate() {
            let (shape, inputs) = (self.shape(kind), inputs.iter().map(|&input| values[input]).collect::<Operands>());
            values[index] = match action {
                Action::Counter(_) => {
                    counters.push((shape, self.fixed[index]));
                    carried[counters.len() - 1]
                }
                Action::Compute(op) if values[index] == Value::NONE => self.compute(run, op, kind, &inputs),
                Action::LoadFixed(load) => {
                    let (old, operands) = (&run.body.function[load], run.copier.operands(load));
                    run.copier.emit.add(old.op, old.kind, &operands, None)
                }
                Action::Load(access) | Action::Store(access) => {
                    let (place, mut operands) = run.place(access, further).expect("it is in a stream");
                    operands.extend(inputs);
                    match action {
                        Action::Load(_) => {
                            run.copier.emit.add(Op::LoadVector(place, shape), Some(Kind::Double), &operands, None)
                        }
                        _ => run.copier.emit.add(Op::StoreVector(place, shape), None, &operands, None),
                    }
                }
                Action::Leave => {
                    let (bits, none) =
                        (run.copier.emit.vector(VectorOp::MaskBits, shape, &inputs), run.copier.emit.int(0));
                    run.leave_unless(
                        Comparison::new(Condition::Eq, bits, none),
                        1.0 - 1.0 / run.body.trips(),
                        trips,
                        carried,
                    );
                    Value::NONE
                }
                _ => continue,
            };
        }
        let (counts, sums) = carried.split_at_mut(counters.len());
        for (count, (shape, stride)) in counts.iter_mut().zip(counters) {
            *count = run.copier.emit.lanewise(BinaryOp::Add, shape, *count, stride);
        }
        for (reduction, sums) in self.plan.reductions.iter().zip(sums.chunks_mut(self.copies)) {
            let shape = self.shape(run.body.function.kind(reduction.phi));
            sums[number] = gather(
                run,
                reduction,
                shape,
                [sums[number], values[reduction.term]],
                self.copies * usize::from(self.lanes),
            );
        }
    }

    fn leave(&mut self, run: &mut Run, carried: &[Value], scalars: &mut Operands) {
        let sums = &carried[carried.len() - self.copies * self.plan.reductions.len()..];
        for (reduction, sums) in self.plan.reductions.iter().zip(sums.chunks(self.copies)) {
            let mut shape = self.shape(run.body.function.kind(reduction.phi));
            let mut sum = sums[1..]
                .iter()
                .fold(sums[0], |sum, &later| gather(run, reduction, shape, [sum, later], self.lanes.into()));
            while shape.lanes > 1 {
                shape.lanes /= 2;
                let upper = run.copier.emit.vector(VectorOp::Slice(shape.lanes), shape, &[sum]);
                let halves = if run.body.unit > 0 { [sum, upper] } else { [upper, sum] };
                sum = gather(run, reduction, shape, halves, shape.lanes.into());
            }
            scalars[run.body.phi_index(reduction.phi)] = run.copier.emit.vector(VectorOp::First, shape, &[sum]);
        }
    }
}

/// Combines lanes with those that stand for so many trips later.
fn gather(run: &mut Run, reduction: &Reduction, shape: Shape, [mut earlier, later]: [Value; 2], trips: usize) -> Value {
    let emit = &mut run.copier.emit;
    if reduction.factor != 1 {
        let weight = emit.broadcast_bits(shape, reduction.factor.wrapping_pow(trips as u32));
        earlier = emit.lanewise(BinaryOp::Mul, shape, earlier, weight);
    }
    emit.lanewise(reduction.op, shape, earlier, later)
}
