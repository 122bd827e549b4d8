//! The text of errors, laid out as HotSpot does: people search for it, and tools read it.

use std::fmt::Display;

use vibe_classfile::bytecode::mnemonic;
use vibe_classfile::{Reader, Truncated, descriptor, mutf8};

use crate::method::Verifier;
use crate::stack_map::{Change, Item, MapFrame, read_header, read_item};
use crate::types::{Reference, Type};
use crate::{Fault, VerifyError};

const MAX_LIST_LENGTH: usize = 1 << 17;

/// A type, and where it comes from.
#[derive(Clone, Copy)]
pub enum Origin {
    Local(usize, Type),
    Stack(usize, Type),
    MapLocal {
        frame: usize,
        index: usize,
        wanted: Type,
    },
    MapStack {
        frame: usize,
        index: usize,
        wanted: Type,
    },
    Constant(u16, Reference),
    /// The method's return type.
    Result,
    /// What the instruction needs.
    Implicit(Type),
    /// A description of the types that would do.
    Any(&'static str),
}

impl Origin {
    pub const ANY_REFERENCE: Origin = Origin::Any("reference type");
}

impl From<Reference> for Origin {
    fn from(reference: Reference) -> Origin {
        Origin::Implicit(reference.into())
    }
}

pub enum Reason {
    BadCode,
    /// What was found, and what was wanted.
    Mismatch(Origin, Origin),
    Invalid(Origin),
    /// Against this frame of the stack map.
    Flags(usize),
    StackSize(usize),
    BadConstant(u16),
    BadLocal(u16),
    Overflow,
    Underflow,
    MissingFrame,
    /// A frame for a position where no instruction starts.
    BadFrame(usize, MapFrame),
}

impl Verifier<'_> {
    /// A `VerifyError` at the current instruction.
    #[cold]
    pub fn fault(&self, message: impl Display, reason: Reason) -> Fault {
        Box::new(VerifyError::Verify(format!("{message}\nException Details:\n{}", self.details(&reason))))
    }

    #[cold]
    pub fn bad_code(&self, message: impl Display) -> Fault {
        self.fault(message, Reason::BadCode)
    }

    #[cold]
    pub fn bad_constant(&self, index: u16) -> Fault {
        let exists = (1..self.class.constant_count()).contains(&index);
        let what = if exists { "type at constant pool entry" } else { "constant pool index" };
        self.fault(format_args!("Illegal {what} {index} in class {}", self.class_name()), Reason::BadConstant(index))
    }

    /// A `ClassFormatError` in the current method.
    #[cold]
    pub fn malformed(&self, message: impl Display) -> Fault {
        let (class, name, signature) =
            (self.class_name(), mutf8::display(self.method.name()), self.method.descriptor());
        let parameters = join(descriptor::parameters(signature).map(descriptor::java_name), ", ");
        let result = descriptor::java_name(descriptor::return_type(signature));
        Box::new(VerifyError::Format(format!("{message} in method '{result} {class}.{name}({parameters})'")))
    }

    pub fn class_name(&self) -> String {
        mutf8::display(self.class.name()).replace('/', ".")
    }

    fn details(&self, reason: &Reason) -> String {
        let target = match *reason {
            Reason::Mismatch(_, Origin::MapLocal { frame, .. } | Origin::MapStack { frame, .. })
            | Reason::Flags(frame)
            | Reason::StackSize(frame) => Some(&self.stack_map.frames[frame]),
            _ => None,
        };
        let bci = target.filter(|_| !matches!(reason, Reason::StackSize(_))).map_or(self.bci, |frame| frame.bci);
        let handlers =
            self.code.handlers().map(|it| format!("bci [{}, {}] => handler: {}", it.start, it.end, it.target));
        let sections = [
            ("Location", vec![self.location(bci)]),
            ("Reason", vec![self.explain(reason)]),
            ("Current Frame", self.current_frame(reason)),
            ("Stackmap Frame", target.map_or_else(Vec::new, |frame| self.map_frame(frame.bci.into(), frame))),
            ("Bytecode", hex_dump(self.code.bytes)),
            ("Exception Handler Table", handlers.collect()),
            ("Stackmap Table", self.stack_map_table().map_or_else(Vec::new, list_frames)),
        ];
        let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
        sections.map(|(title, lines)| format!("  {title}:\n    {}\n", lines.join("\n    "))).collect()
    }

    fn location(&self, bci: u16) -> String {
        let [class, name, signature] =
            [self.class.name(), self.method.name(), self.method.descriptor()].map(mutf8::display);
        let opcode = self.code.bytes.get(usize::from(bci)).map_or("<invalid>", |&opcode| mnemonic(opcode));
        format!("{class}.{name}{signature} @{bci}: {opcode}")
    }

    fn explain(&self, reason: &Reason) -> String {
        match *reason {
            Reason::BadCode => "Error exists in the bytecode".into(),
            Reason::Mismatch(found, wanted) => {
                format!("Type {} is not assignable to {}", self.origin(found), self.origin(wanted))
            }
            Reason::Invalid(found) => format!("Invalid type: {}", self.origin(found)),
            Reason::Flags(_) => "Current frame's flags are not assignable to stack map frame's.".into(),
            Reason::StackSize(_) => "Current frame's stack size doesn't match stackmap.".into(),
            Reason::BadConstant(index) => format!("Constant pool index {index} is invalid"),
            Reason::BadLocal(index) => format!("Local index {index} is invalid"),
            Reason::Overflow => "Exceeded max stack size.".into(),
            Reason::Underflow => "Attempt to pop empty stack.".into(),
            Reason::MissingFrame => "Expected stackmap frame at this location.".into(),
            Reason::BadFrame(..) => "Invalid stackmap specification.".into(),
        }
    }

