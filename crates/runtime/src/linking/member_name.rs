//! `java.lang.invoke.MemberName`: how method handles name a field or a method.
//!
//! A resolved one holds its method's address or its field's offset in `vmTarget`, and its `clazz` keeps that alive.

use vibe_classfile::{AccessFlags, VmAnnotations};

use super::{Request, is_signature_polymorphic, select_special};
use crate::loading::{HiddenOptions, NewClass, define};
use crate::{ClassRef, FieldRef, Handle, Kind, MethodRef, Thread, Throws, jdk};

// The bits of `MemberName.flags` beyond the member's modifiers.
const IS_METHOD: i32 = 1 << 16;
const IS_CONSTRUCTOR: i32 = 1 << 17;
const IS_FIELD: i32 = 1 << 18;
pub const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
pub const HIDDEN_MEMBER: i32 = 1 << 22;
const KIND_SHIFT: i32 = 24;

// Reference kinds (JVMS 5.4.3.5).
const GET_FIELD: u8 = 1;
const GET_STATIC: u8 = 2;
const PUT_FIELD: u8 = 3;
const PUT_STATIC: u8 = 4;
const INVOKE_VIRTUAL: u8 = 5;
const INVOKE_STATIC: u8 = 6;
const INVOKE_SPECIAL: u8 = 7;
const INVOKE_INTERFACE: u8 = 9;

/// The lookup mode of `MethodHandles.publicLookup`.
const UNCONDITIONAL: i32 = 0x20;

enum Member {
    Field {
        field: FieldRef,
        is_setter: bool,
    },
    /// `through` is the class that was searched, if calls dispatch on the receiver.
    Method {
        method: MethodRef,
        through: Option<ClassRef>,
    },
}

impl Member {
    fn dispatching(method: MethodRef, class: ClassRef) -> Member {
        Member::Method { method, through: method.is_overridable().then_some(class) }
    }

    fn store(self, t: &Thread, name: Handle) {
        let (flags, kind, class, target) = match self {
            Member::Field { field, is_setter } => {
                let kind = if field.is_static() { GET_STATIC } else { GET_FIELD }
                    + if is_setter { PUT_FIELD - GET_FIELD } else { 0 };
                let trust = if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
                (i32::from(field.flags().bits()) | IS_FIELD | trust, kind, field.class, field.offset())
            }
            Member::Method { method, through } => {
                let (kind, class) = match through {
                    None => {
                        (if method.is_static() { INVOKE_STATIC } else { INVOKE_SPECIAL }, declaring_class(t, method))
                    }
                    Some(_) if !method.class.is_interface() => (INVOKE_VIRTUAL, method.class),
                    Some(class) if class.is_interface() => (INVOKE_INTERFACE, method.class),
                    Some(class) => (INVOKE_VIRTUAL, class),
                };
                if through.is_some() {
                    jdk::MemberName::vmSelector.set(t, name, method.selector(class).address() as i64);
                }
                (method_flags(method), kind, class, method.address())
            }
        };
        jdk::MemberName::flags.set(t, name, flags | i32::from(kind) << KIND_SHIFT);
        jdk::MemberName::vmTarget.set(t, name, target as i64);
        jdk::MemberName::clazz.set(t, name, t.mirror(class));
    }
}

/// To Java, the methods that [`specialize`] makes belong to the class whose name theirs has.
fn declaring_class(t: &Thread, method: MethodRef) -> ClassRef {
    let is_specialized =
        method.class.is_hidden() && method.class.declared().name() == jdk::MethodHandle.name.as_bytes();
    jdk::MethodHandle.loaded(t.vm()).filter(|_| is_specialized).unwrap_or(method.class)
}

/// A method's flags as `MemberName` and stack frames hold them, without the reference kind.
pub fn method_flags(method: MethodRef) -> i32 {
    let sensitivity = if method.annotations.contains(VmAnnotations::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 };
    i32::from(method.flags.bits()) | sensitivity | if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD }
}

/// The method of a resolved `MemberName`.
pub fn method_of(t: &Thread, name: Handle) -> Option<MethodRef> {
    let is_method = jdk::MemberName::flags.get(t, name) & (IS_METHOD | IS_CONSTRUCTOR) != 0;
    // SAFETY: `Member::store` wrote the address together with those flags, and `clazz` keeps the method alive.
    unsafe { MethodRef::from_address(jdk::MemberName::vmTarget.get(t, name) as usize) }.filter(|_| is_method)
}

/// The offset of a resolved field, whose base is `clazz` if it is static.
pub fn field_offset(t: &mut Thread, name: Handle, is_static: bool) -> Throws<i64> {
    let flags = jdk::MemberName::flags.get(t, name);
    if flags & IS_FIELD == 0 || (flags & i32::from(AccessFlags::STATIC.bits()) != 0) != is_static {
        return Err(
            t.throw(jdk::InternalError, if is_static { "static field required" } else { "non-static field required" })
        );
    }
    Ok(jdk::MemberName::vmTarget.get(t, name))
}

