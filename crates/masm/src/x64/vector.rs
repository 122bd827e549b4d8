//! Vectors of up to 256 bits, with AVX2.

use vibe_contract::Kind::{self, Boolean, Byte, Char, Double, Float, Int, Long, Short};
use vibe_contract::object::size_shift;

use super::encode::*;
use super::floating::{float_opcode, rounding_mode};
use super::{FLOAT_TEMP, X64};
use crate::vector::{padded, pattern};
use crate::{Address, BinaryOp, Condition, Features, MacroAssembler, Reg, Shape, UnaryOp, VectorAssembler, VectorOp};

const FIRST_TEMP: Reg = FLOAT_TEMP;
const SECOND_TEMP: Reg = X64::FLOAT_SCRATCH;

/// An instruction for each size of lane, from bytes up.
type BySize = [Opcode; 4];

const fn by_size(maps: [u8; 4], codes: [u8; 4]) -> BySize {
    [packed(maps[0], codes[0]), packed(maps[1], codes[1]), packed(maps[2], codes[2]), packed(maps[3], codes[3])]
}

const PADD: BySize = by_size([1; 4], [0xfc, 0xfd, 0xfe, 0xd4]);
const PSUB: BySize = by_size([1; 4], [0xf8, 0xf9, 0xfa, 0xfb]);
const PCMPEQ: BySize = by_size([1, 1, 1, 2], [0x74, 0x75, 0x76, 0x29]);
const PCMPGT: BySize = by_size([1, 1, 1, 2], [0x64, 0x65, 0x66, 0x37]);
const PBROADCAST: BySize = by_size([2; 4], [0x78, 0x79, 0x58, 0x59]);
const PUNPCKL: BySize = by_size([1; 4], [0x60, 0x61, 0x62, 0x6c]);
/// These have no form for `long`.
const PMIN: [Opcode; 3] = [packed(2, 0x38), packed(1, 0xea), packed(2, 0x39)];
const PMAX: [Opcode; 3] = [packed(2, 0x3c), packed(1, 0xee), packed(2, 0x3d)];
const PABS: [Opcode; 3] = [packed(2, 0x1c), packed(2, 0x1d), packed(2, 0x1e)];
const PMULLW: Opcode = packed(1, 0xd5);
const PMULLD: Opcode = packed(2, 0x40);
const PMULUDQ: Opcode = packed(1, 0xf4);
const PMADDUBSW: Opcode = packed(2, 0x04);
const PMADDWD: Opcode = packed(1, 0xf5);
const PSADBW: Opcode = packed(1, 0xf6);
const PAND: Opcode = packed(1, 0xdb);
const POR: Opcode = packed(1, 0xeb);
const PXOR: Opcode = packed(1, 0xef);
const PSHUFB: Opcode = packed(2, 0x00);
const PERMD: Opcode = packed(2, 0x36);
const PERMQ: Opcode = packed(3, 0x00).sized(Long);
const PSRLDQ: Extended = Extended(packed(1, 0x73), 3);
const PACKSSWB: Opcode = packed(1, 0x63);
const PBLENDVB: Opcode = packed(3, 0x4c);
const BLENDVPS: Opcode = packed(3, 0x4a);
const BLENDVPD: Opcode = packed(3, 0x4b);
const EXTRACTI128: Opcode = packed(3, 0x39);
const PMOVMSKB: Opcode = packed(1, 0xd7);
const MOVMSKP: Opcode = escaped(0x50);
const CMPP: Opcode = escaped(0xc2);
const ROUNDPD: Opcode = packed(3, 0x09);
const FMADDP: Opcode = packed(2, 0xa8);
const CVTDQ2PS: Opcode = escaped(0x5b);
const CVTTPS2DQ: Opcode = CVTDQ2PS.prefixed(0xf3);
const CVTTPD2DQ: Opcode = packed(1, 0xe6);
const CVTDQ2PD: Opcode = CVTTPD2DQ.prefixed(0xf3);
const MOVUPS_LOAD: Opcode = escaped(0x10);
const MOVUPS_STORE: Opcode = escaped(0x11);
const PEXTRW: Opcode = packed(3, 0x15);
const PMASKMOV_LOAD: Opcode = packed(2, 0x8c);
const PMASKMOV_STORE: Opcode = packed(2, 0x8e);

/// The predicates of [`CMPP`].
#[derive(Clone, Copy)]
enum Predicate {
    Equal = 0,
    Less = 1,
    LessOrEqual = 2,
    Unordered = 3,
    NotEqual = 4,
    Ordered = 7,
}

