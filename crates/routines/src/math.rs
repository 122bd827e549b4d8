//! Those functions of the C library that are within `Math`'s error bounds, and faster than `StrictMath`.

use vibe_macros::routine;

/// Beyond this, glibc reduces an angle that is very near a multiple of π/2 with too few bits.
const LARGE_ANGLE: f64 = 1e8;

fn of_angle(angle: f64, quick: fn(f64) -> f64, exact: fn(f64) -> f64) -> f64 {
    if angle.abs() < LARGE_ANGLE { quick(angle) } else { exact(angle) }
}

#[routine]
pub fn sin(angle: f64) -> f64 {
    of_angle(angle, f64::sin, libm::sin)
}

#[routine]
pub fn cos(angle: f64) -> f64 {
    of_angle(angle, f64::cos, libm::cos)
}

#[routine]
pub fn tan(angle: f64) -> f64 {
    of_angle(angle, f64::tan, libm::tan)
}

#[routine]
pub fn exp(exponent: f64) -> f64 {
    exponent.exp()
}

#[routine]
pub fn log(value: f64) -> f64 {
    value.ln()
}

#[routine]
pub fn pow(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 {
        base * base
    } else if base.abs() == 1.0 && !exponent.is_finite() {
        // C says 1.
        f64::NAN
    } else {
        base.powf(exponent)
    }
}

#[routine(vectors, any)]
pub fn fma_double(left: f64, right: f64, addend: f64) -> f64 {
    left.mul_add(right, addend)
}

#[routine(vectors, any)]
pub fn fma_float(left: f32, right: f32, addend: f32) -> f32 {
    left.mul_add(right, addend)
}
