//! The stubs of the Foreign Function API. The JDK knows C's conventions, and says where each value goes.

mod down;
mod up;

use vibe_classfile::Kind;
use vibe_masm::{AArch64, Buffer, MacroAssembler, Reach, Reg, X64};

use crate::Target;

/// Where C has a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// A register, by the hardware's number.
    General(u8),
    Floating(u8),
    /// At an offset from the stack pointer of the caller.
    Stack {
        offset: i32,
        bytes: u16,
    },
    /// This and the next two are addresses that only the stub sees.
    Function,
    /// Holds the results in order, if there are several: 8 bytes for a general register and 16 for a floating one.
    ResultBuffer,
    /// Takes `errno`.
    CapturedState,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// Java's parameters. A reference, which may be null, takes the `long` after it along as an offset.
    pub parameters: Vec<(Kind, Storage)>,
    /// The registers of C's result.
    pub results: Vec<Storage>,
    /// What Java has of the result if that is one register.
    pub result: Option<Kind>,
}

/// The code in which `MethodHandle.linkToNative` ends. Without a transition the thread stays running,
/// so that C may be given addresses in the heap.
pub fn downcall_stub(target: Target, signature: &Signature, has_transition: bool) -> Vec<u8> {
    match target {
        Target::X64 => assemble::<X64>(|masm| down::stub(masm, signature, has_transition)),
        Target::AArch64 | Target::AppleAArch64 => {
            assemble::<AArch64>(|masm| down::stub(masm, signature, has_transition))
        }
    }
}

/// The code that all up-calls of a signature share. It is entered through an [`upcall_entry`].
pub fn upcall_stub(target: Target, signature: &Signature) -> Vec<u8> {
    match target {
        Target::X64 => assemble::<X64>(|masm| up::stub(masm, signature)),
        Target::AArch64 | Target::AppleAArch64 => assemble::<AArch64>(|masm| up::stub(masm, signature)),
    }
}

/// A C function that runs the [`upcall_stub`] at `stub` for the
/// [`UpcallRecord`](vibe_contract::foreign::UpcallRecord) at `record`.
pub fn upcall_entry(target: Target, stub: usize, record: usize) -> Vec<u8> {
    match target {
        Target::X64 => assemble::<X64>(|masm| up::entry(masm, stub, record)),
        Target::AArch64 | Target::AppleAArch64 => assemble::<AArch64>(|masm| up::entry(masm, stub, record)),
    }
}

fn assemble<M: MacroAssembler>(emit: impl FnOnce(&mut M)) -> Vec<u8> {
    let mut masm = M::new(Buffer::with_capacity(256), Reach::Near);
    emit(&mut masm);
    masm.finish().expect("stubs are short")
}

impl Storage {
    fn register(self) -> Option<Reg> {
        match self {
            Storage::General(number) => Some(Reg::general(number)),
            Storage::Floating(number) => Some(Reg::floating(number)),
            _ => None,
        }
    }
}

impl Signature {
    /// Each register of the result, and its offset in the buffer.
    fn result_registers(&self) -> impl Iterator<Item = (Reg, i32)> {
        self.results.iter().filter_map(|storage| storage.register()).scan(0, |end, register| {
            let offset = *end;
            *end += if register.is_floating() { LARGEST_RESULT_BYTES } else { 8 };
            Some((register, offset))
        })
    }
}

const LARGEST_RESULT_BYTES: i32 = 16;

/// The integer kind that moves a value on C's stack, which Apple's convention packs.
fn stack_kind(kind: Kind, bytes: u16) -> Kind {
    match (bytes, kind) {
        (1, _) => Kind::Byte,
        (2, _) => Kind::Short,
        (_, Kind::Int | Kind::Float) => Kind::Int,
        _ => Kind::Long,
    }
}
