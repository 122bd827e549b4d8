//! The intermediate representation: SSA values in a control-flow graph.
//!
//! Invariants, which [`Function::verify`] checks: a block's number is higher than those of its predecessors, but for a
//! loop's header, which has two: first the way in, and then the one back edge. A block with several predecessors is
//! reached only by jumps.

mod clean;
pub mod loops;
mod op;
mod print;
mod verify;

use std::ops::{Index, IndexMut, Range};

pub use op::*;
use smallvec::SmallVec;
use vibe_classfile::Kind;
use vibe_masm::VectorOp;

use crate::oracle::{ClassKey, MethodKey};

macro_rules! ids {
    ($($id:ident $prefix:literal in $table:ident: $data:ty;)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(pub u32);

        impl $id {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Debug for $id {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }

        impl Index<$id> for Function {
            type Output = $data;

            #[inline]
            fn index(&self, id: $id) -> &$data {
                &self.$table[id.index()]
            }
        }

        impl IndexMut<$id> for Function {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $data {
                &mut self.$table[id.index()]
            }
        }
    )*};
}

ids! {
    Value "v" in instructions: Instruction;
    Block "b" in blocks: BlockData;
    StateId "s" in states: State;
}

impl Value {
    /// Marks an empty place in a table.
    pub const NONE: Value = Value(u32::MAX);
}

impl Block {
    pub const ENTRY: Block = Block(0);
}

pub type Operands = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    /// That of the result, which is never narrower than `int`.
    pub kind: Option<Kind>,
    pub operands: Operands,
    pub state: Option<StateId>,
    /// The entry, for a constant.
    pub block: Block,
}

impl Instruction {
    /// Turns it into another of the same kind, which has no state.
    pub fn replace(&mut self, op: Op, operands: &[Value]) {
        (self.op, self.operands, self.state) = (op, operands.into(), None);
        if op.is_floating() {
            self.block = Block::ENTRY;
        }
    }
}

#[derive(Clone, Debug)]
pub struct BlockData {
    /// Phis first, and a terminator last.
    pub body: Vec<Value>,
    pub predecessors: SmallVec<[Block; 2]>,
    pub successors: SmallVec<[Block; 2]>,
    /// How likely a sole predecessor is to come here.
    pub probability: f32,
    pub dominator: Block,
    depth: u32,
    /// A dominator further up, chosen so that any other is a logarithmic number of steps away.
    leap: Block,
}

