//! Vectors of up to 128 bits, with NEON.

use vibe_contract::Kind::{self, Boolean, Char, Double, Float, Int, Long, Short};
use vibe_contract::object::size_shift;

use super::memory::Direction;
use super::{AArch64, ADDRESS_TEMP, FLOAT_TEMP, TEMP};
use crate::vector::{padded, pattern};
use crate::{Address, BinaryOp, Condition, Features, MacroAssembler, Reg, Shape, UnaryOp};
use crate::{VectorAssembler, VectorOp, is_wide};

/// Emits an instruction written for bytes, for integer lanes of the kind's size.
macro_rules! lanes {
    ($masm:ident, $kind:expr; $($code:tt)*) => {{
        a64!($masm; $($code)*);
        $masm.buffer.amend(size_shift($kind) << 22);
    }};
}

/// Changes the field that names the first lane, and so the size of lanes, from bytes to `kind`.
fn first_lane(kind: Kind) -> u32 {
    (1 ^ 1 << size_shift(kind)) << 16
}

fn integers(size_shift: u32) -> Kind {
    [Kind::Byte, Short, Int, Long][size_shift as usize]
}

impl VectorAssembler for AArch64 {
    fn vector_bytes(_: Features) -> u32 {
        16
    }

    fn vector(&mut self, op: VectorOp, shape: Shape, dst: Reg, sources: &[Reg]) -> Option<()> {
        let ([first, second, third], kind) = (padded(sources), shape.kind);
        match op {
            VectorOp::Broadcast => self.broadcast(kind, dst, first),
            VectorOp::Zero => self.mov(Double, dst, 0),
            VectorOp::Indices => self.load_pattern(dst, pattern(shape.lane_bytes(), i64::from)),
            VectorOp::Binary(op) if kind.is_floating() => self.float_lanes(op, kind, dst, first, second)?,
            VectorOp::Binary(op) => self.integer_lanes(op, kind, dst, first, second)?,
            VectorOp::Shift(_) | VectorOp::ShiftBy(..) if kind.is_floating() => return None,
            VectorOp::Shift(op) => {
                self.broadcast(kind, FLOAT_TEMP, second);
                self.integer_lanes(op, kind, dst, first, FLOAT_TEMP)?;
            }
            VectorOp::ShiftBy(op, count) => self.shift_lanes(op, kind, dst, first, count.into())?,
            VectorOp::Unary(op) => self.unary_lanes(op, kind, dst, first)?,
            VectorOp::MultiplyAdd => self.overwrite(dst, third, [first, second], |masm, sum| {
                scalar!(masm, kind; fmla V(sum).S4, V(first).S4, V(second).S4);
            }),
            VectorOp::Compare(condition) => self.compare_lanes(condition, kind, dst, first, second)?,
            VectorOp::Blend if dst == first => a64!(self; bit V(dst).B16, V(second).B16, V(third).B16),
            VectorOp::Blend if dst == second => a64!(self; bif V(dst).B16, V(first).B16, V(third).B16),
            VectorOp::Blend => {
                self.copy_vector(16, dst, third);
                a64!(self; bsl V(dst).B16, V(second).B16, V(first).B16);
            }
            VectorOp::Convert(from) => self.convert_lanes(from, kind, dst, first)?,
            VectorOp::Permute if shape.lane_bytes() == 1 => {
                a64!(self; tbl V(dst).B16, {V(first).B16 * 1}, V(second).B16)
            }
            VectorOp::Permute => return None,
            VectorOp::Slice(start) => {
                a64!(self; ext V(dst).B16, V(first).B16, V(first).B16, u32::from(start) * shape.lane_bytes());
            }
            VectorOp::First if kind.is_floating() => self.mov(kind, dst, first),
            VectorOp::First => {
                self.move_bits(kind, dst, first);
                match kind {
                    Int | Long => {}
                    Boolean => self.binary(BinaryOp::And, Int, dst, dst, 0xff),
                    _ => self.convert(Int, kind, dst, dst),
                }
            }
            VectorOp::MaskBits => self.mask_bits(shape, dst, first),
        }
        Some(())
    }

    fn copy_vector(&mut self, _: u32, dst: Reg, src: Reg) {
        if dst != src {
            a64!(self; mov V(dst).B16, V(src).B16);
        }
    }

