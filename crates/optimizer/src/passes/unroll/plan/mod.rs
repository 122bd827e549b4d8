//! Whether a loop can run on vectors, and how: its body as a list of operations on any number of lanes.
//!
//! Each access and test is done for all lanes before the next. Branches within the body become masks.

mod lanes;
mod reductions;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use vibe_classfile::Kind;
use vibe_contract::object::size_shift;
use vibe_masm::{BinaryOp, Shape, VectorOp};

use super::body::{Body, Stream};
use crate::Options;
use crate::ir::{Block, Op, Place, Value};

const MOST_NODES: usize = 120;
const MOST_OVERLAPS: usize = 12;
/// A masked access is slow enough that a branch which goes one way more often than this is better.
const MOST_PREDICTABLE: f32 = 0.95;

/// An index into [`Plan::nodes`].
pub type NodeId = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Action {
    /// This and the next two are scalars.
    Invariant(Value),
    Constant(i64),
    /// An invariant, cut to the counts that a shift of the node's kind heeds.
    Count(Value),
    /// A phi that counts.
    Counter(Value),
    Compute(VectorOp),
    /// A load from the same place in each trip, which gives a scalar.
    LoadFixed(Value),
    /// [mask, if any]
    Load(Value),
    /// [lanes, mask if any]
    Store(Value),
    /// [mask] Hands the trips over to the old loop if any lane is set.
    Leave,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node {
    pub action: Action,
    pub kind: Kind,
    pub inputs: SmallVec<[NodeId; 3]>,
}

/// Each trip combines a phi with a value that does not depend on it.
pub struct Reduction {
    pub phi: Value,
    pub op: BinaryOp,
    pub term: NodeId,
    /// What a sum is multiplied by before each term is added, which is 1 for all but a hash.
    pub factor: i64,
}

/// Two accesses that must not meet in the wrong order, which is checked ahead of the loop.
#[derive(PartialEq, Eq)]
pub struct Overlap {
    pub arrays: [Value; 2],
    /// The earlier access's first. Without them, the arrays must differ.
    pub indexes: Option<[Value; 2]>,
}

pub struct Plan {
    pub nodes: Vec<Node>,
    pub reductions: Vec<Reduction>,
    pub overlaps: Vec<Overlap>,
    pub lanes: u8,
}

struct Planner<'p> {
    body: &'p Body<'p>,
    nodes: Vec<Node>,
    numbers: HashMap<Node, NodeId>,
    /// The loads so far, and the lanes in which other values have been asked for.
    loads: HashMap<Value, NodeId>,
    values: HashMap<(Value, Kind), NodeId>,
    masks: HashMap<Block, Option<NodeId>>,
    /// While a reduction is looked at: the values that depend on its phi, and what each has added to that.
    dependents: HashSet<Value>,
    terms: HashMap<Value, Option<NodeId>>,
}

impl Plan {
    pub fn of(body: &Body, options: &Options) -> Option<Plan> {
        (body.unit.abs() == 1 && options.vector_bytes() > 0).then_some(())?;
        let (nodes, numbers, loads, values, masks, dependents, terms) = Default::default();
        let mut planner = Planner { body, nodes, numbers, loads, values, masks, dependents, terms };
        body.instructions().try_for_each(|value| planner.effect(value))?;
        let others = body.phis().iter().filter(|&&phi| body.increment(phi).is_none());
        let reductions = others.map(|&phi| planner.reduction(phi)).collect::<Option<Vec<_>>>()?;
        let nodes = Some(planner.nodes).filter(|nodes| nodes.len() <= MOST_NODES)?;
        let widest = nodes.iter().filter(|node| !node.is_scalar()).map(|node| size_shift(node.kind)).max()?;
        let lanes = (options.vector_bytes() >> widest) as u8;
        let is_supported = |node: &Node| match (node.action, node.inputs.len()) {
            (Action::Compute(op), _) => options.supports(op, Shape { kind: node.kind, lanes }),
            (Action::Load(_), 1) | (Action::Store(_), 2) => options.has_masked_access(Shape { kind: node.kind, lanes }),
            _ => true,
        };
        nodes.iter().all(is_supported).then_some(())?;
        Some(Plan { overlaps: overlaps(body, lanes)?, nodes, reductions, lanes })
    }
}

impl Node {
    pub fn is_scalar(&self) -> bool {
        matches!(self.action, Action::Invariant(_) | Action::Constant(_) | Action::Count(_) | Action::LoadFixed(_))
    }
}

