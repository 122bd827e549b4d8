//! From a function to machine code, in one pass that also allocates the registers.
//!
//! A frame has the method's record, a word for a diverted return address, the slots, and outgoing arguments. Code that
//! takes over at a loop keeps all of the baseline frame, and reads its locals where they are.

mod arithmetic;
mod audit;
mod calls;
mod control;
mod edges;
mod liveness;
mod memory;
mod objects;
mod order;
mod points;
mod registers;
mod vectors;

use audit::{Audit, Event};
use edges::{Holding, Location};
use liveness::{Distances, Liveness};
use points::{Points, SlowPath};
use registers::{Registers, Whereabouts};
use vibe_baseline::layout::{ArgumentPlace, ArgumentPlaces, Frame, SLOT_BYTES, in_frame, stack_bytes};
use vibe_classfile::{AccessFlags, Kind, descriptor};
use vibe_contract::frame;
use vibe_masm::{Buffer, Hole, Label, MacroAssembler, POINTER, Reach};

use crate::ir::loops::Loops;
use crate::ir::{Block, Function, Op, Value};
use crate::knowledge::Knowledge;
use crate::oracle::{ObjectKey, ROOT};
use crate::{Compiled, Options, Refusal, Relocation};

/// The check of the stack comes after the frame is made, so this must be well within the stack's reserve.
const MOST_FRAME_BYTES: i32 = 16 << 10;
/// A loop that goes round at least this often starts at a multiple of so many bytes.
const ALIGNED_TRIPS: f32 = 8.0;
const LOOP_ALIGNMENT: u32 = 32;

struct Generator<'a, 'v, M> {
    masm: M,
    function: &'a Function,
    vm: &'a mut Knowledge<'v>,
    options: &'a Options,
    loops: &'a Loops,
    liveness: &'a Liveness,
    live: Distances,
    /// For each state, the latest block whose uses have counted it.
    scanned_in: Vec<Option<Block>>,
    values: Vec<Whereabouts>,
    registers: Registers,
    holdings: Vec<Option<Vec<Holding>>>,
    labels: Vec<Label>,
    /// The block that the current one falls into.
    next_block: Option<Block>,
    /// The one after that.
    later_block: Option<Block>,
    /// Of the current instruction and the end of its block, in the order of the code.
    position: u32,
    block_end: u32,
    /// A new instance, up to the next safepoint. It is young, so stores into it need no barrier.
    newest: Option<Value>,
    outgoing_bytes: i32,
    has_calls: bool,
    has_vectors: bool,
    points: Points,
    slow_paths: Vec<SlowPath>,
    holes: Vec<(Hole, Relocation)>,
    objects: Vec<ObjectKey>,
    audit: Option<Audit>,
}

pub fn generate<M: MacroAssembler>(
    function: &Function,
    vm: &mut Knowledge,
    options: &Options,
) -> Result<Compiled, Refusal> {
    let loops = Loops::of(function);
    let (order, liveness) = (order::lay_out(function, &loops), Liveness::of(function, &loops));
    let rom = vm.method(ROOT).rom;
    let baseline_frame = rom.code().filter(|_| options.loop_entry.is_some()).map(|code| Frame::of(rom, code));
    for reach in [Reach::Near, Reach::Far] {
        let mut masm =
            M::new(Buffer::with_capacity(16 * function.instructions.len()), reach).with_features(options.features);
        let mut generator = Generator {
            labels: function.block_ids().map(|_| masm.label()).collect(),
            masm,
            function,
            vm,
            options,
            loops: &loops,
            liveness: &liveness,
            live: Distances::new(function),
            scanned_in: vec![None; function.states.len()],
            values: vec![Whereabouts::default(); function.instructions.len()],
            registers: Registers::new(baseline_frame.map_or(frame::DIVERTED_RETURN, |frame| -frame.bytes())),
            holdings: vec![None; function.blocks.len()],
            next_block: None,
            later_block: None,
            position: 1,
            block_end: 0,
            newest: None,
            outgoing_bytes: 0,
            has_calls: function.placed().any(|value| matches!(function[value].op, Op::Call(_))),
            has_vectors: function
                .placed()
                .any(|value| matches!(function[value].op, Op::Vector(..) | Op::LoadVector(..) | Op::Unbox(_))),
            points: Points::new(function),
            slow_paths: Vec::new(),
            holes: Vec::new(),
            objects: Vec::new(),
            audit: options.verifies.then(|| Audit::new(function, M::FRAME)),
        };
        generator.find_spans(&order);
        if let Some(compiled) = generator.run(&order) {
            return Ok(compiled);
        }
    }
    Err(Refusal::TooLarge)
}

