//! Finds the slots of old objects that may refer to young ones.

use std::ops::Range;

use vibe_contract::object::Ref;

use crate::layout::Fields;
use crate::regions::Regions;
use crate::space::{CARD_WORDS, Role, Space, object_at};

/// Longer runs are cut, which bounds the work that one of them can queue.
const MAX_RUN_CARDS: usize = 64;

/// Consecutive dirty cards.
pub struct DirtyRun {
    /// The object that covers the first word.
    first: Ref,
    words: Range<usize>,
}

/// Lists the dirty cards of all old objects, and cleans them.
pub fn take_dirty_runs(regions: &Regions) -> Vec<DirtyRun> {
    let space = regions.space();
    let mut runs = Vec::new();
    for region in regions.all() {
        let objects = regions.objects_in(region);
        let large = match space.role(region) {
            Role::Old => None,
            Role::OldLarge if !space.object(object_at(objects.start)).layout.is_primitive_array() => {
                Some(object_at(objects.start))
            }
            _ => continue,
        };
        let (mut card, end) = (objects.start / CARD_WORDS, objects.end.div_ceil(CARD_WORDS));
        while let Some(start) = next_dirty(space, card..end) {
            let limit = end.min(start + MAX_RUN_CARDS);
            card = (start..limit).find(|&card| !is_dirty(space, card)).unwrap_or(limit);
            space.clean_cards(start..card);
            let first = large.unwrap_or_else(|| space.card_start(start));
            runs.push(DirtyRun { first, words: start * CARD_WORDS..objects.end.min(card * CARD_WORDS) });
        }
    }
    runs
}

pub fn is_dirty(space: Space, card: usize) -> bool {
    space.read::<u8>(space.card_address(card)) != 0
}

fn next_dirty(space: Space, cards: Range<usize>) -> Option<usize> {
    type Line = [u64; 8];
    let line_is_clean = |card| space.read::<Line>(space.card_address(card)).into_iter().fold(0, |a, b| a | b) == 0;
    let mut card = cards.start;
    while card < cards.end {
        if card.is_multiple_of(size_of::<Line>()) && line_is_clean(card) {
            card += size_of::<Line>();
        } else if is_dirty(space, card) {
            return Some(card);
        } else {
            card += 1;
        }
    }
    None
}

impl DirtyRun {
    pub fn prefetch(&self, space: Space) {
        space.prefetch(self.first);
        space.prefetch(object_at(self.words.start));
    }

    /// Shows `fields` the slots on these cards. Referents count as strong: the old reference may be dead, and
    /// then must not be enqueued.
    #[inline]
    pub fn visit(&self, space: Space, fields: &mut impl Fields) {
        let mut within = Within { addresses: space.addresses(self.words.clone()), fields };
        let mut word = self.first.0 as usize;
        while word < self.words.end {
            let object = space.object(object_at(word));
            object.visit(&mut within);
            word += object.words();
        }
    }
}

struct Within<'a, F> {
    addresses: Range<usize>,
    fields: &'a mut F,
}

impl<F: Fields> Fields for Within<'_, F> {
    #[inline(always)]
    fn slot(&mut self, address: usize) {
        if self.addresses.contains(&address) {
            self.fields.slot(address);
        }
    }

    #[inline]
    fn slots(&mut self, addresses: Range<usize>) {
        self.fields.slots(addresses.start.max(self.addresses.start)..addresses.end.min(self.addresses.end));
    }
}
