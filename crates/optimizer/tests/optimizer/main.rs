//! The passes on functions written as text, with no VM. `UPDATE_EXPECT=1 cargo test` rewrites the expected results.

mod boxes;
#[allow(dead_code)]
#[path = "../../../classfile/tests/classfile/builder.rs"]
mod builder;
mod escape;
mod folding;
mod loops;
mod oracle;
mod parse;
mod selection;
mod unroll;

use expect_test::Expect;
use vibe_baseline::Target;
use vibe_masm::Features;
use vibe_optimizer::Options;
use vibe_optimizer::knowledge::Knowledge;
use vibe_optimizer::passes::Pass;

/// Numbers the values in the order in which they appear, and drops the indentation that the source adds.
fn normalized(text: &str) -> String {
    let mut names = Vec::new();
    let mut rename = |piece: &str| {
        let name = piece.trim_end_matches(|last: char| !last.is_alphanumeric());
        if name.strip_prefix('v').is_none_or(|number| number.parse::<u32>().is_err()) {
            return piece.to_string();
        }
        if !names.iter().any(|known| known == name) {
            names.push(name.to_string());
        }
        format!("v{}{}", names.iter().position(|known| known == name).unwrap(), &piece[name.len()..])
    };
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| {
        let renamed: String = line.split_inclusive(|any: char| !any.is_alphanumeric()).map(&mut rename).collect();
        format!("{}{renamed}\n", if line.ends_with(':') { "" } else { "  " })
    });
    lines.collect()
}

/// Also checks that both functions are well formed, and print as they are read.
#[track_caller]
fn run(pass: Pass, text: &str) -> String {
    let mut function = parse::parse(text);
    assert_eq!(normalized(&function.to_string()), normalized(text));
    function.verify().unwrap();
    let mut classes = oracle::Classes;
    pass(&mut function, &mut Knowledge::new(&mut classes, true), &Options::new(Target::X64, Features { avx2: true }));
    let printed = function.to_string();
    function.verify().unwrap_or_else(|fault| panic!("{fault}:\n{printed}"));
    assert_eq!(parse::parse(&printed).to_string(), printed);
    normalized(&printed)
}

#[track_caller]
fn check(pass: Pass, text: &str, expected: Expect) {
    expected.assert_eq(&run(pass, text));
}

#[track_caller]
fn check_unchanged(pass: Pass, text: &str) {
    let after = run(pass, text);
    assert!(after == normalized(text), "it became:\n{after}");
}

#[test]
fn unusual_instructions_are_read_back() {
    check_unchanged(
        |_, _, _| false,
        "b0:
           v0: double = Local(-24)
           v1: long = Load(Volatile long InThread(16))
           v2: int = Routine(LATIN1_EQUALS) object3 object:0
           Guard(Lt or NaN, Fault(DivideByZero)) v0 double:-1 [v9 class1 2 1 I16=v2] [method1@3 L65535=v9] [method0@0]
           Switch(0) v2 [(-7, 1), (40, 0)] -> b1 -> b2
         b1 <- b0 (0.250):
           v3: object = Call(Some(method2)) Method(method2) v1 [method0@4 D1=v0]
           Throw v3 [method0@4]
         b2 <- b0 (0.750):
           v4: int = Load(int fixed field1@12) object3
           Return v4",
    );
}