    fn load_vector(&mut self, bytes: u32, dst: Reg, address: Address) {
        self.access_vector(Direction::Load, bytes, dst, address);
    }

    fn store_vector(&mut self, bytes: u32, address: Address, src: Reg) {
        self.access_vector(Direction::Store, bytes, src, address);
    }

    fn has_masked_access(_: Shape) -> bool {
        false
    }

    fn load_masked(&mut self, _: Shape, _: Reg, _: Address, _: Reg) {
        unreachable!("a masked load with NEON");
    }

    fn store_masked(&mut self, _: Shape, _: Address, _: Reg, _: Reg) {
        unreachable!("a masked store with NEON");
    }

    fn end_vectors(&mut self) {}
}

impl AArch64 {
    fn access_vector(&mut self, direction: Direction, bytes: u32, register: Reg, address: Address) {
        if bytes < 16 {
            return self.access(direction, [Char, Float, Double][bytes.ilog2() as usize - 1], register, address);
        }
        let offset = address.offset;
        let is_scaled = offset % 16 == 0 && (0..1 << 16).contains(&offset);
        let offset = if is_scaled || (-256..256).contains(&offset) { offset } else { 0 };
        let base = self.flatten(Address { offset: address.offset - offset, ..address });
        if is_scaled {
            a64!(self; str Q(register), [XSP(base), offset as u32]);
        } else {
            a64!(self; stur Q(register), [XSP(base), offset]);
        }
        self.buffer.amend(u32::from(direction == Direction::Load) << 22);
    }

    fn broadcast(&mut self, kind: Kind, dst: Reg, src: Reg) {
        if kind.is_floating() {
            a64!(self; dup V(dst).B16, V(src).B[0]);
        } else {
            a64!(self; dup V(dst).B16, W(src));
        }
        self.buffer.amend(first_lane(kind));
    }

    fn load_pattern(&mut self, dst: Reg, bytes: [u8; 16]) {
        let bits = i128::from_le_bytes(bytes);
        self.load_immediate(Double, dst, bits as i64);
        self.load_immediate(Long, TEMP, (bits >> 64) as i64);
        a64!(self; mov V(dst).D[1], X(TEMP));
    }

    /// For an instruction that works on its destination, which starts as `start`.
    fn overwrite(&mut self, dst: Reg, start: Reg, others: [Reg; 2], emit: impl FnOnce(&mut Self, Reg)) {
        let work = if dst != start && others.contains(&dst) { FLOAT_TEMP } else { dst };
        self.copy_vector(16, work, start);
        emit(self, work);
        self.copy_vector(16, dst, work);
    }

    fn float_lanes(&mut self, op: BinaryOp, kind: Kind, dst: Reg, left: Reg, right: Reg) -> Option<()> {
        match op {
            BinaryOp::Add => scalar!(self, kind; fadd V(dst).S4, V(left).S4, V(right).S4),
            BinaryOp::Sub => scalar!(self, kind; fsub V(dst).S4, V(left).S4, V(right).S4),
            BinaryOp::Mul => scalar!(self, kind; fmul V(dst).S4, V(left).S4, V(right).S4),
            BinaryOp::Div => scalar!(self, kind; fdiv V(dst).S4, V(left).S4, V(right).S4),
            BinaryOp::Min => scalar!(self, kind; fmin V(dst).S4, V(left).S4, V(right).S4),
            BinaryOp::Max => scalar!(self, kind; fmax V(dst).S4, V(left).S4, V(right).S4),
            _ => return None,
        }
        Some(())
    }

