//! The constants and calls that the JDK links for us (JVMS 5.4.3.5 and 5.4.3.6).

use vibe_classfile::{Constant, DynamicRef, descriptor};
use vibe_contract::site::LinkedCall;

use super::pool::Cell;
use super::{check_class_access, member_name};
use crate::loading::class_of_descriptor;
use crate::{ClassRef, Handle, Kind, MethodRef, Thread, Thrown, Throws, Value, jdk};

/// What a linked call runs, and the cell of the extra argument that it passes.
#[derive(Clone, Copy)]
pub(crate) struct Invoker {
    pub method: MethodRef,
    pub appendix: Cell,
}

impl Invoker {
    /// Has the method and the appendix live as long as the calling class.
    pub(super) fn kept_by(
        t: &mut Thread,
        caller: ClassRef,
        method: MethodRef,
        appendix: Option<Handle>,
    ) -> Throws<Invoker> {
        if method.class.can_unload() {
            caller.add_constant(t, Some(t.mirror(method.class)))?;
        }
        Ok(Invoker { method, appendix: caller.add_constant(t, appendix)? })
    }
}

/// The value of a numeric constant.
pub fn number(constant: Constant) -> Option<Value<'static>> {
    match constant {
        Constant::Integer(value) => Some(value.into()),
        Constant::Long(value) => Some(value.into()),
        Constant::Float(value) => Some(value.into()),
        Constant::Double(value) => Some(value.into()),
        _ => None,
    }
}

impl ClassRef {
    /// Any loadable constant, with primitives boxed.
    pub fn constant_object<'s>(self, t: &mut Thread<'s>, index: u16) -> Throws<Option<Handle<'s>>> {
        match self.declared().constant(index) {
            Constant::Class(_) => self.resolve_class(t, index).map(|class| Some(t.mirror(class))),
            constant => match number(constant) {
                Some(value) => value.boxed(t),
                None => self.resolve_constant(t, index).map(|cell| self.constant_in(t, cell)),
            },
        }
    }
}

pub(super) fn accessible_class(t: &mut Thread, from: ClassRef, field_descriptor: &[u8]) -> Throws<ClassRef> {
    let class = class_of_descriptor(t, from.loader, field_descriptor)?;
    check_class_access(t, from, class).map(|()| class)
}

fn accessible_type<'s>(t: &mut Thread<'s>, from: ClassRef, field_descriptor: &[u8]) -> Throws<Handle<'s>> {
    accessible_class(t, from, field_descriptor).map(|class| t.mirror(class))
}

/// The `MethodType` that a method descriptor means to `from`.
pub fn method_type<'s>(t: &mut Thread<'s>, from: ClassRef, method_descriptor: &[u8]) -> Throws<Handle<'s>> {
    let (class, parameters) = (jdk::Class.load(t)?, descriptor::parameters(method_descriptor).collect::<Vec<_>>());
    let parameters =
        t.collect_array(class, parameters, |t, parameter| accessible_type(t, from, parameter).map(Some))?;
    let result = accessible_type(t, from, descriptor::return_type(method_descriptor))?;
    let signature = "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;";
    let found =
        jdk::MethodHandleNatives.call(t, "findMethodHandleType", signature, &[result.into(), parameters.into()])?;
    t.non_null(found.object())
}

/// A `MethodType` or a `Class`, as the descriptor is a method's or a field's.
fn type_of<'s>(t: &mut Thread<'s>, from: ClassRef, descriptor: &[u8]) -> Throws<Handle<'s>> {
    if descriptor.starts_with(b"(") { method_type(t, from, descriptor) } else { accessible_type(t, from, descriptor) }
}

pub(super) fn make_constant<'s>(t: &mut Thread<'s>, class: ClassRef, index: u16) -> Throws<Option<Handle<'s>>> {
    match class.declared().constant(index) {
        Constant::String(text) => t.intern_mutf8(text).map(Some),
        Constant::MethodType(descriptor) => method_type(t, class, descriptor).map(Some),
        Constant::MethodHandle { kind, reference } => method_handle(t, class, kind, reference),
        Constant::Dynamic(dynamic) => dynamic_constant(t, class, dynamic).map_err(|thrown| as_error(t, thrown)),
        _ => Err(t.throw(jdk::VerifyError, format_args!("Constant {index} of {class} is not loadable"))),
    }
}

fn method_handle<'s>(t: &mut Thread<'s>, class: ClassRef, kind: u8, reference: u16) -> Throws<Option<Handle<'s>>> {
    let (request, member) = (class.request(t, reference)?, class.declared().member_ref(reference));
    if member.descriptor.starts_with(b"(") && member.is_interface != request.class.is_interface() {
        class.resolve_method(t, reference)?;
    }
    // The JDK would turn a failure into an exception of its own, so the member is resolved here first.
    if !super::is_signature_polymorphic(request.class, member.name) {
        member_name::resolve_for_constant(t, request, kind)?;
    }
    let (name, member_type) = (t.intern_mutf8(member.name)?, type_of(t, class, member.descriptor)?);
    let arguments = [
        t.mirror(class).into(),
        i32::from(kind).into(),
        t.mirror(request.class).into(),
        name.into(),
        member_type.into(),
    ];
    let signature =
        "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;";
    Ok(jdk::MethodHandleNatives.call(t, "linkMethodHandleConstant", signature, &arguments)?.object())
}

