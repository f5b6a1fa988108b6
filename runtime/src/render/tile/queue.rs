//! The blocks of a tile that wait to be shaded.
//!
//! Waiting defers shading: by the time the queue is drained, later opaque draws have passed the depth test, and the
//! samples that they cover are dropped.

use std::ops::Range;

use super::plane::{Block, TILE_BLOCKS};
use crate::abi::READABLE_SLACK;
use crate::render::layout::{BLOCK_LANES, Quads};
use crate::render::state::FragmentTraits;

/// A power of two, so that masking an index stands in for a bounds check.
const CAPACITY: usize = 16 * TILE_BLOCKS;
/// From this cost on, shading a block takes several times longer than finding out that it is hidden.
const WORTH_HIDING: u32 = 12;

/// The coverage of a whole block whose pixels have so many `samples`.
pub const fn all_samples(samples: u32) -> u64 {
    u64::MAX >> (u64::BITS - samples * BLOCK_LANES as u32)
}

impl Quads {
    /// The number of the block that it starts in.
    #[inline(always)]
    pub(super) fn block(self) -> usize {
        self.offset as usize / size_of::<Block>() % TILE_BLOCKS
    }

    /// The lanes in which any sample is covered.
    #[inline(always)]
    pub(super) fn pixels(self) -> u16 {
        let halves = self.coverage | self.coverage >> (2 * BLOCK_LANES);
        (halves | halves >> BLOCK_LANES) as u16
    }
}

/// Consecutive entries of one draw in one chunk.
pub struct Segment {
    pub chunk: usize,
    pub command: u16,
    pub traits: FragmentTraits,
    pub entries: Range<usize>,
}

pub struct Queue {
    pub entries: Box<[Quads; CAPACITY]>,
    pub segments: Vec<Segment>,
    /// The number of entries.
    pub length: usize,
}

impl Default for Queue {
    fn default() -> Self {
        Self { entries: bytemuck::allocation::zeroed_box(), segments: Vec::new(), length: 0 }
    }
}

/// Appends to a queue, with its length in a register until it is dropped.
pub struct Appender<'a> {
    entries: &'a mut [Quads; CAPACITY],
    length: usize,
    stored_length: &'a mut usize,
}

impl Appender<'_> {
    /// Appends an entry if it covers anything, without a branch.
    #[inline(always)]
    pub fn push(&mut self, block: usize, primitive: u32, coverage: u64) {
        self.entries[self.length % CAPACITY] =
            Quads { offset: (block * size_of::<Block>()) as u32, primitive, coverage };
        self.length += usize::from(coverage != 0);
    }
}

impl Drop for Appender<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.stored_length = self.length;
    }
}

impl Queue {
    #[inline(always)]
    pub fn appender(&mut self) -> Appender<'_> {
        Appender { entries: &mut self.entries, length: self.length, stored_length: &mut self.length }
    }

    /// Whether so many more entries fit, with slack for a kernel that reads them here.
    pub fn has_room(&self, entries: usize) -> bool {
        self.length + entries + READABLE_SLACK / size_of::<Quads>() < CAPACITY
    }

    /// Forgets everything.
    pub fn clear(&mut self) {
        self.segments.clear();
        self.length = 0;
    }

    /// Whether shading will replace every colour of the tile, whatever it was.
    pub fn replaces_all(&self, samples: u32) -> bool {
        let opaque = self.segments.iter().filter(|segment| segment.traits.skippable && segment.traits.opaque);
        if opaque.clone().map(|segment| segment.entries.len()).sum::<usize>() < TILE_BLOCKS {
            return false;
        }
        let mut covered = [0; TILE_BLOCKS];
        for entry in opaque.flat_map(|segment| &self.entries[segment.entries.clone()]) {
            covered[entry.block()] |= entry.coverage;
        }
        covered.into_iter().fold(u64::MAX, |all, coverage| all & coverage) == all_samples(samples)
    }

    /// Drops the samples that later opaque segments cover, if some segment's shading costs enough for that to pay.
    pub fn drop_hidden(&mut self) {
        let is_worthwhile = |segment: &Segment| segment.traits.skippable && segment.traits.cost >= WORTH_HIDING;
        let Some(first) = self.segments.iter().position(is_worthwhile) else { return };
        let mut hidden = [0; TILE_BLOCKS];
        for segment in self.segments[first..].iter_mut().rev().filter(|segment| segment.traits.skippable) {
            let opaque = if segment.traits.opaque { u64::MAX } else { 0 };
            // Survivors move towards the end, over entries that have been read.
            let mut kept = segment.entries.end;
            for index in segment.entries.clone().rev() {
                let mut entry = self.entries[index % CAPACITY];
                let hidden = &mut hidden[entry.block()];
                entry.coverage &= !*hidden;
                *hidden |= entry.coverage & opaque;
                self.entries[(kept - 1) % CAPACITY] = entry;
                kept -= usize::from(entry.coverage != 0);
            }
            segment.entries.start = kept;
        }
    }
}
