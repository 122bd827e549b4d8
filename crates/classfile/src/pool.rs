//! The constant pool (JVMS 4.4).

use crate::RomClass;
use crate::reader::{Reader, u16_at, u32_at};

pub(crate) mod tag {
    use crate::version::{JAVA_7, JAVA_9, JAVA_11};

    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELD: u8 = 9;
    pub const METHOD: u8 = 10;
    pub const INTERFACE_METHOD: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
    pub const MODULE: u8 = 19;
    pub const PACKAGE: u8 = 20;

    /// Each tag's size without the tag, and the first major version that has it.
    const SHAPES: [(u8, u8); 256] = {
        let mut shapes = [(0, 0); 256];
        let mut tag = 0;
        while tag <= PACKAGE {
            shapes[tag as usize] = match tag {
                CLASS | STRING => (2, 0),
                INTEGER | FLOAT | FIELD | METHOD | INTERFACE_METHOD | NAME_AND_TYPE => (4, 0),
                LONG | DOUBLE => (8, 0),
                METHOD_HANDLE => (3, JAVA_7 as u8),
                METHOD_TYPE => (2, JAVA_7 as u8),
                INVOKE_DYNAMIC => (4, JAVA_7 as u8),
                MODULE | PACKAGE => (2, JAVA_9 as u8),
                DYNAMIC => (4, JAVA_11 as u8),
                _ => (0, 0),
            };
            tag += 1;
        }
        shapes
    };

    /// The size of a constant other than text; zero if this version has no such constant.
    #[inline]
    pub fn size(tag: u8, major: u16) -> usize {
        let (size, since) = SHAPES[usize::from(tag)];
        if major >= since.into() { size.into() } else { 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    /// Index zero, the second half of a `long` or `double`, or an index past the pool.
    Unusable,
    Utf8(&'a [u8]),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(&'a [u8]),
    String(&'a [u8]),
    Field(MemberRef<'a>),
    Method(MemberRef<'a>),
    InterfaceMethod(MemberRef<'a>),
    NameAndType {
        name: &'a [u8],
        descriptor: &'a [u8],
    },
    MethodHandle {
        kind: u8,
        reference: u16,
    },
    MethodType(&'a [u8]),
    Dynamic(DynamicRef<'a>),
    InvokeDynamic(DynamicRef<'a>),
}

/// A symbolic reference to a field or method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberRef<'a> {
    pub class_index: u16,
    pub class: &'a [u8],
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub is_interface: bool,
}

/// A dynamically computed constant or call site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DynamicRef<'a> {
    /// The argument for [`RomClass::bootstrap_method`].
    pub bootstrap: u16,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

impl RomClass {
    /// One more than the highest index.
    #[inline]
    pub fn constant_count(&self) -> u16 {
        self.constants.len() as u16
    }

    // Most callers want one kind of constant, and then the rest of this folds away.
    #[inline(always)]
    pub fn constant(&self, index: u16) -> Constant<'_> {
        let word = |offset| u32_at(&self.bytes, self.constant_offset(index) + offset);
        let long = || u64::from(word(1)) << 32 | u64::from(word(5));
        match self.tag(index) {
            tag::UTF8 => Constant::Utf8(self.utf8(index)),
            tag::INTEGER => Constant::Integer(word(1) as i32),
            tag::FLOAT => Constant::Float(f32::from_bits(word(1))),
            tag::LONG => Constant::Long(long() as i64),
            tag::DOUBLE => Constant::Double(f64::from_bits(long())),
            tag::CLASS => Constant::Class(self.class_name(index)),
            tag::STRING => Constant::String(self.utf8(self.first_operand(index))),
            tag::FIELD => Constant::Field(self.member_ref(index)),
            tag::METHOD => Constant::Method(self.member_ref(index)),
            tag::INTERFACE_METHOD => Constant::InterfaceMethod(self.member_ref(index)),
            tag::NAME_AND_TYPE => {
                let (name, descriptor) = self.name_and_type(index);
                Constant::NameAndType { name, descriptor }
            }
            tag::METHOD_HANDLE => Constant::MethodHandle { kind: (word(0) >> 16) as u8, reference: word(0) as u16 },
            tag::METHOD_TYPE => Constant::MethodType(self.utf8(self.first_operand(index))),
            tag::DYNAMIC => Constant::Dynamic(self.dynamic_ref(index)),
            tag::INVOKE_DYNAMIC => Constant::InvokeDynamic(self.dynamic_ref(index)),
            _ => Constant::Unusable,
        }
    }

    /// The tag of a constant as the class file has it, or zero for an unusable index.
    pub fn constant_tag(&self, index: u16) -> u8 {
        if self.constant_offset(index) == 0 { 0 } else { self.tag(index) }
    }

    /// Where the name and type of a field, method, dynamic constant or call site are.
    pub fn name_and_type_index(&self, reference: u16) -> u16 {
        self.second_operand(reference)
    }

    /// The text at an index that is known to hold text.
    #[inline]
    pub fn utf8(&self, index: u16) -> &[u8] {
        let mut reader = Reader::new(&self.bytes, self.constant_offset(index) + 1);
        reader.u16().and_then(|length| reader.take(length.into())).unwrap_or_default()
    }

    /// The name at an index that is known to hold a class.
    #[inline]
    pub fn class_name(&self, index: u16) -> &[u8] {
        self.utf8(self.first_operand(index))
    }

    /// The reference at an index that is known to hold a field or method.
    #[inline(always)]
    pub fn member_ref(&self, index: u16) -> MemberRef<'_> {
        let class_index = self.first_operand(index);
        let (name, descriptor) = self.name_and_type(self.second_operand(index));
        let is_interface = self.tag(index) == tag::INTERFACE_METHOD;
        MemberRef { class_index, class: self.class_name(class_index), name, descriptor, is_interface }
    }

    /// The reference at an index that is known to hold a dynamic constant or call site.
    #[inline]
    pub fn dynamic_ref(&self, index: u16) -> DynamicRef<'_> {
        let (name, descriptor) = self.name_and_type(self.second_operand(index));
        DynamicRef { bootstrap: self.first_operand(index), name, descriptor }
    }

    /// Where the name of a class constant is. Many constants can share one text, and what is derived from it.
    #[inline]
    pub fn name_index(&self, class: u16) -> u16 {
        self.first_operand(class)
    }

    /// Where the descriptor of a field, method, dynamic constant or call site is.
    #[inline]
    pub fn descriptor_index(&self, reference: u16) -> u16 {
        self.second_operand(self.second_operand(reference))
    }

    #[inline]
    pub(crate) fn name_and_type(&self, index: u16) -> (&[u8], &[u8]) {
        (self.utf8(self.first_operand(index)), self.utf8(self.second_operand(index)))
    }

    /// Unusable indexes lead to offset zero, where the magic number reads as no known tag.
    #[inline]
    fn constant_offset(&self, index: u16) -> usize {
        self.constants.get(usize::from(index)).map_or(0, |&offset| offset as usize)
    }

    #[inline]
    pub(crate) fn tag(&self, index: u16) -> u8 {
        self.bytes.get(self.constant_offset(index)).copied().unwrap_or(0)
    }

    #[inline]
    pub(crate) fn first_operand(&self, index: u16) -> u16 {
        u16_at(&self.bytes, self.constant_offset(index) + 1)
    }

    #[inline]
    pub(crate) fn second_operand(&self, index: u16) -> u16 {
        u16_at(&self.bytes, self.constant_offset(index) + 3)
    }

    pub(crate) fn optional_utf8(&self, index: u16) -> Option<&[u8]> {
        (index != 0).then(|| self.utf8(index))
    }
}
