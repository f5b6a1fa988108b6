//! Sorts one chunk's primitives by the tiles that they may touch.
//!
//! Each chunk keeps its own bins, and a tile visits the chunks in order, so nothing is ever merged or locked. A
//! primitive that spans many tiles goes into one list that every tile looks through, which bounds the bins' size.

use std::ops::Range;

use super::arena::Arena;
use super::layout::{Primitive, Rect, TILE_HEIGHT, TILE_WIDTH};
use crate::memory::OutOfMemory;

/// The most bins that one primitive is put in.
const MAX_BINS: usize = 32;

impl Rect {
    /// The tiles that these pixels touch.
    #[inline]
    pub(super) fn tiles(self) -> Rect {
        let [width, height] = [TILE_WIDTH as u16, TILE_HEIGHT as u16];
        Rect {
            min: [self.min[0] / width, self.min[1] / height],
            max: [self.max[0].div_ceil(width), self.max[1].div_ceil(height)],
        }
    }

    /// The width and the height.
    #[inline]
    pub(super) fn size(self) -> [usize; 2] {
        [0, 1].map(|axis| usize::from(self.max[axis].saturating_sub(self.min[axis])))
    }

    #[inline]
    pub(super) fn area(self) -> usize {
        self.size()[0] * self.size()[1]
    }

    #[inline]
    fn contains(self, [x, y]: [u16; 2]) -> bool {
        (self.min[0]..self.max[0]).contains(&x) && (self.min[1]..self.max[1]).contains(&y)
    }

    /// The place of a cell of the rectangle, counting row by row.
    #[inline]
    fn place(self, [x, y]: [u16; 2]) -> usize {
        usize::from(y - self.min[1]) * self.size()[0] + usize::from(x - self.min[0])
    }
}

/// Consecutive primitives of one command and layer that touch the same tiles. A mesh's small triangles make long ones.
#[derive(Clone, Copy, Default)]
pub struct Run {
    first: u32,
    end: u32,
    tiles: Rect,
    pub command: u16,
    pub layer: u16,
}

impl Run {
    /// The primitives' places in their chunk.
    #[inline]
    pub fn numbers(&self) -> Range<usize> {
        self.first as usize..self.end as usize
    }
}

/// A chunk's runs, by tile.
#[derive(Clone, Copy)]
pub struct Bins<'a> {
    /// The tiles that any run touches.
    tiles: Rect,
    /// The first and the last layer that any run is in.
    layers: [u16; 2],
    runs: &'a [Run],
    /// Where the bin of each of those tiles starts in `entries`, and then where the last ends.
    starts: &'a [u32],
    /// Places in `runs`.
    entries: &'a [u32],
    /// The runs that are in no bin because they would be in too many.
    wide: &'a [u32],
}

/// The lists of some [`Bins`] while they are made.
#[derive(Default)]
pub struct Sorter {
    runs: Vec<Run>,
    starts: Vec<u32>,
    entries: Vec<u32>,
    wide: Vec<u32>,
}

