//! Array elements and lengths.

use vibe_classfile::Kind;
use vibe_contract::class::ClassId;
use vibe_contract::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, size_shift};
use vibe_contract::trap::Trap;
use vibe_masm::{Address, BinaryOp, Condition, MacroAssembler, Operand, Reg};

use super::Compiler;
use crate::layout::in_object;
use crate::sequences::load_class;

impl<M: MacroAssembler> Compiler<'_, M> {
    pub(super) fn array_length(&mut self) {
        let array = self.pop_non_null();
        let length = self.allocate_over(Kind::Int, array);
        self.masm.mov(Kind::Int, length, in_object::<M>(array, ARRAY_LENGTH_OFFSET));
        self.push_register(Kind::Int, length);
    }

    pub(super) fn array_load(&mut self, kind: Kind) {
        let (array, index) = self.pop_checked_element();
        let result = self.allocate_over(kind, index);
        let element = self.element_address(kind, array, index);
        self.masm.mov(kind, result, element);
        self.push_register(kind, result);
    }

    pub(super) fn array_store(&mut self, kind: Kind) {
        let value = self.pop(kind);
        let mut source = self.load_unless_constant(value);
        let (array, index) = self.pop_checked_element();
        match (kind, source) {
            (Kind::Reference, Operand::Register(register)) => self.check_store(array, value, register),
            (Kind::Byte, Operand::Immediate(0 | 1)) => {}
            (Kind::Byte, _) => source = self.mask_if_boolean(array, source).into(),
            _ => {}
        }
        let element = self.element_address(kind, array, index);
        self.masm.store(kind, element, source);
        if kind == Kind::Reference && !value.is_null() {
            self.mark_card(element);
        }
    }

    /// Pops an array and an index within its bounds.
    fn pop_checked_element(&mut self) -> (Reg, Reg) {
        let (index, array) = (self.pop_register(Kind::Int), self.pop_non_null());
        let outside = self.throwing_path(Trap::ArrayIndex { array: array.into(), index: index.into() });
        // Compared as unsigned, a negative index is out of bounds too.
        self.masm.branch(
            Condition::AboveOrEqual,
            Kind::Int,
            index,
            in_object::<M>(array, ARRAY_LENGTH_OFFSET),
            outside,
        );
        (array, index)
    }

    /// Takes the first scratch register.
    pub(super) fn element_address(&mut self, kind: Kind, array: Reg, index: Reg) -> Address {
        self.masm.lea(M::SCRATCH[0], in_object::<M>(array, 0));
        Address::indexed(M::SCRATCH[0], index, size_shift(kind), ARRAY_DATA_OFFSET as i32)
    }

    /// `bastore` serves two types of array, and a `boolean` keeps only its lowest bit.
    fn mask_if_boolean(&mut self, array: Reg, source: Operand) -> Reg {
        let ([class, value], done) = (M::SCRATCH, self.masm.short_label());
        self.masm.mov(Kind::Int, value, source);
        load_class(&mut self.masm, class, array);
        self.masm.branch(Condition::Ne, Kind::Int, class, i64::from(ClassId::array_of(Kind::Boolean).0), done);
        self.masm.binary(BinaryOp::And, Kind::Int, value, value, 1);
        self.masm.bind(done);
        value
    }
}
