//! Which samples of a tile a primitive covers, a block at a time.
//!
//! Edge functions (Pineda, "A Parallel Algorithm for Polygon Rasterization") are exact. They are set up in 64 bits at
//! the tile's centre and divided by a pixel, after which 32 bits hold them anywhere in the tile.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};

use super::plane::{BLOCK_WIDTH, QUAD_ROWS, ROW_BLOCKS, Window};
use crate::render::layout::{PIXEL, Primitive, SUBPIXEL_BITS, TILE_HEIGHT, TILE_WIDTH, sample_positions};

/// The column of each lane in its block.
pub const LANE_X: [i32; 16] = [0, 1, 0, 1, 2, 3, 2, 3, 4, 5, 4, 5, 6, 7, 6, 7];
/// The row of each lane in its block.
pub const LANE_Y: [i32; 16] = [0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1];
/// The lanes of a block that lie left of each column.
const LEFT_OF: [u32; BLOCK_WIDTH + 1] = [0, 0x5, 0xf, 0x5f, 0xff, 0x5ff, 0xfff, 0x5fff, 0xffff];
/// The lanes in a block's upper row, and in its lower one.
const ROW_LANES: [u32; 2] = [0x3333, 0xcccc];

const CENTRE: [i32; 2] = [TILE_WIDTH as i32 / 2, TILE_HEIGHT as i32 / 2];
/// An edge function that is this far from 0 at the centre has one sign in the whole tile.
const FAR: i64 = 1 << 30;
/// Up to this many blocks wide, trying every block is quicker than finding where each row starts and ends.
const NARROW: usize = 3;

/// What receives a primitive's coverage.
pub trait Blocks<S: Simd, const SAMPLES: usize> {
    /// `masks` has, for each sample, a bit for each covered lane of the block; not all are 0.
    fn block(&mut self, simd: S, column: usize, row: usize, masks: [u32; SAMPLES]);
}

/// A sample is inside where `at_centre[sample] + step[0] * x + step[1] * y >= 0`, in pixels from the tile's centre.
#[derive(Clone, Copy)]
struct Edge<const SAMPLES: usize> {
    step: [i32; 2],
    at_centre: [i32; SAMPLES],
}

impl<const SAMPLES: usize> Edge<SAMPLES> {
    /// The edge with the inside on its right. `samples` are those of the centre pixel.
    #[inline(always)]
    fn new(from: [i32; 2], to: [i32; 2], samples: &[[i32; 2]; SAMPLES]) -> Self {
        let step = [from[1] - to[1], to[0] - from[0]];
        // Samples exactly on a top or left edge are inside (Vulkan, "Basic Polygon Rasterization").
        let excluded = i64::from(2 * step[0] + step[1].signum() <= 0);
        let mut at_centre = [0; SAMPLES];
        for (at_centre, sample) in at_centre.iter_mut().zip(samples) {
            let term = |axis: usize| i64::from(step[axis]) * i64::from(sample[axis] - from[axis]);
            *at_centre = ((term(0) + term(1) - excluded) >> SUBPIXEL_BITS).clamp(-FAR, FAR) as i32;
        }
        Self { step, at_centre }
    }
}

/// Gives `sink` the blocks in which `primitive` covers a sample of `sample_mask` within `window`, row by row.
#[inline(always)]
pub fn scan<S: Simd, const SAMPLES: usize>(
    simd: S,
    primitive: &Primitive,
    window: &Window,
    sample_mask: u32,
    sink: &mut impl Blocks<S, SAMPLES>,
) {
    let is_band = primitive.flags & Primitive::BAND != 0;
    let mut samples = [[0; 2]; SAMPLES];
    for (sample, position) in samples.iter_mut().zip(sample_positions(SAMPLES as u32)) {
        let position = if is_band { [PIXEL / 2; 2] } else { *position };
        *sample = [0, 1].map(|axis| (i32::from(window.origin[axis]) + CENTRE[axis]) * PIXEL + position[axis]);
    }
    let (a, [b, c]) = (primitive.origin, primitive.corners);
    let first = Edge::new(a, b, &samples);
    if primitive.flags & (Primitive::BAND | Primitive::PARALLELOGRAM) == 0 {
        let edges = [first, Edge::new(b, c, &samples), Edge::new(c, a, &samples)];
        return scan_edges(simd, &edges, window, sample_mask, sink);
    }
    let d = [b[0] + c[0] - a[0], b[1] + c[1] - a[1]];
    let third = Edge::new(d, c, &samples);
    let edges = match is_band {
        true => [first, third, first, third],
        false => [first, Edge::new(b, d, &samples), third, Edge::new(c, a, &samples)],
    };
    scan_edges(simd, &edges, window, sample_mask, sink);
}

