//! The one loop that finds the first byte for which a test holds.

use crate::cpu::{Narrow, Vector};
use crate::span::{Plain, Span};

/// Ranges of equal length, which are read side by side.
#[derive(Clone, Copy)]
pub struct Streams<const N: usize> {
    /// The `length` bytes from each can be read, and the 16 before its end.
    starts: [*const u8; N],
    length: usize,
}

pub trait Test<const N: usize>: Copy {
    /// Sets the sign of each byte where the test holds.
    fn apply<V: Vector>(self, vectors: [V; N]) -> V;
}

impl<const N: usize> Streams<N> {
    /// The first `count` elements of each.
    #[inline(always)]
    pub fn new<T: Plain>(spans: [Span<T>; N], count: usize) -> Self {
        let mut starts = [std::ptr::null(); N];
        for index in 0..N {
            starts[index] = spans[index].take(count).as_ptr().cast();
        }
        Streams { starts, length: count * size_of::<T>() }
    }

    /// `None` if they are too short.
    ///
    /// # Safety
    /// The bytes can be read.
    #[inline(always)]
    pub unsafe fn in_memory(starts: [*const u8; N], length: usize) -> Option<Self> {
        (length >= size_of::<Narrow>()).then_some(Streams { starts, length })
    }

    /// # Safety
    /// `end` is within the length, and unless it is the length and `V` is narrow, a whole vector comes before it.
    #[inline(always)]
    unsafe fn test_before<V: Vector>(self, end: usize, test: impl Test<N>) -> V {
        let mut vectors = [V::splat(0, 1); N];
        for (vector, start) in vectors.iter_mut().zip(self.starts) {
            // SAFETY: the caller's promise.
            *vector = unsafe { start.add(end).cast::<V>().sub(1).read_unaligned() };
        }
        test.apply(vectors)
    }

    /// The offset of the first byte that passes. Up to 16 bytes take no loop, and up to 32 no wide vector.
    #[inline(always)]
    pub fn find<V: Vector>(self, test: impl Test<N>) -> Option<usize> {
        const NARROW: usize = size_of::<Narrow>();
        let (width, length) = (size_of::<V>(), self.length);
        let first =
            |mask: u64, from: usize| (mask != 0).then(|| from + (mask.trailing_zeros() / V::MASK_BITS) as usize);
        // SAFETY: each end is compared with the length and the width first.
        unsafe {
            if length <= NARROW {
                let foreign_bits = (NARROW - length) as u32 * V::MASK_BITS;
                return first(self.test_before::<Narrow>(length, test).mask().unbounded_shr(foreign_bits), 0);
            }
            if let Some(found) = first(self.test_before::<Narrow>(NARROW, test).mask(), 0) {
                return Some(found);
            }
            if length <= 2 * NARROW {
                return first(self.test_before::<Narrow>(length, test).mask(), length - NARROW);
            }
            let mut done = NARROW;
            while done + 4 * width <= length {
                let mut any = self.test_before::<V>(done + width, test);
                for count in 2..=4 {
                    any = any.or(self.test_before::<V>(done + count * width, test));
                }
                if any.mask() != 0 {
                    break;
                }
                done += 4 * width;
            }
            while done + width < length {
                if let Some(found) = first(self.test_before::<V>(done + width, test).mask(), done) {
                    return Some(found);
                }
                done += width;
            }
            first(self.test_before::<V>(length, test).mask(), length - width)
        }
    }
}
