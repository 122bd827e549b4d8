//! Does without the objects of the Vector API, whose identity means nothing.
//!
//! A phi of such *boxes* becomes one of vectors. A box becomes virtual, and each use that needs an object gets a new
//! one. Where that cannot be, the box is *pinned*: allocated once, where it was made.

use hashbrown::{HashMap, HashSet};
use vibe_classfile::Kind;
use vibe_contract::jdk::VECTOR_PAYLOAD;
use vibe_contract::object::ARRAY_DATA_OFFSET;
use vibe_masm::{Condition, UnaryOp, VectorOp};

use super::hoist::entry_state;
use crate::Options;
use crate::ir::loops::Loops;
use crate::ir::*;
use crate::knowledge::Knowledge;
use crate::oracle::{ClassKey, Query};

/// A box is pinned if a use that needs an object runs this many times as often.
const MOST_ALLOCATIONS: f32 = 2.0;

type Species = (ClassKey, Boxed);

struct Boxes<'a, 'v> {
    function: &'a mut Function,
    vm: &'a mut Knowledge<'v>,
    /// With the phis that are to become boxes.
    species: HashMap<Value, Species>,
    pinned: HashSet<Value>,
    /// For each instruction, a state from which nothing has been changed before it.
    checkpoints: Vec<Option<StateId>>,
    vectors: HashMap<Value, Value>,
    /// The identities of the arrays of virtual boxes.
    payloads: HashMap<Value, Value>,
}

pub fn dissolve_boxes(function: &mut Function, vm: &mut Knowledge, _: &Options) -> bool {
    let made = function.placed().filter_map(|value| {
        if let Op::Box(class, boxed) = function[value].op { Some((value, (class, boxed))) } else { None }
    });
    let species: HashMap<_, _> = made.collect();
    if species.is_empty() {
        return false;
    }
    let vectors = species.keys().map(|&value| (value, function.operand(value, 0))).collect();
    let (checkpoints, pinned, payloads) = (checkpoints(function), HashSet::new(), HashMap::new());
    let mut boxes = Boxes { function, vm, species, pinned, checkpoints, vectors, payloads };
    boxes.choose_phis();
    boxes.make_phis();
    boxes.function.block_ids().for_each(|block| boxes.rewrite(block));
    boxes.describe_in_states();
    function.clean();
    true
}

fn checkpoints(function: &Function) -> Vec<Option<StateId>> {
    let mut before = vec![None; function.instructions.len()];
    for block in function.block_ids() {
        let mut latest = if let [from] = function[block].predecessors[..] {
            before[function.terminator(from).index()]
        } else {
            None
        };
        for &value in &function[block].body {
            let Instruction { op, state, .. } = function[value];
            before[value.index()] = state.filter(|_| op.can_restart()).or(latest);
            latest = before[value.index()].filter(|_| op.effect() < Effect::Writes);
        }
    }
    before
}

impl Boxes<'_, '_> {
    /// Whether an instruction needs an object for one of its operands.
    fn needs_object(&self, user: Value, index: usize) -> bool {
        let instruction = &self.function[user];
        match instruction.op {
            Op::Unbox(_) | Op::ClassOf | Op::KeepAlive => false,
            Op::Guard(..) if index == 2 => false,
            Op::Guard(..) | Op::Branch(_) | Op::SetIf(_) | Op::Select(_) if index < 2 => {
                self.function.constant(instruction.operands[1 - index]).is_none()
            }
            _ => !self.species.contains_key(&user),
        }
    }

    /// The instruction before which an operand is needed.
    fn site(&self, user: Value, index: usize) -> Value {
        let instruction = &self.function[user];
        if instruction.op == Op::Phi {
            self.function.terminator(self.function[instruction.block].predecessors[index])
        } else {
            user
        }
    }

    /// Whether an operand of a phi is sure to be of a class, or can be checked for that.
    fn can_supply(&mut self, phi: Value, index: usize, class: ClassKey) -> bool {
        let (operand, block) = (self.function.operand(phi, index), self.function[phi].block);
        match (self.species.get(&operand), self.function[operand].op) {
            (Some(species), _) => species.0 == class,
            (_, Op::Object(object)) => self.vm.ask_class(Query::ClassOf(object)) == Some(class),
            (_, op) => {
                !op.is_constant()
                    && index == 0
                    && self.function.is_loop_header(block)
                    && entry_state(self.function, block).is_some()
            }
        }
    }