    fn integer_lanes(&mut self, op: BinaryOp, kind: Kind, dst: Reg, left: Reg, right: Reg) -> Option<()> {
        match op {
            BinaryOp::Add => lanes!(self, kind; add V(dst).B16, V(left).B16, V(right).B16),
            BinaryOp::Sub => lanes!(self, kind; sub V(dst).B16, V(left).B16, V(right).B16),
            BinaryOp::And => a64!(self; and V(dst).B16, V(left).B16, V(right).B16),
            BinaryOp::Or => a64!(self; orr V(dst).B16, V(left).B16, V(right).B16),
            BinaryOp::Xor => a64!(self; eor V(dst).B16, V(left).B16, V(right).B16),
            BinaryOp::Mul if is_wide(kind) => a64!(self;
                mov X(TEMP), V(left).D[1]; mov X(ADDRESS_TEMP), V(right).D[1]; mul X(TEMP), X(TEMP), X(ADDRESS_TEMP);
                fmov D(FLOAT_TEMP), X(TEMP);
                fmov X(TEMP), D(left); fmov X(ADDRESS_TEMP), D(right); mul X(TEMP), X(TEMP), X(ADDRESS_TEMP);
                fmov D(dst), X(TEMP); mov V(dst).D[1], V(FLOAT_TEMP).D[0]
            ),
            BinaryOp::Mul => lanes!(self, kind; mul V(dst).B16, V(left).B16, V(right).B16),
            BinaryOp::Min | BinaryOp::Max if is_wide(kind) => {
                self.compare_lanes(Condition::Gt, kind, FLOAT_TEMP, left, right)?;
                let (first, second) = if op == BinaryOp::Min { (left, right) } else { (right, left) };
                self.vector(VectorOp::Blend, Shape { kind, lanes: 2 }, dst, &[first, second, FLOAT_TEMP])?;
            }
            BinaryOp::Min => lanes!(self, kind; smin V(dst).B16, V(left).B16, V(right).B16),
            BinaryOp::Max => lanes!(self, kind; smax V(dst).B16, V(left).B16, V(right).B16),
            BinaryOp::Shl => lanes!(self, kind; ushl V(dst).B16, V(left).B16, V(right).B16),
            BinaryOp::Shr | BinaryOp::Ushr => {
                lanes!(self, kind; neg V(FLOAT_TEMP).B16, V(right).B16);
                lanes!(self, kind; sshl V(dst).B16, V(left).B16, V(FLOAT_TEMP).B16);
                self.buffer.amend(u32::from(op == BinaryOp::Ushr) << 29);
            }
            _ => return None,
        }
        Some(())
    }

    fn shift_lanes(&mut self, op: BinaryOp, kind: Kind, dst: Reg, src: Reg, count: u32) -> Option<()> {
        // One field has both the size of lanes and the count. It is 8 in the instructions as they are written.
        let bits = 8 << size_shift(kind);
        match op {
            BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr if count == 0 => a64!(self; shl V(dst).B16, V(src).B16, 0),
            BinaryOp::Shl => a64!(self; shl V(dst).B16, V(src).B16, 0),
            BinaryOp::Shr => a64!(self; sshr V(dst).B16, V(src).B16, 8),
            BinaryOp::Ushr => a64!(self; ushr V(dst).B16, V(src).B16, 8),
            _ => return None,
        }
        let field = if op == BinaryOp::Shl || count == 0 { bits + count } else { 2 * bits - count };
        self.buffer.amend((field ^ 8) << 16);
        Some(())
    }

    fn unary_lanes(&mut self, op: UnaryOp, kind: Kind, dst: Reg, src: Reg) -> Option<()> {
        match (op, kind.is_floating()) {
            (UnaryOp::Negate, true) => scalar!(self, kind; fneg V(dst).S4, V(src).S4),
            (UnaryOp::Abs, true) => scalar!(self, kind; fabs V(dst).S4, V(src).S4),
            (UnaryOp::Sqrt, true) => scalar!(self, kind; fsqrt V(dst).S4, V(src).S4),
            (UnaryOp::Floor, true) => scalar!(self, kind; frintm V(dst).S4, V(src).S4),
            (UnaryOp::Ceil, true) => scalar!(self, kind; frintp V(dst).S4, V(src).S4),
            (UnaryOp::Rint, true) => scalar!(self, kind; frintn V(dst).S4, V(src).S4),
            (UnaryOp::Negate, false) => lanes!(self, kind; neg V(dst).B16, V(src).B16),
            (UnaryOp::Abs, false) => lanes!(self, kind; abs V(dst).B16, V(src).B16),
            (UnaryOp::LeadingZeros, false) if !is_wide(kind) => lanes!(self, kind; clz V(dst).B16, V(src).B16),
            (UnaryOp::BitCount, false) => {
                a64!(self; cnt V(dst).B16, V(src).B16);
                for size in 0..size_shift(kind) {
                    lanes!(self, integers(size); uaddlp V(dst).H8, V(dst).B16);
                }
            }
            (UnaryOp::ReverseBytes, false) => match size_shift(kind) {
                0 => self.copy_vector(16, dst, src),
                1 => a64!(self; rev16 V(dst).B16, V(src).B16),
                2 => a64!(self; rev32 V(dst).B16, V(src).B16),
                _ => a64!(self; rev64 V(dst).B16, V(src).B16),
            },
            _ => return None,
        }
        Some(())
    }

