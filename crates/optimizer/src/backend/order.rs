//! The order of the blocks in the code: likely successors next, loops together, and rare blocks last.
//!
//! Each block comes after one of its predecessors, the likeliest where that can be, and so after its dominators.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::ir::loops::Loops;
use crate::ir::{Block, Function};

/// A block is rare if it runs this much less often than the header of its loop, or than the entry.
const RARE: f32 = 0.02;
/// A block waits for a predecessor that brings it this share of its frequency.
const WORTH_WAITING: f32 = 0.3;

pub fn lay_out(function: &Function, loops: &Loops) -> Vec<Block> {
    let mut is_rare = vec![false; function.blocks.len()];
    for block in function.block_ids().skip(1) {
        let reference = loops.innermost(block).map_or(Block::ENTRY, |number| loops.all[number].header);
        let dominator = function[block].dominator;
        let is_entered_rarely = is_rare[dominator.index()] && loops.frequency(block) < 1.0;
        is_rare[block.index()] = is_entered_rarely || loops.frequency(block) < RARE * loops.frequency(reference);
    }
    let mut is_placed = vec![false; function.blocks.len()];
    // The first in the deepest loop that has been entered, rare ones apart.
    let mut waiting = BinaryHeap::from([(true, 0, Reverse(Block::ENTRY))]);
    let depth = |block: Block| loops.around(block).count() - usize::from(function.is_loop_header(block));
    let mut order = Vec::with_capacity(function.blocks.len());
    while let Some((_, _, Reverse(first))) = waiting.pop() {
        let mut next = Some(first).filter(|first| !is_placed[first.index()]);
        while let Some(block) = next {
            is_placed[block.index()] = true;
            order.push(block);
            let successors =
                function[block].successors.iter().copied().filter(|successor| !is_placed[successor.index()]);
            let is_ready = |successor: Block| {
                let is_awaited = |&other: &Block| {
                    other < successor
                        && !is_placed[other.index()]
                        && !is_rare[other.index()]
                        && loops.frequency(other) > WORTH_WAITING * loops.frequency(successor)
                };
                is_rare[successor.index()] <= is_rare[block.index()]
                    && (depth(successor) >= loops.around(block).count() || is_rare[block.index()])
                    && !function[successor].predecessors.iter().any(is_awaited)
            };
            next = successors.clone().filter(|&successor| is_ready(successor)).max_by(|&one, &other| {
                function[one].probability.total_cmp(&function[other].probability).then(other.cmp(&one))
            });
            waiting.extend(
                successors.map(|successor| (!is_rare[successor.index()], depth(successor), Reverse(successor))),
            );
        }
    }
    order
}
