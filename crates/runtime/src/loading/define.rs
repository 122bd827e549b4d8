//! From class bytes to a class (JVMS 5.3.5).

use vibe_cache::{Bytes, Key};
use vibe_classfile::{AccessFlags, FormatErrorKind, ParseOptions, RomClass, mutf8};
use vibe_options::{Options, Topic};

use super::constraints::Conflict;
use super::deriving;
use super::load::{load, throw_conflict};
use crate::class::{Definition, MirrorFields, Origin, Visibility, create_mirror, dotted, package_of};
use crate::linking::{check_supertype, forbid_overriding_final};
use crate::{ClassRef, Handle, LoaderRef, Thread, Throws, gc, jdk};

pub struct NewClass<'a> {
    pub loader: LoaderRef,
    pub bytes: Bytes,
    /// What the cache knows the bytes by, if they are from the JDK's image.
    pub image_key: Option<Key>,
    /// The internal name that the class is expected to have.
    pub name: Option<&'a [u8]>,
    pub protection_domain: Option<Handle<'a>>,
    /// For `-verbose:class`.
    pub source: Option<&'a str>,
    pub hidden: Option<HiddenOptions<'a>>,
    /// Whether the VM wrote it, so that it is neither checked nor verified.
    pub is_generated: bool,
}

#[derive(Clone, Copy)]
pub struct HiddenOptions<'a> {
    /// The class whose nest it joins.
    pub nest_host: Option<ClassRef>,
    pub is_strong: bool,
    /// The VM heeds its annotations, whatever its loader.
    pub is_privileged: bool,
    pub class_data: Option<Handle<'a>>,
}

impl NewClass<'_> {
    pub fn new(loader: LoaderRef, bytes: Bytes) -> Self {
        NewClass {
            loader,
            bytes,
            image_key: None,
            name: None,
            protection_domain: None,
            source: None,
            hidden: None,
            is_generated: false,
        }
    }
}

/// Defines a class, and leaves its mirror rooted in the caller's scope.
pub fn define(t: &mut Thread, new: NewClass) -> Throws<ClassRef> {
    gc::collect_if_metadata_grew(t);
    let loader = new.loader;
    let lock = loader.object(t).filter(|_| !loader.is_parallel_capable && new.hidden.is_none());
    t.synchronized_if(lock, |t| {
        let source = new.source;
        let class = create(t, new)?;
        publish(t, class, source)?.map_err(|conflict| throw_conflict(t, loader, class, conflict))?;
        Ok(class)
    })
}

/// For the boot loader, whose threads race without a lock: the loser takes the winner's class.
pub(super) fn define_or_find(t: &mut Thread, new: NewClass) -> Throws<ClassRef> {
    let source = new.source;
    let class = create(t, new)?;
    match publish(t, class, source)? {
        Ok(()) => Ok(class),
        Err(Conflict::Taken(winner)) => Ok(winner),
        Err(conflict) => Err(throw_conflict(t, class.loader, class, conflict)),
    }
}

fn parse(t: &mut Thread, new: &mut NewClass) -> Throws<(RomClass, Origin)> {
    let (vm, options) = (t.vm(), &t.vm().options);
    let is_checked = !new.is_generated && new.loader.needs_verification(options);
    let privileged = new.loader.is_privileged || new.hidden.is_some_and(|hidden| hidden.is_privileged);
    let mut origin = Origin { image_key: new.image_key, order: vm.next_use(), ..Origin::default() };
    if let Some(cache) = &vm.cache {
        let circumstances =
            [new.loader.is_boot(), privileged, new.hidden.is_some(), options.finalization, options.enable_preview];
        origin.content = new.image_key.unwrap_or_else(|| Key::of(&new.bytes)).and(&circumstances.map(u8::from));
        origin.checks = is_checked.then(|| cache.checks(origin.content)).flatten();
    }
    let options =
        ParseOptions { trusted: !is_checked || origin.checks.is_some(), privileged, preview: options.enable_preview };
    let rom = RomClass::parse(std::mem::take(&mut new.bytes), options).map_err(|error| {
        let class = match error.kind {
            FormatErrorKind::ClassFormat => jdk::ClassFormatError,
            FormatErrorKind::UnsupportedVersion => jdk::UnsupportedClassVersionError,
            FormatErrorKind::NoClassDefFound => jdk::NoClassDefFoundError,
        };
        t.throw(class, error.message(&mutf8::display(new.name.unwrap_or(b"<Unknown>"))))
    })?;
    if let Some(expected) = new.name.filter(|&name| name != rom.name() && new.hidden.is_none()) {
        let (expected, actual) = (mutf8::display(expected), mutf8::display(rom.name()));
        return Err(t.throw(jdk::NoClassDefFoundError, format_args!("{expected} (wrong name: {actual})")));
    }
    let name = new.name.unwrap_or(rom.name());
    if name.starts_with(b"java/") && !new.loader.is_privileged {
        let (loader, package) = (new.loader.describe(t), dotted(package_of(name)));
        let message = format!("Class loader (instance of): {loader} tried to load prohibited package name: {package}");
        return Err(t.throw(jdk::SecurityException, message));
    }
    if !options.trusted && rom.is_plain() && vm.cache.is_some() {
        origin.checks = Some(Default::default());
    }
    Ok((rom, origin))
}

