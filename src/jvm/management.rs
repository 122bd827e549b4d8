//! The table behind the management beans (`jmm.h`).
//!
//! It answers what libraries ask as they start: the process, the heap's size, the options and the number of
//! threads. It lists no memory pools, collectors or diagnostic commands, and the rest throws by name.

use std::time::SystemTime;

use vibe_options::{Origin, Value as Setting};

use crate::glue::{Env, JObject};
use crate::jni::FunctionTable;
use crate::prelude::*;

const VERSION: i32 = 0x2004_0000;

macro_rules! unsupported {
    ($name:ident) => {{
        #[entry]
        fn $name(t: &mut Thread) -> Throws<i64> {
            Err(throw_unsupported(t, stringify!($name)))
        }
        $name as _
    }};
}

static TABLE: FunctionTable<41> = FunctionTable([
    std::ptr::null(),
    std::ptr::null(),
    version as _,
    optional_support as _,
    unsupported!(GetThreadInfo),
    memory_pools as _,
    memory_managers as _,
    unsupported!(GetMemoryPoolUsage),
    unsupported!(GetPeakMemoryPoolUsage),
    unsupported!(GetTotalThreadAllocatedMemory),
    unsupported!(GetOneThreadAllocatedMemory),
    unsupported!(GetThreadAllocatedMemory),
    memory_usage as _,
    long_attribute as _,
    bool_attribute as _,
    unsupported!(SetBoolAttribute),
    unsupported!(GetLongAttributes),
    unsupported!(FindCircularBlockedThreads),
    unsupported!(GetThreadCpuTime),
    unsupported!(GetVMGlobalNames),
    flags as _,
    unsupported!(GetInternalThreadTimes),
    unsupported!(ResetStatistic),
    unsupported!(SetPoolSensor),
    unsupported!(SetPoolThreshold),
    unsupported!(GetPoolCollectionUsage),
    unsupported!(GetGCExtAttributeInfo),
    unsupported!(GetLastGCStat),
    unsupported!(GetThreadCpuTimeWithKind),
    unsupported!(GetThreadCpuTimesWithKind),
    unsupported!(DumpHeap0),
    unsupported!(FindDeadlocks),
    unsupported!(SetVMGlobal),
    std::ptr::null(),
    unsupported!(DumpThreads),
    unsupported!(SetGCNotificationEnabled),
    unsupported!(GetDiagnosticCommands),
    unsupported!(GetDiagnosticCommandInfo),
    unsupported!(GetDiagnosticCommandArgumentsInfo),
    unsupported!(ExecuteDiagnosticCommand),
    unsupported!(SetDiagnosticFrameworkNotificationEnabled),
]);

pub extern "C" fn JVM_GetManagement(version: i32) -> *const FunctionTable<41> {
    if version == VERSION { &TABLE } else { std::ptr::null() }
}

fn throw_unsupported(t: &mut Thread, what: impl std::fmt::Display) -> vibe_runtime::Thrown {
    t.throw(jdk::UnsupportedOperationException, format_args!("Management's {what} is not supported by VibeJVM"))
}

extern "C" fn version(_: Env) -> i32 {
    VERSION
}

/// A bit for each optional feature, of which we have none.
extern "C" fn optional_support(_: Env, support: &mut u32) -> i32 {
    *support = 0;
    0
}

#[entry]
fn memory_pools<'s>(t: &mut Thread<'s>) -> Throws<Handle<'s>> {
    jdk::MemoryPoolMXBean.load(t).and_then(|class| t.new_array_of(class, 0))
}

#[entry]
fn memory_managers<'s>(t: &mut Thread<'s>) -> Throws<Handle<'s>> {
    jdk::MemoryManagerMXBean.load(t).and_then(|class| t.new_array_of(class, 0))
}

