//! Runs each operation on the host, with every way of sharing registers, against Rust's arithmetic.

mod heap;
mod machine;
mod vector;

use machine::*;
use vibe_contract::Kind::{self, Byte, Char, Double, Float, Int, Long, Short};
use vibe_contract::object::size_shift;
use vibe_masm::{AArch64, Address, BinaryOp, Buffer, Condition, MacroAssembler, Operand, Ordering, OutOfReach};
use vibe_masm::{Reach, Reg, UnaryOp};

fn right_operands(kind: Kind, value: i64) -> [Operand; 3] {
    [registers(kind)[1].into(), value.into(), cell(1).into()]
}

macro_rules! integer_binary {
    ($op:expr, $signed:ty, $unsigned:ty, $operands:expr) => {{
        let [left, right] = $operands.map(|value| value as $signed);
        i64::from(match $op {
            BinaryOp::Add => left.wrapping_add(right),
            BinaryOp::Sub => left.wrapping_sub(right),
            BinaryOp::Mul => left.wrapping_mul(right),
            BinaryOp::Div => left.wrapping_div(right),
            BinaryOp::Rem => left.wrapping_rem(right),
            BinaryOp::And => left & right,
            BinaryOp::Or => left | right,
            BinaryOp::Xor => left ^ right,
            BinaryOp::Shl => left.wrapping_shl(right as u32),
            BinaryOp::Shr => left.wrapping_shr(right as u32),
            BinaryOp::Ushr => (left as $unsigned).wrapping_shr(right as u32) as $signed,
            BinaryOp::RotateLeft => left.rotate_left(right as u32),
            BinaryOp::RotateRight => left.rotate_right(right as u32),
            BinaryOp::Min => left.min(right),
            BinaryOp::Max => left.max(right),
            BinaryOp::MulHigh => ((i128::from(left) * i128::from(right)) >> 64) as $signed,
            BinaryOp::UnsignedMulHigh => ((u128::from(left as u64) * u128::from(right as u64)) >> 64) as $signed,
        })
    }};
}

#[test]
fn binary_operations() {
    use BinaryOp::*;
    const OPS: [BinaryOp; 17] = [
        Add,
        Sub,
        Mul,
        Div,
        Rem,
        And,
        Or,
        Xor,
        Shl,
        Shr,
        Ushr,
        RotateLeft,
        RotateRight,
        Min,
        Max,
        MulHigh,
        UnsignedMulHigh,
    ];
    let machine = Machine::new();
    for (kind, count) in [(Int, 15), (Long, 17), (Float, 15), (Double, 15)] {
        for (&op, operands) in OPS[..count].iter().flat_map(|op| pairs(kind).into_iter().map(move |pair| (op, pair))) {
            let [left, right] = operands.map(|value| real(kind, value));
            let expected = match (kind, op) {
                (Int | Long, Div | Rem) if operands[1] == 0 => continue,
                (Int, _) => integer_binary!(op, i32, u32, operands),
                (Long, _) => integer_binary!(op, i64, u64, operands),
                (_, Min | Max) if left.is_nan() || right.is_nan() => bits(kind, f64::NAN),
                (_, Min | Max) => operands[usize::from(left.total_cmp(&right).is_lt() == (op == Max))],
                _ if op as usize > Div as usize => continue,
                _ => bits(kind, [left + right, left - right, left * right, left / right][op as usize]),
            };
            for (dst, right) in
                destinations(kind).map(|dst| right_operands(kind, operands[1]).map(|right| (dst, right))).concat()
            {
                let actual = machine.run(kind, operands, |masm, [left, _]| {
                    masm.binary(op, kind, dst, left, right);
                    (kind, dst)
                });
                let actual = if kind.is_floating() { held(kind, actual) } else { actual };
                assert_eq!(actual, held(kind, expected), "{op:?} {kind:?} {operands:x?} {dst:?} {right:?}");
            }
        }
    }
}

