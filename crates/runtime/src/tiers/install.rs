//! Running the optimiser, and putting its code to use if what it was told still holds.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::Instant;

use vibe_cache::Bytes;
use vibe_optimizer::ir::Symbol;
use vibe_optimizer::{Compiled, Relocation};

use super::constants::Constants;
use super::optimized::Optimized;
use super::oracle::{Keys, VmOracle};
use super::policy::compiler_options;
use super::queue::Task;
use super::stored;
use crate::Thread;
use crate::cache::Sort;

pub(super) fn compile_and_install(t: &mut Thread, task: Task) {
    // It may be the only thing that keeps the class alive.
    t.mirror(task.method.class);
    let is_usable = t.scope(|t| reuse(t, task)) || !task.is_due || compile(t, task);
    let mut history = task.method.get().running_code().history().write();
    (history.is_queued, history.is_refused) = (false, !is_usable);
}

/// Tells whether the cache had code that fits.
fn reuse(t: &mut Thread, Task { method, loop_entry, is_due, .. }: Task) -> bool {
    let (vm, birth) = (t.vm(), t.vm().tiers.clock.load(Relaxed));
    let stored = method.running_code().history().read().stored.clone().filter(|_| loop_entry.is_none());
    let Some((cache, stored)) = vm.cache.as_ref().zip(stored) else { return false };
    match stored::replay(t, method, &stored) {
        Ok((compiled, keys, recipe)) => install(t, compiled, &keys, Some(recipe), None, birth)
            .inspect(|()| {
                cache.note_reused(Sort::OptimizedCode);
                vm.tiers.report_reuse(vm, method);
            })
            .is_some(),
        Err(obstacle) => {
            if is_due {
                vm.log_cache(format_args!("Cannot reuse the code of {method}: {obstacle:?}"));
            }
            false
        }
    }
}

/// Tells whether the method can be compiled at all.
fn compile(t: &mut Thread, Task { method, loop_entry, .. }: Task) -> bool {
    let (vm, started) = (t.vm(), Instant::now());
    let (birth, options) = (vm.tiers.clock.load(Relaxed), compiler_options(vm, &method, loop_entry));
    let (compiled, keys) = VmOracle::consult(t, method, |oracle| vibe_optimizer::compile(oracle, &options));
    vm.tiers.report_compilation(vm, method, loop_entry, &compiled, started.elapsed());
    compiled.is_ok_and(|compiled| {
        let cache = vm.cache.as_ref().filter(|_| loop_entry.is_none() && !stored::has_run_data(&compiled));
        let recipe = cache
            .inspect(|cache| cache.note_made(Sort::OptimizedCode, 2 * compiled.code.len()))
            .map(|_| stored::recipe_of(&compiled, &keys));
        install(t, compiled, &keys, recipe, loop_entry, birth).is_some()
    })
}

impl Keys<'_> {
    fn relocate(&self, relocation: Relocation, constants: &Constants) -> i64 {
        match relocation {
            Relocation::Symbol(Symbol::ClassId(class)) => self[class].record.id.0.into(),
            Relocation::Symbol(Symbol::Class(class)) => self[class].address() as i64,
            Relocation::Symbol(Symbol::Method(method)) => self[method].address() as i64,
            Relocation::Symbol(Symbol::Selector(selector)) => self[selector].address() as i64,
            Relocation::UpperHeader(class) => (self[class].header.0 >> 32) as i64,
            Relocation::Object(index) => constants.offset(index),
        }
    }
}

/// `None` if there is no room. Code that is out of date already is dropped, and the method may be compiled again.
fn install(
    t: &Thread,
    mut compiled: Compiled,
    keys: &Keys,
    recipe: Option<Bytes>,
    loop_entry: Option<u16>,
    birth: u32,
) -> Option<()> {
    let (vm, installed) = (t.vm(), &t.vm().tiers.installed);
    let constants = installed.constants.add(t, compiled.objects.iter().map(|&object| keys[object]))?;
    for &(hole, relocation) in &compiled.holes {
        hole.fill(&mut compiled.code, keys.relocate(relocation, &constants));
    }
    let machine = installed.place(vm, compiled.code).ok()?;
    let code = Arc::new(Optimized {
        entry: machine.address + compiled.entry as usize,
        hot_bytes: compiled.hot_bytes,
        machine,
        metadata: compiled.metadata,
        methods: keys.methods.as_slice().into(),
        classes: keys.classes.as_slice().into(),
        constants,
        loop_entry,
        recipe,
        birth,
        has_scoped_access: compiled.has_scoped_access,
        is_retired: false.into(),
        is_revoked: false.into(),
        is_running: false.into(),
    });
    vm.tiers.dependencies.register_then(t, &code, keys, &compiled.answers, || {
        let method = code.root();
        let mut history = method.get().running_code().history().write();
        history.versions.push(code.clone());
        history.earlier_counts = method.counts();
        if loop_entry.is_none() {
            (history.loop_entries, history.stored) = (0, None);
            method.get().running_code().expect_frames_of(&code);
            method.record.entry.store(code.entry, Release);
        }
        drop(history);
        installed.add(code.clone());
    });
    Some(())
}
