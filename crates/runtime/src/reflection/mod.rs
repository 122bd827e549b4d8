//! What `java.lang.Class` and `java.lang.reflect` ask of the VM.

pub mod array;
mod invoke;
mod members;
mod relatives;

pub use invoke::{invoke, new_instance};
pub use members::{
    declared_fields, declared_methods, field_of, method_of, parameters, record_components, reflect_field,
    reflect_method,
};

use crate::{ClassRef, Handle, Thread, Throws, jdk};

/// The attributes whose bytes the JDK parses for itself.
pub const ANNOTATIONS: &str = "RuntimeVisibleAnnotations";
pub const TYPE_ANNOTATIONS: &str = "RuntimeVisibleTypeAnnotations";

impl<'s> Thread<'s> {
    /// What `Class.getName` gives. The mirror keeps it.
    pub fn class_name(&mut self, class: ClassRef) -> Throws<Handle<'s>> {
        let mirror = self.mirror(class);
        if let Some(name) = jdk::Class::name.get(self, mirror) {
            return Ok(name);
        }
        let name = self.intern_mutf8(&class.java_name())?;
        jdk::Class::name.set(self, mirror, name);
        Ok(name)
    }

    /// A `Class[]`.
    pub fn new_class_array(&mut self, classes: &[ClassRef]) -> Throws<Handle<'s>> {
        let component = jdk::Class.load(self)?;
        self.collect_array(component, classes, |t, &class| Ok(Some(t.mirror(class))))
    }

    /// A `String[]` of texts in modified UTF-8.
    pub fn new_string_array(&mut self, texts: &[impl AsRef<[u8]>]) -> Throws<Handle<'s>> {
        let component = jdk::String.load(self)?;
        self.collect_array(component, texts, |t, text| t.new_string_from_mutf8(text.as_ref()).map(Some))
    }

    /// A string, or null, from modified UTF-8.
    pub fn string_or_null(&mut self, text: Option<&[u8]>) -> Throws<Option<Handle<'s>>> {
        text.map(|text| self.new_string_from_mutf8(text)).transpose()
    }

    /// A `byte[]`, or null.
    pub fn bytes_or_null(&mut self, bytes: Option<&[u8]>) -> Throws<Option<Handle<'s>>> {
        bytes.map(|bytes| self.new_byte_array(bytes)).transpose()
    }
}

/// An object that the VM fills field by field, in place of a constructor.
pub(crate) struct Filling<'t, 's> {
    pub t: &'t mut Thread<'s>,
    pub object: Handle<'s>,
}

type ObjectField = jdk::KnownField<jdk::Object>;

impl<'t, 's> Filling<'t, 's> {
    pub fn new(t: &'t mut Thread<'s>, class: jdk::KnownClass) -> Throws<Self> {
        let object = class.allocate(t)?;
        Ok(Filling { t, object })
    }

    pub fn primitive<T: crate::Primitive>(&self, field: jdk::KnownField<T>, value: T) {
        field.set(self.t, self.object, value);
    }

    pub fn reference<'h>(&self, field: ObjectField, value: impl Into<Option<Handle<'h>>>) {
        field.set(self.t, self.object, value);
    }

    /// Stores what `make` gives.
    pub fn made<V: Into<Option<Handle<'s>>>>(
        &mut self,
        field: ObjectField,
        make: impl FnOnce(&mut Thread<'s>) -> Throws<V>,
    ) -> Throws<()> {
        make(self.t).map(|value| self.reference(field, value))
    }

    pub fn mirror(&self, field: ObjectField, class: ClassRef) {
        self.reference(field, self.t.mirror(class));
    }

    pub fn string(&mut self, field: ObjectField, text: Option<&[u8]>) -> Throws<()> {
        self.made(field, |t| t.string_or_null(text))
    }

    pub fn interned<'a>(&mut self, field: ObjectField, text: impl Into<Option<&'a [u8]>>) -> Throws<()> {
        self.made(field, |t| text.into().map(|text| t.intern_mutf8(text)).transpose())
    }

    pub fn bytes(&mut self, field: ObjectField, bytes: Option<&[u8]>) -> Throws<()> {
        self.made(field, |t| t.bytes_or_null(bytes))
    }
}
