//! The VM's record of each class loader.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hashbrown::HashMap;
use parking_lot::{Mutex, RwLock};
use vibe_contract::object::RefSlot;

use super::constraints::Constraints;
use super::deriving::Derivation;
use super::{BootPath, Module, ModuleInfo, ModuleRef, Package};
use crate::meta::Meta;
use crate::{ClassRef, Handle, Kind, Thread, Throws, jdk};

pub type LoaderRef = Meta<Loader>;

pub struct Loader {
    /// The `ClassLoader`, held weakly unless it is permanent; null for the boot loader.
    object: RefSlot,
    is_boot: bool,
    /// The boot, platform and application loaders are never unloaded.
    pub is_permanent: bool,
    /// The boot and platform loaders: they may define `java.*`, and the VM heeds their annotations.
    pub is_privileged: bool,
    pub(crate) is_parallel_capable: bool,
    /// The stub that is the first entry of every method.
    pub(crate) first_entry: usize,
    /// The classes that this loader has defined or initiated, by name.
    pub(super) classes: RwLock<HashMap<Box<[u8]>, ClassRef>>,
    pub(super) derivations: Mutex<Vec<Derivation>>,
    /// The packages of its named modules, by internal name.
    pub packages: RwLock<HashMap<Box<[u8]>, Package>>,
    /// The unnamed one is first.
    #[expect(clippy::vec_box, reason = "modules must not move")]
    pub(super) modules: Mutex<Vec<Box<Module>>>,
}

pub struct Loaders {
    #[expect(clippy::vec_box, reason = "loaders must not move")]
    all: Mutex<Vec<Box<Loader>>>,
    boot: LoaderRef,
    java_base: ModuleRef,
    pub boot_path: BootPath,
    /// Where the boot loader found the first class of each package that is in no named module.
    pub appended_packages: Mutex<HashMap<Box<[u8]>, std::path::PathBuf>>,
    pub(crate) constraints: Constraints,
    /// The boot loader's counterpart of `ClassLoader.vmKeptAlive`.
    boot_kept_alive: RefSlot,
    numbers: AtomicU64,
}

impl Loader {
    fn new(first_entry: usize) -> Loader {
        Loader {
            object: RefSlot::default(),
            is_boot: true,
            is_permanent: true,
            is_privileged: true,
            is_parallel_capable: true,
            first_entry,
            classes: Default::default(),
            derivations: Default::default(),
            packages: Default::default(),
            modules: Default::default(),
        }
    }

    pub fn is_boot(&self) -> bool {
        self.is_boot
    }

    pub fn object<'s>(&self, t: &Thread<'s>) -> Option<Handle<'s>> {
        t.root_ref(self.object.get())
    }

    /// A class, other than an array, that this loader has defined or initiated.
    pub fn find(&self, name: &[u8]) -> Option<ClassRef> {
        self.classes.read().get(name).copied()
    }

    pub fn unnamed_module(&self) -> ModuleRef {
        Meta::new(&self.modules.lock()[0])
    }

    /// The named module that has this package.
    pub fn module_of(&self, package: &[u8]) -> Option<ModuleRef> {
        self.packages.read().get(package).map(|package| package.module)
    }

    pub fn module_named(&self, name: &str) -> Option<ModuleRef> {
        self.modules.lock().iter().find(|module| module.name() == Some(name)).map(|module| Meta::new(&**module))
    }

    /// As messages name it: `'app'`, or `com.example.Loader @1b6d3586`.
    pub fn describe(&self, t: &Thread) -> String {
        let Some(object) = self.object(t) else { return "'bootstrap'".into() };
        jdk::ClassLoader::nameAndId
            .get(t, object)
            .map_or_else(|| object.class(t).to_string(), |name| name.to_rust_string(t))
    }

    /// Makes `object` reachable from the loader.
    pub fn keep_alive(&self, t: &mut Thread, object: Handle) -> Throws<()> {
        t.scope(|t| {
            let link = t.new_array_of_kind(Kind::Reference, 2)?;
            link.set_element(t, 0, object);
            let _guard = self.modules.lock();
            if let Some(loader) = self.object(t) {
                link.set_element(t, 1, jdk::ClassLoader::vmKeptAlive.get(t, loader));
                jdk::ClassLoader::vmKeptAlive.set(t, loader, link);
            } else {
                let head = &t.vm().loaders.boot_kept_alive;
                link.set_element(t, 1, t.root_ref(head.get()));
                head.set(link.get(t).to_ref());
            }
            Ok(())
        })
    }
}

