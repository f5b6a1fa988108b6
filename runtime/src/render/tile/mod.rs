//! The tile phase: each tile runs the whole batch on planes that stay in its thread's cache.
//!
//! `copy` loads and stores each attachment's `plane`s. For each draw, `place`, `candidates` and `coverage` find the
//! covered blocks, `occlusion` and `depth` test them, and they wait in the `queue` until `pack` hands them to the
//! fragment kernels. `draw` ties those steps together.

mod candidates;
mod copy;
mod coverage;
mod depth;
mod draw;
mod occlusion;
mod pack;
mod place;
mod plane;
mod queue;

use fearless_simd::Simd;

use self::candidates::{Candidates, GROUP};
use self::copy::Texels;
use self::draw::apart;
use self::pack::Packer;
use self::place::Placed;
use self::plane::{Plane, Window};
use self::queue::Queue;
use super::batch::{Batch, Clear, Command};
use super::bins::Run;
use super::geometry::Chunk;
use super::layout::{ATTACHMENTS, DEPTH, MAX_COLORS, Rect, ResolveArgs, TILE_HEIGHT, TILE_WIDTH};
use super::target::{Reduction, Target, TargetAttachment};
use crate::scheduler::Worker;

/// A bit for each colour attachment.
const COLORS: u32 = (1 << MAX_COLORS) - 1;

/// Why a batch is run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The pass goes on, so every attachment is stored and none is resolved.
    Flush,
    /// The pass is over.
    End,
}

/// One thread's working memory, in cache lines of its own.
#[repr(align(128))]
pub struct Scratch {
    planes: Vec<Plane>,
    runs: Vec<Run>,
    placed: Box<[Placed; GROUP]>,
    candidates: Box<Candidates>,
    queue: Queue,
    packer: Packer,
}

impl Default for Scratch {
    fn default() -> Self {
        let (placed, candidates) = (bytemuck::allocation::zeroed_box(), bytemuck::allocation::zeroed_box());
        Self {
            planes: Vec::new(),
            runs: Vec::new(),
            placed,
            candidates,
            queue: Queue::default(),
            packer: Packer::default(),
        }
    }
}

/// What all the tiles of one flush share.
pub struct Pass<'a> {
    target: &'a Target,
    batch: &'a Batch,
    chunks: &'a [Chunk<'a>],
    tiles: Rect,
    /// The first plane of each attachment, and then the number of planes.
    first_planes: [usize; ATTACHMENTS + 1],
    depth_scale: Option<f32>,
    /// A bit for each attachment that starts with a clear.
    cleared: u32,
    /// A bit for each attachment whose changes go to its surface.
    stored: u32,
    /// A bit for each attachment that is resolved.
    resolved: u32,
}

impl<'a> Pass<'a> {
    pub fn new(target: &'a Target, batch: &'a Batch, chunks: &'a [Chunk<'a>], ending: Ending) -> Self {
        let bits = |wanted: &dyn Fn(&TargetAttachment) -> bool| {
            target
                .attachments
                .iter()
                .rev()
                .fold(0, |bits, each| bits << 1 | u32::from(each.as_ref().is_some_and(wanted)))
        };
        Self {
            target,
            batch,
            chunks,
            tiles: if target.area.is_empty() { Rect::default() } else { target.area.tiles() },
            first_planes: std::array::from_fn(|attachment| target.format.first_plane(attachment)),
            depth_scale: target.format.depth_scale(),
            cleared: bits(&|attachment| attachment.clear.is_some()),
            stored: bits(&|attachment| attachment.store || ending == Ending::Flush),
            resolved: bits(&|attachment| attachment.resolve.is_some() && ending == Ending::End),
        }
    }

    /// The number of tiles, in all layers, that may have work.
    pub fn tile_count(&self) -> usize {
        let is_idle = self.chunks.is_empty() && (self.cleared & self.stored) | self.resolved == 0;
        if is_idle { 0 } else { self.tiles.area() * self.target.layers as usize }
    }

    /// Renders the tile with this number.
    #[inline(always)]
    pub fn render<S: Simd>(&self, simd: S, number: usize, scratch: &mut Scratch, worker: &mut Worker) {
        let (layer, place) = ((number / self.tiles.area()) as u16, number % self.tiles.area());
        if !self.target.has_layer(layer.into()) {
            return;
        }
        let columns = self.tiles.size()[0];
        let cell = [self.tiles.min[0] + (place % columns) as u16, self.tiles.min[1] + (place / columns) as u16];
        let origin = [cell[0] * TILE_WIDTH as u16, cell[1] * TILE_HEIGHT as u16];
        let window = Window { origin, pixels: Window::whole(origin).intersect(self.target.area), layer };

        // A plane more than the attachments have keeps every pointer into the planes valid, even with none.
        if scratch.planes.len() <= self.first_planes[ATTACHMENTS] {
            scratch.planes = bytemuck::allocation::zeroed_vec(self.first_planes[ATTACHMENTS] + 1);
        }
        scratch.queue.clear();
        let mut runs = std::mem::take(&mut scratch.runs);
        let mut tile =
            Tile { pass: self, window, scratch, worker, ready: 0, awaited: 0, tests_pending: false, tested: 0 };
        let mut changed = self.cleared;
        for (index, chunk) in self.chunks.iter().enumerate() {
            chunk.bins.find(cell, layer, &mut runs);
            for runs in runs.chunk_by(|a, b| a.command == b.command) {
                match self.batch.command(runs[0].command) {
                    Command::Draw(call) => {
                        let state = &self.batch.states[call.state];
                        changed |= state.writes;
                        tile.awaited |= state.uses & COLORS & !self.cleared;
                        tile.prepare(simd, state.uses & !tile.awaited);
                        tile.draw(simd, index, call, runs);
                    }
                    Command::Clear(clear) => {
                        changed |= 1 << clear.attachment;
                        tile.clear(simd, clear);
                    }
                }
            }
        }
        tile.scratch.runs = runs;
        tile.drain(simd);
        tile.finish(simd, changed & self.stored);
    }

    /// The attachments whose bits are set in `bits`, with their indices.
    fn attachments(&self, bits: u32) -> impl Iterator<Item = (usize, &'a TargetAttachment)> + use<'a> {
        let all = self.target.attachments.iter().enumerate();
        all.filter_map(move |(index, attachment)| {
            Some((index, attachment.as_ref().filter(|_| bits >> index & 1 != 0)?))
        })
    }
}

