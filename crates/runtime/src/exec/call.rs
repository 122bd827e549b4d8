//! Calling Java from Rust.

use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;
use vibe_contract::thread::{Arguments, EnterJava};

use crate::{Kind, MethodRef, Thread, Throws, Value};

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
        let (record, exits) = (&self.record, self.suspended_exits.get());
        // SAFETY: the stub has this type, and the arguments are in place. Only this thread changes its list of
        // exits, and it holds no borrow of it across the call.
        unsafe {
            (*exits).push(record.exit_frame.load(Relaxed));
            std::mem::transmute::<usize, EnterJava>(record.entries.stubs.enter_java)(record, &method.record, arguments);
            record.exit_frame.store((*exits).pop().unwrap_or(0), Relaxed);
        }
        self.check_exception()
    }
}
