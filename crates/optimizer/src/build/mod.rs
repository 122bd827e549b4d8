//! From bytecode to a function: one walk that inlines calls and leaves out what has never run.

mod arrays;
mod branches;
mod calls;
mod exceptions;
mod inlining;
mod instruction;
mod intrinsics;
mod objects;
mod reflection;
mod routines;
mod survey;
mod vectors;
mod walk;

use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::SmallVec;
use survey::Survey;
use vibe_baseline::profile;
use vibe_classfile::{AccessFlags, Kind, descriptor};
use vibe_contract::frame::LOCKED_OBJECT;

use crate::emit::{Comparison, Edge, Emitter};
use crate::ir::*;
use crate::knowledge::Knowledge;
use crate::oracle::{MethodInfo, MethodKey, Query, ROOT};
use crate::{Options, Refusal};

/// Past this many instructions a method stays with the baseline compiler.
const MOST_INSTRUCTIONS: usize = 60_000;

type Values = SmallVec<[Value; 8]>;

/// A way out of a method, with the result, the exception or [`Value::NONE`].
type Exit = (Edge, Value);

/// A way into a block of bytecode.
struct Arrival {
    edge: Edge,
    locals: Values,
    stack: Values,
}

/// A method whose bytecode is being walked.
struct Activation<'v> {
    key: MethodKey,
    method: MethodInfo<'v>,
    survey: Rc<Survey<'v>>,
    step: usize,
    locals: Values,
    /// One entry for each value, however wide.
    stack: Values,
    /// What the current instruction has taken from the stack, topmost first. It pushes nothing until its last check.
    popped: Values,
    /// That before the current instruction, once made.
    state: Option<StateId>,
    /// Those of the callers. A state is made only when an instruction needs it.
    caller: Option<Box<Activation<'v>>>,
    state_in_call: Option<StateId>,
    lock: Option<Value>,
    /// The first argument, unless the method was entered at a loop.
    receiver: Option<Value>,
    /// How often the method runs for each call of the root, and how often the current block does.
    frequency: f32,
    block_frequency: f32,
    /// How many of the activations up to here were inlined for profit alone.
    depth: u32,
    /// Whether a caller has a handler that has run.
    is_caught_outside: bool,
    pending: Vec<SmallVec<[Arrival; 1]>>,
    /// The blocks of the loops that the walk is in.
    loops: Vec<walk::OpenLoop>,
    returns: Vec<Exit>,
    throws: Vec<Exit>,
}

impl<'v> Activation<'v> {
    fn new(key: MethodKey, method: MethodInfo<'v>, survey: Rc<Survey<'v>>) -> Box<Self> {
        Box::new(Activation {
            key,
            method,
            step: 0,
            locals: Values::from_elem(Value::NONE, survey.frame.locals as usize),
            stack: Values::new(),
            popped: Values::new(),
            state: None,
            caller: None,
            state_in_call: None,
            lock: None,
            receiver: None,
            frequency: 1.0,
            block_frequency: 1.0,
            depth: 0,
            is_caught_outside: false,
            pending: survey.blocks.iter().map(|_| SmallVec::new()).collect(),
            loops: Vec::new(),
            returns: Vec::new(),
            throws: Vec::new(),
            survey,
        })
    }

    fn bci(&self) -> u16 {
        self.survey.steps[self.step].bci
    }

    fn outward(&self) -> impl Iterator<Item = &Activation<'v>> {
        std::iter::successors(Some(self), |activation| activation.caller.as_deref())
    }

    fn parent_state(&mut self, function: &mut Function) -> Option<StateId> {
        Some(self.caller.as_mut()?.state_in_call(function))
    }

    /// The frame before a step, with the operand stack as it is now and these values on top.
    fn state_at(&mut self, function: &mut Function, step: usize, on_top: &[Value]) -> StateId {
        let parent = self.parent_state(function);
        let locals = self.survey.live_locals(step).map(|(local, _)| (local, self.locals[usize::from(local)]));
        let stack = (self.survey.frame.home(0) as u16..).zip(self.stack.iter().chain(on_top).copied());
        let all =
            locals.chain(stack).chain(self.lock.map(|lock| (Entry::LOCK, lock))).filter(|entry| entry.1 != Value::NONE);
        let entries: SmallVec<[Entry; 16]> =
            all.map(|(position, value)| Entry { position, kind: function.kind(value), value }).collect();
        function.add_state(Scope::Frame { method: self.key, bci: self.survey.steps[step].bci }, parent, entries)
    }

    fn state_before(&mut self, function: &mut Function) -> StateId {
        let popped: Values = self.popped.iter().rev().copied().collect();
        let state = self.state.unwrap_or_else(|| self.state_at(function, self.step, &popped));
        *self.state.insert(state)
    }

    fn state_in_call(&mut self, function: &mut Function) -> StateId {
        let state = self.state_in_call.unwrap_or_else(|| self.state_at(function, self.step, &[]));
        *self.state_in_call.insert(state)
    }
}

