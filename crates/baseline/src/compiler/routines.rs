//! The body of a method that a [`Routine`] stands for.

use vibe_classfile::Kind;
use vibe_contract::routine::Routine;
use vibe_masm::{Address, MacroAssembler, POINTER};

use super::Compiler;
use crate::layout::{ArgumentPlace, ArgumentPlaces, in_thread};

impl<M: MacroAssembler> Compiler<'_, M> {
    /// The parameters are on the virtual stack, as their own slots.
    pub(super) fn routine_body(&mut self, routine: Routine) {
        for position in 0..self.stack.len() {
            if self.stack[position].kind == Kind::Reference {
                let (value, register) = self.peek_reference(self.stack.len() - 1 - position);
                self.check_null(value, register);
                self.registers.pinned = Default::default();
            }
        }
        self.spill_registers(self.stack.len());
        self.registers.clear();
        let mut places = ArgumentPlaces::c::<M>(self.options.target);
        let kinds = [POINTER].into_iter().chain(self.stack.iter().map(|value| value.kind));
        self.grow_stack(ArgumentPlaces::c::<M>(self.options.target).stack_bytes(kinds));
        places.next(POINTER);
        self.masm.mov(POINTER, M::C_ARGUMENTS[0], M::THREAD);
        for position in 0..self.stack.len() {
            let (value, kind) = (self.stack[position], self.stack[position].kind);
            let source = self.operand(value);
            match places.next(kind) {
                ArgumentPlace::Register(register) => self.masm.mov(kind, register, source),
                ArgumentPlace::Stack(offset) => {
                    self.masm.mov(kind, M::C_SPARE[0], source);
                    self.masm.store(kind, Address::at(M::STACK, offset), M::C_SPARE[0]);
                }
            }
        }
        self.masm.mov(POINTER, M::C_SPARE[0], in_thread!(entries.routines));
        self.masm.call(Address::at(M::C_SPARE[0], routine.cell_offset()));
        if let Some(kind) = self.result.filter(|kind| !kind.is_floating()) {
            self.masm.mov(kind.widened(), M::result(kind), M::C_RESULTS[0]);
        }
        self.masm.leave();
        self.masm.ret();
    }
}
