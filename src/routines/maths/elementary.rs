//! Trigonometric, exponential and hyperbolic functions of f32.
//!
//! Each reduces its argument to a short interval and evaluates a minimax polynomial there. The coefficients are fitted
//! to these intervals and rounded one at a time. The bounds to meet are in Vulkan's "Precision and Operation of SPIR-V
//! Instructions"; `docs/shaders.md` lists the errors as measured.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2, LOG2_E, PI};

use crate::ir::F32;

const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const SIGN: u32 = 1 << 31;
/// Adding this rounds a small number to a whole one, and leaves that in the low bits of the sum.
const ROUNDER: f32 = (3 << (FRACTION_BITS - 1)) as f32;
/// The greatest constant exponent that is worked out by multiplying.
const MAX_MULTIPLIED_POWER: f32 = 32.0;
/// Below this, the odd hyperbolic functions use their series, as their formulas lose digits to cancellation.
const SERIES_LIMIT: f32 = 0.25;

/// `sin(τt) / t` in powers of `t²`, for `|t| ≤ ½`. It gives exactly 1 at the peak, and never more.
const SINE: [f32; 6] = [6.2831845, -41.341496, 81.59749, -76.59053, 41.24344, -12.322898];
/// `cos(τt)` in powers of `t²`, for `|t| ≤ ½`. It gives exactly -1 at the trough, and never less.
const COSINE: [f32; 6] = [1.0, -19.73905, 64.93029, -85.28695, 58.85328, -21.16362];
/// `atan(x) / x` in powers of `x²`, for `|x| ≤ 1`.
const ARCTANGENT: [f32; 7] = [1.0, -0.3332849, 0.19897868, -0.13544554, 0.08484062, -0.037796356, 0.008106249];
/// `2^x`, for `|x| ≤ ½`.
#[expect(clippy::approx_constant, reason = "a fitted coefficient, close to ln 2 but not it")]
const EXP2: [f32; 6] = [1.0, 0.693147, 0.24022247, 0.055507112, 0.009671294, 0.0013269406];
/// `log2(1 + x) / x`, for `√½ ≤ 1 + x < √2`.
const LOG2: [f32; 8] = [1.4426949, -0.7213557, 0.4809323, -0.3601298, 0.28684276, -0.24979146, 0.23604293, -0.14554715];

/// Horner's rule, with the constant term first.
pub fn polynomial<'b>(x: F32<'b>, coefficients: &[f32]) -> F32<'b> {
    let terms = coefficients.iter().rev().map(|&coefficient| x.builder().splat(coefficient));
    terms.reduce(|sum, coefficient| sum.mul_add(x, coefficient)).expect("a polynomial has terms")
}

fn odd_polynomial<'b>(x: F32<'b>, coefficients: &[f32]) -> F32<'b> {
    polynomial(x * x, coefficients) * x
}

/// Gives a `magnitude` the sign of `x`.
fn with_sign_of<'b>(magnitude: F32<'b>, x: F32<'b>) -> F32<'b> {
    (magnitude.to_bits() | x.to_bits() & SIGN).bitcast()
}

