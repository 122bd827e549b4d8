//! C's variable arguments, which stable Rust can neither define nor read.

use vibe_runtime::Kind;

/// What a `va_list` parameter points at (System V x86-64 ABI, 3.5.7).
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
#[repr(C)]
pub struct VaList {
    general_offset: u32,
    floating_offset: u32,
    stack: *const u64,
    registers: *const u64,
}

/// What a `va_list` parameter points at (AAPCS64, appendix B).
#[cfg(target_arch = "aarch64")]
#[derive(Clone, Copy)]
#[repr(C)]
pub struct VaList {
    stack: *const u64,
    general_top: *const u64,
    floating_top: *const u64,
    general_offset: i32,
    floating_offset: i32,
}

impl VaList {
    #[cfg(target_arch = "x86_64")]
    #[inline]
    fn next_register(&mut self, is_floating: bool) -> Option<*const u64> {
        let (offset, end, size) =
            if is_floating { (&mut self.floating_offset, 176, 16) } else { (&mut self.general_offset, 48, 8) };
        (*offset < end).then(|| self.registers.wrapping_byte_add(std::mem::replace(offset, *offset + size) as usize))
    }

    #[cfg(target_arch = "aarch64")]
    #[inline]
    fn next_register(&mut self, is_floating: bool) -> Option<*const u64> {
        let (offset, top, size) = if is_floating {
            (&mut self.floating_offset, self.floating_top, 16)
        } else {
            (&mut self.general_offset, self.general_top, 8)
        };
        (*offset < 0).then(|| top.wrapping_byte_offset(std::mem::replace(offset, *offset + size) as isize))
    }

    /// The bits of the next argument. C has passed a `float` as a `double`.
    ///
    /// # Safety
    /// There is one, of this kind.
    #[inline]
    pub unsafe fn next(&mut self, kind: Kind) -> u64 {
        let place = self.next_register(kind.is_floating()).unwrap_or_else(|| {
            self.stack = self.stack.wrapping_add(1);
            self.stack.wrapping_sub(1)
        });
        // SAFETY: the caller's promise.
        let bits = unsafe { *place };
        if kind == Kind::Float { (f64::from_bits(bits) as f32).to_bits().into() } else { bits }
    }
}

/// The body of a naked function that takes `$named` integer arguments and then `...`, and passes them
/// on to `$target` with a `va_list` in place of the dots.
#[cfg(target_arch = "x86_64")]
macro_rules! forward_variadic {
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
            concat!("mov ", $crate::variadic::forward_variadic!(@register $named), ", rsp"),
            "call {}",
            "add rsp, 216",
            "ret",
            sym $target,
        )
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! forward_variadic {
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

pub(crate) use forward_variadic;
