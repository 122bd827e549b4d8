//! The table of routines, and those of them that need the runtime: the common cases of hot native methods.

use std::mem::offset_of;
use std::sync::atomic::{Ordering, fence};

use vibe_contract::class::Shape;
use vibe_contract::jdk::REFERENCE_REFERENT;
use vibe_contract::object::{ARRAY_LENGTH_OFFSET, HEADER_BYTES, Header, Ref, WORD_SHIFT, array_words};
use vibe_contract::thread::ThreadRecord;
use vibe_macros::routine;
use vibe_routines::glue::{Caller, Parameter, Unused};
use vibe_routines::{Table, addresses};

use crate::{ClassRef, Raw, Thread, ThreadData, jdk};

/// Longer arrays are left to the native method, which knows the limit.
const LONGEST_ARRAY: usize = 1 << 24;

pub(super) fn table() -> Table {
    macro_rules! own_addresses {
        (library $others:tt runtime { $($rows:tt)* }) => {
            addresses!($($rows)*)
        };
    }
    // SAFETY: a thread's data begins with its record.
    unsafe { Table::new(&vibe_contract::with_routines!(own_addresses), offset_of!(ThreadData, fault_guard)) }
}

impl Parameter for Raw<'_> {
    type C = Ref;

    #[inline(always)]
    fn is_null(object: Ref) -> bool {
        object.is_null()
    }

    #[inline(always)]
    unsafe fn from_c(thread: &ThreadRecord, object: Ref) -> Self {
        // SAFETY: the caller has ruled out null.
        unsafe { Raw::decode(thread.heap_base, object).unwrap_unchecked() }
    }
}

impl Parameter for ClassRef {
    type C = Ref;

    #[inline(always)]
    fn is_null(mirror: Ref) -> bool {
        mirror.is_null()
    }

    #[inline(always)]
    unsafe fn from_c(thread: &ThreadRecord, mirror: Ref) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Raw::from_c(thread, mirror) }.mirrored()
    }
}

/// Routines take it by shared reference, and so reach no safepoint.
#[inline(always)]
fn running(thread: Caller<'_>) -> Thread<'_> {
    // SAFETY: compiled code runs on its own thread, and any `Thread` further up the stack is lent to a call.
    unsafe { Thread::assume_running(ThreadData::of(thread.record())) }
}

/// `None` if the heap must be collected first.
#[inline(always)]
fn allocate(t: &Thread, class: ClassRef, words: usize, fill: impl FnOnce(Raw)) -> Option<Ref> {
    let object = t.vm().heap.allocate(&t.record.tlab, class.header, words)?;
    fill(t.raw(object)?);
    fence(Ordering::Release);
    Some(object)
}

#[routine]
fn clone(object: Raw) -> Option<Ref> {
    let (t, class) = (&running(thread), object.class());
    let words = match class.record.shape {
        Shape::Array(kind) => array_words(kind, object.length()),
        Shape::Instance
            if !class.header.has(Header::FINALIZABLE) && class.is_subtype_of(jdk::Cloneable.loaded(t.vm())?) =>
        {
            class.record.instance_words as usize
        }
        _ => return None,
    };
    // The copy is young, so it needs no cards.
    let bytes = (words << WORD_SHIFT) - HEADER_BYTES;
    allocate(t, class, words, |copy| copy.copy_from(HEADER_BYTES, object, HEADER_BYTES, bytes, false))
}

#[routine]
fn allocate_instance(_: Unused, class: ClassRef) -> Option<Ref> {
    let is_ready = class.is_instantiable() && class.is_initialized() && class.record.shape != Shape::Mirror;
    is_ready.then(|| allocate(&running(thread), class, class.record.instance_words as usize, |_| ()))?
}

#[routine]
fn new_array(component: ClassRef, length: i32) -> Option<Ref> {
    let class = component.existing_array_class()?;
    let count = usize::try_from(length).ok().filter(|&count| count <= LONGEST_ARRAY)?;
    let words = array_words(class.element_kind()?, count);
    allocate(&running(thread), class, words, |array| array.write(ARRAY_LENGTH_OFFSET, length))
}

#[routine]
fn array_length(array: Raw) -> Option<i32> {
    array.class().is_array().then(|| array.length() as i32)
}

#[routine]
fn is_instance(class: ClassRef, object: Ref) -> Option<bool> {
    Some(running(thread).raw(object).is_some_and(|object| object.class().is_subtype_of(class)))
}

#[routine]
fn is_assignable_from(class: ClassRef, other: ClassRef) -> bool {
    other.is_subtype_of(class)
}

#[routine]
fn superclass(class: ClassRef) -> Ref {
    class.super_class.filter(|_| !class.is_interface()).map_or(Ref::NULL, |parent| parent.record.mirror.get())
}

#[routine]
fn is_hidden(class: ClassRef) -> bool {
    class.is_hidden()
}

#[routine]
fn access_flags(class: ClassRef) -> Option<i32> {
    (!class.is_array()).then(|| class.flags.bits().into())
}

#[routine]
fn referent(reference: Raw) -> Ref {
    reference.reference(REFERENCE_REFERENT).map_or(Ref::NULL, Raw::to_ref)
}

#[routine]
fn refers_to(reference: Raw, object: Ref) -> Option<bool> {
    Some(reference.reference(REFERENCE_REFERENT).map_or(Ref::NULL, Raw::to_ref) == object)
}

#[routine]
fn clear_referent(reference: Raw) {
    reference.set_reference(REFERENCE_REFERENT, None);
}

/// Without a monitor nobody waits, and the lock stack tells all.
#[routine]
fn holds_lock(object: Raw) -> Option<bool> {
    let is_held = running(thread).has_on_lock_stack(object.to_ref());
    (is_held || !object.header().has(Header::INFLATED)).then_some(is_held)
}

#[routine]
fn notify(object: Raw) -> Option<()> {
    running(thread).has_on_lock_stack(object.to_ref()).then_some(())
}

#[routine]
fn nano_time() -> u64 {
    vibe_os::monotonic_nanos() as u64
}

#[routine]
fn current_time_millis() -> u64 {
    std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}
