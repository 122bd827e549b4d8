//! Calling Java from Rust.

use std::sync::atomic::Ordering::Relaxed;

use vibe_contract::thread::{Arguments, EnterJava};

use crate::{Kind, MethodRef, Thread, ThreadData, Throws, Value};

impl ThreadData {
    /// Keeps the Java frames so far where a walk finds them, before an entry frame.
    ///
    /// # Safety
    /// This is the calling thread's, which is running, and no walk of it is under way.
    #[inline]
    pub(crate) unsafe fn suspend_exit(&self) {
        // SAFETY: the caller's promise.
        unsafe { (*self.suspended_exits.get()).push(self.record.exit_frame.load(Relaxed)) };
    }

    /// Undoes [`Self::suspend_exit`].
    ///
    /// # Safety
    /// As for that.
    #[inline]
    pub(crate) unsafe fn restore_exit(&self) {
        // SAFETY: the caller's promise.
        self.record.exit_frame.store(unsafe { (*self.suspended_exits.get()).pop() }.unwrap_or(0), Relaxed);
    }
}

/// The arguments of a call, each as the bits that a register holds. They are valid until the next safepoint.
#[derive(Default)]
pub struct Placement {
    placed: Arguments,
    general: usize,
    floating: usize,
    stack: Vec<u64>,
}

impl Placement {
    #[inline(always)]
    pub fn push(&mut self, kind: Kind, bits: u64) {
        let (registers, used) = match kind.is_floating() {
            true => (&mut self.placed.floating[..], &mut self.floating),
            false => (&mut self.placed.general[..], &mut self.general),
        };
        match registers.get_mut(*used) {
            Some(register) => (*register, *used) = (bits, *used + 1),
            None => self.stack.push(bits),
        }
    }
}

impl<'s> Thread<'s> {
    /// Calls exactly this method, whose class is initialised. The arguments, the receiver first, match its
    /// descriptor. Taking them must not reach a safepoint.
    #[inline]
    pub fn call<'a>(&mut self, method: MethodRef, arguments: impl IntoIterator<Item = Value<'a>>) -> Throws<Value<'s>> {
        let mut placement = Placement::default();
        arguments.into_iter().for_each(|value| placement.push(value.kind().unwrap_or(Kind::Int), value.to_bits(self)));
        let bits = self.call_placed(method, &mut placement)?;
        Ok(method.return_kind.map_or(Value::Void, |kind| Value::from_bits(self, kind, bits)))
    }

    /// Gives the bits of the result, which are valid until the next safepoint.
    #[inline(always)]
    pub fn call_placed(&mut self, method: MethodRef, arguments: &mut Placement) -> Throws<u64> {
        let (record, Placement { placed, stack, .. }) = (&self.record, arguments);
        (placed.stack, placed.stack_count) = (stack.as_ptr().expose_provenance(), stack.len());
        // SAFETY: the stub has this type, and the arguments are in place. This is the thread itself.
        unsafe {
            self.suspend_exit();
            std::mem::transmute::<usize, EnterJava>(record.entries.stubs.enter_java)(record, &method.record, placed);
            self.restore_exit();
        }
        self.check_exception()?;
        Ok(if method.return_kind.is_some_and(Kind::is_floating) { placed.floating[0] } else { placed.general[0] })
    }
}
