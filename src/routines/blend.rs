//! Blending and logic operations (Vulkan, "The Framebuffer").

use ash::vk::{self, BlendFactor as Factor};

use crate::ir::{F32, U32};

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
}

/// The colours that take part in blending, already clamped to the attachment's range.
#[derive(Clone, Copy)]
pub struct Operands<'b> {
    /// The fragment's colour.
    pub source: [F32<'b>; 4],
    /// The fragment's second colour, for dual-source factors.
    pub second: [F32<'b>; 4],
    /// The stored colour.
    pub destination: [F32<'b>; 4],
    /// The blend constants.
    pub constant: [F32<'b>; 4],
}

const ALPHA: usize = 3;

impl<'b> Operands<'b> {
    /// The blended colour.
    pub fn blend(&self, blend: Blend) -> [F32<'b>; 4] {
        std::array::from_fn(|channel| self.channel(if channel == ALPHA { blend.alpha } else { blend.color }, channel))
    }

    fn channel(&self, equation: BlendEquation, channel: usize) -> F32<'b> {
        let (source, destination) = (self.source[channel], self.destination[channel]);
        let (source, destination) = match equation.op {
            vk::BlendOp::MIN => return source.min(destination),
            vk::BlendOp::MAX => return source.max(destination),
            vk::BlendOp::SUBTRACT => (source, -destination),
            vk::BlendOp::REVERSE_SUBTRACT => (-source, destination),
            _ => (source, destination),
        };
        // A term whose factor is zero is left out, so that an infinity or a NaN in it does not spread.
        let term = |value: F32<'b>, factor| match factor {
            Factor::ZERO => value.builder().splat(0.0),
            Factor::ONE => value,
            _ => value * self.factor(factor, channel),
        };
        match (equation.source, equation.destination) {
            (Factor::ZERO, factor) => term(destination, factor),
            (factor, Factor::ZERO) => term(source, factor),
            (Factor::ONE, Factor::ONE) => source + destination,
            (factor, Factor::ONE) => source.mul_add(self.factor(factor, channel), destination),
            (first, second) => destination.mul_add(self.factor(second, channel), term(source, first)),
        }
    }

    /// Any factor but zero (Vulkan, "Blend Factors").
    fn factor(&self, factor: Factor, channel: usize) -> F32<'b> {
        let Self { source, second, destination, constant } = *self;
        match factor {
            Factor::SRC_COLOR => source[channel],
            Factor::ONE_MINUS_SRC_COLOR => 1.0 - source[channel],
            Factor::DST_COLOR => destination[channel],
            Factor::ONE_MINUS_DST_COLOR => 1.0 - destination[channel],
            Factor::SRC_ALPHA => source[ALPHA],
            Factor::ONE_MINUS_SRC_ALPHA => 1.0 - source[ALPHA],
            Factor::DST_ALPHA => destination[ALPHA],
            Factor::ONE_MINUS_DST_ALPHA => 1.0 - destination[ALPHA],
            Factor::CONSTANT_COLOR => constant[channel],
            Factor::ONE_MINUS_CONSTANT_COLOR => 1.0 - constant[channel],
            Factor::CONSTANT_ALPHA => constant[ALPHA],
            Factor::ONE_MINUS_CONSTANT_ALPHA => 1.0 - constant[ALPHA],
            Factor::SRC1_COLOR => second[channel],
            Factor::ONE_MINUS_SRC1_COLOR => 1.0 - second[channel],
            Factor::SRC1_ALPHA => second[ALPHA],
            Factor::ONE_MINUS_SRC1_ALPHA => 1.0 - second[ALPHA],
            Factor::SRC_ALPHA_SATURATE if channel != ALPHA => source[ALPHA].min(1.0 - destination[ALPHA]),
            _ => source[channel].builder().splat(1.0),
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
