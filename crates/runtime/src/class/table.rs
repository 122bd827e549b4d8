//! The owner of all classes.

use std::sync::OnceLock;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use parking_lot::{Condvar, Mutex};
use vibe_cache::Key;
use vibe_contract::class::ClassId;
use vibe_heap::Heap;

use super::{Class, ClassRef};
use crate::Kind;
use crate::meta::Meta;

/// With their methods, so many take about what one growth of the `malloc` heap gives.
const CLASSES_PER_GROWTH: u32 = 8;

#[derive(Default)]
pub struct Classes {
    all: Mutex<HashMap<ClassId, Box<Class>>>,
    /// The latest class of each lineage.
    lineages: Mutex<HashMap<Key, ClassId>>,
    /// By kind, with `void` in the place of references.
    pub(super) primitives: OnceLock<[ClassRef; 9]>,
    /// Where static fields start in a mirror.
    pub(crate) mirror_bytes: OnceLock<u32>,
    /// Guards the end of every class's initialisation, which few threads ever wait for.
    pub(super) initialization: Mutex<()>,
    pub(super) initialized: Condvar,
}

impl Classes {
    pub(super) fn add(&self, heap: &Heap, class: Class) -> ClassRef {
        if class.record.id.0.is_multiple_of(CLASSES_PER_GROWTH) {
            vibe_os::make_room_for_malloc();
        }
        let class = Box::new(class);
        let reference = Meta::new(&*class);
        class.subtypes.publish(&class.record.subtypes);
        // SAFETY: the box stays in `all` until the heap has dropped the id.
        unsafe { heap.set_class(&class.record) };
        self.lineages.lock().insert(class.origin.lineage, class.record.id);
        self.all.lock().insert(class.record.id, class);
        reference
    }

    /// Takes out a class that the heap no longer knows.
    pub(crate) fn remove(&self, id: ClassId) -> Option<Box<Class>> {
        let class = self.all.lock().remove(&id)?;
        if let Entry::Occupied(entry) = self.lineages.lock().entry(class.origin.lineage)
            && *entry.get() == id
        {
            entry.remove();
        }
        Some(class)
    }

    pub fn by_id(&self, id: ClassId) -> Option<ClassRef> {
        self.all.lock().get(&id).map(|class| Meta::new(&**class))
    }

    pub(crate) fn by_lineage(&self, lineage: Key) -> Option<ClassRef> {
        let id = *self.lineages.lock().get(&lineage)?;
        self.by_id(id)
    }

    /// All classes, valid until the next safepoint.
    pub fn snapshot(&self) -> Vec<ClassRef> {
        self.all.lock().values().map(|class| Meta::new(&**class)).collect()
    }

    /// A primitive type, or `void` for `None`.
    pub fn primitive(&self, kind: Option<Kind>) -> ClassRef {
        debug_assert!(kind != Some(Kind::Reference));
        self.primitives.get().expect("the basic types exist")[kind.unwrap_or(Kind::Reference) as usize]
    }

    /// The array of a primitive type, or `Object[]`.
    pub fn array_of(&self, kind: Kind) -> ClassRef {
        let array = |class: ClassRef| *class.array.get().expect("the basic types exist");
        match kind {
            Kind::Reference => array(array(self.primitive(Some(Kind::Int))).super_class.expect("Object")),
            _ => array(self.primitive(Some(kind))),
        }
    }
}
