//! Loading the texels that a filter blends, still encoded.
//!
//! Loads are most of a sample's cost, and they cost by the lane rather than by the byte. So the two texels of a row
//! come in one load wherever they are adjacent, adjacent rows share their lanes' offsets, and close lanes share a
//! [window](super::window).

use smallvec::{SmallVec, smallvec};

use super::Vector;
use super::axis::{Adjacency, Axis, Span, Tap};
use super::cube::Face;
use super::view::{Level, View};
use super::window::Window;
use crate::ir::{Bool, Element, Ptr, Type, Types, U32, Values};
use crate::routines::format::{self, Words};

/// The widest texel of which two fit one load.
const MAX_PAIRED_BYTES: u32 = 8;

/// The 2, 4 or 8 texels around a point. Bit `i` of a texel's position says which tap of axis `i` it is. Any bits beyond
/// a texel's size are arbitrary.
pub(super) type Texels<'b> = SmallVec<[Words<'b>; 4]>;

/// The texels around a point, with all that is needed to blend them.
pub(super) struct Footprint<'b> {
    pub texels: Texels<'b>,
    /// The taps and weights along each axis.
    pub spans: SmallVec<[Span<'b>; 3]>,
}

impl<'b> Footprint<'b> {
    /// The texels that `spans` name, one for each axis. With fewer than three axes they lie in `slice`.
    pub fn load(view: View<'b>, level: &Level<'b>, spans: &[Span<'b>], slice: U32<'b>) -> Self {
        let each_lane = || load_each_lane(view, level, spans, slice);
        let is_flat = level.is_first() && slice.as_constant() == Some(0);
        let shares = view.paths.windows && is_flat && !spans.iter().all(Span::is_whole);
        let texels = match shares.then(|| Window::around(view, level, spans)).flatten() {
            Some(window) => choose(window.fits, || window.load(view, level), each_lane),
            None => each_lane(),
        };
        Self { texels, spans: spans.into() }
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
        let [(x, _), (y, _)] = axes.map(Axis::unwrapped);
        let last = level.extent.map(|size| size - 1);
        let slice = |face: U32<'b>| (cube + face).min(last[2]);
        let Self { texels, spans } = Self::load(view, level, &axes.map(Axis::exact), slice(face.index()));
        let across_edges = |corner: i32| {
            let [x, y, face] = face.texel([x + (corner & 1), y + (corner >> 1)], level.extent[0]);
            format::load(cube.builder(), view.format, view.texel(level.row(y.min(last[1]), slice(face)), x))
        };
        let at_edge = x.unsigned().ge(last[0]) | y.unsigned().ge(last[0]);
        Self { texels: choose(at_edge, || (0..4).map(across_edges).collect(), || texels), spans }
    }

    /// Whether its texels are all alike, and the footprint that it then equals, which has only one to decode.
    pub fn as_solid(&self) -> (Bool<'b>, Self) {
        let first = &self.texels[0];
        let matches = self.texels.iter().flat_map(|texel| texel.iter().zip(first).map(|(word, &first)| word.eq(first)));
        let is_solid = matches.fold(first[0].builder().splat(true), |all, matches| all & matches);
        (is_solid, Self { texels: smallvec![first.clone(); self.texels.len()], spans: self.spans.clone() })
    }

    /// Whether the texel at `position` has any weight.
    pub fn counts(&self, position: usize) -> Bool<'b> {
        let seconds = self.spans.iter().enumerate().filter(|(axis, _)| position >> axis & 1 != 0);
        seconds.fold(self.texels[0][0].builder().splat(true), |counts, (_, span)| counts & span.fraction().ne(0))
    }

    /// Whether the border colour takes the place of the texel at `position`.
    pub fn is_border(&self, position: usize) -> Bool<'b> {
        let taps = self.spans.iter().enumerate().map(|(axis, span)| span.taps[position >> axis & 1]);
        taps.fold(self.texels[0][0].builder().splat(false), |border, tap: Tap| border | tap.border)
    }
}

/// Where a row of texels starts, in each lane.
#[derive(Clone, Copy)]
struct Row<'b> {
    base: Ptr<'b>,
    offset: U32<'b>,
}