#[derive(Clone, Copy)]
enum Count {
    Constant(u8),
    /// In the first `long` of the register.
    Common(Reg),
    ByLane(Reg),
}

/// The assembler, set to one length of register.
struct Avx<'m> {
    masm: &'m mut X64,
    is_long: bool,
}

impl X64 {
    fn avx(&mut self, bytes: u32) -> Avx<'_> {
        Avx { masm: self, is_long: bytes > 16 }
    }
}

impl VectorAssembler for X64 {
    fn vector_bytes(features: Features) -> u32 {
        if features.avx2 { 32 } else { 0 }
    }

    fn vector(&mut self, op: VectorOp, shape: Shape, dst: Reg, sources: &[Reg]) -> Option<()> {
        let [first, second, third] = padded(sources);
        let kind = if shape.kind.is_floating() { shape.kind } else { shape.integral().kind };
        let mut avx = self.avx(shape.bytes());
        match op {
            VectorOp::Broadcast => {
                if !kind.is_floating() {
                    avx.masm.move_bits(kind, dst, first);
                }
                avx.one(PBROADCAST[size(kind)], dst, if kind.is_floating() { first } else { dst });
            }
            VectorOp::Zero => self.mov(Double, dst, 0),
            VectorOp::Indices => {
                let indices = avx.constant(kind, i64::from);
                avx.one(MOVUPS_LOAD, dst, indices);
            }
            VectorOp::Binary(op) if op.is_shift() => avx.shift(op, kind, dst, first, Count::ByLane(second))?,
            VectorOp::Binary(op) if kind.is_floating() => avx.float_binary(op, kind, dst, first, second)?,
            VectorOp::Binary(op) => avx.integer_binary(op, kind, dst, first, second)?,
            VectorOp::Shift(op) => {
                avx.masm.move_bits(Int, SECOND_TEMP, second);
                avx.shift(op, kind, dst, first, Count::Common(SECOND_TEMP))?;
            }
            VectorOp::ShiftBy(op, count) => avx.shift(op, kind, dst, first, Count::Constant(count))?,
            VectorOp::Unary(op) => avx.unary(op, kind, dst, first)?,
            VectorOp::MultiplyAdd => {
                let (opcode, copy) = (avx.sized(FMADDP.sized(kind)), avx.sized(MOVAPS));
                self.multiply_add(opcode, copy, dst, [first, second], third);
            }
            VectorOp::Compare(condition) => avx.compare(condition, kind, dst, first, second)?,
            VectorOp::Blend => avx.blend(kind, dst, [first, second], third),
            VectorOp::Convert(from) => self.convert_vector(shape.of(from), shape.kind, dst, first)?,
            VectorOp::Permute => avx.permute(shape, dst, first, second)?,
            VectorOp::Slice(0) => self.copy_vector(shape.bytes(), dst, first),
            VectorOp::Slice(start) => self.slice(u32::from(start) * shape.lane_bytes(), dst, first),
            VectorOp::First if kind.is_floating() => self.copy(kind, dst, first),
            VectorOp::First => {
                self.move_bits(kind, dst, first);
                if kind != kind.widened() {
                    self.convert(Int, shape.kind, dst, dst);
                }
            }
            VectorOp::MaskBits => self.mask_bits(shape, dst, first),
        }
        Some(())
    }

    fn copy_vector(&mut self, bytes: u32, dst: Reg, src: Reg) {
        if dst != src {
            self.avx(bytes).one(MOVAPS, dst, src);
        }
    }

    fn load_vector(&mut self, bytes: u32, dst: Reg, address: Address) {
        let opcode = match bytes {
            2 => PBROADCAST[1],
            4 => Opcode::load(Float),
            8 => Opcode::load(Double),
            _ => MOVUPS_LOAD,
        };
        self.avx(bytes).one(opcode, dst, address);
    }

    fn store_vector(&mut self, bytes: u32, address: Address, src: Reg) {
        let opcode = match bytes {
            2 => PEXTRW,
            4 => Opcode::store(Float),
            8 => Opcode::store(Double),
            _ => MOVUPS_STORE,
        };
        self.avx(bytes).one(opcode, src, address);
        self.buffer.put(0, usize::from(bytes == 2));
    }

    fn has_masked_access(shape: Shape) -> bool {
        shape.lane_bytes() >= 4 && shape.bytes() >= 16
    }

