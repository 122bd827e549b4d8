//! Constants, fields, and the write barrier.

use vibe_classfile::{AccessFlags, Constant, Kind, MemberRef, descriptor};
use vibe_contract::object::WORD_SHIFT;
use vibe_contract::site::{Site, VOLATILE_BIT};
use vibe_contract::space::{CARD_SHIFT, CARD_TABLE_OFFSET, DIRTY_CARD};
use vibe_contract::trap::Trap;
use vibe_masm::{Address, BinaryOp, Condition, Label, MacroAssembler, Operand, Ordering, POINTER, Reg};

use super::Compiler;
use super::slow::Attempt;
use super::stack::Value;

#[derive(Clone, Copy)]
enum Transfer {
    Load(Reg),
    Store(Operand),
}

/// The access to make out of line if linking finds a field of another class to be volatile.
#[derive(Clone, Copy)]
pub struct VolatileAccess {
    kind: Kind,
    transfer: Transfer,
    object: Option<Reg>,
    /// Where to go if the object is null, unless it cannot be.
    null: Option<Label>,
    done: Label,
}

/// The address of a field whose site's word is in the first scratch register.
fn field_address<M: MacroAssembler>(object: Option<Reg>) -> Address {
    object.map_or(Address::at(M::SCRATCH[0], 0), |object| Address::indexed(M::SCRATCH[0], object, WORD_SHIFT, 0))
}

impl<'a, M: MacroAssembler> Compiler<'a, M> {
    pub(super) fn load_constant(&mut self, index: u16) {
        let (kind, is_non_null) = match self.class.constant(index) {
            Constant::Integer(value) => return self.push_constant(Kind::Int, value.into()),
            Constant::Long(value) => return self.push_constant(Kind::Long, value),
            Constant::Float(value) => return self.push_constant(Kind::Float, value.to_bits().into()),
            Constant::Double(value) => return self.push_constant(Kind::Double, value.to_bits() as i64),
            Constant::String(_) | Constant::Class(_) | Constant::MethodType(_) | Constant::MethodHandle { .. } => {
                (Kind::Reference, true)
            }
            Constant::Dynamic(constant) => (descriptor::kind(constant.descriptor).unwrap_or(Kind::Reference), false),
            _ => return self.reject(),
        };
        let result = self.load_cell(Site::Constant { index }, kind);
        if is_non_null { self.push_object(result) } else { self.push_register(kind, result) }
    }

    /// The value in the cell that a site points to.
    pub(super) fn load_cell(&mut self, site: Site, kind: Kind) -> Reg {
        let (site, result, cell) = (self.recorder.place(site), self.allocate(kind), M::SCRATCH[0]);
        self.resolve(site, cell, true);
        self.masm.mov(kind, result, Address::at(cell, 0));
        result
    }

    #[inline]
    fn field_ref(&mut self, index: u16) -> Option<(MemberRef<'a>, Kind)> {
        if let Constant::Field(field) = self.class.constant(index)
            && let Some(kind) = descriptor::kind(field.descriptor)
        {
            return Some((field, kind));
        }
        self.reject();
        None
    }

    /// `None` unless this class declares the field.
    fn is_volatile(&self, field: &MemberRef) -> Option<bool> {
        (field.class_index == self.class.this_class_index()).then_some(())?;
        let declared = self.class.field(self.class.find_field(field.name, field.descriptor)?);
        Some(declared.flags().contains(AccessFlags::VOLATILE))
    }

    #[inline]
    fn pop_holder(&mut self, is_static: bool) -> Option<(Value, Reg)> {
        let object = (!is_static).then(|| self.pop(Kind::Reference))?;
        Some((object, self.load(object)))
    }

    pub(super) fn get_field(&mut self, index: u16, is_static: bool) {
        let Some((field, kind)) = self.field_ref(index) else { return };
        let is_volatile = if M::WEAKLY_ORDERED { self.is_volatile(&field) } else { Some(false) };
        let holder = self.pop_holder(is_static);
        let result = match holder {
            Some((_, object)) => self.allocate_over(kind, object),
            None => self.allocate(kind),
        };
        self.access_field(index, kind, holder, Transfer::Load(result), is_volatile);
        self.push_register(kind, result);
    }

