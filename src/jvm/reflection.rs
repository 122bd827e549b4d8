//! Listing a class's members, and calling them.

use vibe_runtime::reflection::{self, TYPE_ANNOTATIONS, field_of, method_of};

use crate::prelude::*;

/// Backs `Class.getDeclaredFields`.
#[entry]
fn JVM_GetClassDeclaredFields<'s>(t: &mut Thread<'s>, class: ClassRef, public_only: bool) -> Throws<Handle<'s>> {
    reflection::declared_fields(t, class, public_only)
}

/// Backs `Class.getDeclaredMethods`.
#[entry]
fn JVM_GetClassDeclaredMethods<'s>(t: &mut Thread<'s>, class: ClassRef, public_only: bool) -> Throws<Handle<'s>> {
    reflection::declared_methods(t, class, jdk::Method, public_only)
}

/// Backs `Class.getDeclaredConstructors`.
#[entry]
fn JVM_GetClassDeclaredConstructors<'s>(t: &mut Thread<'s>, class: ClassRef, public_only: bool) -> Throws<Handle<'s>> {
    reflection::declared_methods(t, class, jdk::Constructor, public_only)
}

/// Backs `Class.getRecordComponents`.
#[entry]
fn JVM_GetRecordComponents<'s>(t: &mut Thread<'s>, class: ClassRef) -> Throws<Option<Handle<'s>>> {
    reflection::record_components(t, class)
}

/// Backs `Executable.getParameters`.
#[entry]
fn JVM_GetMethodParameters<'s>(t: &mut Thread<'s>, executable: Handle) -> Throws<Option<Handle<'s>>> {
    reflection::parameters(t, executable)
}

/// Backs `Executable.getTypeAnnotationBytes`.
#[entry]
fn JVM_GetMethodTypeAnnotations<'s>(t: &mut Thread<'s>, executable: Handle) -> Throws<Option<Handle<'s>>> {
    t.bytes_or_null(method_of(t, executable).rom().attribute(TYPE_ANNOTATIONS))
}

/// Backs `Field.getAnnotatedType`.
#[entry]
fn JVM_GetFieldTypeAnnotations<'s>(t: &mut Thread<'s>, field: Handle) -> Throws<Option<Handle<'s>>> {
    t.bytes_or_null(field_of(t, field).rom().attribute(TYPE_ANNOTATIONS))
}

/// Backs `Method.invoke` early in the boot, and for methods that no method handle can call.
#[entry]
fn JVM_InvokeMethod<'s>(
    t: &mut Thread<'s>,
    method: Handle,
    receiver: Option<Handle<'s>>,
    arguments: Option<Handle>,
) -> Throws<Option<Handle<'s>>> {
    reflection::invoke(t, method_of(t, method), receiver, arguments)
}

/// Backs `Constructor.newInstance` in the same cases.
#[entry]
fn JVM_NewInstanceFromConstructor<'s>(
    t: &mut Thread<'s>,
    constructor: Handle,
    arguments: Option<Handle>,
) -> Throws<Handle<'s>> {
    reflection::new_instance(t, method_of(t, constructor), arguments)
}
