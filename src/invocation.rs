//! The invocation API: creating and destroying the VM, and attaching threads to it.
#![allow(non_snake_case)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Arc;

use parking_lot::Mutex;
use vibe_options::Options;
use vibe_runtime::thread::{self, Attachment};
use vibe_runtime::{Boundary, Thread, ThreadData, Vm, boot};

use crate::glue::{JObject, slice};
use crate::jni::{self, FunctionTable, JNI_ERR, JNI_OK};
use crate::variadic::VaList;
use crate::{crash, home, natives};

const JNI_EDETACHED: i32 = -2;
const JNI_EVERSION: i32 = -3;
const JNI_EEXIST: i32 = -5;
const JNI_EINVAL: i32 = -6;
const JNI_VERSION_1_1: i32 = 0x1_0001;
const JNI_VERSION_1_2: i32 = 0x1_0002;

/// The one slot that names the process's VM.
static SLOT: Mutex<Slot> = Mutex::new(Slot { phase: Phase::Vacant, hooks: Hooks::NONE });

struct Slot {
    phase: Phase,
    hooks: Hooks,
}

enum Phase {
    Vacant,
    Creating,
    Running(Arc<Vm>),
    /// The JDK's libraries keep state of the VM that has run, so no other can.
    Spent,
}

/// What a host asks to be called instead of the C library.
#[derive(Clone, Copy)]
pub struct Hooks {
    pub vfprintf: Option<unsafe extern "C" fn(*mut libc::FILE, *const c_char, *mut VaList) -> c_int>,
    pub exit: Option<extern "C" fn(c_int)>,
    pub abort: Option<extern "C" fn()>,
}

impl Hooks {
    const NONE: Hooks = Hooks { vfprintf: None, exit: None, abort: None };
}

pub fn hooks() -> Hooks {
    SLOT.lock().hooks
}

/// The VM, from the moment it starts to boot.
pub fn current_vm() -> Option<Arc<Vm>> {
    if let Phase::Running(vm) = &SLOT.lock().phase { Some(vm.clone()) } else { None }
}

