//! The folder that holds the packs. They hold code that will run, so nobody else may be able to write them.

use std::fs::{self, DirBuilder, Metadata, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::{Entry, Pack};

const PACK: &str = "pack";
const UNFINISHED: &str = "unfinished";
/// An unfinished file that is this old has lost its writer.
const ABANDONED: Duration = Duration::from_secs(600);
/// Eviction goes by the time of a pack's last use, which is noted no more often than this.
const USE_INTERVAL: Duration = Duration::from_secs(3600);
const BUFFER_BYTES: usize = 256 << 10;

/// `None` if there is no home, or the process has more rights than whoever set its environment.
pub fn default_folder() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let caches = named.or_else(|| Some(std::env::home_dir().filter(|home| home.is_absolute())?.join(".cache")));
    Some(caches.filter(|_| !vibe_os::is_privileged())?.join("vibejvm"))
}

pub struct Folder {
    pub path: PathBuf,
    /// For all packs together. One pack may take half.
    pub most_bytes: u64,
}

pub struct Listed {
    pub path: PathBuf,
    pub bytes: u64,
    pub last_used: SystemTime,
}

fn check_trust(metadata: &Metadata) -> io::Result<()> {
    let is_trusted = [0, vibe_os::user_id()].contains(&metadata.uid()) && metadata.mode() & 0o022 == 0;
    if is_trusted { Ok(()) } else { Err(io::Error::new(ErrorKind::PermissionDenied, "another user could write it")) }
}

fn is_older(time: SystemTime, age: Duration) -> bool {
    time.elapsed().is_ok_and(|elapsed| elapsed > age)
}

impl Folder {
    fn file(&self, name: &str) -> PathBuf {
        self.path.join(name).with_extension(PACK)
    }

    pub fn has(&self, name: &str) -> bool {
        self.file(name).exists()
    }

    pub fn open(&self, name: &str) -> io::Result<Pack> {
        check_trust(&fs::metadata(&self.path)?)?;
        // Opening a pipe would wait for a writer.
        let file = OpenOptions::new().read(true).custom_flags(vibe_os::OPEN_PLAIN_FILE).open(self.file(name))?;
        let metadata = file.metadata()?;
        check_trust(&metadata)?;
        if is_older(metadata.modified()?, USE_INTERVAL) {
            // A folder that cannot be written is not evicted from either.
            let _ = file.set_modified(SystemTime::now());
        }
        Pack::map(&file, metadata.len() as usize)
    }

    /// Makes the folder if need be, and tells whether packs can be written to it.
    pub fn prepare(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
        check_trust(&fs::metadata(&self.path)?)?;
        vibe_os::check_writable(&self.path)
    }

    /// Replaces a pack in a folder that has been prepared, and then evicts those that have been unused for longest.
    pub fn write(&self, name: &str, entries: impl ExactSizeIterator<Item = Entry>) -> io::Result<()> {
        let unfinished =
            self.path.join(format!("{name}-{}-{}.{UNFINISHED}", std::process::id(), vibe_os::monotonic_nanos()));
        let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&unfinished)?;
        // Writing past the process's limit would raise a signal.
        let limit = (self.most_bytes / 2).min(vibe_os::file_size_limit().unwrap_or(u64::MAX));
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, file);
        Pack::write(&mut file, entries, limit as usize)
            .and_then(|()| file.flush())
            .and_then(|()| fs::rename(&unfinished, self.file(name)))
            .inspect_err(|_| remove(&unfinished))?;
        self.evict()
    }

    fn files(&self, extension: &str) -> io::Result<Vec<Listed>> {
        let listed = |path: PathBuf| {
            let metadata = fs::symlink_metadata(&path).ok()?;
            Some(Listed { bytes: metadata.len(), last_used: metadata.modified().ok()?, path })
        };
        let paths = fs::read_dir(&self.path)?.flatten().map(|entry| entry.path());
        Ok(paths.filter(|path| path.extension().is_some_and(|own| own == extension)).filter_map(listed).collect())
    }

    /// The latest first.
    pub fn packs(&self) -> io::Result<Vec<Listed>> {
        let mut packs = self.files(PACK)?;
        packs.sort_by_key(|pack| std::cmp::Reverse(pack.last_used));
        Ok(packs)
    }

    fn evict(&self) -> io::Result<()> {
        self.files(UNFINISHED)?
            .iter()
            .filter(|file| is_older(file.last_used, ABANDONED))
            .for_each(|file| remove(&file.path));
        let mut total = 0;
        for pack in self.packs()? {
            total += pack.bytes;
            if total > self.most_bytes {
                remove(&pack.path);
            }
        }
        Ok(())
    }

    /// Removes the packs, and nothing else that the folder may hold.
    pub fn clear(&self) -> io::Result<()> {
        self.files(PACK)?.iter().chain(&self.files(UNFINISHED)?).try_for_each(|file| fs::remove_file(&file.path))
    }
}

/// Another process may have removed it first.
fn remove(path: &Path) {
    let _ = fs::remove_file(path);
}
