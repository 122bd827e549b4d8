//! The routines that all compiled code shares.

use std::mem::offset_of;

use vibe_classfile::Kind;
use vibe_contract::class::{ClassEntry, ClassMap, ClassRecord};
use vibe_contract::frame;
use vibe_contract::method::{METHOD_ALIGNMENT_SHIFT, SelectorRecord};
use vibe_contract::object::CLASS_ID_BITS;
use vibe_contract::thread::{Arguments, FLOATING_ARGUMENTS, Stubs};
use vibe_contract::trap::SavedRegisters;
use vibe_masm::{AArch64, Address, BinaryOp, Buffer, Condition, Label, MacroAssembler, POINTER, Reach, Reg, X64};

use crate::layout::{SLOT_BYTES, in_frame, in_record, in_thread, stack_bytes, whole};
use crate::{Target, profile};

/// What `find_class_entry` gives in place of a verdict that the runtime has not been asked for yet.
pub const NO_VERDICT: i64 = -1;

/// Turns a [`ClassEntry`] whose class has been cleared into the address of its method.
pub const METHOD_ENTRY_SHIFT: i64 = (CLASS_ID_BITS - METHOD_ALIGNMENT_SHIFT) as i64;

pub struct StubCode {
    pub code: Vec<u8>,
    /// Offsets into `code`.
    pub offsets: Stubs,
}

pub fn stubs(target: Target) -> StubCode {
    match target {
        Target::X64 => generate::<X64>(),
        Target::AArch64 | Target::AppleAArch64 => generate::<AArch64>(),
    }
}

fn generate<M: MacroAssembler>() -> StubCode {
    let mut masm = M::new(Buffer::with_capacity(2048), Reach::Near);
    let mut emit = |stub: fn(&mut M)| {
        let offset = masm.offset() as usize;
        stub(&mut masm);
        offset
    };
    let offsets = Stubs {
        trap: emit(|masm| trap(masm, M::ALLOCATABLE.iter().chain(M::SCRATCH).chain([M::SITES]))),
        optimized_trap: emit(|masm| trap(masm, M::OPTIMIZED.iter())),
        diverted_return: emit(|masm| masm.call(in_thread!(entries.stubs.optimized_trap))),
        after_diverted_return: emit(M::ret),
        replace_frame: emit(replace_frame),
        note_class: emit(note_class),
        find_class_entry: emit(find_verdict),
        find_method: emit(find_method),
        compile_then_enter: emit(compile_then_enter),
        enter_java: emit(enter_java),
    };
    StubCode { code: masm.finish().expect("stubs are short"), offsets }
}

fn floating_arguments() -> impl Iterator<Item = Reg> + Clone {
    (0..FLOATING_ARGUMENTS as u8).map(Reg::floating)
}

fn saved<M: MacroAssembler>(register: Reg) -> Address {
    let bank =
        if register.is_floating() { offset_of!(SavedRegisters, floating) } else { offset_of!(SavedRegisters, general) };
    Address::at(M::STACK, bank as i32 + SLOT_BYTES * i32::from(register.number()))
}

/// Makes a frame with [`SavedRegisters`] at the stack pointer.
fn enter_saving<M: MacroAssembler>(masm: &mut M, registers: impl Iterator<Item = Reg>) {
    masm.enter();
    masm.lea(M::STACK, in_frame::<M>(frame::SAVED_REGISTERS));
    registers.for_each(|register| masm.store(whole(register), saved::<M>(register), register));
}

fn leave_restoring<M: MacroAssembler>(masm: &mut M, registers: impl Iterator<Item = Reg>) {
    registers.for_each(|register| masm.mov(whole(register), register, saved::<M>(register)));
    masm.leave();
}

fn trap<M: MacroAssembler>(masm: &mut M, registers: impl Iterator<Item = Reg> + Clone) {
    let ([pc, frame], unwind) = (M::C_RESULTS, masm.label());
    enter_saving(masm, registers.clone());
    masm.store(POINTER, in_frame::<M>(frame::METHOD), frame::TRAP_MARKER as i64);
    masm.store(POINTER, in_thread!(exit_frame), M::FRAME);
    masm.mov(POINTER, M::C_ARGUMENTS[0], M::THREAD);
    masm.call(in_thread!(entries.handle_trap));
    masm.branch(Condition::Ne, POINTER, pc, 0, unwind);
    leave_restoring(masm, registers);
    masm.ret();
    masm.bind(unwind);
    masm.mov(POINTER, M::FRAME, frame);
    masm.jump_to(pc);
}

