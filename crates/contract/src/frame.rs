//! Stack frames. Offsets are in bytes from the frame pointer, and the same on both CPUs.

use crate::trap::SavedRegisters;

pub const CALLER_FRAME: i32 = 0;
pub const RETURN_ADDRESS: i32 = 8;
/// The address of the running method's record, or one of the markers below.
pub const METHOD: i32 = -8;
/// A copy of the record's `sites`.
pub const SITES: i32 = -16;
/// In optimised code, which has no sites: the true return address of a call that has been diverted to
/// [`Stubs::diverted_return`](crate::thread::Stubs).
pub const DIVERTED_RETURN: i32 = SITES;
/// The object that a synchronized method has locked. Other methods may use the slot otherwise.
pub const LOCKED_OBJECT: i32 = -24;

/// The stub through which Rust called Java. The Java frames beyond it are known to its caller.
pub const ENTRY_MARKER: usize = 1;
/// The trap stub, whose caller is the code that trapped.
pub const TRAP_MARKER: usize = 2;
/// Where a trap frame holds its [`SavedRegisters`].
pub const SAVED_REGISTERS: i32 = -16 - size_of::<SavedRegisters>() as i32;

/// Code may use this much stack below the limit before it checks.
pub const UNCHECKED_STACK_BYTES: usize = 4096;
