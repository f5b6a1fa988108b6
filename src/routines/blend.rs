//! Blending and logic operations (Vulkan, "The Framebuffer").

use ash::vk::{self, BlendFactor as Factor};

use quadrille_runtime::format::{Format, Numeric};
use smallvec::smallvec;

use super::format::{self, Texel, Words};
use crate::ir::{F32, U32};

const ALPHA: usize = 3;

/// How a fragment's colour combines with the stored one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blend {
    /// For red, green and blue.
    pub color: BlendEquation,
    /// For alpha.
    pub alpha: BlendEquation,
}

impl Blend {
    /// Source over destination, for colours that are not multiplied by their alpha.
    pub const ALPHA: Self = Self {
        color: BlendEquation::add(vk::BlendFactor::SRC_ALPHA, vk::BlendFactor::ONE_MINUS_SRC_ALPHA),
        ..Self::PREMULTIPLIED
    };
    /// Source over destination, for colours that are already multiplied by their alpha.
    pub const PREMULTIPLIED: Self =
        Self::both(BlendEquation::add(vk::BlendFactor::ONE, vk::BlendFactor::ONE_MINUS_SRC_ALPHA));
    /// Source plus destination.
    pub const ADDITIVE: Self = Self::both(BlendEquation::add(vk::BlendFactor::ONE, vk::BlendFactor::ONE));

    /// One equation for all four channels.
    pub const fn both(equation: BlendEquation) -> Self {
        Self { color: equation, alpha: equation }
    }
}

/// `op(source colour × source, stored colour × destination)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlendEquation {
    /// The weight of the fragment's colour.
    pub source: vk::BlendFactor,
    /// The weight of the stored colour.
    pub destination: vk::BlendFactor,
    /// How the two combine.
    pub op: vk::BlendOp,
}

impl BlendEquation {
    /// The weighted sum.
    pub const fn add(source: vk::BlendFactor, destination: vk::BlendFactor) -> Self {
        Self { source, destination, op: vk::BlendOp::ADD }
    }

    /// Whether it is one of the usual sums that stay between 0 and 1 in a channel.
    fn is_mean(self, channel: usize) -> bool {
        match (self.source, self.destination) {
            (Factor::ONE, Factor::ONE_MINUS_SRC_ALPHA) => channel == ALPHA,
            (Factor::SRC_ALPHA, Factor::ONE_MINUS_SRC_ALPHA) | (Factor::ZERO, _) | (_, Factor::ZERO) => true,
            _ => false,
        }
    }
}

