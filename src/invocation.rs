//! The invocation API: creating and destroying the VM, and attaching threads to it.
#![allow(non_snake_case)]

use std::ffi::{CStr, c_char, c_void};

use vibe_options::{Options, Stream};
use vibe_runtime::thread::{self, Attachment};
use vibe_runtime::{Boundary, ThreadData, boot, shutdown};

use crate::glue::{JObject, slice};
use crate::host::{self, Hooks, Refusal, current_vm};
use crate::jni::{self, FunctionTable, JNI_ERR, JNI_OK};
use crate::{crash, home, natives};

const JNI_EDETACHED: i32 = -2;
const JNI_EVERSION: i32 = -3;
const JNI_EINVAL: i32 = -6;
const JNI_VERSION_1_1: i32 = 0x1_0001;
const JNI_VERSION_1_2: i32 = 0x1_0002;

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
    // SAFETY: the caller passes valid pointers, as the specification requires.
    unsafe {
        let created = host::claim().and_then(|()| create(&*arguments).inspect_err(|_| host::vacate()));
        (*vm, *env) = created.as_ref().map_or((std::ptr::null(), std::ptr::null()), |&main| (&raw const JAVA_VM, main));
        host::record_outcome(created.err())
    }
}

unsafe fn create(arguments: &InitArgs) -> Result<*const ThreadData, Refusal> {
    if !jni::is_supported(arguments.version) || arguments.version == JNI_VERSION_1_1 {
        return Err(Refusal::new(JNI_EVERSION, format!("JNI version {:#x} is not supported", arguments.version)));
    }
    crash::report_panics();
    // SAFETY: the caller's promise.
    let (texts, hooks) = unsafe { read_options(arguments) };
    host::set_hooks(hooks);
    let mut options = Options::parse(&texts, arguments.ignore_unrecognized != 0).map_err(|error| {
        host::print(Stream::Error, &format!("{error}\n"));
        Refusal::new(JNI_EINVAL, error.to_string())
    })?;
    options.logs.console = host::print;
    options.messages.iter().for_each(|message| host::print(Stream::Error, &format!("{message}\n")));
    options.output.iter().for_each(|line| host::print(Stream::Output, &format!("{line}\n")));
    if options.print_flags_final {
        host::print(Stream::Output, &options.flags_listing());
    }

    // The launcher gets HotSpot's ways, which end the process. Any other host gets an error.
    let is_launched = options.is_launched();
    if options.exit_after_output || options.dump_archive && !is_launched {
        return if is_launched {
            host::exit(0)
        } else {
            Err(Refusal::new(JNI_ERR, "An option asks for no program to run"))
        };
    }
    let fail = |problem: Option<String>| {
        if let Some(problem) = &problem {
            let stream = if is_launched { Stream::Output } else { Stream::Error };
            host::print(stream, &format!("Error occurred during initialization of VM\n{problem}\n"));
        }
        if is_launched {
            host::exit(1);
        }
        Refusal::new(JNI_ERR, problem.as_deref().unwrap_or("The boot layer could not be made: see standard error"))
    };
    let boundary = Boundary {
        build: env!("VIBE_BUILD"),
        jni_functions: jni::table(options.check_jni),
        find_native: natives::find,
        report_fault: crash::report_fault,
        exit: host::exit,
        abort: host::abort,
    };
    let vm = home::find(&options)
        .and_then(|home| boot::create(options, home, boundary))
        .map_err(|problem| fail(Some(problem)))?;
    host::occupy(vm.clone());
    // SAFETY: there was no VM to be attached to.
    let thread = unsafe { boot::boot(&vm) }.map_err(fail)?;
    if vm.options.dump_archive {
        // SAFETY: booting left this thread in native state.
        unsafe { vibe_runtime::Thread::enter(&*thread, vibe_runtime::cache::save_boot_image) }
            .map_err(|problem| fail(Some(problem)))?;
        host::exit(0);
    }
    Ok(thread)
}

/// # Safety
/// The structure describes its options truly, and a hook's has the function that its name says.
unsafe fn read_options(arguments: &InitArgs) -> (Vec<&[u8]>, Hooks) {
    let (mut texts, mut hooks) = (Vec::new(), Hooks::NONE);
    // SAFETY: the caller's promise.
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
    (texts, hooks)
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
        shutdown::shut_down(env);
    }
    host::vacate();
    JNI_OK
}

unsafe fn has_java_frames(env: *const ThreadData) -> bool {
    // SAFETY: the caller's thread is attached, and only it changes its frames.
    unsafe { (*env).walk() }.next().is_some()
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
        if has_java_frames(env) {
            return JNI_ERR;
        }
        thread::detach(env);
    }
    JNI_OK
}

unsafe extern "C" fn get_env(_: *const JavaVm, env: *mut *const ThreadData, version: i32) -> i32 {
    let current = ThreadData::current();
    let status = if current.is_null() || host::is_over() {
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