#[inline(always)]
fn scan_edges<S: Simd, const SAMPLES: usize, const EDGES: usize>(
    simd: S,
    edges: &[Edge<SAMPLES>; EDGES],
    window: &Window,
    sample_mask: u32,
    sink: &mut impl Blocks<S, SAMPLES>,
) {
    let (xs, ys) = (window.range(0), window.range(1));
    let columns = xs.start / BLOCK_WIDTH..xs.end.div_ceil(BLOCK_WIDTH);
    let spans = (columns.len() > NARROW).then(
        #[inline(always)]
        || row_spans(simd, edges),
    );
    let (lane_x, lane_y) = (i32x16::from_slice(simd, &LANE_X), i32x16::from_slice(simd, &LANE_Y));
    let mut across_block = [lane_x; EDGES];
    for (values, edge) in across_block.iter_mut().zip(edges) {
        *values = lane_x * edge.step[0] + (-lane_y & edge.step[1]);
    }

    for row in window.quad_rows() {
        let in_rows =
            if 2 * row >= ys.start { ROW_LANES[0] } else { 0 } | if 2 * row + 1 < ys.end { ROW_LANES[1] } else { 0 };
        let columns = match &spans {
            Some([starts, ends]) => {
                columns.start.max(starts[row % QUAD_ROWS] as usize)..columns.end.min(ends[row % QUAD_ROWS] as usize)
            }
            None => columns.clone(),
        };
        let [x, y] = [(columns.start * BLOCK_WIDTH) as i32 - CENTRE[0], 2 * row as i32 - CENTRE[1]];
        let mut values = across_block;
        for (values, edge) in values.iter_mut().zip(edges) {
            *values += edge.at_centre[0] + edge.step[0] * x + edge.step[1] * y;
        }
        for column in columns {
            let left_of = |x: usize| LEFT_OF[x.saturating_sub(column * BLOCK_WIDTH).min(BLOCK_WIDTH)];
            let in_window = in_rows & left_of(xs.end) & !left_of(xs.start);
            let (mut masks, mut any) = ([0; SAMPLES], 0);
            for (sample, mask) in masks.iter_mut().enumerate() {
                let mut signs = i32x16::splat(simd, 0);
                for (&values, edge) in values.iter().zip(edges) {
                    signs |= values + (edge.at_centre[sample] - edge.at_centre[0]);
                }
                *mask = signs.simd_ge(0).to_bitmask() as u32 & in_window & (sample_mask >> sample & 1).wrapping_neg();
                any |= *mask;
            }
            if any != 0 {
                sink.block(simd, column, row, masks);
            }
            for (values, edge) in values.iter_mut().zip(edges) {
                *values += edge.step[0].wrapping_mul(BLOCK_WIDTH as i32);
            }
        }
    }
}

/// For each row of quads, the first block and the block past the last that may hold a sample inside all `edges`.
#[inline(always)]
fn row_spans<S: Simd, const SAMPLES: usize>(simd: S, edges: &[Edge<SAMPLES>]) -> [[i32; QUAD_ROWS]; 2] {
    /// More than the rounding error of a crossing near the tile, in pixels.
    const SLACK: f32 = 0.01;
    let upper_rows = i32x16::from_fn(simd, |row| 2 * row as i32 - CENTRE[1]);
    let (mut left, mut right) = (f32x16::splat(simd, -CENTRE[0] as f32), f32x16::splat(simd, CENTRE[0] as f32));
    for edge in edges.iter().filter(|edge| edge.step[0] != 0) {
        let best = edge.at_centre.iter().fold(i32::MIN, |best, &value| best.max(value)) + edge.step[1].max(0);
        let crossing = (upper_rows * edge.step[1] + best).to_float::<f32x16<S>>() * (-1.0 / edge.step[0] as f32);
        if edge.step[0] > 0 {
            left = left.max(crossing);
        } else {
            right = right.min(crossing);
        }
    }
    let width = BLOCK_WIDTH as f32;
    let starts = ((left + (CENTRE[0] as f32 + 1.0 - SLACK)) * (1.0 / width)).min(ROW_BLOCKS as f32);
    let ends = ((right + (CENTRE[0] as f32 + width + SLACK)) * (1.0 / width)).max(0.0);
    [starts.to_int::<i32x16<S>>().to_array(), ends.to_int::<i32x16<S>>().to_array()]
}
