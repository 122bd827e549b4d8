//! Fields, new instances and type tests.

use std::mem::offset_of;

use vibe_classfile::{AccessFlags, Kind};
use vibe_contract::class::ClassRecord;
use vibe_masm::{Condition, POINTER};

use super::Builder;
use crate::emit::Comparison;
use crate::ir::{Access, Fault, Op, Order, Place, Reason, Symbol, Value};
use crate::oracle::{ClassKey, Constancy, FieldKey, Query};

impl Builder<'_, '_> {
    pub(super) fn resolved_class(&mut self, index: u16) -> Option<ClassKey> {
        let class = self.emit.vm.ask_class(Query::Class(self.here.key, index));
        self.resolved(class)
    }

    /// Goes on only if the class is initialised, or this thread is initialising it.
    pub(super) fn ensure_initialized(&mut self, class: ClassKey) {
        let is_in_own_static = self.here.outward().any(|activation| {
            activation.method.holder == class && activation.method.rom.flags().contains(AccessFlags::STATIC)
        });
        if !is_in_own_static && !self.emit.vm.holds(Query::IsInitialized(class)) {
            let place = Place::InRecord(offset_of!(ClassRecord, initializer) as u32);
            let record = self.emit.symbol(Symbol::Class(class));
            let initializer = self.emit.load(Access::plain(place, POINTER), &[record]);
            let thread = self.emit.pure(Op::CurrentThread, POINTER, &[]);
            self.guard(Comparison::new(Condition::Eq, initializer, thread), None, Reason::Uninitialized);
        }
    }

    pub(super) fn field_access(&mut self, key: FieldKey) -> Access {
        let field = self.emit.vm.field(key);
        let place = Place::Field { key, offset: field.offset, is_fixed: field.constancy == Constancy::Fixed };
        Access { place, kind: field.kind, order: if field.is_volatile { Order::Volatile } else { Order::Plain } }
    }

    /// Gives the access, and the mirror that holds a static field.
    fn link_field(&mut self, index: u16, is_static: bool, is_write: bool) -> Option<(Access, Option<Value>)> {
        let key = self.emit.vm.ask_field(Query::Field { from: self.here.key, index, is_static, is_write });
        let key = self.resolved(key)?;
        let holder = is_static.then(|| self.emit.vm.field(key).holder);
        holder.inspect(|&holder| self.ensure_initialized(holder));
        Some((self.field_access(key), holder.map(|holder| self.mirror(holder))))
    }

    pub(super) fn get_field(&mut self, index: u16, is_static: bool) -> Option<Value> {
        let (access, mirror) = self.link_field(index, is_static, false)?;
        let object = mirror.unwrap_or_else(|| self.pop_non_null());
        Some(self.emit.load(access, &[object]))
    }

    pub(super) fn put_field(&mut self, index: u16, is_static: bool) -> Option<()> {
        let (access, mirror) = self.link_field(index, is_static, true)?;
        let (value, object) = (self.pop(), mirror.unwrap_or_else(|| self.pop_non_null()));
        let value = if access.kind == Kind::Boolean { self.narrow(access.kind, value) } else { value };
        self.checkpoint(&[value]);
        self.emit.add(Op::Store(access), None, &[object, value], None);
        Some(())
    }

    pub(super) fn new_instance(&mut self, index: u16) -> Option<Value> {
        let class = self.resolved_class(index)?;
        let is_instantiable = self.emit.vm.class(class).is_instantiable;
        self.resolved(is_instantiable.then_some(()))?;
        Some(self.allocate(class))
    }

    pub(super) fn allocate(&mut self, class: ClassKey) -> Value {
        self.ensure_initialized(class);
        self.has_allocated = true;
        self.add_with_state(Op::New(class), Some(Kind::Reference), &[])
    }

    /// The class to test against, which is not resolved as long as only null comes by.
    fn tested_class(&mut self, index: u16, object: Value) -> Option<ClassKey> {
        let class = self.emit.vm.ask_class(Query::Class(self.here.key, index));
        if class.is_none() {
            let is_null = self.emit.is_non_null_test(object).negated();
            self.guard(is_null, None, Reason::Unresolved);
        }
        class
    }

    /// Where the test would take a search, and the profile has one class, makes sure of that class instead.
    fn speculate_on_class(&mut self, object: Value, class: ClassKey) {
        if self.emit.is_instance(object, class).is_none()
            && !self.emit.vm.class(class).is_final
            && let Some(guess) = self.guess_class()
        {
            self.guard_class(object, guess, Some(object));
        }
    }

    /// Does nothing if the profile, which other callers have filled too, contradicts what is known.
    pub(super) fn guard_class(&mut self, object: Value, guess: ClassKey, excuse: Option<Value>) {
        let test = self.emit.has_class(object, guess);
        if self.emit.decide(test) != crate::emit::Decision::Known(false) {
            self.guard(test, excuse, Reason::Class);
        }
    }

    pub(super) fn check_cast(&mut self, index: u16) -> Value {
        let object = self.pop();
        if let Some(class) = self.tested_class(index, object) {
            self.speculate_on_class(object, class);
            let (test, record) = (self.emit.instance_test(object, class), self.emit.symbol(Symbol::Class(class)));
            self.check(test, Some(object), Fault::ClassCast, &[object, record]);
        }
        object
    }

    pub(super) fn instance_of(&mut self, index: u16) -> Value {
        let object = self.pop();
        let Some(class) = self.tested_class(index, object) else { return self.emit.int(0) };
        self.speculate_on_class(object, class);
        let test = self.emit.instance_test(object, class);
        self.emit.set_if(test)
    }
}
