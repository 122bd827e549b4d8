//! The rule for each instruction (JVMS 4.10.1.9), but for those that use a field or method.

use vibe_classfile::bytecode::{Instruction, Switch, mnemonic};
use vibe_classfile::{Constant, Kind, version};

use crate::method::Verifier;
use crate::report::{Origin, Reason};
use crate::types::{Reference, Type};
use crate::{Fault, Verified};

const WIDE: u8 = 196;

impl Verifier<'_> {
    #[inline(always)]
    pub fn check_instruction(&mut self, instruction: Instruction) -> Verified {
        use Instruction as I;
        match instruction {
            I::Nop => Ok(()),
            I::Null => self.push_slot(Type::Null),
            I::Int(_) => self.push_slot(Type::Int),
            I::Long(_) => self.push(Type::Long),
            I::Float(_) => self.push(Type::Float),
            I::Double(_) => self.push(Type::Double),
            I::Ldc(index) => self.load_constant(index, false),
            I::Ldc2(index) => self.load_constant(index, true),
            I::Load(kind, local) => self.push(self.load(kind, local)?),
            I::Store(kind, local) => self.store(kind, local),
            I::Increment { local, .. } => self.load(Kind::Int, local).map(drop),
            I::ArrayLoad(kind) => self.pop_element(kind).and_then(|element| self.push(element)),
            I::ArrayStore(kind) => {
                self.pop(if kind == Kind::Reference { Reference::OBJECT.into() } else { Type::primitive(kind) })?;
                self.pop_element(kind).map(drop)
            }
            I::Pop => self.pop_slots(1).map(drop),
            I::Pop2 => self.pop_slots(2).map(drop),
            I::Dup { count, skip } => self.duplicate(count.into(), skip.into()),
            I::Swap => {
                let ([top, _], [below, _]) = (self.pop_slots(1)?, self.pop_slots(1)?);
                self.push_slots(&[top, below])
            }
            I::Binary(operator, kind) => {
                self.compute(&[if operator.is_shift() { Kind::Int } else { kind }, kind], kind)
            }
            I::Negate(kind) => self.compute(&[kind], kind),
            I::Convert { from, to } => self.compute(&[from], to),
            I::Compare { kind, .. } => self.compute(&[kind, kind], Kind::Int),
            I::If { kind, target, .. } => self.pop_kind(kind).and_then(|_| self.check_branch(target)),
            I::IfCompare { kind, target, .. } => {
                self.pop_kind(kind)?;
                self.pop_kind(kind)?;
                self.check_branch(target)
            }
            I::Goto { target } => self.check_branch(target),
            I::Jsr { .. } | I::Ret(_) if self.opcode() == WIDE => Err(self.bad_code("Bad wide instruction")),
            I::Jsr { .. } | I::Ret(_) => Err(self.bad_code(format_args!("Bad instruction: {:02x}", self.opcode()))),
            I::Switch(switch) => self.switch(switch),
            I::Return(Some(kind)) => self.return_value(kind),
            I::Return(None) => self.return_void(),
            I::GetStatic(index) => self.static_field(index).and_then(|value| self.push(value)),
            I::PutStatic(index) => self.static_field(index).and_then(|value| self.pop(value)).map(drop),
            I::GetField(index) => self.get_field(index),
            I::PutField(index) => self.put_field(index),
            I::Invoke(kind, index) => self.invoke(kind, index),
            I::New(index) => self.new_object(index),
            I::NewArray(kind) => self.pop(Type::Int).and_then(|_| self.push(Reference::primitive_array(kind))),
            I::NewReferenceArray(index) => self.new_reference_array(index),
            I::NewMultiArray { class, dimensions } => self.new_multi_array(class, dimensions),
            I::ArrayLength => match self.pop_reference()? {
                Type::Null | Type::Reference(Reference { dimensions: 1.., .. }) => self.push_slot(Type::Int),
                _ => Err(self.bad_operand(None)),
            },
            I::Throw => self.pop(Reference::THROWABLE).map(drop),
            I::CheckCast(index) | I::InstanceOf(index) => {
                let class = self.class_constant(index)?;
                self.pop(Reference::OBJECT)?;
                self.push_slot(if matches!(instruction, I::CheckCast(_)) { class.into() } else { Type::Int })
            }
            I::MonitorEnter | I::MonitorExit => self.pop_reference().map(drop),
        }
    }

    fn opcode(&self) -> u8 {
        self.code.bytes[usize::from(self.bci)]
    }

    /// What was popped last does not suit this instruction.
    #[cold]
    pub fn bad_operand(&self, wanted: Option<Origin>) -> Fault {
        let found = self.frame.popped();
        let reason = wanted.map_or(Reason::Invalid(found), |wanted| Reason::Mismatch(found, wanted));
        self.fault(format_args!("Bad type on operand stack in {}", mnemonic(self.opcode())), reason)
    }

    /// The operands are listed from the top of the stack down.
    fn compute(&mut self, operands: &[Kind], result: Kind) -> Verified {
        for &kind in operands {
            self.pop(Type::primitive(kind))?;
        }
        self.push(Type::primitive(result))
    }

    fn load_constant(&mut self, index: u16, is_wide: bool) -> Verified {
        let value = match self.class.constant(index) {
            Constant::Integer(_) => Some(Type::Int),
            Constant::Float(_) => Some(Type::Float),
            Constant::Long(_) => Some(Type::Long),
            Constant::Double(_) => Some(Type::Double),
            Constant::String(_) => Some(Reference::STRING.into()),
            Constant::Class(_) => Some(Reference::CLASS.into()),
            Constant::MethodHandle { .. } => Some(Reference::METHOD_HANDLE.into()),
            Constant::MethodType(_) => Some(Reference::METHOD_TYPE.into()),
            Constant::Dynamic(_) => self.types.signature(self.class.descriptor_index(index)).result,
            _ => None,
        };
        let value = value.filter(|value| value.high_half().is_some() == is_wide);
        self.push(value.ok_or_else(|| self.bad_constant(index))?)
    }

    pub fn class_constant(&mut self, index: u16) -> Verified<Reference> {
        match self.class.constant(index) {
            Constant::Class(_) => Ok(self.types.class(index)),
            _ => Err(self.bad_constant(index)),
        }
    }

    /// Pops an index and an array of this kind, and returns the type of its elements.
    fn pop_element(&mut self, kind: Kind) -> Verified<Type> {
        self.pop_slot(Type::Int)?;
        let suits = |found| found == kind || (found, kind) == (Kind::Boolean, Kind::Byte);
        match (self.pop_reference()?, kind) {
            (Type::Null, Kind::Reference) => Ok(Type::Null),
            (Type::Null, _) => Ok(Type::primitive(kind)),
            (Type::Reference(array), _) if array.component_kind().is_some_and(suits) => Ok(match kind {
                Kind::Reference => array.with_dimensions(array.dimensions - 1).into(),
                _ => Type::primitive(kind),
            }),
            (_, Kind::Byte) => Err(self.bad_operand(None)),
            (_, Kind::Reference) => Err(self.bad_operand(Some(Origin::ANY_REFERENCE))),
            _ => Err(self.bad_operand(Some(Reference::primitive_array(kind).into()))),
        }
    }

    /// Pops up to two slots without splitting a value, and returns them, the lower first.
    fn pop_slots(&mut self, count: usize) -> Verified<[Type; 2]> {
        let pop_whole = |this: &mut Self| this.pop_matching(Type::is_category_1, Origin::Any("category1 type"));
        match count {
            0 => Ok([Type::Top; 2]),
            1 => Ok([pop_whole(self)?, Type::Top]),
            _ => match self.pop_any()? {
                top if top.is_category_1() => Ok([pop_whole(self)?, top]),
                top if top.is_high_half() => {
                    Ok([self.pop_matching(|low| low.high_half().is_some(), Origin::Any("category2 type"))?, top])
                }
                _ => Err(self.bad_operand(None)),
            },
        }
    }

    fn push_slots(&mut self, slots: &[Type]) -> Verified {
        slots.iter().try_for_each(|&slot| self.push_slot(slot))
    }

    fn duplicate(&mut self, count: usize, skip: usize) -> Verified {
        let (copied, skipped) = (self.pop_slots(count)?, self.pop_slots(skip)?);
        [&copied[..count], &skipped[..skip], &copied[..count]].into_iter().try_for_each(|slots| self.push_slots(slots))
    }

    fn switch(&mut self, switch: Switch) -> Verified {
        let after_opcode = usize::from(self.bci) + 1;
        let padding = &self.code.bytes[after_opcode..after_opcode.next_multiple_of(4)];
        if self.class.major_version() < version::JAVA_7 && padding.iter().any(|&byte| byte != 0) {
            return Err(self.bad_code("Nonzero padding byte in lookupswitch or tableswitch"));
        }
        self.pop_slot(Type::Int)?;
        if !switch.cases().is_sorted_by(|(earlier, _), (later, _)| earlier < later) {
            return Err(self.bad_code("Bad lookupswitch instruction"));
        }
        self.check_branch(switch.default)?;
        switch.cases().try_for_each(|(_, target)| self.check_branch(target))
    }

    fn return_value(&mut self, kind: Kind) -> Verified {
        let found = self.pop_kind(kind)?;
        let result = self.result;
        let message = match result {
            Some(wanted) if self.is_assignable(found, wanted)? => return Ok(()),
            Some(_) => "Bad return type",
            None => "Method does not expect a return value",
        };
        Err(self.fault(message, Reason::Mismatch(self.frame.popped(), Origin::Result)))
    }

    fn return_void(&self) -> Verified {
        if self.result.is_some() {
            Err(self.bad_code("Method expects a return value"))
        } else if self.frame.this_is_uninitialized && self.method.name() == b"<init>" {
            Err(self.bad_code("Constructor must call super() or this() before return"))
        } else {
            Ok(())
        }
    }

    fn new_object(&mut self, index: u16) -> Verified {
        let class = self.class_constant(index)?;
        if class.is_array() {
            return Err(self.fault("Illegal new instruction", Reason::Invalid(Origin::Constant(index, class))));
        }
        self.push_slot(Type::Uninitialized(self.bci))
    }

    fn new_reference_array(&mut self, index: u16) -> Verified {
        let component = self.class_constant(index)?;
        self.pop_slot(Type::Int)?;
        match component.dimensions.checked_add(1) {
            Some(dimensions) => self.push(component.with_dimensions(dimensions)),
            None => Err(self.bad_code("Illegal anewarray instruction, array has more than 255 dimensions")),
        }
    }

    fn new_multi_array(&mut self, index: u16, dimensions: u8) -> Verified {
        let array = self.class_constant(index)?;
        if !array.is_array() {
            let reason = Reason::Invalid(Origin::Constant(index, array));
            return Err(self.fault("Illegal constant pool index in multianewarray instruction", reason));
        }
        if !(1..=array.dimensions).contains(&dimensions) {
            return Err(self.bad_code(format_args!("Illegal dimension in multianewarray instruction: {dimensions}")));
        }
        for _ in 0..dimensions {
            self.pop_slot(Type::Int)?;
        }
        self.push(array)
    }
}
