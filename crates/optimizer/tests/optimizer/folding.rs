//! What the emitter folds, numbers and leaves out as any pass copies a function.

use expect_test::expect;
use vibe_optimizer::Options;
use vibe_optimizer::ir::{Block, Function};
use vibe_optimizer::knowledge::Knowledge;
use vibe_optimizer::passes::copy::Copier;

use crate::{check, check_unchanged};

fn copy(function: &mut Function, vm: &mut Knowledge, _: &Options) -> bool {
    let mut copier = Copier::new(function, vm);
    copier.straight_part(Block::ENTRY).iter().for_each(|&value| copier.instruction(value));
    *function = copier.emit.finish();
    true
}

#[test]
fn arithmetic_folds_and_is_numbered() {
    let text = "b0:
        v0: int = Parameter(0)
        v1: int = Binary(Add) int:2147483647 v0
        v2: int = Binary(Sub) v1 int:-1
        v3: int = Binary(Mul) v2 int:8
        v4: int = Binary(Shl) v2 int:35
        v5: int = Binary(Add) v3 v4
        Return v5";
    check(
        copy,
        text,
        expect![[r#"
        b0:
          v0: int = Parameter(0)
          v1: int = Binary(Add) v0 int:-2147483648
          v2: int = Binary(Shl) v1 int:3
          v3: int = Binary(Add) v2 v2
          Return v3
    "#]],
    );
}

#[test]
fn floating_identities_do_not_hold() {
    check_unchanged(
        copy,
        "b0:
           v0: double = Parameter(0)
           v1: double = Binary(Add) v0 double:0
           v2: double = Binary(Sub) v1 v1
           v3: double = Binary(Mul) v2 double:0
           Guard(Eq not NaN, Unreached) v3 v3 [method0@0]
           Return v3",
    );
}

#[test]
fn a_check_covers_weaker_ones() {
    let text = "b0:
        v0: object = Parameter(0)
        v1: int = Parameter(1)
        v2: int = Length v0
        Guard(Below, Fault(ArrayIndex)) int:7 v2 [method0@0]
        Guard(Ne, Fault(NullPointer)) v0 object:0 [method0@1]
        v3: int = Binary(And) v1 int:7
        Guard(Below, Fault(ArrayIndex)) v3 v2 [method0@2]
        Return v3";
    check(
        copy,
        text,
        expect![[r#"
        b0:
          v0: object = Parameter(0)
          v1: int = Parameter(1)
          v2: int = Length v0
          Guard(Above, Fault(ArrayIndex)) v2 int:7 [method0@0]
          v3: int = Binary(And) v1 int:7
          Return v3
    "#]],
    );
}

#[test]
fn a_sum_that_may_overflow_is_checked_again() {
    check_unchanged(
        copy,
        "b0:
           v0: int = Parameter(0)
           Guard(Ge, Unreached) v0 int:0 [method0@0]
           v1: int = Binary(Add) v0 int:1
           Guard(Ge, Unreached) v1 int:0 [method0@1]
           Return v1",
    );
}

/// The second class is tested after the first.
fn type_tests(exact: &str, tested: &str) -> String {
    format!(
        "b0:
           v0: object = Parameter(0)
           v1: int = ClassOf v0
           v2: int = IsSubtype v1 Class({exact})
           Guard(Ne, Class) v2 int:0 [method0@0]
           v3: int = IsSubtype v1 Class({tested})
           Return v3"
    )
}

#[test]
fn an_instance_of_a_class_is_one_of_its_superclass_only() {
    check(
        copy,
        &type_tests("class2", "class0"),
        expect![[r#"
        b0:
          v0: object = Parameter(0)
          v1: int = ClassOf v0
          v2: int = IsSubtype v1 Class(class2)
          Guard(Ne, Class) v2 int:0 [method0@0]
          Return int:1
    "#]],
    );
    check_unchanged(copy, &type_tests("class0", "class2"));
}

fn store_then_load(between: &str) -> String {
    format!(
        "b0:
           v0: object = Parameter(0)
           v1: object = Parameter(1)
           v2: int = Parameter(2)
           Store(byte field0@8) v0 v2
           {between}
           v3: int = Load(byte field0@8) v0
           Return v3"
    )
}

#[test]
fn a_stored_value_is_narrowed_and_reused() {
    check(
        copy,
        &store_then_load("Store(byte field1@9) v1 int:0"),
        expect![[r#"
        b0:
          v0: object = Parameter(0)
          v1: object = Parameter(1)
          v2: int = Parameter(2)
          Store(byte field0@8) v0 v2
          Store(byte field1@9) v1 int:0
          v3: int = Convert(Byte) v2
          Return v3
    "#]],
    );
}

#[test]
fn a_load_stays_after_what_may_change_its_place() {
    for between in [
        "Store(byte field0@8) v1 int:0",
        "Store(byte Raw) v1 long:8 int:0",
        "v4: int = Load(Volatile int field1@12) v1",
        "Call(None) Method(method1) v1 [method0@0]",
        "Lock v1 [method0@0]",
    ] {
        check_unchanged(copy, &store_then_load(between));
    }
}
