//! Partial escape analysis.

use expect_test::expect;
use vibe_optimizer::passes::sink_allocations;

use crate::{check, check_unchanged, run};

#[test]
fn a_local_object_and_its_lock_live_on_in_states() {
    let text = "b0:
        v0: int = Parameter(0)
        v1: object = New(class0) [method0@0 I0=v0]
        Lock v1 [method0@1 L1=v1]
        Store(int field0@8) v1 v0
        Guard(Ne, Unreached) v0 int:0 [method0@2 L1=v1]
        v2: int = Load(int field0@8) v1
        v3: int = Load(int field1@12) v1
        Unlock v1 [method0@3 L1=v1]
        v4: int = Binary(Or) v2 v3
        Return v4";
    check(
        sink_allocations,
        text,
        expect![[r#"
        b0:
          v0: int = Parameter(0)
          Guard(Ne, Unreached) v0 int:0 [v1 class0 0 1 I8=v0] [method0@2 L1=v1]
          Return v0
    "#]],
    );
}

#[test]
fn an_allocation_moves_to_the_path_on_which_it_escapes() {
    let text = "b0:
        v0: int = Parameter(0)
        v1: object = New(class0) [method0@0 I0=v0]
        Store(int field0@8) v1 v0
        Branch(Lt) v0 int:0 -> b1 -> b2
      b1 <- b0 (0.100):
        Checkpoint [method0@5 L1=v1]
        Call(None) Method(method1) v1 [method0@5]
        Return int:0
      b2 <- b0 (0.900):
        v2: int = Load(int field0@8) v1
        Return v2";
    check(
        sink_allocations,
        text,
        expect![[r#"
        b0:
          v0: int = Parameter(0)
          Branch(Lt) v0 int:0 -> b1 -> b2
        b1 <- b0 (0.100):
          v1: object = New(class0) [v2 class0 0 0 I8=v0] [method0@5 L1=v2]
          Store(int field0@8) v1 v0
          Publish v1
          Call(None) Method(method1) v1 [method0@5]
          Return int:0
        b2 <- b0 (0.900):
          Return v0
    "#]],
    );
}

#[test]
fn a_field_that_a_loop_changes_gets_a_phi() {
    let text = "b0:
        v0: int = Parameter(0)
        v1: object = New(class0) [method0@0 I0=v0]
        Jump -> b1
      b1 <- b0 <- b2:
        v2: int = Load(int field0@8) v1
        Branch(Lt) v2 v0 -> b2 -> b3
      b2 <- b1 (0.900):
        v3: int = Binary(Add) v2 int:3
        Store(int field0@8) v1 v3
        Jump -> b1
      b3 <- b1 (0.100):
        Return v2";
    check(
        sink_allocations,
        text,
        expect![[r#"
        b0:
          v0: int = Parameter(0)
          Jump -> b1
        b1 <- b0 <- b2:
          v1: int = Phi int:0 v2
          Branch(Lt) v1 v0 -> b2 -> b3
        b2 <- b1 (0.900):
          v2: int = Binary(Add) v1 int:3
          Jump -> b1
        b3 <- b1 (0.100):
          Return v1
    "#]],
    );
}

#[test]
fn objects_that_cannot_be_taken_apart_stay() {
    for (allocation, reading) in [
        ("New(class3)", "Load(int field0@8) v1"),
        ("NewArray(class1, Int) v0", "Load(int Element) v1 int:0"),
        ("NewArray(class1, Int) int:-1", "Load(int Element) v1 int:0"),
    ] {
        let text = format!(
            "b0:\nv0: int = Parameter(0)\nv1: object = {allocation} [method0@0 I0=v0]\nv2: int = {reading}\nReturn v2"
        );
        check_unchanged(sink_allocations, &text);
    }
}

#[test]
fn an_object_that_escapes_while_locked_is_really_locked() {
    let text = "b0:
        v0: object = New(class0) [method0@0]
        Lock v0 [method0@1 L0=v0]
        Call(None) Method(method1) v0 [method0@2 L0=v0]
        Unlock v0 [method0@3 L0=v0]
        Return";
    let after = run(sink_allocations, &text.replace("Call(", "Checkpoint [method0@2 L0=v0]\nCall("));
    let positions = ["New", "Lock", "Call", "Unlock"].map(|op| after.find(op));
    assert!(positions[0].is_some() && positions.is_sorted(), "{after}");
}

/// If it deoptimised there, baseline code would repeat the store.
#[test]
fn an_allocation_takes_no_state_from_before_a_store() {
    check_unchanged(
        sink_allocations,
        "b0:
           v0: object = Parameter(0)
           v1: object = New(class0) [method0@0 L0=v0]
           Store(int field0@8) v0 int:1
           Return v1",
    );
}

/// If it deoptimised there, baseline code would take the pruned branch.
#[test]
fn an_allocation_takes_no_state_from_a_pruned_branch() {
    let text = "b0:
        v0: int = Parameter(0)
        v1: object = New(class0) [method0@0 I0=v0]
        Guard(Ne, Unreached) v0 int:0 [method0@5 L1=v1 I2=int:0]
        Return v1";
    let after = run(sink_allocations, text);
    assert!(after.contains("New(class0) [method0@0 I0=v0]"), "{after}");
}
