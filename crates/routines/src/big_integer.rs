//! Products of `BigInteger`'s magnitudes, column by column in 64-bit words.

use smallvec::SmallVec;
use vibe_contract::object::Ref;
use vibe_macros::routine;

use crate::span::{Array, Span};

/// More products of `int`s than this are left to Java code, which has safepoints.
const MOST_PRODUCTS: usize = 1 << 24;

/// Least significant first, where a magnitude has the most significant `int` first.
type Words = SmallVec<[u64; 64]>;

#[inline(always)]
fn read_into(words: &mut Words, ints: Span<u32>) {
    let odd = ints.len() % 2;
    let pairs = ints.skip(odd).cast::<u64>();
    words.extend((0..pairs.len()).rev().map(|index| pairs.get(index).rotate_left(32)));
    if odd == 1 {
        words.push(ints.get(0).into());
    }
}

/// Drops what does not fit, which is zero.
#[inline(always)]
fn write_word(ints: Span<u32>, index: usize, word: u64) {
    match ints.len().saturating_sub(2 * index) {
        0 => {}
        1 => ints.set(0, word as u32),
        end => ints.write(end - 2, word.rotate_left(32)),
    }
}

#[derive(Default)]
struct Column {
    low: u128,
    high: u64,
}

impl Column {
    #[inline(always)]
    fn add(&mut self, value: u128) {
        let (low, carry) = self.low.overflowing_add(value);
        (self.low, self.high) = (low, self.high.wrapping_add(carry.into()));
    }

    #[inline(always)]
    fn add_product(&mut self, left: u64, right: u64) {
        self.add(u128::from(left) * u128::from(right));
    }

    /// Adds each `left[i] * right[column - i]`.
    #[inline(always)]
    fn add_products(&mut self, left: &[u64], right: &[u64], column: usize) {
        let first = (column + 1).saturating_sub(right.len()).min(left.len());
        for (&left, &right) in left[first..].iter().zip(right[..right.len().min(column + 1)].iter().rev()) {
            self.add_product(left, right);
        }
    }

    /// Likewise for a number by itself, where all but one product come twice.
    #[inline(always)]
    fn add_square(&mut self, words: &[u64], column: usize) {
        let mut half = Column::default();
        half.add_products(&words[..column.div_ceil(2).min(words.len())], words, column);
        self.add(half.low);
        self.add(half.low);
        self.high += 2 * half.high;
        if let Some(&middle) = words.get(column / 2).filter(|_| column.is_multiple_of(2)) {
            self.add_product(middle, middle);
        }
    }

    /// Gives the column's word, and keeps the carry.
    #[inline(always)]
    fn next(&mut self) -> u64 {
        let word = self.low as u64;
        *self = Column { low: self.low >> 64 | u128::from(self.high) << 64, high: 0 };
        word
    }
}

/// Without a right factor, the left is squared.
#[inline(always)]
fn product(left: Span<u32>, right: Option<Span<u32>>, result: Array<u32>) -> Option<Ref> {
    let right_length = right.unwrap_or(left).len();
    if !(1..=MOST_PRODUCTS).contains(&(left.len() * right_length)) {
        return None;
    }
    let target = result.range(0, (left.len() + right_length) as i32)?;
    let (mut left_words, mut right_words, mut sum) = (Words::new(), Words::new(), Column::default());
    read_into(&mut left_words, left);
    if let Some(right) = right {
        read_into(&mut right_words, right);
    }
    let (left_words, right_words) = (&left_words[..], &right_words[..]);
    for column in 0..target.len().div_ceil(2) {
        match right {
            Some(_) => sum.add_products(left_words, right_words, column),
            None => sum.add_square(left_words, column),
        }
        write_word(target, column, sum.next());
    }
    Some(result.to_ref())
}

#[routine(vectors, any)]
pub fn multiply(x: Array<u32>, x_length: i32, y: Array<u32>, y_length: i32, result: Array<u32>) -> Option<Ref> {
    product(x.range(0, x_length)?, Some(y.range(0, y_length)?), result)
}

#[routine(vectors, any)]
pub fn square(x: Array<u32>, length: i32, result: Array<u32>, result_length: i32) -> Option<Ref> {
    product(x.range(0, length).filter(|_| result_length == length.wrapping_mul(2))?, None, result)
}

/// `left * right / R mod modulus`, for factors below the modulus. `inverse` is `-1 / modulus` in 64 bits.
#[inline(always)]
fn montgomery(
    (left, right): (Array<u32>, Option<Array<u32>>),
    (modulus, length, inverse): (Array<u32>, i32, u64),
    result: Array<u32>,
) -> Option<Ref> {
    let target = result.range(0, length).filter(|target| length % 2 == 0 && target.len().pow(2) <= MOST_PRODUCTS)?;
    let (mut left_words, mut right_words, mut modulus_words) = (Words::new(), Words::new(), Words::new());
    read_into(&mut left_words, left.range(0, length)?);
    read_into(&mut modulus_words, modulus.range(0, length)?);
    if let Some(right) = right {
        read_into(&mut right_words, right.range(0, length)?);
    }
    let (left_words, right_words, modulus) = (&left_words[..], &right_words[..], &modulus_words[..]);
    // First the multiple of the modulus that clears the low half. The high half then takes the place of spent words.
    let (mut words, mut sum, count) = (Words::from_elem(0, modulus.len()), Column::default(), modulus.len());
    let words = &mut words[..];
    for column in 0..2 * count {
        match right {
            Some(_) => sum.add_products(left_words, right_words, column),
            None => sum.add_square(left_words, column),
        }
        sum.add_products(&words[..column.min(count)], modulus, column);
        if column < count {
            words[column] = (sum.low as u64).wrapping_mul(inverse);
            sum.add_product(words[column], modulus[0]);
            sum.next();
        } else {
            words[column - count] = sum.next();
        }
    }
    let is_reduced = sum.low == 0 && words.iter().rev().lt(modulus.iter().rev());
    let (mask, mut borrow) = (if is_reduced { 0 } else { u64::MAX }, false);
    for (index, (word, subtracted)) in words.iter().zip(modulus).enumerate() {
        let difference;
        (difference, borrow) = word.borrowing_sub(subtracted & mask, borrow);
        write_word(target, index, difference);
    }
    Some(result.to_ref())
}

#[routine(vectors, any)]
pub fn montgomery_multiply(
    left: Array<u32>,
    right: Array<u32>,
    modulus: Array<u32>,
    length: i32,
    inverse: u64,
    result: Array<u32>,
) -> Option<Ref> {
    montgomery((left, Some(right)), (modulus, length, inverse), result)
}

#[routine(vectors, any)]
pub fn montgomery_square(
    x: Array<u32>,
    modulus: Array<u32>,
    length: i32,
    inverse: u64,
    result: Array<u32>,
) -> Option<Ref> {
    montgomery((x, None), (modulus, length, inverse), result)
}
