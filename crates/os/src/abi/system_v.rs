//! Variable arguments on x86-64 (System V ABI, 3.5.7).

use std::ffi::c_void;

use super::Slots;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Reader {
    general_offset: u32,
    floating_offset: u32,
    stack: Slots,
    registers: *const u64,
}

impl Reader {
    /// # Safety
    /// The list is valid. It points at a structure like ours, which stays as it is.
    #[inline]
    pub unsafe fn new(list: *const c_void) -> Reader {
        let list = list.cast::<Reader>();
        // SAFETY: the caller's promise. The fields have just been written one by one, and a wider load would stall.
        unsafe {
            Reader {
                general_offset: (&raw const (*list).general_offset).read_volatile(),
                floating_offset: (&raw const (*list).floating_offset).read_volatile(),
                stack: (&raw const (*list).stack).read_volatile(),
                registers: (&raw const (*list).registers).read_volatile(),
            }
        }
    }

    /// Where the next argument is.
    #[inline]
    pub fn advance(&mut self, is_floating: bool) -> *const u64 {
        let (offset, end, size) =
            if is_floating { (&mut self.floating_offset, 176, 16) } else { (&mut self.general_offset, 48, 8) };
        if *offset >= end {
            return self.stack.advance();
        }
        self.registers.wrapping_byte_add(std::mem::replace(offset, *offset + size) as usize)
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! forward_system_v {
    (@register 1) => { "rsi" };
    (@register 2) => { "rdx" };
    (@register 3) => { "rcx" };
    (@register 4) => { "r8" };
    ($named:tt, $target:path) => {
        std::arch::naked_asm!(
            "sub rsp, 216",
            "mov [rsp + 40], rsi", "mov [rsp + 48], rdx", "mov [rsp + 56], rcx", "mov [rsp + 64], r8", "mov [rsp + 72], r9",
            // `al` counts the vector registers in use.
            "test al, al",
            "jz 2f",
            "movaps [rsp + 80], xmm0", "movaps [rsp + 96], xmm1", "movaps [rsp + 112], xmm2", "movaps [rsp + 128], xmm3",
            "movaps [rsp + 144], xmm4", "movaps [rsp + 160], xmm5", "movaps [rsp + 176], xmm6", "movaps [rsp + 192], xmm7",
            "2:",
            concat!("mov dword ptr [rsp], 8 * ", $named),
            "mov dword ptr [rsp + 4], 48",
            "lea rax, [rsp + 224]", "mov [rsp + 8], rax",
            "lea rax, [rsp + 32]", "mov [rsp + 16], rax",
            concat!("mov ", $crate::forward_system_v!(@register $named), ", rsp"),
            "call {}",
            "add rsp, 216",
            "ret",
            sym $target,
        )
    };
}
