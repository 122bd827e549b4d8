//! Going on after a bus error, which is how an access past the end of a mapped file fails.

use std::arch::asm;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::native::signals::register;

/// The registers of a thread that a signal has interrupted. It resumes with what they are changed to.
pub struct Fault<'a>(pub(crate) &'a mut libc::ucontext_t);

#[derive(Clone, Copy)]
pub(crate) enum Register {
    Pc,
    Frame,
    Stack,
    #[cfg(target_arch = "aarch64")]
    Link,
}

impl Fault<'_> {
    fn set(&mut self, which: Register, value: usize) {
        *register(self.0, which) = value as _;
    }

    pub fn pc(&mut self) -> usize {
        *register(self.0, Register::Pc) as usize
    }

    pub fn frame_pointer(&mut self) -> usize {
        *register(self.0, Register::Frame) as usize
    }

    pub fn stack_pointer(&mut self) -> usize {
        *register(self.0, Register::Stack) as usize
    }

    /// Makes the thread go on as if the instruction before `return_address` had called `function`.
    ///
    /// # Safety
    /// Such a call would be sound at the place of the fault.
    pub unsafe fn call(&mut self, function: usize, return_address: usize) {
        #[cfg(target_arch = "x86_64")]
        {
            let top = self.stack_pointer() - size_of::<usize>();
            // SAFETY: the word is in the red zone, which the signal's own frame is clear of.
            unsafe { std::ptr::with_exposed_provenance_mut::<usize>(top).write(return_address) };
            self.set(Register::Stack, top);
        }
        #[cfg(target_arch = "aarch64")]
        self.set(Register::Link, return_address);
        self.set(Register::Pc, function);
    }
}

/// Lets one thread give up on code that faults.
#[derive(Default)]
#[repr(C)]
pub struct FaultGuard {
    /// Where to go on; 0 outside [`FaultGuard::run`].
    landing: AtomicUsize,
    stack_pointer: AtomicUsize,
}

impl FaultGuard {
    /// Tells whether `body` ran to its end.
    ///
    /// # Safety
    /// The guard is the calling thread's, and `body` may be dropped at any access: it owns nothing and takes no lock.
    #[inline]
    pub unsafe fn run<F: Fn()>(&self, body: F) -> bool {
        extern "C" fn call<F: Fn()>(body: &F) -> usize {
            body();
            1
        }

        let mut outcome = 0;
        // SAFETY: at the label, only the stack pointer is relied on. Each other register is restored or declared lost.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!(
                "push rbx", "push rbp",
                "mov [rsi + 8], rsp", "lea rax, [rip + 2f]", "mov [rsi], rax",
                "call {call}", "jmp 3f",
                "2: xor eax, eax",
                "3: pop rbp", "pop rbx",
                call = sym call::<F>, in("rdi") &body, in("rsi") self, inout("rax") outcome,
                out("r12") _, out("r13") _, out("r14") _, out("r15") _, clobber_abi("C"),
            );
            #[cfg(target_arch = "aarch64")]
            asm!(
                "stp x19, x29, [sp, -16]!",
                "adr x2, 2f", "mov x3, sp", "stp x2, x3, [x1]",
                "bl {call}", "b 3f",
                "2: mov x0, 0",
                "3: ldp x19, x29, [sp], 16", "mov x4, x0",
                call = sym call::<F>, in("x0") &body, in("x1") self, inout("x4") outcome,
                out("x20") _, out("x21") _, out("x22") _, out("x23") _, out("x24") _, out("x25") _,
                out("x26") _, out("x27") _, out("x28") _, clobber_abi("C"),
            );
        }
        self.landing.store(0, Relaxed);
        outcome == 1usize
    }

    /// Makes [`FaultGuard::run`] return, if the thread that faulted is within it. Tells whether it is.
    ///
    /// # Safety
    /// The guard is that thread's.
    pub unsafe fn abandon(&self, fault: &mut Fault) -> bool {
        let landing = self.landing.load(Relaxed);
        if landing != 0 {
            fault.set(Register::Pc, landing);
            fault.set(Register::Stack, self.stack_pointer.load(Relaxed));
        }
        landing != 0
    }
}
