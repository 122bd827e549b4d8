//! The RAM half of a class: what one loader made of a ROM class, or an array or primitive type.

mod class_map;
mod create;
mod initialize;
mod layout;
mod link;
mod member;
mod mirror;
mod origin;
mod table;
mod verify;

use std::fmt;
use std::sync::atomic::AtomicU8;
use std::sync::{Arc, OnceLock};

use once_cell::race::OnceBox;
use vibe_classfile::{AccessFlags, RomClass, descriptor, mutf8};
use vibe_contract::class::{ClassRecord, Shape};
use vibe_contract::object::Header;

pub(crate) use class_map::ClassMap;
pub(crate) use create::{Definition, create_basic_types};
pub(crate) use layout::mirror_bytes;
pub use member::{FieldRef, Method, MethodRef};
pub(crate) use mirror::{MirrorFields, create_mirror};
pub(crate) use origin::Origin;
pub use table::Classes;

use crate::linking::{Links, Pool};
use crate::meta::Meta;
use crate::{Kind, LoaderRef, ModuleRef};

pub type ClassRef = Meta<Class>;

#[repr(C)]
pub struct Class {
    pub record: ClassRecord,
    /// The header of a new instance.
    pub header: Header,
    pub form: Form,
    pub flags: AccessFlags,
    pub loader: LoaderRef,
    pub module: ModuleRef,
    /// `Object` for an interface or an array.
    pub super_class: Option<ClassRef>,
    /// The direct superinterfaces, in declaration order.
    pub interfaces: Box<[ClassRef]>,
    pub component: Option<ClassRef>,
    name: Box<[u8]>,
    /// How many superclasses there are.
    depth: u32,
    /// All superinterfaces, sorted by id.
    all_interfaces: Arc<[ClassRef]>,
    pub(crate) origin: Origin,
    needs_verification: bool,
    layout: layout::Layout,
    methods: Box<[OnceBox<Method>]>,
    array: OnceLock<ClassRef>,
    state: AtomicU8,
    pub(crate) subtypes: ClassMap,
    pub(crate) pool: Pool,
    pub(crate) links: OnceBox<Links>,
    pub(crate) nest_host: OnceLock<ClassRef>,
    /// The indexes of the methods that a subclass must not override.
    pub(crate) final_methods: OnceLock<Box<[u16]>>,
}

pub enum Form {
    Declared(RomClass, Visibility),
    Array,
    /// `None` is `void`.
    Primitive(Option<Kind>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    Named,
    /// A hidden class cannot be found by name. Unless it is strong, it can be unloaded without its loader.
    Hidden {
        is_strong: bool,
    },
}

impl Class {
    /// The internal name, in modified UTF-8: `java/lang/String`, `[I`, `int`, or `Name+0x…` if hidden.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// The name that `Class.getName` gives, in modified UTF-8.
    pub fn java_name(&self) -> Vec<u8> {
        let mut name: Vec<u8> = self.name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        if let Some(plus) = name.iter().rposition(|&byte| byte == b'+').filter(|_| self.element().is_hidden()) {
            name[plus] = b'/';
        }
        name
    }

    /// The field descriptor of this type.
    pub fn descriptor(&self) -> Vec<u8> {
        match self.form {
            Form::Declared(..) => [b"L", self.name(), b";"].concat(),
            Form::Array => self.name.to_vec(),
            Form::Primitive(kind) => vec![kind.map_or(b'V', Kind::letter)],
        }
    }

    /// The name as in source code, with `[]` for arrays.
    pub fn source_name(&self) -> String {
        if self.is_array() { descriptor::java_name(self.name()) } else { self.to_string() }
    }

    pub fn rom(&self) -> Option<&RomClass> {
        if let Form::Declared(rom, _) = &self.form { Some(rom) } else { None }
    }

    /// The ROM class of something that has members or a constant pool.
    pub fn declared(&self) -> &RomClass {
        self.rom().expect("a class or interface")
    }

    pub fn is_interface(&self) -> bool {
        self.flags.contains(AccessFlags::INTERFACE)
    }

    pub fn is_public(&self) -> bool {
        self.flags.contains(AccessFlags::PUBLIC)
    }

    /// Whether `new` may make an instance.
    pub fn is_instantiable(&self) -> bool {
        !self.flags.intersects(AccessFlags::INTERFACE | AccessFlags::ABSTRACT)
    }

    pub fn is_array(&self) -> bool {
        self.component.is_some()
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self.form, Form::Primitive(_))
    }

    pub fn is_hidden(&self) -> bool {
        matches!(self.form, Form::Declared(_, Visibility::Hidden { .. }))
    }

    pub fn is_record(&self) -> bool {
        self.flags.contains(AccessFlags::FINAL)
            && self.super_class.is_some_and(|parent| parent.name() == b"java/lang/Record")
            && self.declared().record_components().is_some()
    }

    pub fn can_unload(&self) -> bool {
        !self.loader.is_permanent
            || matches!(self.element().form, Form::Declared(_, Visibility::Hidden { is_strong: false }))
    }

    /// Roughly the bytes that the class and its code take outside the heap.
    pub(crate) fn footprint(&self) -> usize {
        let code = self.used_methods().filter_map(|method| method.code.get()).map(|code| code.footprint());
        let rom = self.rom().map_or(0, |rom| rom.bytes().len() + 12 * usize::from(rom.constant_count()));
        size_of::<Class>() + rom + code.sum::<usize>()
    }

    /// The kind of a value of this type; `None` for `void`.
    pub fn kind(&self) -> Option<Kind> {
        if let Form::Primitive(kind) = self.form { kind } else { Some(Kind::Reference) }
    }

    /// The kind of an array's components.
    #[inline]
    pub fn element_kind(&self) -> Option<Kind> {
        if let Shape::Array(kind) = self.record.shape { Some(kind) } else { None }
    }

    /// This type without its array dimensions.
    pub fn element(&self) -> &Class {
        self.component.map_or(self, |component| component.get().element())
    }

    pub fn package(&self) -> &[u8] {
        package_of(self.element().name())
    }

    /// JVMS 5.3: the same package name and the same loader.
    pub fn is_in_package_of(&self, other: &Class) -> bool {
        self.loader == other.loader && self.package() == other.package()
    }

    /// All direct and indirect superinterfaces.
    pub fn all_interfaces(&self) -> &[ClassRef] {
        &self.all_interfaces
    }
}

impl ClassRef {
    /// This class and its superclasses, nearest first.
    pub fn ancestry(self) -> impl Iterator<Item = ClassRef> + Clone {
        std::iter::successors(Some(self), |class| class.super_class)
    }

    /// Whether a value of this type can be assigned to a variable of type `other` (JVMS 6.5, `checkcast`).
    #[inline]
    pub fn is_subtype_of(self, other: ClassRef) -> bool {
        self == other || self.is_proper_subtype_of(other)
    }

    fn is_proper_subtype_of(self, other: ClassRef) -> bool {
        if other.is_interface() {
            return self.all_interfaces.binary_search_by_key(&other.record.id.0, |class| class.record.id.0).is_ok();
        }
        if let (Some(component), Some(other)) = (self.component, other.component) {
            return component.is_subtype_of(other);
        }
        self.depth > other.depth && self.ancestry().nth((self.depth - other.depth) as usize) == Some(other)
    }
}

/// The package of an internal class name, empty for the unnamed one.
pub fn package_of(name: &[u8]) -> &[u8] {
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

/// An internal class or package name with dots, for messages.
pub fn dotted(name: &[u8]) -> String {
    mutf8::display(name).replace('/', ".")
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&mutf8::display(&self.java_name()))
    }
}
