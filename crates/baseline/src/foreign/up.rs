//! From C to a method handle, in an entry frame.

use vibe_classfile::Kind;
use vibe_contract::foreign::UpcallRecord;
use vibe_contract::frame;
use vibe_masm::{Address, MacroAssembler, POINTER};

use super::{LARGEST_RESULT_BYTES, Signature, Storage, stack_kind};
use crate::compiler::load_handle_entry;
use crate::layout::{ArgumentPlace, ArgumentPlaces, SLOT_BYTES, in_frame, in_record, in_thread, stack_bytes, whole};

pub fn entry<M: MacroAssembler>(masm: &mut M, stub: usize, record: usize) {
    masm.mov(POINTER, M::C_SPARE[0], record as i64);
    masm.mov(POINTER, M::C_SPARE[1], stub as i64);
    masm.jump_to(M::C_SPARE[1]);
}

/// Hands out the slots of a frame, from below its marker.
struct Slots(i32);

impl Slots {
    fn take<M: MacroAssembler>(&mut self, bytes: i32) -> Address {
        self.0 += bytes;
        in_frame::<M>(frame::METHOD - self.0)
    }

    fn frame_bytes(&self) -> i32 {
        stack_bytes((self.0 / SLOT_BYTES + 1) as usize)
    }
}

pub fn stub<M: MacroAssembler>(masm: &mut M, signature: &Signature) {
    let mut slots = Slots(0);
    let [target, leave, float_mode] = [(); 3].map(|()| slots.take::<M>(SLOT_BYTES));
    let results = slots.take::<M>(LARGEST_RESULT_BYTES * signature.results.len() as i32);
    let preserved: Vec<_> = M::C_PRESERVED.iter().map(|&register| (register, slots.take::<M>(SLOT_BYTES))).collect();
    // Where each argument waits while the thread enters the VM, and as what it is read from there.
    let mut home = |&(kind, storage): &(Kind, Storage)| match storage {
        Storage::Stack { offset, bytes } => {
            (stack_kind(kind, bytes), in_frame::<M>(frame::RETURN_ADDRESS + SLOT_BYTES + offset))
        }
        _ => (stack_kind(kind, SLOT_BYTES as u16), slots.take::<M>(SLOT_BYTES)),
    };
    let homes: Vec<_> = signature.parameters.iter().map(&mut home).collect();
    let kinds = [Kind::Reference].into_iter().chain(signature.parameters.iter().map(|&(kind, _)| kind));
    let frame_end = in_frame::<M>(-slots.frame_bytes() - ArgumentPlaces::java::<M>().stack_bytes(kinds));
    let [record, spare] = M::C_SPARE;

    masm.enter();
    masm.lea(M::STACK, frame_end);
    masm.store(POINTER, in_frame::<M>(frame::METHOD), frame::ENTRY_MARKER as i64);
    preserved.iter().for_each(|&(register, slot)| masm.store(whole(register), slot, register));
    for (&(_, storage), &(_, home)) in signature.parameters.iter().zip(&homes) {
        if let Some(register) = storage.register() {
            masm.store(whole(register), home, register);
        } else if storage == Storage::ResultBuffer {
            masm.lea(spare, results);
            masm.store(POINTER, home, spare);
        }
    }
    for (slot, field) in
        [(target, in_record!(record, UpcallRecord, target)), (leave, in_record!(record, UpcallRecord, leave))]
    {
        masm.mov(POINTER, spare, field);
        masm.store(POINTER, slot, spare);
    }
    masm.enter_float_mode(float_mode.offset);
    masm.mov(POINTER, M::C_ARGUMENTS[0], record);
    masm.call(in_record!(record, UpcallRecord, enter));
    masm.mov(POINTER, M::THREAD, M::C_RESULTS[0]);
    masm.mov(POINTER, M::HEAP, in_thread!(heap_base));

    pass_arguments(masm, signature, &homes);
    masm.mov(POINTER, M::SCRATCH[0], target);
    masm.mov(Kind::Reference, M::ARGUMENTS[0], Address::at(M::SCRATCH[0], 0));
    load_handle_entry(masm, M::ARGUMENTS[0]);
    masm.call_method();
    // An exception comes back here too, with only the frame pointer to go by.
    masm.lea(M::STACK, frame_end);
    if let Some(result) = signature.result.map(M::result) {
        masm.store(whole(result), results, result);
    }
    masm.mov(POINTER, M::C_ARGUMENTS[0], M::THREAD);
    masm.call(leave);
    masm.leave_float_mode(float_mode.offset);

    preserved.iter().for_each(|&(register, slot)| masm.mov(whole(register), register, slot));
    for (register, offset) in signature.result_registers() {
        masm.mov(whole(register), register, Address::at(results.base, results.offset + offset));
    }
    masm.leave();
    masm.ret();
}

/// Places all but the first, which is the method handle.
fn pass_arguments<M: MacroAssembler>(masm: &mut M, signature: &Signature, homes: &[(Kind, Address)]) {
    let mut places = ArgumentPlaces::java::<M>();
    places.next(Kind::Reference);
    for (&(kind, _), &(bits, home)) in signature.parameters.iter().zip(homes) {
        match places.next(kind) {
            ArgumentPlace::Register(register) => masm.mov(if kind.is_floating() { kind } else { bits }, register, home),
            ArgumentPlace::Stack(offset) => {
                masm.mov(bits, M::SCRATCH[0], home);
                masm.store(POINTER, Address::at(M::STACK, offset), M::SCRATCH[0]);
            }
        }
    }
}
