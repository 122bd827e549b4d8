//! Writing a function from top to bottom, simplifying each instruction as it comes.
//!
//! Both the builder and the passes write through an [`Emitter`], so folding, value numbering and the elimination of
//! checks and loads are each written once. Whatever it learns is tied to the current block, and holds in all the
//! blocks that this dominates.

mod arithmetic;
mod conditions;
mod division;
mod facts;
mod memory;
mod types;
mod vectors;

use hashbrown::HashMap;
use smallvec::SmallVec;
use vibe_classfile::Kind;
use vibe_masm::{BinaryOp, Condition};

pub use conditions::{Comparison, Decision};
use facts::Facts;
use memory::Memory;
pub use vectors::identity;

use crate::ir::*;
use crate::knowledge::Knowledge;
use crate::oracle::{Answer, ObjectKey};

/// How many equal instructions that do not dominate a new one are looked past.
const NUMBERING_DEPTH: usize = 4;

/// A block that has been left unfinished, to be resumed or merged with others.
pub struct Edge {
    block: Block,
    memory: Memory,
}

pub struct Emitter<'k, 'v> {
    pub function: Function,
    pub vm: &'k mut Knowledge<'v>,
    /// `None` where no code can run. Instructions are then dropped, and their results are arbitrary.
    current: Option<Block>,
    memory: Memory,
    facts: Facts,
    /// The latest of each pure instruction, and for each value an earlier equal.
    numbering: HashMap<(Op, Option<Kind>, [Value; 2]), Value>,
    earlier_equals: HashMap<Value, Value>,
}

impl<'k, 'v> Emitter<'k, 'v> {
    pub fn new(vm: &'k mut Knowledge<'v>, capacity: usize) -> Self {
        let mut function = Function::with_capacity(capacity);
        let current = Some(function.add_block(&[], 1.0));
        let (memory, facts, earlier_equals) = Default::default();
        Emitter {
            function,
            vm,
            current,
            memory,
            facts,
            numbering: HashMap::with_capacity(capacity / 2),
            earlier_equals,
        }
    }

    pub fn is_reached(&self) -> bool {
        self.current.is_some()
    }

    pub fn floating(&mut self, op: Op, kind: Kind) -> Value {
        let create = || self.function.create(Block::ENTRY, op, Some(kind), &[], None);
        *self.numbering.entry((op, Some(kind), [Value::NONE; 2])).or_insert_with(create)
    }

    pub fn constant(&mut self, kind: Kind, bits: i64) -> Value {
        let kind = kind.widened();
        self.floating(Op::Const(if kind.slots() == 1 { i64::from(bits as i32) } else { bits }), kind)
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.constant(Kind::Int, value)
    }

    pub fn long(&mut self, value: i64) -> Value {
        self.constant(Kind::Long, value)
    }

    pub fn null(&mut self) -> Value {
        self.constant(Kind::Reference, 0)
    }

    pub fn object(&mut self, object: ObjectKey) -> Value {
        self.floating(Op::Object(object), Kind::Reference)
    }

    pub fn symbol(&mut self, symbol: Symbol) -> Value {
        self.floating(Op::Symbol(symbol), if let Symbol::ClassId(_) = symbol { Kind::Int } else { Kind::Long })
    }

    /// The constant that an answer is, if it is one.
    pub fn answered(&mut self, kind: Kind, answer: Answer) -> Option<Value> {
        match answer {
            Answer::Bits(bits) => Some(self.constant(kind, bits)),
            Answer::Object(object) => Some(self.object(object)),
            _ => None,
        }
    }

    pub fn as_object(&self, value: Value) -> Option<ObjectKey> {
        if let Op::Object(object) = self.function[value].op { Some(object) } else { None }
    }

    pub fn pure(&mut self, op: Op, kind: Kind, operands: &[Value]) -> Value {
        self.add(op, Some(kind), operands, None)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.pure(Op::Binary(op), self.function.kind(left), &[left, right])
    }

