//! The blocks of a tile that wait to be shaded.
//!
//! Waiting defers shading: by the time the queue is drained, later opaque draws have passed the depth test, and the
//! samples that they cover are dropped.

use std::ops::Range;

use super::plane::TILE_BLOCKS;
use crate::render::state::FragmentTraits;

/// A power of two, so that masking an index stands in for a bounds check.
const CAPACITY: usize = 16 * TILE_BLOCKS;
/// From this cost on, shading a block takes several times longer than finding out that it is hidden.
const WORTH_HIDING: u32 = 12;

/// The samples of one block that one primitive covers.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C)]
pub struct Covered {
    /// The block's number in the tile.
    pub block: u32,
    /// The primitive's byte offset in its chunk.
    pub primitive: u32,
    /// Sixteen bits for each sample, with one for each lane.
    pub masks: u64,
}

impl Covered {
    /// The lanes with any sample.
    pub fn pixels(self) -> u16 {
        (self.masks | self.masks >> 16 | self.masks >> 32 | self.masks >> 48) as u16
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
    pub entries: Box<[Covered; CAPACITY]>,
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
    entries: &'a mut [Covered; CAPACITY],
    length: usize,
    stored_length: &'a mut usize,
}

impl Appender<'_> {
    /// Whether another primitive is sure to fit.
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.length + TILE_BLOCKS < CAPACITY
    }

    /// Appends an entry if it covers anything, without a branch.
    #[inline(always)]
    pub fn push(&mut self, block: usize, primitive: u32, masks: u64) {
        self.entries[self.length % CAPACITY] = Covered { block: block as u32, primitive, masks };
        self.length += usize::from(masks != 0);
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

    /// Forgets everything.
    pub fn clear(&mut self) {
        self.segments.clear();
        self.length = 0;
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
                let hidden = &mut hidden[entry.block as usize % TILE_BLOCKS];
                entry.masks &= !*hidden;
                *hidden |= entry.masks & opaque;
                self.entries[(kept - 1) % CAPACITY] = entry;
                kept -= usize::from(entry.masks != 0);
            }
            segment.entries.start = kept;
        }
    }
}
