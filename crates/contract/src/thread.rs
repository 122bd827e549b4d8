//! The part of a thread that compiled code reads and writes.

use std::sync::atomic::{AtomicU32, AtomicUsize};

use crate::method::MethodRecord;
use crate::object::{Ref, RefSlot};
use crate::trap::Resume;

/// The thread runs Java or VM code, and the collector must wait for it to poll.
pub const RUNNING: u32 = 0;
/// The thread is in native code or blocked. It touches no object, and its stack can be walked.
pub const SAFE: u32 = 1;

pub const LOCK_STACK_CAPACITY: usize = 16;

/// A `jobject` is the address of a [`RefSlot`] plus a tag in these bits, or 0 for null. Compiled code
/// passes untagged addresses of frame slots, and masks the tag off a result.
pub const HANDLE_TAG_MASK: usize = 3;

/// Its address is also the thread's `JNIEnv*`.
#[repr(C)]
pub struct ThreadRecord {
    pub jni_functions: AtomicUsize,
    /// Method entries, back edges and returns from native code compare the stack pointer with this,
    /// unsigned. It is `overflow_limit`, or `usize::MAX` to ask the thread to stop.
    pub stack_limit: AtomicUsize,
    pub tlab: Tlab,
    /// The frame pointer of the trap or native method by which the thread last left Java code.
    pub exit_frame: AtomicUsize,
    /// [`RUNNING`] or [`SAFE`]. Becoming safe is a release store. Becoming running is a plain store
    /// and then an acquiring load of `stack_limit`: whoever stops threads pays for the fence between them.
    pub state: AtomicU32,
    pub pending_exception: RefSlot,
    /// Local handles in use, and the first that the running native method owns. Around a native call,
    /// code saves the floor and raises it to the count, then drops the count to it and restores it.
    pub handle_count: AtomicU32,
    pub handle_floor: AtomicU32,
    pub current_thread: RefSlot,
    pub carrier_thread: RefSlot,
    pub scoped_value_cache: RefSlot,
    /// How many entries of `lock_stack` are in use.
    pub lock_depth: AtomicU32,
    pub entries: Entries,
    pub replacement: Replacement,
    /// Under stress, how many guards and polls optimised code passes before it next deoptimises.
    pub guards_left: AtomicU32,
    pub overflow_limit: AtomicUsize,
    pub heap_base: usize,
    /// Where the C library keeps this thread's `errno`.
    pub errno_address: AtomicUsize,
    /// Always null, so that code may look at the top two entries of a lock stack that has fewer.
    pub below_lock_stack: [Ref; 2],
    /// The objects that this thread has locked without a monitor, oldest first.
    ///
    /// To lock with room left: if the object is on top, push it again; else change its header from
    /// neither locked nor inflated to locked, and push it. To unlock the top object: if it is also next
    /// to the top, pop it; else change its header from locked and not inflated to neither, and pop it.
    /// All else is left to a trap. Another thread may inflate a locked object, but never edits this stack.
    pub lock_stack: [RefSlot; LOCK_STACK_CAPACITY],
}

/// The baseline frames that deoptimisation puts in the place of an optimised one.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Replacement {
    /// The address and the size of what goes right below the frame pointer.
    pub image: AtomicUsize,
    pub bytes: AtomicUsize,
    /// Where the innermost frame goes on, with the bits of a call's result.
    pub frame: AtomicUsize,
    pub pc: AtomicUsize,
    pub result: AtomicUsize,
}

/// A thread-local allocation buffer, in words from the heap base, so the cursor is the next reference.
///
/// `cursor..end` is zeroed. Code may advance the cursor up to `limit`, which is `end` unless every
/// allocation is to reach the runtime.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Tlab {
    pub cursor: AtomicUsize,
    pub limit: AtomicUsize,
    pub end: AtomicUsize,
}

/// What compiled code calls other than methods. Each thread has a copy, so code holds no addresses.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Entries {
    pub stubs: Stubs,
    /// Called by the trap stub once it has set `exit_frame`.
    pub handle_trap: extern "C" fn(&ThreadRecord) -> Resume,
    /// Compiles a method and returns its entry. Like all below, it is no safepoint and cannot throw.
    pub compile: extern "C" fn(&ThreadRecord, &MethodRecord) -> usize,
    /// Called when a thread back from native code finds itself below its limit, with `exit_frame`
    /// untouched: waits out any collection. The result of the native call is decoded afterwards.
    pub return_from_native: extern "C" fn(&ThreadRecord),
    /// `System.arraycopy`. Returns false, with nothing done, for what the native method must handle.
    pub array_copy: extern "C" fn(&ThreadRecord, Ref, i32, Ref, i32, i32) -> bool,
    /// `drem`; exact for `frem` too.
    pub remainder: extern "C" fn(f64, f64) -> f64,
    /// The address of a table with the function of each [`Routine`](crate::routine::Routine).
    pub routines: usize,
}

/// The addresses of the generated routines that compiled code shares.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Stubs {
    pub trap: usize,
    /// Likewise for optimised code, which has more registers to save.
    pub optimized_trap: usize,
    /// Takes the place of a return address into optimised code that must not go on. It traps, with a return address
    /// of `after_diverted_return`.
    pub diverted_return: usize,
    pub after_diverted_return: usize,
    /// Resumed at with the frame pointer of optimised code, whose frame it replaces by the thread's `replacement`.
    pub replace_frame: usize,
    /// Adds a class to an instruction's profile.
    pub note_class: usize,
    /// Looks a class up in a [`ClassMap`](crate::class::ClassMap), by a convention of the compiler's own.
    pub find_class_entry: usize,
    /// Likewise for the map of a [`SelectorRecord`](crate::method::SelectorRecord), after its sole target.
    pub find_method: usize,
    /// The first `entry` of every method.
    pub compile_then_enter: usize,
    /// An [`EnterJava`].
    pub enter_java: usize,
}

impl Stubs {
    /// Makes addresses of offsets.
    pub fn placed_at(self, base: usize) -> Stubs {
        Stubs {
            trap: base + self.trap,
            optimized_trap: base + self.optimized_trap,
            diverted_return: base + self.diverted_return,
            after_diverted_return: base + self.after_diverted_return,
            replace_frame: base + self.replace_frame,
            note_class: base + self.note_class,
            find_class_entry: base + self.find_class_entry,
            find_method: base + self.find_method,
            compile_then_enter: base + self.compile_then_enter,
            enter_java: base + self.enter_java,
        }
    }
}

/// Calls a method from Rust, in an entry frame. If it throws, the exception is left pending.
pub type EnterJava = unsafe extern "C" fn(&ThreadRecord, &MethodRecord, &mut Arguments);

/// Arguments as the calling convention places them. The result comes back in the first register of its kind.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Arguments {
    pub general: [u64; GENERAL_ARGUMENTS],
    pub floating: [u64; FLOATING_ARGUMENTS],
    /// The address and number of the 8-byte arguments that found no register, in order.
    pub stack: usize,
    pub stack_count: usize,
}

/// How many arguments of each kind go in registers, on both CPUs.
pub const GENERAL_ARGUMENTS: usize = 6;
pub const FLOATING_ARGUMENTS: usize = 8;
