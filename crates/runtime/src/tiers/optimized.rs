//! Optimised code that has been installed, and what the collector does with it.
//!
//! Code keeps its classes and objects alive only while it is running. If a full collection finds one dead, the code
//! is retired. Retired code is freed by the first collection that finds no frame of it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use vibe_contract::object::RefSlot;
use vibe_heap::{Scope, Visitor};
use vibe_optimizer::metadata::Metadata;
use vibe_os::CodeSpace;

use super::Tiers;
use super::constants::{Constants, Table};
use crate::exec::Machine;
use crate::{ClassRef, MethodRef, Vm};

/// All code is a multiple of this long, and so starts at one.
const ALIGNMENT: usize = 64;

pub(crate) struct Optimized {
    pub machine: Machine,
    pub entry: usize,
    /// Without the paths to traps.
    pub hot_bytes: u32,
    pub metadata: Metadata,
    /// By the keys that the metadata has.
    pub methods: Box<[MethodRef]>,
    pub classes: Box<[ClassRef]>,
    pub constants: Constants,
    pub loop_entry: Option<u16>,
    /// The time on [`Tiers::clock`] when its compilation began.
    pub birth: u32,
    pub has_scoped_access: bool,
    /// What the cache needs beside the code and its metadata, unless the code is not for the cache.
    pub recipe: Option<vibe_cache::Bytes>,
    /// Whether it may no longer be entered, and whether it may not even go on.
    pub is_retired: AtomicBool,
    pub is_revoked: AtomicBool,
    /// During a collection, whether it has a frame.
    pub is_running: AtomicBool,
}

impl Optimized {
    pub fn root(&self) -> MethodRef {
        self.methods[0]
    }
}

#[derive(Default)]
pub(crate) struct Installed {
    /// Apart from baseline code, so that hot code lies close together.
    space: OnceCell<Arc<CodeSpace>>,
    pub(super) constants: Table,
    all: Mutex<Vec<Arc<Optimized>>>,
    /// Those that may name young objects.
    recent: Mutex<Vec<Arc<Optimized>>>,
}

impl Installed {
    pub(super) fn place(&self, vm: &Vm, mut code: Vec<u8>) -> io::Result<Machine> {
        code.resize(code.len().next_multiple_of(ALIGNMENT), 0);
        Machine::install(
            self.space
                .get_or_try_init(|| CodeSpace::with_perf_map(vm.options.optimizer.dumps_perf_map).map(Arc::new))?,
            &code,
        )
    }

    /// Takes no lock, so a signal handler may ask.
    pub fn contains(&self, address: usize) -> bool {
        self.space.get().is_some_and(|space| space.contains(address))
    }

    pub(super) fn add(&self, code: Arc<Optimized>) {
        self.recent.lock().push(code.clone());
        self.all.lock().push(code);
    }

    pub(super) fn snapshot(&self) -> Vec<Arc<Optimized>> {
        self.all.lock().clone()
    }

    /// The frames have been scanned already.
    pub fn visit_strong(&self, scope: Scope, visitor: &mut impl Visitor) {
        if scope == Scope::Young {
            return self
                .recent
                .lock()
                .iter()
                .flat_map(|code| code.constants.slots())
                .for_each(|slot| visitor.reference(slot));
        }
        for code in self.all.lock().iter().filter(|code| code.is_running.load(Relaxed)) {
            code.constants.slots().for_each(|slot| visitor.reference(slot));
            code.classes.iter().for_each(|class| visitor.class(class.record.id));
        }
    }

    pub fn visit_weak(&self, scope: Scope, visit: impl FnMut(&RefSlot)) {
        if scope == Scope::Full {
            self.all
                .lock()
                .iter()
                .filter(|code| !code.is_running.load(Relaxed))
                .flat_map(|code| code.constants.slots())
                .for_each(visit);
        }
    }
}

impl Tiers {
    /// The world is stopped, and the dead classes have not been freed yet.
    pub(crate) fn after_collection(&self, vm: &Vm, scope: Scope, dead: &[vibe_contract::class::ClassId]) {
        let dead: hashbrown::HashSet<_> = dead.iter().collect();
        let is_dead = |class: ClassRef| dead.contains(&class.record.id);
        let has_lost = |code: &Optimized| {
            code.constants.slots().any(|slot| slot.get().is_null())
                || !dead.is_empty() && code.classes.iter().copied().any(is_dead)
        };
        let mut has_freed = false;
        self.installed.all.lock().retain(|code| {
            if scope == Scope::Full && has_lost(code) {
                code.retire();
            }
            let stays = code.is_running.swap(false, Relaxed) || !code.is_retired.load(Relaxed);
            if !stays {
                code.is_revoked.store(true, Relaxed);
                code.root().get().running_code().forget(code);
                has_freed = true;
            }
            stays
        });
        // Revoked code that still has frames needs its objects to deoptimise them.
        let is_installed = |code: &Arc<Optimized>| {
            code.root().get().running_code().history().read().versions.iter().any(|other| Arc::ptr_eq(other, code))
        };
        self.installed
            .recent
            .lock()
            .retain(|code| code.constants.slots().any(|slot| vm.heap.is_young(slot.get())) && is_installed(code));
        if has_freed || !dead.is_empty() {
            self.dependencies.forget((!dead.is_empty()).then_some(is_dead));
            self.queue.forget(is_dead);
        }
    }
}