/// `MethodHandleNatives.init`, from a `Field`, a `Method` or a `Constructor`.
pub fn init(t: &Thread, name: Handle, reflected: Handle) {
    let member = |class: &jdk::KnownField<jdk::Object>, slot: &jdk::KnownField<i32>| {
        (class.get(t, reflected).expect("a member has a class").mirrored(t), slot.get(t, reflected) as u16)
    };
    if jdk::Field.is_instance(t, reflected) {
        let (class, index) = member(&jdk::Field::clazz, &jdk::Field::slot);
        Member::Field { field: FieldRef { class, index }, is_setter: false }.store(t, name);
        jdk::MemberName::name.set(t, name, jdk::Field::name.get(t, reflected));
        jdk::MemberName::r#type.set(t, name, jdk::Field::r#type.get(t, reflected));
        return;
    }
    let (class, index) = match jdk::Method.is_instance(t, reflected) {
        true => member(&jdk::Method::clazz, &jdk::Method::slot),
        false => member(&jdk::Constructor::clazz, &jdk::Constructor::slot),
    };
    let method = class.method(index);
    // A polymorphic method has no meaning without a call's signature.
    if !(method.is_native() && is_signature_polymorphic(class, method.name())) {
        Member::dispatching(method, class).store(t, name);
    }
}

/// `MethodHandleNatives.expand`: fills in the name and type of a resolved method.
pub fn expand(t: &mut Thread, name: Handle) -> Throws<()> {
    if jdk::MemberName::name.get(t, name).is_some() && jdk::MemberName::r#type.get(t, name).is_some() {
        return Ok(());
    }
    let method = method_of(t, name).ok_or_else(|| t.throw(jdk::IllegalArgumentException, "nothing to expand"))?;
    if jdk::MemberName::name.get(t, name).is_none() {
        let text = t.intern_mutf8(method.name())?;
        jdk::MemberName::name.set(t, name, text);
    }
    if jdk::MemberName::r#type.get(t, name).is_none() {
        let text = t.new_string_from_mutf8(method.descriptor())?;
        jdk::MemberName::r#type.set(t, name, text);
    }
    Ok(())
}

/// `MethodHandleNatives.getMemberVMInfo`, for the JDK's assertions: an index that is negative for a call that
/// does not dispatch, and the field's class or the name itself.
pub fn vm_info<'s>(t: &mut Thread<'s>, name: Handle) -> Throws<Handle<'s>> {
    let flags = jdk::MemberName::flags.get(t, name);
    let (index, target) = match (flags >> KIND_SHIFT) as u8 & 0xf {
        GET_FIELD..=PUT_STATIC => (jdk::MemberName::vmTarget.get(t, name), jdk::MemberName::clazz.get(t, name)),
        INVOKE_VIRTUAL | INVOKE_INTERFACE => (0, Some(name)),
        _ => (-2, Some(name)),
    };
    let (info, index) = (t.new_array_of_kind(Kind::Reference, 2)?, crate::Value::from(index).boxed(t)?);
    info.set_element(t, 0, index);
    info.set_element(t, 1, target);
    Ok(info)
}

/// The descriptor of a `MethodType`, a `Class` or a descriptor string.
pub fn descriptor_of(t: &Thread, member_type: Handle) -> Vec<u8> {
    if jdk::Class.is_instance(t, member_type) {
        return member_type.mirrored(t).descriptor();
    }
    if !jdk::MethodType.is_instance(t, member_type) {
        return member_type.to_mutf8(t);
    }
    let part =
        |field: &jdk::KnownField<jdk::Object>| field.raw(t, member_type.get(t)).expect("a method type is complete");
    let parameters = part(&jdk::MethodType::ptypes);
    let mut descriptor = vec![b'('];
    (0..parameters.length())
        .filter_map(|index| parameters.element(index))
        .for_each(|class| descriptor.extend(class.mirrored().descriptor()));
    descriptor.push(b')');
    descriptor.extend(part(&jdk::MethodType::rtype).mirrored().descriptor());
    descriptor
}

