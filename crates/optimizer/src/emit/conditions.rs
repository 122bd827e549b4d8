//! Deciding comparisons, and learning from those that hold.

use vibe_classfile::Kind;
use vibe_masm::BinaryOp;
use vibe_masm::Condition::{self, *};

use super::Emitter;
use super::facts::{Fact, Range};
use crate::ir::{Op, Symbol, Test, Value};
use crate::oracle::Query;

// The ways in which two integers can compare: equal, or signed and then unsigned.
const EQUAL: u8 = 1;
const LESS_BELOW: u8 = 2;
const LESS_ABOVE: u8 = 4;
const GREATER_BELOW: u8 = 8;
const GREATER_ABOVE: u8 = 16;
const ANY: u8 = 31;

/// The outcomes for which a condition holds.
fn outcomes(condition: Condition) -> Option<u8> {
    Some(match condition {
        Eq => EQUAL,
        Lt => LESS_BELOW | LESS_ABOVE,
        Gt => GREATER_BELOW | GREATER_ABOVE,
        Below => LESS_BELOW | GREATER_BELOW,
        Above => LESS_ABOVE | GREATER_ABOVE,
        Ne | Ge | Le | AboveOrEqual | BelowOrEqual => ANY & !outcomes(condition.negated())?,
        NoBits | AnyBits => return None,
    })
}

fn possible_outcomes(left: Range, right: Range) -> u8 {
    let (less, greater) = (left.min < right.max, left.max > right.min);
    let may_share_sign = left.min < 0 && right.min < 0 || left.max >= 0 && right.max >= 0;
    [
        (EQUAL, left.min <= right.max && right.min <= left.max),
        (LESS_BELOW, less && may_share_sign),
        (LESS_ABOVE, left.min < 0 && right.max >= 0),
        (GREATER_BELOW, left.max >= 0 && right.min < 0),
        (GREATER_ABOVE, greater && may_share_sign),
    ]
    .into_iter()
    .fold(0, |all, (outcome, is_possible)| if is_possible { all | outcome } else { all })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub test: Test,
    pub left: Value,
    pub right: Value,
}

impl Comparison {
    pub fn new(condition: Condition, left: Value, right: Value) -> Comparison {
        Comparison { test: condition.into(), left, right }
    }

    pub fn negated(self) -> Comparison {
        Comparison { test: self.test.negated(), ..self }
    }

    pub fn swapped(self) -> Comparison {
        Comparison { test: self.test.swapped(), left: self.right, right: self.left }
    }

