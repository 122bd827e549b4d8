//! Making objects from Rust.

use std::sync::atomic::{Ordering, fence};

use vibe_contract::class::Shape;
use vibe_contract::object::{ARRAY_LENGTH_OFFSET, HEADER_BYTES, Header, array_words};

use crate::{ClassRef, Handle, Kind, Primitive, Thread, Throws, Value, gc, jdk};

/// HotSpot's limit, which the JDK's collections stay below.
const MAX_ARRAY_LENGTH: usize = i32::MAX as usize - 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Generation {
    Young,
    /// For what compiled code knows the address of: it moves only in a full collection.
    Old,
}

impl<'s> Thread<'s> {
    /// A zeroed object. Its size must be written, if it has one, before the next safepoint.
    #[inline]
    pub(crate) fn allocate(&mut self, header: Header, words: usize, generation: Generation) -> Throws<Handle<'s>> {
        let attempt = |t: &Thread| match generation {
            Generation::Young => t.vm().heap.allocate(&t.record.tlab, header, words),
            Generation::Old => t.vm().heap.allocate_old(header, words),
        };
        let object = match attempt(self) {
            Some(object) => object,
            None => gc::collect_and_allocate(self, words, generation, &attempt)?,
        };
        fence(Ordering::Release);
        Ok(self.root_ref(object).expect("an allocation is not null"))
    }

    /// An instance of a class that is initialised and not abstract, on which no constructor has run.
    pub fn new_instance(&mut self, class: ClassRef) -> Throws<Handle<'s>> {
        self.allocate(class.header, class.record.instance_words as usize, Generation::Young)
    }

    /// An instance of any class that may have one, on which no constructor has run.
    pub fn instantiate(&mut self, class: ClassRef) -> Throws<Handle<'s>> {
        if !class.is_instantiable() {
            return Err(self.throw(jdk::InstantiationException, class));
        }
        if class.record.shape == Shape::Mirror {
            return Err(self.throw(jdk::IllegalAccessException, class));
        }
        class.initialize(self)?;
        self.new_instance(class)
    }

    /// Initialises `class`, makes an instance and runs a constructor.
    pub fn construct(&mut self, class: ClassRef, descriptor: &str, arguments: &[Value]) -> Throws<Handle<'s>> {
        class.initialize(self)?;
        let Some(constructor) = class.declared_method(b"<init>", descriptor.as_bytes()) else {
            return Err(
                self.throw(jdk::NoSuchMethodError, format_args!("{class}: method <init>{descriptor} not found"))
            );
        };
        let object = self.new_instance(class)?;
        self.call(constructor, std::iter::once(object.into()).chain(arguments.iter().copied()))?;
        Ok(object)
    }

    /// A length as Java code gives it, or `NegativeArraySizeException`.
    pub fn array_length(&mut self, length: i32) -> Throws<usize> {
        usize::try_from(length).map_err(|_| self.throw(jdk::NegativeArraySizeException, length))
    }

    /// An instance of the array class `class`.
    pub fn new_array(&mut self, class: ClassRef, length: usize) -> Throws<Handle<'s>> {
        self.new_array_in(Generation::Young, class, length)
    }

    pub fn new_array_in(&mut self, generation: Generation, class: ClassRef, length: usize) -> Throws<Handle<'s>> {
        if length > MAX_ARRAY_LENGTH {
            return Err(gc::out_of_memory(self, "Requested array size exceeds VM limit"));
        }
        let words = array_words(class.element_kind().expect("an array class"), length);
        let array = self.allocate(class.header, words, generation)?;
        array.get(self).write(ARRAY_LENGTH_OFFSET, length as i32);
        fence(Ordering::Release);
        Ok(array)
    }

    pub fn new_array_of(&mut self, component: ClassRef, length: usize) -> Throws<Handle<'s>> {
        let class = component.array_class(self)?;
        self.new_array(class, length)
    }

    /// An array of `Object` for [`Kind::Reference`].
    pub fn new_array_of_kind(&mut self, kind: Kind, length: usize) -> Throws<Handle<'s>> {
        self.new_array(self.vm().classes.array_of(kind), length)
    }

    pub fn new_array_from<T: Primitive>(&mut self, values: &[T]) -> Throws<Handle<'s>> {
        let array = self.new_array_of_kind(T::KIND, values.len())?;
        array.get(self).set_elements(0, values);
        Ok(array)
    }

    pub fn new_byte_array(&mut self, bytes: &[u8]) -> Throws<Handle<'s>> {
        let array = self.new_array_of_kind(Kind::Byte, bytes.len())?;
        array.get(self).set_bytes(0, bytes);
        Ok(array)
    }

    /// An array of `component` with an element made from each item, each in a scope of its own.
    pub fn collect_array<T>(
        &mut self,
        component: ClassRef,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        mut make: impl for<'n> FnMut(&mut Thread<'n>, T) -> Throws<Option<Handle<'n>>>,
    ) -> Throws<Handle<'s>> {
        let items = items.into_iter();
        let array = self.new_array_of(component, items.len())?;
        for (index, item) in items.enumerate() {
            self.scope(|t| make(t, item).map(|element| array.set_element(t, index, element)))?;
        }
        Ok(array)
    }

    /// `multianewarray`: `class` has at least as many dimensions as there are lengths.
    pub fn new_multi_array(&mut self, class: ClassRef, lengths: &[i32]) -> Throws<Handle<'s>> {
        for &length in lengths {
            self.array_length(length)?;
        }
        let array = self.new_array(class, lengths[0] as usize)?;
        if let (Some(component), inner @ [_, ..]) = (class.component, &lengths[1..]) {
            for index in 0..lengths[0] as usize {
                self.scope(|t| t.new_multi_array(component, inner).map(|inner| array.set_element(t, index, inner)))?;
            }
        }
        Ok(array)
    }

    /// `Object.clone`.
    pub fn clone_object(&mut self, object: Handle) -> Throws<Handle<'s>> {
        let class = object.class(self);
        let has_references = match class.record.shape {
            Shape::Array(kind) => kind == Kind::Reference,
            Shape::Instance if jdk::Cloneable.is_instance(self, object) => true,
            _ => return Err(self.throw(jdk::CloneNotSupportedException, class)),
        };
        let bytes = object.get(self).size_in_bytes();
        let copy = self.allocate(class.header, bytes / 8, Generation::Young)?;
        copy.get(self).copy_from(HEADER_BYTES, object.get(self), HEADER_BYTES, bytes - HEADER_BYTES, has_references);
        fence(Ordering::Release);
        if class.header.has(Header::FINALIZABLE) {
            self.register_finalizer(copy)?;
        }
        Ok(copy)
    }

    pub(crate) fn register_finalizer(&mut self, object: Handle) -> Throws<()> {
        jdk::Finalizer.call(self, "register", "(Ljava/lang/Object;)V", &[object.into()]).map(drop)
    }
}
