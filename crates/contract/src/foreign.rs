//! Up-calls: how C code reaches a method handle of the Foreign Function API.

use crate::thread::ThreadRecord;

/// What a function pointer made for an up-call passes on to the stub for its signature.
#[repr(C)]
pub struct UpcallRecord {
    /// Gives the calling thread, attached and running.
    pub enter: extern "C" fn(&UpcallRecord) -> *const ThreadRecord,
    /// Takes the thread back to native code. The record may be gone by then, freed by the call itself.
    pub leave: extern "C" fn(&ThreadRecord),
    /// The address of the [`RefSlot`](crate::object::RefSlot) that holds the method handle.
    pub target: usize,
}
