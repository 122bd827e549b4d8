//! Finding the JDK, and checking that it suits.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use vibe_installation::{Architecture, VM, identify, library_in};

use crate::home;

const FEATURE_VERSION: &str = "25";

pub struct Jdk {
    pub root: PathBuf,
    pub version: String,
    /// What led to it.
    pub origin: &'static str,
}

impl Jdk {
    /// The first that is named. If that does not suit, no other is tried: the user did not mean another.
    pub fn find(given: Option<PathBuf>) -> Result<Jdk> {
        let java_home = || env::var_os("JAVA_HOME").filter(|home| !home.is_empty());
        let (root, origin) = (given.map(|root| (root, "--jdk")))
            .or_else(|| Some((java_home()?.into(), "JAVA_HOME")))
            .or_else(|| Some((root_of_launcher(&java_on_path()?)?, "the `java` on PATH")))
            .context("found no JDK: install a JDK 25, and set JAVA_HOME to its folder or pass --jdk")?;
        Jdk::at(&root, origin)
    }

    fn at(root: &Path, origin: &'static str) -> Result<Jdk> {
        let problem = || format!("{} (from {origin}) is not a JDK", root.display());
        let release = fs::read_to_string(root.join("release")).context("cannot read its `release` file");
        let release = release.with_context(problem)?;
        let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="));
        let version = version.context("its `release` file states no version").with_context(problem)?;
        ensure!(root.join("bin/java").is_file(), "{}: it has no bin/java", problem());
        Ok(Jdk { root: root.canonicalize()?, version: version.trim().trim_matches('"').into(), origin })
    }

    /// The JDK itself, if this is a home that we made from one.
    pub fn beneath_home(self) -> Result<Jdk> {
        match home::jdk_of(&self.root) {
            Some(root) => Jdk::at(&root, "a VibeJVM home"),
            None => Ok(self),
        }
    }

    pub fn vm_folder(&self) -> PathBuf {
        self.root.join("lib/server")
    }

    /// Checks that a library for `cpu` can run it.
    pub fn check(&self, cpu: Architecture) -> Result<()> {
        let Jdk { root, version, origin } = self;
        let (root, feature) = (root.display(), version.split(['.', '-', '+']).next());
        ensure!(
            feature == Some(FEATURE_VERSION),
            "{root} (from {origin}) is JDK {version}, but VibeJVM needs JDK {FEATURE_VERSION}: name one with --jdk"
        );
        let own = identify(&library_in(&self.vm_folder(), VM)).map_or(cpu, |vm| vm.cpu);
        ensure!(own == cpu, "{root} is for {own:?}, but this VibeJVM is for {cpu:?}");
        Ok(())
    }
}

pub fn java_on_path() -> Option<PathBuf> {
    let is_program =
        |file: &PathBuf| file.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join("java")).find(is_program)?.canonicalize().ok()
}

fn root_of_launcher(java: &Path) -> Option<PathBuf> {
    let above = java.ancestors().nth(2)?;
    if above.join("release").exists() {
        return Some(above.into());
    }
    // macOS and version managers have a stub there, which starts the JDK of their choice.
    let settings = Command::new(java).args(["-XshowSettings:properties", "-version"]).output().ok()?.stderr;
    String::from_utf8_lossy(&settings).lines().find_map(|line| Some(line.trim().strip_prefix("java.home = ")?.into()))
}
