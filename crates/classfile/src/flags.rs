//! Access flags of classes and members.

bitflags::bitflags! {
    /// Some bits have two names: which applies depends on whether they belong to a class, field or method.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct AccessFlags: u16 {
        const PUBLIC = 0x0001;
        const PRIVATE = 0x0002;
        const PROTECTED = 0x0004;
        const STATIC = 0x0008;
        const FINAL = 0x0010;
        const SUPER = 0x0020;
        const SYNCHRONIZED = 0x0020;
        const VOLATILE = 0x0040;
        const BRIDGE = 0x0040;
        const TRANSIENT = 0x0080;
        const VARARGS = 0x0080;
        const NATIVE = 0x0100;
        const INTERFACE = 0x0200;
        const ABSTRACT = 0x0400;
        const STRICT = 0x0800;
        const SYNTHETIC = 0x1000;
        const ANNOTATION = 0x2000;
        const ENUM = 0x4000;
        const MODULE = 0x8000;
    }
}

/// The bits that have a meaning in each place; the others are ignored (JVMS 4.1, 4.5, 4.6, 4.7.6).
impl AccessFlags {
    const CLASS_BITS: u16 = 0x7631;
    const INNER_CLASS_BITS: u16 = 0x763f;
    const FIELD_BITS: u16 = 0x50df;
    const METHOD_BITS: u16 = 0x1dff;

    pub(crate) fn of_class(bits: u16, major: u16) -> Self {
        Self::from_bits_retain(bits & Self::CLASS_BITS).with_implied_abstract(major)
    }

    pub(crate) fn of_inner_class(bits: u16, major: u16) -> Self {
        Self::from_bits_retain(bits & Self::INNER_CLASS_BITS).with_implied_abstract(major)
    }

    pub(crate) fn of_field(bits: u16) -> Self {
        Self::from_bits_retain(bits & Self::FIELD_BITS)
    }

    pub(crate) fn of_method(bits: u16) -> Self {
        Self::from_bits_retain(bits & Self::METHOD_BITS)
    }

    /// Compilers before Java 6 left `ABSTRACT` off interfaces.
    fn with_implied_abstract(self, major: u16) -> Self {
        if self.contains(Self::INTERFACE) && major < crate::version::JAVA_6 { self | Self::ABSTRACT } else { self }
    }
}
