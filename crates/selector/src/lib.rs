//! Stands in a JDK as its VM. It loads VibeJVM if the options have `-XX:+UseVibe`, and HotSpot otherwise.
#![allow(non_snake_case)]

mod choice;

use std::ffi::{CStr, c_char, c_void};

use vibe_options::vibe_switches;

use crate::choice::{function, load};

include!(concat!(env!("OUT_DIR"), "/exports.rs"));

const JNI_OK: i32 = 0;
const JNI_ERR: i32 = -1;
const JNI_VERSION_1_1: i32 = 0x1_0001;
const JNI_VERSION_1_2: i32 = 0x1_0002;
const JNI_VERSION_24: i32 = 0x18_0000;

/// HotSpot's default, so that its main thread is as it was without us.
const STACK_KILOBYTES: i32 = match (cfg!(target_os = "macos"), cfg!(target_arch = "aarch64")) {
    (true, _) => 2048,
    (false, true) => 2040,
    (false, false) => 1024,
};

#[repr(C)]
struct InitArgs {
    version: i32,
    option_count: i32,
    options: *const VmOption,
    ignore_unrecognized: u8,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct VmOption {
    text: *const c_char,
    extra: *const c_void,
}

/// The start of the structure of JNI 1.1, in which the launcher asks for the default stack size.
#[repr(C)]
struct OldInitArgs {
    version: i32,
    properties: usize,
    check_source: i32,
    native_stack_size: i32,
    java_stack_size: i32,
}

/// This is asked before any option is known, so neither VM can answer.
unsafe extern "C" fn JNI_GetDefaultJavaVMInitArgs(arguments: *mut OldInitArgs) -> i32 {
    // SAFETY: every version of the structure starts with its version.
    unsafe {
        let version = (*arguments).version;
        if version == JNI_VERSION_1_1 {
            (*arguments).version = JNI_VERSION_1_2;
            (*arguments).java_stack_size = STACK_KILOBYTES << 10;
        }
        if (JNI_VERSION_1_2..=JNI_VERSION_24).contains(&version) { JNI_OK } else { JNI_ERR }
    }
}

unsafe extern "C" fn JNI_CreateJavaVM(vm: *mut c_void, env: *mut c_void, arguments: *const InitArgs) -> i32 {
    type Create = unsafe extern "C" fn(*mut c_void, *mut c_void, *const InitArgs) -> i32;
    // SAFETY: the caller passes valid pointers, as the specification requires. The VM's function has our type.
    unsafe {
        // The structure of JNI 1.1 has no options. HotSpot will refuse it.
        let count = if (*arguments).version >= JNI_VERSION_1_2 { (*arguments).option_count } else { 0 };
        let mut options: Vec<_> = (0..count).map(|index| *(*arguments).options.add(index as usize)).collect();
        let text = |option: &VmOption| CStr::from_ptr(option.text).to_bytes();
        let switches = vibe_switches(&options.iter().map(text).collect::<Vec<_>>());
        let wants_vibe = switches.last() == Some(&true);
        if !load(wants_vibe) {
            return JNI_ERR;
        }
        let Some(create) = function::<Create>(c"JNI_CreateJavaVM") else { return JNI_ERR };
        if wants_vibe || switches.is_empty() {
            return create(vm, env, arguments);
        }

        // HotSpot does not know the switch, and reads the environment and option files for itself.
        options.retain(|option| !matches!(text(option), b"-XX:+UseVibe" | b"-XX:-UseVibe"));
        if count as usize - options.len() < switches.len() {
            options.push(VmOption { text: c"-XX:+IgnoreUnrecognizedVMOptions".as_ptr(), extra: std::ptr::null() });
        }
        create(vm, env, &InitArgs { option_count: options.len() as i32, options: options.as_ptr(), ..*arguments })
    }
}

unsafe extern "C" fn JNI_GetCreatedJavaVMs(vms: *mut c_void, capacity: i32, count: *mut i32) -> i32 {
    // SAFETY: the VM's function has our type, and the count is null or writable.
    unsafe {
        if let Some(get) = function::<unsafe extern "C" fn(*mut c_void, i32, *mut i32) -> i32>(c"JNI_GetCreatedJavaVMs")
        {
            return get(vms, capacity, count);
        }
        if let Some(count) = count.as_mut() {
            *count = 0;
        }
    }
    JNI_OK
}

/// The answer of one of the functions of `vibejvm.h`, or null until VibeJVM has been chosen.
fn ask(name: &CStr) -> *const c_char {
    // SAFETY: each of them has this type.
    unsafe { function::<extern "C" fn() -> *const c_char>(name) }.map_or(std::ptr::null(), |answer| answer())
}

extern "C" fn VibeJVM_GetVersion() -> *const c_char {
    ask(c"VibeJVM_GetVersion")
}

extern "C" fn VibeJVM_GetLastError() -> *const c_char {
    ask(c"VibeJVM_GetLastError")
}

/// The name marks this file as the selector.
extern "C" fn VibeJVM_IsSelector() {}
