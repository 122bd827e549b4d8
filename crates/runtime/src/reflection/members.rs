//! `Field`, `Method`, `Constructor`, `Parameter` and `RecordComponent` objects.
//!
//! A member's `slot` is its index in its ROM class.

use smallvec::SmallVec;
use vibe_classfile::{AccessFlags, Constant, RecordComponent, RomMethod, descriptor};

use super::{ANNOTATIONS, Filling, TYPE_ANNOTATIONS};
use crate::loading::class_of_descriptor;
use crate::{ClassRef, FieldRef, Handle, MethodRef, Thread, Throws, jdk};

const PARAMETER_ANNOTATIONS: &str = "RuntimeVisibleParameterAnnotations";

/// The method behind a `Method` or a `Constructor`.
pub fn method_of(t: &Thread, reflected: Handle) -> MethodRef {
    let (class, slot) = match jdk::Method.is_instance(t, reflected) {
        true => (jdk::Method::clazz, jdk::Method::slot),
        false => (jdk::Constructor::clazz, jdk::Constructor::slot),
    };
    let class = class.raw(t, reflected.get(t)).expect("a method has a class").mirrored();
    class.method(slot.get(t, reflected) as u16)
}

/// The field behind a `Field`.
pub fn field_of(t: &Thread, reflected: Handle) -> FieldRef {
    let class = jdk::Field::clazz.raw(t, reflected.get(t)).expect("a field has a class").mirrored();
    FieldRef { class, index: jdk::Field::slot.get(t, reflected) as u16 }
}

/// A new `Method` or `Constructor`.
pub fn reflect_method<'s>(t: &mut Thread<'s>, method: MethodRef) -> Throws<Handle<'s>> {
    new_executable(t, method.class, method.rom())
}

/// Takes a ROM method, since most methods that reflection lists are never called and need no record.
fn new_executable<'s>(t: &mut Thread<'s>, class: ClassRef, rom: RomMethod) -> Throws<Handle<'s>> {
    let types = descriptor::parameters(rom.descriptor()).chain([descriptor::return_type(rom.descriptor())]);
    let types = types.map(|descriptor| class_of_descriptor(t, class.loader, descriptor));
    let types: SmallVec<[ClassRef; 8]> = types.collect::<Throws<_>>()?;
    let (&result, parameters) = types.split_last().expect("there is a return type");
    let exceptions = rom.checked_exceptions().map(|index| class.resolve_class(t, index));
    let exceptions: SmallVec<[ClassRef; 4]> = exceptions.collect::<Throws<_>>()?;

    // The two classes declare these fields separately, under the same names.
    macro_rules! executable {
        ($class:ident) => {{
            let mut new = Filling::new(t, jdk::$class)?;
            new.mirror(jdk::$class::clazz, class);
            new.primitive(jdk::$class::slot, rom.index().into());
            new.primitive(jdk::$class::modifiers, rom.flags().bits().into());
            new.made(jdk::$class::parameterTypes, |t| t.new_class_array(parameters))?;
            new.made(jdk::$class::exceptionTypes, |t| t.new_class_array(&exceptions))?;
            new.string(jdk::$class::signature, rom.signature())?;
            new.bytes(jdk::$class::annotations, rom.attribute(ANNOTATIONS))?;
            new.bytes(jdk::$class::parameterAnnotations, rom.attribute(PARAMETER_ANNOTATIONS))?;
            new
        }};
    }
    if rom.name() == b"<init>" {
        return Ok(executable!(Constructor).object);
    }
    let mut new = executable!(Method);
    new.interned(jdk::Method::name, rom.name())?;
    new.mirror(jdk::Method::returnType, result);
    new.bytes(jdk::Method::annotationDefault, rom.attribute("AnnotationDefault"))?;
    Ok(new.object)
}

/// A new `Field`.
pub fn reflect_field<'s>(t: &mut Thread<'s>, field: FieldRef) -> Throws<Handle<'s>> {
    let rom = field.rom();
    let field_type = class_of_descriptor(t, field.class.loader, rom.descriptor())?;
    let mut new = Filling::new(t, jdk::Field)?;
    new.mirror(jdk::Field::clazz, field.class);
    new.primitive(jdk::Field::slot, field.index.into());
    new.interned(jdk::Field::name, rom.name())?;
    new.mirror(jdk::Field::r#type, field_type);
    new.primitive(jdk::Field::modifiers, rom.flags().bits().into());
    new.primitive(jdk::Field::trustedFinal, field.is_trusted_final());
    new.string(jdk::Field::signature, rom.signature())?;
    new.bytes(jdk::Field::annotations, rom.attribute(ANNOTATIONS))?;
    Ok(new.object)
}

