//! The native methods of objects, classes and references that are done in line where enough is known.

use std::mem::offset_of;

use vibe_classfile::{Kind, VmAnnotations};
use vibe_contract::class::ClassRecord;
use vibe_contract::jdk::{MIRROR_CLASS, REFERENCE_REFERENT};
use vibe_contract::object::ARRAY_DATA_OFFSET;
use vibe_contract::routine::Routine;
use vibe_masm::{Condition, POINTER};

use super::Builder;
use crate::emit::Comparison;
use crate::ir::{Access, Op, Place, Symbol, Value};
use crate::oracle::{ClassKey, Query};

/// An array of a known length up to this is cloned element by element, so that the copy may stay virtual.
const MOST_UNROLLED_ELEMENTS: i64 = 8;

impl Builder<'_, '_> {
    /// The result of the routine's method, if there is a better way to it than the call. No receiver is null,
    /// nor any argument of a total routine.
    pub(super) fn instead_of_routine(&mut self, routine: Routine, arguments: &[Value]) -> Option<Value> {
        match (routine, arguments) {
            (Routine::CLONE, &[array]) => self.clone_array(array),
            (Routine::NEW_ARRAY, &[component, length]) => {
                let component = self.mirrored(component)?;
                let class = self.emit.vm.ask_class(Query::ArrayOf(component))?;
                Some(self.allocate_array(class, length))
            }
            (Routine::ARRAY_LENGTH, &[array]) => {
                let class = self.emit.best_class(array)?;
                (self.emit.vm.class(class).element.is_some() && self.emit.is_non_null(array))
                    .then(|| self.emit.length(array))
            }
            (Routine::ALLOCATE_INSTANCE, &[_, mirror]) => {
                let class = self.mirrored(mirror)?;
                let is_ready =
                    self.emit.vm.class(class).is_instantiable && self.emit.vm.holds(Query::IsInitialized(class));
                is_ready.then(|| self.allocate(class))
            }
            (Routine::IS_INSTANCE, &[mirror, object]) => {
                let test = self.instance_test_by_mirror(object, mirror);
                Some(self.emit.set_if(test))
            }
            (Routine::IS_ASSIGNABLE_FROM, &[mirror, other]) => {
                let operands = [self.mirrored_id(other), self.mirrored_record(mirror)];
                Some(self.emit.pure(Op::IsSubtype, Kind::Int, &operands))
            }
            (Routine::REFERENT, &[reference]) => Some(self.referent(reference)),
            (Routine::REFERS_TO | Routine::PHANTOM_REFERS_TO, &[reference, object]) => {
                let referent = self.referent(reference);
                Some(self.emit.set_if(Comparison::new(Condition::Eq, referent, object)))
            }
            (Routine::FMA_DOUBLE | Routine::FMA_FLOAT, _) if self.options.has_fused_multiply_add() => {
                Some(self.emit.pure(Op::MultiplyAdd, self.emit.function.kind(arguments[0]), arguments))
            }
            _ => None,
        }
    }

    fn referent(&mut self, reference: Value) -> Value {
        self.load_hidden(reference, REFERENCE_REFERENT, Kind::Reference)
    }

    fn mirrored(&mut self, mirror: Value) -> Option<ClassKey> {
        self.emit.vm.ask_class(Query::Mirrored(self.emit.as_object(mirror)?))
    }

    fn mirrored_record(&mut self, mirror: Value) -> Value {
        match self.mirrored(mirror) {
            Some(class) => self.emit.symbol(Symbol::Class(class)),
            None => self.load_hidden(mirror, MIRROR_CLASS, POINTER),
        }
    }

    fn mirrored_id(&mut self, mirror: Value) -> Value {
        match self.mirrored(mirror) {
            Some(class) => self.emit.symbol(Symbol::ClassId(class)),
            None if self.emit.function[mirror].op == Op::MirrorOf => self.emit.function.operand(mirror, 0),
            None => {
                let (record, place) = (self.mirrored_record(mirror), offset_of!(ClassRecord, id) as u32);
                self.emit.load(Access::plain(Place::InRecord(place), Kind::Int), &[record])
            }
        }
    }

    fn clone_array(&mut self, array: Value) -> Option<Value> {
        let class = self.emit.exact_class(array)?;
        let (element, length) = (self.emit.vm.class(class).element?, self.emit.length(array));
        let count = self.emit.function.constant(length).filter(|&count| count <= MOST_UNROLLED_ELEMENTS);
        let copy;
        if let Some(count) = count {
            let access = Access::plain(Place::Element, if element == Kind::Boolean { Kind::Byte } else { element });
            copy = self.allocate_array(class, length);
            for index in 0..count {
                let index = self.emit.int(index);
                let value = self.emit.load(access, &[array, index]);
                self.emit.add(Op::Store(access), None, &[copy, index, value], None);
            }
        } else {
            // The copy is young, so it needs no cards.
            let (start, bytes) = (self.emit.long(ARRAY_DATA_OFFSET as i64), self.bytes_of(element, length));
            copy = self.allocate_array(class, length);
            self.emit.add(Op::Routine(Routine::COPY_PRIMITIVES), None, &[array, start, copy, start, bytes], None);
        }
        self.emit.add(Op::Publish, None, &[copy], None);
        Some(copy)
    }

    /// `Reflection.getCallerClass`, where the asking method is inlined into one that cannot be a mere adapter.
    pub(super) fn caller_class(&mut self) -> Option<Value> {
        let (asking, caller) = (self.here.method, self.here.caller.as_ref()?.method);
        let name = caller.rom.class().name();
        let may_be_adapter = caller.rom.vm_annotations().contains(VmAnnotations::COMPILED_LAMBDA_FORM)
            || name.starts_with(b"java/lang/reflect/")
            || name.starts_with(b"jdk/internal/reflect/");
        let is_allowed = asking.is_boot && asking.rom.vm_annotations().contains(VmAnnotations::CALLER_SENSITIVE);
        (is_allowed && !may_be_adapter).then(|| self.mirror(caller.holder))
    }
}
