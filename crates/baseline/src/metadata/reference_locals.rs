//! Which locals hold a reference: those that were last given one on every path to an instruction.
//!
//! Type-safe code reads no other as a reference. A local that will never be read again still counts, as it does in
//! HotSpot's interpreter: programs rely on that, without knowing it, to keep a lock file or a socket from its cleaner.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;
use vibe_classfile::bytecode::{Instruction, instructions};
use vibe_classfile::{AccessFlags, Code, Kind, RomMethod, descriptor};

use crate::compiler::for_each_target;

type Bits = SmallVec<[u64; 2]>;

#[derive(Clone, Copy)]
struct Write {
    /// That of the next instruction, from which it shows; 0 for a parameter.
    shows_at: u32,
    /// A local at first, and then its index among those that ever hold a reference.
    variable: u16,
    is_reference: bool,
}

/// Between block numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    from: u16,
    to: u16,
    /// Such an edge leaves from before every instruction of the block.
    is_exceptional: bool,
}

#[derive(Default)]
pub struct ReferenceLocals {
    /// The locals that ever hold a reference, ascending. A set has a bit for each.
    locals: Box<[u16]>,
    /// Where each block starts, and then where the code ends.
    starts: Box<[u16]>,
    writes: Box<[Write]>,
    /// One set for each block.
    at_starts: Box<[u64]>,
}

/// What one pass over the bytecode finds.
#[derive(Default)]
struct Survey {
    writes: Vec<Write>,
    jumps: Vec<(u16, u16)>,
    /// The instructions after a branch, and those that nothing falls into.
    after_branches: Vec<u16>,
    after_stops: Vec<u16>,
    has_subroutines: bool,
}

impl Survey {
    fn of(method: RomMethod, code: Code) -> Survey {
        let (mut survey, mut local) = (Survey::default(), 0u16);
        let receiver = (!method.flags().contains(AccessFlags::STATIC)).then_some(Kind::Reference);
        for kind in receiver.into_iter().chain(descriptor::parameter_kinds(method.descriptor())) {
            survey.write(0, kind, local);
            local = local.wrapping_add(kind.slots() as u16);
        }
        let mut decoded = instructions(code.bytes).flatten().peekable();
        while let Some((bci, instruction)) = decoded.next() {
            let (next, jump_count) =
                (decoded.peek().map_or(code.bytes.len() as u16, |&(next, _)| next), survey.jumps.len());
            for_each_target(&instruction, |target| survey.jumps.push((bci, target)));
            match instruction {
                Instruction::Store(kind, local) => survey.write(next.into(), kind, local),
                Instruction::Jsr { .. } => survey.has_subroutines = true,
                _ => {}
            }
            if !instruction.falls_through() {
                survey.after_stops.push(next);
            } else if survey.jumps.len() > jump_count {
                survey.after_branches.push(next);
            }
        }
        survey
    }

    fn write(&mut self, shows_at: u32, kind: Kind, local: u16) {
        let slots = (0..kind.slots() as u16).map(|half| local.wrapping_add(half));
        self.writes.extend(slots.map(|variable| Write { shows_at, variable, is_reference: kind == Kind::Reference }));
    }

    fn block_starts(&self, code: Code) -> Box<[u16]> {
        let targets = self.jumps.iter().map(|&(_, target)| target);
        let handlers = code.handlers().flat_map(|handler| [handler.start, handler.end, handler.target]);
        let others = self.after_branches.iter().chain(&self.after_stops).copied();
        sorted_set([0, code.bytes.len() as u16].into_iter().chain(targets).chain(handlers).chain(others).collect())
    }

    fn edges(&self, code: Code, starts: &[u16]) -> Box<[Edge]> {
        let block = |bci: u16| block_of(starts, bci) as u16;
        let edge = |from, to, is_exceptional| Edge { from, to, is_exceptional };
        let mut edges: Vec<Edge> = self.jumps.iter().map(|&(from, to)| edge(block(from), block(to), false)).collect();
        let is_fallen_into = |&to: &u16| self.after_stops.binary_search(&starts[usize::from(to)]).is_err();
        edges.extend((1..block(code.bytes.len() as u16)).filter(is_fallen_into).map(|to| edge(to - 1, to, false)));
        for handler in code.handlers() {
            let to = block(handler.target);
            edges.extend((block(handler.start)..block(handler.end)).map(|from| edge(from, to, true)));
        }
        sorted_set(edges)
    }
}