    /// Starts from all that a box flows into, and drops those that cannot do without objects.
    fn choose_phis(&mut self) {
        let (loops, all) = (Loops::of(self.function), self.function.placed().collect::<Vec<_>>());
        let phis: Vec<Value> = all.iter().copied().filter(|&value| self.function[value].op == Op::Phi).collect();
        let mut count = 0;
        while self.species.len() != std::mem::replace(&mut count, self.species.len()) {
            for &phi in &phis {
                let species = self.function[phi].operands.iter().find_map(|operand| self.species.get(operand).copied());
                self.species.extend(species.map(|species| (phi, species)));
            }
        }
        count = 0;
        while self.species.len() != std::mem::replace(&mut count, self.species.len()) {
            for &user in &all {
                let operands = self.function[user].operands.iter().enumerate();
                for (index, &operand) in operands.filter(|(_, operand)| self.species.contains_key(*operand)) {
                    let site = self.site(user, index);
                    let [used, made] = [site, operand].map(|value| loops.frequency(self.function[value].block));
                    let is_lock = matches!(self.function[user].op, Op::Lock | Op::Unlock);
                    if self.needs_object(user, index)
                        && (is_lock || self.checkpoints[site.index()].is_none() || used > MOST_ALLOCATIONS * made)
                    {
                        self.pinned.insert(operand);
                    }
                }
            }
            for &phi in &phis {
                let Some(&(class, _)) = self.species.get(&phi) else { continue };
                if self.pinned.contains(&phi)
                    || !(0..self.function[phi].operands.len()).all(|index| self.can_supply(phi, index, class))
                {
                    self.species.remove(&phi);
                }
            }
        }
    }

    fn constant(&mut self, op: Op, kind: Kind) -> Value {
        self.function.create(Block::ENTRY, op, Some(kind), &[], None)
    }

    fn insert(
        &mut self,
        before: Value,
        op: Op,
        kind: Option<Kind>,
        operands: &[Value],
        state: Option<StateId>,
    ) -> Value {
        let block = self.function[before].block;
        let value = self.function.create(block, op, kind, operands, state);
        let body = &mut self.function[block].body;
        body.insert(body.iter().rposition(|&other| other == before).expect("it is placed"), value);
        value
    }

    fn make_phis(&mut self) {
        let is_chosen = |phi: &Value| self.species.contains_key(phi);
        let phis: Vec<Value> =
            self.function.block_ids().flat_map(|block| self.function.phis(block)).copied().filter(is_chosen).collect();
        for &phi in &phis {
            let vector = self.insert(phi, Op::Phi, Some(Kind::Double), &[], None);
            self.vectors.insert(phi, vector);
        }
        for phi in phis {
            let operands = (0..self.function[phi].operands.len()).map(|index| self.supply(phi, index)).collect();
            self.function[self.vectors[&phi]].operands = operands;
        }
    }

    /// The vector in an operand of a phi.
    fn supply(&mut self, phi: Value, index: usize) -> Value {
        let (operand, jump, (class, boxed)) =
            (self.function.operand(phi, index), self.site(phi, index), self.species[&phi]);
        if let Some(&vector) = self.vectors.get(&operand) {
            return vector;
        }
        if !self.function[operand].op.is_constant() {
            let state = entry_state(self.function, self.function[phi].block);
            let ids = [
                self.insert(jump, Op::ClassOf, Some(Kind::Int), &[operand], None),
                self.constant(Op::Symbol(Symbol::ClassId(class)), Kind::Int),
            ];
            self.insert(jump, Op::Guard(Condition::Eq.into(), Reason::Hoisted), None, &ids, state);
        }
        self.insert(jump, Op::Unbox(boxed), Some(Kind::Double), &[operand], None)
    }

    fn rewrite(&mut self, block: Block) {
        for user in self.function[block].body.clone() {
            for (index, operand) in self.function[user].operands.clone().into_iter().enumerate() {
                if !self.species.contains_key(&operand) || self.species.contains_key(&user) {
                    continue;
                }
                if !self.needs_object(user, index) {
                    self.answer(user, index, operand);
                } else if !self.pinned.contains(&operand) {
                    let site = self.site(user, index);
                    self.function[user].operands[index] = self.allocate(operand, site, self.checkpoints[site.index()]);
                }
            }
        }
        let instructions = &self.function.instructions;
        self.function.blocks[block.index()].body.retain(|value| !instructions[value.index()].op.is_constant());
    }

