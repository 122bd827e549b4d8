//! Class initialisation (JVMS 5.5).

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use vibe_classfile::{AccessFlags, Constant};

use super::{Class, ClassRef, FieldRef};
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
        if self.is_ready_for(t) {
            return Ok(());
        }
        // An overflow here fails only this attempt. Once it has begun, one would fail the class for good.
        t.check_stack()?;
        t.scope(|t| self.initialize_slowly(t))
    }

    #[inline]
    fn is_ready_for(self, t: &Thread) -> bool {
        self.is_initialized() || self.record.initializer.load(Relaxed) == t.id()
    }

    fn initialize_as_supertype(self, t: &mut Thread) -> Throws<()> {
        t.check_stack_leniently()?;
        if self.is_ready_for(t) { Ok(()) } else { self.initialize_slowly(t) }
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

        crate::tiers::note_instantiable(t, self);
        self.record.initializer.store(t.id(), Relaxed);
        let result = self.run_initializers(t).map_err(|thrown| {
            let exception = t.catch(thrown);
            self.record_failure(t, exception);
            exception
        });
        self.record.initializer.store(0, Relaxed);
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
        self.declared_fields().try_for_each(|field| t.scope(|t| field.set_constant_value(t)))?;
        if !self.is_interface() {
            self.super_class.into_iter().try_for_each(|parent| parent.initialize_as_supertype(t))?;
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
                t.check_stack_leniently()?;
                interface.initialize_interfaces(t, seen)?;
            }
            if !interface.is_initialized() && interface.declares_default_methods() {
                interface.initialize_as_supertype(t)?;
            }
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

impl FieldRef {
    fn set_constant_value(self, t: &mut Thread) -> Throws<()> {
        let Some(index) = self.is_static().then(|| self.rom().constant_value()).flatten() else { return Ok(()) };
        let value: Value = match self.class.declared().constant(index) {
            Constant::String(text) => t.intern_mutf8(text)?.into(),
            Constant::Integer(value) => Value::from_bits(t, self.kind(), value as u64),
            number => linking::number(number).unwrap_or(Value::Void),
        };
        t.mirror(self.class).get(t).store(t, self.offset(), value);
        Ok(())
    }

    /// For JNI and `Unsafe`, which can read a constant without its class being initialised.
    pub fn expose(self, t: &mut Thread) -> Throws<FieldRef> {
        if self.flags().contains(AccessFlags::FINAL) && !self.class.is_initialized() {
            self.set_constant_value(t)?;
        }
        Ok(self)
    }
}
