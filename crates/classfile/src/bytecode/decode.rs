//! From bytes to an [`Instruction`].

use super::{BinaryOp, Condition, Instruction, InvokeKind, Switch};
use crate::Kind::{self, Boolean, Byte, Char, Double, Float, Int, Long, Reference, Short};
use crate::reader::{Reader, Truncated};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    Truncated,
    UnknownOpcode,
    /// `wide` before an instruction that has no wide form.
    BadWide,
    /// A branch that leaves the code, and where it leads.
    BadTarget(i32),
    /// A table whose bounds are reversed, or a negative number of cases.
    BadSwitch,
    BadArrayType,
}

impl From<Truncated> for DecodeError {
    fn from(_: Truncated) -> Self {
        DecodeError::Truncated
    }
}

// The orders in which the opcodes of a family come.
const KINDS: [Kind; 8] = [Int, Long, Float, Double, Reference, Byte, Char, Short];
const ARRAY_TYPES: [Kind; 8] = [Boolean, Char, Float, Double, Byte, Short, Int, Long];
const CONDITIONS: [Condition; 6] = {
    use Condition::{Eq, Ge, Gt, Le, Lt, Ne};
    [Eq, Ne, Lt, Ge, Gt, Le]
};
const OPERATORS: [BinaryOp; 11] = {
    use BinaryOp::{Add, And, Div, Mul, Or, Rem, Shl, Shr, Sub, Ushr, Xor};
    [Add, Sub, Mul, Div, Rem, Shl, Shr, Ushr, And, Or, Xor]
};
const CONVERSIONS: [Kind; 15] =
    [Long, Float, Double, Int, Float, Double, Int, Long, Double, Int, Long, Float, Byte, Char, Short];

/// The instruction at `bci`, and where the next one starts.
#[inline(always)]
pub fn decode(code: &[u8], bci: u16) -> Result<(Instruction<'_>, u16), DecodeError> {
    use Instruction as I;
    let mut reader = Reader::new(code, bci.into());
    let opcode = reader.u8()?;
    let after = |first: u8| usize::from(opcode - first);
    let near = |offset: u16| target(code, bci, (offset as i16).into());
    let instruction = match opcode {
        0 => I::Nop,
        1 => I::Null,
        2..=8 => I::Int(i32::from(opcode) - 3),
        9..=10 => I::Long((opcode - 9).into()),
        11..=13 => I::Float((opcode - 11).into()),
        14..=15 => I::Double((opcode - 14).into()),
        16 => I::Int((reader.u8()? as i8).into()),
        17 => I::Int((reader.u16()? as i16).into()),
        18 => I::Ldc(reader.u8()?.into()),
        19 => I::Ldc(reader.u16()?),
        20 => I::Ldc2(reader.u16()?),
        21..=25 => I::Load(KINDS[after(21)], reader.u8()?.into()),
        26..=45 => I::Load(KINDS[after(26) / 4], after(26) as u16 % 4),
        46..=53 => I::ArrayLoad(KINDS[after(46)]),
        54..=58 => I::Store(KINDS[after(54)], reader.u8()?.into()),
        59..=78 => I::Store(KINDS[after(59) / 4], after(59) as u16 % 4),
        79..=86 => I::ArrayStore(KINDS[after(79)]),
        87 => I::Pop,
        88 => I::Pop2,
        89..=94 => I::Dup { count: 1 + (opcode - 89) / 3, skip: (opcode - 89) % 3 },
        95 => I::Swap,
        96..=115 => I::Binary(OPERATORS[after(96) / 4], KINDS[after(96) % 4]),
        116..=119 => I::Negate(KINDS[after(116)]),
        120..=131 => I::Binary(OPERATORS[5 + after(120) / 2], KINDS[after(120) % 2]),
        132 => I::Increment { local: reader.u8()?.into(), delta: (reader.u8()? as i8).into() },
        133..=147 => I::Convert { from: KINDS[after(133) / 3 % 4], to: CONVERSIONS[after(133)] },
        148..=152 => I::Compare { kind: KINDS[1 + after(147) / 2], unordered: if opcode % 2 == 0 { 1 } else { -1 } },
        153..=158 => I::If { condition: CONDITIONS[after(153)], kind: Int, target: near(reader.u16()?)? },
        159..=164 => I::IfCompare { condition: CONDITIONS[after(159)], kind: Int, target: near(reader.u16()?)? },
        165..=166 => I::IfCompare { condition: CONDITIONS[after(165)], kind: Reference, target: near(reader.u16()?)? },
        167 => I::Goto { target: near(reader.u16()?)? },
        168 => I::Jsr { target: near(reader.u16()?)? },
        169 => I::Ret(reader.u8()?.into()),
        170..=171 => return switch(code, bci, opcode == 170).map(|(switch, next)| (I::Switch(switch), next)),
        172..=176 => I::Return(Some(KINDS[after(172)])),
        177 => I::Return(None),
        178 => I::GetStatic(reader.u16()?),
        179 => I::PutStatic(reader.u16()?),
        180 => I::GetField(reader.u16()?),
        181 => I::PutField(reader.u16()?),
        182 => I::Invoke(InvokeKind::Virtual, reader.u16()?),
        183 => I::Invoke(InvokeKind::Special, reader.u16()?),
        184 => I::Invoke(InvokeKind::Static, reader.u16()?),
        185 => I::Invoke(InvokeKind::Interface, (reader.u32()? >> 16) as u16),
        186 => I::Invoke(InvokeKind::Dynamic, (reader.u32()? >> 16) as u16),
        187 => I::New(reader.u16()?),
        188 => {
            I::NewArray(*ARRAY_TYPES.get(usize::from(reader.u8()?.wrapping_sub(4))).ok_or(DecodeError::BadArrayType)?)
        }
        189 => I::NewReferenceArray(reader.u16()?),
        190 => I::ArrayLength,
        191 => I::Throw,
        192 => I::CheckCast(reader.u16()?),
        193 => I::InstanceOf(reader.u16()?),
        194 => I::MonitorEnter,
        195 => I::MonitorExit,
        196 => match reader.u8()? {
            opcode @ 21..=25 => I::Load(KINDS[usize::from(opcode - 21)], reader.u16()?),
            opcode @ 54..=58 => I::Store(KINDS[usize::from(opcode - 54)], reader.u16()?),
            132 => I::Increment { local: reader.u16()?, delta: reader.u16()? as i16 },
            169 => I::Ret(reader.u16()?),
            _ => return Err(DecodeError::BadWide),
        },
        197 => I::NewMultiArray { class: reader.u16()?, dimensions: reader.u8()? },
        198..=199 => I::If { condition: CONDITIONS[after(198)], kind: Reference, target: near(reader.u16()?)? },
        200 => I::Goto { target: target(code, bci, reader.u32()? as i32)? },
        201 => I::Jsr { target: target(code, bci, reader.u32()? as i32)? },
        _ => return Err(DecodeError::UnknownOpcode),
    };
    Ok((instruction, end(&reader)?))
}

