//! Building the module graph, as `java.lang.Module` tells the VM of it.

use hashbrown::HashSet;
use vibe_classfile::{descriptor, mutf8};

use super::{Audience, ModuleInfo, Package};
use crate::class::dotted;
use crate::{Handle, LoaderRef, ModuleRef, Thread, Throws, jdk};

/// A named module, as `Module.defineModule0` describes it.
pub struct NewModule<'a> {
    pub object: Handle<'a>,
    pub is_open: bool,
    pub version: Option<Handle<'a>>,
    pub location: Option<Handle<'a>>,
    /// An array of strings.
    pub packages: Option<Handle<'a>>,
}

/// The internal form of a class or package name that is in a Java string.
pub fn internal_name(t: &Thread, name: Handle) -> Vec<u8> {
    let mut name = name.to_mutf8(t);
    name.iter_mut().for_each(|byte| *byte = if *byte == b'.' { b'/' } else { *byte });
    name
}

pub fn define_module(t: &mut Thread, new: NewModule) -> Throws<()> {
    let loaders = &t.vm().loaders;
    let name =
        jdk::Module::name.get(t, new.object).ok_or_else(|| t.throw(jdk::NullPointerException, "Null module name"))?;
    let (name, loader) = (name.to_rust_string(t), LoaderRef::of(t, jdk::Module::loader.get(t, new.object)));
    if name.is_empty() {
        return Err(t.throw(jdk::IllegalArgumentException, "Invalid module name: "));
    }
    let java_base = Some(loaders.java_base()).filter(|module| module.name() == Some(&name));
    match java_base {
        Some(_) if !loader.is_boot() => return Err(throw_not_boot(t)),
        Some(module) if module.is_defined() => {
            return Err(t.throw(jdk::InternalError, "Module java.base is already defined"));
        }
        _ => {}
    }
    let packages = package_names(t, new.packages, loader, &name)?;
    loader.keep_alive(t, new.object)?;

    let mut table = loader.packages.write();
    let conflict = match java_base {
        Some(_) => None,
        None if loader.module_named(&name).is_some() => Some(format!("Module {name} is already defined")),
        None => {
            let unnamed = packages_of_classes(loader, |module| module.info.is_none());
            packages.iter().find_map(|package| {
                let owner = match table.get(package).and_then(|package| package.module.get().name()) {
                    Some(other) => format!("another module, {other},"),
                    None => unnamed.contains(&package[..]).then(|| "the unnamed module".to_owned())?,
                };
                let package = mutf8::display(package);
                Some(format!("Package {package} for module {name} is already in {owner} defined to the class loader"))
            })
        }
    };
    if let Some(message) = conflict {
        drop(table);
        return Err(t.throw(jdk::IllegalStateException, message));
    }
    let info = ModuleInfo { name, is_open: new.is_open };
    let module = java_base.unwrap_or_else(|| loader.add_module(loaders.next_number(), Some(info)));
    for (cell, text) in [(&module.version, new.version), (&module.location, new.location)] {
        if let Some(text) = text {
            cell.get_or_init(|| text.to_rust_string(t));
        }
    }
    table.extend(packages.into_iter().map(|name| (name, Package { module, exported_to: Audience::default() })));
    // Once java.base is bound, the boot loader looks classes up by package, so the table had to come first.
    module.bind(t, new.object);
    drop(table);
    if java_base.is_some() {
        patch_mirrors(t, module, new.object);
    }
    Ok(())
}

fn throw_not_boot(t: &mut Thread) -> crate::Thrown {
    t.throw(jdk::IllegalArgumentException, "Class loader must be the boot class loader")
}

fn package_names(t: &mut Thread, array: Option<Handle>, loader: LoaderRef, module: &str) -> Throws<Vec<Box<[u8]>>> {
    let Some(array) = array else { return Ok(Vec::new()) };
    let package = |t: &mut Thread, index| {
        let name = array.element(t, index).filter(|&name| jdk::String.is_instance(t, name));
        let problem = match name.map(|name| internal_name(t, name)) {
            None => "Bad package name".to_owned(),
            Some(name) if name.starts_with(b"[") || !descriptor::is_valid_class_name(&name) => {
                format!("Invalid package name: {} for module: {module}", mutf8::display(&name))
            }
            Some(name) if !loader.is_privileged && (name == b"java" || name.starts_with(b"java/")) => {
                let (loader, name) = (loader.describe(t), dotted(&name));
                format!("Class loader (instance of): {loader} tried to define prohibited package name: {name}")
            }
            Some(name) => return Ok(name.into()),
        };
        Err(t.throw(jdk::IllegalArgumentException, problem))
    };
    (0..array.length(t)).map(|index| t.scope(|t| package(t, index))).collect()
}

