//! Objects of the Vector API. `class0` stands for a class of vectors.

use expect_test::expect;
use vibe_optimizer::passes::dissolve_boxes;

use crate::{check, run};

#[test]
fn a_loop_carries_a_vector_that_is_boxed_on_the_way_out() {
    check(
        dissolve_boxes,
        "b0:
           v0: object = Local(-24)
           v1: int = Local(-32)
           Jump -> b1
         b1 <- b0 <- b2:
           v2: object = Phi v0 v6
           Poll(Loop { may_hoist_guards: true }) [method0@2 L0=v2]
           v3: int = ClassOf v2
           Guard(Eq, Class) v3 ClassId(class0) [method0@3]
           Branch(Eq) v1 int:0 -> b2 -> b3
         b2 <- b1 (0.990):
           v4: double = Unbox(4 int) v2
           v5: double = Vector(Unary(Negate), 4 int) v4
           v6: object = Box(class0, 4 int) v5 [method0@4 L0=v2]
           Jump -> b1
         b3 <- b1 (0.010):
           Checkpoint [method0@9]
           Return v2",
        expect![[r#"
            b0:
              v0: object = Local(-24)
              v1: int = Local(-32)
              v2: int = ClassOf v0
              Guard(Eq, Hoisted) v2 ClassId(class0) [method0@2 L0=v0]
              v3: double = Unbox(4 int) v0
              Jump -> b1
            b1 <- b0 <- b2:
              v4: double = Phi v3 v5
              Poll(Loop { may_hoist_guards: true }) [v6 class0 0 0 L8=v7] [v7 class1 4 0 J16=v4 J24=v4] [method0@2 L0=v6]
              Guard(Eq, Class) ClassId(class0) ClassId(class0) [method0@3]
              Branch(Eq) v1 int:0 -> b2 -> b3
            b2 <- b1 (0.990):
              v8: double = Vector(Slice(0), 4 int) v4
              v5: double = Vector(Unary(Negate), 4 int) v8
              Jump -> b1
            b3 <- b1 (0.010):
              Checkpoint [method0@9]
              v9: object = NewArray(class1, Int) int:4 [method0@9]
              StoreVector(Element, 4 int) v9 int:0 v4
              v10: object = New(class0) [method0@9]
              Store(object InObject(8)) v10 v9
              Publish v10
              Return v10
        "#]],
    );
}

#[test]
fn a_lock_and_its_release_get_one_object() {
    let after = run(
        dissolve_boxes,
        "b0:
           v0: double = Vector(Zero, 4 int)
           v1: object = Box(class0, 4 int) v0 [method0@1]
           Lock v1 [method0@3 L0=v1]
           Unlock v1 [method0@4 L0=v1]
           Return",
    );
    assert_eq!(after.matches("New(class0)").count(), 1, "{after}");
}
