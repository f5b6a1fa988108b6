//! The depth test before shading, for draws that need no other test.
//!
//! Fragment kernels hold the general tests. This one computes depth by the same steps, so the two agree bit for bit.

use ash::vk::CompareOp;
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16};

use super::place::Placed;
use super::plane::{BLOCK_WIDTH, LANE_X, LANE_Y, Plane, ROW_BLOCKS};
use crate::render::layout::{PIXEL, sample_positions};
use crate::render::state::DepthTest;

/// The least number above 0.
const TINY: f32 = f32::from_bits(1);

impl DepthTest {
    /// The rasterizer's form of a depth test, if it has one.
    pub fn new(compare: CompareOp, write: bool) -> Option<Self> {
        // Two finite floats differ by 0 only if they are equal, so one range of differences stands for each operation.
        let passing = match compare {
            CompareOp::LESS => [f32::NEG_INFINITY, -TINY],
            CompareOp::LESS_OR_EQUAL => [f32::NEG_INFINITY, 0.0],
            CompareOp::EQUAL => [0.0, 0.0],
            CompareOp::GREATER_OR_EQUAL => [0.0, f32::INFINITY],
            CompareOp::GREATER => [TINY, f32::INFINITY],
            CompareOp::NEVER | CompareOp::ALWAYS => [1.0, 0.0],
            _ => return None,
        };
        Some(Self { passing, always: compare == CompareOp::ALWAYS, write })
    }
}

/// The test of one draw.
#[derive(Clone, Copy, Default)]
pub struct EarlyDepth {
    pub test: DepthTest,
    /// What depth 1 is stored as if the attachment is normalised, and otherwise 0. The multiplication may be hoisted out
    /// of its branch, where the payload of a `None` could be a denormal and cost hundreds of cycles.
    pub scale: f32,
}

/// One primitive's depth across a tile, and the draw's test, in vectors.
pub struct DepthPlane<S: Simd> {
    base: f32x16<S>,
    steps: [f32x16<S>; 2],
    range: [f32x16<S>; 2],
    /// From the primitive's origin to the corner of each pixel of the tile's first block. Such numbers add exactly.
    distances: [f32x16<S>; 2],
    always: mask32x16<S>,
}

impl EarlyDepth {
    #[inline(always)]
    pub fn plane<S: Simd>(&self, simd: S, primitive: &Placed) -> DepthPlane<S> {
        let Placed { depth: [base, step_x, step_y], distance: [x, y], depth_range: [least, greatest], .. } = *primitive;
        DepthPlane {
            base: f32x16::splat(simd, base),
            steps: [f32x16::splat(simd, step_x), f32x16::splat(simd, step_y)],
            range: [f32x16::splat(simd, least), f32x16::splat(simd, greatest)],
            distances: [
                (i32x16::load_array(simd, LANE_X) * PIXEL + x).to_float(),
                (i32x16::load_array(simd, LANE_Y) * PIXEL + y).to_float(),
            ],
            always: mask32x16::splat(simd, self.test.always),
        }
    }

    /// Drops the samples of a block that fail, and stores the depth of the rest if the test writes.
    #[inline(always)]
    pub fn apply<S: Simd, const SAMPLES: usize>(
        &self,
        plane: &DepthPlane<S>,
        stored: &mut [Plane],
        [column, row]: [usize; 2],
        covered: &mut [mask32x16<S>; SAMPLES],
    ) {
        static COLUMNS: [f32; ROW_BLOCKS] = {
            let (mut columns, mut column) = ([0.0; ROW_BLOCKS], 0);
            while column < ROW_BLOCKS {
                columns[column] = (column * BLOCK_WIDTH) as f32 * PIXEL as f32;
                column += 1;
            }
            columns
        };
        let [x, y] = [plane.distances[0] + COLUMNS[column], plane.distances[1] + (2 * row as i32 * PIXEL) as f32];
        for ((covered, stored), position) in covered.iter_mut().zip(stored).zip(sample_positions(SAMPLES as u32)) {
            let depth =
                (y + position[1] as f32) * plane.steps[1] + plane.base + (x + position[0] as f32) * plane.steps[0];
            let mut depth = depth.max(plane.range[0]).min(plane.range[1]);
            if self.scale != 0.0 {
                depth = (depth * self.scale).round_ties_even();
            }
            let words: &mut [f32; 16] = bytemuck::cast_mut(&mut stored.0[row * ROW_BLOCKS + column]);
            let stored = f32x16::load_array_ref(depth.simd, words);
            let difference = depth - stored;
            *covered &=
                (difference.simd_ge(self.test.passing[0]) & difference.simd_le(self.test.passing[1])) | plane.always;
            if self.test.write {
                covered.select(depth, stored).store_array(words);
            }
        }
    }
}
