//! The process around the VM: the one slot that names the current VM, and what the host has asked for.
#![allow(non_snake_case)]

use std::ffi::{CString, c_char, c_int};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use vibe_options::Stream;
use vibe_os::abi::VaList;
use vibe_runtime::Vm;
use vibe_runtime::shutdown::{Obstacle, dismantle};

use crate::jni::{JNI_ERR, JNI_OK};

const JNI_EEXIST: i32 = -5;

static SLOT: Slot = Slot {
    phase: Mutex::new(Phase::Vacant),
    is_over: AtomicBool::new(false),
    hooks: Mutex::new(Hooks::NONE),
    last_error: Mutex::new(None),
};

struct Slot {
    phase: Mutex<Phase>,
    /// Whether the last VM has been destroyed. `GetEnv` asks, and is too hot for a lock.
    is_over: AtomicBool,
    hooks: Mutex<Hooks>,
    last_error: Mutex<Option<CString>>,
}

enum Phase {
    Vacant,
    /// A thread is creating a VM or freeing one.
    Claimed,
    Running(Arc<Vm>),
    Obstructed(Obstacle),
}

/// What a host asks to be called instead of the C library.
#[derive(Clone, Copy)]
pub struct Hooks {
    pub vfprintf: Option<unsafe extern "C" fn(*mut libc::FILE, *const c_char, VaList) -> c_int>,
    pub exit: Option<extern "C" fn(c_int)>,
    pub abort: Option<extern "C" fn()>,
}

impl Hooks {
    pub const NONE: Hooks = Hooks { vfprintf: None, exit: None, abort: None };
}

/// Why no VM was created.
pub struct Refusal {
    status: i32,
    reason: String,
}

impl Refusal {
    pub fn new(status: i32, reason: impl Into<String>) -> Refusal {
        Refusal { status, reason: reason.into() }
    }
}

pub fn hooks() -> Hooks {
    *SLOT.hooks.lock()
}

pub fn set_hooks(hooks: Hooks) {
    *SLOT.hooks.lock() = hooks;
}

pub fn print(stream: Stream, text: &str) {
    if hooks().vfprintf.is_some() { crate::jio::print(stream, text) } else { stream.write(text) }
}

pub fn exit(status: i32) -> ! {
    hooks().exit.inspect(|hook| hook(status));
    std::process::exit(status)
}

pub fn abort() -> ! {
    hooks().abort.inspect(|hook| hook());
    std::process::abort()
}

/// The VM, from the moment that it starts to boot.
pub fn current_vm() -> Option<Arc<Vm>> {
    if let Phase::Running(vm) = &*SLOT.phase.lock() { Some(vm.clone()) } else { None }
}

pub fn is_over() -> bool {
    SLOT.is_over.load(Ordering::Relaxed)
}

/// Takes the slot for a VM that is about to be created.
pub fn claim() -> Result<(), Refusal> {
    let mut phase = SLOT.phase.lock();
    let cleared = match std::mem::replace(&mut *phase, Phase::Claimed) {
        Phase::Vacant => Ok(()),
        Phase::Obstructed(Obstacle::Thread(vm, _)) => parking_lot::MutexGuard::unlocked(&mut phase, || dismantle(vm)),
        Phase::Obstructed(obstacle) => Err(obstacle),
        taken => {
            *phase = taken;
            return Err(Refusal::new(JNI_EEXIST, "This process has a VM already"));
        }
    };
    cleared.map_err(|obstacle| {
        let (Obstacle::Thread(_, reason) | Obstacle::Library(reason)) = &obstacle;
        let refusal = Refusal::new(JNI_ERR, format!("The last VM cannot be replaced: {reason}"));
        *phase = Phase::Obstructed(obstacle);
        refusal
    })
}

pub fn occupy(vm: Arc<Vm>) {
    *SLOT.phase.lock() = Phase::Running(vm);
    SLOT.is_over.store(false, Ordering::Relaxed);
}

/// Gives the slot up, and frees its VM, which has been shut down, if that can be done.
pub fn vacate() {
    let phase = std::mem::replace(&mut *SLOT.phase.lock(), Phase::Claimed);
    SLOT.is_over.store(true, Ordering::Relaxed);
    let freed = match phase {
        // The process is about to end.
        Phase::Running(vm) if vm.is_launched() => Err(Obstacle::Thread(vm, "the launcher created it".into())),
        Phase::Running(vm) => dismantle(vm),
        _ => Ok(()),
    };
    *SLOT.phase.lock() = freed.map_or_else(Phase::Obstructed, |()| Phase::Vacant);
}

/// Keeps the reason for `VibeJVM_GetLastError`, and gives the status of `JNI_CreateJavaVM`.
pub fn record_outcome(refusal: Option<Refusal>) -> i32 {
    *SLOT.last_error.lock() = refusal.as_ref().and_then(|refusal| CString::new(refusal.reason.replace('\0', " ")).ok());
    refusal.map_or(JNI_OK, |refusal| refusal.status)
}

pub extern "C" fn VibeJVM_GetVersion() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Null if the last creation succeeded. The text lasts until the next.
pub extern "C" fn VibeJVM_GetLastError() -> *const c_char {
    SLOT.last_error.lock().as_ref().map_or(std::ptr::null(), |reason| reason.as_ptr())
}
