//! Signals that Java code handles, and the thread dump on SIGQUIT.

use libc::{SIG_IGN, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGQUIT, SIGSEGV, SIGTERM};
use vibe_os::signals::CAUGHT;

use crate::exception::TraceEntry;
use crate::{Thread, Throws, Vm, jdk, properties, thread};

fn is_shutdown(signal: i32) -> bool {
    matches!(signal, SIGHUP | SIGINT | SIGTERM)
}

/// Returns the earlier handler, or `None` if the signal is not Java's to take.
///
/// # Safety
/// `handler` is `SIG_DFL`, `SIG_IGN`, `CAUGHT` for the JDK's own dispatch, or a signal handler.
pub unsafe fn register(vm: &Vm, signal: i32, handler: usize) -> Option<usize> {
    if matches!(signal, SIGFPE | SIGILL | SIGSEGV | SIGQUIT) || is_shutdown(signal) && vm.options.reduce_signals {
        return None;
    }
    // A process started with `nohup` goes on ignoring the signal.
    if is_shutdown(signal) && vm.signals.disposition(signal) == SIG_IGN {
        return Some(SIG_IGN);
    }
    // SAFETY: the caller's promise.
    if handler == CAUGHT { vm.signals.catch(signal) } else { unsafe { vm.signals.set_disposition(signal, handler) } }
        .ok()
}

/// Returns false if no Java handler could be given the signal.
pub fn raise(vm: &Vm, signal: i32) -> bool {
    let is_unheard = match vm.options.reduce_signals {
        true => is_shutdown(signal) || signal == SIGQUIT,
        false => is_shutdown(signal) && vm.signals.disposition(signal) == SIG_IGN,
    };
    !is_unheard && vibe_os::signals::raise(signal).is_ok()
}

pub(crate) fn start_dispatcher(t: &mut Thread) -> Throws<()> {
    if t.vm().options.reduce_signals {
        return Ok(());
    }
    t.vm().signals.catch(SIGQUIT).map_err(|error| t.throw(jdk::InternalError, error))?;
    thread::spawn_system_thread(t, "Signal Dispatcher", |t| {
        let signals = &t.vm().signals;
        while let Some(signal) = t.blocked(|| signals.wait()) {
            if signal == SIGQUIT {
                t.scope(print_threads);
            } else if t.scope(|t| jdk::Signal.call(t, "dispatch", "(I)V", &[signal.into()]).map(drop)).is_err() {
                t.scope(|t| t.describe_exception());
            }
        }
        Ok(())
    })
}

fn print_threads(t: &mut Thread) {
    let vm = t.vm();
    vm.threads.stop_the_world(t, |t, world| {
        vm.print(format_args!("Full thread dump {}:", properties::VM_NAME));
        for thread in &world.threads {
            let Some(object) = t.root_ref(thread.record.carrier_thread.get()) else { continue };
            let Some((name, holder)) = jdk::Thread::name.get(t, object).zip(jdk::Thread::holder.get(t, object)) else {
                continue;
            };
            let daemon = if jdk::FieldHolder::daemon.get(t, holder) { " daemon" } else { "" };
            let (id, priority) = (jdk::Thread::tid.get(t, object), jdk::FieldHolder::priority.get(t, holder));
            vm.print(format_args!("\n\"{}\" #{id}{daemon} prio={priority}", name.to_rust_string(t)));
            vm.print(format_args!(
                "   java.lang.Thread.State: {}",
                thread::Status::describe(jdk::FieldHolder::threadStatus.get(t, holder))
            ));
            for frame in world.frames(thread).filter(|frame| !frame.method.is_hidden()) {
                vm.print(format_args!("\tat {}", TraceEntry::of(&frame)));
            }
        }
    });
}
