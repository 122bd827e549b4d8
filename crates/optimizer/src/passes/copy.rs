//! Writing a function anew through an [`Emitter`], which is how a pass changes control flow.

use smallvec::SmallVec;

use crate::emit::{Comparison, Edge, Emitter};
use crate::ir::*;
use crate::knowledge::Knowledge;

/// A way into a block of the old function, with a new value for each of its phis.
pub struct Arrival {
    pub edge: Edge,
    pub inputs: Operands,
}

pub struct Copier<'a, 'k, 'v> {
    pub old: &'a Function,
    pub emit: Emitter<'k, 'v>,
    /// What each old value and state has become.
    pub values: Vec<Value>,
    pub states: Vec<Option<StateId>>,
}

impl<'a, 'k, 'v> Copier<'a, 'k, 'v> {
    pub fn new(old: &'a Function, vm: &'k mut Knowledge<'v>) -> Self {
        let (values, states) = (vec![Value::NONE; old.instructions.len()], vec![None; old.states.len()]);
        Copier { old, emit: Emitter::new(vm, old.instructions.len()), values, states }
    }

    #[inline]
    pub fn value(&mut self, old: Value) -> Value {
        if self.values[old.index()] == Value::NONE {
            self.values[old.index()] = match self.old[old].op {
                Op::Virtual => self.emit.function.create(Block::ENTRY, Op::Virtual, self.old[old].kind, &[], None),
                op if op.is_constant() => self.emit.floating(op, self.old.kind(old)),
                _ => unreachable!("{old:?} is used before it is copied"),
            };
        }
        self.values[old.index()]
    }

    pub fn operands(&mut self, old: Value) -> Operands {
        self.old[old].operands.iter().map(|&operand| self.value(operand)).collect()
    }

    pub fn state(&mut self, old: StateId) -> StateId {
        if let Some(new) = self.states[old.index()] {
            return new;
        }
        let (State { mut scope, parent, .. }, entries) = (self.old[old].clone(), self.old.entries(old));
        if let Scope::Object { identity, .. } = &mut scope {
            *identity = self.value(*identity);
        }
        let parent = parent.map(|parent| self.state(parent));
        let entries: SmallVec<[Entry; 16]> =
            entries.iter().map(|&entry| Entry { value: self.value(entry.value), ..entry }).collect();
        *self.states[old.index()].insert(self.emit.function.add_state(scope, parent, entries))
    }

    /// Copies any instruction but a phi or one that has successors.
    pub fn instruction(&mut self, old: Value) {
        let (instruction, operands) = (&self.old[old], self.operands(old));
        if self.emit.is_reached() && !self.is_idle_guard(instruction.op, &operands) {
            let state = instruction.state.map(|state| self.state(state));
            self.values[old.index()] = self.emit.add(instruction.op, instruction.kind, &operands, state);
        }
    }

    /// Spares the copying of its state.
    pub fn is_idle_guard(&mut self, op: Op, operands: &[Value]) -> bool {
        let Op::Guard(test, _) = op else { return false };
        self.emit
            .open_check(Comparison { test, left: operands[0], right: operands[1] }, operands.get(2).copied())
            .is_none()
    }

    /// The instructions between a block's phis and a terminator that has successors.
    pub fn straight_part(&self, block: Block) -> &'a [Value] {
        let data = &self.old[block];
        &data.body[self.old.phis(block).len()..data.body.len() - usize::from(!data.successors.is_empty())]
    }

    /// What the jump that ends a block passes to its target's phis.
    pub fn phi_inputs(&mut self, from: Block) -> Operands {
        let (old, to) = (self.old, self.old[from].successors[0]);
        let index = old.predecessor_index(to, from);
        old.phis(to).iter().map(|&phi| self.value(old.operand(phi, index))).collect()
    }

    /// Copies a terminator other than a jump, with these operands, and gives a way on for each successor.
    pub fn fork(&mut self, block: Block, operands: &[Value]) -> SmallVec<[Option<Edge>; 2]> {
        let old = self.old;
        let probability = |index: usize| old[old[block].successors[index]].probability;
        match old[old.terminator(block)].op {
            Op::Branch(test) => {
                self.emit.branch(Comparison { test, left: operands[0], right: operands[1] }, probability(0)).into()
            }
            Op::Switch(table) => {
                let probabilities: Vec<_> = (0..old[block].successors.len()).map(probability).collect();
                self.emit.switch(operands[0], old.switches[table as usize].clone(), &probabilities).into()
            }
            Op::Catch => self.emit.catch(probability(1)).into(),
            op => unreachable!("{op:?} does not fork"),
        }
    }

    /// Goes on in the copy of a block that is no loop header.
    pub fn merge(&mut self, block: Block, arrivals: impl IntoIterator<Item = Arrival>) {
        let (edges, inputs): (SmallVec<[_; 2]>, SmallVec<[_; 2]>) =
            arrivals.into_iter().map(|arrival| (arrival.edge, arrival.inputs)).unzip();
        self.emit.merge(edges);
        for (index, &phi) in self.old.phis(block).iter().enumerate().filter(|_| !inputs.is_empty()) {
            self.values[phi.index()] = self.emit.phi(&inputs.iter().map(|inputs| inputs[index]).collect::<Operands>());
        }
    }

    /// Goes on in the copy of a loop header, and gives that.
    pub fn open_loop(&mut self, header: Block, Arrival { edge, inputs }: Arrival) -> Block {
        self.emit.resume(edge);
        let copy = self.emit.open_loop().expect("the loop is reached");
        for (&phi, input) in self.old.phis(header).iter().zip(inputs) {
            self.values[phi.index()] = self.emit.loop_phi(input);
        }
        copy
    }
}
