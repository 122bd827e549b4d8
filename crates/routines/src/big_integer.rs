//! Products of `BigInteger`'s magnitudes, column by column in 64-bit words.

use vibe_contract::object::Ref;
use vibe_macros::routine;

use crate::span::{Array, Span};

/// More products of `int`s than this are left to Java code, which has safepoints.
const MOST_PRODUCTS: usize = 1 << 24;

/// Lends at least so many words. Clearing them costs little beside the products.
#[inline(always)]
fn with_scratch<R>(count: usize, body: impl FnOnce(&mut [u64]) -> R) -> R {
    let (mut few, mut many, mut most);
    body(if count <= 16 {
        few = [0; 16];
        &mut few
    } else if count <= 128 {
        many = [0; 128];
        &mut many
    } else {
        most = vec![0; count];
        &mut most
    })
}

/// Reads a magnitude, which has its most significant `int` first, into words that have it last.
#[inline(always)]
fn read<'w>(scratch: &mut &'w mut [u64], ints: Span<u32>) -> &'w [u64] {
    let words = scratch.split_off_mut(..ints.len().div_ceil(2)).unwrap_or_default();
    for (index, word) in words.iter_mut().enumerate() {
        *word = match ints.len() - 2 * index {
            1 => ints.get(0).into(),
            end => ints.read::<u64>(end - 2).rotate_left(32),
        };
    }
    words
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

    /// Without a right factor, the left is squared.
    #[inline(always)]
    fn add_factors(&mut self, left: &[u64], right: Option<&[u64]>, column: usize) {
        match right {
            Some(right) => self.add_products(left, right, column),
            None => self.add_square(left, column),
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

#[inline(always)]
fn product(left: Span<u32>, right: Option<Span<u32>>, result: Array<u32>) -> Option<Ref> {
    let right_length = right.unwrap_or(left).len();
    if !(1..=MOST_PRODUCTS).contains(&(left.len() * right_length)) {
        return None;
    }
    let target = result.range(0, (left.len() + right_length) as i32)?;
    with_scratch(
        target.len() / 2 + 1,
        #[inline(always)]
        |mut scratch| {
            let (left, mut sum) = (read(&mut scratch, left), Column::default());
            let right = right.map(|right| read(&mut scratch, right));
            for column in 0..target.len().div_ceil(2) {
                sum.add_factors(left, right, column);
                write_word(target, column, sum.next());
            }
        },
    );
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
    let (left, modulus) = (left.range(0, length)?, modulus.range(0, length)?);
    let right = if let Some(right) = right { Some(right.range(0, length)?) } else { None };
    with_scratch(
        2 * target.len(),
        #[inline(always)]
        |mut scratch| {
            let (left, modulus) = (read(&mut scratch, left), read(&mut scratch, modulus));
            let right = right.map(|right| read(&mut scratch, right));
            reduce_product((left, right), (modulus, inverse), &mut scratch[..modulus.len()], target);
        },
    );
    Some(result.to_ref())
}

#[inline(always)]
fn reduce_product(
    (left, right): (&[u64], Option<&[u64]>),
    (modulus, inverse): (&[u64], u64),
    words: &mut [u64],
    target: Span<u32>,
) {
    // First the multiple of the modulus that clears the low half. The high half then takes the place of spent words.
    let (mut sum, count) = (Column::default(), modulus.len());
    for column in 0..2 * count {
        sum.add_factors(left, right, column);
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
