//! Loading the footprints of a whole subgroup at once.
//!
//! A subgroup of fragments is usually a block of 4x2 pixels, and an image that is drawn near its own size puts all their
//! texels within a few short rows. Loading those rows whole and permuting them in registers costs a fraction of what
//! a load for each lane does. Whether it is possible is tested as the kernel runs, and changes no result.

use super::axis::{Adjacency, Span};
use super::footprint::Texels;
use super::view::{Level, View};
use crate::ir::{Bool, Lanes, U32};
use crate::routines::format::{self, Words};

const COLUMNS: u32 = Lanes::SUBGROUP.get();
/// The widest texel of which a row that starts at an image's last texel stays within the readable slack.
const MAX_BYTES: u32 = quadrille_runtime::abi::READABLE_SLACK as u32 / COLUMNS;

/// A column in the low half of a word and a row in the high half.
const ROW: u32 = 1 << 16;

/// The height of a window. Four rows allow for some rotation and minification, but wide texels make each row dear.
fn height(view: View) -> u32 {
    if view.format.words() == 1 { 4 } else { 3 }
}

/// The texels that the lanes of each subgroup share.
pub(super) struct Window<'b> {
    /// The column and row of its first texel.
    origin: U32<'b>,
    /// The column and row, within the window, of each lane's first texel.
    first: U32<'b>,
    /// How far right of that each lane's second texel is.
    step: U32<'b>,
    /// Whether it holds the footprints of all lanes.
    pub fits: Bool<'b>,
}

impl<'b> Window<'b> {
    /// The window around the footprints that `spans` name, if there is any hope that it holds them.
    pub fn around(view: View<'b>, level: &Level<'b>, spans: &[Span<'b>]) -> Option<Self> {
        let [across, down] = spans else { return None };
        let bytes = view.format.bytes;
        if !bytes.is_power_of_two()
            || bytes > MAX_BYTES
            || spans.iter().any(|span| span.adjacency == Adjacency::Unknown)
        {
            return None;
        }
        let (b, [left, right], [top, bottom]) = (view.descriptor.builder(), across.indices(), down.indices());
        let corner = (top * ROW) | left;
        // The lanes at the block's corners are 0, 2, 5 and 7, and one of them has the least of each coordinate.
        let least = |a: U32<'b>, b: U32<'b>| a.sub16(a.sub_sat16(b));
        let diagonal = least(corner, corner.shuffle(b.lane_index() ^ 7));
        // The minimum moves a window whose rows would leave the image to where they do not.
        let lowest = (level.extent[1].max(height(view)) - height(view)) * ROW;
        let origin = least(diagonal, diagonal.swizzle([2, 3, 0, 1])).min(lowest).shuffle(0);
        let first = corner.sub16(origin);

        let step = if across.adjacency == Adjacency::NextOrIdle { b.splat(1) } else { right - left };
        let inside = first.sub_sat16((height(view) - 2) * ROW + (COLUMNS - 2)).eq(0);
        let unbroken =
            (step.le(1) | (across.adjacency == Adjacency::NextOrSame)) & bottom.eq((top + 1).min(level.extent[1] - 1));
        Some(Self { origin, first, step, fits: (inside & unbroken).all() })
    }

    /// Each lane's four texels, if the window [fits](Window::fits).
    pub fn load(&self, view: View<'b>, level: &Level<'b>) -> Texels<'b> {
        let b = view.descriptor.builder();
        let column = (self.origin & (ROW - 1)) + (b.lane_index() & (COLUMNS - 1));
        let first = view.texel(level.row(self.origin / ROW, b.splat(0)), column);
        let rows: Texels = (0..height(view))
            .map(|row| format::load(b, view.format, first.at((level.extent[1] - 1).min(row) * level.row_pitch)))
            .collect();
        let texel = |rows: &[Words<'b>], column: U32<'b>| -> Words {
            let word = |index: usize| {
                let lower = (1..).zip(&rows[1..]);
                lower.fold(rows[0][index].shuffle(column), |above, (y, row)| {
                    self.first.ge(y * ROW).select(row[index].shuffle(column), above)
                })
            };
            (0..view.format.words()).map(word).collect()
        };
        let columns = [self.first, self.first + self.step];
        rows.windows(rows.len() - 1).flat_map(|rows| columns.map(|column| texel(rows, column))).collect()
    }
}
