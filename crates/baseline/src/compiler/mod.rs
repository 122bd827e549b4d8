//! The state of one compilation, and the choice of a template for each instruction.
//!
//! A template that finds its bytecode senseless calls [`Compiler::reject`] and carries on with any
//! values at all; the result is thrown away for code that traps.

mod allocation;
mod arithmetic;
mod arrays;
mod branches;
mod calls;
mod counting;
mod fields;
mod flow;
mod frames;
mod intrinsics;
mod locking;
mod native;
mod registers;
mod routines;
mod slow;
mod stack;
mod types;

pub use arithmetic::operator;
pub use branches::signed;
use flow::Flow;
pub use flow::for_each_target;
pub(crate) use intrinsics::load_handle_entry;
use registers::Registers;
use slow::SlowPath;
use stack::Value;
use vibe_classfile::bytecode::{Instruction, InvokeKind};
use vibe_classfile::{AccessFlags, Code, Kind, RomClass, RomMethod, descriptor};
use vibe_contract::site::{ArrayType, Site};
use vibe_contract::trap::Trap;
use vibe_masm::{Buffer, MacroAssembler, Reach, UnaryOp};

use crate::intrinsic::{self, Intrinsic};
use crate::layout::Frame;
use crate::metadata::{Mark, Recorder};
use crate::{Compiled, Options, Phase, Safepoint};

#[derive(Clone, Copy)]
enum Body<'a> {
    Bytecode(Code<'a>),
    Intrinsic(Intrinsic),
    Native,
    Refusal(Trap),
}

enum Failure {
    InvalidCode,
    OutOfReach,
}

struct Compiler<'a, M> {
    masm: M,
    method: RomMethod<'a>,
    class: &'a RomClass,
    options: Options,
    flags: AccessFlags,
    result: Option<Kind>,
    frame: Frame,
    flow: Flow<'a>,
    stack: Vec<Value>,
    registers: Registers,
    /// A bit for each of the first slots, set if its local is known not to be null.
    non_null: u64,
    /// Whether the sites register is valid. It is at the start of every block.
    has_sites: bool,
    at: Safepoint,
    slow_paths: Vec<SlowPath>,
    recorder: Recorder,
    is_rejected: bool,
}

pub fn compile<M: MacroAssembler>(method: RomMethod, options: Options) -> Compiled {
    let flags = method.flags();
    let (intrinsic, routine) = match intrinsic::of_body(method, options.is_boot) {
        Some(Intrinsic::Routine(routine)) => (None, Some(routine)),
        other => (other, None),
    };
    let mut body = match intrinsic {
        Some(intrinsic) => Body::Intrinsic(intrinsic),
        None if flags.contains(AccessFlags::NATIVE) => Body::Native,
        None if flags.contains(AccessFlags::ABSTRACT) => Body::Refusal(Trap::AbstractMethod),
        None => method.code().map_or(Body::Refusal(Trap::InvalidCode), Body::Bytecode),
    };
    let mut reach = Reach::Near;
    loop {
        let mut compiler = Compiler::<M>::new(method, flags, options, body, reach);
        if let Some(routine) = routine {
            compiler.try_routine(routine);
        }
        match compiler.run(body) {
            Ok(compiled) => return compiled,
            Err(Failure::OutOfReach) if reach == Reach::Near => reach = Reach::Far,
            Err(_) => body = Body::Refusal(Trap::InvalidCode),
        }
    }
}

impl<'a, M: MacroAssembler> Compiler<'a, M> {
    #[inline]
    fn new(method: RomMethod<'a>, flags: AccessFlags, options: Options, body: Body<'a>, reach: Reach) -> Self {
        /// Enough for nearly all methods, so that the buffer need not grow.
        const CODE_PER_BYTECODE: usize = 24;

        let (length, frame) = match body {
            Body::Bytecode(code) => (code.bytes.len(), Frame::of(method, code)),
            _ => {
                let slots = crate::layout::parameter_slots(method);
                (0, Frame::new(method, slots + native::EXTRA_LOCALS, slots + native::EXTRA_VALUES))
            }
        };
        Compiler {
            masm: M::new(Buffer::with_capacity(256 + CODE_PER_BYTECODE * length), reach),
            method,
            class: method.class(),
            options,
            flags,
            result: descriptor::return_kind(method.descriptor()),
            frame,
            flow: Flow::default(),
            stack: Vec::with_capacity(frame.stack_capacity as usize),
            registers: Registers::default(),
            non_null: 0,
            has_sites: true,
            at: Safepoint { bci: 0, phase: Phase::Entry },
            slow_paths: Vec::with_capacity(length / 3 + 2),
            recorder: Recorder::for_bytecode(length),
            is_rejected: false,
        }
    }

