//! Places a primitive in one tile: its edge functions and its depth plane, counted from there.
//!
//! Edge functions (Pineda, "A Parallel Algorithm for Polygon Rasterization") are exact. They are taken at the tile's
//! centre and divided by a pixel, after which 32 bits hold them anywhere in the tile. A shape's edges are the four lanes
//! of a vector. A draw's primitives are all placed before any is scanned, so that their cache misses overlap.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, i32x4};

use super::plane::{BLOCK_WIDTH, LANE_X, LANE_Y, QUAD_ROWS, ROW_BLOCKS, Window};
use crate::render::layout::{
    BLOCK_LANES, PIXEL, Primitive, SUBPIXEL_BITS, TILE_HEIGHT, TILE_WIDTH, linear, sample_positions,
};
use crate::render::state::DrawState;

/// The pixel of a tile that edge functions are counted from.
pub const CENTRE: [i32; 2] = [TILE_WIDTH as i32 / 2, TILE_HEIGHT as i32 / 2];
/// An edge function that is this far from 0 at the centre has one sign in the whole tile.
const FAR: i32 = 1 << 30;

/// Where the lanes are along x in each column of blocks.
pub static COLUMNS: [Positions<BLOCK_LANES>; ROW_BLOCKS] = Positions::table(LANE_X, BLOCK_WIDTH, CENTRE[0]);
/// Where each quad's lanes are along y in each row of blocks.
pub static ROWS: [Positions<4>; QUAD_ROWS] = Positions::table(LANE_Y, 2, CENTRE[1]);

/// Where some lanes are along one axis of a tile.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub struct Positions<const LANES: usize> {
    /// In pixels from the centre.
    pub centred: [i32; LANES],
    /// In snapped coordinates from the corner.
    pub snapped: [f32; LANES],
}

impl<const LANES: usize> Positions<LANES> {
    const fn table<const BLOCKS: usize>(lanes: [i32; BLOCK_LANES], size: usize, centre: i32) -> [Self; BLOCKS] {
        let (mut table, mut index) = ([Self { centred: [0; LANES], snapped: [0.0; LANES] }; BLOCKS], 0);
        while index < BLOCKS * LANES {
            let (block, lane) = (index / LANES, index % LANES);
            let pixel = (block * size) as i32 + lanes[lane];
            (table[block].centred[lane], table[block].snapped[lane]) = (pixel - centre, (pixel * PIXEL) as f32);
            index += 1;
        }
        table
    }
}

/// A primitive in a tile.
///
/// A sample is inside an edge where `at_centre[sample] + steps[0] * x + steps[1] * y >= 0`, in pixels from the centre.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(16))]
pub struct Placed {
    pub steps: [[i32; 4]; 2],
    pub at_centre: [[i32; 4]; 4],
    /// Depth at the primitive's origin, and its steps in x and y.
    pub depth: [f32; 3],
    /// From the primitive's origin to the tile's, snapped.
    pub distance: [f32; 2],
    pub depth_range: [f32; 2],
    /// The first column and row in the tile that it may cover, and those past the last.
    pub window: [u8; 4],
    /// Its byte offset among its chunk's primitives.
    pub primitive: u32,
}

impl Placed {
    /// Becomes the primitive with this `number`, which has 3 `EDGES` or 4.
    #[inline(always)]
    pub fn set<S: Simd, const SAMPLES: usize, const EDGES: usize>(
        &mut self,
        simd: S,
        (number, primitive): (usize, &Primitive),
        tile: &Window,
        state: &DrawState,
    ) {
        let (a, [b, c]) = (primitive.origin, primitive.corners);
        let d = [b[0] + c[0] - a[0], b[1] + c[1] - a[1]];
        let is_band = EDGES == 4 && primitive.flags & Primitive::BAND != 0;
        let (from, to) = match (EDGES, is_band) {
            (3, _) => ([a, b, c, c], [b, c, a, a]),
            (_, false) => ([a, b, d, c], [b, d, c, a]),
            (_, true) => ([a, d, a, d], [b, c, b, c]),
        };
        let (from, to) = (coordinates(simd, from), coordinates(simd, to));
        let steps = [from[1] - to[1], to[0] - from[0]];
        // -1 unless it is a top or left edge, on which samples are inside (Vulkan, "Basic Polygon Rasterization").
        let bias = (steps[0] + steps[0] + steps[1].clamp(0, 1) - 1) >> (i32::BITS - 1);
        let origin = [i32::from(tile.origin[0]) * PIXEL, i32::from(tile.origin[1]) * PIXEL];
        for (sample, position) in sample_positions(SAMPLES as u32).iter().enumerate() {
            let position = if is_band { [PIXEL / 2; 2] } else { *position };
            let x = i32x4::splat(simd, origin[0] + CENTRE[0] * PIXEL + position[0]) - from[0];
            let y = i32x4::splat(simd, origin[1] + CENTRE[1] * PIXEL + position[1]) - from[1];
            let is_masked = state.raster.sample_mask >> sample & 1 == 0;
            self.at_centre[sample] = if is_masked { [-FAR; 4] } else { evaluate(steps, [x, y], bias).to_array() };
        }
        self.steps = [steps[0].to_array(), steps[1].to_array()];

        let pixels = tile.pixels.intersect(primitive.bounds);
        let ([left, top], [right, bottom], [x, y]) = (pixels.min, pixels.max, tile.origin);
        self.window = [(left - x) as u8, (top - y) as u8, (right - x) as u8, (bottom - y) as u8];
        self.depth = [primitive.base[linear::DEPTH], primitive.step_x[linear::DEPTH], primitive.step_y[linear::DEPTH]];
        self.distance = [(origin[0] - a[0]) as f32, (origin[1] - a[1]) as f32];
        self.depth_range = state.viewports[(primitive.flags >> Primitive::VIEWPORT_SHIFT) as usize].depth_range;
        self.primitive = (number * size_of::<Primitive>()) as u32;
    }
}

#[inline(always)]
fn coordinates<S: Simd>(simd: S, [a, b, c, d]: [[i32; 2]; 4]) -> [i32x4<S>; 2] {
    [i32x4::load_array(simd, [a[0], b[0], c[0], d[0]]), i32x4::load_array(simd, [a[1], b[1], c[1], d[1]])]
}

/// `(steps · distances + bias) / PIXEL`, rounded down and held within about [`FAR`].
///
/// The products need 46 bits. Wrapping arithmetic gives the result exactly whenever it fits, and an estimate in floats
/// tells whether it does. Only the fractions of pixels are summed before the division, and the guard band keeps that
/// sum within 32 bits.
#[inline(always)]
fn evaluate<S: Simd>(steps: [i32x4<S>; 2], [x, y]: [i32x4<S>; 2], bias: i32x4<S>) -> i32x4<S> {
    let pixels = [(x + PIXEL / 2) >> SUBPIXEL_BITS, (y + PIXEL / 2) >> SUBPIXEL_BITS];
    let fractions = steps[0] * (x - (pixels[0] << SUBPIXEL_BITS)) + steps[1] * (y - (pixels[1] << SUBPIXEL_BITS));
    let wrapped = steps[0] * pixels[0] + steps[1] * pixels[1] + ((fractions + bias) >> SUBPIXEL_BITS);
    let estimate = steps[0].to_float::<f32x4<S>>() * pixels[0].to_float::<f32x4<S>>()
        + steps[1].to_float::<f32x4<S>>() * pixels[1].to_float::<f32x4<S>>();
    let far = estimate.max(-FAR as f32).min(FAR as f32).to_int::<i32x4<S>>();
    estimate.abs().simd_lt(FAR as f32).select(wrapped, far)
}
