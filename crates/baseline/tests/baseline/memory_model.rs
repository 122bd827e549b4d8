//! The ordering instructions of AArch64 code. An emulator would run just as well without them.

use vibe_baseline::{Target, disassemble};
use vibe_classfile::AccessFlags;

use crate::source::{NATIVE, STATIC, Source, compile_for};

/// The first method's barriers, ordered accesses and returns, slow paths included. Either form of an
/// atomic update that orders both ways reads as `atomic`.
fn ordering(source: Source) -> String {
    let code = compile_for(Target::AArch64, &source.build(), 0).code;
    let words = disassemble(&code, Target::AArch64).filter_map(|(_, text)| match text.split(' ').next()? {
        "dmb" => Some(text),
        "casal" | "ldaddal" | "swpal" => Some("atomic".into()),
        name @ ("ldar" | "ldarb" | "ldarh" | "stlr" | "stlrb" | "stlrh" | "ldaxr" | "stlxr" | "ret") => {
            Some(name.into())
        }
        _ => None,
    });
    words.collect::<Vec<_>>().join(", ").replace("ldaxr, stlxr, dmb ish", "atomic")
}

fn check(text: &str, expected: &str) {
    let fields = Source::new().member(AccessFlags::VOLATILE.bits(), "shared", "D").member(0, "plain", "I");
    assert_eq!(ordering(fields.method(0, "test", "()V", &format!("{text} return"))), expected, "{text}");
}

#[test]
fn volatile_fields_acquire_and_release() {
    check("aload_0 dup getfield .plain:I putfield .plain:I", "ret");
    check("aload_0 dup getfield .shared:D putfield .shared:D", "ldar, stlr, ret");
    check("aload_0 dup getfield D.unknown:S putfield D.unknown:S", "ret, ldarh, stlrh");
}

#[test]
fn sites_that_wait_for_initialisation_and_entries_are_acquired() {
    check("getstatic .plain:I", "ldar, ret");
    check("invokestatic D.m:()V", "ldar, ldar, ret");
    check("aload_0 invokevirtual D.m:()V", "ldar, ret");
}

#[test]
fn new_objects_and_final_fields_are_published_safely() {
    check("new @D", "ldar, dmb ishst, ret");
    check("iconst_1 newarray 10", "dmb ishst, ret");
    let constructor =
        |flags: AccessFlags| Source::new().member(flags.bits(), "field", "I").method(0, "<init>", "()V", "return");
    assert_eq!(ordering(constructor(AccessFlags::FINAL)), "dmb ishst, ret");
    assert_eq!(ordering(constructor(AccessFlags::FINAL | AccessFlags::STATIC)), "ret");
}

#[test]
fn monitors_order_both_ways() {
    check("aload_0 monitorenter aload_0 monitorexit", "atomic, atomic, ret");
}

#[test]
fn native_transitions_release_and_acquire() {
    assert_eq!(ordering(Source::new().member(STATIC | NATIVE, "test", "()V")), "ldar, stlr, ldar, ret");
}

#[test]
fn unsafe_orders_as_its_names_say() {
    for (name, descriptor, expected) in [
        ("getInt", "(Ljava/lang/Object;J)I", "ret"),
        ("getByteAcquire", "(Ljava/lang/Object;J)B", "ldarb, ret"),
        ("getReferenceVolatile", "(Ljava/lang/Object;J)Ljava/lang/Object;", "ldar, ret"),
        ("putFloatRelease", "(Ljava/lang/Object;JF)V", "stlr, ret"),
        ("putLongVolatile", "(Ljava/lang/Object;JJ)V", "stlr, ret"),
        ("compareAndSetInt", "(Ljava/lang/Object;JII)Z", "atomic, ret"),
        ("getAndAddLong", "(Ljava/lang/Object;JJ)J", "atomic, ret"),
        ("getAndSetInt", "(Ljava/lang/Object;JI)I", "atomic, ret"),
        ("loadFence", "()V", "dmb ishld, ret"),
        ("storeFence", "()V", "dmb ish, ret"),
        ("fullFence", "()V", "dmb ish, ret"),
    ] {
        assert_eq!(
            ordering(Source::named("jdk/internal/misc/Unsafe").member(NATIVE, name, descriptor)),
            expected,
            "{name}"
        );
    }
}