/// What a `JavaVM*` points at.
#[repr(transparent)]
pub struct JavaVm(&'static FunctionTable<8>);

pub static JAVA_VM: JavaVm = JavaVm(&FunctionTable([
    std::ptr::null(),
    std::ptr::null(),
    std::ptr::null(),
    destroy as _,
    attach::<false> as _,
    detach as _,
    get_env as _,
    attach::<true> as _,
]));

#[repr(C)]
pub struct InitArgs {
    version: i32,
    option_count: i32,
    options: *const VmOption,
    ignore_unrecognized: u8,
}

#[repr(C)]
struct VmOption {
    text: *const c_char,
    extra: *const c_void,
}

/// The start of the structure of JNI 1.1, in which the launcher asks for the default stack size.
#[repr(C)]
pub struct OldInitArgs {
    version: i32,
    properties: usize,
    check_source: i32,
    native_stack_size: i32,
    java_stack_size: i32,
}

#[repr(C)]
struct AttachArgs {
    version: i32,
    name: *const c_char,
    group: JObject,
}

pub unsafe extern "C" fn JNI_GetDefaultJavaVMInitArgs(arguments: *mut OldInitArgs) -> i32 {
    const DEFAULT_STACK_BYTES: i32 = 1 << 20;
    // SAFETY: every version of the structure starts with its version.
    unsafe {
        let version = (*arguments).version;
        if version == JNI_VERSION_1_1 {
            (*arguments).version = JNI_VERSION_1_2;
            (*arguments).java_stack_size = DEFAULT_STACK_BYTES + thread::RESERVE_BYTES as i32;
        }
        if jni::is_supported(version) && version != JNI_VERSION_1_1 { JNI_OK } else { JNI_ERR }
    }
}

pub unsafe extern "C" fn JNI_GetCreatedJavaVMs(vms: *mut *const JavaVm, capacity: i32, count: *mut i32) -> i32 {
    let exists = current_vm().is_some_and(|vm| vm.is_booted());
    // SAFETY: the caller gives room for `capacity` pointers, and for the count unless that is null.
    unsafe {
        if exists && capacity > 0 {
            *vms = &JAVA_VM;
        }
        if let Some(count) = count.as_mut() {
            *count = exists.into();
        }
    }
    JNI_OK
}

pub unsafe extern "C" fn JNI_CreateJavaVM(
    vm: *mut *const JavaVm,
    env: *mut *const ThreadData,
    arguments: *const InitArgs,
) -> i32 {
    match &mut SLOT.lock().phase {
        phase @ Phase::Vacant => *phase = Phase::Creating,
        Phase::Spent => return JNI_ERR,
        _ => return JNI_EEXIST,
    }
    // SAFETY: the caller passes valid pointers, as the specification requires.
    unsafe {
        let created = create(&*arguments);
        let slot = &mut SLOT.lock().phase;
        if created.is_err() {
            *slot = if matches!(slot, Phase::Creating) { Phase::Vacant } else { Phase::Spent };
        }
        (*vm, *env) = created.map_or((std::ptr::null(), std::ptr::null()), |main| (&raw const JAVA_VM, main));
        created.err().unwrap_or(JNI_OK)
    }
}

unsafe fn create(arguments: &InitArgs) -> Result<*const ThreadData, i32> {
    if !jni::is_supported(arguments.version) || arguments.version == JNI_VERSION_1_1 {
        return Err(JNI_EVERSION);
    }
    crash::report_panics();
    let (mut texts, mut hooks) = (Vec::new(), Hooks::NONE);
    // SAFETY: the structure describes its options truly, and a hook's has the function that its name says.
    unsafe {
        for option in slice(arguments.options, arguments.option_count.max(0) as usize) {
            let extra = &raw const option.extra;
            match CStr::from_ptr(option.text).to_bytes() {
                b"vfprintf" => hooks.vfprintf = *extra.cast(),
                b"exit" => hooks.exit = *extra.cast(),
                b"abort" => hooks.abort = *extra.cast(),
                text => texts.push(text),
            }
        }
    }
    SLOT.lock().hooks = hooks;

    let options = Options::parse(&texts, arguments.ignore_unrecognized != 0).map_err(|error| {
        eprintln!("{error}");
        JNI_EINVAL
    })?;
    options.messages.iter().for_each(|message| eprintln!("{message}"));
    options.output.iter().for_each(|line| println!("{line}"));
    if options.exit_after_output {
        std::process::exit(0);
    }
    if options.print_flags_final {
        print!("{}", options.flags_listing());
    }
    let boundary =
        Boundary { jni_functions: jni::table(), find_native: natives::find, report_fault: crash::report_fault };
    let vm = home::find(&options).and_then(|home| boot::create(options, home, boundary)).map_err(|problem| {
        eprintln!("Error occurred during initialization of VM\n{problem}");
        JNI_ERR
    })?;
    SLOT.lock().phase = Phase::Running(vm.clone());
    // SAFETY: there was no VM to be attached to.
    unsafe { boot::boot(&vm) }.ok_or(JNI_ERR)
}

unsafe extern "C" fn destroy(java_vm: *const JavaVm) -> i32 {
    let mut env = std::ptr::null();
    let arguments = AttachArgs { version: JNI_VERSION_1_2, name: c"DestroyJavaVM".as_ptr(), group: 0 };
    // SAFETY: the pointers are valid, and the thread is attached and without Java frames when it shuts down.
    unsafe {
        let status = attach::<false>(java_vm, &mut env, &arguments);
        if status != JNI_OK || has_java_frames(env) {
            return if status == JNI_OK { JNI_ERR } else { status };
        }
        boot::shut_down(env);
    }
    SLOT.lock().phase = Phase::Spent;
    JNI_OK
}

unsafe fn has_java_frames(env: *const ThreadData) -> bool {
    // SAFETY: the caller's thread is attached, and in native code.
    unsafe { Thread::enter(&*env, |t| t.frames().next().is_some()) }
}

unsafe extern "C" fn attach<const IS_DAEMON: bool>(
    _: *const JavaVm,
    env: *mut *const ThreadData,
    arguments: *const AttachArgs,
) -> i32 {
    let Some(vm) = current_vm() else { return JNI_ERR };
    // SAFETY: the caller passes valid pointers, and a global reference to a group if any.
    unsafe {
        *env = ThreadData::current();
        if (*env).is_null() {
            let arguments = arguments.as_ref().filter(|arguments| jni::is_supported(arguments.version));
            let name = arguments
                .filter(|arguments| !arguments.name.is_null())
                .map(|arguments| CStr::from_ptr(arguments.name).to_bytes());
            let attachment =
                Attachment { name, group: arguments.map_or(0, |arguments| arguments.group), is_daemon: IS_DAEMON };
            let Some(thread) = thread::attach(&vm, attachment) else { return JNI_ERR };
            *env = thread;
        }
    }
    JNI_OK
}

unsafe extern "C" fn detach(_: *const JavaVm) -> i32 {
    let env = ThreadData::current();
    if env.is_null() {
        return if current_vm().is_some() { JNI_OK } else { JNI_ERR };
    }
    // SAFETY: the thread is attached and in native code, and has no Java frames when it detaches.
    unsafe {
        if current_vm().is_none() || has_java_frames(env) {
            return JNI_ERR;
        }
        thread::detach(env);
    }
    JNI_OK
}

unsafe extern "C" fn get_env(_: *const JavaVm, env: *mut *const ThreadData, version: i32) -> i32 {
    let current = ThreadData::current();
    let status = if current.is_null() {
        JNI_EDETACHED
    } else if jni::is_supported(version) {
        JNI_OK
    } else {
        JNI_EVERSION
    };
    // SAFETY: the caller passes a valid pointer.
    unsafe { *env = if status == JNI_OK { current } else { std::ptr::null() } };
    status
}
