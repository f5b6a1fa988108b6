//! Takes one draw's primitives in one tile from placing to the fragment kernels.

use fearless_simd::Simd;

use super::candidates::{self, GROUP, MAX_CANDIDATES};
use super::coverage::{Scan, wants_wholes};
use super::depth::EarlyDepth;
use super::occlusion::Horizon;
use super::place::Placed;
use super::queue::Segment;
use super::{Scratch, Tile, occlusion};
use crate::prefetch;
use crate::render::batch::{Call, Command};
use crate::render::bins::Run;
use crate::render::layout::{DEPTH, FragmentArgs, MAX_LANES, Primitive, Quads};
use crate::render::state::{DrawState, Entry, count};

impl Tile<'_> {
    /// Rasterizes some `runs` of a chunk, which all come from `call`.
    pub(super) fn draw<S: Simd>(&mut self, simd: S, chunk: usize, call: &Call, runs: &[Run]) {
        let state = &self.pass.batch.states[call.state];
        if state.depth_test.is_some() && self.tests_pending {
            self.drain(simd);
        }
        match (state.raster.samples, state.fills_triangles()) {
            (1, true) => self.rasterize::<S, 1, 3>(simd, chunk, state, runs),
            (1, false) => self.rasterize::<S, 1, 4>(simd, chunk, state, runs),
            (_, true) => self.rasterize::<S, 4, 3>(simd, chunk, state, runs),
            (_, false) => self.rasterize::<S, 4, 4>(simd, chunk, state, runs),
        }
        self.tests_pending |= state.traits.tests;
    }

    fn rasterize<S: Simd, const SAMPLES: usize, const EDGES: usize>(
        &mut self,
        simd: S,
        chunk: usize,
        state: &DrawState,
        runs: &[Run],
    ) {
        let (pass, window) = (self.pass, self.window);
        let depth = EarlyDepth { test: state.depth_test.unwrap_or_default(), scale: pass.depth_scale.unwrap_or(0.0) };
        let has_bands = EDGES > 3 && state.raster.bresenham;
        let is_cut = has_bands || state.viewports.iter().any(|viewport| window.has_blocks_cut_by(viewport.scissor));
        let finds_wholes = wants_wholes(SAMPLES, state.depth_test.is_some());
        let all = pass.chunks[chunk].primitives;
        let mut primitives = runs.iter().flat_map(Run::numbers);
        // The primitives were written long ago, perhaps by another core. Asking a group ahead hides the wait.
        let mut ahead = primitives.clone();
        ahead.by_ref().take(GROUP).for_each(|number| fetch(&all[number]));
        loop {
            let placed = &mut self.scratch.placed;
            let mut count = 0;
            apart(
                simd,
                #[inline(always)]
                || {
                    for (placed, number) in placed.iter_mut().zip(&mut primitives) {
                        Placed::set::<S, SAMPLES, EDGES>(placed, simd, (number, &all[number]), &window, state);
                        ahead.next().inspect(|&number| fetch(&all[number]));
                        count += 1;
                    }
                },
            );
            let (mut waiting, mut horizon) = (0..count, None);
            while !waiting.is_empty() {
                if !self.scratch.queue.has_room(MAX_CANDIDATES) {
                    self.drain(simd);
                }
                let Scratch { placed: group, candidates, planes, queue, .. } = &mut *self.scratch;
                let first_listed = waiting.start;
                let mut length = apart(
                    simd,
                    #[inline(always)]
                    || candidates::list::<S, SAMPLES, EDGES>(simd, group, &mut waiting, finds_wholes, candidates),
                );
                let (first, planes) = (queue.length, &mut planes[pass.first_planes[DEPTH]..]);
                if state.depth_test.is_some() {
                    let (listed, list) = ((&**group, first_listed..waiting.start), &mut candidates[..length]);
                    // Only a group that overflows its first list is worth a look for layers.
                    let overflows = first_listed == 0 && !waiting.is_empty();
                    let is_layered = overflows && state.hides_itself() && occlusion::are_layered(&group[..count]);
                    let is_crowded = occlusion::is_worthwhile(length, self.tested);
                    if horizon.is_none() && (is_layered || is_crowded) {
                        horizon = Horizon::new(depth);
                    }
                    if let Some(horizon) = &mut horizon {
                        length = apart(
                            simd,
                            #[inline(always)]
                            || {
                                if is_layered {
                                    horizon.add_covers::<S, SAMPLES, EDGES>(simd, &group[..count]);
                                }
                                if is_crowded {
                                    horizon.add_stored(simd, &planes[..SAMPLES]);
                                }
                                horizon.drop_behind(simd, listed, list)
                            },
                        );
                    }
                    self.tested += length;
                }
                let scan = Scan { group, candidates: &candidates[..length], is_cut, depth };
                match state.depth_test {
                    Some(_) => apart(
                        simd,
                        #[inline(always)]
                        || scan.run::<S, SAMPLES, EDGES, true>(simd, planes, queue),
                    ),
                    None => apart(
                        simd,
                        #[inline(always)]
                        || scan.run::<S, SAMPLES, EDGES, false>(simd, planes, queue),
                    ),
                }
                self.enqueue(chunk, runs[0].command, state, first);
            }
            if count < GROUP {
                return;
            }
        }
    }

    /// Counts the queue's entries from `first` on, and keeps them if there is a kernel to shade them.
    fn enqueue(&mut self, chunk: usize, command: u16, state: &DrawState, first: usize) {
        let queue = &mut self.scratch.queue;
        let entries = &queue.entries[first..queue.length];
        if state.occlusion.is_some() || state.statistics.is_some() {
            let samples = entries.iter().map(|entry| u64::from(entry.coverage.count_ones())).sum();
            let pixels: u64 = entries.iter().map(|entry| u64::from(entry.pixels().count_ones())).sum();
            let invocations = if state.invocations > 1 { samples } else { pixels * u64::from(state.invocations) };
            count(&state.occlusion, |totals| &totals.samples_passed, if state.traits.counts { 0 } else { samples });
            count(&state.statistics, |totals| &totals.fragment_invocations, invocations);
        }
        match queue.segments.last_mut() {
            _ if state.packed.is_none() || entries.is_empty() => queue.length = first,
            Some(last) if (last.chunk, last.command) == (chunk, command) => last.entries.end = queue.length,
            _ => queue.segments.push(Segment { chunk, command, traits: state.traits, entries: first..queue.length }),
        }
    }

    /// Shades the queue's segments and empties it.
    #[inline(always)]
    pub(super) fn drain<S: Simd>(&mut self, simd: S) {
        if self.awaited & !self.ready != 0 && self.scratch.queue.replaces_all(self.pass.target.format.samples) {
            self.ready |= self.awaited;
        }
        self.prepare(simd, self.awaited);
        self.shade();
    }

    fn shade(&mut self) {
        let (pass, window, scratch) = (self.pass, self.window, &mut *self.scratch);
        scratch.queue.drop_hidden();
        for segment in &scratch.queue.segments {
            let Command::Draw(call) = pass.batch.command(segment.command) else { continue };
            let (state, chunk) = (&pass.batch.states[call.state], pass.chunks[segment.chunk]);
            let Some(packed) = state.packed else { continue };
            let mut passed = [0; MAX_LANES];
            let mut shade = |kernel: Entry, quads: &[Quads], primitive: u32| {
                let arguments = FragmentArgs {
                    resources: call.fragment_resources,
                    quads: quads.as_ptr(),
                    primitives: chunk.primitives.as_ptr().wrapping_byte_add(primitive as usize),
                    varyings: chunk.varyings.as_ptr(),
                    planes: scratch.planes.as_mut_ptr().cast(),
                    constants: &state.constants,
                    viewports: state.viewports.as_ptr(),
                    samples_passed: passed.as_mut_ptr(),
                    count: quads.len() as u32,
                    origin: window.origin.map(u32::from),
                    layer: window.layer.into(),
                    view: if pass.target.view_mask == 0 { 0 } else { window.layer.into() },
                };
                // SAFETY: whoever recorded the draw vouched for its kernels and inputs. The entries fill whole vectors,
                // lie in the tile and lead to this draw's primitives in this chunk, and the planes are the target's.
                unsafe { kernel.run(&arguments, self.worker) };
            };
            scratch.packer.run(&scratch.queue.entries[segment.entries.clone()], state, packed, &mut shade);
            if state.traits.counts {
                count(&state.occlusion, |totals| &totals.samples_passed, passed.iter().copied().map(u64::from).sum());
            }
        }
        scratch.queue.clear();
        self.tests_pending = false;
    }
}

/// Starts to bring `primitive` into the cache.
#[inline(always)]
fn fetch(primitive: &Primitive) {
    prefetch::for_reading(primitive, 1);
    prefetch::for_reading(std::ptr::from_ref(primitive).wrapping_add(1).cast::<u8>().wrapping_sub(1), 1);
}

/// Runs vector code as a function of its own, so that its loops have the registers to themselves.
#[inline(never)]
pub(super) fn apart<S: Simd, R>(simd: S, work: impl FnOnce() -> R) -> R {
    simd.vectorize(work)
}
