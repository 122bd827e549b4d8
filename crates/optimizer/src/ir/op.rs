//! The operations, and what each may do.

use vibe_classfile::Kind;
use vibe_contract::routine::Routine;
use vibe_masm::{BinaryOp, Condition, Fence, Shape, UnaryOp, VectorOp};

use crate::oracle::{ClassKey, FieldKey, MethodKey, ObjectKey, SelectorKey};

/// A comment in brackets names the operands. A state says where baseline code would run the same instruction again,
/// unless another use is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An `int` is sign-extended, a floating value is its bits, and a reference is null. The first four are in no block.
    Const(i64),
    Object(ObjectKey),
    Symbol(Symbol),
    /// Stands for an object that has not been allocated. Only states name it.
    Virtual,

    /// The receiver is number 0.
    Parameter(u16),
    /// What the baseline frame that is being replaced has at this offset.
    Local(i32),
    /// Starts the second successor of a `Catch`.
    Caught,
    /// [one for each predecessor]
    Phi,

    /// [left, right] A divisor has been checked.
    Binary(BinaryOp),
    Unary(UnaryOp),
    Convert(Kind),
    Reinterpret,
    /// [left, right] Gives -1, 0 or 1, and this for NaN.
    Compare(i8),
    /// [factor, factor, addend]
    MultiplyAdd,
    /// [left, right] Of integers or references, as is the next.
    SetIf(Test),
    /// [left, right, if true, if false]
    Select(Test),
    /// [object] The class id, which is 0 for null.
    ClassOf,
    /// [array] 0 for null.
    Length,
    /// [class id] The address of its record.
    RecordOf,
    /// [class id]
    MirrorOf,
    /// [class id, record] 1 or 0, and 0 for the class of null.
    IsSubtype,
    /// The address of the thread's record.
    CurrentThread,
    /// [object] It holds until the next safepoint.
    AddressOf,

    /// A vector has the kind `double`, and as many bytes as its [shape](super::Function::vector_bytes).
    Vector(VectorOp, Shape),
    /// [place, mask if any] Like a plain `Load`, as the next is like a `Store`.
    LoadVector(Place, Shape),
    /// [place, vector, mask if any]
    StoreVector(Place, Shape),
    /// [vector] An object of the Vector API. None is left after the first pass.
    Box(ClassKey, Boxed),
    /// [object]
    Unbox(Boxed),

    /// [place] An access outside the heap has a state, at which it throws if it faults.
    Load(Access),
    /// [place, value]
    Store(Access),
    /// [base, offset, operands] Gives the old value.
    Atomic(Atomic),
    Fence(Fence),
    /// [object] Orders its initialisation before the stores that follow.
    Publish,
    /// [object]
    KeepAlive,
    SpinWait,

    /// [left, right] Deoptimises unless the test holds or a third operand, if there is one, is null.
    Guard(Test, Reason),
    Poll(Poll),
    /// Does nothing but offer its state to allocations that move here.
    Checkpoint,
    New(ClassKey),
    /// [length]
    NewArray(ClassKey, Kind),
    /// [array of lengths]
    NewMultiArray(ClassKey),
    /// [as the fault needs] Makes the exception that an instruction throws.
    Exception(Fault),
    /// [object] Its state is that of the next instruction.
    Lock,
    /// [object] Without a state, it ignores a failure.
    Unlock,
    /// [selector, class id, receiver] The address of a method's record.
    FindMethod,
    /// [record, arguments] Its state is that during the call.
    Call(Option<MethodKey>),
    /// [arguments]
    Routine(Routine),
    /// [dividend, divisor] Of two `double`s.
    Remainder,

    Jump,
    /// [left, right] To the first successor if the test holds.
    Branch(Test),
    /// [key] By this one of the function's tables, else to the first successor.
    Switch(u32),
    /// Comes right after a call: to the first successor if that returns, and to the second if it throws.
    Catch,
    /// [result, if any]
    Return,
    /// [exception] The runtime finds the handler.
    Throw,
    Deoptimize(Reason),
}

/// What an object of the Vector API holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Boxed {
    pub shape: Shape,
    pub is_mask: bool,
}

impl Boxed {
    /// The array in which it does.
    pub fn payload(self) -> Shape {
        if self.is_mask { self.shape.of(Kind::Boolean) } else { self.shape }
    }
}

/// A number that is known once the code is installed. A class id is an `int`, and the addresses are `long`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Symbol {
    ClassId(ClassKey),
    Class(ClassKey),
    Method(MethodKey),
    Selector(SelectorKey),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Test {
    pub condition: Condition,
    /// For floating operands, whether the test holds if one is NaN.
    pub if_unordered: Option<bool>,
}

impl Test {
    pub fn negated(self) -> Test {
        Test { condition: self.condition.negated(), if_unordered: self.if_unordered.map(|holds| !holds) }
    }

    pub fn swapped(self) -> Test {
        Test { condition: self.condition.swapped(), ..self }
    }
}

