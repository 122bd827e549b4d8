//! The natives of `java.lang.Module`.

use vibe_runtime::loading::module_graph::{self, NewModule, Party};

use crate::prelude::*;

/// Backs `Module.defineModule0`.
#[entry]
fn JVM_DefineModule(
    t: &mut Thread,
    object: Handle,
    is_open: bool,
    version: Option<Handle>,
    location: Option<Handle>,
    packages: Option<Handle>,
) -> Throws<()> {
    module_graph::define_module(t, NewModule { object, is_open, version, location, packages })
}

/// Backs `BootLoader.setBootLoaderUnnamedModule0`.
#[entry]
fn JVM_SetBootLoaderUnnamedModule(t: &mut Thread, module: Handle) -> Throws<()> {
    module_graph::define_boot_unnamed_module(t, module)
}

/// Backs `Module.addExports0`.
#[entry]
fn JVM_AddModuleExports(t: &mut Thread, from: Handle, package: Handle, to: Handle) -> Throws<()> {
    module_graph::add_exports(t, from, package, Party::Module(to))
}

/// Backs `Module.addExportsToAllUnnamed0`.
#[entry]
fn JVM_AddModuleExportsToAllUnnamed(t: &mut Thread, from: Handle, package: Handle) -> Throws<()> {
    module_graph::add_exports(t, from, package, Party::AllUnnamed)
}

/// Backs `Module.addExportsToAll0`.
#[entry]
fn JVM_AddModuleExportsToAll(t: &mut Thread, from: Handle, package: Handle) -> Throws<()> {
    module_graph::add_exports(t, from, package, Party::Everyone)
}

/// Backs `Module.addReads0`, where null stands for all unnamed modules.
#[entry]
fn JVM_AddReadsModule(t: &mut Thread, from: Handle, source: Option<Handle>) -> Throws<()> {
    module_graph::add_reads(t, from, source.map_or(Party::AllUnnamed, Party::Module))
}
