//! `Unsafe`'s raw memory. Java code answers for every address and size that it passes.

use std::ffi::c_void;

use vibe_classfile::VmAnnotations;

use crate::glue::Env;
use crate::prelude::*;

pub unsafe extern "C" fn allocate(_: Env, _unsafe: usize, bytes: usize) -> *mut c_void {
    // SAFETY: any size may be asked for.
    unsafe { libc::malloc(bytes) }
}

pub unsafe extern "C" fn reallocate(_: Env, _unsafe: usize, block: *mut c_void, bytes: usize) -> *mut c_void {
    // SAFETY: Java's promise.
    unsafe { libc::realloc(block, bytes) }
}

pub unsafe extern "C" fn free(_: Env, _unsafe: usize, block: *mut c_void) {
    // SAFETY: Java's promise.
    unsafe { libc::free(block) }
}

/// An offset in a primitive array, or an address if there is none. Valid until the next safepoint.
fn locate(t: &Thread, base: Option<Handle>, offset: usize) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(base.map_or(0, |base| base.get(t).address()).wrapping_add(offset))
}

#[entry]
fn fill(t: &mut Thread, _unsafe: usize, base: Option<Handle>, offset: usize, bytes: usize, value: u8) -> Throws<()> {
    let target = locate(t, base, offset);
    // SAFETY: Java's promise.
    unsafe { t.access_mapped(|| target.write_bytes(value, bytes)) }
}

#[entry]
fn copy(
    t: &mut Thread,
    _unsafe: usize,
    source: Option<Handle>,
    from: usize,
    target: Option<Handle>,
    to: usize,
    bytes: usize,
) -> Throws<()> {
    let (source, target) = (locate(t, source, from), locate(t, target, to));
    // SAFETY: Java's promise.
    unsafe { t.access_mapped(|| target.copy_from(source, bytes)) }
}

#[entry]
fn copy_swapping(
    t: &mut Thread,
    _unsafe: usize,
    source: Option<Handle>,
    from: usize,
    target: Option<Handle>,
    to: usize,
    bytes: usize,
    element_bytes: usize,
) -> Throws<()> {
    let (source, target) = (locate(t, source, from), locate(t, target, to));
    let reverse = match element_bytes {
        2 => reverse_each::<2>,
        4 => reverse_each::<4>,
        _ => reverse_each::<8>,
    };
    // SAFETY: Java's promise.
    unsafe {
        t.access_mapped(|| {
            target.copy_from(source, bytes);
            reverse(std::slice::from_raw_parts_mut(target, bytes));
        })
    }
}

fn reverse_each<const N: usize>(bytes: &mut [u8]) {
    bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|element| element.reverse());
}

/// The object whose full address is stored at `address`.
#[entry]
fn object_at<'s>(t: &mut Thread<'s>, _unsafe: usize, address: *const usize) -> Option<Handle<'s>> {
    // SAFETY: Java's promise.
    t.root_ref(vibe_contract::object::Ref::from_address(unsafe { address.read_unaligned() }))
}

#[entry]
fn load_average(t: &mut Thread, _unsafe: usize, averages: Handle, count: i32) -> i32 {
    let mut samples = [0.0; 3];
    // SAFETY: there is room for as many as are asked for.
    let count = unsafe { libc::getloadavg(samples.as_mut_ptr(), count.min(3)) };
    averages.get(t).set_elements(0, &samples[..count.max(0) as usize]);
    count
}

/// The session is already marked closed, so no new access starts. This waits for those under way.
#[entry]
fn close_scope(t: &mut Thread, _access: usize, session: Handle) {
    let is_in_use = |t: &Thread, world: &vibe_runtime::thread::World| {
        vibe_runtime::tiers::divert_scoped_accesses(world);
        // At any depth, since an access may be linking or initialising a class half way.
        let frames = world.threads.iter().flat_map(|thread| world.frames(thread));
        frames
            .filter(|frame| frame.method.annotations.contains(VmAnnotations::SCOPED))
            .any(|frame| frame.holds(session.get(t).to_ref()))
    };
    while t.vm().threads.stop_the_world(t, is_in_use) {
        t.blocked(std::thread::yield_now);
    }
}
