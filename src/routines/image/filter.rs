//! From encoded texels to one filtered value (Vulkan, "Texel Input Operations" and "Texel Filtering").

use std::iter::zip;

use ash::vk::CompareOp;
use quadrille_runtime::format::{Class, Numeric};
use quadrille_runtime::image::{Reduction, SUBTEXEL_BITS, Wrap};
use smallvec::{SmallVec, smallvec};

use super::axis::{ONE, Span, float};
use super::footprint::{Footprint, Texels, choose};
use super::view::{Sampler, View};
use crate::ir::{Bool, F32, U32};
use crate::routines::depth::compare;
use crate::routines::format::{self, LOW_BYTES, Texel, Words, missing_channel};

/// Red, green, blue and alpha.
pub(super) type Color<'b> = [F32<'b>; 4];

/// For [`U32::pick_bytes`]: byte 0 as the low byte of both halves, or as the high byte of both.
const TO_LOW_BYTES: u32 = 0x8000_8000;
const TO_HIGH_BYTES: u32 = 0x0080_0080;

/// All that decides what a texel is worth.
#[derive(Clone, Copy)]
pub(super) struct Reader<'b> {
    pub view: View<'b>,
    pub sampler: Sampler<'b>,
    /// What depths are compared with, if they are.
    pub reference: Option<F32<'b>>,
}

impl<'b> Reader<'b> {
    /// Decodes a texel, puts the border in its place if need be, and compares it. The result is not yet swizzled.
    pub fn read(self, words: &[U32<'b>], is_border: Bool<'b>) -> Texel<'b> {
        let format = self.view.format;
        let mut texel = format::decode(format, words);
        for channel in (0..4).filter(|&channel| format.channels[channel].is_some()) {
            texel[channel] = is_border.select(self.sampler.border(format, channel), texel[channel]);
        }
        if let Some(reference) = self.reference {
            texel[0] = self.passes(reference, words, is_border).select::<f32>(1.0, 0.0).to_bits();
        }
        texel
    }

    /// Vulkan, "Depth Compare Operation". For a fixed-point format the reference is encoded, as a depth test's would
    /// be, which spares decoding every texel.
    fn passes(self, reference: F32<'b>, words: &[U32<'b>], is_border: Bool<'b>) -> Bool<'b> {
        let (format, op) = (self.view.format, self.sampler.key.compare);
        let border = self.sampler.border(format, 0);
        match format.channels[0].filter(|_| format.numeric == Numeric::Unorm) {
            Some(red) => {
                let encoded = |value| format::field(red, &format::encode(format, [value; 4]));
                let stored: U32 = is_border.select(encoded(border), format::field(red, words));
                // Neither has its top bit set, and every CPU compares signed numbers in one step.
                compare(op, encoded(reference.to_bits()).signed(), stored.signed())
            }
            None => compare(op, reference, is_border.select::<u32>(border, format::decode(format, words)[0]).bitcast()),
        }
    }

    /// Whether texels are blended as they are stored, two channels to a register.
    fn blends_bytes(self) -> bool {
        self.view.format.has_linear_bytes()
            && self.sampler.key.reduction == Reduction::Average
            && self.reference.is_none()
    }

