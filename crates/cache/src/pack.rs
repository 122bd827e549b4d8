//! One file: a header, a hash table, and the entries in the order that they are needed.
//!
//! ```text
//! header  | magic: 8 | number of slots: 8 |
//! slot    | key: 16 | checksum: 8 | offset in units of 16: 4 | length: 3 | age: 1 |
//! ```
//!
//! An entry's checksum covers its key too, and is checked each time that it is looked up, so the table needs none.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

use bytes::Bytes;
use vibe_os::MappedFile;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Key;

const MAGIC: [u8; 8] = *b"VibePack";
const HEADER_BYTES: usize = 16;
const SLOT_BYTES: usize = 32;
/// Entries may hold machine code.
const ALIGNMENT: usize = 16;
const MOST_ENTRY_BYTES: usize = (1 << 24) - 1;
const MOST_BYTES: usize = u32::MAX as usize * ALIGNMENT;

#[derive(Clone)]
pub struct Entry {
    pub key: Key,
    pub bytes: Bytes,
    /// How many times the pack has been written without it having been used.
    pub age: u8,
}

#[derive(Clone, Copy)]
struct Slot {
    key: Key,
    checksum: u64,
    offset: usize,
    length: usize,
    age: u8,
}

impl Slot {
    /// `None` for an empty one.
    fn read(bytes: &[u8; SLOT_BYTES]) -> Option<Slot> {
        let [low, high, checksum, place] = std::array::from_fn(|index| u64::from_le_bytes(bytes.as_chunks().0[index]));
        let (offset, length) = (place as u32 as usize * ALIGNMENT, (place >> 32) as usize & MOST_ENTRY_BYTES);
        (offset != 0).then_some(Slot { key: Key([low, high]), checksum, offset, length, age: (place >> 56) as u8 })
    }

    fn write(self) -> [[u8; 8]; 4] {
        let place = (self.offset / ALIGNMENT) as u64 | (self.length as u64) << 32 | u64::from(self.age) << 56;
        [self.key.0[0], self.key.0[1], self.checksum, place].map(u64::to_le_bytes)
    }
}

fn checksum(key: Key, bytes: &[u8]) -> u64 {
    xxh3_64_with_seed(bytes, key.0[0]) ^ key.0[1]
}

/// The slots in which a key may be, in order.
fn probes(key: Key, slots: usize) -> impl Iterator<Item = usize> {
    let first = ((u128::from(key.0[0]) * slots as u128) >> 64) as usize;
    (first..slots).chain(0..first)
}

pub struct Pack {
    bytes: Bytes,
    slots: usize,
    is_executable: bool,
}

impl Pack {
    pub(crate) fn map(file: &File, length: usize) -> io::Result<Pack> {
        let mapping = MappedFile::new(file, length)?;
        let (is_executable, bytes) = (mapping.is_executable(), Bytes::from_owner(mapping));
        let slots = bytes
            .strip_prefix(&MAGIC)
            .and_then(|rest| rest.first_chunk())
            .map(|&count| u64::from_le_bytes(count) as usize);
        let slots = slots.filter(|&slots| slots <= (length - HEADER_BYTES) / SLOT_BYTES);
        Ok(Pack {
            slots: slots.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "it is damaged"))?,
            bytes,
            is_executable,
        })
    }

    /// All of the file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether machine code can run where it is.
    pub fn is_executable(&self) -> bool {
        self.is_executable
    }

    fn table(&self) -> &[[u8; SLOT_BYTES]] {
        &self.bytes[HEADER_BYTES..].as_chunks().0[..self.slots]
    }

    fn contents(&self, slot: Slot) -> Option<Bytes> {
        let bytes = self.bytes.get(slot.offset..slot.offset + slot.length)?;
        (checksum(slot.key, bytes) == slot.checksum).then(|| self.bytes.slice_ref(bytes))
    }

    /// The bytes start at a multiple of 16.
    pub fn get(&self, key: Key) -> Option<Bytes> {
        let table = self.table();
        self.contents(
            probes(key, self.slots).map_while(|index| Slot::read(&table[index])).find(|slot| slot.key == key)?,
        )
    }

    /// Those that are wanted and whole, in the order of the file.
    pub fn entries(&self, is_wanted: impl Fn(Key) -> bool) -> impl Iterator<Item = Entry> {
        let mut slots: Vec<_> = self.table().iter().filter_map(Slot::read).filter(|slot| is_wanted(slot.key)).collect();
        slots.sort_unstable_by_key(|slot| slot.offset);
        slots.into_iter().filter_map(|slot| Some(Entry { key: slot.key, bytes: self.contents(slot)?, age: slot.age }))
    }

    /// Of entries with equal keys the first counts. Those that would make the file larger than the limit are left out.
    /// They are taken one by one, so that their bytes need not all exist at once.
    pub(crate) fn write(
        file: &mut (impl Write + Seek),
        entries: impl ExactSizeIterator<Item = Entry>,
        limit: usize,
    ) -> io::Result<()> {
        let mut table = vec![None::<Slot>; entries.len() * 3 / 2 + 1];
        let mut end = HEADER_BYTES + table.len() * SLOT_BYTES;
        (end <= limit).then_some(()).ok_or(io::ErrorKind::FileTooLarge)?;
        file.seek(SeekFrom::Start(end as u64))?;
        for Entry { key, bytes, age } in entries.filter(|entry| entry.bytes.len() <= MOST_ENTRY_BYTES) {
            let index = probes(key, table.len())
                .find(|&index| table[index].is_none_or(|slot| slot.key == key))
                .expect("there is room");
            let (length, padded) = (bytes.len(), bytes.len().next_multiple_of(ALIGNMENT));
            if table[index].is_none() && end + padded <= limit.min(MOST_BYTES) {
                table[index] = Some(Slot { key, checksum: checksum(key, &bytes), offset: end, length, age });
                end += padded;
                file.write_all(&bytes)?;
                file.write_all(&[0; ALIGNMENT][..padded - length])?;
            }
        }
        file.rewind()?;
        file.write_all([MAGIC, (table.len() as u64).to_le_bytes()].as_flattened())?;
        table.iter().try_for_each(|slot| file.write_all(slot.map_or([[0; 8]; 4], Slot::write).as_flattened()))
    }
}
