//! Resolving symbolic references and selecting methods (JVMS 5.4.3 to 5.4.6).

mod access;
mod dynamic;
mod hierarchy;
mod lookup;
pub mod member_name;
mod pool;
mod resolve;
mod select;
mod standard;

pub use access::{can_access_class, check_class_access, describe_place, describe_places};
pub(crate) use dynamic::{Invoker, known_call, link_call};
pub use dynamic::{method_type, number};
pub(crate) use hierarchy::{check_supertype, constrain_overriders, forbid_overriding_final};
pub(crate) use pool::{Links, Pool};
pub use resolve::{Request, is_signature_polymorphic};
pub use select::{Selector, SelectorRef, select_special};
