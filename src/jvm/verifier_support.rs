//! How the JDK's libverify reads a class whose code has no stack maps.
//!
//! It checks a constant's tag before it asks for its parts, and sizes each buffer by the matching count.

use std::ffi::CString;

use vibe_classfile::{AccessFlags, Code, MemberRef, RomMethod, descriptor};

use crate::prelude::*;

/// The answer for a member that a class does not declare.
const NO_SUCH_MEMBER: i32 = -1;

/// `JVM_ExceptionTableEntryType`.
#[repr(C)]
pub struct ExceptionTableEntry {
    start: i32,
    end: i32,
    handler: i32,
    catch_type: i32,
}

fn method<'a>(class: ClassRef, index: i32) -> RomMethod<'a> {
    class.get().declared().method(index as u16)
}

fn code<'a>(class: ClassRef, index: i32) -> Option<Code<'a>> {
    method(class, index).code()
}

fn member<'a>(class: ClassRef, index: i32) -> MemberRef<'a> {
    class.get().declared().member_ref(index as u16)
}

/// A copy for `JVM_ReleaseUTF` to free. Modified UTF-8 has no zero bytes.
fn lend(text: &[u8]) -> *const c_char {
    CString::new(text).unwrap_or_default().into_raw()
}

/// # Safety
/// `buffer` has room for all the items.
unsafe fn fill<T>(buffer: *mut T, items: impl Iterator<Item = T>) {
    // SAFETY: the caller's promise.
    items.enumerate().for_each(|(index, item)| unsafe { buffer.add(index).write(item) });
}

/// # Safety
/// `text` is null, or a string from an entry of this module that has not been released.
pub unsafe extern "C" fn JVM_ReleaseUTF(text: *mut c_char) {
    if !text.is_null() {
        // SAFETY: it came from `lend`.
        drop(unsafe { CString::from_raw(text) });
    }
}

#[entry]
fn JVM_GetClassNameUTF(_t: &mut Thread, class: ClassRef) -> *const c_char {
    lend(class.name())
}

#[entry]
fn JVM_IsSameClassPackage(_t: &mut Thread, class: ClassRef, other: ClassRef) -> bool {
    class.is_in_package_of(&other)
}

#[entry]
fn JVM_GetClassCPEntriesCount(_t: &mut Thread, class: ClassRef) -> i32 {
    class.rom().map_or(0, |rom| rom.constant_count().into())
}

#[entry]
fn JVM_GetClassCPTypes(_t: &mut Thread, class: ClassRef, tags: *mut u8) {
    if let Some(rom) = class.rom() {
        // SAFETY: the buffer is sized by `JVM_GetClassCPEntriesCount`.
        unsafe { fill(tags, (0..rom.constant_count()).map(|index| rom.constant_tag(index))) };
    }
}

#[entry]
fn JVM_GetClassFieldsCount(_t: &mut Thread, class: ClassRef) -> i32 {
    class.declared_fields().len() as i32
}

#[entry]
fn JVM_GetFieldIxModifiers(_t: &mut Thread, class: ClassRef, index: i32) -> i32 {
    FieldRef { class, index: index as u16 }.flags().bits().into()
}

#[entry]
fn JVM_GetClassMethodsCount(_t: &mut Thread, class: ClassRef) -> i32 {
    class.rom().map_or(0, |rom| rom.method_count().into())
}

#[entry]
fn JVM_GetMethodIxNameUTF(_t: &mut Thread, class: ClassRef, index: i32) -> *const c_char {
    lend(method(class, index).name())
}

#[entry]
fn JVM_GetMethodIxSignatureUTF(_t: &mut Thread, class: ClassRef, index: i32) -> *const c_char {
    lend(method(class, index).descriptor())
}

#[entry]
fn JVM_GetMethodIxModifiers(_t: &mut Thread, class: ClassRef, index: i32) -> i32 {
    method(class, index).flags().bits().into()
}

#[entry]
fn JVM_IsConstructorIx(_t: &mut Thread, class: ClassRef, index: i32) -> bool {
    method(class, index).name() == b"<init>"
}

/// This VM adds no methods to a class.
#[entry]
fn JVM_IsVMGeneratedMethodIx(_t: &mut Thread, _: ClassRef, _index: i32) -> bool {
    false
}

#[entry]
fn JVM_GetMethodIxArgsSize(_t: &mut Thread, class: ClassRef, index: i32) -> i32 {
    let method = method(class, index);
    descriptor::parameter_slots(method.descriptor()) as i32 + i32::from(!method.flags().contains(AccessFlags::STATIC))
}

#[entry]
fn JVM_GetMethodIxLocalsCount(_t: &mut Thread, class: ClassRef, index: i32) -> i32 {
    code(class, index).map_or(0, |code| code.max_locals.into())
}

