//! Finding and defining classes (JVMS 5.3), and the loaders and modules that they belong to.

mod boot_path;
mod constraints;
mod define;
mod deriving;
mod image;
mod load;
mod loader;
mod module;
pub mod module_graph;
pub(crate) mod module_tables;

pub use boot_path::BootPath;
pub use constraints::{constrain_descriptor, is_constrained};
pub use define::{HiddenOptions, NewClass, define};
pub use load::{class_of_descriptor, find_loaded, find_or_null, load, load_or_class_not_found};
pub use loader::{Loader, LoaderRef, Loaders};
pub use module::{Audience, Module, ModuleInfo, ModuleRef, Package};
pub use module_graph::internal_name;
