//! The quads of a tile that wait to be shaded.
//!
//! Quads from many primitives queue up so that they fill a kernel's lanes. Waiting also defers shading: by the time
//! the queue is drained, later opaque draws have passed the depth test, and the samples that they cover are dropped.

use std::ops::Range;

use super::plane::{Block, QUAD_ROWS, ROW_BLOCKS};
use crate::render::layout::{MAX_LANES, QUAD_BYTES, Quads};
use crate::render::state::FragmentTraits;

const TILE_QUADS: usize = QUAD_ROWS * ROW_BLOCKS * 4;
/// A power of two, so that masking an index stands in for a bounds check.
const CAPACITY: usize = 8 * TILE_QUADS;
/// The most entries that one primitive adds, with padding before and after it.
const PRIMITIVE_ENTRIES: usize = TILE_QUADS + MAX_LANES;

/// Consecutive quads for one call of a packed kernel.
#[derive(Clone)]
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
    /// Where the entries that are in no segment yet start.
    open: usize,
}

impl Default for Queue {
    fn default() -> Self {
        Self { entries: bytemuck::allocation::zeroed_box(), segments: Vec::new(), length: 0, open: 0 }
    }
}

/// Appends to a queue's entries, with the count in a register.
pub struct Writer<'a> {
    pub entries: &'a mut [Quads; CAPACITY],
    pub length: usize,
}

impl Writer<'_> {
    /// Appends an entry if it covers anything, without a branch.
    #[inline(always)]
    fn push(&mut self, offset: usize, primitive: u32, coverage: u32) {
        self.entries[self.length % CAPACITY] = Quads { offset: offset as u32, primitive, coverage };
        self.length += usize::from(coverage != 0);
    }

    /// Appends the quads of a block, for a packed kernel.
    #[inline(always)]
    pub fn push_quads<const SAMPLES: usize>(&mut self, block: usize, primitive: u32, masks: [u32; SAMPLES]) {
        let all = masks.iter().rev().fold(0, |all, &mask| all << 16 | u64::from(mask));
        for quad in 0..4 {
            let spread = all >> (4 * quad) & 0x000f_000f_000f_000f;
            let coverage = (0..SAMPLES).fold(0, |coverage, sample| coverage | spread >> (12 * sample)) as u16;
            self.push(block * size_of::<Block>() + quad * QUAD_BYTES as usize, primitive, coverage.into());
        }
    }

    /// Appends a block as strips of `lanes`.
    #[inline(always)]
    pub fn push_strips(&mut self, block: usize, mask: u32, lanes: usize) {
        let offset = block * size_of::<Block>();
        match lanes {
            16 => self.push(offset, 0, mask),
            32 => match self.entries[..self.length].last_mut() {
                Some(last)
                    if last.offset as usize + size_of::<Block>() == offset && !block.is_multiple_of(ROW_BLOCKS) =>
                {
                    last.coverage |= mask << 16;
                }
                _ => self.push(offset, 0, mask),
            },
            8 => (0..2).for_each(|half| self.push(offset + 32 * half, 0, mask >> (8 * half) & 0xff)),
            _ => (0..4).for_each(|quad| self.push(offset + 16 * quad, 0, mask >> (4 * quad) & 0xf)),
        }
    }
}

impl Queue {
    /// Whether another primitive is sure to fit.
    pub fn has_room(&self) -> bool {
        self.length + PRIMITIVE_ENTRIES <= CAPACITY
    }

    /// Forgets everything.
    pub fn clear(&mut self) {
        self.segments.clear();
        (self.length, self.open) = (0, 0);
    }

    /// Arranges the latest primitive's quads, which start at `first`, as a kernel of `width` quads needs them.
    #[inline]
    pub fn arrange(&mut self, first: usize, width: usize, traits: &FragmentTraits) {
        let shared = (first - self.open) & (width - 1);
        if traits.reads_tile && shared != 0 {
            // A primitive never overlaps itself, so only its first vector can hold a sample twice.
            let room = width - shared;
            let (earlier, later) =
                (&self.entries[first - shared..first], &self.entries[first..self.length.min(first + room)]);
            let overlaps = |a: &Quads| later.iter().any(|b| a.offset == b.offset && a.coverage & b.coverage != 0);
            if earlier.iter().any(overlaps) {
                self.entries.copy_within(first..self.length, first + room);
                self.pad(first..first + room);
                self.length += room;
            }
        }
        if traits.pairs_quads && !(self.length - self.open).is_multiple_of(2) {
            self.pad(self.length..self.length + 1);
            self.length += 1;
        }
    }

    /// Makes a segment of the entries since the last, if there are any, for a kernel of `width` quads.
    pub fn close(&mut self, chunk: usize, command: u16, traits: FragmentTraits, width: usize) {
        if self.length > self.open {
            self.segments.push(Segment { chunk, command, traits, entries: self.open..self.length });
            self.pad(self.length..self.length + width - 1);
            self.length += width - 1;
            self.open = self.length;
        }
    }

    /// Fills `range` with entries that cover nothing, but lead to a real primitive.
    fn pad(&mut self, range: Range<usize>) {
        let nothing = Quads { coverage: 0, ..self.entries[range.start - 1] };
        self.entries[range].fill(nothing);
    }

    /// Drops the samples that later opaque segments cover, if some segment's shading costs enough for that to pay.
    pub fn drop_hidden(&mut self) {
        let Some(first) = self.segments.iter().position(|segment| segment.traits.skippable && segment.traits.costly)
        else {
            return;
        };
        let mut covered = [0u16; TILE_QUADS];
        for segment in self.segments[first..].iter_mut().rev().filter(|segment| segment.traits.skippable) {
            let opaque = if segment.traits.opaque { u16::MAX } else { 0 };
            // Survivors move towards the end, where the padding is.
            let mut kept = segment.entries.end;
            for index in segment.entries.clone().rev() {
                let mut entry = self.entries[index % CAPACITY];
                let covered = &mut covered[(entry.offset / QUAD_BYTES) as usize % TILE_QUADS];
                entry.coverage &= u32::from(!*covered);
                *covered |= entry.coverage as u16 & opaque;
                self.entries[(kept - 1) % CAPACITY] = entry;
                kept -= usize::from(entry.coverage != 0);
            }
            segment.entries.start = kept;
        }
    }
}
