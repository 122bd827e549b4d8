//! `java` on VibeJVM.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use vibe_installation::{VM, library_in};

use crate::home::Home;
use crate::jdk::Jdk;
use crate::package::Package;

pub const ALTERNATE_VM: &str = "JDK_ALTERNATE_VM";

/// Replaces this process, so it returns only an error.
pub fn run(jdk: &Jdk, package: &Package, arguments: &[OsString]) -> Result<()> {
    let mut java = launcher(jdk, package)?;
    Err(java.args(arguments).exec()).with_context(|| format!("cannot start {}", java.get_program().display()))
}

/// The `java` of a home in the user's cache, so that the VMs which a program starts from `java.home` are ours too.
pub fn launcher(jdk: &Jdk, package: &Package) -> Result<Command> {
    let home = Home::plan(jdk, package)?;
    let name = BuildHasherDefault::<DefaultHasher>::new().hash_one((&jdk.root, &package.library));
    let folder = vibe_cache::default_folder().map(|path| vibe_cache::Folder { path, most_bytes: u64::MAX });
    // Made here, the folder would otherwise get the user's ordinary permissions, which the VM may not trust.
    let folder = folder.inspect(|cache| _ = cache.prepare()).map(|cache| cache.path.join(format!("homes/{name:016x}")));
    if let Some(folder) = folder.filter(|folder| home.is_made_in(folder) || home.make(folder).is_ok()) {
        let mut java = Command::new(folder.join("bin/java"));
        java.env_remove(ALTERNATE_VM);
        return Ok(java);
    }

    // With nowhere to write, the environment does nearly as well.
    let folder = package.library.parent().filter(|folder| library_in(folder, VM) == package.library);
    ensure!(folder.is_some(), "cannot write to the cache folder: set XDG_CACHE_HOME to one of yours");
    let mut java = Command::new(jdk.root.join("bin/java"));
    // `-server` overrides the variable. HotSpot then refuses the option, so the program cannot end up there unnoticed.
    java.envs(folder.map(|folder| (ALTERNATE_VM, folder))).arg("-XX:+UseVibe");
    Ok(java)
}
