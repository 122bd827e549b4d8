//! Bytes of code, and the labels in them.

/// A position in the code, perhaps not yet known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u32);

impl Label {
    const SHORT: u32 = 1 << 31;

    pub(crate) fn shortened(self) -> Label {
        Label(self.0 | Self::SHORT)
    }

    pub(crate) fn is_short(self) -> bool {
        self.0 & Self::SHORT != 0
    }

    fn index(self) -> usize {
        (self.0 & !Self::SHORT) as usize
    }
}

/// A branch could not reach its label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfReach;

/// How the distance to a label is held in the bytes that end at a [`Use`].
#[derive(Clone, Copy)]
pub(crate) enum Field {
    /// x86-64: bytes from the end of the field.
    Byte,
    Word,
    /// AArch64: instructions from this one.
    Branch19,
    Branch26,
}

struct Use {
    end: u32,
    label: Label,
    field: Field,
}

const UNBOUND: u32 = u32::MAX;

#[derive(Default)]
pub struct Buffer {
    code: Vec<u8>,
    positions: Vec<u32>,
    uses: Vec<Use>,
    aliases: Vec<[Label; 2]>,
}

impl Buffer {
    /// With room for about this many bytes of code and their labels.
    pub fn with_capacity(bytes: usize) -> Buffer {
        Buffer {
            code: Vec::with_capacity(bytes),
            positions: Vec::with_capacity(bytes / 16),
            uses: Vec::with_capacity(bytes / 24),
            aliases: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn offset(&self) -> u32 {
        self.code.len() as u32
    }

    #[inline]
    pub(crate) fn label(&mut self) -> Label {
        self.positions.push(UNBOUND);
        Label(self.positions.len() as u32 - 1)
    }

    #[inline]
    pub(crate) fn bind(&mut self, label: Label) {
        self.positions[label.index()] = self.offset();
    }

    /// Has a label, in place of being bound, lead to one that is bound by the end.
    pub fn alias(&mut self, label: Label, target: Label) {
        self.aliases.push([label, target]);
    }

    /// Leaves room for code that is written once the rest is finished.
    pub fn skip(&mut self, bytes: usize) {
        self.code.resize(self.code.len() + bytes, 0);
    }

    #[inline]
    pub(crate) fn position(&self, label: Label) -> Option<u32> {
        Some(self.positions[label.index()]).filter(|&position| position != UNBOUND)
    }

    /// Has the zeroed field that was just emitted lead to `label`.
    #[inline]
    pub(crate) fn refer(&mut self, label: Label, field: Field) {
        self.uses.push(Use { end: self.offset(), label, field });
    }

    /// Appends the low `count` bytes. One wide store and a cut are faster than a store for each.
    #[inline]
    pub(crate) fn put(&mut self, bytes: u64, count: usize) {
        let end = self.code.len() + count;
        self.code.extend_from_slice(&bytes.to_le_bytes());
        self.code.truncate(end);
    }

    /// Flips bits in the last four bytes, which fills a field that was zero.
    #[inline]
    pub(crate) fn amend(&mut self, bits: u32) {
        flip_bits(&mut self.code, bits);
    }

    /// Called by `dynasm!`, as are the next three.
    #[inline]
    pub(crate) fn push_u32(&mut self, word: u32) {
        self.extend(&word.to_le_bytes());
    }

    #[inline]
    pub(crate) fn push_i32(&mut self, word: i32) {
        self.extend(&word.to_le_bytes());
    }

    #[inline]
    pub(crate) fn push_i8(&mut self, byte: i8) {
        self.extend(&byte.to_le_bytes());
    }

    #[inline]
    pub(crate) fn extend(&mut self, bytes: &[u8]) {
        self.code.extend_from_slice(bytes);
    }

    pub(crate) fn finish(mut self) -> Result<Vec<u8>, OutOfReach> {
        for &[label, target] in self.aliases.iter().rev().chain(&self.aliases) {
            self.positions[label.index()] = self.positions[target.index()];
        }
        for &Use { end, label, field } in &self.uses {
            let distance = self.position(label).ok_or(OutOfReach)?.wrapping_sub(end) as i32;
            let code = &mut self.code[..end as usize];
            let instructions = |bits: u32| {
                let count = (distance + 4) >> 2;
                let fits = matches!(count >> (bits - 1), 0 | -1);
                fits.then_some(count as u32 & ((1 << bits) - 1)).ok_or(OutOfReach)
            };
            match field {
                Field::Byte => code[end as usize - 1] = i8::try_from(distance).map_err(|_| OutOfReach)? as u8,
                Field::Word => flip_bits(code, distance as u32),
                Field::Branch19 => flip_bits(code, instructions(19)? << 5),
                Field::Branch26 => flip_bits(code, instructions(26)?),
            }
        }
        Ok(self.code)
    }
}

#[inline]
fn flip_bits(code: &mut [u8], bits: u32) {
    if let Some(word) = code.last_chunk_mut() {
        *word = (u32::from_le_bytes(*word) ^ bits).to_le_bytes();
    }
}
