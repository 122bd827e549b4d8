//! A class gives back what was written into it.

use vibe_classfile::{AccessFlags, Constant, Handler, Kind, ParseOptions, RomClass, VmAnnotations};

use crate::builder::{Builder, words};

fn parse(class: &Builder, privileged: bool) -> RomClass {
    RomClass::parse(class.build().into(), ParseOptions { privileged, ..ParseOptions::default() }).unwrap()
}

#[test]
fn constants() {
    let mut class = Builder::new("p/C", "p/Base");
    let (long, float) = (class.constant(5, &(-2i64).to_be_bytes()), class.constant(4, &1.5f32.to_be_bytes()));
    let method = class.member_ref(11, "p/I", "run", "(J)V");
    let handle = class.constant(15, &[9, 0, method as u8]);
    class.add_attribute("BootstrapMethods", &words(&[2, handle, 1, float, handle, 2, long, 2]));
    let class = parse(&class, false);
    assert_eq!((class.name(), class.super_name()), (&b"p/C"[..], Some(&b"p/Base"[..])));
    assert_eq!(
        [long, long + 1, float].map(|index| class.constant(index)),
        [Constant::Long(-2), Constant::Unusable, Constant::Float(1.5)]
    );
    assert_eq!(class.constant(handle), Constant::MethodHandle { kind: 9, reference: method });
    let method = class.member_ref(method);
    assert_eq!(
        (method.class, method.name, method.descriptor, method.is_interface),
        (&b"p/I"[..], &b"run"[..], &b"(J)V"[..], true)
    );
    assert_eq!(class.bootstrap_method(1).arguments.collect::<Vec<_>>(), [long, 2]);
}

#[test]
fn code() {
    let mut class = Builder::new("C", "Base");
    let lines = [&[1, 2, 20][..], &[1, 0, 10]].map(|table| class.attribute("LineNumberTable", &words(table)));
    let code = class.code([3, 4], &[0, 0, 0, 177], &[[0, 2, 3, 4]], &lines);
    class.member(9, "m", "()V", &[code]);
    let class = parse(&class, false);
    let code = class.method(0).code().unwrap();
    assert_eq!((code.max_stack, code.max_locals, code.bytes), (3, 4, &[0, 0, 0, 177][..]));
    assert_eq!(code.handlers().collect::<Vec<_>>(), [Handler { start: 0, end: 2, target: 3, catch_type: 4 }]);
    assert_eq!([0, 1, 2, 3].map(|bci| code.line_number(bci).unwrap()), [10, 10, 20, 20]);
}

#[test]
fn members_are_found_in_small_and_huge_classes() {
    for count in [3, 20_000] {
        let mut class = Builder::new("C", "Base");
        (0..count).for_each(|index| class.member(0, &format!("f{}", index / 2), ["I", "J"][index % 2], &[]));
        let class = parse(&class, false);
        assert!(class.fields().all(|field| class.find_field(field.name(), field.descriptor()) == Some(field.index())));
        assert_eq!((class.find_field(b"f0", b"D"), class.find_method(b"f0", b"I")), (None, None));
        assert_eq!(class.field(1).kind(), Kind::Long);
    }
}

#[test]
fn only_privileged_classes_address_the_vm() {
    let mut class = Builder::new("C", "Base");
    let stable = class.text("Ljdk/internal/vm/annotation/Stable;");
    // The first annotation holds an array of one annotation, which holds an enum constant.
    let first = [0, 1, 0, 1, 0, 1, b'[', 0, 1, b'@', 0, 1, 0, 1, 0, 1, b'e', 0, 1, 0, 1];
    let annotations =
        class.attribute("RuntimeVisibleAnnotations", &[&[0, 2], &first[..], &words(&[stable, 0])].concat());
    class.member(0, "x", "I", &[annotations]);
    assert_eq!(parse(&class, true).field(0).vm_annotations(), VmAnnotations::STABLE);
    assert_eq!(parse(&class, false).field(0).vm_annotations(), VmAnnotations::empty());
}

#[test]
fn old_classes_get_the_flags_that_they_imply() {
    let mut class = Builder::new("C", "java/lang/Object");
    (class.major, class.flags) = (45, 0x200);
    let attributes = [class.code([0, 0], &[177], &[], &[]), class.attribute("Synthetic", &[])];
    class.member(0x101, "<clinit>", "()V", &attributes);
    let class = parse(&class, false);
    assert_eq!(class.flags(), AccessFlags::INTERFACE | AccessFlags::ABSTRACT);
    assert_eq!(class.method(0).flags(), AccessFlags::STATIC | AccessFlags::SYNTHETIC);
}
