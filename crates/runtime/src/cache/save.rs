//! Writing the packs, from the classes that are loaded and what the old pack had beside them.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashSet;
use vibe_cache::{Bytes, Entry, Key, Pack};

use super::{Cache, Sort, baseline, heat};
use crate::exec::Code;
use crate::tiers::Optimized;
use crate::{ClassRef, Thread, Vm};

/// A pack is written again once this share of it is new, so that writing never costs much more than making did.
const WORTH_WRITING: usize = 24;
const LEAST_NEW_BYTES: usize = 16 << 10;
/// An entry is dropped once its pack has been written so many times without it being used.
const MOST_AGE: u8 = 8;

/// What an entry's bytes come from. Code is laid out only as it is written, so that no copy of it all is ever held.
pub(crate) enum Contents {
    Ready(Bytes),
    Baseline(Arc<Code>),
    Optimized(Arc<Optimized>),
}

impl Contents {
    fn into_bytes(self) -> Bytes {
        match self {
            Contents::Ready(bytes) => bytes,
            Contents::Baseline(code) => baseline::to_bytes(&code),
            Contents::Optimized(code) => code.to_bytes().unwrap_or_default(),
        }
    }
}

impl Cache {
    /// In the order of first use. An entry without bytes for optimised code hides one that has been given up.
    fn entries_of(&self, classes: &[ClassRef], has_optimized: bool) -> Vec<(Key, Contents)> {
        let mut entries = Vec::new();
        let mut add =
            |order, sort, owner, member, contents| entries.push((order, self.key(sort, owner, member), contents));
        if let Some(Some((key, layer))) = self.boot_layer.get() {
            add(0, Sort::BootLayer, *key, 0, Contents::Ready(layer.clone()));
        }
        for class in classes.iter().filter(|class| class.rom().is_some()) {
            let origin = &class.origin;
            if let Some(key) = origin.image_key {
                add(origin.order, Sort::ClassFile, key, 0, Contents::Ready(class.declared().shared_bytes()));
            }
            if let Some(checks) = &origin.checks {
                add(origin.order, Sort::Checks, origin.content, 0, Contents::Ready(checks.to_bytes()));
            }
            let methods = class.used_methods().filter_map(|method| Some((method.index, method.code.get()?)));
            for (index, code) in methods.filter(|(_, code)| code.order != 0) {
                add(code.order, Sort::BaselineCode, origin.content, index, Contents::Baseline(code.clone()));
                if let Some(optimized) =
                    code.history_so_far().filter(|_| has_optimized).and_then(|history| history.to_store())
                {
                    add(u32::MAX, Sort::OptimizedCode, origin.content, index, optimized);
                }
            }
        }
        entries.sort_by_key(|entry| entry.0);
        entries.into_iter().map(|(_, key, contents)| (key, contents)).collect()
    }

    fn write(&self, t: &mut Thread, name: &str, fresh: Vec<(Key, Contents)>, old: Option<&Pack>) -> io::Result<()> {
        let vm = t.vm();
        t.blocked(|| {
            let keys: HashSet<Key> = fresh.iter().map(|entry| entry.0).collect();
            let unused = old.iter().flat_map(|old| old.entries(|key| !keys.contains(&key)));
            let unused = unused
                .filter(|entry| entry.age < MOST_AGE)
                .map(|entry| (entry.key, Contents::Ready(entry.bytes), entry.age + 1));
            let all = Vec::from_iter(fresh.into_iter().map(|(key, contents)| (key, contents, 0)).chain(unused));
            let count = all.len();
            self.folder.write(
                name,
                all.into_iter().map(|(key, contents, age)| Entry { key, bytes: contents.into_bytes(), age }),
            )?;
            vm.log_cache(format_args!("Wrote {count} entries to {name}"));
            Ok(())
        })
    }

    fn write_boot_image(&self, t: &mut Thread) -> io::Result<()> {
        let mut classes = t.vm().classes.snapshot();
        classes.retain(|class| class.origin.image_key.is_some());
        self.write(t, &self.boot_name, self.entries_of(&classes, false), None)
    }

    fn write_heat(&self, t: &mut Thread) -> io::Result<()> {
        let classes = t.vm().classes.snapshot();
        let heats = classes
            .iter()
            .flat_map(|class| class.used_methods())
            .filter_map(|method| Some((method, method.heat_so_far()?)));
        let entries = heats.filter_map(|(method, heat)| self.heat_entry(method, heat)).collect();
        self.folder.prepare()?;
        self.write(t, &heat::name_for(&self.name), entries, self.heat.as_ref())
    }

    fn write_what_is_new(&self, t: &mut Thread) -> io::Result<()> {
        let old_bytes = self.pack.as_ref().map_or(0, |pack| pack.bytes().len());
        if self.new_bytes.load(Relaxed) >= LEAST_NEW_BYTES.max(old_bytes / WORTH_WRITING) {
            self.new_bytes.store(0, Relaxed);
            self.folder.prepare()?;
            if self.pack.is_none() || self.is_boot_image && !self.folder.has(&self.boot_name) {
                self.write_boot_image(t)?;
            }
            let entries = self.entries_of(&t.vm().classes.snapshot(), true);
            self.write(t, &self.name, entries, self.pack.as_ref().filter(|_| !self.is_boot_image))?;
        }
        if t.vm().tiers.has_ticked_often() { self.write_heat(t) } else { Ok(()) }
    }
}

/// Writes what is worth keeping, at the end of a run or when a long one has settled. Failing to costs only speed.
pub fn save(t: &mut Thread) {
    let vm: &Vm = t.vm();
    if let Some(cache) = vm.cache.as_ref().filter(|_| vm.is_booted()) {
        cache.log_tallies(&vm.options);
        cache.write_what_is_new(t).unwrap_or_else(|error| {
            vm.log_cache(format_args!("Cannot write to {}: {error}", cache.folder.path.display()))
        });
    }
}

/// For `-Xshare:dump`.
pub fn save_boot_image(t: &mut Thread) -> Result<(), String> {
    let cache = t.vm().cache.as_ref().ok_or("The cache has no folder: set XDG_CACHE_HOME or -XX:CacheDirectory")?;
    cache
        .folder
        .prepare()
        .and_then(|()| cache.write_boot_image(t))
        .map_err(|error| format!("Cannot write to {}: {error}", cache.folder.path.display()))
}
