//! The least runtime that can run the methods of one class on the host.
//!
//! Every field is at the same offset, every handler catches everything, and only class 11 is a subtype.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use vibe_baseline::{Compiled, Phase, Target, stubs};
use vibe_classfile::{Kind, RomClass};
use vibe_contract::class::{ClassEntry, ClassId, ClassRecord, Shape};
use vibe_contract::frame;
use vibe_contract::method::{METHOD_ALIGNMENT_SHIFT, MethodRecord};
use vibe_contract::object::{Header, Ref, RefSlot};
use vibe_contract::site::{PlacedSite, Site};
use vibe_contract::space::{CARD_SHIFT, CARD_TABLE_OFFSET};
use vibe_contract::thread::{Arguments, EnterJava, Entries, ThreadRecord};
use vibe_contract::trap::{Register, Resume, SavedRegisters, Trap};
use vibe_os::{CodeSpace, Reservation};

use crate::source::compile_for;

pub const MIRROR: u32 = 7;
pub const EXCEPTION: u32 = 9;
const HEAP_BYTES: usize = 1 << 16;

#[repr(C, align(64))]
struct Method {
    record: MethodRecord,
    compiled: Compiled,
    code: usize,
    sites: Vec<AtomicU64>,
}

#[repr(C)]
pub struct Machine {
    pub thread: ThreadRecord,
    /// The name of each trap taken.
    pub traps: RefCell<Vec<String>>,
    pub native: Cell<usize>,
    class: RomClass,
    methods: Vec<Method>,
    _owned: (CodeSpace, Reservation, Box<ClassRecord>),
}

fn word(address: usize) -> usize {
    // SAFETY: callers pass addresses within live frames or the heap.
    unsafe { (address as *const usize).read_unaligned() }
}

fn machine_of(thread: &ThreadRecord) -> &Machine {
    // SAFETY: each thread record is the first field of a machine.
    unsafe { &*std::ptr::from_ref(thread).cast() }
}

extern "C" fn handle_trap(thread: &ThreadRecord) -> Resume {
    machine_of(thread).trap(thread.exit_frame.load(Relaxed))
}

extern "C" fn compile(thread: &ThreadRecord, record: &MethodRecord) -> usize {
    let method = machine_of(thread).methods.iter().find(|method| std::ptr::eq(&method.record, record)).unwrap();
    record.entry.store(method.code, Relaxed);
    method.code
}

extern "C" fn return_from_native(thread: &ThreadRecord) {
    machine_of(thread).traps.borrow_mut().push("return".into());
}

extern "C" fn array_copy(_: &ThreadRecord, _: Ref, _: i32, _: Ref, _: i32, _: i32) -> bool {
    false
}

extern "C" fn remainder(dividend: f64, divisor: f64) -> f64 {
    dividend % divisor
}

impl Machine {
    pub fn new(class: RomClass) -> Machine {
        let (space, heap) =
            (CodeSpace::new().unwrap(), Reservation::new(-CARD_TABLE_OFFSET as usize + HEAP_BYTES).unwrap());
        heap.commit(heap.range()).unwrap();
        let shared = stubs(Target::HOST);
        let stubs = shared.offsets.placed_at(space.install(&shared.code).unwrap());
        let mut thread = std::mem::MaybeUninit::<ThreadRecord>::zeroed();
        // SAFETY: zero is valid for every field but the entries, which are written first.
        let mut thread = unsafe {
            let entries =
                Entries { stubs, handle_trap, compile, return_from_native, array_copy, remainder, routines: 0 };
            (&raw mut (*thread.as_mut_ptr()).entries).write(entries);
            thread.assume_init()
        };
        thread.heap_base = heap.start() + -CARD_TABLE_OFFSET as usize;
        thread.tlab.cursor.store(64, Relaxed);
        thread.tlab.limit.store(HEAP_BYTES / 8, Relaxed);
        let record = Box::new(ClassRecord {
            subtypes: AtomicUsize::new(0),
            component: 0,
            initializer: AtomicUsize::new(0),
            mirror: RefSlot::new(Ref(MIRROR)),
            id: ClassId::FIRST_FREE,
            instance_words: 2,
            shape: Shape::Instance,
            reference_offsets: Box::default(),
        });
        let method = |index| {
            let compiled = compile_for(Target::HOST, &class, index);
            let sites: Vec<_> = (0..compiled.site_words).map(|_| AtomicU64::new(0)).collect();
            let [entry, site_words, native] =
                [stubs.compile_then_enter, sites.as_ptr() as usize, 0].map(AtomicUsize::new);
            let record = MethodRecord { entry, sites: site_words, class: &raw const *record as usize, native };
            Method { record, code: space.install(&compiled.code).unwrap(), compiled, sites }
        };
        let methods = (0..class.method_count()).map(method).collect();
        Machine {
            thread,
            traps: RefCell::default(),
            native: Cell::new(0),
            class,
            methods,
            _owned: (space, heap, record),
        }
    }

