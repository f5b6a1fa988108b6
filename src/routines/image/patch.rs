//! Loading the texels of several samples that differ only in their constant offsets.
//!
//! Away from the image's edges such samples have the same weights, and their texels lie at fixed distances from one
//! another. So each lane needs one address, a load brings up to four words of a row, and a texel that two samples share
//! is decoded once.

use std::collections::{BTreeMap, BTreeSet};

use super::filter::Reader;
use super::footprint::{Texels, load_run};
use super::view::Level;
use crate::ir::{Access, Bool, I32, U32};
use crate::routines::format::Words;

/// A column and a row, counted from a patch's first texel.
type Cell = [u32; 2];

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
            let (size, length) = (level.extent[axis], samples.iter().map(|cell| cell[axis]).fold(0, u32::max) + side);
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
        let corners =
            |&[x, y]: &Cell| [0, 1, 2, 3].map(|corner| [x + corner % 2 * steps[0], y + corner / 2 * steps[1]]);
        // Rows above the last sample's have come with earlier pixels.
        let last = self.samples.iter().map(|cell| cell[1]).fold(0, u32::max);
        self.reader.view.prefetch_below(&self.level, self.origin + self.level.row_pitch * last);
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
