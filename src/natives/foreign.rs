//! The natives of the Foreign Function API's linker. A stub's address is 0 if there is no memory for it.

use vibe_runtime::foreign;

use crate::prelude::*;

/// The places of the parameters tell whether there is a buffer for the result or for `errno`.
#[entry]
fn make_downcall(
    t: &mut Thread,
    _class: usize,
    method_type: Handle,
    _abi: usize,
    parameters: Handle,
    results: Handle,
    _needs_result_buffer: bool,
    _captured_state: i32,
    has_transition: bool,
) -> usize {
    let signature = foreign::signature(t, method_type, parameters, results);
    foreign::make_downcall(t.vm(), &signature, has_transition).unwrap_or(0)
}

#[entry]
fn free_downcall(t: &mut Thread, _class: usize, address: usize) -> bool {
    foreign::free_downcall(t.vm(), address)
}

#[entry]
fn make_upcall(t: &mut Thread, _class: usize, target: Handle, _abi: usize, places: Handle) -> Throws<usize> {
    let method_type = jdk::MethodHandle::r#type.get(t, target);
    let (parameters, results) = (jdk::CallRegs::argRegs.get(t, places), jdk::CallRegs::retRegs.get(t, places));
    let ((method_type, parameters), results) = t.non_null(method_type.zip(parameters).zip(results))?;
    Ok(foreign::make_upcall(t, target, foreign::signature(t, method_type, parameters, results)).unwrap_or(0))
}

#[entry]
fn free_upcall(t: &mut Thread, _class: usize, address: usize) -> bool {
    foreign::free_upcall(t, address)
}
