//! Starting warm: what this run takes from earlier ones, and leaves for later ones. See `docs/cache.md`.

mod baseline;
mod boot_layer;
mod classes;
mod heat;
mod objects;
mod save;

use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

pub(crate) use boot_layer::boot_modules;
pub(crate) use classes::{Checks, Recording};
pub(crate) use save::Contents;
pub use save::{save, save_boot_image};
use vibe_cache::{Bytes, Folder, Key, Pack};
use vibe_options::{Options, Topic};

use crate::Vm;

/// What an entry holds about the class or method that its key is made from.
#[derive(Clone, Copy)]
pub(crate) enum Sort {
    BootLayer,
    ClassFile,
    Checks,
    BaselineCode,
    OptimizedCode,
}

const SORTS: [&str; 5] = ["boot layers", "class files", "checked classes", "baseline methods", "optimised methods"];

#[derive(Default)]
struct Tally {
    reused: AtomicU32,
    made: AtomicU32,
}

pub struct Cache {
    folder: Folder,
    /// The names of the program's pack and of the boot image, which serves a program that has none.
    name: String,
    boot_name: String,
    pack: Option<Pack>,
    is_boot_image: bool,
    /// How busy the program's methods have been.
    heat: Option<Pack>,
    /// What this run has used or made, if the options allow one.
    boot_layer: OnceLock<Option<(Key, Bytes)>>,
    /// Stands for all that an entry of each sort depends on beside its class.
    settings: [Key; SORTS.len()],
    tallies: [Tally; SORTS.len()],
    /// What has been made since the pack was written.
    new_bytes: AtomicUsize,
    /// Gives the order in which things are needed.
    uses: AtomicU32,
}

fn log(options: &Options, message: fmt::Arguments) {
    if options.logs.wants(Topic::Cache) {
        options.logs.write(Topic::Cache, message);
    }
}

/// Stands for the VM's build, the CPU and the JDK.
fn platform(build: &str, java_home: &Path) -> Option<Key> {
    let (modules, release) =
        (std::fs::metadata(java_home.join("lib/modules")).ok()?, std::fs::read(java_home.join("release")));
    let facts = [modules.size() as i64, modules.mtime(), modules.mtime_nsec(), vibe_masm::Features::host().avx2.into()];
    let machine = Key::of(build.as_bytes()).and(std::env::consts::ARCH.as_bytes()).and(std::env::consts::OS.as_bytes());
    Some(machine.and(facts.map(i64::to_le_bytes).as_flattened()).and(&release.unwrap_or_default()))
}

/// The main class, module or jar, or the executable of a host. It only decides which runs share a pack.
fn program(options: &Options) -> Key {
    match options.property("sun.java.command").and_then(|command| command.split(|&byte| byte == b' ').next()) {
        Some(main) => Key::of(main),
        None => Key::of(std::env::current_exe().unwrap_or_default().as_os_str().as_encoded_bytes()),
    }
}

impl Cache {
    /// `None` if it is turned off, or there is no folder for it.
    pub(crate) fn open(options: &Options, build: &str, java_home: &Path) -> Option<Cache> {
        let path = options
            .cache
            .is_enabled
            .then(|| options.cache.folder.clone().or_else(vibe_cache::default_folder))
            .flatten();
        let Some((path, platform)) = path.zip(platform(build, java_home)) else {
            log(options, format_args!("Not in use: it is turned off, or has no folder"));
            return None;
        };
        let folder = Folder { path, most_bytes: options.cache.most_bytes };
        let [name, boot_name] = [format!("{:016x}", program(options).0[0]), "boot".into()]
            .map(|own| format!("{:016x}-{own}", platform.0[0]));
        let open = |name: &str| {
            let pack =
                folder.open(name).inspect(|_| log(options, format_args!("Using {name} in {}", folder.path.display())));
            pack.inspect_err(|error| {
                log(options, format_args!("Cannot use {name} in {}: {error}", folder.path.display()))
            })
            .ok()
        };
        let own = open(&name);
        let (is_boot_image, heat) =
            (own.is_none(), own.as_ref().and_then(|_| folder.open(&heat::name_for(&name)).ok()));
        let (pack, (boot_layer, tallies, new_bytes, uses)) = (own.or_else(|| open(&boot_name)), Default::default());
        let ticks = crate::tiers::ticks(&options.optimizer)
            .map_or([u32::MAX; 2], |ticks| [ticks.call_mask, ticks.iteration_mask]);
        let baseline = platform.and(ticks.map(u32::to_le_bytes).as_flattened());
        let settings =
            [platform, platform, platform, baseline, baseline.and(&options.optimizer.fingerprint().to_le_bytes())];
        Some(Cache {
            folder,
            name,
            boot_name,
            pack,
            is_boot_image,
            heat,
            boot_layer,
            settings,
            tallies,
            new_bytes,
            uses,
        })
    }

    pub(crate) fn has_pack(&self) -> bool {
        self.pack.is_some()
    }

    /// Takes no lock, so a signal handler may ask.
    pub(crate) fn contains(&self, address: usize) -> bool {
        self.pack
            .as_ref()
            .is_some_and(|pack| pack.bytes().as_ptr_range().contains(&std::ptr::without_provenance(address)))
    }

    fn key(&self, sort: Sort, owner: Key, member: u16) -> Key {
        let [low, high] = member.to_le_bytes();
        self.settings[sort as usize].and_key(owner).and(&[sort as u8, low, high])
    }

    pub(crate) fn get(&self, sort: Sort, owner: Key, member: u16) -> Option<Bytes> {
        self.pack.as_ref()?.get(self.key(sort, owner, member))
    }

    pub(crate) fn note_reused(&self, sort: Sort) {
        self.tallies[sort as usize].reused.fetch_add(1, Relaxed);
    }

    pub(crate) fn note_made(&self, sort: Sort, bytes: usize) {
        self.tallies[sort as usize].made.fetch_add(1, Relaxed);
        self.new_bytes.fetch_add(bytes, Relaxed);
    }

    fn log_tallies(&self, options: &Options) {
        for (sort, Tally { reused, made }) in SORTS.iter().zip(&self.tallies) {
            log(options, format_args!("{} {sort} reused, and {} made anew", reused.load(Relaxed), made.load(Relaxed)));
        }
    }
}

impl Vm {
    /// A number higher than all before.
    pub(crate) fn next_use(&self) -> u32 {
        self.cache.as_ref().map_or(0, |cache| cache.uses.fetch_add(1, Relaxed))
    }

    pub(crate) fn log_cache(&self, message: fmt::Arguments) {
        log(&self.options, message);
    }
}