/// The length of each opcode's instruction, or zero where the opcode does not tell.
const LENGTHS: [u8; 256] = {
    let mut lengths = [0; 256];
    let mut opcode = 0;
    while opcode <= 201 {
        lengths[opcode] = match opcode {
            170 | 171 | 196 => 0,
            16 | 18 | 21..=25 | 54..=58 | 169 | 188 => 2,
            17 | 19 | 20 | 132 | 153..=168 | 178..=184 | 187 | 189 | 192 | 193 | 198 | 199 => 3,
            197 => 4,
            185 | 186 | 200 | 201 => 5,
            _ => 1,
        };
        opcode += 1;
    }
    lengths
};

/// Where the instruction after the one at `bci` starts. Faster than [`decode`], and blind to bad operands.
#[inline]
pub fn skip(code: &[u8], bci: u16) -> Option<u16> {
    let opcode = *code.get(usize::from(bci))?;
    match LENGTHS[usize::from(opcode)] {
        0 => skip_irregular(code, bci, opcode).ok(),
        length => bci.checked_add(length.into()).filter(|&next| usize::from(next) <= code.len()),
    }
}

fn skip_irregular(code: &[u8], bci: u16, opcode: u8) -> Result<u16, DecodeError> {
    match opcode {
        170..=171 => read_switch(code, bci, opcode == 170).map(|(_, _, next)| next),
        _ => decode(code, bci).map(|(_, next)| next),
    }
}

/// Each instruction and where it starts. An error is the last item.
#[inline]
pub fn instructions(code: &[u8]) -> impl Iterator<Item = Result<(u16, Instruction<'_>), DecodeError>> + Clone {
    let mut position = Some(0);
    std::iter::from_fn(move || {
        let bci = position.take().filter(|&bci| usize::from(bci) < code.len())?;
        Some(decode(code, bci).map(|(instruction, next)| {
            position = Some(next);
            (bci, instruction)
        }))
    })
}

#[inline]
fn end(reader: &Reader) -> Result<u16, DecodeError> {
    u16::try_from(reader.position()).map_err(|_| DecodeError::Truncated)
}

#[inline]
fn target(code: &[u8], bci: u16, offset: i32) -> Result<u16, DecodeError> {
    let target = offset.wrapping_add(bci.into());
    u16::try_from(target).ok().filter(|&target| usize::from(target) < code.len()).ok_or(DecodeError::BadTarget(target))
}

/// Were this to return an [`Instruction`], every other one would pass through memory too.
fn switch(code: &[u8], bci: u16, is_table: bool) -> Result<(Switch<'_>, u16), DecodeError> {
    let (mut switch, default, next) = read_switch(code, bci, is_table)?;
    switch.default = target(code, bci, default)?;
    for index in 0..switch.case_count() {
        target(code, bci, switch.raw_case(index).1)?;
    }
    Ok((switch, next))
}

/// A switch whose targets are unchecked, the offset of its default, and where it ends.
fn read_switch(code: &[u8], bci: u16, is_table: bool) -> Result<(Switch<'_>, i32, u16), DecodeError> {
    let mut reader = Reader::new(code, (usize::from(bci) + 1).next_multiple_of(4));
    let (default, first) = (reader.u32()? as i32, reader.u32()? as i32);
    let word_count = if is_table {
        usize::try_from(i64::from(reader.u32()? as i32) - i64::from(first)).map(|span| span + 1)
    } else {
        usize::try_from(first).map(|pairs| 2 * pairs)
    };
    let (words, _) = reader.take(4 * word_count.map_err(|_| DecodeError::BadSwitch)?)?.as_chunks();
    Ok((Switch { words, low: first, is_table, bci, default: bci }, default, end(&reader)?))
}