    fn origin(&self, origin: Origin) -> String {
        let (slot, place) = match origin {
            Origin::Local(index, slot) => (slot, format!("current frame, locals[{index}]")),
            Origin::Stack(index, slot) => (slot, format!("current frame, stack[{index}]")),
            Origin::MapLocal { index, wanted, .. } => (wanted, format!("stack map, locals[{index}]")),
            Origin::MapStack { index, wanted, .. } => (wanted, format!("stack map, stack[{index}]")),
            Origin::Constant(index, class) => (class.into(), format!("constant pool {index}")),
            Origin::Result => (self.result.unwrap_or(Type::Top), "from method signature".into()),
            Origin::Implicit(slot) => return self.type_name(slot),
            Origin::Any(description) => return description.into(),
        };
        format!("{} ({place})", self.type_name(slot))
    }

    fn type_name(&self, slot: Type) -> String {
        match slot {
            Type::Top => "top".into(),
            Type::Int => "integer".into(),
            Type::Float => "float".into(),
            Type::Long => "long".into(),
            Type::Double => "double".into(),
            Type::LongHigh => "long_2nd".into(),
            Type::DoubleHigh => "double_2nd".into(),
            Type::Null => "null".into(),
            Type::UninitializedThis => "uninitializedThis".into(),
            Type::Uninitialized(bci) => format!("uninitialized {bci}"),
            Type::Reference(reference) => format!("'{}'", self.types.display(reference)),
        }
    }

    fn current_frame(&self, reason: &Reason) -> Vec<String> {
        use Origin::{Local, Stack};
        use Reason::{BadFrame, Flags, Invalid, Mismatch, Overflow, StackSize, Underflow};
        let stack = match reason {
            BadFrame(position, frame) => return self.map_frame(*position, frame),
            Mismatch(Local(..) | Stack(..), _)
            | Invalid(Stack(..))
            | Flags(_)
            | StackSize(_)
            | Overflow
            | Underflow => self.frame.stack_before_instruction(),
            _ => return Vec::new(),
        };
        self.frame_lines(self.bci.into(), self.frame.this_is_uninitialized, self.frame.locals(), stack)
    }

    fn map_frame(&self, position: usize, frame: &MapFrame) -> Vec<String> {
        let locals = self.stack_map.locals_of(frame);
        let stack = &self.stack_map.stacks[frame.stack.clone()];
        self.frame_lines(position, locals.contains(&Type::UninitializedThis), &locals, stack)
    }

    fn frame_lines(
        &self,
        position: usize,
        this_is_uninitialized: bool,
        locals: &[Type],
        stack: &[Type],
    ) -> Vec<String> {
        let list = |slots: &[Type]| {
            // Thousands of slots can each hold a type with a name of 64 KB.
            let mut length = 0;
            let names = slots.iter().map(|&slot| format!(" {}", self.type_name(slot))).take_while(|name| {
                length += name.len();
                length <= MAX_LIST_LENGTH
            });
            join(names, ",") + if length > MAX_LIST_LENGTH { ", ..." } else { "" }
        };
        vec![
            format!("bci: @{position}"),
            format!("flags: {{{} }}", if this_is_uninitialized { " flagThisUninit" } else { "" }),
            format!("locals: {{{} }}", list(locals)),
            format!("stack: {{{} }}", list(stack)),
        ]
    }
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}

fn hex_dump(code: &[u8]) -> Vec<String> {
    let word = |pair: &[u8]| pair.iter().map(|byte| format!("{byte:02x}")).collect();
    let line = |(row, bytes): (usize, &[u8])| format!("{:07x}: {:39}", 16 * row, join(bytes.chunks(2).map(word), " "));
    code.chunks(16).enumerate().map(line).collect()
}

/// The frames as they are written, as far as they can be read.
fn list_frames(table: &[u8]) -> Vec<String> {
    let mut reader = Reader::new(table, 0);
    let mut earliest = 0;
    (0..reader.u16().unwrap_or(0)).map_while(|_| describe_frame(&mut reader, &mut earliest).ok()).collect()
}

fn describe_frame(reader: &mut Reader, earliest: &mut usize) -> Result<String, Truncated> {
    let (change, delta) = read_header(reader)?;
    let position = *earliest + usize::from(delta);
    *earliest = position + 1;
    let counted = |reader: &mut Reader| reader.u16().and_then(|count| describe_items(reader, count));
    Ok(match change {
        Change::Same { is_extended: false } => format!("same_frame(@{position})"),
        Change::Same { is_extended: true } => format!("same_frame_extended(@{position})"),
        Change::OneOperand { is_extended } => {
            let form = if is_extended { "extended" } else { "frame" };
            format!("same_locals_1_stack_item_{form}(@{position},{})", describe_items(reader, 1)?)
        }
        Change::Chop(count) => format!("chop_frame(@{position},{count})"),
        Change::Append(count) => format!("append_frame(@{position},{})", describe_items(reader, count.into())?),
        Change::Full => format!("full_frame(@{position},{{{}}},{{{}}})", counted(reader)?, counted(reader)?),
        Change::Reserved => return Err(Truncated),
    })
}

fn describe_items(reader: &mut Reader, count: u16) -> Result<String, Truncated> {
    let describe = |item| match item {
        Item::Simple(Type::Int) => "Integer".into(),
        Item::Simple(Type::Uninitialized(bci)) => format!("Uninitialized[#{bci}]"),
        Item::Simple(simple) => format!("{simple:?}"),
        Item::Object(index) => format!("Object[#{index}]"),
        Item::Unknown(tag) => format!("BAD:{tag}"),
    };
    Ok((0..count).map(|_| read_item(reader).map(describe)).collect::<Result<Vec<_>, _>>()?.join(","))
}
