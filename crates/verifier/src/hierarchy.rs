//! What the verifier needs to know about other classes.

use vibe_classfile::MemberRef;

/// A class or interface; never an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class<'a> {
    /// The one that is being verified.
    This,
    /// The one that its loader gives for this name.
    Named(&'a [u8]),
}

/// Questions about the surroundings of the class that is being verified. They may load classes, and fail.
/// Each is asked only where HotSpot would load those classes, and answers are remembered.
pub trait Hierarchy {
    type Error;

    /// Whether the class that is being verified is hidden, so that its name does not stand for it.
    fn is_hidden(&self) -> bool;

    fn is_interface(&mut self, class: Class) -> Result<bool, Self::Error>;

    /// Whether `superclass` is `class` or one of its superclasses. Interfaces do not count.
    fn is_subclass(&mut self, class: Class, superclass: Class) -> Result<bool, Self::Error>;

    /// Whether `member.class` is the name of a superclass, and the field or method (as the descriptor says) that
    /// a search from there finds is protected and declared in another run-time package (JVMS 4.10.1.8).
    fn is_foreign_protected(&mut self, member: MemberRef) -> Result<bool, Self::Error>;
}

/// Sets a hierarchy's error aside, so that the verifier is compiled once and not into each of its users.
pub(crate) struct Erased<'a, H: Hierarchy> {
    pub hierarchy: &'a mut H,
    pub error: Option<H::Error>,
}

impl<H: Hierarchy> Hierarchy for Erased<'_, H> {
    type Error = ();

    fn is_hidden(&self) -> bool {
        self.hierarchy.is_hidden()
    }

    fn is_interface(&mut self, class: Class) -> Result<bool, ()> {
        self.hierarchy.is_interface(class).map_err(|error| self.error = Some(error))
    }

    fn is_subclass(&mut self, class: Class, superclass: Class) -> Result<bool, ()> {
        self.hierarchy.is_subclass(class, superclass).map_err(|error| self.error = Some(error))
    }

    fn is_foreign_protected(&mut self, member: MemberRef) -> Result<bool, ()> {
        self.hierarchy.is_foreign_protected(member).map_err(|error| self.error = Some(error))
    }
}
