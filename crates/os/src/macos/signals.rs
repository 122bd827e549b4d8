//! What a signal handler is told, and the signals that other systems lack.

use std::ffi::c_int;

use crate::fault::Register;

pub const OWN_NAMES: &[(&str, c_int)] = &[("EMT", libc::SIGEMT), ("INFO", libc::SIGINFO)];

/// Whether a process sent the signal, and no instruction caused it.
pub fn is_sent(info: &libc::siginfo_t) -> bool {
    const SI_USER: c_int = 0x10001;
    !(1..SI_USER).contains(&info.si_code)
}

pub fn register(context: &mut libc::ucontext_t, register: Register) -> &mut u64 {
    // SAFETY: the kernel puts the registers in the signal's frame, beside the context that points at them.
    let state = unsafe { &mut (*context.uc_mcontext).__ss };
    match register {
        Register::Pc => &mut state.__pc,
        Register::Frame => &mut state.__fp,
        Register::Stack => &mut state.__sp,
        Register::Link => &mut state.__lr,
    }
}
