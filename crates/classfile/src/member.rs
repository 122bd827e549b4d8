//! Fields and methods (JVMS 4.5, 4.6).

use std::fmt;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::attribute::Attributes;
use crate::reader::{tail, u16_at};
use crate::{AccessFlags, Code, Indexes, Kind, Parameter, RomClass, VmAnnotations, mutf8, version};

/// Up to this many members, a scan is cheaper than hashing them for the few searches that most classes see.
const SCAN_LIMIT: usize = 48;

/// Member indexes by name and descriptor, made on the first search of a large class.
pub(crate) type MemberTable = OnceLock<Box<(DefaultHashBuilder, HashTable<u16>)>>;

/// Defines a view of a `field_info` or `method_info`, which have the same layout.
macro_rules! member_view {
    ($view:ident) => {
        #[derive(Clone, Copy)]
        pub struct $view<'a> {
            class: &'a RomClass,
            offset: u32,
            index: u16,
        }

        impl<'a> $view<'a> {
            #[inline]
            pub fn class(&self) -> &'a RomClass {
                self.class
            }

            #[inline]
            pub fn index(&self) -> u16 {
                self.index
            }

            #[inline]
            pub fn name(&self) -> &'a [u8] {
                self.class.member_name(self.offset)
            }

            #[inline]
            pub fn descriptor(&self) -> &'a [u8] {
                self.class.member_descriptor(self.offset)
            }

            /// Where the descriptor is in the constant pool.
            #[inline]
            pub fn descriptor_index(&self) -> u16 {
                u16_at(&self.class.bytes, self.offset as usize + 4)
            }

            pub fn signature(&self) -> Option<&'a [u8]> {
                self.attributes().signature()
            }

            /// The body of the first attribute of this name.
            #[inline]
            pub fn attribute(&self, name: &str) -> Option<&'a [u8]> {
                self.attributes().get(name)
            }

            /// Empty unless the class is privileged.
            pub fn vm_annotations(&self) -> VmAnnotations {
                self.attributes().vm_annotations()
            }

            #[inline]
            fn flag_bits(&self) -> u16 {
                u16_at(&self.class.bytes, self.offset as usize)
            }

            #[inline]
            fn attributes(&self) -> Attributes<'a> {
                Attributes::new(self.class, tail(&self.class.bytes, self.offset as usize + 6))
            }
        }

        impl fmt::Debug for $view<'_> {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                let (name, descriptor) = (mutf8::display(self.name()), mutf8::display(self.descriptor()));
                write!(formatter, "{:?}.{name}:{descriptor}", self.class)
            }
        }
    };
}

member_view!(RomField);
member_view!(RomMethod);

impl RomField<'_> {
    #[inline]
    pub fn flags(&self) -> AccessFlags {
        AccessFlags::of_field(self.flag_bits()) | self.attributes().implied_flags()
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        self.descriptor().first().and_then(|&letter| Kind::from_letter(letter)).unwrap_or(Kind::Reference)
    }

    /// The index of a static field's initial value.
    pub fn constant_value(&self) -> Option<u16> {
        let body = self.attribute("ConstantValue").filter(|_| self.flags().contains(AccessFlags::STATIC))?;
        Some(u16_at(body, 0)).filter(|&index| index != 0)
    }
}

impl<'a> RomMethod<'a> {
    #[inline]
    pub fn flags(&self) -> AccessFlags {
        effective_method_flags(self.flag_bits(), self.name(), self.class.major_version())
            | self.attributes().implied_flags()
    }

    /// `None` for an abstract or native method.
    pub fn code(&self) -> Option<Code<'a>> {
        Code::read(self.class, self.attribute("Code")?).ok()
    }

    pub fn checked_exceptions(&self) -> Indexes<'a> {
        Indexes::of(self.attribute("Exceptions").unwrap_or_default())
    }

    /// `None` without a `MethodParameters` attribute.
    pub fn parameters(&self) -> Option<impl ExactSizeIterator<Item = Parameter> + Clone + use<'a>> {
        let (&count, entries) = self.attribute("MethodParameters")?.split_first()?;
        let entries = entries.chunks_exact(4).take(count.into());
        Some(entries.map(|entry| Parameter { name_index: u16_at(entry, 0), flags: u16_at(entry, 2) }))
    }
}

