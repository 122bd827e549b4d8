//! Where compiled code enters the runtime.

use smallvec::SmallVec;
use vibe_contract::method::MethodRecord;
use vibe_contract::object::Ref;
use vibe_contract::site::ArrayType;
use vibe_contract::thread::{Entries, Stubs, ThreadRecord};
use vibe_contract::trap::{Register, Resume, Trap};

use super::frames::FramePointer;
use super::sites::Sites;
use super::unwind::unwind;
use super::{Frame, native};
use crate::linking::{SelectorRef, describe_places};
use crate::object::try_copy_array;
use crate::{Handle, Method, Raw, Thread, ThreadData, Throws, jdk};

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
        let saved = FramePointer(t.record.exit_frame.load(std::sync::atomic::Ordering::Relaxed));
        let frame = t.frames().next().expect("compiled code trapped");
        let trap = frame.code().metadata.trap(frame.return_offset().expect("a trap returns"));
        match (Trapped { frame, saved }).answer(t, trap) {
            Ok(()) => Resume { pc: 0, frame: 0 },
            Err(thrown) => unwind(t, thrown),
        }
    })
}

struct Trapped {
    frame: Frame,
    saved: FramePointer,
}

impl Trapped {
    fn int(&self, register: Register) -> i32 {
        self.saved.register(register) as i32
    }

    fn nullable<'s>(&self, t: &Thread<'s>, register: Register) -> Option<Handle<'s>> {
        t.root_ref(Ref(self.saved.register(register) as u32))
    }

    fn object<'s>(&self, t: &Thread<'s>, register: Register) -> Handle<'s> {
        self.nullable(t, register).expect("the code has checked for null")
    }

    fn give(&self, register: Register, value: u64) -> Throws<()> {
        self.saved.set_register(register, value);
        Ok(())
    }

    fn give_object(&self, t: &Thread, register: Register, object: Handle) -> Throws<()> {
        self.give(register, object.get(t).to_ref().0.into())
    }

    fn answer(&self, t: &mut Thread, trap: Trap) -> Throws<()> {
        let method = self.frame.method;
        let sites = Sites { method, words: &self.frame.code().sites };
        match trap {
            Trap::Poll => {
                t.poll();
                t.check_frame(self.saved.0)
            }
            Trap::StackOverflow => Err(t.throw_stack_overflow()),
            Trap::NullPointer => Err(t.throw_plain(jdk::NullPointerException)),
            Trap::ArrayIndex { array, index } => {
                let (index, length) = (self.int(index), self.object(t, array).length(t));
                Err(t.throw(
                    jdk::ArrayIndexOutOfBoundsException,
                    format_args!("Index {index} out of bounds for length {length}"),
                ))
            }
            Trap::DivideByZero => Err(t.throw(jdk::ArithmeticException, "/ by zero")),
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
            Trap::Select { selector, receiver, result } => {
                // SAFETY: the code read the address from a `MemberName`, which keeps the selector alive.
                let selector = unsafe { SelectorRef::from_address(self.saved.register(selector) as usize) };
                let (selector, receiver) = t.non_null(selector.zip(self.nullable(t, receiver)))?;
                self.give(result, selector.select(t, receiver.class(t))?.address() as u64)
            }
            Trap::InstanceOf { site, object, result } => {
                let object = self.object(t, object);
                self.give(result, sites.test_type(t, site, object)?.1.into())
            }
            Trap::CheckCast { site, object } => {
                let object = self.object(t, object);
                let (target, false) = sites.test_type(t, site, object)? else { return Ok(()) };
                let (class, places) = (object.class(t), describe_places(t, object.class(t), target, false));
                Err(t.throw(
                    jdk::ClassCastException,
                    format_args!("class {class} cannot be cast to class {target} ({places})"),
                ))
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
                let length = t.array_length(self.int(length))?;
                t.new_array(class, length).and_then(|array| self.give_object(t, result, array))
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
