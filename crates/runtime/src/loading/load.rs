//! From a name to a class.

use vibe_classfile::descriptor;

use super::constraints::Conflict;
use super::define::{NewClass, define_or_find};
use crate::class::{dotted, package_of};
use crate::linking::describe_place;
use crate::{ClassRef, Kind, LoaderRef, Thread, Throws, jdk};

/// Loads a class or an array class, with `NoClassDefFoundError` if there is none.
pub fn load(t: &mut Thread, loader: LoaderRef, name: &[u8]) -> Throws<ClassRef> {
    let display = || vibe_classfile::mutf8::display(name);
    match find_or_null(t, loader, name) {
        Ok(Some(class)) => Ok(class),
        Ok(None) => Err(t.throw(jdk::NoClassDefFoundError, display())),
        Err(thrown) => t.scope(|t| {
            let cause = t.catch_only(thrown, jdk::ClassNotFoundException)?;
            Err(t.throw_caused(jdk::NoClassDefFoundError, display(), cause))
        }),
    }
}

/// Loads as `Class.forName` does, with `ClassNotFoundException` if there is none.
pub fn load_or_class_not_found(t: &mut Thread, loader: LoaderRef, name: &[u8]) -> Throws<ClassRef> {
    find_or_null(t, loader, name)?
        .ok_or_else(|| t.throw(jdk::ClassNotFoundException, vibe_classfile::mutf8::display(name)))
}

/// The type that a valid field descriptor, or `V`, stands for.
pub fn class_of_descriptor(t: &mut Thread, loader: LoaderRef, field_descriptor: &[u8]) -> Throws<ClassRef> {
    match descriptor::class_name(field_descriptor) {
        Some(name) => load(t, loader, name),
        None => Ok(t.vm().classes.primitive(descriptor::kind(field_descriptor))),
    }
}

/// `None` if the boot loader has no such class, or another returns none. What a loader throws is passed on.
pub fn find_or_null(t: &mut Thread, loader: LoaderRef, name: &[u8]) -> Throws<Option<ClassRef>> {
    if name.starts_with(b"[") {
        return find_array(t, loader, name);
    }
    if let Some(class) = loader.find(name) {
        return Ok(Some(class));
    }
    t.scope(|t| if loader.is_boot() { find_on_boot_path(t, name) } else { ask_loader(t, loader, name) })
}

/// A class that the loader has defined or initiated, or an array of one that exists already.
pub fn find_loaded(t: &Thread, loader: LoaderRef, name: &[u8]) -> Option<ClassRef> {
    let dimensions = descriptor::dimensions(name);
    let element = match descriptor::class_name(&name[dimensions..]) {
        _ if dimensions == 0 => return loader.find(name),
        _ if !descriptor::is_valid_field_descriptor(name) => return None,
        Some(element) => loader.find(element)?,
        None => t.vm().classes.primitive(descriptor::kind(&name[dimensions..])),
    };
    (0..dimensions).try_fold(element, |class, _| class.existing_array_class())
}

fn find_array(t: &mut Thread, loader: LoaderRef, name: &[u8]) -> Throws<Option<ClassRef>> {
    if !descriptor::is_valid_field_descriptor(name) {
        return Ok(None);
    }
    let dimensions = descriptor::dimensions(name);
    let element = match descriptor::kind(&name[dimensions..]) {
        Some(Kind::Reference) => find_or_null(t, loader, &name[dimensions + 1..name.len() - 1])?,
        primitive => Some(t.vm().classes.primitive(primitive)),
    };
    element.map(|element| (0..dimensions).try_fold(element, |class, _| class.array_class(t))).transpose()
}

fn find_on_boot_path(t: &mut Thread, name: &[u8]) -> Throws<Option<ClassRef>> {
    let loaders = &t.vm().loaders;
    let (boot, package) = (loaders.boot(), package_of(name));
    let module = if loaders.java_base().is_defined() { boot.module_of(package) } else { Some(loaders.java_base()) };
    let module = module.and_then(|module| module.get().name());
    // Opening the image waits for any library that is being loaded, which may be calling into us.
    let cache = t.vm().cache.as_ref();
    let Some(found) = t.blocked(|| loaders.boot_path.find(cache, module, name)) else { return Ok(None) };
    if let (None, Some(source), false) = (module, found.source, package.is_empty()) {
        loaders.appended_packages.lock().entry_ref(package).or_insert_with(|| source.to_owned());
    }
    let source = match found.source {
        _ if !t.vm().options.verbose_class => None,
        Some(path) => Some(path.display().to_string()),
        None => module.map(|module| format!("jrt:/{module}")),
    };
    let class = NewClass {
        name: Some(name),
        source: source.as_deref(),
        image_key: found.key,
        ..NewClass::new(boot, found.bytes)
    };
    define_or_find(t, class).map(Some)
}

fn ask_loader(t: &mut Thread, loader: LoaderRef, name: &[u8]) -> Throws<Option<ClassRef>> {
    t.check_stack()?;
    super::deriving::join_others(t, loader, name)?;
    let object = loader.object(t).expect("the loader is alive");
    let lock = (!loader.is_parallel_capable).then_some(object);
    t.synchronized_if(lock, |t| {
        if let Some(class) = loader.find(name) {
            return Ok(Some(class));
        }
        let java_name: Vec<u8> = name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        let arguments = [object.into(), t.new_string_from_mutf8(&java_name)?.into()];
        let mirror = jdk::ClassLoader.call(t, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;", &arguments)?;
        let Some(mirror) = mirror.object() else { return Ok(None) };
        let class = mirror.mirrored(t);
        if class.name() != name || class.rom().is_none() || class.is_hidden() {
            return Ok(None);
        }
        if class.loader != loader && class.can_unload() {
            loader.keep_alive(t, mirror)?;
        }
        match t.vm().loaders.constraints.record(loader, class) {
            Ok(()) => Ok(Some(class)),
            Err(Conflict::Taken(existing)) if existing == class => Ok(Some(class)),
            Err(conflict) => Err(throw_conflict(t, loader, class, conflict)),
        }
    })
}

pub(super) fn throw_conflict(t: &mut Thread, loader: LoaderRef, class: ClassRef, conflict: Conflict) -> crate::Thrown {
    let (who, kind, name) = (loader.describe(t), class.kind_name(), dotted(class.name()));
    let message = match conflict {
        Conflict::Taken(existing) => {
            format!(
                "loader {who} attempted duplicate {kind} definition for {name}. ({})",
                describe_place(t, existing, true)
            )
        }
        Conflict::Constrained(other) => format!(
            "loader constraint violation: loader {who} wants to load {kind} {name}. A different {} with the same name \
             was previously loaded by {}. ({})",
            other.kind_name(),
            other.loader.describe(t),
            describe_place(t, other, true),
        ),
    };
    t.throw(jdk::LinkageError, message)
}
