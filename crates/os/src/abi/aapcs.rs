//! Variable arguments on AArch64 Linux (AAPCS64, appendix B).

use std::ffi::c_void;

use super::Slots;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Reader {
    stack: Slots,
    general_top: *const u64,
    floating_top: *const u64,
    general_offset: i32,
    floating_offset: i32,
}

impl Reader {
    /// # Safety
    /// The list is valid. It points at a structure like ours, which stays as it is.
    #[inline]
    pub unsafe fn new(list: *const c_void) -> Reader {
        // SAFETY: the caller's promise.
        unsafe { *list.cast() }
    }

    /// Where the next argument is.
    #[inline]
    pub fn advance(&mut self, is_floating: bool) -> *const u64 {
        let (offset, top, size) = if is_floating {
            (&mut self.floating_offset, self.floating_top, 16)
        } else {
            (&mut self.general_offset, self.general_top, 8)
        };
        if *offset >= 0 {
            return self.stack.advance();
        }
        top.wrapping_byte_offset(std::mem::replace(offset, *offset + size) as isize)
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! forward_aapcs {
    ($named:tt, $target:path) => {
        std::arch::naked_asm!(
            "stp x29, x30, [sp, #-240]!",
            "mov x29, sp",
            "stp q0, q1, [sp, #48]", "stp q2, q3, [sp, #80]", "stp q4, q5, [sp, #112]", "stp q6, q7, [sp, #144]",
            "stp x0, x1, [sp, #176]", "stp x2, x3, [sp, #192]", "stp x4, x5, [sp, #208]", "stp x6, x7, [sp, #224]",
            "add x9, sp, #240", "stp x9, x9, [sp, #16]",
            "add x9, sp, #176", "str x9, [sp, #32]",
            concat!("mov w9, #(8 * ", $named, " - 64)"), "mov w10, #-128", "stp w9, w10, [sp, #40]",
            concat!("add x", $named, ", sp, #16"),
            "bl {}",
            "ldp x29, x30, [sp], #240",
            "ret",
            sym $target,
        )
    };
}
