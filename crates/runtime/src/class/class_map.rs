//! The writing side of the tables in which compiled code looks classes up.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;
use vibe_contract::class::{ClassEntry, ClassId};

/// A mask of 0, then one empty entry.
static EMPTY: [u64; 2] = [0, 0];

/// A table may be this many times larger than its entries, if that avoids a collision.
const MOST_SPARSENESS: usize = 8;

/// Owns a [`vibe_contract::class::ClassMap`], whose address is published in a cell of some record.
#[derive(Default)]
pub(crate) struct ClassMap(Mutex<Tables>);

#[derive(Default)]
struct Tables {
    /// The last is current. Code may still be reading the others, which together are smaller than it.
    all: Vec<Box<[AtomicU64]>>,
    count: usize,
}

/// The entry that has `class`, or the empty one where it belongs.
fn probe(entries: &[AtomicU64], class: ClassId) -> &AtomicU64 {
    let mut index = class.0 as usize;
    loop {
        let slot = &entries[index & (entries.len() - 1)];
        let entry = ClassEntry(slot.load(Ordering::Relaxed));
        if entry.0 == 0 || entry.class() == class {
            return slot;
        }
        index += 1;
    }
}

impl ClassMap {
    pub fn publish(&self, cell: &AtomicUsize) {
        Self::publish_tables(&self.0.lock(), cell);
    }

    fn publish_tables(tables: &Tables, cell: &AtomicUsize) {
        let table = tables.all.last().map_or(EMPTY.as_ptr(), |table| table.as_ptr().cast());
        cell.store(table.expose_provenance(), Ordering::Release);
    }

    pub fn get(&self, class: ClassId) -> Option<ClassEntry> {
        let entry = probe(&self.0.lock().all.last()?[1..], class).load(Ordering::Relaxed);
        (entry != 0).then_some(ClassEntry(entry))
    }

    pub fn insert(&self, cell: &AtomicUsize, entry: ClassEntry) {
        let tables = &mut *self.0.lock();
        let entries = tables.all.last().map_or(&[][..], |table| &table[1..]);
        let count = tables.count + 1;
        if !entries.is_empty() {
            let slot = probe(entries, entry.class());
            if slot.load(Ordering::Relaxed) != 0 {
                return;
            }
            let is_home = std::ptr::eq(slot, &entries[entry.class().0 as usize & (entries.len() - 1)]);
            if 2 * count <= entries.len() && (is_home || 2 * entries.len() > MOST_SPARSENESS * count) {
                slot.store(entry.0, Ordering::Release);
                tables.count = count;
                return;
            }
        }
        let size = (2 * entries.len()).max(2);
        let larger: Box<[AtomicU64]> = (0..=size).map(|_| AtomicU64::new(0)).collect();
        larger[0].store(size as u64 - 1, Ordering::Relaxed);
        for old in entries.iter().map(|old| old.load(Ordering::Relaxed)).filter(|&old| old != 0).chain([entry.0]) {
            probe(&larger[1..], ClassEntry(old).class()).store(old, Ordering::Relaxed);
        }
        tables.all.push(larger);
        tables.count = count;
        Self::publish_tables(tables, cell);
    }

    /// Forgets everything, since class ids are about to be reused. All threads are stopped.
    pub fn clear(&self, cell: &AtomicUsize) {
        *self.0.lock() = Tables::default();
        self.publish(cell);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_every_entry_and_stays_proportional() {
        let (map, cell) = (ClassMap::default(), AtomicUsize::new(0));
        let colliding = || (1..500).map(|n| ClassId(n * 1024));
        colliding().for_each(|class| map.insert(&cell, ClassEntry::new(class, class.0.into())));
        assert!(colliding().all(|class| map.get(class) == Some(ClassEntry::new(class, class.0.into()))));
        assert_eq!(map.get(ClassId(7)), None);
        assert!(map.0.lock().all.last().unwrap().len() <= MOST_SPARSENESS * 500);
    }
}