fn create(t: &mut Thread, mut new: NewClass) -> Throws<ClassRef> {
    t.check_stack()?;
    let ((rom, origin), loader) = (parse(t, &mut new)?, new.loader);
    let (super_class, interfaces) = load_supertypes(t, &rom, loader, new.hidden.is_some())?;
    let loaders = &t.vm().loaders;
    let name = new.name.unwrap_or(rom.name()).to_vec();
    let module = match loader.module_of(package_of(&name)) {
        Some(module) => module,
        None if loader.is_boot() && !loaders.java_base().is_defined() => loaders.java_base(),
        None => loader.unnamed_module(),
    };
    let visibility = new.hidden.map_or(Visibility::Named, |hidden| Visibility::Hidden { is_strong: hidden.is_strong });
    let needs_verification = !new.is_generated && loader.needs_verification(&t.vm().options);
    let class =
        Definition { rom, origin, needs_verification, name, visibility, loader, module, super_class, interfaces }
            .create(t)?;
    t.vm().collector.charge(&class, class.footprint());
    if has_mirrors(t) {
        let class_data = new.hidden.and_then(|hidden| hidden.class_data);
        create_mirror(t, class, MirrorFields { protection_domain: new.protection_domain, class_data })?;
    }

    if loader.needs_verification(&t.vm().options) || !loader.is_boot() {
        for &supertype in class.super_class.iter().chain(&class.interfaces) {
            check_supertype(t, class, supertype)?;
        }
        forbid_overriding_final(t, class)?;
    }
    if let Some(hidden) = new.hidden {
        let host = *class.nest_host.get_or_init(|| hidden.nest_host.unwrap_or(class));
        if host != class && host.is_hidden() {
            class.add_constant(t, Some(t.mirror(host)))?;
        }
    }
    Ok(class)
}

/// The first few classes are made before there can be mirrors.
fn has_mirrors(t: &Thread) -> bool {
    jdk::Class.loaded(t.vm()).is_some_and(|class| !class.record.mirror.get().is_null())
}

fn load_supertypes(
    t: &mut Thread,
    rom: &RomClass,
    loader: LoaderRef,
    is_hidden: bool,
) -> Throws<(Option<ClassRef>, Box<[ClassRef]>)> {
    if !is_hidden && rom.interfaces().chain(rom.super_name()).any(|name| name == rom.name()) {
        return Err(t.throw(jdk::ClassCircularityError, mutf8::display(rom.name())));
    }
    let load_all = |t: &mut Thread| {
        let interfaces: Box<[ClassRef]> = rom.interfaces().map(|name| load(t, loader, name)).collect::<Throws<_>>()?;
        Ok((rom.super_name().map(|name| load(t, loader, name)).transpose()?, interfaces))
    };
    // Nothing can name a hidden class, so it is in no cycle.
    let (super_class, interfaces) =
        if is_hidden { load_all(t) } else { deriving::derive(t, loader, rom.name(), rom.super_name(), load_all) }?;

    let name = || dotted(rom.name());
    if let Some(&class) = interfaces.iter().find(|class| !class.is_interface()) {
        let place = crate::linking::describe_place(t, class, false);
        let message = format!("class {} can not implement {class}, because it is not an interface ({place})", name());
        return Err(t.throw(jdk::IncompatibleClassChangeError, message));
    }
    let problem = match super_class {
        Some(parent) if parent.is_interface() => format!("class {} has interface {parent} as super class", name()),
        Some(parent) if parent.flags.contains(AccessFlags::FINAL) => {
            format!("class {} cannot inherit from final class {parent}", name())
        }
        None if !loader.is_boot() || rom.name() != jdk::JavaObject.name.as_bytes() => {
            return Err(
                t.throw(jdk::ClassFormatError, format_args!("Invalid superclass index 0 in class file {}", name()))
            );
        }
        _ => return Ok((super_class, interfaces)),
    };
    Err(t.throw(jdk::IncompatibleClassChangeError, problem))
}

/// Gives the class to its loader. A class that is not published is unloaded by the next full collection.
fn publish(t: &mut Thread, class: ClassRef, source: Option<&str>) -> Throws<Result<(), Conflict>> {
    let (vm, loader) = (t.vm(), class.loader);
    if let Some(existing) = loader.find(class.name()) {
        return Ok(Err(Conflict::Taken(existing)));
    }
    let is_kept = !matches!(class.form, crate::class::Form::Declared(_, Visibility::Hidden { is_strong: false }));
    if is_kept && has_mirrors(t) {
        loader.keep_alive(t, t.mirror(class))?;
    }
    let recorded = if class.is_hidden() { Ok(()) } else { vm.loaders.constraints.record(loader, class) };
    if recorded.is_ok() && vm.options.verbose_class {
        let source = source.unwrap_or("__JVM_DefineClass__");
        vm.options.logs.write(Topic::ClassLoad, format_args!("{class} source: {source}"));
    }
    Ok(recorded)
}

impl super::Loader {
    pub(crate) fn needs_verification(&self, options: &Options) -> bool {
        if self.is_boot() { options.verify_local } else { options.verify_remote }
    }
}