impl From<Condition> for Test {
    fn from(condition: Condition) -> Test {
        Test { condition, if_unordered: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Access {
    pub place: Place,
    pub kind: Kind,
    pub order: Order,
}

impl Access {
    pub fn plain(place: Place, kind: Kind) -> Access {
        Access { place, kind, order: Order::Plain }
    }
}

/// Two places are apart unless they are equal, or one is raw or indexed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// [object] A static field's object is its class's mirror. If the field `is_fixed`, no call changes it.
    Field {
        key: FieldKey,
        offset: u32,
        is_fixed: bool,
    },
    /// [array, index]
    Element,
    /// [object or null, `long` offset or address]
    Raw,
    /// [address, index] An element this many bytes further on.
    Indexed(i32),
    /// [object] What the VM keeps at this offset. It is read anew each time, as are the next two.
    InObject(u32),
    /// [address]
    InRecord(u32),
    InThread(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Plain,
    /// A load acquires, and a store releases.
    OneWay,
    Volatile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// [expected, new]
    CompareAndSwap,
    Add,
    Swap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Poll {
    /// Also checks the stack. None of the method's own handlers applies yet.
    Entry,
    /// First in a loop's header. Unless that has failed, guards may move ahead of the loop, and take this state.
    Loop { may_hoist_guards: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Fault {
    NullPointer,
    /// [array, index]
    ArrayIndex,
    DivideByZero,
    /// [object, record]
    ClassCast,
    /// [value]
    ArrayStore,
}

/// Why optimised code hands over to baseline code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Reason {
    /// The instruction had not been linked.
    Unresolved,
    Uninitialized,
    /// A branch had never gone this way.
    Unreached,
    /// The class is not the one in the profile.
    Class,
    /// The instruction is about to throw.
    Fault(Fault),
    /// An intrinsic has met a case that it leaves to the real method.
    Intrinsic,
    /// A check that was moved ahead of a loop has failed.
    Hoisted,
    /// An exception has reached a handler for which there is no code.
    Handler,
    /// An answer that the code relies on has been revoked, or a test wants the frame replaced.
    Diverted,
}

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// The result depends on the operands alone.
    Pure,
    /// It can go if its result is not used.
    Removable,
    /// It must stay, but changes nothing that a load could see.
    Ordered,
    /// It changes what its place says.
    Writes,
    /// It may change any memory, or show the changes of other threads.
    Everything,
}

impl Op {
    pub fn effect(self) -> Effect {
        use Op::*;
        match self {
            Const(_) | Object(_) | Symbol(_) | Binary(_) | Unary(_) | Convert(_) | Reinterpret | Compare(_)
            | MultiplyAdd | SetIf(_) | Select(_) | ClassOf | Length | RecordOf | MirrorOf | IsSubtype
            | CurrentThread | Remainder => Effect::Pure,
            Vector(..) | Unbox(_) => Effect::Pure,
            AddressOf | LoadVector(..) | Box(..) => Effect::Removable,
            StoreVector(Place::Element, _) => Effect::Writes,
            StoreVector(..) | Store(Access { place: Place::Indexed(_), .. }) => Effect::Everything,
            Routine(routine) if routine.is_pure() => Effect::Pure,
            Routine(routine) if !routine.writes_memory() => Effect::Removable,
            Virtual | Parameter(_) | Local(_) | Phi | New(_) | Exception(_) => Effect::Removable,
            Load(access) if access.order == Order::Plain => Effect::Removable,
            Store(access) if access.order == Order::Plain && access.place != Place::Raw => Effect::Writes,
            Load(_) | Store(_) | Atomic(_) | Fence(_) | SpinWait | Lock | Unlock | Call(_) | Routine(_) => {
                Effect::Everything
            }
            Caught | Publish | KeepAlive | Guard(..) | Poll(_) | Checkpoint | NewArray(..) | NewMultiArray(_)
            | FindMethod | Jump | Branch(_) | Switch(_) | Catch | Return | Throw | Deoptimize(_) => Effect::Ordered,
        }
    }

    /// Whether baseline code could take over from the instruction's state even if all went well. The guard of a
    /// pruned branch has the operands that go the other way.
    pub fn can_restart(self) -> bool {
        !matches!(self, Op::Call(_) | Op::Lock | Op::Throw | Op::Guard(_, Reason::Unreached))
    }

    /// What it changes, if its effect is to write.
    pub fn written(self) -> Option<Access> {
        match self {
            _ if self.effect() != Effect::Writes => None,
            Op::StoreVector(place, shape) => Some(Access::plain(place, shape.kind)),
            Op::Store(access) => Some(access),
            _ => None,
        }
    }

    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Jump | Branch(_) | Switch(_) | Catch | Return | Throw | Deoptimize(_))
    }

    pub fn is_constant(self) -> bool {
        matches!(self, Op::Const(_) | Op::Object(_) | Op::Symbol(_))
    }

    pub fn is_floating(self) -> bool {
        self.is_constant() || self == Op::Virtual
    }

    pub fn is_allocation(self) -> bool {
        matches!(self, Op::New(_) | Op::NewArray(..) | Op::NewMultiArray(_))
    }

    /// Whether it calls code that keeps few registers or none.
    pub fn is_call(self) -> bool {
        matches!(self, Op::Call(_) | Op::Routine(_) | Op::Remainder)
    }
}
