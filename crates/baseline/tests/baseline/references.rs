//! What the collector is told about frames.

use vibe_baseline::{Place, Target, local_offset};
use vibe_classfile::RomClass;
use vibe_contract::frame;

use crate::source::{NATIVE, STATIC, SYNCHRONIZED, Source, compile_for};

const CALL: &str = "invokestatic D.m:()V";

/// The slots reported at each call of the first method, numbered like locals.
fn slots_at_calls(class: &RomClass) -> Vec<Vec<i32>> {
    let (method, metadata) = (class.method(0), compile_for(Target::HOST, class, 0).metadata);
    let slots_at = |(offset, _)| {
        let mut slots = Vec::new();
        metadata.references(method, Some(offset), |place| match place {
            Place::Frame(offset) => slots.push((local_offset(method, 0) - offset) / 8),
            Place::Register(_) => panic!("no register survives a call"),
        });
        slots
    };
    metadata.safepoints().filter(|(_, trap)| trap.is_none()).map(slots_at).collect()
}

fn check(descriptor: &str, text: &str, expected: &[&[i32]]) {
    assert_eq!(slots_at_calls(&Source::new().method(STATIC, "test", descriptor, text).build()), expected);
}

#[test]
fn a_local_is_reported_for_as_long_as_it_holds_a_reference() {
    check(
        "(LC;ILC;)V",
        &format!("{CALL} iconst_0 istore_2 {CALL} aload_0 astore_1 {CALL} return"),
        &[&[0, 2], &[0], &[0, 1]],
    );
    check("(LC;LC;)V", &format!("lconst_0 lstore_0 {CALL} return"), &[&[]]);
    check("(LC;I)V", &format!("iload_1 ifeq >join aload_0 astore_2 {CALL} join: {CALL} return"), &[&[0, 2], &[0]]);
    check("(LC;)V", &format!("again: {CALL} iconst_0 istore_0 goto >again"), &[&[]]);
    check("(LC;)V", &format!("again: aload_0 pop {CALL} goto >again"), &[&[0]]);
}

#[test]
fn the_stack_is_reported_once_wherever_it_is() {
    check("(LC;)V", &format!("aload_0 aload_0 iconst_0 aconst_null new @C {CALL} return"), &[&[0, 36]]);
    check("(LC;)V", &format!("aload_0 {CALL} aload_0 pop return"), &[&[0]]);
}

#[test]
fn a_handler_has_only_what_every_covered_instruction_has() {
    let text = format!(
        "from: iconst_0 istore_0 {CALL} iconst_0 istore_1 to: return catch: pop {CALL} return try:from:to:catch"
    );
    check("(LC;LC;)V", &text, &[&[1], &[1]]);
}

#[test]
fn a_subroutine_reports_every_local_apart_from_primitives() {
    let text = format!(
        "iconst_1 istore_1 jsr >sub iload_1 pop aload_0 astore_1 jsr >sub aload_1 areturn sub: astore_2 {CALL} ret 2"
    );
    check("(LC;)LC;", &text, &[&[0, 1, 2]]);
}

#[test]
fn thousands_of_locals_and_blocks_are_no_trouble() {
    let local = |number: u16| format!("{} {}", (u16::MAX - 1 - number) >> 8, (u16::MAX - 1 - number) & 255);
    let stores: String = (0..4000).map(|n| format!("aload_0 wide astore {} ", local(n))).collect();
    let loads: String =
        (0..4000).map(|n| format!("at{n}: wide aload {} ifnull >at{} ", local(n), n.max(1) - 1)).collect();
    let mut source = Source::new();
    source.max_locals = u16::MAX;
    let class = source.method(STATIC, "test", "(LC;)V", &format!("{stores} {loads} {CALL} goto >at3999")).build();
    assert_eq!(slots_at_calls(&class), [Vec::from_iter([0].into_iter().chain(61535..65535))]);
}

#[test]
fn a_native_wrapper_reports_its_arguments_and_its_lock() {
    let class = Source::new().member(NATIVE | SYNCHRONIZED, "test", "(JLC;)V").build();
    let (method, mut places) = (class.method(0), Vec::new());
    compile_for(Target::HOST, &class, 0).metadata.references(method, None, |place| places.push(place));
    assert_eq!(places, [frame::LOCKED_OBJECT, local_offset(method, 0), local_offset(method, 3)].map(Place::Frame));
}
