//! Sorts one chunk's primitives by the tiles that they may touch.
//!
//! Each chunk keeps its own bins, and a tile visits the chunks in order, so nothing is ever merged or locked. A
//! primitive that spans many tiles goes into one list that every tile looks through, which bounds the bins' size.

use super::layout::{Primitive, Rect, TILE_HEIGHT, TILE_WIDTH};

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

/// The numbers of a chunk's primitives, by tile.
#[derive(Default)]
pub struct Bins {
    /// The tiles that any primitive touches.
    tiles: Rect,
    /// The first and the last layer that any primitive is in.
    layers: [u16; 2],
    /// Where the bin of each of those tiles starts in `entries`, and then where the last ends.
    starts: Vec<u32>,
    entries: Vec<u32>,
    /// The primitives that are in no bin because they would be in too many, with their tiles.
    wide: Vec<(u32, Rect)>,
}

impl Bins {
    /// Replaces the contents with `primitives`, by a counting sort.
    pub fn fill(&mut self, primitives: &[Primitive]) {
        let mut pixels = Rect { min: [u16::MAX; 2], max: [0; 2] };
        self.layers = [u16::MAX, 0];
        for Primitive { bounds, layer, .. } in primitives {
            pixels.min = [pixels.min[0].min(bounds.min[0]), pixels.min[1].min(bounds.min[1])];
            pixels.max = [pixels.max[0].max(bounds.max[0]), pixels.max[1].max(bounds.max[1])];
            self.layers = [self.layers[0].min(*layer), self.layers[1].max(*layer)];
        }
        self.tiles = pixels.tiles();
        self.wide.clear();
        self.starts.clear();
        self.starts.resize(self.tiles.area() + 1, 0);

        for (number, primitive) in primitives.iter().enumerate() {
            if !for_each_bin(self.tiles, primitive, |bin| self.starts[bin] += 1) {
                self.wide.push((number as u32, primitive.bounds.tiles()));
            }
        }
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        // Each bin is filled from its end, which leaves its start behind.
        self.entries.resize(total as usize, 0);
        for (number, primitive) in primitives.iter().enumerate().rev() {
            for_each_bin(self.tiles, primitive, |bin| {
                self.starts[bin] -= 1;
                self.entries[self.starts[bin] as usize] = number as u32;
            });
        }
    }

    /// The primitives that may touch `tile`, in order. Those of other layers may be among them.
    #[inline]
    pub fn primitives<'a>(&'a self, tile: [u16; 2], layer: u16, merged: &'a mut Vec<u32>) -> &'a [u32] {
        if !self.tiles.contains(tile) || layer < self.layers[0] || layer > self.layers[1] {
            return &[];
        }
        let bin = self.tiles.place(tile);
        let mut binned = &self.entries[self.starts[bin] as usize..self.starts[bin + 1] as usize];
        if self.wide.is_empty() {
            return binned;
        }
        merged.clear();
        for &(number, _) in self.wide.iter().filter(|(_, tiles)| tiles.contains(tile)) {
            let (before, after) = binned.split_at(binned.partition_point(|&other| other < number));
            merged.extend_from_slice(before);
            merged.push(number);
            binned = after;
        }
        merged.extend_from_slice(binned);
        merged
    }
}

/// Visits the bins of `primitive` among those of `all` the tiles, or returns false if it has too many.
#[inline(always)]
fn for_each_bin(all: Rect, primitive: &Primitive, mut visit: impl FnMut(usize)) -> bool {
    let tiles = primitive.bounds.tiles();
    match tiles.area() {
        1 => visit(all.place(tiles.min)),
        ..=MAX_BINS => {
            for y in tiles.min[1]..tiles.max[1] {
                let first = all.place([tiles.min[0], y]);
                (first..first + tiles.size()[0]).for_each(&mut visit);
            }
        }
        _ => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tile_gets_the_primitives_that_touch_it_in_order() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut primitive = |_| {
            let (min, reach) = ([random.i64(0..1500), random.i64(0..900)], 1 << random.u32(1..12));
            Primitive { bounds: Rect::new(min, min.map(|low| low + random.i64(1..reach))), ..Primitive::default() }
        };
        let primitives: Vec<Primitive> = (0..500).map(&mut primitive).collect();
        let mut bins = Bins::default();
        bins.fill(&primitives);
        assert!(!bins.wide.is_empty());
        for tile in (0..30).flat_map(|x| (0..100).map(move |y| [x, y])) {
            let touches = |&number: &u32| primitives[number as usize].bounds.tiles().contains(tile);
            assert_eq!(bins.primitives(tile, 0, &mut Vec::new()), (0..500).filter(touches).collect::<Vec<u32>>());
        }
    }
}
