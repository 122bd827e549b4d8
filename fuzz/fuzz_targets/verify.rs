//! The format checks and the verifier.
#![no_main]

#[path = "../../crates/verifier/tests/verifier/exercise.rs"]
#[expect(dead_code, reason = "the other target uses the rest")]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    exercise::check_and_verify(bytes);
});
