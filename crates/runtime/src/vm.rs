//! The one value that owns all of a VM's state.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use parking_lot::Mutex;
use vibe_heap::Heap;
use vibe_options::{Options, Stream};
use vibe_os::{Crash, Signals};

use crate::class::Classes;
use crate::exec::{Compiler, Libraries};
use crate::foreign::Foreign;
use crate::gc::Collector;
use crate::jdk::WellKnown;
use crate::loading::Loaders;
use crate::object::{Globals, Strings};
use crate::thread::{Monitors, Threads};
use crate::tiers::Tiers;

/// What the C boundary gives the runtime.
pub struct Boundary {
    /// Differs between builds of the VM.
    pub build: &'static str,
    /// The address of the JNI function table.
    pub jni_functions: usize,
    /// The C function for a native method that only the VM provides, by class and name.
    pub find_native: fn(&[u8], &[u8]) -> Option<usize>,
    pub report_fault: fn(&Crash),
    /// End the process, after telling the host.
    pub exit: fn(i32) -> !,
    pub abort: fn() -> !,
}

pub struct Vm {
    pub options: Options,
    pub java_home: PathBuf,
    pub boundary: Boundary,
    pub threads: Threads,
    pub monitors: Monitors,
    pub classes: Classes,
    pub loaders: Loaders,
    pub compiler: Compiler,
    pub tiers: Tiers,
    pub(crate) cache: Option<crate::cache::Cache>,
    pub libraries: Libraries,
    pub foreign: Foreign,
    pub collector: Collector,
    pub globals: Globals,
    pub weak_globals: Globals,
    pub strings: Strings,
    pub well_known: WellKnown,
    pub heap: Heap,
    pub signals: Signals,
    /// The memory behind the JDK's performance counters.
    pub perf_counters: Mutex<Vec<Box<[u8]>>>,
    /// The JDK draws thread ids from this by its address.
    pub next_thread_id: AtomicI64,
    /// The monotonic clock at creation.
    pub started_nanos: i64,
    pub(crate) is_booted: AtomicBool,
}

impl Vm {
    /// Whether all three of the JDK's initialisation phases have run.
    pub fn is_booted(&self) -> bool {
        self.is_booted.load(Ordering::Acquire)
    }

    /// Takes no lock, so a signal handler may ask.
    pub fn is_generated_code(&self, address: usize) -> bool {
        self.compiler.space.contains(address)
            || self.tiers.installed.contains(address)
            || self.cache.as_ref().is_some_and(|cache| cache.contains(address))
    }

    pub fn uptime_nanos(&self) -> i64 {
        vibe_os::monotonic_nanos() - self.started_nanos
    }

    /// Writes a line of the VM's own output, such as a log, to standard output.
    pub fn print(&self, line: std::fmt::Arguments) {
        (self.options.logs.console)(Stream::Output, &format!("{line}\n"));
    }

    pub fn print_error(&self, text: std::fmt::Arguments) {
        (self.options.logs.console)(Stream::Error, &text.to_string());
    }

    /// Whether the JDK's launcher created this VM, and so ends the process with it.
    pub fn is_launched(&self) -> bool {
        self.options.is_launched()
    }
}
