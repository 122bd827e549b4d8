//! Where the boot loader finds class files: patches, the JDK's image, and `-Xbootclasspath/a`.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use vibe_cache::{Bytes, Key};
use vibe_classfile::mutf8;
use vibe_options::Options;
use zip::ZipArchive;

use super::image::Image;
use crate::cache::Cache;

pub struct BootPath {
    java_home: PathBuf,
    /// Opened when the cache first lacks a class.
    image: OnceCell<Image>,
    patches: Vec<(String, Vec<Entry>)>,
    appended: Vec<Entry>,
}

/// A class file, and the folder or jar that it is from unless that is the image.
pub struct Found<'a> {
    pub bytes: Bytes,
    /// What the cache knows a class of the image by.
    pub key: Option<Key>,
    pub source: Option<&'a Path>,
}

/// A folder or a jar.
struct Entry {
    path: PathBuf,
    jar: OnceCell<Option<Mutex<ZipArchive<BufReader<File>>>>>,
}

impl Entry {
    fn read(&self, resource: &str) -> Option<Found<'_>> {
        let open = || ZipArchive::new(BufReader::new(File::open(&self.path).ok()?)).ok().map(Mutex::new);
        let mut bytes = Vec::new();
        match self.jar.get_or_init(open) {
            Some(jar) => jar.lock().by_name(resource).ok()?.read_to_end(&mut bytes).ok()?,
            None => File::open(self.path.join(resource)).ok()?.read_to_end(&mut bytes).ok()?,
        };
        Some(Found { bytes: bytes.into_boxed_slice().into(), key: None, source: Some(&self.path) })
    }
}

fn entries(paths: &[PathBuf]) -> Vec<Entry> {
    paths.iter().map(|path| Entry { path: path.clone(), jar: OnceCell::new() }).collect()
}

impl BootPath {
    pub(crate) fn open(
        java_home: &Path,
        options: &Options,
        cache: Option<&Cache>,
    ) -> Result<BootPath, Box<dyn std::error::Error>> {
        Ok(BootPath {
            java_home: java_home.into(),
            image: if cache.is_some_and(Cache::has_pack) { OnceCell::new() } else { Image::open(java_home)?.into() },
            patches: options.patch_modules.iter().map(|(module, paths)| (module.clone(), entries(paths))).collect(),
            appended: entries(&options.boot_append),
        })
    }

    /// Looks in one of the boot loader's modules or, without one, on the appended path.
    pub(crate) fn find(&self, cache: Option<&Cache>, module: Option<&str>, class: &[u8]) -> Option<Found<'_>> {
        // Such a name is no class's, and could lead out of a folder.
        if class.contains(&b'.') || class.starts_with(b"/") {
            return None;
        }
        let resource = || format!("{}.class", mutf8::display(class));
        let Some(module) = module else { return self.appended.iter().find_map(|entry| entry.read(&resource())) };
        let patches = self.patches.iter().filter(|(patched, _)| patched == module).flat_map(|(_, entries)| entries);
        patches.filter_map(|entry| entry.read(&resource())).next().or_else(|| {
            let image = || self.image.get_or_try_init(|| Image::open(&self.java_home)).ok();
            let read = || image()?.read(module.as_bytes(), resource().as_bytes()).map(Bytes::from);
            match cache {
                Some(cache) => cache.boot_class(module, class, read).map(|(bytes, key)| Found {
                    bytes,
                    key: Some(key),
                    source: None,
                }),
                None => Some(Found { bytes: read()?, key: None, source: None }),
            }
        })
    }
}