fn replace_frame<M: MacroAssembler>(masm: &mut M) {
    let [count, source, target, word, ..] = M::ARGUMENTS;
    masm.mov(POINTER, count, in_thread!(replacement.bytes));
    masm.mov(POINTER, source, in_thread!(replacement.image));
    masm.binary(BinaryOp::Sub, POINTER, target, M::FRAME, count);
    masm.mov(POINTER, M::STACK, target);
    let next = masm.here();
    masm.binary(BinaryOp::Sub, POINTER, count, count, i64::from(SLOT_BYTES));
    masm.mov(POINTER, word, Address::indexed(source, count, 0, 0));
    masm.store(POINTER, Address::indexed(target, count, 0, 0), word);
    masm.branch(Condition::Ne, POINTER, count, 0, next);
    masm.mov(POINTER, M::FRAME, in_thread!(replacement.frame));
    masm.mov(POINTER, target, in_thread!(replacement.pc));
    masm.mov(Kind::Long, M::result(Kind::Long), in_thread!(replacement.result));
    masm.mov(Kind::Double, M::result(Kind::Double), in_thread!(replacement.result));
    masm.jump_to(target);
}

/// Takes a class id and the address above an instruction's counters in the scratch registers, and changes none.
fn note_class<M: MacroAssembler>(masm: &mut M) {
    let [class, counters] = M::SCRATCH;
    let counter = |number| Address::at(counters, profile::offset(number));
    for (known, count) in [(profile::FIRST_CLASS, None), (profile::SECOND_CLASS, Some(profile::SECOND_COUNT))] {
        let (same, different) = (masm.short_label(), masm.short_label());
        masm.branch(Condition::Eq, Kind::Int, class, counter(known), same);
        masm.branch_memory(Condition::Ne, Kind::Int, counter(known), 0, different);
        masm.store(Kind::Int, counter(known), class);
        masm.bind(same);
        count.inspect(|&count| masm.increment(counter(count), 1));
        masm.ret();
        masm.bind(different);
    }
    masm.increment(counter(profile::OTHERS_COUNT), 1);
    masm.ret();
}

fn compile_then_enter<M: MacroAssembler>(masm: &mut M) {
    let registers = M::ARGUMENTS.into_iter().chain(floating_arguments()).chain([M::METHOD]);
    let entry = M::SCRATCH[0];
    enter_saving(masm, registers.clone());
    masm.mov(POINTER, M::C_ARGUMENTS[0], M::THREAD);
    masm.mov(POINTER, M::C_ARGUMENTS[1], M::METHOD);
    masm.call(in_thread!(entries.compile));
    masm.mov(POINTER, entry, M::C_RESULTS[0]);
    leave_restoring(masm, registers);
    masm.jump_to(entry);
}

/// Takes a class id and the address of a [`ClassRecord`], or 0, in the scratch registers. Gives 1, 0 or
/// [`NO_VERDICT`] in the second, and changes no other.
fn find_verdict<M: MacroAssembler>(masm: &mut M) {
    let ([class, record], same, unknown) = (M::SCRATCH, masm.label(), masm.label());
    masm.branch(Condition::Eq, POINTER, record, 0, unknown);
    masm.branch(Condition::Eq, Kind::Int, class, in_record!(record, ClassRecord, id), same);
    masm.mov(POINTER, record, in_record!(record, ClassRecord, subtypes));
    search_map(masm, CLASS_ID_BITS.into(), unknown);
    masm.mov(Kind::Int, record, NO_VERDICT);
    masm.ret();
    masm.bind(same);
    masm.mov(Kind::Int, record, 1);
    masm.ret();
}

/// Likewise from a [`SelectorRecord`] to the address of the selected method's record, or 0.
fn find_method<M: MacroAssembler>(masm: &mut M) {
    let ([_, record], search, unknown) = (M::SCRATCH, masm.label(), masm.label());
    let sole_target = in_record!(record, SelectorRecord, sole_target);
    masm.branch(Condition::Eq, POINTER, record, 0, unknown);
    masm.branch_if_zero(POINTER, sole_target, search);
    masm.mov(POINTER, record, sole_target);
    masm.ret();
    masm.bind(search);
    masm.mov(POINTER, record, in_record!(record, SelectorRecord, targets));
    search_map(masm, METHOD_ENTRY_SHIFT, unknown);
    masm.mov(POINTER, record, 0);
    masm.ret();
}

