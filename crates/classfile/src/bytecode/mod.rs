//! Instructions (JVMS 6.5), decoded so that a compiler handles each family once.

mod decode;
mod mnemonic;

pub use decode::{DecodeError, decode, instructions, skip};
pub use mnemonic::mnemonic;

use crate::Kind;

/// Branch targets are absolute and within the code. An unnamed `u16` is a constant pool index, except that
/// after a [`Kind`] and in `Ret` it is a local variable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction<'a> {
    Nop,
    Null,
    /// `iconst_*`, `bipush`, `sipush`.
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    /// `ldc`, `ldc_w`: a constant of one slot.
    Ldc(u16),
    /// `ldc2_w`: a constant of two slots.
    Ldc2(u16),
    Load(Kind, u16),
    Store(Kind, u16),
    Increment {
        local: u16,
        delta: i16,
    },
    /// [`Kind::Byte`] serves `boolean` arrays too.
    ArrayLoad(Kind),
    ArrayStore(Kind),
    Pop,
    Pop2,
    /// Copies the top `count` slots (1 or 2) to below the `skip` slots (0 to 2) under them: `dup2_x1` is 2 and 1.
    Dup {
        count: u8,
        skip: u8,
    },
    Swap,
    /// The right operand of a shift is an `int`, whatever the kind.
    Binary(BinaryOp, Kind),
    Negate(Kind),
    /// `to` is narrower than `int` for `i2b`, `i2c` and `i2s`.
    Convert {
        from: Kind,
        to: Kind,
    },
    /// `lcmp`, `fcmp*`, `dcmp*`. `unordered` is the result, -1 or 1, if an operand is NaN.
    Compare {
        kind: Kind,
        unordered: i8,
    },
    /// Compares an `int` with zero, or a reference with null.
    If {
        condition: Condition,
        kind: Kind,
        target: u16,
    },
    /// Compares two `int`s or two references.
    IfCompare {
        condition: Condition,
        kind: Kind,
        target: u16,
    },
    Goto {
        target: u16,
    },
    Jsr {
        target: u16,
    },
    Ret(u16),
    Switch(Switch<'a>),
    /// `None` for `void`.
    Return(Option<Kind>),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke(InvokeKind, u16),
    New(u16),
    /// An array of a primitive kind.
    NewArray(Kind),
    /// An array whose elements are of this class.
    NewReferenceArray(u16),
    /// `class` is that of the outermost array.
    NewMultiArray {
        class: u16,
        dimensions: u8,
    },
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

impl Instruction<'_> {
    /// Whether the next instruction can run right after this one. After `Jsr` it runs only by way of `Ret`.
    #[inline]
    pub fn falls_through(&self) -> bool {
        use Instruction::{Goto, Jsr, Ret, Return, Switch, Throw};
        !matches!(self, Goto { .. } | Jsr { .. } | Ret(_) | Switch(_) | Return(_) | Throw)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
}

impl BinaryOp {
    pub fn is_shift(self) -> bool {
        matches!(self, BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic,
}

impl InvokeKind {
    pub fn has_receiver(self) -> bool {
        !matches!(self, InvokeKind::Static | InvokeKind::Dynamic)
    }
}

/// A `tableswitch` or `lookupswitch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch<'a> {
    /// Offsets, or keys and offsets in turn.
    words: &'a [[u8; 4]],
    /// The first key of a table.
    low: i32,
    is_table: bool,
    bci: u16,
    pub default: u16,
}

impl<'a> Switch<'a> {
    /// Whether the keys are consecutive.
    pub fn is_table(&self) -> bool {
        self.is_table
    }

    /// Each key and its target; in verified code, the keys ascend.
    #[inline]
    pub fn cases(&self) -> impl ExactSizeIterator<Item = (i32, u16)> + DoubleEndedIterator + Clone + use<'a> {
        let switch = *self;
        (0..self.case_count()).map(move |index| switch.case(index))
    }

    #[inline]
    pub fn case_count(&self) -> usize {
        if self.is_table { self.words.len() } else { self.words.len() / 2 }
    }

    #[inline]
    pub fn case(&self, index: usize) -> (i32, u16) {
        let (key, offset) = self.raw_case(index);
        (key, self.bci.wrapping_add(offset as u16))
    }

    #[inline]
    fn raw_case(&self, index: usize) -> (i32, i32) {
        let word = |index: usize| i32::from_be_bytes(self.words[index]);
        if self.is_table { (self.low + index as i32, word(index)) } else { (word(2 * index), word(2 * index + 1)) }
    }
}
