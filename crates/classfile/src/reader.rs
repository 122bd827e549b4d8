//! Big-endian reads from class file bytes.

/// The bytes ended before the structure did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Truncated;

/// A cursor that reports running out of bytes.
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        Reader { bytes, position }
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    #[inline]
    pub fn is_at_end(&self) -> bool {
        self.position >= self.bytes.len()
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Truncated> {
        let end = self.position.checked_add(length).ok_or(Truncated)?;
        let taken = self.bytes.get(self.position..end).ok_or(Truncated)?;
        self.position = end;
        Ok(taken)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Truncated> {
        self.take(N)?.try_into().map_err(|_| Truncated)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8, Truncated> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16, Truncated> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32, Truncated> {
        self.array().map(u32::from_be_bytes)
    }

    /// Reads one `attribute_info`: the index of its name, and its body.
    #[inline]
    pub(crate) fn attribute(&mut self) -> Result<(u16, &'a [u8]), Truncated> {
        let (name, length) = (self.u16()?, self.u32()?);
        Ok((name, self.take(length as usize)?))
    }

    /// Skips a count and that many attributes.
    #[inline]
    pub(crate) fn skip_attributes(&mut self) -> Result<(), Truncated> {
        (0..self.u16()?).try_for_each(|_| self.attribute().map(drop))
    }
}

#[inline]
pub(crate) fn u16_at(bytes: &[u8], position: usize) -> u16 {
    Reader::new(bytes, position).u16().unwrap_or(0)
}

#[inline]
pub(crate) fn u32_at(bytes: &[u8], position: usize) -> u32 {
    Reader::new(bytes, position).u32().unwrap_or(0)
}

#[inline]
pub(crate) fn tail(bytes: &[u8], position: usize) -> &[u8] {
    bytes.get(position..).unwrap_or_default()
}

/// The rows of a table that starts with a two-byte count, each of `N` two-byte columns.
#[inline]
pub(crate) fn rows<const N: usize>(table: &[u8]) -> impl ExactSizeIterator<Item = [u16; N]> + Clone {
    let count = usize::from(u16_at(table, 0));
    tail(table, 2).chunks_exact(2 * N).take(count).map(|row| std::array::from_fn(|column| u16_at(row, 2 * column)))
}
