//! A check of the register allocation that trusts none of the allocator's bookkeeping.
//!
//! The generator lists what its code does to registers and slots. Replaying that along every path shows which values
//! each location is sure to hold, and so whether operands, states and the collector's maps name the right ones.

use hashbrown::HashMap;
use smallvec::SmallVec;
use vibe_classfile::Kind;
use vibe_masm::{Address, Reg, RegSet};

use super::edges::Location;
use crate::ir::{Block, Function, Op, StateId, Value};
use crate::metadata::{Metadata, Point, Source};

#[derive(Clone, Copy)]
pub enum Event {
    Copy {
        to: Location,
        from: Location,
        kind: Kind,
    },
    /// The value is computed or materialised there.
    Define(Location, Value),
    Destroy(RegSet),
    /// The code reads the value from there at once.
    Read(Location, Value),
    /// The instruction reads it once all of its registers have been made ready.
    Operand(Location, Value),
    Point(Point, Option<StateId>),
}

/// The events of each instruction.
pub struct Audit {
    events: Vec<Vec<Event>>,
    pending: Vec<Event>,
    frame_pointer: Reg,
}

/// What is sure at one place in the code. A location may hold several values, as a phi and its operand.
#[derive(Clone, Default)]
struct Contents(HashMap<Location, SmallVec<[Value; 2]>>);

impl Audit {
    pub fn new(function: &Function, frame_pointer: Reg) -> Audit {
        Audit { events: vec![Vec::new(); function.instructions.len()], pending: Vec::new(), frame_pointer }
    }

    pub fn note(&mut self, event: Event) {
        self.pending.push(event);
    }

    /// Ends an instruction, which leaves its result in this register.
    pub fn finish(&mut self, instruction: Value, result: Option<Reg>) {
        let events = &mut self.events[instruction.index()];
        *events = std::mem::take(&mut self.pending);
        events.sort_by_key(|event| matches!(event, Event::Operand(..)));
        events.extend(result.map(|register| Event::Define(Location::Register(register), instruction)));
    }

    /// Contents only ever shrink from one round to the next, so a fault that shows early is a true one.
    pub fn check(&self, function: &Function, metadata: &Metadata) -> Result<(), String> {
        let mut at_start = vec![None; function.blocks.len()];
        at_start[0] = Some(Contents::default());
        let mut waiting = std::collections::BTreeSet::from([Block::ENTRY]);
        while let Some(block) = waiting.pop_first() {
            let mut contents = at_start[block.index()].clone().expect("a predecessor has been replayed");
            for &instruction in &function[block].body {
                for &event in &self.events[instruction.index()] {
                    let replayed = self.replay(&mut contents, event, function, metadata);
                    replayed.map_err(|fault| format!("at {instruction:?} in {block:?}, {fault}"))?;
                }
            }
            for &successor in &function[block].successors {
                let arriving = contents.along_edge(function, block, successor);
                match &mut at_start[successor.index()] {
                    Some(known) => waiting.extend(known.intersect(&arriving).then_some(successor)),
                    unknown => {
                        *unknown = Some(arriving);
                        waiting.insert(successor);
                    }
                }
            }
        }
        Ok(())
    }

    fn replay(
        &self,
        contents: &mut Contents,
        event: Event,
        function: &Function,
        metadata: &Metadata,
    ) -> Result<(), String> {
        match event {
            Event::Copy { to, from, kind } => {
                let whole = contents.at(from).iter().filter(|&&value| function.kind(value).slots() <= kind.slots());
                contents.0.insert(to, whole.copied().collect());
            }
            Event::Define(location, value) => _ = contents.0.insert(location, SmallVec::from_slice(&[value])),
            Event::Destroy(registers) => {
                registers.iter().for_each(|register| _ = contents.0.remove(&Location::Register(register)))
            }
            Event::Read(location, value) | Event::Operand(location, value) => contents.require(location, value)?,
            Event::Point(point, state) => {
                if state.is_some() && !point.request.is_final() {
                    self.collect(contents, &point, function, metadata)?;
                }
                self.check_state(contents, &point, state, function, metadata)?;
            }
        }
        Ok(())
    }

    fn location(&self, source: Source) -> Option<Location> {
        match source {
            Source::Register(index) => Some(Location::Register(Reg::from_index(index.into()))),
            Source::Frame(offset) => Some(Location::Memory(Address::at(self.frame_pointer, offset))),
            _ => None,
        }
    }

    /// The collector takes all that is in the map for references, and leaves all other references stale.
    fn collect(
        &self,
        contents: &mut Contents,
        point: &Point,
        function: &Function,
        metadata: &Metadata,
    ) -> Result<(), String> {
        let is_reference = |value: &Value| function.kind(*value) == Kind::Reference;
        let mut mapped = Vec::new();
        metadata.references(point, |source| mapped.extend(self.location(source)));
        for (index, &location) in mapped.iter().enumerate() {
            if !contents.at(location).iter().any(is_reference) || mapped[..index].contains(&location) {
                return Err(format!(
                    "the map has {location:?} twice, or wrongly: it holds {:?}",
                    contents.at(location)
                ));
            }
        }
        contents.0.retain(|location, values| !values.iter().any(is_reference) || mapped.contains(location));
        Ok(())
    }

