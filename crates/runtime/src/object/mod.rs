//! Java objects as Rust sees them.

mod allocate;
mod array_copy;
mod globals;
mod handle;
mod local;
mod raw;
mod string;
mod value;

pub use allocate::Generation;
pub use array_copy::{copy_array, try_copy_array};
pub use globals::Globals;
pub(crate) use handle::HandleStack;
pub use handle::{GLOBAL_TAG, Handle, WEAK_TAG};
pub(crate) use local::Locals;
pub use raw::{Primitive, Raw};
pub use string::{Strings, Text};
pub use value::Value;