/// A class initialiser is static whatever it says, and its other flags are ignored (JVMS 4.6).
#[inline]
pub(crate) fn effective_method_flags(bits: u16, name: &[u8], major: u16) -> AccessFlags {
    let flags = AccessFlags::of_method(bits);
    match name {
        b"<clinit>" if (version::JAVA_7..version::JAVA_17).contains(&major) => {
            AccessFlags::STATIC | (flags & AccessFlags::STRICT)
        }
        b"<clinit>" => AccessFlags::STATIC,
        _ => flags,
    }
}

impl RomClass {
    #[inline]
    pub fn field_count(&self) -> u16 {
        self.field_count
    }

    #[inline]
    pub fn method_count(&self) -> u16 {
        self.method_offsets().len() as u16
    }

    /// Panics if there is no such field.
    #[inline]
    pub fn field(&self, index: u16) -> RomField<'_> {
        RomField { class: self, offset: self.field_offsets()[usize::from(index)], index }
    }

    /// Panics if there is no such method.
    #[inline]
    pub fn method(&self, index: u16) -> RomMethod<'_> {
        RomMethod { class: self, offset: self.method_offsets()[usize::from(index)], index }
    }

    pub fn fields(&self) -> impl ExactSizeIterator<Item = RomField<'_>> + DoubleEndedIterator + Clone {
        (0..self.field_count()).map(|index| self.field(index))
    }

    pub fn methods(&self) -> impl ExactSizeIterator<Item = RomMethod<'_>> + DoubleEndedIterator + Clone {
        (0..self.method_count()).map(|index| self.method(index))
    }

    pub fn find_field(&self, name: &[u8], descriptor: &[u8]) -> Option<u16> {
        self.find_member(self.field_offsets(), &self.field_table, name, descriptor)
    }

    pub fn find_method(&self, name: &[u8], descriptor: &[u8]) -> Option<u16> {
        self.find_member(self.method_offsets(), &self.method_table, name, descriptor)
    }

    fn find_member(&self, offsets: &[u32], table: &MemberTable, name: &[u8], descriptor: &[u8]) -> Option<u16> {
        let offset = |index: u16| offsets[usize::from(index)];
        let matches = |&index: &u16| {
            self.member_name(offset(index)) == name && self.member_descriptor(offset(index)) == descriptor
        };
        let indexes = 0..offsets.len() as u16;
        if offsets.len() <= SCAN_LIMIT {
            return indexes.into_iter().find(matches);
        }
        let (hasher, table) = &**table.get_or_init(|| {
            let (hasher, mut table) = (DefaultHashBuilder::default(), HashTable::with_capacity(offsets.len()));
            let hash = |&index: &u16| {
                hasher.hash_one((self.member_name(offset(index)), self.member_descriptor(offset(index))))
            };
            indexes.for_each(|index| _ = table.insert_unique(hash(&index), index, hash));
            Box::new((hasher, table))
        });
        table.find(hasher.hash_one((name, descriptor)), matches).copied()
    }

    #[inline]
    fn field_offsets(&self) -> &[u32] {
        &self.members[..self.field_count.into()]
    }

    #[inline]
    fn method_offsets(&self) -> &[u32] {
        &self.members[self.field_count.into()..]
    }

    #[inline]
    fn member_name(&self, offset: u32) -> &[u8] {
        self.utf8(u16_at(&self.bytes, offset as usize + 2))
    }

    #[inline]
    fn member_descriptor(&self, offset: u32) -> &[u8] {
        self.utf8(u16_at(&self.bytes, offset as usize + 4))
    }
}
