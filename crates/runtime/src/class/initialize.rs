//! Class initialisation (JVMS 5.5).

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use vibe_classfile::{AccessFlags, Constant};

use super::{Class, ClassRef};
use crate::{Handle, Thread, Throws, Value, exception, jdk, linking};

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum State {
    Loaded,
    Linked,
    Initializing,
    Initialized,
    Failed,
}

impl Class {
    pub(super) fn is_in(&self, state: State) -> bool {
        self.state.load(Acquire) == state as u8
    }

    pub(super) fn advance(&self, from: State, to: State) -> bool {
        self.state.compare_exchange(from as u8, to as u8, AcqRel, Acquire).is_ok()
    }

    #[inline]
    pub fn is_initialized(&self) -> bool {
        self.is_in(State::Initialized)
    }

    fn declares_default_methods(&self) -> bool {
        self.declared().methods().any(|method| !method.flags().intersects(AccessFlags::ABSTRACT | AccessFlags::STATIC))
    }
}

impl ClassRef {
    /// Returns once the class is initialised, or at once if this thread is initialising it.
    #[inline]
    pub fn initialize(self, t: &mut Thread) -> Throws<()> {
        if self.is_initialized() || self.initializer.load(Relaxed) == t.id() {
            return Ok(());
        }
        t.scope(|t| self.initialize_slowly(t))
    }

    fn initialize_slowly(self, t: &mut Thread) -> Throws<()> {
        self.link(t)?;
        let classes = &t.vm().classes;
        if !self.advance(State::Linked, State::Initializing) {
            t.blocked(|| {
                let mut guard = classes.initialization.lock();
                classes.initialized.wait_while(&mut guard, |()| self.is_in(State::Initializing));
            });
            return if self.is_initialized() { Ok(()) } else { self.throw_failed_earlier(t) };
        }

        self.initializer.store(t.id(), Relaxed);
        let result = self.run_initializers(t).map_err(|thrown| {
            let exception = t.catch(thrown);
            self.record_failure(t, exception);
            exception
        });
        self.initializer.store(0, Relaxed);
        {
            let _guard = classes.initialization.lock();
            self.state.store(if result.is_ok() { State::Initialized } else { State::Failed } as u8, Release);
            classes.initialized.notify_all();
        }
        result.map_err(|exception| match jdk::Error.is_instance(t, exception) {
            true => t.throw_object(exception),
            false => t.throw_made(|t| {
                jdk::ExceptionInInitializerError.construct(t, "(Ljava/lang/Throwable;)V", &[exception.into()])
            }),
        })
    }

    fn run_initializers(self, t: &mut Thread) -> Throws<()> {
        self.set_constant_values(t)?;
        if !self.is_interface() {
            if let Some(parent) = self.super_class.filter(|parent| !parent.is_initialized()) {
                t.check_stack()?;
                parent.initialize(t)?;
            }
            self.initialize_interfaces(t, &mut Default::default())?;
        }
        match self.declared_method(b"<clinit>", b"()V").filter(|method| method.is_static()) {
            Some(initializer) => t.call(initializer, []).map(drop),
            None => Ok(()),
        }
    }

    /// Initialises the superinterfaces that have default methods, each after its own.
    fn initialize_interfaces(self, t: &mut Thread, seen: &mut hashbrown::HashSet<ClassRef>) -> Throws<()> {
        for &interface in &self.interfaces {
            if !interface.interfaces.is_empty() && seen.insert(interface) {
                t.check_stack()?;
                interface.initialize_interfaces(t, seen)?;
            }
            if !interface.is_initialized() && interface.declares_default_methods() {
                interface.initialize(t)?;
            }
        }
        Ok(())
    }

    fn set_constant_values(self, t: &mut Thread) -> Throws<()> {
        for field in self.declared_fields().filter(|field| field.is_static()) {
            let Some(index) = field.rom().constant_value() else { continue };
            t.scope(|t| {
                let value: Value = match self.declared().constant(index) {
                    Constant::String(text) => t.intern_mutf8(text)?.into(),
                    Constant::Integer(value) => Value::from_bits(t, field.kind(), value as u64),
                    number => linking::number(number).unwrap_or(Value::Void),
                };
                t.mirror(self).get(t).store(t, field.offset(), value);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Keeps the text and trace of the exception, but not the exception, which could hold on to anything.
    fn record_failure(self, t: &mut Thread, exception: Handle) {
        let text = format!("Exception {} [in thread \"{}\"]", exception::describe(t, exception), t.name());
        // The failure may be for want of heap or stack, and then there is no trace.
        let trace = jdk::Throwable.call(t, "getStackTrace", "()[Ljava/lang/StackTraceElement;", &[exception.into()]);
        let cell = trace.and_then(|trace| self.add_constant(t, trace.object())).ok();
        t.clear_exception();
        self.links().lock().initialization_failure = Some((text, cell));
    }

    fn throw_failed_earlier(self, t: &mut Thread) -> Throws<()> {
        let (text, cell) = self.links().lock().initialization_failure.clone().unwrap_or_default();
        let text = t.new_string(&text)?;
        let cause = jdk::ExceptionInInitializerError.construct(t, "(Ljava/lang/String;)V", &[text.into()])?;
        jdk::Throwable::stackTrace.set(t, cause, cell.and_then(|cell| self.constant_in(t, cell)));
        jdk::Throwable::backtrace.set(t, cause, None);
        Err(t.throw_caused(jdk::NoClassDefFoundError, format_args!("Could not initialize class {self}"), cause))
    }
}
