//! Turns a draw's covered blocks into calls of its fragment kernels.
//!
//! The blocks of a large primitive go to the strip kernel as they are. The others are taken apart, so that the packed
//! kernel's lanes are filled with covered quads from any primitives.

use super::plane::TILE_BLOCKS;
use crate::render::layout::{BLOCK_LANES, MAX_LANES, Quads};
use crate::render::state::{DrawState, Entry, Mode};

/// The lanes of a quad.
const QUAD: usize = 4;
/// Twice a whole tile's quads, and a power of two so that masking an index stands in for a bounds check.
const CAPACITY: usize = 2 * TILE_BLOCKS * BLOCK_LANES / QUAD;
/// So many blocks fit in half the entries, even if each is padded out to vectors of its own.
const AT_ONCE: usize = CAPACITY / 2 / (2 * MAX_LANES / QUAD);
/// The fewest blocks of one primitive that are worth a kernel call of their own.
const STRIP_BLOCKS: usize = 8;
/// What each kind of kernel does for a vector besides its shader, in the units of a shader's cost.
const STRIP_COST: usize = 40;
const PACKED_COST: usize = 160;
/// The first lane's bit of each sample.
const EACH_SAMPLE: u64 = 0x0001_0001_0001_0001;

/// Calls a kernel on some entries, with the byte offset that their primitives count from.
pub type Shade<'a> = dyn FnMut(Entry, &[Quads], u32) + 'a;

pub struct Packer {
    entries: Box<[Quads; CAPACITY]>,
    /// The number of entries that wait for the packed kernel.
    length: usize,
    /// How many entries earlier calls had. It gives every entry ever made a number of its own.
    past: u64,
    /// For each block, the number after its latest entry, and its samples in that entry's vector.
    latest: Box<[(u64, u64); TILE_BLOCKS]>,
}

impl Default for Packer {
    fn default() -> Self {
        let (entries, latest) = (bytemuck::allocation::zeroed_box(), bytemuck::allocation::zeroed_box());
        Self { entries, length: 0, past: 0, latest }
    }
}

impl Packer {
    /// Shades `blocks`, whose primitives ascend, with `packed` or the state's tuned kernels.
    pub fn run(&mut self, mut blocks: &[Quads], state: &DrawState, packed: Entry, shade: &mut Shade) {
        let tuned = |mode, quads: usize| state.tuned.as_ref()?.kernel(mode, (QUAD * quads) as u32);
        let (packed, mut taken_apart) = (tuned(Mode::Packed, 0).unwrap_or(packed), 0);
        let is_one_primitive = |run: &[Quads]| run[0].primitive == run[STRIP_BLOCKS - 1].primitive;
        self.length = 0;
        while state.tuned.is_some()
            && !state.traits.pairs_quads
            && let Some(start) = blocks.windows(STRIP_BLOCKS).position(is_one_primitive)
        {
            let (small, rest) = blocks.split_at(start);
            let primitive = rest[0].primitive;
            let large;
            (large, blocks) = rest.split_at(rest.partition_point(|block| block.primitive == primitive));
            taken_apart += self.pack(small, state, packed, shade);

            let quads = estimate_quads(large);
            let cost = state.traits.cost as usize;
            let is_dense = QUAD * large.len() * (cost + STRIP_COST) < quads * (cost + PACKED_COST);
            let Some(strips) = is_dense.then(|| tuned(Mode::Strips, quads)).flatten() else {
                // Dense blocks only wait for the strip kernel, so they are no reason to tune the packed one.
                let packed_quads = self.pack(large, state, packed, shade);
                taken_apart += if is_dense { 0 } else { packed_quads };
                continue;
            };
            self.call(packed, packed.lanes / QUAD, 0, shade);
            let width = strips.lanes.div_ceil(BLOCK_LANES);
            match strips.lanes {
                4 => self.push::<4>(large),
                8 => self.push::<8>(large),
                _ if large.len().is_multiple_of(width) => shade(strips, large, primitive),
                _ => {
                    self.entries[..large.len()].copy_from_slice(large);
                    self.length = large.len();
                }
            }
            self.call(strips, width, primitive, shade);
        }
        taken_apart += self.pack(blocks, state, packed, shade);
        self.call(packed, packed.lanes / QUAD, 0, shade);
        tuned(Mode::Packed, taken_apart);
    }

