//! Class data sharing. No archive of HotSpot's kind is in use; the cache restores the boot layer on its own.

use crate::glue::Env;

pub extern "C" fn JVM_GetCDSConfigStatus() -> i32 {
    0
}

pub extern "C" fn JVM_GetRandomSeedForDumping() -> i64 {
    0
}

/// Leaves the class's fields null.
pub extern "C" fn JVM_InitializeFromArchive(_: Env, _class: usize) {}

/// They were defined when the layer was restored.
pub extern "C" fn JVM_DefineArchivedModules(_: Env, _platform_loader: usize, _application_loader: usize) {}

/// There is no recording to end.
pub extern "C" fn JVM_AOTEndRecording(_: Env) -> u8 {
    false.into()
}
