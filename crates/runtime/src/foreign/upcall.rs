//! Function pointers that call a method handle, from whatever thread C calls them on.

use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Arc, Weak};

use hashbrown::hash_map::Entry;
use vibe_baseline::Target;
use vibe_baseline::foreign::{self, Signature};
use vibe_contract::foreign::UpcallRecord;
use vibe_contract::object::{Ref, RefSlot};
use vibe_contract::thread::{RUNNING, SAFE, ThreadRecord};
use vibe_os::ExitHook;

use crate::meta::Meta;
use crate::thread::{self, Attachment};
use crate::{Handle, Thread, ThreadData, Vm};

#[repr(C)]
pub(super) struct Upcall {
    record: UpcallRecord,
    vm: Weak<Vm>,
    target: Meta<RefSlot>,
    code_bytes: usize,
}

/// A C function that calls `target`, unless there is no memory for it.
pub fn make_upcall(t: &Thread, target: Handle, signature: Signature) -> Option<usize> {
    let (vm, space) = (t.vm(), &t.vm().compiler.space);
    let stub = match vm.foreign.upcall_stubs.lock().entry(signature) {
        Entry::Occupied(known) => *known.get(),
        Entry::Vacant(new) => {
            let address = space.install(&foreign::upcall_stub(Target::HOST, new.key())).ok()?;
            *new.insert(address)
        }
    };
    let target = vm.globals.add(target.get(t));
    let record = UpcallRecord { enter, leave, target: target.address() };
    let mut upcall = Box::new(Upcall { record, vm: Arc::downgrade(t.shared_vm()), target, code_bytes: 0 });
    let code = foreign::upcall_entry(Target::HOST, stub, (&raw const *upcall).expose_provenance());
    upcall.code_bytes = code.len();
    let address = space.install(&code).inspect_err(|_| vm.globals.remove(target)).ok()?;
    vm.foreign.upcalls.lock().insert(address, upcall);
    Some(address)
}

/// Tells whether there was such a function.
pub fn free_upcall(t: &Thread, address: usize) -> bool {
    let vm = t.vm();
    let Some(upcall) = vm.foreign.upcalls.lock().remove(&address) else { return false };
    vm.globals.remove(upcall.target);
    vm.compiler.space.free(address, upcall.code_bytes);
    true
}

extern "C" fn enter(record: &UpcallRecord) -> *const ThreadRecord {
    let current = ThreadData::current();
    // SAFETY: an attached thread's record stays valid.
    let thread = unsafe { &*if current.is_null() { attach(record) } else { current } };
    assert!(
        thread.record.state.load(Relaxed) != RUNNING,
        "wrong thread state for upcall: a function that was linked as critical must not call Java"
    );
    thread.return_from_native();
    // As in HotSpot, what JNI calls left pending is dropped.
    thread.record.pending_exception.set(Ref::NULL);
    // SAFETY: this is the thread itself, and it is running.
    unsafe { thread.suspend_exit() };
    &thread.record
}

extern "C" fn leave(record: &ThreadRecord) {
    let thread = ThreadData::of(record);
    // SAFETY: the stub calls this on the thread that it entered with, which is still running.
    unsafe { thread.restore_exit() };
    if !record.pending_exception.get().is_null() {
        // SAFETY: as above; any `Thread` further up the stack is lent to a call.
        give_up(&mut unsafe { Thread::assume_running(thread) });
    }
    record.state.store(SAFE, Release);
}

/// The JDK ends the process over an exception from the target. One that gets past it has nowhere to go either.
#[cold]
fn give_up(t: &mut Thread) -> ! {
    t.with_grace(Thread::describe_exception);
    panic!("Unrecoverable uncaught exception encountered in an upcall");
}

/// Makes the calling thread a daemon of the VM until it ends.
#[cold]
fn attach(record: &UpcallRecord) -> *const ThreadData {
    // SAFETY: every record is the first field of an `Upcall`, whose address is exposed.
    let upcall = unsafe { &*std::ptr::with_exposed_provenance::<Upcall>(std::ptr::from_ref(record).addr()) };
    let vm = upcall.vm.upgrade().expect("the VM owns its up-calls");
    // SAFETY: the thread is not attached, and names no group.
    let thread = unsafe { thread::attach(&vm, Attachment { is_daemon: true, ..Attachment::default() }) };
    let thread = thread.expect("a native thread could not be attached for an upcall");
    let new_hook = || Some(ExitHook::new(detach).expect("no thread-specific key is left to detach threads with"));
    if let Some(hook) = vm.foreign.thread_exit.get_or_init(new_hook) {
        hook.arm();
    }
    thread
}

fn detach() {
    let current = ThreadData::current();
    // The thread may have detached through JNI.
    if !current.is_null() {
        // SAFETY: the thread is ending, so it is in native code and has left all its Java frames.
        unsafe { thread::detach(current) };
    }
}