impl ReferenceLocals {
    pub fn of(method: RomMethod) -> ReferenceLocals {
        let Some(code) = method.code() else { return ReferenceLocals::default() };
        let mut survey = Survey::of(method, code);
        let locals =
            sorted_set(survey.writes.iter().filter(|write| write.is_reference).map(|write| write.variable).collect());
        let words = locals.len().div_ceil(64);
        if survey.has_subroutines {
            // Such a frame keeps nothing but references and nulls in these slots: see `layout::Frame`.
            return ReferenceLocals {
                locals,
                starts: [0].into(),
                writes: [].into(),
                at_starts: vec![!0; words].into(),
            };
        }
        let starts = survey.block_starts(code);
        let edges = survey.edges(code, &starts);
        survey
            .writes
            .retain_mut(|write| locals.binary_search(&write.variable).map(|at| write.variable = at as u16).is_ok());
        let at_starts = vec![!0; starts.len() * words].into();
        let mut analysis = ReferenceLocals { locals, starts, writes: survey.writes.into(), at_starts };
        analysis.solve(&edges);
        analysis
    }

    /// Visits the locals that hold a reference before the instruction at `bci`.
    pub fn for_each(&self, bci: u16, mut visit: impl FnMut(u16)) {
        if self.locals.is_empty() {
            return;
        }
        let block = block_of(&self.starts, bci);
        let mut set = self.at_start(block);
        self.writes_between(self.starts[block], bci).iter().for_each(|write| write.apply(&mut set));
        for (index, &local) in self.locals.iter().enumerate() {
            if set[index / 64] >> (index % 64) & 1 != 0 {
                visit(local);
            }
        }
    }

    /// Every set starts full, and loses what some path does not bring.
    fn solve(&mut self, edges: &[Edge]) {
        let words = self.words();
        self.at_starts[..words].fill(0);
        self.writes.iter().take_while(|write| write.shows_at == 0).for_each(|write| write.apply(&mut self.at_starts));
        let mut pending = BinaryHeap::from([Reverse(0)]);
        let (mut is_reached, mut is_pending) = (vec![false; self.starts.len()], vec![false; self.starts.len()]);
        while let Some(Reverse(block)) = pending.pop() {
            is_pending[block] = false;
            let (start, end) = (self.starts[block], self.starts.get(block + 1).copied().unwrap_or(u16::MAX));
            let (mut at_end, mut throughout) = (self.at_start(block), self.at_start(block));
            for write in self.writes_between(start, end) {
                write.apply(&mut at_end);
                // Nothing in the block can throw after its last instruction.
                if !write.is_reference && write.shows_at < end.into() {
                    write.apply(&mut throughout);
                }
            }
            let first = edges.partition_point(|edge| usize::from(edge.from) < block);
            for edge in edges[first..].iter().take_while(|edge| usize::from(edge.from) == block) {
                let (to, brought) = (usize::from(edge.to), if edge.is_exceptional { &throughout } else { &at_end });
                let mut has_changed = !std::mem::replace(&mut is_reached[to], true);
                for (known, bits) in self.at_starts[to * words..].iter_mut().zip(brought) {
                    has_changed |= *known & !bits != 0;
                    *known &= bits;
                }
                if has_changed && !std::mem::replace(&mut is_pending[to], true) {
                    pending.push(Reverse(to));
                }
            }
        }
    }

    fn at_start(&self, block: usize) -> Bits {
        Bits::from_slice(&self.at_starts[block * self.words()..][..self.words()])
    }

    /// Those of the instructions from `start` up to, but not including, the one at `end`.
    fn writes_between(&self, start: u16, end: u16) -> &[Write] {
        let shown_by = |bci: u16| self.writes.partition_point(|write| write.shows_at <= bci.into());
        &self.writes[shown_by(start)..shown_by(end)]
    }

    fn words(&self) -> usize {
        self.locals.len().div_ceil(64)
    }
}

impl Write {
    fn apply(&self, set: &mut [u64]) {
        let (word, bit) = (&mut set[usize::from(self.variable / 64)], 1 << (self.variable % 64));
        *word = if self.is_reference { *word | bit } else { *word & !bit };
    }
}

fn block_of(starts: &[u16], bci: u16) -> usize {
    starts.partition_point(|&start| start <= bci) - 1
}

fn sorted_set<T: Ord>(mut items: Vec<T>) -> Box<[T]> {
    items.sort_unstable();
    items.dedup();
    items.into()
}
