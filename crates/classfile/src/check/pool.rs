//! The constant pool (JVMS 4.4): first that indexes lead to the right kinds, then what they lead to.

use super::names::illegal_descriptor;
use super::{Checked, Checker};
use crate::error::{CLASS, reject};
use crate::pool::tag;
use crate::{Constant, version};

/// Kinds of method handle (JVMS 5.4.3.5).
const GET_FIELD: u8 = 1;
const PUT_STATIC: u8 = 4;
const INVOKE_VIRTUAL: u8 = 5;
const INVOKE_STATIC: u8 = 6;
const INVOKE_SPECIAL: u8 = 7;
const NEW_INVOKE_SPECIAL: u8 = 8;
const INVOKE_INTERFACE: u8 = 9;

impl Checker<'_> {
    /// The tag of the last constant that only a module may have.
    pub(super) fn module_constant(&self) -> Option<u8> {
        let tags = (1..self.class.constant_count()).map(|index| self.class.tag(index));
        tags.rev().find(|&tag| matches!(tag, tag::MODULE | tag::PACKAGE))
    }

    pub(super) fn pool(&mut self) -> Checked {
        let indexes = 1..self.class.constant_count();
        indexes.clone().try_for_each(|index| self.constant_links(index))?;
        indexes.into_iter().try_for_each(|index| self.constant_contents(index))
    }

    fn constant_links(&mut self, index: u16) -> Checked {
        let class = self.class;
        let expect = |target: u16, tag: u8| {
            if class.tag(target) != tag {
                reject!("Invalid constant pool index {target} in class file {CLASS}");
            }
            Ok(())
        };
        let (first, second) = (|| class.first_operand(index), || class.second_operand(index));
        match class.tag(index) {
            tag::CLASS | tag::STRING | tag::METHOD_TYPE => expect(first(), tag::UTF8),
            tag::NAME_AND_TYPE => expect(first(), tag::UTF8).and_then(|()| expect(second(), tag::UTF8)),
            tag::FIELD | tag::METHOD | tag::INTERFACE_METHOD => {
                expect(first(), tag::CLASS).and_then(|()| expect(second(), tag::NAME_AND_TYPE))
            }
            tag::DYNAMIC | tag::INVOKE_DYNAMIC => {
                self.bootstrap_methods_used = self.bootstrap_methods_used.max(u32::from(first()) + 1);
                expect(second(), tag::NAME_AND_TYPE)
            }
            tag::METHOD_HANDLE => self.method_handle_link(index),
            _ => Ok(()),
        }
    }

    fn method_handle_link(&self, index: u16) -> Checked {
        let Constant::MethodHandle { kind, reference } = self.class.constant(index) else { return Ok(()) };
        if !(1..self.class.constant_count()).contains(&reference) {
            reject!("Invalid constant pool index {reference} in class file {CLASS}");
        }
        let wanted = match (kind, self.class.tag(reference)) {
            (GET_FIELD..=PUT_STATIC, tag::FIELD)
            | (INVOKE_VIRTUAL..=NEW_INVOKE_SPECIAL, tag::METHOD)
            | (INVOKE_INTERFACE, tag::INTERFACE_METHOD) => return Ok(()),
            (INVOKE_STATIC | INVOKE_SPECIAL, tag::INTERFACE_METHOD) if self.major >= version::JAVA_8 => return Ok(()),
            (GET_FIELD..=PUT_STATIC, _) => "a field",
            (INVOKE_VIRTUAL..=NEW_INVOKE_SPECIAL, _) => "a method",
            (INVOKE_INTERFACE, _) => "an interface method",
            _ => reject!("Bad method handle kind at constant pool index {index} in class file {CLASS}"),
        };
        reject!("Invalid constant pool index {reference} in class file {CLASS} (not {wanted})")
    }

    fn constant_contents(&mut self, index: u16) -> Checked {
        let class = self.class;
        match class.tag(index) {
            tag::CLASS => self.names.class_name(class.first_operand(index)),
            tag::NAME_AND_TYPE => self.name_and_type(class.first_operand(index), class.second_operand(index)),
            tag::METHOD_TYPE => self.names.method_descriptor(b"type", class.first_operand(index)).map(drop),
            tag::FIELD => self.reference(index, "Field"),
            tag::DYNAMIC => self.reference(index, "CONSTANT_Dynamic"),
            tag::METHOD | tag::INTERFACE_METHOD | tag::INVOKE_DYNAMIC => self.reference(index, "Method"),
            tag::METHOD_HANDLE => self.method_handle_name(index),
            _ => Ok(()),
        }
    }

    fn name_and_type(&mut self, name_index: u16, descriptor_index: u16) -> Checked {
        let (name, descriptor) = (self.class.utf8(name_index), self.class.utf8(descriptor_index));
        if name.is_empty() || descriptor.is_empty() {
            let index = if descriptor.is_empty() { descriptor_index } else { name_index };
            reject!("Illegal zero length constant pool entry at {index} in class {CLASS}");
        }
        if descriptor.starts_with(b"(") {
            self.names.method_name(name_index)?;
            self.names.method_descriptor(name, descriptor_index).map(drop)
        } else {
            self.names.field_name(name_index)?;
            self.names.field_descriptor(name, descriptor_index)
        }
    }

    fn reference(&self, index: u16, role: &str) -> Checked {
        let tag = self.class.tag(index);
        let (name, descriptor) = self.class.name_and_type(self.class.second_operand(index));
        if descriptor.starts_with(b"(") == matches!(tag, tag::FIELD | tag::DYNAMIC) {
            return illegal_descriptor(role, name, descriptor);
        }
        if tag == tag::METHOD && name.starts_with(b"<") {
            if name != b"<init>" {
                reject!(
                    "Bad method name at constant pool index {} in class file {CLASS}",
                    self.member_name_index(index)
                );
            }
            if !descriptor.ends_with(b"V") {
                return illegal_descriptor(role, name, descriptor);
            }
        }
        Ok(())
    }

    fn method_handle_name(&self, index: u16) -> Checked {
        let Constant::MethodHandle { kind, reference } = self.class.constant(index) else { return Ok(()) };
        let name = self.member_name_index(reference);
        let role = match (kind, self.class.utf8(name) == b"<init>") {
            (NEW_INVOKE_SPECIAL, false) => "constructor",
            (INVOKE_VIRTUAL..=INVOKE_SPECIAL, true) => "method",
            _ => return Ok(()),
        };
        reject!("Bad {role} name at constant pool index {name} in class file {CLASS}")
    }

    fn member_name_index(&self, member: u16) -> u16 {
        self.class.first_operand(self.class.second_operand(member))
    }
}
