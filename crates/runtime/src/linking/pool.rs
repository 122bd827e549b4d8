//! The run-time constant pool: what a class's symbolic references have resolved to, or how they failed.
//!
//! Objects are kept in cells: elements of an array that hangs from the mirror. It is in the old
//! generation, so compiled code may hold a cell's address until the next full collection. That goes for an
//! array that has been outgrown too, since a cell is written only once.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use hashbrown::HashMap;
use parking_lot::Mutex;
use vibe_classfile::Constant;
use vibe_contract::class::ClassId;

use super::{Invoker, Request, Selector, check_class_access};
use crate::object::Generation;
use crate::{ClassRef, FieldRef, Handle, Kind, MethodRef, Thread, Thrown, Throws, jdk, loading};

/// The index of an element in a class's array of constants.
pub(crate) type Cell = u32;

/// What an attempt to link came to, for good: a value, or the cell of its `LinkageError`.
pub(crate) type Outcome<T> = Result<T, Cell>;

/// A word for each entry of the constant pool: 0, or an [`Outcome`] shifted left, with 1 in the low bit for an error.
#[derive(Default)]
pub(crate) struct Pool(OnceLock<Box<[AtomicU64]>>);

pub(crate) type Links = Mutex<LinkTables>;

/// What only some classes have.
#[derive(Default)]
pub(crate) struct LinkTables {
    cells_used: Cell,
    /// By method, and whether they are for `invokespecial`.
    pub selectors: HashMap<(MethodRef, bool), Box<Selector>>,
    /// By method and bytecode index for `invokedynamic`, and by constant for a polymorphic call.
    pub invokers: HashMap<(Option<u16>, u16), Outcome<Invoker>>,
    /// The bits of dynamic constants of primitive type, by constant.
    pub primitives: HashMap<u16, Box<u64>>,
    /// What was thrown, and the cell of its stack trace.
    pub initialization_failure: Option<(String, Option<Cell>)>,
    pub nest_problem: Option<String>,
}

impl ClassRef {
    pub(crate) fn links<'a>(self) -> &'a Links {
        self.get().links.get_or_init(Box::default)
    }

    /// Keeps an object, or null, for as long as the class lives.
    pub(crate) fn add_constant(self, t: &mut Thread, value: Option<Handle>) -> Throws<Cell> {
        t.scope(|t| {
            let (mirror, mut larger) = (t.mirror(self), None::<Handle>);
            loop {
                let mut links = self.links().lock();
                let (used, mut cells) = (links.cells_used as usize, jdk::Class::vmConstants.get(t, mirror));
                let has_room = |cells: &Handle| cells.length(t) > used;
                if let (false, Some(larger)) = (cells.is_some_and(|cells| has_room(&cells)), larger.filter(has_room)) {
                    cells.inspect(|full| {
                        (0..used).for_each(|cell| larger.get(t).set_element(cell, full.get(t).element(cell)))
                    });
                    jdk::Class::vmConstants.set(t, mirror, larger);
                    cells = Some(larger);
                }
                if let Some(cells) = cells.filter(has_room) {
                    cells.set_element(t, used, value);
                    links.cells_used += 1;
                    return Ok(used as Cell);
                }
                drop(links);
                let objects = t.vm().classes.array_of(Kind::Reference);
                larger = Some(t.new_array_in(Generation::Old, objects, (2 * used).max(4))?);
            }
        })
    }

