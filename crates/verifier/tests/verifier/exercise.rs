//! Puts any bytes through everything that reads them, to show that nothing panics. The fuzzers use it too.

use std::convert::Infallible;
use std::hint::black_box;

use vibe_classfile::{MemberRef, ParseOptions, RomClass, bytecode, descriptor, mutf8};
use vibe_verifier::{Class, Hierarchy, verify};

/// Gives arbitrary answers, so that both sides of each question are reached.
struct Arbitrary;

impl Hierarchy for Arbitrary {
    type Error = Infallible;

    fn is_hidden(&self) -> bool {
        false
    }

    fn is_interface(&mut self, class: Class) -> Result<bool, Infallible> {
        Ok(matches!(class, Class::Named(name) if name.len() % 2 == 0))
    }

    fn is_subclass(&mut self, class: Class, _: Class) -> Result<bool, Infallible> {
        Ok(!matches!(class, Class::Named(name) if name.len() % 16 == 0))
    }

    fn is_foreign_protected(&mut self, member: MemberRef) -> Result<bool, Infallible> {
        Ok(member.name.len() == 5)
    }
}

/// Returns whether the bytes pass both the format checks and the verifier.
pub fn check_and_verify(bytes: &[u8]) -> bool {
    let class =
        RomClass::parse(bytes.to_vec().into(), ParseOptions::default()).map_err(|error| black_box(error.message("C")));
    class.is_ok_and(|class| verify(&class, &mut Arbitrary).is_ok())
}

/// Reads the bytes as a trusted class, with no checks to shield the accessors. Returns whether they parse.
pub fn read_everything(bytes: &[u8]) -> bool {
    let options = ParseOptions { trusted: true, privileged: true, preview: true };
    let Ok(class) = RomClass::parse(bytes.to_vec().into(), options) else { return false };
    black_box((class.flags(), class.super_name(), class.source_file(), class.signature(), class.vm_annotations()));
    black_box((class.nest_host(), class.nest_members().last(), class.permitted_subclasses(), class.enclosing_method()));
    black_box((class.interfaces().last(), class.inner_classes().last()));
    for index in 0..=class.constant_count() {
        black_box((class.constant(index), class.member_ref(index), class.bootstrap_method(index).arguments.last()));
    }
    for component in class.record_components().into_iter().flatten() {
        black_box(component.signature());
    }
    for field in class.fields() {
        black_box((
            field.kind(),
            field.constant_value(),
            field.vm_annotations(),
            descriptor::java_name(field.descriptor()),
        ));
    }
    for method in class.methods() {
        let (name, signature) = (method.name(), method.descriptor());
        assert!(class.find_method(name, signature).is_some());
        black_box((mutf8::display(name), descriptor::parameter_slots(signature), descriptor::return_type(signature)));
        black_box((
            method.vm_annotations(),
            method.checked_exceptions().last(),
            method.parameters().map(Iterator::last),
        ));
        if let Some(code) = method.code() {
            black_box((code.handlers().last(), code.line_number(1), code.local_variables().last()));
            black_box(bytecode::instructions(code.bytes).last());
        }
    }
    true
}