    /// Changes an instruction that asks of a box what is known without the object.
    fn answer(&mut self, user: Value, index: usize, operand: Value) {
        let (class, boxed) = self.species[&operand];
        match self.function[user].op {
            Op::Unbox(_) => {
                self.function[user].replace(Op::Vector(VectorOp::Slice(0), boxed.shape), &[self.vectors[&operand]])
            }
            Op::ClassOf => self.function[user].replace(Op::Symbol(Symbol::ClassId(class)), &[]),
            Op::KeepAlive => self.function[user].operands.clear(),
            Op::Guard(..) if index == 2 => _ = self.function[user].operands.pop(),
            _ => {
                let different = [1, 0].map(|bits| self.constant(Op::Const(bits), Kind::Int));
                self.function[user].operands[..2].copy_from_slice(&different);
            }
        }
    }

    fn array_class(&mut self, boxed: Boxed) -> ClassKey {
        self.vm.ask_class(Query::PrimitiveArray(boxed.payload().kind)).expect("the VM has these from the start")
    }

    fn allocate(&mut self, value: Value, before: Value, state: Option<StateId>) -> Value {
        let ((class, boxed), mut vector) = (self.species[&value], self.vectors[&value]);
        let (payload, arrays) = (boxed.payload(), self.array_class(boxed));
        let narrowing = (boxed.shape.lane_bytes() > 1).then_some(VectorOp::Convert(boxed.shape.kind));
        for op in narrowing.into_iter().chain([VectorOp::Unary(UnaryOp::Negate)]).filter(|_| boxed.is_mask) {
            vector = self.insert(before, Op::Vector(op, payload), Some(Kind::Double), &[vector], None);
        }
        let [length, start] = [payload.lanes.into(), 0].map(|bits| self.constant(Op::Const(bits), Kind::Int));
        let array = self.insert(before, Op::NewArray(arrays, payload.kind), Some(Kind::Reference), &[length], state);
        self.insert(before, Op::StoreVector(Place::Element, payload), None, &[array, start, vector], None);
        let object = self.insert(before, Op::New(class), Some(Kind::Reference), &[], state);
        let field = Access::plain(Place::InObject(VECTOR_PAYLOAD as u32), Kind::Reference);
        self.insert(before, Op::Store(field), None, &[object, array], None);
        self.insert(before, Op::Publish, None, &[object], None);
        object
    }

    /// Makes the boxes virtual or real, and describes the virtual ones in the states that name them.
    fn describe_in_states(&mut self) {
        let boxes: Vec<Value> = self.function.placed().filter(|value| self.species.contains_key(value)).collect();
        let mut reals = HashMap::new();
        for &value in &boxes {
            if self.pinned.contains(&value) {
                reals.insert(value, self.allocate(value, value, self.function[value].state));
            } else {
                let payload = self.constant(Op::Virtual, Kind::Reference);
                self.payloads.insert(value, payload);
            }
        }
        self.function.remove_where(|value, _| self.species.contains_key(&value));
        boxes.iter().for_each(|&value| self.function[value].replace(Op::Virtual, &[]));
        self.function.replace_uses(|value| reals.get(&value).copied().unwrap_or(value));
        let mut described = HashMap::new();
        for user in self.function.placed().collect::<Vec<_>>() {
            let state = self.function[user].state;
            self.function[user].state =
                state.map(|state| *described.entry(state).or_insert_with(|| self.with_boxes(state)));
        }
    }

    fn with_boxes(&mut self, frames: StateId) -> StateId {
        let named =
            self.function.chain(Some(frames)).flat_map(|state| self.function.entries(state)).map(|entry| entry.value);
        let mut named: Vec<Value> = named.filter(|value| self.payloads.contains_key(value)).collect();
        named.sort_unstable();
        named.dedup();
        named.into_iter().fold(frames, |parent, identity| {
            let ((class, boxed), value, array) =
                (self.species[&identity], self.vectors[&identity], self.payloads[&identity]);
            let (kind, step) = if boxed.is_mask { (Kind::Boolean, 1) } else { (Kind::Long, 8) };
            let offsets = (0..boxed.payload().bytes() as u16).step_by(step);
            let elements = offsets.map(|offset| Entry { position: ARRAY_DATA_OFFSET as u16 + offset, kind, value });
            let scope =
                Scope::Object { identity: array, class: self.array_class(boxed), length: boxed.shape.lanes, locks: 0 };
            let parent = self.function.add_state(scope, Some(parent), elements);
            let field = Entry { position: VECTOR_PAYLOAD as u16, kind: Kind::Reference, value: array };
            self.function.add_state(Scope::Object { identity, class, length: 0, locks: 0 }, Some(parent), [field])
        })
    }
}
