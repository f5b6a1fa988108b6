//! Loading the texels that a filter blends, still encoded.
//!
//! Loads are most of a sample's cost, and they cost by the lane rather than by the byte. So the two texels of a row
//! come in one load wherever they are adjacent.

use smallvec::{SmallVec, smallvec};

use super::axis::{Adjacency, Axis, Span, Tap};
use super::cube::Face;
use super::view::{Level, View};
use crate::ir::{Bool, Element, U32};
use crate::routines::format::{self, Words};

/// The widest texel of which two fit one load.
const MAX_PAIRED_BYTES: u32 = 8;

/// A texel as memory holds it.
#[derive(Clone)]
pub(super) struct Raw<'b> {
    /// Its bits; any beyond the texel's size are arbitrary.
    pub words: Words<'b>,
    /// Whether the border colour takes its place.
    pub border: Bool<'b>,
}

/// The 2, 4 or 8 texels around a point.
pub(super) struct Footprint<'b> {
    /// Bit `i` of a texel's position here says which tap of axis `i` it is.
    pub texels: SmallVec<[Raw<'b>; 4]>,
    /// The weight of each axis's second tap.
    pub fractions: SmallVec<[U32<'b>; 3]>,
}

impl<'b> Footprint<'b> {
    /// The texels that `spans` name, one for each axis. With fewer than three axes they lie in `slice`.
    ///
    /// If `weightless_are_idle`, a texel without weight may come back as any bits.
    pub fn load(
        view: View<'b>,
        level: &Level<'b>,
        spans: &[Span<'b>],
        slice: U32<'b>,
        weightless_are_idle: bool,
    ) -> Self {
        let b = slice.builder();
        let mut rows: SmallVec<[_; 4]> = smallvec![(level.row(b.splat(0), slice), b.splat(false))];
        for (span, pitch) in spans[1..].iter().zip([level.row_pitch, level.slice_pitch]) {
            let each_row =
                |tap: Tap<'b>| rows.iter().map(move |&(row, border)| (row + tap.index * pitch, border | tap.border));
            rows = span.taps.into_iter().flat_map(each_row).collect();
        }
        let offsets: SmallVec<[_; 4]> = rows.iter().map(|row| row.0).collect();
        let pairs = load_pairs(view, &offsets, &spans[0], weightless_are_idle);
        let borders = rows.iter().flat_map(|&(_, border)| spans[0].taps.map(|tap| border | tap.border));
        let texels = pairs.into_iter().flatten().zip(borders).map(|(words, border)| Raw { words, border }).collect();
        Self { texels, fractions: spans.iter().map(|span| span.fraction).collect() }
    }

    /// The four texels around a point of `face`, in the cube that starts at slice `cube`. Those off the face come from
    /// its neighbours.
    pub fn load_seamless(
        view: View<'b>,
        level: &Level<'b>,
        axes: [Axis<'b>; 2],
        face: Face<'b>,
        cube: U32<'b>,
    ) -> Self {
        let b = cube.builder();
        let [(x, _), (y, _)] = axes.map(Axis::unwrapped);
        let last = level.extent.map(|size| size - 1);
        let slice = |face: U32<'b>| (cube + face).min(last[2]);
        let mut footprint = Self::load(view, level, &axes.map(Axis::exact), slice(face.index()), false);
        let at_edge = x.unsigned().ge(last[0]) | y.unsigned().ge(last[0]);
        replace_where(at_edge, footprint.texels.iter_mut().map(|texel| &mut texel.words), |corner| {
            let [x, y, face] = face.texel([x + (corner & 1) as i32, y + (corner >> 1) as i32], level.extent[0]);
            format::load(b, view.format, view.texel(level.row(y.min(last[1]), slice(face)), x))
        });
        footprint
    }
}

/// The two texels of `span` in each of `rows`.
fn load_pairs<'b>(
    view: View<'b>,
    rows: &[U32<'b>],
    span: &Span<'b>,
    weightless_are_idle: bool,
) -> SmallVec<[[Words<'b>; 2]; 2]> {
    let (b, bytes) = (span.fraction.builder(), view.format.bytes);
    let [left, right] = span.taps.map(|tap| tap.index);
    let single = |row, column| format::load(b, view.format, view.texel(row, column));
    if span.adjacency == Adjacency::Unknown || !bytes.is_power_of_two() || bytes > MAX_PAIRED_BYTES {
        return rows.iter().map(|&row| [single(row, left), single(row, right)]).collect();
    }
    // After an image's last texel this reads the slack that all memory has.
    let pair = |&row| -> [Words; 2] {
        let values = view.texel(row, left).load_elements(Element::I32, (2 * bytes).div_ceil(4) as usize);
        match values.iter().map(|&value| b.typed::<u32>(value)).collect::<Words>().as_slice() {
            &[both] => [smallvec![both], smallvec![both >> (8 * bytes)]],
            words => [words[..words.len() / 2].into(), words[words.len() / 2..].into()],
        }
    };
    let mut pairs: SmallVec<[_; 2]> = rows.iter().map(pair).collect();
    match span.adjacency {
        Adjacency::NextOrWeightless if weightless_are_idle => {}
        Adjacency::MostlyNext => {
            let seconds = pairs.iter_mut().map(|pair| &mut pair[1]);
            replace_where(right.ne(left + 1), seconds, |row| single(rows[row], right));
        }
        _ => {
            for [first, second] in &mut pairs {
                first.iter().zip(second).for_each(|(&first, second)| *second = left.eq(right).select(first, *second));
            }
        }
    }
    pairs
}

/// In the lanes where the rare `condition` holds, replaces each of `texels` by what `load` gives for its position.
fn replace_where<'b: 'a, 'a>(
    condition: Bool<'b>,
    texels: impl Iterator<Item = &'a mut Words<'b>>,
    load: impl Fn(usize) -> Words<'b>,
) {
    let b = condition.builder();
    let texels: SmallVec<[_; 4]> = texels.collect();
    let variables: SmallVec<[SmallVec<[_; 4]>; 4]> =
        texels.iter().map(|words| words.iter().map(|&word| b.variable::<u32>(word)).collect()).collect();
    b.when(condition, || {
        for (position, variables) in variables.iter().enumerate() {
            variables.iter().zip(load(position)).for_each(|(variable, word)| variable.set(word));
        }
    });
    for (words, variables) in texels.into_iter().zip(variables) {
        *words = variables.iter().map(|variable| variable.get()).collect();
    }
}
