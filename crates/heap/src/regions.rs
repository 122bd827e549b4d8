//! Hands regions out within the heap's limit, takes them back, and returns their memory to the system.

use std::io;
use std::ops::Range;

use crate::marks::Marks;
use crate::space::{CARD_WORDS, MAX_REGIONS, Memory, REGION_BYTES, REGION_WORDS, Role, Space, WORD_BYTES};

/// Room for a young, an old and a survivor region, and one to spare.
const MIN_REGIONS: usize = 4;
/// Address space is committed in steps of whole huge pages.
const COMMIT_STEP: usize = 16;

/// The unused rest of a region, in words from the base.
#[derive(Clone, Copy, Default)]
pub struct Bump {
    pub cursor: usize,
    pub end: usize,
}

impl Bump {
    pub fn over(region: usize) -> Bump {
        Bump { cursor: region * REGION_WORDS, end: (region + 1) * REGION_WORDS }
    }

    #[inline(always)]
    pub fn room(self) -> usize {
        self.end - self.cursor
    }

    #[inline(always)]
    pub fn advance(&mut self, words: usize) -> usize {
        self.cursor += words;
        self.cursor - words
    }
}

#[derive(Clone, Copy, Default)]
struct Region {
    /// How far objects reach from the region's start; for a large object, past its end.
    words: usize,
    /// Whether its memory has been handed out since it last came from the system. If not, it is zero.
    touched: bool,
    /// How many bytes after the end of the large object that starts here have been given back.
    trimmed: usize,
}

/// Consecutive regions, just taken.
pub struct Run {
    pub first: usize,
    /// The words that are not known to be zero.
    pub stale: Range<usize>,
}

pub struct Regions {
    memory: Memory,
    pub marks: Marks,
    /// The committed regions.
    table: Vec<Region>,
    reserved: usize,
    max_bytes: usize,
    in_use: usize,
    touched: usize,
    trimmed: usize,
    /// The sum of all regions' `words`, which lag behind while a bump is open.
    words: usize,
    search_from: usize,
    /// Where mutators allocate, and whether that is known to be zero.
    pub eden: Bump,
    pub eden_is_zero: bool,
    /// Where small objects that are born old, or promoted, go.
    pub old: Bump,
}

impl Regions {
    pub fn new(max_bytes: usize) -> io::Result<Regions> {
        let limit = max_bytes.div_ceil(REGION_BYTES).clamp(MIN_REGIONS, MAX_REGIONS - 1);
        // Large objects never move, so it takes spare address space to be sure of finding a run for the next one.
        let spare = vibe_os::address_space_limit().map_or(usize::MAX, |bytes| bytes as usize / 8 / REGION_BYTES);
        let reserve = |regions: usize| {
            let regions = (regions + 1).min(MAX_REGIONS);
            io::Result::Ok((Memory::reserve(regions, max_bytes)?, Marks::reserve(regions)?, regions))
        };
        let (memory, marks, reserved) = reserve(limit + spare.min(3 * limit)).or_else(|_| reserve(limit))?;
        Ok(Regions {
            memory,
            marks,
            table: Vec::new(),
            reserved,
            max_bytes: limit * REGION_BYTES,
            in_use: 0,
            touched: 0,
            trimmed: 0,
            words: 0,
            search_from: 1,
            eden: Bump::default(),
            eden_is_zero: false,
            old: Bump::default(),
        })
    }

    pub fn space(&self) -> Space {
        self.memory.space()
    }

    pub fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    /// What objects take.
    pub fn used_bytes(&self) -> usize {
        let unsealed = |bump: Bump| if bump.end == 0 { 0 } else { bump.cursor - self.objects_in(region(bump)).end };
        (self.words + unsealed(self.eden) + unsealed(self.old)) * WORD_BYTES
    }

    /// What counts against the limit.
    pub fn occupied_bytes(&self) -> usize {
        self.in_use * REGION_BYTES - self.trimmed
    }

    pub fn resident_bytes(&self) -> usize {
        self.touched * REGION_BYTES - self.trimmed
    }

    /// How many more regions the limit allows.
    pub fn available(&self) -> usize {
        (self.max_bytes - self.occupied_bytes()) / REGION_BYTES
    }

    /// Every region that could be in use.
    pub fn all(&self) -> Range<usize> {
        0..self.table.len()
    }

    /// The regions whose roles pass a test, in ascending order.
    pub fn having(&self, wanted: impl Fn(Role) -> bool) -> Vec<usize> {
        self.all().filter(|&region| wanted(self.space().role(region))).collect()
    }

    /// The words that the objects starting in a region span, as of the last `seal`.
    pub fn objects_in(&self, region: usize) -> Range<usize> {
        region * REGION_WORDS..region * REGION_WORDS + self.table[region].words
    }

