//! What the builder knows of a method beforehand: its blocks and loops, its live variables, and its profile.

use smallvec::SmallVec;
use vibe_baseline::layout::Frame;
use vibe_baseline::{for_each_target, profile};
use vibe_classfile::bytecode::{Instruction, instructions};
use vibe_classfile::{Code, Handler, Kind, RomMethod};

use crate::ir::Reason;
use crate::oracle::Profile;

/// Limits the product of a method's instructions with its handlers, and with the words in a set of its variables.
const MOST_WORK: usize = 400_000;

#[derive(Clone, Copy)]
pub struct Step<'v> {
    pub instruction: Instruction<'v>,
    pub bci: u16,
    /// The number of its block.
    pub block: u16,
    first_counter: u32,
}

#[derive(Clone, Default)]
pub struct BlockSurvey {
    pub first_step: usize,
    /// The last block of the loop that starts here. A loop is a range of blocks, and loops nest.
    pub loop_end: Option<usize>,
    /// How often it has run, roughly.
    pub count: f32,
}

pub struct Survey<'v> {
    pub code: Code<'v>,
    pub frame: Frame,
    pub steps: Vec<Step<'v>>,
    pub blocks: Vec<BlockSurvey>,
    pub handlers: Vec<Handler>,
    pub profile: Profile,
    step_at: Vec<u16>,
    /// The pairs of local and kind that are loaded, ascending.
    variables: Vec<(u16, Kind)>,
    /// For each step a set of variables: those that may be loaded before they are next stored.
    live: Vec<u64>,
}

