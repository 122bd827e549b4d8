//! The wrapper through which a native method calls its C function, by JNI's convention.

use vibe_classfile::{AccessFlags, Kind, descriptor};
use vibe_contract::frame;
use vibe_contract::jdk::DOWNCALL_STUB;
use vibe_contract::method::MethodRecord;
use vibe_contract::thread::HANDLE_TAG_MASK;
use vibe_contract::trap::Trap;
use vibe_masm::{Address, BinaryOp, Condition, MacroAssembler, POINTER, Reg};

use super::Compiler;
use super::stack::{Location, Value};
use crate::layout::{ArgumentPlace, ArgumentPlaces, in_frame, in_object, in_record, in_thread};
use crate::transition;

/// What a wrapper keeps in its last locals.
#[derive(Clone, Copy)]
enum Kept {
    Mirror = 1,
    Function,
    HandleFloor,
    Result,
}

pub const EXTRA_LOCALS: u32 = Kept::Result as u32;
/// The mirror and the result join the parameters on the stack.
pub const EXTRA_VALUES: u32 = 2;

impl<M: MacroAssembler> Compiler<'_, M> {
    fn kept(&self, kept: Kept) -> Address {
        self.slot_address(self.frame.locals - kept as u32)
    }

    /// Calls the C function and returns. The parameters stay on the virtual stack as their own
    /// slots, so the collector updates what the handles point to.
    pub(super) fn call_native(&mut self) {
        self.registers.clear();
        self.link_native();
        if self.flags.contains(AccessFlags::STATIC) {
            self.load_own_mirror(M::SCRATCH[0]);
            self.masm.store(Kind::Reference, self.kept(Kept::Mirror), M::SCRATCH[0]);
            let mirror = Value::new(Kind::Reference, Location::Slot(self.frame.locals - Kept::Mirror as u32));
            self.stack.insert(0, Value { is_non_null: true, ..mirror });
        }
        let (floor, count) = (in_thread!(handle_floor), in_thread!(handle_count));
        self.copy(Kind::Int, self.kept(Kept::HandleFloor), floor.into());
        self.copy(Kind::Int, floor, count.into());
        self.pass_native_arguments();

        transition::become_safe(&mut self.masm);
        self.masm.call(self.kept(Kept::Function));
        self.record_call();
        self.recorder.set_native_call(self.masm.offset());
        self.become_running();

        if let Some(kind) = self.result {
            self.decode_result(kind);
        }
        self.copy(Kind::Int, count, floor.into());
        self.copy(Kind::Int, floor, self.kept(Kept::HandleFloor).into());
        self.start_exit();
        let thrown = self.throwing_path(Trap::Rethrow);
        self.masm.mov(Kind::Reference, M::SCRATCH[0], in_thread!(pending_exception));
        self.masm.branch(Condition::Ne, Kind::Reference, M::SCRATCH[0], 0, thrown);
        self.finish_exit();
    }

    /// The body of `linkToNative`: a jump to the [stub](crate::foreign) of its last parameter. The frame keeps
    /// that alive, and so the stub.
    pub(super) fn jump_to_downcall_stub(&mut self) {
        let ((_, entry_point), stub) = (self.peek_reference(0), M::SCRATCH[0]);
        self.masm.mov(POINTER, stub, in_object::<M>(entry_point, DOWNCALL_STUB));
        self.masm.jump_to(stub);
        self.registers.clear();
        self.record_call();
        self.recorder.set_native_call(self.masm.offset());
    }

    fn link_native(&mut self) {
        let function = M::SCRATCH[0];
        let slow = self.slow_path(Trap::LinkNative { result: function.into() });
        self.masm.mov(POINTER, function, in_frame::<M>(frame::METHOD));
        self.masm.load_acquire(POINTER, function, in_record!(function, MethodRecord, native));
        self.masm.branch(Condition::Eq, POINTER, function, 0, slow.entry);
        self.masm.bind(slow.resume);
        self.masm.store(POINTER, self.kept(Kept::Function), function);
    }

    fn pass_native_arguments(&mut self) {
        let target = self.options.target;
        let c_kind = |kind| if kind == Kind::Reference { POINTER } else { target.c_kind(kind) };
        // The environment and the class or receiver come first.
        let kinds = [POINTER; 2].into_iter().chain(descriptor::parameter_kinds(self.method.descriptor()).map(c_kind));
        self.grow_stack(ArgumentPlaces::c::<M>(target).stack_bytes(kinds.clone()));
        let mut places = ArgumentPlaces::c::<M>(target);
        places.next(POINTER);
        self.masm.mov(POINTER, M::C_ARGUMENTS[0], M::THREAD);
        for (position, kind) in kinds.skip(1).enumerate() {
            let value = self.stack[position];
            match places.next(kind) {
                ArgumentPlace::Register(register) => self.load_native_argument(value, kind, register),
                ArgumentPlace::Stack(offset) => {
                    // A scratch register may hold an argument by now, and a native method has no sites.
                    let spare = if kind.is_floating() { M::FLOAT_SCRATCH } else { M::SITES };
                    self.load_native_argument(value, kind, spare);
                    self.masm.store(kind, Address::at(M::STACK, offset), spare);
                }
            }
        }
    }

    fn load_native_argument(&mut self, value: Value, c_kind: Kind, dst: Reg) {
        let Location::Slot(slot) = value.location else { return self.reject() };
        let (address, done) = (self.slot_address(slot), self.masm.short_label());
        if !self.is_non_null(value) {
            self.masm.mov(if value.kind == Kind::Int { c_kind } else { value.kind }, dst, address);
        }
        if value.kind == Kind::Reference {
            self.skip_if_null(value, dst, done);
            self.masm.lea(dst, address);
        }
        self.masm.bind(done);
    }

    /// Saves the raw result, and waits if the thread has been asked to stop.
    fn become_running(&mut self) {
        let running = self.masm.short_label();
        match self.result {
            Some(kind) if kind.is_floating() => self.masm.store(kind, self.kept(Kept::Result), M::result(kind)),
            Some(_) => self.masm.store(POINTER, self.kept(Kept::Result), M::C_RESULTS[0]),
            None => {}
        }
        transition::become_running(&mut self.masm, Condition::AboveOrEqual, running);
        transition::wait(&mut self.masm);
        self.masm.bind(running);
    }

    /// C defines only as many bits of a result as its type has.
    fn decode_result(&mut self, kind: Kind) {
        let result = self.allocate(kind);
        if kind == Kind::Reference {
            let (handle, done) = (M::SCRATCH[0], self.masm.short_label());
            // Beside an exception, the result may be anything.
            self.masm.mov(kind, result, 0);
            self.masm.mov(kind, handle, in_thread!(pending_exception));
            self.masm.branch(Condition::Ne, kind, handle, 0, done);
            self.masm.mov(POINTER, handle, self.kept(Kept::Result));
            self.masm.branch(Condition::Eq, POINTER, handle, 0, done);
            self.masm.binary(BinaryOp::And, POINTER, handle, handle, !HANDLE_TAG_MASK as i64);
            self.masm.mov(kind, result, Address::at(handle, 0));
            self.masm.bind(done);
        } else {
            self.masm.mov(kind, result, self.kept(Kept::Result));
        }
        if kind == Kind::Boolean {
            self.masm.set_if(Condition::Ne, Kind::Int, result, result, 0);
        }
        self.push_register(kind, result);
    }
}