/// A `Field[]`, in the order of declaration.
pub fn declared_fields<'s>(t: &mut Thread<'s>, class: ClassRef, public_only: bool) -> Throws<Handle<'s>> {
    class.link(t)?;
    let is_listed = |field: &FieldRef| !public_only || field.flags().contains(AccessFlags::PUBLIC);
    let fields: Vec<FieldRef> = class.declared_fields().filter(is_listed).collect();
    let component = jdk::Field.load(t)?;
    t.collect_array(component, fields, |t, field| reflect_field(t, field).map(Some))
}

/// An array of `kind`, which is `Method` or `Constructor`, in the order of declaration.
///
/// HotSpot's order follows the addresses of the names in its memory, so no program can depend on it.
pub fn declared_methods<'s>(
    t: &mut Thread<'s>,
    class: ClassRef,
    kind: jdk::KnownClass,
    public_only: bool,
) -> Throws<Handle<'s>> {
    class.link(t)?;
    let is_of_kind = |method: &RomMethod| match method.name() {
        b"<clinit>" | vibe_bootstraps::LINK => false,
        name => (name == b"<init>") == (kind == jdk::Constructor),
    };
    let is_listed = |method: &RomMethod| !public_only || method.flags().contains(AccessFlags::PUBLIC);
    let methods = class.rom().into_iter().flat_map(|rom| rom.methods());
    let methods: Vec<RomMethod> = methods.filter(is_of_kind).filter(is_listed).collect();
    let component = kind.load(t)?;
    t.collect_array(component, methods, |t, method| new_executable(t, class, method).map(Some))
}

/// A `Parameter[]`, or null if the class file has no `MethodParameters` for the `Method` or `Constructor`.
pub fn parameters<'s>(t: &mut Thread<'s>, executable: Handle) -> Throws<Option<Handle<'s>>> {
    let method = method_of(t, executable);
    let Some(parameters) = method.get().rom().parameters() else { return Ok(None) };
    let component = jdk::Parameter.load(t)?;
    let array = t.collect_array(component, parameters.enumerate(), |t, (index, parameter)| {
        // Format checks leave these indexes to reflection, which reports them as malformed parameters.
        let name = match parameter.name_index {
            0 => None,
            name => Some(method.class.expect_constant(t, name.into(), |constant| match constant {
                Constant::Utf8(name) => Some(name),
                _ => None,
            })?),
        };
        let mut new = Filling::new(t, jdk::Parameter)?;
        new.string(jdk::Parameter::name, name)?;
        new.primitive(jdk::Parameter::modifiers, parameter.flags.into());
        new.reference(jdk::Parameter::executable, executable);
        new.primitive(jdk::Parameter::index, index as i32);
        Ok(Some(new.object))
    });
    array.map(Some)
}

/// A `RecordComponent[]`, or null if the class has no `Record` attribute.
pub fn record_components<'s>(t: &mut Thread<'s>, class: ClassRef) -> Throws<Option<Handle<'s>>> {
    let Some(components) = class.rom().and_then(|rom| rom.record_components()) else { return Ok(None) };
    let element = jdk::RecordComponent.load(t)?;
    t.collect_array(element, components, |t, component| new_record_component(t, class, component).map(Some)).map(Some)
}

fn new_record_component<'s>(t: &mut Thread<'s>, class: ClassRef, component: RecordComponent) -> Throws<Handle<'s>> {
    let component_type = class_of_descriptor(t, class.loader, component.descriptor)?;
    let accessor = class.lookup_method(component.name, &[b"()", component.descriptor].concat());
    let mut new = Filling::new(t, jdk::RecordComponent)?;
    new.mirror(jdk::RecordComponent::clazz, class);
    new.interned(jdk::RecordComponent::name, component.name)?;
    new.mirror(jdk::RecordComponent::r#type, component_type);
    new.made(jdk::RecordComponent::accessor, |t| accessor.map(|method| reflect_method(t, method)).transpose())?;
    new.interned(jdk::RecordComponent::signature, component.signature())?;
    new.bytes(jdk::RecordComponent::annotations, component.attribute(ANNOTATIONS))?;
    new.bytes(jdk::RecordComponent::typeAnnotations, component.attribute(TYPE_ANNOTATIONS))?;
    Ok(new.object)
}

impl ClassRef {
    /// What `pick` makes of a constant, or `IllegalArgumentException` if there is none or it declines.
    pub fn expect_constant<'a, T>(
        self,
        t: &mut Thread,
        index: i32,
        pick: impl FnOnce(Constant<'a>) -> Option<T>,
    ) -> Throws<T> {
        let rom = self.get().declared();
        if !(0..rom.constant_count().into()).contains(&index) {
            return Err(t.throw(jdk::IllegalArgumentException, "Constant pool index out of bounds"));
        }
        pick(rom.constant(index as u16))
            .ok_or_else(|| t.throw(jdk::IllegalArgumentException, "Wrong type at constant pool index"))
    }
}
