//! The store of what earlier runs have computed: a [`Folder`] of [`Pack`]s, each a map from [`Key`]s to bytes.
//!
//! A pack is never changed, only replaced by renaming, so any number of processes may share a folder and be killed at
//! any time. Whatever is damaged reads as missing.

#![forbid(unsafe_code)]

mod folder;
mod key;
mod pack;

pub use bytes::Bytes;
pub use folder::{Folder, Listed, default_folder};
pub use key::Key;
pub use pack::{Entry, Pack};