#[test]
fn unary_operations() {
    use UnaryOp::*;
    let machine = Machine::new();
    for (kind, value) in [Int, Long, Float, Double]
        .map(|kind| samples(kind).into_iter().map(move |value| (kind, value)))
        .into_iter()
        .flatten()
    {
        let (number, spare_bits) = (real(kind, value), if kind == Int { 32 } else { 0 });
        let cases = if kind.is_floating() {
            [
                (Negate, -number),
                (Abs, number.abs()),
                (Sqrt, number.sqrt()),
                (Floor, number.floor()),
                (Ceil, number.ceil()),
                (Rint, number.round_ties_even()),
            ]
            .map(|(op, result)| (op, bits(kind, result)))[..if kind == Double { 6 } else { 3 }]
                .into()
        } else {
            vec![
                (Negate, value.wrapping_neg()),
                (Abs, value.wrapping_abs()),
                (LeadingZeros, (held(kind, value).leading_zeros() - spare_bits).into()),
                (TrailingZeros, value.trailing_zeros().min(64 - spare_bits).into()),
                (BitCount, held(kind, value).count_ones().into()),
                (ReverseBytes, value.swap_bytes() >> spare_bits),
            ]
        };
        for (op, expected) in cases {
            for dst in registers(kind) {
                let actual = machine.run(kind, [value, 0], |masm, [src, _]| {
                    masm.unary(op, kind, dst, src);
                    (kind, dst)
                });
                assert_eq!(held(kind, actual), held(kind, expected), "{op:?} {kind:?} {value:x}");
            }
        }
    }
}

#[test]
fn conversions() {
    let machine = Machine::new();
    for from in [Int, Long, Float, Double] {
        for to in [Int, Long, Float, Double, Byte, Char, Short] {
            for value in samples(from).into_iter().filter(|_| from != to && (from == Int || to == to.widened())) {
                let expected = match (from.is_floating(), to) {
                    (true, Int) => (real(from, value) as i32).into(),
                    (true, Long) => real(from, value) as i64,
                    (true, _) => bits(to, real(from, value)),
                    (false, Float) => (value as f32).to_bits().into(),
                    (false, Double) => bits(to, value as f64),
                    (false, _) => value,
                };
                let actual = machine.run(from, [value, 0], |masm, [src, _]| {
                    masm.convert(from, to, registers(to)[0], src);
                    (to, registers(to)[0])
                });
                assert_eq!(actual, held(to, expected), "{from:?} {to:?} {value:x}");
            }
        }
    }
}

#[test]
fn comparisons() {
    use Condition::*;
    const CONDITIONS: [Condition; 12] =
        [Eq, Ne, Lt, Ge, Gt, Le, Below, AboveOrEqual, Above, BelowOrEqual, NoBits, AnyBits];
    let (machine, dst) = (Machine::new(), destinations(Int)[2]);
    let is_taken = |kind, operands, branch: &dyn Fn(&mut Host, [Reg; 2], _)| {
        1 == machine.run(kind, operands, |masm, registers| {
            let taken = masm.label();
            masm.mov(Int, dst, 1);
            branch(masm, registers, taken);
            masm.mov(Int, dst, 0);
            masm.bind(taken);
            (Int, dst)
        })
    };
    for kind in [Int, Long, Float, Double] {
        for operands @ [left, right] in pairs(kind) {
            let order = if kind.is_floating() {
                real(kind, left).partial_cmp(&real(kind, right))
            } else {
                Some(left.cmp(&right))
            };
            for unordered in [-1, 1].into_iter().filter(|_| kind != Int) {
                let actual = machine.run(kind, operands, |masm, [left, right]| {
                    masm.compare(kind, unordered, dst, left, right);
                    (Int, dst)
                });
                assert_eq!(
                    actual as i32,
                    order.map_or(unordered.into(), |order| order as i32),
                    "{kind:?} {operands:x?}"
                );
            }
            let unsigned = (left as u64).cmp(&(right as u64));
            let truths = order.map(|order| {
                [order.is_eq(), order.is_lt(), order.is_gt(), unsigned.is_lt(), unsigned.is_gt(), left & right == 0]
            });
            for (number, condition) in CONDITIONS.into_iter().enumerate() {
                let expected = truths.map(|truths| truths[number / 2] == (number % 2 == 0));
                let case = format!("{condition:?} {kind:?} {operands:x?}");
                for if_unordered in [false, true].into_iter().filter(|_| kind.is_floating() && number < 6) {
                    let actual = is_taken(kind, operands, &|masm, both, to| {
                        masm.branch_float(condition, kind, both, if_unordered, to)
                    });
                    assert_eq!(actual, expected.unwrap_or(if_unordered), "{case}");
                }
                for right in right_operands(kind, right).into_iter().filter(|_| !kind.is_floating()) {
                    let taken =
                        is_taken(kind, operands, &|masm, [left, _], to| masm.branch(condition, kind, left, right, to));
                    let set = machine.run(kind, operands, |masm, [left, _]| {
                        masm.set_if(condition, kind, left, left, right);
                        (Int, left)
                    });
                    assert_eq!((Some(taken), set), (expected, taken.into()), "{case} {right:?}");
                    for result in destinations(Long) {
                        let chosen = machine.run(kind, operands, |masm, both| {
                            masm.select(condition, kind, both[0], right, kind, result, both);
                            (kind, result)
                        });
                        assert_eq!(chosen, held(kind, operands[usize::from(!taken)]), "{case} {right:?} {result:?}");
                    }
                    if right == registers(kind)[1].into() || right == i64::from(operands[1] as i32).into() {
                        let in_memory = is_taken(kind, operands, &|masm, _, to| {
                            masm.branch_memory(condition.negated(), kind, cell(0), right, to)
                        });
                        let swapped = is_taken(kind, operands, &|masm, [left, right], to| {
                            masm.branch(condition.swapped(), kind, right, left, to)
                        });
                        assert_eq!((in_memory, swapped), (!taken, taken), "{case} {right:?}");
                    }
                }
            }
        }
    }
}

