//! Allocation: from a thread's buffer, from the shared regions, and in regions of an object's own.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use vibe_contract::object::{Header, Ref};
use vibe_contract::thread::Tlab;

use crate::regions::Regions;
use crate::space::{MAX_SMALL_WORDS, REGION_WORDS, Role, object_at};
use crate::{Heap, State};

/// A thread's first buffer after a collection is small, as most threads allocate next to nothing.
const FIRST_TLAB_WORDS: usize = 256;
/// Small enough to be still in the nearest cache when it is used, after being zeroed.
const TLAB_WORDS: usize = 2048;

impl Heap {
    /// Makes a zeroed young object with the given header. `None` means: collect and try again.
    ///
    /// Only the calling thread may use `tlab`. It must write an array's length before its next safepoint.
    #[inline]
    pub fn allocate(&self, tlab: &Tlab, header: Header, words: usize) -> Option<Ref> {
        let cursor = tlab.cursor.load(Relaxed);
        let start = if words <= tlab.limit.load(Relaxed).saturating_sub(cursor) {
            tlab.cursor.store(cursor + words, Relaxed);
            cursor
        } else {
            self.allocate_slowly(tlab, words)?
        };
        Some(self.start_object(start, header))
    }

    /// Like [`Heap::allocate`], for an object that only a full collection may move.
    pub fn allocate_old(&self, header: Header, words: usize) -> Option<Ref> {
        if words > MAX_SMALL_WORDS {
            return Some(self.start_object(self.allocate_large(words, Role::OldLarge)?, header));
        }
        let State { regions, policy } = &mut *self.state.lock();
        if regions.old.room() < words {
            (regions.old, _) = policy.spend(1, || regions.take_after(regions.old, Role::Old))?;
        }
        let start = regions.old.advance(words);
        self.space.note_old_object(start, words);
        self.space.fill(start..start + words, 0);
        Some(self.start_object(start, header))
    }

    /// Empties a thread's buffer: for every thread before a collection, and when a thread ends.
    pub fn retire(&self, tlab: &Tlab) {
        self.set_buffer(tlab, 0..0);
    }

    #[inline]
    fn start_object(&self, start: usize, header: Header) -> Ref {
        self.space.set_header(object_at(start), header);
        object_at(start)
    }

    fn allocate_slowly(&self, tlab: &Tlab, words: usize) -> Option<usize> {
        let mut buffer = tlab.cursor.load(Relaxed)..tlab.end.load(Relaxed);
        // A thread's first allocation after a collection is exempt from stress, as it may be the retry.
        if let Some(interval) = self.options.stress_interval
            && self.allocations_since_collection.fetch_add(1, Relaxed) >= interval.get() - 1
            && buffer.end != 0
        {
            return None;
        }
        if words > MAX_SMALL_WORDS {
            return self.allocate_large(words, Role::YoungLarge);
        }
        if words > buffer.len() {
            if words > TLAB_WORDS / 2 {
                return Some(self.take_from_eden(words, words)?.start);
            }
            let next = self.take_from_eden(words, if buffer.end == 0 { FIRST_TLAB_WORDS } else { TLAB_WORDS })?;
            let adjoins = next.start == buffer.end && !next.start.is_multiple_of(REGION_WORDS);
            buffer = if adjoins { buffer.start..next.end } else { next };
        }
        self.set_buffer(tlab, buffer.start + words..buffer.end);
        Some(buffer.start)
    }

    fn set_buffer(&self, tlab: &Tlab, words: Range<usize>) {
        tlab.cursor.store(words.start, Relaxed);
        tlab.end.store(words.end, Relaxed);
        tlab.limit.store(if self.options.stress_interval.is_some() { 0 } else { words.end }, Relaxed);
    }

    /// Returns zeroed words: `needed` at least, and `wanted` if the region has them.
    fn take_from_eden(&self, needed: usize, wanted: usize) -> Option<Range<usize>> {
        let mut state = self.state.lock();
        let State { regions, policy } = &mut *state;
        if regions.eden.room() < needed {
            let (eden, run) = policy.spend(1, || regions.take_after(regions.eden, Role::Young))?;
            (regions.eden, regions.eden_is_zero) = (eden, run.stale.is_empty());
        }
        let words = wanted.max(needed).min(regions.eden.room());
        let (start, is_zero) = (regions.eden.advance(words), regions.eden_is_zero);
        drop(state);
        if !is_zero {
            self.space.fill(start..start + words, 0);
        }
        Some(start..start + words)
    }

    fn allocate_large(&self, words: usize, role: Role) -> Option<usize> {
        let run = {
            let State { regions, policy } = &mut *self.state.lock();
            policy.spend(words.div_ceil(REGION_WORDS), || regions.take_large(words, role))?
        };
        let start = run.first * REGION_WORDS;
        self.space.fill(run.stale.start..run.stale.end.min(start + words), 0);
        Some(start)
    }
}

/// Whether an allocation would succeed straight after a collection.
pub fn has_room(regions: &Regions, words: usize, old: bool) -> bool {
    old && words <= regions.old.room().min(MAX_SMALL_WORDS) || regions.can_take(words.div_ceil(REGION_WORDS).max(1))
}
