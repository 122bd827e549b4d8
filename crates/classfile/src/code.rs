//! The `Code` attribute (JVMS 4.7.3).

use crate::RomClass;
use crate::attribute::Attributes;
use crate::reader::{Reader, Truncated, rows, tail};

#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytes: &'a [u8],
    handlers: &'a [u8],
    attributes: Attributes<'a>,
}

/// An entry of the exception table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: u16,
    /// Exclusive.
    pub end: u16,
    pub target: u16,
    /// The index of a class, or zero to catch everything.
    pub catch_type: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalVariable<'a> {
    pub start: u16,
    pub length: u16,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub slot: u16,
}

impl Handler {
    #[inline]
    pub fn covers(&self, bci: u16) -> bool {
        (self.start..self.end).contains(&bci)
    }
}

impl<'a> Code<'a> {
    pub(crate) fn read(class: &'a RomClass, body: &'a [u8]) -> Result<Self, Truncated> {
        let mut reader = Reader::new(body, 0);
        let (max_stack, max_locals, length) = (reader.u16()?, reader.u16()?, reader.u32()?);
        let bytes = reader.take(length as usize)?;
        let handlers = tail(body, reader.position());
        let handler_count = reader.u16()?;
        reader.take(8 * usize::from(handler_count))?;
        let attributes = Attributes::new(class, tail(body, reader.position()));
        Ok(Code { max_stack, max_locals, bytes, handlers, attributes })
    }

    #[inline]
    pub fn handlers(&self) -> impl ExactSizeIterator<Item = Handler> + Clone + use<'a> {
        rows(self.handlers).map(|[start, end, target, catch_type]| Handler { start, end, target, catch_type })
    }

    /// Where each source line starts, and its number, in no particular order.
    pub fn line_numbers(&self) -> impl Iterator<Item = (u16, u16)> + use<'a> {
        self.attributes.all("LineNumberTable").flat_map(rows).map(|[start, line]| (start, line))
    }

    pub fn line_number(&self, bci: u16) -> Option<u16> {
        // As on HotSpot, of equal starts the first counts if it is exact, and otherwise the last.
        let exact = self.line_numbers().find(|&(start, _)| start == bci);
        let nearest = || self.line_numbers().filter(|&(start, _)| start < bci).max_by_key(|&(start, _)| start);
        exact.or_else(nearest).map(|(_, line)| line)
    }

    pub fn local_variables(&self) -> impl Iterator<Item = LocalVariable<'a>> + use<'a> {
        let class = self.attributes.class;
        self.attributes.all("LocalVariableTable").flat_map(rows).map(|[start, length, name, descriptor, slot]| {
            LocalVariable { start, length, name: class.utf8(name), descriptor: class.utf8(descriptor), slot }
        })
    }

    /// The body of the first attribute of this name.
    pub fn attribute(&self, name: &str) -> Option<&'a [u8]> {
        self.attributes.get(name)
    }
}
