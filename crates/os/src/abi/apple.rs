//! Variable arguments on Apple Silicon: all are on the stack, and a `va_list` is the address of the next.

use std::ffi::c_void;

use super::Slots;

pub struct Reader(Slots);

impl Reader {
    /// # Safety
    /// The list is valid.
    #[inline]
    pub unsafe fn new(list: *const c_void) -> Reader {
        Reader(Slots(list.cast()))
    }

    /// Where the next argument is.
    #[inline]
    pub fn advance(&mut self, _is_floating: bool) -> *const u64 {
        self.0.advance()
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! forward_apple {
    ($named:tt, $target:path) => {
        std::arch::naked_asm!(concat!("mov x", $named, ", sp"), "b {}", sym $target)
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads an `int`, a `double` and a `long`.
    unsafe extern "C" fn sum(named: i64, list: *const c_void) -> f64 {
        // SAFETY: the tests pass those.
        unsafe {
            let mut reader = Reader::new(list);
            let (int, double, long) = (*reader.advance(false), *reader.advance(true), *reader.advance(false));
            named as f64 + f64::from(int as i32) + f64::from_bits(double) + long as f64
        }
    }

    /// The upper half of an `int`'s slot is not defined.
    const SLOTS: [u64; 3] = [0xdead_beef_0000_0014, 0.5f64.to_bits(), 1 << 40];
    const SUM: f64 = 21.5 + (1u64 << 40) as f64;

    #[test]
    fn the_list_is_the_address_of_the_first_slot() {
        // SAFETY: the slots are what it reads.
        assert_eq!(unsafe { sum(1, SLOTS.as_ptr().cast()) }, SUM);
    }

    /// Once the eight registers are full, any AArch64 system passes words as Apple passes variable arguments.
    #[test]
    #[cfg(target_arch = "aarch64")]
    fn the_dots_are_what_lies_on_the_stack() {
        #[unsafe(naked)]
        unsafe extern "C" fn variadic_sum() {
            forward_apple!(1, sum)
        }

        type Padded = unsafe extern "C" fn(i64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> f64;
        // SAFETY: the function reads its first register and three words of the stack.
        let result = unsafe {
            let call = std::mem::transmute::<unsafe extern "C" fn(), Padded>(variadic_sum);
            call(1, 0, 0, 0, 0, 0, 0, 0, SLOTS[0], SLOTS[1], SLOTS[2])
        };
        assert_eq!(result, SUM);
    }
}