impl<M: MacroAssembler> Generator<'_, '_, M> {
    /// A phi's slot is written at the ends of its predecessors.
    fn find_spans(&mut self, order: &[Block]) {
        let (function, mut ends, mut end) = (self.function, vec![0; order.len()], 1);
        for &block in order {
            let (start, body) = (end, &function[block].body[function.phis(block).len()..]);
            end += body.len() as u32;
            ends[block.index()] = end;
            body.iter().zip(start..).for_each(|(value, position)| self.values[value.index()].span = [position, end]);
            self.liveness.at_start(block).iter().for_each(|entry| self.values[entry.0.index()].span[1] = end);
        }
        for &phi in order.iter().flat_map(|&block| function.phis(block)) {
            let jumps = function[function[phi].block].predecessors.iter().map(|from| ends[from.index()]);
            let span = &mut self.values[phi.index()].span;
            *span = [jumps.clone().min().unwrap_or(1) - 1, jumps.fold(span[1], u32::max)];
        }
    }

    fn prologue(&self, frame_bytes: i32) -> Vec<u8> {
        let mut masm = M::new(Buffer::with_capacity(32), Reach::Near);
        let is_called = self.options.loop_entry.is_none();
        if is_called {
            masm.enter();
        }
        masm.lea(M::STACK, in_frame::<M>(-frame_bytes));
        if is_called {
            masm.store(POINTER, in_frame::<M>(frame::METHOD), M::METHOD);
        }
        masm.finish().expect("it has no labels")
    }

    /// The size of the frame is known only at the end, so the prologue is written last, into room left for it.
    fn run(mut self, order: &[Block]) -> Option<Compiled> {
        let room = self.prologue(MOST_FRAME_BYTES - 16).len();
        self.masm.buffer().skip(room);
        self.holdings[0] = Some(Vec::new());
        let mut fallen_into = Some(Block::ENTRY);
        for (index, &block) in order.iter().enumerate() {
            [self.next_block, self.later_block] = [1, 2].map(|ahead| order.get(index + ahead).copied());
            self.block(block, fallen_into == Some(block));
            fallen_into = self.next_block.filter(|next| self.function[block].successors.contains(next)).or(fallen_into);
        }
        let frame_bytes = stack_bytes(self.registers.frame_words()) + self.outgoing_bytes;
        (frame_bytes < MOST_FRAME_BYTES).then_some(())?;
        let hot_bytes = self.masm.offset();
        self.emit_slow_paths(frame_bytes);
        let (prologue, mut code) = (self.prologue(frame_bytes), self.masm.finish().ok()?);
        let entry = room.checked_sub(prologue.len())?;
        code[entry..room].copy_from_slice(&prologue);
        let (holes, objects, metadata) = (self.holes, self.objects, self.points.finish());
        if let Some(Err(fault)) = self.audit.map(|audit| audit.check(self.function, &metadata)) {
            panic!("registers are allocated wrongly {fault}:\n{}", self.function);
        }
        Some(Compiled {
            code,
            entry: entry as u32,
            hot_bytes,
            holes,
            objects,
            metadata,
            answers: Vec::new(),
            has_scoped_access: false,
            log: None,
        })
    }

    fn block(&mut self, block: Block, falls_in: bool) {
        let function = self.function;
        let body = &function[block].body[function.phis(block).len()..];
        (self.block_end, self.newest) = (self.position + body.len() as u32, None);
        self.restore_holdings(block);
        self.scan_uses(block);
        if block == Block::ENTRY {
            self.receive_arguments();
        }
        if !falls_in && self.try_bypass(block) {
            return self.finish_instruction();
        }
        let own_loop =
            self.loops.innermost(block).map(|number| &self.loops.all[number]).filter(|own| own.header == block);
        if own_loop.is_some_and(|own| own.is_innermost && self.loops.trips(own) >= ALIGNED_TRIPS) {
            self.masm.align(LOOP_ALIGNMENT);
        }
        self.masm.bind(self.labels[block.index()]);
        for &value in body {
            self.instruction(value);
            if let Some(audit) = &mut self.audit {
                audit.finish(value, self.values[value.index()].register);
            }
            self.finish_instruction();
        }
    }

