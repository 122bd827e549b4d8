//! Partial escape analysis (Stadler, Würthinger and Mössenböck, 2014).
//!
//! A new object stays *virtual*, with its fields in values and its lock as a count, up to where a path lets it
//! escape. There it is allocated, with the state of the latest checkpoint. What a loop does to an object is not known
//! when its header is copied, so the pass guesses, learns from a wrong guess, and starts again.

mod joins;
mod states;

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use vibe_classfile::Kind;
use vibe_contract::object::{ARRAY_DATA_OFFSET, size_shift};

use super::copy::Copier;
use crate::Options;
use crate::ir::loops::Loops;
use crate::ir::*;
use crate::knowledge::Knowledge;
use crate::oracle::ClassKey;

const MOST_ATTEMPTS: usize = 4;
/// Larger objects would fill the states and the registers.
const MOST_ELEMENTS: i64 = 16;
const MOST_WORDS: u32 = 32;

/// A field or an element.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Slot {
    access: Access,
    offset: u16,
}

#[derive(Clone, PartialEq, Eq)]
struct Contents {
    class: ClassKey,
    /// Of an array.
    elements: Option<(Kind, u8)>,
    locks: u8,
    /// Those that have been stored to.
    slots: SmallVec<[(Slot, Value); 4]>,
}

#[derive(Clone, PartialEq, Eq)]
enum Object {
    Virtual(Rc<Contents>),
    Real(Value),
}

/// What holds on one path.
#[derive(Clone, Default)]
struct Flow {
    /// By identity, ascending. An identity is an [`Op::Virtual`], and stands for its object even once that is real.
    objects: Vec<(Value, Object)>,
    /// A state of the old function from which nothing has been changed yet.
    checkpoint: Option<StateId>,
}

/// What earlier attempts have found out, by allocations and loop headers of the old function.
#[derive(Default)]
struct Lessons {
    /// These cannot move.
    fixed: HashSet<Value>,
    escaping: HashSet<(Value, Block)>,
    varying: HashMap<(Value, Block), SmallVec<[Slot; 4]>>,
    are_new: bool,
}

struct Analysis<'a, 'k, 'v> {
    copier: Copier<'a, 'k, 'v>,
    lessons: &'a mut Lessons,
    flow: Flow,
    allocations: HashMap<Value, Value>,
    /// The objects whose allocation waits for that of their contents.
    waiting: Vec<Value>,
    states: states::Resolutions,
}

pub fn sink_allocations(function: &mut Function, vm: &mut Knowledge, _: &Options) -> bool {
    let mut copy = None;
    if function.placed().any(|value| empty_contents(function, vm, value).is_some()) {
        let mut lessons = first_lessons(function);
        copy = (0..MOST_ATTEMPTS).find_map(|_| {
            lessons.are_new = false;
            let (flow, allocations, waiting, states) = Default::default();
            let mut analysis = Analysis {
                copier: Copier::new(function, vm),
                lessons: &mut lessons,
                flow,
                allocations,
                waiting,
                states,
            };
            analysis.copy_blocks();
            (!analysis.lessons.are_new).then(|| analysis.copier.emit.finish())
        });
    }
    let has_changed = copy.map(|copy| *function = copy).is_some();
    if function.placed().any(|value| function[value].op == Op::Checkpoint) {
        function.remove_where(|_, op| op == Op::Checkpoint);
        function.clean();
    }
    has_changed
}

/// `None` unless this allocates an object that can be virtual.
fn empty_contents(function: &Function, vm: &mut Knowledge, value: Value) -> Option<Contents> {
    let (class, elements) = match function[value].op {
        Op::New(class) => {
            let info = vm.class(class);
            (!info.has_finalizer && !info.is_special && info.instance_words <= MOST_WORDS).then_some((class, None))?
        }
        Op::NewArray(class, kind) => {
            let length =
                function.constant(function.operand(value, 0)).filter(|length| (0..=MOST_ELEMENTS).contains(length))?;
            (class, Some((kind, length as u8)))
        }
        _ => return None,
    };
    Some(Contents { class, elements, locks: 0, slots: SmallVec::new() })
}

/// `None` for an access whose place within the object is not known.
fn slot_of(function: &Function, access: Access, operands: &[Value]) -> Option<Slot> {
    let offset = match access.place {
        Place::Field { offset, .. } => offset.into(),
        Place::Element => {
            ARRAY_DATA_OFFSET as i64
                + (function.constant(operands[1]).filter(|&index| index >= 0)? << size_shift(access.kind))
        }
        _ => return None,
    };
    Some(Slot { access: Access::plain(access.place, access.kind), offset: offset.try_into().ok()? })
}

