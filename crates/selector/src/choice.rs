//! The VM that this process has loaded. The JDK's libraries bind to the first, so there is no second.

use std::ffi::CStr;
use std::sync::Mutex;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use vibe_installation::{KEPT_HOTSPOT, library_in, selected_vibe};

static CHOICE: Mutex<Option<Choice>> = Mutex::new(None);

struct Choice {
    is_vibe: bool,
    library: Library,
}

/// Tells whether that VM is now loaded. If not, it has said why.
pub fn load(wants_vibe: bool) -> bool {
    let mut choice = CHOICE.lock().expect("a panic aborts");
    let outcome = match &*choice {
        Some(choice) if choice.is_vibe == wants_vibe => Ok(()),
        Some(_) => Err("this process has already loaded the other VM".into()),
        None => open(wants_vibe).map(|library| *choice = Some(Choice { is_vibe: wants_vibe, library })),
    };
    let name = if wants_vibe { "VibeJVM" } else { "HotSpot" };
    outcome.inspect_err(|cause| eprintln!("Could not load {name}: {cause}. Try `vibejvm doctor`.")).is_ok()
}

fn open(wants_vibe: bool) -> Result<Library, String> {
    let selector = vibe_os::own_library_path().and_then(|path| path.canonicalize().ok());
    let folder = selector.as_ref().and_then(|path| path.parent()).ok_or("the selector cannot find its own file")?;
    let path = if wants_vibe { selected_vibe(folder) } else { library_in(folder, KEPT_HOTSPOT) };
    // SAFETY: a VM is fit to load. The JDK's libraries look for its symbols in the global scope.
    unsafe { Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL) }.map_err(|error| error.to_string())
}

/// A function of the VM, if one is loaded and has it.
///
/// # Safety
/// `F` is its type.
pub unsafe fn function<F: Copy>(name: &CStr) -> Option<F> {
    let choice = CHOICE.lock().expect("a panic aborts");
    // SAFETY: the caller's promise, and the library is never closed.
    unsafe { choice.as_ref()?.library.get::<F>(name.to_bytes_with_nul()) }.ok().map(|function| *function)
}
