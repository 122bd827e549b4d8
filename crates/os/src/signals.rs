//! Signals: passing them to a thread, reporting crashes, and putting every disposition back afterwards.

use std::ffi::{c_int, c_void};
use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use libc::{SIG_DFL, SIG_IGN, siginfo_t};
use parking_lot::Mutex;

use crate::native::signals::{OWN_NAMES, is_sent};
use crate::{Fault, Parker, checked};

/// Dispositions that are not the address of a handler, with the values that `jdk.internal.misc.Signal` gives them.
pub const DEFAULT: usize = SIG_DFL;
pub const IGNORED: usize = SIG_IGN;
pub const CAUGHT: usize = 2;

const SIGNAL_LIMIT: usize = 65;
const CRASH_SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// A handler is passed no context, and dispositions belong to the whole process, so this has to be static.
static SHARED: Shared = Shared {
    pending: [const { AtomicU32::new(0) }; _],
    arrival: Parker::new(),
    chained: [const { AtomicUsize::new(DEFAULT) }; _],
    report: AtomicUsize::new(0),
    recover: AtomicUsize::new(0),
    crashed_thread: AtomicUsize::new(0),
};

struct Shared {
    pending: [AtomicU32; SIGNAL_LIMIT],
    arrival: Parker,
    /// The handlers that ours have replaced.
    chained: [AtomicUsize; SIGNAL_LIMIT],
    report: AtomicUsize,
    recover: AtomicUsize,
    crashed_thread: AtomicUsize,
}

/// Where a fatal signal struck.
#[derive(Clone, Copy, Debug)]
pub struct Crash {
    pub signal: i32,
    pub fault_address: usize,
    pub pc: usize,
    pub frame_pointer: usize,
    pub stack_pointer: usize,
}

/// The dispositions that a VM has changed; dropping it restores them. A process should have one at a time.
#[derive(Default)]
pub struct Signals {
    originals: Mutex<Vec<Change>>,
    closed: AtomicBool,
}

struct Change {
    signal: c_int,
    handler: usize,
    original: libc::sigaction,
}

/// All dispositions as they were at some time.
pub struct Snapshot(Vec<(c_int, libc::sigaction)>);

impl Snapshot {
    pub fn take() -> Snapshot {
        Snapshot((1..SIGNAL_LIMIT as c_int).filter_map(|signal| Some((signal, exchange(signal, None).ok()?))).collect())
    }

    /// Puts back each disposition whose handler is now one that `is_leaving`.
    pub fn restore_handlers(&self, is_leaving: impl Fn(usize) -> bool) {
        for (signal, original) in &self.0 {
            if exchange(*signal, None).is_ok_and(|now| now.sa_sigaction > IGNORED && is_leaving(now.sa_sigaction)) {
                exchange(*signal, Some(original)).expect("it has been changed before");
            }
        }
    }
}

impl Signals {
    pub fn new() -> Signals {
        Signals::default()
    }

