//! The functions behind [`vibe_contract::routine`].

mod copy;

use vibe_contract::routine::Routine;

macro_rules! addresses {
    ($($(#[$doc:meta])* $routine:ident $effect:ident $function:path $(, $($method:literal)+)?;)*) => {
        [$(($function as *const ()).expose_provenance()),*]
    };
}

/// The address of each routine's function for this CPU.
pub fn table() -> [usize; Routine::COUNT] {
    vibe_contract::with_routines!(addresses)
}
