//! Apple's variant of the AArch64 calling convention, read off the code, since no test host has it.

use vibe_baseline::foreign::{Signature, Storage, downcall_stub, upcall_entry, upcall_stub};
use vibe_baseline::{Options, Target, disassemble, shared_native_shape, stubs};
use vibe_classfile::Kind;

use crate::source::{NATIVE, STATIC, Source, compile_for};

const APPLE: Target = Target::AppleAArch64;

fn instructions(code: &[u8]) -> impl Iterator<Item = String> {
    disassemble(code, APPLE).map(|(_, text)| text)
}

/// The size and offset of each store of one register to the outgoing arguments.
fn outgoing(code: &[u8]) -> Vec<(u32, u32)> {
    let store = |text: String| {
        let (operation, offset) = text.strip_suffix(']')?.split_once(", [sp")?;
        let bytes = match operation.get(..5)? {
            "strb " => 1,
            "strh " => 2,
            "str w" | "str s" => 4,
            "str x" | "str d" => 8,
            _ => return None,
        };
        Some((bytes, offset.strip_prefix(", #0x").map_or(0, |digits| u32::from_str_radix(digits, 16).unwrap())))
    };
    instructions(code).filter_map(store).collect()
}

fn wrapper(target: Target, parameters: &str) -> Vec<u8> {
    compile_for(target, &Source::new().member(STATIC | NATIVE, "test", &format!("({parameters})V")).build(), 0).code
}

/// With the environment and the class, these fill the registers.
const IN_REGISTERS: &str = "JJJJJJDDDDDDDD";

#[test]
fn jni_arguments_on_the_stack_have_their_own_size_and_alignment() {
    let parameters = format!("{IN_REGISTERS}BZSBCIFZJB[IBD");
    let packed =
        [(1, 0), (1, 1), (2, 2), (1, 4), (2, 6), (4, 8), (4, 12), (1, 16), (8, 24), (1, 32), (8, 40), (1, 48), (8, 56)];
    assert_eq!(outgoing(&wrapper(APPLE, &parameters)), packed);
    let offsets: Vec<_> = outgoing(&wrapper(Target::AArch64, &parameters)).iter().map(|&(_, offset)| offset).collect();
    assert_eq!(offsets, (0..13).map(|slot| 8 * slot).collect::<Vec<_>>());
}

#[test]
fn the_caller_extends_narrow_arguments_in_registers() {
    let loads: Vec<_> = instructions(&wrapper(APPLE, "BSCZ"))
        .filter_map(|text| Some(text.split_once(", [x29")?.0.to_owned()))
        .collect();
    for load in ["ldursb w2", "ldursh w3", "ldurh w4", "ldurb w5"] {
        assert!(loads.iter().any(|text| text == load), "{load} is not among {loads:?}");
    }
}

#[test]
fn wrappers_that_pack_differently_are_not_shared() {
    let class = Source::new().member(NATIVE, "narrow", "(B)V").member(NATIVE, "wide", "(I)V").build();
    let shape = |target, index| {
        shared_native_shape(
            class.method(index),
            Options { target, is_boot: false, annotate: false, ticks: None, is_resumable: false },
        )
    };
    assert_ne!(shape(APPLE, 0), shape(APPLE, 1));
    assert_eq!(shape(Target::AArch64, 0), shape(Target::AArch64, 1));
}

fn packed_signature(first: (Kind, Storage)) -> Signature {
    let on_stack = [(Kind::Int, 0, 1), (Kind::Int, 2, 2), (Kind::Float, 4, 4), (Kind::Long, 8, 8)]
        .map(|(kind, offset, bytes)| (kind, Storage::Stack { offset, bytes }));
    Signature {
        parameters: [&[first][..], &on_stack].concat(),
        results: vec![Storage::General(0)],
        result: Some(Kind::Int),
    }
}

#[test]
fn foreign_calls_keep_to_the_sizes_that_the_jdk_gives() {
    let down = downcall_stub(APPLE, &packed_signature((Kind::Long, Storage::Function)), true);
    assert_eq!(outgoing(&down), [(1, 0), (2, 2), (4, 4), (8, 8)]);
    let up = upcall_stub(APPLE, &packed_signature((Kind::Long, Storage::General(0))));
    let incoming: Vec<_> = instructions(&up).filter(|text| text.contains("[x29, #0x")).collect();
    assert_eq!(
        incoming,
        ["ldrsb w2, [x29, #0x10]", "ldrsh w3, [x29, #0x12]", "ldr s0, [x29, #0x14]", "ldr x4, [x29, #0x18]"]
    );
}

#[test]
fn no_code_touches_the_platform_register() {
    let crowded = format!("{} {} ireturn", "iload_0 iconst_1 iadd ".repeat(30), "imul ".repeat(29));
    for code in [
        stubs(APPLE).code,
        wrapper(APPLE, &format!("{IN_REGISTERS}B[IF")),
        compile_for(APPLE, &Source::new().method(STATIC, "test", "(I)I", &crowded).build(), 0).code,
        downcall_stub(APPLE, &packed_signature((Kind::Long, Storage::Function)), true),
        upcall_stub(APPLE, &packed_signature((Kind::Long, Storage::General(0)))),
        upcall_entry(APPLE, 0x1234_5678_9abc, 0x1234_5678_9abc),
    ] {
        let names_it = |text: &String| text.split([' ', ',', '[', ']']).any(|word| matches!(word, "x18" | "w18"));
        assert_eq!(instructions(&code).find(names_it), None);
    }
}
