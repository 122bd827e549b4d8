//! Baseline code, which depends on its class's content alone and so runs where it is stored.
//!
//! ```text
//! | size of the code: 4 | site words: 4 | counters: 4 | unused: 4 | code | metadata |
//! ```

use std::sync::Arc;

use vibe_baseline::Metadata;
use vibe_cache::Bytes;
use vibe_os::CodeSpace;

use super::{Cache, Sort};
use crate::Method;
use crate::exec::{Baseline, Code, Machine};

const HEADER_BYTES: usize = 16;

impl Cache {
    /// The code is copied to `space` if it `must_move`, or cannot run where it is.
    pub(crate) fn baseline_code(&self, method: &Method, space: &Arc<CodeSpace>, must_move: bool) -> Option<Code> {
        let stored = self.get(Sort::BaselineCode, method.class.origin.content, method.index)?;
        let [size, site_words, counters] = std::array::from_fn(|index| u32::from_le_bytes(stored.as_chunks().0[index]));
        let (code, metadata) = stored[HEADER_BYTES..].split_at_checked(size as usize)?;
        let machine = match self.pack.as_ref()?.is_executable() && !must_move {
            // SAFETY: the pack is executable, and the metadata keeps it mapped.
            true => unsafe { Machine::in_place(code) },
            false => Machine::install(space, code).ok()?,
        };
        self.note_reused(Sort::BaselineCode);
        Some(Code::new(
            Baseline { machine, metadata: Metadata::from_bytes(stored.slice_ref(metadata)) },
            counters,
            site_words,
        ))
    }
}

pub(super) fn to_bytes(code: &Code) -> Bytes {
    let Baseline { machine, metadata } = &code.plain;
    let header = [machine.size as u32, code.sites().len() as u32, code.counter_count(), 0].map(u32::to_le_bytes);
    [header.as_flattened(), machine.bytes(), metadata.bytes()].concat().into()
}
