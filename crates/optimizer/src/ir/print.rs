//! A function as text.

use std::fmt::{Debug, Display, Formatter, Result};

use super::{Access, Boxed, Function, Op, Order, Place, Scope, StateId, Test, Value};

impl Debug for Test {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let unordered = self.if_unordered.map_or("", |holds| if holds { " or NaN" } else { " not NaN" });
        write!(f, "{:?}{unordered}", self.condition)
    }
}

impl Debug for Access {
    fn fmt(&self, f: &mut Formatter) -> Result {
        if self.order != Order::Plain {
            write!(f, "{:?} ", self.order)?;
        }
        write!(f, "{} ", self.kind.keyword())?;
        match self.place {
            Place::Field { key, offset, is_fixed } => {
                write!(f, "{}{key:?}@{offset}", if is_fixed { "fixed " } else { "" })
            }
            place => write!(f, "{place:?}"),
        }
    }
}

impl Debug for Boxed {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{:?}{}", self.shape, if self.is_mask { " mask" } else { "" })
    }
}

impl Function {
    /// Constants are written where they are used.
    fn print_operand(&self, f: &mut Formatter, value: Value) -> Result {
        match self[value].op {
            Op::Const(bits) => write!(f, "{}:{bits}", self.kind(value).keyword()),
            Op::Object(object) => write!(f, "{object:?}"),
            Op::Symbol(symbol) => write!(f, "{symbol:?}"),
            _ => write!(f, "{value:?}"),
        }
    }

    fn print_state(&self, f: &mut Formatter, state: StateId) -> Result {
        match self[state].scope {
            Scope::Frame { method, bci } => write!(f, " [{method:?}@{bci}")?,
            Scope::Object { identity, class, length, locks } => write!(f, " [{identity:?} {class:?} {length} {locks}")?,
        }
        for entry in self.entries(state) {
            write!(f, " {}{}=", char::from(entry.kind.letter()), entry.position)?;
            self.print_operand(f, entry.value)?;
        }
        f.write_str("]")
    }

    fn print_instruction(&self, f: &mut Formatter, value: Value) -> Result {
        let instruction = &self[value];
        if let Some(kind) = instruction.kind {
            write!(f, "{value:?}: {} = ", kind.keyword())?;
        }
        write!(f, "{:?}", instruction.op)?;
        for &operand in &instruction.operands {
            f.write_str(" ")?;
            self.print_operand(f, operand)?;
        }
        if let Op::Switch(table) = instruction.op {
            write!(f, " {:?}", self.switches[table as usize])?;
        }
        if instruction.op.is_terminator() {
            self[instruction.block].successors.iter().try_for_each(|successor| write!(f, " -> {successor:?}"))?;
        }
        self.chain(instruction.state).try_for_each(|state| self.print_state(f, state))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> Result {
        for block in self.block_ids() {
            write!(f, "{block:?}")?;
            self[block].predecessors.iter().try_for_each(|predecessor| write!(f, " <- {predecessor:?}"))?;
            match self[block].probability {
                1.0 => writeln!(f, ":")?,
                probability => writeln!(f, " ({probability:.3}):")?,
            }
            for &value in &self[block].body {
                f.write_str("  ")?;
                self.print_instruction(f, value)?;
                writeln!(f)?;
            }
        }
        Ok(())
    }
}
