//! Roots that belong to no thread: JNI's global and weak global references.

use parking_lot::Mutex;
use vibe_contract::object::{Ref, RefSlot};

use crate::Raw;
use crate::meta::Meta;

const CHUNK: usize = 256;

#[derive(Default)]
pub struct Globals(Mutex<Slots>);

#[derive(Default)]
#[expect(clippy::vec_box, reason = "slots must not move")]
struct Slots {
    chunks: Vec<Box<[RefSlot; CHUNK]>>,
    free: Vec<Meta<RefSlot>>,
}

impl Globals {
    pub fn add(&self, object: Raw) -> Meta<RefSlot> {
        let Slots { chunks, free } = &mut *self.0.lock();
        if free.is_empty() {
            chunks.push(Box::new([const { RefSlot::new(Ref::NULL) }; CHUNK]));
            free.extend(chunks[chunks.len() - 1].iter().rev().map(Meta::new));
        }
        let slot = free.pop().expect("a chunk has slots");
        slot.set(object.to_ref());
        slot
    }

    /// The calling thread is running, so that no collection is under way.
    pub fn remove(&self, slot: Meta<RefSlot>) {
        slot.set(Ref::NULL);
        self.0.lock().free.push(slot);
    }

    /// Whether `address` is that of a slot that has been added and not removed.
    pub fn is_in_use(&self, address: usize) -> bool {
        let Slots { chunks, free } = &*self.0.lock();
        chunks.iter().any(|chunk| chunk.as_ptr_range().contains(&std::ptr::without_provenance(address)))
            && free.iter().all(|slot| slot.address() != address)
    }

    pub fn for_each(&self, visit: impl FnMut(&RefSlot)) {
        self.0.lock().chunks.iter().flat_map(|chunk| chunk.iter()).for_each(visit);
    }
}