    fn load_masked(&mut self, shape: Shape, dst: Reg, address: Address, mask: Reg) {
        self.avx(shape.bytes()).two(PMASKMOV_LOAD.sized(shape.kind), dst, mask, address);
    }

    fn store_masked(&mut self, shape: Shape, address: Address, src: Reg, mask: Reg) {
        self.avx(shape.bytes()).two(PMASKMOV_STORE.sized(shape.kind), src, mask, address);
    }

    fn end_vectors(&mut self) {
        x64!(self; vzeroupper);
    }
}

fn size(kind: Kind) -> usize {
    size_shift(kind) as usize
}

fn sign_bit(kind: Kind) -> i64 {
    1 << ((8 << size(kind)) - 1)
}

/// What moves lanes from one half of a register to the other, or changes their size.
impl X64 {
    fn slice(&mut self, offset: u32, dst: Reg, mut src: Reg) {
        if offset >= 16 {
            self.avx(32).one(EXTRACTI128, src, dst);
            self.buffer.put(1, 1);
            src = dst;
        }
        if offset.is_multiple_of(16) {
            return self.copy_vector(16, dst, src);
        }
        self.avx(16).extended(PSRLDQ, dst, src, offset as u8 % 16);
    }

    fn mask_bits(&mut self, shape: Shape, dst: Reg, mask: Reg) {
        match shape.lane_bytes() {
            1 => self.avx(shape.bytes()).one(PMOVMSKB, dst, mask),
            2 => {
                self.slice(shape.bytes() / 32 * 16, FIRST_TEMP, mask);
                self.avx(16).two(PACKSSWB, FIRST_TEMP, mask, FIRST_TEMP);
                self.avx(16).one(PMOVMSKB, dst, FIRST_TEMP);
            }
            _ => self.avx(shape.bytes()).one(MOVMSKP.lanewise(shape.kind), dst, mask),
        }
        if shape.bytes() < 16 || (shape.bytes() == 16 && shape.lane_bytes() == 2) {
            self.binary(BinaryOp::And, Int, dst, dst, (1 << shape.lanes) - 1);
        }
    }

    fn convert_vector(&mut self, from: Shape, to: Kind, dst: Reg, src: Reg) -> Option<()> {
        let mut avx = self.avx(from.bytes().max(from.of(to).bytes()));
        match (from.kind, to) {
            (Int, Float) => avx.one(CVTDQ2PS, dst, src),
            (Int, Double) => avx.one(CVTDQ2PD, dst, src),
            (Float, Double) | (Double, Float) => avx.one(FLOAT_TO_FLOAT.lanewise(from.kind), dst, src),
            // The instructions give the most negative number for all that is out of range, and for NaN.
            (Float, Int) => {
                let limit = avx.constant(Float, |_| 2f32.powi(31).to_bits().into());
                avx.one(MOVUPS_LOAD, FIRST_TEMP, limit);
                avx.test(Predicate::LessOrEqual, Float, FIRST_TEMP, FIRST_TEMP, src);
                avx.test(Predicate::Ordered, Float, SECOND_TEMP, src, src);
                avx.one(CVTTPS2DQ, dst, src);
                avx.two(PXOR, dst, dst, FIRST_TEMP);
                avx.two(PAND, dst, dst, SECOND_TEMP);
            }
            (Double, Int) => {
                avx.test(Predicate::Ordered, Double, FIRST_TEMP, src, src);
                avx.two(ANDPS, dst, src, FIRST_TEMP);
                avx.with_constant(FLOAT_MIN.lanewise(Double), Double, dst, dst, f64::from(i32::MAX).to_bits() as i64);
                avx.one(CVTTPD2DQ, dst, dst);
            }
            (from, to) if from.is_floating() || to.is_floating() || size(from) == size(to) => return None,
            (from, to) if size(from) < size(to) => {
                let first = if matches!(from, Boolean | Char) { 0x30 } else { 0x20 };
                avx.one(packed(2, first + [0, 3, 5][size(from)] + (size(to) - size(from) - 1) as u8), dst, src);
            }
            _ => {
                // Each half gathers the low bytes of its lanes, and then the halves are joined.
                let (wide, narrow) = (from.lane_bytes(), from.of(to).lane_bytes());
                let order = avx.constant(Byte, |place| i64::from(place % 16 / narrow * wide + place % narrow) % 16);
                avx.two(PSHUFB, dst, src, order);
                if avx.is_long {
                    self.slice(16, FIRST_TEMP, dst);
                    self.avx(16).two(PUNPCKL[(16 / wide * narrow).ilog2() as usize], dst, dst, FIRST_TEMP);
                }
            }
        }
        Some(())
    }
}

