//! Metadata as one run of 32-bit words, so that it is used in place wherever it is stored.
//!
//! It starts with the end of each section, in words.

use bytes::Bytes;

pub type Word = [u8; 4];

#[derive(Clone, Copy)]
pub enum Section {
    /// Whether the method is synchronized, whether it has bytecode, and where a native wrapper's call returns to.
    Summary,
    ReturnOffsets,
    Records,
    SlotNodes,
    Sites,
    HandlerOffsets,
    LargeTraps,
}

const SECTIONS: usize = Section::LargeTraps as usize + 1;

pub struct Sections(pub Bytes);

impl Sections {
    pub fn new(sections: [&[u32]; SECTIONS]) -> Sections {
        let ends = (1..=SECTIONS)
            .map(|count| (SECTIONS + sections[..count].iter().map(|section| section.len()).sum::<usize>()) as u32);
        let mut bytes = Vec::with_capacity(
            size_of::<Word>() * (SECTIONS + sections.iter().map(|section| section.len()).sum::<usize>()),
        );
        ends.for_each(|end| bytes.extend(end.to_le_bytes()));
        sections.iter().for_each(|section| bytes.extend(section.iter().flat_map(|word| word.to_le_bytes())));
        Sections(bytes.into())
    }

    /// A section's rows of `N` words each.
    #[inline]
    pub fn rows<const N: usize>(&self, section: Section) -> &[[Word; N]] {
        let words: &[Word] = self.0.as_chunks().0;
        let end = |index: usize| u32::from_le_bytes(words[index]) as usize;
        words[(section as usize).checked_sub(1).map_or(SECTIONS, end)..end(section as usize)].as_chunks().0
    }

    #[inline]
    pub fn row<const N: usize>(&self, section: Section, index: usize) -> [u32; N] {
        self.rows(section)[index].map(u32::from_le_bytes)
    }
}
