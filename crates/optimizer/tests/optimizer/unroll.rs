//! Faster loops ahead of counted ones.

use expect_test::expect;
use vibe_optimizer::passes::unroll_loops;

use crate::{check, check_unchanged, run};

/// `for (v4 = 0; v4 < v2; v4++) BODY`, with arrays in `v0` and `v1`. The body makes `v6` of `v5`, which is returned.
fn counted(trips: u32, body: &str) -> String {
    let leaving = 1.0 / f64::from(trips);
    format!(
        "b0:
           v0: object = Parameter(0)
           v1: object = Parameter(1)
           v2: int = Parameter(2)
           Jump -> b1
         b1 <- b0 <- b2:
           v4: int = Phi int:0 v3
           v5: int = Phi int:7 v6
           Branch(Lt) v4 v2 -> b2 -> b3
         b2 <- b1 ({:.3}):
           {body}
           v3: int = Binary(Add) v4 int:1
           Jump -> b1
         b3 <- b1 ({leaving:.3}):
           Return v5",
        1.0 - leaving
    )
}

/// With a load from `v1` at this distance from a store to the array.
fn shifting(array: &str, distance: i32) -> String {
    let body = format!(
        "v7: int = Binary(Add) v4 int:{distance}
         v8: int = Load(int Element) v1 v7
         Store(int Element) {array} v4 v8
         v6: int = Binary(Add) v5 int:2"
    );
    run(unroll_loops, &counted(20, &body))
}