/// An angle from -½ to ½ turn. The sine and cosine of one angle share this and its square.
fn reduced(turns: F32<'_>) -> F32<'_> {
    turns - turns.round_even()
}

/// The sine of an angle in turns.
pub fn sin(turns: F32<'_>) -> F32<'_> {
    odd_polynomial(reduced(turns), &SINE)
}

/// The cosine of an angle in turns.
pub fn cos(turns: F32<'_>) -> F32<'_> {
    let t = reduced(turns);
    polynomial(t * t, &COSINE)
}

/// The tangent of an angle in turns.
pub fn tan(turns: F32<'_>) -> F32<'_> {
    // The cosine as a sine keeps its relative accuracy near the poles.
    let t = reduced(turns);
    odd_polynomial(t, &SINE) / odd_polynomial(0.25 - t.abs(), &SINE)
}

/// The angle of the point `(x, y)`; zero at the origin.
pub fn atan2<'b>(y: F32<'b>, x: F32<'b>) -> F32<'b> {
    let steep = y.abs().gt(x.abs());
    let (short, long) = (steep.select(x.abs(), y.abs()), steep.select(y.abs(), x.abs()));
    let octant = odd_polynomial(long.eq(0.0).select(short, short / long), &ARCTANGENT);
    let quadrant = steep.select(FRAC_PI_2 - octant, octant);
    with_sign_of(x.lt(0.0).select(PI - quadrant, quadrant), y)
}

/// The arctangent.
pub fn atan(x: F32<'_>) -> F32<'_> {
    atan2(x, x.builder().splat(1.0))
}

/// `√(1 - x²)`.
fn other_leg(x: F32<'_>) -> F32<'_> {
    (-x).mul_add(x, 1.0).sqrt()
}

/// The arcsine.
pub fn asin(x: F32<'_>) -> F32<'_> {
    atan2(x, other_leg(x))
}

/// The arccosine.
pub fn acos(x: F32<'_>) -> F32<'_> {
    atan2(other_leg(x), x)
}

/// `2^x`. A result below the normal range is only some number from zero to the true one.
pub fn exp2(x: F32<'_>) -> F32<'_> {
    let b = x.builder();
    // In this order a NaN passes through. The ends give exactly zero and infinity.
    let x = b.splat(f32::MAX_EXP as f32).min(b.splat((f32::MIN_EXP - 2) as f32).max(x));
    let whole = x + ROUNDER;
    let fraction = polynomial(x - (whole - ROUNDER), &EXP2);
    (fraction.to_bits() + (whole.to_bits() << FRACTION_BITS)).bitcast()
}

/// `log2(x)` for a normal positive `x`, an infinity or a NaN, and `below` for anything less.
fn log2_or<'b>(x: F32<'b>, below: F32<'b>) -> F32<'b> {
    let exponent = (x.to_bits() - FRAC_1_SQRT_2.to_bits()).signed() >> FRACTION_BITS;
    let excess = (x.to_bits() - (exponent.unsigned() << FRACTION_BITS)).bitcast::<f32>() - 1.0;
    let finite = polynomial(excess, &LOG2).mul_add(excess, exponent.to_f32());
    x.lt(f32::MIN_POSITIVE).select(below, x.lt(f32::INFINITY).select(finite, x))
}

/// The logarithm to base 2. A denormal counts as zero.
pub fn log2(x: F32<'_>) -> F32<'_> {
    log2_or(x, x.lt(0.0).select(f32::NAN, f32::NEG_INFINITY))
}

/// The natural logarithm. A denormal counts as zero.
pub fn log(x: F32<'_>) -> F32<'_> {
    log2(x) * LN_2
}

/// `x^y`. SPIR-V leaves a negative `x` undefined: it counts as zero, unless `y` is a small whole constant.
pub fn pow<'b>(x: F32<'b>, y: F32<'b>) -> F32<'b> {
    match y.as_constant() {
        Some(n) if n.fract() == 0.0 && (1.0..=MAX_MULTIPLIED_POWER).contains(&n) => {
            let n = n as u32;
            (0..n.ilog2()).rfold(x, |power, bit| if n >> bit & 1 == 1 { power * power * x } else { power * power })
        }
        // A finite logarithm of zero makes `pow(0, 0)` one.
        _ => exp2(log2_or(x, x.builder().splat(f32::MIN)) * y),
    }
}

/// An odd function, from its `series` near zero and its value `beyond` that for the magnitude of `x`.
fn odd_function<'b>(x: F32<'b>, series: &[f32], beyond: F32<'b>) -> F32<'b> {
    x.abs().lt(SERIES_LIMIT).select(odd_polynomial(x, series), with_sign_of(beyond, x))
}

/// `e^|x| / 2` and `e^-|x| / 2`. Vulkan defines their users' precision by these steps, so the first overflows with `e^|x|`.
fn half_exponentials(x: F32<'_>) -> (F32<'_>, F32<'_>) {
    let whole = exp2(x.abs() * LOG2_E);
    (0.5 * whole, 0.5 / whole)
}

/// The hyperbolic sine.
pub fn sinh(x: F32<'_>) -> F32<'_> {
    let (large, small) = half_exponentials(x);
    odd_function(x, &[1.0, 1.0 / 6.0, 1.0 / 120.0], large - small)
}

/// The hyperbolic cosine.
pub fn cosh(x: F32<'_>) -> F32<'_> {
    let (large, small) = half_exponentials(x);
    large + small
}

/// The hyperbolic tangent. It stays finite for any number.
pub fn tanh(x: F32<'_>) -> F32<'_> {
    let beyond = 1.0 - 2.0 / (exp2(x.abs() * (2.0 * LOG2_E)) + 1.0);
    odd_function(x, &[1.0, -1.0 / 3.0, 2.0 / 15.0, -17.0 / 315.0], beyond)
}

/// `ln(x + √(x² + addend))`, for an `x` that is not negative.
fn area(x: F32<'_>, addend: f32) -> F32<'_> {
    /// Past this the addend is lost, and the square may overflow.
    const LARGE: f32 = (1 << f32::MANTISSA_DIGITS) as f32;
    let large = x.gt(LARGE);
    (log2(large.select(x, x + x.mul_add(x, addend).sqrt())) + large.select(1.0, 0.0)) * LN_2
}

/// The inverse hyperbolic sine.
pub fn asinh(x: F32<'_>) -> F32<'_> {
    odd_function(x, &[1.0, -1.0 / 6.0, 3.0 / 40.0, -5.0 / 112.0], area(x.abs(), 1.0))
}

/// The inverse hyperbolic cosine.
pub fn acosh(x: F32<'_>) -> F32<'_> {
    area(x, -1.0)
}

/// The inverse hyperbolic tangent.
pub fn atanh(x: F32<'_>) -> F32<'_> {
    let beyond = log2((1.0 + x.abs()) / (1.0 - x.abs())) * (0.5 * LN_2);
    odd_function(x, &[1.0, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0], beyond)
}
