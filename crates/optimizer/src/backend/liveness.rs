//! Which values are live at the start of each block, and how far it is to where each next needs a register.
//!
//! Distances count instructions, but a call, an unlikely branch and the exit of a loop count for far more
//! (Braun and Hack, 2009). Constants are never live from one block to the next.

use crate::ir::loops::Loops;
use crate::ir::{Block, Function, Op, Value};

pub type Distance = u32;

pub const UNLIKELY: Distance = 200;
pub const CALL: Distance = 1000;
pub const LOOP_EXIT: Distance = 100_000;
/// For a value that only states need, which can find it anywhere.
pub const NEVER: Distance = 1 << 30;

const UNLIKELY_BELOW: f32 = 0.1;

pub fn length_of(op: Op) -> Distance {
    if op.is_call() { CALL } else { 1 }
}

/// A map from values to their least distance, which is quick to empty.
pub struct Distances {
    pub entries: Vec<(Value, Distance)>,
    positions: Vec<u32>,
}

impl Distances {
    pub fn new(function: &Function) -> Distances {
        Distances { entries: Vec::new(), positions: vec![0; function.instructions.len()] }
    }

    #[inline]
    fn add(&mut self, value: Value, distance: Distance) {
        match self.entries.get_mut(self.positions[value.index()] as usize) {
            Some(entry) if entry.0 == value => entry.1 = entry.1.min(distance),
            _ => {
                self.positions[value.index()] = self.entries.len() as u32;
                self.entries.push((value, distance.min(NEVER)));
            }
        }
    }
}

pub struct Liveness {
    /// With the block's own phis.
    at_start: Vec<Vec<(Value, Distance)>>,
}

impl Liveness {
    pub fn of(function: &Function, loops: &Loops) -> Liveness {
        // Only loops are visited again, so the first round must see what a back edge gives to phis.
        let phis = |block| function.phis(block).iter().map(|&phi| (phi, NEVER)).collect();
        let seed = |block| if function.is_loop_header(block) { phis(block) } else { Vec::new() };
        let mut liveness = Liveness { at_start: function.block_ids().map(seed).collect() };
        let (mut live, mut seen_in) = (Distances::new(function), vec![None; function.states.len()]);
        let mut has_grown = false;
        for round in 0.. {
            for block in function.block_ids().rev().filter(|&block| round == 0 || loops.innermost(block).is_some()) {
                liveness.at_end(function, loops, block, &mut live);
                let is_inherited = |value: Value| function[value].block != block || function[value].op == Op::Phi;
                let mut length = 0;
                let uses = std::mem::take(&mut liveness.at_start[block.index()]);
                let beyond = live.entries.len();
                let whole: Distance = function[block].body.iter().map(|&value| length_of(function[value].op)).sum();
                live.entries[..beyond].iter_mut().for_each(|entry| entry.1 = (entry.1 + whole).min(NEVER));
                // A later round keeps the uses that the first has found.
                uses.iter().for_each(|&(value, distance)| live.add(value, distance));
                for instruction in function[block]
                    .body
                    .iter()
                    .map(|&value| &function[value])
                    .filter(|own| round == 0 && own.op != Op::Phi)
                {
                    instruction.operands.iter().for_each(|&operand| {
                        live.add(operand, if instruction.op == Op::KeepAlive { NEVER } else { length })
                    });
                    for state in function
                        .chain(instruction.state)
                        .take_while(|state| seen_in[state.index()].replace(block) != Some(block))
                    {
                        function.entries(state).iter().for_each(|entry| live.add(entry.value, NEVER));
                    }
                    length += length_of(instruction.op);
                }
                let mut at_start = uses;
                let before = std::mem::take(&mut at_start).len();
                at_start.extend(
                    live.entries.iter().filter(|entry| is_inherited(entry.0) && !function[entry.0].op.is_floating()),
                );
                has_grown |= (round == 0 || at_start.len() > before) && function.is_loop_header(block);
                liveness.at_start[block.index()] = at_start;
            }
            if !std::mem::take(&mut has_grown) {
                break;
            }
        }
        liveness
    }

    pub fn at_start(&self, block: Block) -> &[(Value, Distance)] {
        &self.at_start[block.index()]
    }

    /// Fills `live` with what is needed after a block's terminator, or by the phis that it jumps to.
    pub fn at_end(&self, function: &Function, loops: &Loops, block: Block, live: &mut Distances) {
        live.entries.clear();
        for &successor in &function[block].successors {
            let extra = match loops.innermost(block) {
                Some(number) if !loops.contains(number, successor) => LOOP_EXIT,
                _ if function[successor].probability < UNLIKELY_BELOW => UNLIKELY,
                _ => 0,
            };
            let index = function.predecessor_index(successor, block);
            for &(value, distance) in self.at_start(successor) {
                let is_phi = function[value].block == successor;
                live.add(if is_phi { function.operand(value, index) } else { value }, distance + extra);
            }
        }
    }
}
