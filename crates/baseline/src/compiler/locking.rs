//! Entering and exiting monitors.

use vibe_classfile::Kind;
use vibe_contract::trap::Trap;
use vibe_masm::{Label, MacroAssembler, Reg};

use super::Compiler;
use crate::sequences;

impl<M: MacroAssembler> Compiler<'_, M> {
    pub(super) fn lock(&mut self, object: Reg) {
        self.try_in_line(sequences::lock, object, Trap::MonitorEnter { object: object.into() });
    }

    pub(super) fn unlock(&mut self, object: Reg) {
        self.try_in_line(sequences::unlock, object, Trap::MonitorExit { object: object.into() });
    }

    fn try_in_line(&mut self, sequence: fn(&mut M, Reg, [Reg; 4], Label), object: Reg, trap: Trap) {
        let temporaries = [self.allocate(Kind::Int), self.allocate(Kind::Long), M::SCRATCH[0], M::SCRATCH[1]];
        let slow = self.slow_path(trap);
        sequence(&mut self.masm, object, temporaries, slow.entry);
        self.masm.bind(slow.resume);
    }
}