    /// All at once, since each has its place from the start.
    fn receive_arguments(&mut self) {
        let rom = self.vm.method(ROOT).rom;
        let receiver = (!rom.flags().contains(AccessFlags::STATIC)).then_some(Kind::Reference);
        let mut places = ArgumentPlaces::java::<M>();
        let places: Vec<_> = receiver
            .into_iter()
            .chain(descriptor::parameter_kinds(rom.descriptor()))
            .map(|kind| places.next(kind))
            .collect();
        for &value in &self.function[Block::ENTRY].body {
            self.values[value.index()].slot = match self.function[value].op {
                Op::Local(offset) => offset,
                Op::Parameter(number) => match places[usize::from(number)] {
                    ArgumentPlace::Stack(offset) => frame::RETURN_ADDRESS + SLOT_BYTES + offset,
                    ArgumentPlace::Register(register) => {
                        self.assign(value, register);
                        continue;
                    }
                },
                _ => break,
            };
            self.note_spilled(value);
            self.audit(Event::Define(Location::Memory(self.slot_address(value)), value));
        }
    }

    fn instruction(&mut self, value: Value) {
        let instruction = &self.function[value];
        let operands = &instruction.operands[..];
        match instruction.op {
            Op::Parameter(_) | Op::Local(_) | Op::KeepAlive => {}
            Op::Binary(op) => self.binary(value, op),
            Op::Unary(op) => self.map(value, |masm, kind, _, dst, src| masm.unary(op, kind, dst, src)),
            Op::Convert(to) => self.map(value, |masm, _, from, dst, src| masm.convert(from, to, dst, src)),
            Op::Reinterpret => self.map(value, |masm, kind, _, dst, src| masm.move_bits(kind, dst, src)),
            Op::Compare(unordered) => self.compare(value, unordered),
            Op::MultiplyAdd => self.multiply_add(value),
            Op::SetIf(test) => self.set_if(value, test),
            Op::Select(test) => self.select(value, test),
            Op::ClassOf | Op::Length | Op::RecordOf | Op::MirrorOf | Op::CurrentThread => self.inspect_object(value),
            Op::IsSubtype | Op::FindMethod => self.look_up(value),
            Op::Load(access) => self.load(value, access),
            Op::Store(access) => self.store(value, access),
            Op::AddressOf => self.address_of(value),
            Op::Vector(op, shape) => self.vector(value, op, shape),
            Op::LoadVector(place, shape) | Op::StoreVector(place, shape) => self.access_vector(value, place, shape),
            Op::Unbox(boxed) => self.unbox(value, boxed),
            Op::Atomic(atomic) => self.atomic(value, atomic),
            Op::Fence(fence) => self.masm.fence(fence),
            Op::Publish => self.masm.fence(vibe_masm::Fence::StoreStore),
            Op::SpinWait => self.masm.spin_hint(),
            Op::Guard(test, reason) => self.guard(value, test, reason),
            Op::Poll(poll) => self.poll(value, poll),
            Op::New(class) => self.new_instance(value, class),
            Op::NewArray(class, element) => self.new_array(value, class, element),
            Op::NewMultiArray(_) | Op::Exception(_) => self.ask_for_object(value),
            Op::Lock | Op::Unlock => self.lock_or_unlock(value),
            Op::Call(_) => self.call(value),
            Op::Routine(_) | Op::Remainder => self.call_leaf(value),
            Op::Caught => self.take_exception(value),
            Op::Jump => self.jump(instruction.block),
            Op::Branch(test) => self.branch(value, test),
            Op::Switch(table) => self.switch(value, &self.function.switches[table as usize]),
            Op::Catch => self.catch(instruction.block),
            Op::Return => self.leave(operands.first().copied()),
            Op::Throw | Op::Deoptimize(_) => self.give_up(value),
            Op::Const(_) | Op::Object(_) | Op::Symbol(_) | Op::Virtual | Op::Phi | Op::Checkpoint | Op::Box(..) => {
                unreachable!("{value:?} has no code")
            }
        }
    }

    #[inline]
    fn audit(&mut self, event: Event) {
        if let Some(audit) = &mut self.audit {
            audit.note(event);
        }
    }

    fn object_index(&mut self, object: ObjectKey) -> u32 {
        self.objects.iter().position(|&known| known == object).unwrap_or_else(|| {
            self.objects.push(object);
            self.objects.len() - 1
        }) as u32
    }
}