    /// Blends a footprint.
    pub fn filter(self, footprint: &Footprint<'b>) -> Color<'b> {
        let Footprint { texels, spans } = footprint;
        let averages = self.sampler.key.reduction == Reduction::Average;
        let has_border = self.has_border(spans.len());
        if self.blends_bytes() && !has_border && !spans.iter().all(Span::is_whole) {
            let mut slices = texels.chunks(4).map(|slice| self.blend_bytes(slice, spans));
            let near = slices.next().expect("a footprint has texels");
            return slices.next().map_or(near, |far| self.mix(near, far, spans[2].fraction()));
        }
        if let Some(reference) = self.reference.filter(|_| averages) {
            return [self.share_passing(reference, footprint); 4];
        }
        if matches!(self.view.format.numeric, Numeric::Unorm | Numeric::Srgb) && averages && !has_border {
            return self.each_channel(|channel| {
                format::decode_blend(self.view.format, channel, |decode| {
                    interpolate(spans, 0, lerp, &|at| decode(&texels[at]))
                })
            });
        }
        let has_floats = matches!(self.view.format.numeric, Numeric::Sfloat | Numeric::Ufloat);
        if has_floats && averages && self.view.format.channels[1].is_none() {
            // A lone channel does not repay a weight for each texel.
            let read = |at: usize| self.read(&texels[at], footprint.is_border(at))[0].bitcast();
            return self.each_channel(|_| interpolate(spans, 0, lerp_any, &read));
        }

        // A weight of zero would not remove an infinite texel, so one without weight reads as what changes no sum.
        let nothing = format::encode(self.view.format, [spans[0].position.builder().splat((-0f32).to_bits()); 4]);
        let term = |(position, weight): (usize, F32<'b>)| {
            let counts = footprint.counts(position) | !(averages && has_floats);
            let words: Words =
                zip(&texels[position], &nothing).map(|(&word, &none)| counts.select::<u32>(word, none)).collect();
            (self.read(&words, footprint.is_border(position) & counts).map(U32::bitcast), weight)
        };
        // Each texel joins the total as soon as it is decoded, so that few registers are in use.
        let weights = weights(spans);
        let (first, weight) = term(weights[0]);
        // The first texel always has some weight.
        let first = self.each_channel(|channel| if averages { first[channel] * weight } else { first[channel] });
        weights[1..].iter().copied().map(term).fold(first, |total, (color, weight)| {
            self.each_channel(|channel| match averages {
                true => color[channel].mul_add(weight, total[channel]),
                false => weight.gt(0.0).select(self.pick(total[channel], color[channel]), total[channel]),
            })
        })
    }

    /// What `filter` gives for `count` samples among `texels`, with a short way through areas of one colour if texels
    /// are dear to decode. Plots and user interfaces are mostly such areas.
    pub fn unless_solid(self, texels: &[Words<'b>], count: usize, filter: impl FnOnce() -> Texels<'b>) -> Texels<'b> {
        if self.view.format.numeric != Numeric::Srgb || self.has_border(2) || self.reference.is_some() {
            return filter();
        }
        let first: Words = texels[0].iter().map(|word| word.first()).collect();
        let matches = texels.iter().flat_map(|texel| zip(texel, &first).map(|(word, &first)| word.eq(first)));
        let is_solid = matches.reduce(|all, matches| all & matches).expect("there are texels");
        choose(is_solid.all(), || smallvec![format::decode_shared(self.view.format, &first).into(); count], filter)
    }

    /// The same for comparisons among `texels` inside the image, with a short way where all pass or all fail. That is
    /// everywhere but at a shadow's edge.
    pub fn unless_agreed(self, texels: &[Words<'b>], count: usize, filter: impl FnOnce() -> Texels<'b>) -> Texels<'b> {
        let (format, key) = (self.view.format, self.sampler.key);
        let is_ordered = !matches!(key.compare, CompareOp::EQUAL | CompareOp::NOT_EQUAL);
        let applies = format.class == Class::Depth && key.reduction == Reduction::Average && is_ordered;
        let (true, Some(reference), Some(red)) = (applies, self.reference, format.channels[0]) else { return filter() };
        // Up to infinity's, bits are in the order of their depths, so the least and the greatest speak for all.
        let depths = || texels.iter().map(|texel| format::field(red, texel));
        let ends = [U32::min, U32::max].map(|pick| depths().reduce(pick).expect("there are texels"));
        let [least, greatest] = ends.map(|bits| self.passes(reference, &[bits], bits.builder().splat(false)));
        let is_agreed = !(least ^ greatest) & ends[1].le(f32::INFINITY.to_bits());
        let share = || smallvec![smallvec![least.select::<f32>(1.0, 0.0).to_bits(); 4]; count];
        choose(is_agreed.all(), share, filter)
    }

    /// Whether any of the first so many axes wraps to the border colour.
    fn has_border(self, axes: usize) -> bool {
        self.sampler.key.wrap[..axes].contains(&Wrap::ClampToBorder)
    }

    /// The weight of the texels that pass the comparison. Weights have so few bits that every step is exact.
    fn share_passing(self, reference: F32<'b>, footprint: &Footprint<'b>) -> F32<'b> {
        let Footprint { texels, spans } = footprint;
        let right = weight(spans[0].fraction());
        let term = |position: usize, weight: F32<'b>| -> F32<'b> {
            self.passes(reference, &texels[position], footprint.is_border(position)).select(weight, 0.0)
        };
        interpolate(&spans[1..], 0, lerp, &|row| term(2 * row, 1.0 - right) + term(2 * row + 1, right))
    }

