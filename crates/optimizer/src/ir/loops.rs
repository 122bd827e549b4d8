//! The loops of a function, and how often each block runs.

use super::{Block, Function};

/// No loop is thought to go round more often than this for each time that it is entered.
const MOST_TRIPS: f32 = 1000.0;

pub struct Loop {
    pub header: Block,
    /// The blocks that jump to the header, from outside and from within.
    pub entry: Block,
    pub latch: Block,
    /// Ascending, with those of inner loops.
    pub blocks: Vec<Block>,
    pub parent: Option<usize>,
    pub is_innermost: bool,
}

pub struct Loops {
    /// Each comes before those around it.
    pub all: Vec<Loop>,
    innermost: Vec<Option<usize>>,
    /// For each call of the function.
    frequencies: Vec<f32>,
}

impl Loops {
    pub fn of(function: &Function) -> Loops {
        let count = function.blocks.len();
        let mut loops = Loops { all: Vec::new(), innermost: vec![None; count], frequencies: vec![1.0; count] };
        let (mut seen_by, mut trips) = (vec![None; count], vec![1.0; count]);
        for header in function.block_ids().rev().filter(|&block| function.is_loop_header(block)) {
            let (number, [entry, latch]) = (loops.all.len(), [0, 1].map(|index| function[header].predecessors[index]));
            let (mut blocks, mut pending, mut is_innermost) = (vec![header], vec![latch], true);
            (seen_by[header.index()], loops.innermost[header.index()]) = (Some(number), Some(number));
            while let Some(block) = pending.pop() {
                if seen_by[block.index()].replace(number) == Some(number) {
                    continue;
                }
                blocks.push(block);
                pending.extend(&function[block].predecessors);
                let inner = *loops.innermost[block.index()].get_or_insert(number);
                if inner != number {
                    loops.all[inner].parent.get_or_insert(number);
                    is_innermost = false;
                }
            }
            blocks.sort_unstable();
            loops.spread(function, blocks.iter().copied(), &trips);
            trips[header.index()] = 1.0 / (1.0 - loops.frequency(latch)).max(1.0 / MOST_TRIPS);
            loops.all.push(Loop { header, entry, latch, blocks, parent: None, is_innermost });
        }
        loops.spread(function, function.block_ids(), &trips);
        loops
    }

    /// Gives the first block a frequency of 1, and the others theirs from that.
    fn spread(&mut self, function: &Function, mut blocks: impl Iterator<Item = Block>, trips: &[f32]) {
        blocks.next().inspect(|first| self.frequencies[first.index()] = 1.0);
        for block in blocks {
            let earlier = function[block].predecessors.iter().filter(|&&predecessor| predecessor < block);
            let inflow: f32 = earlier.map(|&predecessor| self.frequency(predecessor)).sum();
            self.frequencies[block.index()] =
                (inflow * function[block].probability * trips[block.index()]).clamp(1e-12, 1e12);
        }
    }

    pub fn frequency(&self, block: Block) -> f32 {
        self.frequencies[block.index()]
    }

    /// How often a loop's header runs for each time that it is entered.
    pub fn trips(&self, of: &Loop) -> f32 {
        self.frequency(of.header) / self.frequency(of.entry)
    }

    /// The number of the innermost loop that has this block.
    pub fn innermost(&self, block: Block) -> Option<usize> {
        self.innermost[block.index()]
    }

    /// The numbers of the loops that have this block, from the innermost.
    pub fn around(&self, block: Block) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost(block), |&inner| self.all[inner].parent)
    }

    pub fn contains(&self, number: usize, block: Block) -> bool {
        self.around(block).any(|other| other == number)
    }
}
