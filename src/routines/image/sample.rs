//! Sampling, gathering and the level-of-detail query: the stages put together.

use quadrille_runtime::image::{Filter, Reduction, SamplerKey, Wrap};
use smallvec::smallvec;

use super::axis::{Axis, ONE, Span, Tap, float};
use super::cube::{FACES, Face};
use super::filter::{Color, Reader};
use super::footprint::{Footprint, Texels, choose};
use super::lod::{Depth, Gradients, Line, Lod, implicit_gradients};
use super::patch::Patch;
use super::view::{Level, Sampler, View};
use super::{FilterPaths, Request, Vector};
use crate::ir::{Access, F32, U32, Value};
use crate::routines::format::{self, Texel, Words};

/// A point of an image that an instruction samples.
#[derive(Clone)]
pub(super) struct Sampling<'b, 'a> {
    request: &'a Request<'b, 'a>,
    reader: Reader<'b>,
    /// The position within a layer or a face.
    point: Vector<F32<'b>>,
    gradients: Gradients<'b>,
    face: Option<Face<'b>>,
    /// The slice of the layer, or of its first face.
    slice: U32<'b>,
}

/// The sampler's state without what does not apply to this instruction and view.
fn effective(request: &Request, view: View, mut key: SamplerKey) -> SamplerKey {
    if view.format.numeric.is_integer() {
        (key.mag, key.min, key.mip) = (Filter::Nearest, Filter::Nearest, key.mip.and(Some(Filter::Nearest)));
    }
    if request.is_cube() {
        (key.wrap, key.unnormalised) = ([Wrap::ClampToEdge; 3], false);
    }
    key.mip = key.mip.filter(|_| view.key.mipmapped);
    key.anisotropic &= request.axes() == 2 && !request.is_cube() && !view.format.numeric.is_integer();
    key
}

impl<'b, 'a> Sampling<'b, 'a> {
    pub fn new(request: &'a Request<'b, 'a>, view: View<'b>, sampler: Sampler<'b>) -> Self {
        let (b, operands) = (request.b, &request.operands);
        let count = request.axes() + usize::from(request.is_cube());
        let vector =
            |operand, first| (first..first + count).map(|i| request.or_zero(operand, i)).collect::<Vector<F32>>();
        let mut point = vector(operands.coordinates, 0);
        let mut gradients = match operands.gradients.len() {
            0 => implicit_gradients(&point),
            both => [vector(operands.gradients, 0), vector(operands.gradients, both / 2)],
        };
        let face = request.is_cube().then(|| project(&mut point, &mut gradients));

        let layer = request.get::<f32>(operands.coordinates, count).filter(|_| request.instruction.arrayed);
        let slice = layer.map_or(b.splat(0), |layer| {
            let step = if face.is_some() { FACES } else { 1 };
            let last = (view.first_level().extent[2] / step).max(1) - 1;
            layer.clamp(0.0, float(last)).to_nearest_i32().unsigned() * step
        });
        let sampler = Sampler { key: effective(request, view, sampler.key), ..sampler };
        let reader = Reader { view, sampler, reference: request.get(operands.reference, 0) };
        Self { request, reader, point, gradients, face, slice }
    }

