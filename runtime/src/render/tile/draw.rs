//! Takes one draw's primitives in one tile from placing to the fragment kernels.

use fearless_simd::Simd;

use super::Tile;
use super::coverage::scan;
use super::depth::EarlyDepth;
use super::place::Placed;
use super::queue::Segment;
use crate::render::batch::{Call, Command};
use crate::render::bins::Run;
use crate::render::layout::{DEPTH, FragmentArgs, MAX_LANES, Primitive, Quads};
use crate::render::state::{DrawState, Entry, count};

/// The most primitives that are placed before they are scanned, so that they stay in the first cache.
pub const GROUP: usize = 64;

impl Tile<'_> {
    /// Rasterizes some `runs` of a chunk, which all come from `call`.
    pub(super) fn draw<S: Simd>(&mut self, simd: S, chunk: usize, call: &Call, runs: &[Run]) {
        let state = &self.pass.batch.states[call.state];
        if state.depth_test.is_some() && self.tests_pending {
            self.drain();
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
        let all = &pass.chunks[chunk].primitives;
        let mut primitives = runs.iter().flat_map(Run::numbers);
        // The primitives were written long ago, perhaps by another core. Asking a group ahead hides the wait.
        let mut ahead = primitives.clone();
        ahead.by_ref().take(GROUP).for_each(|number| prefetch(&all[number]));
        loop {
            let placed = &mut self.scratch.placed;
            let mut count = 0;
            apart(
                simd,
                #[inline(always)]
                || {
                    for (placed, number) in placed.iter_mut().zip(&mut primitives) {
                        Placed::set::<S, SAMPLES, EDGES>(placed, simd, (number, &all[number]), &window, state);
                        ahead.next().inspect(|&number| prefetch(&all[number]));
                        count += 1;
                    }
                },
            );
            let mut done = 0;
            while done < count {
                let scratch = &mut *self.scratch;
                let (first, placed, queue) = (scratch.queue.length, &scratch.placed[done..count], &mut scratch.queue);
                let depth = (&depth, &mut scratch.planes[pass.first_planes[DEPTH]..]);
                done += match state.depth_test {
                    Some(_) => apart(
                        simd,
                        #[inline(always)]
                        || scan::<S, SAMPLES, EDGES, true>(simd, placed, depth, queue),
                    ),
                    None => apart(
                        simd,
                        #[inline(always)]
                        || scan::<S, SAMPLES, EDGES, false>(simd, placed, depth, queue),
                    ),
                };
                self.enqueue(chunk, runs[0].command, state, first);
                if done < count {
                    self.drain();
                }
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
    pub(super) fn drain(&mut self) {
        let (pass, window, scratch) = (self.pass, self.window, &mut *self.scratch);
        scratch.queue.drop_hidden();
        for segment in &scratch.queue.segments {
            let Command::Draw(call) = &pass.batch.commands[usize::from(segment.command)] else { continue };
            let (state, chunk) = (&pass.batch.states[call.state], pass.chunks[segment.chunk]);
            let Some(packed) = state.packed else { continue };
            let mut passed = [0; MAX_LANES];
            let mut shade = |kernel: Entry, quads: &[Quads], primitive: u32| {
                let arguments = FragmentArgs {
                    resources: pass.batch.resources[call.fragment_resources..].as_ptr(),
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
fn prefetch(primitive: &Primitive) {
    #[cfg(target_arch = "x86_64")]
    for offset in [0, size_of::<Primitive>() / 2, size_of::<Primitive>() - 1] {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 CPU has the instruction, and it has no effect but on the cache.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(primitive).cast::<i8>().wrapping_add(offset)) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = primitive;
}

/// Runs vector code as a function of its own, so that its loops have the registers to themselves.
#[inline(never)]
pub(super) fn apart<S: Simd, R>(simd: S, work: impl FnOnce() -> R) -> R {
    simd.vectorize(work)
}
