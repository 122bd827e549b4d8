//! Checking the invariants of a function.

use vibe_classfile::Kind;

use super::{Block, Function, Op, Scope, Value};

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

impl Function {
    pub fn verify(&self) -> Result<(), String> {
        let mut positions = vec![None; self.instructions.len()];
        for block in self.block_ids() {
            self.verify_edges(block)?;
            for (position, &value) in self[block].body.iter().enumerate() {
                require!(positions[value.index()].replace(position).is_none(), "{value:?} is placed twice");
                require!(self[value].block == block, "{value:?} does not know that it is in {block:?}");
                let is_last = position + 1 == self[block].body.len();
                require!(self[value].op.is_terminator() == is_last, "{value:?} is out of place");
            }
        }
        self.placed().try_for_each(|value| self.verify_uses(value, &positions).and(self.verify_kinds(value)))
    }

    fn verify_edges(&self, block: Block) -> Result<(), String> {
        let (data, is_header) = (&self[block], self.is_loop_header(block));
        require!(!data.body.is_empty(), "{block:?} is empty");
        require!(data.predecessors.is_empty() == (block == Block::ENTRY), "{block:?} is not reached");
        for &successor in &data.successors {
            require!(self[successor].predecessors.contains(&block), "{successor:?} does not know {block:?}");
        }
        for (index, &predecessor) in data.predecessors.iter().enumerate() {
            let successors = &self[predecessor].successors;
            require!(successors.contains(&block), "{predecessor:?} does not lead to {block:?}");
            require!(data.predecessors.len() == 1 || successors.len() == 1, "the edge to {block:?} is critical");
            let is_back_edge = is_header && index == 1 && self.dominates(block, predecessor);
            require!(predecessor < block || is_back_edge, "the edge from {predecessor:?} to {block:?} goes back");
            require!(self.dominates(data.dominator, predecessor), "{block:?} has the wrong dominator");
        }
        Ok(())
    }

    fn verify_uses(&self, user: Value, positions: &[Option<usize>]) -> Result<(), String> {
        let (instruction, block) = (&self[user], self[user].block);
        let is_available = |value: Value, block: Block, before: Option<usize>| {
            self[value].op.is_constant()
                || positions[value.index()].is_some_and(|position| match before {
                    Some(before) if self[value].block == block => position < before,
                    _ => self.dominates(self[value].block, block),
                })
        };
        if instruction.op == Op::Phi {
            let predecessors = &self[block].predecessors;
            require!(self.phis(block).contains(&user), "{user:?} comes too late");
            require!(instruction.operands.len() == predecessors.len(), "{user:?} has the wrong number of operands");
            let mut inputs = instruction.operands.iter().zip(predecessors);
            require!(inputs.all(|(&input, &from)| is_available(input, from, None)), "{user:?} lacks an operand");
            return Ok(());
        }
        let states = self.chain(instruction.state);
        let describes = |value: Value| {
            states.clone().any(|state| matches!(self[state].scope, Scope::Object { identity, .. } if identity == value))
        };
        let in_states = states.clone().flat_map(|state| self.entries(state)).map(|entry| entry.value);
        for value in instruction.operands.iter().copied().chain(in_states.filter(|&value| !describes(value))) {
            require!(is_available(value, block, positions[user.index()]), "{value:?} is not available to {user:?}");
        }
        Ok(())
    }

    fn verify_kinds(&self, value: Value) -> Result<(), String> {
        let instruction = &self[value];
        let kinds: Vec<Option<Kind>> = instruction.operands.iter().map(|&operand| self[operand].kind).collect();
        let all_are = |kind: Option<Kind>, kinds: &[Option<Kind>]| kinds.iter().all(|&other| other == kind);
        let fits = match instruction.op {
            Op::Binary(op) if op.is_shift() => kinds == [instruction.kind, Some(Kind::Int)],
            Op::Binary(_) | Op::Phi | Op::MultiplyAdd => all_are(instruction.kind, &kinds),
            Op::Select(_) => kinds[0] == kinds[1] && all_are(instruction.kind, &kinds[2..]),
            Op::Branch(test) | Op::Guard(test, _) | Op::SetIf(test) => {
                kinds[0] == kinds[1] && test.if_unordered.is_some() == kinds[0].is_some_and(Kind::is_floating)
            }
            Op::Load(access) => instruction.kind == Some(access.kind.widened()),
            Op::Store(access) => kinds.last() == Some(&Some(access.kind.widened())),
            _ => true,
        };
        require!(fits && !kinds.contains(&None), "{value:?} has operands of the wrong kind");
        Ok(())
    }
}