/// The caller, bootstrap method, name, type and static arguments, as both of the JDK's linkers take them.
fn bootstrap_arguments<'s>(t: &mut Thread<'s>, class: ClassRef, dynamic: DynamicRef) -> Throws<[Value<'s>; 5]> {
    // Constants may refer to each other in a cycle.
    t.check_stack()?;
    let bootstrap = class.declared().bootstrap_method(dynamic.bootstrap);
    let method = class.constant_object(t, bootstrap.handle)?;
    let (name, site_type) = (t.intern_mutf8(dynamic.name)?, type_of(t, class, dynamic.descriptor)?);
    let object = jdk::JavaObject.load(t)?;
    let all = t.collect_array(object, bootstrap.arguments, |t, index| class.constant_object(t, index))?;
    // The JDK takes null for none, and a lone argument bare unless that would be ambiguous.
    let arguments = match all.length(t) {
        0 => None,
        1 => all.element(t, 0).filter(|only| !only.class(t).is_array()).or(Some(all)),
        _ => Some(all),
    };
    Ok([t.mirror(class).into(), method.into(), name.into(), site_type.into(), arguments.into()])
}

fn dynamic_constant<'s>(t: &mut Thread<'s>, class: ClassRef, dynamic: DynamicRef) -> Throws<Option<Handle<'s>>> {
    let arguments = bootstrap_arguments(t, class, dynamic)?;
    let signature = "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;";
    Ok(jdk::MethodHandleNatives.call(t, "linkDynamicConstant", signature, &arguments)?.object())
}

/// Wraps what is not an `Error` in a `BootstrapMethodError`.
fn as_error(t: &mut Thread, thrown: Thrown) -> Thrown {
    let exception = t.catch(thrown);
    if jdk::Error.is_instance(t, exception) {
        return t.throw_object(exception);
    }
    t.throw_caused(jdk::BootstrapMethodError, "bootstrap method initialization exception", exception)
}

fn constant_and_key(caller: MethodRef, call: LinkedCall) -> (u16, (Option<u16>, u16)) {
    match call {
        LinkedCall::Dynamic { index, bci } => (index, (Some(caller.index), bci)),
        LinkedCall::Polymorphic { index } => (index, (None, index)),
    }
}

/// What a call has been linked to, if it has.
pub(crate) fn known_call(caller: MethodRef, call: LinkedCall) -> Option<Invoker> {
    caller.class.links().lock().invokers.get(&constant_and_key(caller, call).1)?.ok()
}

/// Links an `invokedynamic` or a signature polymorphic call in `caller`. Of racing threads, the first to finish decides.
pub(crate) fn link_call(t: &mut Thread, caller: MethodRef, call: LinkedCall) -> Throws<Invoker> {
    let (class, (index, key)) = (caller.class, constant_and_key(caller, call));
    let known = class.links().lock().invokers.get(&key).copied();
    let (outcome, own_error) = match known {
        Some(outcome) => (outcome, None),
        None => {
            let attempt = ask_for_invoker(t, class, call);
            let (own, error) = class.outcome_of(t, attempt)?;
            let settled = *class.links().lock().invokers.entry(key).or_insert(own);
            (settled, error.filter(|_| settled.err() == own.err()))
        }
    };
    outcome.map_err(|cell| class.throw_outcome(t, index, cell, own_error))
}

fn ask_for_invoker(t: &mut Thread, class: ClassRef, call: LinkedCall) -> Throws<Invoker> {
    const INVOKE_VIRTUAL: i32 = 5;
    if let LinkedCall::Dynamic { index, .. } = call
        && let Some(invoker) = super::standard::link(t, class, index).map_err(|thrown| as_error(t, thrown))?
    {
        return Ok(invoker);
    }
    let appendix = t.new_array_of_kind(Kind::Reference, 1)?;
    let member = match call {
        LinkedCall::Dynamic { index, .. } => {
            let signature = "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;\
                             [Ljava/lang/Object;)Ljava/lang/invoke/MemberName;";
            bootstrap_arguments(t, class, class.declared().dynamic_ref(index))
                .and_then(|common| {
                    jdk::MethodHandleNatives.call(
                        t,
                        "linkCallSite",
                        signature,
                        &[&common[..], &[appendix.into()]].concat(),
                    )
                })
                .map_err(|thrown| as_error(t, thrown))?
        }
        LinkedCall::Polymorphic { index } => {
            class.resolve_method(t, index)?.expect_static(t, false)?;
            let request = class.request(t, index)?;
            let (name, call_type) = (t.intern_mutf8(request.name)?, method_type(t, class, request.descriptor)?);
            let (caller, holder) = (t.mirror(class), t.mirror(request.class));
            let arguments =
                [caller.into(), INVOKE_VIRTUAL.into(), holder.into(), name.into(), call_type.into(), appendix.into()];
            let signature = "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)\
                             Ljava/lang/invoke/MemberName;";
            jdk::MethodHandleNatives.call(t, "linkMethod", signature, &arguments)?
        }
    };
    let member = t.non_null(member.object())?;
    let method = member_name::method_of(t, member)
        .ok_or_else(|| t.throw(jdk::LinkageError, "bad value from MethodHandleNatives"))?;
    method.class.initialize(t)?;
    Invoker::kept_by(t, class, method, appendix.element(t, 0))
}