impl Sorter {
    /// The bins of `primitives`, by a counting sort.
    pub fn sort<'a>(&mut self, primitives: &[Primitive], arena: &'a Arena) -> Result<Bins<'a>, OutOfMemory> {
        let (tiles, layers) = self.find_runs(primitives);
        self.wide.clear();
        self.starts.clear();
        self.starts.resize(tiles.area() + 1, 0);
        for (number, run) in self.runs.iter().enumerate() {
            if !for_each_bin(tiles, run.tiles, |bin| self.starts[bin] += 1) {
                self.wide.push(number as u32);
            }
        }
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        // Each bin is filled from its end, which leaves its start behind.
        self.entries.resize(total as usize, 0);
        for (number, run) in self.runs.iter().enumerate().rev() {
            for_each_bin(tiles, run.tiles, |bin| {
                self.starts[bin] -= 1;
                self.entries[self.starts[bin] as usize] = number as u32;
            });
        }
        let [starts, entries, wide] = [&self.starts, &self.entries, &self.wide].map(|list| arena.keep(list));
        Ok(Bins { tiles, layers, runs: arena.keep(&self.runs)?, starts: starts?, entries: entries?, wide: wide? })
    }

    /// Lists the runs, and gives the bounds of their tiles and of their layers.
    fn find_runs(&mut self, primitives: &[Primitive]) -> (Rect, [u16; 2]) {
        // Bounds that round outwards to the same four numbers touch the same tiles.
        let below_tile: u64 = bytemuck::cast([[TILE_WIDTH as u16 - 1, TILE_HEIGHT as u16 - 1]; 2]);
        let round_up: u64 = bytemuck::cast([[0, 0], [TILE_WIDTH as u16 - 1, TILE_HEIGHT as u16 - 1]]);
        let key = |primitive: &Primitive| {
            ((bytemuck::cast::<_, u64>(primitive.bounds) + round_up) & !below_tile, primitive.command, primitive.layer)
        };
        self.runs.clear();
        let (mut all, mut layers) = (Rect { min: [u16::MAX; 2], max: [0; 2] }, [u16::MAX, 0]);
        let mut first = 0;
        for same in primitives.chunk_by(|a, b| key(a) == key(b)) {
            let Primitive { bounds, command, layer, .. } = same[0];
            let tiles = bounds.tiles();
            all.min = [all.min[0].min(tiles.min[0]), all.min[1].min(tiles.min[1])];
            all.max = [all.max[0].max(tiles.max[0]), all.max[1].max(tiles.max[1])];
            layers = [layers[0].min(layer), layers[1].max(layer)];
            self.runs.push(Run { first, end: first + same.len() as u32, tiles, command, layer });
            first += same.len() as u32;
        }
        (all, layers)
    }
}

impl Bins<'_> {
    /// Replaces `found` with the runs of `layer` that touch `tile`, in order.
    #[inline]
    pub fn find(&self, tile: [u16; 2], layer: u16, found: &mut Vec<Run>) {
        found.clear();
        if !self.tiles.contains(tile) || layer < self.layers[0] || layer > self.layers[1] {
            return;
        }
        let run = |&number: &u32| self.runs[number as usize];
        let bin = self.tiles.place(tile);
        let mut binned = &self.entries[self.starts[bin] as usize..self.starts[bin + 1] as usize];
        for wide in self.wide.iter().filter(|wide| run(wide).tiles.contains(tile)) {
            let before;
            (before, binned) = binned.split_at(binned.partition_point(|other| other < wide));
            found.extend(before.iter().chain([wide]).map(run));
        }
        found.extend(binned.iter().map(run));
        if self.layers[0] != self.layers[1] {
            found.retain(|run| run.layer == layer);
        }
    }
}

/// Visits the bins of `tiles` among those of `all` the tiles, or returns false if they are too many.
#[inline(always)]
fn for_each_bin(all: Rect, tiles: Rect, mut visit: impl FnMut(usize)) -> bool {
    let fits = tiles.area() <= MAX_BINS;
    for y in (tiles.min[1]..tiles.max[1]).take_while(|_| fits) {
        let first = all.place([tiles.min[0], y]);
        (first..first + tiles.size()[0]).for_each(&mut visit);
    }
    fits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tile_gets_the_primitives_that_touch_it_in_order() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut primitives = Vec::new();
        for _ in 0..300 {
            let (min, reach) = ([random.i64(0..1500), random.i64(0..900)], 1 << random.u32(1..12));
            let bounds = Rect::new(min, min.map(|low| low + random.i64(1..reach)));
            primitives.extend((0..3).map(|_| Primitive { bounds, layer: random.u16(..2), ..Primitive::default() }));
        }
        let (arena, mut found) = (Arena::default(), Vec::new());
        let bins = Sorter::default().sort(&primitives, &arena).unwrap();
        assert!(!bins.wide.is_empty());
        for tile in (0..30).flat_map(|x| (0..100).map(move |y| [x, y])) {
            let touches =
                |&number: &usize| primitives[number].layer == 1 && primitives[number].bounds.tiles().contains(tile);
            bins.find(tile, 1, &mut found);
            assert!(found.iter().flat_map(Run::numbers).eq((0..primitives.len()).filter(touches)));
        }
    }
}
