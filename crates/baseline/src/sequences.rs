//! What the code of both tiers does with headers, allocation buffers and locks.

use vibe_classfile::Kind;
use vibe_contract::object::{ARRAY_DATA_OFFSET, Header, WORD_SHIFT, size_shift};
use vibe_contract::space::CLASS_TABLE_OFFSET;
use vibe_contract::thread::LOCK_STACK_CAPACITY;
use vibe_masm::{Address, BinaryOp, Condition, Label, MacroAssembler, Operand, POINTER, Reg};

use crate::layout::{in_object, in_thread};

/// The class id is all in the upper half of the header.
pub const UPPER_HEADER_OFFSET: usize = 4;

#[inline]
pub fn load_class<M: MacroAssembler>(masm: &mut M, dst: Reg, object: Reg) {
    masm.mov(Kind::Int, dst, in_object::<M>(object, UPPER_HEADER_OFFSET));
    masm.binary(BinaryOp::Ushr, Kind::Int, dst, dst, i64::from(Header::CLASS_SHIFT - 32));
}

pub fn load_class_record<M: MacroAssembler>(masm: &mut M, dst: Reg, class: Reg) {
    masm.mov(POINTER, dst, Address::indexed(M::HEAP, class, 3, CLASS_TABLE_OFFSET as i32));
}

/// Read as unsigned, a negative length asks for 2 GB or more, which no buffer has.
pub fn array_words<M: MacroAssembler>(masm: &mut M, dst: Reg, length: Reg, element: Kind) -> Reg {
    let rounded_overhead = (ARRAY_DATA_OFFSET as i64 + (1 << WORD_SHIFT) - 1) >> size_shift(element);
    masm.convert(Kind::Long, Kind::Int, dst, length);
    masm.binary(BinaryOp::Add, Kind::Long, dst, dst, rounded_overhead);
    masm.binary(BinaryOp::Ushr, Kind::Long, dst, dst, i64::from(WORD_SHIFT - size_shift(element)));
    dst
}

/// Takes `words` from the thread's buffer, which is already zeroed. They may be in `spare`.
pub fn bump<M: MacroAssembler>(masm: &mut M, object: Reg, spare: Reg, words: Operand, full: Label) {
    masm.mov(POINTER, object, in_thread!(tlab.cursor));
    masm.binary(BinaryOp::Add, POINTER, spare, object, words);
    masm.branch(Condition::Above, POINTER, spare, in_thread!(tlab.limit), full);
    masm.store(POINTER, in_thread!(tlab.cursor), spare);
}

/// The entry of the lock stack that is `below` places under the first free one.
fn lock_stack<M: MacroAssembler>(depth: Reg, below: i32) -> Address {
    let shift = size_shift(Kind::Reference);
    Address::indexed(M::THREAD, depth, shift, in_thread!(lock_stack).offset - (below << shift))
}

/// Uncontended locking, by the protocol of [`ThreadRecord::lock_stack`](vibe_contract::thread::ThreadRecord).
pub fn lock<M: MacroAssembler>(masm: &mut M, object: Reg, [depth, others @ ..]: [Reg; 4], slow: Label) {
    let owned = masm.short_label();
    masm.mov(Kind::Int, depth, in_thread!(lock_depth));
    masm.branch(Condition::AboveOrEqual, Kind::Int, depth, LOCK_STACK_CAPACITY as i64, slow);
    masm.branch(Condition::Eq, Kind::Reference, object, lock_stack::<M>(depth, 1), owned);
    flip_lock_bit(masm, object, others, false, slow);
    masm.bind(owned);
    masm.store(Kind::Reference, lock_stack::<M>(depth, 0), object);
    set_lock_depth(masm, depth, 1);
}

pub fn unlock<M: MacroAssembler>(masm: &mut M, object: Reg, [depth, others @ ..]: [Reg; 4], slow: Label) {
    let released = masm.short_label();
    masm.mov(Kind::Int, depth, in_thread!(lock_depth));
    masm.branch(Condition::Ne, Kind::Reference, object, lock_stack::<M>(depth, 1), slow);
    masm.branch(Condition::Eq, Kind::Reference, object, lock_stack::<M>(depth, 2), released);
    flip_lock_bit(masm, object, others, true, slow);
    masm.bind(released);
    set_lock_depth(masm, depth, -1);
}

fn flip_lock_bit<M: MacroAssembler>(
    masm: &mut M,
    object: Reg,
    [header, address, flipped]: [Reg; 3],
    is_locked: bool,
    failed: Label,
) {
    masm.lea(address, in_object::<M>(object, 0));
    masm.mov(Kind::Long, header, Address::at(address, 0));
    masm.binary(BinaryOp::Xor, Kind::Long, flipped, header, Header::LOCKED as i64);
    let unlocked = if is_locked { flipped } else { header };
    masm.branch(Condition::AnyBits, Kind::Int, unlocked, (Header::LOCKED | Header::INFLATED) as i64, failed);
    masm.compare_and_swap(Kind::Long, flipped, address, header, flipped);
    masm.branch(Condition::Ne, Kind::Long, flipped, header, failed);
}

fn set_lock_depth<M: MacroAssembler>(masm: &mut M, depth: Reg, change: i64) {
    masm.binary(BinaryOp::Add, Kind::Int, depth, depth, change);
    masm.store(Kind::Int, in_thread!(lock_depth), depth);
}
