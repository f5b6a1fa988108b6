//! What a fragment kernel does to the tile: the tests of each sample, and the writing of colours.

use std::mem::offset_of;

use quadrille_runtime::format::Format;
use quadrille_runtime::render::{DEPTH, FragmentArgs, FragmentConstants, STENCIL};
use spirv::BuiltIn;

use super::batch::Batch;
use super::plan::{FragmentKey, takes_logic, writes_all};
use crate::ir::{Bool, F32, Place, Space, U32};
use crate::pipeline::graphics::ColorAttachment;
use crate::pipeline::graphics::stage::Outputs;
use crate::routines::blend;
use crate::routines::depth::Inputs;
use crate::routines::format::{self, Texel};
use crate::spirv::{Location, Output};

/// One sample of each lane's pixel.
#[derive(Clone, Copy)]
pub struct Sample<'b> {
    pub number: U32<'b>,
    /// Whether it is covered and has passed everything so far.
    pub live: Bool<'b>,
}

/// The operations on one batch's samples.
pub struct Merger<'b, 'a> {
    pub batch: Batch<'b>,
    pub key: &'a FragmentKey,
}

impl<'b> Merger<'b, '_> {
    fn constant(&self, field: usize) -> Place<'b> {
        self.batch.arguments.field::<u64>(offset_of!(FragmentArgs, constants)).place(Space::Constant).plus(field)
    }

    /// Tests samples with the depth and the stencil reference among `outputs`, and if `commit` updates the tile.
    pub fn test(&self, samples: &mut [Sample<'b>], outputs: &Outputs<'b>, commit: bool) {
        let (batch, tests) = (&self.batch, &self.key.tests);
        if !tests.any() {
            return;
        }
        let (b, front) = (batch.arguments.builder(), batch.is_front());
        let [front_stencil, back_stencil] =
            [0, 1].map(|face| self.constant(offset_of!(FragmentConstants, stencil) + face * size_of::<[u32; 3]>()));
        let mut stencil = [0, 4, 8]
            .map(|word| front.select(front_stencil.plus(word).load::<u32>(), back_stencil.plus(word).load::<u32>()));
        if let Some(reference) = outputs.get::<u32>(Output::BuiltIn(BuiltIn::FragStencilRefEXT, 0)) {
            stencil[0] = reference & 0xff;
        }
        for sample in samples {
            let depth = outputs.get(Output::BuiltIn(BuiltIn::FragDepth, 0));
            let depth = self.to_stored(depth.unwrap_or_else(|| batch.planes.depth(batch.point(Some(sample.number)))));
            let [depth_word, stencil_word] =
                [DEPTH, STENCIL].map(|attachment| batch.word(attachment, sample.number, 0));
            let outcome = tests.run(&Inputs {
                covered: sample.live,
                front,
                depth,
                stored_depth: if tests.depth.is_some() || tests.bounds { depth_word.load() } else { depth },
                bounds: self.constant(offset_of!(FragmentConstants, depth_bounds)).load_array(),
                stored_stencil: if tests.stencil.is_some() { stencil_word.load() } else { b.splat(0) },
                stencil,
            });
            sample.live = outcome.passed;
            if let Some((updated, value)) = outcome.stencil.filter(|_| commit) {
                b.when(updated, || stencil_word.store(value));
            }
            if commit && tests.depth_write {
                b.when(outcome.passed, || depth_word.store(depth));
            }
        }
    }

    /// Depth as its plane holds it, by the same steps as the rasterizer's own test.
    fn to_stored(&self, depth: F32<'b>) -> F32<'b> {
        let [least, greatest] = self.batch.depth_range();
        let depth = depth.clamp(least, greatest);
        self.key.format.depth_scale().map_or(depth, |scale| (depth * scale).round_even())
    }

    /// Drops the samples that the shader discards or masks, or that its alpha leaves out.
    pub fn apply_coverage(&self, samples: &mut [Sample<'b>], outputs: &Outputs<'b>) {
        let alpha = outputs.get::<f32>(Output::Location(Location { location: 0, component: 3 }));
        for Sample { number, live } in samples {
            if let Some(discarded) = outputs.get::<bool>(Output::Discarded) {
                *live &= !discarded;
            }
            if let Some(mask) = outputs.get::<u32>(Output::BuiltIn(BuiltIn::SampleMask, 0)) {
                *live &= ((mask >> *number) & 1).ne(0);
            }
            if let Some(alpha) = alpha.filter(|_| self.key.alpha_to_coverage) {
                *live &= (alpha * self.key.format.samples as f32).ge(number.signed().to_f32() + 0.5);
            }
        }
    }

    /// Adds the live samples to the lanes' totals, if the kernel counts.
    pub fn count(&self, samples: &[Sample<'b>]) {
        if self.key.counts {
            let totals = self.batch.arguments.field::<u64>(offset_of!(FragmentArgs, samples_passed));
            let total = totals.place(Space::Thread).at(totals.builder().lane_index() * 4);
            total.store(samples.iter().fold(total.load::<u32>(), |sum, sample| sum + sample.live.select::<u32>(1, 0)));
        }
    }

    /// Writes the shader's colours to the live samples.
    pub fn write_colors(&self, samples: &[Sample<'b>], outputs: &Outputs<'b>) {
        for &(location, color) in &self.key.colors {
            let Some(format) = self.key.format.formats[location] else { continue };
            let texel = |output: &dyn Fn(u32) -> Output| -> Texel<'b> {
                std::array::from_fn(|channel| {
                    let missing = format::missing_channel(format, channel);
                    match channel == 3 && self.key.alpha_to_one && !format.numeric.is_integer() {
                        true => self.batch.arguments.builder().splat(missing),
                        false => outputs.bits_or(output(channel as u32), missing),
                    }
                })
            };
            let source = texel(&|component| Output::Location(Location { location: location as u32, component }));
            let sources = [source, texel(&Output::SecondColor)];
            samples.iter().for_each(|sample| self.write_color(*sample, location, format, color, sources));
        }
    }

    fn write_color(
        &self,
        sample: Sample<'b>,
        location: usize,
        format: &Format,
        color: ColorAttachment,
        sources: [Texel<'b>; 2],
    ) {
        let place = |word: usize| self.batch.word(location, sample.number, word);
        let stored: format::Words = (0..format.words()).map(|word| place(word).load()).collect();
        let constant = self.constant(offset_of!(FragmentConstants, blend)).load_array();
        let mut words = match color.blend {
            Some(equations) => blend::blend(equations, format, sources, constant, &stored),
            None => format::encode(format, sources[0]),
        };
        let [written, used] =
            [color.write_mask, ash::vk::ColorComponentFlags::RGBA].map(|mask| format.channel_mask(mask));
        for (index, (word, &stored)) in words.iter_mut().zip(&stored).enumerate() {
            if let Some(op) = self.key.logic_op.filter(|_| takes_logic(format.numeric)) {
                *word = blend::logic(op, *word, stored) & used[index];
            }
            if !writes_all(format, color.write_mask) {
                *word = (*word & written[index]) | (stored & !written[index]);
            }
        }
        sample
            .live
            .builder()
            .when(sample.live, || words.iter().enumerate().for_each(|(index, &word)| place(index).store(word)));
    }
}
