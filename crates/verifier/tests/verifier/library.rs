//! A hierarchy over folders of class files, and a way to damage them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use vibe_classfile::{AccessFlags, MemberRef, ParseOptions, RomClass, mutf8};
use vibe_verifier::{Class, Hierarchy, VerifyError, verify};

#[derive(Default)]
pub struct Library {
    folders: Vec<PathBuf>,
    classes: HashMap<Vec<u8>, Option<Rc<RomClass>>>,
    /// The names that were asked for, in order.
    pub loaded: Vec<String>,
}

pub fn parse(bytes: &[u8]) -> Result<RomClass, String> {
    RomClass::parse(bytes.to_vec().into(), ParseOptions::default()).map_err(|error| error.message("C"))
}

impl Library {
    pub fn new(folders: Vec<PathBuf>) -> Self {
        Library { folders, ..Library::default() }
    }

    pub fn add(&mut self, class: RomClass) {
        self.classes.insert(class.name().into(), Some(class.into()));
    }

    /// A hierarchy error is the name of a class that is missing.
    pub fn verify(&mut self, class: RomClass, is_hidden: bool) -> Result<(), VerifyError<String>> {
        let this = Rc::new(class);
        verify(&this.clone(), &mut Surroundings { library: self, this, is_hidden })
    }

    fn load(&mut self, name: &[u8]) -> Result<Rc<RomClass>, String> {
        let text = mutf8::display(name);
        self.loaded.push(text.to_string());
        let read = || self.folders.iter().find_map(|folder| fs::read(folder.join(format!("{text}.class"))).ok());
        let class = self.classes.entry(name.into()).or_insert_with(|| parse(&read()?).ok().map(Rc::new));
        class.clone().ok_or_else(|| text.into_owned())
    }
}

struct Surroundings<'a> {
    library: &'a mut Library,
    this: Rc<RomClass>,
    is_hidden: bool,
}

impl Surroundings<'_> {
    fn load(&mut self, class: Class) -> Result<Rc<RomClass>, String> {
        match class {
            Class::This => Ok(self.this.clone()),
            Class::Named(name) => self.library.load(name),
        }
    }

    fn with_superclasses(&mut self, class: Class) -> Result<Vec<Rc<RomClass>>, String> {
        let mut chain = vec![self.load(class)?];
        while let Some(name) = chain[chain.len() - 1].super_name() {
            if chain.iter().any(|class| class.name() == name) {
                return Err(mutf8::display(name).into_owned());
            }
            let superclass = self.library.load(name)?;
            chain.push(superclass);
        }
        Ok(chain)
    }
}

impl Hierarchy for Surroundings<'_> {
    type Error = String;

    fn is_hidden(&self) -> bool {
        self.is_hidden
    }

    fn is_interface(&mut self, class: Class) -> Result<bool, String> {
        Ok(self.load(class)?.flags().contains(AccessFlags::INTERFACE))
    }

    fn is_subclass(&mut self, class: Class, superclass: Class) -> Result<bool, String> {
        let superclass = self.load(superclass)?;
        let chain = self.with_superclasses(class)?;
        let is_hidden = |class| self.is_hidden && Rc::ptr_eq(class, &self.this);
        Ok(!is_hidden(&superclass) && chain.iter().any(|class| !is_hidden(class) && class.name() == superclass.name()))
    }

    fn is_foreign_protected(&mut self, member: MemberRef) -> Result<bool, String> {
        let chain = self.with_superclasses(Class::This)?;
        let found = chain[1..].iter().skip_while(|class| class.name() != member.class).find_map(|class| {
            let method = class.find_method(member.name, member.descriptor).map(|index| class.method(index).flags());
            let field = class.find_field(member.name, member.descriptor).map(|index| class.field(index).flags());
            Some((class, method.or(field)?))
        });
        Ok(found.is_some_and(|(class, flags)| {
            flags.contains(AccessFlags::PROTECTED) && package(class) != package(&self.this)
        }))
    }
}

fn package(class: &RomClass) -> &[u8] {
    let name = class.name();
    &name[..name.iter().rposition(|&letter| letter == b'/').unwrap_or(0)]
}

/// Every class file under a folder, in a fixed order.
pub fn class_files(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    let is_class = |path: &PathBuf| path.extension() == Some("class".as_ref()) && !path.ends_with("module-info.class");
    entries
        .into_iter()
        .flat_map(|path| if path.is_dir() { class_files(&path) } else { vec![path] })
        .filter(is_class)
        .collect()
}

/// Changes one byte, mostly where that leaves the verifier something to find; at times the version too.
pub fn mutate(class: &RomClass, random: &mut fastrand::Rng) -> Vec<u8> {
    let whole = class.bytes();
    let code = random.choice(class.methods()).and_then(|method| method.code());
    let part = match random.u8(..8) {
        0..=2 => code.map(|code| code.bytes),
        3..=4 => code.and_then(|code| code.attribute("StackMapTable")),
        5 => whole.get(whole.len() * 2 / 3..),
        _ => None,
    };
    let part = part.unwrap_or(whole);
    let mut bytes = whole.to_vec();
    let byte = &mut bytes[part.as_ptr().addr() - whole.as_ptr().addr() + random.usize(..part.len())];
    *byte = match random.u8(..4) {
        0 => byte.wrapping_add_signed(random.i8(-3..=3)),
        1 => *byte ^ (1 << random.u8(..8)),
        2 => random.u8(..10),
        _ => random.u8(..),
    };
    if random.u8(..16) == 0 {
        bytes[7] = random.u8(44..=70);
    }
    bytes
}
