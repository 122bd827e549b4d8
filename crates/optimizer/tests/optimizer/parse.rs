//! Reads a function as it prints. Values and blocks keep their numbers.

use std::collections::{HashMap, VecDeque};

use vibe_classfile::Kind;
use vibe_contract::routine::Routine;
use vibe_masm::{BinaryOp, Condition, Fence, Shape, UnaryOp, VectorOp};
use vibe_optimizer::ir::*;
use vibe_optimizer::oracle::{ClassKey, FieldKey, MethodKey, ObjectKey, SelectorKey};

/// The words of a line. Of its punctuation only brackets and arrows count.
struct Words<'a>(VecDeque<&'a str>);

impl<'a> Words<'a> {
    fn of(line: &'a str) -> Self {
        let words = line.split([' ', '(', ')', '{', '}', ',', ':', '=', '@']).flat_map(|word| {
            let (core, opens) = word.strip_prefix('[').map_or((word, ""), |core| (core, "["));
            let (core, closes) = core.strip_suffix(']').map_or((core, ""), |core| (core, "]"));
            [opens, core, closes]
        });
        Words(words.filter(|word| !word.is_empty()).collect())
    }

    fn peek(&self) -> &'a str {
        self.0.front().unwrap_or(&"")
    }

    fn next(&mut self) -> &'a str {
        self.0.pop_front().expect("the line ends too soon")
    }

    fn skip(&mut self, word: &str) -> bool {
        self.0.pop_front_if(|first| *first == word).is_some()
    }

    /// Reads a `T`, or else nothing.
    fn try_read<T: Parse>(&mut self) -> Option<T> {
        T::parse(self)
    }

    fn read<T: Parse>(&mut self) -> T {
        T::parse(self).unwrap_or_else(|| panic!("expected a {} at {:?}", std::any::type_name::<T>(), self.0))
    }

    fn convert<T>(&mut self, convert: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        convert(self.peek()).inspect(|_| _ = self.next())
    }
}

trait Parse: Sized {
    /// The first word decides whether there is one.
    fn parse(words: &mut Words) -> Option<Self>;
}

macro_rules! numbers {
    ($($type:ty),*; $($id:ident $prefix:literal),*) => {
        $(impl Parse for $type {
            fn parse(words: &mut Words) -> Option<Self> {
                words.convert(|word| word.parse().ok())
            }
        })*
        $(impl Parse for $id {
            fn parse(words: &mut Words) -> Option<Self> {
                words.convert(|word| word.strip_prefix($prefix)?.parse().ok().map($id))
            }
        })*
    };
}

numbers!(bool, i8, u8, u16, i32, u32, i64, f32; Value "v", Block "b", ClassKey "class", MethodKey "method",
    FieldKey "field", SelectorKey "selector", ObjectKey "object");

/// For enums that print as `Debug` derives. A variant that is missing here does not compile.
macro_rules! enums {
    ($($type:ident { $($variant:ident $(($($part:ident),*))? $({$($field:ident),*})?),* })*) => {$(
        impl Parse for $type {
            fn parse(words: &mut Words) -> Option<Self> {
                let _ = |all: $type| match all { $($type::$variant { .. } => {})* };
                $(if words.skip(stringify!($variant)) {
                    $($(let $part = words.read();)*)?
                    $($(words.skip(stringify!($field)); let $field = words.read();)*)?
                    return Some($type::$variant $(($($part),*))? $({$($field),*})?);
                })*
                None
            }
        }
    )*};
}