#[test]
fn scratch_registers_survive_unless_declared() {
    use BinaryOp::*;
    let machine = Machine::new();
    for op in [Add, Sub, Mul, Div, Rem, Shl, Shr, Ushr, RotateLeft, RotateRight, Min, MulHigh] {
        for right in right_operands(Long, 0x12_3456_789a) {
            let kept = machine.run(Long, [3, 5], |masm, [left, dst]| {
                let [first, second] = Host::SCRATCH;
                let mark =
                    |masm: &mut Host| [(first, 20), (second, 3)].map(|(scratch, value)| masm.mov(Long, scratch, value));
                mark(masm);
                masm.binary(op, Long, dst, left, right);
                if masm.destroys_scratch(op, Long, matches!(right, Operand::Immediate(_))) {
                    mark(masm);
                }
                masm.binary(Mul, Long, dst, first, second);
                (Long, dst)
            });
            assert_eq!(kept, 60, "{op:?} {right:?}");
        }
    }
}

#[test]
fn fused_multiplication_rounds_once() {
    let (machine, sources) = (Machine::new(), [1, 2, 3].map(Reg::floating));
    for (kind, epsilon) in [(Float, f32::EPSILON.into()), (Double, f64::EPSILON)] {
        for dst in [1, 2, 3, 4].map(Reg::floating).into_iter().filter(|_| assembler().has_fused_multiply_add()) {
            let (mut masm, mut cells) =
                (assembler(), [1.0 + epsilon, 1.0 - epsilon, -1.0].map(|value| bits(kind, value)));
            (0..).zip(sources).for_each(|(number, source)| masm.mov(kind, source, cell(number)));
            masm.fused_multiply_add(kind, dst, [sources[0], sources[1]], sources[2]);
            masm.store(kind, cell(0), dst);
            machine.execute(&finish(masm), &mut cells);
            assert_eq!(real(kind, cells[0]), -epsilon * epsilon, "{kind:?} {dst:?}");
        }
    }
}

#[test]
fn padding_and_prefetching_do_nothing() {
    for count in 0..32 {
        let sum = Machine::new().run(Int, [0, 0], |masm, [sum, _]| {
            (0..count).for_each(|_| masm.binary(BinaryOp::Add, Int, sum, sum, 1));
            masm.align(32);
            assert_eq!(masm.offset() % 32, 0);
            masm.prefetch_write(Address::at(sum, 97 * count as i32));
            (Int, sum)
        });
        assert_eq!(sum, count);
    }
}

