//! Classes, method ids and native methods.

use std::sync::atomic::Ordering;

use vibe_classfile::mutf8;
use vibe_runtime::loading::{self, NewClass};
use vibe_runtime::reflection;

use super::{JNI_ERR, JNI_OK};
use crate::glue::slice;
use crate::prelude::*;

#[entry]
fn define_class(
    t: &mut Thread,
    name: Option<&CStr>,
    loader: LoaderRef,
    bytes: *const u8,
    length: i32,
) -> Throws<ClassRef> {
    // SAFETY: JNI requires that many bytes.
    let bytes = unsafe { slice(bytes, length.max(0) as usize) };
    loading::define(t, NewClass { name: name.map(CStr::to_bytes), ..NewClass::new(loader, bytes.to_vec().into()) })
}

/// The loader of the running native method, of the class that is loading a library, or else the system loader.
fn context_loader(t: &mut Thread) -> Throws<LoaderRef> {
    match t.frames().next().map(|frame| frame.method.class) {
        Some(class) if Some(class) == jdk::NativeLibraries.loaded(t.vm()) => {
            let from = jdk::NativeLibraries.call(t, "getFromClass", "()Ljava/lang/Class;", &[])?.object();
            Ok(from.map_or(class.loader, |from| from.mirrored(t).loader))
        }
        Some(class) => Ok(class.loader),
        None if t.vm().is_booted() => {
            let loader = jdk::ClassLoader.call(t, "getSystemClassLoader", "()Ljava/lang/ClassLoader;", &[])?;
            Ok(LoaderRef::of(t, loader.object()))
        }
        None => Ok(t.vm().loaders.boot()),
    }
}

#[entry]
fn find_class(t: &mut Thread, name: Option<&CStr>) -> Throws<ClassRef> {
    let name = name.ok_or_else(|| t.throw(jdk::NoClassDefFoundError, "No class name given"))?.to_bytes();
    if name.len() > usize::from(u16::MAX) {
        let message = format!("Class name exceeds maximum length of {}: {}", u16::MAX, mutf8::display(&name[..256]));
        return Err(t.throw(jdk::NoClassDefFoundError, message));
    }
    // HotSpot takes a descriptor for a name, and libraries rely on it.
    let name = name.strip_prefix(b"L").and_then(|name| name.strip_suffix(b";")).unwrap_or(name);
    let loader = context_loader(t)?;
    let class = loading::load(t, loader, name)?;
    class.initialize(t).map(|()| class)
}

#[entry]
fn get_superclass(_: &mut Thread, class: ClassRef) -> Option<ClassRef> {
    class.super_class.filter(|_| !class.is_interface())
}

#[entry]
fn is_assignable_from(_: &mut Thread, class: ClassRef, target: ClassRef) -> bool {
    class.is_subtype_of(target)
}

#[entry]
fn get_object_class(t: &mut Thread, object: Handle) -> ClassRef {
    object.class(t)
}

#[entry]
fn is_instance_of(t: &mut Thread, object: Option<Handle>, class: ClassRef) -> bool {
    object.is_none_or(|object| object.class(t).is_subtype_of(class))
}

#[entry]
fn get_module<'s>(t: &mut Thread<'s>, class: Option<Handle>) -> Throws<Option<Handle<'s>>> {
    match class {
        None => Err(t.throw(jdk::NullPointerException, "class is null")),
        Some(class) if !jdk::Class.is_instance(t, class) => {
            Err(t.throw(jdk::IllegalArgumentException, "Invalid class"))
        }
        Some(class) => Ok(jdk::Class::module.get(t, class)),
    }
}

fn find_method(
    t: &mut Thread,
    class: ClassRef,
    name: Option<&CStr>,
    descriptor: &CStr,
    is_static: bool,
) -> Throws<usize> {
    class.initialize(t)?;
    let (name, descriptor) = (name.unwrap_or(c"<init>").to_bytes(), descriptor.to_bytes());
    let found = if name.starts_with(b"<") {
        class.declared_method(name, descriptor)
    } else {
        class.lookup_method(name, descriptor)
    };
    found.filter(|method| method.is_static() == is_static).map(MethodRef::address).ok_or_else(|| {
        let [class, name, descriptor] =
            [&class.descriptor()[..], name, descriptor].map(|part| mutf8::display(part).into_owned());
        t.throw(
            jdk::NoSuchMethodError,
            format_args!("{}{class}.{name}{descriptor}", if is_static { "static " } else { "" }),
        )
    })
}

#[entry]
fn get_method_id(t: &mut Thread, class: ClassRef, name: Option<&CStr>, descriptor: &CStr) -> Throws<usize> {
    find_method(t, class, name, descriptor, false)
}

#[entry]
fn get_static_method_id(t: &mut Thread, class: ClassRef, name: Option<&CStr>, descriptor: &CStr) -> Throws<usize> {
    find_method(t, class, name, descriptor, true)
}

#[entry]
fn from_reflected_method(t: &mut Thread, reflected: Handle) -> Throws<usize> {
    let method = reflection::method_of(t, reflected);
    method.class.initialize(t).map(|()| method.address())
}

#[entry]
fn to_reflected_method<'s>(
    t: &mut Thread<'s>,
    _class: usize,
    method: MethodRef,
    _is_static: bool,
) -> Throws<Handle<'s>> {
    reflection::reflect_method(t, method)
}

#[repr(C)]
pub struct NativeMethod {
    name: *const c_char,
    descriptor: *const c_char,
    function: usize,
}

#[entry]
fn register_natives(t: &mut Thread, class: ClassRef, methods: *const NativeMethod, count: i32) -> i32 {
    // SAFETY: JNI requires that many methods.
    for native in unsafe { slice(methods, count.max(0) as usize) } {
        // SAFETY: JNI requires C strings.
        let [name, descriptor] =
            [native.name, native.descriptor].map(|text| unsafe { CStr::from_ptr(text) }.to_bytes());
        let problem = match class.ancestry().find_map(|class| class.declared_method(name, descriptor)) {
            Some(method) if method.is_native() => {
                method.record.native.store(native.function, Ordering::Release);
                continue;
            }
            Some(_) => "is not declared as native",
            None => "name or signature does not match",
        };
        t.throw(jdk::NoSuchMethodError, format_args!("Method '{}' {problem}", class.signature(name, descriptor)));
        return JNI_ERR;
    }
    JNI_OK
}

#[entry]
fn unregister_natives(_: &mut Thread, class: ClassRef) -> i32 {
    class.used_methods().for_each(|method| method.record.native.store(0, Ordering::Release));
    JNI_OK
}
