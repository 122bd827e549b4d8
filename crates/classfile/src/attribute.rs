//! Attribute tables, and the entries of the smaller attributes (JVMS 4.7).

use crate::reader::{Reader, tail, u16_at};
use crate::{AccessFlags, RomClass, VmAnnotations, version};

/// A count, and that many attributes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attributes<'a> {
    pub class: &'a RomClass,
    table: &'a [u8],
}

impl<'a> Attributes<'a> {
    #[inline]
    pub fn new(class: &'a RomClass, table: &'a [u8]) -> Self {
        Attributes { class, table }
    }

    #[inline]
    pub fn all(self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        let mut reader = Reader::new(self.table, 2);
        (0..u16_at(self.table, 0))
            .map_while(move |_| reader.attribute().ok())
            .filter_map(move |(index, body)| (self.class.utf8(index) == name.as_bytes()).then_some(body))
    }

    #[inline]
    pub fn get(self, name: &str) -> Option<&'a [u8]> {
        self.all(name).next()
    }

    #[inline]
    pub fn implied_flags(self) -> AccessFlags {
        let is_synthetic = self.class.quirks.has_synthetic_attributes && self.get("Synthetic").is_some();
        if is_synthetic { AccessFlags::SYNTHETIC } else { AccessFlags::empty() }
    }

    pub fn signature(self) -> Option<&'a [u8]> {
        let body = self.get("Signature").filter(|_| self.class.major_version() >= version::JAVA_5)?;
        Some(self.class.utf8(u16_at(body, 0)))
    }

    pub fn vm_annotations(self) -> VmAnnotations {
        let body = if self.class.privileged { self.get("RuntimeVisibleAnnotations") } else { None };
        body.map_or_else(VmAnnotations::empty, |body| VmAnnotations::decode(self.class, body))
    }
}

/// A list of constant pool indexes.
#[derive(Clone, Debug)]
pub struct Indexes<'a>(std::slice::Iter<'a, [u8; 2]>);

impl<'a> Indexes<'a> {
    /// The indexes that follow a two-byte count.
    pub(crate) fn of(table: &'a [u8]) -> Self {
        let (entries, _) = tail(table, 2).as_chunks();
        Indexes(entries[..entries.len().min(u16_at(table, 0).into())].iter())
    }
}

impl Iterator for Indexes<'_> {
    type Item = u16;

    fn next(&mut self) -> Option<u16> {
        self.0.next().copied().map(u16::from_be_bytes)
    }

    fn nth(&mut self, n: usize) -> Option<u16> {
        self.0.nth(n).copied().map(u16::from_be_bytes)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Indexes<'_> {}

#[derive(Clone, Debug)]
pub struct BootstrapMethod<'a> {
    /// The index of a method handle constant.
    pub handle: u16,
    pub arguments: Indexes<'a>,
}

/// An entry of `InnerClasses`. Classes are constant pool indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InnerClass<'a> {
    pub inner: u16,
    /// `None` unless the class is a member.
    pub outer: Option<u16>,
    /// `None` if the class is anonymous.
    pub name: Option<&'a [u8]>,
    pub flags: AccessFlags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EnclosingMethod<'a> {
    /// A constant pool index.
    pub class: u16,
    /// Name and descriptor; `None` in an initialiser.
    pub method: Option<(&'a [u8], &'a [u8])>,
}

/// An entry of `MethodParameters`. It is not checked: reflection reports what is wrong with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// The index of the name, or zero.
    pub name_index: u16,
    pub flags: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct RecordComponent<'a> {
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    attributes: Attributes<'a>,
}

impl<'a> RecordComponent<'a> {
    pub(crate) fn at(class: &'a RomClass, entry: &'a [u8]) -> Self {
        let attributes = Attributes::new(class, tail(entry, 4));
        RecordComponent { name: class.utf8(u16_at(entry, 0)), descriptor: class.utf8(u16_at(entry, 2)), attributes }
    }

    pub fn signature(&self) -> Option<&'a [u8]> {
        self.attributes.signature()
    }

    pub fn attribute(&self, name: &str) -> Option<&'a [u8]> {
        self.attributes.get(name)
    }
}
