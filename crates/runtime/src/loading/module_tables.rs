//! What the VM knows of the named modules, in a form that the cache can store.

use serde::{Deserialize, Serialize};

use super::module_graph::patch_mirrors;
use super::{Audience, ModuleInfo, Package};
use crate::{Handle, LoaderRef, ModuleRef, Raw, Thread, Throws, jdk};

/// With the positions of modules in place of their ids.
type StoredAudience = (bool, bool, Vec<u16>);

#[derive(Serialize, Deserialize)]
pub(crate) struct ModuleTables<'a> {
    /// Stands for its `java.lang.Module`.
    object: u32,
    pub name: &'a str,
    is_open: bool,
    version: Option<&'a str>,
    location: Option<&'a str>,
    reads: StoredAudience,
    packages: Vec<(Box<[u8]>, StoredAudience)>,
}

/// All loaders are permanent as yet.
pub(crate) fn describe<'t>(t: &'t Thread, mut number: impl FnMut(Raw<'t>) -> u32) -> Vec<ModuleTables<'t>> {
    let modules = t.vm().loaders.named_modules();
    let stored = |audience: &Audience| {
        let named = (0..).zip(&modules).filter(|(_, module)| audience.names(module)).map(|(position, _)| position);
        (audience.everyone, audience.all_unnamed, named.collect())
    };
    let describe = |&module: &ModuleRef| {
        let (own, loader) = (module.get(), module.loader());
        let (info, packages) = (own.info.as_ref()?, loader.packages.read());
        let packages = packages.iter().filter(|(_, package)| package.module == module);
        Some(ModuleTables {
            object: number(t.raw(own.object.get())?),
            name: &info.name,
            is_open: info.is_open,
            version: own.version.get().map(String::as_str),
            location: own.location.get().map(String::as_str),
            reads: stored(&own.reads.lock()),
            packages: packages.map(|(name, package)| (name.clone(), stored(&package.exported_to))).collect(),
        })
    };
    modules.iter().filter_map(describe).collect()
}

/// No module has been defined yet.
pub(crate) fn define<'s>(t: &mut Thread, all: Vec<ModuleTables>, object: impl Fn(u32) -> Handle<'s>) -> Throws<()> {
    let (loaders, mut modules) = (&t.vm().loaders, Vec::with_capacity(all.len()));
    for tables in &all {
        let loader = LoaderRef::of(t, jdk::Module::loader.get(t, object(tables.object)));
        loader.keep_alive(t, object(tables.object))?;
        let info = || ModuleInfo { name: tables.name.into(), is_open: tables.is_open };
        let java_base = Some(loaders.java_base()).filter(|module| module.name() == Some(tables.name));
        modules.push(java_base.unwrap_or_else(|| loader.add_module(loaders.next_number(), Some(info()))));
    }
    let audience = |(everyone, all_unnamed, named): StoredAudience| {
        Audience::new(everyone, all_unnamed, named.into_iter().map(|position| &*modules[usize::from(position)]))
    };
    for (tables, &module) in all.into_iter().zip(&modules) {
        for (cell, text) in [(&module.version, tables.version), (&module.location, tables.location)] {
            text.inspect(|&text| _ = cell.set(text.into()));
        }
        *module.reads.lock() = audience(tables.reads);
        let packages = tables.packages.into_iter();
        let packages = packages.map(|(name, to)| (name, Package { module, exported_to: audience(to) }));
        module.loader().packages.write().extend(packages);
        module.bind(t, object(tables.object));
    }
    patch_mirrors(t, loaders.java_base(), loaders.java_base().object(t).expect("java.base is in every layer"));
    Ok(())
}
