//! The native libraries that the VM has loaded, for itself or for Java code.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use libloading::os::unix::{Library, RTLD_LAZY};
use parking_lot::Mutex;

pub struct Libraries {
    /// The JDK's `lib`.
    folder: PathBuf,
    /// In the order of loading. A library stands here once for each time that it was opened.
    opened: Mutex<Vec<Opened>>,
    dispositions: vibe_os::signals::Snapshot,
}

struct Opened {
    path: PathBuf,
    handle: usize,
}

fn library(handle: usize) -> Library {
    // SAFETY: only handles from `open` are passed here.
    unsafe { Library::from_raw(std::ptr::with_exposed_provenance_mut(handle)) }
}

impl Libraries {
    pub(crate) fn new(java_home: &Path) -> Libraries {
        Libraries {
            folder: java_home.join("lib"),
            opened: Default::default(),
            dispositions: vibe_os::signals::Snapshot::take(),
        }
    }

    /// Returns the `dlopen` handle. This runs the library's constructors, which may call back into the VM.
    pub fn open(&self, path: &OsStr) -> Result<usize, libloading::Error> {
        // SAFETY: the library is the JDK's, or one that Java code answers for.
        let library = vibe_os::keeping_float_mode(|| unsafe { Library::open(Some(path), RTLD_LAZY) })?;
        let handle = library.into_raw().expose_provenance();
        self.opened.lock().push(Opened { path: path.into(), handle });
        Ok(handle)
    }

    pub fn close(&self, handle: usize) {
        let mut opened = self.opened.lock();
        let closed = opened.iter().rposition(|opened| opened.handle == handle).map(|index| opened.remove(index));
        drop(opened);
        drop(closed.map(|closed| library(closed.handle)));
    }

    /// The handle of the JDK's `libNAME`, which stays open.
    pub fn handle(&self, name: &str) -> Result<usize, libloading::Error> {
        let path = self.folder.join(libloading::library_filename(name));
        let known = self.opened.lock().iter().find(|opened| opened.path == path).map(|opened| opened.handle);
        known.map_or_else(|| self.open(path.as_os_str()), Ok)
    }

    /// The address of a symbol in one of the JDK's libraries.
    pub fn symbol(&self, name: &str, symbol: &str) -> Result<usize, libloading::Error> {
        let library = std::mem::ManuallyDrop::new(library(self.handle(name)?));
        // SAFETY: the symbol is only taken for an address.
        unsafe { library.get::<*mut u8>(symbol.as_bytes()) }.map(|symbol| symbol.into_raw().addr())
    }

    /// Fails, with the reason, if one of the JDK's libraries stays loaded, and so keeps what it knew of this VM.
    pub(crate) fn unload_all(self) -> Result<(), String> {
        let opened = self.opened.into_inner();
        let is_ours = |file: &Path| file.starts_with(&self.folder) || opened.iter().any(|opened| opened.path == file);
        self.dispositions
            .restore_handlers(|handler| vibe_os::library_path_of(handler).is_some_and(|file| is_ours(&file)));
        opened.iter().rev().for_each(|opened| drop(library(opened.handle)));

        // These know nothing of any VM.
        let stateless = ["jimage", "jli", "verify", "zip", "syslookup"].map(libloading::library_filename);
        let has_state =
            |path: &Path| path.starts_with(&self.folder) && !stateless.iter().any(|name| path.ends_with(name));
        // SAFETY: this loads nothing.
        let is_loaded = |path: &Path| unsafe { Library::open(Some(path), RTLD_LAZY | libc::RTLD_NOLOAD) }.is_ok();
        match opened.iter().find(|opened| has_state(&opened.path) && is_loaded(&opened.path)) {
            Some(stuck) => {
                Err(format!("something else keeps {} loaded, with the state of that VM", stuck.path.display()))
            }
            None => Ok(()),
        }
    }
}
