//! Takes one draw's primitives in one tile from coverage to the fragment kernels.

use std::ops::Range;

use fearless_simd::Simd;

use super::Tile;
use super::coverage::{Blocks, scan};
use super::depth::EarlyDepth;
use super::plane::{Plane, ROW_BLOCKS, Window};
use super::queue::Writer;
use crate::render::batch::{Call, Command};
use crate::render::geometry::Chunk;
use crate::render::layout::{DEPTH, FragmentArgs, MAX_LANES, Primitive, Quads};
use crate::render::state::{Entry, count};

/// The fewest pixels of a primitive's bounds in a tile that are worth a kernel call of their own.
const STRIP_PIXELS: usize = 256;

/// Where a primitive's quads go.
#[derive(Clone, Copy)]
enum Route {
    Nowhere,
    /// Into the queue, with this offset of the primitive.
    Packed(u32),
    /// To a strip kernel of this many lanes.
    Strips(usize),
}

/// Tests, counts and queues the blocks of one primitive.
struct Sink<'a, S: Simd> {
    depth: Option<EarlyDepth<S>>,
    depth_planes: &'a mut [Plane],
    route: Route,
    writer: Writer<'a>,
    /// The samples and the pixels that have passed, if a query wants them.
    passed: Option<&'a mut [u64; 2]>,
}

impl<S: Simd, const SAMPLES: usize> Blocks<S, SAMPLES> for Sink<'_, S> {
    #[inline(always)]
    fn block(&mut self, simd: S, column: usize, row: usize, mut masks: [u32; SAMPLES]) {
        if let Some(depth) = &self.depth {
            depth.apply(simd, self.depth_planes, [column, row], &mut masks);
        }
        if let Some([samples, pixels]) = &mut self.passed {
            *samples += u64::from(masks.iter().map(|mask| mask.count_ones()).sum::<u32>());
            *pixels += u64::from(masks.iter().fold(0, |any, mask| any | mask).count_ones());
        }
        let block = row * ROW_BLOCKS + column;
        match self.route {
            Route::Packed(primitive) => self.writer.push_quads(block, primitive, masks),
            Route::Strips(lanes) if SAMPLES == 1 => self.writer.push_strips(block, masks[0], lanes),
            _ => {}
        }
    }
}

impl Tile<'_> {
    /// Rasterizes the primitives with these `numbers` in a chunk, which all come from `call`.
    #[inline(always)]
    pub(super) fn draw<S: Simd, const SAMPLES: usize>(&mut self, simd: S, chunk: usize, call: &Call, numbers: &[u32]) {
        let (pass, tile) = (self.pass, self.window);
        let (state, primitives) = (&pass.batch.states[call.state], &pass.chunks[chunk].primitives);
        let (traits, packed) = (state.traits, state.packed);
        let (command, width) = (primitives[numbers[0] as usize].command, packed.map_or(1, |kernel| kernel.lanes / 4));
        if state.depth_test.is_some() && self.tests_pending {
            self.drain();
        }
        // Costly shading gains more from waiting to be hidden than from strips.
        let defers = traits.costly && traits.skippable && state.depth_test.is_some();
        let source = state.strips.as_deref().filter(|_| SAMPLES == 1 && !defers && !traits.pairs_quads);
        let is_counted = state.occlusion.is_some() || state.statistics.is_some();
        let mut passed = [0; 2];

        for &number in numbers {
            let primitive = &primitives[number as usize];
            if primitive.layer != tile.layer {
                continue;
            }
            let window = Window { pixels: tile.pixels.intersect(primitive.bounds), ..tile };
            let is_large = || primitive.flags & Primitive::BROAD != 0 && window.pixels.area() >= STRIP_PIXELS;
            let strips = source.filter(|_| is_large()).and_then(|source| source.kernel(window.pixels.area() as u32));
            if strips.is_some() || !self.queue.has_room() {
                self.queue.close(chunk, command, traits, width);
                self.drain();
            }
            let first = self.queue.length;
            let mut sink = Sink {
                depth: EarlyDepth::new(simd, state, pass.depth_scale, primitive, tile.origin),
                depth_planes: &mut self.planes[pass.first_planes[DEPTH]..],
                route: match (strips, packed) {
                    (Some(kernel), _) => Route::Strips(kernel.lanes),
                    (None, Some(_)) => Route::Packed(number * size_of::<Primitive>() as u32),
                    (None, None) => Route::Nowhere,
                },
                writer: Writer { entries: &mut self.queue.entries, length: first },
                passed: is_counted.then_some(&mut passed),
            };
            scan::<S, SAMPLES>(simd, primitive, &window, state.raster.sample_mask, &mut sink);
            let length = sink.writer.length;
            if let Some(kernel) = strips {
                self.shade(kernel, call, pass.chunks[chunk], primitive, 0..length);
            } else {
                self.queue.length = length;
                if traits.reads_tile | traits.pairs_quads {
                    self.queue.arrange(first, width, &traits);
                }
            }
        }
        self.queue.close(chunk, command, traits, width);
        self.tests_pending |= traits.tests;

        if !traits.counts {
            count(&state.occlusion, |totals| &totals.samples_passed, passed[0]);
        }
        let invocations = if state.invocations > 1 { passed[0] } else { passed[1] * u64::from(state.invocations) };
        count(&state.statistics, |totals| &totals.fragment_invocations, invocations);
    }

    /// Shades the queue's segments and empties it.
    #[inline(never)]
    pub(super) fn drain(&mut self) {
        let pass = self.pass;
        self.queue.drop_hidden();
        for index in 0..self.queue.segments.len() {
            let segment = self.queue.segments[index].clone();
            let chunk = pass.chunks[segment.chunk];
            if let Command::Draw(call) = &pass.batch.commands[usize::from(segment.command)]
                && let Some(kernel) = pass.batch.states[call.state].packed
            {
                self.shade(kernel, call, chunk, chunk.primitives.as_ptr(), segment.entries);
            }
        }
        self.queue.clear();
        self.tests_pending = false;
    }

    /// Runs a fragment kernel on some of the queue's entries.
    #[inline(never)]
    fn shade(
        &mut self,
        kernel: Entry,
        call: &Call,
        chunk: &Chunk,
        primitives: *const Primitive,
        entries: Range<usize>,
    ) {
        if entries.is_empty() {
            return;
        }
        let batch = self.pass.batch;
        let state = &batch.states[call.state];
        let quads: *const Quads = self.queue.entries[entries.start..].as_ptr();
        let mut passed = [0; MAX_LANES];
        let arguments = FragmentArgs {
            resources: batch.resources[call.fragment_resources..].as_ptr(),
            quads,
            primitives,
            varyings: chunk.varyings.as_ptr(),
            planes: self.planes.as_mut_ptr().cast(),
            constants: &state.constants,
            viewports: state.viewports.as_ptr(),
            samples_passed: passed.as_mut_ptr(),
            count: entries.len() as u32,
            origin: self.window.origin.map(u32::from),
            layer: self.window.layer.into(),
            view: if self.pass.target.view_mask == 0 { 0 } else { self.window.layer.into() },
        };
        // SAFETY: whoever recorded the draw vouched for its kernels and inputs. The entries, padding included, lie in
        // the tile and lead to primitives of this draw in this chunk, and the planes are those of the target's format.
        unsafe { kernel.run(&arguments, self.worker) };
        if state.traits.counts {
            count(&state.occlusion, |totals| &totals.samples_passed, passed.iter().map(|&lane| u64::from(lane)).sum());
        }
    }
}
