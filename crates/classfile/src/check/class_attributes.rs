//! The attributes of a class itself (JVMS 4.7).

use hashbrown::HashMap;

use super::attributes::{Attribute, Owner, Seen};
use super::{Checked, Checker, modifiers};
use crate::AccessFlags;
use crate::error::{CLASS, reject};
use crate::pool::tag;
use crate::reader::Reader;

/// An entry of `InnerClasses`: inner class, outer class, name and flags.
type InnerClass = [u16; 4];

impl Checker<'_> {
    pub(super) fn class_attributes(&mut self) -> Checked {
        let seen = self.attributes(Owner::Class, Self::class_attribute)?;
        if self.bootstrap_methods_used > 0 && !seen.contains(Attribute::BootstrapMethods) {
            reject!("Missing BootstrapMethods attribute in class file {CLASS}");
        }
        Ok(())
    }

    fn class_attribute(&mut self, attribute: Attribute, length: usize, seen: Seen) -> Checked {
        let end = self.reader.position() + length;
        let is_final = self.class.flags().contains(AccessFlags::FINAL);
        match attribute {
            Attribute::SourceFile => self.source_file(length),
            Attribute::InnerClasses => self.inner_classes(end),
            Attribute::EnclosingMethod => self.enclosing_method(length),
            Attribute::BootstrapMethods => self.bootstrap_methods(length),
            Attribute::NestHost if seen.contains(Attribute::NestMembers) => {
                reject!("Conflicting NestMembers and NestHost attributes in class file {CLASS}")
            }
            Attribute::NestHost => self.nest_host(length),
            Attribute::NestMembers if seen.contains(Attribute::NestHost) => {
                reject!("Conflicting NestHost and NestMembers attributes in class file {CLASS}")
            }
            Attribute::NestMembers => self.related_classes("NestMembers", "Nest member", end),
            Attribute::PermittedSubclasses if is_final => {
                reject!("PermittedSubclasses attribute in final class file {CLASS}")
            }
            Attribute::PermittedSubclasses => self.related_classes("PermittedSubclasses", "Permitted subclass", end),
            _ => self.record(end),
        }
    }

    fn source_file(&mut self, length: usize) -> Checked {
        if length != 2 {
            reject!("Wrong SourceFile attribute length in class file {CLASS}");
        }
        let index = self.reader.u16()?;
        if !self.is_text(index) {
            reject!("Invalid SourceFile attribute at constant pool index {index} in class file {CLASS}");
        }
        Ok(())
    }

    fn enclosing_method(&mut self, length: usize) -> Checked {
        if length != 4 {
            reject!("Wrong EnclosingMethod attribute length {length} in class file {CLASS}");
        }
        let (class, method) = (self.reader.u16()?, self.reader.u16()?);
        if class == 0 {
            reject!("Invalid class index in EnclosingMethod attribute in class file {CLASS}");
        }
        if !self.is_class(class) {
            reject!("Invalid or out-of-bounds class index in EnclosingMethod attribute in class file {CLASS}");
        }
        if method != 0 && self.class.tag(method) != tag::NAME_AND_TYPE {
            reject!("Invalid or out-of-bounds method index in EnclosingMethod attribute in class file {CLASS}");
        }
        Ok(())
    }

    fn bootstrap_methods(&mut self, length: usize) -> Checked {
        if length < 2 {
            reject!("Invalid BootstrapMethods attribute length {length} in class file {CLASS}");
        }
        self.reader.clone().take(length)?;
        let end = self.reader.position() + length;
        let count = self.reader.u16()?;
        if u32::from(count) < self.bootstrap_methods_used {
            reject!("Short length on BootstrapMethods in class file {CLASS}");
        }
        for _ in 0..count {
            let (handle, argument_count) = (self.reader.u16()?, self.reader.u16()?);
            if self.class.tag(handle) != tag::METHOD_HANDLE {
                reject!("bootstrap_method_index {handle} has bad constant type in class file {CLASS}");
            }
            if self.reader.position() + 2 * usize::from(argument_count) > end {
                reject!(
                    "Invalid BootstrapMethods num_bootstrap_methods or num_bootstrap_arguments value in class file {CLASS}"
                );
            }
            for _ in 0..argument_count {
                let argument = self.reader.u16()?;
                if !matches!(self.class.tag(argument), tag::INTEGER..=tag::STRING | tag::METHOD_HANDLE..=tag::DYNAMIC) {
                    reject!("argument_index {argument} has bad constant type in class file {CLASS}");
                }
            }
        }
        if self.reader.position() != end {
            reject!("Bad length on BootstrapMethods in class file {CLASS}");
        }
        Ok(())
    }

    fn nest_host(&mut self, length: usize) -> Checked {
        if length != 2 {
            reject!("Wrong NestHost attribute length in class file {CLASS}");
        }
        let index = self.reader.u16()?;
        if !self.is_class(index) {
            reject!("Nest-host class_info_index {index} has bad constant type in class file {CLASS}");
        }
        Ok(())
    }

    fn related_classes(&mut self, attribute: &str, relation: &str, end: usize) -> Checked {
        if let Some(index) = self.class_list()? {
            reject!("{relation} class_info_index {index} has bad constant type in class file {CLASS}");
        }
        if self.reader.position() != end {
            reject!("Wrong {attribute} attribute length in class file {CLASS}");
        }
        Ok(())
    }

    fn record(&mut self, end: usize) -> Checked {
        for _ in 0..self.reader.u16()? {
            let (name, descriptor) = (self.reader.u16()?, self.reader.u16()?);
            if !self.is_text(name) {
                reject!("Invalid constant pool index {name} for name in Record attribute in class file {CLASS}");
            }
            self.names.field_name(name)?;
            if !self.is_text(descriptor) {
                reject!(
                    "Invalid constant pool index {descriptor} for descriptor in Record attribute in class file {CLASS}"
                );
            }
            self.names.field_descriptor(self.class.utf8(name), descriptor)?;
            self.attributes(Owner::RecordComponent, |_, _, _, _| Ok(()))?;
        }
        if self.reader.position() != end {
            reject!("Record attribute has wrong length in class file {CLASS}");
        }
        Ok(())
    }

    fn inner_classes(&mut self, end: usize) -> Checked {
        let count = self.reader.u16()?;
        let mut entries = Vec::with_capacity(count.into());
        self.reader.clone().take(8 * usize::from(count))?;
        for _ in 0..count {
            entries.push(self.inner_class()?);
        }
        self.quirks.ignores_inner_classes = self.are_contradictory(&entries)?;
        if self.reader.position() != end && self.has_java_5_rules() {
            reject!("Wrong InnerClasses attribute length in class file {CLASS}");
        }
        self.reader = Reader::new(&self.class.bytes, end);
        self.reader.take(0)?;
        Ok(())
    }

    fn inner_class(&mut self) -> Checked<InnerClass> {
        let (inner, outer) = (self.reader.u16()?, self.reader.u16()?);
        let (name, bits) = (self.reader.u16()?, self.reader.u16()?);
        if !self.is_class(inner) {
            reject!("inner_class_info_index {inner} has bad constant type in class file {CLASS}");
        }
        if outer != 0 && !self.is_class(outer) {
            reject!("outer_class_info_index {outer} has bad constant type in class file {CLASS}");
        }
        if outer != 0 && self.is_array(outer) {
            reject!("Outer class is an array class in class file {CLASS}");
        }
        if name != 0 && !self.is_text(name) {
            reject!("inner_name_index {name} has bad constant type in class file {CLASS}");
        }
        if inner == outer {
            reject!("Class is both outer and inner class in class file {CLASS}");
        }
        let flags = AccessFlags::of_inner_class(bits, self.major);
        modifiers::check_class(bits, flags, self.major)?;
        Ok([inner, outer, name, flags.bits()])
    }

    /// Whether a class is described in two ways or lies within itself. That is no error, but voids the attribute.
    fn are_contradictory(&mut self, entries: &[InnerClass]) -> Checked<bool> {
        let mut sorted = entries.to_vec();
        sorted.sort_by_key(|&[inner, ..]| inner);
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0][0] == pair[1][0]) {
            if pair[0] == pair[1] && self.has_java_5_rules() {
                reject!("Duplicate entry in InnerClasses attribute in class file {CLASS}");
            }
            return Ok(true);
        }
        let mut name = |class| self.names.canonical(self.class.name_index(class));
        let members = entries.iter().rev().filter(|&&[_, outer, ..]| outer != 0);
        let mut outers: HashMap<u16, (u16, Option<usize>)> =
            members.map(|&[inner, outer, ..]| (name(inner), (name(outer), None))).collect();
        // Each walk outwards leaves its number on what it passes, and stops where there is one.
        for (walk, &[inner, ..]) in entries.iter().enumerate() {
            let mut class = name(inner);
            while let Some((outer, visitor)) = outers.get_mut(&class) {
                match visitor.replace(walk) {
                    None => class = *outer,
                    Some(earlier) if earlier == walk => return Ok(true),
                    Some(_) => break,
                }
            }
        }
        Ok(false)
    }
}