impl<'v> Survey<'v> {
    /// `None` for a method that has subroutines, or is too complex.
    pub fn of(method: RomMethod<'v>, profile: Profile) -> Option<Survey<'v>> {
        let code = method.code()?;
        let mut survey = Survey {
            code,
            frame: Frame::of(method, code),
            steps: Vec::with_capacity(code.bytes.len() / 2 + 1),
            blocks: Vec::new(),
            handlers: code.handlers().collect(),
            profile,
            step_at: vec![0; code.bytes.len() + 1],
            variables: Vec::new(),
            live: Vec::new(),
        };
        survey.decode()?;
        let work = survey.steps.len() * survey.words().max(1) * (1 + survey.handlers.len() / 4);
        (work <= MOST_WORK && survey.frame.home(survey.frame.stack_capacity as usize) < 1 << 12).then_some(())?;
        survey.find_loops();
        survey.find_liveness();
        survey.estimate_counts();
        Some(survey)
    }

    fn decode(&mut self) -> Option<()> {
        let (mut starts_block, mut first_counter) =
            (vec![false; self.code.bytes.len() + 1], profile::first_of_instructions(self.code));
        self.handlers.iter().for_each(|handler| starts_block[usize::from(handler.target)] = true);
        let mut ends_block = true;
        for decoded in instructions(self.code.bytes) {
            let (bci, instruction) = decoded.ok()?;
            starts_block[usize::from(bci)] |= ends_block;
            ends_block = !instruction.falls_through();
            for_each_target(&instruction, |target| (starts_block[usize::from(target)], ends_block) = (true, true));
            match instruction {
                Instruction::Jsr { .. } | Instruction::Ret(_) => return None,
                Instruction::Load(kind, local) => self.variables.push((local, kind)),
                Instruction::Increment { local, .. } => self.variables.push((local, Kind::Int)),
                _ => {}
            }
            self.step_at[usize::from(bci)] = self.steps.len() as u16;
            self.steps.push(Step { instruction, bci, block: 0, first_counter });
            first_counter += profile::counters_of(&instruction);
        }
        for (first_step, step) in self.steps.iter_mut().enumerate() {
            if starts_block[usize::from(step.bci)] {
                self.blocks.push(BlockSurvey { first_step, ..Default::default() });
            }
            step.block = self.blocks.len() as u16 - 1;
        }
        self.variables.sort_unstable_by_key(|&(local, kind)| (local, kind as u8));
        self.variables.dedup();
        (!self.steps.last()?.instruction.falls_through()).then_some(())
    }

    pub fn step_at(&self, bci: u16) -> usize {
        self.step_at[usize::from(bci)].into()
    }

    pub fn block_at(&self, bci: u16) -> usize {
        self.steps[self.step_at(bci)].block.into()
    }

    pub fn steps_of(&self, blocks: std::ops::RangeInclusive<usize>) -> &[Step<'v>] {
        let end = self.blocks.get(blocks.end() + 1).map_or(self.steps.len(), |next| next.first_step);
        &self.steps[self.blocks[*blocks.start()].first_step..end]
    }

    /// Any edge that goes back makes a loop.
    fn find_loops(&mut self) {
        let mut edges = Vec::new();
        for step in &self.steps {
            for_each_target(&step.instruction, |target| {
                edges.extend((target <= step.bci).then_some((step.block, target)))
            });
        }
        for handler in self.handlers.iter().filter(|handler| handler.target < handler.end) {
            let last = self.steps.partition_point(|step| step.bci < handler.end) - 1;
            edges.push((self.steps[last].block, handler.target));
        }
        for (from, target) in edges {
            let header = self.block_at(target);
            self.blocks[header].loop_end = self.blocks[header].loop_end.max(Some(from.into()));
        }
        for header in (0..self.blocks.len()).rev() {
            let Some(mut end) = self.blocks[header].loop_end else { continue };
            let mut inner = header + 1;
            while inner <= end {
                inner = self.blocks[inner].loop_end.unwrap_or(inner) + 1;
                end = end.max(inner - 1);
            }
            self.blocks[header].loop_end = Some(end);
        }
    }

    fn words(&self) -> usize {
        self.variables.len().div_ceil(64)
    }

    fn find_liveness(&mut self) {
        let words = self.words();
        let mut live = vec![0u64; words * (self.steps.len() + 1)];
        let has_loops = self.blocks.iter().any(|block| block.loop_end.is_some());
        let mut has_changed = words > 0;
        while std::mem::take(&mut has_changed) {
            for (index, step) in self.steps.iter().enumerate().rev() {
                let mut set = SmallVec::<[u64; 2]>::from_elem(0, words);
                let add = |set: &mut [u64], step: usize| {
                    set.iter_mut().zip(&live[step * words..]).for_each(|(own, other)| *own |= other)
                };
                if step.instruction.falls_through() {
                    add(&mut set, index + 1);
                }
                for_each_target(&step.instruction, |target| add(&mut set, self.step_at(target)));
                self.transfer(step.instruction, &mut set);
                let covering = self.handlers.iter().filter(|handler| handler.covers(step.bci));
                covering.for_each(|handler| add(&mut set, self.step_at(handler.target)));
                let own = &mut live[index * words..][..words];
                has_changed |= has_loops && *own != *set;
                own.copy_from_slice(&set);
            }
        }
        self.live = live;
    }

    fn transfer(&self, instruction: Instruction, set: &mut [u64]) {
        let (local, loaded) = match instruction {
            Instruction::Load(kind, local) => (local, Some(kind)),
            Instruction::Increment { local, .. } => (local, Some(Kind::Int)),
            Instruction::Store(_, local) => (local, None),
            _ => return,
        };
        let first = self.variables.partition_point(|variable| variable.0 < local);
        for (index, &(_, kind)) in
            self.variables.iter().enumerate().skip(first).take_while(|(_, variable)| variable.0 == local)
        {
            set[index / 64] = set[index / 64] & !(1 << (index % 64)) | u64::from(loaded == Some(kind)) << (index % 64);
        }
    }

    /// The locals that matter before a step, ascending.
    #[inline]
    pub fn live_locals(&self, step: usize) -> impl Iterator<Item = (u16, Kind)> {
        self.live[step * self.words()..][..self.words()].iter().enumerate().flat_map(move |(word, &bits)| {
            let rests = std::iter::successors(Some(bits), |&bits| Some(bits & bits.wrapping_sub(1)))
                .take_while(|&bits| bits != 0);
            rests.map(move |bits| self.variables[64 * word + bits.trailing_zeros() as usize])
        })
    }

    pub fn counter(&self, number: u32) -> u32 {
        self.profile.counters.get(number as usize).copied().unwrap_or(0)
    }

    pub fn own_counter(&self, step: usize, number: u32) -> u32 {
        self.counter(self.steps[step].first_counter + number)
    }

    /// How often a conditional branch has been taken, and how often not.
    pub fn branch_counts(&self, step: usize) -> [u32; 2] {
        let [all, not_taken] =
            [profile::EXECUTIONS, profile::FALL_THROUGHS].map(|number| self.own_counter(step, number));
        [all.saturating_sub(not_taken), not_taken]
    }

    pub fn handler_count(&self, handler: Handler) -> u32 {
        let first = self.handlers.iter().position(|other| other.target == handler.target).unwrap_or(0);
        self.counter(profile::HANDLERS + first as u32)
    }

    pub fn failures(&self, bci: u16, reason: Reason) -> usize {
        self.profile.failures.iter().filter(|&&failure| failure == (bci, reason)).count()
    }

    /// Only branches are counted, so the rest follows from them. The second round adds the edges that go back.
    fn estimate_counts(&mut self) {
        let mut returning = vec![0.0; self.blocks.len()];
        for _ in 0..1 + usize::from(self.blocks.iter().any(|block| block.loop_end.is_some())) {
            let mut counts = std::mem::replace(&mut returning, vec![0.0; self.blocks.len()]);
            counts[0] += self.counter(profile::CALLS) as f32;
            for (number, handler) in (profile::HANDLERS..).zip(&self.handlers) {
                counts[self.block_at(handler.target)] += self.counter(number) as f32;
            }
            for block in 0..self.blocks.len() {
                let last = self.blocks[block].first_step + self.steps_of(block..=block).len() - 1;
                let own = counts[block];
                let mut flow =
                    |to: usize, count: f32| *if to > block { &mut counts[to] } else { &mut returning[to] } += count;
                match self.steps[last].instruction {
                    Instruction::If { target, .. } | Instruction::IfCompare { target, .. } => {
                        let [taken, not_taken] = self.branch_counts(last);
                        flow(self.block_at(target), taken as f32);
                        flow(block + 1, not_taken as f32);
                    }
                    Instruction::Switch(switch) => {
                        let targets = [switch.default].into_iter().chain(switch.cases().map(|case| case.1));
                        targets.zip(0..).for_each(|(target, number)| {
                            flow(self.block_at(target), self.own_counter(last, number) as f32)
                        });
                    }
                    Instruction::Goto { target } => flow(self.block_at(target), own),
                    other if other.falls_through() => flow(block + 1, own),
                    _ => {}
                }
                self.blocks[block].count = own;
            }
        }
    }
}
