//! Drops the candidates that lie behind all that their blocks hold, for a fraction of what testing their samples costs.
//!
//! Each block's farthest depth is found afresh for each list, so nothing that writes depth has to keep it up to date.
//! The list's own primitives only bring it nearer.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16, i32x16, u32x16};

use super::candidates::{Candidate, GROUP};
use super::depth::EarlyDepth;
use super::place::Placed;
use super::plane::{Plane, TILE_BLOCKS};
use crate::render::layout::PIXEL;

/// Whether a list of `length` is likely to repay a look at every block, in a tile that has `tested` so many before.
pub fn is_worthwhile(length: usize, tested: usize) -> bool {
    length >= TILE_BLOCKS / 2 && tested >= 3 * TILE_BLOCKS / 2
}

/// Moves those of `list` that may pass the test against the depth `planes` to its start, and counts them. They come from
/// the `listed` primitives of `group`.
#[inline(always)]
pub fn drop_occluded<S: Simd>(
    simd: S,
    depth: EarlyDepth,
    planes: &[Plane],
    (group, listed): (&[Placed; GROUP], Range<usize>),
    list: &mut [Candidate],
) -> usize {
    // Depths compare as integers, among which a stored NaN is no trouble. Inverted, they suit a test for the greater.
    let Some(inversion) = depth.test.prefers_greater().map(|greater| -i32::from(greater)) else { return list.len() };
    let mut farthest = [0; TILE_BLOCKS];
    for (block, farthest) in farthest.iter_mut().enumerate() {
        let mut ranks = i32x16::splat(simd, i32::MIN);
        for plane in planes {
            ranks = ranks.max(u32x16::load_array_ref(simd, &plane.0[block]).bitcast::<i32x16<S>>() ^ inversion);
        }
        *farthest = ranks.reduce_max();
    }
    let mut nearest = [0; GROUP];
    for index in listed {
        let depths = at_corners(simd, depth, &group[index]);
        // Only a positive float is in the same order with all others as its bits are.
        let ranks =
            depths.simd_gt(0.0).select(depths.bitcast::<i32x16<S>>() ^ inversion, i32x16::splat(simd, i32::MIN));
        nearest[index] = ranks.reduce_min();
    }
    let mut kept = 0;
    for index in 0..list.len() {
        let candidate = list[index];
        list[kept] = candidate;
        kept += usize::from(nearest[candidate.primitive()] <= farthest[candidate.block()]);
    }
    kept
}

/// The depths at the corners of a primitive's window. Rounding keeps order, so every sample's lies between them.
#[inline(always)]
fn at_corners<S: Simd>(simd: S, depth: EarlyDepth, primitive: &Placed) -> f32x16<S> {
    let [left, top, right, bottom] = primitive.window.map(|pixel| f32::from(pixel) * PIXEL as f32);
    let x = f32x16::block_splat(f32x4::load_array(simd, [left, right, left, right]));
    let y = f32x16::block_splat(f32x4::load_array(simd, [top, top, bottom, bottom]));
    depth.beside::<S, 1>(primitive, [x, y], &[[0; 2]])[0]
}