impl LoaderRef {
    /// The record of a `ClassLoader`, or of the boot loader for null.
    pub fn of(t: &Thread, object: Option<Handle>) -> LoaderRef {
        let loaders = &t.vm().loaders;
        let Some(object) = object else { return loaders.boot };
        // SAFETY: only this function writes the field, and the record lives as long as the object.
        let existing = || unsafe { LoaderRef::from_address(jdk::ClassLoader::vmLoader.get(t, object) as usize) };
        existing().unwrap_or_else(|| {
            let mut all = loaders.all.lock();
            existing().unwrap_or_else(|| {
                all.push(Box::new(Loader::for_object(t, object)));
                let loader = Meta::new(&*all[all.len() - 1]);
                let unnamed = loader.add_module(loaders.next_number(), None);
                if let Some(module) = jdk::ClassLoader::unnamedModule.get(t, object) {
                    unnamed.bind(t, module);
                }
                std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
                jdk::ClassLoader::vmLoader.set(t, object, loader.address() as i64);
                loader
            })
        })
    }

    /// Adds a module that has no packages yet and no Java object.
    pub fn add_module(self, id: u64, info: Option<ModuleInfo>) -> ModuleRef {
        let module = Box::new(Module::new(id, self, info));
        let reference = Meta::new(&*module);
        self.modules.lock().push(module);
        reference
    }
}

impl Loader {
    fn for_object(t: &Thread, object: Handle) -> Loader {
        let class = object.class(t);
        let is_built_in = |name: &str| {
            class.loader.is_boot
                && class.name().strip_prefix(b"jdk/internal/loader/ClassLoaders$") == Some(name.as_bytes())
        };
        Loader {
            object: RefSlot::new(object.get(t).to_ref()),
            is_boot: false,
            is_permanent: is_built_in("PlatformClassLoader") || is_built_in("AppClassLoader"),
            is_privileged: is_built_in("PlatformClassLoader"),
            is_parallel_capable: jdk::ClassLoader::parallelLockMap.get(t, object).is_some(),
            ..Loader::new(class.loader.first_entry)
        }
    }
}

impl Loaders {
    pub(crate) fn new(boot_path: BootPath, first_entry: usize) -> Loaders {
        let all = vec![Box::new(Loader::new(first_entry))];
        let boot = Meta::new(&*all[0]);
        boot.add_module(0, None);
        Loaders {
            all: Mutex::new(all),
            boot,
            java_base: boot.add_module(1, Some(ModuleInfo { name: "java.base".into(), is_open: false })),
            boot_path,
            appended_packages: Default::default(),
            constraints: Default::default(),
            boot_kept_alive: Default::default(),
            numbers: 2.into(),
        }
    }

    pub fn boot(&self) -> LoaderRef {
        self.boot
    }

    /// It exists from the start, but has no Java object and no packages until the JDK defines it.
    pub fn java_base(&self) -> ModuleRef {
        self.java_base
    }

    pub(super) fn named_modules(&self) -> Vec<ModuleRef> {
        let of = |loader: &Loader| Vec::from_iter(loader.modules.lock()[1..].iter().map(|module| Meta::new(&**module)));
        self.all.lock().iter().flat_map(|loader| of(loader)).collect()
    }

    /// A number that is never given twice, for a module or a hidden class.
    pub fn next_number(&self) -> u64 {
        self.numbers.fetch_add(1, Relaxed)
    }

    pub(crate) fn next_hidden_number(&self) -> u64 {
        0x8_0000_0000 + self.next_number() * 0x400
    }

    /// Visits the references to the objects of the permanent loaders, or else to those of all others and of all modules.
    pub(crate) fn for_each_root(&self, strong: bool, mut visit: impl FnMut(&RefSlot)) {
        if strong {
            visit(&self.boot_kept_alive);
        }
        for loader in self.all.lock().iter() {
            if loader.is_permanent == strong {
                visit(&loader.object);
            }
            if !strong {
                loader.modules.lock().iter().for_each(|module| visit(&module.object));
            }
        }
    }

    /// Frees the loaders that a full collection found dead. Their classes died with them.
    pub(crate) fn free_dead(&self) {
        let is_live = |loader: &Loader| loader.is_permanent || !loader.object.get().is_null();
        let mut all = self.all.lock();
        if !all.iter().all(|loader| is_live(loader)) {
            self.constraints.retain_loaders(is_live);
            all.retain(|loader| is_live(loader));
        }
    }
}
