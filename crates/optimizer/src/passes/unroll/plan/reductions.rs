//! Phis that gather a term from each trip, by an operation for which the order does not matter.

use vibe_masm::{BinaryOp, Condition, Shape, UnaryOp, VectorOp};

use super::{Action, NodeId, Planner, Reduction};
use crate::emit::identity;
use crate::ir::{Op, Value};

impl Planner<'_> {
    /// Nothing else can use the phi, since it has no lanes.
    pub(super) fn reduction(&mut self, phi: Value) -> Option<Reduction> {
        use BinaryOp::*;
        let function = self.body.function;
        (self.dependents, self.terms) = ([phi].into(), Default::default());
        for value in self.body.instructions().skip(self.body.phis().len()) {
            if function[value].operands.iter().any(|operand| self.dependents.contains(operand)) {
                self.dependents.insert(value);
            }
        }
        let mut dependents = self.body.instructions().filter(|value| self.dependents.contains(value));
        let next = function.operand(phi, 1);
        let scaled = dependents.clone().nth(1).and_then(|first| Some((first, function.with_constant(first, Mul)?.1)));
        // A hash is a sum whose terms have weights. Those are worked out only for whole trips of a faster loop.
        if let Some((scaled, factor)) = scaled
            && !function.kind(phi).is_floating()
            && self.nodes.iter().all(|node| node.action != Action::Leave)
        {
            return Some(Reduction { phi, op: Add, term: self.term(next, scaled, Add)??, factor });
        }
        let op = match dependents.find_map(|value| self.as_binary(value))?.0 {
            op @ (Min | Max) => op,
            _ if function.kind(phi).is_floating() => return None,
            Sub => Add,
            op @ (Add | Mul | And | Or | Xor) => op,
            _ => return None,
        };
        Some(Reduction { phi, op, term: self.term(next, phi, op)??, factor: 1 })
    }

    /// An operation and its operands. A choice of the lesser or the greater of two integers counts as one.
    fn as_binary(&self, value: Value) -> Option<(BinaryOp, [Value; 2])> {
        let (function, own) = (self.body.function, &self.body.function[value]);
        let (user, choices) = match (own.op, &own.operands[..]) {
            (Op::Binary(op), &[left, right]) => return Some((op, [left, right])),
            (Op::Select(_), &[_, _, if_true, if_false]) => (value, [if_true, if_false]),
            (Op::Phi, &[first, second]) if own.block != self.body.of.header => {
                let (fork, sides) = (function[own.block].dominator, &function[own.block].predecessors);
                let is_swapped = function[fork].successors[..] == [sides[1], sides[0]];
                (is_swapped || function[fork].successors == *sides).then_some(())?;
                (function.terminator(fork), if is_swapped { [second, first] } else { [first, second] })
            }
            _ => return None,
        };
        let (Op::Select(test) | Op::Branch(test)) = function[user].op else { return None };
        let compared = [0, 1].map(|index| function.operand(user, index));
        let test = if compared == choices {
            test
        } else {
            Some(test.swapped()).filter(|_| compared == [choices[1], choices[0]])?
        };
        match (test.condition, test.if_unordered) {
            (Condition::Lt | Condition::Le, None) => Some((BinaryOp::Min, choices)),
            (Condition::Gt | Condition::Ge, None) => Some((BinaryOp::Max, choices)),
            _ => None,
        }
    }

    /// What a value is beyond the phi, or the multiple of it that is given, which may be nothing.
    fn term(&mut self, value: Value, phi: Value, op: BinaryOp) -> Option<Option<NodeId>> {
        let (function, kind) = (self.body.function, self.body.function.kind(phi));
        let term = match self.as_binary(value) {
            _ if value == phi => None,
            _ if !self.dependents.contains(&value) => return None,
            _ if self.terms.contains_key(&value) => self.terms[&value],
            Some((own, [left, right])) if own == op || (own, op) == (BinaryOp::Sub, BinaryOp::Add) => {
                let (carrier, other) =
                    if self.dependents.contains(&left) || own != op { (left, right) } else { (right, left) };
                let (earlier, lanes) = (self.term(carrier, phi, op)?, self.lanes(other, kind)?);
                Some(match earlier {
                    Some(earlier) => self.combine(own, kind, earlier, lanes),
                    None if own != op => self.compute(VectorOp::Unary(UnaryOp::Negate), kind, &[lanes]),
                    None => lanes,
                })
            }
            _ if matches!(function[value].op, Op::Phi | Op::Select(_)) && !self.body.phis().contains(&value) => {
                let nothing = self.constant(kind, identity(op, Shape { kind, lanes: 1 }));
                Some(
                    self.choice(value, kind, &mut |this, choice| Some(this.term(choice, phi, op)?.unwrap_or(nothing)))?,
                )
            }
            _ => return None,
        };
        self.terms.insert(value, term);
        Some(term)
    }
}
