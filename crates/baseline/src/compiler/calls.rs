//! Calls: first the callee's record, while the arguments are still on the stack, and then the arguments.

use smallvec::SmallVec;
use vibe_classfile::bytecode::InvokeKind;
use vibe_classfile::{AccessFlags, Constant, Kind, MemberRef, descriptor};
use vibe_contract::class::ClassEntry;
use vibe_contract::site::{DirectCall, LinkedCall, Site};
use vibe_contract::trap::Trap;
use vibe_masm::{Address, BinaryOp, Condition, Label, MacroAssembler, Operand, POINTER, Reg};

use super::Compiler;
use super::slow::Attempt;
use crate::intrinsic::{self, Intrinsic};
use crate::layout::{ArgumentPlace, ArgumentPlaces, in_thread};
use crate::stubs::METHOD_ENTRY_SHIFT;

/// A call whose arguments are on top of the stack.
#[derive(Clone, Copy)]
pub struct Call {
    /// With the receiver.
    pub arguments: usize,
    pub result: Option<Kind>,
}

#[derive(Clone, Copy)]
struct Move {
    kind: Kind,
    dst: Reg,
    src: Reg,
}

impl<M: MacroAssembler> Compiler<'_, M> {
    /// `None` unless the stack has the right kinds of value.
    fn describe_call(&mut self, descriptor: &[u8], has_receiver: bool) -> Option<Call> {
        let mut kinds: SmallVec<[Kind; 16]> = SmallVec::new();
        if has_receiver {
            kinds.push(Kind::Reference);
        }
        descriptor::parameter_kinds(descriptor).for_each(|kind| kinds.push(kind.widened()));
        let operands = self.stack.len().checked_sub(kinds.len()).map(|first| &self.stack[first..]);
        if !operands.is_some_and(|operands| operands.iter().zip(&kinds).all(|(value, &kind)| value.kind == kind)) {
            self.reject();
            return None;
        }
        Some(Call { arguments: kinds.len(), result: descriptor::return_kind(descriptor) })
    }

    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16) {
        let (Constant::Method(method) | Constant::InterfaceMethod(method)) = self.class.constant(index) else {
            return self.reject();
        };
        let Some(call) = self.describe_call(method.descriptor, kind.has_receiver()) else { return };
        match (intrinsic::of_call(kind, &method, self.options.is_boot), kind) {
            (Some(Intrinsic::Inline(inline)), _) => self.inline(inline, call),
            (Some(Intrinsic::Shortcut(shortcut)), _) => {
                let done = self.shortcut(shortcut);
                self.call_direct(index, DirectCall::Static, call);
                self.masm.bind(done);
            }
            (_, InvokeKind::Static) => self.call_direct(index, DirectCall::Static, call),
            (_, InvokeKind::Special)
                if method.name == b"<init>" || !self.class.flags().contains(AccessFlags::INTERFACE) =>
            {
                self.call_direct(index, DirectCall::Special, call);
            }
            (_, InvokeKind::Virtual) if intrinsic::has_invoker(&method) => {
                self.call_invoker(LinkedCall::Polymorphic { index }, call);
            }
            (_, InvokeKind::Virtual) if self.is_own_final(&method) => self.call_direct(index, DirectCall::Final, call),
            _ => self.dispatch(Site::Dispatch { index, is_special: kind == InvokeKind::Special }, call),
        }
    }

    pub(super) fn invoke_dynamic(&mut self, index: u16) {
        let Constant::InvokeDynamic(site) = self.class.constant(index) else { return self.reject() };
        if let Some(call) = self.describe_call(site.descriptor, false) {
            self.call_invoker(LinkedCall::Dynamic { index, bci: self.at.bci }, call);
        }
    }

    fn is_own_final(&self, method: &MemberRef) -> bool {
        method.class_index == self.class.this_class_index()
            && self.class.find_method(method.name, method.descriptor).is_some_and(|index| {
                self.class.flags().contains(AccessFlags::FINAL)
                    || self.class.method(index).flags().intersects(AccessFlags::PRIVATE | AccessFlags::FINAL)
            })
    }

    /// Throws if the first argument is null, and otherwise gives it.
    pub(super) fn check_receiver(&mut self, call: Call) -> Reg {
        let (value, receiver) = self.peek_reference(call.arguments.saturating_sub(1));
        self.check_null(value, receiver);
        receiver
    }

    fn call_direct(&mut self, index: u16, kind: DirectCall, call: Call) {
        let site = self.recorder.place(Site::Direct { index, kind });
        self.resolve(site, M::METHOD, kind == DirectCall::Static);
        if kind != DirectCall::Static && !self.is_non_null(self.stack[self.stack.len() - call.arguments]) {
            self.check_receiver(call);
        }
        self.call(call);
    }

    fn call_invoker(&mut self, linked: LinkedCall, call: Call) {
        let site = self.recorder.place(Site::Invoker(linked));
        self.resolve(site, M::METHOD, true);
        if let LinkedCall::Polymorphic { .. } = linked {
            self.check_receiver(call);
        }
        let appendix = self.load_cell(Site::Appendix(linked), Kind::Reference);
        self.push_register(Kind::Reference, appendix);
        self.call(Call { arguments: call.arguments + 1, ..call });
    }

    fn dispatch(&mut self, site: Site, call: Call) {
        let (site, (value, receiver)) = (self.recorder.place(site), self.peek_reference(call.arguments - 1));
        self.sites_register();
        let (null, trap) =
            (self.masm.label(), Trap::Dispatch { site, receiver: receiver.into(), result: M::METHOD.into() });
        let slow = self.slow_path_after(Attempt::FindMethod { site, null }, trap);
        if !self.is_non_null(value) {
            self.masm.branch(Condition::Eq, Kind::Reference, receiver, 0, null);
            self.learn_non_null(value);
        }
        let entry = self.probe_cache(site, receiver);
        self.masm.branch(Condition::AnyBits, Kind::Int, entry, ClassEntry::CLASS_MASK as i64, slow.entry);
        self.masm.binary(BinaryOp::Ushr, POINTER, M::METHOD, entry, METHOD_ENTRY_SHIFT);
        self.masm.bind(slow.resume);
        self.call(call);
    }

    /// Asks the stub about the class id and the selector in the scratch registers.
    pub(super) fn find_method(&mut self, found: Label) {
        self.masm.call(in_thread!(entries.stubs.find_method));
        self.masm.branch(Condition::Ne, POINTER, M::METHOD, 0, found);
    }

    /// Calls the method whose record is in its register, and pushes its result.
    pub(super) fn call(&mut self, call: Call) {
        let Some(first) = self.stack.len().checked_sub(call.arguments) else { return self.reject() };
        self.spill_registers(first);
        let stack_bytes = if call.arguments > M::ARGUMENTS.len() {
            ArgumentPlaces::java::<M>().stack_bytes(self.stack[first..].iter().map(|value| value.kind))
        } else {
            0
        };
        self.grow_stack(stack_bytes);
        self.pass_arguments(first);
        self.stack.truncate(first);
        self.registers.clear();
        self.has_sites = false;
        self.masm.call_method();
        self.record_call();
        if self.options.is_resumable {
            self.recorder.add_return_point(self.at.bci, self.masm.offset());
            self.reset_stack_pointer();
        } else {
            self.grow_stack(-stack_bytes);
        }
        if let Some(kind) = call.result {
            self.push_register(kind, M::result(kind));
        }
    }

    #[inline]
    pub(super) fn grow_stack(&mut self, bytes: i32) {
        if bytes != 0 {
            self.masm.lea(M::STACK, Address::at(M::STACK, -bytes));
        }
    }

    fn pass_arguments(&mut self, first: usize) {
        let mut places = ArgumentPlaces::java::<M>();
        let mut moves: SmallVec<[Move; 16]> = SmallVec::new();
        let mut loads: SmallVec<[(usize, Reg); 8]> = SmallVec::new();
        for position in first..self.stack.len() {
            let (value, kind) = (self.stack[position], self.stack[position].kind);
            match (places.next(kind), self.operand(value)) {
                (ArgumentPlace::Stack(offset), source) => self.copy(kind, Address::at(M::STACK, offset), source),
                (ArgumentPlace::Register(dst), Operand::Register(src)) if dst == src => {}
                (ArgumentPlace::Register(dst), Operand::Register(src)) => moves.push(Move { kind, dst, src }),
                (ArgumentPlace::Register(dst), _) => loads.push((position, dst)),
            }
        }
        while let Some(&Move { kind, src, .. }) = moves.first() {
            if let Some(ready) = moves.iter().position(|one| moves.iter().all(|other| other.src != one.dst)) {
                let Move { kind, dst, src } = moves.swap_remove(ready);
                self.masm.mov(kind, dst, src);
            } else {
                // Only cycles are left, in which each register is read once.
                moves[0].src = if kind.is_floating() { M::FLOAT_SCRATCH } else { M::SCRATCH[0] };
                self.masm.mov(kind, moves[0].src, src);
            }
        }
        for &(position, dst) in &loads {
            let value = self.stack[position];
            let source = self.operand(value);
            self.masm.mov(value.kind, dst, source);
        }
    }
}
