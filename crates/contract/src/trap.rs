//! Traps: the one way in which compiled code asks the runtime for help.
//!
//! A trap is a bare call of one stub, which saves the registers and calls
//! [`Entries::handle_trap`](crate::thread::Entries::handle_trap). The return address tells the runtime
//! what is wanted. Every trap is a safepoint and may throw; otherwise the code goes on after the call
//! with all its registers as they were, but for `result`, and references that the collector moved.

use crate::site::{ArrayType, PlacedSite};

/// A general register, by its hardware number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Register(pub u8);

/// The registers of the code that trapped, by hardware number. Only those that it may use are filled.
#[repr(C)]
pub struct SavedRegisters {
    pub general: [u64; 32],
    pub floating: [u64; 32],
}

/// Operands that are references are reported to the collector by the safepoint only if the code
/// needs them afterwards; the runtime roots them itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    /// The stack pointer was below the thread's limit: a request to stop, or an overflow.
    Poll,
    /// The method has been called, or has gone round its loops, many more times. At a loop, it may go on in
    /// optimised code.
    Hot,
    /// A frame is too large for what is left of the stack. Never returns, like all down to `Rethrow`.
    StackOverflow,
    NullPointer,
    ArrayIndex {
        array: Register,
        index: Register,
    },
    DivideByZero,
    /// The access by `Unsafe` that ends here has faulted. The code has no call for it: the signal handler makes one.
    MemoryFault,
    AbstractMethod,
    /// The bytecode is not fit to compile, which only unverified code can be.
    InvalidCode,
    /// `athrow` of a reference that is not null.
    Throw {
        exception: Register,
    },
    /// Throws the exception that a native method left pending.
    Rethrow,
    /// Gives the word of a one-word site.
    Resolve {
        site: PlacedSite,
        result: Register,
    },
    /// Gives the record of the method to call. The receiver may be null: linking errors come first.
    Dispatch {
        site: PlacedSite,
        receiver: Register,
        result: Register,
    },
    /// Likewise for `linkToVirtual` and `linkToInterface`, from the address of a selector.
    Select {
        selector: Register,
        receiver: Register,
        result: Register,
    },
    /// Gives 1 or 0 for an object that is not null.
    InstanceOf {
        site: PlacedSite,
        object: Register,
        result: Register,
    },
    /// Returns only if the object, which is not null, passes.
    CheckCast {
        site: PlacedSite,
        object: Register,
    },
    /// Returns only if the value, which is not null, may be stored in the array.
    CheckStore {
        array: Register,
        value: Register,
    },
    New {
        site: PlacedSite,
        result: Register,
    },
    /// The length may be negative.
    NewArray {
        array: ArrayType,
        length: Register,
        result: Register,
    },
    /// The outermost length is in the frame at offset `lengths`, and each next one 8 bytes lower.
    NewMultiArray {
        index: u16,
        dimensions: u8,
        lengths: i32,
        result: Register,
    },
    /// The object is not null.
    MonitorEnter {
        object: Register,
    },
    MonitorExit {
        object: Register,
    },
    RegisterFinalizer {
        object: Register,
    },
    /// Gives the C function behind the running native method.
    LinkNative {
        result: Register,
    },
}

/// Where a trap goes on. Returned in two registers by the C convention of both CPUs.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Resume {
    /// An exception handler, or the return address into an entry frame; 0 to return from the trap.
    ///
    /// The exception is pending on the thread. The code at `pc` relies on no register but the pinned
    /// ones and the frame pointer, from which it sets the stack pointer. A handler takes the exception.
    pub pc: usize,
    pub frame: usize,
}
