//! Turning branches into selections.

use expect_test::expect;
use vibe_optimizer::passes::simplify;

use crate::{check, check_unchanged};

fn diamond(probability: f32, work: &str) -> String {
    format!(
        "b0:
           v0: int = Parameter(0)
           v1: int = Parameter(1)
           Branch(Ne) v1 int:0 -> b1 -> b2
         b1 <- b0 ({probability:.3}):
           v2: int = {work}
           Jump -> b3
         b2 <- b0 ({:.3}):
           Jump -> b3
         b3 <- b1 <- b2:
           v3: int = Phi v2 v0
           Return v3",
        1.0 - probability
    )
}

#[test]
fn an_unpredictable_branch_becomes_a_selection() {
    check(
        simplify,
        &diamond(0.5, "Binary(Xor) v0 v1"),
        expect![[r#"
        b0:
          v0: int = Parameter(0)
          v1: int = Parameter(1)
          v2: int = Binary(Xor) v0 v1
          v3: int = Select(Ne) v1 int:0 v2 v0
          Return v3
    "#]],
    );
}

#[test]
fn a_predictable_branch_stays() {
    check_unchanged(simplify, &diamond(0.99, "Binary(Xor) v0 v1"));
}

#[test]
fn what_may_fault_is_not_run_for_nothing() {
    check_unchanged(simplify, &diamond(0.5, "Binary(Div) v0 v1"));
    check_unchanged(simplify, &diamond(0.5, "Load(int Element) object1 v1"));
}
