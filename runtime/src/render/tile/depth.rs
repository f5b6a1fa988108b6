//! The depth test before shading, for draws that need no other test.
//!
//! Fragment kernels hold the general tests. This one computes depth by the same steps, so the two agree bit for bit.

use ash::vk;
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16};

use super::coverage::{LANE_X, LANE_Y};
use super::plane::{BLOCK_WIDTH, Plane, ROW_BLOCKS};
use crate::render::layout::{PIXEL, Primitive, linear, sample_positions};
use crate::render::state::{DepthTest, DrawState};

/// The test of one primitive in one tile.
#[derive(Clone, Copy)]
pub struct EarlyDepth<S: Simd> {
    test: DepthTest,
    scale: Option<f32>,
    range: [f32; 2],
    base: f32,
    step: [f32; 2],
    /// From the primitive's origin to the corner of each pixel of the tile's first block.
    distances: [i32x16<S>; 2],
}

impl<S: Simd> EarlyDepth<S> {
    #[inline(always)]
    pub fn new(simd: S, state: &DrawState, scale: Option<f32>, primitive: &Primitive, tile: [u16; 2]) -> Option<Self> {
        let distance = |axis: usize| i32::from(tile[axis]) * PIXEL - primitive.origin[axis];
        Some(Self {
            test: state.depth_test?,
            scale,
            range: state.viewports[(primitive.flags >> Primitive::VIEWPORT_SHIFT) as usize].depth_range,
            base: primitive.base[linear::DEPTH],
            step: [primitive.step_x[linear::DEPTH], primitive.step_y[linear::DEPTH]],
            distances: [
                i32x16::from_slice(simd, &LANE_X) * PIXEL + distance(0),
                i32x16::from_slice(simd, &LANE_Y) * PIXEL + distance(1),
            ],
        })
    }

    /// Clears the bits of `masks` whose samples fail, and stores the depth of the rest if the test writes.
    #[inline(always)]
    pub fn apply<const SAMPLES: usize>(
        &self,
        simd: S,
        planes: &mut [Plane],
        [column, row]: [usize; 2],
        masks: &mut [u32; SAMPLES],
    ) {
        let block = [(column * BLOCK_WIDTH) as i32 * PIXEL, 2 * row as i32 * PIXEL];
        for ((mask, plane), position) in
            masks.iter_mut().zip(&mut planes[..SAMPLES]).zip(sample_positions(SAMPLES as u32))
        {
            let x: f32x16<S> = (self.distances[0] + (block[0] + position[0])).to_float();
            let y: f32x16<S> = (self.distances[1] + (block[1] + position[1])).to_float();
            let mut depth = (y * self.step[1] + self.base + x * self.step[0]).max(self.range[0]).min(self.range[1]);
            if let Some(scale) = self.scale {
                depth = (depth * scale).round_ties_even();
            }
            let words: &mut [f32; 16] = bytemuck::cast_mut(&mut plane.0[row * ROW_BLOCKS + column]);
            let stored = f32x16::from_slice(simd, words);
            let passed = compare(self.test.compare, depth, stored) & mask32x16::from_bitmask(simd, (*mask).into());
            if self.test.write {
                passed.select(depth, stored).store_slice(words);
            }
            *mask = passed.to_bitmask() as u32;
        }
    }
}

#[inline(always)]
fn compare<S: Simd>(op: vk::CompareOp, new: f32x16<S>, stored: f32x16<S>) -> mask32x16<S> {
    // The usual operation comes before the jump table.
    if op == vk::CompareOp::LESS {
        return new.simd_lt(stored);
    }
    match op {
        vk::CompareOp::LESS_OR_EQUAL => new.simd_le(stored),
        vk::CompareOp::GREATER => new.simd_gt(stored),
        vk::CompareOp::GREATER_OR_EQUAL => new.simd_ge(stored),
        vk::CompareOp::EQUAL => new.simd_eq(stored),
        vk::CompareOp::NOT_EQUAL => !new.simd_eq(stored),
        _ => mask32x16::splat(new.simd, op == vk::CompareOp::ALWAYS),
    }
}