    /// Calls the first method with arguments of the general kinds.
    pub fn call(&self, values: &[i64]) -> i64 {
        let mut arguments = Arguments::default();
        let (in_registers, rest) = values.split_at(values.len().min(arguments.general.len()));
        arguments.general.iter_mut().zip(in_registers).for_each(|(register, &value)| *register = value as u64);
        (arguments.stack, arguments.stack_count) = (rest.as_ptr() as usize, rest.len());
        // SAFETY: the stub has this type, and the tests' bytecode is type-safe.
        unsafe {
            let enter = std::mem::transmute::<usize, EnterJava>(self.thread.entries.stubs.enter_java);
            enter(&self.thread, &self.methods[0].record, &mut arguments);
        }
        arguments.general[0] as i64
    }

    pub fn take_traps(&self) -> String {
        self.traps.take().join(" ")
    }

    pub fn header(&self, object: i64) -> Header {
        Header(word(Ref(object as u32).address(self.thread.heap_base)) as u64)
    }

    pub fn card(&self, object: i64) -> u8 {
        word(self.thread.heap_base.wrapping_add_signed(CARD_TABLE_OFFSET) + ((object as usize * 8) >> CARD_SHIFT)) as u8
    }

    /// The caller of a frame, and the offset at which it goes on.
    fn caller(&self, frame: usize) -> Option<(usize, u32)> {
        let record = word(word(frame).wrapping_add_signed(frame::METHOD as isize));
        let index = self.methods.iter().position(|method| &raw const method.record as usize == record)?;
        Some((index, (word(frame + frame::RETURN_ADDRESS as usize) - self.methods[index].code) as u32))
    }

    fn trap(&self, frame: usize) -> Resume {
        let (index, offset) = self.caller(frame).unwrap();
        let (method, trap) = (&self.methods[index], self.methods[index].compiled.metadata.trap(offset));
        // SAFETY: the trap stub's frame holds them there, and nothing else looks while it waits.
        let saved =
            unsafe { &mut *(frame.wrapping_add_signed(frame::SAVED_REGISTERS as isize) as *mut SavedRegisters) };
        let class_in = |register: Register| self.header(saved.general[usize::from(register.0)] as i64).class();
        let publish = |site: PlacedSite, word: u64| method.sites[site.word as usize].store(word, Relaxed);
        let callee = |index| {
            let member = self.class.member_ref(index);
            &raw const self.methods[usize::from(self.class.find_method(member.name, member.descriptor).unwrap())] as u64
        };
        self.traps.borrow_mut().push(format!("{trap:?}").split(' ').next().unwrap().into());
        let (result, answer) = match trap {
            Trap::Poll | Trap::MonitorEnter { .. } | Trap::MonitorExit { .. } => return Resume { pc: 0, frame: 0 },
            Trap::Resolve { site, result } => {
                let word = match site.site {
                    Site::Direct { index, .. } => callee(index),
                    _ => self.thread.heap_base as u64 + 8,
                };
                publish(site, word);
                (result, word)
            }
            Trap::Dispatch { site: site @ PlacedSite { site: Site::Dispatch { index, .. }, .. }, receiver, result } => {
                publish(site, ClassEntry::new(class_in(receiver), callee(index) >> METHOD_ALIGNMENT_SHIFT).0);
                (result, callee(index))
            }
            Trap::InstanceOf { site, object, result } => {
                let verdict = (class_in(object) == ClassId::FIRST_FREE).into();
                publish(site, ClassEntry::new(class_in(object), verdict).0);
                (result, verdict)
            }
            Trap::New { site, result } => {
                let (header, object) =
                    (Header::new(ClassId::FIRST_FREE), self.thread.tlab.cursor.fetch_add(2, Relaxed));
                // SAFETY: the words were just taken from the buffer.
                unsafe { *(Ref(object as u32).address(self.thread.heap_base) as *mut Header) = header };
                publish(site, header.0 | 2);
                (result, object as u64)
            }
            Trap::LinkNative { result } => (result, self.native.get() as u64),
            _ => return self.unwind(frame),
        };
        saved.general[usize::from(result.0)] = answer;
        Resume { pc: 0, frame: 0 }
    }

    fn unwind(&self, mut frame: usize) -> Resume {
        self.thread.pending_exception.set(Ref(EXCEPTION));
        while let Some((index, offset)) = self.caller(frame) {
            let (method, code) = (&self.methods[index], self.class.method(index as u16).code());
            let at = method.compiled.metadata.safepoint(offset);
            let handler = code.and_then(|code| code.handlers().position(|handler| handler.covers(at.bci)));
            frame = word(frame);
            if let Some(handler) = handler.filter(|_| at.phase == Phase::Body) {
                return Resume { pc: method.code + method.compiled.metadata.handler_offset(handler) as usize, frame };
            }
        }
        Resume { pc: word(frame + frame::RETURN_ADDRESS as usize), frame: word(frame) }
    }
}

/// The letter that starts the mnemonics for a kind.
pub fn prefix(kind: Kind) -> char {
    if kind == Kind::Long { 'l' } else { kind.letter().to_ascii_lowercase().into() }
}
