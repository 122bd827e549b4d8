//! Linking a class (JVMS 5.4). Two threads may do it at once: it changes nothing until it has passed.

use super::ClassRef;
use super::initialize::State;
use crate::{Thread, Throws, linking};

impl ClassRef {
    pub fn is_linked(self) -> bool {
        !self.is_in(State::Loaded)
    }

    pub fn link(self, t: &mut Thread) -> Throws<()> {
        if self.is_linked() {
            return Ok(());
        }
        t.check_stack()?;
        for supertype in self.super_class.iter().chain(&self.interfaces) {
            supertype.link(t)?;
        }
        if self.needs_verification {
            t.scope(|t| super::verify::verify(t, self))?;
        }
        if !self.loader.is_boot() {
            linking::constrain_overriders(t, self)?;
        } else if !self.is_hidden() {
            let offset_of = |name: &str, descriptor: &str| {
                let field = self.declared_field(name.as_bytes(), descriptor.as_bytes())?;
                (!field.is_static()).then(|| field.offset() as u32)
            };
            // SAFETY: that is the class's layout, and the boot loader never gives up an id.
            unsafe { t.vm().compiler.routines.note_class(self.name(), self.record.id, offset_of) };
        }
        self.advance(State::Loaded, State::Linked);
        Ok(())
    }
}
