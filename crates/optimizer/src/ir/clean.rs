//! Tidying a function in place, after each pass.

use super::{Effect, Function, Op, Order, Place, Value};

impl Function {
    pub fn clean(&mut self) {
        self.remove_redundant_phis();
        self.remove_dead_code();
    }

    pub fn remove_where(&mut self, mut is_unwanted: impl FnMut(Value, Op) -> bool) {
        for block in &mut self.blocks {
            block.body.retain(|&value| !is_unwanted(value, self.instructions[value.index()].op));
        }
    }

    /// A phi that has only one operand beside itself is that operand.
    fn remove_redundant_phis(&mut self) {
        let mut phis: Vec<Value> = self.block_ids().flat_map(|block| self.phis(block)).copied().collect();
        let (count, mut replacements) = (phis.len(), vec![Value::NONE; self.instructions.len()]);
        let resolve = |replacements: &[Value], mut value: Value| {
            while replacements[value.index()] != Value::NONE {
                value = replacements[value.index()];
            }
            value
        };
        let mut before = usize::MAX;
        while phis.len() < std::mem::replace(&mut before, phis.len()) {
            phis.retain(|&phi| {
                let operands = self[phi].operands.iter().map(|&operand| resolve(&replacements, operand));
                let mut others = operands.filter(|&operand| operand != phi);
                let sole = others.next().filter(|&first| others.all(|other| other == first));
                sole.inspect(|&sole| replacements[phi.index()] = sole).is_none()
            });
        }
        if phis.len() < count {
            self.replace_uses(|value| resolve(&replacements, value));
        }
    }

    /// In operands and in states.
    pub fn replace_uses(&mut self, replacement: impl Fn(Value) -> Value) {
        let operands = self.instructions.iter_mut().flat_map(|instruction| &mut instruction.operands);
        operands
            .chain(self.entries.iter_mut().map(|entry| &mut entry.value))
            .for_each(|value| *value = replacement(*value));
    }

    /// The new object that an instruction does nothing but initialise.
    fn initialized_object(&self, value: Value) -> Option<Value> {
        let initializes = match self[value].op {
            Op::Store(access) => access.order == Order::Plain && access.place != Place::Raw,
            op => op == Op::Publish,
        };
        self[value].operands.first().copied().filter(|&object| initializes && self.is_unobserved_allocation(object))
    }

    /// Whether nothing shows that an object has been allocated, unless it is used.
    fn is_unobserved_allocation(&self, value: Value) -> bool {
        match self[value].op {
            Op::NewArray(..) => self.constant(self.operand(value, 0)).is_some_and(|length| (0..1024).contains(&length)),
            op => matches!(op, Op::New(_)),
        }
    }

    fn remove_dead_code(&mut self) {
        let (mut is_live, mut is_state_live) = (vec![false; self.instructions.len()], vec![false; self.states.len()]);
        let (mut pending, mut initializers) = (Vec::with_capacity(self.instructions.len()), Vec::new());
        for value in self.placed().filter(|&value| self[value].op.effect() > Effect::Removable) {
            match self.initialized_object(value) {
                Some(object) => initializers.push((value, object)),
                None if self.is_unobserved_allocation(value) => {}
                None => pending.push(value),
            }
        }
        while !pending.is_empty() {
            while let Some(value) = pending.pop() {
                if std::mem::replace(&mut is_live[value.index()], true) {
                    continue;
                }
                pending.extend(self[value].operands.iter().filter(|operand| !is_live[operand.index()]));
                for state in self.chain(self[value].state) {
                    if std::mem::replace(&mut is_state_live[state.index()], true) {
                        break;
                    }
                    pending.extend(
                        self.entries(state).iter().map(|entry| entry.value).filter(|value| !is_live[value.index()]),
                    );
                }
            }
            pending.extend(initializers.extract_if(.., |(_, object)| is_live[object.index()]).map(|(store, _)| store));
        }
        self.remove_where(|value, _| !is_live[value.index()]);
    }
}
