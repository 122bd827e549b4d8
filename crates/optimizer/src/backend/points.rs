//! Recording what the runtime must know at calls and traps, and the paths out of line that lead to traps.

use vibe_baseline::layout::{in_frame, in_thread};
use vibe_classfile::Kind;
use vibe_masm::{Condition, Label, MacroAssembler, Reg};

use super::Generator;
use super::audit::Event;
use super::vectors::Exposed;
use crate::ir::{self, Function, Op, StateId, Value};
use crate::metadata::{Entry, Link, Metadata, Point, Request, Scope, Source, Writer};

pub struct Points {
    points: Vec<Point>,
    writer: Writer,
    /// The latest bytes written for each state, and for references. The next are often the same.
    latest_states: Vec<[Link; 2]>,
    latest_slots: [Link; 2],
    /// For the index of a call's point, the block that takes its exceptions.
    landing_pads: Vec<(usize, Label)>,
}

impl Points {
    pub fn new(function: &Function) -> Points {
        // Link 0 reads as an empty list.
        let (writer, latest_states) = (Writer(vec![0]), vec![[0, 0]; function.states.len()]);
        Points { points: Vec::new(), writer, latest_states, latest_slots: [0, 1], landing_pads: Vec::new() }
    }

    /// Gives the latest call a landing pad that leads to this label.
    pub fn catch_at(&mut self, label: Label) {
        self.landing_pads.push((self.points.len() - 1, label));
    }

    pub fn finish(self) -> Metadata {
        Metadata { points: self.points.as_slice().into(), bytes: self.writer.0.as_slice().into() }
    }
}

/// Takes back what has been written from `start` on, if it repeats the latest of its sort.
fn share(bytes: &mut Vec<u8>, start: usize, latest: &mut [Link; 2]) -> Link {
    if bytes[start..] == bytes[latest[0] as usize..latest[1] as usize] {
        bytes.truncate(start);
    } else {
        *latest = [start as Link, bytes.len() as Link];
    }
    latest[0]
}

/// What a slow path tries before it traps.
#[derive(Clone, Copy)]
pub enum Attempt {
    Nothing,
    /// Goes back if the register is null.
    Excuse(Reg),
    Search(super::objects::Search),
}

pub struct SlowPath {
    entry: Label,
    resume: Label,
    attempt: Attempt,
    point: Point,
    vectors: Vec<Exposed>,
}

impl<M: MacroAssembler> Generator<'_, '_, M> {
    /// Describes the frame as it is now, so all that the instruction needs must have been allocated.
    pub(super) fn point(&mut self, request: Request, state: Option<StateId>) -> Point {
        let mut point = Point { return_offset: 0, request, state: self.write_state(state), slots: 0, registers: 0 };
        if state.is_some() && !request.is_final() {
            self.map_references(&mut point);
        }
        self.audit(Event::Point(point, state));
        point
    }

    fn map_references(&mut self, point: &mut Point) {
        self.newest = None;
        let (function, values) = (self.function, &self.values);
        let is_reference = |value: Value| function[value].kind == Some(Kind::Reference);
        let holding =
            self.registers.occupied.iter().filter(|register| is_reference(self.registers.holders[register.index()]));
        point.registers = super::registers::set_of(holding).0 as u32;
        self.registers.spilled.retain(|value| values[value.index()].is_spilled);
        let (writer, references) =
            (&mut self.points.writer, self.registers.spilled.iter().filter(|&&value| is_reference(value)));
        let start = writer.0.len();
        writer.unsigned(references.clone().count() as u64);
        references.for_each(|value| writer.offset(values[value.index()].slot));
        point.slots = share(&mut writer.0, start, &mut self.points.latest_slots);
    }

    fn write_state(&mut self, state: Option<StateId>) -> Link {
        let (function, Some(state)) = (self.function, state) else { return 0 };
        let (parent, start) = (self.write_state(function[state].parent), self.points.writer.0.len());
        let scope = match function[state].scope {
            ir::Scope::Frame { method, bci } => Scope::Frame { method, bci },
            ir::Scope::Object { identity, class, length, locks } => {
                Scope::Object { identity: identity.0, class, length, locks }
            }
        };
        self.points.writer.scope(scope, parent, function.entries(state).len());
        for &ir::Entry { position, kind, value } in function.entries(state) {
            // A slot changes less often than a register, which lets more states be shared.
            let source = match (function[value].op, *self.at(value)) {
                (Op::Const(bits), _) => Source::Bits(bits),
                (Op::Object(object), _) => Source::Constant(self.object_index(object)),
                (Op::Virtual, _) => Source::Virtual(value.0),
                _ if self.vector_bytes(value).is_some() => self.part_of_vector(state, position, kind, value),
                (_, own) if own.is_spilled => Source::Frame(own.slot),
                (_, own) => Source::Register(own.register.expect("a live value is somewhere").index() as u8),
            };
            self.points.writer.entry(Entry { position, kind, source });
        }
        share(&mut self.points.writer.0, start, &mut self.points.latest_states[state.index()])
    }

    /// Notes that what was just emitted returns here.
    pub(super) fn record(&mut self, point: Point) {
        self.points.points.push(Point { return_offset: self.masm.offset(), ..point });
    }

    pub(super) fn trap(&mut self, point: Point) {
        let vectors = self.exposed_vectors();
        self.trap_keeping(&vectors, point);
    }

    fn trap_keeping(&mut self, vectors: &[Exposed], point: Point) {
        self.shelter(vectors);
        self.masm.call(in_thread!(entries.stubs.optimized_trap));
        self.record(point);
        if !point.request.is_final() {
            self.recover(vectors);
        }
    }

    /// A trap out of line. Gives the way in, and the way back for the caller to bind.
    pub(super) fn slow_path(&mut self, attempt: Attempt, request: Request, state: Option<StateId>) -> [Label; 2] {
        let (entry, resume, point) = (self.masm.label(), self.masm.label(), self.point(request, state));
        let vectors = self.exposed_vectors();
        self.slow_paths.push(SlowPath { entry, resume, attempt, point, vectors });
        [entry, resume]
    }

    pub(super) fn emit_slow_paths(&mut self, frame_bytes: i32) {
        for SlowPath { entry, resume, attempt, point, vectors } in std::mem::take(&mut self.slow_paths) {
            self.masm.bind(entry);
            match attempt {
                Attempt::Nothing => {}
                Attempt::Excuse(excuse) => self.masm.branch(Condition::Eq, Kind::Reference, excuse, 0, resume),
                Attempt::Search(search) => self.search_further(search, resume),
            }
            self.trap_keeping(&vectors, point);
            if !point.request.is_final() {
                self.masm.jump(resume);
            }
        }
        for &(call, handler) in &self.points.landing_pads {
            if let Request::Call { landing_pad, .. } = &mut self.points.points[call].request {
                *landing_pad = self.masm.offset();
            }
            self.masm.lea(M::STACK, in_frame::<M>(-frame_bytes));
            self.masm.jump(handler);
        }
    }
}
