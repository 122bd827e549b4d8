//! The methods that the compiler knows by name. Their code is in `compiler::intrinsics`.

use std::mem::offset_of;

use vibe_classfile::bytecode::InvokeKind;
use vibe_classfile::{Kind, MemberRef, RomMethod, descriptor};
use vibe_contract::routine::Routine;
use vibe_contract::thread::ThreadRecord;
use vibe_masm::{BinaryOp, Fence, Ordering, UnaryOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    Inline(Inline),
    /// Handles the common case, and leaves the rest to the real native method.
    Shortcut(Shortcut),
    /// Only ever the body of a method, whose frame stands for the C function in stack walks.
    LinkToNative,
    /// Tried at the method's entry, when its class is initialised. The method's own code does what it refuses.
    Routine(Routine),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortcut {
    IdentityHash,
    ArrayCopy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inline {
    InitializeObject,
    GetClass,
    /// The reference at this offset in the thread's record.
    ThreadField(u16),
    /// Does nothing with a reference, which keeps it live up to here.
    KeepAlive,
    SpinWait,
    Reinterpret(Kind, Kind),
    Unary(UnaryOp, Kind),
    Binary(BinaryOp, Kind),
    GetUtf16,
    PutUtf16,
    Fence(Fence),
    Access(Access, Kind),
    InvokeBasic,
    LinkToStatic,
    LinkToSpecial,
    LinkToSelected,
}

/// What a method of `Unsafe` does at a base and an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Get { acquires: bool },
    Put(Ordering),
    CompareAndSet,
    CompareAndExchange,
    GetAndAdd,
    GetAndSet,
}

/// Which calls may be replaced. For others, linking must have its say.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Calls {
    /// Those of any class: only the JDK can define a class in `java.*`.
    Any(InvokeKind),
    Boot(InvokeKind),
    /// The method can be overridden, or needs a frame.
    None,
}

#[inline]
pub fn of_call(kind: InvokeKind, method: &MemberRef, is_boot: bool) -> Option<Intrinsic> {
    let (intrinsic, calls) = find(method.class, method.name, method.descriptor)?;
    (!method.is_interface && (calls == Calls::Any(kind) || is_boot && calls == Calls::Boot(kind))).then_some(intrinsic)
}

pub fn of_body(method: RomMethod, is_boot: bool) -> Option<Intrinsic> {
    let class = method.class().name();
    if is_boot && let Some(routine) = Routine::of_method(class, method.name(), method.descriptor()) {
        return Some(Intrinsic::Routine(routine));
    }
    let (intrinsic, _) = find(class, method.name(), method.descriptor())?;
    // As they are declared, the signature-polymorphic methods only stand for those with real descriptors.
    let is_placeholder = method.descriptor() == b"([Ljava/lang/Object;)Ljava/lang/Object;";
    (!is_placeholder && (is_boot || class.starts_with(b"java/"))).then_some(intrinsic)
}

/// Whether the JDK links a call of this method to an invoker for the call's descriptor (JVMS 2.9.3).
pub fn has_invoker(method: &MemberRef) -> bool {
    const ACCESS_MODES: &str = "get set getVolatile setVolatile getAcquire setRelease getOpaque setOpaque \
        compareAndSet compareAndExchange compareAndExchangeAcquire compareAndExchangeRelease weakCompareAndSetPlain \
        weakCompareAndSet weakCompareAndSetAcquire weakCompareAndSetRelease getAndSet getAndSetAcquire \
        getAndSetRelease getAndAdd getAndAddAcquire getAndAddRelease getAndBitwiseOr getAndBitwiseOrAcquire \
        getAndBitwiseOrRelease getAndBitwiseAnd getAndBitwiseAndAcquire getAndBitwiseAndRelease getAndBitwiseXor \
        getAndBitwiseXorAcquire getAndBitwiseXorRelease";
    match method.class {
        b"java/lang/invoke/MethodHandle" => matches!(method.name, b"invoke" | b"invokeExact"),
        b"java/lang/invoke/VarHandle" => ACCESS_MODES.split(' ').any(|mode| mode.as_bytes() == method.name),
        _ => false,
    }
}