/// Returns the shifted entry for the class in the first scratch register, from the map in the second.
/// If there is none, falls through to `missing`, which it binds.
fn search_map<M: MacroAssembler>(masm: &mut M, shift: i64, missing: Label) {
    let ([class, map], [index, entry, ..]) = (M::SCRATCH, M::ARGUMENTS);
    let found = masm.label();
    masm.branch(Condition::Eq, POINTER, map, 0, missing);
    masm.push_pair([index, entry]);
    masm.mov(POINTER, index, class);
    let probe = masm.here();
    masm.binary(BinaryOp::And, POINTER, index, index, in_record!(map, ClassMap, mask));
    masm.mov(POINTER, entry, Address::indexed(map, index, 3, offset_of!(ClassMap, entries) as i32));
    masm.binary(BinaryOp::Xor, POINTER, entry, entry, class);
    masm.branch(Condition::NoBits, Kind::Int, entry, ClassEntry::CLASS_MASK as i64, found);
    masm.binary(BinaryOp::Add, POINTER, index, index, 1);
    masm.branch(Condition::Ne, POINTER, entry, class, probe);
    masm.pop_pair([index, entry]);
    masm.jump(missing);
    masm.bind(found);
    masm.binary(BinaryOp::Ushr, POINTER, map, entry, shift);
    masm.pop_pair([index, entry]);
    masm.ret();
    masm.bind(missing);
}

fn enter_java<M: MacroAssembler>(masm: &mut M) {
    let slot = |number: usize| in_frame::<M>(frame::METHOD - SLOT_BYTES * number as i32);
    let (arguments_slot, float_mode) = (slot(1), slot(2).offset);
    let preserved = M::C_PRESERVED.iter().copied().zip((3..).map(slot));
    let frame_end = in_frame::<M>(-stack_bytes(3 + M::C_PRESERVED.len()));
    let arguments = M::SCRATCH[0];
    let argument = |register: Reg, number: usize| {
        let bank =
            if register.is_floating() { offset_of!(Arguments, floating) } else { offset_of!(Arguments, general) };
        Address::at(arguments, bank as i32 + SLOT_BYTES * number as i32)
    };
    masm.enter();
    masm.lea(M::STACK, frame_end);
    masm.store(POINTER, slot(0), frame::ENTRY_MARKER as i64);
    masm.store(POINTER, arguments_slot, M::C_ARGUMENTS[2]);
    preserved.clone().for_each(|(register, slot)| masm.store(POINTER, slot, register));
    masm.enter_float_mode(float_mode);
    masm.mov(POINTER, M::THREAD, M::C_ARGUMENTS[0]);
    masm.mov(POINTER, arguments, M::C_ARGUMENTS[2]);
    masm.mov(POINTER, M::METHOD, M::C_ARGUMENTS[1]);
    masm.mov(POINTER, M::HEAP, in_thread!(heap_base));

    let ([count, source, target, value, ..], copied) = (M::ARGUMENTS, masm.label());
    masm.mov(POINTER, count, in_record!(arguments, Arguments, stack_count));
    masm.branch(Condition::Eq, POINTER, count, 0, copied);
    masm.mov(POINTER, source, in_record!(arguments, Arguments, stack));
    masm.binary(BinaryOp::Shl, POINTER, value, count, 3);
    masm.mov(POINTER, target, M::STACK);
    masm.binary(BinaryOp::Sub, POINTER, target, target, value);
    masm.binary(BinaryOp::And, POINTER, target, target, -i64::from(stack_bytes(1)));
    masm.mov(POINTER, M::STACK, target);
    let next = masm.here();
    masm.binary(BinaryOp::Sub, POINTER, count, count, 1);
    masm.mov(POINTER, value, Address::indexed(source, count, 3, 0));
    masm.store(POINTER, Address::indexed(target, count, 3, 0), value);
    masm.branch(Condition::Ne, POINTER, count, 0, next);
    masm.bind(copied);

    for (number, register) in M::ARGUMENTS.into_iter().enumerate().chain(floating_arguments().enumerate()) {
        masm.mov(whole(register), register, argument(register, number));
    }
    masm.call_method();
    // An exception comes back here too, with only the frame pointer to go by.
    masm.lea(M::STACK, frame_end);
    masm.mov(POINTER, arguments, arguments_slot);
    for register in [M::result(Kind::Long), M::result(Kind::Double)] {
        masm.store(whole(register), argument(register, 0), register);
    }
    masm.leave_float_mode(float_mode);
    preserved.for_each(|(register, slot)| masm.mov(POINTER, register, slot));
    masm.leave();
    masm.ret();
}
