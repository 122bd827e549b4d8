//! Compiling methods on their first call, and owning the code.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use hashbrown::HashMap;
use parking_lot::Mutex;
use vibe_baseline::{Metadata, NativeShape, Target};
use vibe_classfile::mutf8;
use vibe_contract::thread::{Entries, Stubs};
use vibe_os::CodeSpace;

use super::trap;
use crate::{Method, MethodRef, Vm};

pub struct Compiler {
    pub space: Arc<CodeSpace>,
    stubs: Stubs,
    pub(crate) routines: Box<vibe_routines::Table>,
    /// Native methods of one shape share their code.
    native_wrappers: Mutex<HashMap<NativeShape, Arc<Code>>>,
    /// The methods made for `invokeBasic` and `linkTo…`, by name and descriptor.
    pub(crate) polymorphic_methods: Mutex<HashMap<Vec<u8>, MethodRef>>,
    compilations: AtomicU32,
}

/// Installed machine code, and the words behind its sites.
pub(crate) struct Code {
    pub address: usize,
    pub size: usize,
    pub sites: Box<[AtomicU64]>,
    pub metadata: Metadata,
    space: Arc<CodeSpace>,
}

impl Code {
    /// The metadata is about as large as the machine code.
    pub fn footprint(&self) -> usize {
        size_of::<Code>() + size_of::<Method>() + 2 * self.size
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        self.space.free(self.address, self.size);
    }
}

impl Compiler {
    pub(crate) fn new() -> io::Result<Compiler> {
        let (space, stubs) = (Arc::new(CodeSpace::new()?), vibe_baseline::stubs(Target::HOST));
        let base = space.install(&stubs.code)?;
        let Stubs { trap, find_class_entry, find_method, compile_then_enter, enter_java } = stubs.offsets;
        Ok(Compiler {
            space,
            stubs: Stubs {
                trap: base + trap,
                find_class_entry: base + find_class_entry,
                find_method: base + find_method,
                compile_then_enter: base + compile_then_enter,
                enter_java: base + enter_java,
            },
            // SAFETY: a thread's data begins with its record.
            routines: Box::new(unsafe {
                vibe_routines::Table::new(std::mem::offset_of!(crate::ThreadData, fault_guard))
            }),
            native_wrappers: Default::default(),
            polymorphic_methods: Default::default(),
            compilations: Default::default(),
        })
    }

    pub(crate) fn entries(&self) -> Entries {
        trap::entries(self.stubs, (&raw const *self.routines).expose_provenance())
    }

    /// Compiles the method unless that has been done, and returns its entry. Loads no class.
    pub(super) fn ensure_compiled(&self, vm: &Vm, method: &Method) -> usize {
        let code = method.code.get_or_init(|| {
            let is_boot = method.class.loader.is_boot();
            let options = vibe_baseline::Options { target: Target::HOST, is_boot, annotate: vm.options.print_assembly };
            let compile = || Arc::new(self.compile(vm, method, options));
            match vibe_baseline::shared_native_shape(method.rom(), options) {
                Some(shape) => self.native_wrappers.lock().entry(shape).or_insert_with(compile).clone(),
                None => {
                    let code = compile();
                    vm.collector.charge(&method.class, code.footprint());
                    code
                }
            }
        });
        method.record.sites.store(code.sites.as_ptr().expose_provenance(), Ordering::Relaxed);
        method.record.entry.store(code.address, Ordering::Release);
        code.address
    }

    fn compile(&self, vm: &Vm, method: &Method, options: vibe_baseline::Options) -> Code {
        let compiled = vibe_baseline::compile(method.rom(), options);
        if vm.options.print_compilation || vm.options.print_assembly {
            let (millis, id) = (vm.uptime_nanos() / 1_000_000, self.compilations.fetch_add(1, Ordering::Relaxed) + 1);
            let size = method.rom().code().map_or("native".into(), |code| format!("{} bytes", code.bytes.len()));
            vm.print(format_args!(
                "{millis:7} {id:4}       1       {}::{} ({size})",
                method.class,
                mutf8::display(method.name())
            ));
        }
        if vm.options.print_assembly {
            vm.print(format_args!("{}", vibe_baseline::listing(method.rom(), &compiled, options.target)));
        }
        Code {
            address: self
                .space
                .install(&compiled.code)
                .unwrap_or_else(|error| panic!("no memory for machine code: {error}")),
            size: compiled.code.len(),
            sites: (0..compiled.site_words).map(|_| AtomicU64::new(0)).collect(),
            metadata: compiled.metadata,
            space: self.space.clone(),
        }
    }
}
