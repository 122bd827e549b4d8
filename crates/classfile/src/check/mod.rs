//! Format checks for untrusted classes (JVMS 4.8).
//!
//! They follow the file from front to back, so that a file with several faults gets the message that HotSpot
//! gives. They are as lenient as HotSpot towards old versions, because old libraries depend on that.

mod attributes;
mod class_attributes;
mod code;
mod members;
mod modifiers;
mod names;
mod pool;

use hashbrown::HashSet;

use crate::class::Quirks;
use crate::error::{CLASS, reject};
use crate::mutf8::display;
use crate::pool::tag;
use crate::reader::Reader;
use crate::{AccessFlags, FormatError, RomClass, version};
pub(crate) use modifiers::check_not_module;
use names::Names;

type Checked<T = ()> = Result<T, FormatError>;

const OBJECT: &[u8] = b"java/lang/Object";

struct Checker<'a> {
    /// Only its constant pool is indexed yet.
    class: &'a RomClass,
    major: u16,
    reader: Reader<'a>,
    names: Names<'a>,
    /// How many bootstrap methods the constant pool needs.
    bootstrap_methods_used: u32,
    /// The current method's debug tables, kept to reuse their memory.
    variables: code::Variables,
    quirks: Quirks,
}

pub(crate) fn check(class: &RomClass) -> Checked<Quirks> {
    let mut checker = Checker {
        class,
        major: class.major_version(),
        reader: Reader::new(&class.bytes, class.header as usize),
        names: Names::new(class),
        bootstrap_methods_used: 0,
        variables: code::Variables::default(),
        quirks: Quirks::default(),
    };
    checker.pool_and_identity()?;
    checker.body().map_err(|error| error.declared_as(class.name()))?;
    Ok(checker.quirks)
}

impl<'a> Checker<'a> {
    fn pool_and_identity(&mut self) -> Checked {
        // A module's own constants are refused only once it is clear that the file is not a module.
        let module_tag = self.module_constant();
        if module_tag.is_none() {
            self.pool()?;
        }
        let flags = self.reader.u16()?;
        let index = self.reader.u16()?;
        modifiers::check_class(flags, AccessFlags::of_class(flags, self.major), self.major)?;
        if let Some(tag) = module_tag {
            reject!("Unknown constant tag {tag} in class file {CLASS}");
        }
        if !self.is_class(index) {
            reject!("Invalid this class index {index} in constant pool in class file {CLASS}");
        }
        if self.is_array(index) {
            reject!("Bad class name in class file {CLASS}");
        }
        Ok(())
    }

    fn body(&mut self) -> Checked {
        self.superclass()?;
        self.interfaces()?;
        self.fields()?;
        self.methods()?;
        self.class_attributes()?;
        if !self.reader.is_at_end() {
            reject!("Extra bytes at the end of class file {CLASS}");
        }
        if self.class.name() == OBJECT && self.class.interfaces().len() > 0 {
            reject!("java.lang.Object cannot implement an interface in class file {CLASS}");
        }
        if self.is_interface() && self.class.super_name().is_some_and(|name| name != OBJECT) {
            reject!("Interfaces must have java.lang.Object as superclass in class file {CLASS}");
        }
        Ok(())
    }

    fn superclass(&mut self) -> Checked {
        let index = self.reader.u16()?;
        if index == 0 && self.class.name() == OBJECT {
            return Ok(());
        }
        if !self.is_class(index) {
            reject!("Invalid superclass index {index} in class file {CLASS}");
        }
        if self.is_array(index) {
            reject!("Bad superclass name in class file {CLASS}");
        }
        Ok(())
    }

    fn interfaces(&mut self) -> Checked {
        let mut indexes = Vec::new();
        for _ in 0..self.reader.u16()? {
            let index = self.reader.u16()?;
            if !self.is_class(index) {
                reject!("Interface name has bad constant pool index {index} in class file {CLASS}");
            }
            if self.is_array(index) {
                reject!("Bad interface name in class file {CLASS}");
            }
            indexes.push(self.class.name_index(index));
        }
        if let Some(name) = first_repeated(indexes.iter().map(|&name| self.names.canonical(name))) {
            reject!("Duplicate interface name \"{}\" in class file {CLASS}", display(self.class.utf8(name)));
        }
        Ok(())
    }

    fn is_interface(&self) -> bool {
        self.class.flags().contains(AccessFlags::INTERFACE)
    }

    fn is_text(&self, index: u16) -> bool {
        self.class.tag(index) == tag::UTF8
    }

    fn is_class(&self, index: u16) -> bool {
        self.class.tag(index) == tag::CLASS
    }

    fn is_array(&self, class_index: u16) -> bool {
        self.class.class_name(class_index).starts_with(b"[")
    }

    fn has_java_5_rules(&self) -> bool {
        self.major >= version::JAVA_5
    }
}

fn first_repeated<T: Copy + Eq + std::hash::Hash>(mut items: impl ExactSizeIterator<Item = T>) -> Option<T> {
    if items.len() < 2 {
        return None;
    }
    let mut seen = HashSet::with_capacity(items.len());
    items.find(|&item| !seen.insert(item))
}
