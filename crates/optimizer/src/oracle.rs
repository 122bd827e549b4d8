//! All that a compilation learns about the VM.
//!
//! It sees classes, methods, fields, selectors and objects only as keys, which the oracle numbers in the order that it
//! first mentions them. So the code is a function of the queries and answers, and is right wherever they hold.

use vibe_classfile::{Kind, RomMethod};
use vibe_contract::site::LinkedCall;

use crate::ir::Reason;

macro_rules! keys {
    ($($key:ident $prefix:literal),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub struct $key(pub u32);

        impl std::fmt::Debug for $key {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }
    )*};
}

keys!(ClassKey "class", MethodKey "method", FieldKey "field", SelectorKey "selector", ObjectKey "object");

/// The method that is being compiled.
pub const ROOT: MethodKey = MethodKey(0);

/// An oracle loads, links and initialises nothing: what has not happened yet is [`Answer::Unknown`].
pub trait Oracle<'v> {
    fn ask(&mut self, query: Query) -> Answer;
    fn class(&mut self, class: ClassKey) -> ClassInfo;
    fn method(&mut self, method: MethodKey) -> MethodInfo<'v>;
    fn field(&mut self, field: FieldKey) -> FieldInfo;
    fn selector(&mut self, selector: SelectorKey) -> SelectorInfo;
    /// A hint, on which no result depends.
    fn profile(&mut self, method: MethodKey) -> Profile;
}

/// A `u16` after a method is an index into its constant pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Query {
    Class(MethodKey, u16),
    /// Known only if the instruction would pass its checks, as are the three kinds of call.
    Field {
        from: MethodKey,
        index: u16,
        is_static: bool,
        is_write: bool,
    },
    StaticCall(MethodKey, u16),
    SpecialCall(MethodKey, u16),
    /// Gives a selector.
    Dispatch {
        from: MethodKey,
        index: u16,
        is_special: bool,
    },
    Invoker(MethodKey, LinkedCall),
    Appendix(MethodKey, LinkedCall),
    /// What `ldc` pushes.
    Constant(MethodKey, u16),
    IsInitialized(ClassKey),
    IsSubtype(ClassKey, ClassKey),
    IsVectorMask(ClassKey),
    PrimitiveArray(Kind),
    ArrayOf(ClassKey),
    Component(ClassKey),
    Select(SelectorKey, ClassKey),
    /// The one method that all instances of a type select, so far.
    SoleTarget(SelectorKey, ClassKey),
    /// The one class that all instances of a type have, so far.
    SoleSubclass(ClassKey),
    /// Declared types, known only where the verifier enforces them, which is not for interfaces.
    FieldType(FieldKey),
    /// The receiver is parameter 0.
    ParameterType(MethodKey, u16),
    ReturnType(MethodKey),
    Mirror(ClassKey),
    Mirrored(ObjectKey),
    ClassOf(ObjectKey),
    Length(ObjectKey),
    /// Known only if the field will not change.
    Read(ObjectKey, FieldKey),
    /// Of an array that is `@Stable`, so known unless it is zero.
    ReadElement(ObjectKey, u32),
    /// The target of a `CallSite`, so far.
    CallSiteTarget(ObjectKey),
    /// The method that runs a method handle.
    HandleEntry(ObjectKey),
    /// What a `MemberName` stands for.
    MemberTarget(ObjectKey),
    MemberSelector(ObjectKey),
    /// The class behind an id in a profile.
    ProfiledClass(u32),
}

impl Query {
    /// Whether a known answer may later be another, upon which the code must go.
    pub fn is_revocable(self) -> bool {
        matches!(self, Query::SoleTarget(..) | Query::SoleSubclass(_) | Query::CallSiteTarget(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Answer {
    Unknown,
    /// A primitive, a truth value or null. An `int` is sign-extended, and a floating value is its bits.
    Bits(i64),
    Class(ClassKey),
    Method(MethodKey),
    Field(FieldKey),
    Selector(SelectorKey),
    Object(ObjectKey),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ClassInfo {
    pub is_interface: bool,
    /// Whether it is `Object`.
    pub is_root: bool,
    /// Whether it can have no proper subtype.
    pub is_final: bool,
    pub is_instantiable: bool,
    pub has_finalizer: bool,
    /// Whether the collector treats its instances specially, as it does references.
    pub is_special: bool,
    pub element: Option<Kind>,
    pub instance_words: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct MethodInfo<'v> {
    pub rom: RomMethod<'v>,
    pub holder: ClassKey,
    pub is_boot: bool,
    pub inlining: Inlining,
}

/// What annotations and options ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inlining {
    Never,
    IfProfitable,
    Always,
}

#[derive(Clone, Copy, Debug)]
pub struct FieldInfo {
    pub holder: ClassKey,
    pub kind: Kind,
    pub offset: u32,
    pub is_volatile: bool,
    pub constancy: Constancy,
    /// How many dimensions of the array in it are `@Stable`.
    pub stable_dimensions: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constancy {
    Variable,
    /// It keeps a value other than zero, or one that it has once its class is initialised.
    Settles,
    /// A final instance field that not even reflection writes.
    Fixed,
    CallSiteTarget,
}

#[derive(Clone, Copy, Debug)]
pub struct SelectorInfo {
    pub method: MethodKey,
    /// The interface that receivers must implement, else the method's own class.
    pub class: ClassKey,
    /// Whether every receiver selects `method`.
    pub is_bound: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// As [`vibe_baseline::profile`] lays them out; none if the method has never run.
    pub counters: Vec<u32>,
    /// One for each time that code was given up because of an instruction.
    pub failures: Vec<(u16, Reason)>,
    /// The size of the method's own optimised code, or 0.
    pub optimized_bytes: u32,
}
