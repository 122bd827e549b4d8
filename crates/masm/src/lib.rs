//! One interface to two CPUs: [`MacroAssembler`], implemented by [`X64`] and [`AArch64`] on every host.
//!
//! Operations have Java's semantics and take any operand, offset or distance. Code is position
//! independent. No flags live from one operation to the next, and each CPU keeps temporaries of its own.
#![forbid(unsafe_code)]

mod aarch64;
mod buffer;
mod hole;
mod operand;
mod vector;
mod x64;

pub use aarch64::AArch64;
pub use buffer::{Buffer, Label, OutOfReach};
pub use hole::Hole;
pub use operand::{Address, BinaryOp, Condition, Fence, Operand, Ordering, Reg, RegSet, UnaryOp};
pub use vector::{Shape, VectorAssembler, VectorOp};
use vibe_contract::Kind;
use vibe_contract::object::WORD_SHIFT;
use vibe_contract::space::CARD_SHIFT;
use vibe_contract::thread::GENERAL_ARGUMENTS;
pub use x64::X64;

/// The kind of an address.
pub const POINTER: Kind = Kind::Long;

/// How far a conditional branch may have to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// As far as one instruction can; [`MacroAssembler::finish`] tells if that was too little.
    Near,
    Far,
}

/// What a CPU has beyond the least that we ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features {
    /// All of x86-64-v3: AVX2, BMI1, BMI2, FMA and LZCNT. AArch64 ignores it.
    pub avx2: bool,
}

impl Features {
    pub fn host() -> Features {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            Features { avx2: has!("avx2") && has!("bmi1") && has!("bmi2") && has!("fma") && has!("lzcnt") }
        }
        #[cfg(not(target_arch = "x86_64"))]
        Features::default()
    }
}

/// Writing a 32-bit kind to a general register clears its upper half. A destination may be any of the sources.
pub trait MacroAssembler: VectorAssembler + Sized {
    const THREAD: Reg;
    const HEAP: Reg;
    const FRAME: Reg;
    /// Only for `mov`, `lea`, the base of an address and the left side of `branch`.
    const STACK: Reg;
    /// Set aside for the address of the running method's sites.
    const SITES: Reg;
    /// For use within a template. Only [`Self::binary`] ever destroys them unasked: see [`Self::destroys_scratch`].
    const SCRATCH: [Reg; 2];
    /// Likewise, and destroyed by [`VectorAssembler::vector`].
    const FLOAT_SCRATCH: Reg;
    /// A general and a floating register that no value is kept in. Moves between registers and memory, `push_pair`
    /// and `pop_pair` leave them alone, and any other operation may destroy them once it has read its operands.
    const TEMPORARIES: [Reg; 2];
    /// Holds the callee's record at a call.
    const METHOD: Reg = Self::SCRATCH[1];
    /// The registers left for values. General ones have numbers below 16.
    const ALLOCATABLE: RegSet;
    /// The registers that optimised code may allocate: not [`Self::FLOAT_SCRATCH`], which vectors need.
    /// Those that C preserves are among [`Self::C_PRESERVED`].
    const OPTIMIZED: RegSet;
    /// The first also takes a result. Floating arguments and results count from register 0, as they do in C.
    const ARGUMENTS: [Reg; GENERAL_ARGUMENTS];
    const C_ARGUMENTS: &[Reg];
    /// To be read right after the call, by `mov`, `store`, `branch` on zero or `jump_to`.
    const C_RESULTS: [Reg; 2];
    /// Neither arguments nor results of C, and not preserved by it.
    const C_SPARE: [Reg; 2];
    /// Those of the above that C expects a callee to preserve, apart from the frame and stack pointers.
    const C_PRESERVED: &[Reg];
    /// Whether an acquiring load differs from a plain one.
    const WEAKLY_ORDERED: bool;

    fn new(buffer: Buffer, reach: Reach) -> Self;
    fn with_features(self, features: Features) -> Self;
    fn buffer(&mut self) -> &mut Buffer;
    fn finish(self) -> Result<Vec<u8>, OutOfReach>;

    /// Copies, loads (extending a narrow kind to `int`) or materialises. A floating immediate is its bits.
    fn mov(&mut self, kind: Kind, dst: Reg, src: impl Into<Operand>);
    /// The value is a register or an immediate.
    fn store(&mut self, kind: Kind, address: Address, value: impl Into<Operand>);
    /// An acquiring load, which also stays after an earlier [`Ordering::Volatile`] store.
    fn load_acquire(&mut self, kind: Kind, dst: Reg, address: Address);
    fn store_ordered(&mut self, ordering: Ordering, kind: Kind, address: Address, value: Operand);
    fn lea(&mut self, dst: Reg, address: Address);
    /// Adds to the `int` at an address, not atomically.
    fn increment(&mut self, address: Address, delta: i32);
    fn prefetch_write(&mut self, address: Address);
    /// The address of an object, in a temporary. It serves as the base in the next `lea`, load, store or
    /// `branch_memory`, whose immediate must fit 32 bits.
    fn object_base(&mut self, object: Reg) -> Reg;
    /// The write barrier, for the reference at `(index << 2) + offset` in an object.
    fn mark_card(&mut self, object: Reg, index: Option<Reg>, offset: i32);

    /// Loads an `int` or `long` constant.
    fn load_hole(&mut self, kind: Kind, dst: Reg) -> Hole;
    /// Loads the reference that lies at a constant 32-bit offset, which is signed, from the heap base.
    fn load_heap_hole(&mut self, dst: Reg) -> Hole;
    /// Compares an `int` with a constant, for any condition but those on bits.
    fn branch_hole(&mut self, condition: Condition, left: Reg, target: Label) -> Hole;