/// A link in the description of what baseline frames would hold. Objects come first, then frames from the innermost.
#[derive(Clone, Debug)]
pub struct State {
    pub scope: Scope,
    pub parent: Option<StateId>,
    entries: Range<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// An entry's position is a slot of the method's [`Frame`](vibe_baseline::layout::Frame), or [`Entry::LOCK`].
    /// A frame that has another inside it is in a call.
    Frame { method: MethodKey, bci: u16 },
    /// An entry's position is its offset in the object. All else is zero.
    Object { identity: Value, class: ClassKey, length: u8, locks: u8 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub position: u16,
    pub kind: Kind,
    pub value: Value,
}

impl Entry {
    /// The object that a synchronized method holds.
    pub const LOCK: u16 = u16::MAX;
}

/// Ascending keys, each with the number of a successor.
pub type SwitchTable = Vec<(i32, u32)>;

#[derive(Clone, Default)]
pub struct Function {
    pub instructions: Vec<Instruction>,
    pub blocks: Vec<BlockData>,
    pub states: Vec<State>,
    pub switches: Vec<SwitchTable>,
    entries: Vec<Entry>,
}

impl Function {
    /// With room for about this many instructions.
    pub fn with_capacity(instructions: usize) -> Function {
        Function {
            instructions: Vec::with_capacity(instructions),
            blocks: Vec::with_capacity(instructions / 4),
            states: Vec::with_capacity(instructions / 2),
            switches: Vec::new(),
            entries: Vec::with_capacity(2 * instructions),
        }
    }

    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len() as u32).map(Block)
    }

    /// All instructions that are in a block.
    pub fn placed(&self) -> impl DoubleEndedIterator<Item = Value> {
        self.blocks.iter().flat_map(|block| block.body.iter().copied())
    }

    /// Makes an instruction, for the caller to put in the block's body.
    pub fn create(
        &mut self,
        block: Block,
        op: Op,
        kind: Option<Kind>,
        operands: &[Value],
        state: Option<StateId>,
    ) -> Value {
        self.instructions.push(Instruction { op, kind, operands: Operands::from_slice(operands), state, block });
        Value(self.instructions.len() as u32 - 1)
    }

    /// Its predecessors' own successors are the caller's to add.
    pub fn add_block(&mut self, predecessors: &[Block], probability: f32) -> Block {
        let block = Block(self.blocks.len() as u32);
        let dominator = predecessors.iter().copied().reduce(|one, other| self.common_dominator(one, other));
        let (depth, leap) = dominator.map_or((0, block), |dominator| {
            let (first, second) = (self[dominator].leap, self[self[dominator].leap].leap);
            let are_equal_leaps = self[dominator].depth - self[first].depth == self[first].depth - self[second].depth;
            (self[dominator].depth + 1, if are_equal_leaps { second } else { dominator })
        });
        self.blocks.push(BlockData {
            body: Vec::new(),
            predecessors: predecessors.into(),
            successors: SmallVec::new(),
            probability,
            dominator: dominator.unwrap_or(block),
            depth,
            leap,
        });
        block
    }

    #[inline]
    pub fn dominates(&self, above: Block, mut below: Block) -> bool {
        while below > above {
            let data = &self[below];
            below = if data.leap >= above { data.leap } else { data.dominator };
        }
        below == above
    }

    fn common_dominator(&self, mut one: Block, mut other: Block) -> Block {
        while one != other {
            if one > other { one = self[one].dominator } else { other = self[other].dominator }
        }
        one
    }

    pub fn is_loop_header(&self, block: Block) -> bool {
        self[block].predecessors.last().is_some_and(|&last| last >= block)
    }

    pub fn terminator(&self, block: Block) -> Value {
        *self[block].body.last().expect("a block ends in a terminator")
    }

    pub fn phis(&self, block: Block) -> &[Value] {
        let body = &self[block].body;
        &body[..body.iter().take_while(|&&value| self[value].op == Op::Phi).count()]
    }

    /// Which of a block's predecessors another is, and so which operand of its phis it supplies.
    pub fn predecessor_index(&self, block: Block, predecessor: Block) -> usize {
        self[block].predecessors.iter().position(|&other| other == predecessor).expect("an edge")
    }

    #[inline]
    pub fn kind(&self, value: Value) -> Kind {
        self[value].kind.expect("an operand has a kind")
    }

    #[inline]
    pub fn operand(&self, value: Value, index: usize) -> Value {
        self[value].operands[index]
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<i64> {
        if let Op::Const(bits) = self[value].op { Some(bits) } else { None }
    }

    /// `None` for a scalar.
    pub fn vector_bytes(&self, mut value: Value) -> Option<u32> {
        while self[value].op == Op::Phi && self[value].kind == Some(Kind::Double) {
            value = self.operand(value, 0);
        }
        match self[value].op {
            Op::Vector(VectorOp::First | VectorOp::MaskBits, _) => None,
            Op::Vector(_, shape) | Op::LoadVector(_, shape) | Op::Unbox(Boxed { shape, .. }) => Some(shape.bytes()),
            _ => None,
        }
    }

    /// The left operand and the constant right one, if the value is this operation on such.
    pub fn with_constant(&self, value: Value, op: vibe_masm::BinaryOp) -> Option<(Value, i64)> {
        let operands = Some(&self[value].operands).filter(|_| self[value].op == Op::Binary(op))?;
        Some((operands[0], self.constant(operands[1])?))
    }

    pub fn add_state(
        &mut self,
        scope: Scope,
        parent: Option<StateId>,
        entries: impl IntoIterator<Item = Entry>,
    ) -> StateId {
        let start = self.entries.len() as u32;
        self.entries.extend(entries);
        self.states.push(State { scope, parent, entries: start..self.entries.len() as u32 });
        StateId(self.states.len() as u32 - 1)
    }

    #[inline]
    pub fn entries(&self, state: StateId) -> &[Entry] {
        let range = &self[state].entries;
        &self.entries[range.start as usize..range.end as usize]
    }

    /// A state and its parents.
    #[inline]
    pub fn chain(&self, state: Option<StateId>) -> impl Iterator<Item = StateId> + Clone {
        std::iter::successors(state, |&state| self[state].parent)
    }
}
