//! Which samples of a tile some primitives cover, a block at a time.
//!
//! Most primitives are a few blocks large, so no branch on what a block holds could be predicted. One loop runs over the
//! [candidates](super::candidates) of many primitives: it tests and appends every block, and moves on past only those
//! that cover something.

use fearless_simd::prelude::*;
use fearless_simd::{i32x4, i32x16, mask32x16};

use super::candidates::{Candidate, GROUP};
use super::depth::EarlyDepth;
use super::place::{COLUMNS, Placed, ROWS};
use super::plane::{BLOCK_WIDTH, LANE_X, LANE_Y, Plane, QUAD_ROWS, ROW_BLOCKS};
use super::queue::{Queue, all_samples};
use crate::render::layout::{BLOCK_LANES, TILE_HEIGHT, TILE_WIDTH};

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

/// Whether skipping the edges of a block saves enough, beside any depth test, to pay for a branch.
pub const fn wants_wholes(samples: usize, tests: bool) -> bool {
    samples > 1 || !tests
}

/// Some blocks of a group of primitives.
#[derive(Clone, Copy)]
pub struct Scan<'a> {
    pub group: &'a [Placed; GROUP],
    pub candidates: &'a [Candidate],
    /// Whether anything but its edges may bound a primitive within a block.
    pub is_cut: bool,
    pub depth: EarlyDepth,
}

impl Scan<'_> {
    /// Appends to `queue` the blocks that are covered, after a test against the depth `planes` if `TESTS`.
    #[inline(always)]
    pub fn run<S: Simd, const SAMPLES: usize, const EDGES: usize, const TESTS: bool>(
        self,
        simd: S,
        planes: &mut [Plane],
        queue: &mut Queue,
    ) {
        let (planes, mut out) = (&mut planes[..if TESTS { SAMPLES } else { 0 }], queue.appender());
        for candidate in self.candidates {
            let (primitive, block) = (&self.group[candidate.primitive()], candidate.block());
            let place = [block % ROW_BLOCKS, block / ROW_BLOCKS];
            let mut signs = [i32x16::splat(simd, 0); SAMPLES];
            if !(wants_wholes(SAMPLES, TESTS) && candidate.is_whole()) {
                signs = self.signs::<S, SAMPLES, EDGES>(simd, primitive, place);
            } else if !TESTS || self.depth.admit::<S, SAMPLES>(self.depth.at(simd, primitive, place), (planes, block)) {
                out.push(block, primitive.primitive, all_samples(SAMPLES as u32));
                continue;
            }
            if TESTS {
                self.depth.apply(self.depth.at(simd, primitive, place), &mut signs, (planes, block));
            }
            let mut masks = 0;
            for (sample, signs) in signs.iter().enumerate() {
                masks |= signs.simd_ge(0).to_bitmask() << (BLOCK_LANES * sample);
            }
            out.push(block, primitive.primitive, masks);
        }
    }

    /// Numbers that are negative for the samples of a block that are outside a primitive.
    #[inline(always)]
    fn signs<S: Simd, const SAMPLES: usize, const EDGES: usize>(
        self,
        simd: S,
        primitive: &Placed,
        [column, row]: [usize; 2],
    ) -> [i32x16<S>; SAMPLES] {
        let mut outside = i32x16::splat(simd, 0);
        if self.is_cut {
            let [left, top, right, bottom] = primitive.window.map(usize::from);
            let within = LEFT_OF[right][column] & !LEFT_OF[left][column] & ABOVE[bottom][row] & !ABOVE[top][row];
            outside = mask32x16::from_bitmask(simd, within.into()).select(outside, i32x16::splat(simd, -1));
        }
        let x = i32x16::load_array_ref(simd, &COLUMNS[column].centred);
        let y = i32x16::block_splat(i32x4::load_array_ref(simd, &ROWS[row].centred));
        let mut signs = [outside; SAMPLES];
        for edge in 0..EDGES {
            let change = x * primitive.steps[0][edge] + y * primitive.steps[1][edge];
            for (signs, at_centre) in signs.iter_mut().zip(&primitive.at_centre) {
                *signs |= change + at_centre[edge];
            }
        }
        signs
    }
}
