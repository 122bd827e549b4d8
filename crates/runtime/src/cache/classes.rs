//! The JDK's boot classes, found by name, and what checking any class has shown, found by its content.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use vibe_cache::{Bytes, Key};
use vibe_classfile::MemberRef;
use vibe_verifier::{Class as Name, Hierarchy};

use super::{Cache, Sort};

impl Cache {
    /// Gives the class file and its key. `read` takes it from the JDK's image.
    pub(crate) fn boot_class(
        &self,
        module: &str,
        name: &[u8],
        read: impl FnOnce() -> Option<Bytes>,
    ) -> Option<(Bytes, Key)> {
        let key = self.settings[Sort::ClassFile as usize].and(module.as_bytes()).and(name);
        let stored = self.get(Sort::ClassFile, key, 0).inspect(|_| self.note_reused(Sort::ClassFile));
        Some((stored.or_else(|| read().inspect(|bytes| self.note_made(Sort::ClassFile, bytes.len())))?, key))
    }

    pub(crate) fn checks(&self, class: Key) -> Option<Checks> {
        let stored = self.get(Sort::Checks, class, 0)?;
        Some(Checks { stored: Some(stored).filter(|stored| !stored.is_empty()), verified: OnceLock::new() })
    }
}

/// That a class has passed its format checks, and if it has been verified what that relied on.
#[derive(Default)]
pub(crate) struct Checks {
    stored: Option<Bytes>,
    verified: OnceLock<Bytes>,
}

/// `None` names the class that is being verified.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Question<'a> {
    Interface(Option<&'a [u8]>),
    Subclass(Option<&'a [u8]>, Option<&'a [u8]>),
    ForeignProtected { class: &'a [u8], name: &'a [u8], descriptor: &'a [u8] },
}

impl Question<'_> {
    fn put_to<H: Hierarchy>(self, hierarchy: &mut H) -> Result<bool, H::Error> {
        let named = |name| Option::map_or(name, Name::This, Name::Named);
        match self {
            Question::Interface(class) => hierarchy.is_interface(named(class)),
            Question::Subclass(class, superclass) => hierarchy.is_subclass(named(class), named(superclass)),
            Question::ForeignProtected { class, name, descriptor } => hierarchy.is_foreign_protected(MemberRef {
                class_index: 0,
                class,
                name,
                descriptor,
                is_interface: false,
            }),
        }
    }
}

/// What the first byte of a record of verification is, so that none is empty.
const VERIFIED: u8 = 1;

impl Checks {
    /// Asks what the verifier once asked, in its order, and tells whether the answers are the same.
    pub fn still_hold<H: Hierarchy>(&self, hierarchy: &mut H) -> Result<bool, H::Error> {
        let Some(mut rest) = self.stored.as_deref().and_then(|stored| stored.strip_prefix(&[VERIFIED])) else {
            return Ok(false);
        };
        while let Ok(((question, answer), after)) = postcard::take_from_bytes::<(Question, bool)>(rest) {
            if question.put_to(hierarchy)? != answer {
                return Ok(false);
            }
            rest = after;
        }
        Ok(rest.is_empty())
    }

    /// Gives the size of the record.
    pub fn keep<H>(&self, recording: Recording<H>) -> usize {
        self.verified.get_or_init(|| Bytes::copy_from_slice(&recording.record)).len()
    }

    pub(super) fn to_bytes(&self) -> Bytes {
        self.verified.get().or(self.stored.as_ref()).cloned().unwrap_or_default()
    }
}

/// Notes what the verifier asks of a hierarchy.
pub(crate) struct Recording<H> {
    hierarchy: H,
    record: Vec<u8>,
}

impl<H: Hierarchy> Recording<H> {
    pub fn new(hierarchy: H) -> Self {
        Recording { hierarchy, record: vec![VERIFIED] }
    }

    fn ask(&mut self, question: Question) -> Result<bool, H::Error> {
        let answer = question.put_to(&mut self.hierarchy)?;
        self.record =
            postcard::to_extend(&(question, answer), std::mem::take(&mut self.record)).expect("a vector has room");
        Ok(answer)
    }
}

fn name_of(class: Name<'_>) -> Option<&[u8]> {
    if let Name::Named(name) = class { Some(name) } else { None }
}

impl<H: Hierarchy> Hierarchy for Recording<H> {
    type Error = H::Error;

    fn is_hidden(&self) -> bool {
        self.hierarchy.is_hidden()
    }

    fn is_interface(&mut self, class: Name) -> Result<bool, H::Error> {
        self.ask(Question::Interface(name_of(class)))
    }

    fn is_subclass(&mut self, class: Name, superclass: Name) -> Result<bool, H::Error> {
        self.ask(Question::Subclass(name_of(class), name_of(superclass)))
    }

    fn is_foreign_protected(&mut self, MemberRef { class, name, descriptor, .. }: MemberRef) -> Result<bool, H::Error> {
        self.ask(Question::ForeignProtected { class, name, descriptor })
    }
}
