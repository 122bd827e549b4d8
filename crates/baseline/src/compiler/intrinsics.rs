//! The code of the methods in [`crate::intrinsic`], for call sites and for their own bodies alike.

use vibe_classfile::Kind;
use vibe_contract::class::ClassRecord;
use vibe_contract::jdk::{LAMBDA_FORM_ENTRY, MEMBER_NAME_SELECTOR, MEMBER_NAME_TARGET, METHOD_HANDLE_FORM};
use vibe_contract::object::{Header, WORD_SHIFT};
use vibe_contract::trap::Trap;
use vibe_masm::{Address, BinaryOp, Condition, Label, MacroAssembler, POINTER, Reg};

use super::Compiler;
use super::calls::Call;
use crate::intrinsic::{Access, Inline, Intrinsic, Shortcut};
use crate::layout::{in_object, in_record, in_thread};
use crate::sequences::{load_class, load_class_record};

/// Loads the record of the method that runs a method handle, ready for the call.
pub fn load_handle_entry<M: MacroAssembler>(masm: &mut M, handle: Reg) {
    let link = M::SCRATCH[0];
    masm.mov(Kind::Reference, link, in_object::<M>(handle, METHOD_HANDLE_FORM));
    masm.mov(Kind::Reference, link, in_object::<M>(link, LAMBDA_FORM_ENTRY));
    masm.mov(POINTER, M::METHOD, in_object::<M>(link, MEMBER_NAME_TARGET));
}

