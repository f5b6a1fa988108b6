//! The sRGB curve between 8-bit codes and linear light (Khronos Data Format Specification, "sRGB transfer functions").
//!
//! Both directions are minimax polynomials: a vector of them costs less than one gather from a table.

use crate::ir::{F32, U32};

/// Codes for each unit of light on the straight part of the curve, near black.
const SLOPE: f32 = 12.92 * 255.0;

/// The light of a code from 0 to 255, to within 0.0001 and within 0.1%. Black and white are exact.
pub fn to_linear(code: U32<'_>) -> F32<'_> {
    /// The last code on the straight part.
    const KNEE: u32 = 10;
    /// How far the curve lies above the straight line, over the square of `rise`, as a polynomial in `rise`.
    const EXCESS: [f32; 5] = [8.876_547e-6, 4.398_078_3e-8, -1.334_128e-10, 3.586_051e-13, -4.294_072_2e-16];
    // Multipliers limit this, so integers find the rise.
    let [code, rise] = [code, code.sub_sat16(KNEE)].map(|number| number.signed().to_f32());
    // The square comes last, so that it holds no register meanwhile.
    let excess = polynomial(rise, &EXCESS);
    (rise * rise).mul_add(excess, code * (1.0 / SLOPE))
}

/// The unrounded code of some light, to within 0.01. It saturates, and takes a NaN for black.
pub fn from_linear(light: F32<'_>) -> F32<'_> {
    /// The most light on the straight part.
    const KNEE: f32 = 0.003_130_8;
    /// The curved part, as a polynomial in the fourth root of the light.
    const CURVE: [f32; 5] = [-16.475_868, 50.014_183, 286.284_76, -85.553_65, 20.739_323];
    let light = light.clamp(0.0, 1.0);
    light.le(KNEE).select(light * SLOPE, polynomial(light.sqrt().sqrt(), &CURVE))
}

/// Horner's rule, with the constant term first.
fn polynomial<'b>(x: F32<'b>, coefficients: &[f32; 5]) -> F32<'b> {
    let [lower @ .., highest] = *coefficients;
    lower.iter().rev().fold(x.builder().splat(highest), |sum, &coefficient| sum.mul_add(x, coefficient))
}