enums! {
    Op {
        Const(bits), Object(object), Symbol(symbol), Virtual, Parameter(number), Local(offset), Caught, Phi, Binary(op),
        Unary(op), Convert(kind), Reinterpret, Compare(unordered), MultiplyAdd, SetIf(test), Select(test), ClassOf,
        Length, RecordOf, MirrorOf, IsSubtype, CurrentThread, Load(access), Store(access), Atomic(atomic), Fence(fence),
        AddressOf, Vector(op, shape), LoadVector(place, shape), StoreVector(place, shape), Box(class, boxed), Unbox(boxed),
        Publish, KeepAlive, SpinWait, Guard(test, reason), Poll(poll), Checkpoint, New(class), NewArray(class, kind),
        NewMultiArray(class), Exception(fault), Lock, Unlock, FindMethod, Call(method), Routine(routine), Remainder,
        Jump, Branch(test), Switch(table), Catch, Return, Throw, Deoptimize(reason)
    }
    Symbol { ClassId(class), Class(class), Method(method), Selector(selector) }
    Place { Field { key, offset, is_fixed }, Element, Raw, Indexed(offset), InObject(offset), InRecord(offset), InThread(offset) }
    Order { Plain, OneWay, Volatile }
    Atomic { CompareAndSwap, Add, Swap }
    Poll { Entry, Loop { may_hoist_guards } }
    Fault { NullPointer, ArrayIndex, DivideByZero, ClassCast, ArrayStore }
    Reason { Unresolved, Uninitialized, Unreached, Class, Fault(fault), Intrinsic, Hoisted, Handler, Diverted }
    Fence { Acquire, Release, StoreStore, Full }
    BinaryOp {
        Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Ushr, RotateLeft, RotateRight, Min, Max, MulHigh, UnsignedMulHigh
    }
    UnaryOp { Negate, Abs, Sqrt, Floor, Ceil, Rint, LeadingZeros, TrailingZeros, BitCount, ReverseBytes }
    VectorOp {
        Broadcast, Zero, Indices, Binary(op), Shift(op), ShiftBy(op, count), Unary(op), MultiplyAdd, Compare(condition),
        Blend, Convert(kind), Permute, Slice(start), First, MaskBits
    }
    Condition { Eq, Ne, Lt, Ge, Gt, Le, Below, AboveOrEqual, Above, BelowOrEqual, NoBits, AnyBits }
}

const KINDS: [Kind; 9] = {
    use Kind::*;
    [Boolean, Byte, Char, Short, Int, Long, Float, Double, Reference]
};

impl Parse for Kind {
    fn parse(words: &mut Words) -> Option<Self> {
        words.convert(|word| KINDS.into_iter().find(|kind| word == kind.keyword() || word == format!("{kind:?}")))
    }
}

impl<T: Parse> Parse for Option<T> {
    fn parse(words: &mut Words) -> Option<Self> {
        if words.skip("Some") { Some(Some(words.read())) } else { words.skip("None").then_some(None) }
    }
}

impl Parse for Shape {
    fn parse(words: &mut Words) -> Option<Self> {
        Some(Shape { lanes: words.try_read()?, kind: words.read() })
    }
}

impl Parse for Boxed {
    fn parse(words: &mut Words) -> Option<Self> {
        Some(Boxed { shape: words.try_read()?, is_mask: words.skip("mask") })
    }
}

impl Parse for Routine {
    fn parse(words: &mut Words) -> Option<Self> {
        words.convert(|word| Routine::all().find(|routine| routine.name() == word))
    }
}

impl Parse for Test {
    fn parse(words: &mut Words) -> Option<Self> {
        let condition = words.try_read()?;
        let if_unordered = if words.skip("or") { Some(true) } else { words.skip("not").then_some(false) };
        assert!(if_unordered.is_none() || words.skip("NaN"));
        Some(Test { condition, if_unordered })
    }
}

impl Parse for Access {
    fn parse(words: &mut Words) -> Option<Self> {
        let (order, kind, is_fixed) = (words.try_read().unwrap_or(Order::Plain), words.read(), words.skip("fixed"));
        let field = words.try_read().map(|key| Place::Field { key, offset: words.read(), is_fixed });
        Some(Access { place: field.unwrap_or_else(|| words.read()), kind, order })
    }
}