    pub fn binary_with(&mut self, op: BinaryOp, left: Value, right: i64) -> Value {
        let right = self.constant(if op.is_shift() { Kind::Int } else { self.function.kind(left) }, right);
        self.binary(op, left, right)
    }

    pub fn convert(&mut self, to: Kind, value: Value) -> Value {
        self.pure(Op::Convert(to), to.widened(), &[value])
    }

    pub fn class_of(&mut self, object: Value) -> Value {
        self.pure(Op::ClassOf, Kind::Int, &[object])
    }

    pub fn length(&mut self, array: Value) -> Value {
        self.pure(Op::Length, Kind::Int, &[array])
    }

    pub fn set_if(&mut self, Comparison { test, left, right }: Comparison) -> Value {
        self.pure(Op::SetIf(test), Kind::Int, &[left, right])
    }

    pub fn select(&mut self, Comparison { test, left, right }: Comparison, if_true: Value, if_false: Value) -> Value {
        self.pure(Op::Select(test), self.function.kind(if_true), &[left, right, if_true, if_false])
    }

    pub fn load(&mut self, access: Access, place: &[Value]) -> Value {
        self.add(Op::Load(access), Some(access.kind.widened()), place, None)
    }

    /// Adds any instruction but a phi or one that has successors, or finds a simpler way to the same result.
    pub fn add(&mut self, op: Op, kind: Option<Kind>, operands: &[Value], state: Option<StateId>) -> Value {
        let Some(block) = self.current else { return self.constant(kind.unwrap_or(Kind::Int), 0) };
        match (op, kind) {
            (Op::Guard(test, reason), _) => {
                let comparison = Comparison { test, left: operands[0], right: operands[1] };
                self.guard(comparison, operands.get(2).copied(), reason, |_| state.expect("a guard has a state"));
                Value::NONE
            }
            (Op::Load(access), _) => self.add_load(access, operands, state),
            (_, Some(kind)) if op.effect() == Effect::Pure => {
                self.fold(op, kind, operands).unwrap_or_else(|| self.number(block, op, kind, operands))
            }
            _ => {
                let value = self.append(op, kind, operands, state);
                self.note_effects(op, operands);
                if let Op::NewArray(..) = op {
                    let zero = self.int(0);
                    self.learn(Comparison::new(Condition::Ge, operands[0], zero));
                }
                self.current = self.current.filter(|_| !op.is_terminator());
                value
            }
        }
    }

    fn append(&mut self, op: Op, kind: Option<Kind>, operands: &[Value], state: Option<StateId>) -> Value {
        let block = self.current.expect("the code is reached");
        let value = self.function.create(block, op, kind, operands, state);
        self.function[block].body.push(value);
        value
    }

    /// Reuses an equal instruction that dominates this one.
    fn number(&mut self, block: Block, op: Op, kind: Kind, operands: &[Value]) -> Value {
        if operands.len() > 2 {
            return self.append(op, Some(kind), operands, None);
        }
        let key = (op, Some(kind), [0, 1].map(|index| operands.get(index).copied().unwrap_or(Value::NONE)));
        let latest = self.numbering.get(&key).copied();
        let mut equals =
            std::iter::successors(latest, |value| self.earlier_equals.get(value).copied()).take(NUMBERING_DEPTH);
        if let Some(equal) = equals.find(|&equal| self.function.dominates(self.function[equal].block, block)) {
            return equal;
        }
        let value = self.append(op, Some(kind), operands, None);
        self.earlier_equals.extend(self.numbering.insert(key, value).map(|earlier| (value, earlier)));
        value
    }

