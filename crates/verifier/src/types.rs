//! Verification types (JVMS 4.10.1.2), and those that a class's constants stand for.

use std::ops::Range;

use hashbrown::HashMap;
use vibe_classfile::{Kind, RomClass, descriptor, mutf8};

use crate::Class;

/// What one local variable or operand stack entry holds. A `long` or `double` takes two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Top,
    Int,
    Float,
    Long,
    Double,
    LongHigh,
    DoubleHigh,
    Null,
    UninitializedThis,
    /// Made by the `new` at this position.
    Uninitialized(u16),
    Reference(Reference),
}

/// A class, interface or array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(Rust, packed(2))] // So that a `Type` fits in a register.
pub struct Reference {
    /// A primitive [`Kind`], or from [`Reference::FIRST`] on, a class that [`Types`] has numbered.
    element: u32,
    pub dimensions: u8,
}

const WELL_KNOWN: [&str; 8] = [
    "java/lang/Object",
    "java/lang/Throwable",
    "java/lang/String",
    "java/lang/Class",
    "java/lang/invoke/MethodHandle",
    "java/lang/invoke/MethodType",
    "java/lang/Cloneable",
    "java/io/Serializable",
];

impl Reference {
    const FIRST: Reference = Reference::class(0);
    pub const OBJECT: Reference = Reference::class(1);
    pub const THROWABLE: Reference = Reference::class(2);
    pub const STRING: Reference = Reference::class(3);
    pub const CLASS: Reference = Reference::class(4);
    pub const METHOD_HANDLE: Reference = Reference::class(5);
    pub const METHOD_TYPE: Reference = Reference::class(6);
    pub const CLONEABLE: Reference = Reference::class(7);
    pub const SERIALIZABLE: Reference = Reference::class(8);

    const fn class(number: usize) -> Reference {
        Reference { element: (Kind::PRIMITIVES.len() + number) as u32, dimensions: 0 }
    }

    pub fn primitive_array(kind: Kind) -> Reference {
        Reference { element: kind as u32, dimensions: 1 }
    }

    pub fn is_array(self) -> bool {
        self.dimensions > 0
    }

    pub fn with_dimensions(self, dimensions: u8) -> Reference {
        Reference { dimensions, ..self }
    }

    /// The kind of what remains without any dimensions.
    pub fn element_kind(self) -> Kind {
        Kind::PRIMITIVES.get(self.element as usize).copied().unwrap_or(Kind::Reference)
    }

    /// The kind of an array's components.
    pub fn component_kind(self) -> Option<Kind> {
        self.is_array().then(|| if self.dimensions > 1 { Kind::Reference } else { self.element_kind() })
    }
}

impl From<Reference> for Type {
    fn from(reference: Reference) -> Type {
        Type::Reference(reference)
    }
}

impl Type {
    /// The type of a primitive value, or of its first half.
    #[inline]
    pub fn primitive(kind: Kind) -> Type {
        match kind {
            Kind::Long => Type::Long,
            Kind::Float => Type::Float,
            Kind::Double => Type::Double,
            _ => Type::Int,
        }
    }

    /// What follows this type, if it takes two slots.
    #[inline]
    pub fn high_half(self) -> Option<Type> {
        match self {
            Type::Long => Some(Type::LongHigh),
            Type::Double => Some(Type::DoubleHigh),
            _ => None,
        }
    }

    #[inline]
    pub fn slots(self) -> impl Iterator<Item = Type> {
        std::iter::once(self).chain(self.high_half())
    }

    #[inline]
    pub fn is_high_half(self) -> bool {
        matches!(self, Type::LongHigh | Type::DoubleHigh)
    }

    /// Whether it is a reference of any sort, initialised or not.
    #[inline]
    pub fn is_reference(self) -> bool {
        matches!(self, Type::Null | Type::UninitializedThis | Type::Uninitialized(_) | Type::Reference(_))
    }

    /// Whether it is a whole value.
    #[inline]
    pub fn is_category_1(self) -> bool {
        matches!(self, Type::Int | Type::Float) || self.is_reference()
    }
}

/// A descriptor, as types. A field's has only a result.
#[derive(Clone)]
pub struct Signature {
    /// Where the slots are in [`Types::parameter`].
    pub parameters: Range<usize>,
    pub result: Option<Type>,
}

/// Numbers class names, so that types compare in one step, and reads each text of the constant pool once.
pub struct Types<'a> {
    class: &'a RomClass,
    /// The class that is being verified, which may be a well-known one.
    pub this: Reference,
    pub superclass: Option<Reference>,
    names: Vec<&'a [u8]>,
    numbers: HashMap<&'a [u8], Reference>,
    /// By the index of a text: what it means as a class name, and its place in `signatures` plus one.
    texts: Vec<(Option<Reference>, u16)>,
    signatures: Vec<Signature>,
    parameters: Vec<Type>,
}

