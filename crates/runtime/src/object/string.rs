//! `java.lang.String`: making, reading and interning.

use std::borrow::Cow;
use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};
use parking_lot::Mutex;
use vibe_classfile::mutf8;
use vibe_contract::object::RefSlot;
use vibe_heap::{Heap, Scope};

use crate::{Handle, Raw, Thread, Throws, jdk};

/// A string's characters as the JDK keeps them: Latin-1 whenever they fit, else UTF-16 in native order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Text<'a> {
    pub bytes: &'a [u8],
    pub is_latin1: bool,
}

/// Whether modified UTF-8 has these Latin-1 characters as they are. With no early exit, the loop is vectorised.
#[inline]
fn is_one_byte_each(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |high, byte| high | byte | byte.wrapping_sub(1)) < 0x80
}

impl<'a> Text<'a> {
    #[inline]
    pub fn of(t: &'a Thread, string: Raw<'a>) -> Self {
        let bytes = jdk::String::value.raw(t, string).map_or(&[][..], Raw::bytes);
        Text { bytes, is_latin1: string.read::<i8>(jdk::String::coder.offset(t.vm())) == 0 }
    }

    /// The number of UTF-16 units.
    pub fn length(self) -> usize {
        self.bytes.len() >> usize::from(!self.is_latin1)
    }

    pub fn units(self) -> impl ExactSizeIterator<Item = u16> + Clone + 'a {
        self.bytes.chunks_exact(if self.is_latin1 { 1 } else { 2 }).map(|unit| match *unit {
            [a, b] => u16::from_ne_bytes([a, b]),
            _ => unit[0].into(),
        })
    }

    pub fn slice(self, units: std::ops::Range<usize>) -> Self {
        let shift = usize::from(!self.is_latin1);
        Text { bytes: &self.bytes[units.start << shift..units.end << shift], ..self }
    }

    #[inline]
    pub fn to_mutf8(self) -> Cow<'a, [u8]> {
        if self.is_latin1 && is_one_byte_each(self.bytes) {
            return self.bytes.into();
        }
        mutf8::from_utf16(self.units()).into()
    }

    fn with_units<R>(units: impl Iterator<Item = u16> + Clone, body: impl FnOnce(Text) -> R) -> R {
        let is_latin1 = units.clone().all(|unit| unit < 0x100);
        let bytes: Vec<u8> =
            if is_latin1 { units.map(|unit| unit as u8).collect() } else { units.flat_map(u16::to_ne_bytes).collect() };
        body(Text { bytes: &bytes, is_latin1 })
    }

    fn with_mutf8<R>(bytes: &[u8], body: impl FnOnce(Text) -> R) -> R {
        if bytes.is_ascii() {
            body(Text { bytes, is_latin1: true })
        } else {
            Text::with_units(mutf8::to_utf16(bytes), body)
        }
    }
}

/// Reading a handle that is known to be a string.
impl Handle<'_> {
    pub fn text<'t>(self, t: &'t Thread) -> Text<'t> {
        Text::of(t, self.get(t))
    }

    pub fn to_mutf8(self, t: &Thread) -> Vec<u8> {
        self.text(t).to_mutf8().into_owned()
    }

    /// With replacement characters for lone surrogates.
    pub fn to_rust_string(self, t: &Thread) -> String {
        String::from_utf16_lossy(&self.text(t).units().collect::<Vec<_>>())
    }
}

impl<'s> Thread<'s> {
    fn new_string_from_text(&mut self, text: Text) -> Throws<Handle<'s>> {
        let class = jdk::String.load(self)?;
        let string = self.new_instance(class)?;
        self.scope(|t| t.new_byte_array(text.bytes).map(|value| jdk::String::value.set(t, string, value)))?;
        jdk::String::coder.set(self, string, (!text.is_latin1).into());
        Ok(string)
    }

    pub fn new_string(&mut self, text: &str) -> Throws<Handle<'s>> {
        self.new_string_from_mutf8(&mutf8::from_str(text))
    }

    pub fn new_string_from_mutf8(&mut self, bytes: &[u8]) -> Throws<Handle<'s>> {
        Text::with_mutf8(bytes, |text| self.new_string_from_text(text))
    }

    pub fn new_string_from_utf16(&mut self, units: &[u16]) -> Throws<Handle<'s>> {
        Text::with_units(units.iter().copied(), |text| self.new_string_from_text(text))
    }

    /// The interned string with these characters in modified UTF-8.
    pub fn intern_mutf8(&mut self, bytes: &[u8]) -> Throws<Handle<'s>> {
        Text::with_mutf8(bytes, |text| {
            let strings = &self.vm().strings;
            if let Some(found) = strings.tables.lock().find(self, strings.hasher.hash_one(text), text) {
                return Ok(found);
            }
            let string = self.new_string_from_text(text)?;
            Ok(self.intern(string))
        })
    }

    pub fn intern(&self, string: Handle) -> Handle<'s> {
        let (strings, text) = (&self.vm().strings, string.text(self));
        let (hash, mut tables) = (strings.hasher.hash_one(text), strings.tables.lock());
        tables.find(self, hash, text).unwrap_or_else(|| {
            let entry = Interned { hash: hash as u32, string: RefSlot::new(string.get(self).to_ref()) };
            tables.young.insert_unique(entry.table_hash(), entry, Interned::table_hash);
            self.root(string.get(self))
        })
    }
}

/// The interned strings, held weakly.
#[derive(Default)]
pub struct Strings {
    hasher: DefaultHashBuilder,
    tables: Mutex<Tables>,
}

/// Two tables, so that a young collection need not visit all strings.
#[derive(Default)]
struct Tables {
    young: HashTable<Interned>,
    old: HashTable<Interned>,
}

struct Interned {
    hash: u32,
    string: RefSlot,
}

/// The table uses both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Interned {
    fn table_hash(&self) -> u64 {
        widen(self.hash)
    }
}

impl Tables {
    fn find<'s>(&self, t: &Thread<'s>, hash: u64, text: Text) -> Option<Handle<'s>> {
        let hash = hash as u32;
        let matches = |entry: &Interned| {
            entry.hash == hash && t.raw(entry.string.get()).is_some_and(|string| Text::of(t, string) == text)
        };
        let entry = self.old.find(widen(hash), matches).or_else(|| self.young.find(widen(hash), matches))?;
        t.root_ref(entry.string.get())
    }
}

impl Strings {
    pub(crate) fn for_each(&self, scope: Scope, visit: impl FnMut(&RefSlot)) {
        let Tables { young, old } = &*self.tables.lock();
        let old = matches!(scope, Scope::Full).then_some(old);
        young.iter().chain(old.into_iter().flatten()).map(|entry| &entry.string).for_each(visit);
    }

    /// Drops the strings that a collection found dead, and moves those that it promoted.
    pub(crate) fn sweep(&self, scope: Scope, heap: &Heap) {
        let Tables { young, old } = &mut *self.tables.lock();
        let is_live = |entry: &mut Interned| !entry.string.get().is_null();
        if matches!(scope, Scope::Full) {
            old.retain(is_live);
        }
        young.retain(is_live);
        for entry in young.extract_if(|entry| !heap.is_young(entry.string.get())) {
            old.insert_unique(entry.table_hash(), entry, Interned::table_hash);
        }
    }
}
