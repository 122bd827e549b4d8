//! Each kind of malformed class gets its message.

use vibe_classfile::{FormatErrorKind, ParseOptions, RomClass};

use crate::builder::{Builder, words};

fn verdict(bytes: &[u8]) -> Result<RomClass, String> {
    RomClass::parse(bytes.to_vec().into(), ParseOptions::default()).map_err(|error| error.message("C"))
}

fn build<T>(change: impl FnOnce(&mut Builder) -> T) -> Vec<u8> {
    let mut class = Builder::new("C", "java/lang/Object");
    change(&mut class);
    class.build()
}

#[track_caller]
fn refuses<T>(message: &str, change: impl FnOnce(&mut Builder) -> T) {
    let error = verdict(&build(change)).unwrap_err();
    assert!(error.contains(message), "{error}");
}

#[test]
fn envelope() {
    let bytes = build(|_| ());
    for length in 0..bytes.len() {
        assert_eq!(verdict(&bytes[..length]).unwrap_err(), "Truncated class file");
    }
    assert_eq!(verdict(&[&bytes[..], &[0]].concat()).unwrap_err(), "Extra bytes at the end of class file C");
    assert_eq!(verdict(&[0; 9]).unwrap_err(), "Incompatible magic value 0 in class file C");
}

#[test]
fn versions() {
    refuses("only recognizes class file versions up to 69.0", |class| class.major = 70);
    refuses("invalid major version", |class| class.major = 44);
    refuses("invalid non-zero minor version", |class| class.minor = 1);
    refuses("Try running with '--enable-preview'", |class| class.minor = 0xffff);
    let preview = ParseOptions { preview: true, ..ParseOptions::default() };
    assert!(RomClass::parse(build(|class| class.minor = 0xffff).into(), preview).is_ok());
}

#[test]
fn a_module_is_no_class() {
    let module = build(|class| (class.flags = 0x8000, class.constant(19, &[0, 1])));
    for trusted in [false, true] {
        let error = RomClass::parse(module.clone().into(), ParseOptions { trusted, ..ParseOptions::default() });
        assert_eq!(error.unwrap_err().kind, FormatErrorKind::NoClassDefFound);
    }
    refuses("Unknown constant tag 19", |class| class.constant(19, &[0, 1]));
}

#[test]
fn constants() {
    refuses("Unknown constant tag 2", |class| class.constant(2, &[]));
    refuses("does not support constant tag 16", |class| (class.major = 50, class.constant(16, &[0, 1])));
    refuses("Illegal UTF8 string", |class| class.constant(1, &[0, 2, 0xc1, 0x81]));
    refuses("Invalid constant pool index 2", |class| class.constant(8, &[0, 2]));
    refuses("Illegal class name \"a//b\"", |class| class.class("a//b"));
    refuses("more than 255 dimensions", |class| class.class(&("[".repeat(256) + "I")));
    refuses("Field \"x\" in class C has illegal signature \"()V\"", |class| class.member_ref(9, "C", "x", "()V"));
    refuses("Bad method name", |class| class.member_ref(10, "C", "<clinit>", "()V"));
    refuses("(not a field)", |class| class.constant(15, &[1, 0, 2]));
    refuses("Missing BootstrapMethods", |class| {
        let name_and_type = class.member_ref(10, "C", "m", "()V") - 1;
        class.constant(18, &words(&[0, name_and_type]))
    });
}

#[test]
fn supertypes() {
    refuses("Illegal class modifiers in class C: 0x410", |class| class.flags = 0x410);
    refuses("Invalid this class index 1", |class| class.this = 1);
    refuses("Invalid superclass index 0", |class| class.superclass = 0);
    refuses("Bad superclass name", |class| class.superclass = class.class("[I"));
    refuses("Duplicate interface name \"I\"", |class| {
        class.interfaces = ["I"; 2].map(|name| words(&[class.class(name)])).into()
    });
}

