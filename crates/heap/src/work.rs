//! What a trace has still to look at.

use std::ops::Range;

use crate::space::SLOT_BYTES;

const SLICE_BYTES: usize = 256 * SLOT_BYTES;

/// The unscanned parts of long arrays. Taking them a slice at a time keeps the main work stack short.
#[derive(Default)]
pub struct Backlog(Vec<Range<usize>>);

impl Backlog {
    /// Returns the slots to scan now, and keeps the rest.
    #[inline(always)]
    pub fn first_slice(&mut self, addresses: Range<usize>) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let mut bytes = addresses.len();
        if bytes > SLICE_BYTES {
            bytes = SLICE_BYTES;
            self.0.push(addresses.start + SLICE_BYTES..addresses.end);
        }
        (0..bytes / SLOT_BYTES).map(move |index| addresses.start + index * SLOT_BYTES)
    }

    pub fn pop(&mut self) -> Option<Range<usize>> {
        self.0.pop()
    }
}
