//! Creating a VM, and bringing up the JDK on it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use vibe_classfile::{ParseOptions, RomClass};
use vibe_heap::{Heap, HeapOptions};
use vibe_options::Options;

use crate::cache::{self, Cache};
use crate::class::{MirrorFields, create_basic_types, create_mirror, mirror_bytes};
use crate::exec::{Compiler, Libraries};
use crate::loading::{BootPath, Loaders};
use crate::{Boundary, Thread, ThreadData, Thrown, Throws, Vm, exception, gc, jdk, shutdown, signals, thread};

/// The class file version of the one JDK release whose contract we implement.
const JDK_CLASS_VERSION: u16 = 69;
/// The JDK gives its first thread the id 3, and takes later ones from the VM.
const FIRST_FREE_THREAD_ID: i64 = 4;

/// Makes a VM that has no thread and no class yet. The error is the text to show.
pub fn create(options: Options, java_home: PathBuf, boundary: Boundary) -> Result<Arc<Vm>, String> {
    let started_nanos = vibe_os::monotonic_nanos();
    if let Some(agent) = options.agents.first() {
        return Err(format!("Agents are not supported by VibeJVM: {agent}"));
    }
    crate::tiers::check_pass_names(&options.optimizer)?;
    let mut library_folders = options.property("sun.boot.library.path").unwrap_or_default().split(|&byte| byte == b':');
    if library_folders.any(|folder| folder.len() >= libc::PATH_MAX as usize) {
        return Err("The VM tried to use a path that exceeds the maximum path length for this system. See sun.boot.library.path.".into());
    }
    let cache = Cache::open(&options, boundary.build, &java_home);
    let boot_path = BootPath::open(&java_home, &options, cache.as_ref())
        .map_err(|error| format!("Cannot use the JDK at {}: {error}", java_home.display()))?;
    let java_lang_class = read_java_lang_class(&boot_path, cache.as_ref(), &java_home)?;
    let heap = Heap::new(HeapOptions {
        min_bytes: options.min_heap,
        max_bytes: options.max_heap,
        stress_interval: options.gc_stress_interval,
        verify: options.verify_heap,
    })
    .map_err(|error| format!("Could not reserve enough space for {}KB object heap: {error}", options.max_heap >> 10))?;
    let compiler = Compiler::new(options.optimizer.dumps_perf_map)
        .map_err(|error| format!("Could not reserve space for machine code: {error}"))?;
    let vm = Vm {
        loaders: Loaders::new(boot_path, compiler.entries().stubs.compile_then_enter),
        tiers: Default::default(),
        cache,
        libraries: Libraries::new(&java_home),
        options,
        java_home,
        boundary,
        compiler,
        heap,
        started_nanos,
        next_thread_id: FIRST_FREE_THREAD_ID.into(),
        threads: Default::default(),
        monitors: Default::default(),
        classes: Default::default(),
        foreign: Default::default(),
        collector: Default::default(),
        globals: Default::default(),
        weak_globals: Default::default(),
        strings: Default::default(),
        well_known: Default::default(),
        is_booted: Default::default(),
        signals: vibe_os::Signals::new(),
        perf_counters: Default::default(),
    };
    if !vm.options.reduce_signals || vm.is_launched() {
        vm.signals.ignore_broken_pipes();
    }
    if !vm.options.reduce_signals {
        vm.signals.on_bus_error(crate::exec::recover_from_fault);
        vm.signals.on_crash(vm.boundary.report_fault);
    }
    vm.classes.mirror_bytes.get_or_init(|| mirror_bytes(&java_lang_class));
    vm.libraries.handle("java").map_err(|error| format!("Unable to load native library: {error}"))?;
    Ok(Arc::new(vm))
}

/// Its layout is needed before any class can be made, and its version is the JDK's.
fn read_java_lang_class(boot_path: &BootPath, cache: Option<&Cache>, java_home: &Path) -> Result<RomClass, String> {
    let home = java_home.display();
    let bytes = boot_path
        .find(cache, Some("java.base"), jdk::Class.name.as_bytes())
        .ok_or(format!("The JDK at {home} has no java.base"))?
        .bytes;
    let version = bytes.get(6..8).map_or(0, |version| u16::from_be_bytes([version[0], version[1]]));
    if version != JDK_CLASS_VERSION {
        return Err(format!("VibeJVM needs JDK 25, but {home} is JDK {}", version.saturating_sub(44)));
    }
    RomClass::parse(bytes, ParseOptions { trusted: true, privileged: true, preview: false })
        .map_err(|error| error.message(jdk::Class.name))
}

/// Why the JDK did not come up.
enum Failure {
    Exception,
    Other(String),
    /// The JDK has printed the cause itself.
    Modules,
}

impl From<Thrown> for Failure {
    fn from(_: Thrown) -> Failure {
        Failure::Exception
    }
}

