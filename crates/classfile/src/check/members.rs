//! Fields and methods (JVMS 4.5, 4.6).

use super::attributes::{Attribute, Owner};
use super::names::illegal_descriptor;
use super::{Checked, Checker, first_repeated, modifiers};
use crate::error::{CLASS, reject};
use crate::member::effective_method_flags;
use crate::mutf8::display;
use crate::pool::tag;
use crate::{AccessFlags, version};

const MAX_ARGUMENT_SLOTS: u16 = 255;

/// The indexes of a member's name and descriptor.
type Identity = (u16, u16);

impl Checker<'_> {
    pub(super) fn fields(&mut self) -> Checked {
        self.members("field", Self::field)
    }

    pub(super) fn methods(&mut self) -> Checked {
        self.members("method", Self::method)
    }

    fn members(&mut self, noun: &str, check: fn(&mut Self) -> Checked<Identity>) -> Checked {
        let count = self.reader.u16()?.into();
        let mut members = Vec::with_capacity(count);
        for _ in 0..count {
            members.push(check(self)?);
        }
        self.names.expect_canonical(2 * count);
        let mut canonical = |index| self.names.canonical(index);
        let identities = members.into_iter().map(|(name, descriptor)| (canonical(name), canonical(descriptor)));
        if let Some((name, descriptor)) = first_repeated(identities) {
            let (name, descriptor) = (display(self.class.utf8(name)), display(self.class.utf8(descriptor)));
            let descriptor = descriptor.replace('/', ".");
            reject!("Duplicate {noun} name \"{name}\" with signature \"{descriptor}\" in class file {CLASS}");
        }
        Ok(())
    }

    fn field(&mut self) -> Checked<Identity> {
        let (flags, name, descriptor) = (self.reader.u16()?, self.reader.u16()?, self.reader.u16()?);
        let flags = AccessFlags::of_field(flags);
        modifiers::check_field(flags, self.is_interface(), self.major)?;
        if !self.is_text(name) {
            reject!("Invalid constant pool index {name} for field name in class file {CLASS}");
        }
        self.names.field_name(name)?;
        if !self.is_text(descriptor) {
            reject!("Invalid constant pool index {descriptor} for field signature in class file {CLASS}");
        }
        self.names.field_descriptor(self.class.utf8(name), descriptor)?;
        let owner = Owner::Field { is_static: flags.contains(AccessFlags::STATIC) };
        self.attributes(owner, |this, _, length, _| this.constant_value(length, this.class.utf8(descriptor)))?;
        Ok((name, descriptor))
    }

    fn constant_value(&mut self, length: usize, descriptor: &[u8]) -> Checked {
        if length != 2 {
            reject!("Invalid ConstantValue field attribute length {length} in class file {CLASS}");
        }
        let index = self.reader.u16()?;
        if !(1..self.class.constant_count()).contains(&index) {
            reject!("Bad initial value index {index} in ConstantValue attribute in class file {CLASS}");
        }
        match (descriptor, self.class.tag(index)) {
            (b"Z" | b"B" | b"C" | b"S" | b"I", tag::INTEGER)
            | (b"J", tag::LONG)
            | (b"F", tag::FLOAT)
            | (b"D", tag::DOUBLE)
            | (b"Ljava/lang/String;", tag::STRING) => Ok(()),
            ([b'L', ..], _) => reject!("Bad string initial value in class file {CLASS}"),
            ([b'[', ..], _) => reject!("Unable to set initial value {index} in class file {CLASS}"),
            _ => reject!("Inconsistent constant value type in class file {CLASS}"),
        }
    }

    fn method(&mut self) -> Checked<Identity> {
        let (bits, name_index, descriptor_index) = (self.reader.u16()?, self.reader.u16()?, self.reader.u16()?);
        if !self.is_text(name_index) {
            reject!("Illegal constant pool index {name_index} for method name in class file {CLASS}");
        }
        self.names.method_name(name_index)?;
        if !self.is_text(descriptor_index) {
            reject!("Illegal constant pool index {descriptor_index} for method signature in class file {CLASS}");
        }
        let name = self.class.utf8(name_index);
        self.method_flags(bits, name)?;
        let flags = effective_method_flags(bits, name, self.major);
        let argument_slots = self.argument_slots(flags, name, descriptor_index)?;
        let needs_code = !flags.intersects(AccessFlags::NATIVE | AccessFlags::ABSTRACT);
        let seen = self.attributes(Owner::Method, |this, attribute, length, _| match attribute {
            Attribute::Code if needs_code => this.code(length, argument_slots),
            Attribute::Code => reject!("Code attribute in native or abstract methods in class file {CLASS}"),
            Attribute::Exceptions => this.exceptions(length),
            _ => this.method_parameters(length),
        })?;
        if needs_code && !seen.contains(Attribute::Code) {
            reject!("Absent Code attribute in method that is not native or abstract in class file {CLASS}");
        }
        self.variables.check(self.class)?;
        Ok((name_index, descriptor_index))
    }

    fn method_flags(&self, bits: u16, name: &[u8]) -> Checked {
        if name != b"<clinit>" {
            modifiers::check_method(bits, name, self.is_interface(), self.major)?;
        } else if self.major >= version::JAVA_7 && !AccessFlags::of_method(bits).contains(AccessFlags::STATIC) {
            reject!("Method <clinit> is not static in class file {CLASS}");
        }
        if name == b"<init>" && self.is_interface() {
            reject!("Interface cannot have a method named <init>, class file {CLASS}");
        }
        Ok(())
    }

    fn argument_slots(&mut self, flags: AccessFlags, name: &[u8], descriptor_index: u16) -> Checked<u16> {
        let descriptor = self.class.utf8(descriptor_index);
        let takes_nothing = name == b"<clinit>" && self.major >= version::JAVA_7;
        if (takes_nothing && descriptor != b"()V") || (name.starts_with(b"<") && !descriptor.ends_with(b"V")) {
            return illegal_descriptor("Method", name, descriptor);
        }
        let receiver = u16::from(!flags.contains(AccessFlags::STATIC));
        let slots = self.names.method_descriptor(name, descriptor_index)?.saturating_add(receiver);
        if slots > MAX_ARGUMENT_SLOTS {
            reject!("Too many arguments in method signature in class file {CLASS}");
        }
        Ok(slots)
    }

    fn exceptions(&mut self, length: usize) -> Checked {
        let end = self.reader.position() + length;
        if let Some(index) = self.class_list()? {
            reject!("Exception name has bad type at constant pool {index} in class file {CLASS}");
        }
        if self.reader.position() != end {
            reject!("Exceptions attribute has wrong length in class file {CLASS}");
        }
        Ok(())
    }

    fn method_parameters(&mut self, length: usize) -> Checked {
        if length != 1 + 4 * usize::from(self.reader.u8()?) {
            reject!("Invalid MethodParameters method attribute length {length} in class file");
        }
        self.reader.take(length - 1)?;
        Ok(())
    }
}
