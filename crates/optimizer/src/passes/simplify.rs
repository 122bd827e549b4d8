//! Copies the function, which folds what other passes have exposed, and turns unpredictable branches into selections.

use smallvec::SmallVec;
use vibe_masm::BinaryOp;

use super::copy::{Arrival, Copier};
use crate::Options;
use crate::emit::Comparison;
use crate::ir::{Block, Function, Op, Operands, Value};
use crate::knowledge::Knowledge;

/// A branch that goes its rarer way less often than this is predicted well enough.
const LEAST_UNPREDICTABLE: f32 = 0.15;
/// The most instructions to run for nothing on each side of a selection, and the most selections for one branch.
const MOST_SPECULATED: usize = 2;

pub fn simplify(function: &mut Function, vm: &mut Knowledge, _: &Options) -> bool {
    let needs_copy = |block| function.is_loop_header(block) || is_selection(function, block);
    if !function.block_ids().any(needs_copy) {
        return false;
    }
    *function = copy_with(function, vm, |_, _, arrival| Some(arrival));
    true
}

/// `before_loop` may add code on the way into each loop, which it is told by its header.
pub(super) fn copy_with<'a>(
    old: &'a Function,
    vm: &mut Knowledge,
    mut before_loop: impl FnMut(&mut Copier<'a, '_, '_>, Block, Arrival) -> Option<Arrival>,
) -> Function {
    let mut copier = Copier::new(old, vm);
    let mut pending: Vec<SmallVec<[Arrival; 1]>> = old.block_ids().map(|_| SmallVec::new()).collect();
    let mut headers = vec![Block::ENTRY; old.blocks.len()];
    for block in old.block_ids() {
        let mut arrivals = std::mem::take(&mut pending[block.index()]);
        match old.is_loop_header(block).then(|| before_loop(&mut copier, block, arrivals.pop()?)).flatten() {
            Some(entry) => headers[block.index()] = copier.open_loop(block, entry),
            None => copier.merge(block, arrivals),
        }
        for &value in copier.straight_part(block) {
            if copier.emit.is_reached() && old[value].op != Op::Checkpoint {
                copier.instruction(value);
            }
        }
        if !copier.emit.is_reached() {
            continue;
        }
        let mut arrive = |copier: &mut Copier, to: Block, inputs| {
            if to <= block {
                copier.emit.close_loop(headers[to.index()], inputs);
            } else {
                pending[to.index()].extend(copier.emit.suspend().map(|edge| Arrival { edge, inputs }));
            }
        };
        if old[old.terminator(block)].op == Op::Jump {
            let inputs = copier.phi_inputs(block);
            arrive(&mut copier, old[block].successors[0], inputs);
        } else if is_selection(old, block) {
            let inputs = select(&mut copier, block);
            arrive(&mut copier, old[old[block].successors[0]].successors[0], inputs);
        } else {
            let operands = copier.operands(old.terminator(block));
            for (edge, &successor) in copier.fork(block, &operands).into_iter().zip(&old[block].successors) {
                pending[successor.index()].extend(edge.map(|edge| Arrival { edge, inputs: Operands::new() }));
            }
        }
    }
    copier.emit.finish()
}

/// Whether a block ends in a branch between two cheap ways to compute the same few integers or references.
fn is_selection(function: &Function, block: Block) -> bool {
    let (Op::Branch(test), &[one, other]) = (function[function.terminator(block)].op, &function[block].successors[..])
    else {
        return false;
    };
    let is_cheap = |op: Op| match op {
        Op::Binary(op) => !matches!(op, BinaryOp::Div | BinaryOp::Rem),
        op => matches!(op, Op::Convert(_) | Op::SetIf(_) | Op::Select(_) | Op::Unary(_) | Op::Checkpoint | Op::Jump),
    };
    let is_short = |side: Block| {
        let body = &function[side].body;
        let is_work = |value: &&Value| !matches!(function[**value].op, Op::Checkpoint | Op::Jump);
        body.iter().all(|&value| is_cheap(function[value].op)) && body.iter().filter(is_work).count() <= MOST_SPECULATED
    };
    if test.if_unordered.is_some()
        || !is_short(one)
        || !is_short(other)
        || function[one].successors != function[other].successors
    {
        return false;
    }
    let merge = function[one].successors[0];
    let [first, second] = [one, other].map(|side| function.predecessor_index(merge, side));
    let choices = function.phis(merge).iter().map(|&phi| [first, second].map(|index| function.operand(phi, index)));
    let mut choices = choices.filter(|[one, other]| one != other);
    let is_flag = |choice: [_; 2]| choice.iter().all(|&value| matches!(function.constant(value), Some(0 | 1)));
    let is_unpredictable = function[one].probability.min(function[other].probability) >= LEAST_UNPREDICTABLE;
    choices.clone().count() <= MOST_SPECULATED
        && choices.all(|choice| !function.kind(choice[0]).is_floating() && (is_unpredictable || is_flag(choice)))
}

/// Runs both sides, and gives the inputs for the phis where they meet.
fn select(copier: &mut Copier, block: Block) -> Operands {
    let (old, branch) = (copier.old, copier.old.terminator(block));
    let (Op::Branch(test), operands) = (old[branch].op, copier.operands(branch)) else {
        unreachable!("a selection is a branch")
    };
    let [if_true, if_false] = [0, 1].map(|index| {
        let side = old[block].successors[index];
        copier
            .straight_part(side)
            .iter()
            .filter(|&&value| old[value].op != Op::Checkpoint)
            .for_each(|&value| copier.instruction(value));
        copier.phi_inputs(side)
    });
    let comparison = Comparison { test, left: operands[0], right: operands[1] };
    if_true
        .into_iter()
        .zip(if_false)
        .map(|(one, other)| if one == other { one } else { copier.emit.select(comparison, one, other) })
        .collect()
}