/// Makes the calling thread the main thread and boots the JDK on it, leaving the thread in native state.
/// After a failure the VM has been shut down, and the error is the text to show, unless the JDK has.
///
/// # Safety
/// The calling thread is not attached to a VM.
pub unsafe fn boot(vm: &Arc<Vm>) -> Result<*const ThreadData, Option<String>> {
    let main = thread::adopt_current(vm, false);
    let run = |t: &mut Thread| {
        boot_jdk(t).map_err(|failure| match failure {
            Failure::Exception => t.pending_exception().map(|exception| exception::describe_fully(t, exception)),
            Failure::Other(problem) => Some(problem),
            Failure::Modules => None,
        })
    };
    // SAFETY: adoption left this thread in native state, with no Java frames.
    unsafe {
        Thread::enter(&main, |t| t.scope(run)).map(|()| Arc::as_ptr(&main)).inspect_err(|_| shutdown::stop(&main))
    }
}

fn boot_jdk(t: &mut Thread) -> Result<(), Failure> {
    create_first_classes(t)?;
    gc::make_spare_error(t)?;
    let string = jdk::String.initialize(t)?;
    jdk::String::COMPACT_STRINGS.set(t, t.mirror(string), true);
    initialize(t, &[jdk::System, jdk::Class])?;
    create_main_thread(t)?;
    initialize(t, &[jdk::Module])?;
    describe_machine(t)?;
    initialize(t, &[jdk::Method, jdk::Finalizer])?;
    jdk::System.call(t, "initPhase1", "()V", &[])?;

    // These are thrown when there is no room left to initialise anything.
    initialize(
        t,
        &[jdk::OutOfMemoryError, jdk::StackOverflowError, jdk::NullPointerException, jdk::IllegalMonitorStateException],
    )?;
    signals::start_dispatcher(t)?;
    initialize(t, &[jdk::MethodHandle, jdk::ResolvedMethodName, jdk::MemberName, jdk::MethodHandleNatives])?;
    let (to_standard_error, with_trace) = (!t.vm().is_launched(), false);
    let arguments = [to_standard_error.into(), with_trace.into()];
    if !cache::boot_modules(t, |t| Ok(jdk::System.call(t, "initPhase2", "(ZZ)I", &arguments)?.primitive::<i32>() == 0))?
    {
        return Err(Failure::Modules);
    }
    jdk::System.call(t, "initPhase3", "()V", &[])?;
    t.vm().is_booted.store(true, Ordering::Release);
    Ok(())
}

fn initialize(t: &mut Thread, classes: &[jdk::KnownClass]) -> Throws<()> {
    classes.iter().try_for_each(|class| class.initialize(t).map(drop))
}

/// Mirrors need `Class`, and keeping them alive needs `Object[]`, so these and their supertypes get theirs late.
fn create_first_classes(t: &mut Thread) -> Result<(), Failure> {
    for class in [jdk::JavaObject, jdk::Cloneable, jdk::Class] {
        class.load(t)?;
    }
    let object = jdk::JavaObject.load(t)?;
    if object.declared_fields().any(|field| !field.is_static()) || object.declared_method(b"wait0", b"(J)V").is_none() {
        return Err(Failure::Other("Incompatible definition of java.lang.Object".into()));
    }
    create_basic_types(t)?;
    let mut classes = t.vm().classes.snapshot();
    classes.sort_by_key(|class| class.is_array());
    for class in classes {
        let mirror = create_mirror(t, class, MirrorFields::default())?;
        class.loader.keep_alive(t, mirror)?;
    }
    Ok(())
}

fn create_main_thread(t: &mut Thread) -> Throws<()> {
    let (system, name) = (jdk::ThreadGroup.construct(t, "()V", &[])?, t.intern_mutf8(b"main")?);
    let main =
        jdk::ThreadGroup.construct(t, "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V", &[system.into(), name.into()])?;
    t.vm().collector.system_group.set(system.get(t).to_ref());
    t.vm().collector.main_group.set(main.get(t).to_ref());
    thread::bind_new_object(t, Some(main), Some(name))
}

/// The class's own initialiser writes placeholders, so it runs first.
fn describe_machine(t: &mut Thread) -> Throws<()> {
    let class = jdk::UnsafeConstants.initialize(t)?;
    let constants = t.mirror(class);
    jdk::UnsafeConstants::ADDRESS_SIZE0.set(t, constants, size_of::<usize>() as i32);
    jdk::UnsafeConstants::PAGE_SIZE.set(t, constants, vibe_os::page_size() as i32);
    jdk::UnsafeConstants::BIG_ENDIAN.set(t, constants, cfg!(target_endian = "big"));
    jdk::UnsafeConstants::UNALIGNED_ACCESS.set(t, constants, true);
    Ok(())
}
