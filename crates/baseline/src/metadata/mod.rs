//! What the runtime must know of compiled code: its safepoints, traps, handlers and sites.

mod packing;
mod reference_locals;
mod sections;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use bytes::Bytes;
use packing::Request;
use reference_locals::ReferenceLocals;
use sections::{Section, Sections};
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

/// A list of frame slots: 0 if empty, else one more than the index of its last node.
/// Lists share their beginnings, as the stacks at successive safepoints do.
pub(crate) type SlotList = u32;

#[derive(Clone, Copy)]
struct Record {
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

/// What only code that is never stored has.
#[derive(Default)]
struct Extras {
    marks: Vec<(u32, Mark)>,
    /// In resumable code: for an instruction, where it starts, and where its call returns to.
    resume_points: BTreeMap<u16, u32>,
    return_points: BTreeMap<u16, u32>,
}

/// Records are by ascending offset, and sites by ascending word.
pub struct Metadata {
    sections: Sections,
    extras: Option<Box<Extras>>,
    locals: OnceLock<Box<ReferenceLocals>>,
}

/// A method that takes a return offset panics unless a call or trap of this code returns there.
impl Metadata {
    pub fn safepoint(&self, return_offset: u32) -> Safepoint {
        let record = self.record(return_offset);
        Safepoint { bci: record.bci, phase: record.request.phase() }
    }

    pub fn trap(&self, return_offset: u32) -> Trap {
        self.trap_of(self.record(return_offset)).expect("a call is no trap")
    }

    fn trap_of(&self, record: Record) -> Option<Trap> {
        let sites = self.sections.rows::<2>(Section::Sites);
        let unpack = |row: &[sections::Word; 2]| packing::unpack_site(row.map(u32::from_le_bytes));
        let site = |word| {
            unpack(&sites[sites.partition_point(|row| packing::word_of_site(u32::from_le_bytes(row[1])) < word)])
        };
        record.request.trap(site, |index| packing::unpack_large(self.sections.row(Section::LargeTraps, index)))
    }

    /// The return offset of the [`Trap::MemoryFault`] for the instruction at `offset`, if it is part of such an access.
    pub fn fault_trap(&self, offset: u32) -> Option<u32> {
        let next = self.offsets().get(self.offsets().partition_point(|&[own]| u32::from_le_bytes(own) <= offset))?;
        Some(u32::from_le_bytes(next[0])).filter(|&next| self.trap_of(self.record(next)) == Some(Trap::MemoryFault))
    }

    /// The landing pad for an entry of the exception table.
    pub fn handler_offset(&self, handler_index: usize) -> u32 {
        self.sections.row::<1>(Section::HandlerOffsets, handler_index)[0]
    }

    /// Of code that is neither annotated nor resumable.
    pub fn from_bytes(bytes: Bytes) -> Metadata {
        Metadata { sections: Sections(bytes), extras: None, locals: OnceLock::new() }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.sections.0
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
        self.sections.rows(Section::Sites).iter().map(|row| packing::unpack_site(row.map(u32::from_le_bytes)))
    }

    /// Visits each live reference of a frame once. Without an offset, the frame is that of a native
    /// wrapper within its call of the C function.
    pub fn references(&self, method: RomMethod, return_offset: Option<u32>, mut visit: impl FnMut(Place)) {
        let [is_synchronized, follows_bytecode, native_call] = self.sections.row(Section::Summary, 0);
        let (record, is_synchronized) = (self.record(return_offset.unwrap_or(native_call)), is_synchronized != 0);
        if record.request.precedes_frame() {
            return;
        }
        RegSet::new(record.registers.into(), 0).iter().for_each(|register| visit(Place::Register(register.into())));
        if is_synchronized {
            visit(Place::Frame(frame::LOCKED_OBJECT));
        }
        let node = |list: SlotList| {
            list.checked_sub(1).map(|index| self.sections.row::<2>(Section::SlotNodes, index as usize))
        };
        let mut slots: SmallVec<[u32; 32]> =
            std::iter::successors(node(record.slots), |&[_, rest]| node(rest)).map(|[slot, _]| slot).collect();
        if follows_bytecode != 0 {
            let locals = self.locals.get_or_init(|| Box::new(ReferenceLocals::of(method)));
            locals.for_each(record.bci, |local| slots.push(local.into()));
        }
        // The virtual stack may name a local that counts anyway, and name it twice.
        slots.sort_unstable();
        slots.dedup();
        slots.iter().for_each(|&slot| visit(Place::Frame(slot_offset(is_synchronized, slot))));
    }

