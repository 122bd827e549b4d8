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
    template: Box<str>,
}

/// Stands for the class name in a message. No text from a class file holds it: it is a lone noncharacter that
/// [`FormatError::new`]'s callers only write on purpose.
pub(crate) const CLASS: char = '\u{10FFFF}';

impl FormatError {
    #[cold]
    pub(crate) fn new(kind: FormatErrorKind, template: String) -> Self {
        FormatError { kind, template: template.into() }
    }

    /// HotSpot's wording, for the class that was asked for (`<Unknown>` where the caller gave no name).
    pub fn message(&self, class_name: &str) -> String {
        self.template.replace(CLASS, class_name)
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
