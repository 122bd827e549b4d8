//! `MethodHandleNatives`.

use vibe_runtime::linking::member_name;

use crate::prelude::*;

#[entry]
fn init(t: &mut Thread, _class: usize, name: Handle, reflected: Handle) {
    member_name::init(t, name, reflected);
}

#[entry]
fn expand(t: &mut Thread, _class: usize, name: Handle) -> Throws<()> {
    member_name::expand(t, name)
}

#[entry]
fn resolve<'s>(
    t: &mut Thread<'s>,
    _class: usize,
    name: Handle<'s>,
    caller: Option<ClassRef>,
    lookup_mode: i32,
    is_speculative: bool,
) -> Throws<Option<Handle<'s>>> {
    member_name::resolve(t, name, caller, lookup_mode, is_speculative)
}

#[entry]
fn instance_field_offset(t: &mut Thread, _class: usize, name: Handle) -> Throws<i64> {
    member_name::field_offset(t, name, false)
}

#[entry]
fn static_field_offset(t: &mut Thread, _class: usize, name: Handle) -> Throws<i64> {
    member_name::field_offset(t, name, true)
}

#[entry]
fn static_field_base<'s>(t: &mut Thread<'s>, _class: usize, name: Handle) -> Option<Handle<'s>> {
    jdk::MemberName::clazz.get(t, name)
}

#[entry]
fn vm_info<'s>(t: &mut Thread<'s>, _class: usize, name: Handle) -> Throws<Handle<'s>> {
    member_name::vm_info(t, name)
}

#[entry]
fn set_target(t: &mut Thread, _class: usize, site: Handle, target: Handle) {
    vibe_runtime::tiers::set_call_site_target(t, site, target);
}

#[entry]
fn invoke_reflectively(t: &mut Thread) -> Throws<i64> {
    Err(t.throw(jdk::UnsupportedOperationException, "MethodHandle.invoke cannot be invoked reflectively"))
}

#[entry]
fn invoke_exact_reflectively(t: &mut Thread) -> Throws<i64> {
    Err(t.throw(jdk::UnsupportedOperationException, "MethodHandle.invokeExact cannot be invoked reflectively"))
}

#[entry]
fn access_reflectively(t: &mut Thread) -> Throws<i64> {
    Err(t.throw(jdk::UnsupportedOperationException, "VarHandle access mode methods cannot be invoked reflectively"))
}
