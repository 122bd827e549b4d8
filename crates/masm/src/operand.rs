//! What operations act on, and the variants of each.

use vibe_contract::trap::Register;

/// A general or floating register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(u8);

impl Reg {
    /// One more than the highest [`Reg::index`].
    pub const COUNT: usize = 64;

    pub const fn general(number: u8) -> Reg {
        Reg(number)
    }

    pub const fn floating(number: u8) -> Reg {
        Reg(32 + number)
    }

    /// The inverse of [`Reg::index`].
    pub const fn from_index(index: usize) -> Reg {
        Reg(index as u8)
    }

    pub const fn is_floating(self) -> bool {
        self.0 >= 32
    }

    /// The hardware's number.
    pub const fn number(self) -> u8 {
        self.0 % 32
    }

    /// A number that no register of the other class has.
    pub const fn index(self) -> usize {
        self.0 as usize % Self::COUNT
    }
}

impl From<Reg> for u8 {
    #[inline]
    fn from(register: Reg) -> u8 {
        register.number()
    }
}

impl From<Reg> for Register {
    #[inline]
    fn from(register: Reg) -> Register {
        Register(register.number())
    }
}

/// A set of registers, which iterates from the lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(pub u64);

impl RegSet {
    pub const GENERAL: RegSet = RegSet(u32::MAX as u64);
    pub const FLOATING: RegSet = RegSet(!Self::GENERAL.0);

    pub const fn new(general_mask: u32, floating_mask: u32) -> RegSet {
        RegSet((floating_mask as u64) << 32 | general_mask as u64)
    }

    #[inline]
    pub fn contains(self, register: Reg) -> bool {
        self.0 >> register.index() & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, register: Reg) {
        self.0 |= 1 << register.index();
    }

    #[inline]
    pub fn remove(&mut self, register: Reg) {
        self.0 &= !(1 << register.index());
    }

    pub const fn and(self, other: RegSet) -> RegSet {
        RegSet(self.0 & other.0)
    }

    pub const fn or(self, other: RegSet) -> RegSet {
        RegSet(self.0 | other.0)
    }

    pub const fn without(self, other: RegSet) -> RegSet {
        RegSet(self.0 & !other.0)
    }

    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> + Clone {
        std::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
    }
}

/// `base + (index << shift) + offset`, in 64 bits. The shift is at most 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Reg,
    pub index: Option<Reg>,
    pub shift: u8,
    pub offset: i32,
}

impl Address {
    pub const fn at(base: Reg, offset: i32) -> Address {
        Address { base, index: None, shift: 0, offset }
    }

    pub const fn indexed(base: Reg, index: Reg, shift: u32, offset: i32) -> Address {
        Address { base, index: Some(index), shift: shift as u8, offset }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Reg),
    /// Only as many bits count as the kind of the operation has.
    Immediate(i64),
    Memory(Address),
}

impl Operand {
    #[inline]
    pub fn uses(self, register: Reg) -> bool {
        match self {
            Operand::Register(own) => own == register,
            Operand::Immediate(_) => false,
            Operand::Memory(address) => address.base == register || address.index == Some(register),
        }
    }
}

impl From<Reg> for Operand {
    #[inline]
    fn from(register: Reg) -> Operand {
        Operand::Register(register)
    }
}

impl From<i64> for Operand {
    #[inline]
    fn from(value: i64) -> Operand {
        Operand::Immediate(value)
    }
}

impl From<Address> for Operand {
    #[inline]
    fn from(address: Address) -> Operand {
        Operand::Memory(address)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    /// The right operand of shifts and rotations is an `int`, of which only the low bits count.
    Shl,
    Shr,
    Ushr,
    RotateLeft,
    RotateRight,
    Min,
    Max,
    /// The upper half of the product of two `long`s.
    MulHigh,
    UnsignedMulHigh,
}

impl BinaryOp {
    pub const fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Ushr | Self::RotateLeft | Self::RotateRight)
    }

    pub const fn is_commutative(self) -> bool {
        !self.is_shift() && !matches!(self, Self::Sub | Self::Div | Self::Rem)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Negate,
    Abs,
    /// Of floating kinds only.
    Sqrt,
    /// This and the next two are of `double` only.
    Floor,
    Ceil,
    Rint,
    /// This and the rest are of `int` and `long` only.
    LeadingZeros,
    TrailingZeros,
    BitCount,
    ReverseBytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
    Below,
    AboveOrEqual,
    Above,
    BelowOrEqual,
    /// The operands have no set bit in common.
    NoBits,
    AnyBits,
}

impl Condition {
    pub const fn negated(self) -> Condition {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Ge,
            Self::Ge => Self::Lt,
            Self::Gt => Self::Le,
            Self::Le => Self::Gt,
            Self::Below => Self::AboveOrEqual,
            Self::AboveOrEqual => Self::Below,
            Self::Above => Self::BelowOrEqual,
            Self::BelowOrEqual => Self::Above,
            Self::NoBits => Self::AnyBits,
            Self::AnyBits => Self::NoBits,
        }
    }

    /// The same test with its operands exchanged.
    pub const fn swapped(self) -> Condition {
        match self {
            Self::Lt => Self::Gt,
            Self::Gt => Self::Lt,
            Self::Le => Self::Ge,
            Self::Ge => Self::Le,
            Self::Below => Self::Above,
            Self::Above => Self::Below,
            Self::BelowOrEqual => Self::AboveOrEqual,
            Self::AboveOrEqual => Self::BelowOrEqual,
            Self::Eq | Self::Ne | Self::NoBits | Self::AnyBits => self,
        }
    }

    pub const fn tests_bits(self) -> bool {
        matches!(self, Self::NoBits | Self::AnyBits)
    }
}

/// How a store is ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ordering {
    Plain,
    /// After all earlier accesses.
    Release,
    /// Also before later acquiring loads.
    Volatile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fence {
    /// Earlier loads stay before all later accesses.
    Acquire,
    /// All earlier accesses stay before later stores.
    Release,
    StoreStore,
    Full,
}
