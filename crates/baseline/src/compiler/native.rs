//! The wrapper through which a native method calls its C function, by JNI's convention.

use vibe_classfile::{AccessFlags, Kind};
use vibe_contract::frame;
use vibe_contract::method::MethodRecord;
use vibe_contract::thread::{HANDLE_TAG_MASK, RUNNING, SAFE};
use vibe_contract::trap::Trap;
use vibe_masm::{Address, BinaryOp, Condition, MacroAssembler, Ordering, POINTER, Reg};

use super::Compiler;
use super::stack::{Location, Value};
use crate::layout::{ArgumentPlace, ArgumentPlaces, in_frame, in_record, in_thread};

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

        self.masm.store(POINTER, in_thread!(exit_frame), M::FRAME);
        self.masm.store_ordered(Ordering::Release, Kind::Int, in_thread!(state), i64::from(SAFE).into());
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
        let kinds = [POINTER].into_iter().chain(self.stack.iter().map(|value| value.kind));
        self.grow_stack(ArgumentPlaces::c::<M>().stack_bytes(kinds));
        let mut places = ArgumentPlaces::c::<M>();
        places.next(POINTER);
        self.masm.mov(POINTER, M::C_ARGUMENTS[0], M::THREAD);
        for position in 0..self.stack.len() {
            let value = self.stack[position];
            match places.next(value.kind) {
                ArgumentPlace::Register(register) => self.load_native_argument(value, register),
                ArgumentPlace::Stack(offset) => {
                    // A scratch register may hold an argument by now, and a native method has no sites.
                    let (kind, spare) = match value.kind.is_floating() {
                        true => (value.kind, M::FLOAT_SCRATCH),
                        false => (POINTER, M::SITES),
                    };
                    self.load_native_argument(value, spare);
                    self.masm.store(kind, Address::at(M::STACK, offset), spare);
                }
            }
        }
    }

    fn load_native_argument(&mut self, value: Value, dst: Reg) {
        let Location::Slot(slot) = value.location else { return self.reject() };
        let (address, done) = (self.slot_address(slot), self.masm.short_label());
        if !self.is_non_null(value) {
            self.masm.mov(value.kind, dst, address);
        }
        if value.kind == Kind::Reference {
            self.skip_if_null(value, dst, done);
            self.masm.lea(dst, address);
        }
        self.masm.bind(done);
    }

    /// Saves the raw result, and waits if the thread has been asked to stop.
    fn become_running(&mut self) {
        let (limit, running) = (M::SCRATCH[0], self.masm.short_label());
        match self.result {
            Some(kind) if kind.is_floating() => self.masm.store(kind, self.kept(Kept::Result), M::result(kind)),
            Some(_) => self.masm.store(POINTER, self.kept(Kept::Result), M::C_RESULTS[0]),
            None => {}
        }
        self.masm.store(Kind::Int, in_thread!(state), i64::from(RUNNING));
        self.masm.load_acquire(POINTER, limit, in_thread!(stack_limit));
        self.masm.branch(Condition::AboveOrEqual, POINTER, M::STACK, limit, running);
        self.masm.mov(POINTER, M::C_ARGUMENTS[0], M::THREAD);
        self.masm.call(in_thread!(entries.return_from_native));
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
