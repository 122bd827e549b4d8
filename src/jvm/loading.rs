//! Defining and finding classes, and what the VM's options say about them.

use vibe_classfile::mutf8;
use vibe_runtime::loading::{self, HiddenOptions, NewClass};
use vibe_runtime::stack;

use crate::prelude::*;

// The flags of `ClassLoader.defineClass0`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;
const VM_ANNOTATIONS: i32 = 8;

/// A name that could be in a class file, or else an exception of the class given.
fn checked_name<'a>(t: &mut Thread, name: &'a CStr, exception: jdk::KnownClass) -> Throws<&'a [u8]> {
    const SHOWN_AT_EACH_END: usize = 128;
    let name = name.to_bytes();
    if name.len() <= u16::MAX.into() {
        return Ok(name);
    }
    let (start, end) = (&name[..SHOWN_AT_EACH_END], &name[name.len() - SHOWN_AT_EACH_END..]);
    let (start, end, omitted) = (mutf8::display(start), mutf8::display(end), name.len() - 2 * SHOWN_AT_EACH_END);
    let message =
        format!("Class name exceeds maximum length of 65535: {start} ... ({omitted} characters omitted) ... {end}");
    Err(t.throw(exception, message))
}

/// # Safety
/// `bytes` points to `length` bytes, if that is positive.
unsafe fn new_class<'a>(
    t: &mut Thread,
    loader: LoaderRef,
    name: Option<&'a CStr>,
    (bytes, length): (*const u8, i32),
    protection_domain: Option<Handle<'a>>,
) -> Throws<NewClass<'a>> {
    let name = name.map(|name| checked_name(t, name, jdk::NoClassDefFoundError)).transpose()?;
    // SAFETY: the caller's promise.
    let bytes = unsafe { crate::glue::slice(bytes, length.max(0) as usize) };
    Ok(NewClass { name, protection_domain, ..NewClass::new(loader, bytes.to_vec().into()) })
}

/// Backs JNI's `DefineClass` and `Unsafe.defineClass`.
#[entry]
fn JVM_DefineClass(
    t: &mut Thread,
    name: Option<&CStr>,
    loader: LoaderRef,
    bytes: *const u8,
    length: i32,
    domain: Option<Handle>,
) -> Throws<ClassRef> {
    // SAFETY: jvm.h asks for a buffer of this length.
    let new = unsafe { new_class(t, loader, name, (bytes, length), domain) }?;
    loading::define(t, new)
}

/// Backs `ClassLoader.defineClass`.
#[entry]
fn JVM_DefineClassWithSource(
    t: &mut Thread,
    name: Option<&CStr>,
    loader: LoaderRef,
    bytes: *const u8,
    length: i32,
    domain: Option<Handle>,
    source: Option<&CStr>,
) -> Throws<ClassRef> {
    let source = source.map(|source| mutf8::display(source.to_bytes()));
    // SAFETY: jvm.h asks for a buffer of this length.
    let new = unsafe { new_class(t, loader, name, (bytes, length), domain) }?;
    loading::define(t, NewClass { source: source.as_deref(), ..new })
}

/// Backs `Lookup.defineClass` and `Lookup.defineHiddenClass`.
#[entry]
fn JVM_LookupDefineClass(
    t: &mut Thread,
    lookup: ClassRef,
    name: Option<&CStr>,
    bytes: *const u8,
    length: i32,
    domain: Option<Handle>,
    initialize: bool,
    flags: i32,
    class_data: Option<Handle>,
) -> Throws<ClassRef> {
    let has = |flag: i32| flags & flag != 0;
    if !has(HIDDEN) && class_data.is_some() {
        return Err(t.throw(jdk::IllegalArgumentException, "classData is only applicable for hidden classes"));
    }
    if !has(HIDDEN) && flags != STRONG {
        return Err(t.throw(jdk::IllegalArgumentException, format_args!("invalid flag {flags:#x}")));
    }
    let nest_host = has(NESTMATE).then(|| lookup.nest_host(t)).transpose()?;
    let hidden = HiddenOptions { nest_host, is_strong: has(STRONG), is_privileged: has(VM_ANNOTATIONS), class_data };
    let host_name = nest_host.filter(|_| t.vm().options.verbose_class).map(|host| host.to_string());
    let source = Some(host_name.as_deref().unwrap_or("__JVM_LookupDefineClass__"));
    // SAFETY: jvm.h asks for a buffer of this length.
    let new = unsafe { new_class(t, lookup.loader, name, (bytes, length), domain) }?;
    let class = loading::define(t, NewClass { source, hidden: has(HIDDEN).then_some(hidden), ..new })?;
    if (!has(HIDDEN) || has(NESTMATE)) && !class.is_in_package_of(&lookup) {
        return Err(t.throw(jdk::IllegalArgumentException, "Lookup class and defined class are in different packages"));
    }
    if initialize { class.initialize(t) } else { class.link(t) }.map(|()| class)
}

