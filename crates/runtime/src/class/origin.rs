//! What a class is made of, by which the cache knows it in another run.

use vibe_cache::Key;

use super::ClassRef;
use crate::cache::Checks;

#[derive(Default)]
pub(crate) struct Origin {
    /// Stands for its class file, and for all about its definition that its code depends on.
    pub content: Key,
    /// Stands for that and the content of all its supertypes, and so for its layout.
    pub lineage: Key,
    /// Stands for its name, if it is one of the boot loader's classes in the JDK's image.
    pub image_key: Option<Key>,
    /// `None` unless it has passed the format checks, and would get the same from parsing without them.
    pub checks: Option<Checks>,
    /// When it was needed, among other classes and methods.
    pub order: u32,
}

impl Origin {
    pub fn with_supertypes(self, supertypes: impl IntoIterator<Item = ClassRef>) -> Origin {
        Origin {
            lineage: supertypes.into_iter().fold(self.content, |key, class| key.and_key(class.origin.lineage)),
            ..self
        }
    }

    /// For a primitive type by its keyword, and for an array by its component.
    pub fn of_made(keyword: &str, component: Option<ClassRef>) -> Origin {
        Origin { content: Key::of(keyword.as_bytes()), ..Origin::default() }.with_supertypes(component)
    }
}
