//! The reserved address space: three tables, then the heap.
//!
//! ```text
//! | constants | card table | class table | objects ...
//!                                        ^ heap base, a multiple of MAX_HEAP_BYTES
//! ```
//!
//! Compiled code reaches all of them from the pinned heap base. Thanks to its alignment, Rust finds
//! the base again from the address of any object.

use crate::object::{CLASS_ID_BITS, WORD_SHIFT};

/// What a 32-bit reference can reach.
pub const MAX_HEAP_BYTES: usize = 1 << (32 + WORD_SHIFT);

/// One pointer to a [`ClassRecord`](crate::class::ClassRecord) for each class id.
pub const CLASS_TABLE_OFFSET: isize = -(8 << CLASS_ID_BITS);

/// The write barrier: after storing a reference at `address`, store [`DIRTY_CARD`] in the card
/// table's byte number `(address - heap base) >> CARD_SHIFT`.
pub const CARD_TABLE_OFFSET: isize = CLASS_TABLE_OFFSET - (MAX_HEAP_BYTES >> CARD_SHIFT) as isize;
pub const CARD_SHIFT: u32 = 9;
pub const DIRTY_CARD: u8 = 1;

/// A [`RefSlot`](crate::object::RefSlot) for each object that optimised code names.
pub const CONSTANT_TABLE_OFFSET: isize = CARD_TABLE_OFFSET - 4 * MAX_CONSTANTS as isize;
pub const MAX_CONSTANTS: usize = 1 << 22;

/// The heap starts with this many bytes of zeros. Optimised code reads the class id and the array length of null
/// there, so that one test serves for null and for a wrong class or index.
pub const NULL_PAGE_BYTES: usize = 4096;

/// The base of the heap that holds `address`.
pub const fn base_of(address: usize) -> usize {
    address & !(MAX_HEAP_BYTES - 1)
}
