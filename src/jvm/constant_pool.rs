//! The natives of `jdk.internal.reflect.ConstantPool`, through which the JDK reads annotations.
//!
//! Each gets the pool object, which it ignores, and that object's one field, which holds the class.

use vibe_classfile::{Constant, MemberRef};
use vibe_runtime::loading::find_loaded;
use vibe_runtime::reflection::{reflect_field, reflect_method};

use crate::prelude::*;

/// The part of a constant that a pattern binds, or `IllegalArgumentException`.
macro_rules! expect {
    ($t:ident, $class:ident[$index:ident], $pattern:pat => $part:expr) => {
        $class.expect_constant($t, $index, |constant| if let $pattern = constant { Some($part) } else { None })
    };
}

fn member_at<'a>(t: &mut Thread, class: ClassRef, index: i32) -> Throws<MemberRef<'a>> {
    expect!(t, class[index], Constant::Field(member) | Constant::Method(member) | Constant::InterfaceMethod(member) => member)
}

#[derive(Clone, Copy)]
enum Loading {
    IfNeeded,
    Never,
}

fn class_at(t: &mut Thread, class: ClassRef, index: u16, loading: Loading) -> Throws<Option<ClassRef>> {
    let find = |t: &Thread| find_loaded(t, class.loader, class.declared().class_name(index));
    match loading {
        Loading::IfNeeded => class.resolve_class(t, index).map(Some),
        Loading::Never if index == class.declared().this_class_index() => Ok(Some(class)),
        Loading::Never => Ok(find(t).filter(|found| vibe_runtime::linking::can_access_class(t, &class, found))),
    }
}

fn method_at<'s>(t: &mut Thread<'s>, class: ClassRef, index: i32, loading: Loading) -> Throws<Option<Handle<'s>>> {
    let member = expect!(t, class[index], Constant::Method(member) | Constant::InterfaceMethod(member) => member)?;
    let Some(holder) = class_at(t, class, member.class_index, loading)? else { return Ok(None) };
    let method = holder.declared_method(member.name, member.descriptor);
    let method = method.ok_or_else(|| t.throw(jdk::RuntimeException, "Unable to look up method in target class"))?;
    reflect_method(t, method).map(Some)
}

fn field_at<'s>(t: &mut Thread<'s>, class: ClassRef, index: i32, loading: Loading) -> Throws<Option<Handle<'s>>> {
    let member = expect!(t, class[index], Constant::Field(member) => member)?;
    let Some(holder) = class_at(t, class, member.class_index, loading)? else { return Ok(None) };
    let field = holder.lookup_field(member.name, member.descriptor);
    let field = field.ok_or_else(|| t.throw(jdk::RuntimeException, "Unable to look up field in target class"))?;
    reflect_field(t, field).map(Some)
}

/// Backs `Class.getConstantPool`.
#[entry]
fn JVM_GetClassConstantPool<'s>(t: &mut Thread<'s>, class: ClassRef) -> Throws<Option<Handle<'s>>> {
    if class.rom().is_none() {
        return Ok(None);
    }
    let pool = jdk::ConstantPool.allocate(t)?;
    jdk::ConstantPool::constantPoolOop.set(t, pool, t.mirror(class));
    Ok(Some(pool))
}

#[entry]
fn JVM_ConstantPoolGetSize(_t: &mut Thread, _: Handle, class: ClassRef) -> i32 {
    class.declared().constant_count().into()
}

#[entry]
fn JVM_ConstantPoolGetTagAt(t: &mut Thread, _: Handle, class: ClassRef, index: i32) -> Throws<i8> {
    class.expect_constant(t, index, |_| Some(class.declared().constant_tag(index as u16) as i8))
}

#[entry]
fn JVM_ConstantPoolGetIntAt(t: &mut Thread, _: Handle, class: ClassRef, index: i32) -> Throws<i32> {
    expect!(t, class[index], Constant::Integer(value) => value)
}

#[entry]
fn JVM_ConstantPoolGetLongAt(t: &mut Thread, _: Handle, class: ClassRef, index: i32) -> Throws<i64> {
    expect!(t, class[index], Constant::Long(value) => value)
}

#[entry]
fn JVM_ConstantPoolGetFloatAt(t: &mut Thread, _: Handle, class: ClassRef, index: i32) -> Throws<f32> {
    expect!(t, class[index], Constant::Float(value) => value)
}