    fn negated_unless(self, keeps: bool) -> Comparison {
        if keeps { self } else { self.negated() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Known(bool),
    /// An equal comparison, in its simplest form.
    Open(Comparison),
}

impl Emitter<'_, '_> {
    pub fn decide(&mut self, mut comparison: Comparison) -> Decision {
        if self.function[comparison.left].op.is_constant() && self.function.constant(comparison.right).is_none() {
            comparison = comparison.swapped();
        }
        if comparison.test.if_unordered.is_some() {
            return Decision::Open(comparison);
        }
        match self.evaluate(comparison) {
            Some(verdict) => Decision::Known(verdict),
            None => self.rewrite(comparison).map_or(Decision::Open(comparison), |simpler| self.decide(simpler)),
        }
    }

    fn evaluate(&mut self, Comparison { test, left, right }: Comparison) -> Option<bool> {
        let Some(wanted) = outcomes(test.condition) else {
            let has_none = match [left, right].map(|operand| self.function.constant(operand)) {
                [Some(left), Some(right)] => left & right == 0,
                constants => constants.contains(&Some(0)).then_some(true)?,
            };
            return Some(has_none == (test.condition == NoBits));
        };
        let mut possible = match self.function.kind(left) {
            _ if left == right => EQUAL,
            Kind::Reference => ANY,
            _ => possible_outcomes(self.range(left), self.range(right)),
        };
        if left != right && self.are_different(left, right) {
            possible &= !EQUAL;
        }
        for fact in self.facts_about(left) {
            if let Fact::Relation(other, outcomes) = fact
                && other == right
            {
                possible &= outcomes;
            }
        }
        if possible & !wanted == 0 { Some(true) } else { (possible & wanted == 0).then_some(false) }
    }

    /// Whether two values, which are not the same one, are different objects or symbols.
    pub(super) fn are_different(&mut self, left: Value, right: Value) -> bool {
        let (left_op, right_op) = (self.function[left].op, self.function[right].op);
        let is_new = |op: Op| op.is_allocation() || op == Op::Virtual;
        let is_apart_from_new = |op: Op| is_new(op) || op.is_constant() || matches!(op, Op::Parameter(_));
        match (left_op, right_op) {
            (Op::ClassOf, Op::Symbol(Symbol::ClassId(class))) => {
                let object = self.function.operand(left, 0);
                self.best_class(object).is_some_and(|known| !self.vm.is_subtype(class, known))
                    || self.exact_class(object).is_some_and(|exact| exact != class)
            }
            _ if left_op.is_constant() && right_op.is_constant() => true,
            (_, Op::Const(0)) => self.function.kind(left) == Kind::Reference && self.is_non_null(left),
            _ => is_new(left_op) && is_apart_from_new(right_op) || is_new(right_op) && is_apart_from_new(left_op),
        }
    }

    /// The same test on what the operands are made of.
    fn rewrite(&mut self, Comparison { test, left, right }: Comparison) -> Option<Comparison> {
        let (condition, constant) = (test.condition, self.function.constant(right));
        let operands: [Value; 4] =
            std::array::from_fn(|index| self.function[left].operands.get(index).copied().unwrap_or(left));
        let [first, second, ..] = operands;
        match (self.function[left].op, condition, constant) {
            (Op::SetIf(test), Eq | Ne, Some(constant @ (0 | 1))) => Some(
                Comparison { test, left: first, right: second }.negated_unless((constant == 1) == (condition == Eq)),
            ),
            (Op::Compare(unordered), Eq | Ne | Lt | Le | Gt | Ge, Some(0)) => {
                let holds = matches!((condition, unordered), (Ne, _) | (Lt | Le, -1) | (Gt | Ge, 1));
                let if_unordered = self.function.kind(first).is_floating().then_some(holds);
                Some(Comparison { test: Test { condition, if_unordered }, left: first, right: second })
            }
            (Op::Binary(BinaryOp::And), Eq | Ne, Some(0)) => {
                Some(Comparison::new(NoBits, first, second).negated_unless(condition == Eq))
            }
            (Op::Binary(BinaryOp::Sub | BinaryOp::Xor), Eq | Ne, Some(0)) => {
                Some(Comparison::new(condition, first, second))
            }
            // A hash table's index is within its length unless that is 0.
            (Op::Binary(BinaryOp::And), Below, None) if self.function[right].op == Op::Length => {
                let is_mask = |mask: Value| self.function.with_constant(mask, BinaryOp::Add) == Some((right, -1));
                (is_mask(first) || is_mask(second)).then(|| Comparison::new(Gt, right, self.int(0)))
            }
            (Op::Convert(Kind::Long), Eq | Ne | Lt | Le | Gt | Ge, _) if self.function.kind(first) == Kind::Int => {
                let narrow = match constant {
                    Some(constant) => self.int(i32::try_from(constant).ok()?.into()),
                    None if self.function[right].op == Op::Convert(Kind::Long) => self.function.operand(right, 0),
                    None => return None,
                };
                (self.function.kind(narrow) == Kind::Int).then(|| Comparison::new(condition, first, narrow))
            }
            (Op::MirrorOf, Eq | Ne, None) => {
                let id = match self.function[right].op {
                    Op::MirrorOf => self.function.operand(right, 0),
                    Op::Object(mirror) => {
                        let class = self.vm.ask_class(Query::Mirrored(mirror))?;
                        self.symbol(Symbol::ClassId(class))
                    }
                    _ => return None,
                };
                Some(Comparison::new(condition, first, id))
            }
            (Op::ClassOf, Eq | Ne, None) => {
                let class = self.named_class(right)?;
                (self.exact_class(first) == Some(class))
                    .then(|| self.is_non_null_test(first).negated_unless(condition == Eq))
            }
            _ => None,
        }
    }

    pub(super) fn learn(&mut self, comparison: Comparison) {
        let Comparison { test, left, right } = comparison;
        let (None, Some(holding)) = (test.if_unordered, outcomes(test.condition)) else { return };
        if let Some(object) = self.learn_class(comparison) {
            return self.note(object, Fact::NonNull);
        }
        let is_constant = self.function.constant(right).is_some();
        match self.function.kind(left) {
            Kind::Reference if is_constant && test.condition == Ne => return self.note(left, Fact::NonNull),
            Kind::Reference => {}
            _ if matches!(self.function[right].op, Op::Symbol(_)) => {}
            _ => [comparison, comparison.swapped()].into_iter().for_each(|comparison| self.narrow(comparison)),
        }
        self.note(left, Fact::Relation(right, holding));
        self.note(right, Fact::Relation(left, outcomes(test.condition.swapped()).unwrap_or(ANY)));
    }

    /// For a type test that null has passed too.
    pub(super) fn learn_unless_null(&mut self, comparison: Comparison) {
        self.learn_class(comparison);
    }

    /// Gives the reference, if this is a type test.
    fn learn_class(&mut self, Comparison { test, left, right }: Comparison) -> Option<Value> {
        let (object, fact) = match (self.function[left].op, test.condition) {
            (Op::ClassOf, Eq) => (self.classified(left)?, Fact::Exactly(self.named_class(right)?)),
            (Op::IsSubtype, Ne) if self.function.constant(right) == Some(0) => {
                let [id, record] = [0, 1].map(|index| self.function.operand(left, index));
                (self.classified(id)?, Fact::Instance(self.named_class(record)?))
            }
            _ => return None,
        };
        self.note(object, fact);
        Some(object)
    }

    /// Narrows the range of the left operand.
    fn narrow(&mut self, Comparison { test, left, right }: Comparison) {
        let (own, other) = (self.range(left), self.range(right));
        let (min, max) = match test.condition {
            Eq => (other.min, other.max),
            Ne if other.min == other.max && own.min == other.min => (own.min.saturating_add(1), own.max),
            Lt => (own.min, other.max.saturating_sub(1)),
            Le => (own.min, other.max),
            Gt => (other.min.saturating_add(1), own.max),
            Ge => (other.min, own.max),
            Below if other.min >= 0 => (0, other.max - 1),
            BelowOrEqual if other.min >= 0 => (0, other.max),
            Above if own.min >= 0 => (other.min.max(0).saturating_add(1), own.max),
            _ => return,
        };
        let narrowed = own.intersection(Range { min, max });
        if narrowed != own && narrowed.min <= narrowed.max {
            self.note(left, Fact::Within(narrowed));
            if self.function[left].op == Op::Length && narrowed.min > 0 {
                self.note(self.function.operand(left, 0), Fact::NonNull);
            }
        }
    }
}
