//! Following the flow through the blocks, and where paths meet.

use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Analysis, Contents, Flow, Object, Slot};
use crate::emit::Edge;
use crate::ir::{Block, Op, Operands, Value};
use crate::passes::copy::Arrival;

struct Path {
    edge: Option<Edge>,
    inputs: Operands,
    flow: Flow,
}

struct OpenLoop {
    header: Block,
    flow: Flow,
    /// What has phis beside those of the old header.
    varying: Vec<(Value, Slot)>,
}

impl Analysis<'_, '_, '_> {
    pub(super) fn copy_blocks(&mut self) {
        let (old, mut loops) = (self.copier.old, HashMap::new());
        let mut pending: Vec<SmallVec<[Path; 1]>> = old.block_ids().map(|_| SmallVec::new()).collect();
        for block in old.block_ids() {
            let mut paths = std::mem::take(&mut pending[block.index()]);
            match old.is_loop_header(block).then(|| paths.pop()).flatten() {
                Some(entry) => _ = loops.insert(block, self.open_loop(block, entry)),
                None => self.merge(block, paths),
            }
            for &value in self.copier.straight_part(block) {
                if self.copier.emit.is_reached() {
                    self.instruction(value);
                }
            }
            if !self.copier.emit.is_reached() {
                continue;
            }
            if old[old.terminator(block)].op != Op::Jump {
                let operands = self.operands(old.terminator(block));
                for (edge, &successor) in self.copier.fork(block, &operands).into_iter().zip(&old[block].successors) {
                    pending[successor.index()].extend(edge.map(|edge| Path {
                        edge: Some(edge),
                        inputs: Operands::new(),
                        flow: self.flow.clone(),
                    }));
                }
                continue;
            }
            let (target, inputs) = (old[block].successors[0], self.copier.phi_inputs(block));
            if target <= block {
                self.close_loop(target, &loops[&target], inputs);
            } else {
                pending[target.index()].push(Path {
                    edge: self.copier.emit.suspend(),
                    inputs,
                    flow: std::mem::take(&mut self.flow),
                });
            }
        }
    }

    /// Tells whether the object was virtual.
    fn materialize_on(&mut self, path: &mut Path, value: Value) -> bool {
        let was_virtual = path.flow.contents(value).is_some();
        if was_virtual {
            self.copier.emit.resume(path.edge.take().expect("a path has an edge"));
            std::mem::swap(&mut self.flow, &mut path.flow);
            self.materialize(value);
            std::mem::swap(&mut self.flow, &mut path.flow);
            path.edge = self.copier.emit.suspend();
        }
        was_virtual
    }

    /// A phi needs real objects, unless all paths bring it the same virtual one.
    fn prepare_phi(&mut self, paths: &mut [Path], inputs: &[Value]) -> bool {
        let is_same = inputs.iter().all(|&input| input == inputs[0]);
        !is_same
            && paths.iter_mut().zip(inputs).fold(false, |any, (path, &input)| self.materialize_on(path, input) | any)
    }

    /// For each slot that some path has stored to, what each path has in it.
    fn slot_inputs(&mut self, all: &[Rc<Contents>]) -> Vec<(Slot, Operands)> {
        let mut slots: Vec<Slot> = all.iter().flat_map(|contents| &contents.slots).map(|slot| slot.0).collect();
        slots.sort_by_key(|slot| slot.offset);
        slots.dedup();
        let mut input = |contents: &Contents, slot: Slot| {
            contents.get(slot).unwrap_or_else(|| self.copier.emit.constant(slot.access.kind, 0))
        };
        slots.into_iter().map(|slot| (slot, all.iter().map(|contents| input(contents, slot)).collect())).collect()
    }

    /// Makes the paths agree on whether an object is virtual, and tells whether that took an allocation.
    fn reconcile(&mut self, paths: &mut [Path], identity: Value) -> bool {
        let Some(all) =
            paths.iter().map(|path| path.flow.contents(identity).cloned()).collect::<Option<SmallVec<[_; 2]>>>()
        else {
            return paths.iter_mut().fold(false, |any, path| self.materialize_on(path, identity) | any);
        };
        if all.iter().any(|contents| contents.locks != all[0].locks) {
            self.fix(identity);
        }
        self.slot_inputs(&all).iter().fold(false, |any, (_, inputs)| self.prepare_phi(paths, inputs) | any)
    }

    fn merge(&mut self, block: Block, mut paths: SmallVec<[Path; 1]>) {
        let Some(first) = paths.first() else { return };
        let is_on_all =
            |object: &&(Value, Object)| paths[1..].iter().all(|path| path.flow.position(object.0).is_some());
        let common: Vec<Value> = first.flow.objects.iter().filter(is_on_all).map(|object| object.0).collect();
        let differs = |paths: &[Path], identity| {
            paths[1..].iter().any(|path| path.flow.get(identity) != paths[0].flow.get(identity))
        };
        for index in 0..first.inputs.len() {
            let inputs: Operands = paths.iter().map(|path| path.inputs[index]).collect();
            self.prepare_phi(&mut paths, &inputs);
        }
        while common
            .iter()
            .fold(false, |any, &identity| (differs(&paths, identity) && self.reconcile(&mut paths, identity)) | any)
        {
        }

        let arrivals = paths.iter_mut().map(|Path { edge, inputs, flow }| Arrival {
            edge: edge.take().expect("a path has an edge"),
            inputs: inputs.iter().map(|&input| flow.resolve(input)).collect(),
        });
        self.copier.merge(block, arrivals);
        let objects = common.into_iter().map(|identity| match paths[0].flow.get(identity) {
            Some(object) if !differs(&paths, identity) => (identity, object.clone()),
            _ => (identity, self.merge_object(&paths, identity)),
        });
        self.flow =
            Flow { objects: objects.collect(), checkpoint: paths[0].flow.checkpoint.filter(|_| paths.len() == 1) };
    }

    fn merge_object(&mut self, paths: &[Path], identity: Value) -> Object {
        let phi = |this: &mut Self, inputs: &[Value]| {
            if inputs.iter().all(|&input| input == inputs[0] && input != identity) {
                return inputs[0];
            }
            this.copier
                .emit
                .phi(&paths.iter().zip(inputs).map(|(path, &input)| path.flow.resolve(input)).collect::<Operands>())
        };
        match paths.iter().map(|path| path.flow.contents(identity).cloned()).collect::<Option<SmallVec<[_; 2]>>>() {
            Some(all) => {
                let slots =
                    self.slot_inputs(&all).into_iter().map(|(slot, inputs)| (slot, phi(self, &inputs))).collect();
                Object::Virtual(Rc::new(Contents { slots, ..Contents::clone(&all[0]) }))
            }
            None => Object::Real(phi(self, &Operands::from_elem(identity, paths.len()))),
        }
    }

    /// Leaves the values that are to have phis real.
    fn varying_values(&mut self, varying: &[(Value, Slot)]) -> Operands {
        let value = |&(identity, slot): &(Value, Slot)| {
            let stored = self.flow.contents(identity).and_then(|contents| contents.get(slot));
            stored
                .map(|stored| self.materialize(stored))
                .unwrap_or_else(|| self.copier.emit.constant(slot.access.kind, 0))
        };
        varying.iter().map(value).collect()
    }

    fn open_loop(&mut self, header: Block, Path { edge, inputs, flow }: Path) -> OpenLoop {
        self.copier.emit.resume(edge.expect("a path has an edge"));
        self.flow = flow;
        let inputs = inputs.into_iter().map(|input| self.materialize(input)).collect();
        let mut varying = Vec::new();
        for identity in self.flow.objects.iter().map(|object| object.0).collect::<Vec<_>>() {
            let key = (self.allocations[&identity], header);
            if self.lessons.escaping.contains(&key) {
                self.materialize(identity);
            }
            varying.extend(self.lessons.varying.get(&key).into_iter().flatten().map(|&slot| (identity, slot)));
        }
        self.varying_values(&varying);
        varying.retain(|&(identity, slot)| self.flow.contents(identity).is_some_and(|contents| contents.has(slot)));
        let initial = self.varying_values(&varying);
        let edge = self.copier.emit.suspend().expect("allocations go on");
        let copy = self.copier.open_loop(header, Arrival { edge, inputs });
        for (&(identity, slot), initial) in varying.iter().zip(initial) {
            self.flow.contents_mut(identity).set(slot, self.copier.emit.loop_phi(initial));
        }
        self.flow.checkpoint = None;
        OpenLoop { header: copy, flow: self.flow.clone(), varying }
    }

    fn close_loop(&mut self, header: Block, open: &OpenLoop, inputs: Operands) {
        let mut values: Operands = inputs.into_iter().map(|input| self.materialize(input)).collect();
        values.extend(self.varying_values(&open.varying));
        for (identity, before) in &open.flow.objects {
            let (Object::Virtual(before), allocation) = (before, self.allocations[identity]) else { continue };
            match self.flow.contents(*identity).cloned() {
                None => self.lessons.are_new |= self.lessons.escaping.insert((allocation, header)),
                Some(after) if after.locks != before.locks => self.fix(*identity),
                Some(after) => {
                    let changed = after.slots.iter().filter(|&&(slot, value)| before.get(slot) != Some(value));
                    changed.for_each(|&(slot, _)| self.lessons.vary(allocation, header, slot));
                }
            }
        }
        self.copier.emit.close_loop(open.header, values);
    }
}
