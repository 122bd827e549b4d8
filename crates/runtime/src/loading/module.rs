//! The module graph, as access checks need it (JVMS 5.3.6).

use std::fmt;
use std::sync::OnceLock;

use hashbrown::HashSet;
use parking_lot::Mutex;
use vibe_contract::object::RefSlot;

use crate::meta::Meta;
use crate::{Handle, LoaderRef, Thread, jdk};

pub type ModuleRef = Meta<Module>;

pub struct Module {
    /// Modules refer to each other by id, so that one may outlive another.
    id: u64,
    loader: LoaderRef,
    /// `None` for a loader's unnamed module.
    pub info: Option<ModuleInfo>,
    pub version: OnceLock<String>,
    pub location: OnceLock<String>,
    /// The `java.lang.Module`. It is held weakly here, and strongly by the loader's object.
    pub(super) object: RefSlot,
    pub reads: Mutex<Audience>,
}

pub struct ModuleInfo {
    pub name: String,
    pub is_open: bool,
}

pub struct Package {
    pub module: ModuleRef,
    pub exported_to: Audience,
}

/// A set of modules.
#[derive(Default)]
pub struct Audience {
    pub everyone: bool,
    pub all_unnamed: bool,
    named: HashSet<u64>,
}

impl Audience {
    pub fn new<'m>(everyone: bool, all_unnamed: bool, named: impl Iterator<Item = &'m Module>) -> Audience {
        Audience { everyone, all_unnamed, named: named.map(|module| module.id).collect() }
    }

    pub fn names(&self, module: &Module) -> bool {
        self.named.contains(&module.id)
    }

    pub fn add(&mut self, module: &Module) {
        self.named.insert(module.id);
    }

    pub fn has(&self, module: &Module) -> bool {
        self.everyone || self.all_unnamed && module.info.is_none() || self.names(module)
    }
}

impl Module {
    pub(super) fn new(id: u64, loader: LoaderRef, info: Option<ModuleInfo>) -> Module {
        let (version, location) = Default::default();
        Module { id, loader, info, version, location, object: Default::default(), reads: Default::default() }
    }

    pub fn loader(&self) -> LoaderRef {
        self.loader
    }

    pub fn name(&self) -> Option<&str> {
        self.info.as_ref().map(|info| &info.name[..])
    }

    pub fn object<'s>(&self, t: &Thread<'s>) -> Option<Handle<'s>> {
        t.root_ref(self.object.get())
    }

    /// Whether the JDK has given it a Java object.
    pub fn is_defined(&self) -> bool {
        !self.object.get().is_null()
    }

    pub fn can_read(&self, other: &Module) -> bool {
        self.info.is_none() || self.id == other.id || other.name() == Some("java.base") || self.reads.lock().has(other)
    }

    pub fn exports(&self, package: &[u8], to: &Module) -> bool {
        self.info.as_ref().is_none_or(|info| info.is_open)
            || self.id == to.id
            || self.loader.packages.read().get(package).is_some_and(|package| package.exported_to.has(to))
    }
}

impl ModuleRef {
    /// The record of a `java.lang.Module`, unless it is a named one that has not been defined.
    pub fn of(t: &Thread, object: Handle) -> Option<ModuleRef> {
        if jdk::Module::name.get(t, object).is_none() {
            return Some(LoaderRef::of(t, jdk::Module::loader.get(t, object)).unnamed_module());
        }
        // SAFETY: only `bind` writes the field, and the object keeps the loader, and so the record, alive.
        unsafe { ModuleRef::from_address(jdk::Module::vmModule.get(t, object) as usize) }
    }

    /// Ties the record to its Java object, which the loader must keep alive.
    pub fn bind(self, t: &Thread, object: Handle) {
        self.object.set(object.get(t).to_ref());
        jdk::Module::vmModule.set(t, object, self.address() as i64);
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "module {name}"),
            None => f.write_str("unnamed module"),
        }
    }
}