/// What loops plainly do to the objects that were allocated before them, which spares most second attempts.
fn first_lessons(function: &Function) -> Lessons {
    let (loops, mut lessons) = (Loops::of(function), Lessons::default());
    for user in function.placed().filter(|&user| loops.innermost(function[user].block).is_some()) {
        let Instruction { op, operands, block, .. } = &function[user];
        for (index, &object) in operands.iter().enumerate().filter(|&(_, &object)| function[object].op.is_allocation())
        {
            let outside = loops.around(*block).take_while(|&number| !loops.contains(number, function[object].block));
            for header in outside.map(|number| loops.all[number].header) {
                match (*op, index) {
                    (Op::Load(access) | Op::Store(access), 0) => match slot_of(function, access, operands) {
                        Some(slot) if matches!(op, Op::Store(_)) => lessons.vary(object, header, slot),
                        Some(_) => {}
                        None => _ = lessons.escaping.insert((object, header)),
                    },
                    (op, _) if op.is_call() => _ = lessons.escaping.insert((object, header)),
                    _ => {}
                }
            }
        }
    }
    lessons
}

impl Lessons {
    fn vary(&mut self, allocation: Value, header: Block, slot: Slot) {
        let slots = self.varying.entry((allocation, header)).or_default();
        if !slots.contains(&slot) {
            slots.push(slot);
            self.are_new = true;
        }
    }
}

impl Flow {
    fn position(&self, identity: Value) -> Option<usize> {
        self.objects.binary_search_by_key(&identity, |object| object.0).ok()
    }

    fn get(&self, identity: Value) -> Option<&Object> {
        Some(&self.objects[self.position(identity)?].1)
    }

    fn contents(&self, identity: Value) -> Option<&Rc<Contents>> {
        if let Object::Virtual(contents) = self.get(identity)? { Some(contents) } else { None }
    }

    fn contents_mut(&mut self, identity: Value) -> &mut Contents {
        match self.position(identity).map(|position| &mut self.objects[position].1) {
            Some(Object::Virtual(contents)) => Rc::make_mut(contents),
            _ => unreachable!("{identity:?} is not virtual"),
        }
    }

    /// The object itself for the identity of one that is real, and any other value as it is.
    fn resolve(&self, value: Value) -> Value {
        if let Some(&Object::Real(real)) = self.get(value) { real } else { value }
    }
}

impl Contents {
    fn get(&self, slot: Slot) -> Option<Value> {
        self.slots.iter().find(|own| own.0 == slot).map(|own| own.1)
    }

    fn set(&mut self, slot: Slot, value: Value) {
        self.slots.retain(|own| own.0 != slot);
        self.slots.push((slot, value));
    }

    fn has(&self, slot: Slot) -> bool {
        let end = |(kind, length): (Kind, u8)| ARRAY_DATA_OFFSET + (usize::from(length) << size_shift(kind));
        (slot.access.place == Place::Element) == self.elements.is_some()
            && self.elements.is_none_or(|elements| usize::from(slot.offset) < end(elements))
    }
}

