//! What the runtime must know of optimised code: for each call and trap its request, references and state.
//!
//! States and lists of references are sequences of variable-length numbers in one array of bytes.

use vibe_classfile::Kind;
use vibe_contract::trap::Register;
use vibe_masm::{Reg, RegSet};

use crate::ir::{Fault, Reason};
use crate::oracle::{ClassKey, MethodKey};

/// Why control has left the code. All but a call and a fault are traps, after which all registers are as they were
/// but for the one named as the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Request {
    /// An exception that a handler of the frame catches goes on at `landing_pad`, unless that is 0.
    Call {
        result: Option<Kind>,
        landing_pad: u32,
    },
    Deoptimize(Reason),
    Throw {
        exception: Register,
    },
    /// The access that ends here has faulted.
    MemoryFault,
    Poll {
        is_entry: bool,
    },
    New {
        class: ClassKey,
        result: Register,
    },
    NewArray {
        class: ClassKey,
        length: Register,
        result: Register,
    },
    NewMultiArray {
        class: ClassKey,
        lengths: Register,
        result: Register,
    },
    Exception {
        fault: Fault,
        operands: [Register; 2],
        result: Register,
    },
    Lock {
        object: Register,
    },
    /// Like the next, this is no safepoint, unless it fails and has a state.
    Unlock {
        object: Register,
    },
    /// The result has the address of the class's record beforehand.
    IsSubtype {
        class_id: Register,
        result: Register,
    },
    /// The result has the address of the selector beforehand.
    FindMethod {
        receiver: Register,
        result: Register,
    },
}

/// An offset into the bytes, or 0 for none.
pub type Link = u32;

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Point {
    pub return_offset: u32,
    pub request: Request,
    pub state: Link,
    /// The frame slots and the registers that hold references. Where the code cannot go on, the state tells instead.
    pub(crate) slots: Link,
    pub(crate) registers: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// By [`Reg::index`].
    Register(u8),
    /// An offset from the frame pointer.
    Frame(i32),
    /// The lowest bit of the byte at this offset from the frame pointer.
    Flag(i32),
    Bits(i64),
    /// An index into [`Compiled::objects`](crate::Compiled::objects).
    Constant(u32),
    /// The identity of an object that the same state describes.
    Virtual(u32),
}

/// As [`ir::Scope`](crate::ir::Scope).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Frame { method: MethodKey, bci: u16 },
    Object { identity: u32, class: ClassKey, length: u8, locks: u8 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub position: u16,
    pub kind: Kind,
    pub source: Source,
}

/// One link of a state.
#[derive(Clone, Copy)]
pub struct Description<'a> {
    pub scope: Scope,
    pub parent: Link,
    entries: Reader<'a>,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Metadata {
    /// By ascending offset.
    pub(crate) points: Box<[Point]>,
    pub(crate) bytes: Box<[u8]>,
}

const KINDS: [Kind; 9] = {
    use Kind::*;
    [Boolean, Byte, Char, Short, Int, Long, Float, Double, Reference]
};

pub(crate) struct Writer(pub Vec<u8>);

impl Writer {
    #[inline]
    pub fn unsigned(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    #[inline]
    pub fn signed(&mut self, number: i64) {
        self.unsigned((number << 1 ^ number >> 63) as u64);
    }

    pub fn offset(&mut self, offset: i32) {
        self.signed((offset / 8).into());
    }

    pub fn scope(&mut self, scope: Scope, parent: Link, entries: usize) {
        self.unsigned(parent.into());
        match scope {
            Scope::Frame { method, bci } => {
                [method.0 << 1, bci.into()].into_iter().for_each(|number| self.unsigned(number.into()))
            }
            Scope::Object { identity, class, length, locks } => {
                [class.0 << 1 | 1, identity, length.into(), locks.into()]
                    .into_iter()
                    .for_each(|number| self.unsigned(number.into()));
            }
        }
        self.unsigned(entries as u64);
    }

    #[inline]
    pub fn entry(&mut self, Entry { position, kind, source }: Entry) {
        let (tag, payload) = match source {
            Source::Register(index) => (0, index.into()),
            Source::Frame(offset) => (1, (offset / 8).into()),
            Source::Bits(bits) => (2, bits),
            Source::Constant(index) => (3, index.into()),
            Source::Flag(offset) => (5, offset.into()),
            Source::Virtual(identity) => (4, identity.into()),
        };
        self.unsigned(position.wrapping_add(1).into());
        self.0.push((kind as u8) << 3 | tag);
        self.signed(payload);
    }
}

#[derive(Clone, Copy)]
struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    #[inline]
    fn unsigned(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        while let Some(&byte) = self.0.split_off_first() {
            (number, shift) = (number | u64::from(byte & 0x7f) << shift, shift + 7);
            if byte < 0x80 {
                break;
            }
        }
        number
    }

