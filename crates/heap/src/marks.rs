//! The full collection's side table: which words are live, and where they go. It has memory only meanwhile.

use std::io;
use std::ops::Range;

use vibe_contract::object::Ref;
use vibe_os::Reservation;

use crate::space::{REGION_WORDS, object_at};

const BLOCK_WORDS: usize = u64::BITS as usize;
const REGION_BLOCKS: usize = REGION_WORDS / BLOCK_WORDS;

/// The objects that start in one block move together, so counting live words finds the new place of each.
#[derive(Clone, Copy)]
#[repr(C)]
struct Block {
    live: u64,
    /// The new place of an object here, less the block's live words before it.
    destination: u32,
    /// How many words before the block's end its first live object starts; 0 if none does.
    first_from_end: u32,
}

impl Block {
    #[inline(always)]
    fn live_before(self, offset: usize) -> usize {
        (self.live & ((1 << offset) - 1)).count_ones() as usize
    }
}

pub struct Marks {
    memory: Reservation,
    blocks: usize,
}

impl Marks {
    pub fn reserve(regions: usize) -> io::Result<Marks> {
        Ok(Marks { memory: Reservation::new(regions * REGION_BLOCKS * size_of::<Block>())?, blocks: 0 })
    }

    pub fn commit_through(&mut self, regions: usize) -> io::Result<()> {
        self.memory.commit(self.addresses(regions * REGION_BLOCKS))?;
        self.blocks = regions * REGION_BLOCKS;
        Ok(())
    }

    /// Forgets everything, and gives the memory back.
    pub fn clear(&mut self) {
        let Range { start, end } = self.addresses(self.blocks);
        // SAFETY: nothing borrows the table, and zero is a valid block.
        if !unsafe { self.memory.release(start..end.next_multiple_of(vibe_os::page_size())) } {
            self.table().0.fill(Block { live: 0, destination: 0, first_from_end: 0 });
        }
    }

    pub fn table(&mut self) -> MarkTable<'_> {
        // SAFETY: this many blocks are committed, any bytes are a valid block, and `self` is borrowed exclusively.
        MarkTable(unsafe { std::slice::from_raw_parts_mut(self.memory.start() as *mut Block, self.blocks) })
    }

    fn addresses(&self, blocks: usize) -> Range<usize> {
        self.memory.start()..self.memory.start() + blocks * size_of::<Block>()
    }
}

pub struct MarkTable<'a>(&'a mut [Block]);

#[inline(always)]
fn locate(object: Ref) -> (usize, usize) {
    (object.0 as usize / BLOCK_WORDS, object.0 as usize % BLOCK_WORDS)
}

impl MarkTable<'_> {
    #[inline(always)]
    pub fn is_marked(&self, object: Ref) -> bool {
        let (block, offset) = locate(object);
        self.0[block].live >> offset & 1 != 0
    }

    /// Marks an object's first word, and tells whether that is news.
    #[inline(always)]
    pub fn mark(&mut self, object: Ref) -> bool {
        let (block, offset) = locate(object);
        let block = &mut self.0[block];
        let is_new = block.live >> offset & 1 == 0;
        block.live |= 1 << offset;
        is_new
    }

    /// Marks all the words of a small object.
    #[inline(always)]
    pub fn mark_extent(&mut self, object: Ref, mut words: usize) {
        let (mut index, mut offset) = locate(object);
        let first = &mut self.0[index].first_from_end;
        *first = (*first).max((BLOCK_WORDS - offset) as u32);
        while offset + words > BLOCK_WORDS {
            self.0[index].live |= u64::MAX << offset;
            (index, words, offset) = (index + 1, words - (BLOCK_WORDS - offset), 0);
        }
        self.0[index].live |= u64::MAX >> (BLOCK_WORDS - words) << offset;
    }

    /// The first live object that starts in `words`, whose start is not inside one.
    #[inline(always)]
    pub fn next_live(&self, words: Range<usize>) -> Option<Ref> {
        let mut word = words.start;
        while word < words.end {
            match self.0[word / BLOCK_WORDS].live >> (word % BLOCK_WORDS) {
                0 => word = (word / BLOCK_WORDS + 1) * BLOCK_WORDS,
                live => return Some(object_at(word + live.trailing_zeros() as usize)),
            }
        }
        None
    }

    pub fn live_words(&self, words: Range<usize>) -> usize {
        let blocks = &self.0[words.start / BLOCK_WORDS..words.end.div_ceil(BLOCK_WORDS)];
        blocks.iter().map(|block| block.live.count_ones() as usize).sum()
    }

    /// Decides where the live objects in `words` go. `place` finds room for a group of them, given its size.
    pub fn plan(&mut self, words: Range<usize>, mut place: impl FnMut(usize) -> usize) {
        let blocks = &mut self.0[words.start / BLOCK_WORDS..words.end.div_ceil(BLOCK_WORDS)];
        // The open group: its block's destination, that block's live words before it, and its size so far.
        let mut group: Option<(&mut u32, usize)> = None;
        let mut size = 0;
        let mut close = |group: Option<(&mut u32, usize)>, size| {
            if let Some((destination, before)) = group {
                *destination = (place(size) - before) as u32;
            }
        };
        for block in blocks.iter_mut().filter(|block| block.live != 0) {
            let live = block.live.count_ones() as usize;
            if block.first_from_end == 0 {
                size += live;
            } else {
                let before = block.live_before(BLOCK_WORDS - block.first_from_end as usize);
                close(group.replace((&mut block.destination, before)), size + before);
                size = live - before;
            }
        }
        close(group, size);
    }

    /// Where a live object in planned words goes.
    #[inline(always)]
    pub fn destination(&self, object: Ref) -> Ref {
        let (block, offset) = locate(object);
        Ref(self.0[block].destination + self.0[block].live_before(offset) as u32)
    }
}
