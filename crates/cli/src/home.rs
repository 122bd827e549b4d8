//! A Java home of our own: a JDK's launchers, links to the rest of it, and VibeJVM in place of HotSpot.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use vibe_installation::{VM, library_in};

use crate::files::{list, lock, remove, replace};
use crate::jdk::Jdk;
use crate::package::Package;

/// Says what the home was made from, and what of it is ours. A zero byte ends each field: the JDK, the library,
/// a stamp of the launcher and the library, and then the path of each entry.
const RECORD: &str = ".vibejvm-home";
const HEADER_FIELDS: usize = 3;
const FOLDERS: [&str; 3] = ["bin", "lib", "lib/server"];

pub struct Home {
    jdk: PathBuf,
    /// Each path in the home, and the file that it stands for.
    entries: Vec<(PathBuf, PathBuf)>,
    record: Vec<u8>,
}

impl Home {
    pub fn plan(jdk: &Jdk, package: &Package) -> Result<Home> {
        jdk.check(package.cpu)?;
        let mut entries = vec![(library_in("lib/server".as_ref(), VM), package.library.clone())];
        for source in [list(&jdk.root)?, list(&jdk.root.join("bin"))?, list(&jdk.root.join("lib"))?].concat() {
            let path = source.strip_prefix(&jdk.root)?.to_owned();
            if !FOLDERS.iter().any(|folder| path == Path::new(folder)) {
                entries.push((path, source));
            }
        }
        let mut stamp = jdk.version.to_string();
        for copied in [jdk.root.join("bin/java").metadata()?, package.library.metadata()?] {
            stamp += &format!(" {} {}.{}", copied.len(), copied.mtime(), copied.mtime_nsec());
        }
        let stamp = PathBuf::from(stamp);
        let fields = [&jdk.root, &package.library, &stamp].into_iter().chain(entries.iter().map(|(path, _)| path));
        let record = fields.flat_map(|field| [field.as_os_str().as_bytes(), b"\0"]).flatten().copied().collect();
        Ok(Home { jdk: jdk.root.clone(), entries, record })
    }

    pub fn is_made_in(&self, folder: &Path) -> bool {
        // A cleaner of caches may have taken any part.
        fs::read(folder.join(RECORD)).is_ok_and(|record| record == self.record)
            && self.entries.iter().all(|(path, _)| folder.join(path).symlink_metadata().is_ok())
    }

    /// Makes the home, or brings it up to date. Programs may be running from it, and what others have added stays.
    pub fn make(&self, folder: &Path) -> Result<()> {
        let folder = &std::path::absolute(folder)?;
        let existing = folder.ancestors().find_map(|above| above.canonicalize().ok()).unwrap_or_default();
        ensure!(!existing.starts_with(&self.jdk), "{} is inside the JDK: choose another folder", folder.display());
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let _lock = lock(folder)?;
        let record = folder.join(RECORD);
        if !record.exists() {
            ensure!(list(folder)?.is_empty(), "{} is neither empty nor a VibeJVM home", folder.display());
            fs::write(&record, "").with_context(|| format!("cannot write {}", record.display()))?;
        }

        fs::create_dir_all(folder.join("bin"))?;
        fs::create_dir_all(folder.join("lib/server"))?;
        for (path, source) in &self.entries {
            // A launcher finds its home from its own real path, and so does a VM whose host resolves links.
            let is_copied = (path.starts_with("bin") || path.starts_with("lib/server")) && source.is_file();
            replace(&folder.join(path), |new| {
                if is_copied { fs::copy(source, new).map(drop) } else { symlink(source, new) }
            })?;
        }
        let is_obsolete = |old: &PathBuf| self.entries.iter().all(|(path, _)| path != old);
        for old in recorded(folder).into_iter().skip(HEADER_FIELDS).filter(is_obsolete) {
            remove(&folder.join(old))?;
        }
        replace(&record, |new| fs::write(new, &self.record))
    }
}

fn recorded(folder: &Path) -> Vec<PathBuf> {
    let record = fs::read(folder.join(RECORD)).unwrap_or_default();
    record
        .split(|&byte| byte == 0)
        .filter(|field| !field.is_empty())
        .map(|field| OsStr::from_bytes(field).into())
        .collect()
}

/// The JDK that a folder was made from, if it is a home.
pub fn jdk_of(folder: &Path) -> Option<PathBuf> {
    recorded(folder).into_iter().next()
}
