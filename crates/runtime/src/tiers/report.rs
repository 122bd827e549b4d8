//! What the options ask to be told of the optimiser's work.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use parking_lot::Mutex;
use vibe_baseline::Target;
use vibe_classfile::mutf8;
use vibe_optimizer::ir::Reason;
use vibe_optimizer::{Compiled, Refusal};

use super::{Optimized, Tiers};
use crate::exec::Machine;
use crate::{Method, MethodRef, Vm};

/// What HotSpot calls its top tier.
const TIER: u8 = 4;

#[derive(Default)]
struct Counts {
    compilations: u32,
    refusals: u32,
    time: Duration,
    code_bytes: usize,
    metadata_bytes: usize,
    retirements: u32,
    deoptimizations: hashbrown::HashMap<Reason, u64>,
}

#[derive(Default)]
pub(super) struct Statistics(Mutex<Counts>);

impl Statistics {
    pub fn count(&self, reason: Reason) {
        *self.0.lock().deoptimizations.entry(reason).or_default() += 1;
    }
}

impl Tiers {
    pub(super) fn report_compilation(
        &self,
        vm: &Vm,
        method: MethodRef,
        loop_entry: Option<u16>,
        compiled: &Result<Compiled, Refusal>,
        time: Duration,
    ) {
        let mut counts = self.statistics.0.lock();
        counts.time += time;
        match compiled {
            Ok(compiled) => {
                counts.compilations += 1;
                counts.code_bytes += compiled.code.len();
                counts.metadata_bytes += compiled.metadata.footprint();
                vm.compiler.announce(vm, &method, TIER, loop_entry, format_args!(""));
                if let Some(log) = &compiled.log {
                    let instructions =
                        vibe_baseline::disassemble(&compiled.code[compiled.entry as usize..], Target::HOST);
                    let lines = instructions
                        .map(|(offset, text)| format!("    {:#06x}  {text}\n", offset + compiled.entry as usize));
                    vm.print(format_args!("{log}{}", lines.collect::<String>()));
                }
            }
            Err(refusal) => {
                counts.refusals += 1;
                vm.compiler.announce(vm, &method, TIER, loop_entry, format_args!("   COMPILE SKIPPED: {refusal:?}"));
            }
        }
    }

    pub(super) fn report_reuse(&self, vm: &Vm, method: MethodRef) {
        vm.compiler.announce(vm, &method, TIER, None, format_args!("   from the cache"));
    }

    pub(super) fn report_failure(&self, vm: &Vm, code: &Optimized, method: MethodRef, bci: u16, reason: Reason) {
        self.report_retirement(
            vm,
            code,
            format_args!("{reason:?} at {}::{} @ {bci}", method.class, mutf8::display(method.name())),
        );
    }

    pub(super) fn report_revocation(&self, vm: &Vm, code: &Optimized) {
        self.report_retirement(vm, code, format_args!("a new class or call site target"));
    }

    fn report_retirement(&self, vm: &Vm, code: &Optimized, cause: std::fmt::Arguments) {
        self.statistics.0.lock().retirements += 1;
        vm.compiler.announce(vm, &code.root(), TIER, code.loop_entry, format_args!("   made not entrant: {cause}"));
    }

    /// The calling thread is running.
    pub fn report_at_exit(&self, vm: &Vm) {
        if vm.options.optimizer.prints_statistics {
            let counts = self.statistics.0.lock();
            let Counts { compilations, refusals, time, code_bytes, metadata_bytes, retirements, .. } = *counts;
            vm.print(format_args!(
                "Optimizer: {compilations} compilations and {refusals} refusals in {} ms",
                time.as_millis()
            ));
            vm.print(format_args!(
                "Optimizer: {code_bytes} bytes of code and {metadata_bytes} of metadata; {retirements} given up"
            ));
            let by_name: BTreeMap<_, _> =
                counts.deoptimizations.iter().map(|(reason, count)| (format!("{reason:?}"), count)).collect();
            by_name.iter().for_each(|(reason, count)| vm.print(format_args!("Deoptimizations: {count} {reason}")));
        }
        if vm.options.optimizer.dumps_perf_map {
            let path = format!("/tmp/perf-{}.map", std::process::id());
            // Another user may have put a link there.
            let _ = std::fs::remove_file(&path);
            let written = std::fs::File::create_new(&path)
                .and_then(|mut file| std::io::Write::write_all(&mut file, self.perf_map(vm).as_bytes()));
            written.unwrap_or_else(|error| {
                vm.print_error(format_args!("VibeJVM warning: cannot write {path}: {error}\n"))
            });
        }
    }

    fn perf_map(&self, vm: &Vm) -> String {
        let mut map = String::new();
        let mut add = |machine: &Machine, method: &Method, tier: &str| {
            let name = format!("{}::{}", method.class, mutf8::display(method.name()));
            let _ = writeln!(map, "{:x} {:x} {}{tier}", machine.address, machine.size, name.escape_debug());
        };
        for class in vm.classes.snapshot() {
            for (method, code) in class.used_methods().filter_map(|method| Some((method, method.code.get()?))) {
                code.variants().for_each(|variant| add(&variant.machine, method, " [baseline]"));
            }
        }
        self.installed.snapshot().iter().for_each(|code| add(&code.machine, &code.root(), ""));
        map + &format!("{:x} {:x} [stubs]\n", vm.compiler.stub_code.address, vm.compiler.stub_code.size)
    }
}
