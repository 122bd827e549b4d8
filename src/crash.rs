//! What is printed when the VM itself, or native code, fails.

use std::sync::atomic::Ordering;

use vibe_contract::thread::RUNNING;
use vibe_options::Stream;
use vibe_os::Crash;
use vibe_runtime::ThreadData;
use vibe_runtime::exception::TraceEntry;

const MOST_FRAMES: usize = 100;

/// On standard output, where programs that watch for HotSpot's reports look.
macro_rules! print_line {
    ($($argument:tt)*) => { Stream::Output.write(&(format!($($argument)*) + "\n")) };
}

pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|location| format!(" ({location})")).unwrap_or_default();
        report(format_args!("Internal error{place}: {}", panic.payload_as_str().unwrap_or_default()), None);
        let backtrace = std::backtrace::Backtrace::capture();
        if backtrace.status() == std::backtrace::BacktraceStatus::Captured {
            print_line!("\nNative frames:\n{backtrace}");
        }
        crate::host::abort();
    }));
}

pub fn report_fault(crash: &Crash) {
    let library = vibe_os::library_path_of(crash.pc).map(|path| format!(" in {}", path.display())).unwrap_or_default();
    let Crash { signal, pc, fault_address, .. } = crash;
    report(format_args!("Signal {signal} at pc={pc:#x}{library}, address={fault_address:#x}"), Some(crash));
}

fn report(what: std::fmt::Arguments, crash: Option<&Crash>) {
    print_line!("#\n# A fatal error has been detected by VibeJVM {}:\n#\n#  {what}\n#", env!("CARGO_PKG_VERSION"));
    // SAFETY: an attached thread's record stays valid.
    let Some(thread) = (unsafe { ThreadData::current().as_ref() }) else { return };
    let is_running = thread.record.state.load(Ordering::Relaxed) == RUNNING;
    let in_java = crash.filter(|crash| is_running && thread.shared_vm().is_generated_code(crash.pc));
    // SAFETY: these are our own frames. If they are damaged, the process is ending anyway.
    let frames = unsafe { in_java.map_or_else(|| thread.walk(), |crash| thread.walk_from(crash.frame_pointer)) };
    print_line!("\nJava frames:");
    frames.take(MOST_FRAMES).for_each(|frame| print_line!("\tat {}", TraceEntry::of(&frame)));
}
