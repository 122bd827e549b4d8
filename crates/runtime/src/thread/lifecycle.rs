//! Starting, attaching and ending threads.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use vibe_contract::object::Ref;
use vibe_contract::thread::SAFE;

use super::stack::RESERVE_BYTES;
use super::{CURRENT, Status, ThreadData};
use crate::{Handle, Thread, Throws, Value, Vm, exception, gc, jdk};

const NORMAL_PRIORITY: i32 = 5;

impl ThreadData {
    fn become_current(&self) {
        CURRENT.set(self);
        self.record.errno_address.store(vibe_os::errno_address(), Ordering::Relaxed);
        self.native_id.store(vibe_os::thread_id() as u64, Ordering::Relaxed);
        self.claim_stack();
        self.resume();
        self.record.state.store(SAFE, Ordering::Release);
    }

    fn bind(&self, t: &Thread, object: Handle) {
        self.record.current_thread.set(object.get(t).to_ref());
        self.record.carrier_thread.set(object.get(t).to_ref());
        jdk::Thread::eetop.set(t, object, self.id() as i64);
    }
}

/// Makes the calling thread known to the VM, in native state and as yet without a Java object.
pub(crate) fn adopt_current(vm: &Arc<Vm>, is_daemon: bool) -> Arc<ThreadData> {
    let thread = Arc::new(ThreadData::new(vm, is_daemon));
    vm.threads.add(thread.clone());
    thread.become_current();
    thread
}

/// Gives an adopted thread its `java.lang.Thread`, whose constructor expects to be running on it already.
pub(crate) fn bind_new_object(t: &mut Thread, group: Option<Handle>, name: Option<Handle>) -> Throws<()> {
    let object = jdk::Thread.allocate(t)?;
    t.bind(t, object);
    let descriptor = match name {
        Some(_) => "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V",
        None => "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V",
    };
    jdk::Thread.call(t, "<init>", descriptor, &[object.into(), group.into(), name.into()])?;
    let holder = jdk::Thread::holder.get(t, object).expect("a platform thread");
    jdk::FieldHolder::daemon.set(t, holder, t.is_daemon);
    jdk::FieldHolder::priority.set(t, holder, NORMAL_PRIORITY);
    t.set_status(Status::Runnable);
    Ok(())
}

/// What a native thread asks for when it attaches.
#[derive(Default)]
pub struct Attachment<'a> {
    /// In modified UTF-8.
    pub name: Option<&'a [u8]>,
    /// A global JNI reference to a `ThreadGroup`, or 0 for the main group.
    pub group: usize,
    pub is_daemon: bool,
}

/// Attaches the calling thread, and leaves it in native state.
///
/// # Safety
/// The thread is not attached, and the attachment's group is what it says.
pub unsafe fn attach(vm: &Arc<Vm>, attachment: Attachment) -> Option<*const ThreadData> {
    let thread = adopt_current(vm, attachment.is_daemon);
    let bind = |t: &mut Thread| {
        // SAFETY: the caller's promise.
        let group =
            unsafe { Handle::from_jni(t, attachment.group) }.or_else(|| t.root_ref(vm.collector.main_group.get()));
        let name = attachment.name.map(|name| t.new_string_from_mutf8(name)).transpose()?;
        bind_new_object(t, group, name)
    };
    // SAFETY: adoption left this thread in native state.
    if unsafe { Thread::enter(&thread, |t| t.scope(bind)) }.is_ok() {
        return Some(Arc::as_ptr(&thread));
    }
    forget(&thread);
    None
}

/// Ends the calling thread's Java life: reports a pending exception, releases its monitors and wakes its joiners.
///
/// # Safety
/// `thread` is the calling thread's, which is in native code with no Java frames. It is not used afterwards.
pub unsafe fn detach(thread: *const ThreadData) {
    // SAFETY: the caller's promise; the list's reference keeps the record until we hold one.
    let thread = unsafe {
        Arc::increment_strong_count(thread);
        Arc::from_raw(thread)
    };
    if thread.vm.threads.is_over() && !thread.is_started_by_vm {
        CURRENT.set(std::ptr::null());
        return drop(thread.vm.threads.remove(&thread));
    }
    // SAFETY: the caller's promise.
    unsafe { Thread::enter(&thread, |t| t.scope(finish)) };
    forget(&thread);
}

/// Takes the calling thread, which is in native state, off the list.
pub(crate) fn forget(thread: &ThreadData) {
    thread.return_from_native();
    thread.vm.heap.retire(&thread.record.tlab);
    CURRENT.set(std::ptr::null());
    thread.vm.threads.remove(thread);
}

