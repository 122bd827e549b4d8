//! The annotations with which the JDK addresses the VM.

use crate::RomClass;
use crate::reader::{Reader, Truncated};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct VmAnnotations: u16 {
        const CALLER_SENSITIVE = 1 << 0;
        const HIDDEN = 1 << 1;
        const COMPILED_LAMBDA_FORM = 1 << 2;
        const FORCE_INLINE = 1 << 3;
        const DONT_INLINE = 1 << 4;
        const STABLE = 1 << 5;
        const CONTENDED = 1 << 6;
        const RESERVED_STACK_ACCESS = 1 << 7;
        const SCOPED = 1 << 8;
        const CHANGES_CURRENT_THREAD = 1 << 9;
        const INTRINSIC_CANDIDATE = 1 << 10;
        const VALUE_BASED = 1 << 11;
    }
}

impl VmAnnotations {
    /// Reads a `RuntimeVisibleAnnotations` attribute, as far as it is well formed.
    pub(crate) fn decode(class: &RomClass, body: &[u8]) -> Self {
        let mut reader = Reader::new(body, 0);
        let count = reader.u16().unwrap_or(0);
        (0..count)
            .map_while(|_| read_annotation(&mut reader).ok())
            .map(|index| Self::named(class.utf8(index)))
            .collect()
    }

    fn named(descriptor: &[u8]) -> Self {
        match descriptor {
            b"Ljdk/internal/reflect/CallerSensitive;" => Self::CALLER_SENSITIVE,
            b"Ljdk/internal/vm/annotation/Hidden;" => Self::HIDDEN,
            b"Ljava/lang/invoke/LambdaForm$Compiled;" => Self::COMPILED_LAMBDA_FORM,
            b"Ljdk/internal/vm/annotation/ForceInline;" => Self::FORCE_INLINE,
            b"Ljdk/internal/vm/annotation/DontInline;" => Self::DONT_INLINE,
            b"Ljdk/internal/vm/annotation/Stable;" => Self::STABLE,
            b"Ljdk/internal/vm/annotation/Contended;" => Self::CONTENDED,
            b"Ljdk/internal/vm/annotation/ReservedStackAccess;" => Self::RESERVED_STACK_ACCESS,
            b"Ljdk/internal/misc/ScopedMemoryAccess$Scoped;" => Self::SCOPED,
            b"Ljdk/internal/vm/annotation/ChangesCurrentThread;" => Self::CHANGES_CURRENT_THREAD,
            b"Ljdk/internal/vm/annotation/IntrinsicCandidate;" => Self::INTRINSIC_CANDIDATE,
            b"Ljdk/internal/ValueBased;" => Self::VALUE_BASED,
            _ => Self::empty(),
        }
    }
}

/// Returns the index of an annotation's type and skips its elements, without recursion: they nest to any depth.
fn read_annotation(reader: &mut Reader) -> Result<u16, Truncated> {
    let type_index = reader.u16()?;
    let mut enclosing = Vec::new();
    let (mut remaining, mut named) = (reader.u16()?, true);
    loop {
        if remaining == 0 {
            let Some(outer) = enclosing.pop() else { return Ok(type_index) };
            (remaining, named) = outer;
            continue;
        }
        remaining -= 1;
        reader.take(if named { 2 } else { 0 })?;
        match reader.u8()? {
            tag @ (b'@' | b'[') => {
                enclosing.push((remaining, named));
                named = tag == b'@';
                reader.take(if named { 2 } else { 0 })?;
                remaining = reader.u16()?;
            }
            tag => _ = reader.take(if tag == b'e' { 4 } else { 2 })?,
        }
    }
}