    /// Appends the quads of `blocks` for the packed `kernel`, and calls it whenever half the entries are taken. Gives
    /// the number of entries that it made.
    fn pack(&mut self, blocks: &[Quads], state: &DrawState, kernel: Entry, shade: &mut Shade) -> usize {
        let (width, traits, start) = (kernel.lanes / QUAD, &state.traits, self.past + self.length as u64);
        for blocks in blocks.chunks(AT_ONCE) {
            if self.length >= CAPACITY / 2 {
                self.call(kernel, width, 0, shade);
            }
            if traits.reads_tile || traits.pairs_quads {
                blocks.iter().for_each(|block| self.push_apart(block, width, traits.pairs_quads));
            } else {
                self.push::<QUAD>(blocks);
            }
        }
        (self.past + self.length as u64 - start) as usize
    }

    /// Appends an entry for each `LANES` lanes of `blocks` that cover anything, without a branch.
    #[inline(always)]
    fn push<const LANES: usize>(&mut self, blocks: &[Quads]) {
        let (entries, mut length) = (&mut *self.entries, self.length);
        for &Quads { offset, primitive, coverage } in blocks {
            for lane in (0..BLOCK_LANES / LANES).map(|part| (part * LANES) as u32) {
                let coverage = coverage >> lane;
                entries[length % CAPACITY] =
                    Quads { offset: offset + lane * size_of::<u32>() as u32, primitive, coverage };
                length += usize::from(coverage & (EACH_SAMPLE * ((1 << LANES) - 1)) != 0);
            }
        }
        self.length = length;
    }

    /// Appends a block's quads, but starts a new vector of `width` quads if the last has one of its samples. With
    /// `pairs` the block takes whole subgroups, so that which quads share one does not depend on the width.
    #[inline(always)]
    fn push_apart(&mut self, block: &Quads, width: usize, pairs: bool) {
        let (end, earlier) = self.latest[block.block()];
        let earlier = if end > self.past + (self.length & !(width - 1)) as u64 { earlier } else { 0 };
        if earlier & block.coverage != 0 {
            self.pad(width);
        }
        self.push::<QUAD>(std::slice::from_ref(block));
        self.latest[block.block()] = (self.past + self.length as u64, earlier | block.coverage);
        if pairs {
            self.pad(2);
        }
    }

    /// Runs a kernel that takes `width` entries at a time on all that wait.
    fn call(&mut self, kernel: Entry, width: usize, primitive: u32, shade: &mut Shade) {
        if self.length > 0 {
            self.pad(width);
            shade(kernel, &self.entries[..self.length], primitive);
            self.past += std::mem::take(&mut self.length) as u64;
        }
    }

    /// Pads the entries to a multiple of `width` with some that cover nothing but lead to a real primitive.
    fn pad(&mut self, width: usize) {
        let (nothing, padded) =
            (Quads { coverage: 0, ..self.entries[self.length - 1] }, (self.length + width - 1) & !(width - 1));
        self.entries[self.length..padded].fill(nothing);
        self.length = padded;
    }
}

/// About how many quads `blocks` cover, from a few in the middle.
fn estimate_quads(blocks: &[Quads]) -> usize {
    /// The low bit of each quad's four.
    const EACH_QUAD: u16 = 0x1111;
    /// A row or more.
    const SAMPLE: usize = 16;
    let count = |block: &Quads| {
        let halves = block.pixels() | block.pixels() >> 2;
        // The product sums the four bits in the top quad's place.
        usize::from(((halves | halves >> 1) & EACH_QUAD).wrapping_mul(EACH_QUAD) >> (BLOCK_LANES - QUAD))
    };
    let some = &blocks[blocks.len().saturating_sub(SAMPLE) / 2..][..blocks.len().min(SAMPLE)];
    some.iter().map(count).sum::<usize>() * blocks.len() / some.len()
}
