//! Headers, class maps, allocation and locks.

use std::mem::offset_of;

use vibe_baseline::layout::{in_object, in_record, in_thread};
use vibe_baseline::sequences;
use vibe_baseline::{METHOD_ENTRY_SHIFT, NO_VERDICT};
use vibe_classfile::Kind;
use vibe_contract::class::{ClassEntry, ClassMap, ClassRecord};
use vibe_contract::method::SelectorRecord;
use vibe_contract::object::{ARRAY_LENGTH_OFFSET, CLASS_ID_BITS, array_words};
use vibe_masm::{Address, BinaryOp, Condition, Fence, Label, MacroAssembler, POINTER, Reg};

use super::Generator;
use super::points::Attempt;
use crate::Relocation;
use crate::ir::{Op, Value};
use crate::metadata::Request;
use crate::oracle::ClassKey;

/// How far ahead of a new object to ask for memory that later ones will take.
const PREFETCH_BYTES: usize = 256;

/// A class that is not in the first entry of a map where it could be.
#[derive(Clone, Copy)]
pub struct Search {
    is_for_method: bool,
    class_id: Reg,
    /// The class or selector whose map it is: in a register, or a constant.
    owner: Result<Reg, Value>,
    result: Reg,
}

impl<M: MacroAssembler> Generator<'_, '_, M> {
    pub(super) fn inspect_object(&mut self, value: Value) {
        match self.function[value].op {
            Op::ClassOf => self.map(value, |masm, _, _, dst, object| sequences::load_class(masm, dst, object)),
            Op::Length => self.map(value, |masm, kind, _, dst, array| {
                masm.mov(kind, dst, in_object::<M>(array, ARRAY_LENGTH_OFFSET))
            }),
            Op::RecordOf => self.map(value, |masm, _, _, dst, id| sequences::load_class_record(masm, dst, id)),
            Op::MirrorOf => self.map(value, |masm, kind, _, dst, id| {
                sequences::load_class_record(masm, dst, id);
                masm.mov(kind, dst, in_record!(dst, ClassRecord, mirror));
            }),
            _ => {
                let dst = self.result(value);
                self.masm.mov(POINTER, dst, M::THREAD);
            }
        }
    }

    /// Tries in line the first entry of a class's or a selector's map.
    pub(super) fn look_up(&mut self, value: Value) {
        let (instruction, is_for_method) = (&self.function[value], self.function[value].op == Op::FindMethod);
        let [first, second] = self.operands_of(value);
        let (owner, class_id) = if is_for_method { (first, second) } else { (second, first) };
        self.pin(&instruction.operands);
        let class_id = self.register(class_id);
        let owner = if self.function[owner].op.is_constant() { Err(owner) } else { Ok(self.register(owner)) };
        let receiver = instruction.operands.get(2).map(|&receiver| self.register(receiver));
        let (result, map) = (self.reserve_result(value), self.temporary());
        let request = match receiver {
            Some(receiver) => Request::FindMethod { receiver: receiver.into(), result: result.into() },
            None => Request::IsSubtype { class_id: class_id.into(), result: result.into() },
        };
        let [missed, done] = self.slow_path(
            Attempt::Search(Search { is_for_method, class_id, owner, result }),
            request,
            instruction.state,
        );
        let (cell, shift) = match is_for_method {
            true => (offset_of!(SelectorRecord, targets), METHOD_ENTRY_SHIFT),
            false => (offset_of!(ClassRecord, subtypes), CLASS_ID_BITS.into()),
        };
        let owner = owner.unwrap_or_else(|constant| {
            self.materialize(constant, map);
            map
        });
        self.masm.mov(POINTER, map, Address::at(owner, cell as i32));
        self.masm.binary(BinaryOp::And, Kind::Int, result, class_id, in_record!(map, ClassMap, mask));
        self.masm.mov(POINTER, result, Address::indexed(map, result, 3, offset_of!(ClassMap, entries) as i32));
        self.masm.binary(BinaryOp::Xor, POINTER, result, result, class_id);
        self.masm.branch(Condition::AnyBits, Kind::Int, result, ClassEntry::CLASS_MASK as i64, missed);
        self.masm.binary(BinaryOp::Ushr, POINTER, result, result, shift);
        self.masm.bind(done);
        self.assign(value, result);
    }

