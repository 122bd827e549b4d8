//! Loops that step an `int` towards a limit, and the values that are linear in that counter.

use smallvec::SmallVec;
use vibe_classfile::Kind;
use vibe_masm::{BinaryOp, Condition, UnaryOp};

use crate::ir::loops::Loops;
use crate::ir::{Block, Function, Op, Value};

/// Keeps every sum and product here, and in the checks that are made of them, well within 64 bits.
const MOST_FACTOR: i64 = 1 << 16;
const MOST_DEPTH: u32 = 4;

/// The loop goes on while `counter + offset` is before `limit`, or with `is_inclusive` not past it.
#[derive(Clone, Copy, Debug)]
pub struct Counted {
    /// A phi of the header.
    pub counter: Value,
    pub start: Value,
    pub stride: i64,
    pub offset: i64,
    pub limit: Value,
    pub is_inclusive: bool,
    /// The block that ends in the test, and its successor in the loop. Each iteration passes both.
    pub test: Block,
    pub body: Block,
}

/// `scale * counter + constant`, plus each term times its factor, as far as `int` arithmetic goes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linear {
    pub scale: i64,
    pub constant: i64,
    pub terms: SmallVec<[(Value, i64); 2]>,
}

pub fn is_invariant(function: &Function, loops: &Loops, number: usize, value: Value) -> bool {
    !loops.contains(number, function[value].block)
}

impl Counted {
    pub fn of(function: &Function, loops: &Loops, number: usize) -> Option<Counted> {
        let of = &loops.all[number];
        of.blocks.iter().filter(|&&test| loops.innermost(test) == Some(number)).find_map(|&test| {
            let branch = &function[function.terminator(test)];
            let Op::Branch(holds) = branch.op else { return None };
            let staying =
                function[test].successors.iter().position(|&successor| function.dominates(successor, of.latch))?;
            let (holds, body) =
                (if staying == 0 { holds } else { holds.negated() }, function[test].successors[staying]);
            let [left, right] = [branch.operands[0], branch.operands[1]];
            [(holds, left, right), (holds.swapped(), right, left)].into_iter().find_map(|(holds, tested, limit)| {
                let (counter, offset) = function.with_constant(tested, BinaryOp::Add).unwrap_or((tested, 0));
                (function.kind(counter) == Kind::Int && function.phis(of.header).contains(&counter)).then_some(())?;
                let (_, stride) = function
                    .with_constant(function.operand(counter, 1), BinaryOp::Add)
                    .filter(|step| step.0 == counter)?;
                let is_inclusive = match (holds.condition, stride > 0) {
                    (Condition::Lt, true) | (Condition::Gt, false) => false,
                    (Condition::Le, true) | (Condition::Ge, false) => true,
                    _ => return None,
                };
                let start = function.operand(counter, 0);
                is_invariant(function, loops, number, limit).then_some(Counted {
                    counter,
                    start,
                    stride,
                    offset,
                    limit,
                    is_inclusive,
                    test,
                    body,
                })
            })
        })
    }

    /// `is_invariant` tells which values may be terms.
    pub fn linear(&self, function: &Function, value: Value, is_invariant: &dyn Fn(Value) -> bool) -> Option<Linear> {
        let mut linear = Linear::default();
        let mut pending = SmallVec::<[(Value, i64, u32); 4]>::from_slice(&[(value, 1, 0)]);
        while let Some((value, factor, depth)) = pending.pop() {
            (factor.abs() <= MOST_FACTOR && depth <= MOST_DEPTH).then_some(())?;
            let operand = |index: usize, times: i64| (function.operand(value, index), factor * times, depth + 1);
            let right = || function.constant(function.operand(value, 1));
            match function[value].op {
                _ if value == self.counter => linear.scale += factor,
                Op::Const(constant) => linear.constant += factor * constant,
                _ if is_invariant(value) => linear.terms.push((value, factor)),
                Op::Binary(BinaryOp::Add) => pending.extend([operand(0, 1), operand(1, 1)]),
                Op::Binary(BinaryOp::Sub) => pending.extend([operand(0, 1), operand(1, -1)]),
                Op::Binary(BinaryOp::Mul) => pending.push(operand(0, right()?)),
                Op::Binary(BinaryOp::Shl) => pending.push(operand(0, 1 << (right()? & 31))),
                Op::Unary(UnaryOp::Negate) => pending.push(operand(0, -1)),
                _ => return None,
            }
        }
        Some(linear)
    }
}