impl Avx<'_> {
    fn sized(&self, opcode: Opcode) -> Opcode {
        opcode.vex_length(self.is_long)
    }

    fn one(&mut self, opcode: Opcode, dst: Reg, src: impl Into<Rm>) {
        self.masm.emit(self.sized(opcode), dst, src);
    }

    fn two(&mut self, opcode: Opcode, dst: Reg, left: Reg, right: impl Into<Rm>) {
        self.one(opcode.with(left), dst, right);
    }

    fn immediate(&mut self, byte: u8) {
        self.masm.buffer.put(byte.into(), 1);
    }

    fn extended(&mut self, Extended(opcode, extension): Extended, dst: Reg, src: Reg, immediate: u8) {
        self.two(opcode, Reg::general(extension), dst, src);
        self.immediate(immediate);
    }

    fn constant(&mut self, kind: Kind, lane: impl Fn(u32) -> i64) -> Rm {
        self.masm.constant(&pattern::<32>(1 << size(kind), lane)[..16 << usize::from(self.is_long)])
    }

    fn with_constant(&mut self, opcode: Opcode, kind: Kind, dst: Reg, left: Reg, right: i64) {
        let right = self.constant(kind, |_| right);
        self.two(opcode, dst, left, right);
    }

    fn test(&mut self, predicate: Predicate, kind: Kind, dst: Reg, left: Reg, right: Reg) {
        self.two(CMPP.lanewise(kind), dst, left, right);
        self.immediate(predicate as u8);
    }

    /// Only the sign of each of the mask's lanes counts, unless they are shorts.
    fn blend(&mut self, kind: Kind, dst: Reg, [if_clear, if_set]: [Reg; 2], mask: Reg) {
        self.two([PBLENDVB, PBLENDVB, BLENDVPS, BLENDVPD][size(kind)], dst, if_clear, if_set);
        self.immediate(mask.number() << 4);
    }

    fn float_binary(&mut self, op: BinaryOp, kind: Kind, dst: Reg, left: Reg, right: Reg) -> Option<()> {
        let opcode = float_opcode(op)?.lanewise(kind);
        if !matches!(op, BinaryOp::Min | BinaryOp::Max) {
            self.two(opcode, dst, left, right);
            return Some(());
        }
        // The instruction gives its right operand for NaN and for two zeros. So the operands are ordered by
        // sign, and NaN on the left is put back.
        let sign = if op == BinaryOp::Min { left } else { right };
        self.blend(kind, FIRST_TEMP, [left, right], sign);
        self.blend(kind, SECOND_TEMP, [right, left], sign);
        self.two(opcode, dst, FIRST_TEMP, SECOND_TEMP);
        self.test(Predicate::Unordered, kind, SECOND_TEMP, FIRST_TEMP, FIRST_TEMP);
        self.blend(kind, dst, [dst, FIRST_TEMP], SECOND_TEMP);
        Some(())
    }

    fn integer_binary(&mut self, op: BinaryOp, kind: Kind, dst: Reg, left: Reg, right: Reg) -> Option<()> {
        match (op, kind) {
            (BinaryOp::Add, _) => self.two(PADD[size(kind)], dst, left, right),
            (BinaryOp::Sub, _) => self.two(PSUB[size(kind)], dst, left, right),
            (BinaryOp::And, _) => self.two(PAND, dst, left, right),
            (BinaryOp::Or, _) => self.two(POR, dst, left, right),
            (BinaryOp::Xor, _) => self.two(PXOR, dst, left, right),
            (BinaryOp::Min | BinaryOp::Max, Long) => {
                self.two(PCMPGT[size(kind)], FIRST_TEMP, left, right);
                self.blend(kind, dst, if op == BinaryOp::Min { [left, right] } else { [right, left] }, FIRST_TEMP);
            }
            (BinaryOp::Min, _) => self.two(PMIN[size(kind)], dst, left, right),
            (BinaryOp::Max, _) => self.two(PMAX[size(kind)], dst, left, right),
            (BinaryOp::Mul, Byte) => {
                self.shift(BinaryOp::Ushr, Short, FIRST_TEMP, left, Count::Constant(8))?;
                self.with_constant(PAND, Short, SECOND_TEMP, right, 0xff00);
                self.two(PMULLW, FIRST_TEMP, FIRST_TEMP, SECOND_TEMP);
                self.two(PMULLW, dst, left, right);
                self.with_constant(PAND, Short, dst, dst, 0xff);
                self.two(POR, dst, dst, FIRST_TEMP);
            }
            (BinaryOp::Mul, Short) => self.two(PMULLW, dst, left, right),
            (BinaryOp::Mul, Int) => self.two(PMULLD, dst, left, right),
            (BinaryOp::Mul, _) => {
                for (temp, high, low) in [(FIRST_TEMP, left, right), (SECOND_TEMP, right, left)] {
                    self.shift(BinaryOp::Ushr, Long, temp, high, Count::Constant(32))?;
                    self.two(PMULUDQ, temp, temp, low);
                }
                self.two(PADD[size(kind)], FIRST_TEMP, FIRST_TEMP, SECOND_TEMP);
                self.shift(BinaryOp::Shl, Long, FIRST_TEMP, FIRST_TEMP, Count::Constant(32))?;
                self.two(PMULUDQ, dst, left, right);
                self.two(PADD[size(kind)], dst, dst, FIRST_TEMP);
            }
            _ => return None,
        }
        Some(())
    }

    /// Fills each lane of the first temporary with the sign of that of `src`, which has `long`s.
    fn spread_signs(&mut self, src: Reg) {
        self.masm.mov(Double, FIRST_TEMP, 0);
        self.two(PCMPGT[size(Long)], FIRST_TEMP, FIRST_TEMP, src);
    }

    fn shift(&mut self, op: BinaryOp, kind: Kind, dst: Reg, src: Reg, count: Count) -> Option<()> {
        let number = [BinaryOp::Ushr, BinaryOp::Shr, BinaryOp::Shl].iter().position(|&other| other == op)? as u8;
        match (kind, count) {
            (Float | Double, _) | (Byte | Short, Count::ByLane(_)) => return None,
            (Byte, Count::Constant(bits)) if op != BinaryOp::Shr => {
                self.shift(op, Short, dst, src, count)?;
                self.with_constant(PAND, Byte, dst, dst, if op == BinaryOp::Shl { 0xff << bits } else { 0xff >> bits });
            }
            (Byte, _) => {
                // Each byte is shifted as the upper half of a short.
                self.shift(BinaryOp::Shl, Short, FIRST_TEMP, src, Count::Constant(8))?;
                self.shift(op, Short, FIRST_TEMP, FIRST_TEMP, count)?;
                self.shift(BinaryOp::Ushr, Short, FIRST_TEMP, FIRST_TEMP, Count::Constant(8))?;
                self.with_constant(PAND, Short, dst, src, 0xff00);
                self.shift(op, Short, dst, dst, count)?;
                self.with_constant(PAND, Short, dst, dst, 0xff00);
                self.two(POR, dst, dst, FIRST_TEMP);
            }
            (Long, _) if op == BinaryOp::Shr => {
                let work = if matches!(count, Count::ByLane(_)) { SECOND_TEMP } else { dst };
                self.spread_signs(src);
                self.two(PXOR, work, src, FIRST_TEMP);
                self.shift(BinaryOp::Ushr, kind, dst, work, count)?;
                self.two(PXOR, dst, dst, FIRST_TEMP);
            }
            (_, Count::Constant(bits)) => {
                self.extended(Extended(packed(1, 0x70 + size(kind) as u8), 2 + 2 * number), dst, src, bits);
            }
            (_, Count::Common(count)) => self.two(packed(1, 0xd0 + 0x10 * number + size(kind) as u8), dst, src, count),
            (_, Count::ByLane(counts)) => self.two(packed(2, 0x45 + number).sized(kind), dst, src, counts),
        }
        Some(())
    }

    fn unary(&mut self, op: UnaryOp, kind: Kind, dst: Reg, src: Reg) -> Option<()> {
        match (op, kind) {
            (UnaryOp::Negate, Float | Double) => self.with_constant(XORPS, kind, dst, src, sign_bit(kind)),
            (UnaryOp::Abs, Float | Double) => self.with_constant(ANDPS, kind, dst, src, !sign_bit(kind)),
            (UnaryOp::Sqrt, Float | Double) => self.one(FLOAT_SQRT.lanewise(kind), dst, src),
            (UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Rint, Double) => {
                self.one(ROUNDPD, dst, src);
                self.immediate(rounding_mode(op) as u8);
            }
            (_, Float | Double) => return None,
            (UnaryOp::Negate, _) => {
                self.masm.mov(Double, FIRST_TEMP, 0);
                self.two(PSUB[size(kind)], dst, FIRST_TEMP, src);
            }
            (UnaryOp::Abs, Long) => {
                self.spread_signs(src);
                self.two(PXOR, dst, src, FIRST_TEMP);
                self.two(PSUB[size(kind)], dst, dst, FIRST_TEMP);
            }
            (UnaryOp::Abs, _) => self.one(PABS[size(kind)], dst, src),
            (UnaryOp::ReverseBytes, _) => {
                let order = self.constant(Byte, |place| i64::from(place % 16) ^ ((1 << size(kind)) - 1));
                self.two(PSHUFB, dst, src, order);
            }
            (UnaryOp::BitCount, _) => self.count_bits(kind, dst, src)?,
            _ => return None,
        }
        Some(())
    }

    /// Looks up each half of each byte, and adds up the bytes of each lane.
    fn count_bits(&mut self, kind: Kind, dst: Reg, src: Reg) -> Option<()> {
        let counts = self.constant(Byte, |place| (place % 16).count_ones().into());
        self.one(MOVUPS_LOAD, FIRST_TEMP, counts);
        self.shift(BinaryOp::Ushr, Byte, SECOND_TEMP, src, Count::Constant(4))?;
        self.with_constant(PAND, Byte, dst, src, 0xf);
        for half in [SECOND_TEMP, dst] {
            self.two(PSHUFB, half, FIRST_TEMP, half);
        }
        self.two(PADD[0], dst, dst, SECOND_TEMP);
        match kind {
            Short | Int => self.with_constant(PMADDUBSW, Byte, dst, dst, 1),
            Long => self.with_constant(PSADBW, Byte, dst, dst, 0),
            _ => {}
        }
        if kind == Int {
            self.with_constant(PMADDWD, Short, dst, dst, 1);
        }
        Some(())
    }

    fn compare(&mut self, condition: Condition, kind: Kind, dst: Reg, left: Reg, right: Reg) -> Option<()> {
        use Condition::*;
        match (condition, kind) {
            (Eq, Float | Double) => self.test(Predicate::Equal, kind, dst, left, right),
            (Ne, Float | Double) => self.test(Predicate::NotEqual, kind, dst, left, right),
            (Lt, Float | Double) => self.test(Predicate::Less, kind, dst, left, right),
            (Le, Float | Double) => self.test(Predicate::LessOrEqual, kind, dst, left, right),
            (Gt | Ge, Float | Double) => self.compare(condition.swapped(), kind, dst, right, left)?,
            (NoBits | AnyBits, _) | (_, Float | Double) => return None,
            (Eq, _) => self.two(PCMPEQ[size(kind)], dst, left, right),
            (Gt, _) => self.two(PCMPGT[size(kind)], dst, left, right),
            (Lt | Below, _) => self.compare(condition.swapped(), kind, dst, right, left)?,
            (Above, _) => {
                self.with_constant(PXOR, kind, FIRST_TEMP, left, sign_bit(kind));
                self.with_constant(PXOR, kind, dst, right, sign_bit(kind));
                self.two(PCMPGT[size(kind)], dst, FIRST_TEMP, dst);
            }
            (Ne | Le | Ge | BelowOrEqual | AboveOrEqual, _) => {
                self.compare(condition.negated(), kind, dst, left, right)?;
                self.with_constant(PXOR, kind, dst, dst, -1);
            }
        }
        Some(())
    }

    fn permute(&mut self, shape: Shape, dst: Reg, src: Reg, indices: Reg) -> Option<()> {
        match (shape.lane_bytes(), self.is_long) {
            (1, false) => self.two(PSHUFB, dst, src, indices),
            (1, true) => {
                // The instruction stays within a half, so it is run on each, copied into both.
                for (temp, quarters) in [(FIRST_TEMP, 0x44), (SECOND_TEMP, 0xee)] {
                    self.one(PERMQ, temp, src);
                    self.immediate(quarters);
                    self.two(PSHUFB, temp, temp, indices);
                }
                self.shift(BinaryOp::Shl, Short, dst, indices, Count::Constant(3))?;
                self.blend(Byte, dst, [FIRST_TEMP, SECOND_TEMP], dst);
            }
            (4, true) => self.two(PERMD, dst, indices, src),
            _ => return None,
        }
        Some(())
    }
}
