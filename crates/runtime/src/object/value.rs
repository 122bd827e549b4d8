//! Values of any Java type, and their boxes.

use vibe_contract::object::{HEADER_BYTES, Ref};

use crate::jdk::{self, KnownClass};
use crate::{Handle, Kind, Primitive, Raw, Thread, Throws};

#[derive(Clone, Copy)]
pub enum Value<'s> {
    Void,
    /// A kind, and its bits as [`Primitive::to_bits`] gives them.
    Primitive(Kind, u64),
    Object(Option<Handle<'s>>),
}

const BOXES: [KnownClass; 8] =
    [jdk::Boolean, jdk::Byte, jdk::Character, jdk::Short, jdk::Integer, jdk::Long, jdk::Float, jdk::Double];

/// A box's `value` is its only instance field.
const BOX_VALUE: usize = HEADER_BYTES;

impl<'s> Value<'s> {
    pub const NULL: Value<'static> = Value::Object(None);

    /// The value in a register or a field, of which only the low bits that `kind` needs count.
    #[inline]
    pub fn from_bits(t: &Thread<'s>, kind: Kind, bits: u64) -> Self {
        match kind {
            Kind::Boolean => bool::from_bits(bits).into(),
            Kind::Byte => (bits as i8).into(),
            Kind::Char => (bits as u16).into(),
            Kind::Short => (bits as i16).into(),
            Kind::Int | Kind::Float => Value::Primitive(kind, (bits as u32).into()),
            Kind::Long | Kind::Double => Value::Primitive(kind, bits),
            Kind::Reference => Value::Object(t.root_ref(Ref(bits as u32))),
        }
    }

    /// The bits that a register holds for this value until the next safepoint.
    #[inline]
    pub fn to_bits(self, t: &Thread) -> u64 {
        match self {
            Value::Void | Value::Object(None) => 0,
            Value::Primitive(_, bits) => bits,
            Value::Object(Some(object)) => object.get(t).to_ref().0.into(),
        }
    }

    pub fn kind(self) -> Option<Kind> {
        match self {
            Value::Void => None,
            Value::Primitive(kind, _) => Some(kind),
            Value::Object(_) => Some(Kind::Reference),
        }
    }

    /// Zero unless this is a primitive.
    #[inline]
    pub fn primitive<T: Primitive>(self) -> T {
        if let Value::Primitive(_, bits) = self { T::from_bits(bits) } else { T::default() }
    }

    #[inline]
    pub fn object(self) -> Option<Handle<'s>> {
        if let Value::Object(object) = self { object } else { None }
    }

    /// A primitive in a new box, a reference as it is, and null for `void`.
    pub fn boxed(self, t: &mut Thread<'s>) -> Throws<Option<Handle<'s>>> {
        let Value::Primitive(kind, _) = self else { return Ok(self.object()) };
        let object = BOXES[kind as usize].allocate(t)?;
        object.get(t).store(t, BOX_VALUE, self);
        Ok(Some(object))
    }

    /// The primitive in `object`, if it is a box.
    pub fn unboxed(t: &Thread<'s>, object: Handle) -> Option<Self> {
        let class = object.class(t);
        let kind = Kind::PRIMITIVES.into_iter().find(|&kind| BOXES[kind as usize].loaded(t.vm()) == Some(class))?;
        Some(object.get(t).load(t, BOX_VALUE, kind))
    }
}

impl<T: Primitive> From<T> for Value<'_> {
    #[inline]
    fn from(value: T) -> Self {
        Value::Primitive(T::KIND, value.to_bits())
    }
}

impl<'s> From<Handle<'s>> for Value<'s> {
    fn from(object: Handle<'s>) -> Self {
        Value::Object(Some(object))
    }
}

impl<'s> From<Option<Handle<'s>>> for Value<'s> {
    fn from(object: Option<Handle<'s>>) -> Self {
        Value::Object(object)
    }
}

impl Raw<'_> {
    /// Reads a field or an element of any kind.
    #[inline]
    pub fn load<'s>(self, t: &Thread<'s>, offset: usize, kind: Kind) -> Value<'s> {
        Value::from_bits(t, kind, self.read_bits(offset, kind))
    }

    /// Writes a field or an element of the value's kind.
    #[inline]
    pub fn store(self, t: &Thread, offset: usize, value: Value) {
        match value {
            Value::Void => {}
            Value::Primitive(kind, bits) => self.write_bits(offset, kind, bits),
            Value::Object(object) => self.set_reference(offset, object.map(|object| object.get(t))),
        }
    }
}