/// Outside the heap, this counts machine code.
#[entry]
fn memory_usage<'s>(t: &mut Thread<'s>, is_heap: bool) -> Throws<Handle<'s>> {
    const UNDEFINED: i64 = -1;
    let (vm, code) = (t.vm(), t.vm().compiler.space.used_bytes() as i64);
    let sizes = if is_heap {
        let (used, max) = (vm.heap.used_bytes().min(vm.heap.max_bytes()), vm.heap.max_bytes());
        [vm.options.min_heap, used, vm.heap.committed_bytes().clamp(used, max), max].map(|bytes| bytes as i64)
    } else {
        [UNDEFINED, code, code, UNDEFINED]
    };
    jdk::MemoryUsage.construct(t, "(JJJJ)V", &sizes.map(Value::from))
}

#[entry]
fn long_attribute(t: &mut Thread, _object: usize, attribute: i32) -> Throws<i64> {
    const LIVE_THREADS: i32 = 4;
    const DAEMON_THREADS: i32 = 6;
    const START_TIME: i32 = 7;
    const UPTIME: i32 = 11;
    const PROCESS_ID: i32 = 201;
    const PHYSICAL_MEMORY: i32 = 202;
    let (vm, uptime) = (t.vm(), t.vm().uptime_nanos() / 1_000_000);
    Ok(match attribute {
        LIVE_THREADS => vm.threads.snapshot().len() as i64,
        DAEMON_THREADS => vm.threads.snapshot().iter().filter(|thread| thread.is_daemon()).count() as i64,
        START_TIME => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64 - uptime,
        UPTIME => uptime,
        PROCESS_ID => std::process::id().into(),
        PHYSICAL_MEMORY => vibe_os::available_memory(vm.options.use_container_support) as i64,
        _ => return Err(throw_unsupported(t, format_args!("counter {attribute}"))),
    })
}

#[entry]
fn bool_attribute(t: &mut Thread, attribute: i32) -> bool {
    const VERBOSE_GC: i32 = 21;
    const VERBOSE_CLASS: i32 = 22;
    let options = &t.vm().options;
    attribute == VERBOSE_GC && options.verbose_gc || attribute == VERBOSE_CLASS && options.verbose_class
}

/// `jmmVMGlobal`.
#[repr(C)]
pub struct Flag {
    name: JObject,
    value: u64,
    value_type: i32,
    origin: i32,
    is_writable_is_external: u32,
    reserved: [usize; 2],
}

/// Fills in the flags with these names, and counts those that exist. Not an `#[entry]`, whose scope would
/// drop the local references that it leaves in them.
unsafe extern "C" fn flags(env: Env, names: JObject, flags: *mut Flag, count: i32) -> i32 {
    // SAFETY: libmanagement_ext passes its environment, an array of names or null, and room for `count` flags.
    unsafe {
        Thread::enter(&*env.0, |t| {
            let names = Handle::from_jni(t, names).ok_or_else(|| throw_unsupported(t, "list of all flags"))?;
            let flags = std::slice::from_raw_parts_mut(flags, names.length(t).min(count as usize));
            flags.iter_mut().enumerate().try_fold(0, |found, (index, flag)| {
                let name = t.non_null(names.element(t, index))?;
                Ok::<_, vibe_runtime::Thrown>(found + i32::from(describe_flag(t, name, flag)?))
            })
        })
    }
    .unwrap_or(0)
}

fn describe_flag(t: &mut Thread, name: Handle, flag: &mut Flag) -> Throws<bool> {
    const IS_EXTERNAL: u32 = 2;
    let Some((setting, origin)) = t.vm().options.flags.get(&name.to_rust_string(t)) else { return Ok(false) };
    (flag.value_type, flag.value) = match setting {
        Setting::Bool(value) => (1, value.into()),
        Setting::Text(text) => (2, t.new_string(&text)?.to_jni() as u64),
        Setting::Integer(value) => (3, value as u64),
        Setting::Double(value) => (4, value.to_bits()),
    };
    flag.origin = match origin {
        Origin::Default => 1,
        Origin::CommandLine => 2,
        Origin::Environment => 4,
        Origin::ConfigFile => 5,
        Origin::Ergonomic | Origin::CommandLineErgonomic => 6,
    };
    (flag.name, flag.is_writable_is_external) = (name.to_jni(), IS_EXTERNAL);
    Ok(true)
}