    /// Whether `binary` destroys [`Self::SCRATCH`]. If so, those may be its destination but not its sources.
    fn destroys_scratch(&self, op: BinaryOp, kind: Kind, has_immediate: bool) -> bool;
    /// An integer divisor is not zero. Floating kinds have only `Add`, `Sub`, `Mul`, `Div`, `Min` and `Max`.
    fn binary(&mut self, op: BinaryOp, kind: Kind, dst: Reg, left: Reg, right: impl Into<Operand>);
    fn unary(&mut self, op: UnaryOp, kind: Kind, dst: Reg, src: Reg);
    fn has_fused_multiply_add(&self) -> bool;
    fn fused_multiply_add(&mut self, kind: Kind, dst: Reg, factors: [Reg; 2], addend: Reg);
    /// A primitive conversion (JLS 5.1), from a kind no narrower than `int` to another kind but `boolean`.
    fn convert(&mut self, from: Kind, to: Kind, dst: Reg, src: Reg);
    /// Copies the bits of a `kind` between a general and a floating register, in either direction.
    fn move_bits(&mut self, kind: Kind, dst: Reg, src: Reg);
    /// Gives -1, 0 or 1 for `long`, `float` or `double` operands, and `unordered` if one is NaN.
    fn compare(&mut self, kind: Kind, unordered: i8, dst: Reg, left: Reg, right: Reg);
    /// Gives 1 if the condition holds of two integers, else 0.
    fn set_if(&mut self, condition: Condition, kind: Kind, dst: Reg, left: Reg, right: impl Into<Operand>);
    /// Gives the first choice if the condition holds of two integers, else the second. `result` is not floating.
    #[expect(clippy::too_many_arguments, reason = "a comparison and a move")]
    fn select(
        &mut self,
        condition: Condition,
        kind: Kind,
        left: Reg,
        right: impl Into<Operand>,
        result: Kind,
        dst: Reg,
        choices: [Reg; 2],
    );

    fn branch(&mut self, condition: Condition, kind: Kind, left: Reg, right: impl Into<Operand>, target: Label);
    /// The kind is `int` or wider, and `right` is a register or an immediate that fits 32 bits.
    fn branch_memory(
        &mut self,
        condition: Condition,
        kind: Kind,
        left: Address,
        right: impl Into<Operand>,
        target: Label,
    );
    fn branch_if_zero(&mut self, kind: Kind, address: Address, target: Label);
    /// The condition is one of the six signed ones. With a NaN operand, the branch is taken `if_unordered`.
    fn branch_float(&mut self, condition: Condition, kind: Kind, operands: [Reg; 2], if_unordered: bool, target: Label);
    fn jump(&mut self, target: Label);
    fn jump_to(&mut self, target: Reg);
    /// Jumps to the target that `index` selects, destroying it.
    fn jump_table(&mut self, index: Reg, targets: impl Iterator<Item = Label>);
    /// Pads with no-ops up to a multiple of `bytes` from the start of the code.
    fn align(&mut self, bytes: u32);

    /// Calls the code whose address is stored at `cell`.
    fn call(&mut self, cell: Address);
    /// Calls the entry of the record in [`Self::METHOD`]. The callee sees all that was stored before that entry.
    fn call_method(&mut self);
    /// Saves the return address and the frame pointer, and points the latter at them.
    fn enter(&mut self);
    /// Undoes `enter`, wherever the stack pointer is.
    fn leave(&mut self);
    fn ret(&mut self);
    /// Pushes two general registers, which keeps the stack aligned.
    fn push_pair(&mut self, pair: [Reg; 2]);
    fn pop_pair(&mut self, pair: [Reg; 2]);

    /// The atomic operations are sequentially consistent, and give the value that was at the address.
    fn compare_and_swap(&mut self, kind: Kind, dst: Reg, address: Reg, expected: Reg, new: Reg);
    /// `dst` is none of the sources.
    fn fetch_add(&mut self, kind: Kind, dst: Reg, address: Reg, delta: Reg);
    fn swap(&mut self, kind: Kind, dst: Reg, address: Reg, new: Reg);
    fn fence(&mut self, fence: Fence);
    fn spin_hint(&mut self);

    /// Rounds to nearest and keeps subnormals, as Java must, whatever mode C has set. That mode is kept in the
    /// 8 bytes at this offset from the frame pointer.
    fn enter_float_mode(&mut self, saved: i32);
    /// Goes back to C's mode. It may destroy [`Self::C_RESULTS`].
    fn leave_float_mode(&mut self, saved: i32);

    #[inline]
    fn label(&mut self) -> Label {
        self.buffer().label()
    }

    /// A label that will be bound within 127 bytes of x86-64 code after each branch to it.
    #[inline]
    fn short_label(&mut self) -> Label {
        self.buffer().label().shortened()
    }

    #[inline]
    fn bind(&mut self, label: Label) {
        self.buffer().bind(label);
    }

    /// A new label, bound to the next instruction.
    #[inline]
    fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    #[inline]
    fn offset(&mut self) -> u32 {
        self.buffer().offset()
    }

    /// Where a method returns a value of this kind.
    #[inline]
    fn result(kind: Kind) -> Reg {
        if kind.is_floating() { Reg::floating(0) } else { Self::ARGUMENTS[0] }
    }
}

/// [`CARD_SHIFT`] for offsets that count words, and for those that count references.
const WORD_CARD_SHIFT: u32 = CARD_SHIFT - WORD_SHIFT;
const SLOT_CARD_SHIFT: u32 = CARD_SHIFT - 2;

#[inline]
const fn is_wide(kind: Kind) -> bool {
    matches!(kind, Kind::Long | Kind::Double)
}

#[inline]
const fn bit_width(kind: Kind) -> u32 {
    if is_wide(kind) { 64 } else { 32 }
}