fn finish(t: &mut Thread) {
    let Some(object) = t.object() else { return };
    if let Some(exception) = t.pending_exception().filter(|_| !t.is_ending()) {
        t.clear_exception();
        let arguments = [object.into(), exception.into()];
        if let Err(thrown) = jdk::Thread.call(t, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V", &arguments) {
            let class = t.catch(thrown).class(t);
            t.vm().print_error(format_args!(
                "\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{}\"\n",
                t.name()
            ));
        }
    }
    // As in HotSpot, a failure to tidy up must not keep the thread from ending.
    let _ = jdk::Thread.call(t, "exit", "()V", &[object.into()]);
    t.clear_exception();
    t.release_all_monitors();
    let _ = t.synchronized_if(Some(object), |t| {
        t.set_status(Status::Terminated);
        jdk::Thread::eetop.set(t, object, 0);
        t.notify(object, true)
    });
    t.record.current_thread.set(Ref::NULL);
    t.record.carrier_thread.set(Ref::NULL);
}

/// `Thread.start0`.
pub fn start(t: &mut Thread, object: Handle) -> Throws<()> {
    spawn(t, object, |t| {
        let object = t.object().expect("bound before it starts");
        jdk::Thread.call(t, "run", "()V", &[object.into()]).map(drop)
    })
}

/// Starts a daemon in the system thread group that runs VM code.
pub fn spawn_system_thread(t: &mut Thread, name: &str, body: fn(&mut Thread) -> Throws<()>) -> Throws<()> {
    let group = t.root_ref(t.vm().collector.system_group.get());
    let arguments = [group.into(), Value::NULL, t.new_string(name)?.into(), 0i64.into(), false.into()];
    let object =
        jdk::Thread.construct(t, "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;Ljava/lang/String;JZ)V", &arguments)?;
    jdk::FieldHolder::daemon.set(t, jdk::Thread::holder.get(t, object).expect("a platform thread"), true);
    spawn(t, object, body)
}

/// Starts a thread that runs VM code alone, and of which Java code knows nothing.
pub(crate) fn spawn_worker(
    vm: &Arc<Vm>,
    name: &'static str,
    stack_bytes: usize,
    body: fn(&mut Thread),
) -> std::io::Result<()> {
    let thread = Arc::new(ThreadData { is_started_by_vm: true, ..ThreadData::new(vm, true) });
    vm.threads.add(thread.clone());
    let child = thread.clone();
    let run = move || {
        child.become_current();
        vibe_os::set_thread_name(name);
        // SAFETY: the record is this thread's now, and it is in native state with no frames.
        unsafe { Thread::enter(&child, body) };
        forget(&child);
    };
    vibe_os::spawn_thread(stack_bytes, Box::new(run)).inspect_err(|_| _ = vm.threads.remove(&thread))
}

fn spawn(t: &mut Thread, object: Handle, body: fn(&mut Thread) -> Throws<()>) -> Throws<()> {
    let (vm, holder) = (t.vm(), jdk::Thread::holder.get(t, object));
    let holder = holder.filter(|_| jdk::Thread::eetop.get(t, object) == 0);
    let holder = holder.ok_or_else(|| t.throw_plain(jdk::IllegalThreadStateException))?;
    let asked = usize::try_from(jdk::FieldHolder::stackSize.get(t, holder)).unwrap_or(0);
    let stack_bytes =
        if asked == 0 { vm.options.thread_stack } else { asked.max(RESERVE_BYTES) }.saturating_add(RESERVE_BYTES);

    let thread = Arc::new(ThreadData {
        is_started_by_vm: true,
        ..ThreadData::new(t.shared_vm(), jdk::FieldHolder::daemon.get(t, holder))
    });
    thread.bind(t, object);
    thread.set_status_in(t, Status::Runnable);
    vm.threads.add(thread.clone());
    let child = thread.clone();
    let run = move || {
        child.become_current();
        // SAFETY: the record is this thread's now, and it is in native state with no frames.
        unsafe {
            // An exception stays pending, for `detach` to report.
            let _ = Thread::enter(&child, |t| {
                vibe_os::set_thread_name(&t.scope(|t| t.name()));
                t.scope(body)
            });
            detach(Arc::as_ptr(&child));
        }
    };
    vibe_os::spawn_thread(stack_bytes, Box::new(run)).map_err(|_| {
        thread.set_status_in(t, Status::New);
        jdk::Thread::eetop.set(t, object, 0);
        vm.threads.remove(&thread);
        gc::throw_out_of_memory(
            t,
            "unable to create native thread: possibly out of memory or process/resource limits reached",
        )
    })
}

impl Thread<'_> {
    /// Prints and clears a pending exception, as JNI's `ExceptionDescribe` does.
    pub fn describe_exception(&mut self) {
        let Some(exception) = self.pending_exception().filter(|_| !self.is_ending()) else { return };
        self.clear_exception();
        self.vm().print_error(format_args!("Exception in thread \"{}\" ", self.name()));
        exception::print_stack_trace(self, exception);
    }
}