    fn signed(&mut self) -> i64 {
        let number = self.unsigned();
        (number >> 1) as i64 ^ -((number & 1) as i64)
    }
}

impl<'a> Description<'a> {
    pub fn entries(&self) -> impl Iterator<Item = Entry> + use<'a> {
        let mut reader = self.entries;
        (0..reader.unsigned()).map(move |_| {
            let (position, tag, payload) =
                ((reader.unsigned() as u16).wrapping_sub(1), reader.unsigned(), reader.signed());
            let source = match tag & 7 {
                0 => Source::Register(payload as u8),
                1 => Source::Frame(payload as i32 * 8),
                2 => Source::Bits(payload),
                3 => Source::Constant(payload as u32),
                5 => Source::Flag(payload as i32),
                _ => Source::Virtual(payload as u32),
            };
            Entry { position, kind: KINDS[tag as usize >> 3], source }
        })
    }
}

impl Metadata {
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// Panics unless a call or trap returns there.
    pub fn point(&self, return_offset: u32) -> &Point {
        &self.points[self
            .points
            .binary_search_by_key(&return_offset, |point| point.return_offset)
            .expect("no safepoint at this offset")]
    }

    /// The return offset of the [`Request::MemoryFault`] for the instruction at `offset`, if it is part of such an access.
    pub fn fault_trap(&self, offset: u32) -> Option<u32> {
        let next = self.points.get(self.points.partition_point(|point| point.return_offset <= offset))?;
        (next.request == Request::MemoryFault).then_some(next.return_offset)
    }

    #[inline]
    pub fn describe(&self, link: Link) -> Option<Description<'_>> {
        let mut reader = Reader(&self.bytes[link as usize..]);
        (link != 0).then(|| {
            let [parent, key, number] = [(); 3].map(|()| reader.unsigned() as u32);
            let scope = match key & 1 {
                0 => Scope::Frame { method: MethodKey(key >> 1), bci: number as u16 },
                _ => Scope::Object {
                    class: ClassKey(key >> 1),
                    identity: number,
                    length: reader.unsigned() as u8,
                    locks: reader.unsigned() as u8,
                },
            };
            Description { scope, parent, entries: reader }
        })
    }

    /// The objects of a state, and then its frames from the innermost.
    #[inline]
    pub fn chain(&self, state: Link) -> impl Iterator<Item = Description<'_>> + Clone {
        std::iter::successors(self.describe(state), |inner| self.describe(inner.parent))
    }

    /// Visits once each register and slot that holds a reference.
    pub fn references(&self, point: &Point, mut visit: impl FnMut(Source)) {
        if point.request.is_final() {
            let references =
                self.chain(point.state).flat_map(|link| link.entries()).filter(|entry| entry.kind == Kind::Reference);
            let mut places: Vec<_> = references
                .map(|entry| entry.source)
                .filter(|source| matches!(source, Source::Register(_) | Source::Frame(_)))
                .collect();
            places.sort_unstable();
            places.dedup();
            return places.into_iter().for_each(visit);
        }
        RegSet::new(point.registers, 0)
            .iter()
            .for_each(|register: Reg| visit(Source::Register(register.index() as u8)));
        let mut reader = Reader(&self.bytes[point.slots as usize..]);
        (0..reader.unsigned()).for_each(|_| visit(Source::Frame(reader.signed() as i32 * 8)));
    }

    pub fn footprint(&self) -> usize {
        size_of_val(&*self.points) + self.bytes.len()
    }
}

impl Request {
    /// Whether the code never goes on.
    pub fn is_final(self) -> bool {
        matches!(self, Request::Deoptimize(_) | Request::Throw { .. } | Request::MemoryFault)
    }
}
