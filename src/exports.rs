//! The exported symbols, generated from `jvm_exports.def`.
//!
//! Each is a jump to the Rust function of the same name: only symbols defined in assembly take our version.

use crate::host::*;
use crate::invocation::*;
use crate::jio::*;
use crate::jvm::*;
use crate::prelude::*;

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp {}"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b {}"
    };
}

macro_rules! export {
    ($name:ident) => {
        std::arch::global_asm!(
            ".text",
            ".balign 4",
            concat!(".globl ", stringify!($name)),
            concat!(".type ", stringify!($name), ", %function"),
            concat!(stringify!($name), ":"),
            jump!(),
            sym $name,
        );
    };
}

/// An entry point that does not exist yet. It takes no arguments and returns zero, which suits any signature.
macro_rules! unsupported {
    ($name:ident) => {
        #[entry(no_env)]
        fn $name(t: &mut Thread) -> Throws<i64> {
            Err(t.throw(jdk::UnsupportedOperationException, concat!(stringify!($name), " is not supported by VibeJVM")))
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/exports.rs"));
