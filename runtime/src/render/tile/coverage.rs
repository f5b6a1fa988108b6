//! Which samples of a tile some primitives cover, a block at a time.
//!
//! Most primitives are a few blocks large, so no branch on what a block holds could be predicted. The loop has none
//! where a block is one register: it tests and appends every block, and moves on past only those that cover something.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16};

use super::depth::EarlyDepth;
use super::place::{CENTRE, Placed};
use super::plane::{BLOCK_WIDTH, LANE_X, LANE_Y, Plane, QUAD_ROWS, ROW_BLOCKS};
use super::queue::Queue;
use crate::render::layout::{BLOCK_LANES, TILE_HEIGHT, TILE_WIDTH};

/// Up to this many blocks wide, trying every block is quicker than finding where each row starts and ends.
const NARROW: usize = 2;

/// For each column of pixels, the lanes left of it in each block of a row.
static LEFT_OF: [[u16; ROW_BLOCKS]; TILE_WIDTH as usize + 1] = lanes_before(LANE_X, BLOCK_WIDTH);
/// For each row of pixels, the lanes above it in each block of a column.
static ABOVE: [[u16; QUAD_ROWS]; TILE_HEIGHT as usize + 1] = lanes_before(LANE_Y, 2);

const fn lanes_before<const BLOCKS: usize, const PIXELS: usize>(
    lanes: [i32; 16],
    size: usize,
) -> [[u16; BLOCKS]; PIXELS] {
    let mut table = [[0; BLOCKS]; PIXELS];
    let mut index = 0;
    while index < PIXELS * BLOCKS * 16 {
        let (pixel, block, lane) = (index / 16 / BLOCKS, index / 16 % BLOCKS, index % 16);
        table[pixel][block] |= ((block * size + (lanes[lane] as usize) < pixel) as u16) << lane;
        index += 1;
    }
    table
}

/// Appends to `queue` the blocks that some of `primitives` cover, after the depth test if `TESTS`. Returns how many
/// primitives there was room for.
#[inline(always)]
pub fn scan<S: Simd, const SAMPLES: usize, const EDGES: usize, const TESTS: bool>(
    simd: S,
    primitives: &[Placed],
    (depth, planes): (&EarlyDepth, &mut [Plane]),
    queue: &mut Queue,
) -> usize {
    let (depth, planes) = (*depth, &mut planes[..if TESTS { SAMPLES } else { 0 }]);
    let mut out = queue.appender();
    for (done, primitive) in primitives.iter().enumerate() {
        if !out.has_room() {
            return done;
        }
        let ([left, top, right, bottom], offset) = (primitive.window.map(usize::from), primitive.primitive);
        let (columns, rows) = (left / BLOCK_WIDTH..right.div_ceil(BLOCK_WIDTH), top / 2..bottom.div_ceil(2));
        let (sides, ends) = ([&LEFT_OF[left], &LEFT_OF[right]], [&ABOVE[top], &ABOVE[bottom]]);
        let mut spans = None;
        if columns.len() > NARROW {
            spans = Some(Spans::new::<S, SAMPLES, EDGES>(simd, primitive));
        }
        let edges = Edges::<S, SAMPLES, EDGES>::new(simd, primitive);
        let plane = depth.plane(simd, primitive);

        let mut at_row = edges.at_block(columns.start, rows.start);
        for row in rows.map(|row| row % QUAD_ROWS) {
            let in_row = ends[1][row] & !ends[0][row];
            let (mut values, mut in_span) = (at_row, columns.clone());
            if let Some(spans) = &spans {
                in_span = spans.within(row, in_span);
                edges.skip(&mut values, in_span.start - columns.start);
            }
            for column in in_span.map(|column| column % ROW_BLOCKS) {
                let in_window = in_row & sides[1][column] & !sides[0][column];
                let (mut covered, any) = edges.inside(&values, mask32x16::from_bitmask(simd, in_window.into()));
                advance(&mut values, &edges.across);
                // The branch pays where a block takes more than two registers.
                if 2 * S::i32s::LEN < SAMPLES * BLOCK_LANES && any.all_false() {
                    continue;
                }
                if TESTS {
                    depth.apply(&plane, planes, [column, row], &mut covered);
                }
                let mut masks = 0;
                for (sample, covered) in covered.iter().enumerate() {
                    masks |= covered.to_bitmask() << (BLOCK_LANES * sample);
                }
                out.push(row * ROW_BLOCKS + column, offset, masks);
            }
            advance(&mut at_row, &edges.down);
        }
    }
    primitives.len()
}

/// Each edge's function at the first sample of each pixel of a block.
type Values<S, const EDGES: usize> = [i32x16<S>; EDGES];

/// A primitive's edge functions, in vectors.
struct Edges<'a, S: Simd, const SAMPLES: usize, const EDGES: usize> {
    primitive: &'a Placed,
    /// The change to the next block in a row.
    across: Values<S, EDGES>,
    /// The change to the next row.
    down: Values<S, EDGES>,
    /// The change from the first sample to each one.
    to_sample: [Values<S, EDGES>; SAMPLES],
}

