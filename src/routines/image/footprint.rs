//! Loading the texels that a filter blends, still encoded.
//!
//! Loads are most of a sample's cost, and they cost by the lane rather than by the byte. So the two texels of a row
//! come in one load wherever they are adjacent, adjacent rows share their lanes' offsets, and close lanes share a
//! [window](super::window).

use smallvec::{SmallVec, smallvec};

use super::axis::{Adjacency, Axis, Span, Tap};
use super::cube::Face;
use super::view::{Level, View};
use super::window::Window;
use crate::ir::{Bool, Element, Place, Ptr, Type, Types, U32, Values};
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
    let mut rows: SmallVec<[_; 4]> = smallvec![start];
    for (axis, pitch) in (1..spans.len()).zip([level.row_pitch, level.slice_pitch]) {
        let (span, has_spare) = (&spans[axis], axis == 1 || view.key.is_volume);
        let [first, second] = span.indices();
        let at = |index: U32<'b>| move |&row: &Row<'b>| Row { offset: row.offset + index * pitch, ..row };
        let firsts = rows.iter().map(at(first));
        rows = if level.is_first() && has_spare && span.adjacency == Adjacency::NextOrIdle && !span.is_whole() {
            // The second row has the first's offsets, from a later base. The layout has room for it after the last.
            let step = ((level.extent[axis] - 1).min(1) * pitch).to_u64();
            firsts.clone().chain(firsts.map(|row| Row { base: row.base + step, ..row })).collect()
        } else {
            firsts.chain(rows.iter().map(at(second))).collect()
        };
    }
    load_pairs(view, &rows, &spans[0])
}

/// `count` adjacent texels from each of `places`. Their size is a power of two, and together they fit one load. After
/// an image's last texel this reads the slack that all memory has.
pub(super) fn load_run<'b>(view: View<'b>, places: &[Place<'b>], count: u32) -> SmallVec<[Texels<'b>; 4]> {
    let (b, bytes) = (view.descriptor.builder(), view.format.bytes);
    let load = |place: &Place<'b>| place.load_elements(Element::I32, (count * bytes).div_ceil(4) as usize);
    // With nothing between them, loads at the same offsets are made together.
    let runs: SmallVec<[Values; 4]> = places.iter().map(load).collect();
    let texel = |run: &Values, start: u32| {
        let words = run[start as usize / 4..][..view.format.words()].iter();
        words.map(|&word| b.typed::<u32>(word) >> (start % 4 * 8)).collect()
    };
    runs.iter().map(|run| (0..count).map(|index| texel(run, index * bytes)).collect()).collect()
}

/// The two texels of `span` in each of `rows`.
fn load_pairs<'b>(view: View<'b>, rows: &[Row<'b>], span: &Span<'b>) -> Texels<'b> {
    let (b, bytes, [left, right]) = (span.position.builder(), view.format.bytes, span.indices());
    let texel = |row: Row<'b>, column: U32<'b>| view.texel_from(row.base, row.offset + column * bytes);
    let single = |row, column| format::load(b, view.format, texel(row, column));
    if span.is_whole() || span.adjacency == Adjacency::Unknown || !bytes.is_power_of_two() || bytes > MAX_PAIRED_BYTES {
        return rows.iter().flat_map(|&row| [single(row, left), single(row, right)]).collect();
    }
    let places: SmallVec<[_; 4]> = rows.iter().map(|&row| texel(row, left)).collect();
    let pairs = load_run(view, &places, 2);
    let (firsts, nexts): (Texels, Texels) = pairs.iter().map(|pair| (pair[0].clone(), pair[1].clone())).unzip();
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
pub(super) fn choose<'b>(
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
