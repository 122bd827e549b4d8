//! The C boundary of the VM: the invocation API, JNI and the `JVM_*` entry points.
