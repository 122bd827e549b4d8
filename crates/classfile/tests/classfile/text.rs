//! Modified UTF-8 and descriptors.

use vibe_classfile::{Kind, descriptor, mutf8};

#[test]
fn every_unit_survives_encoding() {
    let bytes = mutf8::from_utf16(0..=u16::MAX);
    assert!(mutf8::is_valid(&bytes, false) && mutf8::to_utf16(&bytes).eq(0..=u16::MAX));
    let encoded = b"a\xc0\x80\xed\xa0\xbd\xed\xb8\x80";
    assert_eq!(*mutf8::from_str("a\0😀"), *encoded);
    assert_eq!(mutf8::display(encoded), "a\0😀");
    assert!(mutf8::to_utf16(b"\xe2\x82").eq([0xe2, 0x82]));
}

#[test]
fn a_bad_byte_is_found_anywhere() {
    for (length, bad) in (1..26).flat_map(|length| [0, 0x80, 0xff].map(|bad| (length, bad))) {
        for position in 0..length {
            let mut text = vec![1; length];
            assert!(mutf8::is_valid(&text, false));
            text[position] = bad;
            assert!(!mutf8::is_valid(&text, true), "{text:?}");
        }
    }
}

#[test]
fn descriptors_come_apart() {
    let method = b"([[JLa)b;D)Lc);";
    assert!(descriptor::parameters(method).map(descriptor::java_name).eq(["long[][]", "a)b", "double"]));
    assert_eq!(descriptor::parameter_slots(method), 4);
    assert_eq!(descriptor::return_type(method), b"Lc);");
    let results = [&method[..], b"()V", b"()[I", b"(I)J"].map(descriptor::return_kind);
    assert_eq!(results, [Some(Kind::Reference), None, Some(Kind::Reference), Some(Kind::Long)]);
    assert!(descriptor::is_valid_method_descriptor(method));
    for invalid in ["", "(", "()", "(V)V", "()VV", "(L;)V", "(La.b;)V", "(L/a;)V", "(La/;)V", "([)V"] {
        assert!(!descriptor::is_valid_method_descriptor(invalid.as_bytes()), "{invalid}");
    }
}
