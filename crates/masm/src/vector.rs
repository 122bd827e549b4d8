//! Operations on vectors, which live in the floating registers.

use vibe_contract::Kind;
use vibe_contract::object::size_shift;

use crate::{Address, BinaryOp, Buffer, Condition, Features, MacroAssembler, Reach, Reg, UnaryOp};

/// The lanes of a vector. One that is smaller than its register leaves the rest undefined.
///
/// `Boolean` and `Char` stand for unsigned bytes and shorts, which matters only where a lane is widened.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    pub kind: Kind,
    /// A power of two.
    pub lanes: u8,
}

impl std::fmt::Debug for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} {}", self.lanes, self.kind.keyword())
    }
}

impl Shape {
    pub const fn lane_bytes(self) -> u32 {
        1 << size_shift(self.kind)
    }

    pub const fn bytes(self) -> u32 {
        self.lanes as u32 * self.lane_bytes()
    }

    /// As many lanes of another kind.
    pub const fn of(self, kind: Kind) -> Shape {
        Shape { kind, ..self }
    }

    /// Signed integers of the same size.
    pub const fn integral(self) -> Shape {
        self.of([Kind::Byte, Kind::Short, Kind::Int, Kind::Long][size_shift(self.kind) as usize])
    }
}

/// Lanes have Java's semantics, in their own width. A **mask** has all or none of the bits set in each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VectorOp {
    /// Of a scalar.
    Broadcast,
    Zero,
    /// Each integer lane gets its own number.
    Indices,
    /// The counts of shifts are less than the width of a lane, here and in the next two.
    Binary(BinaryOp),
    /// By a scalar.
    Shift(BinaryOp),
    ShiftBy(BinaryOp, u8),
    Unary(UnaryOp),
    /// Of two factors and an addend, rounded once.
    MultiplyAdd,
    /// Gives a mask. Only `Ne` holds of NaN.
    Compare(Condition),
    /// Takes the first operand's lanes where the third, a mask, is clear, and the second's where it is set.
    Blend,
    /// From lanes of this kind.
    Convert(Kind),
    /// Picks lanes of the first operand by the numbers in the second, which are in range.
    Permute,
    /// The lanes that start this many lanes into a larger vector, which is a multiple of their count.
    Slice(u8),
    /// The first lane, as a scalar.
    First,
    /// A mask as an `int` with a bit for each lane.
    MaskBits,
}

/// Any of these may destroy [`MacroAssembler::FLOAT_SCRATCH`], which is none of their operands.
pub trait VectorAssembler {
    /// The size of the largest vector, or 0 if there are none.
    fn vector_bytes(features: Features) -> u32;

    /// Gives `None` if the CPU cannot do this well. The destination may be any of the sources.
    fn vector(&mut self, op: VectorOp, shape: Shape, dst: Reg, sources: &[Reg]) -> Option<()>;
    /// This and the next two destroy nothing, and take a power of two of bytes that is at least 2.
    fn copy_vector(&mut self, bytes: u32, dst: Reg, src: Reg);
    fn load_vector(&mut self, bytes: u32, dst: Reg, address: Address);
    fn store_vector(&mut self, bytes: u32, address: Address, src: Reg);
    /// Whether the next two are there for vectors of this shape.
    fn has_masked_access(shape: Shape) -> bool;
    /// Touches no memory for the lanes that are clear in the mask, and zeroes them.
    fn load_masked(&mut self, shape: Shape, dst: Reg, address: Address, mask: Reg);
    fn store_masked(&mut self, shape: Shape, address: Address, src: Reg, mask: Reg);
    /// Destroys all vectors but no scalars. Code that knows nothing of vectors may be slow until this has run.
    fn end_vectors(&mut self);
}

impl VectorOp {
    pub fn is_supported<M: MacroAssembler>(self, features: Features, shape: Shape) -> bool {
        let source = if let VectorOp::Convert(from) = self { shape.of(from) } else { shape };
        let register = Reg::floating(0);
        shape.bytes().max(source.bytes()) <= M::vector_bytes(features)
            && M::new(Buffer::default(), Reach::Near)
                .with_features(features)
                .vector(self, shape, register, &[register; 3])
                .is_some()
    }
}

/// The bytes of a vector whose lanes have this size and these values.
pub(crate) fn pattern<const BYTES: usize>(lane_bytes: u32, lane: impl Fn(u32) -> i64) -> [u8; BYTES] {
    std::array::from_fn(|place| (lane(place as u32 / lane_bytes) >> (place as u32 % lane_bytes * 8)) as u8)
}

/// The three sources that an operation may have.
pub(crate) fn padded(sources: &[Reg]) -> [Reg; 3] {
    std::array::from_fn(|number| sources.get(number).copied().unwrap_or(Reg::floating(0)))
}