fn find(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<(Intrinsic, Calls)> {
    use Inline::*;
    use InvokeKind::{Special, Static, Virtual};
    let (public, internal) = (Calls::Any(Static), Calls::Boot(Static));
    let thread_field = |offset: usize| ThreadField(offset as u16);
    if class == b"jdk/internal/misc/Unsafe" {
        return Some((Intrinsic::Inline(of_unsafe(name, descriptor)?), Calls::Boot(Virtual)));
    }
    let (inline, calls) = match (class.strip_prefix(b"java/lang/")?, name, descriptor) {
        (b"Object", b"hashCode", b"()I") => return Some((Intrinsic::Shortcut(Shortcut::IdentityHash), Calls::None)),
        (b"System", b"identityHashCode", b"(Ljava/lang/Object;)I") => {
            return Some((Intrinsic::Shortcut(Shortcut::IdentityHash), public));
        }
        (b"System", b"arraycopy", b"(Ljava/lang/Object;ILjava/lang/Object;II)V") => {
            return Some((Intrinsic::Shortcut(Shortcut::ArrayCopy), public));
        }
        (b"Object", b"<init>", b"()V") => (InitializeObject, Calls::Any(Special)),
        (b"Object", b"getClass", b"()Ljava/lang/Class;") => (GetClass, Calls::Any(Virtual)),
        (b"Thread", b"currentThread", b"()Ljava/lang/Thread;") => {
            (thread_field(offset_of!(ThreadRecord, current_thread)), public)
        }
        (b"Thread", b"currentCarrierThread", b"()Ljava/lang/Thread;") => {
            (thread_field(offset_of!(ThreadRecord, carrier_thread)), internal)
        }
        (b"Thread", b"scopedValueCache", b"()[Ljava/lang/Object;") => {
            (thread_field(offset_of!(ThreadRecord, scoped_value_cache)), internal)
        }
        (b"Thread", b"ensureMaterializedForStackWalk", b"(Ljava/lang/Object;)V") => (KeepAlive, internal),
        (b"Thread", b"onSpinWait", b"()V") => (SpinWait, public),
        (b"ref/Reference", b"reachabilityFence", b"(Ljava/lang/Object;)V") => (KeepAlive, public),
        (b"Float", b"floatToRawIntBits", b"(F)I") => (Reinterpret(Kind::Float, Kind::Int), public),
        (b"Float", b"intBitsToFloat", b"(I)F") => (Reinterpret(Kind::Int, Kind::Float), public),
        (b"Double", b"doubleToRawLongBits", b"(D)J") => (Reinterpret(Kind::Double, Kind::Long), public),
        (b"Double", b"longBitsToDouble", b"(J)D") => (Reinterpret(Kind::Long, Kind::Double), public),
        (b"Math" | b"StrictMath", ..) => (of_math(name, descriptor)?, public),
        (b"Integer", _, [b'(', b'I', ..]) | (b"Long", _, [b'(', b'J', ..]) => (of_integer(name, descriptor)?, public),
        (b"StringUTF16", b"getChar", b"([BI)C") => (GetUtf16, internal),
        (b"StringUTF16", b"putChar", b"([BII)V") => (PutUtf16, internal),
        (b"invoke/MethodHandle", b"invokeBasic", _) => (InvokeBasic, Calls::Boot(Virtual)),
        (b"invoke/MethodHandle", b"linkToNative", _) => return Some((Intrinsic::LinkToNative, Calls::None)),
        (b"invoke/MethodHandle", b"linkToStatic", _) => (LinkToStatic, internal),
        (b"invoke/MethodHandle", b"linkToSpecial", _) => (LinkToSpecial, internal),
        (b"invoke/MethodHandle", b"linkToVirtual" | b"linkToInterface", _) => (LinkToSelected, internal),
        _ => return None,
    };
    Some((Intrinsic::Inline(inline), calls))
}

fn of_math(name: &[u8], descriptor: &[u8]) -> Option<Inline> {
    let kind = descriptor::return_kind(descriptor)?;
    Some(match (name, descriptor) {
        (b"sqrt", b"(D)D") => Inline::Unary(UnaryOp::Sqrt, kind),
        (b"abs", b"(I)I" | b"(J)J" | b"(F)F" | b"(D)D") => Inline::Unary(UnaryOp::Abs, kind),
        (b"min", b"(II)I" | b"(JJ)J") => Inline::Binary(BinaryOp::Min, kind),
        (b"max", b"(II)I" | b"(JJ)J") => Inline::Binary(BinaryOp::Max, kind),
        (b"multiplyHigh", b"(JJ)J") => Inline::Binary(BinaryOp::MulHigh, kind),
        (b"unsignedMultiplyHigh", b"(JJ)J") => Inline::Binary(BinaryOp::UnsignedMulHigh, kind),
        _ => return None,
    })
}

fn of_integer(name: &[u8], descriptor: &[u8]) -> Option<Inline> {
    let kind = descriptor::parameter_kinds(descriptor).next()?;
    Some(match (name, descriptor) {
        (b"numberOfLeadingZeros", b"(I)I" | b"(J)I") => Inline::Unary(UnaryOp::LeadingZeros, kind),
        (b"numberOfTrailingZeros", b"(I)I" | b"(J)I") => Inline::Unary(UnaryOp::TrailingZeros, kind),
        (b"bitCount", b"(I)I" | b"(J)I") => Inline::Unary(UnaryOp::BitCount, kind),
        (b"reverseBytes", b"(I)I" | b"(J)J") => Inline::Unary(UnaryOp::ReverseBytes, kind),
        (b"rotateLeft", b"(II)I" | b"(JI)J") => Inline::Binary(BinaryOp::RotateLeft, kind),
        (b"rotateRight", b"(II)I" | b"(JI)J") => Inline::Binary(BinaryOp::RotateRight, kind),
        (b"min" | b"max", _) => return of_math(name, descriptor),
        _ => return None,
    })
}

/// The accessors are named by an operation, a type and an ordering, as in `getIntAcquire`.
fn of_unsafe(name: &[u8], descriptor: &[u8]) -> Option<Inline> {
    const TYPES: [&str; 9] = ["Boolean", "Byte", "Char", "Short", "Int", "Long", "Float", "Double", "Reference"];
    match (name, descriptor) {
        (b"loadFence", b"()V") => return Some(Inline::Fence(Fence::Acquire)),
        (b"storeFence", b"()V") => return Some(Inline::Fence(Fence::Release)),
        (b"storeStoreFence", b"()V") => return Some(Inline::Fence(Fence::StoreStore)),
        (b"fullFence", b"()V") => return Some(Inline::Fence(Fence::Full)),
        _ if !descriptor.starts_with(b"(Ljava/lang/Object;J") => return None,
        _ => {}
    }
    let operands = descriptor::parameter_kinds(descriptor).skip(2);
    let kind = operands.clone().next().or(descriptor::return_kind(descriptor))?;
    let (operation, ordering) = str::from_utf8(name).ok()?.split_once(TYPES[kind as usize])?;
    let is_atomic = matches!(kind, Kind::Int | Kind::Long | Kind::Reference);
    let access = match (operation, ordering, operands.count()) {
        ("get", "" | "Unaligned", 0) => Access::Get { acquires: false },
        ("get", "Opaque" | "Acquire" | "Volatile", 0) => Access::Get { acquires: true },
        ("put", "" | "Unaligned" | "Opaque", 1) => Access::Put(Ordering::Plain),
        ("put", "Release", 1) => Access::Put(Ordering::Release),
        ("put", "Volatile", 1) => Access::Put(Ordering::Volatile),
        ("compareAndSet" | "weakCompareAndSet", _, 2) if is_atomic => Access::CompareAndSet,
        ("compareAndExchange", _, 2) if is_atomic => Access::CompareAndExchange,
        ("getAndAdd", _, 1) if is_atomic => Access::GetAndAdd,
        ("getAndSet", _, 1) if is_atomic => Access::GetAndSet,
        _ => return None,
    };
    Some(Inline::Access(access, kind))
}
