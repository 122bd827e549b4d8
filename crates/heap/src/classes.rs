//! Which class ids are taken.

use vibe_contract::Kind;
use vibe_contract::class::{ClassId, ClassRecord};
use vibe_contract::object::CLASS_ID_BITS;

use crate::layout::PackedLayout;
use crate::space::Space;

pub struct Classes {
    space: Space,
    /// No id from this one on has ever been taken.
    limit: u32,
    free: Vec<ClassId>,
}

impl Classes {
    pub fn new(space: Space) -> Classes {
        // What plugs gaps.
        space.set_layout(ClassId::OBJECT, PackedLayout::BARE_OBJECT);
        space.set_layout(ClassId::array_of(Kind::Long), PackedLayout::array(Kind::Long));
        Classes { space, limit: ClassId::FIRST_FREE.0, free: Vec::new() }
    }

    pub fn new_id(&mut self) -> Option<ClassId> {
        let id = self.free.pop().or((self.limit < 1 << CLASS_ID_BITS).then_some(ClassId(self.limit)))?;
        self.limit = self.limit.max(id.0 + 1);
        self.space.set_layout(id, PackedLayout::RESERVED);
        Some(id)
    }

    pub fn remove(&mut self, id: ClassId) {
        if (ClassId::FIRST_FREE.0..self.limit).contains(&id.0) && self.space.packed_layout(id) != PackedLayout::NONE {
            self.space.clear_class(id);
            self.free.push(id);
        }
    }

    pub fn id_limit(&self) -> usize {
        self.limit as usize
    }

    pub fn records(&self) -> impl Iterator<Item = &ClassRecord> {
        (1..self.limit).filter_map(|id| self.space.class(ClassId(id)))
    }
}