#[entry]
fn JVM_ConstantPoolGetDoubleAt(t: &mut Thread, _: Handle, class: ClassRef, index: i32) -> Throws<f64> {
    expect!(t, class[index], Constant::Double(value) => value)
}

#[entry]
fn JVM_ConstantPoolGetStringAt<'s>(t: &mut Thread<'s>, _: Handle, class: ClassRef, index: i32) -> Throws<Handle<'s>> {
    let text = expect!(t, class[index], Constant::String(text) => text)?;
    t.intern_mutf8(text)
}

#[entry]
fn JVM_ConstantPoolGetUTF8At<'s>(t: &mut Thread<'s>, _: Handle, class: ClassRef, index: i32) -> Throws<Handle<'s>> {
    let text = expect!(t, class[index], Constant::Utf8(text) => text)?;
    t.new_string_from_mutf8(text)
}

#[entry]
fn JVM_ConstantPoolGetClassAt(t: &mut Thread, _: Handle, class: ClassRef, index: i32) -> Throws<ClassRef> {
    expect!(t, class[index], Constant::Class(_) => ())?;
    class.resolve_class(t, index as u16)
}

#[entry]
fn JVM_ConstantPoolGetClassAtIfLoaded(
    t: &mut Thread,
    _: Handle,
    class: ClassRef,
    index: i32,
) -> Throws<Option<ClassRef>> {
    expect!(t, class[index], Constant::Class(_) => ())?;
    class_at(t, class, index as u16, Loading::Never)
}

#[entry]
fn JVM_ConstantPoolGetMethodAt<'s>(
    t: &mut Thread<'s>,
    _: Handle,
    class: ClassRef,
    index: i32,
) -> Throws<Option<Handle<'s>>> {
    method_at(t, class, index, Loading::IfNeeded)
}

#[entry]
fn JVM_ConstantPoolGetMethodAtIfLoaded<'s>(
    t: &mut Thread<'s>,
    _: Handle,
    class: ClassRef,
    index: i32,
) -> Throws<Option<Handle<'s>>> {
    method_at(t, class, index, Loading::Never)
}

#[entry]
fn JVM_ConstantPoolGetFieldAt<'s>(
    t: &mut Thread<'s>,
    _: Handle,
    class: ClassRef,
    index: i32,
) -> Throws<Option<Handle<'s>>> {
    field_at(t, class, index, Loading::IfNeeded)
}

#[entry]
fn JVM_ConstantPoolGetFieldAtIfLoaded<'s>(
    t: &mut Thread<'s>,
    _: Handle,
    class: ClassRef,
    index: i32,
) -> Throws<Option<Handle<'s>>> {
    field_at(t, class, index, Loading::Never)
}

#[entry]
fn JVM_ConstantPoolGetMemberRefInfoAt<'s>(
    t: &mut Thread<'s>,
    _: Handle,
    class: ClassRef,
    index: i32,
) -> Throws<Handle<'s>> {
    let member = member_at(t, class, index)?;
    t.new_string_array(&[member.class, member.name, member.descriptor])
}

#[entry]
fn JVM_ConstantPoolGetClassRefIndexAt(t: &mut Thread, _: Handle, class: ClassRef, index: i32) -> Throws<i32> {
    Ok(member_at(t, class, index)?.class_index.into())
}

#[entry]
fn JVM_ConstantPoolGetNameAndTypeRefIndexAt(t: &mut Thread, _: Handle, class: ClassRef, index: i32) -> Throws<i32> {
    use Constant::{Field, InterfaceMethod, InvokeDynamic, Method};
    expect!(t, class[index], Field(_) | Method(_) | InterfaceMethod(_) | InvokeDynamic(_) => ())?;
    Ok(class.declared().name_and_type_index(index as u16).into())
}

#[entry]
fn JVM_ConstantPoolGetNameAndTypeRefInfoAt<'s>(
    t: &mut Thread<'s>,
    _: Handle,
    class: ClassRef,
    index: i32,
) -> Throws<Handle<'s>> {
    let parts = expect!(t, class[index], Constant::NameAndType { name, descriptor } => [name, descriptor])?;
    t.new_string_array(&parts)
}