#[entry]
fn JVM_GetMethodIxMaxStack(_t: &mut Thread, class: ClassRef, index: i32) -> i32 {
    code(class, index).map_or(0, |code| code.max_stack.into())
}

#[entry]
fn JVM_GetMethodIxByteCodeLength(_t: &mut Thread, class: ClassRef, index: i32) -> i32 {
    code(class, index).map_or(0, |code| code.bytes.len() as i32)
}

#[entry]
fn JVM_GetMethodIxByteCode(_t: &mut Thread, class: ClassRef, index: i32, bytes: *mut u8) {
    // SAFETY: the buffer is sized by `JVM_GetMethodIxByteCodeLength`.
    unsafe { fill(bytes, code(class, index).map_or(&[][..], |code| code.bytes).iter().copied()) };
}

#[entry]
fn JVM_GetMethodIxExceptionsCount(_t: &mut Thread, class: ClassRef, index: i32) -> i32 {
    method(class, index).checked_exceptions().len() as i32
}

#[entry]
fn JVM_GetMethodIxExceptionIndexes(_t: &mut Thread, class: ClassRef, index: i32, exceptions: *mut u16) {
    // SAFETY: the buffer is sized by `JVM_GetMethodIxExceptionsCount`.
    unsafe { fill(exceptions, method(class, index).checked_exceptions()) };
}

#[entry]
fn JVM_GetMethodIxExceptionTableLength(_t: &mut Thread, class: ClassRef, index: i32) -> i32 {
    code(class, index).map_or(0, |code| code.handlers().len() as i32)
}

#[entry]
fn JVM_GetMethodIxExceptionTableEntry(
    _t: &mut Thread,
    class: ClassRef,
    index: i32,
    row: i32,
    entry: *mut ExceptionTableEntry,
) {
    let found =
        code(class, index).and_then(|code| code.handlers().nth(row as usize)).map(|handler| ExceptionTableEntry {
            start: handler.start.into(),
            end: handler.end.into(),
            handler: handler.target.into(),
            catch_type: handler.catch_type.into(),
        });
    // SAFETY: jvm.h asks for room for one entry.
    unsafe { fill(entry, found.into_iter()) };
}

/// A class constant's name, as `JVM_GetClassNameUTF` has it if it is this class's own.
fn lend_class_name(class: ClassRef, index: u16) -> *const c_char {
    let rom = class.declared();
    lend(if index == rom.this_class_index() { class.name() } else { rom.class_name(index) })
}

#[entry]
fn JVM_GetCPClassNameUTF(_t: &mut Thread, class: ClassRef, index: i32) -> *const c_char {
    lend_class_name(class, index as u16)
}

#[entry]
fn JVM_GetCPFieldClassNameUTF(_t: &mut Thread, class: ClassRef, index: i32) -> *const c_char {
    lend_class_name(class, member(class, index).class_index)
}

#[entry]
fn JVM_GetCPFieldNameUTF(_t: &mut Thread, class: ClassRef, index: i32) -> *const c_char {
    lend(member(class, index).name)
}

#[entry]
fn JVM_GetCPFieldSignatureUTF(_t: &mut Thread, class: ClassRef, index: i32) -> *const c_char {
    lend(member(class, index).descriptor)
}

/// The flags with which `holder` declares the field that a constant of `class` names.
#[entry]
fn JVM_GetCPFieldModifiers(_t: &mut Thread, class: ClassRef, index: i32, holder: ClassRef) -> i32 {
    let MemberRef { name, descriptor, .. } = member(class, index);
    holder.declared_field(name, descriptor).map_or(NO_SUCH_MEMBER, |field| field.flags().bits().into())
}

#[entry]
fn JVM_GetCPMethodClassNameUTF(_t: &mut Thread, class: ClassRef, index: i32) -> *const c_char {
    lend_class_name(class, member(class, index).class_index)
}

#[entry]
fn JVM_GetCPMethodNameUTF(_t: &mut Thread, class: ClassRef, index: i32) -> *const c_char {
    lend(member(class, index).name)
}

#[entry]
fn JVM_GetCPMethodSignatureUTF(_t: &mut Thread, class: ClassRef, index: i32) -> *const c_char {
    lend(member(class, index).descriptor)
}

/// The flags with which `holder` declares the method that a constant of `class` names.
#[entry]
fn JVM_GetCPMethodModifiers(_t: &mut Thread, class: ClassRef, index: i32, holder: ClassRef) -> i32 {
    let MemberRef { name, descriptor, .. } = member(class, index);
    holder.declared_method(name, descriptor).map_or(NO_SUCH_MEMBER, |method| method.flags.bits().into())
}
