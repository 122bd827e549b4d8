//! The parts of C's binary interface that stable Rust lacks: variable arguments, and symbols with a version.
//!
//! `forward_variadic!(NAMED, target)` is the body of a naked function that takes `NAMED` integer arguments and
//! then `...`. It passes them on to `target`, with a [`VaList`] in place of the dots. A [`Reader`] reads one.

#[cfg(all(target_arch = "aarch64", target_os = "linux"))]
mod aapcs;
#[cfg(any(target_os = "macos", test))]
mod apple;
mod symbols;
#[cfg(target_arch = "x86_64")]
mod system_v;

#[cfg(all(target_arch = "aarch64", target_os = "linux"))]
pub use {crate::forward_aapcs as forward_variadic, aapcs::Reader};
#[cfg(target_os = "macos")]
pub use {crate::forward_apple as forward_variadic, apple::Reader};
#[cfg(target_arch = "x86_64")]
pub use {crate::forward_system_v as forward_variadic, system_v::Reader};

/// A `va_list` parameter. It is one pointer in every convention, but they differ in what is there.
pub type VaList = *mut std::ffi::c_void;

/// Arguments on the stack, where each that C can pass to `...` takes eight bytes.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Slots(*const u64);

impl Slots {
    #[inline]
    fn advance(&mut self) -> *const u64 {
        let slot = self.0;
        self.0 = slot.wrapping_add(1);
        slot
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads `count` pairs of an `int` and a `double` as the digits of one number.
    unsafe extern "C" fn digits(count: usize, list: VaList) -> f64 {
        // SAFETY: the test passes that many.
        unsafe {
            let mut reader = Reader::new(list);
            (0..count).fold(0.0, |number, _| {
                let tens = f64::from(*reader.advance(false) as i32);
                number * 100.0 + tens * 10.0 + f64::from_bits(*reader.advance(true))
            })
        }
    }

    #[unsafe(naked)]
    unsafe extern "C" fn variadic_digits() {
        forward_variadic!(1, digits)
    }

    #[test]
    fn arguments_come_from_both_kinds_of_register_and_then_the_stack() {
        type Variadic = unsafe extern "C" fn(usize, ...) -> f64;
        // SAFETY: that is the function's type.
        let number = unsafe {
            let call = std::mem::transmute::<unsafe extern "C" fn(), Variadic>(variadic_digits);
            call(10, 0, 0.0, 0, 0.0, 0, 1.0, 2, 3.0, 4, 5.0, 6, 7.0, 8, 9.0, 1, 2.0, 3, 4.0, 5, 6.0)
        };
        assert_eq!(number, 123_456_789_123_456.0);
    }
}
