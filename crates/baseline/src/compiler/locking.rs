//! Uncontended locking, by the protocol of [`ThreadRecord::lock_stack`](vibe_contract::thread::ThreadRecord).

use vibe_classfile::Kind;
use vibe_contract::object::{Header, size_shift};
use vibe_contract::thread::LOCK_STACK_CAPACITY;
use vibe_contract::trap::Trap;
use vibe_masm::{Address, BinaryOp, Condition, Label, MacroAssembler, Reg};

use super::Compiler;
use crate::layout::{in_object, in_thread};

/// The entry of the lock stack that is `below` places under the first free one.
fn lock_stack<M: MacroAssembler>(depth: Reg, below: i32) -> Address {
    let shift = size_shift(Kind::Reference);
    Address::indexed(M::THREAD, depth, shift, in_thread!(lock_stack).offset - (below << shift))
}

impl<M: MacroAssembler> Compiler<'_, M> {
    pub(super) fn lock(&mut self, object: Reg) {
        let (depth, header) = (self.allocate(Kind::Int), self.allocate(Kind::Long));
        let (slow, owned) = (self.slow_path(Trap::MonitorEnter { object: object.into() }), self.masm.short_label());
        self.masm.mov(Kind::Int, depth, in_thread!(lock_depth));
        self.masm.branch(Condition::AboveOrEqual, Kind::Int, depth, LOCK_STACK_CAPACITY as i64, slow.entry);
        self.masm.branch(Condition::Eq, Kind::Reference, object, lock_stack::<M>(depth, 1), owned);
        self.flip_lock_bit(object, header, false, slow.entry);
        self.masm.bind(owned);
        self.masm.store(Kind::Reference, lock_stack::<M>(depth, 0), object);
        self.set_lock_depth(depth, 1);
        self.masm.bind(slow.resume);
    }

    pub(super) fn unlock(&mut self, object: Reg) {
        let (depth, header) = (self.allocate(Kind::Int), self.allocate(Kind::Long));
        let (slow, released) = (self.slow_path(Trap::MonitorExit { object: object.into() }), self.masm.short_label());
        self.masm.mov(Kind::Int, depth, in_thread!(lock_depth));
        self.masm.branch(Condition::Ne, Kind::Reference, object, lock_stack::<M>(depth, 1), slow.entry);
        self.masm.branch(Condition::Eq, Kind::Reference, object, lock_stack::<M>(depth, 2), released);
        self.flip_lock_bit(object, header, true, slow.entry);
        self.masm.bind(released);
        self.set_lock_depth(depth, -1);
        self.masm.bind(slow.resume);
    }

    fn flip_lock_bit(&mut self, object: Reg, header: Reg, is_locked: bool, failed: Label) {
        let [address, flipped] = M::SCRATCH;
        self.masm.lea(address, in_object::<M>(object, 0));
        self.masm.mov(Kind::Long, header, Address::at(address, 0));
        self.masm.binary(BinaryOp::Xor, Kind::Long, flipped, header, Header::LOCKED as i64);
        let unlocked = if is_locked { flipped } else { header };
        self.masm.branch(Condition::AnyBits, Kind::Int, unlocked, (Header::LOCKED | Header::INFLATED) as i64, failed);
        self.masm.compare_and_swap(Kind::Long, flipped, address, header, flipped);
        self.masm.branch(Condition::Ne, Kind::Long, flipped, header, failed);
    }

    fn set_lock_depth(&mut self, depth: Reg, change: i64) {
        self.masm.binary(BinaryOp::Add, Kind::Int, depth, depth, change);
        self.masm.store(Kind::Int, in_thread!(lock_depth), depth);
    }
}
