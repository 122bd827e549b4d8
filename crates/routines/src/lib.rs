//! The functions behind [`vibe_contract::routine`].
//!
//! Each checks its own ranges and refuses what does not fit, whatever the JDK's callers promise: a race on a
//! `StringBuilder` or a `Cipher` breaks such promises. What a routine reads may change under it, so no address
//! is derived from an element without a check.

// For what `#[routine]` expands to.
extern crate self as vibe_routines;

mod aes;
mod base64;
mod big_integer;
mod chacha;
mod checksum;
mod compare;
mod convert;
mod cpu;
mod digest;
mod fields;
mod ghash;
pub mod glue;
mod hash;
mod math;
mod memory;
mod scan;
mod search;
mod span;

use vibe_contract::class::ClassId;
use vibe_contract::routine::Routine;

/// The functions of some rows of the table, for this CPU.
#[macro_export]
macro_rules! addresses {
    (
        $($(#[$doc:meta])* $helper:ident $helper_domain:ident $helper_effect:ident $helper_function:path;)*
        $($class:literal {
            $($routine:ident $domain:ident $effect:ident $function:path, $name:literal $descriptor:literal;)*
        })*
    ) => {
        [$($helper_function(),)* $($($function(),)*)*]
    };
}

macro_rules! own_addresses {
    (library { $($rows:tt)* } runtime $others:tt) => {
        addresses!($($rows)*)
    };
}

/// What `Entries::routines` points to.
#[repr(C)]
pub struct Table {
    functions: [usize; Routine::COUNT],
    fields: fields::Offsets,
    fault_guard_offset: usize,
}

impl Table {
    /// # Safety
    /// The functions are the [`addresses`] of the runtime's rows. Each thread has its [`vibe_os::FaultGuard`] at this
    /// offset from its record.
    pub unsafe fn new(runtime_functions: &[usize], fault_guard_offset: usize) -> Table {
        let functions = [&vibe_contract::with_routines!(own_addresses), runtime_functions].concat();
        let functions = functions.try_into().expect("each routine has a function");
        Table { functions, fields: Default::default(), fault_guard_offset }
    }

    /// Learns of a boot class, given where it declares an instance field of some name and descriptor.
    ///
    /// # Safety
    /// The id and the offsets are true.
    #[inline]
    pub unsafe fn note_class(&self, name: &[u8], id: ClassId, offset_of: impl Fn(&str, &str) -> Option<u32>) {
        self.fields.note_class(name, id, offset_of);
    }
}
