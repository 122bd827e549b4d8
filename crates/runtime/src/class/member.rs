//! Fields and methods.

use std::fmt;
use std::sync::{Arc, OnceLock};

use vibe_classfile::{AccessFlags, RomField, RomMethod, VmAnnotations, descriptor, mutf8};
use vibe_contract::method::MethodRecord;

use super::{Class, ClassRef, layout};
use crate::Kind;
use crate::exec::Code;
use crate::meta::Meta;

pub type MethodRef = Meta<Method>;

/// Made when first needed: most methods of most classes never are.
#[repr(C, align(64))]
pub struct Method {
    pub record: MethodRecord,
    pub class: ClassRef,
    pub index: u16,
    pub flags: AccessFlags,
    pub annotations: VmAnnotations,
    pub return_kind: Option<Kind>,
    pub(crate) has_handlers: bool,
    pub(crate) code: OnceLock<Arc<Code>>,
}

const _: () = assert!(align_of::<Method>() == 1 << vibe_contract::method::METHOD_ALIGNMENT_SHIFT);

impl Method {
    pub fn rom(&self) -> RomMethod<'_> {
        self.class.declared().method(self.index)
    }

    pub fn name(&self) -> &[u8] {
        self.rom().name()
    }

    #[inline]
    pub fn descriptor(&self) -> &[u8] {
        self.rom().descriptor()
    }

    pub fn is_static(&self) -> bool {
        self.flags.contains(AccessFlags::STATIC)
    }

    pub fn is_private(&self) -> bool {
        self.flags.contains(AccessFlags::PRIVATE)
    }

    pub fn is_public(&self) -> bool {
        self.flags.contains(AccessFlags::PUBLIC)
    }

    pub fn is_abstract(&self) -> bool {
        self.flags.contains(AccessFlags::ABSTRACT)
    }

    pub fn is_native(&self) -> bool {
        self.flags.contains(AccessFlags::NATIVE)
    }

    pub fn is_constructor(&self) -> bool {
        self.name() == b"<init>"
    }

    /// Whether stack traces leave it out.
    pub fn is_hidden(&self) -> bool {
        self.class.is_hidden() || self.annotations.contains(VmAnnotations::HIDDEN)
    }

    /// Whether a subclass could override it.
    pub fn is_overridable(&self) -> bool {
        !self.flags.intersects(AccessFlags::STATIC | AccessFlags::PRIVATE | AccessFlags::FINAL)
            && !self.class.flags.contains(AccessFlags::FINAL)
            && !self.is_constructor()
    }
}

/// A method as messages name it: `int java.lang.String.indexOf(int, int)`.
pub struct Signature<'a> {
    pub class: Option<&'a Class>,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

impl Class {
    pub fn signature<'a>(&'a self, name: &'a [u8], descriptor: &'a [u8]) -> Signature<'a> {
        Signature { class: Some(self), name, descriptor }
    }
}

impl Method {
    /// The signature without the class: `int indexOf(int, int)`.
    pub fn short_signature(&self) -> Signature<'_> {
        Signature { class: None, name: self.name(), descriptor: self.descriptor() }
    }
}

impl fmt::Display for Signature<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ", descriptor::java_name(descriptor::return_type(self.descriptor)))?;
        if let Some(class) = self.class {
            write!(f, "{class}.")?;
        }
        let parameters: Vec<String> = descriptor::parameters(self.descriptor).map(descriptor::java_name).collect();
        write!(f, "{}({})", mutf8::display(self.name), parameters.join(", "))
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.class.signature(self.name(), self.descriptor()).fmt(f)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FieldRef {
    pub class: ClassRef,
    pub index: u16,
}

impl FieldRef {
    pub fn rom(&self) -> RomField<'_> {
        self.class.declared().field(self.index)
    }

    pub fn flags(self) -> AccessFlags {
        self.rom().flags()
    }

    pub fn kind(self) -> Kind {
        self.rom().kind()
    }

    pub fn is_static(self) -> bool {
        self.flags().contains(AccessFlags::STATIC)
    }

    /// In an instance or, if static, in the mirror.
    pub fn offset(self) -> usize {
        self.class.layout.offsets[usize::from(self.index)] as usize
    }

    /// Whether not even reflection may write it.
    pub fn is_trusted_final(self) -> bool {
        self.flags().contains(AccessFlags::FINAL)
            && (self.is_static() || self.class.is_hidden() || self.class.is_record())
    }
}

impl fmt::Display for FieldRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.class, mutf8::display(self.rom().name()))
    }
}

impl ClassRef {
    pub fn method(self, index: u16) -> MethodRef {
        Meta::new(self.methods[usize::from(index)].get_or_init(|| {
            let rom = self.declared().method(index);
            Box::new(Method {
                record: MethodRecord {
                    entry: self.loader.first_entry.into(),
                    sites: Default::default(),
                    class: self.address(),
                    native: Default::default(),
                },
                class: self,
                index,
                flags: rom.flags(),
                annotations: rom.vm_annotations(),
                return_kind: descriptor::return_kind(rom.descriptor()),
                has_handlers: rom.code().is_some_and(|code| code.handlers().len() != 0),
                code: OnceLock::new(),
            })
        }))
    }

    pub fn declared_method(self, name: &[u8], descriptor: &[u8]) -> Option<MethodRef> {
        Some(self.method(self.rom()?.find_method(name, descriptor)?))
    }

    pub fn declared_field(self, name: &[u8], descriptor: &[u8]) -> Option<FieldRef> {
        Some(FieldRef { class: self, index: self.rom()?.find_field(name, descriptor)? })
    }

    pub fn declared_fields(self) -> impl ExactSizeIterator<Item = FieldRef> {
        (0..self.rom().map_or(0, |rom| rom.field_count())).map(move |index| FieldRef { class: self, index })
    }

    /// The offset of a declared or injected field.
    pub fn offset_of_field_named(self, name: &str) -> Option<usize> {
        Some(self.layout.offsets[layout::index_of(self.rom()?, self.loader.is_boot(), name)?] as usize)
    }
}

impl Class {
    /// The methods that have been made so far.
    pub fn used_methods(&self) -> impl Iterator<Item = &Method> {
        self.methods.iter().filter_map(|method| method.get())
    }
}