    fn compare_lanes(&mut self, condition: Condition, kind: Kind, dst: Reg, left: Reg, right: Reg) -> Option<()> {
        use Condition::*;
        match (condition, kind.is_floating()) {
            (Ne, _) => {
                self.compare_lanes(Eq, kind, dst, left, right)?;
                a64!(self; not V(dst).B16, V(dst).B16);
            }
            (Lt | Le | Below | BelowOrEqual, _) => self.compare_lanes(condition.swapped(), kind, dst, right, left)?,
            (Eq, true) => scalar!(self, kind; fcmeq V(dst).S4, V(left).S4, V(right).S4),
            (Gt, true) => scalar!(self, kind; fcmgt V(dst).S4, V(left).S4, V(right).S4),
            (Ge, true) => scalar!(self, kind; fcmge V(dst).S4, V(left).S4, V(right).S4),
            (Eq, false) => lanes!(self, kind; cmeq V(dst).B16, V(left).B16, V(right).B16),
            (Gt, false) => lanes!(self, kind; cmgt V(dst).B16, V(left).B16, V(right).B16),
            (Ge, false) => lanes!(self, kind; cmge V(dst).B16, V(left).B16, V(right).B16),
            (Above, false) => lanes!(self, kind; cmhi V(dst).B16, V(left).B16, V(right).B16),
            (AboveOrEqual, false) => lanes!(self, kind; cmhs V(dst).B16, V(left).B16, V(right).B16),
            _ => return None,
        }
        Some(())
    }

    fn convert_lanes(&mut self, from: Kind, to: Kind, dst: Reg, mut src: Reg) -> Option<()> {
        match (from, to) {
            (Int, Float) | (Long, Double) => scalar!(self, to; scvtf V(dst).S4, V(src).S4),
            (Float, Int) | (Double, Long) => scalar!(self, to; fcvtzs V(dst).S4, V(src).S4),
            (Float, Double) => a64!(self; fcvtl V(dst).D2, V(src).S2),
            (Double, Float) => a64!(self; fcvtn V(dst).S2, V(src).D2),
            (Int, Double) => a64!(self; sxtl V(dst).D2, V(src).S2; scvtf V(dst).D2, V(dst).D2),
            (Double, Int) => a64!(self; fcvtzs V(dst).D2, V(src).D2; sqxtn V(dst).S2, V(dst).D2),
            _ if from.is_floating() || to.is_floating() || size_shift(from) == size_shift(to) => return None,
            _ => {
                for size in size_shift(from)..size_shift(to) {
                    a64!(self; sxtl V(dst).H8, V(src).B8);
                    self.buffer.amend((8 ^ 8 << size) << 16 | u32::from(matches!(from, Boolean | Char)) << 29);
                    src = dst;
                }
                for size in (size_shift(to)..size_shift(from)).rev() {
                    lanes!(self, integers(size); xtn V(dst).B8, V(src).H8);
                    src = dst;
                }
            }
        }
        Some(())
    }

    /// Keeps one bit of each lane, and adds neighbours until the first lane, or two bytes, have them all.
    fn mask_bits(&mut self, shape: Shape, dst: Reg, mask: Reg) {
        let lanes = u32::from(shape.lanes);
        self.load_pattern(FLOAT_TEMP, pattern(shape.lane_bytes(), |lane| i64::from(lane < lanes) << (lane % 8)));
        a64!(self; and V(FLOAT_TEMP).B16, V(FLOAT_TEMP).B16, V(mask).B16);
        for _ in 0..lanes.min(8).ilog2() {
            lanes!(self, shape.kind; addp V(FLOAT_TEMP).B16, V(FLOAT_TEMP).B16, V(FLOAT_TEMP).B16);
        }
        self.move_bits(Int, dst, FLOAT_TEMP);
        self.binary(BinaryOp::And, Int, dst, dst, (1 << lanes) - 1);
    }
}
