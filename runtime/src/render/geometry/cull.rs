//! Drops most triangles that draw nothing, sixteen at a time, before anything is computed for one alone.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};

use super::project::{Screen, UNPROJECTED};
use super::setup::{Facing, SampleGrid};
use crate::render::layout::{PIXEL, Rect, SUBPIXEL_BITS};

/// The triangles that are judged together.
pub const GROUP: usize = 16;

/// What becomes of a group of triangles, with a bit for each.
pub struct Verdict {
    /// Those that may draw something.
    pub kept: u32,
    /// Those that need the clipper.
    pub clipped: u32,
    /// The first pixel that each of the others may cover, and the one past the last, with y in the high halves.
    corners: [[i32; GROUP]; 2],
}

impl Verdict {
    /// The pixels that a triangle may cover, if it is kept and not clipped.
    #[inline(always)]
    pub fn bounds(&self, triangle: usize) -> Rect {
        let [min, max] =
            [0, 1].map(|end| self.corners[end][triangle]).map(|both| [both as u16, (both >> u16::BITS) as u16]);
        Rect { min, max }
    }
}

/// The tests that one piece's triangles must pass.
pub struct Culler {
    pub scissor: Rect,
    pub grid: SampleGrid,
    pub facing: Facing,
}

impl Culler {
    /// Judges the triangles whose corners are `slots`. Only exact tests drop one, so setup would have dropped it too.
    #[inline(always)]
    pub fn judge<S: Simd>(&self, simd: S, screen: &Screen, slots: &[[u16; 3]; GROUP]) -> Verdict {
        let [x0, y0] = gather(simd, screen, slots, 0);
        let [x1, y1] = gather(simd, screen, slots, 1);
        let [x2, y2] = gather(simd, screen, slots, 2);
        let (low, high) = ([x0.min(x1).min(x2), y0.min(y1).min(y2)], [x0.max(x1).max(x2), y0.max(y1).max(y2)]);
        let clipped = low[0].simd_eq(UNPROJECTED);
        let beyond_one_plane = high[0].simd_eq(UNPROJECTED) & (y0 & y1 & y2).simd_ne(0);

        let [left, right] = self.pixels(low[0], high[0], 0);
        let [top, bottom] = self.pixels(low[1], high[1], 1);
        let mut visible = left.simd_lt(right) & top.simd_lt(bottom);

        // Differences convert exactly and rounding keeps order, so unequal products give the area's true sign.
        let ascending = (x1 - x0).to_float::<f32x16<S>>() * (y2 - y0).to_float::<f32x16<S>>();
        let descending = (y1 - y0).to_float::<f32x16<S>>() * (x2 - x0).to_float::<f32x16<S>>();
        if self.facing.culls(true) {
            visible &= ascending.simd_le(descending);
        }
        if self.facing.culls(false) {
            visible &= ascending.simd_ge(descending);
        }

        // In a fine mesh many triangles fall between the samples of the few pixels that they touch.
        let small = visible & (right - left).max(bottom - top).simd_le(2) & !clipped;
        if self.grid.is_single() && small.any_true() {
            let [x, y] = [(left << SUBPIXEL_BITS) + PIXEL / 2, (top << SUBPIXEL_BITS) + PIXEL / 2];
            let short = (high[0] - low[0]).max(high[1] - low[1]).simd_lt(SHORT);
            let corners = [[x0 - x, y0 - y], [x1 - x, y1 - y], [x2 - x, y2 - y]];
            visible &= !(small & short & misses_quad(corners));
        }
        let kept = (clipped & !beyond_one_plane) | (visible & !clipped);
        let corners = [(left | top << u16::BITS).to_array(), (right | bottom << u16::BITS).to_array()];
        Verdict { kept: kept.to_bitmask() as u32, clipped: clipped.to_bitmask() as u32, corners }
    }

    /// The range of pixels along `axis`, within the scissor, with a sample from `low` up to `high`.
    #[inline(always)]
    fn pixels<S: Simd>(&self, low: i32x16<S>, high: i32x16<S>, axis: usize) -> [i32x16<S>; 2] {
        [
            ((low + self.grid.low_bias) >> SUBPIXEL_BITS).max(i32::from(self.scissor.min[axis])),
            ((high + self.grid.high_bias) >> SUBPIXEL_BITS).min(i32::from(self.scissor.max[axis])),
        ]
    }
}

/// Below this extent a triangle's edge functions cannot overflow near it.
const SHORT: i32 = 32 * PIXEL;

/// The x and y of one corner of each triangle.
#[inline(always)]
fn gather<S: Simd>(simd: S, screen: &Screen, slots: &[[u16; 3]; GROUP], corner: usize) -> [i32x16<S>; 2] {
    let mut pairs = [0u64; GROUP];
    for (pair, triangle) in pairs.iter_mut().zip(slots) {
        *pair = bytemuck::cast(screen.position(triangle[corner]));
    }
    let words: &[i32] = bytemuck::cast_slice(&pairs);
    let (x, y) = i32x16::from_slice(simd, &words[..16]).deinterleave(i32x16::from_slice(simd, &words[16..]));
    [x, y]
}

/// Whether a triangle of either winding strictly misses all four pixel centres of the quad whose first is the origin.
#[inline(always)]
fn misses_quad<S: Simd>([a, b, c]: [[i32x16<S>; 2]; 3]) -> fearless_simd::mask32x16<S> {
    let (ab, bc, ca) = (edge_at_quad(a, b), edge_at_quad(b, c), edge_at_quad(c, a));
    let mut misses = fearless_simd::mask32x16::splat(a[0].simd, true);
    for pixel in 0..4 {
        let least = ab[pixel].min(bc[pixel]).min(ca[pixel]);
        let most = ab[pixel].max(bc[pixel]).max(ca[pixel]);
        misses &= least.simd_lt(0) & most.simd_gt(0);
    }
    misses
}

#[inline(always)]
fn edge_at_quad<S: Simd>(from: [i32x16<S>; 2], to: [i32x16<S>; 2]) -> [i32x16<S>; 4] {
    let value = from[0] * to[1] - from[1] * to[0];
    let (across, down) = ((from[1] - to[1]) << SUBPIXEL_BITS, (to[0] - from[0]) << SUBPIXEL_BITS);
    [value, value + across, value + down, value + across + down]
}
