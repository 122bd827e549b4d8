//! The order in which blocks of bytecode are built, and the phis where they meet.
//!
//! Blocks are taken in the order of the code. A loop that is entered in the middle, as by on-stack replacement, is
//! walked twice: first from there to its end as straight code, and then as a loop. So every loop has one entry.

use smallvec::SmallVec;
use vibe_baseline::profile;
use vibe_classfile::bytecode::Instruction;

use super::{Arrival, Builder, MOST_INSTRUCTIONS, Values};
use crate::Refusal;
use crate::ir::{Block, Op, Operands, Poll, Reason, Value};

/// After this many failures, a loop's checks stay inside it.
const MOST_HOISTING_FAILURES: usize = 2;

pub struct OpenLoop {
    /// Blocks of bytecode.
    pub first: usize,
    pub last: usize,
    /// `None` while it is walked as straight code.
    header: Option<Block>,
    /// The locals that have phis, which come before those of the stack.
    varying: SmallVec<[u16; 8]>,
}

impl Builder<'_, '_> {
    /// Ends the current path at the start of a block, for the walk to take up there.
    pub(super) fn arrive(&mut self, block: usize) {
        self.arrive_with(block, self.here.stack.clone());
    }

    pub(super) fn arrive_with(&mut self, block: usize, stack: Values) {
        if let Some(edge) = self.emit.suspend() {
            self.here.pending[block].push(Arrival { edge, locals: self.here.locals.clone(), stack });
        }
    }

    pub(super) fn walk(&mut self) {
        let (survey, mut block) = (self.here.survey.clone(), 0);
        while self.refusal.is_none() {
            if let Some(ended) = self.here.loops.pop_if(|open| open.last < block) {
                match ended.header {
                    Some(header) => self.close_loop(header, &ended),
                    None => block = ended.first,
                }
                continue;
            }
            let Some(data) = survey.blocks.get(block) else { return };
            let side_entries =
                data.loop_end.filter(|&last| self.here.pending[block + 1..=last].iter().any(|to| !to.is_empty()));
            if let Some(last) = side_entries {
                self.here.loops.push(OpenLoop { first: block, last, header: None, varying: SmallVec::new() });
            } else if self.gather(block, data.loop_end.is_some()) {
                data.loop_end.inspect(|&last| self.open_loop(block, last));
                self.walk_block(block);
            }
            block += 1;
        }
    }

    fn walk_block(&mut self, block: usize) {
        let survey = self.here.survey.clone();
        let (first, calls) = (survey.blocks[block].first_step, survey.counter(profile::CALLS));
        let share = if calls == 0 { 1.0 } else { survey.blocks[block].count / calls as f32 };
        self.here.block_frequency = self.here.frequency * share;
        for step in first..first + survey.steps_of(block..=block).len() {
            if !self.emit.is_reached() {
                return;
            }
            self.run_step(step);
        }
        if self.emit.function.instructions.len() > MOST_INSTRUCTIONS {
            self.refuse(Refusal::TooLarge);
        }
        self.arrive(block + 1);
    }

    pub(super) fn run_step(&mut self, step: usize) {
        (self.here.step, self.here.state, self.here.state_in_call) = (step, None, None);
        self.here.popped.clear();
        self.instruction(self.here.survey.steps[step].instruction);
    }

    /// Merges all that has arrived at a block, and tells whether anything has.
    fn gather(&mut self, block: usize, is_loop_edge: bool) -> bool {
        let (survey, arrivals) = (self.here.survey.clone(), std::mem::take(&mut self.here.pending[block]));
        let (step, needs_checkpoints) =
            (survey.blocks[block].first_step, self.has_allocated && (is_loop_edge || arrivals.len() > 1));
        let (mut edges, mut frames) = (SmallVec::<[_; 2]>::new(), SmallVec::<[_; 2]>::new());
        for Arrival { mut edge, locals, stack } in arrivals {
            (self.here.locals, self.here.stack) = (locals, stack);
            if needs_checkpoints {
                self.emit.resume(edge);
                self.checkpoint_at(step);
                edge = self.emit.suspend().expect("a checkpoint goes on");
            }
            edges.push(edge);
            frames.push((std::mem::take(&mut self.here.locals), std::mem::take(&mut self.here.stack)));
        }
        self.emit.merge(edges);
        let Some((first, others)) = frames.split_first_mut() else { return false };
        if !others.is_empty() {
            for (local, _) in survey.live_locals(step) {
                let local = usize::from(local);
                first.0[local] = self.merge_slot(first.0[local], others.iter().map(|frame| frame.0.get(local)));
            }
            for position in 0..first.1.len() {
                first.1[position] =
                    self.merge_slot(first.1[position], others.iter().map(|frame| frame.1.get(position)));
            }
        }
        (self.here.locals, self.here.stack) = std::mem::take(first);
        if needs_checkpoints && is_loop_edge && !others.is_empty() {
            self.checkpoint_at(step);
        }
        self.emit.is_reached()
    }

    pub(super) fn checkpoint_at(&mut self, step: usize) {
        let state = self.state_at(step);
        self.emit.add(Op::Checkpoint, None, &[], Some(state));
    }

    /// A variable that some path leaves unset is live only for a handler that this path cannot reach.
    fn merge_slot<'a>(&mut self, first: Value, others: impl Iterator<Item = Option<&'a Value>>) -> Value {
        let operands: Operands =
            [first].into_iter().chain(others.map(|value| value.copied().unwrap_or(Value::NONE))).collect();
        let kind = |value: Value| (value != Value::NONE).then(|| self.emit.function.kind(value));
        if !self.emit.is_reached() || operands.iter().any(|&operand| kind(operand) != kind(first)) {
            self.refuse(Refusal::Unsupported);
            return first;
        }
        self.emit.phi(&operands)
    }

    fn open_loop(&mut self, first: usize, last: usize) {
        let (survey, header) = (self.here.survey.clone(), self.emit.open_loop());
        let mut is_stored = vec![false; self.here.locals.len()];
        for step in survey.steps_of(first..=last) {
            if let Instruction::Store(_, local) | Instruction::Increment { local, .. } = step.instruction {
                is_stored[usize::from(local)] = true;
            }
        }
        let step = survey.blocks[first].first_step;
        let is_varying =
            |&local: &u16| is_stored[usize::from(local)] && self.here.locals[usize::from(local)] != Value::NONE;
        let varying: SmallVec<_> = survey.live_locals(step).map(|(local, _)| local).filter(is_varying).collect();
        for &local in &varying {
            self.here.locals[usize::from(local)] = self.emit.loop_phi(self.here.locals[usize::from(local)]);
        }
        self.here.stack.iter_mut().for_each(|value| *value = self.emit.loop_phi(*value));
        let failures = survey.failures(survey.steps[step].bci, Reason::Hoisted);
        let may_hoist_guards = self.options.trusts_profiles && failures < MOST_HOISTING_FAILURES;
        let state = self.state_at(step);
        self.emit.add(Op::Poll(Poll::Loop { may_hoist_guards }), None, &[], Some(state));
        self.here.loops.push(OpenLoop { first, last, header, varying });
    }

    fn close_loop(&mut self, header: Block, open: &OpenLoop) {
        if self.gather(open.first, true) {
            let locals = open.varying.iter().map(|&local| self.here.locals[usize::from(local)]);
            self.emit.close_loop(header, locals.chain(self.here.stack.iter().copied()));
        }
    }
}
