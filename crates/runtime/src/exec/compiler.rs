//! Compiling methods on their first call.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{fmt, io};

use hashbrown::HashMap;
use parking_lot::Mutex;
use vibe_baseline::{Compiled, NativeShape, Options, Target};
use vibe_classfile::mutf8;
use vibe_contract::thread::{Entries, Stubs};
use vibe_os::CodeSpace;

use super::code::{Baseline, Code, Machine};
use super::trap;
use crate::cache::Sort;
use crate::{Method, MethodRef, Vm, tiers};

pub struct Compiler {
    pub space: Arc<CodeSpace>,
    pub(crate) stub_code: Machine,
    stubs: Stubs,
    pub(crate) routines: Box<vibe_routines::Table>,
    /// Native methods of one shape share their code.
    native_wrappers: Mutex<HashMap<NativeShape, Arc<Code>>>,
    /// The methods made for `invokeBasic` and `linkTo…`, by name and descriptor.
    pub(crate) polymorphic_methods: Mutex<HashMap<Vec<u8>, MethodRef>>,
    compilations: AtomicU32,
}

fn options_for(vm: &Vm, method: &Method) -> Options {
    let (is_boot, ticks) = (method.class.loader.is_boot(), tiers::ticks(&vm.options.optimizer));
    Options { target: Target::HOST, is_boot, annotate: vm.options.print_assembly, ticks, is_resumable: false }
}

impl Compiler {
    pub(crate) fn new(has_perf_map: bool) -> io::Result<Compiler> {
        let (space, stubs) = (Arc::new(CodeSpace::with_perf_map(has_perf_map)?), vibe_baseline::stubs(Target::HOST));
        let stub_code = Machine::install(&space, &stubs.code)?;
        let (native_wrappers, polymorphic_methods, compilations) = Default::default();
        Ok(Compiler {
            space,
            routines: Box::new(super::routines::table()),
            stubs: stubs.offsets.placed_at(stub_code.address),
            stub_code,
            native_wrappers,
            polymorphic_methods,
            compilations,
        })
    }

    pub(crate) fn entries(&self) -> Entries {
        trap::entries(self.stubs, (&raw const *self.routines).expose_provenance())
    }

    /// Compiles the method unless that has been done, and returns its entry. Loads no class.
    pub(crate) fn ensure_compiled(&self, vm: &Vm, method: &Method) -> usize {
        let code = method.code.get_or_init(|| {
            let options = options_for(vm, method);
            match vibe_baseline::shared_native_shape(method.rom(), options) {
                Some(shape) => self
                    .native_wrappers
                    .lock()
                    .entry(shape)
                    .or_insert_with(|| Arc::new(self.compile(vm, method, options)))
                    .clone(),
                None => {
                    let code = self.find_or_compile(vm, method, options);
                    vm.collector.charge(&method.class, code.footprint());
                    tiers::warm_up(vm, method, &code);
                    Arc::new(code)
                }
            }
        });
        let entry = code.plain.machine.address;
        method.record.sites.store(code.sites().as_ptr().expose_provenance(), Ordering::Relaxed);
        // Another thread may have been so much faster that the method has been optimised since.
        let _ = method.record.entry.compare_exchange(
            self.stubs.compile_then_enter,
            entry,
            Ordering::Release,
            Ordering::Relaxed,
        );
        entry
    }

    /// The variant of a method's code that deoptimisation enters.
    pub(crate) fn resumable<'m>(&self, vm: &Vm, method: &'m Method) -> &'m Baseline {
        let options = Options { is_resumable: true, ..options_for(vm, method) };
        method.running_code().resumable(|| self.install(vibe_baseline::compile(method.rom(), options)))
    }

    /// Writes a line like HotSpot's for `-XX:+PrintCompilation`.
    pub(crate) fn announce(&self, vm: &Vm, method: &Method, tier: u8, loop_entry: Option<u16>, remark: fmt::Arguments) {
        if vm.options.print_compilation || vm.options.print_assembly {
            let (millis, id) = (vm.uptime_nanos() / 1_000_000, self.compilations.fetch_add(1, Ordering::Relaxed) + 1);
            let size = method.rom().code().map_or("native".into(), |code| format!("{} bytes", code.bytes.len()));
            let (mark, place) = loop_entry.map_or((' ', String::new()), |bci| ('%', format!(" @ {bci}")));
            let (class, name) = (method.class, mutf8::display(method.name()));
            vm.print(format_args!("{millis:7} {id:4} {mark}     {tier}       {class}::{name}{place} ({size}){remark}"));
        }
    }

    fn find_or_compile(&self, vm: &Vm, method: &Method, options: Options) -> Code {
        let Some(cache) = vm.cache.as_ref().filter(|_| !options.annotate) else {
            return self.compile(vm, method, options);
        };
        let found = cache.baseline_code(method, &self.space, vm.options.optimizer.dumps_perf_map);
        let mut code = found
            .inspect(|_| self.announce(vm, method, 1, None, format_args!("   from the cache")))
            .unwrap_or_else(|| {
                let code = self.compile(vm, method, options);
                cache.note_made(Sort::BaselineCode, code.footprint());
                code
            });
        code.order = vm.next_use();
        code
    }

    fn compile(&self, vm: &Vm, method: &Method, options: Options) -> Code {
        let compiled = vibe_baseline::compile(method.rom(), options);
        self.announce(vm, method, 1, None, format_args!(""));
        if vm.options.print_assembly {
            vm.print(format_args!("{}", vibe_baseline::listing(method.rom(), &compiled, options.target)));
        }
        let (counters, site_words) = (compiled.counters, compiled.site_words);
        Code::new(self.install(compiled), counters, site_words)
    }

    fn install(&self, compiled: Compiled) -> Baseline {
        let machine = Machine::install(&self.space, &compiled.code)
            .unwrap_or_else(|error| panic!("no memory for machine code: {error}"));
        Baseline { machine, metadata: compiled.metadata }
    }
}
