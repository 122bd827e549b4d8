//! The table through which optimised code reaches the objects that it names.

use std::sync::Arc;

use parking_lot::Mutex;
use vibe_contract::object::{Ref, RefSlot};
use vibe_contract::space::{CONSTANT_TABLE_OFFSET, MAX_CONSTANTS};

use crate::{Handle, Thread};

#[derive(Default)]
struct Entries {
    used: u32,
    free: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Table(Arc<Mutex<Entries>>);

/// The entries of one piece of code.
pub(crate) struct Constants {
    entries: Box<[u32]>,
    heap_base: usize,
    table: Arc<Mutex<Entries>>,
}

impl Table {
    /// `None` if the table is full.
    pub fn add<'h>(&self, t: &Thread, objects: impl ExactSizeIterator<Item = Handle<'h>>) -> Option<Constants> {
        let Entries { used, free } = &mut *self.0.lock();
        (*used as usize + objects.len() <= MAX_CONSTANTS + free.len()).then_some(())?;
        let entries =
            (0..objects.len()).map(|_| free.pop().unwrap_or_else(|| std::mem::replace(used, *used + 1))).collect();
        let constants = Constants { entries, heap_base: t.record.heap_base, table: self.0.clone() };
        constants.slots().zip(objects).for_each(|(slot, object)| slot.set(object.get(t).to_ref()));
        Some(constants)
    }
}

impl Constants {
    /// From the heap base.
    pub fn offset(&self, index: u32) -> i64 {
        CONSTANT_TABLE_OFFSET as i64 + size_of::<Ref>() as i64 * i64::from(self.entries[index as usize])
    }

    pub fn slot(&self, index: u32) -> &RefSlot {
        // SAFETY: the heap reserves the whole table, and outlives all code that runs or is scanned.
        unsafe { &*std::ptr::with_exposed_provenance(self.heap_base.wrapping_add_signed(self.offset(index) as isize)) }
    }

    pub fn slots(&self) -> impl Iterator<Item = &RefSlot> {
        (0..self.entries.len() as u32).map(|index| self.slot(index))
    }
}

impl Drop for Constants {
    fn drop(&mut self) {
        self.table.lock().free.extend(&self.entries);
    }
}
