//! Which locals hold a reference that may still be read.
//!
//! Type-safe code reads a local as a reference only if it holds one on every path there. So a local
//! from which some path leads to an `aload` with no `astore` between holds a reference, and no types
//! need be inferred. Every `ret` is taken to return to every `jsr`; what that adds is harmless, since
//! such methods keep only references and nulls in these slots (see [`crate::layout::Frame`]).

use smallvec::{SmallVec, smallvec};
use vibe_classfile::bytecode::{Instruction, instructions};
use vibe_classfile::{Kind, RomMethod};

use crate::compiler::for_each_target;

type Bits = SmallVec<[u64; 2]>;

#[derive(Clone, Copy)]
struct Access {
    bci: u16,
    /// A local at first, and then its index among those that are ever read.
    variable: u16,
    is_read: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    from: u16,
    to: u16,
    /// Such an edge leaves from before every instruction of the block.
    is_exceptional: bool,
}

#[derive(Default)]
pub struct Liveness {
    /// The locals that are ever read as references, ascending. A set has a bit for each.
    locals: Box<[u16]>,
    /// Where each block starts. The last is empty and stands between all `ret`s and where they lead.
    starts: Box<[u16]>,
    accesses: Box<[Access]>,
    /// Between block numbers, sorted.
    edges: Box<[Edge]>,
    /// One set for each block.
    live_at_starts: Box<[u64]>,
}

impl Liveness {
    pub fn of(method: RomMethod) -> Liveness {
        let Some(code) = method.code() else { return Liveness::default() };
        let end = code.bytes.len() as u16;
        let (mut starts, mut accesses, mut jumps, mut stops) = (vec![0, end], Vec::new(), Vec::new(), Vec::new());
        let mut decoded = instructions(code.bytes).flatten().peekable();
        while let Some((bci, instruction)) = decoded.next() {
            let (next, jump_count) = (decoded.peek().map_or(end, |&(next, _)| next), jumps.len());
            for_each_target(&instruction, |target| jumps.push((bci, target)));
            match instruction {
                Instruction::Load(Kind::Reference, variable) => accesses.push(Access { bci, variable, is_read: true }),
                Instruction::Store(Kind::Reference, variable) => {
                    accesses.push(Access { bci, variable, is_read: false })
                }
                Instruction::Jsr { .. } => jumps.push((end, next)),
                Instruction::Ret(_) => jumps.push((bci, end)),
                _ => {}
            }
            if !instruction.falls_through() {
                stops.push(next);
            } else if jumps.len() > jump_count {
                starts.push(next);
            }
        }
        starts.extend(jumps.iter().map(|&(_, target)| target).chain(stops.iter().copied()));
        starts.extend(code.handlers().flat_map(|handler| [handler.start, handler.end, handler.target]));
        let starts = sorted_set(starts);

        let block = |bci: u16| block_of(&starts, bci) as u16;
        let edge = |from, to, is_exceptional| Edge { from, to, is_exceptional };
        let mut edges: Vec<Edge> = jumps.iter().map(|&(from, to)| edge(block(from), block(to), false)).collect();
        let fallen_into = (1..block(end)).filter(|&to| stops.binary_search(&starts[usize::from(to)]).is_err());
        edges.extend(fallen_into.map(|to| edge(to - 1, to, false)));
        for handler in code.handlers() {
            let to = block(handler.target);
            edges.extend((block(handler.start)..block(handler.end)).map(|from| edge(from, to, true)));
        }

        let locals =
            sorted_set(accesses.iter().filter(|access| access.is_read).map(|access| access.variable).collect());
        accesses
            .retain_mut(|access| locals.binary_search(&access.variable).map(|at| access.variable = at as u16).is_ok());
        let live_at_starts = vec![0; starts.len() * locals.len().div_ceil(64)].into();
        let mut liveness =
            Liveness { locals, starts, accesses: accesses.into(), edges: sorted_set(edges), live_at_starts };
        liveness.solve();
        liveness
    }

    /// Visits the locals that are live before the instruction at `bci`.
    pub fn for_each_live(&self, bci: u16, mut visit: impl FnMut(u16)) {
        if self.locals.is_empty() {
            return;
        }
        for (locals, mut bits) in self.locals.chunks(64).zip(self.live_at(block_of(&self.starts, bci), bci)) {
            while bits != 0 {
                visit(locals[bits.trailing_zeros() as usize]);
                bits &= bits - 1;
            }
        }
    }

    fn solve(&mut self) {
        let mut reversed: Vec<(u16, u16)> = self.edges.iter().map(|edge| (edge.to, edge.from)).collect();
        reversed.sort_unstable();
        // The last block goes first, since liveness flows backwards.
        let mut pending: std::collections::BinaryHeap<usize> = (0..self.starts.len()).collect();
        let mut is_pending = vec![true; self.starts.len()];
        while let Some(block) = pending.pop() {
            is_pending[block] = false;
            let (live, words) = (self.live_at(block, self.starts[block]), self.words());
            let known = &mut self.live_at_starts[block * words..][..words];
            if *known != *live {
                known.copy_from_slice(&live);
                for &(_, from) in run_of(&reversed, block, |&(to, _)| to) {
                    if !std::mem::replace(&mut is_pending[usize::from(from)], true) {
                        pending.push(from.into());
                    }
                }
            }
        }
    }

    fn live_at(&self, block: usize, bci: u16) -> Bits {
        let words = self.words();
        let edges = run_of(&self.edges, block, |edge| edge.from);
        let add_successors = |live: &mut Bits, is_exceptional: bool| {
            for edge in edges.iter().filter(|edge| edge.is_exceptional == is_exceptional) {
                let successor = &self.live_at_starts[usize::from(edge.to) * words..];
                live.iter_mut().zip(successor).for_each(|(word, bits)| *word |= bits);
            }
        };
        let mut live: Bits = smallvec![0; words];
        add_successors(&mut live, false);
        let end = self.starts.get(block + 1).copied().unwrap_or(bci);
        let before_end = &self.accesses[..self.accesses.partition_point(|access| access.bci < end)];
        for access in before_end.iter().rev().take_while(|access| access.bci >= bci) {
            let (word, bit) = (&mut live[usize::from(access.variable / 64)], 1 << (access.variable % 64));
            *word = if access.is_read { *word | bit } else { *word & !bit };
        }
        add_successors(&mut live, true);
        live
    }

    fn words(&self) -> usize {
        self.locals.len().div_ceil(64)
    }
}

fn block_of(starts: &[u16], bci: u16) -> usize {
    starts.partition_point(|&start| start <= bci) - 1
}

/// The items whose key, by which they are sorted, is `block`.
fn run_of<T>(items: &[T], block: usize, key: impl Fn(&T) -> u16) -> &[T] {
    let rest = &items[items.partition_point(|item| usize::from(key(item)) < block)..];
    &rest[..rest.iter().take_while(|item| usize::from(key(item)) == block).count()]
}

fn sorted_set<T: Ord>(mut items: Vec<T>) -> Box<[T]> {
    items.sort_unstable();
    items.dedup();
    items.into()
}
