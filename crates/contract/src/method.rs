//! The part of a method that compiled code reads, and the calling convention.
//!
//! A call passes the callee's [`MethodRecord`] in a register and jumps to its `entry`. Arguments, the
//! receiver first, go in general and floating registers and then in 8-byte slots at the stack pointer,
//! which the caller owns: a callee ignores extra trailing arguments. Only the thread, the heap base and
//! the frame pointer survive a call. A reference is a zero-extended [`Ref`](crate::object::Ref), and
//! a value narrower than `int` is extended to one.

use std::sync::atomic::AtomicUsize;

/// Log 2 of the alignment that lets a record's address share a word with a class id.
pub const METHOD_ALIGNMENT_SHIFT: u32 = 6;

/// Whatever embeds a record puts it first, and is aligned by [`METHOD_ALIGNMENT_SHIFT`].
#[derive(Debug)]
#[repr(C)]
pub struct MethodRecord {
    /// The machine code: at first a stub that has the method compiled.
    pub entry: AtomicUsize,
    /// The address of the words behind the method's [`Site`](crate::site::Site)s; set before `entry` is.
    pub sites: AtomicUsize,
    /// The address of the declaring class's [`ClassRecord`](crate::class::ClassRecord).
    pub class: usize,
    /// The C function behind a native method, or 0 until it is linked.
    pub native: AtomicUsize,
}

/// A resolved method that is called on a receiver (JVMS 5.4.6).
#[derive(Debug)]
#[repr(C)]
pub struct SelectorRecord {
    /// A [`ClassMap`](crate::class::ClassMap) from receiver classes to the methods selected so far.
    pub targets: AtomicUsize,
    /// The address of the [`MethodRecord`] that every receiver selects, or 0 if that depends on its class.
    pub sole_target: usize,
}
