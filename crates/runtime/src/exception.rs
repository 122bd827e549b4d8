//! Throwing from Rust, and the stack traces that throwables record.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;
use vibe_contract::object::Ref;

use crate::exec::Frame;
use crate::jdk::{self, KnownClass};
use crate::{ClassRef, Handle, Kind, MethodRef, Thread, Value};

/// Proof that an exception is pending on the thread.
#[derive(Debug)]
pub struct Thrown(());

pub type Throws<T> = Result<T, Thrown>;

/// Making an exception can throw another. Past this depth the JDK cannot make any.
const MOST_NESTED_THROWS: u32 = 64;

impl<'s> Thread<'s> {
    pub fn throw_object(&self, exception: Handle) -> Thrown {
        self.record.pending_exception.set(exception.get(self).to_ref());
        Thrown(())
    }

    #[cold]
    pub fn throw(&mut self, class: KnownClass, message: impl Display) -> Thrown {
        self.throw_known(class, Some(&message.to_string()), None)
    }

    /// Throws an exception that has no message.
    #[cold]
    pub fn throw_plain(&mut self, class: KnownClass) -> Thrown {
        self.throw_known(class, None, None)
    }

    #[cold]
    pub fn throw_caused(&mut self, class: KnownClass, message: impl Display, cause: Handle) -> Thrown {
        self.throw_known(class, Some(&message.to_string()), Some(cause))
    }

    fn throw_known(&mut self, class: KnownClass, message: Option<&str>, cause: Option<Handle>) -> Thrown {
        let depth = self.nested_throws.fetch_add(1, Relaxed);
        assert!(depth < MOST_NESTED_THROWS, "cannot make a {}: {}", class.name, message.unwrap_or_default());
        let result = self.scope(|t| {
            t.clear_exception();
            let class = class.load(t)?;
            let message = message.map(|message| t.new_string(message)).transpose()?;
            Ok(t.throw_new(class, message, cause))
        });
        self.nested_throws.store(depth, Relaxed);
        result.unwrap_or_else(|thrown| thrown)
    }

    /// Throws an instance of any class of throwable, or whatever prevents making it.
    pub fn throw_new(&mut self, class: ClassRef, message: Option<Handle>, cause: Option<Handle>) -> Thrown {
        let exception = match message {
            Some(message) => self.construct(class, "(Ljava/lang/String;)V", &[message.into()]),
            None => self.construct(class, "()V", &[]),
        };
        exception.map_or_else(
            |thrown| thrown,
            |exception| {
                if cause.is_some() {
                    jdk::Throwable::cause.set(self, exception, cause);
                }
                self.throw_object(exception)
            },
        )
    }

    /// Throws the exception that `make` returns.
    pub fn throw_made(&mut self, make: impl for<'n> FnOnce(&mut Thread<'n>) -> Throws<Handle<'n>>) -> Thrown {
        self.scope(|t| make(t).map_or_else(|thrown| thrown, |exception| t.throw_object(exception)))
    }

    /// Makes a `VirtualMachineError` without running its constructor, for which there may be no room.
    pub(crate) fn new_error_directly(&mut self, class: KnownClass, message: Option<&str>) -> Throws<Handle<'s>> {
        let error = class.allocate(self)?;
        let message = message.map(|message| self.new_string(message)).transpose()?;
        jdk::Throwable::detailMessage.set(self, error, message);
        fill_in_stack_trace(self, error)?;
        Ok(error)
    }

    /// A thread that must end finds its stack full, and is unwound by any throwable, since no handler sees it.
    pub(crate) fn throw_stack_overflow(&mut self) -> Thrown {
        if self.is_ending() {
            return crate::gc::throw_spare_error(self);
        }
        self.throw_made(|t| t.new_error_directly(jdk::StackOverflowError, None))
    }

    pub fn non_null<T>(&mut self, value: Option<T>) -> Throws<T> {
        value.ok_or_else(|| self.throw_plain(jdk::NullPointerException))
    }

    /// Fails if Java or native code has left an exception pending.
    #[inline]
    pub fn check_exception(&self) -> Throws<()> {
        if self.record.pending_exception.get().is_null() { Ok(()) } else { Err(Thrown(())) }
    }

    pub fn pending_exception(&self) -> Option<Handle<'s>> {
        self.root_ref(self.record.pending_exception.get())
    }

    pub fn clear_exception(&self) {
        self.record.pending_exception.set(Ref::NULL);
    }

    /// Takes the pending exception.
    pub fn catch(&self, _: Thrown) -> Handle<'s> {
        let exception = self.pending_exception().expect("an exception is pending");
        self.clear_exception();
        exception
    }

    /// Takes the pending exception if it is an instance of `class`, and else leaves it thrown.
    pub fn catch_only(&self, thrown: Thrown, class: KnownClass) -> Throws<Handle<'s>> {
        let exception = self.catch(thrown);
        if class.is_instance(self, exception) { Ok(exception) } else { Err(self.throw_object(exception)) }
    }
}

/// The class and message of a throwable, found without running Java code.
pub fn describe(t: &Thread, throwable: Handle) -> String {
    let class = throwable.class(t);
    match jdk::Throwable::detailMessage.get(t, throwable) {
        Some(message) => format!("{class}: {}", message.to_rust_string(t)),
        None => class.to_string(),
    }
}

