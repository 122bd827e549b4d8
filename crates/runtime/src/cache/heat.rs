//! How busy methods have been in all runs of a program, so that one that is run often is optimised though each run is short.
//!
//! This changes with every run, so it is a small pack of its own.

use vibe_cache::{Bytes, Key};

use super::{Cache, Contents, Sort};
use crate::Method;

/// A method that has done less is not noted.
const LEAST_NOTED: u32 = 64;

pub(super) fn name_for(pack: &str) -> String {
    format!("{pack}-heat")
}

impl Cache {
    /// In calls, or what is worth as much.
    pub(crate) fn earlier_heat(&self, method: &Method) -> u32 {
        let stored = self
            .heat
            .as_ref()
            .and_then(|heat| heat.get(self.key(Sort::OptimizedCode, method.class.origin.content, method.index)));
        stored.and_then(|stored| stored.first_chunk().copied()).map_or(0, u32::from_le_bytes)
    }

    pub(super) fn heat_entry(&self, method: &Method, heat: u32) -> Option<(Key, Contents)> {
        let key = self.key(Sort::OptimizedCode, method.class.origin.content, method.index);
        let total = Some(self.earlier_heat(method).saturating_add(heat)).filter(|&total| total >= LEAST_NOTED)?;
        Some((key, Contents::Ready(Bytes::copy_from_slice(&total.to_le_bytes()))))
    }
}
