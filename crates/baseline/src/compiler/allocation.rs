//! New objects and arrays, cut from the thread's buffer, which is already zeroed.

use vibe_classfile::Kind;
use vibe_contract::class::ClassId;
use vibe_contract::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, Header, WORD_SHIFT, size_shift};
use vibe_contract::site::{ArrayType, Site};
use vibe_contract::trap::Trap;
use vibe_masm::{BinaryOp, Condition, Fence, Label, MacroAssembler, POINTER, Reg};

use super::Compiler;
use super::types::UPPER_HEADER_OFFSET;
use crate::layout::{in_object, in_thread};

impl<M: MacroAssembler> Compiler<'_, M> {
    pub(super) fn new_instance(&mut self, index: u16) {
        let (site, object) = (self.recorder.place(Site::Instance { index }), self.allocate(Kind::Reference));
        let [word, size] = M::SCRATCH;
        self.load_site(site, word, true);
        let slow = self.slow_path(Trap::New { site, result: object.into() });
        self.masm.branch(Condition::Eq, POINTER, word, 0, slow.entry);
        self.masm.convert(Kind::Long, Kind::Int, size, word);
        self.bump(object, size, slow.entry);
        self.masm.binary(BinaryOp::Ushr, Kind::Long, word, word, 32);
        self.masm.store(Kind::Int, in_object::<M>(object, UPPER_HEADER_OFFSET), word);
        self.finish_object(object, slow.resume);
    }

    pub(super) fn new_array(&mut self, array: ArrayType) {
        let (length, object) = (self.pop_register(Kind::Int), self.allocate(Kind::Reference));
        let [header, size] = M::SCRATCH;
        let slow = self.slow_path(Trap::NewArray { array, length: length.into(), result: object.into() });
        let element = match array {
            ArrayType::Primitive(kind) => {
                self.masm.mov(Kind::Long, header, Header::new(ClassId::array_of(kind)).0 as i64);
                kind
            }
            ArrayType::References(site) => {
                self.load_site(site, header, true);
                self.masm.branch(Condition::Eq, POINTER, header, 0, slow.entry);
                Kind::Reference
            }
        };
        // Read as unsigned, a negative length asks for 2 GB or more, which no buffer has.
        let rounded_overhead = (ARRAY_DATA_OFFSET as i64 + (1 << WORD_SHIFT) - 1) >> size_shift(element);
        self.masm.convert(Kind::Long, Kind::Int, size, length);
        self.masm.binary(BinaryOp::Add, Kind::Long, size, size, rounded_overhead);
        self.masm.binary(BinaryOp::Ushr, Kind::Long, size, size, i64::from(WORD_SHIFT - size_shift(element)));
        self.bump(object, size, slow.entry);
        self.masm.store(Kind::Long, in_object::<M>(object, 0), header);
        self.masm.store(Kind::Int, in_object::<M>(object, ARRAY_LENGTH_OFFSET), length);
        self.finish_object(object, slow.resume);
    }

    pub(super) fn new_multi_array(&mut self, index: u16, dimensions: u8) {
        self.spill_all();
        (0..dimensions.max(1)).for_each(|_| _ = self.pop(Kind::Int));
        let (lengths, object) = (self.frame.offset(self.frame.home(self.stack.len())), self.allocate(Kind::Reference));
        self.trap(Trap::NewMultiArray { index, dimensions, lengths, result: object.into() });
        let done = self.masm.label();
        self.finish_object(object, done);
    }

    /// Takes `words` from the buffer, destroying that register.
    fn bump(&mut self, object: Reg, words: Reg, full: Label) {
        self.masm.mov(POINTER, object, in_thread!(tlab.cursor));
        self.masm.binary(BinaryOp::Add, POINTER, words, words, object);
        self.masm.branch(Condition::Above, POINTER, words, in_thread!(tlab.limit), full);
        self.masm.store(POINTER, in_thread!(tlab.cursor), words);
    }

    /// No thread that comes by the reference, even in a race, may miss the header.
    fn finish_object(&mut self, object: Reg, allocated: Label) {
        self.masm.bind(allocated);
        self.masm.fence(Fence::StoreStore);
        self.push_object(object);
    }
}
