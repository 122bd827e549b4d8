//! `Method.invoke` and `Constructor.newInstance`, for when the JDK cannot use a method handle.

use smallvec::SmallVec;
use vibe_classfile::descriptor;

use crate::loading::class_of_descriptor;
use crate::{Handle, Kind, MethodRef, Thread, Thrown, Throws, Value, jdk};

/// Calls a method as `invokevirtual` or `invokestatic` would, and boxes its result.
pub fn invoke<'s>(
    t: &mut Thread<'s>,
    method: MethodRef,
    receiver: Option<Handle<'s>>,
    arguments: Option<Handle>,
) -> Throws<Option<Handle<'s>>> {
    method.class.initialize(t)?;
    if method.is_static() {
        return call(t, method, method, None, arguments)?.boxed(t);
    }
    let class = t.non_null(receiver)?.class(t);
    if !class.is_subtype_of(method.class) {
        return Err(t.throw(jdk::IllegalArgumentException, "object is not an instance of declaring class"));
    }
    let target = method.selector(method.class).select(t, class).map_err(|thrown| wrap(t, thrown))?;
    call(t, method, target, receiver, arguments)?.boxed(t)
}

pub fn new_instance<'s>(t: &mut Thread<'s>, constructor: MethodRef, arguments: Option<Handle>) -> Throws<Handle<'s>> {
    let class = constructor.class;
    class.initialize(t)?;
    if !class.is_instantiable() {
        return Err(t.throw(jdk::InstantiationException, class));
    }
    if jdk::Class.loaded(t.vm()) == Some(class) {
        return Err(t.throw(jdk::IllegalAccessException, class));
    }
    let object = t.new_instance(class)?;
    call(t, constructor, constructor, Some(object), arguments)?;
    Ok(object)
}

/// Converts an `Object[]` to the parameter types of `declared`, and calls `target`.
fn call<'s>(
    t: &mut Thread<'s>,
    declared: MethodRef,
    target: MethodRef,
    receiver: Option<Handle<'s>>,
    arguments: Option<Handle>,
) -> Throws<Value<'s>> {
    let parameters = descriptor::parameters(declared.descriptor());
    if parameters.clone().count() != arguments.map_or(0, |arguments| arguments.length(t)) {
        return Err(t.throw(jdk::IllegalArgumentException, "wrong number of arguments"));
    }
    let mut values: SmallVec<[Value; 8]> = receiver.into_iter().map(Value::from).collect();
    for (index, parameter) in parameters.enumerate() {
        let argument = arguments.and_then(|arguments| arguments.element(t, index));
        let class = class_of_descriptor(t, declared.class.loader, parameter)?;
        values.push(match class.kind() {
            Some(kind) if kind != Kind::Reference => unbox(t, argument, kind)?,
            _ if argument.is_none_or(|argument| argument.class(t).is_subtype_of(class)) => argument.into(),
            _ => return Err(throw_mismatch(t)),
        });
    }
    t.call(target, values).map_err(|thrown| wrap(t, thrown))
}

/// Replaces the pending exception with an `InvocationTargetException`.
fn wrap(t: &mut Thread, thrown: Thrown) -> Thrown {
    let cause = t.catch(thrown);
    t.throw_made(|t| jdk::InvocationTargetException.construct(t, "(Ljava/lang/Throwable;)V", &[cause.into()]))
}

fn throw_mismatch(t: &mut Thread) -> Thrown {
    t.throw(jdk::IllegalArgumentException, "argument type mismatch")
}

/// The primitive in a box, widened to `kind`.
pub(super) fn unbox<'s>(t: &mut Thread<'s>, object: Option<Handle>, kind: Kind) -> Throws<Value<'s>> {
    let object = object.ok_or_else(|| t.throw_plain(jdk::IllegalArgumentException))?;
    let value = Value::unboxed(t, object).ok_or_else(|| throw_mismatch(t))?;
    widen(t, value, kind)
}

pub(super) fn widen<'v>(t: &mut Thread, value: Value<'v>, kind: Kind) -> Throws<Value<'v>> {
    widened(value, kind).ok_or_else(|| throw_mismatch(t))
}

/// An identity or widening primitive conversion (JLS 5.1.2).
fn widened(value: Value, to: Kind) -> Option<Value> {
    use Kind::{Byte, Char, Double, Float, Int, Long, Short};
    let from = value.kind()?;
    let whole = || if from == Long { value.primitive::<i64>() } else { value.primitive::<i32>().into() };
    Some(match (from, to) {
        _ if from == to => value,
        (Byte, Short) => (whole() as i16).into(),
        (Byte | Short | Char, Int) => (whole() as i32).into(),
        (Byte | Short | Char | Int, Long) => whole().into(),
        (Byte | Short | Char | Int | Long, Float) => (whole() as f32).into(),
        (Byte | Short | Char | Int | Long, Double) => (whole() as f64).into(),
        (Float, Double) => f64::from(value.primitive::<f32>()).into(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widens_with_the_sign_of_the_source() {
        assert_eq!(widened((-2i8).into(), Kind::Long).unwrap().primitive::<i64>(), -2);
        assert_eq!(widened(0xfffeu16.into(), Kind::Int).unwrap().primitive::<i32>(), 0xfffe);
        assert_eq!(widened(i64::MIN.into(), Kind::Float).unwrap().primitive::<f32>(), -(2f32.powi(63)));
        assert_eq!(widened(0.5f32.into(), Kind::Double).unwrap().primitive::<f64>(), 0.5);
    }

    #[test]
    fn refuses_other_conversions() {
        assert!(widened(1i8.into(), Kind::Char).is_none());
        assert!(widened(1u16.into(), Kind::Short).is_none());
        assert!(widened(true.into(), Kind::Int).is_none());
        assert!(widened(1f32.into(), Kind::Long).is_none());
    }
}