#[test]
fn a_sum_is_gathered_in_lanes() {
    let body = "v7: int = Load(byte Element) v0 v4
        v6: int = Binary(Add) v5 v7";
    check(
        unroll_loops,
        &counted(20, body),
        expect![[r#"
        b0:
          v0: object = Parameter(0)
          v1: int = Parameter(2)
          v2: long = Convert(Long) v1
          v3: long = AddressOf v0
          v4: long = Binary(Add) v2 long:-8
          Branch(Ge) v4 long:0 -> b1 -> b2
        b1 <- b0 (0.900):
          v5: double = Vector(Indices, 8 int)
          v6: double = Vector(Broadcast, 8 int) int:7
          v7: double = Vector(Compare(Eq), 8 int) v5 v6
          v8: double = Vector(Zero, 8 int)
          v9: double = Vector(Blend, 8 int) v8 v6 v7
          Jump -> b3
        b2 <- b0 (0.100):
          Jump -> b6
        b3 <- b1 <- b4:
          v10: long = Phi long:0 v11
          v12: double = Phi v9 v13
          v14: double = LoadVector(Indexed(16), 8 byte) v3 v10
          v15: double = Vector(Convert(Byte), 8 int) v14
          v13: double = Vector(Binary(Add), 8 int) v12 v15
          v11: long = Binary(Add) v10 long:8
          Branch(Le) v11 v4 -> b4 -> b5
        b4 <- b3 (0.950):
          Jump -> b3
        b5 <- b3 (0.050):
          v16: double = Vector(Slice(4), 4 int) v13
          v17: double = Vector(Binary(Add), 4 int) v13 v16
          v18: double = Vector(Slice(2), 2 int) v17
          v19: double = Vector(Binary(Add), 2 int) v17 v18
          v20: double = Vector(Slice(1), 1 int) v19
          v21: double = Vector(Binary(Add), 1 int) v19 v20
          v22: int = Vector(First, 1 int) v21
          Jump -> b6
        b6 <- b2 <- b5:
          v23: long = Phi long:0 v11
          v24: int = Phi int:7 v22
          v25: int = Convert(Int) v23
          Jump -> b7
        b7 <- b6 <- b8:
          v26: int = Phi v25 v27
          v28: int = Phi v24 v29
          Branch(Lt) v26 v1 -> b8 -> b9
        b8 <- b7 (0.950):
          v30: int = Load(byte Element) v0 v26
          v29: int = Binary(Add) v28 v30
          v27: int = Binary(Add) v26 int:1
          Jump -> b7
        b9 <- b7 (0.050):
          Return v28
    "#]],
    );
}

#[test]
fn narrow_results_are_computed_in_narrow_lanes() {
    let lanes_with = |op| {
        let body = format!(
            "v7: int = Load(byte Element) v0 v4
             v8: int = Binary({op}) v7 v2
             Store(byte Element) v0 v4 v8
             v6: int = Binary(Add) v5 int:2"
        );
        run(unroll_loops, &counted(20, &body))
    };
    assert!(lanes_with("Mul").contains("Vector(Binary(Mul), 32 byte)"));
    assert!(lanes_with("Min").contains("Vector(Binary(Min), 8 int)"));
}

#[test]
fn a_store_must_not_overtake_a_load() {
    let outcome = |after: String| (after.contains("StoreVector"), after.contains("Branch(Eq) v1 v0"));
    assert_eq!(outcome(shifting("v0", 1)), (true, false));
    assert_eq!(outcome(shifting("v0", -7)), (true, true));
    assert_eq!(outcome(shifting("v1", -7)), (false, false));
    assert_eq!(outcome(shifting("v1", -8)), (true, false));
}

#[test]
fn a_running_sum_is_only_unrolled() {
    let body = "v7: int = Load(int Element) v0 v4
        v6: int = Binary(Add) v5 v7
        Store(int Element) v0 v4 v6";
    check(
        unroll_loops,
        &counted(20, body),
        expect![[r#"
        b0:
          v0: object = Parameter(0)
          v1: int = Parameter(2)
          v2: long = Convert(Long) v1
          v3: long = AddressOf v0
          v4: long = Binary(Add) v2 long:-2
          Branch(Ge) v4 long:0 -> b1 -> b2
        b1 <- b0 (0.900):
          Jump -> b3
        b2 <- b0 (0.100):
          Jump -> b6
        b3 <- b1 <- b4:
          v5: long = Phi long:0 v6
          v7: int = Phi int:7 v8
          v9: int = Load(int Indexed(16)) v3 v5
          v10: int = Binary(Add) v7 v9
          Store(int Indexed(16)) v3 v5 v10
          v11: int = Load(int Indexed(20)) v3 v5
          v8: int = Binary(Add) v10 v11
          Store(int Indexed(20)) v3 v5 v8
          v6: long = Binary(Add) v5 long:2
          Branch(Le) v6 v4 -> b4 -> b5
        b4 <- b3 (0.950):
          Jump -> b3
        b5 <- b3 (0.050):
          Jump -> b6
        b6 <- b2 <- b5:
          v12: long = Phi long:0 v6
          v13: int = Phi int:7 v8
          v14: int = Convert(Int) v12
          Jump -> b7
        b7 <- b6 <- b8:
          v15: int = Phi v14 v16
          v17: int = Phi v13 v18
          Branch(Lt) v15 v1 -> b8 -> b9
        b8 <- b7 (0.950):
          v19: int = Load(int Element) v0 v15
          v18: int = Binary(Add) v17 v19
          Store(int Element) v0 v15 v18
          v16: int = Binary(Add) v15 int:1
          Jump -> b7
        b9 <- b7 (0.050):
          Return v17
    "#]],
    );
    check_unchanged(unroll_loops, &counted(5, body));
}

#[test]
fn a_loop_that_only_counts_is_skipped() {
    check(
        unroll_loops,
        &counted(5, "v6: int = Binary(Add) v5 v2"),
        expect![[r#"
        b0:
          v0: int = Parameter(2)
          v1: long = Convert(Long) v0
          v2: long = Binary(Max) v1 long:0
          v3: int = Convert(Int) v2
          v4: int = Binary(Mul) v3 v0
          v5: int = Binary(Add) v4 int:7
          Jump -> b1
        b1 <- b0 <- b2:
          v6: int = Phi v3 v7
          v8: int = Phi v5 v9
          Branch(Lt) v6 v0 -> b2 -> b3
        b2 <- b1 (0.800):
          v9: int = Binary(Add) v8 v0
          v7: int = Binary(Add) v6 int:1
          Jump -> b1
        b3 <- b1 (0.200):
          Return v8
    "#]],
    );
}

#[test]
fn no_address_is_held_across_a_safepoint() {
    let body = "Poll(Loop { may_hoist_guards: false }) [method0@2 I2=v4]
        v7: int = Load(int Element) v0 v4
        v6: int = Binary(Add) v5 v7";
    check_unchanged(unroll_loops, &counted(20, body));
}
