//! Moving loads, guards and range checks out of loops.

use expect_test::expect;
use vibe_optimizer::passes::hoist_invariants;

use crate::{check, run};

/// `for (v3 = 0; v3 TEST v1; v3++) BODY`, with an object in `v0` and its length in `v2`.
fn counted(test: &str, may_hoist_guards: bool, body: &str) -> String {
    format!(
        "b0:
           v0: object = Parameter(0)
           v1: int = Parameter(1)
           v2: int = Length v0
           Jump -> b1
         b1 <- b0 <- b2:
           v3: int = Phi int:0 v4
           Poll(Loop {{ may_hoist_guards: {may_hoist_guards} }}) [method0@2 I2=v3]
           Branch({test}) v3 v1 -> b2 -> b3
         b2 <- b1 (0.990):
           {body}
           v4: int = Binary(Add) v3 int:1
           Jump -> b1
         b3 <- b1 (0.010):
           Return v2"
    )
}

#[track_caller]
fn check_stays_in_loop(text: &str, instruction: &str) {
    let after = run(hoist_invariants, text);
    assert!(after.split_once("b1 <-").unwrap().1.contains(instruction), "{instruction} has left the loop:\n{after}");
}

const INCREMENT: &str = "Guard(Ne, Fault(NullPointer)) v0 object:0 [method0@5 I2=v3]
    v5: int = Load(int field0@8) v0
    v6: int = Binary(Add) v5 v3
    Store(int field1@12) v0 v6";

#[test]
fn a_load_moves_out_with_its_guard() {
    check(
        hoist_invariants,
        &counted("Lt", true, INCREMENT),
        expect![[r#"
        b0:
          v0: object = Parameter(0)
          v1: int = Parameter(1)
          v2: int = Length v0
          Guard(Ne, Hoisted) v0 object:0 [method0@2 I2=int:0]
          v3: int = Load(int field0@8) v0
          Jump -> b1
        b1 <- b0 <- b2:
          v4: int = Phi int:0 v5
          Poll(Loop { may_hoist_guards: true }) [method0@2 I2=v4]
          Branch(Lt) v4 v1 -> b2 -> b3
        b2 <- b1 (0.990):
          v6: int = Binary(Add) v3 v4
          Store(int field1@12) v0 v6
          v5: int = Binary(Add) v4 int:1
          Jump -> b1
        b3 <- b1 (0.010):
          Return v2
    "#]],
    );
}

#[test]
fn a_load_stays_behind_a_guard_that_stays() {
    check_stays_in_loop(&counted("Lt", false, INCREMENT), "Load");
}

#[test]
fn a_load_stays_if_the_loop_may_change_its_place() {
    for change in ["Store(int field0@8) object1 v3", "Call(None) Method(method1) [method0@9]", "Fence(Acquire)"] {
        check_stays_in_loop(&counted("Lt", true, &format!("{INCREMENT}\n{change}")), "Load");
    }
}

#[test]
fn a_division_stays_behind_the_check_of_its_divisor() {
    let body = "Guard(Ne, Fault(DivideByZero)) v1 int:0 [method0@5]
        v5: int = Binary(Div) v2 v1
        Store(int field1@12) object1 v5";
    check_stays_in_loop(&counted("Lt", false, body), "Binary(Div)");
}

fn store_at(index: &str) -> String {
    format!("v5: int = {index}\nGuard(Below, Fault(ArrayIndex)) v5 v2 [method0@5 I2=v3]\nStore(int Element) v0 v5 v3")
}

#[test]
fn a_range_check_becomes_checks_of_its_ends() {
    check(
        hoist_invariants,
        &counted("Le", true, &store_at("Binary(Add) v3 int:2")),
        expect![[r#"
        b0:
          v0: object = Parameter(0)
          v1: int = Parameter(1)
          v2: int = Length v0
          v3: long = Convert(Long) int:0
          v4: long = Convert(Long) v1
          v5: long = Binary(Add) v4 long:0
          Guard(Ge, Hoisted) v3 long:-2147483648 [method0@2 I2=int:0]
          Guard(Le, Hoisted) v5 long:2147483646 [method0@2 I2=int:0]
          v6: long = Binary(Mul) v3 long:1
          v7: long = Binary(Mul) v5 long:1
          v8: long = Convert(Long) v2
          v9: long = Binary(Add) v7 long:2
          Guard(Ge, Hoisted) v6 long:-2 [method0@2 I2=int:0]
          Guard(Lt, Hoisted) v9 v8 [method0@2 I2=int:0]
          Jump -> b1
        b1 <- b0 <- b2:
          v10: int = Phi int:0 v11
          Branch(Le) v10 v1 -> b2 -> b3
        b2 <- b1 (0.990):
          v12: int = Binary(Add) v10 int:2
          Store(int Element) v0 v12 v10
          v11: int = Binary(Add) v10 int:1
          Jump -> b1
        b3 <- b1 (0.010):
          Return v2
    "#]],
    );
}

#[test]
fn other_range_checks_stay() {
    for (test, may_hoist_guards, index) in [
        ("Lt", true, "Binary(Mul) v3 v3"),
        ("Lt", false, "Binary(Add) v3 int:2"),
        ("Ne", true, "Binary(Add) v3 int:2"),
        ("Gt", true, "Binary(Add) v3 int:2"),
    ] {
        check_stays_in_loop(&counted(test, may_hoist_guards, &store_at(index)), "Guard(Below");
    }
}

#[test]
fn a_loop_that_may_never_end_keeps_its_poll() {
    check_stays_in_loop(&counted("Le", true, "Store(int field1@12) object1 v3"), "Poll");
}

/// The array is a constant with 256 elements, so the builder has left out the range check.
#[test]
fn a_load_stays_behind_the_test_that_bounds_its_index() {
    for (bounding, index) in
        [("", "Binary(Add) v1 int:128"), ("Guard(Below, Intrinsic) v2 v1 [method0@5]", "Binary(Or) v2 int:1")]
    {
        let text = format!(
            "b0:
               v1: int = Parameter(1)
               v2: int = Parameter(2)
               Jump -> b1
             b1 <- b0 <- b4:
               Poll(Loop {{ may_hoist_guards: true }}) [method0@2]
               Branch(Below) v1 int:100 -> b2 -> b3
             b2 <- b1 (0.500):
               {bounding}
               v3: int = {index}
               v4: int = Load(int Element) object0 v3
               Store(int field0@8) object1 v4
               Jump -> b4
             b3 <- b1 (0.500):
               Jump -> b4
             b4 <- b2 <- b3:
               Jump -> b1"
        );
        check_stays_in_loop(&text, "Load");
    }
}
