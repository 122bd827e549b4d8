//! From Java to C. `linkToNative` jumps here, so the stub works in that method's frame and returns for it.

use vibe_classfile::Kind;
use vibe_contract::object::WORD_SHIFT;
use vibe_masm::{Address, BinaryOp, Condition, MacroAssembler, POINTER, Reg};

use super::{Signature, Storage, stack_kind};
use crate::layout::{SLOT_BYTES, in_frame, in_thread, slot_offset, stack_bytes, whole};
use crate::transition;

/// A parameter of `linkToNative`.
#[derive(Clone, Copy)]
struct Parameter {
    kind: Kind,
    local: u32,
    storage: Storage,
}

impl Parameter {
    fn home<M: MacroAssembler>(self) -> Address {
        in_frame::<M>(slot_offset(false, self.local))
    }

    /// Reads as `kind`, which has the parameter's size or less. Destroys the second spare register.
    fn load<M: MacroAssembler>(self, masm: &mut M, kind: Kind, dst: Reg) {
        if self.kind != Kind::Reference {
            return masm.mov(kind, dst, self.home::<M>());
        }
        let (base, done) = (M::C_SPARE[1], masm.short_label());
        masm.mov(POINTER, dst, Parameter { local: self.local + 1, ..self }.home::<M>());
        masm.mov(Kind::Reference, base, self.home::<M>());
        masm.branch(Condition::Eq, Kind::Reference, base, 0, done);
        masm.binary(BinaryOp::Add, POINTER, dst, dst, M::HEAP);
        masm.lea(dst, Address::indexed(dst, base, WORD_SHIFT, 0));
        masm.bind(done);
    }
}

fn parameters(signature: &Signature) -> Vec<Parameter> {
    let mut next = 0;
    let place = |&(kind, storage): &(Kind, Storage)| {
        let local = next;
        next += kind.slots() as u32 + if kind == Kind::Reference { Kind::Long.slots() as u32 } else { 0 };
        Parameter { kind, local, storage }
    };
    signature.parameters.iter().map(place).collect()
}

pub fn stub<M: MacroAssembler>(masm: &mut M, signature: &Signature, has_transition: bool) {
    let parameters = parameters(signature);
    let find = |storage| parameters.iter().copied().find(|parameter| parameter.storage == storage);
    let function = find(Storage::Function).expect("a down-call has a function").home::<M>();
    let [address, value] = M::C_SPARE;

    pass_arguments(masm, &parameters);
    if has_transition {
        transition::become_safe(masm);
    }
    masm.call(function);

    if let Some(buffer) = find(Storage::ResultBuffer) {
        buffer.load(masm, POINTER, address);
        for (register, offset) in signature.result_registers() {
            masm.store(whole(register), Address::at(address, offset), register);
        }
    }
    let result = signature.result.map(|kind| (kind, M::result(kind)));
    if let Some(((kind, result), (register, _))) = result.zip(signature.result_registers().next()) {
        masm.mov(kind, result, register);
        if kind == Kind::Int && result == register {
            // C leaves the upper half undefined, and a move in place does not clear it.
            masm.convert(Kind::Long, kind, result, result);
        }
    }
    if let Some(state) = find(Storage::CapturedState) {
        state.load(masm, POINTER, address);
        masm.mov(POINTER, value, in_thread!(errno_address));
        masm.mov(Kind::Int, value, Address::at(value, 0));
        masm.store(Kind::Int, Address::at(address, 0), value);
    }

    if has_transition {
        let stopped = masm.short_label();
        transition::become_running(masm, Condition::Below, stopped);
        masm.leave();
        masm.ret();
        masm.bind(stopped);
        // The address has served, so its slot can keep the result.
        result.inspect(|&(kind, result)| masm.store(kind, function, result));
        transition::wait(masm);
        result.inspect(|&(kind, result)| masm.mov(kind, result, function));
    }
    masm.leave();
    masm.ret();
}

fn pass_arguments<M: MacroAssembler>(masm: &mut M, parameters: &[Parameter]) {
    let on_stack = parameters.iter().filter_map(|&parameter| match parameter.storage {
        Storage::Stack { offset, bytes } => Some((parameter, offset, stack_kind(parameter.kind, bytes))),
        _ => None,
    });
    if let Some(last) = on_stack.clone().map(|(_, offset, _)| offset).max() {
        masm.lea(M::STACK, Address::at(M::STACK, -stack_bytes((last / SLOT_BYTES + 1) as usize)));
    }
    for (parameter, offset, kind) in on_stack {
        parameter.load(masm, kind, M::C_SPARE[0]);
        masm.store(kind, Address::at(M::STACK, offset), M::C_SPARE[0]);
    }
    for parameter in parameters {
        if let Some(register) = parameter.storage.register() {
            parameter.load(masm, parameter.kind, register);
        }
    }
}
