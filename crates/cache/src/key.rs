//! Names that stand for their content.

use xxhash_rust::xxh3::xxh3_128_with_seed;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key(pub [u64; 2]);

impl Key {
    pub fn of(bytes: &[u8]) -> Key {
        Key::default().and(bytes)
    }

    /// Depends on all of this key and on the bytes.
    #[inline]
    pub fn and(self, bytes: &[u8]) -> Key {
        let hash = xxh3_128_with_seed(bytes, self.0[0]);
        Key([hash as u64 ^ self.0[1], (hash >> 64) as u64 ^ self.0[0]])
    }

    pub fn and_key(self, other: Key) -> Key {
        self.and(other.0.map(u64::to_le_bytes).as_flattened())
    }
}
