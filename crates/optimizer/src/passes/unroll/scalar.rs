//! Several copies of a loop's body, for one that is short and straight.

use super::body::Body;
use super::{Run, Stage};
use crate::emit::Comparison;
use crate::ir::{Access, Effect, Op, Operands, Value};

/// The most instructions that all copies together may have.
const MOST_INSTRUCTIONS: usize = 48;
const MOST_COPIES: usize = 4;
/// The old loop is left with up to one trip fewer than there are copies, which should be a small share.
const TRIPS_PER_COPY: f32 = 8.0;

pub struct Copies(pub usize);

/// Whether its only branches leave it. Such a trip is run again by the old loop, so it must have changed nothing.
pub fn is_straight(body: &Body) -> bool {
    let mut has_written = false;
    body.instructions().map(|value| &body.function[value]).all(|instruction| {
        let is_exit = matches!(instruction.op, Op::Branch(_)) && instruction.block != body.counted.test;
        has_written |= instruction.op.effect() >= Effect::Writes;
        body.is_unconditional(instruction.block) && !(is_exit && has_written)
    })
}

pub fn copies_of(body: &Body) -> Option<usize> {
    let size = body.instructions().filter(|&value| !matches!(body.function[value].op, Op::Phi | Op::Jump)).count();
    let most = (MOST_INSTRUCTIONS / size).min(MOST_COPIES).min((body.trips() / TRIPS_PER_COPY) as usize);
    (most > 1 && is_straight(body)).then(|| 1 << most.ilog2())
}

impl Stage for Copies {
    fn size(&self) -> (usize, usize) {
        (self.0, 1)
    }

    fn enter(&mut self, _: &mut Run, scalars: &[Value]) -> Operands {
        scalars.into()
    }

    fn copy(&mut self, run: &mut Run, number: usize, carried: &mut Operands) {
        let (body, old) = (run.body, run.body.function);
        body.phis().iter().zip(&*carried).for_each(|(phi, &value)| run.copier.values[phi.index()] = value);
        for value in body.instructions().skip(carried.len()) {
            let block = old[value].block;
            match old[value].op {
                _ if !run.copier.emit.is_reached() => break,
                Op::Jump if block == body.of.latch => *carried = run.copier.phi_inputs(block),
                Op::Branch(test) if block != body.counted.test => {
                    let (staying, operands) =
                        (body.staying_successor(block).expect("it is straight"), run.copier.operands(value));
                    let test = if staying == 0 { test } else { test.negated() };
                    let probability = old[old[block].successors[staying]].probability;
                    run.leave_unless(
                        Comparison { test, left: operands[0], right: operands[1] },
                        probability,
                        number,
                        carried,
                    );
                }
                Op::Jump | Op::Branch(_) => {}
                _ => copy_instruction(run, value, number),
            }
        }
        for state in body.instructions().flat_map(|value| old.chain(old[value].state)) {
            run.copier.states[state.index()] = None;
        }
    }

    fn leave(&mut self, _: &mut Run, carried: &[Value], scalars: &mut Operands) {
        *scalars = carried.into();
    }
}

fn copy_instruction(run: &mut Run, value: Value, number: usize) {
    let old = &run.body.function[value];
    let Some((place, mut operands)) = run.place(value, number as i64 * run.body.unit) else {
        return run.copier.instruction(value);
    };
    operands.extend(old.operands[2..].iter().map(|&operand| run.copier.value(operand)));
    let op = match old.op {
        Op::Load(access) => Op::Load(Access { place, ..access }),
        Op::Store(access) => Op::Store(Access { place, ..access }),
        Op::LoadVector(_, shape) => Op::LoadVector(place, shape),
        Op::StoreVector(_, shape) => Op::StoreVector(place, shape),
        op => unreachable!("{op:?} is no access"),
    };
    run.copier.values[value.index()] = run.copier.emit.add(op, old.kind, &operands, None);
}
