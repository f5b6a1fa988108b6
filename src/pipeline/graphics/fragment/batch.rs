//! The quads in a fragment kernel's lanes: where they are, what covers them, and the shader's inputs there.

use std::mem::offset_of;

use quadrille_runtime::render::{
    BLOCK_LANES, FragmentArgs, Mode, PIXEL, PLANE_BYTES, Primitive, QUAD_BYTES, Quads, SUBPIXEL_BITS, TILE_WIDTH,
    TileFormat, Viewport, sample_positions,
};
use spirv::BuiltIn;

use crate::ir::{Bool, F32, I32, Place, Ptr, Space, U32, Value};
use crate::pipeline::graphics::linkage::{Linkage, Varying};
use crate::routines::interpolation::{Planes, Point, mix};
use crate::spirv::{Import, Input, Interpolation, Position};

/// The lanes of a quad.
const QUAD: u32 = 4;

/// A pixel in each lane.
#[derive(Clone, Copy)]
pub struct Batch<'b> {
    pub arguments: Ptr<'b>,
    pub planes: Planes<'b>,
    pub format: TileFormat,
    mode: Mode,
    /// The pixel's byte offset in a plane.
    offset: U32<'b>,
    /// The two words of the entry's coverage, each for two samples.
    coverage: [U32<'b>; 2],
    /// The bit of the pixel's first sample in them.
    bit: U32<'b>,
    /// The pixel's corner, snapped, as a part that changes with the entry and a part that does not.
    corner: [[I32<'b>; 2]; 2],
}

impl<'b> Batch<'b> {
    /// The pixels of the entry numbered `first`, and of as many more as fill the lanes.
    pub fn new(arguments: Ptr<'b>, first: U32<'b>, mode: Mode, format: TileFormat) -> Self {
        let lane = arguments.builder().lane_index();
        let pointer = |field: usize| arguments.field::<u64>(field);
        // `within` is the lane's place among those that share its entry.
        let (number, within) = match mode {
            Mode::Packed => (first + (lane >> 2), lane & (QUAD - 1)),
            Mode::Strips if arguments.builder().lanes().count() <= BLOCK_LANES => (first, lane),
            Mode::Strips => (first + (lane >> BLOCK_LANES.ilog2()), lane & (BLOCK_LANES as u32 - 1)),
        };
        let entry =
            pointer(offset_of!(FragmentArgs, quads)).place(Space::Constant).at(number * size_of::<Quads>() as u32);
        let word = |field: usize| entry.plus(field).load::<u32>();
        let mut primitive = pointer(offset_of!(FragmentArgs, primitives)).place(Space::Constant);
        if mode == Mode::Packed {
            primitive = primitive.at(word(offset_of!(Quads, primitive)));
        }

        let start = word(offset_of!(Quads, offset));
        let (row_bytes, quad_size) = (TILE_WIDTH / 2 * QUAD_BYTES, 2 * PIXEL as u32);
        let in_tile = [
            (start & (row_bytes - 1)) << (quad_size / QUAD_BYTES).ilog2(),
            (start >> row_bytes.ilog2()) << quad_size.ilog2(),
        ];
        let in_entry = [((within >> 2) << 1) | (within & 1), (within >> 1) & 1];
        let origin = |axis: usize| arguments.field::<u32>(offset_of!(FragmentArgs, origin) + 4 * axis);
        Self {
            arguments,
            planes: Planes::new(primitive, pointer(offset_of!(FragmentArgs, varyings))),
            format,
            mode,
            offset: start + within * 4,
            coverage: match format.samples {
                1 => [word(offset_of!(Quads, coverage)); 2],
                _ => entry.plus(offset_of!(Quads, coverage)).load_array(),
            },
            bit: arguments.builder().splat(1u32) << within,
            corner: [0, 1]
                .map(|axis| [in_tile[axis], (origin(axis) + in_entry[axis]) << SUBPIXEL_BITS].map(U32::signed)),
        }
    }

    /// Whether the rasterizer found a sample covered.
    pub fn covers(&self, sample: U32<'b>) -> Bool<'b> {
        let word: U32 = sample.lt(2).select(self.coverage[0], self.coverage[1]);
        (word & (self.bit << ((sample & 1) * BLOCK_LANES as u32))).ne(0)
    }

    /// The place of one word of one sample of an attachment.
    pub fn word(&self, attachment: usize, sample: U32<'b>, word: usize) -> Place<'b> {
        let tile = self.arguments.field::<u64>(offset_of!(FragmentArgs, planes)).place(Space::Thread).at(self.offset);
        let first = tile.plus((self.format.first_plane(attachment) + word) * PLANE_BYTES as usize);
        let sample_bytes = self.format.words(attachment) as u32 * PLANE_BYTES;
        match sample.as_constant() {
            Some(sample) => first.plus((sample * sample_bytes) as usize),
            None => first.at(sample * sample_bytes),
        }
    }

    pub fn is_front(&self) -> Bool<'b> {
        (self.planes.header().1 & Primitive::FRONT).ne(0)
    }

    fn viewport_index(&self) -> U32<'b> {
        self.planes.header().1 >> Primitive::VIEWPORT_SHIFT
    }

    /// What depth is clamped to.
    pub fn depth_range(&self) -> [F32<'b>; 2] {
        let viewports = self.arguments.field::<u64>(offset_of!(FragmentArgs, viewports)).place(Space::Constant);
        viewports
            .at(self.viewport_index() * size_of::<Viewport>() as u32)
            .plus(offset_of!(Viewport, depth_range))
            .load_array()
    }

    /// Where a sample lies in its pixel, in snapped coordinates; with `None`, the centre.
    fn sample_position(&self, sample: Option<U32<'b>>) -> [I32<'b>; 2] {
        let b = self.arguments.builder();
        let Some(sample) = sample else { return [b.splat(PIXEL / 2); 2] };
        [0, 1].map(|axis| {
            let positions = sample_positions(self.format.samples).iter().rev();
            let bytes = positions.fold(0, |bytes, position| bytes << 8 | position[axis] as u32);
            ((b.splat(bytes) >> ((sample & (self.format.samples - 1)) * 8)) & 0xff).signed()
        })
    }

    /// A sample of the pixel, or with `None` its centre, as the primitive's planes take it.
    pub fn point(&self, sample: Option<U32<'b>>) -> Point<'b> {
        self.point_at(self.sample_position(sample))
    }

    /// The two parts of a position `within` the pixel. A sum would move a constant out of the part that is hoisted.
    fn coordinates(&self, within: [I32<'b>; 2]) -> [[I32<'b>; 2]; 2] {
        [0, 1].map(|axis| [self.corner[axis][0], self.corner[axis][1] | within[axis]])
    }

    fn point_at(&self, within: [I32<'b>; 2]) -> Point<'b> {
        let origin = self.planes.header().0;
        let coordinates = self.coordinates(within);
        [0, 1].map(|axis| (coordinates[axis][0] + (coordinates[axis][1] - origin[axis])).to_f32())
    }

    /// Each sample's number, and whether it is covered.
    fn samples(&self) -> impl DoubleEndedIterator<Item = (U32<'b>, Bool<'b>)> {
        (0..self.format.samples)
            .map(|sample| self.arguments.builder().splat(sample))
            .map(|sample| (sample, self.covers(sample)))
    }

    /// The centre if all samples are covered or none is, and otherwise the first covered sample.
    fn centroid(&self) -> Point<'b> {
        let centre = self.sample_position(None);
        let (mut position, mut all) = (centre, self.arguments.builder().splat(true));
        for (sample, covered) in self.samples().rev() {
            let here = self.sample_position(Some(sample));
            position = [0, 1].map(|axis| covered.select(here[axis], position[axis]));
            all &= covered;
        }
        self.point_at([0, 1].map(|axis| all.select(centre[axis], position[axis])))
    }
}

/// One run of the shader for a batch.
pub struct Invocation<'b, 'a> {
    batch: Batch<'b>,
    linkage: &'a Linkage,
    /// The sample, when each is shaded on its own.
    sample: Option<U32<'b>>,
    /// Whether the lane is more than a helper.
    live: Bool<'b>,
    /// The perspective weights at the sample, or at the centre.
    weights: [F32<'b>; 2],
}

impl<'b, 'a> Invocation<'b, 'a> {
    pub fn new(batch: Batch<'b>, linkage: &'a Linkage, sample: Option<U32<'b>>, live: Bool<'b>) -> Self {
        let weights = match batch.mode {
            Mode::Packed => batch.planes.perspective_weights(batch.point(sample)),
            Mode::Strips => batch.planes.shared_perspective_weights(batch.point(sample)),
        };
        Self { batch, linkage, sample, live, weights }
    }

    /// The value of an input or a built-in.
    pub fn import(&self, import: &Import, args: &[Value]) -> Option<Value> {
        match *import {
            Import::Input(input) => self.input(input, args).map(F32::value),
            Import::BuiltIn(built_in, index) => self.built_in(built_in, index as usize),
            _ => None,
        }
    }

    fn input(&self, input: Input, args: &[Value]) -> Option<F32<'b>> {
        let (batch, b) = (&self.batch, self.live.builder());
        let point = match input.at {
            Position::Centroid if self.sample.is_none() && batch.format.samples > 1 => Some(batch.centroid()),
            Position::Default | Position::Centroid => None,
            Position::Sample => Some(batch.point(Some(b.typed(args[0])))),
            Position::Offset => {
                let centre = batch.point(None);
                Some([0, 1].map(|axis| b.typed::<f32>(args[axis]).mul_add(PIXEL as f32, centre[axis])))
            }
        };
        self.varying(Varying::Location(input.location), input.interpolation, point)
    }

    /// A varying at `point`, or with `None` where the invocation is.
    fn varying(&self, varying: Varying, interpolation: Interpolation, point: Option<Point<'b>>) -> Option<F32<'b>> {
        let planes = self.batch.planes;
        let (words, index) = self.linkage.find(varying)?;
        let weights = match interpolation {
            Interpolation::Flat => return Some(planes.word(0, words, index)),
            Interpolation::Perspective => point.map_or(self.weights, |point| planes.perspective_weights(point)),
            Interpolation::Linear => {
                let (words, index) = self.linkage.find(Varying::W)?;
                planes.screen_weights(
                    point.unwrap_or_else(|| self.batch.point(self.sample)),
                    planes.corners(words, index),
                )
            }
        };
        Some(mix(planes.corners(words, index), weights))
    }

    fn built_in(&self, built_in: BuiltIn, index: usize) -> Option<Value> {
        let (batch, b) = (&self.batch, self.live.builder());
        let point = batch.point(self.sample);
        let position = batch.sample_position(self.sample);
        Some(match (built_in, index) {
            (BuiltIn::FragCoord, 0 | 1) => {
                let [entry, lane] = batch.coordinates(position)[index];
                ((entry + lane).to_f32() * (1.0 / PIXEL as f32)).value()
            }
            (BuiltIn::FragCoord, 2) => batch.planes.depth(point).value(),
            (BuiltIn::FragCoord, _) => batch.planes.inverse_w(point).value(),
            (BuiltIn::PointCoord, 0 | 1) => self.weights[index].value(),
            (BuiltIn::SamplePosition, 0 | 1) => (position[index].to_f32() * (1.0 / PIXEL as f32)).value(),
            (BuiltIn::SampleId, _) => self.sample?.value(),
            (BuiltIn::SampleMask, 0) => {
                let covered =
                    batch.samples().map(|(sample, covered)| covered.select::<u32>(b.splat(1u32) << sample, 0));
                let mask = covered.reduce(|mask, bit| mask | bit)?;
                self.sample.map_or(mask, |sample| mask & (b.splat(1u32) << sample)).value()
            }
            (BuiltIn::FrontFacing, _) => batch.is_front().value(),
            (BuiltIn::HelperInvocation, _) => (!self.live).value(),
            (BuiltIn::PrimitiveId, _) => batch.planes.header().2.value(),
            (BuiltIn::ViewportIndex, _) => batch.viewport_index().value(),
            (BuiltIn::Layer, _) => batch.arguments.field::<u32>(offset_of!(FragmentArgs, layer)).value(),
            (BuiltIn::ViewIndex, _) => batch.arguments.field::<u32>(offset_of!(FragmentArgs, view)).value(),
            _ => self.varying(Varying::built_in(built_in, index as u32)?, Interpolation::Perspective, None)?.value(),
        })
    }
}