impl Analysis<'_, '_, '_> {
    fn is_virtual(&self, value: Value) -> bool {
        self.copier.emit.function[value].op == Op::Virtual
    }

    fn fix(&mut self, identity: Value) {
        self.lessons.are_new |= self.lessons.fixed.insert(self.allocations[&identity]);
    }

    /// The operands, with a comparison that involves a virtual object decided: such is equal to nothing else.
    fn operands(&mut self, old: Value) -> Operands {
        let mut operands: Operands =
            self.copier.operands(old).into_iter().map(|operand| self.flow.resolve(operand)).collect();
        let op = self.copier.old[old].op;
        if matches!(op, Op::Branch(_) | Op::Guard(..) | Op::SetIf(_) | Op::Select(_)) {
            if operands[..2].iter().any(|&operand| self.is_virtual(operand)) {
                let is_same = operands[0] == operands[1];
                (operands[0], operands[1]) = (self.copier.emit.int(is_same.into()), self.copier.emit.int(1));
            }
            if matches!(op, Op::Guard(..)) && operands.get(2).is_some_and(|&excuse| self.is_virtual(excuse)) {
                operands.pop();
            }
        }
        operands
    }

    fn instruction(&mut self, old: Value) {
        let (instruction, mut operands) = (&self.copier.old[old], self.operands(old));
        let op = instruction.op;
        if instruction.state.is_some() && op.can_restart() {
            self.flow.checkpoint = instruction.state;
        }
        if op == Op::Checkpoint || self.copier.is_idle_guard(op, &operands) {
            return;
        }
        self.copier.values[old.index()] = self.virtually(old, &operands).unwrap_or_else(|| {
            operands.iter_mut().for_each(|operand| *operand = self.materialize(*operand));
            let state = instruction.state.map(|state| self.state(state));
            self.copier.emit.add(op, instruction.kind, &operands, state)
        });
        if op.effect() >= Effect::Writes {
            self.flow.checkpoint = None;
        }
    }

    /// Does to a virtual object what the instruction would, if it can.
    fn virtually(&mut self, old: Value, operands: &[Value]) -> Option<Value> {
        let (op, emit) = (self.copier.old[old].op, &mut self.copier.emit);
        if op.is_allocation()
            && !self.lessons.fixed.contains(&old)
            && let Some(contents) = empty_contents(self.copier.old, emit.vm, old)
        {
            let identity = emit.function.create(Block::ENTRY, Op::Virtual, Some(Kind::Reference), &[], None);
            self.allocations.insert(identity, old);
            self.flow.objects.push((identity, Object::Virtual(contents.into())));
            return Some(identity);
        }
        let object = *operands.first()?;
        let contents = self.flow.contents(object)?;
        let slot = |access| slot_of(&emit.function, access, operands).filter(|&slot| contents.has(slot));
        match op {
            Op::Load(access) => {
                return Some(contents.get(slot(access)?).unwrap_or_else(|| emit.constant(access.kind, 0)));
            }
            Op::ClassOf => return Some(emit.symbol(Symbol::ClassId(contents.class))),
            Op::Length => return Some(emit.int(contents.elements?.1.into())),
            Op::Store(access) => {
                let (slot, value) = (slot(access)?, emit.as_stored(access.kind, operands[operands.len() - 1]));
                self.flow.contents_mut(object).set(slot, value);
            }
            Op::Lock => self.flow.contents_mut(object).locks = contents.locks.checked_add(1)?,
            Op::Unlock => self.flow.contents_mut(object).locks = contents.locks.checked_sub(1)?,
            Op::KeepAlive => self.keep_contents_alive(object),
            Op::Publish => {}
            _ => return None,
        }
        Some(Value::NONE)
    }

    fn keep_contents_alive(&mut self, object: Value) {
        for contents in self.reachable([object]) {
            for value in contents.1.slots.iter().map(|slot| self.flow.resolve(slot.1)) {
                let instruction = &self.copier.emit.function[value];
                if instruction.kind == Some(Kind::Reference) && !instruction.op.is_floating() {
                    self.copier.emit.add(Op::KeepAlive, None, &[value], None);
                }
            }
        }
    }

    /// The virtual objects among these values, and all those that they lead to.
    fn reachable(&self, values: impl IntoIterator<Item = Value>) -> SmallVec<[(Value, Rc<Contents>); 4]> {
        let (mut found, mut pending) =
            (SmallVec::<[(Value, Rc<Contents>); 4]>::new(), SmallVec::<[Value; 8]>::from_iter(values));
        while let Some(value) = pending.pop() {
            if let Some(contents) = self.flow.contents(value).filter(|_| found.iter().all(|known| known.0 != value)) {
                pending.extend(contents.slots.iter().map(|slot| slot.1));
                found.push((value, contents.clone()));
            }
        }
        found
    }

    /// Makes an object real if it is virtual, and before it all that it holds.
    fn materialize(&mut self, identity: Value) -> Value {
        let Some(contents) = self.flow.contents(identity).cloned() else { return self.flow.resolve(identity) };
        let is_cyclic = self.waiting.contains(&identity);
        if is_cyclic || contents.locks > 0 || self.flow.checkpoint.is_none() {
            self.fix(identity);
        }
        self.waiting.push(identity);
        let slots = contents.slots.iter().filter(|_| !is_cyclic);
        let slots: SmallVec<[(Slot, Value); 4]> = slots.map(|&(slot, value)| (slot, self.materialize(value))).collect();
        self.waiting.pop();
        let (state, emit) = (self.flow.checkpoint.map(|state| self.state(state)), &mut self.copier.emit);
        let length = contents.elements.map(|(_, length)| emit.int(length.into()));
        let op = contents.elements.map_or(Op::New(contents.class), |(kind, _)| Op::NewArray(contents.class, kind));
        let real = emit.add(op, Some(Kind::Reference), length.as_slice(), state);
        for (Slot { access, offset }, value) in slots {
            let index = contents
                .elements
                .map(|(kind, _)| emit.int((i64::from(offset) - ARRAY_DATA_OFFSET as i64) >> size_shift(kind)));
            if emit.function.constant(value) != Some(0) {
                emit.add(
                    Op::Store(access),
                    None,
                    &[real].into_iter().chain(index).chain([value]).collect::<Operands>(),
                    None,
                );
            }
        }
        emit.add(Op::Publish, None, &[real], None);
        let position = self.flow.position(identity).expect("it was virtual");
        self.flow.objects[position].1 = Object::Real(real);
        real
    }
}
