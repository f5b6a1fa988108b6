//! Turns a draw's covered blocks into calls of its fragment kernels.
//!
//! The blocks of a large primitive go to the strip kernel as they are. The others are taken apart, so that the packed
//! kernel's lanes are filled with covered quads from any primitives.

use super::plane::{Block, TILE_BLOCKS};
use super::queue::Covered;
use crate::render::layout::{BLOCK_LANES, MAX_LANES, QUAD_BYTES, Quads};
use crate::render::state::{DrawState, Entry};

/// Holds a whole tile's strips of one quad, and is a power of two so that masking stands in for a bounds check.
const CAPACITY: usize = 8 * TILE_BLOCKS;
/// The fewest blocks of one primitive that are worth a kernel call of their own.
const STRIP_BLOCKS: usize = 8;
/// What each kind of kernel does for a vector besides its shader, in the units of a shader's cost.
const STRIP_COST: usize = 40;
const PACKED_COST: usize = 160;
/// The low bit of each quad's four in a block's mask.
const QUAD_BITS: u16 = 0x1111;

/// Calls a kernel on some entries, with the byte offset that their primitives count from.
pub trait Shade: FnMut(Entry, &[Quads], u32) {}

impl<F: FnMut(Entry, &[Quads], u32)> Shade for F {}

pub struct Packer {
    entries: Box<[Quads; CAPACITY]>,
    /// How many entries earlier calls had, in whole vectors. It gives every entry ever made a number of its own.
    past: u64,
    /// For each block, the number after its latest entry, and its samples in that entry's vector.
    latest: Box<[(u64, u64); TILE_BLOCKS]>,
}

impl Default for Packer {
    fn default() -> Self {
        Self { entries: bytemuck::allocation::zeroed_box(), past: 0, latest: Box::new([(0, 0); TILE_BLOCKS]) }
    }
}

impl Packer {
    /// Shades `blocks` in order, with `packed` and the state's strip kernel.
    pub fn run(&mut self, mut blocks: &[Covered], state: &DrawState, packed: Entry, shade: &mut dyn Shade) {
        let source = state.strips.as_deref().filter(|_| state.raster.samples == 1 && !state.traits.pairs_quads);
        let mut length = 0;
        while !blocks.is_empty() {
            let is_one_primitive = |run: &[Covered]| run[0].primitive == run[STRIP_BLOCKS - 1].primitive;
            let next_large = source.and_then(|_| blocks.windows(STRIP_BLOCKS).position(is_one_primitive));
            let (small, rest) = blocks.split_at(next_large.unwrap_or(blocks.len()));
            let large;
            (large, blocks) = rest.split_at(rest.partition_point(|block| block.primitive == rest[0].primitive));
            length = self.pack(small, length, state, packed, shade);

            let cost = state.traits.cost as usize;
            let quads: usize = large.iter().map(|block| quads_of(block.masks as u16)).sum();
            let is_dense = 4 * large.len() * (cost + STRIP_COST) < quads * (cost + PACKED_COST);
            match source.filter(|_| is_dense).and_then(|source| source.kernel(4 * quads as u32)) {
                Some(strips) => {
                    self.call(packed, std::mem::take(&mut length), packed.lanes / 4, 0, shade);
                    self.strips(large, strips, shade);
                }
                None => length = self.pack(large, length, state, packed, shade),
            }
        }
        self.call(packed, length, packed.lanes / 4, 0, shade);
    }

    /// Appends the quads of `blocks` to the `length` entries that wait, and returns how many wait then.
    fn pack(
        &mut self,
        blocks: &[Covered],
        mut length: usize,
        state: &DrawState,
        kernel: Entry,
        shade: &mut dyn Shade,
    ) -> usize {
        /// So few blocks fit in half the entries, even if each is padded to a vector of its own.
        const AT_ONCE: usize = CAPACITY / 4 / (MAX_LANES / 4 + 4);
        let (width, traits) = (kernel.lanes / 4, &state.traits);
        for blocks in blocks.chunks(AT_ONCE) {
            if length > CAPACITY / 2 {
                self.call(kernel, std::mem::take(&mut length), width, 0, shade);
            }
            length = match (traits.reads_tile || traits.pairs_quads, state.raster.samples) {
                (false, 1) => blocks.iter().fold(length, |length, &block| self.push_quads::<1>(block, length)),
                (false, _) => blocks.iter().fold(length, |length, &block| self.push_quads::<4>(block, length)),
                (true, _) => blocks
                    .iter()
                    .fold(length, |length, &block| self.push_apart(block, length, width, traits.pairs_quads)),
            };
        }
        length
    }

