//! What the runtime must know of compiled code: its safepoints, traps, handlers and sites.

mod packing;
mod reference_locals;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use packing::Request;
use reference_locals::ReferenceLocals;
use smallvec::SmallVec;
use vibe_classfile::RomMethod;
use vibe_contract::frame;
use vibe_contract::site::{PlacedSite, Site};
use vibe_contract::trap::{Register, Trap};
use vibe_masm::RegSet;

use crate::layout::slot_offset;

/// Only in the body do handlers apply, and is the lock of a synchronized method held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Entry,
    Body,
    Exit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Safepoint {
    pub bci: u16,
    pub phase: Phase,
}

/// Where a frame keeps a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The 32 bits at this offset from the frame pointer.
    Frame(i32),
    /// A register that the trap stub saved.
    Register(Register),
}

/// The references at a safepoint that the bytecode does not tell: those of the virtual stack.
#[derive(Clone, Copy, Default)]
pub(crate) struct Roots {
    pub registers: u16,
    pub slots: SlotList,
}

/// A list of frame slots: 0 if empty, else one more than the index of its last [`SlotNode`].
/// Lists share their beginnings, as the stacks at successive safepoints do.
pub(crate) type SlotList = u32;

#[derive(Clone, Copy)]
struct SlotNode {
    slot: u32,
    rest: SlotList,
}

#[derive(Clone, Copy)]
struct Record {
    return_offset: u32,
    slots: SlotList,
    request: Request,
    bci: u16,
    registers: u16,
}

/// What the code from some offset on is for.
#[derive(Clone, Copy)]
pub(crate) enum Mark {
    Instruction(u16),
    Handler(u16),
    SlowPath(u16),
}

/// What few methods have.
#[derive(Default)]
struct Extras {
    handler_offsets: Box<[u32]>,
    /// Traps with too many operands for a [`Request`].
    large_traps: Vec<Trap>,
    /// The return offset of a native wrapper's call of the C function.
    native_call: u32,
    marks: Vec<(u32, Mark)>,
    /// In resumable code: for an instruction, where it starts, and where its call returns to.
    resume_points: BTreeMap<u16, u32>,
    return_points: BTreeMap<u16, u32>,
}

pub struct Metadata {
    /// By ascending offset.
    records: Box<[Record]>,
    slot_nodes: Box<[SlotNode]>,
    /// By ascending word.
    sites: Box<[PlacedSite]>,
    extras: Option<Box<Extras>>,
    locals: OnceLock<Box<ReferenceLocals>>,
    is_synchronized: bool,
    follows_bytecode: bool,
}

/// A method that takes a return offset panics unless a call or trap of this code returns there.
impl Metadata {
    pub fn safepoint(&self, return_offset: u32) -> Safepoint {
        let record = self.record(return_offset);
        Safepoint { bci: record.bci, phase: record.request.phase() }
    }

    pub fn trap(&self, return_offset: u32) -> Trap {
        let site = |word| self.sites[self.sites.partition_point(|site| site.word < word)];
        let large = |index: usize| self.extras().large_traps[index];
        self.record(return_offset).request.trap(site, large).expect("a call is no trap")
    }

    /// The return offset of the [`Trap::MemoryFault`] for the instruction at `offset`, if it is part of such an access.
    pub fn fault_trap(&self, offset: u32) -> Option<u32> {
        let next = self.records.get(self.records.partition_point(|record| record.return_offset <= offset))?;
        (next.request.is_trap() && self.trap(next.return_offset) == Trap::MemoryFault).then_some(next.return_offset)
    }

    /// The landing pad for an entry of the exception table.
    pub fn handler_offset(&self, handler_index: usize) -> u32 {
        self.extras().handler_offsets[handler_index]
    }

    /// Where resumable code runs the instruction at `bci`, given only the frame pointer.
    pub fn resume_offset(&self, bci: u16) -> u32 {
        self.extras().resume_points[&bci]
    }

    /// Where it goes on after that instruction's call, given the result too.
    pub fn return_offset(&self, bci: u16) -> u32 {
        self.extras().return_points[&bci]
    }

    pub fn sites(&self) -> impl Iterator<Item = PlacedSite> {
        self.sites.iter().copied()
    }

    /// Visits each live reference of a frame once. Without an offset, the frame is that of a native
    /// wrapper within its call of the C function.
    pub fn references(&self, method: RomMethod, return_offset: Option<u32>, mut visit: impl FnMut(Place)) {
        let record = self.record(return_offset.unwrap_or_else(|| self.extras().native_call));
        if record.request.precedes_frame() {
            return;
        }
        RegSet::new(record.registers.into(), 0).iter().for_each(|register| visit(Place::Register(register.into())));
        if self.is_synchronized {
            visit(Place::Frame(frame::LOCKED_OBJECT));
        }
        let node = |list: SlotList| list.checked_sub(1).map(|index| self.slot_nodes[index as usize]);
        let mut slots: SmallVec<[u32; 32]> =
            std::iter::successors(node(record.slots), |last| node(last.rest)).map(|node| node.slot).collect();
        if self.follows_bytecode {
            let locals = self.locals.get_or_init(|| Box::new(ReferenceLocals::of(method)));
            locals.for_each(record.bci, |local| slots.push(local.into()));
        }
        // The virtual stack may name a local that counts anyway, and name it twice.
        slots.sort_unstable();
        slots.dedup();
        slots.iter().for_each(|&slot| visit(Place::Frame(slot_offset(self.is_synchronized, slot))));
    }

