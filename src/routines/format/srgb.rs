//! The sRGB curve between 8-bit codes and linear light (Khronos Data Format Specification, "sRGB transfer functions").
//!
//! Both directions are minimax polynomials: a vector of them costs less than one gather from a table.

use std::sync::{Arc, LazyLock};

use crate::ir::{Builder, F32, U32};
use crate::routines::maths::elementary::polynomial;

/// Codes for each unit of light on the straight part of the curve, near black.
const SLOPE: f32 = 12.92 * 255.0;

/// The light of a code from 0 to 255, to within 0.0001 and within 0.1%. Black and white are exact.
pub fn to_linear(code: U32<'_>) -> F32<'_> {
    /// The last code on the straight part.
    const KNEE: f32 = 10.0;
    /// How far the curve lies above the straight line. At the knee it is exactly zero.
    const EXCESS: [f32; 6] =
        [8.961_392_5e-4, -1.729_475_3e-4, 7.935_161e-6, 4.053_962_5e-8, -7.276_253e-11, 7.909_238_6e-14];
    let code = code.signed().to_f32();
    code.mul_add(1.0 / SLOPE, polynomial(code.max(KNEE), &EXCESS))
}

/// [`to_linear`] for a code that all lanes share, which takes only one load.
pub fn look_up(code: U32<'_>) -> F32<'_> {
    static LIGHTS: LazyLock<Arc<[u8]>> = LazyLock::new(|| {
        let b = Builder::new(None);
        let light = |code: u32| to_linear(b.splat(code)).to_bits().as_constant().expect("constants fold");
        (0..=u8::MAX.into()).map(light).flat_map(u32::to_ne_bytes).collect()
    });
    code.builder().table_place(&LIGHTS).at(code * size_of::<f32>() as u32).load()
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