    /// Appends a block's covered quads, without a branch.
    #[inline(always)]
    fn push_quads<const SAMPLES: usize>(&mut self, block: Covered, mut length: usize) -> usize {
        for quad in 0..4 {
            let spread = block.masks >> (4 * quad) & 0x000f_000f_000f_000f;
            let coverage = (0..SAMPLES).fold(0, |coverage, sample| coverage | spread >> (12 * sample)) as u16;
            let offset = block.block * size_of::<Block>() as u32 + quad * QUAD_BYTES;
            self.entries[length % CAPACITY] = Quads { offset, primitive: block.primitive, coverage: coverage.into() };
            length += usize::from(coverage != 0);
        }
        length
    }

    /// The same, but a sample that is already in the last vector of `width` quads starts a new one. With `pairs`, the
    /// block takes whole subgroups, so that which quads share one does not depend on the width.
    #[inline(always)]
    fn push_apart(&mut self, block: Covered, mut length: usize, width: usize, pairs: bool) -> usize {
        let (end, masks) = self.latest[block.block as usize % TILE_BLOCKS];
        let masks = if end > self.past + (length & !(width - 1)) as u64 { masks } else { 0 };
        if masks & block.masks != 0 {
            length = self.pad(length, width);
        }
        length = self.push_quads::<4>(block, length);
        self.latest[block.block as usize % TILE_BLOCKS] = (self.past + length as u64, masks | block.masks);
        if pairs { self.pad(length, 2) } else { length }
    }

    /// Shades the blocks of one primitive with a strip kernel.
    fn strips(&mut self, blocks: &[Covered], kernel: Entry, shade: &mut dyn Shade) {
        let length = match kernel.lanes {
            4 => self.push_strips::<4>(blocks),
            8 => self.push_strips::<8>(blocks),
            _ => self.push_strips::<BLOCK_LANES>(blocks),
        };
        self.call(kernel, length, kernel.lanes.div_ceil(BLOCK_LANES), blocks[0].primitive, shade);
    }

    /// Makes an entry of each `LANES` lanes of `blocks` that cover anything, and returns how many.
    fn push_strips<const LANES: usize>(&mut self, blocks: &[Covered]) -> usize {
        let (entries, mut length) = (&mut *self.entries, 0);
        for block in blocks {
            for lane in (0..BLOCK_LANES / LANES).map(|part| (part * LANES) as u32) {
                let coverage = block.masks as u32 >> lane & ((1 << LANES) - 1);
                let offset = block.block * size_of::<Block>() as u32 + 4 * lane;
                entries[length % CAPACITY] = Quads { offset, primitive: 0, coverage };
                length += usize::from(LANES == BLOCK_LANES || coverage != 0);
            }
        }
        length
    }

    /// Runs a kernel that takes `width` entries at a time on the first `length`.
    fn call(&mut self, kernel: Entry, length: usize, width: usize, primitive: u32, shade: &mut dyn Shade) {
        if length > 0 {
            let length = self.pad(length, width);
            shade(kernel, &self.entries[..length], primitive);
            self.past += length as u64;
        }
    }

    /// Pads `length` entries to a multiple of `width` with some that cover nothing but lead to a real primitive.
    fn pad(&mut self, length: usize, width: usize) -> usize {
        let (nothing, padded) =
            (Quads { coverage: 0, ..self.entries[length - 1] }, (length + width - 1) & !(width - 1));
        self.entries[length..padded].fill(nothing);
        padded
    }
}

/// How many quads of a block's mask cover anything.
fn quads_of(mask: u16) -> usize {
    let halves = mask | mask >> 2;
    // The product sums the four bits in the top quad's place.
    usize::from(((halves | halves >> 1) & QUAD_BITS).wrapping_mul(QUAD_BITS) >> 12)
}