struct Builder<'k, 'v> {
    emit: Emitter<'k, 'v>,
    options: &'k Options,
    here: Box<Activation<'v>>,
    surveys: HashMap<MethodKey, Option<Rc<Survey<'v>>>>,
    /// Until then no checkpoints are needed.
    has_allocated: bool,
    has_scoped_access: bool,
    refusal: Option<Refusal>,
}

pub struct Built {
    pub function: Function,
    /// Whether it has inlined an access that a shared arena's closing must not overtake.
    pub has_scoped_access: bool,
}

pub fn build<'v>(vm: &mut Knowledge<'v>, options: &Options) -> Result<Built, Refusal> {
    let method = vm.method(ROOT);
    let survey = Rc::new(Survey::of(method.rom, vm.profile(ROOT)).ok_or(Refusal::Unsupported)?);
    let mut builder = Builder {
        emit: Emitter::new(vm, 256 + 4 * survey.steps.len()),
        options,
        surveys: [(ROOT, Some(survey.clone()))].into(),
        here: Activation::new(ROOT, method, survey),
        has_allocated: false,
        has_scoped_access: false,
        refusal: None,
    };
    builder.note_scoped_access();
    match options.loop_entry {
        Some(bci) => builder.enter_at_loop(bci),
        None => builder.enter_root(),
    }
    builder.walk();
    builder.refusal.map_or_else(
        || Ok(Built { function: builder.emit.finish(), has_scoped_access: builder.has_scoped_access }),
        Err,
    )
}

