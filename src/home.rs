//! Finding the JDK to run.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use vibe_options::Options;

/// The folder `levels` above a file, if that is a JDK.
fn jdk_above(file: PathBuf, levels: usize) -> Option<PathBuf> {
    file.ancestors().nth(levels).filter(|home| home.join("lib/modules").is_file())?.canonicalize().ok()
}

/// The JDK that the options name, that this library is installed in, whose launcher is running, that
/// `JAVA_HOME` names, or whose `java` is on the path.
pub fn find(options: &Options) -> Result<PathBuf, String> {
    if let Some(home) = options.property("java.home") {
        return Ok(OsStr::from_bytes(home).into());
    }
    let library = vibe_os::own_library_path();
    // SAFETY: the name is a C string, and the address is only looked up.
    let launcher = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"JLI_Launch".as_ptr()) };
    let on_path =
        || std::env::split_paths(&std::env::var_os("PATH")?).find_map(|folder| folder.join("java").canonicalize().ok());
    // A link into a JDK counts before its target does.
    (library.clone().and_then(|library| jdk_above(library, 3)))
        .or_else(|| jdk_above(vibe_os::library_path_of(launcher.addr())?, 2))
        .or_else(|| jdk_above(library?.canonicalize().ok()?, 3))
        .or_else(|| jdk_above(std::env::var_os("JAVA_HOME")?.into(), 0))
        .or_else(|| jdk_above(on_path()?, 2))
        .ok_or_else(|| "Could not find a JDK: set JAVA_HOME to the folder of a JDK 25".into())
}
