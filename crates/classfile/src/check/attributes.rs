//! What all attribute tables have in common (JVMS 4.7).

use super::{Checked, Checker};
use crate::error::{CLASS, reject};
use crate::mutf8::display;
use crate::version::{JAVA_5, JAVA_6, JAVA_7, JAVA_11, JAVA_16, JAVA_17};

/// What an attribute table belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Class,
    Field { is_static: bool },
    Method,
    Code,
    RecordComponent,
}

/// The attributes that mean something to the VM.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    BootstrapMethods,
    Code,
    ConstantValue,
    EnclosingMethod,
    Exceptions,
    InnerClasses,
    LineNumberTable,
    LocalVariableTable,
    LocalVariableTypeTable,
    MethodParameters,
    NestHost,
    NestMembers,
    PermittedSubclasses,
    Record,
    SourceFile,
    /// Those from here on are the same wherever they are, so [`Checker::attribute`] deals with them.
    Signature,
    Synthetic,
    Deprecated,
    AnnotationDefault,
    InvisibleAnnotations,
    InvisibleParameterAnnotations,
    InvisibleTypeAnnotations,
    SourceDebugExtension,
    StackMapTable,
    VisibleAnnotations,
    VisibleParameterAnnotations,
    VisibleTypeAnnotations,
    Unknown,
}

impl Attribute {
    /// A name means nothing in the wrong place, or in a class file that is older than the attribute.
    fn named(name: &[u8], owner: Owner, major: u16) -> Attribute {
        use {Attribute as A, Owner as O};
        let (attribute, since) = match (owner, name) {
            (O::Code, b"LineNumberTable") => (A::LineNumberTable, 0),
            (O::Code, b"LocalVariableTable") => (A::LocalVariableTable, 0),
            (O::Code, b"LocalVariableTypeTable") => (A::LocalVariableTypeTable, JAVA_5),
            (O::Code, b"StackMapTable") => (A::StackMapTable, JAVA_6),
            (O::Code, _) => (A::Unknown, 0),
            (O::Method, b"Code") => (A::Code, 0),
            (O::Method, b"Exceptions") => (A::Exceptions, 0),
            (O::Method, b"MethodParameters") => (A::MethodParameters, 0),
            (O::Method, b"AnnotationDefault") => (A::AnnotationDefault, JAVA_5),
            (O::Method, b"RuntimeVisibleParameterAnnotations") => (A::VisibleParameterAnnotations, JAVA_5),
            (O::Method, b"RuntimeInvisibleParameterAnnotations") => (A::InvisibleParameterAnnotations, JAVA_5),
            (O::Field { is_static: true }, b"ConstantValue") => (A::ConstantValue, 0),
            (O::Class, b"SourceFile") => (A::SourceFile, 0),
            (O::Class, b"SourceDebugExtension") => (A::SourceDebugExtension, 0),
            (O::Class, b"InnerClasses") => (A::InnerClasses, 0),
            (O::Class, b"EnclosingMethod") => (A::EnclosingMethod, JAVA_5),
            (O::Class, b"BootstrapMethods") => (A::BootstrapMethods, JAVA_7),
            (O::Class, b"NestHost") => (A::NestHost, JAVA_11),
            (O::Class, b"NestMembers") => (A::NestMembers, JAVA_11),
            (O::Class, b"Record") => (A::Record, JAVA_16),
            (O::Class, b"PermittedSubclasses") => (A::PermittedSubclasses, JAVA_17),
            (_, b"Signature") => (A::Signature, JAVA_5),
            (_, b"RuntimeVisibleAnnotations") => (A::VisibleAnnotations, JAVA_5),
            (_, b"RuntimeInvisibleAnnotations") => (A::InvisibleAnnotations, JAVA_5),
            (_, b"RuntimeVisibleTypeAnnotations") => (A::VisibleTypeAnnotations, JAVA_5),
            (_, b"RuntimeInvisibleTypeAnnotations") => (A::InvisibleTypeAnnotations, JAVA_5),
            (O::RecordComponent, _) => (A::Unknown, 0),
            (_, b"Synthetic") => (A::Synthetic, 0),
            (_, b"Deprecated") => (A::Deprecated, 0),
            _ => (A::Unknown, 0),
        };
        if major >= since { attribute } else { A::Unknown }
    }

    fn may_repeat(self) -> bool {
        use Attribute::{Deprecated, LineNumberTable, LocalVariableTable, LocalVariableTypeTable, Synthetic, Unknown};
        matches!(self, LineNumberTable | LocalVariableTable | LocalVariableTypeTable | Synthetic | Deprecated | Unknown)
    }
}

/// The attributes that a table has had so far.
#[derive(Clone, Copy, Default)]
pub struct Seen(u32);

