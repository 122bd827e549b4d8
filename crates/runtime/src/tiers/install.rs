//! Running the optimiser, and putting its code to use if what it was told still holds.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::Instant;

use vibe_optimizer::ir::Symbol;
use vibe_optimizer::{Compiled, Relocation};

use super::constants::Constants;
use super::optimized::Optimized;
use super::oracle::{Keys, VmOracle};
use super::policy::compiler_options;
use super::queue::Task;
use crate::Thread;

pub(super) fn compile_and_install(t: &mut Thread, Task { method, loop_entry, .. }: Task) {
    let (vm, started) = (t.vm(), Instant::now());
    let (birth, options) = (vm.tiers.clock.load(Relaxed), compiler_options(vm, &method, loop_entry));
    let (compiled, keys) = VmOracle::consult(t, method, |oracle| vibe_optimizer::compile(oracle, &options));
    vm.tiers.report_compilation(vm, method, loop_entry, &compiled, started.elapsed());
    let is_usable = compiled.ok().and_then(|compiled| install(t, compiled, &keys, loop_entry, birth));
    let mut history = method.get().running_code().history().write();
    (history.is_queued, history.is_refused) = (false, is_usable.is_none());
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
fn install(t: &Thread, mut compiled: Compiled, keys: &Keys, loop_entry: Option<u16>, birth: u32) -> Option<()> {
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
            history.loop_entries = 0;
            method.get().running_code().expect_frames_of(&code);
            method.record.entry.store(code.entry, Release);
        }
        drop(history);
        installed.add(code.clone());
    });
    Some(())
}
