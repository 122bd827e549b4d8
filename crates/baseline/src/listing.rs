//! Compiled code as text.

use std::fmt::Write;

use vibe_classfile::RomMethod;
use vibe_classfile::bytecode::{Instruction, InvokeKind, decode, mnemonic};
use vibe_classfile::mutf8::display;
use yaxpeax_arch::{Decoder, LengthedInstruction, U8Reader};

use crate::metadata::Mark;
use crate::{Compiled, Target};

/// Each instruction of `code` and its offset. What is no instruction reads as data.
pub fn disassemble(code: &[u8], target: Target) -> impl Iterator<Item = (usize, String)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let rest = code.get(offset..).filter(|rest| !rest.is_empty())?;
        let decoded = match target {
            Target::X64 => yaxpeax_x86::amd64::InstDecoder::default()
                .decode_slice(rest)
                .map(|instruction| (instruction.len().to_const() as usize, instruction.to_string()))
                .map_err(|_| 1),
            Target::AArch64 | Target::AppleAArch64 => yaxpeax_arm::armv8::a64::InstDecoder::default()
                .decode(&mut U8Reader::new(rest))
                .map(|instruction| (4, instruction.to_string()))
                .map_err(|_| rest.len().min(4)),
        };
        let (length, text) = decoded.unwrap_or_else(|length| (length, format!("data {:02x?}", &rest[..length])));
        offset += length;
        Some((offset - length, text))
    })
}

/// The machine code under the bytecodes that it came from, if it was compiled with `annotate`.
pub fn listing(method: RomMethod, compiled: &Compiled, target: Target) -> String {
    let mut text = format!("{method:?}: {} bytes\n", compiled.code.len());
    let mut safepoints = compiled.metadata.safepoints().peekable();
    let marks = compiled.metadata.marks().iter().map(|&(offset, mark)| (offset as usize, Some(mark)));
    let mut start = 0;
    for (end, mark) in marks.chain([(compiled.code.len(), None)]) {
        let mut lines = disassemble(&compiled.code[start..end], target).peekable();
        while let Some((offset, instruction)) = lines.next() {
            let next = lines.peek().map_or(end, |&(next, _)| start + next);
            _ = match safepoints.next_if(|&(return_offset, _)| return_offset as usize <= next) {
                Some((_, Some(trap))) => writeln!(text, "    {:#06x}  {instruction:<40} ; {trap:?}", start + offset),
                _ => writeln!(text, "    {:#06x}  {instruction}", start + offset),
            };
        }
        _ = match mark {
            Some(Mark::Instruction(bci)) => writeln!(text, "  {bci}: {}", describe(method, bci)),
            Some(Mark::Handler(bci)) => writeln!(text, "  landing pad for {bci}"),
            Some(Mark::SlowPath(bci)) => writeln!(text, "  slow path for {bci}"),
            None => Ok(()),
        };
        start = end;
    }
    text
}

fn describe(method: RomMethod, bci: u16) -> String {
    use Instruction as I;
    let (class, code) = (method.class(), method.code().map_or(&[][..], |code| code.bytes));
    let Ok((instruction, next)) = decode(code, bci) else { return String::new() };
    let name = mnemonic(code[usize::from(bci)]);
    let operand = match instruction {
        _ if next == bci + 1 => return name.to_owned(),
        I::Int(value) => value.to_string(),
        I::Load(_, local) | I::Store(_, local) | I::Ret(local) => local.to_string(),
        I::Increment { local, delta } => format!("{local} {delta}"),
        I::If { target, .. } | I::IfCompare { target, .. } | I::Goto { target } | I::Jsr { target } => {
            target.to_string()
        }
        I::Ldc(index) | I::Ldc2(index) | I::Invoke(InvokeKind::Dynamic, index) => format!("#{index}"),
        I::GetStatic(index) | I::PutStatic(index) | I::GetField(index) | I::PutField(index) | I::Invoke(_, index) => {
            let member = class.member_ref(index);
            format!("{}.{}:{}", display(member.class), display(member.name), display(member.descriptor))
        }
        I::New(index)
        | I::NewReferenceArray(index)
        | I::NewMultiArray { class: index, .. }
        | I::CheckCast(index)
        | I::InstanceOf(index) => display(class.class_name(index)).to_string(),
        I::NewArray(kind) => kind.keyword().to_owned(),
        _ => return name.to_owned(),
    };
    format!("{name} {operand}")
}
