//! Fields of JDK classes that compiled code or the collector reads.
//!
//! Field layout puts each at the offset given here, so neither needs a loaded class to find it.

/// `java.lang.Class`, injected: the address of the class's record. Primitive types have one too.
pub const MIRROR_CLASS: usize = 8;
/// `java.lang.Class`, injected: this mirror's size in words, static fields included (`u32`).
pub const MIRROR_WORDS: usize = 16;
/// `java.lang.Class`, injected: how many static references follow its instance fields (`u32`).
/// They start at `instance_words` of `java.lang.Class`.
pub const MIRROR_STATIC_REFERENCES: usize = 20;

/// The fields of `java.lang.ref.Reference`.
pub const REFERENCE_REFERENT: usize = 8;
pub const REFERENCE_QUEUE: usize = 12;
pub const REFERENCE_NEXT: usize = 16;
pub const REFERENCE_DISCOVERED: usize = 20;
/// `java.lang.ref.SoftReference.timestamp`.
pub const SOFT_REFERENCE_TIMESTAMP: usize = 24;

/// `java.lang.invoke.MethodHandle.form`.
pub const METHOD_HANDLE_FORM: usize = 8;
/// `java.lang.invoke.LambdaForm.vmentry`.
pub const LAMBDA_FORM_ENTRY: usize = 8;
/// `java.lang.invoke.MemberName`, injected: the address of the method's record, or a field's offset.
pub const MEMBER_NAME_TARGET: usize = 8;
/// `java.lang.invoke.MemberName`, injected: the address of the selector of a method with a receiver.
pub const MEMBER_NAME_SELECTOR: usize = 16;
/// `jdk.internal.foreign.abi.NativeEntryPoint.downcallStubAddress`.
pub const DOWNCALL_STUB: usize = 8;
/// `jdk.internal.vm.vector.VectorSupport.VectorPayload.payload`.
pub const VECTOR_PAYLOAD: usize = 8;