    /// Makes a write to a closed pipe, or past the file size limit, fail instead of ending the process.
    /// It takes a handler, as child processes would inherit "ignored".
    pub fn ignore_broken_pipes(&self) {
        for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
            if self.disposition(signal) == DEFAULT {
                self.install(signal, do_nothing as Handler as usize).expect("these signals can be caught");
            }
        }
    }

    /// Calls `report` and aborts on a fatal signal, unless the host already has a handler for it.
    pub fn on_crash(&self, report: fn(&Crash)) {
        SHARED.report.store(report as usize, SeqCst);
        let handler = crashed as Handler as usize;
        for signal in CRASH_SIGNALS.into_iter().filter(|&signal| self.disposition(signal) != handler) {
            self.install(signal, handler).expect("these signals can be caught");
        }
    }

    /// Gives `recover` the first say on a bus error, once [`Signals::on_crash`] has installed the handler.
    /// It tells whether it has made the thread fit to go on.
    pub fn on_bus_error(&self, recover: fn(&mut Fault) -> bool) {
        SHARED.recover.store(recover as usize, SeqCst);
    }

    /// Hands each delivery of `signal` to the earlier handler, and to [`Signals::wait`]. Returns the previous disposition.
    pub fn catch(&self, signal: i32) -> io::Result<usize> {
        self.install(signal, count as Handler as usize)
    }

    /// Returns the previous disposition.
    ///
    /// # Safety
    /// `handler` is [`DEFAULT`], [`IGNORED`], [`CAUGHT`] or the address of a signal handler.
    pub unsafe fn set_disposition(&self, signal: i32, handler: usize) -> io::Result<usize> {
        if handler == CAUGHT { self.catch(signal) } else { self.install(signal, handler) }
    }

    /// [`DEFAULT`] (also for a number that is no signal), [`IGNORED`], [`CAUGHT`] or the address of a handler.
    pub fn disposition(&self, signal: i32) -> usize {
        exchange(signal, None).map_or(DEFAULT, |action| disposition_of(&action))
    }

    /// Waits for a caught signal; `None` after [`Signals::close`]. One thread at a time may wait.
    pub fn wait(&self) -> Option<i32> {
        while !self.closed.load(SeqCst) {
            let take_one = |count: &AtomicU32| count.load(SeqCst) > 0 && count.fetch_sub(1, SeqCst) > 0;
            if let Some(signal) = SHARED.pending.iter().position(take_one) {
                return Some(signal as i32);
            }
            SHARED.arrival.park();
        }
        None
    }

    pub fn close(&self) {
        self.closed.store(true, SeqCst);
        SHARED.arrival.unpark();
    }

    fn install(&self, signal: c_int, handler: usize) -> io::Result<usize> {
        // SAFETY: all zeroes are a valid `sigaction`, with an empty mask.
        let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_RESTART | libc::SA_SIGINFO | libc::SA_ONSTACK;
        let mut originals = self.originals.lock();
        let previous = exchange(signal, Some(&action))?;
        match originals.iter_mut().find(|change| change.signal == signal) {
            Some(change) => change.handler = handler,
            None => {
                SHARED.chained[signal as usize].store(previous.sa_sigaction, SeqCst);
                originals.push(Change { signal, handler, original: previous });
            }
        }
        Ok(disposition_of(&previous))
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        for Change { signal, handler, original } in self.originals.get_mut() {
            // What the host has installed since is the host's.
            if exchange(*signal, None).is_ok_and(|now| now.sa_sigaction == *handler) {
                exchange(*signal, Some(original)).expect("it was set before");
            }
            SHARED.pending[*signal as usize].store(0, SeqCst);
        }
    }
}

/// The number of a signal, named with or without `SIG`.
pub fn number_of(name: &str) -> Option<i32> {
    use libc::*;
    #[rustfmt::skip]
    const NAMES: [(&str, c_int); 30] = [
        ("HUP", SIGHUP), ("INT", SIGINT), ("QUIT", SIGQUIT), ("ILL", SIGILL), ("TRAP", SIGTRAP),
        ("ABRT", SIGABRT), ("IOT", SIGIOT), ("BUS", SIGBUS), ("FPE", SIGFPE), ("KILL", SIGKILL),
        ("USR1", SIGUSR1), ("SEGV", SIGSEGV), ("USR2", SIGUSR2), ("PIPE", SIGPIPE), ("ALRM", SIGALRM),
        ("TERM", SIGTERM), ("CHLD", SIGCHLD), ("CONT", SIGCONT), ("STOP", SIGSTOP), ("TSTP", SIGTSTP),
        ("TTIN", SIGTTIN), ("TTOU", SIGTTOU), ("URG", SIGURG), ("XCPU", SIGXCPU), ("XFSZ", SIGXFSZ),
        ("VTALRM", SIGVTALRM), ("PROF", SIGPROF), ("WINCH", SIGWINCH), ("IO", SIGIO), ("SYS", SIGSYS),
    ];
    let name = name.strip_prefix("SIG").unwrap_or(name);
    NAMES.iter().chain(OWN_NAMES).find(|(known, _)| *known == name).map(|&(_, number)| number)
}

/// Sends `signal` to the calling thread.
pub fn raise(signal: i32) -> io::Result<()> {
    // SAFETY: `raise` has no preconditions.
    checked(unsafe { libc::raise(signal) }).map(drop)
}

fn exchange(signal: c_int, action: Option<&libc::sigaction>) -> io::Result<libc::sigaction> {
    // SAFETY: all zeroes are a valid `sigaction`, and this module passes only real handlers.
    unsafe {
        let mut previous = std::mem::zeroed();
        checked(libc::sigaction(signal, action.map_or(std::ptr::null(), std::ptr::from_ref), &mut previous))?;
        Ok(previous)
    }
}

