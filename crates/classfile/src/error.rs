//! Why a class file was refused.

use crate::reader::Truncated;

/// Which Java error a [`FormatError`] becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormatErrorKind {
    ClassFormat,
    UnsupportedVersion,
    /// The file describes a module, not a class.
    NoClassDefFound,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormatError {
    pub kind: FormatErrorKind,
    wording: Box<Wording>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Wording {
    template: String,
    /// The name in the class file, if parsing got that far.
    declared_name: Option<String>,
}

/// Stands for the class name in a message; a noncharacter, so no real name holds it.
pub(crate) const CLASS: char = '\u{10FFFF}';

impl FormatError {
    #[cold]
    pub(crate) fn new(kind: FormatErrorKind, template: String) -> Self {
        FormatError { kind, wording: Box::new(Wording { template, declared_name: None }) }
    }

    pub(crate) fn declared_as(mut self, name: &[u8]) -> Self {
        self.wording.declared_name = Some(crate::mutf8::display(name).into_owned());
        self
    }

    /// HotSpot's wording, for the class that was asked for (`<Unknown>` where the caller gave no name).
    pub fn message(&self, class_name: &str) -> String {
        let declared = self.wording.declared_name.as_deref().filter(|_| class_name == "<Unknown>");
        self.wording.template.replacen(CLASS, declared.unwrap_or(class_name), 1)
    }
}

impl From<Truncated> for FormatError {
    #[cold]
    fn from(_: Truncated) -> Self {
        FormatError::new(FormatErrorKind::ClassFormat, "Truncated class file".into())
    }
}

/// Returns a `ClassFormatError` with a formatted message, in which `{CLASS}` is the class name.
macro_rules! reject {
    ($($message:tt)*) => {
        return Err($crate::FormatError::new($crate::FormatErrorKind::ClassFormat, format!($($message)*)))
    };
}
pub(crate) use reject;