    #[inline]
    fn run(mut self, body: Body<'a>) -> Result<Compiled, Failure> {
        match body {
            Body::Bytecode(code) => self.bytecode(code),
            Body::Intrinsic(intrinsic) => self.intrinsic_body(intrinsic),
            Body::Native => {
                self.prologue_pushing_parameters();
                self.call_native();
            }
            Body::Refusal(trap) => {
                self.link_frame();
                self.throw(trap);
            }
        }
        if self.is_rejected {
            return Err(Failure::InvalidCode);
        }
        self.emit_slow_paths();
        Ok(Compiled {
            code: self.masm.finish().map_err(|_| Failure::OutOfReach)?,
            site_words: self.recorder.site_words,
            counters: self.options.ticks.map_or(0, |_| self.flow.counter_count),
            metadata: self.recorder.finish(self.frame.is_synchronized, matches!(body, Body::Bytecode(_))),
        })
    }

    #[cold]
    fn reject(&mut self) {
        self.is_rejected = true;
    }

    #[inline]
    fn mark(&mut self, mark: Mark) {
        if self.options.annotate {
            self.recorder.mark(self.masm.offset(), mark);
        }
    }

    /// Moves `next` on if the template took in the following instruction too.
    #[inline(always)]
    fn instruction(&mut self, instruction: Instruction, next: &mut u16) {
        use Instruction as I;
        match instruction {
            I::Nop => {}
            I::Null => self.push_constant(Kind::Reference, 0),
            I::Int(value) => self.push_constant(Kind::Int, value.into()),
            I::Long(value) => self.push_constant(Kind::Long, value),
            I::Float(value) => self.push_constant(Kind::Float, value.to_bits().into()),
            I::Double(value) => self.push_constant(Kind::Double, value.to_bits() as i64),
            I::Ldc(index) | I::Ldc2(index) => self.load_constant(index),
            I::Load(kind, local) => self.load_local(kind, local),
            I::Store(kind, local) => self.store_local(kind, local),
            I::Increment { local, delta } => self.increment_local(local, delta),
            I::ArrayLoad(kind) => self.array_load(kind),
            I::ArrayStore(kind) => self.array_store(kind),
            I::ArrayLength => self.array_length(),
            I::Pop => self.discard(1),
            I::Pop2 => self.discard(2),
            I::Dup { count, skip } => self.duplicate(count, skip),
            I::Swap => _ = self.exchange(1, 1),
            I::Binary(op, kind) => self.arithmetic(op, kind),
            I::Negate(kind) => self.unary(UnaryOp::Negate, kind),
            I::Convert { from, to } => self.convert(from, to),
            I::Compare { kind, unordered } => self.compare(kind, unordered, next),
            I::If { condition, kind, target } => self.branch_on_zero(condition, kind, target),
            I::IfCompare { condition, kind, target } => self.branch_on_pair(condition, kind, target),
            I::Goto { target } => self.goto(target),
            I::Jsr { target } => self.call_subroutine(target, *next),
            I::Ret(local) => self.return_from_subroutine(local),
            I::Switch(switch) => self.switch(switch),
            I::Return(kind) if kind != self.result.map(Kind::widened) => self.reject(),
            I::Return(_) => self.return_from_method(),
            I::GetStatic(index) => self.get_field(index, true),
            I::PutStatic(index) => self.put_field(index, true),
            I::GetField(index) => self.get_field(index, false),
            I::PutField(index) => self.put_field(index, false),
            I::Invoke(InvokeKind::Dynamic, index) => self.invoke_dynamic(index),
            I::Invoke(kind, index) => self.invoke(kind, index),
            I::New(index) => self.new_instance(index),
            I::NewArray(kind) => self.new_array(ArrayType::Primitive(kind)),
            I::NewReferenceArray(index) => {
                let site = self.recorder.place(Site::ArrayOf { index });
                self.new_array(ArrayType::References(site));
            }
            I::NewMultiArray { class, dimensions } => self.new_multi_array(class, dimensions),
            I::Throw => {
                let exception = self.pop_non_null().into();
                self.throw(Trap::Throw { exception });
            }
            I::CheckCast(index) => self.check_cast(index),
            I::InstanceOf(index) => self.instance_of(index),
            I::MonitorEnter => {
                let object = self.pop_non_null();
                self.lock(object);
            }
            I::MonitorExit => {
                let object = self.pop_non_null();
                self.unlock(object);
            }
        }
    }
}