#[test]
fn memory_at_any_offset() {
    const VALUE: i64 = 0x4123_4567_4182_8384;
    let (machine, [index, base]) = (Machine::new(), registers(Long));
    for kind in Kind::PRIMITIVES {
        let value = if kind.is_floating() { Reg::floating(3) } else { destinations(kind)[2] };
        for offset in [0, 8, -8, 3, 255, -256, -264, 4095, 4096, 32760, 32768, -0x12_3456, 0x600_0000, i32::MIN] {
            for (shift, ordering, is_immediate) in [None, Some(0), Some(size_shift(kind)), Some(3)]
                .map(|shift| {
                    [
                        (shift, Ordering::Plain, false),
                        (shift, Ordering::Plain, true),
                        (shift, Ordering::Volatile, false),
                    ]
                })
                .concat()
            {
                let address =
                    shift.map_or(Address::at(base, offset), |shift| Address::indexed(base, index, shift, offset));
                let mut cells = [VALUE, 0, 0];
                machine.call(Reach::Near, &mut cells, |masm| {
                    masm.mov(Long, index, 5);
                    masm.binary(
                        BinaryOp::Add,
                        Long,
                        base,
                        CELLS,
                        8 - i64::from(offset) - shift.map_or(0, |shift| 5 << shift),
                    );
                    masm.mov(kind, value, cell(0));
                    masm.store_ordered(ordering, kind, address, if is_immediate { VALUE.into() } else { value.into() });
                    masm.mov(kind, value, 0);
                    if ordering == Ordering::Plain {
                        masm.mov(kind, value, address)
                    } else {
                        masm.load_acquire(kind, value, address)
                    }
                    masm.store(if kind.is_floating() { kind } else { Long }, cell(2), value);
                });
                let stored = VALUE & (u64::MAX >> (64 - (8 << size_shift(kind)))) as i64;
                assert_eq!(cells, [VALUE, stored, held(kind, VALUE)], "{kind:?} {address:?} {ordering:?}");
            }
        }
    }
}

#[test]
fn atomic_operations() {
    let (machine, [first, second, old]) = (Machine::new(), destinations(Long));
    for (kind, has_atomics) in [(Int, false), (Long, false), (Int, true), (Long, true)] {
        let mut cells = [5, 0, 0, 0, 0];
        machine.call(Reach::Near, &mut cells, |masm| {
            if let Some(masm) = (masm as &mut dyn std::any::Any).downcast_mut::<AArch64>() {
                masm.has_atomics &= has_atomics;
            }
            masm.mov(kind, first, 5);
            masm.mov(kind, second, -9);
            for number in [1, 2] {
                masm.compare_and_swap(kind, old, CELLS, first, second);
                masm.store(Long, cell(number), old);
            }
            masm.fetch_add(kind, old, CELLS, first);
            masm.store(Long, cell(3), old);
            masm.swap(kind, old, CELLS, first);
            masm.store(Long, cell(4), old);
            masm.increment(cell(0), 0x7000_0000);
        });
        assert_eq!(cells, [0x7000_0005, 5, -9, -9, -4].map(|value| held(kind, value)));
    }
}

#[test]
fn branches_over_megabytes() {
    fn emit<M: MacroAssembler>(masm: &mut M) {
        let ([cells, key, ..], cases) = (*M::C_ARGUMENTS.first_chunk::<2>().unwrap(), [(); 3].map(|()| masm.label()));
        let start = masm.here();
        masm.mov(Int, key, Address::at(cells, 0));
        masm.branch(Condition::Eq, Int, key, 0, cases[0]);
        masm.jump_table(key, cases.into_iter());
        (0..300_000).for_each(|_| masm.mov(Int, key, 1));
        for (number, case) in (1..).zip(cases) {
            masm.bind(case);
            masm.increment(Address::at(cells, 8 * number), 1);
        }
        masm.increment(Address::at(cells, 0), -1);
        masm.mov(Int, key, Address::at(cells, 0));
        masm.branch(Condition::Ge, Int, key, 0, start);
    }
    let mut near = AArch64::new(Buffer::default(), Reach::Near);
    emit(&mut near);
    assert_eq!(near.finish(), Err(OutOfReach));
    let mut cells = [2, 0, 0, 0];
    Machine::new().call(Reach::Far, &mut cells, emit);
    assert_eq!(cells[1..], [1, 2, 3]);
}
