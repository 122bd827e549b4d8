//! The JDK's classes and fields that the VM knows by name.
//!
//! `jdk::Thread` is a class and `jdk::Thread::name` one of its fields. Both are looked up on first use,
//! and a field that the JDK lacks stops the VM with its name.
#![allow(non_snake_case, non_upper_case_globals)]

mod access;

pub use access::{KnownClass, KnownField, Object, WellKnown};

macro_rules! well_known {
    ($($class:ident = $name:literal $({ $($field:ident: $type:ty),* $(,)? })?;)*) => {
        enum ClassIndex { $($class,)* Count }

        const CLASS_COUNT: usize = ClassIndex::Count as usize;
        $(
            pub const $class: KnownClass = KnownClass::new(ClassIndex::$class as u8, $name);
            $(pub mod $class {
                #[allow(unused_imports)]
                use super::{KnownField, Object};

                #[allow(non_camel_case_types)]
                enum FieldIndex { $($field,)* }

                $(pub const $field: KnownField<$type> =
                    KnownField::new(super::$class, FieldIndex::$field as u8, stringify!($field));)*
            })?
        )*
    };
}

// Fields named `vm…` are injected: see `class::layout`.
well_known! {
    JavaObject = "java/lang/Object";
    Cloneable = "java/lang/Cloneable";
    Serializable = "java/io/Serializable";
    Class = "java/lang/Class" {
        name: Object, module: Object, classLoader: Object, classData: Object, signers: Object, modifiers: u16,
        primitive: bool, componentType: Object, protectionDomain: Object, vmConstants: Object, vmArray: Object,
    };
    String = "java/lang/String" { value: Object, coder: i8, COMPACT_STRINGS: bool };
    System = "java/lang/System" { bootLayer: Object };
    ModuleBootstrap = "jdk/internal/module/ModuleBootstrap";
    ArchivedBootLayer = "jdk/internal/module/ArchivedBootLayer" { archivedBootLayer: Object };
    ArchivedClassLoaders = "jdk/internal/loader/ArchivedClassLoaders" { archivedClassLoaders: Object };
    BuiltinClassLoader = "jdk/internal/loader/BuiltinClassLoader";
    VersionProps = "java/lang/VersionProps";
    Signal = "jdk/internal/misc/Signal";
    NativeLibraries = "jdk/internal/loader/NativeLibraries";
    MemoryManagerMXBean = "java/lang/management/MemoryManagerMXBean";
    MemoryPoolMXBean = "java/lang/management/MemoryPoolMXBean";
    MemoryUsage = "java/lang/management/MemoryUsage";
    FileDescriptor = "java/io/FileDescriptor";
    UnixDispatcher = "sun/nio/ch/UnixDispatcher";
    Buffer = "java/nio/Buffer" { address: i64, capacity: i32 };
    DirectBuffer = "sun/nio/ch/DirectBuffer";
    DirectByteBuffer = "java/nio/DirectByteBuffer";
    Shutdown = "java/lang/Shutdown";
    ClassLoader = "java/lang/ClassLoader" {
        parent: Object, name: Object, nameAndId: Object, unnamedModule: Object, parallelLockMap: Object,
        vmLoader: i64, vmKeptAlive: Object,
    };
    Module = "java/lang/Module" { name: Object, loader: Object, vmModule: i64 };
    UnsafeConstants = "jdk/internal/misc/UnsafeConstants" {
        ADDRESS_SIZE0: i32, PAGE_SIZE: i32, BIG_ENDIAN: bool, UNALIGNED_ACCESS: bool,
    };

    Thread = "java/lang/Thread" {
        eetop: i64, tid: i64, name: Object, interrupted: bool, holder: Object, parkBlocker: Object,
        scopedValueBindings: Object, contextClassLoader: Object,
    };
    FieldHolder = "java/lang/Thread$FieldHolder" {
        group: Object, stackSize: i64, priority: i32, daemon: bool, threadStatus: i32,
    };
    BaseVirtualThread = "java/lang/BaseVirtualThread";
    ThreadGroup = "java/lang/ThreadGroup";

    Reference = "java/lang/ref/Reference";
    SoftReference = "java/lang/ref/SoftReference" { clock: i64 };
    Cleaner = "java/lang/ref/Cleaner" { r#impl: Object };
    CleanerFactory = "jdk/internal/ref/CleanerFactory" { commonCleaner: Object };
    CleanerImpl = "jdk/internal/ref/CleanerImpl" { activeList: Object };
    CleanableList = "jdk/internal/ref/CleanerImpl$CleanableList" { head: Object };
    CleanableNode = "jdk/internal/ref/CleanerImpl$CleanableList$Node" { arr: Object, next: Object };
    PhantomCleanable = "jdk/internal/ref/PhantomCleanable";
    BufferCleaner = "jdk/internal/ref/Cleaner" { first: Object, next: Object };
    Finalizer = "java/lang/ref/Finalizer";

    Boolean = "java/lang/Boolean";
    Byte = "java/lang/Byte";
    Character = "java/lang/Character";
    Short = "java/lang/Short";
    Integer = "java/lang/Integer";
    Long = "java/lang/Long";
    Float = "java/lang/Float";
    Double = "java/lang/Double";

    Method = "java/lang/reflect/Method" {
        clazz: Object, slot: i32, name: Object, returnType: Object, parameterTypes: Object, exceptionTypes: Object,
        modifiers: i32, signature: Object, annotations: Object, parameterAnnotations: Object,
        annotationDefault: Object,
    };
    Constructor = "java/lang/reflect/Constructor" {
        clazz: Object, slot: i32, parameterTypes: Object, exceptionTypes: Object, modifiers: i32, signature: Object,
        annotations: Object, parameterAnnotations: Object,
    };
    Field = "java/lang/reflect/Field" {
        clazz: Object, slot: i32, name: Object, r#type: Object, modifiers: i32, trustedFinal: bool,
        signature: Object, annotations: Object,
    };
    Parameter = "java/lang/reflect/Parameter" { name: Object, modifiers: i32, executable: Object, index: i32 };
    RecordComponent = "java/lang/reflect/RecordComponent" {
        clazz: Object, name: Object, r#type: Object, accessor: Object, signature: Object, annotations: Object,
        typeAnnotations: Object,
    };
    ConstantPool = "jdk/internal/reflect/ConstantPool" { constantPoolOop: Object };
    AssertionStatusDirectives = "java/lang/AssertionStatusDirectives" {
        classes: Object, classEnabled: Object, packages: Object, packageEnabled: Object, deflt: bool,
    };

    StackTraceElement = "java/lang/StackTraceElement" {
        declaringClassObject: Object, classLoaderName: Object, moduleName: Object, moduleVersion: Object,
        declaringClass: Object, methodName: Object, fileName: Object, lineNumber: i32,
    };
    StackWalker = "java/lang/StackWalker";
    AbstractStackWalker = "java/lang/StackStreamFactory$AbstractStackWalker";
    ClassFrameInfo = "java/lang/ClassFrameInfo" { classOrMemberName: Object, flags: i32 };
    StackFrameInfo = "java/lang/StackFrameInfo" { name: Object, r#type: Object, bci: i32 };
    LiveStackFrameInfo = "java/lang/LiveStackFrameInfo" { monitors: Object, locals: Object, mode: i32 };
    ThreadSnapshot = "jdk/internal/vm/ThreadSnapshot" {
        name: Object, threadStatus: i32, stackTrace: Object, locks: Object, blockerTypeOrdinal: i32,
        blockerObject: Object, parkBlockerOwner: Object,
    };
    ThreadLock = "jdk/internal/vm/ThreadSnapshot$ThreadLock" { depth: i32, obj: Object };
    AbstractOwnableSynchronizer = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        exclusiveOwnerThread: Object,
    };

    MethodHandle = "java/lang/invoke/MethodHandle" { r#type: Object };
    MethodHandleNatives = "java/lang/invoke/MethodHandleNatives";
    MethodType = "java/lang/invoke/MethodType" { rtype: Object, ptypes: Object };
    MemberName = "java/lang/invoke/MemberName" {
        clazz: Object, name: Object, r#type: Object, flags: i32, vmTarget: i64, vmSelector: i64,
    };
    ResolvedMethodName = "java/lang/invoke/ResolvedMethodName" { vmholder: Object, vmTarget: i64 };
    CallSite = "java/lang/invoke/CallSite" { target: Object };
    VMStorage = "jdk/internal/foreign/abi/VMStorage" { r#type: i8, segmentMaskOrSize: i16, indexOrOffset: i32 };
    CallRegs = "jdk/internal/foreign/abi/UpcallLinker$CallRegs" { argRegs: Object, retRegs: Object };

    Throwable = "java/lang/Throwable" {
        backtrace: Object, detailMessage: Object, cause: Object, stackTrace: Object, depth: i32,
    };
    Error = "java/lang/Error";
    AbstractMethodError = "java/lang/AbstractMethodError";
    BootstrapMethodError = "java/lang/BootstrapMethodError";
    ClassCircularityError = "java/lang/ClassCircularityError";
    ClassFormatError = "java/lang/ClassFormatError";
    ExceptionInInitializerError = "java/lang/ExceptionInInitializerError";
    IllegalAccessError = "java/lang/IllegalAccessError";
    IncompatibleClassChangeError = "java/lang/IncompatibleClassChangeError";
    InstantiationError = "java/lang/InstantiationError";
    InternalError = "java/lang/InternalError";
    LinkageError = "java/lang/LinkageError";
    NoClassDefFoundError = "java/lang/NoClassDefFoundError";
    NoSuchFieldError = "java/lang/NoSuchFieldError";
    NoSuchMethodError = "java/lang/NoSuchMethodError";
    OutOfMemoryError = "java/lang/OutOfMemoryError";
    StackOverflowError = "java/lang/StackOverflowError";
    UnsatisfiedLinkError = "java/lang/UnsatisfiedLinkError";
    UnsupportedClassVersionError = "java/lang/UnsupportedClassVersionError";
    VerifyError = "java/lang/VerifyError";
    VirtualMachineError = "java/lang/VirtualMachineError";
    ArithmeticException = "java/lang/ArithmeticException";
    ArrayIndexOutOfBoundsException = "java/lang/ArrayIndexOutOfBoundsException";
    ArrayStoreException = "java/lang/ArrayStoreException";
    ClassCastException = "java/lang/ClassCastException";
    ClassNotFoundException = "java/lang/ClassNotFoundException";
    CloneNotSupportedException = "java/lang/CloneNotSupportedException";
    IllegalAccessException = "java/lang/IllegalAccessException";
    IllegalArgumentException = "java/lang/IllegalArgumentException";
    IllegalMonitorStateException = "java/lang/IllegalMonitorStateException";
    IllegalStateException = "java/lang/IllegalStateException";
    IllegalThreadStateException = "java/lang/IllegalThreadStateException";
    IndexOutOfBoundsException = "java/lang/IndexOutOfBoundsException";
    InstantiationException = "java/lang/InstantiationException";
    InterruptedException = "java/lang/InterruptedException";
    InvocationTargetException = "java/lang/reflect/InvocationTargetException";
    NegativeArraySizeException = "java/lang/NegativeArraySizeException";
    NullPointerException = "java/lang/NullPointerException";
    RuntimeException = "java/lang/RuntimeException";
    SecurityException = "java/lang/SecurityException";
    StringIndexOutOfBoundsException = "java/lang/StringIndexOutOfBoundsException";
    UnsupportedOperationException = "java/lang/UnsupportedOperationException";
}