/// Blends the fragment's colour, and its `second` for dual-source factors, into a texel that shaders see as floats.
pub fn blend<'b>(
    blend: Blend,
    format: &Format,
    [source, second]: [Texel<'b>; 2],
    constant: [F32<'b>; 4],
    stored: &[U32<'b>],
) -> Words<'b> {
    let operands = Operands { format, source, second, constant, stored };
    let equation = |index| if index == ALPHA { blend.alpha } else { blend.color };
    if format.numeric != Numeric::Unorm {
        let mix =
            || [0, 1, 2, 3].map(|index| operands.channel(equation(index), index, operands.destination(index), None));
        // Much that is drawn over is opaque, and then sRGB need not be decoded.
        let is_dear = format.numeric == Numeric::Srgb && [Blend::ALPHA, Blend::PREMULTIPLIED].contains(&blend);
        let (b, source) = (stored[0].builder(), source.map(U32::bitcast::<f32>));
        let texel = if is_dear { b.choose(source[ALPHA].ge(1.0).all(), || source, mix) } else { mix() };
        return format::encode(format, texel.map(F32::to_bits));
    }

    // Unsigned fractions are blended as their stored integers, which saves scaling each one down and up again.
    let mut words: Words = smallvec![stored[0].builder().splat(0); stored.len()];
    for (index, channel) in format.channels.into_iter().enumerate() {
        let (Some(channel), equation) = (channel, equation(index)) else { continue };
        let (code, max) = (format::field(channel, stored).signed().to_f32(), channel.max() as f32);
        let value = operands.channel(equation, index, code, Some(max));
        let value = match equation.op {
            vk::BlendOp::SUBTRACT | vk::BlendOp::REVERSE_SUBTRACT => value.max(0.0),
            _ if equation.is_mean(index) => value,
            _ => value.min(max),
        };
        words[channel.shift as usize / 32] |= value.to_nearest_i32().unsigned() << (channel.shift % 32);
    }
    words
}

/// The colours that factors are made from. A channel is clamped or decoded only when it is needed, so that few registers
/// are in use.
struct Operands<'b, 'a> {
    format: &'a Format,
    source: Texel<'b>,
    second: Texel<'b>,
    constant: [F32<'b>; 4],
    stored: &'a [U32<'b>],
}

impl<'b> Operands<'b, '_> {
    fn clamped(&self, value: F32<'b>) -> F32<'b> {
        self.format.numeric.normalised_range().map_or(value, |[low, high]| value.clamp(low, high))
    }

    fn source(&self, channel: usize) -> F32<'b> {
        self.clamped(self.source[channel].bitcast())
    }

    fn destination(&self, channel: usize) -> F32<'b> {
        format::decode_channel(self.format, self.stored, channel).bitcast()
    }

    /// One blended channel. It and the `destination` count in units of which `scale` make 1.
    fn channel(&self, equation: BlendEquation, channel: usize, destination: F32<'b>, scale: Option<f32>) -> F32<'b> {
        let scaled = |value: F32<'b>| scale.map_or(value, |scale| value * scale);
        let source = self.source(channel);
        let (source, destination) = match equation.op {
            vk::BlendOp::MIN => return scaled(source).min(destination),
            vk::BlendOp::MAX => return scaled(source).max(destination),
            vk::BlendOp::SUBTRACT => (source, -destination),
            vk::BlendOp::REVERSE_SUBTRACT => (-source, destination),
            _ => (source, destination),
        };
        // A term whose factor is zero is left out, so that an infinity or a NaN in it does not spread.
        let first = match equation.source {
            Factor::ZERO => source.builder().splat(0.0),
            Factor::ONE => scaled(source),
            factor => source * scaled(self.factor(factor, channel)),
        };
        match equation.destination {
            Factor::ZERO => first,
            Factor::ONE => first + destination,
            factor => destination.mul_add(self.factor(factor, channel), first),
        }
    }

    /// Any factor but zero (Vulkan, "Blend Factors").
    fn factor(&self, factor: Factor, channel: usize) -> F32<'b> {
        let second = |channel: usize| self.clamped(self.second[channel].bitcast());
        let constant = |channel: usize| self.clamped(self.constant[channel]);
        match factor {
            Factor::SRC_COLOR => self.source(channel),
            Factor::ONE_MINUS_SRC_COLOR => 1.0 - self.source(channel),
            Factor::DST_COLOR => self.destination(channel),
            Factor::ONE_MINUS_DST_COLOR => 1.0 - self.destination(channel),
            Factor::SRC_ALPHA => self.source(ALPHA),
            Factor::ONE_MINUS_SRC_ALPHA => 1.0 - self.source(ALPHA),
            Factor::DST_ALPHA => self.destination(ALPHA),
            Factor::ONE_MINUS_DST_ALPHA => 1.0 - self.destination(ALPHA),
            Factor::CONSTANT_COLOR => constant(channel),
            Factor::ONE_MINUS_CONSTANT_COLOR => 1.0 - constant(channel),
            Factor::CONSTANT_ALPHA => constant(ALPHA),
            Factor::ONE_MINUS_CONSTANT_ALPHA => 1.0 - constant(ALPHA),
            Factor::SRC1_COLOR => second(channel),
            Factor::ONE_MINUS_SRC1_COLOR => 1.0 - second(channel),
            Factor::SRC1_ALPHA => second(ALPHA),
            Factor::ONE_MINUS_SRC1_ALPHA => 1.0 - second(ALPHA),
            Factor::SRC_ALPHA_SATURATE if channel != ALPHA => self.source(ALPHA).min(1.0 - self.destination(ALPHA)),
            _ => self.source(channel).builder().splat(1.0),
        }
    }
}

/// A logic operation on one word of a texel (Vulkan, "Logical Operations").
pub fn logic<'b>(op: vk::LogicOp, source: U32<'b>, destination: U32<'b>) -> U32<'b> {
    // The operation's number is its truth table.
    let cases = [source & destination, source & !destination, !source & destination, !(source | destination)];
    let wanted = cases.into_iter().enumerate().filter(|(bit, _)| op.as_raw() >> bit & 1 != 0);
    wanted.fold(source.builder().splat(0), |all, (_, case)| all | case)
}
