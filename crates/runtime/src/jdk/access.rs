//! Typed access to well-known classes and fields.

use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use super::CLASS_COUNT;
use crate::{ClassRef, Handle, MethodRef, Primitive, Raw, Thread, Throws, Value, Vm, loading};

const MOST_FIELDS: usize = 16;

/// What has been looked up so far.
pub struct WellKnown {
    classes: [OnceLock<ClassRef>; CLASS_COUNT],
    offsets: [[AtomicU16; MOST_FIELDS]; CLASS_COUNT],
}

impl Default for WellKnown {
    fn default() -> Self {
        WellKnown {
            classes: [const { OnceLock::new() }; CLASS_COUNT],
            offsets: [const { [const { AtomicU16::new(0) }; MOST_FIELDS] }; CLASS_COUNT],
        }
    }
}

/// A class of the boot loader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct KnownClass {
    index: u8,
    pub name: &'static str,
}

impl KnownClass {
    pub(super) const fn new(index: u8, name: &'static str) -> Self {
        KnownClass { index, name }
    }

    /// The class, if it has been loaded.
    #[inline]
    pub fn loaded(self, vm: &Vm) -> Option<ClassRef> {
        let cell = &vm.well_known.classes[usize::from(self.index)];
        cell.get().copied().or_else(|| {
            let class = vm.loaders.boot().find(self.name.as_bytes())?;
            Some(*cell.get_or_init(|| class))
        })
    }

    pub fn load(self, t: &mut Thread) -> Throws<ClassRef> {
        match self.loaded(t.vm()) {
            Some(class) => Ok(class),
            None => loading::load(t, t.vm().loaders.boot(), self.name.as_bytes()),
        }
    }

    pub fn initialize(self, t: &mut Thread) -> Throws<ClassRef> {
        let class = self.load(t)?;
        class.initialize(t)?;
        Ok(class)
    }

    pub fn is_instance(self, t: &Thread, object: Handle) -> bool {
        self.loaded(t.vm()).is_some_and(|class| object.class(t).is_subtype_of(class))
    }

    /// A method that the class declares, once the class is initialised.
    pub fn method(self, t: &mut Thread, name: &str, descriptor: &str) -> Throws<MethodRef> {
        let class = self.initialize(t)?;
        class
            .declared_method(name.as_bytes(), descriptor.as_bytes())
            .ok_or_else(|| t.throw(super::NoSuchMethodError, format_args!("{class}.{name}{descriptor}")))
    }

    /// Calls a method that the class declares: a static one, or the one that the first argument selects.
    pub fn call<'s>(self, t: &mut Thread<'s>, name: &str, descriptor: &str, arguments: &[Value]) -> Throws<Value<'s>> {
        let mut method = self.method(t, name, descriptor)?;
        if let (false, Some(Value::Object(Some(receiver)))) = (method.is_static(), arguments.first()) {
            method = method.select_for(t, receiver.class(t))?;
        }
        t.call(method, arguments.iter().copied())
    }

    /// An instance on which no constructor has run.
    pub fn allocate<'s>(self, t: &mut Thread<'s>) -> Throws<Handle<'s>> {
        let class = self.initialize(t)?;
        t.new_instance(class)
    }

    pub fn construct<'s>(self, t: &mut Thread<'s>, descriptor: &str, arguments: &[Value]) -> Throws<Handle<'s>> {
        let class = self.load(t)?;
        t.construct(class, descriptor, arguments)
    }
}

/// The type of a field that holds a reference.
pub enum Object {}

/// A field of a [`KnownClass`]. The object that holds a static field is the class's mirror.
pub struct KnownField<T> {
    class: KnownClass,
    index: u8,
    name: &'static str,
    kind: PhantomData<T>,
}

impl<T> KnownField<T> {
    pub(super) const fn new(class: KnownClass, index: u8, name: &'static str) -> Self {
        assert!((index as usize) < MOST_FIELDS);
        KnownField { class, index, name, kind: PhantomData }
    }

    /// For a field that only some updates of the JDK have. Its class must be loaded.
    pub fn exists(&self, vm: &Vm) -> bool {
        self.find(vm).is_some()
    }

    #[inline]
    pub fn offset(&self, vm: &Vm) -> usize {
        let cell = &vm.well_known.offsets[usize::from(self.class.index)][usize::from(self.index)];
        if cell.load(Relaxed) == 0 {
            cell.store(self.require(vm), Relaxed);
        }
        cell.load(Relaxed).into()
    }

    #[cold]
    #[inline(never)]
    fn require(&self, vm: &Vm) -> u16 {
        let offset = self.find(vm).and_then(|offset| offset.try_into().ok());
        offset.unwrap_or_else(|| panic!("the JDK has no field {}.{}", self.class.name, self.name))
    }

    fn find(&self, vm: &Vm) -> Option<usize> {
        self.class.loaded(vm)?.offset_of_field_named(self.name.trim_start_matches("r#"))
    }
}

impl<T: Primitive> KnownField<T> {
    pub fn get(&self, t: &Thread, object: Handle) -> T {
        object.get(t).read(self.offset(t.vm()))
    }

    pub fn set(&self, t: &Thread, object: Handle, value: T) {
        object.get(t).write(self.offset(t.vm()), value);
    }
}

impl KnownField<Object> {
    pub fn get<'s>(&self, t: &Thread<'s>, object: Handle) -> Option<Handle<'s>> {
        self.raw(t, object.get(t)).map(|value| t.root(value))
    }

    /// Reads the field without making a handle.
    #[inline]
    pub fn raw<'t>(&self, t: &'t Thread, object: Raw<'t>) -> Option<Raw<'t>> {
        object.reference(self.offset(t.vm()))
    }

    #[inline]
    pub fn set<'h>(&self, t: &Thread, object: Handle, value: impl Into<Option<Handle<'h>>>) {
        object.get(t).set_reference(self.offset(t.vm()), value.into().map(|value| value.get(t)));
    }
}
