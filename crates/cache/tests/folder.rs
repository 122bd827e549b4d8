//! Packs hold what was written or nothing, and a folder keeps to its size.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use vibe_cache::{Entry, Folder, Key};

fn folder(name: &str, most_bytes: u64) -> Folder {
    let folder = Folder { path: Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("packs-{name}")), most_bytes };
    _ = fs::remove_dir_all(&folder.path);
    folder.prepare().unwrap();
    folder
}

fn entries(count: u8) -> Vec<Entry> {
    (0..count).map(|index| Entry { key: Key::of(&[index]), bytes: vec![index; index.into()].into(), age: 0 }).collect()
}

fn date(file: &Path, hours_ago: u64) {
    File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_secs(hours_ago * 3600)).unwrap();
}

#[test]
fn an_open_pack_outlives_its_replacement() {
    let (folder, entries) = (folder("replaced", u64::MAX), entries(200));
    folder.write("a", entries.iter().cloned()).unwrap();
    let pack = folder.open("a").unwrap();
    folder.write("a", [].into_iter()).unwrap();
    assert!(entries.iter().all(|entry| pack.get(entry.key).as_ref() == Some(&entry.bytes)));
    assert_eq!(pack.get(Key::of(b"absent")), None);
    assert_eq!(folder.open("a").unwrap().get(entries[0].key), None);
}

#[test]
fn no_flipped_bit_gives_other_bytes() {
    let (folder, entries) = (folder("flipped", u64::MAX), entries(5));
    folder.write("a", entries.iter().cloned()).unwrap();
    let file = folder.path.join("a.pack");
    let (whole, mut lost) = (fs::read(&file).unwrap(), 0);
    for bit in 0..whole.len() * 8 {
        let mut bytes = whole.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        fs::write(&file, bytes).unwrap();
        let Ok(pack) = folder.open("a") else { continue };
        assert!(entries.iter().all(|entry| pack.get(entry.key).is_none_or(|bytes| bytes == entry.bytes)), "{bit}");
        lost += entries.iter().filter(|entry| pack.get(entry.key).is_none()).count();
    }
    assert!(lost > 0);
}

#[test]
fn the_pack_unused_for_longest_goes_first_and_so_do_abandoned_files() {
    let (folder, entries) = (folder("evicted", 25_000), entries(100));
    for (name, hours_ago) in [("used", 9), ("unused", 5)] {
        folder.write(name, entries.iter().cloned()).unwrap();
        date(&folder.path.join(format!("{name}.pack")), hours_ago);
    }
    let abandoned = folder.path.join("a.unfinished");
    fs::write(&abandoned, "").unwrap();
    date(&abandoned, 1);
    folder.open("used").unwrap();
    folder.write("new", entries.iter().cloned()).unwrap();
    assert_eq!(["used", "unused", "new"].map(|name| folder.has(name)), [true, false, true]);
    assert!(!abandoned.exists());
}
