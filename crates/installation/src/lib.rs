//! What the `vibejvm` command and the selector agree on: the names of the libraries, and which is which.
#![forbid(unsafe_code)]

use std::env::consts::DLL_SUFFIX;
use std::fs::File;
use std::path::{Path, PathBuf};

pub use object::Architecture;
use object::{Object, ReadCache};
pub use vibe_os::LIBRARY_PATH_VARIABLE;

/// The name of a library: what comes before the system's suffix, and what comes after it.
pub struct Name(&'static str, &'static str);

/// What launchers and hosts load. Some search a whole JDK for this name, so a JDK must have only one.
pub const VM: Name = Name("libjvm", "");
/// The selector as it is built and packaged. In a JDK it is the [`VM`], with the next two beside it.
pub const SELECTOR: Name = Name("libvibeselector", "");
/// HotSpot finds its JDK only while its name begins with the one that it was built with.
pub const KEPT_HOTSPOT: Name = Name("libjvm", ".hotspot");
pub const INSTALLED_VIBE: Name = Name("libjvm", ".vibe");

pub fn library_in(folder: &Path, Name(stem, tag): Name) -> PathBuf {
    folder.join(format!("{stem}{DLL_SUFFIX}{tag}"))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Vibe,
    Selector,
    /// HotSpot, for all we know.
    OtherVm,
}

#[derive(Clone, Copy, Debug)]
pub struct Library {
    pub role: Role,
    pub cpu: Architecture,
}

/// What a file is, if it is a VM at all. It is only read: once loaded, it would answer to the name of the VM.
pub fn identify(path: &Path) -> Option<Library> {
    let contents = ReadCache::new(path.is_file().then(|| File::open(path))?.ok()?);
    let file = object::File::parse(&contents).ok()?;
    let exports = file.exports().ok()?;
    // Mach-O puts an underscore first.
    let has = |name: &str| exports.iter().any(|export| export.name().ends_with(name.as_bytes()));
    let marks = [
        ("VibeJVM_IsSelector", Role::Selector),
        ("VibeJVM_GetVersion", Role::Vibe),
        ("JNI_CreateJavaVM", Role::OtherVm),
    ];
    marks.into_iter().find(|(name, _)| has(name)).map(|(_, role)| Library { role, cpu: file.architecture() })
}

pub fn role_of(path: &Path) -> Option<Role> {
    identify(path).map(|library| library.role)
}

/// The VibeJVM that the selector in `folder` runs: the first on the loader's path, or else the installed one.
pub fn selected_vibe(folder: &Path) -> PathBuf {
    let path = std::env::var_os(LIBRARY_PATH_VARIABLE).filter(|_| !vibe_os::is_privileged()).unwrap_or_default();
    // An empty entry means the current folder, but is mostly an accident.
    let folders = std::env::split_paths(&path).filter(|folder| !folder.as_os_str().is_empty());
    let found = folders.map(|folder| library_in(&folder, VM)).find(|library| role_of(library) == Some(Role::Vibe));
    found.unwrap_or_else(|| library_in(folder, INSTALLED_VIBE))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Mach-O library for Apple Silicon that has one export and, as all do, a segment without sections.
    fn mach_o(symbol: &str) -> Vec<u8> {
        const SYMBOLS_AT: u32 = 32 + 72 + 24 + 80;
        let header = [0xfeed_facf, 0x0100_000c, 0, 6, 3, SYMBOLS_AT - 32, 0, 0];
        let segment = [&[0x19, 72][..], &[0; 16]].concat();
        let table = [2, 24, SYMBOLS_AT, 1, SYMBOLS_AT + 16, symbol.len() as u32 + 1];
        let exports = [&[0xb, 80, 0, 0, 0, 1][..], &[0; 14]].concat();
        let words = [&header[..], &segment, &table, &exports, &[0, 0x010f, 0, 0]].concat();
        words.into_iter().flat_map(u32::to_le_bytes).chain(symbol.bytes()).chain([0]).collect()
    }

    #[test]
    fn apples_libraries_are_told_apart() {
        let path = std::env::temp_dir().join(format!("vibe-mach-o-{}", std::process::id()));
        let found = ["_VibeJVM_GetVersion", "_JNI_CreateJavaVM", "_main"].map(|symbol| {
            std::fs::write(&path, mach_o(symbol)).unwrap();
            identify(&path).map(|library| (library.role, library.cpu))
        });
        std::fs::remove_file(path).unwrap();
        let cpu = Architecture::Aarch64;
        assert_eq!(found, [Some((Role::Vibe, cpu)), Some((Role::OtherVm, cpu)), None]);
    }
}
