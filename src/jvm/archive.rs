//! Class data sharing. No archive is in use, which these tell the JDK, so that it computes everything itself.

use crate::glue::Env;

pub extern "C" fn JVM_GetCDSConfigStatus() -> i32 {
    0
}

pub extern "C" fn JVM_GetRandomSeedForDumping() -> i64 {
    0
}

/// Leaves the class's fields null.
pub extern "C" fn JVM_InitializeFromArchive(_: Env, _class: usize) {}

/// There is no recording to end.
pub extern "C" fn JVM_AOTEndRecording(_: Env) -> u8 {
    false.into()
}
