//! Loading the texels of several samples that differ only in their constant offsets.
//!
//! Away from the image's edges such samples have the same weights, and their texels lie at fixed distances from one
//! another. So each lane needs one address, a load brings up to four words of a row, and a texel that two samples share
//! is decoded once. Where pixels map to texels one to one, the lanes of a quad share that work too.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::zip;

use smallvec::smallvec;

use super::filter::Reader;
use super::footprint::{Texels, choose, load_run};
use super::view::Level;
use crate::ir::{Access, Bool, Builder, I32, U32};
use crate::routines::format::Words;

/// A column and a row, counted from a patch's first texel.
type Cell = [u32; 2];

/// The lane beside each lane of a quad, and the one above or below it.
const NEIGHBOURS: [[u8; 4]; 2] = [[1, 0, 3, 2], [2, 3, 0, 1]];

/// A rectangle of the first level, in each lane, that holds the texels of all the samples.
pub(super) struct Patch<'b> {
    reader: Reader<'b>,
    level: Level<'b>,
    /// The offset of its first texel.
    origin: U32<'b>,
    /// The first texel of each sample.
    samples: Vec<Cell>,
    /// Whether the lane's rectangle lies within the image.
    pub is_inside: Bool<'b>,
}

impl<'b> Patch<'b> {
    /// The patch for samples that start `offsets` from the texel at `centre`, and are `side` texels wide and high.
    pub fn around(reader: Reader<'b>, centre: [I32<'b>; 2], slice: U32<'b>, offsets: &[[i8; 2]], side: u32) -> Self {
        let (view, level) = (reader.view, reader.view.first_level());
        let least = [0, 1].map(|axis| offsets.iter().map(|offset| offset[axis]).fold(i8::MAX, i8::min));
        let samples: Vec<Cell> =
            offsets.iter().map(|offset| [0, 1].map(|axis| offset[axis].abs_diff(least[axis]).into())).collect();
        let [(x, fits_across), (y, fits_down)] = [0, 1].map(|axis| {
            let (size, length) = (level.extent[axis], last(&samples, axis) + side);
            let wanted = (centre[axis] + i32::from(least[axis])).unsigned();
            let first = wanted.min(size.max(length) - length);
            (first, first.eq(wanted) & size.ge(length))
        });
        let origin = level.row(y, slice) + x * view.format.bytes;
        Self { reader, level, origin, samples, is_inside: fits_across & fits_down }
    }

    /// What `blend` makes of each sample's four texels. The second along an axis is `steps` from the first: one, or
    /// zero if it has no weight.
    pub fn blend_each(&self, steps: Cell, blend: impl Fn(Texels<'b>) -> Words<'b>) -> Texels<'b> {
        // Rows above the last sample's have come with earlier pixels.
        self.reader.view.prefetch_below(&self.level, self.origin + self.level.row_pitch * last(&self.samples, 1));
        let by_lanes = || self.blend_by_lanes(steps, &blend);
        match self.even_cells().filter(|_| steps == [0; 2]) {
            Some(even) => choose(self.is_in_step().all(), || self.read_by_quads(&even, &blend), by_lanes),
            None => by_lanes(),
        }
    }

    /// Whether all of the lane's quad executes, and has its patches a texel apart just as its pixels are.
    fn is_in_step(&self) -> Bool<'b> {
        let b = self.origin.builder();
        let steps = zip(is_second(b), [b.splat(self.reader.view.format.bytes), self.level.row_pitch]);
        let corner = steps.fold(self.origin, |origin, (is_second, step)| origin - is_second.select::<u32>(step, 0));
        let error = b.active().select::<u32>(corner ^ corner.swizzle([0; 4]), 1);
        NEIGHBOURS.into_iter().fold(error, |error, pattern| error | error.swizzle(pattern)).eq(0)
    }

    /// [`blend_each`](Self::blend_each) for lone texels in quads that are in step, which load only the `even` cells.
    fn read_by_quads(&self, even: &BTreeSet<Cell>, blend: &impl Fn(Texels<'b>) -> Words<'b>) -> Texels<'b> {
        let texels = self.load(even);
        self.reader.unless_solid(&texels.values().cloned().collect::<Texels>(), self.samples.len(), || {
            let colors = texels.iter().map(|(&cell, texel)| (cell, blend(smallvec![texel.clone(); 4]))).collect();
            self.samples.iter().map(|&cell| from_quad(&colors, cell)).collect()
        })
    }

    /// The cells in even columns and rows around the samples, if they are far fewer and within the patch.
    fn even_cells(&self) -> Option<BTreeSet<Cell>> {
        let around = |&[x, y]: &Cell| [0, 1, 2, 3].map(|corner| [(x + corner % 2) & !1, (y + corner / 2) & !1]);
        let cells: BTreeSet<Cell> = self.samples.iter().flat_map(around).collect();
        let is_within = [0, 1].into_iter().all(|axis| last(&self.samples, axis).is_multiple_of(2));
        (is_within && 2 * cells.len() <= self.samples.len()).then_some(cells)
    }

    /// [`blend_each`](Self::blend_each) where each lane loads all of its texels.
    fn blend_by_lanes(&self, steps: Cell, blend: &impl Fn(Texels<'b>) -> Words<'b>) -> Texels<'b> {
        let corners =
            |&[x, y]: &Cell| [0, 1, 2, 3].map(|corner| [x + corner % 2 * steps[0], y + corner / 2 * steps[1]]);
        let texels = self.load(&self.samples.iter().flat_map(corners).collect());
        let blend = |sample| blend(corners(sample).map(|cell| texels[&cell].clone()).into());
        let all: Texels = texels.values().cloned().collect();
        let (count, each) = (self.samples.len(), || self.samples.iter().map(blend).collect());
        match self.reader.reference {
            Some(_) if steps != [0; 2] => self.reader.unless_agreed(&all, count, each),
            _ => self.reader.unless_solid(&all, count, each),
        }
    }

    fn load(&self, cells: &BTreeSet<Cell>) -> BTreeMap<Cell, Words<'b>> {
        let Self { reader: Reader { view, .. }, level, origin, .. } = *self;
        let per_load = (Access::MAX_COUNT * size_of::<u32>()) as u32 / view.format.bytes;
        let mut texels = BTreeMap::new();
        let mut left = 0;
        while let Some(&[first, _]) = cells.range([left, 0]..).next() {
            left = first + per_load;
            let band = cells.range([first, 0]..[left, 0]);
            let count = band.clone().map(|cell| cell[0] + 1 - first).fold(0, u32::max);
            let rows: BTreeSet<u32> = band.clone().map(|cell| cell[1]).collect();
            // The minimum keeps the loads within an image that is smaller than the patch.
            let distance = |axis: usize, index: u32| (level.extent[axis] - 1).min(index);
            let start = |&row: &u32| distance(1, row) * level.row_pitch + distance(0, first) * view.format.bytes;
            let places: Vec<_> =
                rows.iter().map(|row| view.texel_from(view.base() + start(row).to_u64(), origin)).collect();
            let runs: BTreeMap<u32, Texels> = rows.into_iter().zip(load_run(view, &places, count)).collect();
            texels.extend(band.map(|&[x, y]| ([x, y], runs[&y][(x - first) as usize].clone())));
        }
        texels
    }
}

/// The greatest column (axis 0) or row (axis 1) of `cells`.
fn last(cells: &[Cell], axis: usize) -> u32 {
    cells.iter().map(|cell| cell[axis]).fold(0, u32::max)
}

/// Whether the lane is in the right column of its quad, and whether it is in the lower row.
fn is_second(b: &Builder) -> [Bool<'_>; 2] {
    [1, 2].map(|bit| (b.lane_index() & bit).ne(0))
}

/// The colour of any `cell` in a quad that is in step: a cell between two `even` ones is one of those to a neighbour.
fn from_quad<'b>(even: &BTreeMap<Cell, Words<'b>>, cell: Cell) -> Words<'b> {
    let Some(axis) = cell.iter().position(|index| index % 2 == 1) else { return even[&cell].clone() };
    let [before, after] = [cell[axis] - 1, cell[axis] + 1].map(|index| {
        let mut beside = cell;
        beside[axis] = index;
        from_quad(even, beside)
    });
    let is_second = is_second(before[0].builder())[axis];
    zip(before, after).map(|(before, after)| is_second.select::<u32>(before, after).swizzle(NEIGHBOURS[axis])).collect()
}
