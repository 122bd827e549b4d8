//! Which instruction pushed each slot of the operand stack.

use smallvec::SmallVec;
use vibe_classfile::bytecode::{Instruction, InvokeKind, instructions};
use vibe_classfile::{Code, Kind, RomClass, descriptor};

/// The analysis gives up after this many instructions and stack slots, and the message then names no cause.
const BUDGET: usize = 2_000_000;

/// What is known before an instruction runs.
#[derive(Clone, Default)]
pub(super) struct State {
    /// For each slot, the instruction that pushed it, unless that depends on the path taken.
    stack: SmallVec<[Option<u16>; 4]>,
    /// A bit for each of the first local variables that may have been stored to.
    written: u64,
}

impl State {
    pub fn origin(&self, depth: usize) -> Option<u16> {
        *self.stack.iter().nth_back(depth)?
    }

    pub fn has_written(&self, local: u16) -> bool {
        self.written.checked_shr(local.into()).is_none_or(|bits| bits & 1 != 0)
    }

    fn merge(&mut self, other: &State) {
        self.written |= other.written;
        for (own, other) in self.stack.iter_mut().zip(&other.stack) {
            *own = own.filter(|_| own == other);
        }
    }

    /// `None` if the stack underflows, as it may in code that was not verified.
    fn execute(&mut self, class: &RomClass, bci: u16, instruction: Instruction) -> Option<()> {
        let below = |slots: usize| self.stack.len().checked_sub(slots);
        match instruction {
            Instruction::Dup { count, skip } => {
                let place = below((count + skip).into())?;
                let copies = SmallVec::<[_; 2]>::from_slice(&self.stack[place + usize::from(skip)..]);
                self.stack.insert_from_slice(place, &copies);
            }
            Instruction::Swap => {
                let place = below(2)?;
                self.stack.swap(place, place + 1);
            }
            _ => {
                let (pops, pushes) = effect(class, instruction);
                self.stack.truncate(below(pops)?);
                self.stack.extend(std::iter::repeat_n(Some(bci), pushes));
            }
        }
        if let Instruction::Store(_, local) = instruction {
            self.written |= 1u64.checked_shl(local.into()).unwrap_or(0);
        }
        Some(())
    }
}

pub(super) fn field_slots(class: &RomClass, field: u16) -> usize {
    descriptor::kind(class.member_ref(field).descriptor).map_or(0, Kind::slots)
}

/// How many slots an instruction pops, and how many new ones it pushes. A cast leaves its operand as it is.
fn effect(class: &RomClass, instruction: Instruction) -> (usize, usize) {
    use Instruction::*;
    match instruction {
        Nop | Increment { .. } | Goto { .. } | Ret(_) | Return(_) | CheckCast(_) | Dup { .. } | Swap => (0, 0),
        Null | Int(_) | Float(_) | Ldc(_) | New(_) | Jsr { .. } => (0, 1),
        Long(_) | Double(_) | Ldc2(_) => (0, 2),
        Pop | If { .. } | Switch(_) | Throw | MonitorEnter | MonitorExit => (1, 0),
        Pop2 | IfCompare { .. } => (2, 0),
        NewArray(_) | NewReferenceArray(_) | ArrayLength | InstanceOf(_) => (1, 1),
        NewMultiArray { dimensions, .. } => (dimensions.into(), 1),
        Load(kind, _) => (0, kind.slots()),
        Store(kind, _) => (kind.slots(), 0),
        ArrayLoad(kind) => (2, kind.slots()),
        ArrayStore(kind) => (2 + kind.slots(), 0),
        Binary(operation, kind) => (kind.slots() + if operation.is_shift() { 1 } else { kind.slots() }, kind.slots()),
        Negate(kind) => (kind.slots(), kind.slots()),
        Convert { from, to } => (from.slots(), to.slots()),
        Compare { kind, .. } => (2 * kind.slots(), 1),
        GetStatic(field) => (0, field_slots(class, field)),
        PutStatic(field) => (field_slots(class, field), 0),
        GetField(field) => (1, field_slots(class, field)),
        PutField(field) => (1 + field_slots(class, field), 0),
        Invoke(kind, callee) => {
            let is_dynamic = kind == InvokeKind::Dynamic;
            let descriptor =
                if is_dynamic { class.dynamic_ref(callee).descriptor } else { class.member_ref(callee).descriptor };
            let result = descriptor::return_kind(descriptor).map_or(0, Kind::slots);
            (descriptor::parameter_slots(descriptor) + usize::from(kind.has_receiver()), result)
        }
    }
}

fn branch_targets(instruction: Instruction) -> SmallVec<[u16; 2]> {
    use Instruction::{Goto, If, IfCompare, Jsr, Switch};
    match instruction {
        If { target, .. } | IfCompare { target, .. } | Goto { target } | Jsr { target } => {
            SmallVec::from_slice(&[target])
        }
        Switch(switch) => switch.cases().map(|(_, target)| target).chain([switch.default]).collect(),
        _ => SmallVec::new(),
    }
}

/// The state before each instruction that has been reached, by bytecode index.
pub(super) struct Origins(Vec<Option<State>>);

impl Origins {
    /// Sweeps over the code until `goal` is reached. Like HotSpot, this does not go round loops to a fixed point.
    pub fn find(class: &RomClass, code: &Code, goal: u16) -> Origins {
        let mut origins = Origins(vec![None; code.bytes.len()]);
        origins.flow(0, &State::default());
        for handler in code.handlers() {
            origins.flow(handler.target, &State { stack: SmallVec::from_slice(&[None]), written: 0 });
        }
        let mut budget = BUDGET;
        while origins.sweep(class, code, goal, &mut budget) == Some(true) {}
        origins
    }

    pub fn before(&self, bci: u16) -> Option<&State> {
        self.0.get(usize::from(bci))?.as_ref()
    }

    /// Returns whether this is the first path to `bci`.
    fn flow(&mut self, bci: u16, state: &State) -> bool {
        match self.0.get_mut(usize::from(bci)) {
            Some(Some(known)) => known.merge(state),
            Some(unknown) => return unknown.replace(state.clone()).is_none(),
            None => {}
        }
        false
    }

    /// Returns whether another sweep could help, and `None` if the analysis has ended.
    fn sweep(&mut self, class: &RomClass, code: &Code, goal: u16, budget: &mut usize) -> Option<bool> {
        let mut has_grown = false;
        let mut remaining = instructions(code.bytes).map_while(Result::ok).peekable();
        while let Some((bci, instruction)) = remaining.next() {
            *budget = budget.checked_sub(1)?;
            let Some(mut state) = self.before(bci).cloned() else { continue };
            if bci == goal {
                return None;
            }
            state.execute(class, bci, instruction)?;
            let next = remaining.peek().map(|&(next, _)| next).filter(|_| instruction.falls_through());
            for target in branch_targets(instruction).into_iter().chain(next) {
                *budget = budget.checked_sub(1 + state.stack.len())?;
                has_grown |= self.flow(target, &state);
            }
        }
        Some(has_grown)
    }
}
