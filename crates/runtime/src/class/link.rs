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
        if self.loader.needs_verification(&t.vm().options) {
            t.scope(|t| super::verify::verify(t, self))?;
        }
        if !self.loader.is_boot() {
            linking::constrain_overriders(t, self)?;
        }
        self.advance(State::Loaded, State::Linked);
        Ok(())
    }
}