    fn cells<'t>(self, t: &'t Thread) -> crate::Raw<'t> {
        let mirror = t.raw(self.record.mirror.get()).expect("a class has a mirror");
        jdk::Class::vmConstants.raw(t, mirror).expect("a cell has been added")
    }

    pub(crate) fn constant_in<'s>(self, t: &Thread<'s>, cell: Cell) -> Option<Handle<'s>> {
        self.cells(t).element(cell as usize).map(|object| t.root(object))
    }

    pub(crate) fn address_of_cell(self, t: &Thread, cell: Cell) -> usize {
        let cells = self.cells(t);
        cells.address() + cells.element_offset(Kind::Reference, cell as usize, 1)
    }

    /// Turns a `LinkageError` into an outcome, and gives it too. Anything else that was thrown may go better next time.
    ///
    /// The outcome has only the class and message of the error and of its cause: their traces would keep alive every
    /// loader that happened to be on the stack.
    pub(super) fn outcome_of<'s, T>(
        self,
        t: &mut Thread<'s>,
        attempt: Throws<T>,
    ) -> Throws<(Outcome<T>, Option<Handle<'s>>)> {
        let Err(thrown) = attempt else { return attempt.map(|value| (Ok(value), None)) };
        let error = t.catch_only(thrown, jdk::LinkageError)?;
        let cause = jdk::Throwable::cause.get(t, error).filter(|cause| !cause.is_same(error));
        let record = t.new_array_of_kind(Kind::Reference, 4)?;
        for (index, throwable) in [error].into_iter().chain(cause).enumerate() {
            record.set_element(t, 2 * index, t.mirror(throwable.class(t)));
            record.set_element(t, 2 * index + 1, jdk::Throwable::detailMessage.get(t, throwable));
        }
        Ok((Err(self.add_constant(t, Some(record))?), Some(error)))
    }

    /// Throws the error of this thread's own attempt if that settled the outcome, and else one like that in `cell`.
    pub(super) fn throw_outcome(self, t: &mut Thread, index: u16, cell: Cell, own: Option<Handle>) -> Thrown {
        if let Some(error) = own {
            return t.throw_object(error);
        }
        let record = self.constant_in(t, cell).expect("an error has a record");
        let [class, message, cause_class, cause_message] = std::array::from_fn(|part| record.element(t, part));
        // A cause that has no ordinary constructor is left out.
        let cause = cause_class.map(|class| class.mirrored(t)).and_then(|class| {
            let thrown = t.throw_new(class, cause_message, None);
            Some(t.catch(thrown)).filter(|cause| cause.class(t) == class)
        });
        let subject = match self.declared().constant(index) {
            Constant::Class(name) => Some(name),
            Constant::Dynamic(dynamic) | Constant::InvokeDynamic(dynamic) => Some(dynamic.name),
            _ => None,
        };
        let class = class.expect("an error has a class").mirrored(t);
        let message = message.map_or_else(|| t.string_or_null(subject), |own| Ok(Some(own)));
        message.map_or_else(|thrown| thrown, |message| t.throw_new(class, message, cause))
    }

    fn word<'a>(self, index: u16) -> &'a AtomicU64 {
        let words = || (0..self.declared().constant_count()).map(|_| AtomicU64::new(0)).collect();
        &self.get().pool.0.get_or_init(words)[usize::from(index)]
    }

    /// The 63 bits, not all zero, that the first attempt to finish gave for this entry.
    #[inline]
    fn once(self, t: &mut Thread, index: u16, attempt: impl FnOnce(&mut Thread) -> Throws<u64>) -> Throws<u64> {
        let word = self.word(index);
        let found = word.load(Ordering::Acquire);
        if found != 0 && found & 1 == 0 {
            return Ok(found >> 1);
        }
        t.scope(|t| {
            let (settled, own_error) = if found == 0 {
                let attempt = attempt(t);
                let (outcome, error) = self.outcome_of(t, attempt)?;
                let own = outcome.map_or_else(|cell| u64::from(cell) << 1 | 1, |value| value << 1);
                word.compare_exchange(0, own, Ordering::AcqRel, Ordering::Acquire)
                    .map_or_else(|first| (first, None), |_| (own, error))
            } else {
                (found, None)
            };
            if settled & 1 == 0 {
                Ok(settled >> 1)
            } else {
                Err(self.throw_outcome(t, index, (settled >> 1) as Cell, own_error))
            }
        })
    }

    pub fn resolve_class(self, t: &mut Thread, index: u16) -> Throws<ClassRef> {
        let rom = self.declared();
        if index == rom.this_class_index() {
            return Ok(self);
        }
        let address = self.once(t, index, |t| {
            let class = loading::load(t, self.loader, rom.class_name(index))?;
            check_class_access(t, self, class)?;
            Ok(class.address() as u64)
        })?;
        // SAFETY: this class's loader keeps alive the classes that it has loaded.
        Ok(unsafe { ClassRef::from_address(address as usize) }.expect("not null"))
    }

    /// The class of a constant, if it has been resolved.
    pub fn resolved_class(self, t: &mut Thread, index: u16) -> Option<ClassRef> {
        self.is_resolved(index).then(|| self.resolve_class(t, index).ok()).flatten()
    }

    /// Whether resolving a constant would neither throw nor run any Java code.
    pub(crate) fn is_resolved(self, index: u16) -> bool {
        let word = self.word(index).load(Ordering::Acquire);
        word != 0 && word & 1 == 0 || index == self.declared().this_class_index()
    }

    /// Resolves the class of a field or method reference.
    pub fn request<'a>(self, t: &mut Thread, index: u16) -> Throws<Request<'a>> {
        let member = self.get().declared().member_ref(index);
        let class = self.resolve_class(t, member.class_index)?;
        Ok(Request {
            class,
            name: member.name,
            descriptor: member.descriptor,
            accessor: Some(self),
            constrained: Some(self),
        })
    }

    pub fn resolve_field(self, t: &mut Thread, index: u16) -> Throws<FieldRef> {
        let bits = self.once(t, index, |t| {
            let field = self.request(t, index)?.field(t)?;
            Ok(u64::from(field.class.record.id.0) << 16 | u64::from(field.index))
        })?;
        Ok(FieldRef { class: t.class_with_id(ClassId((bits >> 16) as u32)), index: bits as u16 })
    }

    pub fn resolve_method(self, t: &mut Thread, index: u16) -> Throws<MethodRef> {
        let address = self.once(t, index, |t| {
            let is_interface = self.declared().member_ref(index).is_interface;
            Ok(self.request(t, index)?.method(t, is_interface)?.address() as u64)
        })?;
        // SAFETY: the method belongs to a supertype of a class that this one has resolved.
        Ok(unsafe { MethodRef::from_address(address as usize) }.expect("not null"))
    }

    /// The cell of a loadable constant other than a number or a class. A dynamic constant of primitive type is boxed.
    pub(crate) fn resolve_constant(self, t: &mut Thread, index: u16) -> Throws<Cell> {
        let cell = self.once(t, index, |t| {
            let object = super::dynamic::make_constant(t, self, index)?;
            Ok(u64::from(self.add_constant(t, object)?) + 1)
        })?;
        Ok(cell as Cell - 1)
    }
}
