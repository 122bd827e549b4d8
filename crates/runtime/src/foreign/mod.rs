//! The Foreign Function API: the machine code behind down-calls and up-calls.

mod signature;
mod upcall;

use std::sync::OnceLock;

use hashbrown::HashMap;
use parking_lot::Mutex;
use vibe_baseline::Target;
use vibe_baseline::foreign::{self, Signature};
use vibe_os::ExitHook;

pub use signature::signature;
pub use upcall::{free_upcall, make_upcall};

use crate::Vm;

#[derive(Default)]
pub struct Foreign {
    /// The size of each down-call stub, by its address.
    downcalls: Mutex<HashMap<usize, usize>>,
    /// By the address that C calls.
    upcalls: Mutex<HashMap<usize, Box<upcall::Upcall>>>,
    /// These stay, one for each signature, so that an up-call may free its own function pointer.
    upcall_stubs: Mutex<HashMap<Signature, usize>>,
    /// Detaches the threads that an up-call attached.
    thread_exit: OnceLock<Option<ExitHook>>,
}

impl Foreign {
    /// Lets the threads that up-calls attached end without entering a VM that has stopped.
    pub(crate) fn shut_down(&self) {
        if let Some(hook) = self.thread_exit.get_or_init(|| None) {
            hook.cancel();
        }
    }
}

/// The address of a new stub, unless there is no memory for it.
pub fn make_downcall(vm: &Vm, signature: &Signature, has_transition: bool) -> Option<usize> {
    let code = foreign::downcall_stub(Target::HOST, signature, has_transition);
    let address = vm.compiler.space.install(&code).ok()?;
    vm.foreign.downcalls.lock().insert(address, code.len());
    Some(address)
}

/// Tells whether there was such a stub. Its `NativeEntryPoint` is dead, so no thread is in it.
pub fn free_downcall(vm: &Vm, address: usize) -> bool {
    let size = vm.foreign.downcalls.lock().remove(&address);
    size.inspect(|&size| vm.compiler.space.free(address, size)).is_some()
}
