//! The `StackMapTable` attribute (JVMS 4.7.4).

use std::ops::Range;

use vibe_classfile::{Constant, Reader, Truncated};

use crate::method::Verifier;
use crate::report::Reason;
use crate::types::Type;
use crate::{Fault, Verified, VerifyError};

/// A method's frames. A frame of one byte can repeat 65,535 locals, so frames share them: each points to its
/// last local, and each local to the one before.
#[derive(Default)]
pub struct StackMap {
    pub frames: Vec<MapFrame>,
    /// The first is the empty list, in which all others end.
    pub locals: Vec<Local>,
    pub stacks: Vec<Type>,
    /// The entries of `locals` that the current frame last took its own from.
    pub adopted: Vec<usize>,
    /// Scratch space for a part of a list.
    pub path: Vec<usize>,
}

#[derive(Clone)]
pub struct MapFrame {
    pub bci: u16,
    pub last_local: usize,
    pub stack: Range<usize>,
}

#[derive(Clone, Copy)]
pub struct Local {
    pub slot: Type,
    pub previous: usize,
    /// How many locals there are up to and including this one.
    pub count: usize,
    pub includes_uninitialized_this: bool,
    /// The version of the current frame that these locals were last found to accept.
    pub accepts_version: u64,
}

impl StackMap {
    pub fn frame_at(&self, bci: u16) -> Option<usize> {
        self.frames.binary_search_by_key(&bci, |frame| frame.bci).ok()
    }

    pub fn locals_of(&self, frame: &MapFrame) -> Vec<Type> {
        let list =
            std::iter::successors(Some(self.locals[frame.last_local]), |local| Some(self.locals[local.previous]));
        let mut slots: Vec<_> = list.take_while(|local| local.count > 0).map(|local| local.slot).collect();
        slots.reverse();
        slots
    }

    fn append(&mut self, previous: usize, slot: Type) -> usize {
        let before = self.locals[previous];
        let includes_uninitialized_this = before.includes_uninitialized_this || slot == Type::UninitializedThis;
        self.locals.push(Local { slot, previous, count: before.count + 1, includes_uninitialized_this, ..before });
        self.locals.len() - 1
    }

    fn chop(&self, last: usize) -> Option<usize> {
        let Local { slot, previous, count, .. } = self.locals[last];
        (count > 0).then(|| if slot.is_high_half() { self.locals[previous].previous } else { previous })
    }
}

/// How a frame differs from the one before.
#[derive(Clone, Copy)]
pub enum Change {
    Same { is_extended: bool },
    OneOperand { is_extended: bool },
    Chop(u8),
    Append(u8),
    Full,
    Reserved,
}

/// Reads what a frame starts with: its form and its `offset_delta`.
pub fn read_header(reader: &mut Reader) -> Result<(Change, u16), Truncated> {
    let tag = reader.u8()?;
    let change = match tag {
        0..=63 => Change::Same { is_extended: false },
        64..=127 => Change::OneOperand { is_extended: false },
        128..=246 => Change::Reserved,
        247 => Change::OneOperand { is_extended: true },
        248..=250 => Change::Chop(251 - tag),
        251 => Change::Same { is_extended: true },
        252..=254 => Change::Append(tag - 251),
        255 => Change::Full,
    };
    Ok((change, if tag < 128 { (tag % 64).into() } else { reader.u16()? }))
}

/// A `verification_type_info`.
pub enum Item {
    Simple(Type),
    Object(u16),
    Unknown(u8),
}

pub fn read_item(reader: &mut Reader) -> Result<Item, Truncated> {
    use Type::{Double, Float, Int, Long, Null, Top, UninitializedThis};
    Ok(match reader.u8()? {
        tag @ 0..=6 => Item::Simple([Top, Int, Float, Double, Long, Null, UninitializedThis][usize::from(tag)]),
        7 => Item::Object(reader.u16()?),
        8 => Item::Simple(Type::Uninitialized(reader.u16()?)),
        tag => Item::Unknown(tag),
    })
}

#[cold]
fn format_error(what: &str) -> Fault {
    Box::new(VerifyError::Format(format!("StackMapTable format error: {what}")))
}

