//! The start of a method that a [`Routine`] stands for. The method's own code follows, for what the routine refuses.

use smallvec::SmallVec;
use vibe_classfile::{AccessFlags, Kind, descriptor};
use vibe_contract::frame;
use vibe_contract::routine::Routine;
use vibe_masm::{Address, Condition, MacroAssembler, POINTER};

use super::Compiler;
use crate::layout::{ArgumentPlace, ArgumentPlaces, SLOT_BYTES, in_frame, in_thread, stack_bytes};

impl<M: MacroAssembler> Compiler<'_, M> {
    /// Returns the routine's result, or goes on with all as it was at the entry. No stack walk meets this frame.
    pub(super) fn try_routine(&mut self, routine: Routine) {
        let receiver = (!self.flags.contains(AccessFlags::STATIC)).then_some(Kind::Reference);
        let parameters = descriptor::parameter_kinds(self.method.descriptor()).map(Kind::widened);
        // Floating arguments are where C wants them, and no routine that takes one refuses.
        let kinds: SmallVec<[Kind; 8]> =
            receiver.into_iter().chain(parameters).filter(|kind| !kind.is_floating()).collect();
        let saved = |position: usize| in_frame::<M>(-SLOT_BYTES * (position as i32 + 2));
        let in_registers = || kinds.iter().copied().zip(M::ARGUMENTS).enumerate();
        let (refused, has_null, target) = (self.masm.label(), self.masm.label(), self.options.target);

        for (_, (_, register)) in in_registers().filter(|(_, (kind, _))| *kind == Kind::Reference) {
            if !routine.may_refuse() {
                self.masm.branch(Condition::Eq, Kind::Reference, register, 0, has_null);
            }
        }
        self.masm.enter();
        let outgoing = ArgumentPlaces::c::<M>(target).stack_bytes([POINTER].into_iter().chain(kinds.iter().copied()));
        self.grow_stack(stack_bytes(M::ARGUMENTS.len() + 1) + outgoing);
        self.masm.store(POINTER, in_frame::<M>(frame::METHOD), M::METHOD);
        in_registers().for_each(|(position, (kind, register))| self.masm.store(kind, saved(position), register));
        self.pass_to_routine(&kinds, saved);
        self.masm.mov(POINTER, M::C_SPARE[0], in_thread!(entries.routines));
        self.masm.call(Address::at(M::C_SPARE[0], routine.cell_offset()));

        let result = M::result(POINTER);
        self.masm.mov(POINTER, result, M::C_RESULTS[0]);
        if routine.may_refuse() {
            let condition = if self.result == Some(Kind::Reference) { Condition::Eq } else { Condition::Lt };
            self.masm.branch(condition, POINTER, result, 0, refused);
        }
        self.masm.leave();
        self.masm.ret();

        self.masm.bind(refused);
        if routine.may_refuse() {
            in_registers().for_each(|(position, (kind, register))| self.masm.mov(kind, register, saved(position)));
            self.masm.mov(POINTER, M::METHOD, in_frame::<M>(frame::METHOD));
            self.masm.leave();
        }
        self.masm.bind(has_null);
    }

    fn pass_to_routine(&mut self, kinds: &[Kind], saved: impl Fn(usize) -> Address) {
        let (mut java, mut c) = (ArgumentPlaces::java::<M>(), ArgumentPlaces::c::<M>(self.options.target));
        c.next(POINTER);
        self.masm.mov(POINTER, M::C_ARGUMENTS[0], M::THREAD);
        for (position, &kind) in kinds.iter().enumerate() {
            let source = match java.next(kind) {
                ArgumentPlace::Register(_) => saved(position),
                ArgumentPlace::Stack(offset) => in_frame::<M>(frame::RETURN_ADDRESS + SLOT_BYTES + offset),
            };
            match c.next(kind) {
                ArgumentPlace::Register(register) => self.masm.mov(kind, register, source),
                ArgumentPlace::Stack(offset) => {
                    self.masm.mov(kind, M::C_SPARE[0], source);
                    self.masm.store(kind, Address::at(M::STACK, offset), M::C_SPARE[0]);
                }
            }
        }
    }
}