    /// Deoptimises unless the comparison holds, or `excuse` is null. The state is made only if it is needed.
    pub fn guard(
        &mut self,
        comparison: Comparison,
        excuse: Option<Value>,
        reason: Reason,
        state: impl FnOnce(&mut Function) -> StateId,
    ) {
        let Some(comparison) = self.open_check(comparison, excuse) else { return };
        let state = Some(state(&mut self.function));
        match comparison {
            (Decision::Open(comparison), excuse) => {
                let operands: Operands = [comparison.left, comparison.right].into_iter().chain(excuse).collect();
                self.append(Op::Guard(comparison.test, reason), None, &operands, state);
                if excuse.is_some() { self.learn_unless_null(comparison) } else { self.learn(comparison) }
            }
            _ => _ = self.add(Op::Deoptimize(reason), None, &[], state),
        }
    }

    /// What is left of a check that `excuse` passes if it is null, unless that is nothing.
    pub fn open_check(&mut self, comparison: Comparison, excuse: Option<Value>) -> Option<(Decision, Option<Value>)> {
        let excuse = excuse.filter(|&excuse| !self.is_non_null(excuse));
        match (self.decide(comparison), excuse) {
            _ if !self.is_reached() => None,
            (Decision::Known(true), _) => None,
            (decision, None) => Some((decision, None)),
            (Decision::Known(false), Some(excuse)) => {
                let is_null = self.is_non_null_test(excuse).negated();
                self.open_check(is_null, None)
            }
            (Decision::Open(open), Some(excuse)) => {
                let is_moot = open == self.is_non_null_test(excuse) || self.function.constant(excuse).is_some();
                (!is_moot).then_some((Decision::Open(open), Some(excuse)))
            }
        }
    }

    pub fn suspend(&mut self) -> Option<Edge> {
        Some(Edge { block: self.current.take()?, memory: std::mem::take(&mut self.memory) })
    }

    pub fn resume(&mut self, edge: Edge) {
        debug_assert!(self.current.is_none());
        (self.current, self.memory) = (Some(edge.block), edge.memory);
    }

    /// Ends the block with an instruction that has a successor for each probability.
    fn fork(&mut self, op: Op, operands: &[Value], probabilities: &[f32]) -> SmallVec<[Edge; 2]> {
        self.append(op, None, operands, None);
        let Edge { block: from, memory } = self.suspend().expect("the code is reached");
        let memories = std::iter::repeat_n(memory, probabilities.len());
        let edges = probabilities.iter().zip(memories).map(|(&probability, memory)| {
            let block = self.function.add_block(&[from], probability);
            self.function[from].successors.push(block);
            Edge { block, memory }
        });
        edges.collect()
    }

    /// Gives the ways on if the comparison holds and if it does not, as far as they can be taken.
    pub fn branch(&mut self, comparison: Comparison, probability: f32) -> [Option<Edge>; 2] {
        let open = match self.decide(comparison) {
            _ if !self.is_reached() => return [None, None],
            Decision::Known(true) => return [self.suspend(), None],
            Decision::Known(false) => return [None, self.suspend()],
            Decision::Open(open) => open,
        };
        let mut edges =
            self.fork(Op::Branch(open.test), &[open.left, open.right], &[probability, 1.0 - probability]).into_iter();
        [open, open.negated()].map(|holding| {
            self.resume(edges.next()?);
            self.learn(holding);
            self.suspend()
        })
    }

    /// Gives a way on for each probability, as far as it can be taken. The first is the default.
    pub fn switch(&mut self, key: Value, table: SwitchTable, probabilities: &[f32]) -> Vec<Option<Edge>> {
        let mut edges: Vec<_> = probabilities.iter().map(|_| None).collect();
        match (self.function.constant(key), table.as_slice()) {
            _ if !self.is_reached() => {}
            (Some(key), _) => {
                let case = table.iter().find(|case| i64::from(case.0) == key);
                edges[case.map_or(0, |case| case.1 as usize)] = self.suspend();
            }
            (_, []) => edges[0] = self.suspend(),
            (_, &[(only, successor)]) if successor != 0 => {
                let only = self.int(only.into());
                let [equal, other] =
                    self.branch(Comparison::new(Condition::Eq, key, only), probabilities[successor as usize]);
                (edges[successor as usize], edges[0]) = (equal, other);
            }
            _ => {
                self.function.switches.push(table);
                let op = Op::Switch(self.function.switches.len() as u32 - 1);
                edges = self.fork(op, &[key], probabilities).into_iter().map(Some).collect();
            }
        }
        edges
    }

