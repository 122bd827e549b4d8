//! Sites: the words through which immutable code reaches whatever linking decides.
//!
//! The compiler lists a method's sites, and the runtime gives it that many zeroed words. Code that
//! finds a zero asks with a [`Trap`](crate::trap::Trap). The runtime answers in a register, and fills the
//! word only if the answer holds for every thread from now on. At any safepoint it may zero words
//! again, so nothing read from one is kept across a safepoint, except the address of a record.

use crate::Kind;

/// Set in a field site's word if the field is volatile and the site asks to be told.
pub const VOLATILE_BIT: u64 = 1 << 63;

/// `index` is always a constant pool index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// The heap base plus the field's offset. A static field's word is its address.
    Field { index: u16, is_static: bool, is_write: bool, flag_volatile: bool },
    /// The address of a cell that holds the value of an `ldc`.
    Constant { index: u16 },
    /// The address of the [`MethodRecord`](crate::method::MethodRecord) to call.
    Direct { index: u16, kind: DirectCall },
    /// Two words: a [`ClassEntry`](crate::class::ClassEntry) that caches the first receiver's method,
    /// and the address of the [`SelectorRecord`](crate::method::SelectorRecord).
    ///
    /// `invokespecial` in an interface is one too, since it checks that the receiver implements that.
    Dispatch { index: u16, is_special: bool },
    /// The record of the invoker that the JDK linked to a call.
    Invoker(LinkedCall),
    /// The address of a cell that holds the reference to pass to that invoker as an extra last argument.
    Appendix(LinkedCall),
    /// The header of a new instance in the upper half, which is all of its class id, and its size in
    /// words in the lower. Classes whose header has other bits set are never published.
    Instance { index: u16 },
    /// The header of a new array whose components have this class.
    ArrayOf { index: u16 },
    /// Two words: a [`ClassEntry`](crate::class::ClassEntry) that caches the first verdict, and the
    /// address of the [`ClassRecord`](crate::class::ClassRecord) to test against.
    Type { index: u16 },
}

impl Site {
    pub const fn words(self) -> usize {
        if matches!(self, Site::Dispatch { .. } | Site::Type { .. }) { 2 } else { 1 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DirectCall {
    Static,
    Special,
    /// An `invokevirtual` of a method that the calling class itself declares, and that cannot be overridden.
    Final,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum LinkedCall {
    /// Each `invokedynamic` instruction is linked on its own.
    Dynamic { index: u16, bci: u16 },
    /// `MethodHandle.invoke`, `invokeExact`, or an access mode of `VarHandle`.
    Polymorphic { index: u16 },
}

/// A site, and the number of its first word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlacedSite {
    pub site: Site,
    pub word: u32,
}

/// The class of a new one-dimensional array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayType {
    Primitive(Kind),
    References(PlacedSite),
}
