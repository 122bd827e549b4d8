//! The exported symbols, generated from `jvm_exports.def`.

use crate::host::*;
use crate::invocation::*;
use crate::jio::*;
use crate::jvm::*;
use crate::prelude::*;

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