    /// After a call: gives the ways on if it returns and if it throws.
    pub fn catch(&mut self, probability: f32) -> [Option<Edge>; 2] {
        if !self.is_reached() {
            return [None, None];
        }
        let mut edges = self.fork(Op::Catch, &[], &[1.0 - probability, probability]).into_iter();
        [edges.next(), edges.next()]
    }

    fn jump(&mut self, from: Block, to: Block) {
        let jump = self.function.create(from, Op::Jump, None, &[], None);
        self.function[from].body.push(jump);
        self.function[from].successors.push(to);
    }

    /// Goes on where the edges meet. Calls of [`Self::phi`] come next, with operands in the same order.
    pub fn merge(&mut self, edges: impl IntoIterator<Item = Edge>) {
        let mut edges = edges.into_iter();
        let Some(mut merged) = edges.next() else { return };
        let mut predecessors = SmallVec::<[Block; 4]>::from_slice(&[merged.block]);
        for edge in edges {
            predecessors.push(edge.block);
            merged.memory.intersect(&edge.memory);
        }
        if predecessors.len() > 1 {
            merged.block = self.function.add_block(&predecessors, 1.0);
            predecessors.iter().for_each(|&from| self.jump(from, merged.block));
        }
        self.resume(merged);
    }

    pub fn phi(&mut self, operands: &[Value]) -> Value {
        if operands.iter().all(|&operand| operand == operands[0]) {
            return operands[0];
        }
        let phi = self.append(Op::Phi, self.function[operands[0]].kind, operands, None);
        self.learn_from_operands(phi);
        phi
    }

    /// Merges edges that each bring a value, if they bring any.
    pub fn merge_values(&mut self, arrivals: impl IntoIterator<Item = (Option<Edge>, Value)>) -> Option<Value> {
        let reached = arrivals.into_iter().filter_map(|(edge, value)| Some((edge?, value)));
        let (edges, values): (SmallVec<[Edge; 2]>, Operands) = reached.unzip();
        self.merge(edges);
        (!values.is_empty()).then(|| self.phi(&values))
    }

    /// Goes on in the header of a new loop. Calls of [`Self::loop_phi`] come next.
    pub fn open_loop(&mut self) -> Option<Block> {
        let entry = self.current?;
        let header = self.function.add_block(&[entry], 1.0);
        self.jump(entry, header);
        self.current = Some(header);
        self.memory.forget_variables();
        Some(header)
    }

    pub fn loop_phi(&mut self, initial: Value) -> Value {
        self.append(Op::Phi, self.function[initial].kind, &[initial], None)
    }

    /// Jumps back, with a value for each of the header's phis.
    pub fn close_loop(&mut self, header: Block, values: impl IntoIterator<Item = Value>) {
        let Some(latch) = self.current.take() else { return };
        self.jump(latch, header);
        self.function[header].predecessors.push(latch);
        for (index, value) in values.into_iter().enumerate() {
            let phi = self.function[header].body[index];
            self.function[phi].operands.push(value);
        }
    }

    pub fn finish(mut self) -> Function {
        // A loop that never goes round is none.
        for block in self.function.block_ids() {
            if !self.function.is_loop_header(block) {
                let (blocks, instructions) = (&mut self.function.blocks, &self.function.instructions);
                blocks[block.index()]
                    .body
                    .retain(|value| !matches!(instructions[value.index()].op, Op::Poll(Poll::Loop { .. })));
            }
        }
        self.function.clean();
        self.function
    }
}