#[test]
fn members() {
    refuses("Illegal field modifiers in class C: 0x3", |class| class.member(3, "x", "I", &[]));
    refuses("Illegal field name \"a.b\"", |class| class.member(0, "a.b", "I", &[]));
    refuses("Duplicate field name \"x\"", |class| ["x"; 2].map(|name| class.member(0, name, "I", &[])));
    refuses("Duplicate method name \"m\"", |class| ["m"; 2].map(|name| class.member(0x100, name, "()V", &[])));
    refuses("Method m in class C has illegal modifiers: 0x408", |class| class.member(0x408, "m", "()V", &[]));
    refuses("Method <clinit> is not static", |class| class.member(0, "<clinit>", "()V", &[]));
    refuses("Too many arguments", |class| class.member(0x100, "m", &format!("({})V", "I".repeat(255)), &[]));
    refuses("Absent Code attribute", |class| class.member(0, "m", "()V", &[]));
    refuses("Inconsistent constant value type", |class| {
        let value = class.attribute("ConstantValue", &[0, 1]);
        class.member(8, "x", "I", &[value]);
    });
}

#[test]
fn code() {
    let method = |class: &mut Builder, code: &[u8], handlers: &[[u16; 4]], tables: &[(&str, &[u16])]| {
        let tables: Vec<_> = tables.iter().map(|(name, body)| class.attribute(name, &words(body))).collect();
        let code = class.code([0, 1], code, handlers, &tables);
        class.member(0, "m", "()V", &[code]);
    };
    refuses("Invalid method Code length 0", |class| method(class, &[], &[], &[]));
    refuses("Invalid method Code length 65536", |class| method(class, &[0; 65536], &[], &[]));
    refuses("Illegal exception table range", |class| method(class, &[177], &[[0, 2, 0, 0]], &[]));
    refuses("Invalid pc in LineNumberTable", |class| method(class, &[177], &[], &[("LineNumberTable", &[1, 1, 7])]));
    refuses("Multiple StackMapTable", |class| method(class, &[177], &[], &[("StackMapTable", &[0][..]); 2]));
    refuses("Duplicated LocalVariableTable attribute entry for 'C'", |class| {
        let entry = [1, 0, 1, 1, class.text("I"), 0];
        method(class, &[177], &[], &[("LocalVariableTable", &entry[..]); 2]);
    });
}

#[test]
fn class_attributes() {
    refuses("Multiple SourceFile", |class| ["SourceFile"; 2].map(|name| class.add_attribute(name, &[0, 1])));
    refuses("Conflicting NestHost and NestMembers", |class| {
        class.add_attribute("NestHost", &[0, 4]);
        class.add_attribute("NestMembers", &[0, 0]);
    });
    refuses("in final class", |class| (class.flags = 0x10, class.add_attribute("PermittedSubclasses", &[0, 0])));
    refuses("Record attribute has wrong length", |class| class.add_attribute("Record", &[0; 3]));
    refuses("Duplicate entry in InnerClasses", |class| {
        class.add_attribute("InnerClasses", &words(&[2, 2, 4, 1, 0, 2, 4, 1, 0]))
    });
}

#[test]
fn circular_inner_classes_are_ignored() {
    let count = |entries: &[u16]| {
        verdict(&build(|class| class.add_attribute("InnerClasses", &words(entries)))).unwrap().inner_classes().len()
    };
    assert_eq!(count(&[2, 2, 4, 1, 0, 4, 0, 1, 0]), 2);
    assert_eq!(count(&[2, 2, 4, 1, 0, 4, 2, 1, 0]), 0);
}

#[test]
fn rules_depend_on_the_version() {
    let old = |major| {
        build(|class| (class.major = major, class.add_attribute("NestHost", &[9]), class.member(0, "a-b", "I", &[])))
    };
    assert_eq!(verdict(&old(48)).unwrap_err(), "Illegal field name \"a-b\" in class C");
    assert_eq!(verdict(&old(54)).unwrap().nest_host(), None);
    assert_eq!(verdict(&old(55)).unwrap_err(), "Wrong NestHost attribute length in class file C");
}
