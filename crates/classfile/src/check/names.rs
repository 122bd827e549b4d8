//! Names and descriptors (JVMS 4.2, 4.3).
//!
//! Each text is examined once per role, however often it is used: a 64 KB name can be used 65,535 times.

use std::num::NonZeroU16;

use hashbrown::HashMap;

use super::Checked;
use crate::descriptor::{MAX_DIMENSIONS, dimensions, is_valid_class_name, is_valid_field_name, is_valid_method_name};
use crate::error::{CLASS, reject};
use crate::mutf8::display;
use crate::{Kind, RomClass, version};

/// What is known of one text.
#[derive(Clone, Copy, Default)]
struct Known {
    /// A bit for each [`Role`] that it has been checked in.
    roles: u8,
    parameter_slots: u16,
    /// The first index to be asked about that holds the same text.
    canonical: Option<NonZeroU16>,
}

#[derive(Clone, Copy)]
enum Role {
    Class,
    Field,
    Method,
    FieldDescriptor,
    MethodDescriptor,
}

/// All indexes that it is given hold text.
pub struct Names<'a> {
    class: &'a RomClass,
    /// Before Java 5, names had to be Java identifiers.
    identifiers_only: bool,
    known: Vec<Known>,
    canonical: HashMap<&'a [u8], u16>,
}

impl<'a> Names<'a> {
    pub fn new(class: &'a RomClass) -> Self {
        let identifiers_only = class.major_version() < version::JAVA_5;
        let known = vec![Known::default(); class.constant_count().into()];
        Names { class, identifiers_only, known, canonical: HashMap::new() }
    }

    /// An index that is the same for equal texts.
    pub fn canonical(&mut self, index: u16) -> u16 {
        let known = &mut self.known[usize::from(index)].canonical;
        let canonical =
            known.map_or_else(|| *self.canonical.entry(self.class.utf8(index)).or_insert(index), NonZeroU16::get);
        *known = NonZeroU16::new(canonical);
        canonical
    }

    pub fn expect_canonical(&mut self, count: usize) {
        self.canonical.reserve(count);
    }

    pub fn class_name(&mut self, index: u16) -> Checked {
        let Some(name) = self.first_use(index, Role::Class) else { return Ok(()) };
        let valid = match name {
            [b'[', ..] => self.field_type_length(name)? == Some(name.len()),
            _ if self.identifiers_only => is_old_class_name(name) && !name.ends_with(b"/"),
            _ => is_valid_class_name(name),
        };
        if !valid {
            reject!("Illegal class name \"{}\" in class file {CLASS}", display(name));
        }
        Ok(())
    }

    pub fn field_name(&mut self, index: u16) -> Checked {
        let Some(name) = self.first_use(index, Role::Field) else { return Ok(()) };
        if !(if self.identifiers_only { is_identifier(name) } else { is_valid_field_name(name) }) {
            reject!("Illegal field name \"{}\" in class {CLASS}", display(name));
        }
        Ok(())
    }

    pub fn method_name(&mut self, index: u16) -> Checked {
        let Some(name) = self.first_use(index, Role::Method) else { return Ok(()) };
        let must_be_identifier = self.identifiers_only && !name.starts_with(b"<");
        if !(if must_be_identifier { is_identifier(name) } else { is_valid_method_name(name) }) {
            reject!("Illegal method name \"{}\" in class {CLASS}", display(name));
        }
        Ok(())
    }

    pub fn field_descriptor(&mut self, name: &[u8], index: u16) -> Checked {
        match self.first_use(index, Role::FieldDescriptor) {
            Some(text) if self.field_type_length(text)? != Some(text.len()) => illegal_descriptor("Field", name, text),
            _ => Ok(()),
        }
    }

    /// Returns how many local variables the parameters take.
    pub fn method_descriptor(&mut self, name: &[u8], index: u16) -> Checked<u16> {
        if let Some(text) = self.first_use(index, Role::MethodDescriptor) {
            let Some(slots) = self.parameter_slots(text)? else { return illegal_descriptor("Method", name, text) };
            self.known[usize::from(index)].parameter_slots = slots;
        }
        Ok(self.known[usize::from(index)].parameter_slots)
    }

    fn first_use(&mut self, index: u16, role: Role) -> Option<&'a [u8]> {
        let roles = &mut self.known[usize::from(index)].roles;
        let is_first = *roles & (1 << role as u8) == 0;
        *roles |= 1 << role as u8;
        is_first.then(|| self.class.utf8(index))
    }

    fn parameter_slots(&self, descriptor: &[u8]) -> Checked<Option<u16>> {
        let Some(mut rest) = descriptor.strip_prefix(b"(") else { return Ok(None) };
        let mut slots = 0u16;
        while let Some(length) = self.field_type_length(rest)? {
            slots = slots.saturating_add(if matches!(rest[0], b'J' | b'D') { 2 } else { 1 });
            rest = &rest[length..];
        }
        let Some(result) = rest.strip_prefix(b")") else { return Ok(None) };
        Ok((result == b"V" || self.field_type_length(result)? == Some(result.len())).then_some(slots))
    }

    /// The length of the field descriptor that `text` starts with, if it does.
    fn field_type_length(&self, text: &[u8]) -> Checked<Option<usize>> {
        let dimensions = dimensions(text);
        if dimensions > MAX_DIMENSIONS {
            reject!("Array type descriptor has more than 255 dimensions in class file {CLASS}");
        }
        match &text[dimensions..] {
            [b'L', rest @ ..] => {
                let Some(end) = rest.iter().position(|&letter| letter == b';') else { return Ok(None) };
                if self.identifiers_only {
                    return Ok(is_old_class_name(&rest[..end]).then_some(dimensions + end + 2));
                }
                if !is_valid_class_name(&rest[..end]) {
                    reject!("Class name is empty or contains illegal character in descriptor in class file {CLASS}");
                }
                Ok(Some(dimensions + end + 2))
            }
            [letter, ..] => Ok(Kind::from_letter(*letter).map(|_| dimensions + 1)),
            [] => Ok(None),
        }
    }
}

#[cold]
pub fn illegal_descriptor<T>(owner: &str, name: &[u8], descriptor: &[u8]) -> Checked<T> {
    reject!("{owner} \"{}\" in class {CLASS} has illegal signature \"{}\"", display(name), display(descriptor))
}

fn is_identifier(name: &[u8]) -> bool {
    is_old_class_name(name) && !name.contains(&b'/')
}

/// Everything beyond ASCII counts as a letter: which are depends on the JDK's Unicode tables, and none is unsafe.
fn is_old_class_name(name: &[u8]) -> bool {
    let allowed = |letter: &u8| letter.is_ascii_alphanumeric() || matches!(letter, b'_' | b'$' | b'/' | 0x80..);
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(allowed)
        && !name.windows(2).any(|pair| pair == b"//")
}
