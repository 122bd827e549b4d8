//! The libraries that came with this command.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use vibe_installation::{Architecture, Role, SELECTOR, VM, identify, library_in};

pub struct Package {
    pub library: PathBuf,
    pub cpu: Architecture,
}

impl Package {
    pub fn find(given: Option<PathBuf>) -> Result<Package> {
        let library = given.map_or_else(beside_command, Ok)?;
        let library = library.canonicalize().with_context(|| format!("cannot find {}", library.display()))?;
        let vibe = identify(&library).filter(|found| found.role == Role::Vibe);
        let cpu = vibe.with_context(|| format!("{} is not VibeJVM's library", library.display()))?.cpu;
        Ok(Package { library, cpu })
    }

    pub fn selector(&self) -> Result<PathBuf> {
        let path = library_in(self.library.parent().context("a file is in a folder")?, SELECTOR);
        let suits = identify(&path).is_some_and(|found| (found.role, found.cpu) == (Role::Selector, self.cpu));
        ensure!(suits, "the selector {} is missing or damaged", path.display());
        Ok(path)
    }
}

/// Where a package has the library, or else where cargo builds it.
fn beside_command() -> Result<PathBuf> {
    let command = std::env::current_exe()?.canonicalize()?;
    let folder = command.parent().context("a file is in a folder")?;
    let [packaged, built] = [&folder.with_file_name("lib/vibejvm"), folder].map(|folder| library_in(folder, VM));
    let missing = format!("cannot find {}: install VibeJVM again, or pass --library", packaged.display());
    [packaged, built].into_iter().find(|library| library.exists()).context(missing)
}