impl<'v> Builder<'_, 'v> {
    fn enter_root(&mut self) {
        let rom = self.here.method.rom;
        let receiver = (!rom.flags().contains(AccessFlags::STATIC)).then_some(Kind::Reference);
        let kinds = receiver.into_iter().chain(descriptor::parameter_kinds(rom.descriptor()));
        let parameters: Values = kinds
            .zip(0..)
            .map(|(kind, number)| self.emit.add(Op::Parameter(number), Some(kind.widened()), &[], None))
            .collect();
        self.enter(&parameters);
        let state = self.state_at(0);
        self.emit.add(Op::Poll(Poll::Entry), None, &[], Some(state));
        self.try_own_routine(&parameters);
        self.arrive(0);
    }

    /// Takes over from a baseline frame.
    fn enter_at_loop(&mut self, bci: u16) {
        let survey = self.here.survey.clone();
        for (local, kind) in survey.live_locals(survey.step_at(bci)) {
            let offset = survey.frame.offset(local.into());
            self.here.locals[usize::from(local)] = self.emit.add(Op::Local(offset), Some(kind), &[], None);
        }
        if survey.frame.is_synchronized {
            self.here.lock = Some(self.emit.add(Op::Local(LOCKED_OBJECT), Some(Kind::Reference), &[], None));
        }
        self.arrive(survey.block_at(bci));
    }

    /// Puts the arguments in their locals, and takes the lock of a synchronized method.
    fn enter(&mut self, arguments: &[Value]) {
        self.here.receiver = arguments.first().copied();
        let mut local = 0;
        for &argument in arguments {
            self.here.locals[local] = argument;
            local += self.emit.function.kind(argument).slots();
        }
        if self.here.survey.frame.is_synchronized {
            let is_static = self.here.method.rom.flags().contains(AccessFlags::STATIC);
            let lock = if is_static { self.mirror(self.here.method.holder) } else { arguments[0] };
            self.here.lock = Some(lock);
            let state = self.state_at(0);
            self.emit.add(Op::Lock, None, &[lock], Some(state));
        }
    }

    fn note_scoped_access(&mut self) {
        self.has_scoped_access |= self.here.method.rom.vm_annotations().contains(vibe_classfile::VmAnnotations::SCOPED);
    }

    fn mirror(&mut self, class: crate::oracle::ClassKey) -> Value {
        let mirror = self.emit.vm.ask_object(Query::Mirror(class)).expect("every class has a mirror");
        self.emit.object(mirror)
    }

    fn refuse(&mut self, refusal: Refusal) {
        self.refusal.get_or_insert(refusal);
        self.emit.suspend();
    }

    fn push(&mut self, value: Value) {
        self.here.stack.push(value);
    }

    fn pop(&mut self) -> Value {
        let value = self.here.stack.pop().unwrap_or_else(|| {
            self.refuse(Refusal::Unsupported);
            self.emit.int(0)
        });
        self.here.popped.push(value);
        value
    }

    fn pop_array<const N: usize>(&mut self) -> [Value; N] {
        let mut values = std::array::from_fn(|_| self.pop());
        values.reverse();
        values
    }

    fn pop_many(&mut self, count: usize) -> Values {
        let mut values: Values = (0..count).map(|_| self.pop()).collect();
        values.reverse();
        values
    }

    fn state(&mut self) -> StateId {
        self.here.state_before(&mut self.emit.function)
    }

    fn state_at(&mut self, step: usize) -> StateId {
        self.here.state_at(&mut self.emit.function, step, &[])
    }

    /// Adds an instruction that may hand over to baseline code before it has done anything.
    fn add_with_state(&mut self, op: Op, kind: Option<Kind>, operands: &[Value]) -> Value {
        let state = self.state();
        self.emit.add(op, kind, operands, Some(state))
    }

    /// Lets allocations move to just before the current instruction, through which these values may escape.
    fn checkpoint(&mut self, values: &[Value]) {
        if self.has_allocated && values.iter().any(|&value| self.emit.function.kind(value) == Kind::Reference) {
            self.add_with_state(Op::Checkpoint, None, &[]);
        }
    }

    fn deoptimize(&mut self, reason: Reason) {
        self.add_with_state(Op::Deoptimize(reason), None, &[]);
    }

    /// Gives the answer, or leaves the instruction for baseline code to link.
    fn resolved<T>(&mut self, answer: Option<T>) -> Option<T> {
        if answer.is_none() {
            self.deoptimize(Reason::Unresolved);
        }
        answer
    }

    fn guard(&mut self, comparison: Comparison, excuse: Option<Value>, reason: Reason) {
        self.emit.guard(comparison, excuse, reason, |function| self.here.state_before(function));
    }

    fn has_failed(&self, reason: Reason) -> bool {
        self.here.survey.failures(self.here.bci(), reason) > 0
    }

    /// Whether to leave out what has not happened at the current instruction, where such a guess fails for this reason.
    fn may_guess(&self, reason: Reason) -> bool {
        self.options.trusts_profiles && !self.has_failed(reason)
    }

    /// The first two classes that the current instruction has met, each with its share.
    fn class_profile(&mut self) -> ClassProfile {
        let counter = |number| self.here.survey.own_counter(self.here.step, number);
        let (second, others) = (counter(profile::SECOND_COUNT), counter(profile::OTHERS_COUNT));
        let first = counter(profile::EXECUTIONS).saturating_sub(second.saturating_add(others)).max(1);
        let all = first as f32 + second as f32 + others as f32;
        let met = [(counter(profile::FIRST_CLASS), first), (counter(profile::SECOND_CLASS), second)];
        let mut profile = ClassProfile { classes: SmallVec::new(), is_complete: others == 0 && met[0].0 != 0 };
        for (id, count) in met.into_iter().filter(|&(id, _)| id != 0) {
            match self.emit.vm.ask_class(Query::ProfiledClass(id)) {
                Some(class) => profile.classes.push((class, count as f32 / all)),
                None => profile.is_complete = false,
            }
        }
        profile.classes.sort_by(|one, other| other.1.total_cmp(&one.1));
        profile
    }

    /// The only class that the current instruction has met, if it may be taken to meet no other.
    fn guess_class(&mut self) -> Option<crate::oracle::ClassKey> {
        let counter = |number| self.here.survey.own_counter(self.here.step, number);
        (counter(profile::SECOND_CLASS) == 0 && self.may_guess(Reason::Class)).then_some(())?;
        Some(self.class_profile().classes.first()?.0)
    }
}

struct ClassProfile {
    /// The commonest first.
    classes: SmallVec<[(crate::oracle::ClassKey, f32); 2]>,
    /// Whether it has met these and no others.
    is_complete: bool,
}
