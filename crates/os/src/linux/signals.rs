//! What a signal handler is told, and the signals that other systems lack.

use std::ffi::c_int;

use crate::fault::Register;

pub const OWN_NAMES: &[(&str, c_int)] =
    &[("CLD", libc::SIGCHLD), ("POLL", libc::SIGIO), ("PWR", libc::SIGPWR), ("STKFLT", libc::SIGSTKFLT)];

/// Whether a process sent the signal, and no instruction caused it.
pub fn is_sent(info: &libc::siginfo_t) -> bool {
    info.si_code <= 0
}

#[cfg(target_arch = "x86_64")]
pub fn register(context: &mut libc::ucontext_t, register: Register) -> &mut i64 {
    &mut context.uc_mcontext.gregs[[libc::REG_RIP, libc::REG_RBP, libc::REG_RSP][register as usize] as usize]
}

#[cfg(target_arch = "aarch64")]
pub fn register(context: &mut libc::ucontext_t, register: Register) -> &mut u64 {
    let context = &mut context.uc_mcontext;
    match register {
        Register::Pc => &mut context.pc,
        Register::Frame => &mut context.regs[29],
        Register::Stack => &mut context.sp,
        Register::Link => &mut context.regs[30],
    }
}
