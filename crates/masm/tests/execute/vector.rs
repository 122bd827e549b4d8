//! Every vector operation that the host has, in every shape, against a model of one lane.

use vibe_contract::Kind::{self, Boolean, Char, Double, Float, Int, Long};
use vibe_masm::{Address, BinaryOp, Condition, Features, MacroAssembler, Reg, Shape, UnaryOp};
use vibe_masm::{VectorAssembler, VectorOp};

use crate::machine::*;

/// Three operands and a result.
type Vectors = [[i64; 4]; 4];

fn place(number: usize) -> Address {
    cell(4 * number as i32)
}

fn width(kind: Kind) -> u32 {
    8 * Shape { kind, lanes: 1 }.lane_bytes()
}

fn unsigned(kind: Kind, value: i64) -> u64 {
    value as u64 & u64::MAX >> (64 - width(kind))
}

fn signed(kind: Kind, value: i64) -> i64 {
    value << (64 - width(kind)) >> (64 - width(kind))
}

fn lane(kind: Kind, vector: &[i64; 4], number: usize) -> i64 {
    let start = number * width(kind) as usize;
    signed(kind, vector[start / 64] >> (start % 64))
}

fn filled(kind: Kind, mut value: impl FnMut() -> i64) -> [i64; 4] {
    [(); 4].map(|()| {
        (0..64).step_by(width(kind) as usize).map(|start| unsigned(kind, value()) << start).sum::<u64>() as i64
    })
}

fn shapes() -> impl Iterator<Item = Shape> {
    let all = [2, 4, 8, 16, 32].into_iter().flat_map(|lanes| Kind::PRIMITIVES.map(|kind| Shape { kind, lanes }));
    all.filter(|shape| shape.bytes() <= Host::vector_bytes(Features::host()))
}

fn operations(shape: Shape) -> Vec<VectorOp> {
    use {BinaryOp::*, Condition::*, UnaryOp::*, VectorOp::*};
    let mut ops = vec![Broadcast, Zero, Blend, Permute, First, MaskBits];
    ops.extend([Add, Sub, Mul, Div, And, Or, Xor, Shl, Shr, Ushr, Min, Max].map(Binary));
    ops.extend([Negate, Abs, Sqrt, Floor, Ceil, Rint, LeadingZeros, BitCount, ReverseBytes].map(Unary));
    ops.extend([Eq, Ne, Lt, Ge, Gt, Le, Below, AboveOrEqual, Above, BelowOrEqual].map(Compare));
    ops.extend(Kind::PRIMITIVES.map(Convert));
    ops.extend((0..Host::vector_bytes(Features::host()) / shape.bytes()).map(|part| Slice(part as u8 * shape.lanes)));
    ops.push(if shape.kind.is_floating() { MultiplyAdd } else { Indices });
    for op in [Shl, Shr, Ushr] {
        ops.extend([Shift(op), ShiftBy(op, 0), ShiftBy(op, 3), ShiftBy(op, width(shape.kind) as u8 - 1)]);
    }
    ops.retain(|op| op.is_supported::<Host>(Features::host(), shape));
    ops
}

fn integer_model(op: BinaryOp, kind: Kind, left: i64, right: i64) -> i64 {
    match op {
        BinaryOp::Add => left.wrapping_add(right),
        BinaryOp::Sub => left.wrapping_sub(right),
        BinaryOp::Mul => left.wrapping_mul(right),
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::Shl => left << right,
        BinaryOp::Shr => left >> right,
        BinaryOp::Ushr => (unsigned(kind, left) >> right) as i64,
        BinaryOp::Min => left.min(right),
        _ => left.max(right),
    }
}