    /// The offset that each call and trap returns to, and what each trap asks for.
    pub fn safepoints(&self) -> impl Iterator<Item = (u32, Option<Trap>)> {
        let trap = |record: &Record| record.request.is_trap().then(|| self.trap(record.return_offset));
        self.records.iter().map(move |record| (record.return_offset, trap(record)))
    }

    pub(crate) fn marks(&self) -> &[(u32, Mark)] {
        self.extras.as_ref().map_or(&[], |extras| &extras.marks)
    }

    fn record(&self, return_offset: u32) -> Record {
        let index = self.records.binary_search_by_key(&return_offset, |record| record.return_offset);
        self.records[index.expect("no safepoint at this offset")]
    }

    fn extras(&self) -> &Extras {
        self.extras.as_ref().expect("the method has no such metadata")
    }
}

/// Collects [`Metadata`] while code is emitted.
#[derive(Default)]
pub(crate) struct Recorder {
    records: Vec<Record>,
    slot_nodes: Vec<SlotNode>,
    /// The beginnings of the latest list of slots, from the shortest.
    latest_list: SmallVec<[SlotList; 16]>,
    sites: Vec<PlacedSite>,
    /// For each hash of a constant pool index, the latest site to have it. A miss only costs a word.
    recent_sites: [[u16; 32]; 2],
    pub site_words: u32,
    extras: Option<Box<Extras>>,
}

impl Recorder {
    pub fn for_bytecode(length: usize) -> Recorder {
        let (records, sites) = (Vec::with_capacity(length / 2 + 2), Vec::with_capacity(length / 4));
        Recorder { records, sites, slot_nodes: Vec::with_capacity(length / 4), ..Recorder::default() }
    }

    #[inline(always)]
    pub fn place(&mut self, site: Site) -> PlacedSite {
        let fresh = PlacedSite { site, word: self.site_words };
        if let Site::Field { index, .. }
        | Site::Constant { index }
        | Site::Direct { index, .. }
        | Site::Instance { index }
        | Site::ArrayOf { index } = site
        {
            let is_write = matches!(site, Site::Field { is_write: true, .. });
            let row = &mut self.recent_sites[usize::from(is_write)];
            let recent = &mut row[usize::from(index) % row.len()];
            match self.sites.get(usize::from(*recent)) {
                Some(&earlier) if earlier.site == site => return earlier,
                _ => *recent = self.sites.len() as u16,
            }
        }
        self.site_words += site.words() as u32;
        self.sites.push(fresh);
        fresh
    }

    #[inline]
    pub fn slot_list(&mut self, slots: impl Iterator<Item = u32>) -> SlotList {
        let mut list = 0;
        for (position, slot) in slots.enumerate() {
            match self.latest_list.get(position) {
                Some(&known) if self.slot_nodes[known as usize - 1].slot == slot => list = known,
                _ => {
                    self.slot_nodes.push(SlotNode { slot, rest: list });
                    list = self.slot_nodes.len() as SlotList;
                    self.latest_list.truncate(position);
                    self.latest_list.push(list);
                }
            }
        }
        list
    }

    /// `trap` is `None` for a call. Offsets ascend.
    #[inline]
    pub fn safepoint(&mut self, return_offset: u32, at: Safepoint, roots: Roots, trap: Option<Trap>) {
        let request = Request::new(at.phase, trap, |trap| {
            let traps = &mut self.extras.get_or_insert_default().large_traps;
            traps.push(trap);
            traps.len() - 1
        });
        self.records.push(Record {
            return_offset,
            slots: roots.slots,
            request,
            bci: at.bci,
            registers: roots.registers,
        });
    }

    pub fn add_resume_point(&mut self, bci: u16, offset: u32) {
        self.extras.get_or_insert_default().resume_points.insert(bci, offset);
    }

    pub fn add_return_point(&mut self, bci: u16, offset: u32) {
        self.extras.get_or_insert_default().return_points.insert(bci, offset);
    }

    pub fn set_native_call(&mut self, return_offset: u32) {
        self.extras.get_or_insert_default().native_call = return_offset;
    }

    pub fn set_handler_offsets(&mut self, offsets: Box<[u32]>) {
        self.extras.get_or_insert_default().handler_offsets = offsets;
    }

    pub fn mark(&mut self, offset: u32, mark: Mark) {
        self.extras.get_or_insert_default().marks.push((offset, mark));
    }

    pub fn finish(self, is_synchronized: bool, follows_bytecode: bool) -> Metadata {
        // Copies, since shrinking in place would leave the allocator a hole after each.
        Metadata {
            records: self.records.as_slice().into(),
            slot_nodes: self.slot_nodes.as_slice().into(),
            sites: self.sites.as_slice().into(),
            extras: self.extras,
            locals: OnceLock::new(),
            is_synchronized,
            follows_bytecode,
        }
    }
}
