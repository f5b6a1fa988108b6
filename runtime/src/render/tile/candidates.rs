//! Lists the blocks of a tile that some primitives may cover.
//!
//! Rows of a primitive differ in length, so a loop over each would end at a branch that cannot be predicted. Each row is
//! written whole instead, and the list moves on by as many blocks as it has.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u16x16};

use super::place::{CENTRE, Placed};
use super::plane::{BLOCK_WIDTH, QUAD_ROWS, ROW_BLOCKS, TILE_BLOCKS};

/// The most primitives that are placed before they are scanned, so that they stay in the first cache.
pub const GROUP: usize = 64;
/// A list takes no more primitives once it is this long.
const FULL: usize = 2 * TILE_BLOCKS;
/// The most blocks in a list.
pub const MAX_CANDIDATES: usize = FULL + TILE_BLOCKS;
/// Up to this many blocks wide, trying every block is quicker than finding where each row starts and ends.
const NARROW: usize = 2;

/// From this many blocks wide and high, it pays to find those that a primitive covers wholly.
const LARGE: usize = 5;
/// The bit of a [`Candidate`] that says so.
const WHOLE: u16 = 1 << 15;

/// A block of a primitive in a group.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Candidate(u16);

impl Candidate {
    #[inline(always)]
    pub fn primitive(self) -> usize {
        usize::from(self.0) / TILE_BLOCKS % GROUP
    }

    #[inline(always)]
    pub fn block(self) -> usize {
        usize::from(self.0) % TILE_BLOCKS
    }

    /// Whether all its samples are known to be inside the primitive.
    #[inline(always)]
    pub fn is_whole(self) -> bool {
        self.0 & WHOLE != 0
    }
}

/// Room for a list, and for the rest of its last row.
pub type Candidates = [Candidate; MAX_CANDIDATES + ROW_BLOCKS];

/// Fills `list` with the blocks of the first of the `waiting` primitives, in order, and gives its length.
#[inline(always)]
pub fn list<S: Simd, const SAMPLES: usize, const EDGES: usize>(
    simd: S,
    group: &[Placed; GROUP],
    waiting: &mut Range<usize>,
    finds_wholes: bool,
    list: &mut Candidates,
) -> usize {
    let (list, mut length): (&mut [u16], _) = (bytemuck::cast_slice_mut(list), 0);
    while length < FULL
        && let Some(index) = waiting.next()
    {
        let primitive = &group[index];
        let [left, top, right, bottom] = primitive.window.map(usize::from);
        let (columns, rows) = (left / BLOCK_WIDTH..right.div_ceil(BLOCK_WIDTH), top / 2..bottom.div_ceil(2));
        let first = |row: usize, column: usize| (index * TILE_BLOCKS + row * ROW_BLOCKS + column) as u16;
        if columns.len() <= NARROW {
            for first in rows.map(|row| first(row, columns.start)) {
                list[length..][..NARROW].copy_from_slice(&[first, first + 1]);
                length += columns.len();
            }
            continue;
        }
        let mut append = |row: usize, span: Range<usize>, flag: u16| {
            let blocks = u16x16::from_fn(simd, |column| column as u16) + (first(row, span.start) | flag);
            blocks.store_slice(&mut list[length..][..ROW_BLOCKS]);
            length += span.len();
        };
        let touched = Spans::new::<S, SAMPLES, EDGES, false>(simd, primitive);
        if !finds_wholes || columns.len().min(rows.len()) < LARGE {
            for row in rows {
                append(row, touched.within(row, columns.clone()), 0);
            }
            continue;
        }

        // Whole blocks come together, so that the branch on them can be predicted.
        let covered = Wholes::new::<S, SAMPLES, EDGES>(simd, primitive);
        let mut wholes = [(0, 0); QUAD_ROWS];
        for row in rows.clone() {
            let (span, whole) = (touched.within(row, columns.clone()), covered.in_row(row));
            let whole = if whole.is_empty() { span.start..span.start } else { whole };
            append(row, span.start..whole.start, 0);
            append(row, whole.end..span.end, 0);
            wholes[row % QUAD_ROWS] = (whole.start, whole.end);
        }
        for (row, &(start, end)) in rows.clone().zip(&wholes[rows]) {
            append(row, start..end, WHOLE);
        }
    }
    length
}