impl<'a, S: Simd, const SAMPLES: usize, const EDGES: usize> Edges<'a, S, SAMPLES, EDGES> {
    #[inline(always)]
    fn new(simd: S, primitive: &'a Placed) -> Self {
        let zero = [i32x16::splat(simd, 0); EDGES];
        let mut edges = Self { primitive, across: zero, down: zero, to_sample: [zero; SAMPLES] };
        for edge in 0..EDGES {
            edges.across[edge] = i32x16::splat(simd, primitive.steps[0][edge]) << BLOCK_WIDTH.ilog2();
            edges.down[edge] = i32x16::splat(simd, primitive.steps[1][edge]) << 1;
            for (change, at) in edges.to_sample.iter_mut().zip(&primitive.at_centre) {
                change[edge] = i32x16::splat(simd, at[edge]) - primitive.at_centre[0][edge];
            }
        }
        edges
    }

    #[inline(always)]
    fn at_block(&self, column: usize, row: usize) -> Values<S, EDGES> {
        let (simd, Placed { steps, at_centre, .. }) = (self.down[0].simd, self.primitive);
        let x = i32x16::load_array(simd, LANE_X) + ((column * BLOCK_WIDTH) as i32 - CENTRE[0]);
        let y = i32x16::load_array(simd, LANE_Y) + (2 * row as i32 - CENTRE[1]);
        let mut values = [x; EDGES];
        for (edge, values) in values.iter_mut().enumerate() {
            *values = x * steps[0][edge] + y * steps[1][edge] + at_centre[0][edge];
        }
        values
    }

    /// Moves so many `blocks` along a row.
    #[inline(always)]
    fn skip(&self, values: &mut Values<S, EDGES>, blocks: usize) {
        for (values, step) in values.iter_mut().zip(self.primitive.steps[0]) {
            *values += step.wrapping_mul((blocks * BLOCK_WIDTH) as i32);
        }
    }

    /// The lanes `within` a window in which each sample is inside every edge, and those in which any is.
    #[inline(always)]
    fn inside(&self, values: &Values<S, EDGES>, within: mask32x16<S>) -> ([mask32x16<S>; SAMPLES], mask32x16<S>) {
        let (mut covered, mut any) = ([within; SAMPLES], mask32x16::splat(values[0].simd, false));
        for (covered, changes) in covered.iter_mut().zip(&self.to_sample) {
            let mut signs = i32x16::splat(values[0].simd, 0);
            for (&value, &change) in values.iter().zip(changes) {
                signs |= value + change;
            }
            *covered &= signs.simd_ge(0);
            any |= *covered;
        }
        (covered, any)
    }
}

#[inline(always)]
fn advance<S: Simd, const EDGES: usize>(values: &mut Values<S, EDGES>, changes: &Values<S, EDGES>) {
    for (value, &change) in values.iter_mut().zip(changes) {
        *value += change;
    }
}

/// For each row of quads, the first block and the block past the last that may hold a sample inside all edges.
struct Spans([[i32; QUAD_ROWS]; 2]);

impl Spans {
    #[inline(always)]
    fn new<S: Simd, const SAMPLES: usize, const EDGES: usize>(simd: S, primitive: &Placed) -> Self {
        /// More than the rounding error of a crossing near the tile, in pixels.
        const SLACK: f32 = 0.01;
        let upper_rows = i32x16::from_fn(simd, |row| 2 * row as i32 - CENTRE[1]);
        let (mut left, mut right) = (f32x16::splat(simd, -CENTRE[0] as f32), f32x16::splat(simd, CENTRE[0] as f32));
        for edge in 0..EDGES {
            let [across, down] = [primitive.steps[0][edge], primitive.steps[1][edge]];
            let best =
                primitive.at_centre[..SAMPLES].iter().fold(i32::MIN, |best, at| best.max(at[edge])) + down.max(0);
            let crossing = (upper_rows * down + best).to_float::<f32x16<S>>() * (-1.0 / across as f32);
            let across = i32x16::splat(simd, across);
            left = across.simd_gt(0).select(left.max(crossing), left);
            right = across.simd_lt(0).select(right.min(crossing), right);
        }
        let width = BLOCK_WIDTH as f32;
        let starts = ((left + (CENTRE[0] as f32 + 1.0 - SLACK)) * (1.0 / width)).min(ROW_BLOCKS as f32);
        let ends = ((right + (CENTRE[0] as f32 + width + SLACK)) * (1.0 / width)).max(0.0);
        Self([starts.to_int::<i32x16<S>>().to_array(), ends.to_int::<i32x16<S>>().to_array()])
    }

    #[inline(always)]
    fn within(&self, row: usize, columns: Range<usize>) -> Range<usize> {
        columns.start.max(self.0[0][row] as usize)..columns.end.min(self.0[1][row] as usize)
    }
}