    /// The filtered texel, or the filtered comparison in its first component.
    pub fn sample(&self) -> Texel<'b> {
        self.swizzle(self.filtered().map(F32::to_bits))
    }

    /// What [`sample`](Self::sample) gives for each of `samples`, which differ in nothing but their `offsets`.
    pub fn sample_together(samples: &[Self], offsets: &[[i8; 2]]) -> Vec<Texel<'b>> {
        // This is mostly for the image's edges, which do not repay more code.
        let plain =
            Reader { view: View { paths: FilterPaths::default(), ..samples[0].reader.view }, ..samples[0].reader };
        let apart =
            || samples.iter().map(|sample| to_words(Self { reader: plain, ..sample.clone() }.filtered())).collect();
        let colors = samples[0].filtered_around(offsets, apart);
        colors.iter().map(|color| samples[0].swizzle(std::array::from_fn(|channel| color[channel]))).collect()
    }

    fn filtered(&self) -> Color<'b> {
        let (lod, depth) = self.lod();
        match &lod.line {
            Some(line) => self.along(line, depth),
            None => self.at(&self.point, depth),
        }
    }

    /// What [`filtered`](Self::filtered) gives with each of `offsets` in place of the instruction's. Where they cannot
    /// share a [`Patch`], that is left to `apart`.
    fn filtered_around(&self, offsets: &[[i8; 2]], apart: impl FnOnce() -> Texels<'b>) -> Texels<'b> {
        let (b, reader, (lod, depth)) = (self.request.b, self.reader, self.lod());
        let (view, SamplerKey { mag, min, mip, .. }) = (reader.view, reader.sampler.key);
        if lod.line.is_some() || !view.format.bytes.is_power_of_two() || view.format.words() > Access::MAX_COUNT {
            return apart();
        }
        let level = view.first_level();
        let axes = self.axes(&level, &self.point, &[]);
        let axes = [axes[0], axes[1]];
        let (centre, side) = match mag {
            Filter::Nearest => (axes.map(Axis::nearest_unwrapped), 1),
            Filter::Linear => (axes.map(|axis| axis.unwrapped().0), 2),
        };
        let patch = Patch::around(reader, centre, self.slice_in(&level), offsets, side);
        let together = || match mag {
            Filter::Nearest => patch.blend_each([0; 2], |texels| reader.read(&texels[0], b.splat(false)).into()),
            Filter::Linear => self.by_fractions(axes.map(Axis::inner), |spans| {
                let filter = |texels| to_words(reader.filter(&Footprint { texels, spans: spans[..].into() }));
                patch.blend_each(spans.map(|span| (!span.is_whole()).into()), filter)
            }),
        };
        let is_first = (depth.fixed.eq(0) | mip.is_none()) & (!depth.minified | (mag == min));
        choose((patch.is_inside & is_first).all(), together, apart)
    }

    /// Vulkan, "Texel Gathering".
    pub fn gather(&self, component: usize) -> Texel<'b> {
        let (level, offsets) = (self.reader.view.first_level(), self.request.operands.offsets);
        let component = if self.reader.reference.is_some() { 0 } else { component % 4 };
        let footprint = |offsets| {
            let axes = self.axes(&level, &self.point, offsets);
            self.footprint(&level, &axes, &axes.iter().map(|axis| axis.exact()).collect::<Vector<_>>())
        };
        let read = |footprint: &Footprint<'b>, position: usize| {
            let position = position % footprint.texels.len();
            self.swizzle(self.reader.read(&footprint.texels[position], footprint.is_border(position)))[component]
        };
        if offsets.len() == 8 {
            return std::array::from_fn(|index| read(&footprint(&offsets[2 * index..][..2]), 0));
        }
        let footprint = footprint(offsets);
        [2, 3, 1, 0].map(|position| read(&footprint, position))
    }

    /// The level that would be read, and the level of detail before its bounds.
    pub fn query_lod(&self) -> [F32<'b>; 2] {
        let (lod, depth) = self.lod();
        let level = match self.reader.sampler.key.mip {
            None => self.request.b.splat(0.0),
            Some(Filter::Nearest) => float(depth.nearest()),
            Some(Filter::Linear) => float(depth.fixed) / ONE as f32,
        };
        [level, lod.value]
    }

    fn lod(&self) -> (Lod<'b>, Depth<'b>) {
        let Reader { view, sampler, .. } = self.reader;
        let lod = Lod::new(self.request, view, sampler, &self.gradients);
        let depth = lod.bounded(self.request, view, sampler);
        (lod, depth)
    }

    fn swizzle(&self, texel: Texel<'b>) -> Texel<'b> {
        if self.reader.reference.is_some() { texel } else { self.reader.view.swizzle(texel) }
    }

    /// Combines evenly spaced samples (Vulkan, "Texel Anisotropic Filtering").
    fn along(&self, line: &Line<'b>, depth: Depth<'b>) -> Color<'b> {
        let (b, reader, share) = (self.request.b, self.reader, 1.0 / line.count);
        let averages = reader.sampler.key.reduction == Reduction::Average;
        let total = b.iterate((b.splat(0.0), [b.splat(0.0); 4]), |(taken, total): (F32, Color), exit| {
            let position = (taken + 0.5).mul_add(share, -0.5);
            let point = self.point.iter().zip(&line.length).map(|(&centre, length)| length.mul_add(position, centre));
            let color = self.at(&point.collect::<Vector<_>>(), depth);
            let total = reader.each_channel(|channel| match averages {
                true => total[channel] + color[channel],
                false => taken.eq(0.0).select(color[channel], reader.pick(total[channel], color[channel])),
            });
            exit.take_if(!(taken + 1.0).lt(line.count), total);
            (taken + 1.0, total)
        });
        reader.each_channel(|channel| if averages { total[channel] / line.count } else { total[channel] })
    }

    /// Filters within and between levels.
    fn at(&self, point: &[F32<'b>], depth: Depth<'b>) -> Color<'b> {
        let (b, reader) = (self.request.b, self.reader);
        let SamplerKey { mag, min, mip, .. } = reader.sampler.key;
        let minify = || match mip {
            None => self.in_level(point, b.splat(0), min),
            Some(Filter::Nearest) => self.in_level(point, depth.nearest(), min),
            Some(Filter::Linear) => {
                let (level, fraction) = depth.linear();
                let larger = self.in_level(point, level, min);
                b.choose(
                    fraction.ne(0),
                    || reader.mix(larger, self.in_level(point, level + 1, min), fraction),
                    || larger,
                )
            }
        };
        if mag == min { minify() } else { b.choose(depth.minified, minify, || self.in_level(point, b.splat(0), mag)) }
    }

    fn in_level(&self, point: &[F32<'b>], index: U32<'b>, filter: Filter) -> Color<'b> {
        let reader = self.reader;
        let level = reader.view.level(index);
        let axes = self.axes(&level, point, self.request.operands.offsets);
        let look_ahead = |taps: &[Tap<'b>]| {
            if reader.view.paths.looks_ahead {
                reader.view.prefetch_below(&level, self.offset(&level, taps));
            }
        };
        if filter == Filter::Nearest {
            let taps: Vector<_> = axes.into_iter().map(Axis::nearest).collect();
            look_ahead(&taps);
            return self.texel(&level, &taps);
        }
        let spans: Vector<_> = axes.iter().map(|axis| axis.linear()).collect();
        look_ahead(&spans.iter().map(|span| span.taps[0]).collect::<Vector<_>>());
        let is_flat = level.is_first() && self.face.is_none();
        let (true, &[across, down]) = (is_flat, &spans[..]) else {
            return reader.filter(&self.footprint(&level, &axes, &spans));
        };
        let blend = |spans: [Span<'b>; 2]| {
            let footprint = self.footprint(&level, &axes, &spans);
            let filter = || smallvec![to_words(reader.filter(&footprint))];
            let is_area = reader.view.paths.lines && !spans.iter().any(Span::is_whole);
            if is_area { reader.unless_solid(&footprint.texels, 1, filter) } else { filter() }
        };
        let color = self.by_fractions([across, down], blend).remove(0);
        std::array::from_fn(|channel| color[channel].bitcast())
    }

    /// Gives `blend` the spans, and tells it of any that has no fraction in any lane. Passes over the screen often
    /// sample where some of the four texels have no weight.
    fn by_fractions(&self, spans: [Span<'b>; 2], blend: impl Fn([Span<'b>; 2]) -> Texels<'b>) -> Texels<'b> {
        let [across, down] = spans;
        let is_whole = |position: U32<'b>| (position & (ONE - 1)).eq(0).all();
        let (at_centre, in_area) = (|| blend(spans.map(Span::whole)), || blend(spans));
        if self.reader.reference.is_some() {
            return in_area();
        } else if !self.reader.view.paths.lines {
            return choose(is_whole(across.position | down.position), at_centre, in_area);
        }
        let in_row = || choose(is_whole(across.position), at_centre, || blend([across, down.whole()]));
        let between_rows = || choose(is_whole(across.position), || blend([across.whole(), down]), in_area);
        choose(is_whole(down.position), in_row, between_rows)
    }

    /// The offset of the texel that has a tap on each axis.
    fn offset(&self, level: &Level<'b>, taps: &[Tap<'b>]) -> U32<'b> {
        let b = self.request.b;
        let mut position = [b.splat(0), b.splat(0), self.slice_in(level)];
        position.iter_mut().zip(taps).for_each(|(index, tap)| *index = tap.index);
        level.row(position[1], position[2]) + position[0] * self.reader.view.format.bytes
    }

    /// The value of that texel.
    fn texel(&self, level: &Level<'b>, taps: &[Tap<'b>]) -> Color<'b> {
        let (b, view) = (self.request.b, self.reader.view);
        let border = taps.iter().fold(b.splat(false), |border, tap| border | tap.border);
        let words = format::load(b, view.format, view.texel(self.offset(level, taps), b.splat(0)));
        self.reader.read(&words, border).map(U32::bitcast)
    }

    /// The texels that `spans` name; or on a cube, those around `axes`.
    fn footprint(&self, level: &Level<'b>, axes: &[Axis<'b>], spans: &[Span<'b>]) -> Footprint<'b> {
        match self.face {
            Some(face) => Footprint::load_seamless(self.reader.view, level, [axes[0], axes[1]], face, self.slice),
            None => Footprint::load(self.reader.view, level, spans, self.slice_in(level)),
        }
    }

    /// The slice of the layer and face; zero for a 3D image.
    fn slice_in(&self, level: &Level<'b>) -> U32<'b> {
        self.face.map_or(self.slice, |face| self.slice + face.index()).min(level.extent[2] - 1)
    }

    fn axes(&self, level: &Level<'b>, point: &[F32<'b>], offsets: &[Value]) -> Vector<Axis<'b>> {
        let key = self.reader.sampler.key;
        let axis = |(index, &coordinate)| Axis {
            coordinate,
            normalised: !key.unnormalised,
            size: level.extent[index],
            offset: self.request.get(offsets, index),
            wrap: key.wrap[index],
        };
        point.iter().enumerate().map(axis).collect()
    }
}

/// A colour in the form that passes through [`choose`].
fn to_words(color: Color<'_>) -> Words<'_> {
    color.map(F32::to_bits).into()
}

/// Turns a direction and its gradients into a position on a face and its gradients.
fn project<'b>(point: &mut Vector<F32<'b>>, gradients: &mut Gradients<'b>) -> Face<'b> {
    let array = |vector: &[F32<'b>]| [vector[0], vector[1], vector[2]];
    let face = Face::of(array(point));
    let [right, down, out] = face.to_face(array(point));
    let inverse = 1.0 / out;
    let on_face = [right * inverse, down * inverse];
    for gradient in gradients {
        let change = face.to_face(array(gradient));
        *gradient = (0..2).map(|axis| (-on_face[axis]).mul_add(change[2], change[axis]) * (0.5 * inverse)).collect();
    }
    *point = on_face.iter().map(|position| position.mul_add(0.5, 0.5)).collect();
    face
}
