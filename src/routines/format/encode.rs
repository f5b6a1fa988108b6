//! From the values that a shader writes to a texel's bits. Values out of range saturate, and rounding is to nearest.

use quadrille_runtime::format::{Channel, Format, Numeric};
use smallvec::smallvec;

use super::{
    EXPONENT_BITS, FLOAT_BIAS, FLOAT_MANTISSA_BITS, HALF_MANTISSA_BITS, SHARED_EXPONENT_BIAS, Texel, Words, srgb,
};
use crate::ir::{F32, U32};

/// Encodes a texel. Bits that belong to no channel are zero.
pub fn encode<'b>(format: &Format, texel: Texel<'b>) -> Words<'b> {
    let mut words: Words = smallvec![texel[0].builder().splat(0); format.words()];
    if format.numeric == Numeric::SharedExponent {
        words[0] = shared_exponent(texel) << (32 - EXPONENT_BITS);
    }
    for (index, channel) in format.channels.iter().enumerate() {
        let Some(channel) = *channel else { continue };
        let (value, float) = (texel[index], texel[index].bitcast::<f32>());
        let (max, signed_max) = (channel.max(), (channel.max() >> 1) as i32);
        let bits = match format.numeric {
            Numeric::Uint | Numeric::Sint | Numeric::Sfloat if channel.bits == 32 => value,
            Numeric::Uint => value.min(max),
            Numeric::Sint => value.signed().clamp(!signed_max, signed_max).unsigned() & max,
            Numeric::Uscaled => round(float.clamp(0.0, max as f32)),
            Numeric::Sscaled => round(float.clamp(!signed_max as f32, signed_max as f32)) & max,
            Numeric::Srgb if index < 3 => round(srgb::from_linear(float)),
            Numeric::Unorm | Numeric::Srgb => round(float.clamp(0.0, 1.0) * max as f32),
            // A NaN converts to `i32::MIN`, whose low bits are the zero that it should be.
            Numeric::Snorm => round(keep_nan_clamp(float, -1.0, 1.0) * signed_max as f32) & max,
            Numeric::Sfloat => float.to_half(),
            Numeric::Ufloat => unsigned_float(float, channel),
            Numeric::SharedExponent => shared_mantissa(float, shared_exponent(texel)),
        };
        words[channel.shift as usize / 32] |= bits << (channel.shift % 32);
    }
    words
}

fn round(value: F32<'_>) -> U32<'_> {
    value.to_nearest_i32().unsigned()
}

fn keep_nan_clamp(value: F32<'_>, low: f32, high: f32) -> F32<'_> {
    let b = value.builder();
    b.splat(high).min(b.splat(low).max(value))
}

/// An f16 without its sign and its lowest bits (Vulkan, "Unsigned 11-Bit Floating-Point Numbers").
fn unsigned_float(value: F32<'_>, channel: Channel) -> U32<'_> {
    let mantissa_bits = channel.bits - EXPONENT_BITS;
    let dropped = HALF_MANTISSA_BITS - mantissa_bits;
    let infinity = ((1 << EXPONENT_BITS) - 1) << mantissa_bits;
    let largest = half::f16::from_bits(((infinity - 1) << dropped) as u16).to_f32();
    let finite = (value.clamp(0.0, largest).to_half() + (1 << (dropped - 1))) >> dropped;
    value.lt(f32::INFINITY).select(finite, value.eq(value).select::<u32>(infinity, channel.max()))
}

/// The greatest value under a shared exponent: 511/512 of 2^16.
const SHARED_MAX: f32 = 65408.0;
const SHARED_MANTISSA_BITS: u32 = 9;

/// The least exponent that holds the largest channel once it is rounded (Vulkan, "RGB to Shared Exponent Conversion").
fn shared_exponent(texel: Texel<'_>) -> U32<'_> {
    let [red, green, blue, _] = texel.map(|value| value.bitcast::<f32>().clamp(0.0, SHARED_MAX));
    let half_a_unit = 1 << (FLOAT_MANTISSA_BITS - SHARED_MANTISSA_BITS);
    let biased = (red.max(green).max(blue).to_bits() + half_a_unit) >> FLOAT_MANTISSA_BITS;
    let least = FLOAT_BIAS - SHARED_EXPONENT_BIAS + SHARED_MANTISSA_BITS - 1;
    biased.max(least) - least
}

fn shared_mantissa<'b>(value: F32<'b>, exponent: U32<'b>) -> U32<'b> {
    let scale = ((FLOAT_BIAS + SHARED_EXPONENT_BIAS) - exponent) << FLOAT_MANTISSA_BITS;
    value.clamp(0.0, SHARED_MAX).mul_add(scale.bitcast::<f32>(), 0.5).to_i32().unsigned()
}
