//! The natives of `java.lang.Class` that describe a class itself. Its members are in `reflection`.

use vibe_classfile::{AccessFlags, version};
use vibe_runtime::reflection::{ANNOTATIONS, TYPE_ANNOTATIONS};

use crate::prelude::*;

/// Backs `Class.getName`.
#[entry]
fn JVM_InitClassName<'s>(t: &mut Thread<'s>, class: ClassRef) -> Throws<Handle<'s>> {
    t.class_name(class)
}

/// Backs `Class.getInterfaces`.
#[entry]
fn JVM_GetClassInterfaces<'s>(t: &mut Thread<'s>, class: ClassRef) -> Throws<Handle<'s>> {
    t.new_class_array(&class.interfaces)
}

/// Serves libverify.
#[entry]
fn JVM_IsInterface(_t: &mut Thread, class: ClassRef) -> bool {
    class.is_interface()
}

/// Backs `Class.isHidden`.
#[entry]
fn JVM_IsHiddenClass(_t: &mut Thread, class: ClassRef) -> bool {
    class.is_hidden()
}

/// Backs `Class.isRecord`.
#[entry]
fn JVM_IsRecord(_t: &mut Thread, class: ClassRef) -> bool {
    class.is_record()
}

/// Backs `Class.getDeclaredClasses`.
#[entry]
fn JVM_GetDeclaredClasses<'s>(t: &mut Thread<'s>, class: ClassRef) -> Throws<Handle<'s>> {
    let members = class.member_classes(t)?;
    t.new_class_array(&members)
}

/// Backs `Class.getDeclaringClass`.
#[entry]
fn JVM_GetDeclaringClass(t: &mut Thread, class: ClassRef) -> Throws<Option<ClassRef>> {
    class.declaring_class(t)
}

/// Backs `Class.getSimpleName`.
#[entry]
fn JVM_GetSimpleBinaryName<'s>(t: &mut Thread<'s>, class: ClassRef) -> Throws<Option<Handle<'s>>> {
    t.string_or_null(class.own_declaration().and_then(|declaration| declaration.name))
}

/// Backs `Class.getEnclosingMethod` with the class, and the method's name and descriptor.
#[entry]
fn JVM_GetEnclosingMethodInfo<'s>(t: &mut Thread<'s>, class: ClassRef) -> Throws<Option<Handle<'s>>> {
    let Some(enclosing) = class.rom().and_then(|rom| rom.enclosing_method()) else { return Ok(None) };
    let (outer, (name, descriptor)) = (class.resolve_class(t, enclosing.class)?, enclosing.method.unzip());
    let parts = [Some(t.mirror(outer)), t.string_or_null(name)?, t.string_or_null(descriptor)?];
    let info = t.new_array_of_kind(Kind::Reference, parts.len())?;
    parts.into_iter().enumerate().for_each(|(index, part)| info.set_element(t, index, part));
    Ok(Some(info))
}

/// Backs `Class.getGenericSignature0`.
#[entry]
fn JVM_GetClassSignature<'s>(t: &mut Thread<'s>, class: ClassRef) -> Throws<Option<Handle<'s>>> {
    t.string_or_null(class.rom().and_then(|rom| rom.signature()))
}

/// Backs `Class.getRawAnnotations`.
#[entry]
fn JVM_GetClassAnnotations<'s>(t: &mut Thread<'s>, class: ClassRef) -> Throws<Option<Handle<'s>>> {
    t.bytes_or_null(class.rom().and_then(|rom| rom.attribute(ANNOTATIONS)))
}

/// Backs `Class.getRawTypeAnnotations`.
#[entry]
fn JVM_GetClassTypeAnnotations<'s>(t: &mut Thread<'s>, class: ClassRef) -> Throws<Option<Handle<'s>>> {
    t.bytes_or_null(class.rom().and_then(|rom| rom.attribute(TYPE_ANNOTATIONS)))
}

/// Backs `Reflection.getClassAccessFlags`: the class file's own flags, of which an array has none.
#[entry]
fn JVM_GetClassAccessFlags(_t: &mut Thread, class: ClassRef) -> i32 {
    if class.is_array() { AccessFlags::empty() } else { class.flags }.bits().into()
}

/// Backs `Class.getClassFileVersion`: the minor version in the high half, the major in the low.
#[entry]
fn JVM_GetClassFileVersion(_t: &mut Thread, class: ClassRef) -> i32 {
    let Some(rom) = class.element().rom() else { return version::NEWEST.into() };
    i32::from(rom.minor_version()) << 16 | i32::from(rom.major_version())
}

/// Backs `Reflection.areNestMates`.
#[entry]
fn JVM_AreNestMates(t: &mut Thread, class: ClassRef, other: ClassRef) -> Throws<bool> {
    Ok(class.nest_host(t)? == other.nest_host(t)?)
}

/// Backs `Class.getNestHost`.
#[entry]
fn JVM_GetNestHost(t: &mut Thread, class: ClassRef) -> Throws<ClassRef> {
    class.nest_host(t)
}

/// Backs `Class.getNestMembers`.
#[entry]
fn JVM_GetNestMembers<'s>(t: &mut Thread<'s>, class: ClassRef) -> Throws<Handle<'s>> {
    let members = class.nest_members(t)?;
    t.new_class_array(&members)
}

/// Backs `Class.getPermittedSubclasses`.
#[entry]
fn JVM_GetPermittedSubclasses<'s>(t: &mut Thread<'s>, class: ClassRef) -> Throws<Option<Handle<'s>>> {
    class.permitted_subclasses(t)?.map(|classes| t.new_class_array(&classes)).transpose()
}
