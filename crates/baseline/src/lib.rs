//! The baseline compiler: one pass of templates, written once for both CPUs.
//!
//! Its code depends on the ROM class alone and holds no addresses. Whatever linking decides is read
//! from [sites](vibe_contract::site), and all that is rare is left to [traps](vibe_contract::trap).
#![forbid(unsafe_code)]

mod compiler;
pub mod foreign;
pub mod intrinsic;
pub mod layout;
mod listing;
mod metadata;
pub mod profile;
pub mod sequences;
mod stubs;
mod transition;

pub use compiler::{for_each_target, operator, signed};
pub use listing::{disassemble, listing};
pub use metadata::{Metadata, Phase, Place, Safepoint};
use smallvec::SmallVec;
pub use stubs::{METHOD_ENTRY_SHIFT, NO_VERDICT, StubCode, stubs};
use vibe_classfile::{AccessFlags, Kind, RomMethod, descriptor};
use vibe_masm::{AArch64, MacroAssembler, Reg, X64};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    X64,
    AArch64,
    /// Differs in how C takes arguments: those on the stack are packed, and the caller extends narrow ones.
    AppleAArch64,
}

impl Target {
    pub const HOST: Target = match (cfg!(target_arch = "aarch64"), cfg!(target_os = "macos")) {
        (true, true) => Target::AppleAArch64,
        (true, false) => Target::AArch64,
        (false, _) => Target::X64,
    };

    /// As what a Java value of this kind is passed to C.
    fn c_kind(self, kind: Kind) -> Kind {
        if self == Target::AppleAArch64 { kind } else { kind.widened() }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub target: Target,
    /// Whether the boot loader defined the class, so that the JDK's internal names mean what they say.
    pub is_boot: bool,
    /// Whether to keep what [`listing`] needs to show each bytecode beside its code.
    pub annotate: bool,
    /// `None` for code that keeps no profile.
    pub ticks: Option<profile::Ticks>,
    /// Makes slower code, with the same frames and sites, that deoptimisation can enter at any instruction.
    pub is_resumable: bool,
}

pub struct Compiled {
    /// The entry is at offset 0.
    pub code: Vec<u8>,
    pub site_words: u32,
    /// How many [counters](profile) lie below the sites.
    pub counters: u32,
    pub metadata: Metadata,
}

/// Compiles any method: one with bytecode, an abstract or native one, or an intrinsic.
pub fn compile(method: RomMethod, options: Options) -> Compiled {
    match options.target {
        Target::X64 => compiler::compile::<X64>(method, options),
        Target::AArch64 | Target::AppleAArch64 => compiler::compile::<AArch64>(method, options),
    }
}

/// All that the wrapper of a native method depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NativeShape {
    target: Target,
    flags: AccessFlags,
    parameters: SmallVec<[Kind; 16]>,
    result: Option<Kind>,
}

/// Methods of equal shape can share what [`compile`] makes of one of them.
pub fn shared_native_shape(method: RomMethod, options: Options) -> Option<NativeShape> {
    let flags = method.flags();
    (flags.contains(AccessFlags::NATIVE) && intrinsic::of_body(method, options.is_boot).is_none()).then(|| {
        NativeShape {
            target: options.target,
            flags: flags & (AccessFlags::STATIC | AccessFlags::SYNCHRONIZED),
            parameters: descriptor::parameter_kinds(method.descriptor())
                .map(|kind| options.target.c_kind(kind))
                .collect(),
            result: descriptor::return_kind(method.descriptor()),
        }
    })
}

/// Whether the compiler supplies the body of this method, if its class is a boot class.
pub fn is_intrinsic(method: RomMethod) -> bool {
    intrinsic::of_body(method, true).is_some()
}

/// Where a method returns a value of this kind.
pub fn result_register(target: Target, kind: Kind) -> Reg {
    if target == Target::X64 { X64::result(kind) } else { AArch64::result(kind) }
}

/// Where the method's frames hold a local variable that is a reference.
pub fn local_offset(method: RomMethod, local: u16) -> i32 {
    layout::slot_offset(method.flags().contains(AccessFlags::SYNCHRONIZED), local.into())
}