    /// Asks the baseline's stub, and goes to `found` if that knows. Otherwise the result has the map's owner.
    pub(super) fn search_further(&mut self, Search { is_for_method, class_id, owner, result }: Search, found: Label) {
        let (answer, unknown) = (M::TEMPORARIES[0], self.masm.short_label());
        match owner {
            Ok(owner) => self.masm.mov(POINTER, result, owner),
            Err(constant) => self.materialize(constant, result),
        }
        self.masm.push_pair(M::SCRATCH);
        self.masm.push_pair([class_id, result]);
        self.masm.pop_pair(M::SCRATCH);
        let (stub, kind, none) = match is_for_method {
            true => (in_thread!(entries.stubs.find_method), POINTER, 0),
            false => (in_thread!(entries.stubs.find_class_entry), Kind::Int, NO_VERDICT),
        };
        self.masm.call(stub);
        self.masm.mov(kind, answer, M::SCRATCH[1]);
        self.masm.pop_pair(M::SCRATCH);
        self.masm.branch(Condition::Eq, kind, answer, none, unknown);
        self.masm.mov(kind, result, answer);
        self.masm.jump(found);
        self.masm.bind(unknown);
    }

    fn write_header(&mut self, object: Reg, class: ClassKey, spare: Reg) {
        self.holes.push((self.masm.load_hole(Kind::Int, spare), Relocation::UpperHeader(class)));
        self.masm.store(Kind::Int, in_object::<M>(object, sequences::UPPER_HEADER_OFFSET), spare);
        self.masm.prefetch_write(in_object::<M>(object, PREFETCH_BYTES));
    }

    /// No thread that comes by the reference, even in a race, may miss the header.
    fn finish_object(&mut self, value: Value, object: Reg, allocated: Label) {
        self.masm.bind(allocated);
        self.masm.fence(Fence::StoreStore);
        self.assign(value, object);
    }

    pub(super) fn new_instance(&mut self, value: Value, class: ClassKey) {
        let (info, object, end) = (self.vm.class(class), self.reserve_result(value), self.temporary());
        let [slow, done] =
            self.slow_path(Attempt::Nothing, Request::New { class, result: object.into() }, self.function[value].state);
        if info.has_finalizer {
            self.masm.jump(slow);
        } else {
            sequences::bump(&mut self.masm, object, end, i64::from(info.instance_words).into(), slow);
            self.write_header(object, class, end);
        }
        self.finish_object(value, object, done);
        self.newest = Some(value);
    }

    pub(super) fn new_array(&mut self, value: Value, class: ClassKey, element: Kind) {
        let length = self.function.operand(value, 0);
        let constant = self.function.constant(length).and_then(|length| u16::try_from(length).ok());
        let (length, object, end) = (self.register(length), self.reserve_result(value), self.temporary());
        let request = Request::NewArray { class, length: length.into(), result: object.into() };
        let [slow, done] = self.slow_path(Attempt::Nothing, request, self.function[value].state);
        let words = match constant {
            Some(length) => (array_words(element, length.into()) as i64).into(),
            None => sequences::array_words(&mut self.masm, end, length, element).into(),
        };
        sequences::bump(&mut self.masm, object, end, words, slow);
        self.write_header(object, class, end);
        self.masm.store(Kind::Int, in_object::<M>(object, ARRAY_LENGTH_OFFSET), length);
        self.finish_object(value, object, done);
    }

    /// For the objects that only the runtime makes.
    pub(super) fn ask_for_object(&mut self, value: Value) {
        let instruction = &self.function[value];
        self.pin(&instruction.operands);
        let operands = [0, 1].map(|index| {
            instruction.operands.get(index).map_or(M::ARGUMENTS[0], |&operand| self.register(operand)).into()
        });
        let object = self.reserve_result(value);
        let request = match instruction.op {
            Op::NewMultiArray(class) => Request::NewMultiArray { class, lengths: operands[0], result: object.into() },
            Op::Exception(fault) => Request::Exception { fault, operands, result: object.into() },
            op => unreachable!("{op:?} makes no object"),
        };
        let (point, done) = (self.point(request, instruction.state), self.masm.label());
        self.trap(point);
        self.finish_object(value, object, done);
    }

    pub(super) fn lock_or_unlock(&mut self, value: Value) {
        let instruction = &self.function[value];
        let (object, temporaries) = (self.register(instruction.operands[0]), [(); 4].map(|()| self.temporary()));
        let is_lock = instruction.op == Op::Lock;
        let request =
            if is_lock { Request::Lock { object: object.into() } } else { Request::Unlock { object: object.into() } };
        let [slow, done] = self.slow_path(Attempt::Nothing, request, instruction.state);
        (if is_lock { sequences::lock } else { sequences::unlock })(&mut self.masm, object, temporaries, slow);
        self.masm.bind(done);
    }
}
