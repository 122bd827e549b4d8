//! What fields and elements are known to hold, so that they need not be loaded.

use vibe_classfile::Kind;

use super::Emitter;
use crate::ir::{Access, Effect, Op, Order, Place, StateId, Value};
use crate::oracle::{Constancy, Query};

/// The oldest is forgotten beyond this, which keeps the time linear.
const MOST_CELLS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Cell {
    access: Access,
    /// The object, and the index of an element.
    place: [Value; 2],
    value: Value,
}

#[derive(Clone, Default)]
pub struct Memory(Vec<Cell>);

impl Memory {
    pub fn intersect(&mut self, other: &Memory) {
        self.0.retain(|cell| other.0.contains(cell));
    }

    pub fn forget_variables(&mut self) {
        self.0.retain(|cell| matches!(cell.access.place, Place::Field { is_fixed: true, .. }));
    }

    fn remember(&mut self, cell: Cell) {
        if self.0.len() == MOST_CELLS {
            self.0.remove(0);
        }
        self.0.push(cell);
    }
}

/// `None` for an access that is never left out.
fn tracked_place(access: Access, operands: &[Value]) -> Option<[Value; 2]> {
    match (access.order, access.place) {
        (Order::Plain, Place::Field { .. }) => Some([operands[0], Value::NONE]),
        (Order::Plain, Place::Element) => Some([operands[0], operands[1]]),
        _ => None,
    }
}

impl Emitter<'_, '_> {
    pub(super) fn add_load(&mut self, access: Access, operands: &[Value], state: Option<StateId>) -> Value {
        if let Some(constant) = self.constant_load(access, operands) {
            return constant;
        }
        let place = tracked_place(access, operands);
        if let Some(cell) = self.memory.0.iter().find(|cell| Some(cell.place) == place && cell.access == access) {
            return self.as_stored(access.kind, cell.value);
        }
        let value = self.append(Op::Load(access), Some(access.kind.widened()), operands, state);
        match place {
            Some(place) => self.memory.remember(Cell { access, place, value }),
            None => self.note_effects(Op::Load(access), operands),
        }
        value
    }

    /// What a load gives after this value has been stored. A `boolean` has been narrowed already.
    pub fn as_stored(&mut self, kind: Kind, value: Value) -> Value {
        if matches!(kind, Kind::Byte | Kind::Char | Kind::Short) { self.convert(kind, value) } else { value }
    }

    fn constant_load(&mut self, access: Access, operands: &[Value]) -> Option<Value> {
        let object = self.as_object(*operands.first()?)?;
        let (query, stable_dimensions) = match access.place {
            Place::Field { key, .. } => match self.vm.field(key) {
                field if field.constancy == Constancy::Variable => return None,
                field if field.constancy == Constancy::CallSiteTarget => (Query::CallSiteTarget(object), 0),
                field => (Query::Read(object, key), field.stable_dimensions),
            },
            Place::Element => {
                let index = u32::try_from(self.function.constant(operands[1])?).ok()?;
                let class = self.vm.stable_dimensions.get(&object).and(Some(Query::ClassOf(object)))?;
                self.vm.ask_class(class).filter(|&class| self.vm.class(class).element == Some(access.kind))?;
                (Query::ReadElement(object, index), self.vm.stable_dimensions[&object] - 1)
            }
            _ => return None,
        };
        let answer = self.vm.ask(query);
        let value = self.answered(access.kind, answer)?;
        if let (Some(array), 1..) = (self.as_object(value), stable_dimensions) {
            self.vm.stable_dimensions.insert(array, stable_dimensions);
        }
        Some(value)
    }

    pub(super) fn note_effects(&mut self, op: Op, operands: &[Value]) {
        if op.effect() == Effect::Everything {
            self.memory.forget_variables();
        }
        if let (Op::StoreVector(..), Some(written)) = (op, op.written()) {
            self.memory.0.retain(|cell| cell.access != written);
        }
        let Op::Store(access) = op else { return };
        let Some(place) = tracked_place(access, operands) else { return };
        let mut memory = std::mem::take(&mut self.memory);
        memory.0.retain(|cell| cell.access != access || self.are_apart(cell.place, place));
        memory.remember(Cell { access, place, value: operands[operands.len() - 1] });
        self.memory = memory;
    }

    fn are_apart(&mut self, [object, index]: [Value; 2], [other_object, other_index]: [Value; 2]) -> bool {
        let split = |index: Value| match self.function.constant(index) {
            Some(constant) => (Value::NONE, constant),
            None => self.function.with_constant(index, vibe_masm::BinaryOp::Add).unwrap_or((index, 0)),
        };
        let are_other_indexes = index != other_index && split(index).0 == split(other_index).0;
        are_other_indexes || object != other_object && self.are_different(object, other_object)
    }
}