/// The blocks that a primitive is sure to cover wholly.
pub struct Wholes {
    spans: Spans,
    columns: Range<usize>,
    rows: Range<usize>,
}

impl Wholes {
    #[inline(always)]
    pub fn new<S: Simd, const SAMPLES: usize, const EDGES: usize>(simd: S, primitive: &Placed) -> Self {
        let [left, top, right, bottom] = primitive.window.map(usize::from);
        Self {
            spans: Spans::new::<S, SAMPLES, EDGES, true>(simd, primitive),
            columns: left.div_ceil(BLOCK_WIDTH)..right / BLOCK_WIDTH,
            rows: top.div_ceil(2)..bottom / 2,
        }
    }

    /// Their columns in a row of quads. If there are none, the range may end before it starts.
    #[inline(always)]
    pub fn in_row(&self, row: usize) -> Range<usize> {
        if self.rows.contains(&row) { self.spans.within(row, self.columns.clone()) } else { 0..0 }
    }
}

/// For each row of quads, the first block and the block past the last.
struct Spans([[i32; QUAD_ROWS]; 2]);

impl Spans {
    /// The blocks that may have a sample inside all edges; or if `ALL`, those that are sure to have all inside.
    #[inline(always)]
    fn new<S: Simd, const SAMPLES: usize, const EDGES: usize, const ALL: bool>(simd: S, primitive: &Placed) -> Self {
        /// More than the rounding error of a crossing near the tile, in pixels.
        const SLACK: f32 = 0.01;
        let upper_rows = i32x16::from_fn(simd, |row| 2 * row as i32 - CENTRE[1]);
        let sides = [f32x16::splat(simd, -CENTRE[0] as f32 - 0.5), f32x16::splat(simd, CENTRE[0] as f32)];
        let [mut left, mut right] = sides;
        let extreme = if ALL { i32::min } else { i32::max };
        for edge in 0..EDGES {
            let [across, down] = [primitive.steps[0][edge], primitive.steps[1][edge]];
            let samples = primitive.at_centre[1..SAMPLES].iter().map(|at| at[edge]);
            let values = upper_rows * down + (samples.fold(primitive.at_centre[0][edge], extreme) + extreme(down, 0));
            let crossing = values.to_float::<f32x16<S>>() * (-1.0 / across as f32);
            let across = i32x16::splat(simd, across);
            left = across.simd_gt(0).select(left.max(crossing), left);
            right = across.simd_lt(0).select(right.min(crossing), right);
            if ALL {
                // A level edge crosses no row, so it is the same all along one.
                left = (across.simd_eq(0) & values.simd_lt(0)).select(sides[1], left);
            }
        }
        // Rounding down then moves each crossing out to the end of a block, or if `ALL` in to one.
        let width = BLOCK_WIDTH as f32;
        let [lead, trail] = if ALL { [width + SLACK, 1.0 - SLACK] } else { [1.0 - SLACK, width + SLACK] };
        let starts = ((left + (CENTRE[0] as f32 + lead)) * (1.0 / width)).min(ROW_BLOCKS as f32);
        let ends = ((right + (CENTRE[0] as f32 + trail)) * (1.0 / width)).max(0.0);
        Self([starts.to_int::<i32x16<S>>().to_array(), ends.to_int::<i32x16<S>>().to_array()])
    }

    #[inline(always)]
    fn within(&self, row: usize, columns: Range<usize>) -> Range<usize> {
        let [start, end] = self.0.each_ref().map(|ends| ends[row % QUAD_ROWS] as usize);
        columns.start.max(start)..columns.end.min(end)
    }
}