#[derive(Default)]
struct Parser {
    function: Function,
    /// The emitter makes each constant once, and relies on that.
    constants: HashMap<(Op, Kind), Value>,
}

pub fn parse(text: &str) -> Function {
    let lines = || text.lines().map(Words::of).filter(|words| !words.0.is_empty());
    let mut parser = Parser::default();
    // A value that is named, but that no line defines, is the identity of a virtual object.
    let named = lines().flat_map(|words| words.0).filter_map(|word| word.strip_prefix('v')?.parse::<u32>().ok());
    for _ in 0..=named.max().unwrap_or(0) {
        parser.function.create(Block::ENTRY, Op::Virtual, Some(Kind::Reference), &[], None);
    }
    for mut words in lines() {
        match words.try_read() {
            Some(block) => parser.heading(block, &mut words),
            None => parser.instruction(&mut words),
        }
        assert!(words.0.is_empty(), "unexpected {:?}", words.0);
    }
    parser.function
}

impl Parser {
    fn heading(&mut self, block: Block, words: &mut Words) {
        let predecessors: Vec<Block> = std::iter::from_fn(|| words.skip("<-").then(|| words.read())).collect();
        let earlier: Vec<_> = predecessors.iter().copied().filter(|&predecessor| predecessor < block).collect();
        assert_eq!(self.function.add_block(&earlier, words.try_read().unwrap_or(1.0)), block, "blocks count up from 0");
        self.function[block].predecessors = predecessors.into();
    }

    fn instruction(&mut self, words: &mut Words) {
        let block = self.function.block_ids().next_back().expect("a heading comes first");
        let result: Option<(Value, Kind)> = words.try_read().map(|value| (value, words.read()));
        let mut op = words.read();
        let operands: Operands = std::iter::from_fn(|| self.operand(words)).collect();
        if let Op::Switch(table) = &mut op {
            assert!(words.skip("["));
            *table = self.function.switches.len() as u32;
            self.function
                .switches
                .push(std::iter::from_fn(|| (!words.skip("]")).then(|| (words.read(), words.read()))).collect());
        }
        self.function[block].successors.extend(std::iter::from_fn(|| words.skip("->").then(|| words.read())));
        let state = self.state(words);
        let mut value = self.function.create(block, op, result.map(|result| result.1), &operands, state);
        if let Some((named, _)) = result {
            self.function.instructions.swap_remove(named.index());
            value = named;
        }
        self.function[block].body.push(value);
    }

    fn operand(&mut self, words: &mut Words) -> Option<Value> {
        let (op, kind) = if let Some(kind) = words.try_read() {
            (Op::Const(words.read()), kind)
        } else if let Some(object) = words.try_read() {
            (Op::Object(object), Kind::Reference)
        } else if let Some(symbol) = words.try_read() {
            (Op::Symbol(symbol), if let Symbol::ClassId(_) = symbol { Kind::Int } else { Kind::Long })
        } else {
            return words.try_read();
        };
        Some(
            *self
                .constants
                .entry((op, kind))
                .or_insert_with(|| self.function.create(Block::ENTRY, op, Some(kind), &[], None)),
        )
    }

    fn state(&mut self, words: &mut Words) -> Option<StateId> {
        words.skip("[").then_some(())?;
        let scope = match words.try_read() {
            Some(method) => Scope::Frame { method, bci: words.read() },
            None => {
                Scope::Object { identity: words.read(), class: words.read(), length: words.read(), locks: words.read() }
            }
        };
        let mut entries = Vec::new();
        while !words.skip("]") {
            let (letter, position) = words.next().split_at(1);
            let kind =
                KINDS.into_iter().find(|kind| letter.as_bytes() == [kind.letter()]).expect("the letter of a kind");
            entries.push(Entry {
                position: position.parse().unwrap(),
                kind,
                value: self.operand(words).expect("a value"),
            });
        }
        let parent = self.state(words);
        Some(self.function.add_state(scope, parent, entries))
    }
}