impl<M: MacroAssembler> Compiler<'_, M> {
    pub(super) fn intrinsic_body(&mut self, intrinsic: Intrinsic) {
        self.prologue_pushing_parameters();
        match intrinsic {
            Intrinsic::Inline(inline) => {
                self.inline(inline, Call { arguments: self.stack.len(), result: self.result });
                self.finish_exit();
            }
            Intrinsic::Routine(_) => unreachable!("the method keeps its own body"),
            Intrinsic::LinkToNative => self.jump_to_downcall_stub(),
            Intrinsic::Shortcut(shortcut) => {
                let done = self.shortcut(shortcut);
                self.call_native();
                self.masm.bind(done);
                self.masm.leave();
                self.masm.ret();
            }
        }
    }

    /// Replaces the arguments of the call by its result.
    pub(super) fn inline(&mut self, inline: Inline, call: Call) {
        match inline {
            Inline::InitializeObject => self.initialize_object(),
            Inline::GetClass => {
                let (object, class) = (self.pop_non_null(), M::SCRATCH[0]);
                let mirror = self.allocate_over(Kind::Reference, object);
                load_class(&mut self.masm, class, object);
                load_class_record(&mut self.masm, class, class);
                self.masm.mov(Kind::Reference, mirror, in_record!(class, ClassRecord, mirror));
                self.push_object(mirror);
            }
            Inline::ThreadField(offset) => {
                let result = self.allocate(Kind::Reference);
                self.masm.mov(Kind::Reference, result, Address::at(M::THREAD, offset.into()));
                self.push_register(Kind::Reference, result);
            }
            Inline::KeepAlive => _ = self.pop(Kind::Reference),
            Inline::SpinWait => self.masm.spin_hint(),
            Inline::Reinterpret(from, to) => self.map_top(from, to, |masm, dst, src| masm.move_bits(to, dst, src)),
            Inline::Unary(op, kind) => self.unary(op, kind),
            Inline::Binary(op, kind) => self.binary(op, kind),
            // Their callers check the bounds.
            Inline::GetUtf16 => {
                let (index, array) = (self.pop_register(Kind::Int), self.pop_non_null());
                let result = self.allocate_over(Kind::Char, index);
                let element = self.element_address(Kind::Char, array, index);
                self.masm.mov(Kind::Char, result, element);
                self.push_register(Kind::Char, result);
            }
            Inline::PutUtf16 => {
                let (value, index, array) =
                    (self.pop_register(Kind::Int), self.pop_register(Kind::Int), self.pop_non_null());
                let element = self.element_address(Kind::Char, array, index);
                self.masm.store(Kind::Char, element, value);
            }
            Inline::Fence(fence) => {
                self.pop_non_null();
                self.masm.fence(fence);
            }
            Inline::Access(access, kind) => {
                self.unsafe_access(access, kind);
                // A reference is always in the heap.
                if kind != Kind::Reference {
                    self.record_fault();
                }
            }
            Inline::InvokeBasic => {
                let handle = self.check_receiver(call);
                load_handle_entry(&mut self.masm, handle);
                self.call(call);
            }
            Inline::LinkToStatic | Inline::LinkToSpecial | Inline::LinkToSelected => self.link_to_member(inline, call),
        }
    }

    fn initialize_object(&mut self) {
        let (object, header) = (self.pop_non_null(), M::SCRATCH[0]);
        let slow = self.slow_path(Trap::RegisterFinalizer { object: object.into() });
        self.masm.mov(Kind::Int, header, in_object::<M>(object, 0));
        self.masm.branch(Condition::AnyBits, Kind::Int, header, Header::FINALIZABLE as i64, slow.entry);
        self.masm.bind(slow.resume);
    }

    /// Calls the method that the last argument, a `MemberName`, stands for.
    fn link_to_member(&mut self, inline: Inline, call: Call) {
        let member = self.pop_register(Kind::Reference);
        let call = Call { arguments: call.arguments.saturating_sub(1), ..call };
        if inline == Inline::LinkToSelected {
            let (receiver, selector) = (self.check_receiver(call), self.allocate(POINTER));
            let found = self.masm.short_label();
            self.masm.mov(POINTER, selector, in_object::<M>(member, MEMBER_NAME_SELECTOR));
            self.masm.mov(POINTER, M::METHOD, selector);
            load_class(&mut self.masm, M::SCRATCH[0], receiver);
            self.find_method(found);
            self.trap(Trap::Select { selector: selector.into(), receiver: receiver.into(), result: M::METHOD.into() });
            self.masm.bind(found);
        } else {
            if inline == Inline::LinkToSpecial {
                self.check_receiver(call);
            }
            self.masm.mov(POINTER, M::METHOD, in_object::<M>(member, MEMBER_NAME_TARGET));
        }
        self.call(call);
    }

    fn unsafe_access(&mut self, access: Access, kind: Kind) {
        let address = Address::at(M::SCRATCH[0], 0);
        let result = match access {
            Access::Get { acquires } => {
                let result = self.allocate(kind);
                self.pop_unsafe_address();
                if acquires {
                    self.masm.load_acquire(kind, result, address)
                } else {
                    self.masm.mov(kind, result, address)
                }
                if kind == Kind::Boolean {
                    self.masm.set_if(Condition::Ne, Kind::Int, result, result, 0);
                }
                return self.push_register(kind, result);
            }
            Access::Put(ordering) => {
                if kind == Kind::Boolean {
                    self.narrow(kind);
                }
                let value = self.pop(kind);
                let source = self.load_unless_constant(value);
                self.pop_unsafe_address();
                self.masm.store_ordered(ordering, kind, address, source);
                None
            }
            Access::CompareAndSet | Access::CompareAndExchange => {
                let (new, expected, result) = (self.pop_register(kind), self.pop_register(kind), self.allocate(kind));
                self.pop_unsafe_address();
                self.masm.compare_and_swap(kind, result, address.base, expected, new);
                if access == Access::CompareAndSet {
                    self.masm.set_if(Condition::Eq, kind, result, result, expected);
                }
                Some(result)
            }
            Access::GetAndAdd | Access::GetAndSet => {
                let (operand, result) = (self.pop_register(kind), self.allocate(kind));
                self.pop_unsafe_address();
                let update = if access == Access::GetAndAdd { M::fetch_add } else { M::swap };
                update(&mut self.masm, kind, result, address.base, operand);
                Some(result)
            }
        };
        if kind == Kind::Reference {
            self.mark_card(address);
        }
        if let Some(result) = result {
            self.push_register(if access == Access::CompareAndSet { Kind::Boolean } else { kind }, result);
        }
    }

    /// Pops an offset, a base and the `Unsafe`, and leaves the address in the first scratch register.
    /// With a null base, the offset is the address.
    fn pop_unsafe_address(&mut self) {
        let (address, offset, base) = (M::SCRATCH[0], self.pop(Kind::Long), self.pop(Kind::Reference));
        self.pop_non_null();
        let object = (!base.is_null()).then(|| self.load(base));
        let offset = self.operand(offset);
        self.masm.mov(POINTER, address, offset);
        if let Some(object) = object {
            let done = self.masm.short_label();
            self.skip_if_null(base, object, done);
            self.masm.binary(BinaryOp::Add, POINTER, address, address, M::HEAP);
            self.masm.lea(address, Address::indexed(address, object, WORD_SHIFT, 0));
            self.masm.bind(done);
        }
    }

    /// Tries the common case, leaving the arguments on the stack for the real call, which is to come
    /// next. Gives the label to bind after that, where both have left the result in its register.
    pub(super) fn shortcut(&mut self, shortcut: Shortcut) -> Label {
        self.spill_registers(self.stack.len());
        self.registers.clear();
        let done = self.masm.label();
        match shortcut {
            Shortcut::IdentityHash => {
                let (hash, slow) = (M::result(Kind::Int), self.masm.short_label());
                self.copy_arguments(&[hash]);
                self.masm.branch(Condition::Eq, Kind::Reference, hash, 0, slow);
                self.masm.mov(Kind::Long, hash, in_object::<M>(hash, 0));
                self.masm.branch(Condition::AnyBits, Kind::Int, hash, Header::INFLATED as i64, slow);
                self.masm.binary(BinaryOp::Ushr, Kind::Long, hash, hash, i64::from(Header::IDENTITY_SHIFT));
                let mask = (Header::IDENTITY_MASK >> Header::IDENTITY_SHIFT) as i64;
                self.masm.binary(BinaryOp::And, Kind::Int, hash, hash, mask);
                self.masm.branch(Condition::Ne, Kind::Int, hash, 0, done);
                self.masm.bind(slow);
            }
            Shortcut::ArrayCopy => {
                self.masm.mov(POINTER, M::C_ARGUMENTS[0], M::THREAD);
                self.copy_arguments(&M::C_ARGUMENTS[1..=5]);
                self.masm.call(in_thread!(entries.array_copy));
                self.masm.branch(Condition::AnyBits, Kind::Int, M::C_RESULTS[0], i64::from(u8::MAX), done);
            }
        }
        done
    }

    /// Loads the top values, none of which is in a register.
    fn copy_arguments(&mut self, registers: &[Reg]) {
        for (&register, position) in registers.iter().rev().zip((0..self.stack.len()).rev()) {
            let value = self.stack[position];
            let source = self.operand(value);
            self.masm.mov(value.kind, register, source);
        }
    }
}
