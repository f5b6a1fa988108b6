//! From a texel's bits to the values that a shader sees (Vulkan, "Fundamentals: Fixed-Point Data Conversions" and
//! "Conversion to RGBA").

use quadrille_runtime::format::{Channel, Format, Numeric};

use super::{EXPONENT_BITS, FLOAT_BIAS, FLOAT_MANTISSA_BITS, HALF_MANTISSA_BITS, SHARED_EXPONENT_BIAS, Texel, srgb};
use crate::ir::{F32, I32, U32};

/// Decodes a texel. Bits of `words` beyond the texel are ignored.
pub fn decode<'b>(format: &Format, words: &[U32<'b>]) -> Texel<'b> {
    std::array::from_fn(|index| decode_channel(format, words, index))
}

/// [`decode`] for a texel that all lanes share.
pub fn decode_shared<'b>(format: &Format, words: &[U32<'b>]) -> Texel<'b> {
    std::array::from_fn(|index| match format.channels[index].filter(|_| is_curved(format, index)) {
        // A byte shuffle has no scalar form.
        Some(channel) => srgb::look_up((words[0] >> channel.shift) & channel.max()).to_bits(),
        None => decode_channel(format, words, index),
    })
}

/// Whether a channel is stored on the sRGB curve.
fn is_curved(format: &Format, index: usize) -> bool {
    format.numeric == Numeric::Srgb && index < 3
}

/// Decodes one channel of a texel.
pub fn decode_channel<'b>(format: &Format, words: &[U32<'b>], index: usize) -> U32<'b> {
    let Some(channel) = format.channels[index] else {
        return words[0].builder().splat(missing_channel(format, index));
    };
    let unsigned = || field(channel, words);
    let signed = || signed_field(channel, words);
    match format.numeric {
        Numeric::Uint => unsigned(),
        Numeric::Sint => signed().unsigned(),
        Numeric::Uscaled => unsigned().signed().to_f32().to_bits(),
        Numeric::Sscaled => signed().to_f32().to_bits(),
        Numeric::Unorm | Numeric::Srgb => decode_blend(format, index, |units| units(words)).to_bits(),
        Numeric::Snorm => normalise(signed().to_f32(), channel.max() >> 1).max(-1.0).to_bits(),
        Numeric::Sfloat if channel.bits == 32 => unsigned(),
        Numeric::Sfloat => unsigned().half_to_f32().to_bits(),
        Numeric::Ufloat => (unsigned() << (HALF_MANTISSA_BITS + EXPONENT_BITS - channel.bits)).half_to_f32().to_bits(),
        Numeric::SharedExponent => {
            let exponent = (words[0] >> (32 - EXPONENT_BITS)) + (FLOAT_BIAS - SHARED_EXPONENT_BIAS);
            (unsigned().signed().to_f32() * (exponent << FLOAT_MANTISSA_BITS).bitcast::<f32>()).to_bits()
        }
    }
}

/// One channel of a weighted mean of `UNORM` or sRGB texels. `blend` is given a function that decodes the channel but
/// for any factor, which is then applied once.
pub fn decode_blend<'b>(
    format: &Format,
    index: usize,
    blend: impl FnOnce(&dyn Fn(&[U32<'b>]) -> F32<'b>) -> F32<'b>,
) -> F32<'b> {
    let channel = format.channels[index].expect("the format has the channel");
    if is_curved(format, index) {
        blend(&|words| srgb::to_linear(field(channel, words)))
    } else {
        normalise(blend(&|words| field(channel, words).signed().to_f32()), channel.max())
    }
}

/// What a channel that the format lacks reads as: one for alpha, and zero for the others.
pub fn missing_channel(format: &Format, index: usize) -> u32 {
    match index {
        3 if format.numeric.is_integer() => 1,
        3 => 1f32.to_bits(),
        _ => 0,
    }
}

/// A channel's bits, extended with zeros.
pub fn field<'b>(channel: Channel, words: &[U32<'b>]) -> U32<'b> {
    let (word, shift) = (words[channel.shift as usize / 32], channel.shift % 32);
    if channel.bits == 8 && matches!(shift, 8 | 16) {
        // One shuffle in place of a shift and a mask.
        return word.pick_bytes(0x8080_8000 | (shift / 8));
    }
    (word >> shift) & channel.max()
}

fn signed_field<'b>(channel: Channel, words: &[U32<'b>]) -> I32<'b> {
    let word = words[channel.shift as usize / 32];
    (word << (32 - channel.bits - channel.shift % 32)).signed() >> (32 - channel.bits)
}

/// `value / max`. Multiplying by the reciprocal is as good where `max` still gives one and there are bits to spare.
fn normalise(value: F32<'_>, max: u32) -> F32<'_> {
    let reciprocal = 1.0 / max as f32;
    if max <= u16::MAX.into() && max as f32 * reciprocal == 1.0 { value * reciprocal } else { value / max as f32 }
}
