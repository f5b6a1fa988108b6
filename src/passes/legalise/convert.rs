//! Conversions between number types.

use crate::ir::{F32, F64, I32, U32};

const SIGN: u32 = 1 << 31;
const EXPONENT: u32 = f32::INFINITY.to_bits();
const TWO_TO_31: f32 = SIGN as f32;
/// Adding this to a smaller whole number leaves that number in the low bits of the sum.
const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// How many more bits of mantissa an f32 has than an f16.
const EXTRA_DIGITS: u32 = f32::MANTISSA_DIGITS - half::f16::MANTISSA_DIGITS;
/// The ratio of an f32's range to an f16's, which is also the difference of their exponents' biases.
const EXTRA_RANGE: f32 = (1u128 << 112) as f32;
const SMALLEST_NORMAL_HALF: f32 = half::f16::MIN_POSITIVE.to_f32_const();
/// The first power of two that is too large for an f16.
const HALF_OVERFLOW: f32 = 65536.0;

pub fn unsigned_to_float(a: U32) -> F32 {
    // Only the sum rounds.
    (a >> 16).signed().to_f32() * 65536.0 + (a & 0xffff).signed().to_f32()
}

pub fn float_to_unsigned(a: F32) -> U32 {
    let a = a.max(0.0);
    // Where the first conversion overflows it gives the top bit, and the second gives the rest.
    let (small, rest) = (a.to_i32(), (a - TWO_TO_31).to_i32());
    a.lt(2.0 * TWO_TO_31).select((small | (rest & (small >> 31))).unsigned(), u32::MAX)
}

pub fn unsigned_to_double(a: U32) -> F64 {
    a.join((TWO_TO_52.to_bits() >> 32) as u32).bitcast::<f64>() - TWO_TO_52
}

pub fn signed_to_double(a: I32) -> F64 {
    unsigned_to_double(a.unsigned() ^ SIGN) - f64::from(SIGN)
}

/// The low 32 bits of a whole number whose magnitude is below 2⁵¹.
pub fn whole_to_word(whole: F64) -> U32 {
    (whole + 1.5 * TWO_TO_52).to_bits().low()
}

pub fn double_to_signed(a: F64) -> I32 {
    a.abs().lt(f64::from(SIGN)).select(whole_to_word(a.trunc()).signed(), i32::MIN)
}

pub fn half_to_float(a: U32) -> F32 {
    let magnitude = a & 0x7fff;
    let normal = ((magnitude << EXTRA_DIGITS) + (EXTRA_RANGE.to_bits() - 1f32.to_bits())).bitcast::<f32>();
    // This undoes the leading one that a denormal was just given, and is the greater for any other number.
    let denormal = normal + normal - SMALLEST_NORMAL_HALF;
    let special = magnitude.signed().gt(half::f16::MAX.to_bits() as i32).select(EXPONENT, 0);
    (denormal.min(normal).to_bits() | special | ((a << 16) & SIGN)).bitcast()
}

/// The power of two whose last digit is worth as much as that of the f16 nearest to `a`. Adding it rounds.
fn half_rounder(a: F32) -> F32 {
    let power = (a.to_bits() & EXPONENT).bitcast::<f32>().clamp(SMALLEST_NORMAL_HALF, HALF_OVERFLOW);
    power * (1 << EXTRA_DIGITS) as f32
}

pub fn round_to_half(a: F32) -> F32 {
    let rounder = half_rounder(a);
    let magnitude = (a.abs() + rounder - rounder) * EXTRA_RANGE * EXTRA_RANGE.recip();
    (magnitude.to_bits() | (a.to_bits() & SIGN)).bitcast()
}

pub fn float_to_half(a: F32) -> U32 {
    const SMALLEST_ROUNDER: f32 = SMALLEST_NORMAL_HALF * (1 << EXTRA_DIGITS) as f32;
    let rounder = half_rounder(a);
    // The leading one, and any carry from rounding, add to the exponent.
    let digits = (a.abs().min(HALF_OVERFLOW) + rounder).to_bits() - rounder.to_bits();
    let magnitude = ((rounder.to_bits() - SMALLEST_ROUNDER.to_bits()) >> EXTRA_DIGITS) + digits;
    a.eq(a).select(magnitude, u32::from(half::f16::NAN.to_bits())) | ((a.to_bits() & SIGN) >> 16)
}