/// `MethodHandleNatives.resolve`. A speculative attempt gives null where another would throw.
pub fn resolve<'s>(
    t: &mut Thread<'s>,
    name: Handle<'s>,
    caller: Option<ClassRef>,
    lookup_mode: i32,
    is_speculative: bool,
) -> Throws<Option<Handle<'s>>> {
    if method_of(t, name).is_some() {
        return Ok(Some(name));
    }
    let parts =
        [&jdk::MemberName::clazz, &jdk::MemberName::name, &jdk::MemberName::r#type].map(|part| part.get(t, name));
    let [Some(class), Some(member_name), Some(member_type)] = parts else {
        return Err(t.throw(jdk::IllegalArgumentException, "nothing to resolve"));
    };
    let (member_name, descriptor) = (member_name.to_mutf8(t), descriptor_of(t, member_type));
    let kind = (jdk::MemberName::flags.get(t, name) >> KIND_SHIFT) as u8 & 0xf;
    let class = class.mirrored(t);
    let request = Request {
        class: if class.is_array() { jdk::JavaObject.load(t)? } else { class },
        name: &member_name,
        descriptor: &descriptor,
        // The JDK checks access to fields itself.
        accessor: caller.filter(|_| kind > PUT_STATIC),
        constrained: caller.filter(|_| lookup_mode & UNCONDITIONAL == 0),
    };
    request.class.link(t)?;
    // Lambda forms are looked up speculatively by the hundred, so a miss must not cost an exception.
    if is_speculative && kind > PUT_STATIC && request.class.lookup_method(request.name, request.descriptor).is_none() {
        return Ok(None);
    }
    match find(t, request, kind) {
        Ok(member) => member.store(t, name),
        Err(thrown) if is_speculative => return t.catch_only(thrown, jdk::LinkageError).map(|_| None),
        Err(thrown) => return Err(thrown),
    }
    Ok(Some(name))
}

/// Throws what resolving the member of a method handle constant throws.
pub(super) fn resolve_for_constant(t: &mut Thread, request: Request, kind: u8) -> Throws<()> {
    find(t, Request { accessor: request.accessor.filter(|_| kind > PUT_STATIC), ..request }, kind).map(drop)
}

fn find(t: &mut Thread, request: Request, kind: u8) -> Throws<Member> {
    let class = request.class;
    if kind <= PUT_STATIC {
        return Ok(Member::Field { field: request.field(t)?, is_setter: kind >= PUT_FIELD });
    }
    if request.name == b"<clinit>" {
        return Err(t.throw(jdk::NoSuchMethodError, "method resolution failed"));
    }
    let is_interface =
        if matches!(kind, INVOKE_VIRTUAL | INVOKE_INTERFACE) { kind == INVOKE_INTERFACE } else { class.is_interface() };
    let method = request.method(t, is_interface)?.expect_static(t, kind == INVOKE_STATIC)?;
    if method.is_native() && is_signature_polymorphic(class, request.name) {
        return Ok(Member::Method { method: specialize(t, method, request.descriptor)?, through: None });
    }
    Ok(match kind {
        INVOKE_STATIC => Member::Method { method, through: None },
        INVOKE_VIRTUAL | INVOKE_INTERFACE => Member::dispatching(method, class),
        _ => Member::Method { method: select_special(t, request.accessor, class, method)?, through: None },
    })
}

/// `invokeBasic` or a `linkTo…` method with one erased signature. It lives in a class of its own,
/// named like `MethodHandle`, whose method the compiler recognises.
pub(crate) fn specialize(t: &mut Thread, declaration: MethodRef, descriptor: &[u8]) -> Throws<MethodRef> {
    let bytes = stub_class(declaration, descriptor);
    let hidden = HiddenOptions { nest_host: None, is_strong: true, is_privileged: true, class_data: None };
    let key = [declaration.name(), descriptor].concat();
    let specialized = &t.vm().compiler.polymorphic_methods;
    if let Some(&method) = specialized.lock().get(&key) {
        return Ok(method);
    }
    let class = define(t, NewClass { hidden: Some(hidden), ..NewClass::new(declaration.class.loader, bytes.into()) })?;
    class.initialize(t)?;
    Ok(*specialized.lock().entry(key).or_insert(class.method(0)))
}

/// A class file that declares just `declaration`, with another descriptor.
fn stub_class(declaration: MethodRef, descriptor: &[u8]) -> Vec<u8> {
    let numbers = |numbers: &[u16]| numbers.iter().flat_map(|number| number.to_be_bytes()).collect::<Vec<u8>>();
    let mut bytes = numbers(&[0xcafe, 0xbabe, 0, 52, 7]);
    for text in [declaration.class.name(), jdk::JavaObject.name.as_bytes(), declaration.name(), descriptor] {
        bytes.extend([&[1][..], &numbers(&[text.len() as u16]), text].concat());
    }
    bytes.extend([7, 0, 1, 7, 0, 2]);
    let (this, parent, name, descriptor) = (5, 6, 3, 4);
    let flags = (declaration.flags - AccessFlags::VARARGS) | AccessFlags::SYNTHETIC;
    bytes.extend(numbers(&[0, this, parent, 0, 0, 1, flags.bits(), name, descriptor, 0, 0]));
    bytes
}

/// The selector by which `linkToVirtual` or `linkToInterface` would call through this object, if it is such a name.
pub(crate) fn selector_of(t: &Thread, name: Handle) -> Option<super::SelectorRef> {
    let address = jdk::MemberName.is_instance(t, name).then(|| jdk::MemberName::vmSelector.get(t, name))?;
    // SAFETY: only `store` writes the field, and the name keeps the selector's class alive.
    unsafe { super::SelectorRef::from_address(address as usize) }
}
