//! The choice of what to build for each instruction, and the instructions that only compute or move values.

use vibe_classfile::bytecode::{self, Instruction, InvokeKind};
use vibe_classfile::{Constant, Kind, descriptor};
use vibe_masm::{BinaryOp, Condition, UnaryOp};

use super::{Builder, Values};
use crate::Refusal;
use crate::emit::Comparison;
use crate::ir::{Fault, Op, Value};
use crate::oracle::Query;

impl Builder<'_, '_> {
    pub(super) fn instruction(&mut self, instruction: Instruction) {
        if let Some(result) = self.result_of(instruction) {
            self.push(result);
        }
    }

    fn result_of(&mut self, instruction: Instruction) -> Option<Value> {
        use Instruction as I;
        match instruction {
            I::Null => return Some(self.emit.null()),
            I::Int(value) => return Some(self.emit.int(value.into())),
            I::Long(value) => return Some(self.emit.long(value)),
            I::Float(value) => return Some(self.emit.constant(Kind::Float, value.to_bits().into())),
            I::Double(value) => return Some(self.emit.constant(Kind::Double, value.to_bits() as i64)),
            I::Ldc(index) | I::Ldc2(index) => return self.load_constant(index),
            I::Load(kind, local) => return self.local(kind, local),
            I::ArrayLoad(kind) => return Some(self.array_load(kind)),
            I::ArrayLength => return Some(self.array_length()),
            I::Binary(op, kind) => return Some(self.arithmetic(op, kind)),
            I::Negate(kind) => return Some(self.apply::<1>(Op::Unary(UnaryOp::Negate), kind)),
            I::Convert { to, .. } => return Some(self.apply::<1>(Op::Convert(to), to.widened())),
            I::Compare { unordered, .. } => return Some(self.apply::<2>(Op::Compare(unordered), Kind::Int)),
            I::GetStatic(index) => return self.get_field(index, true),
            I::GetField(index) => return self.get_field(index, false),
            I::New(index) => return self.new_instance(index),
            I::NewArray(kind) => return self.new_array(Query::PrimitiveArray(kind)),
            I::NewReferenceArray(index) => {
                return self.resolved_class(index).and_then(|class| self.new_array(Query::ArrayOf(class)));
            }
            I::NewMultiArray { class, dimensions } => return self.new_multi_array(class, dimensions),
            I::CheckCast(index) => return Some(self.check_cast(index)),
            I::InstanceOf(index) => return Some(self.instance_of(index)),

            I::Nop => {}
            I::Store(_, local) => self.here.locals[usize::from(local)] = self.pop(),
            I::Increment { local, delta } => {
                let value = self.local(Kind::Int, local)?;
                self.here.locals[usize::from(local)] = self.emit.binary_with(BinaryOp::Add, value, delta.into());
            }
            I::ArrayStore(kind) => self.array_store(kind),
            I::Pop => _ = self.pop_slots(1),
            I::Pop2 => _ = self.pop_slots(2),
            I::Dup { count, skip } => {
                let (upper, lower) = (self.pop_slots(count), self.pop_slots(skip));
                self.here.stack.extend(upper.iter().chain(&lower).chain(&upper).copied());
            }
            I::Swap => {
                let [lower, upper] = self.pop_array();
                self.here.stack.extend([upper, lower]);
            }
            I::If { condition, kind, target } => {
                let (left, zero) = (self.pop(), self.emit.constant(kind, 0));
                self.branch(Comparison::new(vibe_baseline::signed(condition), left, zero), target);
            }
            I::IfCompare { condition, target, .. } => {
                let [left, right] = self.pop_array();
                self.branch(Comparison::new(vibe_baseline::signed(condition), left, right), target);
            }
            I::Goto { target } => self.go_to(self.here.survey.step_at(target)),
            I::Switch(switch) => self.switch(switch),
            I::Jsr { .. } | I::Ret(_) => self.refuse(Refusal::Unsupported),
            I::Return(kind) => self.return_from_method(kind.is_some()),
            I::PutStatic(index) => self.put_field(index, true)?,
            I::PutField(index) => self.put_field(index, false)?,
            I::Invoke(InvokeKind::Dynamic, index) => self.invoke_dynamic(index),
            I::Invoke(kind, index) => self.invoke(kind, index),
            I::Throw => {
                let exception = self.pop_non_null();
                self.checkpoint(&[exception]);
                self.throw(exception);
            }
            I::MonitorEnter => {
                let (object, after) = (self.pop_non_null(), self.state_at(self.here.step + 1));
                self.emit.add(Op::Lock, None, &[object], Some(after));
            }
            I::MonitorExit => {
                let object = self.pop_non_null();
                self.add_with_state(Op::Unlock, None, &[object]);
            }
        }
        None
    }

    fn local(&mut self, kind: Kind, local: u16) -> Option<Value> {
        let value = self.here.locals.get(usize::from(local)).copied();
        let value = value.filter(|&value| value != Value::NONE && self.emit.function.kind(value) == kind);
        if value.is_none() {
            self.refuse(Refusal::Unsupported);
        }
        value
    }

    /// The values that fill so many of the JVM's slots, the deepest first.
    fn pop_slots(&mut self, slots: u8) -> Values {
        let (mut values, mut filled) = (Values::new(), 0);
        while filled < slots.into() {
            values.insert(0, self.pop());
            filled += self.emit.function.kind(values[0]).slots();
        }
        values
    }

    fn apply<const N: usize>(&mut self, op: Op, kind: Kind) -> Value {
        let operands = self.pop_array::<N>();
        self.emit.pure(op, kind, &operands)
    }

    fn arithmetic(&mut self, op: bytecode::BinaryOp, kind: Kind) -> Value {
        let (op, [left, right]) = (vibe_baseline::operator(op), self.pop_array());
        if op == BinaryOp::Rem && kind.is_floating() {
            let operands = [left, right].map(|operand| self.emit.convert(Kind::Double, operand));
            let remainder = self.emit.pure(Op::Remainder, Kind::Double, &operands);
            return self.emit.convert(kind, remainder);
        }
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) && !kind.is_floating() {
            let zero = self.emit.constant(kind, 0);
            self.check(Comparison::new(Condition::Ne, right, zero), None, Fault::DivideByZero, &[]);
        }
        self.emit.binary(op, left, right)
    }

    fn load_constant(&mut self, index: u16) -> Option<Value> {
        let kind = match self.here.method.rom.class().constant(index) {
            Constant::Integer(value) => return self.result_of(Instruction::Int(value)),
            Constant::Long(value) => return self.result_of(Instruction::Long(value)),
            Constant::Float(value) => return self.result_of(Instruction::Float(value)),
            Constant::Double(value) => return self.result_of(Instruction::Double(value)),
            Constant::Dynamic(constant) => descriptor::kind(constant.descriptor).unwrap_or(Kind::Reference),
            _ => Kind::Reference,
        };
        let answer = self.emit.vm.ask(Query::Constant(self.here.key, index));
        let value = self.emit.answered(kind, answer);
        self.resolved(value)
    }
}