    /// Blends two slices or levels, of which the second has the weight `fraction`.
    pub fn mix(self, first: Color<'b>, second: Color<'b>, fraction: U32<'b>) -> Color<'b> {
        let weight = weight(fraction);
        self.each_channel(|channel| match self.sampler.key.reduction {
            Reduction::Average => second[channel].mul_add(weight, first[channel] * (1.0 - weight)),
            _ => self.pick(first[channel], second[channel]),
        })
    }

    /// The lesser or the greater, as the reduction says.
    pub fn pick(self, first: F32<'b>, second: F32<'b>) -> F32<'b> {
        if self.sampler.key.reduction == Reduction::Min { first.min(second) } else { first.max(second) }
    }

    /// Computes the channels that the format has, and fills in the others.
    pub fn each_channel(self, compute: impl Fn(usize) -> F32<'b>) -> Color<'b> {
        let (format, b) = (self.view.format, self.view.descriptor.builder());
        std::array::from_fn(|channel| match format.channels[channel] {
            Some(_) => compute(channel),
            None => b.splat(f32::from_bits(missing_channel(format, channel))),
        })
    }

    /// Blends one row or two of 8-bit texels in 8.8 fixed point. Equal texels give exactly their decoded value.
    fn blend_bytes(self, texels: &[Words<'b>], spans: &[Span<'b>]) -> Color<'b> {
        const { assert!(SUBTEXEL_BITS == 8, "a byte times a weight must fill 16 bits") };
        let right = spans[0].position.pick_bytes(TO_LOW_BYTES);
        let left = (ONE << 16 | ONE) - right;
        let blend = |unpack: fn(U32<'b>) -> U32<'b>| {
            let row = |pair: &[Words<'b>]| unpack(pair[0][0]).mul16(left).add16(unpack(pair[1][0]).mul16(right));
            let top = row(texels);
            spans.get(1).map_or(top, |span| {
                let down = span.position.pick_bytes(TO_HIGH_BYTES);
                top.sub16(top.mul_high16(down)).add16(row(&texels[2..]).mul_high16(down))
            })
        };
        let halves = [blend(|word| word & LOW_BYTES), blend(|word| word.shr16(8))];
        self.each_channel(|channel| {
            let byte = self.view.format.channels[channel].map_or(0, |channel| channel.shift / 8);
            let value = (halves[byte as usize % 2] >> (byte / 2 * 16)) & 0xffff;
            float(value) * (1.0 / (255 * ONE) as f32)
        })
    }
}

/// Blends two values, of which the second has a fixed-point weight.
type Lerp<'b> = fn([F32<'b>; 2], U32<'b>) -> F32<'b>;

/// Interpolates along each of `spans` between the values that `value` gives for each position from `first` on.
fn interpolate<'b>(spans: &[Span<'b>], first: usize, lerp: Lerp<'b>, value: &dyn Fn(usize) -> F32<'b>) -> F32<'b> {
    let Some((span, inner)) = spans.split_last() else { return value(first) };
    let near = interpolate(inner, first, lerp, value);
    if span.is_whole() {
        return near;
    }
    lerp([near, interpolate(inner, first | 1 << inner.len(), lerp, value)], span.fraction())
}

/// For finite values. Equal ones give exactly that value.
fn lerp<'b>([near, far]: [F32<'b>; 2], fraction: U32<'b>) -> F32<'b> {
    (far - near).mul_add(weight(fraction), near)
}

/// For any values. An infinity stays one, and without weight the second changes no bit of the first.
fn lerp_any<'b>([near, far]: [F32<'b>; 2], fraction: U32<'b>) -> F32<'b> {
    // This is +0 for no weight, so the product that is taken away leaves even -0 as it is.
    let negated = float(fraction).mul_add(-1.0 / ONE as f32, 0.0);
    let far: F32 = fraction.eq(0).select(0.0, far);
    (-far).mul_add(negated, near * (negated + 1.0))
}

/// The position in a footprint of each texel that may have weight, and its weight.
fn weights<'b>(spans: &[Span<'b>]) -> SmallVec<[(usize, F32<'b>); 8]> {
    let mut weights: SmallVec<[_; 8]> = smallvec![(0, spans[0].position.builder().splat(1.0))];
    for (axis, span) in spans.iter().enumerate().filter(|(_, span)| !span.is_whole()) {
        for index in 0..weights.len() {
            let (position, whole): (usize, F32) = weights[index];
            let second = weight(span.fraction()) * whole;
            weights[index].1 = whole - second;
            weights.push((position | 1 << axis, second));
        }
    }
    weights
}

/// A fixed-point weight as a float.
fn weight(fraction: U32<'_>) -> F32<'_> {
    float(fraction) * (1.0 / ONE as f32)
}
