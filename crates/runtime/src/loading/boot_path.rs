//! Where the boot loader finds class files: patches, the JDK's image, and `-Xbootclasspath/a`.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use vibe_classfile::mutf8;
use vibe_options::Options;
use zip::ZipArchive;

use super::image::Image;

pub struct BootPath {
    image: Image,
    patches: Vec<(String, Vec<Entry>)>,
    appended: Vec<Entry>,
}

/// A class file, and the folder or jar that it is from unless that is the image.
pub struct Found<'a> {
    pub bytes: Box<[u8]>,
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
        Some(Found { bytes: bytes.into(), source: Some(&self.path) })
    }
}

fn entries(paths: &[PathBuf]) -> Vec<Entry> {
    paths.iter().map(|path| Entry { path: path.clone(), jar: OnceCell::new() }).collect()
}

impl BootPath {
    pub fn open(java_home: &Path, options: &Options) -> Result<BootPath, Box<dyn std::error::Error>> {
        Ok(BootPath {
            image: Image::open(java_home)?,
            patches: options.patch_modules.iter().map(|(module, paths)| (module.clone(), entries(paths))).collect(),
            appended: entries(&options.boot_append),
        })
    }

    /// Looks in one of the boot loader's modules or, without one, on the appended path.
    pub fn find(&self, module: Option<&str>, class: &[u8]) -> Option<Found<'_>> {
        // Such a name is no class's, and could lead out of a folder.
        if class.contains(&b'.') || class.starts_with(b"/") {
            return None;
        }
        let resource = format!("{}.class", mutf8::display(class));
        let Some(module) = module else { return self.appended.iter().find_map(|entry| entry.read(&resource)) };
        let patches = self.patches.iter().filter(|(patched, _)| patched == module).flat_map(|(_, entries)| entries);
        patches
            .filter_map(|entry| entry.read(&resource))
            .next()
            .or_else(|| Some(Found { bytes: self.image.read(module.as_bytes(), resource.as_bytes())?, source: None }))
    }
}
