//! A safepoint's phase and trap in one word, and a site in two.

use vibe_classfile::Kind;
use vibe_contract::site::{ArrayType, DirectCall, LinkedCall, PlacedSite, Site};
use vibe_contract::trap::{Register, Trap};

use super::Phase;

/// ```text
/// | operand: 16 | second register: 4 | first register: 4 | phase: 2 | tag: 6 |
/// ```
///
/// The operand may be a site's word: each takes more than a byte of bytecode, so 16 bits do.
#[derive(Clone, Copy)]
pub struct Request(pub u32);

/// Numbers the cases of [`Request`].
macro_rules! tags {
    ($($tag:ident)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        enum Tag { $($tag),* }
        const TAGS: &[Tag] = &[$(Tag::$tag),*];
    };
}

tags! {
    Call Poll StackOverflow NullPointer ArrayIndex DivideByZero AbstractMethod InvalidCode Throw Rethrow Resolve
    Dispatch Select InstanceOf CheckCast CheckStore New NewPrimitives NewReferences Large MonitorEnter MonitorExit
    RegisterFinalizer LinkNative MemoryFault Hot
}

impl Request {
    /// `keep` stores a trap that does not fit, and gives its index.
    #[inline]
    pub fn new(phase: Phase, trap: Option<Trap>, keep: impl FnOnce(Trap) -> usize) -> Request {
        const NONE: Register = Register(0);
        let bare = |tag| (tag, NONE, NONE, 0);
        let (tag, first, second, operand) = match trap {
            None => bare(Tag::Call),
            Some(Trap::Poll) => bare(Tag::Poll),
            Some(Trap::Hot) => bare(Tag::Hot),
            Some(Trap::StackOverflow) => bare(Tag::StackOverflow),
            Some(Trap::NullPointer) => bare(Tag::NullPointer),
            Some(Trap::ArrayIndex { array, index }) => (Tag::ArrayIndex, array, index, 0),
            Some(Trap::DivideByZero) => bare(Tag::DivideByZero),
            Some(Trap::MemoryFault) => bare(Tag::MemoryFault),
            Some(Trap::AbstractMethod) => bare(Tag::AbstractMethod),
            Some(Trap::InvalidCode) => bare(Tag::InvalidCode),
            Some(Trap::Throw { exception }) => (Tag::Throw, exception, NONE, 0),
            Some(Trap::Rethrow) => bare(Tag::Rethrow),
            Some(Trap::Resolve { site, result }) => (Tag::Resolve, NONE, result, site.word),
            Some(Trap::Dispatch { site, receiver, result }) => (Tag::Dispatch, receiver, result, site.word),
            Some(Trap::Select { selector, receiver, result }) => (Tag::Select, receiver, result, selector.0.into()),
            Some(Trap::InstanceOf { site, object, result }) => (Tag::InstanceOf, object, result, site.word),
            Some(Trap::CheckCast { site, object }) => (Tag::CheckCast, object, NONE, site.word),
            Some(Trap::CheckStore { array, value }) => (Tag::CheckStore, array, value, 0),
            Some(Trap::New { site, result }) => (Tag::New, NONE, result, site.word),
            Some(Trap::NewArray { array, length, result }) => match array {
                ArrayType::Primitive(kind) => (Tag::NewPrimitives, length, result, kind as u32),
                ArrayType::References(site) => (Tag::NewReferences, length, result, site.word),
            },
            Some(trap @ Trap::NewMultiArray { .. }) => (Tag::Large, NONE, NONE, keep(trap) as u32),
            Some(Trap::MonitorEnter { object }) => (Tag::MonitorEnter, object, NONE, 0),
            Some(Trap::MonitorExit { object }) => (Tag::MonitorExit, object, NONE, 0),
            Some(Trap::RegisterFinalizer { object }) => (Tag::RegisterFinalizer, object, NONE, 0),
            Some(Trap::LinkNative { result }) => (Tag::LinkNative, NONE, result, 0),
        };
        Request(operand << 16 | u32::from(second.0) << 12 | u32::from(first.0) << 8 | (phase as u32) << 6 | tag as u32)
    }

    pub fn phase(self) -> Phase {
        [Phase::Entry, Phase::Body, Phase::Exit][self.0 as usize >> 6 & 3]
    }

    /// Whether the code traps before it has stored anything in its slots.
    pub fn precedes_frame(self) -> bool {
        matches!(self.tag(), Tag::StackOverflow | Tag::AbstractMethod | Tag::InvalidCode)
    }

