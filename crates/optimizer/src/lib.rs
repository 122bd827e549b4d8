//! The optimising compiler.
//!
//! It [builds](build) a [function](ir) from bytecode, speculating on profiles and on the classes seen so far, runs
//! [passes] over it, and [generates](backend) code that hands over to baseline code wherever a guess fails. It learns
//! about the VM only from an [oracle], and its code holds no address until it has been [relocated](Relocation).

#![forbid(unsafe_code)]

mod backend;
mod build;
pub mod emit;
pub mod ir;
pub mod knowledge;
pub mod metadata;
pub mod oracle;
pub mod passes;

use vibe_baseline::Target;
use vibe_masm::{AArch64, Features, Hole, Shape, VectorAssembler, VectorOp, X64};

use crate::ir::Symbol;
use crate::knowledge::Knowledge;
use crate::metadata::Metadata;
use crate::oracle::{Answer, ObjectKey, Oracle, Query};

/// Once code has been given up this often for one reason at one instruction, compiling it again would not help.
pub const MOST_FAILURES: usize = 3;

#[derive(Clone, Debug)]
pub struct Options {
    pub target: Target,
    pub features: Features,
    /// For code that takes over from a baseline frame, the loop header at which it does.
    pub loop_entry: Option<u16>,
    /// Whether to leave out what a profile has not seen.
    pub trusts_profiles: bool,
    /// Whether to rely on answers that may be revoked.
    pub is_optimistic: bool,
    pub inlines: bool,
    pub disabled_passes: Vec<String>,
    pub verifies: bool,
    /// Whether to fill [`Compiled::log`].
    pub logs: bool,
    /// Makes one in about this many guards and polls deoptimise, unless it is 0.
    pub stress_interval: u32,
}

impl Options {
    pub fn new(target: Target, features: Features) -> Options {
        Options {
            target,
            features,
            loop_entry: None,
            trusts_profiles: true,
            is_optimistic: true,
            inlines: true,
            disabled_passes: Vec::new(),
            verifies: false,
            logs: false,
            stress_interval: 0,
        }
    }

    fn runs(&self, pass: &str) -> bool {
        !self.disabled_passes.iter().any(|disabled| disabled == pass)
    }

    /// The size of the largest vector, or 0 if there are none.
    pub fn vector_bytes(&self) -> u32 {
        (if self.target == Target::X64 { X64::vector_bytes } else { AArch64::vector_bytes })(self.features)
    }

    fn supports(&self, op: VectorOp, shape: Shape) -> bool {
        (if self.target == Target::X64 { VectorOp::is_supported::<X64> } else { VectorOp::is_supported::<AArch64> })(
            op,
            self.features,
            shape,
        )
    }

    fn has_masked_access(&self, shape: Shape) -> bool {
        (if self.target == Target::X64 { X64::has_masked_access } else { AArch64::has_masked_access })(shape)
    }

    fn has_fused_multiply_add(&self) -> bool {
        self.target != Target::X64 || self.features.avx2
    }
}

/// Why a method stays with the baseline compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It has subroutines, or would not pass the verifier.
    Unsupported,
    TooLarge,
}

/// What must be written into the code before it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Relocation {
    Symbol(Symbol),
    /// The upper half of a new instance's header.
    UpperHeader(oracle::ClassKey),
    /// The offset from the heap base of the slot that holds this one of [`Compiled::objects`].
    Object(u32),
}

pub struct Compiled {
    pub code: Vec<u8>,
    pub entry: u32,
    /// The size without the paths to traps.
    pub hot_bytes: u32,
    pub holes: Vec<(Hole, Relocation)>,
    /// The objects that the code and its states name.
    pub objects: Vec<ObjectKey>,
    pub metadata: Metadata,
    /// The code is right as long as these hold.
    pub answers: Vec<(Query, Answer)>,
    /// Whether it may have checked once for many accesses that a shared arena is open.
    pub has_scoped_access: bool,
    /// The function after each pass.
    pub log: Option<String>,
}

/// Compiles the oracle's [root](oracle::ROOT), which has bytecode.
pub fn compile<'v>(oracle: &'v mut dyn Oracle<'v>, options: &Options) -> Result<Compiled, Refusal> {
    let (mut vm, mut log) = (Knowledge::new(oracle, options.is_optimistic), options.logs.then(String::new));
    let build::Built { mut function, has_scoped_access } = build::build(&mut vm, options)?;
    passes::optimize(&mut function, &mut vm, options, &mut log);
    let compiled = match options.target {
        Target::X64 => backend::generate::<X64>(&function, &mut vm, options),
        Target::AArch64 | Target::AppleAArch64 => backend::generate::<AArch64>(&function, &mut vm, options),
    }?;
    Ok(Compiled { answers: vm.record, has_scoped_access, log, ..compiled })
}