fn truncated(_: Truncated) -> Fault {
    format_error("access beyond the end of attribute")
}

impl<'a> Verifier<'a> {
    pub fn stack_map_table(&self) -> Option<&'a [u8]> {
        self.code.attribute("StackMapTable").filter(|table| !table.is_empty())
    }

    pub fn read_stack_map(&mut self) -> Verified {
        self.stack_map.frames.clear();
        let Some(table) = self.stack_map_table() else { return Ok(()) };
        let mut reader = Reader::new(table, 0);
        let count = usize::from(reader.u16().map_err(truncated)?);
        let map = &mut self.stack_map;
        map.stacks.clear();
        map.locals.clear();
        map.locals.push(Local {
            slot: Type::Top,
            previous: 0,
            count: 0,
            includes_uninitialized_this: false,
            accepts_version: 0,
        });
        let mut last_local = self.frame.locals().iter().fold(0, |last, &slot| map.append(last, slot));
        let mut earliest = 0;
        // HotSpot overlooks whatever follows a count of zero.
        while count > 0 && !reader.is_at_end() {
            if self.stack_map.frames.len() == count {
                return Err(format_error("wrong attribute size"));
            }
            let (change, delta) = read_header(&mut reader).map_err(truncated)?;
            last_local = self.read_locals(&mut reader, change, last_local)?;
            let stack = self.read_stack(&mut reader, change)?;
            let position = earliest + usize::from(delta);
            let frame = MapFrame { bci: position as u16, last_local, stack };
            if !self.is_instruction(position) {
                return Err(self.fault("StackMapTable error: bad offset", Reason::BadFrame(position, frame)));
            }
            self.stack_map.frames.push(frame);
            earliest = position + 1;
        }
        if self.stack_map.frames.len() == count { Ok(()) } else { Err(format_error("wrong attribute size")) }
    }

    fn read_locals(&mut self, reader: &mut Reader, change: Change, previous: usize) -> Verified<usize> {
        let (mut last, appended) = match change {
            Change::Same { .. } | Change::OneOperand { .. } => return Ok(previous),
            Change::Chop(count) => {
                return (0..count)
                    .try_fold(previous, |last, _| self.stack_map.chop(last))
                    .ok_or_else(|| self.bad_size());
            }
            Change::Append(count) => (previous, count.into()),
            Change::Full => (0, reader.u16().map_err(truncated)?),
            Change::Reserved => return Err(format_error("reserved frame type")),
        };
        for _ in 0..appended {
            last = self.read_type(reader)?.slots().fold(last, |last, slot| self.stack_map.append(last, slot));
        }
        if self.stack_map.locals[last].count > self.code.max_locals.into() { Err(self.bad_size()) } else { Ok(last) }
    }

    fn read_stack(&mut self, reader: &mut Reader, change: Change) -> Verified<Range<usize>> {
        let count = match change {
            Change::OneOperand { .. } => 1,
            Change::Full => reader.u16().map_err(truncated)?,
            _ => 0,
        };
        let start = self.stack_map.stacks.len();
        for _ in 0..count {
            let value = self.read_type(reader)?;
            self.stack_map.stacks.extend(value.slots());
        }
        let stack = start..self.stack_map.stacks.len();
        if stack.len() > self.code.max_stack.into() { Err(self.bad_size()) } else { Ok(stack) }
    }

    fn read_type(&mut self, reader: &mut Reader) -> Verified<Type> {
        match read_item(reader).map_err(truncated)? {
            Item::Simple(Type::Uninitialized(bci)) if self.new_at(bci).is_none() => {
                Err(self.malformed("StackMapTable format error: bad offset for Uninitialized"))
            }
            Item::Simple(simple) => Ok(simple),
            Item::Object(index) if matches!(self.class.constant(index), Constant::Class(_)) => {
                Ok(self.types.class(index).into())
            }
            Item::Object(_) => Err(format_error("bad class index")),
            Item::Unknown(_) => Err(format_error("bad verification type")),
        }
    }

    fn bad_size(&self) -> Fault {
        self.malformed("StackMapTable format error: bad type array size")
    }
}
