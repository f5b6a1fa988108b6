//! Drops the candidates that lie behind all that their blocks hold, or behind a primitive of their own draw that will
//! cover them, for a fraction of what testing their samples costs.
//!
//! Each block's farthest depth is found afresh, so nothing that writes depth has to keep it up to date. The draw's
//! primitives only bring it nearer.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16, i32x16, u32x16};

use super::candidates::{Candidate, GROUP, Wholes};
use super::depth::EarlyDepth;
use super::place::Placed;
use super::plane::{Plane, ROW_BLOCKS, TILE_BLOCKS};
use crate::render::layout::{PIXEL, TILE_HEIGHT, TILE_WIDTH};

/// Whether a list of `length` is likely to repay a look at every block, in a tile that has `tested` so many before.
pub fn is_worthwhile(length: usize, tested: usize) -> bool {
    length >= TILE_BLOCKS / 2 && tested >= 3 * TILE_BLOCKS / 2
}

/// The pixels in the window of a primitive that is large enough to hide much, or else zero.
fn cover(primitive: &Placed) -> u32 {
    let [left, top, right, bottom] = primitive.window.map(u32::from);
    let pixels = right.saturating_sub(left) * bottom.saturating_sub(top);
    if pixels >= TILE_WIDTH * TILE_HEIGHT / 4 { pixels } else { 0 }
}

/// Whether `primitives` are likely to hide one another. The windows of one layer of triangles cover a tile twice.
pub fn are_layered(primitives: &[Placed]) -> bool {
    primitives.iter().map(cover).sum::<u32>() >= 4 * TILE_WIDTH * TILE_HEIGHT
}

/// For each block, a depth behind which nothing will show.
///
/// Depths are kept as *ranks*: their bits as integers, among which a stored NaN is no trouble, and inverted if the test
/// is for the greater.
pub struct Horizon {
    depth: EarlyDepth,
    inversion: i32,
    farthest: [i32; TILE_BLOCKS],
}

impl Horizon {
    /// One that hides nothing yet, if the test is one for the nearer.
    #[inline(always)]
    pub fn new(depth: EarlyDepth) -> Option<Self> {
        Some(Self { depth, inversion: -i32::from(depth.test.prefers_greater()?), farthest: [i32::MAX; TILE_BLOCKS] })
    }

    /// Brings it up to the depth `planes`.
    #[inline(always)]
    pub fn add_stored<S: Simd>(&mut self, simd: S, planes: &[Plane]) {
        for (block, farthest) in self.farthest.iter_mut().enumerate() {
            let mut ranks = i32x16::splat(simd, i32::MIN);
            for plane in planes {
                ranks =
                    ranks.max(u32x16::load_array_ref(simd, &plane.0[block]).bitcast::<i32x16<S>>() ^ self.inversion);
            }
            *farthest = ranks.reduce_max().min(*farthest);
        }
    }

    /// Brings it up to the large ones of `primitives`, which must replace all that the samples they pass hold.
    #[inline(always)]
    pub fn add_covers<S: Simd, const SAMPLES: usize, const EDGES: usize>(&mut self, simd: S, primitives: &[Placed]) {
        let columns = i32x16::from_fn(simd, |column| column as i32);
        for primitive in primitives.iter().filter(|primitive| cover(primitive) > 0) {
            let rank = self.ranks(simd, primitive, i32::MAX).reduce_max();
            let wholes = Wholes::new::<S, SAMPLES, EDGES>(simd, primitive);
            for (row, farthest) in self.farthest.as_chunks_mut::<ROW_BLOCKS>().0.iter_mut().enumerate() {
                let (whole, old) = (wholes.in_row(row), i32x16::load_array_ref(simd, farthest));
                let is_covered = columns.simd_ge(whole.start as i32) & columns.simd_lt(whole.end as i32);
                *farthest = is_covered.select(old.min(rank), old).to_array();
            }
        }
    }

    /// Moves those of `list` that may show to its start, and counts them. They come from the `listed` primitives of
    /// `group`.
    #[inline(always)]
    pub fn drop_behind<S: Simd>(
        &self,
        simd: S,
        (group, listed): (&[Placed; GROUP], Range<usize>),
        list: &mut [Candidate],
    ) -> usize {
        let mut nearest = [0; GROUP];
        for index in listed {
            nearest[index] = self.ranks(simd, &group[index], i32::MIN).reduce_min();
        }
        let mut kept = 0;
        for index in 0..list.len() {
            let candidate = list[index];
            list[kept] = candidate;
            kept += usize::from(nearest[candidate.primitive()] <= self.farthest[candidate.block()]);
        }
        kept
    }

    /// The ranks at the corners of a primitive's window. Rounding keeps order, so every sample's lies between them.
    /// Only a positive float is in the same order with all others as its bits are, so the rest rank as `unknown`.
    #[inline(always)]
    fn ranks<S: Simd>(&self, simd: S, primitive: &Placed, unknown: i32) -> i32x16<S> {
        let [left, top, right, bottom] = primitive.window.map(|pixel| f32::from(pixel) * PIXEL as f32);
        let x = f32x16::block_splat(f32x4::load_array(simd, [left, right, left, right]));
        let y = f32x16::block_splat(f32x4::load_array(simd, [top, top, bottom, bottom]));
        let [depths] = self.depth.beside::<S, 1>(primitive, [x, y], &[[0; 2]]);
        depths.simd_gt(0.0).select(depths.bitcast::<i32x16<S>>() ^ self.inversion, i32x16::splat(simd, unknown))
    }
}
