//! Ending a VM so that the process can go on, and can create another.
//!
//! The VM's own daemon threads are unwound by an exception that no handler sees. A thread that is in native code
//! cannot be, nor can a host's, and while one remains so does the VM: only [`dismantle`] frees it.

use std::fs::File;
use std::iter::successors;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{ClassRef, Handle, Thread, ThreadData, Vm, jdk, thread};

/// How long threads get to come back from native code.
const PATIENCE: Duration = Duration::from_millis(200);

/// `DestroyJavaVM`: waits for the other user threads, runs the shutdown hooks and stops the daemons.
///
/// # Safety
/// `current` is the calling thread's, which is in native code with no Java frames. It is not used afterwards.
pub unsafe fn shut_down(current: *const ThreadData) {
    // SAFETY: the caller's promise.
    unsafe {
        Thread::enter(&*current, |t| {
            t.clear_exception();
            t.vm().threads.await_non_daemons(t);
            // Without the class there are no hooks, and the JDK itself ignores what they throw.
            if jdk::Shutdown.loaded(t.vm()).is_some() {
                let _ = t.scope(|t| jdk::Shutdown.call(t, "shutdown", "()V", &[]).map(drop));
            }
        });
        stop(&*current);
    }
}

/// Stops all other threads, and detaches this one.
///
/// # Safety
/// As for [`shut_down`].
pub(crate) unsafe fn stop(current: &ThreadData) {
    // SAFETY: the caller's promise.
    unsafe {
        Thread::enter(current, |t| {
            let vm = t.vm();
            t.clear_exception();
            vm.tiers.report_at_exit(vm);
            crate::cache::save(t);
            vm.foreign.shut_down();
            if vm.is_launched() {
                // The process is about to end, which frees everything sooner.
                return vm.threads.freeze_others(t);
            }
            vm.threads.end_others(t);
            vm.signals.close();
            vm.collector.wake_reference_handler();
            vm.tiers.queue.wake_all();
            if vm.threads.await_ended(t, PATIENCE) {
                t.scope(release_resources);
                t.scope(close_spare_socket);
            }
        });
    }
    thread::forget(current);
}

/// Runs the JDK's own cleaners, which close files and free native memory. One that fails keeps its resource.
fn release_resources(t: &mut Thread) {
    let mut cleanables = common_cleanables(t).unwrap_or_default();
    // These close a bare descriptor. Whatever owns it goes first, or would close it a second time.
    let is_bare = |class: ClassRef| matches!(class.name(), b"java/io/FileCleanable" | b"java/net/SocketCleanable");
    cleanables.sort_by_key(|cleanable| is_bare(cleanable.class(t)));
    let first = jdk::BufferCleaner.loaded(t.vm()).and_then(|class| jdk::BufferCleaner::first.get(t, t.mirror(class)));
    let buffers: Vec<_> = successors(first, |&buffer| jdk::BufferCleaner::next.get(t, buffer)).collect();
    for (class, objects) in [(jdk::PhantomCleanable, cleanables), (jdk::BufferCleaner, buffers)] {
        for object in objects {
            let _ = class.call(t, "clean", "()V", &[object.into()]);
            t.clear_exception();
        }
    }
}

/// libnio opens a socket when it is loaded, and tells only by copying it onto a descriptor that is to be closed.
fn close_spare_socket(t: &mut Thread) -> Option<()> {
    jdk::UnixDispatcher.loaded(t.vm()).filter(|class| class.is_initialized())?;
    let copy = File::open("/dev/null").ok()?;
    let descriptor = jdk::FileDescriptor.construct(t, "(I)V", &[copy.as_raw_fd().into()]).ok()?;
    jdk::UnixDispatcher.call(t, "preClose0", "(Ljava/io/FileDescriptor;)V", &[descriptor.into()]).ok()?;
    vibe_os::close_duplicates(copy);
    Some(())
}

fn common_cleanables<'s>(t: &Thread<'s>) -> Option<Vec<Handle<'s>>> {
    let factory = t.mirror(jdk::CleanerFactory.loaded(t.vm())?);
    let path = [
        &jdk::CleanerFactory::commonCleaner,
        &jdk::Cleaner::r#impl,
        &jdk::CleanerImpl::activeList,
        &jdk::CleanableList::head,
    ];
    let head = path.into_iter().try_fold(factory, |object, field| field.get(t, object));
    let arrays = successors(head, |&node| jdk::CleanableNode::next.get(t, node))
        .filter_map(|node| jdk::CleanableNode::arr.get(t, node));
    Some(arrays.flat_map(|array| (0..array.length(t)).filter_map(move |index| array.element(t, index))).collect())
}

/// Why a VM that has been shut down stands in the way of another.
pub enum Obstacle {
    /// The VM is given back, to be tried again.
    Thread(Arc<Vm>, String),
    /// Nothing will change this.
    Library(String),
}

/// Frees a VM that has been shut down, and unloads the libraries that it loaded.
pub fn dismantle(mut vm: Arc<Vm>) -> Result<(), Obstacle> {
    if let Some(reason) = vm.threads.describe_survivor() {
        return Err(Obstacle::Thread(vm, reason));
    }
    // A thread that has left the list still has a few instructions to run before it lets go.
    let deadline = Instant::now() + PATIENCE;
    let owned = loop {
        match Arc::try_unwrap(vm) {
            Ok(owned) => break owned,
            Err(shared) if Instant::now() > deadline => {
                return Err(Obstacle::Thread(shared, "it is still in use".into()));
            }
            Err(shared) => vm = shared,
        }
        std::thread::yield_now();
    };
    let Vm { libraries, signals, .. } = { owned };
    drop(signals);
    libraries.unload_all().map_err(Obstacle::Library)
}