fn model(op: VectorOp, kind: Kind, vectors: &Vectors, number: usize) -> i64 {
    let [left, right, third] = [0, 1, 2].map(|operand| lane(kind, &vectors[operand], number));
    let [x, y, z] = [left, right, third].map(|value| real(kind, value));
    match op {
        VectorOp::Broadcast | VectorOp::First => vectors[0][0],
        VectorOp::Zero => 0,
        VectorOp::Indices => number as i64,
        VectorOp::Binary(op) if kind.is_floating() => match op {
            BinaryOp::Min | BinaryOp::Max if x.is_nan() || y.is_nan() => bits(kind, f64::NAN),
            BinaryOp::Min | BinaryOp::Max => {
                [left, right][usize::from(x.total_cmp(&y).is_lt() == (op == BinaryOp::Max))]
            }
            _ => bits(kind, [x + y, x - y, x * y, x / y][op as usize]),
        },
        VectorOp::Binary(op) => integer_model(op, kind, left, right),
        VectorOp::Shift(op) => integer_model(op, kind, left, lane(kind, &vectors[1], 0)),
        VectorOp::ShiftBy(op, count) => integer_model(op, kind, left, count.into()),
        VectorOp::Unary(op) if kind.is_floating() => {
            bits(kind, [-x, x.abs(), x.sqrt(), x.floor(), x.ceil(), x.round_ties_even()][op as usize])
        }
        VectorOp::Unary(UnaryOp::Negate) => left.wrapping_neg(),
        VectorOp::Unary(UnaryOp::Abs) => left.wrapping_abs(),
        VectorOp::Unary(UnaryOp::LeadingZeros) => (unsigned(kind, left).leading_zeros() + width(kind) - 64).into(),
        VectorOp::Unary(UnaryOp::BitCount) => unsigned(kind, left).count_ones().into(),
        VectorOp::Unary(_) => left.swap_bytes() >> (64 - width(kind)),
        VectorOp::MultiplyAdd if kind == Float => (x as f32).mul_add(y as f32, z as f32).to_bits().into(),
        VectorOp::MultiplyAdd => bits(kind, x.mul_add(y, z)),
        VectorOp::Compare(condition) if kind.is_floating() => {
            -i64::from([x == y, x != y, x < y, x >= y, x > y, x <= y][condition as usize])
        }
        VectorOp::Compare(condition) => {
            let order = unsigned(kind, left).cmp(&unsigned(kind, right));
            let truths = [left == right, left < right, left > right, order.is_lt(), order.is_gt()];
            -i64::from(truths[condition as usize / 2] == (condition as usize).is_multiple_of(2))
        }
        VectorOp::Blend => [left, right][usize::from(third != 0)],
        VectorOp::Convert(from) => match (from, kind, lane(from, &vectors[0], number)) {
            (Float | Double, Int, value) => (real(from, value) as i32).into(),
            (Float | Double, Long, value) => real(from, value) as i64,
            (Float | Double, _, value) => bits(kind, real(from, value)),
            (_, Float | Double, value) => bits(kind, value as f64),
            (Boolean | Char, _, value) => unsigned(from, value) as i64,
            (_, _, value) => value,
        },
        VectorOp::Permute => lane(kind, &vectors[0], right as usize),
        VectorOp::Slice(start) => lane(kind, &vectors[0], usize::from(start) + number),
        VectorOp::MaskBits => i64::from(left != 0) << number,
    }
}

fn operands(op: VectorOp, shape: Shape, seed: &mut u64) -> Vectors {
    let kind = if let VectorOp::Convert(from) = op { from } else { shape.kind };
    let samples = samples(kind);
    let mut random = || {
        *seed = seed.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (*seed >> 33) as i64
    };
    let mut vectors = [(); 4].map(|()| filled(kind, || samples[random() as usize % samples.len()]));
    match op {
        VectorOp::Binary(op) | VectorOp::Shift(op) if op.is_shift() => {
            vectors[1] = filled(kind, || random() % i64::from(width(kind)));
        }
        VectorOp::Permute => vectors[1] = filled(kind, || random() % i64::from(shape.lanes)),
        VectorOp::Blend => vectors[2] = filled(kind, || -(random() % 2)),
        VectorOp::MaskBits => vectors[0] = filled(kind, || -(random() % 2)),
        _ => {}
    }
    vectors
}

