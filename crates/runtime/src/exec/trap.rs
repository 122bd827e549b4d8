//! Where compiled code enters the runtime.

use smallvec::SmallVec;
use vibe_contract::method::MethodRecord;
use vibe_contract::object::Ref;
use vibe_contract::site::ArrayType;
use vibe_contract::thread::{Entries, Stubs, ThreadRecord};
use vibe_contract::trap::{Register, Resume, Trap};

use super::frame::FramePointer;
use super::sites::Sites;
use super::unwind::unwind;
use super::{Frame, native};
use crate::linking::{SelectorRef, describe_places};
use crate::object::try_copy_array;
use crate::{ClassRef, Handle, Method, Raw, Thread, ThreadData, Thrown, Throws, jdk, tiers};
use vibe_masm::Reg;

pub(super) fn entries(stubs: Stubs, routines: usize) -> Entries {
    Entries { stubs, handle_trap, compile, return_from_native, array_copy, remainder, routines }
}

extern "C" fn compile(thread: &ThreadRecord, method: &MethodRecord) -> usize {
    let vm = ThreadData::of(thread).shared_vm();
    // SAFETY: every method record is the first field of a `Method`, whose address is exposed.
    vm.compiler.ensure_compiled(vm, unsafe {
        &*std::ptr::with_exposed_provenance::<Method>(std::ptr::from_ref(method).addr())
    })
}

extern "C" fn return_from_native(thread: &ThreadRecord) {
    ThreadData::of(thread).return_from_native();
}

extern "C" fn array_copy(thread: &ThreadRecord, source: Ref, from: i32, target: Ref, to: i32, count: i32) -> bool {
    let arrays = Raw::decode(thread.heap_base, source).zip(Raw::decode(thread.heap_base, target));
    arrays.is_some_and(|(source, target)| try_copy_array(source, from, target, to, count))
}

extern "C" fn remainder(dividend: f64, divisor: f64) -> f64 {
    dividend % divisor
}

extern "C" fn handle_trap(record: &ThreadRecord) -> Resume {
    // SAFETY: compiled code runs on its own thread, and any `Thread` further up the stack is lent to a call.
    let mut t = unsafe { Thread::assume_running(ThreadData::of(record)) };
    t.scope(|t| {
        let (frame, callee) =
            t.frames().bookmark().next_in_stretch(&record.entries.stubs).expect("compiled code trapped");
        let trapped = Trapped { frame, saved: frame.trap.expect("this is a trap"), is_diverted: callee.is_none() };
        let outcome = match (frame.optimized(), frame.baseline()) {
            (Some((code, point)), _) => tiers::answer(t, &trapped, code, point.request),
            (_, Some((code, Some(offset)))) => match code.metadata.trap(offset) {
                Trap::Hot => Ok(tiers::answer_hot(t, &frame)),
                trap => trapped.answer(t, trap).map(|()| None),
            },
            _ => unreachable!("a trap returns"),
        };
        outcome.map_or_else(|thrown| unwind(t, thrown), |resume| resume.unwrap_or(Resume { pc: 0, frame: 0 }))
    })
}

pub(crate) struct Trapped {
    pub frame: Frame,
    pub saved: FramePointer,
    /// Whether optimised code has come back from a call or an earlier trap, and must not go on.
    pub is_diverted: bool,
}

impl Thread<'_> {
    pub(crate) fn throw_division_by_zero(&mut self) -> Thrown {
        self.throw(jdk::ArithmeticException, "/ by zero")
    }

    pub(crate) fn throw_bad_cast(&mut self, class: ClassRef, target: ClassRef) -> Thrown {
        let places = describe_places(self, class, target, false);
        self.throw(jdk::ClassCastException, format_args!("class {class} cannot be cast to class {target} ({places})"))
    }
}

impl Trapped {
    pub fn word(&self, register: Register) -> usize {
        self.saved.bits(Reg::general(register.0)) as usize
    }

    pub fn int(&self, register: Register) -> i32 {
        self.word(register) as i32
    }

