//! The Java heap: allocation, and a precise, moving, generational collector that stops the world.
//!
//! The heap is equal regions. Threads allocate in young ones, whose survivors `young` copies out, using
//! the card table to find references from old objects. `full` marks everything and slides it together in
//! place. A large object has regions of its own and never moves. `policy` decides which runs when.
//!
//! Of the rest of the VM the heap knows only class records and [`Roots`]. All raw memory access is in `space`.

mod allocate;
pub mod barrier;
mod cards;
mod classes;
mod collect;
mod full;
mod layout;
mod marks;
mod policy;
mod references;
mod regions;
mod space;
mod verify;
mod work;
mod young;

use std::io;
use std::num::NonZeroU32;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use parking_lot::Mutex;
use vibe_contract::class::{ClassId, ClassRecord};
use vibe_contract::object::{Ref, RefSlot};
use vibe_contract::space::base_of;

use crate::classes::Classes;
use crate::policy::Policy;
use crate::references::References;
use crate::regions::Regions;
use crate::space::Space;

#[derive(Clone, Copy, Debug)]
pub struct HeapOptions {
    pub min_bytes: usize,
    pub max_bytes: usize,
    /// Makes every Nth allocation ask for a collection.
    pub stress_interval: Option<NonZeroU32>,
    /// Checks the heap before and after each collection, and poisons what it frees.
    pub verify: bool,
}

/// Why a collection is wanted. `words` and `old` describe the allocation that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// The heap chooses the scope, and makes room if it can without clearing soft references that are in use.
    ForAllocation {
        words: usize,
        old: bool,
    },
    Full,
    /// A full collection that clears every soft reference that it may.
    LastResort {
        words: usize,
        old: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Only young objects move or die, so roots that are known to be old may be left out.
    Young,
    Full,
}

/// The references into the heap from outside it.
///
/// A collection may call each method several times, and each call reports every slot exactly once. A slot may
/// be updated before its object has moved, so neither method may read objects.
pub trait Roots {
    fn strong(&mut self, scope: Scope, visitor: &mut impl Visitor);
    /// These are as strong as phantom references, and become null when their objects die.
    fn weak(&mut self, scope: Scope, visitor: &mut impl Visitor);
}

pub trait Visitor {
    /// The slot may hold null.
    fn reference(&mut self, slot: &RefSlot);
    /// Keeps the class's mirror alive.
    fn class(&mut self, id: ClassId);
}

#[derive(Clone, Debug)]
pub struct Report {
    pub scope: Scope,
    /// The classes whose mirrors died. They have left the class table, and their ids will be used again.
    pub dead_classes: Vec<ClassId>,
    pub used_before: usize,
    pub used_after: usize,
    pub committed: usize,
    pub duration: Duration,
}

pub struct Heap {
    space: Space,
    options: HeapOptions,
    allocations_since_collection: AtomicU32,
    state: Mutex<State>,
    classes: Mutex<Classes>,
    references: References,
}

struct State {
    regions: Regions,
    policy: Policy,
}

impl Heap {
    pub fn new(options: HeapOptions) -> io::Result<Heap> {
        let regions = Regions::new(options.max_bytes)?;
        let options = HeapOptions { max_bytes: regions.max_bytes(), ..options };
        let space = regions.space();
        Ok(Heap {
            space,
            options,
            allocations_since_collection: AtomicU32::new(0),
            state: Mutex::new(State { policy: Policy::new(&options, &regions), regions }),
            classes: Mutex::new(Classes::new(space)),
            references: References::new(),
        })
    }

    #[inline]
    pub fn base(&self) -> usize {
        self.space.base()
    }

    pub fn max_bytes(&self) -> usize {
        self.options.max_bytes
    }

    /// The heap's size today: what it holds memory for, or will fill before it next collects.
    pub fn committed_bytes(&self) -> usize {
        let state = self.state.lock();
        state.policy.committed_bytes(&state.regions)
    }

    /// Counts threads' allocation buffers as full.
    pub fn used_bytes(&self) -> usize {
        self.state.lock().regions.used_bytes()
    }

    /// Whether a young collection may move or free the object. False for null.
    #[inline]
    pub fn is_young(&self, object: Ref) -> bool {
        self.space.role_at(object).is_young()
    }

    /// `None` when every id is taken.
    pub fn new_class_id(&self) -> Option<ClassId> {
        self.classes.lock().new_id()
    }

    /// Enters a class in the class table, under the id in its record.
    ///
    /// # Safety
    /// The record describes its instances truly, and stays valid until the class is removed or reported dead.
    /// Its mirror is null or comes from [`Heap::allocate_old`].
    pub unsafe fn set_class(&self, record: *const ClassRecord) {
        // SAFETY: the caller vouches for the record.
        self.space.set_class(unsafe { &*record });
    }

    /// Gives back the id of a class that never had an instance. Does nothing for an id that is free.
    pub fn remove_class(&self, id: ClassId) {
        self.classes.lock().remove(id);
    }

    /// What `SoftReference.clock` should hold: milliseconds from the heap's creation to its last collection.
    pub fn soft_clock(&self) -> i64 {
        self.references.clock()
    }

    pub fn has_pending_references(&self) -> bool {
        !self.references.pending().is_null()
    }

    /// Takes the references that wait to be enqueued, chained through `discovered`; null if there are none.
    pub fn take_pending_references(&self) -> Ref {
        self.references.replace_pending(Ref::NULL)
    }
}

/// The size of an object.
///
/// # Safety
/// `address` is that of an object in a live heap, with its length or mirror size written.
#[inline]
pub unsafe fn object_words(address: usize) -> usize {
    // SAFETY: the caller vouches for the heap.
    unsafe { Space::at(base_of(address)) }.words_of(Ref::from_address(address))
}