/// One tile while it is rendered.
struct Tile<'a> {
    pass: &'a Pass<'a>,
    /// Its pixels within the render area.
    window: Window,
    scratch: &'a mut Scratch,
    worker: &'a mut Worker,
    /// A bit for each attachment that the planes hold.
    ready: u32,
    /// A bit for each colour attachment that draws use. Loading it waits until they are shaded, since they may replace it.
    awaited: u32,
    /// Whether the queue has quads whose kernel tests depth or stencil.
    tests_pending: bool,
    /// How many blocks have had their depth tested.
    tested: usize,
}

impl Tile<'_> {
    /// The planes of an attachment, and how many of them each sample has.
    fn planes_of(&mut self, attachment: usize) -> (&mut [Plane], usize) {
        let range = self.pass.first_planes[attachment]..self.pass.first_planes[attachment + 1];
        (&mut self.scratch.planes[range], self.pass.target.format.words(attachment))
    }

    /// Clears or loads those of the attachments in `bits` that the planes do not hold yet.
    #[inline(always)]
    fn prepare<S: Simd>(&mut self, simd: S, bits: u32) {
        let (missing, window) = (bits & !self.ready, self.window);
        if missing == 0 {
            return;
        }
        self.ready |= missing;
        apart(
            simd,
            #[inline(always)]
            || {
                for (index, attachment) in self.pass.attachments(missing) {
                    let (planes, words) = self.planes_of(index);
                    for (sample, planes) in planes.chunks_exact_mut(words).enumerate() {
                        match attachment.clear {
                            Some(clear) => planes.iter_mut().zip(clear).for_each(|(plane, word)| plane.fill(word)),
                            // SAFETY: the window lies in the render area, which `begin` was promised, and is this tile's own.
                            None => unsafe { Texels::new(&attachment.surface, &window, sample) }.load(simd, planes),
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn clear<S: Simd>(&mut self, simd: S, clear: &Clear) {
        self.drain(simd);
        let window = Window { pixels: self.window.pixels.intersect(clear.rect), ..self.window };
        let is_whole = window.pixels == self.window.pixels;
        if is_whole {
            self.ready |= 1 << clear.attachment;
        }
        self.prepare(simd, 1 << clear.attachment);
        let (planes, words) = self.planes_of(clear.attachment);
        for (plane, &word) in planes.iter_mut().zip(clear.words[..words].iter().cycle()) {
            if is_whole { plane.fill(word) } else { plane.fill_window(&window, word) }
        }
    }

    /// Stores the attachments in `stored`, and resolves.
    #[inline(always)]
    fn finish<S: Simd>(&mut self, simd: S, stored: u32) {
        let (pass, window) = (self.pass, self.window);
        self.prepare(simd, stored | pass.resolved);
        let store = |planes: &[Plane], surface, sample: usize| {
            // SAFETY: the window lies in the render area, which `begin` was promised, and is this tile's own.
            let texels = unsafe { Texels::new(surface, &window, sample) };
            apart(
                simd,
                #[inline(always)]
                || texels.store(simd, planes),
            );
        };
        for (index, attachment) in pass.attachments(stored) {
            let (planes, words) = self.planes_of(index);
            for (sample, planes) in planes.chunks_exact(words).enumerate() {
                store(planes, &attachment.surface, sample);
            }
        }
        for (index, attachment) in pass.attachments(pass.resolved) {
            let Some((surface, reduction)) = &attachment.resolve else { continue };
            self.reduce(index, *reduction);
            let (planes, words) = self.planes_of(index);
            store(&planes[..words], surface, 0);
        }
    }

    /// Combines an attachment's samples in its first.
    fn reduce(&mut self, attachment: usize, reduction: Reduction) {
        let (planes, _) = self.planes_of(attachment);
        let least = match reduction {
            Reduction::First => return,
            Reduction::Least => true,
            Reduction::Greatest => false,
            Reduction::Kernel(kernel) => {
                let arguments = ResolveArgs { planes: planes.as_mut_ptr().cast() };
                // SAFETY: `begin` was promised a kernel for this attachment's format, whose planes these are.
                return unsafe { kernel.run(&arguments, self.worker) };
            }
        };
        let less = |a: u32, b: u32| if attachment == DEPTH { f32::from_bits(a) < f32::from_bits(b) } else { a < b };
        let Some((first, others)) = planes.split_first_mut() else { return };
        for other in others {
            for (kept, &word) in first.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened()) {
                *kept = if less(word, *kept) == least { word } else { *kept };
            }
        }
    }
}
