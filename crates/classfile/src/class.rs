//! The read-only half of a class: a pure function of its class file.

use std::fmt;

use crate::attribute::Attributes;
use crate::member::MemberTable;
use crate::reader::{Reader, rows, tail, u16_at};
use crate::version::{JAVA_11, JAVA_16, JAVA_17};
use crate::{AccessFlags, BootstrapMethod, EnclosingMethod, Indexes, InnerClass, RecordComponent, VmAnnotations};
use crate::{mutf8, version};

/// A class file, with tables of offsets into it.
pub struct RomClass {
    pub(crate) bytes: bytes::Bytes,
    /// Where each constant's tag is.
    pub(crate) constants: Box<[u32]>,
    /// Where the access flags are, right after the pool.
    pub(crate) header: u32,
    /// Where each field starts, then each method.
    pub(crate) members: Box<[u32]>,
    pub(crate) field_count: u16,
    /// Where the count of the class's own attributes is.
    pub(crate) attributes: u32,
    pub(crate) bootstrap_methods: Box<[u32]>,
    pub(crate) field_table: MemberTable,
    pub(crate) method_table: MemberTable,
    pub(crate) privileged: bool,
    pub(crate) quirks: Quirks,
}

/// Rare things that the format checks came across.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Quirks {
    /// Old compilers marked synthetic classes and members with an attribute instead of a flag.
    pub has_synthetic_attributes: bool,
    /// The `InnerClasses` attribute contradicts itself.
    pub ignores_inner_classes: bool,
}

impl RomClass {
    /// The class file, unchanged.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn shared_bytes(&self) -> bytes::Bytes {
        self.bytes.clone()
    }

    /// Whether the format checks found nothing that parsing without them would miss.
    pub fn is_plain(&self) -> bool {
        self.quirks == Quirks::default()
    }

    pub fn minor_version(&self) -> u16 {
        u16_at(&self.bytes, 4)
    }

    #[inline]
    pub fn major_version(&self) -> u16 {
        u16_at(&self.bytes, 6)
    }

    #[inline]
    pub fn flags(&self) -> AccessFlags {
        AccessFlags::of_class(u16_at(&self.bytes, self.header as usize), self.major_version())
            | self.attributes().implied_flags()
    }

    #[inline]
    pub fn this_class_index(&self) -> u16 {
        u16_at(&self.bytes, self.header as usize + 2)
    }

    #[inline]
    pub fn name(&self) -> &[u8] {
        self.class_name(self.this_class_index())
    }

    pub fn super_name(&self) -> Option<&[u8]> {
        let index = u16_at(&self.bytes, self.header as usize + 4);
        (index != 0).then(|| self.class_name(index))
    }

    pub fn interfaces(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        Indexes::of(tail(&self.bytes, self.header as usize + 6)).map(|index| self.class_name(index))
    }

    /// The body of the first attribute of this name.
    pub fn attribute(&self, name: &str) -> Option<&[u8]> {
        self.attributes().get(name)
    }

    pub fn vm_annotations(&self) -> VmAnnotations {
        self.attributes().vm_annotations()
    }

    pub fn source_file(&self) -> Option<&[u8]> {
        self.attribute("SourceFile").map(|body| self.utf8(u16_at(body, 0)))
    }

    pub fn signature(&self) -> Option<&[u8]> {
        self.attributes().signature()
    }

    pub fn nest_host(&self) -> Option<u16> {
        self.attribute_since(JAVA_11, "NestHost").map(|body| u16_at(body, 0))
    }

    pub fn nest_members(&self) -> Indexes<'_> {
        Indexes::of(self.attribute_since(JAVA_11, "NestMembers").unwrap_or_default())
    }

    /// `None` unless the class is sealed.
    pub fn permitted_subclasses(&self) -> Option<Indexes<'_>> {
        self.attribute_since(JAVA_17, "PermittedSubclasses").map(Indexes::of)
    }

    pub fn inner_classes(&self) -> impl ExactSizeIterator<Item = InnerClass<'_>> + Clone {
        let table = self.attribute("InnerClasses").filter(|_| !self.quirks.ignores_inner_classes);
        rows(table.unwrap_or_default()).map(|[inner, outer, name, flags]| InnerClass {
            inner,
            outer: (outer != 0).then_some(outer),
            name: self.optional_utf8(name),
            flags: AccessFlags::of_inner_class(flags, self.major_version()),
        })
    }

    pub fn enclosing_method(&self) -> Option<EnclosingMethod<'_>> {
        let body = self.attribute_since(version::JAVA_5, "EnclosingMethod")?;
        let method = u16_at(body, 2);
        Some(EnclosingMethod { class: u16_at(body, 0), method: (method != 0).then(|| self.name_and_type(method)) })
    }

    /// `None` unless the class has a `Record` attribute.
    pub fn record_components(&self) -> Option<impl ExactSizeIterator<Item = RecordComponent<'_>> + Clone> {
        let body = self.attribute_since(JAVA_16, "Record")?;
        let mut reader = Reader::new(body, 2);
        Some((0..u16_at(body, 0)).map(move |_| {
            let start = tail(body, reader.position());
            // Only a trusted class can be cut short here, and its last components then read as empty.
            _ = reader.take(4).and_then(|_| reader.skip_attributes());
            RecordComponent::at(self, start)
        }))
    }

    pub fn bootstrap_method_count(&self) -> u16 {
        self.bootstrap_methods.len() as u16
    }

    pub fn bootstrap_method(&self, index: u16) -> BootstrapMethod<'_> {
        let entry =
            self.bootstrap_methods.get(usize::from(index)).map_or(&[][..], |&at| tail(&self.bytes, at as usize));
        BootstrapMethod { handle: u16_at(entry, 0), arguments: Indexes::of(tail(entry, 2)) }
    }

    #[inline]
    fn attributes(&self) -> Attributes<'_> {
        Attributes::new(self, tail(&self.bytes, self.attributes as usize))
    }

    /// In a class file that is older than an attribute, its name means nothing (JVMS 4.7).
    pub(crate) fn attribute_since(&self, major: u16, name: &str) -> Option<&[u8]> {
        if self.major_version() >= major { self.attribute(name) } else { None }
    }
}

impl fmt::Debug for RomClass {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&mutf8::display(self.name()))
    }
}
