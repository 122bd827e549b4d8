//! Changing files so that a running program, or a crash, meets the old one or the new one, and never a part.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Keeps other `vibejvm` commands out of a folder until it is dropped.
pub fn lock(folder: &Path) -> Result<File> {
    let file = File::open(folder).with_context(|| format!("cannot open {}", folder.display()))?;
    // Some network file systems cannot lock a folder. Each change is atomic there too.
    _ = file.lock();
    Ok(file)
}

/// Where a new file waits. The name is fixed, so that the next command clears away what a crash has left.
pub fn staging_path(folder: &Path) -> PathBuf {
    folder.join(".vibejvm-new")
}

/// Puts what `create` makes in the place of `path`. The old file is not written to: it may be mapped, or linked to.
pub fn replace(path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let staged = staging_path(path.parent().context("a file is in a folder")?);
    remove(&staged)?;
    let outcome = create(&staged).and_then(|()| fs::rename(&staged, path));
    // It is still there after a failure, and after renaming one link to a file over another.
    _ = fs::remove_file(&staged);
    outcome.with_context(|| format!("cannot write {}", path.display()))
}

/// Removes a file, if it exists.
pub fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        _ => fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// What a folder holds, in order.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = paths.with_context(|| format!("cannot read {}", folder.display()))?;
    paths.sort();
    Ok(paths)
}