/// An access that comes later in the body must not touch what an earlier one touches a few trips later.
fn overlaps(body: &Body, lanes: u8) -> Option<Vec<Overlap>> {
    let is_store = |access: Value| matches!(body.function[access].op, Op::Store(_));
    let accesses: Vec<(Stream, bool)> =
        body.instructions().filter_map(|access| Some((body.element(access)?, is_store(access)))).collect();
    let mut overlaps = Vec::new();
    for (position, (later, is_written)) in accesses.iter().enumerate() {
        for (earlier, _) in
            accesses[..position].iter().filter(|earlier| earlier.0.kind == later.kind && (earlier.1 || *is_written))
        {
            let (arrays, indexes) = ([earlier.array, later.array], [earlier.index, later.index]);
            let indexes = match body.distance(earlier.index, later.index) {
                _ if indexes.iter().any(|&index| body.is_invariant(index)) => None,
                Some(distance) if (1..lanes.into()).contains(&(distance * body.unit)) => None,
                Some(_) => continue,
                None => Some(indexes),
            };
            (indexes.is_some() || earlier.array != later.array).then_some(())?;
            let overlap = Overlap { arrays, indexes };
            if !overlaps.contains(&overlap) {
                overlaps.push(overlap);
            }
        }
    }
    (overlaps.len() <= MOST_OVERLAPS).then_some(overlaps)
}

impl Planner<'_> {
    fn add(&mut self, action: Action, kind: Kind, inputs: &[NodeId]) -> NodeId {
        let node = Node { action, kind, inputs: inputs.into() };
        *self.numbers.entry(node.clone()).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    /// Plans an instruction whose place among the others matters.
    fn effect(&mut self, value: Value) -> Option<()> {
        let (body, instruction) = (self.body, &self.body.function[value]);
        let (block, operands) = (instruction.block, &instruction.operands);
        let is_stream = body.stream_of(value).is_some();
        match instruction.op {
            Op::Load(access) | Op::Store(access) if access.kind == Kind::Reference => return None,
            Op::Load(access) if is_stream => {
                let mask = self.access_mask(block, access.kind)?;
                let lanes = self.add(Action::Load(value), access.kind, mask.as_slice());
                self.loads.insert(value, lanes);
            }
            Op::Load(access) if matches!(access.place, Place::Element | Place::Field { .. }) => {
                (body.is_unconditional(block) && operands.iter().all(|&operand| body.is_invariant(operand)))
                    .then_some(())?;
                let scalar = self.add(Action::LoadFixed(value), access.kind, &[]);
                let lanes = self.compute(VectorOp::Broadcast, access.kind, &[scalar]);
                self.loads.insert(value, lanes);
            }
            Op::Store(access) if is_stream => {
                let (lanes, mask) = (self.lanes(operands[2], access.kind)?, self.access_mask(block, access.kind)?);
                self.add(Action::Store(value), access.kind, &[&[lanes], mask.as_slice()].concat());
            }
            Op::Guard(test, _) if operands.len() == 2 => self.leave_if(block, test.negated(), value)?,
            Op::Branch(test) if block != body.counted.test => match body.staying_successor(block) {
                Some(0) => self.leave_if(block, test.negated(), value)?,
                Some(_) => self.leave_if(block, test, value)?,
                None => {}
            },
            Op::Load(_) | Op::Store(_) | Op::Guard(..) => return None,
            Op::LoadVector(..) | Op::StoreVector(..) | Op::Vector(..) | Op::Unbox(_) => return None,
            _ => {}
        }
        Some(())
    }

    fn access_mask(&mut self, block: Block, kind: Kind) -> Option<Option<NodeId>> {
        let Some(mask) = self.block_mask(block)? else { return Some(None) };
        let share = self.body.loops.frequency(block) / self.body.loops.frequency(self.body.of.header);
        (share.max(1.0 - share) <= MOST_PREDICTABLE).then(|| Some(self.fit_mask(mask, kind)))
    }

    /// The old loop will run all the lanes' trips again, so they must have changed nothing.
    fn leave_if(&mut self, block: Block, test: crate::ir::Test, user: Value) -> Option<()> {
        self.nodes.iter().all(|node| !matches!(node.action, Action::Store(_))).then_some(())?;
        let holds = self.test(test, user)?;
        let mask = self.within(block, holds)?;
        self.add(Action::Leave, self.nodes[mask].kind, &[mask]);
        Some(())
    }
}