/// The named packages in which a loader has defined a class, in the modules that are wanted.
fn packages_of_classes<'a>(loader: LoaderRef, is_wanted: impl Fn(ModuleRef) -> bool) -> HashSet<&'a [u8]> {
    let classes = loader.classes.read();
    let defined = classes.values().filter(|class| class.loader == loader && is_wanted(class.module));
    defined.map(|class| class.get().package()).filter(|package| !package.is_empty()).collect()
}

/// Gives their module to the mirrors that were made before it existed.
pub(super) fn patch_mirrors(t: &Thread, module: ModuleRef, object: Handle) {
    let classes = t.vm().classes.snapshot().into_iter().filter(|class| class.module == module);
    for mirror in classes.filter_map(|class| t.raw(class.record.mirror.get())) {
        mirror.set_reference(jdk::Class::module.offset(t.vm()), Some(object.get(t)));
    }
}

pub fn define_boot_unnamed_module(t: &mut Thread, object: Handle) -> Throws<()> {
    if jdk::Module::name.get(t, object).is_some() {
        return Err(
            t.throw(jdk::IllegalArgumentException, "boot loader's unnamed module's java.lang.Module has a name")
        );
    }
    if jdk::Module::loader.get(t, object).is_some() {
        return Err(throw_not_boot(t));
    }
    let boot = t.vm().loaders.boot();
    boot.keep_alive(t, object)?;
    boot.unnamed_module().bind(t, object);
    Ok(())
}

/// Those to whom a package is exported, or whom a module reads.
#[derive(Clone, Copy)]
pub enum Party<'a> {
    Module(Handle<'a>),
    AllUnnamed,
    Everyone,
}

/// The record of a `java.lang.Module`; `complaint` is the message if it has not been defined.
fn defined(t: &mut Thread, object: Handle, complaint: &str) -> Throws<ModuleRef> {
    ModuleRef::of(t, object).ok_or_else(|| t.throw(jdk::IllegalArgumentException, complaint))
}

impl Party<'_> {
    /// How this changes an audience. Finding that out may throw, and so happens before any lock is taken.
    fn admission(self, t: &mut Thread) -> Throws<impl FnOnce(&mut Audience) + use<>> {
        let module =
            if let Party::Module(object) = self { Some(defined(t, object, "to_module is invalid")?) } else { None };
        let is_everyone = matches!(self, Party::Everyone);
        Ok(move |audience: &mut Audience| match module {
            Some(module) => audience.add(&module),
            None if is_everyone => audience.everyone = true,
            None => audience.all_unnamed = true,
        })
    }
}

pub fn add_exports(t: &mut Thread, from: Handle, package: Handle, to: Party) -> Throws<()> {
    let from = defined(t, from, "from_module cannot be found")?;
    let Some(ModuleInfo { name, is_open: false }) = &from.info else { return Ok(()) };
    let (admit, package) = (to.admission(t)?, internal_name(t, package));
    let found = from.loader().packages.write().get_mut(&package[..]).map(|package| admit(&mut package.exported_to));
    found.ok_or_else(|| {
        let package = mutf8::display(&package);
        t.throw(jdk::IllegalArgumentException, format_args!("Package {package} not found in from_module {name}"))
    })
}

pub fn add_reads(t: &mut Thread, from: Handle, source: Party) -> Throws<()> {
    let from = defined(t, from, "from_module is not valid")?;
    let admit = source.admission(t)?;
    if from.info.is_some() {
        admit(&mut from.reads.lock());
    }
    Ok(())
}

impl super::Loaders {
    /// The packages from which the boot loader has loaded a class. Those of generated classes have no location.
    pub fn boot_packages(&self) -> Vec<&[u8]> {
        let mut packages = packages_of_classes(self.boot(), |module| module.location.get().is_some());
        let unnamed = packages_of_classes(self.boot(), |module| module.info.is_none());
        packages.extend(unnamed.into_iter().filter(|&package| self.appended_packages.lock().contains_key(package)));
        packages.into_iter().collect()
    }

    /// Where one of [`Self::boot_packages`] is from: its module's location, or an entry of the appended path.
    pub fn boot_package_location(&self, package: &[u8]) -> Option<String> {
        let boot = self.boot();
        let Some(module) = boot.module_of(package) else {
            return self.appended_packages.lock().get(package).map(|path| path.display().to_string());
        };
        let is_used = boot.classes.read().values().any(|class| class.module == module && class.package() == package);
        module.location.get().filter(|_| is_used).cloned()
    }
}
