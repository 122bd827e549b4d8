//! Constants that are written into code after it has been assembled.

/// Where a constant goes. It is plain data, so that it can be stored with the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Hole {
    /// From the start of the code.
    pub offset: u32,
    /// The size of the constant: 4 or 8.
    pub bytes: u8,
    /// The size of the pieces that the constant is cut into: `bytes`, or 2 if each is in an AArch64 wide move.
    pub piece_bytes: u8,
}

impl Hole {
    /// Writes the low bytes of `value` over whatever was there.
    pub fn fill(self, code: &mut [u8], value: i64) {
        let (code, bytes) = (&mut code[self.offset as usize..], usize::from(self.bytes));
        if self.piece_bytes == self.bytes {
            return code[..bytes].copy_from_slice(&value.to_le_bytes()[..bytes]);
        }
        for (place, instruction) in code[..2 * bytes].as_chunks_mut().0.iter_mut().enumerate() {
            let half = u32::from((value >> (16 * place)) as u16);
            *instruction = (u32::from_le_bytes(*instruction) & !(0xffff << 5) | half << 5).to_le_bytes();
        }
    }
}
