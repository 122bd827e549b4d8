//! Calling Java from Rust.

use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;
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

impl<'s> Thread<'s> {
    /// Calls exactly this method, whose class is initialised. The arguments, the receiver first, match its
    /// descriptor. Taking them must not reach a safepoint.
    #[inline]
    pub fn call<'a>(&mut self, method: MethodRef, arguments: impl IntoIterator<Item = Value<'a>>) -> Throws<Value<'s>> {
        let (mut placed, mut stack) = (Arguments::default(), SmallVec::<[u64; 8]>::new());
        let (mut general, mut floating) = (placed.general.iter_mut(), placed.floating.iter_mut());
        for argument in arguments {
            let register =
                if argument.kind().is_some_and(Kind::is_floating) { floating.next() } else { general.next() };
            match register {
                Some(register) => *register = argument.to_bits(self),
                None => stack.push(argument.to_bits(self)),
            }
        }
        (placed.stack, placed.stack_count) = (stack.as_ptr().expose_provenance(), stack.len());
        self.enter_java(method, &mut placed)?;
        Ok(match method.return_kind {
            Some(kind) => {
                Value::from_bits(self, kind, if kind.is_floating() { placed.floating[0] } else { placed.general[0] })
            }
            None => Value::Void,
        })
    }

    #[inline]
    fn enter_java(&mut self, method: MethodRef, arguments: &mut Arguments) -> Throws<()> {
        let record = &self.record;
        // SAFETY: the stub has this type, and the arguments are in place. This is the thread itself.
        unsafe {
            self.suspend_exit();
            std::mem::transmute::<usize, EnterJava>(record.entries.stubs.enter_java)(record, &method.record, arguments);
            self.restore_exit();
        }
        self.check_exception()
    }
}