/// Backs `ClassLoader.findBootstrapClass`, and serves the launcher.
#[entry]
fn JVM_FindClassFromBootLoader(t: &mut Thread, name: Option<&CStr>) -> Throws<Option<ClassRef>> {
    let boot = t.vm().loaders.boot();
    name.map_or(Ok(None), |name| loading::find_or_null(t, boot, name.to_bytes()))
}

/// Backs `Class.forName`.
#[entry]
fn JVM_FindClassFromCaller(
    t: &mut Thread,
    name: &CStr,
    initialize: bool,
    loader: LoaderRef,
    _caller: Option<ClassRef>,
) -> Throws<ClassRef> {
    let name = checked_name(t, name, jdk::ClassNotFoundException)?;
    let class = loading::load_or_class_not_found(t, loader, name)?;
    if initialize { class.initialize(t).map(|()| class) } else { Ok(class) }
}

/// Serves libverify.
#[entry]
fn JVM_FindClassFromClass(t: &mut Thread, name: &CStr, initialize: bool, from: Option<ClassRef>) -> Throws<ClassRef> {
    let name = checked_name(t, name, jdk::ClassNotFoundException)?;
    let loader = from.map_or(t.vm().loaders.boot(), |from| from.loader);
    let class = loading::load(t, loader, name)?;
    if initialize { class.initialize(t).map(|()| class) } else { Ok(class) }
}

/// Backs `ClassLoader.findLoadedClass`.
#[entry]
fn JVM_FindLoadedClass(t: &mut Thread, loader: LoaderRef, name: Handle) -> Option<ClassRef> {
    loading::find_loaded(t, loader, &loading::internal_name(t, name))
}

/// Backs `Class.getPrimitiveClass`.
#[entry]
fn JVM_FindPrimitiveClass(t: &mut Thread, name: &CStr) -> Throws<ClassRef> {
    let classes = &t.vm().classes;
    let mut primitives = Kind::PRIMITIVES.map(Some).into_iter().chain([None]).map(|kind| classes.primitive(kind));
    let class = primitives.find(|class| class.name() == name.to_bytes());
    class.ok_or_else(|| t.throw(jdk::ClassNotFoundException, mutf8::display(name.to_bytes())))
}

/// Backs `BootLoader.getSystemPackageLocation`.
#[entry]
fn JVM_GetSystemPackage<'s>(t: &mut Thread<'s>, name: Handle) -> Throws<Option<Handle<'s>>> {
    let location = t.vm().loaders.boot_package_location(&name.to_mutf8(t));
    location.map(|location| t.new_string(&location)).transpose()
}

/// Backs `BootLoader.getSystemPackageNames`.
#[entry]
fn JVM_GetSystemPackages<'s>(t: &mut Thread<'s>) -> Throws<Handle<'s>> {
    t.new_string_array(&t.vm().loaders.boot_packages())
}

/// Backs `Class.desiredAssertionStatus`.
#[entry]
fn JVM_DesiredAssertionStatus(t: &mut Thread, _: Option<Handle>, class: ClassRef) -> bool {
    class.rom().is_some() && t.vm().options.assertions.enabled_for(class.name(), class.loader.is_boot())
}

/// Backs `ClassLoader.retrieveDirectives`.
#[entry]
fn JVM_AssertionStatusDirectives<'s>(t: &mut Thread<'s>, _: Option<Handle>) -> Throws<Handle<'s>> {
    use jdk::AssertionStatusDirectives::*;
    let (assertions, directives) = (&t.vm().options.assertions, jdk::AssertionStatusDirectives.allocate(t)?);
    for (is_package, names_field, states_field) in [(false, classes, classEnabled), (true, packages, packageEnabled)] {
        let rules = assertions.rules.iter().filter(|rule| rule.is_package == is_package);
        let (names, states): (Vec<_>, Vec<_>) = rules.map(|rule| (mutf8::from_str(&rule.name), rule.enabled)).unzip();
        let (names, states) = (t.new_string_array(&names)?, t.new_array_from(&states)?);
        names_field.set(t, directives, names);
        states_field.set(t, directives, states);
    }
    deflt.set(t, directives, assertions.user_default);
    Ok(directives)
}

/// Backs `Reflection.getCallerClass`.
#[entry]
fn JVM_GetCallerClass(t: &mut Thread) -> Throws<Option<ClassRef>> {
    stack::caller_class(t)
}

/// Backs `PreviewFeatures.isPreviewEnabled`.
#[entry(no_env)]
fn JVM_IsPreviewEnabled(t: &mut Thread) -> bool {
    t.vm().options.enable_preview
}
