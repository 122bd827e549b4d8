//! The C boundary of the VM: the invocation API, JNI, the `JVM_*` entry points and the VM's own natives.
//!
//! Each function here converts its arguments and delegates to `vibe_runtime`.

mod crash;
mod exports;
mod glue;
mod home;
mod host;
mod invocation;
mod jio;
mod jni;
mod jvm;
mod natives;

mod prelude {
    pub use std::ffi::{CStr, c_char};

    pub use vibe_macros::entry;
    pub use vibe_runtime::{ClassRef, FieldRef, Handle, Kind, LoaderRef, MethodRef, Thread, Throws, Value, jdk};
}