/// A place in a method, as a stack trace records it.
#[derive(Clone, Copy)]
pub struct TraceEntry {
    pub method: MethodRef,
    pub bci: u16,
}

impl TraceEntry {
    pub fn of(frame: &Frame) -> Self {
        TraceEntry { method: frame.method, bci: frame.bci() }
    }

    pub fn line_number(self) -> Option<u16> {
        self.method.rom().code()?.line_number(self.bci)
    }
}

impl Display for TraceEntry {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        use vibe_classfile::mutf8::display;
        write!(f, "{}.{}(", self.method.class, display(self.method.name()))?;
        match (self.method.rom().class().source_file(), self.line_number()) {
            _ if self.method.is_native() => write!(f, "Native Method)"),
            (Some(file), Some(line)) => write!(f, "{}:{line})", display(file)),
            (Some(file), None) => write!(f, "{})", display(file)),
            (None, _) => write!(f, "Unknown Source)"),
        }
    }
}

/// The value of `Throwable.backtrace`: an `Object[]` of a `long[]`, then the mirrors that keep its methods
/// loaded. The `long[]` says whether the top frame was left out as hidden, then has a word for each entry.
pub struct Backtrace {
    pub entries: Vec<TraceEntry>,
    pub has_hidden_top: bool,
}

impl Backtrace {
    pub fn read(t: &Thread, backtrace: Handle) -> Backtrace {
        let words = backtrace.get(t).element(0).expect("a backtrace has words").elements::<i64>();
        let entries = words[1..].iter().filter_map(|&word| {
            // SAFETY: `fill_in_stack_trace` wrote a method's address, and the backtrace keeps it loaded.
            let method = unsafe { MethodRef::from_address(word as usize >> 16) }?;
            Some(TraceEntry { method, bci: word as u16 })
        });
        Backtrace { entries: entries.collect(), has_hidden_top: words[0] != 0 }
    }
}

/// Records the current stack in a throwable, less the frames that are making it.
pub fn fill_in_stack_trace(t: &mut Thread, throwable: Handle) -> Throws<()> {
    let options = &t.vm().options;
    if !options.stack_trace_in_throwable {
        return Ok(());
    }
    let class = throwable.class(t);
    let (mut words, mut unloadable) = (SmallVec::<[i64; 64]>::new(), SmallVec::<[ClassRef; 16]>::new());
    // The names of the throwable's own methods that may still be on top.
    let mut makers: &[&[u8]] = &[b"fillInStackTrace", b"<init>"];
    words.push(0);
    _ = t.frames().visit_places(|method, bci| {
        let is_shown = options.show_hidden_frames || !method.is_hidden();
        if !makers.is_empty() {
            let position = makers.iter().position(|&name| name == method.name());
            if let Some(position) = position.filter(|_| class.is_subtype_of(method.class)) {
                makers = &makers[position..];
                return ControlFlow::Continue(());
            }
            (makers, words[0]) = (&[], (!is_shown).into());
        }
        if words.len() > options.max_stack_trace_depth {
            return ControlFlow::Break(());
        }
        if is_shown {
            words.push((method.address() << 16 | usize::from(bci)) as i64);
            if method.class.can_unload() && unloadable.last() != Some(&method.class) {
                unloadable.push(method.class);
            }
        }
        ControlFlow::Continue(())
    });

    let backtrace = t.new_array_of_kind(Kind::Reference, 1 + unloadable.len())?;
    let array = t.new_array_from(&words)?;
    backtrace.set_element(t, 0, array);
    for (index, class) in unloadable.iter().enumerate() {
        backtrace.get(t).set_element(1 + index, t.raw(class.record.mirror.get()));
    }
    jdk::Throwable::backtrace.set(t, throwable, backtrace);
    jdk::Throwable::depth.set(t, throwable, words.len() as i32 - 1);
    Ok(())
}

/// Prints a throwable's trace as Java does, or just its name and message if Java cannot.
pub fn print_stack_trace(t: &mut Thread, throwable: Handle) {
    if t.vm().is_booted() && jdk::Throwable.call(t, "printStackTrace", "()V", &[Value::from(throwable)]).is_ok() {
        return;
    }
    t.clear_exception();
    t.vm().print_error(format_args!("{}\n", describe_fully(t, throwable)));
}

/// A throwable and its causes with their traces, found without running Java code.
pub fn describe_fully(t: &Thread, throwable: Handle) -> String {
    const MOST_CAUSES: usize = 8;
    let cause = |&effect: &Handle| jdk::Throwable::cause.get(t, effect).filter(|cause| !cause.is_same(effect));
    let with_trace = |throwable| {
        let trace = jdk::Throwable::backtrace.get(t, throwable).map(|backtrace| Backtrace::read(t, backtrace).entries);
        trace.iter().flatten().fold(describe(t, throwable), |text, entry| format!("{text}\n\tat {entry}"))
    };
    let causes = std::iter::successors(Some(t.root(throwable.get(t))), cause).take(MOST_CAUSES);
    causes.map(with_trace).collect::<Vec<_>>().join("\nCaused by: ")
}