    /// Records how far a bump has come.
    pub fn seal(&mut self, bump: Bump) {
        if bump.end != 0 {
            self.set_words(region(bump), REGION_WORDS - bump.room());
        }
    }

    fn set_words(&mut self, region: usize, words: usize) {
        self.words = self.words - std::mem::replace(&mut self.table[region].words, words) + words;
    }

    pub fn can_take(&self, count: usize) -> bool {
        count <= self.available() && self.find(1, count).is_some()
    }

    /// Takes a region for small objects, to carry on where `full` ran out.
    pub fn take_after(&mut self, full: Bump, role: Role) -> Option<(Bump, Run)> {
        let run = self.take(1, role)?;
        self.seal(full);
        Some((Bump::over(run.first), run))
    }

    pub fn take_large(&mut self, words: usize, role: Role) -> Option<Run> {
        let run = self.take(words.div_ceil(REGION_WORDS), role)?;
        self.set_words(run.first, words);
        Some(run)
    }

    fn take(&mut self, count: usize, role: Role) -> Option<Run> {
        if count > self.available() {
            return None;
        }
        let space = self.space();
        let first = self.find(self.search_from, count).or_else(|| self.find(1, count))?;
        self.commit_through(first + count).ok()?;
        let mut stale: Option<Range<usize>> = None;
        for region in first..first + count {
            space.set_role(region, if region == first { role } else { Role::Tail });
            if std::mem::replace(&mut self.table[region].touched, true) {
                stale.get_or_insert(region * REGION_WORDS..0).end = (region + 1) * REGION_WORDS;
            } else {
                self.touched += 1;
            }
        }
        self.in_use += count;
        while self.search_from < self.table.len() && space.role(self.search_from) != Role::Free {
            self.search_from += 1;
        }
        if !role.is_young() {
            space.clean_cards(first * REGION_WORDS / CARD_WORDS..(first + count) * REGION_WORDS / CARD_WORDS);
        }
        self.shrink_to(self.max_bytes);
        Some(Run { first, stale: stale.unwrap_or_default() })
    }

    /// The lowest run of free regions. Keeping to the bottom of the heap reuses warm memory, and frees the top.
    fn find(&self, from: usize, count: usize) -> Option<usize> {
        let mut first = from;
        for region in from..self.table.len() {
            if self.space().role(region) != Role::Free {
                first = region + 1;
            } else if region + 1 - first == count {
                break;
            }
        }
        (first + count <= self.reserved).then_some(first)
    }

    fn commit_through(&mut self, end: usize) -> io::Result<()> {
        if end > self.table.len() {
            let added = self.table.len()..end.next_multiple_of(COMMIT_STEP).min(self.reserved);
            self.memory.commit(added.clone())?;
            self.marks.commit_through(added.end)?;
            self.table.resize(added.end, Region::default());
        }
        Ok(())
    }

    /// Frees a region, with the rest of a large object's run. It is not reused before [`Regions::rewind`].
    pub fn free(&mut self, first: usize) {
        let count = self.table[first].words.div_ceil(REGION_WORDS).max(1);
        (first..first + count).for_each(|region| self.space().set_role(region, Role::Free));
        self.set_words(first, 0);
        self.trimmed -= std::mem::take(&mut self.table[first].trimmed);
        self.in_use -= count;
    }

    pub fn rewind(&mut self) {
        self.search_from = 1;
    }

    /// Gives back the unused end of a large object's last region, so that it stops counting against the limit.
    pub fn trim(&mut self, first: usize) {
        let end = self.objects_in(first).end.next_multiple_of(vibe_os::page_size() / WORD_BYTES);
        let unused = end..end.next_multiple_of(REGION_WORDS);
        if self.table[first].trimmed == 0 && self.memory.release(unused.clone()) {
            self.table[first].trimmed = unused.len() * WORD_BYTES;
            self.trimmed += unused.len() * WORD_BYTES;
        }
    }

    /// Gives free regions back, from the top, until no more than `bytes` are resident.
    pub fn shrink_to(&mut self, bytes: usize) {
        let space = self.space();
        let mut end = self.table.len();
        while self.resident_bytes() > bytes && self.touched > self.in_use {
            let idle = |region: &usize| self.table[*region].touched && space.role(*region) == Role::Free;
            let Some(last) = (0..end).rfind(idle) else { return };
            let excess = (self.resident_bytes() - bytes).div_ceil(REGION_BYTES);
            end = (0..=last).rev().take_while(idle).take(excess).last().unwrap_or(last);
            if !self.memory.release(end * REGION_WORDS..(last + 1) * REGION_WORDS) {
                return;
            }
            self.table[end..=last].iter_mut().for_each(|region| region.touched = false);
            self.touched -= last + 1 - end;
        }
    }
}

fn region(bump: Bump) -> usize {
    bump.end / REGION_WORDS - 1
}
