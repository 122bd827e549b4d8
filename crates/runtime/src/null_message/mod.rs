//! Helpful `NullPointerException` messages (JEP 358): what failed, and which expression was null.
//!
//! People search for these messages and programs parse them, so they are HotSpot's to the letter.
#![forbid(unsafe_code)]

mod origins;

use vibe_classfile::bytecode::{Instruction, InvokeKind, decode};
use vibe_classfile::mutf8::display;
use vibe_classfile::{AccessFlags, Code, Kind, RomMethod, descriptor};

use self::origins::{Origins, field_slots};
use crate::class::dotted;
use crate::exception::Backtrace;
use crate::{Handle, Thread, jdk};

/// How many steps of an access path a message shows.
const MOST_STEPS: u32 = 5;

/// Bounds the nesting of indexes within indexes, which does not count as steps.
const MOST_NESTING: u32 = 100;

/// The message for an exception that the VM threw, from the top of its stack trace.
pub fn explain(t: &Thread, exception: Handle) -> Option<String> {
    let backtrace = Backtrace::read(t, jdk::Throwable::backtrace.get(t, exception)?);
    let top = backtrace.entries.first().filter(|_| !backtrace.has_hidden_top)?;
    // An exception that reflection constructed, as a program might with `new`, has nothing to explain.
    if top.method.class.name() == b"jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor" {
        return None;
    }
    message(top.method.rom(), top.bci)
}

/// `None` if the instruction cannot fail on a null.
fn message(method: RomMethod, bci: u16) -> Option<String> {
    let code = method.code()?;
    let (action, depth) = failure(method, decode(code.bytes, bci).ok()?.0)?;
    let origins = Origins::find(method.class(), &code, bci);
    let explainer = Explainer { method, code, origins };
    let is_result = matches!(explainer.origin(bci, depth), Some((_, Instruction::Invoke(..))));
    Some(match explainer.expression(bci, depth, MOST_STEPS, MOST_NESTING) {
        Some(call) if is_result => format!("Cannot {action} because the return value of \"{call}\" is null"),
        Some(expression) => format!("Cannot {action} because \"{expression}\" is null"),
        None => format!("Cannot {action}"),
    })
}

/// What an instruction could not do, and how many slots of the operand stack are above the null.
fn failure(method: RomMethod, instruction: Instruction) -> Option<(String, usize)> {
    let member = |index| method.class().member_ref(index);
    let array = |kind| match kind {
        Kind::Reference => "object",
        Kind::Byte => "byte/boolean",
        _ => Kind::keyword(kind),
    };
    Some(match instruction {
        Instruction::ArrayLoad(kind) => (format!("load from {} array", array(kind)), 1),
        Instruction::ArrayStore(kind) => (format!("store to {} array", array(kind)), 1 + kind.slots()),
        Instruction::ArrayLength => ("read the array length".into(), 0),
        Instruction::Throw => ("throw exception".into(), 0),
        Instruction::MonitorEnter => ("enter synchronized block".into(), 0),
        Instruction::MonitorExit => ("exit synchronized block".into(), 0),
        Instruction::GetField(field) => (format!("read field \"{}\"", display(member(field).name)), 0),
        Instruction::PutField(field) => {
            (format!("assign field \"{}\"", display(member(field).name)), field_slots(method.class(), field))
        }
        // A constructor at the top of the trace is the exception's own: the program made it.
        Instruction::Invoke(kind, callee) if kind.has_receiver() && member(callee).name != b"<init>" => (
            format!("invoke \"{}\"", method_name(member(callee))),
            descriptor::parameter_slots(member(callee).descriptor),
        ),
        _ => return None,
    })
}

fn class_name(internal_name: &[u8]) -> String {
    match internal_name {
        b"java/lang/Object" => "Object".into(),
        b"java/lang/String" => "String".into(),
        _ => dotted(internal_name),
    }
}

fn method_name(method: vibe_classfile::MemberRef) -> String {
    // Among parameters, any name that merely starts like one of those two loses its package too.
    let shorten = |name: String| match name.strip_prefix("java.lang.") {
        Some(simple) if simple.starts_with("Object") || simple.starts_with("String") => simple.to_owned(),
        _ => name,
    };
    let parameters: Vec<_> =
        descriptor::parameters(method.descriptor).map(descriptor::java_name).map(shorten).collect();
    format!("{}.{}({})", class_name(method.class), display(method.name), parameters.join(", "))
}

struct Explainer<'a> {
    method: RomMethod<'a>,
    code: Code<'a>,
    origins: Origins,
}

impl<'a> Explainer<'a> {
    /// The instruction that pushed the slot which is `depth` below the top when `user` runs.
    fn origin(&self, user: u16, depth: usize) -> Option<(u16, Instruction<'a>)> {
        let bci = self.origins.before(user)?.origin(depth)?;
        Some((bci, decode(self.code.bytes, bci).ok()?.0))
    }

    /// That slot as source code.
    fn expression(&self, user: u16, depth: usize, steps: u32, nesting: u32) -> Option<String> {
        let (outer_steps, nesting) = (steps.checked_sub(1)?, nesting.checked_sub(1)?);
        let (bci, instruction) = self.origin(user, depth)?;
        let member = |index| self.method.class().member_ref(index);
        Some(match instruction {
            Instruction::Null => "null".into(),
            Instruction::Int(value) => value.to_string(),
            Instruction::Load(Kind::Int | Kind::Reference, local) => {
                self.variable(bci, local, !self.origins.before(user)?.has_written(local))
            }
            Instruction::ArrayLoad(Kind::Int | Kind::Reference) => {
                let array = self.expression(bci, 1, outer_steps, nesting);
                let index = self.expression(bci, 0, steps, nesting);
                format!("{}[{}]", array.as_deref().unwrap_or("<array>"), index.as_deref().unwrap_or("..."))
            }
            Instruction::GetStatic(field) => {
                format!("{}.{}", class_name(member(field).class), display(member(field).name))
            }
            Instruction::GetField(field) => {
                let holder = self.expression(bci, 0, outer_steps, nesting);
                holder.map(|holder| holder + ".").unwrap_or_default() + &display(member(field).name)
            }
            Instruction::Invoke(kind, callee) if kind != InvokeKind::Dynamic => method_name(member(callee)),
            _ => return None,
        })
    }

    /// The name of a local variable at `bci`. Without debug information it is known by what it has held from the start.
    fn variable(&self, bci: u16, local: u16, is_unchanged: bool) -> String {
        let covers = |start: u16, length: u16| bci.checked_sub(start).is_some_and(|offset| offset < length);
        if let Some(variable) = self.code.local_variables().find(|it| it.slot == local && covers(it.start, it.length)) {
            return display(variable.name).into();
        }
        let receiver = (!self.method.flags().contains(AccessFlags::STATIC)).then_some(0);
        let parameters = descriptor::parameter_kinds(self.method.descriptor()).zip(1..);
        let mut numbers =
            receiver.into_iter().chain(parameters.flat_map(|(kind, n)| std::iter::repeat_n(n, kind.slots())));
        match numbers.nth(local.into()).filter(|_| is_unchanged) {
            Some(0) => "this".into(),
            Some(number) => format!("<parameter{number}>"),
            None => format!("<local{local}>"),
        }
    }
}