fn assemble(op: VectorOp, shape: Shape, dst: Reg) -> Vec<u8> {
    let (mut masm, full, general) = (assembler(), Host::vector_bytes(Features::host()), registers(Int)[0]);
    let mut sources = [1, 2, 3].map(Reg::floating);
    (0..3).for_each(|number| masm.load_vector(full, sources[number], place(number)));
    let is_integral = !shape.kind.is_floating();
    if matches!(op, VectorOp::Broadcast | VectorOp::Shift(_)) && is_integral {
        let number = usize::from(op != VectorOp::Broadcast);
        sources[number] = general;
        masm.mov(shape.kind, general, place(number));
    }
    if op == VectorOp::MaskBits || (op == VectorOp::First && is_integral) {
        masm.vector(op, shape, general, &sources).unwrap();
        masm.store(Long, place(3), general);
    } else {
        masm.vector(op, shape, dst, &sources).unwrap();
        masm.copy_vector(shape.bytes(), Reg::floating(0), dst);
        masm.store_vector(shape.bytes(), place(3), Reg::floating(0));
    }
    masm.end_vectors();
    finish(masm)
}

#[test]
fn operations_in_every_shape() {
    let (machine, mut seed) = (Machine::new(), 1);
    for (shape, op) in shapes().flat_map(|shape| operations(shape).into_iter().map(move |op| (shape, op))) {
        let (kind, lanes) = (shape.kind, 0..usize::from(shape.lanes));
        for code in [1, 2, 3, 7].map(|dst| assemble(op, shape, Reg::floating(dst))).iter().flat_map(|code| [code; 4]) {
            let mut vectors = operands(op, shape, &mut seed);
            machine.execute(code, vectors.as_flattened_mut());
            let expected = lanes.clone().map(|number| held(kind, model(op, kind, &vectors, number)));
            let (actual, expected): (Vec<_>, Vec<_>) = match op {
                VectorOp::MaskBits => {
                    (vec![vectors[3][0]], vec![lanes.clone().map(|number| model(op, kind, &vectors, number)).sum()])
                }
                VectorOp::First if !kind.is_floating() => (vec![vectors[3][0]], expected.take(1).collect()),
                _ => {
                    let actual = lanes.clone().map(|number| held(kind, lane(kind, &vectors[3], number)));
                    actual.zip(expected).take(if op == VectorOp::First { 1 } else { 32 }).unzip()
                }
            };
            assert_eq!(actual, expected, "{op:?} {shape:?} {vectors:x?}");
        }
    }
}

#[test]
fn everyday_operations_are_supported() {
    for shape in shapes() {
        for op in [BinaryOp::Add, BinaryOp::Mul, BinaryOp::Max].map(VectorOp::Binary) {
            assert!(operations(shape).contains(&op), "{op:?} {shape:?}");
        }
    }
}

#[test]
fn accesses_touch_only_their_lanes() {
    let (machine, [index, base], [value, mask]) = (Machine::new(), registers(Long), registers(Float));
    for (shape, offset) in shapes().flat_map(|shape| [0, 16, -3, 4104, 0x12_3450].map(|offset| (shape, offset))) {
        for is_masked in [false, Host::has_masked_access(shape)] {
            let (kind, mut masm, mut flag) = (shape.kind, assembler(), -1);
            let mut alternating = || {
                flag = !flag;
                flag
            };
            let mut vectors = [[0x0102_0304_0506_0708; 4], [-1; 4], filled(kind, &mut alternating), [0; 4]];
            let at = |number: i32| Address::indexed(base, index, 2, offset + 32 * number);
            masm.mov(Long, index, 5);
            masm.lea(base, Address::at(CELLS, -20 - offset));
            if is_masked {
                masm.load_vector(shape.bytes(), mask, at(2));
                masm.load_masked(shape, value, at(0), mask);
                masm.store_masked(shape, at(1), value, mask);
            } else {
                masm.load_vector(shape.bytes(), value, at(0));
                masm.store_vector(shape.bytes(), at(1), value);
            }
            machine.execute(&finish(masm), vectors.as_flattened_mut());
            for number in 0..256 / width(kind) as usize {
                let is_stored = number < shape.lanes.into() && (!is_masked || number % 2 == 1);
                let expected = if is_stored { lane(kind, &vectors[0], number) } else { -1 };
                assert_eq!(lane(kind, &vectors[1], number), expected, "{shape:?} {offset} {number}");
            }
        }
    }
}