    pub fn trap(self, site: impl Fn(u32) -> PlacedSite, large: impl Fn(usize) -> Trap) -> Option<Trap> {
        let (first, second) = (Register(self.0.to_le_bytes()[1] & 15), Register(self.0.to_le_bytes()[1] >> 4));
        let operand = self.0 >> 16;
        let new_array = |array| Trap::NewArray { array, length: first, result: second };
        Some(match self.tag() {
            Tag::Call => return None,
            Tag::Poll => Trap::Poll,
            Tag::Hot => Trap::Hot,
            Tag::StackOverflow => Trap::StackOverflow,
            Tag::NullPointer => Trap::NullPointer,
            Tag::ArrayIndex => Trap::ArrayIndex { array: first, index: second },
            Tag::DivideByZero => Trap::DivideByZero,
            Tag::MemoryFault => Trap::MemoryFault,
            Tag::AbstractMethod => Trap::AbstractMethod,
            Tag::InvalidCode => Trap::InvalidCode,
            Tag::Throw => Trap::Throw { exception: first },
            Tag::Rethrow => Trap::Rethrow,
            Tag::Resolve => Trap::Resolve { site: site(operand), result: second },
            Tag::Dispatch => Trap::Dispatch { site: site(operand), receiver: first, result: second },
            Tag::Select => Trap::Select { selector: Register(operand as u8), receiver: first, result: second },
            Tag::InstanceOf => Trap::InstanceOf { site: site(operand), object: first, result: second },
            Tag::CheckCast => Trap::CheckCast { site: site(operand), object: first },
            Tag::CheckStore => Trap::CheckStore { array: first, value: second },
            Tag::New => Trap::New { site: site(operand), result: second },
            Tag::NewPrimitives => new_array(ArrayType::Primitive(Kind::PRIMITIVES[operand as usize])),
            Tag::NewReferences => new_array(ArrayType::References(site(operand))),
            Tag::Large => large(operand as usize),
            Tag::MonitorEnter => Trap::MonitorEnter { object: first },
            Tag::MonitorExit => Trap::MonitorExit { object: first },
            Tag::RegisterFinalizer => Trap::RegisterFinalizer { object: first },
            Tag::LinkNative => Trap::LinkNative { result: second },
        })
    }

    fn tag(self) -> Tag {
        TAGS[self.0 as usize & 63]
    }
}

pub fn pack_large(trap: Trap) -> [u32; 2] {
    let Trap::NewMultiArray { index, dimensions, lengths, result } = trap else { unreachable!("{trap:?} is small") };
    [u32::from(index) << 16 | u32::from(dimensions) << 8 | u32::from(result.0), lengths as u32]
}

pub fn unpack_large([first, lengths]: [u32; 2]) -> Trap {
    Trap::NewMultiArray {
        index: (first >> 16) as u16,
        dimensions: (first >> 8) as u8,
        lengths: lengths as i32,
        result: Register(first as u8),
    }
}

/// ```text
/// | index: 16 | sort: 8 | variant: 8 |    | word: 16 | bci: 16 |
/// ```
pub fn pack_site(PlacedSite { site, word }: PlacedSite) -> [u32; 2] {
    let linked = |sort, call| match call {
        LinkedCall::Dynamic { index, bci } => (sort, index, 1, bci),
        LinkedCall::Polymorphic { index } => (sort, index, 0, 0),
    };
    let (sort, index, variant, bci) = match site {
        Site::Field { index, is_static, is_write, flag_volatile } => {
            (0, index, u8::from(is_static) | u8::from(is_write) << 1 | u8::from(flag_volatile) << 2, 0)
        }
        Site::Constant { index } => (1, index, 0, 0),
        Site::Direct { index, kind } => (2, index, kind as u8, 0),
        Site::Dispatch { index, is_special } => (3, index, is_special.into(), 0),
        Site::Invoker(call) => linked(4, call),
        Site::Appendix(call) => linked(5, call),
        Site::Instance { index } => (6, index, 0, 0),
        Site::ArrayOf { index } => (7, index, 0, 0),
        Site::Type { index } => (8, index, 0, 0),
    };
    [u32::from(index) << 16 | sort << 8 | u32::from(variant), word << 16 | u32::from(bci)]
}

pub fn word_of_site(second: u32) -> u32 {
    second >> 16
}

#[inline]
pub fn unpack_site([first, second]: [u32; 2]) -> PlacedSite {
    let (index, has) = ((first >> 16) as u16, |bit: u32| first >> bit & 1 != 0);
    let linked =
        if has(0) { LinkedCall::Dynamic { index, bci: second as u16 } } else { LinkedCall::Polymorphic { index } };
    let site = match (first >> 8) as u8 {
        0 => Site::Field { index, is_static: has(0), is_write: has(1), flag_volatile: has(2) },
        1 => Site::Constant { index },
        2 => Site::Direct {
            index,
            kind: [DirectCall::Static, DirectCall::Special, DirectCall::Final][first as usize & 3],
        },
        3 => Site::Dispatch { index, is_special: has(0) },
        4 => Site::Invoker(linked),
        5 => Site::Appendix(linked),
        6 => Site::Instance { index },
        7 => Site::ArrayOf { index },
        _ => Site::Type { index },
    };
    PlacedSite { site, word: word_of_site(second) }
}