    pub(super) fn put_field(&mut self, index: u16, is_static: bool) {
        let Some((field, kind)) = self.field_ref(index) else { return };
        if kind == Kind::Boolean {
            self.narrow(kind);
        }
        let value = self.pop(kind);
        let (source, holder) = (self.load_unless_constant(value), self.pop_holder(is_static));
        self.access_field(index, kind, holder, Transfer::Store(source), self.is_volatile(&field));
        if kind == Kind::Reference && !value.is_null() {
            self.mark_card(field_address::<M>(holder.map(|(_, object)| object)));
        }
    }

    fn access_field(
        &mut self,
        index: u16,
        kind: Kind,
        holder: Option<(Value, Reg)>,
        transfer: Transfer,
        is_volatile: Option<bool>,
    ) {
        let (word, object) = (M::SCRATCH[0], holder.map(|(_, object)| object));
        let (is_static, is_write) = (holder.is_none(), matches!(transfer, Transfer::Store(_)));
        let site =
            self.recorder.place(Site::Field { index, is_static, is_write, flag_volatile: is_volatile.is_none() });
        if let Some(is_volatile) = is_volatile {
            self.resolve(site, word, is_static);
            if let Some((value, object)) = holder {
                self.check_null(value, object);
            }
            return self.transfer(kind, transfer, object, is_volatile);
        }
        const _: () = assert!((VOLATILE_BIT as i64) < 0);
        let needs_check = holder.filter(|&(value, _)| !self.is_non_null(value));
        let (null, done) = (needs_check.map(|_| self.throwing_path(Trap::NullPointer)), self.masm.label());
        self.load_site(site, word, is_static);
        let attempt = Attempt::Volatile(VolatileAccess { kind, transfer, object, null, done });
        let slow = self.slow_path_after(attempt, Trap::Resolve { site, result: word.into() });
        self.masm.branch(Condition::Le, POINTER, word, 0, slow.entry);
        self.masm.bind(slow.resume);
        if let Some(((value, object), null)) = needs_check.zip(null) {
            self.masm.branch(Condition::Eq, Kind::Reference, object, 0, null);
            self.learn_non_null(value);
        }
        self.transfer(kind, transfer, object, false);
        self.masm.bind(done);
    }

    /// Entered with a word that is zero or has the volatile bit.
    pub(super) fn volatile_path(&mut self, access: VolatileAccess, resume: Label, trap: impl FnOnce(&mut Self)) {
        let (word, volatile) = (M::SCRATCH[0], self.masm.short_label());
        self.masm.branch(Condition::Ne, POINTER, word, 0, volatile);
        trap(self);
        self.masm.branch(Condition::Gt, POINTER, word, 0, resume);
        self.masm.bind(volatile);
        self.masm.binary(BinaryOp::And, POINTER, word, word, !VOLATILE_BIT as i64);
        if let Some((object, null)) = access.object.zip(access.null) {
            self.masm.branch(Condition::Eq, Kind::Reference, object, 0, null);
        }
        self.transfer(access.kind, access.transfer, access.object, true);
        self.masm.jump(access.done);
    }

    #[inline]
    fn transfer(&mut self, kind: Kind, transfer: Transfer, object: Option<Reg>, is_volatile: bool) {
        let address = field_address::<M>(object);
        match transfer {
            Transfer::Load(dst) if is_volatile => self.masm.load_acquire(kind, dst, address),
            Transfer::Load(dst) => self.masm.mov(kind, dst, address),
            Transfer::Store(value) if is_volatile => self.masm.store_ordered(Ordering::Volatile, kind, address, value),
            Transfer::Store(value) => self.masm.store(kind, address, value),
        }
    }

    /// The write barrier, for a reference just stored at `address`.
    pub(super) fn mark_card(&mut self, address: Address) {
        let card = M::SCRATCH[0];
        if address.index.is_some() || (address.base, address.offset) != (card, 0) {
            self.masm.lea(card, address);
        }
        self.masm.binary(BinaryOp::Sub, POINTER, card, card, M::HEAP);
        self.masm.binary(BinaryOp::Ushr, POINTER, card, card, i64::from(CARD_SHIFT));
        self.masm.store(
            Kind::Byte,
            Address::indexed(M::HEAP, card, 0, CARD_TABLE_OFFSET as i32),
            i64::from(DIRTY_CARD),
        );
    }
}