impl<'a> Types<'a> {
    pub fn new(class: &'a RomClass, is_hidden: bool) -> Self {
        let constants = usize::from(class.constant_count());
        let expected = WELL_KNOWN.len() + constants / 8;
        let mut types = Types {
            class,
            this: Reference::FIRST,
            superclass: None,
            names: Vec::with_capacity(expected),
            numbers: HashMap::with_capacity(expected),
            texts: vec![(None, 0); constants],
            signatures: Vec::with_capacity(expected),
            parameters: Vec::with_capacity(expected),
        };
        types.names.push(class.name());
        for name in WELL_KNOWN {
            types.named(name.as_bytes());
        }
        if !is_hidden {
            types.this = *types.numbers.entry(class.name()).or_insert(types.this);
        }
        types.superclass = class.super_name().map(|name| types.named(name));
        types
    }

    /// The class constant at `index`.
    #[inline]
    pub fn class(&mut self, index: u16) -> Reference {
        if index == self.class.this_class_index() {
            return self.this;
        }
        let text = self.class.name_index(index);
        self.texts[usize::from(text)].0.unwrap_or_else(|| self.read_class(text))
    }

    /// The descriptor at `index`.
    #[inline]
    pub fn signature(&mut self, index: u16) -> Signature {
        if self.texts[usize::from(index)].1 == 0 {
            self.read_signature(index);
        }
        self.signatures[usize::from(self.texts[usize::from(index)].1) - 1].clone()
    }

    #[inline]
    pub fn parameter(&self, position: usize) -> Type {
        self.parameters[position]
    }

    pub fn named(&mut self, name: &'a [u8]) -> Reference {
        *self.numbers.entry(name).or_insert_with(|| {
            self.names.push(name);
            Reference::class(self.names.len() - 1)
        })
    }

    /// A class that is not an array, for a question to the hierarchy.
    pub fn to_class(&self, class: Reference) -> Class<'a> {
        if class == self.this { Class::This } else { Class::Named(self.element_name(class)) }
    }

    /// The name that a class constant would give it.
    pub fn display(&self, reference: Reference) -> String {
        let brackets = "[".repeat(reference.dimensions.into());
        match reference.element_kind() {
            Kind::Reference if reference.is_array() => {
                format!("{brackets}L{};", mutf8::display(self.element_name(reference)))
            }
            Kind::Reference => mutf8::display(self.element_name(reference)).into_owned(),
            kind => format!("{brackets}{}", char::from(kind.letter())),
        }
    }

    fn element_name(&self, reference: Reference) -> &'a [u8] {
        self.names[(reference.element - Reference::FIRST.element) as usize]
    }

    fn read_class(&mut self, text: u16) -> Reference {
        let name = self.class.utf8(text);
        let class = if name.starts_with(b"[") { self.reference(name) } else { self.named(name) };
        self.texts[usize::from(text)].0 = Some(class);
        class
    }

    fn read_signature(&mut self, index: u16) {
        let mut text = self.class.utf8(index);
        let start = self.parameters.len();
        if text.starts_with(b"(") {
            let mut result_start = "()".len();
            for parameter in descriptor::parameters(text) {
                result_start += parameter.len();
                let parameter = self.value(parameter).unwrap_or(Type::Top);
                self.parameters.push(parameter);
                self.parameters.extend(parameter.high_half());
            }
            text = text.get(result_start..).unwrap_or_default();
        }
        let signature = Signature { parameters: start..self.parameters.len(), result: self.value(text) };
        self.signatures.push(signature);
        self.texts[usize::from(index)].1 = self.signatures.len() as u16;
    }

    fn value(&mut self, field_descriptor: &'a [u8]) -> Option<Type> {
        Some(match descriptor::kind(field_descriptor)? {
            Kind::Reference => self.reference(field_descriptor).into(),
            kind => Type::primitive(kind),
        })
    }

    fn reference(&mut self, field_descriptor: &'a [u8]) -> Reference {
        let dimensions = descriptor::dimensions(field_descriptor);
        let element = &field_descriptor[dimensions..];
        let element = match descriptor::kind(element) {
            Some(kind) if kind != Kind::Reference => Reference::primitive_array(kind),
            _ => self.named(descriptor::class_name(element).unwrap_or(element)),
        };
        element.with_dimensions(dimensions as u8)
    }
}
