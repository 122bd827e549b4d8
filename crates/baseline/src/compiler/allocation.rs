//! New objects and arrays, cut from the thread's buffer, which is already zeroed.

use vibe_classfile::Kind;
use vibe_contract::class::ClassId;
use vibe_contract::object::{ARRAY_LENGTH_OFFSET, Header};
use vibe_contract::site::{ArrayType, Site};
use vibe_contract::trap::Trap;
use vibe_masm::{BinaryOp, Condition, Fence, Label, MacroAssembler, POINTER, Reg};

use super::Compiler;
use crate::layout::in_object;
use crate::sequences::{UPPER_HEADER_OFFSET, array_words, bump};

impl<M: MacroAssembler> Compiler<'_, M> {
    pub(super) fn new_instance(&mut self, index: u16) {
        let (site, object) = (self.recorder.place(Site::Instance { index }), self.allocate(Kind::Reference));
        let [word, size] = M::SCRATCH;
        self.load_site(site, word, true);
        let slow = self.slow_path(Trap::New { site, result: object.into() });
        self.masm.branch(Condition::Eq, POINTER, word, 0, slow.entry);
        self.masm.convert(Kind::Long, Kind::Int, size, word);
        bump(&mut self.masm, object, size, size.into(), slow.entry);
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
        array_words(&mut self.masm, size, length, element);
        bump(&mut self.masm, object, size, size.into(), slow.entry);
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

    /// No thread that comes by the reference, even in a race, may miss the header.
    fn finish_object(&mut self, object: Reg, allocated: Label) {
        self.masm.bind(allocated);
        self.masm.fence(Fence::StoreStore);
        self.push_object(object);
    }
}
