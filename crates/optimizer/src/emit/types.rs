//! What is known of the class of a reference, and the operations that this decides.

use vibe_classfile::{AccessFlags, Kind};
use vibe_masm::Condition;

use super::facts::Fact;
use super::{Comparison, Emitter};
use crate::ir::{Op, Place, Symbol, Value};
use crate::oracle::{ClassKey, Query, ROOT};

impl Emitter<'_, '_> {
    pub fn is_non_null(&mut self, value: Value) -> bool {
        match self.function[value].op {
            Op::Object(_) | Op::Virtual | Op::Caught | Op::MirrorOf | Op::Exception(_) | Op::Box(..) => true,
            Op::Parameter(0) if !self.vm.method(ROOT).rom.flags().contains(AccessFlags::STATIC) => true,
            op => op.is_allocation() || self.facts_about(value).any(|fact| fact == Fact::NonNull),
        }
    }

    pub fn is_non_null_test(&mut self, value: Value) -> Comparison {
        Comparison::new(Condition::Ne, value, self.null())
    }

    /// The best that an allocation or a test has shown.
    pub(super) fn tested_class(&mut self, value: Value) -> Option<Fact> {
        match self.function[value].op {
            Op::New(class) | Op::NewArray(class, _) | Op::NewMultiArray(class) | Op::Box(class, _) => {
                Some(Fact::Exactly(class))
            }
            Op::Object(object) => self.vm.ask_class(Query::ClassOf(object)).map(Fact::Exactly),
            _ => {
                let exact = self.facts_about(value).find(|fact| matches!(fact, Fact::Exactly(_)));
                exact.or_else(|| self.facts_about(value).find(|fact| matches!(fact, Fact::Instance(_))))
            }
        }
    }

    fn declared_class(&mut self, value: Value) -> Option<ClassKey> {
        let query = match self.function[value].op {
            Op::Parameter(number) => Query::ParameterType(ROOT, number),
            Op::Call(Some(method)) => Query::ReturnType(method),
            Op::Load(access) => match access.place {
                Place::Field { key, .. } => Query::FieldType(key),
                Place::Element => Query::Component(self.best_class(self.function.operand(value, 0))?),
                _ => return None,
            },
            _ => return None,
        };
        self.vm.ask_class(query)
    }

    /// The narrowest type that is known for a reference, if it is not null.
    pub fn best_class(&mut self, value: Value) -> Option<ClassKey> {
        match self.tested_class(value) {
            Some(Fact::Exactly(class)) => Some(class),
            Some(Fact::Instance(tested)) => {
                let is_better =
                    |this: &mut Self, class| this.vm.class(tested).is_interface || this.vm.is_subtype(class, tested);
                Some(
                    self.declared_class(value)
                        .filter(|&class| !self.vm.class(class).is_root && is_better(self, class))
                        .unwrap_or(tested),
                )
            }
            _ => self.declared_class(value),
        }
    }

    pub fn learn_exact_class(&mut self, value: Value, class: ClassKey) {
        if self.exact_class(value).is_none() {
            self.note(value, Fact::Exactly(class));
        }
    }

    /// The class of a reference, if it is not null.
    pub fn exact_class(&mut self, value: Value) -> Option<ClassKey> {
        match self.tested_class(value) {
            Some(Fact::Exactly(class)) => Some(class),
            _ => self.best_class(value).filter(|&class| self.vm.class(class).is_final),
        }
    }

    /// Whether a reference that is not null is an instance of the class, if that is known.
    pub fn is_instance(&mut self, value: Value, class: ClassKey) -> Option<bool> {
        if self.vm.class(class).is_root || self.facts_about(value).any(|fact| fact == Fact::Instance(class)) {
            return Some(true);
        }
        if let Some(exact) = self.exact_class(value) {
            return Some(self.vm.is_subtype(exact, class));
        }
        let known = self.best_class(value)?;
        if self.vm.is_subtype(known, class) { Some(true) } else { self.vm.are_disjoint(known, class).then_some(false) }
    }

    /// Holds if the reference has exactly this class, and so is not null.
    pub fn has_class(&mut self, value: Value, class: ClassKey) -> Comparison {
        Comparison::new(Condition::Eq, self.class_of(value), self.symbol(Symbol::ClassId(class)))
    }

    /// The one class that the instances of a type have, if there is only one.
    pub fn sole_class(&mut self, class: ClassKey) -> Option<ClassKey> {
        match self.vm.class(class) {
            info if info.is_final => Some(class),
            info if info.is_interface || info.is_root || info.element.is_some() => None,
            _ => self.vm.ask_class(Query::SoleSubclass(class)),
        }
    }

    /// `instanceof`.
    pub fn instance_test(&mut self, value: Value, class: ClassKey) -> Comparison {
        if self.is_instance(value, class).is_none()
            && let Some(sole) = self.sole_class(class)
        {
            return self.has_class(value, sole);
        }
        let record = self.symbol(Symbol::Class(class));
        self.instance_test_by_record(value, record)
    }

    pub fn instance_test_by_record(&mut self, value: Value, record: Value) -> Comparison {
        let id = self.class_of(value);
        Comparison::new(Condition::Ne, self.pure(Op::IsSubtype, Kind::Int, &[id, record]), self.int(0))
    }

    /// The reference whose class id this is.
    pub(super) fn classified(&self, id: Value) -> Option<Value> {
        (self.function[id].op == Op::ClassOf).then(|| self.function.operand(id, 0))
    }

    pub(super) fn named_class(&self, value: Value) -> Option<ClassKey> {
        match self.function[value].op {
            Op::Symbol(Symbol::ClassId(class) | Symbol::Class(class)) => Some(class),
            _ => None,
        }
    }

    pub(super) fn fold_type_operation(&mut self, op: Op, operands: &[Value]) -> Option<Value> {
        let (first, named) = (operands[0], self.named_class(operands[0]));
        match (op, self.function[first].op) {
            (Op::ClassOf | Op::Length | Op::IsSubtype, Op::Const(0)) => Some(self.int(0)),
            (Op::ClassOf, _) if self.is_non_null(first) => {
                let class = self.exact_class(first)?;
                Some(self.symbol(Symbol::ClassId(class)))
            }
            (Op::Length, Op::NewArray(..)) => Some(self.function.operand(first, 0)),
            (Op::Length, Op::Object(array)) => self.vm.ask_bits(Query::Length(array)).map(|length| self.int(length)),
            (Op::RecordOf, _) => Some(self.symbol(Symbol::Class(named?))),
            (Op::MirrorOf, _) => self.vm.ask_object(Query::Mirror(named?)).map(|mirror| self.object(mirror)),
            (Op::IsSubtype, _) => {
                let class = self.named_class(operands[1])?;
                if let Some(named) = named {
                    let verdict = self.vm.is_subtype(named, class);
                    return Some(self.int(verdict.into()));
                }
                let object = self.classified(first)?;
                let (verdict, is_non_null) = (self.is_instance(object, class)?, self.is_non_null_test(object));
                Some(if verdict { self.set_if(is_non_null) } else { self.int(0) })
            }
            _ => None,
        }
    }
}