    fn nullable<'s>(&self, t: &Thread<'s>, register: Register) -> Option<Handle<'s>> {
        t.root_ref(Ref(self.word(register) as u32))
    }

    pub fn object<'s>(&self, t: &Thread<'s>, register: Register) -> Handle<'s> {
        self.nullable(t, register).expect("the code has checked for null")
    }

    pub fn give(&self, register: Register, value: u64) -> Throws<()> {
        self.saved.set_register(register, value);
        Ok(())
    }

    pub fn give_object(&self, t: &Thread, register: Register, object: Handle) -> Throws<()> {
        self.give(register, object.get(t).to_ref().0.into())
    }

    pub fn poll(&self, t: &mut Thread) -> Throws<()> {
        t.poll();
        t.check_frame(self.saved.0)
    }

    pub fn throw_bad_index(&self, t: &mut Thread, array: Register, index: Register) -> Thrown {
        let (index, length) = (self.int(index), self.object(t, array).length(t));
        t.throw(jdk::ArrayIndexOutOfBoundsException, format_args!("Index {index} out of bounds for length {length}"))
    }

    pub fn select(&self, t: &mut Thread, selector: Register, receiver: Register, result: Register) -> Throws<()> {
        // SAFETY: the code has the address from a `MemberName` or from its own classes, which keep the selector alive.
        let selector = unsafe { SelectorRef::from_address(self.word(selector)) };
        let (selector, receiver) = t.non_null(selector.zip(self.nullable(t, receiver)))?;
        self.give(result, selector.select(t, receiver.class(t))?.address() as u64)
    }

    pub fn new_array(&self, t: &mut Thread, class: ClassRef, length: Register, result: Register) -> Throws<()> {
        let length = t.array_length(self.int(length))?;
        t.new_array(class, length).and_then(|array| self.give_object(t, result, array))
    }

    fn answer(&self, t: &mut Thread, trap: Trap) -> Throws<()> {
        let method = self.frame.method;
        let sites = Sites::of(method).expect("it is running");
        match trap {
            Trap::Poll | Trap::Hot => self.poll(t),
            Trap::StackOverflow => Err(t.throw_stack_overflow()),
            Trap::NullPointer => Err(t.throw_plain(jdk::NullPointerException)),
            Trap::ArrayIndex { array, index } => Err(self.throw_bad_index(t, array, index)),
            Trap::DivideByZero => Err(t.throw_division_by_zero()),
            Trap::MemoryFault => Err(t.throw_memory_fault()),
            Trap::AbstractMethod => Err(t.throw(jdk::AbstractMethodError, format_args!("'abstract {method}'"))),
            Trap::InvalidCode => Err(t.throw(jdk::VerifyError, format_args!("The code of '{method}' is malformed"))),
            Trap::Throw { exception } => Err(t.throw_object(self.object(t, exception))),
            Trap::Rethrow => t.check_exception(),
            Trap::Resolve { site, result } => self.give(result, sites.resolve(t, site)?),
            Trap::Dispatch { site, receiver, result } => {
                let receiver = self.nullable(t, receiver);
                self.give(result, sites.dispatch(t, site, receiver)?.address() as u64)
            }
            Trap::Select { selector, receiver, result } => self.select(t, selector, receiver, result),
            Trap::InstanceOf { site, object, result } => {
                let object = self.object(t, object);
                self.give(result, sites.test_type(t, site, object)?.1.into())
            }
            Trap::CheckCast { site, object } => {
                let object = self.object(t, object);
                let (target, false) = sites.test_type(t, site, object)? else { return Ok(()) };
                Err(t.throw_bad_cast(object.class(t), target))
            }
            Trap::CheckStore { array, value } => {
                let (component, class) = (self.object(t, array).class(t).component, self.object(t, value).class(t));
                let fits =
                    component.is_some_and(|component| super::sites::record_verdict(class, component).payload() == 1);
                if fits { Ok(()) } else { Err(t.throw(jdk::ArrayStoreException, class)) }
            }
            Trap::New { site, result } => {
                let class = sites.instance_class(t, site)?;
                t.new_instance(class).and_then(|object| self.give_object(t, result, object))
            }
            Trap::NewArray { array, length, result } => {
                let class = match array {
                    ArrayType::Primitive(kind) => t.vm().classes.array_of(kind),
                    ArrayType::References(site) => sites.array_class(t, site)?,
                };
                self.new_array(t, class, length, result)
            }
            Trap::NewMultiArray { index, dimensions, lengths, result } => {
                let length = |dimension: u8| self.frame.pointer.word(lengths - 8 * i32::from(dimension)) as i32;
                let lengths: SmallVec<[i32; 4]> = (0..dimensions).map(length).collect();
                let class = method.class.resolve_class(t, index)?;
                t.new_multi_array(class, &lengths).and_then(|array| self.give_object(t, result, array))
            }
            Trap::MonitorEnter { object } => {
                t.monitor_enter(self.object(t, object));
                Ok(())
            }
            Trap::MonitorExit { object } => t.monitor_exit(self.object(t, object)),
            Trap::RegisterFinalizer { object } => t.register_finalizer(self.object(t, object)),
            Trap::LinkNative { result } => self.give(result, native::link(t, method)? as u64),
        }
    }
}