fn disposition_of(action: &libc::sigaction) -> usize {
    if action.sa_sigaction == count as Handler as usize { CAUGHT } else { action.sa_sigaction }
}

extern "C" fn do_nothing(_: c_int, _: *mut siginfo_t, _: *mut c_void) {}

/// Calls the handler that was there before ours, if there was one.
fn chain(signal: c_int, info: *mut siginfo_t, context: *mut c_void) -> bool {
    let chained = SHARED.chained[signal as usize].load(SeqCst);
    let exists = chained != DEFAULT && chained != IGNORED;
    if exists {
        // SAFETY: it was installed as a handler. One that takes only the number ignores the other registers.
        unsafe { std::mem::transmute::<usize, Handler>(chained)(signal, info, context) };
    }
    exists
}

extern "C" fn count(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    chain(signal, info, context);
    SHARED.pending[signal as usize].fetch_add(1, SeqCst);
    SHARED.arrival.unpark();
}

extern "C" fn crashed(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes valid `info` and `context`, and `recover` is 0 or what `on_bus_error` stored.
    let (recover, mut fault, was_sent) = unsafe {
        let recover = std::mem::transmute::<usize, Option<fn(&mut Fault) -> bool>>(SHARED.recover.load(SeqCst));
        (recover, Fault(&mut *context.cast()), is_sent(&*info))
    };
    if signal == libc::SIGBUS && !was_sent && recover.is_some_and(|recover| recover(&mut fault)) {
        return;
    }
    let (pc, frame_pointer, stack_pointer) = (fault.pc(), fault.frame_pointer(), fault.stack_pointer());
    if chain(signal, info, context) {
        return;
    }
    // SAFETY: the kernel passes a valid `info`, and `on_crash` stored the report before installing this.
    unsafe {
        let this_thread = libc::pthread_self() as usize;
        match SHARED.crashed_thread.compare_exchange(0, this_thread, SeqCst, SeqCst) {
            Ok(_) => {
                let fault_address = (*info).si_addr() as usize;
                let report = std::mem::transmute::<usize, fn(&Crash)>(SHARED.report.load(SeqCst));
                report(&Crash { signal, fault_address, pc, frame_pointer, stack_pointer });
            }
            // Let the thread that crashed first finish its report.
            Err(first) if first != this_thread => _ = libc::sleep(10),
            Err(_) => {}
        }
        libc::abort();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn caught_signals_are_counted_and_dispositions_restored() {
        let signal = number_of("USR1").unwrap();
        let signals = Signals::new();
        assert_eq!(signals.catch(signal).unwrap(), DEFAULT);
        assert_eq!(signals.disposition(signal), CAUGHT);
        assert!(signals.catch(libc::SIGKILL).is_err());
        raise(signal).unwrap();
        raise(signal).unwrap();
        assert_eq!([signals.wait(), signals.wait()], [Some(libc::SIGUSR1); 2]);
        signals.close();
        assert_eq!(signals.wait(), None);
        drop(signals);
        assert_eq!(Signals::new().disposition(signal), DEFAULT);
    }

    #[test]
    fn names_have_the_systems_numbers() {
        let numbers = ["SIGTERM", "WINCH", "SYS", "NONE"].map(number_of);
        assert_eq!(numbers, [Some(libc::SIGTERM), Some(libc::SIGWINCH), Some(libc::SIGSYS), None]);
    }

    #[test]
    fn a_crash_is_reported() {
        // SAFETY: the child takes no lock that another thread may have held, and never returns.
        let status = unsafe {
            let child = libc::fork();
            if child == 0 {
                let signals = Signals::new();
                // Rust's own handler would be chained to.
                libc::signal(libc::SIGSEGV, DEFAULT);
                signals.on_crash(|crash| libc::_exit(crash.fault_address as i32));
                std::hint::black_box(42 as *mut u8).write_volatile(1);
                libc::_exit(0);
            }
            let mut status = 0;
            libc::waitpid(child, &mut status, 0);
            status
        };
        assert_eq!(libc::WEXITSTATUS(status), 42);
    }
}
