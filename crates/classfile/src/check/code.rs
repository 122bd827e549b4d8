//! The `Code` attribute and its tables (JVMS 4.7.3, 4.7.12 to 4.7.14). The instructions are the verifier's job.

use super::attributes::{Attribute, Owner};
use super::{Checked, Checker};
use crate::error::{CLASS, reject};
use crate::mutf8::display;
use crate::reader::rows;
use crate::{RomClass, version};

/// The entries of a method's `LocalVariableTable` and `LocalVariableTypeTable` attributes, which must agree.
/// Each is a number made of its start, length, slot and, in the lowest bits, name.
#[derive(Default)]
pub struct Variables {
    declared: Vec<u64>,
    generic: Vec<u64>,
}

impl Variables {
    /// Checks the entries, and forgets them.
    pub fn check(&mut self, class: &RomClass) -> Checked {
        let name = |entry: u64| display(class.utf8(entry as u16));
        // Without the first table, nobody looks at the second.
        if !self.declared.is_empty() && class.major_version() >= version::JAVA_5 {
            if let Some(name) = sort_and_find_repeated(&mut self.declared).map(name) {
                reject!("Duplicated LocalVariableTable attribute entry for '{name}' in class file {CLASS}");
            }
            if let Some(&entry) = self.generic.iter().find(|entry| self.declared.binary_search(entry).is_err()) {
                reject!("LVTT entry for '{}' in class file {CLASS} does not match any LVT entry", name(entry));
            }
            if let Some(name) = sort_and_find_repeated(&mut self.generic).map(name) {
                reject!("Duplicated LocalVariableTypeTable attribute entry for '{name}' in class file {CLASS}");
            }
        }
        self.declared.clear();
        self.generic.clear();
        Ok(())
    }
}

fn sort_and_find_repeated(entries: &mut [u64]) -> Option<u64> {
    entries.sort_unstable();
    entries.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}

impl Checker<'_> {
    pub(super) fn code(&mut self, length: usize, argument_slots: u16) -> Checked {
        let end = self.reader.position() + length;
        let (_max_stack, max_locals, code_length) = (self.reader.u16()?, self.reader.u16()?, self.reader.u32()?);
        if argument_slots > max_locals {
            reject!("Arguments can't fit into locals in class file {CLASS}");
        }
        let Ok(code_length @ 1..) = u16::try_from(code_length) else {
            reject!("Invalid method Code length {code_length} in class file {CLASS}");
        };
        self.reader.take(code_length.into())?;
        self.handlers(code_length)?;
        self.attributes(Owner::Code, |this, attribute, length, _| match attribute {
            Attribute::LineNumberTable => this.line_numbers(length, code_length),
            _ => this.local_variables(attribute == Attribute::LocalVariableTypeTable, length, code_length, max_locals),
        })?;
        if self.reader.position() != end {
            reject!("Code segment has wrong length in class file {CLASS}");
        }
        Ok(())
    }

    /// The size of the table that comes next: a count, and rows of `columns` two-byte values.
    fn table_length(&self, columns: usize) -> Checked<usize> {
        Ok(2 + 2 * columns * usize::from(self.reader.clone().u16()?))
    }

    fn handlers(&mut self, code_length: u16) -> Checked {
        for [start, end, target, catch_type] in rows(self.reader.take(self.table_length(4)?)?) {
            if start >= end || end > code_length {
                reject!("Illegal exception table range in class file {CLASS}");
            }
            if target >= code_length {
                reject!("Illegal exception table handler in class file {CLASS}");
            }
            if catch_type != 0 && !self.is_class(catch_type) {
                reject!("Catch type in exception table has bad constant type in class file {CLASS}");
            }
        }
        Ok(())
    }

    fn line_numbers(&mut self, length: usize, code_length: u16) -> Checked {
        if length != self.table_length(2)? {
            reject!("LineNumberTable attribute has wrong length in class file {CLASS}");
        }
        if rows(self.reader.take(length)?).any(|[start, _line]| start >= code_length) {
            reject!("Invalid pc in LineNumberTable in class file {CLASS}");
        }
        Ok(())
    }

    fn local_variables(&mut self, is_generic: bool, length: usize, code_length: u16, max_locals: u16) -> Checked {
        let table = if is_generic { "LocalVariableTypeTable" } else { "LocalVariableTable" };
        if length != self.table_length(5)? {
            reject!("{table} has wrong length in class file {CLASS}");
        }
        for [start, length, name, descriptor, slot] in rows(self.reader.take(length)?) {
            if start >= code_length {
                reject!("Invalid start_pc {start} in {table} in class file {CLASS}");
            }
            if length > code_length - start {
                reject!("Invalid length {length} in {table} in class file {CLASS}");
            }
            if !self.is_text(name) {
                reject!("Name index {name} in {table} has bad constant type in class file {CLASS}");
            }
            if !self.is_text(descriptor) {
                reject!("Signature index {descriptor} in {table} has bad constant type in class file {CLASS}");
            }
            self.names.field_name(name)?;
            if !is_generic {
                self.names.field_descriptor(self.class.utf8(name), descriptor)?;
            }
            let is_wide = !is_generic && matches!(self.class.utf8(descriptor), b"J" | b"D");
            if slot.saturating_add(is_wide.into()) >= max_locals {
                reject!("Invalid index {slot} in {table} in class file {CLASS}");
            }
            let entries = if is_generic { &mut self.variables.generic } else { &mut self.variables.declared };
            entries.push([start, length, slot, name].into_iter().fold(0, |entry, part| entry << 16 | u64::from(part)));
        }
        Ok(())
    }
}