/// [`Footprint::load`] with no window.
fn load_each_lane<'b>(view: View<'b>, level: &Level<'b>, spans: &[Span<'b>], slice: U32<'b>) -> Texels<'b> {
    let start = Row { base: view.base(), offset: level.row(slice.builder().splat(0), slice) };
    let (mut rows, mut moved_back): (SmallVec<[_; 4]>, Vector<_>) = (smallvec![start], Vector::new());
    for (axis, pitch) in (1..spans.len()).zip([level.row_pitch, level.slice_pitch]) {
        let (span, last) = (&spans[axis], level.extent[axis] - 1);
        let [first, second] = span.indices();
        let at = |index: U32<'b>| move |&row: &Row<'b>| Row { offset: row.offset + index * pitch, ..row };
        if level.is_first() && span.adjacency == Adjacency::NextOrIdle && !span.is_whole() {
            // The second row has the first's offsets, from a later base. No row follows the last, so lanes that are
            // there start a row earlier.
            let step = last.min(1);
            let inner = first.min(last - step);
            rows = rows.iter().map(at(inner)).collect();
            rows.extend(rows.clone().iter().map(|&row| Row { base: row.base + (step * pitch).to_u64(), ..row }));
            moved_back.push((1 << axis, inner.eq(first)));
        } else {
            rows = rows.iter().map(at(first)).chain(rows.iter().map(at(second))).collect();
        }
    }
    let mut texels = load_pairs(view, &rows, &spans[0]);
    for (bit, stayed) in moved_back {
        for position in (0..texels.len()).filter(|position| position & bit == 0) {
            texels[position] = select(stayed, &texels[position], &texels[position | bit]);
        }
    }
    texels
}

/// The two texels of `span` in each of `rows`.
fn load_pairs<'b>(view: View<'b>, rows: &[Row<'b>], span: &Span<'b>) -> Texels<'b> {
    let (b, bytes, [left, right]) = (span.position.builder(), view.format.bytes, span.indices());
    let texel = |row: Row<'b>, column| view.texel_from(row.base, row.offset, column);
    let single = |row, column| format::load(b, view.format, texel(row, column));
    if span.is_whole() || span.adjacency == Adjacency::Unknown || !bytes.is_power_of_two() || bytes > MAX_PAIRED_BYTES {
        return rows.iter().flat_map(|&row| [single(row, left), single(row, right)]).collect();
    }
    // After an image's last texel this reads the slack that all memory has.
    let load = |&row| texel(row, left).load_elements(Element::I32, (2 * bytes).div_ceil(4) as usize);
    // With nothing between them, loads at the same offsets are made together.
    let pairs: SmallVec<[Values; 4]> = rows.iter().map(load).collect();
    let split = |values: &Values| -> (Words, Words) {
        match values.iter().map(|&value| b.typed::<u32>(value)).collect::<Words>().as_slice() {
            &[both] => (smallvec![both], smallvec![both >> (8 * bytes)]),
            words => (words[..words.len() / 2].into(), words[words.len() / 2..].into()),
        }
    };
    let (firsts, nexts): (Texels, Texels) = pairs.iter().map(split).unzip();
    let seconds = match span.adjacency {
        Adjacency::NextOrIdle => nexts,
        Adjacency::MostlyNext => {
            choose(right.ne(left + 1).any(), || rows.iter().map(|&row| single(row, right)).collect(), || nexts)
        }
        _ => firsts.iter().zip(&nexts).map(|(first, next)| select(left.eq(right), first, next)).collect(),
    };
    firsts.into_iter().zip(seconds).flat_map(<[_; 2]>::from).collect()
}

/// [`Bool::select`] for a texel.
fn select<'b>(condition: Bool<'b>, then: &Words<'b>, otherwise: &Words<'b>) -> Words<'b> {
    then.iter().zip(otherwise).map(|(&then, &otherwise)| condition.select(then, otherwise)).collect()
}

/// [`Builder::choose`](crate::ir::Builder::choose) for texels, whose number of words is no part of their type.
fn choose<'b>(
    condition: Bool<'b>,
    then: impl FnOnce() -> Texels<'b>,
    otherwise: impl FnOnce() -> Texels<'b>,
) -> Texels<'b> {
    let b = condition.builder();
    let label = b.begin_if(condition.value());
    let leave = |texels: &Texels| b.exit(label, &texels.iter().flatten().map(|word| word.value()).collect::<Values>());
    let texels = then();
    leave(&texels);
    b.begin_else();
    leave(&otherwise());
    let results = b.end(&Types::from_elem(Type::I32, texels.len() * texels[0].len()));
    results.chunks(texels[0].len()).map(|words| words.iter().map(|&word| b.typed(word)).collect()).collect()
}