    /// Compares the bytes that the runtime will read with the state that they stand for.
    fn check_state(
        &self,
        contents: &Contents,
        point: &Point,
        state: Option<StateId>,
        function: &Function,
        metadata: &Metadata,
    ) -> Result<(), String> {
        let mut written = metadata.chain(point.state).flat_map(|link| link.entries());
        for wanted in function.chain(state).flat_map(|link| function.entries(link)) {
            let entry = written.next().filter(|entry| (entry.position, entry.kind) == (wanted.position, wanted.kind));
            let source = entry.ok_or_else(|| format!("the state lacks {wanted:?}"))?.source;
            match (self.location(source), source, function[wanted.value].op) {
                // The way to the trap puts a vector in its slot.
                (_, Source::Frame(_) | Source::Flag(_), _) if function.vector_bytes(wanted.value).is_some() => {}
                (Some(location), ..) => {
                    contents.require(location, wanted.value).map_err(|fault| format!("for the state, {fault}"))?
                }
                (_, Source::Bits(bits), Op::Const(constant)) if bits == constant => {}
                (_, Source::Virtual(identity), Op::Virtual) if identity == wanted.value.0 => {}
                (_, Source::Constant(_), Op::Object(_)) => {}
                _ => return Err(format!("the state has {source:?} for {wanted:?}")),
            }
        }
        Ok(())
    }
}

impl Contents {
    fn at(&self, location: Location) -> &[Value] {
        self.0.get(&location).map_or(&[], |values| values)
    }

    fn require(&self, location: Location, value: Value) -> Result<(), String> {
        let held = self.at(location);
        if held.contains(&value) { Ok(()) } else { Err(format!("{location:?} holds {held:?}, and not {value:?}")) }
    }

    /// Each phi is now wherever its operand is, and what it was in the last iteration is nowhere.
    fn along_edge(&self, function: &Function, from: Block, to: Block) -> Contents {
        let (phis, index) = (function.phis(to), function.predecessor_index(to, from));
        let renamed = self.0.iter().map(|(&location, values)| {
            let taking = phis.iter().filter(|&&phi| values.contains(&function.operand(phi, index)));
            (location, values.iter().filter(|value| !phis.contains(value)).chain(taking).copied().collect())
        });
        Contents(renamed.collect())
    }

    /// Tells whether anything was lost.
    fn intersect(&mut self, other: &Contents) -> bool {
        let mut has_shrunk = false;
        self.0.retain(|&location, values| {
            let before = values.len();
            values.retain(|value| other.at(location).contains(value));
            has_shrunk |= values.len() < before;
            !values.is_empty()
        });
        has_shrunk
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Scope;
    use crate::metadata::Request;

    const A: Location = Location::Register(Reg::general(1));
    const B: Location = Location::Register(Reg::general(2));

    /// A reference in `A` and a `long` in `B` enter an endless loop, whose body has these events.
    fn check_loop(body: impl FnOnce(Value, Value, Option<StateId>) -> Vec<Event>) -> Result<(), String> {
        let mut function = Function::default();
        let entry = function.add_block(&[], 1.0);
        let header = function.add_block(&[entry], 1.0);
        function[header].predecessors.push(header);
        let [object, number] =
            [Kind::Reference, Kind::Long].map(|kind| function.create(entry, Op::Local(0), Some(kind), &[], None));
        let jumps = [entry, header].map(|block| {
            let jump = function.create(block, Op::Jump, None, &[], None);
            function[block].body.push(jump);
            function[block].successors.push(header);
            jump
        });
        let state = function.add_state(Scope::Frame { method: crate::oracle::ROOT, bci: 0 }, None, []);
        let mut audit = Audit::new(&function, Reg::general(5));
        let events = [vec![Event::Define(A, object), Event::Define(B, number)], body(object, number, Some(state))];
        for (jump, events) in jumps.into_iter().zip(events) {
            events.into_iter().for_each(|event| audit.note(event));
            audit.finish(jump, None);
        }
        audit.check(&function, &Metadata { points: [].into(), bytes: [0].into() })
    }

    fn poll(registers: u32, state: Option<StateId>) -> Event {
        Event::Point(
            Point { return_offset: 0, request: Request::Poll { is_entry: false }, state: 0, slots: 0, registers },
            state,
        )
    }

    #[test]
    fn a_value_must_survive_the_back_edge() {
        assert_eq!(check_loop(|object, _, _| vec![Event::Read(A, object)]), Ok(()));
        let overwritten = check_loop(|object, number, _| vec![Event::Read(A, object), Event::Define(A, number)]);
        assert!(overwritten.unwrap_err().ends_with("holds [], and not v0"));
    }

    #[test]
    fn a_narrow_copy_loses_a_wide_value() {
        let copied =
            |kind| check_loop(|_, number, _| vec![Event::Copy { to: A, from: B, kind }, Event::Read(A, number)]);
        assert!(copied(Kind::Long).is_ok() && copied(Kind::Int).is_err());
    }

    #[test]
    fn a_map_has_the_live_references_and_nothing_else() {
        let mapped = |registers| check_loop(|object, _, state| vec![poll(registers, state), Event::Operand(A, object)]);
        assert_eq!(mapped(0b010), Ok(()));
        assert!(mapped(0).unwrap_err().contains("not v0"));
        assert!(mapped(0b110).unwrap_err().contains("it holds [v1]"));
    }
}