impl Seen {
    pub fn contains(self, attribute: Attribute) -> bool {
        self.0 & (1 << attribute as u8) != 0
    }
}

impl Checker<'_> {
    /// Checks a table of attributes. For those that are particular to the owner, `check` gets the length and
    /// what came before, and must read the whole body.
    pub(super) fn attributes(
        &mut self,
        owner: Owner,
        mut check: impl FnMut(&mut Self, Attribute, usize, Seen) -> Checked,
    ) -> Checked<Seen> {
        let mut seen = Seen::default();
        for _ in 0..self.reader.u16()? {
            if let Some((attribute, length)) = self.attribute(owner, &mut seen)? {
                check(self, attribute, length, seen)?;
            }
        }
        Ok(seen)
    }

    /// Reads an attribute's header, and returns it if the body is left for the owner to read.
    fn attribute(&mut self, owner: Owner, seen: &mut Seen) -> Checked<Option<(Attribute, usize)>> {
        let (name_index, length) = (self.reader.u16()?, self.reader.u32()? as usize);
        if !self.is_text(name_index) {
            return bad_name(owner, name_index);
        }
        let name = self.class.utf8(name_index);
        let attribute = Attribute::named(name, owner, self.major);
        if seen.contains(attribute) && !attribute.may_repeat() {
            return repeated(owner, attribute, &display(name));
        }
        seen.0 |= 1 << attribute as u8;
        match attribute {
            _ if (attribute as u8) < Attribute::Signature as u8 => return Ok(Some((attribute, length))),
            Attribute::Signature => self.signature(owner, length)?,
            Attribute::Synthetic | Attribute::Deprecated if length != 0 => {
                let place = if owner == Owner::Class { "classfile" } else { owner.noun() };
                reject!("Invalid {} {place} attribute length {length} in class file {CLASS}", display(name));
            }
            Attribute::Synthetic => self.quirks.has_synthetic_attributes = true,
            _ => _ = self.reader.take(length)?,
        }
        Ok(None)
    }

    fn signature(&mut self, owner: Owner, length: usize) -> Checked {
        match owner {
            _ if length == 2 => {}
            Owner::Class => reject!("Wrong Signature attribute length {length} in class file {CLASS}"),
            Owner::Field { .. } => reject!("Wrong size {length} for field's Signature attribute in class file {CLASS}"),
            Owner::RecordComponent => {
                reject!("Invalid Signature attribute length {length} in Record component in class file {CLASS}")
            }
            _ => reject!("Invalid Signature attribute length {length} in class file {CLASS}"),
        }
        match self.reader.u16()? {
            index if self.is_text(index) => Ok(()),
            index if owner == Owner::Class => {
                reject!("Invalid constant pool index {index} in Signature attribute in class file {CLASS}")
            }
            index => reject!("Invalid Signature attribute at constant pool index {index} in class file {CLASS}"),
        }
    }

    /// Reads a count and that many indexes, and returns the first that is not of a class.
    pub(super) fn class_list(&mut self) -> Checked<Option<u16>> {
        let count = self.reader.u16()?;
        let (indexes, _) = self.reader.take(2 * usize::from(count))?.as_chunks();
        Ok(indexes.iter().map(|&index| u16::from_be_bytes(index)).find(|&index| !self.is_class(index)))
    }
}

impl Owner {
    fn noun(self) -> &'static str {
        match self {
            Owner::Class => "class",
            Owner::Field { .. } => "field",
            Owner::Method => "method",
            Owner::Code => "code",
            Owner::RecordComponent => "Record component",
        }
    }
}

#[cold]
fn bad_name<T>(owner: Owner, index: u16) -> Checked<T> {
    match owner {
        Owner::Class => reject!("Attribute name has bad constant pool index {index} in class file {CLASS}"),
        Owner::Field { .. } => reject!("Invalid field attribute index {index} in class file {CLASS}"),
        Owner::RecordComponent => reject!("Invalid Record attribute name index {index} in class file {CLASS}"),
        _ => reject!("Invalid {} attribute name index {index} in class file {CLASS}", owner.noun()),
    }
}

#[cold]
fn repeated<T>(owner: Owner, attribute: Attribute, name: &str) -> Checked<T> {
    match (owner, attribute) {
        (_, Attribute::ConstantValue) => reject!("Duplicate ConstantValue attribute in class file {CLASS}"),
        (Owner::Class | Owner::Code, _)
        | (_, Attribute::Code | Attribute::Exceptions | Attribute::MethodParameters) => {
            reject!("Multiple {name} attributes in class file {CLASS}")
        }
        _ => reject!("Multiple {name} attributes for {} in class file {CLASS}", owner.noun()),
    }
}