    /// The offset that each call and trap returns to, and what each trap asks for.
    pub fn safepoints(&self) -> impl Iterator<Item = (u32, Option<Trap>)> {
        self.offsets()
            .iter()
            .map(|&[offset]| u32::from_le_bytes(offset))
            .map(|offset| (offset, self.trap_of(self.record(offset))))
    }

    pub(crate) fn marks(&self) -> &[(u32, Mark)] {
        self.extras.as_ref().map_or(&[], |extras| &extras.marks)
    }

    fn offsets(&self) -> &[[sections::Word; 1]] {
        self.sections.rows(Section::ReturnOffsets)
    }

    #[inline]
    fn record(&self, return_offset: u32) -> Record {
        let index = self.offsets().binary_search_by_key(&return_offset, |&[offset]| u32::from_le_bytes(offset));
        let [slots, request, place] = self.sections.row(Section::Records, index.expect("no safepoint at this offset"));
        Record { slots, request: Request(request), bci: place as u16, registers: (place >> 16) as u16 }
    }

    fn extras(&self) -> &Extras {
        self.extras.as_ref().expect("the method has no such metadata")
    }
}

/// Collects [`Metadata`] while code is emitted.
#[derive(Default)]
pub(crate) struct Recorder {
    return_offsets: Vec<u32>,
    records: Vec<[u32; 3]>,
    /// A slot, and the rest of its list.
    slot_nodes: Vec<[u32; 2]>,
    handler_offsets: Box<[u32]>,
    /// Traps with too many operands for a [`Request`].
    large_traps: Vec<[u32; 2]>,
    native_call: u32,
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
        Recorder {
            return_offsets: Vec::with_capacity(length / 2 + 2),
            records,
            sites,
            slot_nodes: Vec::with_capacity(length / 4),
            ..Recorder::default()
        }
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
                Some(&known) if self.slot_nodes[known as usize - 1][0] == slot => list = known,
                _ => {
                    self.slot_nodes.push([slot, list]);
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
            self.large_traps.push(packing::pack_large(trap));
            self.large_traps.len() - 1
        });
        self.return_offsets.push(return_offset);
        self.records.push([roots.slots, request.0, u32::from(roots.registers) << 16 | u32::from(at.bci)]);
    }

    pub fn add_resume_point(&mut self, bci: u16, offset: u32) {
        self.extras.get_or_insert_default().resume_points.insert(bci, offset);
    }

    pub fn add_return_point(&mut self, bci: u16, offset: u32) {
        self.extras.get_or_insert_default().return_points.insert(bci, offset);
    }

    pub fn set_native_call(&mut self, return_offset: u32) {
        self.native_call = return_offset;
    }

    pub fn set_handler_offsets(&mut self, offsets: Box<[u32]>) {
        self.handler_offsets = offsets;
    }

    pub fn mark(&mut self, offset: u32, mark: Mark) {
        self.extras.get_or_insert_default().marks.push((offset, mark));
    }

    pub fn finish(self, is_synchronized: bool, follows_bytecode: bool) -> Metadata {
        let sites: SmallVec<[_; 64]> = self.sites.iter().map(|&site| packing::pack_site(site)).collect();
        let sections = Sections::new([
            &[is_synchronized.into(), follows_bytecode.into(), self.native_call],
            &self.return_offsets,
            self.records.as_flattened(),
            self.slot_nodes.as_flattened(),
            sites.as_flattened(),
            &self.handler_offsets,
            self.large_traps.as_flattened(),
        ]);
        Metadata { sections, extras: self.extras, locals: OnceLock::new() }
    }
}
