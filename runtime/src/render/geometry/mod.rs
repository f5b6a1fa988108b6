//! The geometry phase: from a chunk's pieces to binned primitives.
//!
//! For each piece, `assembly` lists the corners and `reuse` finds their vertices. Then for each instance the vertex
//! kernel shades them, and `emit` takes them through `project`, `cull`, `clip`, and `setup` or `widen`.

mod assembly;
mod clip;
mod cull;
mod emit;
mod project;
mod reuse;
mod setup;
mod widen;

use fearless_simd::Simd;

pub use assembly::{Cursor, Indices, Source, Topology};
pub use widen::{LINE_WIDTHS, POINT_SIZES};

use self::emit::Emitter;
use self::project::{Rows, Screen};
use self::reuse::Reuse;
use self::setup::SampleGrid;
use super::batch::{Batch, Call, Command, Piece};
use super::bins::Bins;
use super::layout::{MAX_LANES, PIECE_PRIMITIVES, Primitive, VertexArgs};
use super::state::count;
use super::target::Target;
use crate::abi::READABLE_SLACK;
use crate::memory::ALIGNMENT;
use crate::scheduler::Worker;

/// What the tile phase needs of one chunk. The alignment keeps neighbours, which other threads write, out of its cache lines.
#[derive(Default)]
#[repr(align(128))]
pub struct Chunk {
    pub primitives: Vec<Primitive>,
    /// It only grows, so that it is not zeroed again for each batch.
    pub varyings: Vec<u32>,
    /// The words of `varyings` that are in use.
    used: usize,
    pub bins: Bins,
}

/// One thread's working memory, in cache lines of its own.
#[repr(align(128))]
pub struct Scratch {
    corners: Vec<u32>,
    reuse: Reuse,
    rows: RowMemory,
    screen: Box<Screen>,
}

/// Holds [`Rows`], most of which most pipelines never touch. An aligned box would be zeroed at once, page by page.
struct RowMemory(Vec<u8>);

impl RowMemory {
    fn get(&mut self) -> &mut Rows {
        let start = self.0.as_ptr().align_offset(ALIGNMENT);
        bytemuck::from_bytes_mut(&mut self.0[start..][..size_of::<Rows>()])
    }
}

impl Default for Scratch {
    fn default() -> Self {
        Self {
            corners: Vec::new(),
            reuse: Reuse::default(),
            rows: RowMemory(vec![0; size_of::<Rows>() + ALIGNMENT]),
            screen: bytemuck::allocation::zeroed_box(),
        }
    }
}

impl Chunk {
    /// Replaces the contents with the primitives of `pieces`.
    #[inline(always)]
    pub fn fill<S: Simd>(
        &mut self,
        simd: S,
        target: &Target,
        batch: &Batch,
        pieces: &[Piece],
        scratch: &mut Scratch,
        worker: &mut Worker,
    ) {
        self.primitives.clear();
        // Pages that are never touched cost nothing, and growing would touch new ones for each copy.
        self.primitives.reserve(PIECE_PRIMITIVES as usize);
        self.used = 0;
        for piece in pieces {
            match &batch.commands[usize::from(piece.command)] {
                Command::Draw(call) => self.draw(simd, &Job { target, batch, call, piece }, scratch, worker),
                Command::Clear(clear) => {
                    let whole = Primitive { command: piece.command, bounds: clear.rect, ..Primitive::default() };
                    self.primitives
                        .extend(piece.instances.clone().map(|layer| Primitive { layer: layer as u16, ..whole }));
                }
            }
        }
        self.bins.fill(&self.primitives);
    }

    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, job: &Job, scratch: &mut Scratch, worker: &mut Worker) {
        let Job { target, batch, call, piece } = *job;
        let (state, range) = (&batch.states[call.state], &call.range);
        range.source(state).assemble(piece.cursor, piece.primitives, &mut scratch.corners);
        if scratch.corners.is_empty() {
            return;
        }
        scratch.reuse.find(&scratch.corners, state.outputs.side_effects);
        let (kernel, vertices, words) = (state.vertex, scratch.reuse.count(), state.outputs.varyings as usize);
        let (rows, first_primitive, mut repeats) = (scratch.rows.get(), self.primitives.len(), 0);

        for instance in piece.instances.clone() {
            for view in target.views() {
                let needed = self.used + (vertices + MAX_LANES) * words + READABLE_SLACK / 4;
                if self.varyings.len() < needed {
                    // As with the primitives, room for a typical chunk comes at once.
                    let typical = (PIECE_PRIMITIVES as usize + 4 * MAX_LANES) * words;
                    self.varyings.reserve(typical.saturating_sub(self.varyings.len()));
                    self.varyings.resize(needed, 0);
                }
                let arguments = VertexArgs {
                    resources: batch.resources[call.vertex_resources..].as_ptr(),
                    streams: batch.streams[call.streams..].as_ptr(),
                    indices: scratch.reuse.indices.as_ptr(),
                    rows: rows.as_mut_ptr().cast(),
                    varyings: self.varyings[self.used..].as_mut_ptr(),
                    count: vertices as u32,
                    instance: range.base_instance.wrapping_add(instance),
                    base_vertex: range.base_vertex,
                    base_instance: range.base_instance,
                    draw_index: range.draw_index,
                    view,
                };
                // SAFETY: whoever recorded the draw vouched for its kernel and inputs. A piece has no more vertices
                // than a row holds, and the varyings have just been given room.
                unsafe { kernel.run(&arguments, worker) };
                repeats += 1;
                if state.raster.discard {
                    continue;
                }

                let before = self.primitives.len();
                let template = Primitive {
                    command: piece.command,
                    layer: view as u16,
                    id: piece.first,
                    varyings: [self.used as u32 * 4; 3],
                    ..Primitive::default()
                };
                let mut emitter = Emitter {
                    state,
                    format: &target.format,
                    grid: SampleGrid::new(state.raster.samples),
                    rows,
                    layers: if state.outputs.layer && target.view_mask == 0 { target.layers } else { 0 },
                    template,
                    out: &mut self.primitives,
                };
                emitter.emit(simd, &scratch.reuse.slots, vertices, &mut scratch.screen);
                if self.primitives.len() > before {
                    self.used += vertices * words;
                }
            }
        }

        let assembled = repeats * u64::from(piece.primitives);
        count(&state.statistics, |totals| &totals.input_primitives, assembled);
        count(&state.statistics, |totals| &totals.vertex_invocations, repeats * vertices as u64);
        if !state.raster.discard {
            let emitted = (self.primitives.len() - first_primitive) as u64;
            count(&state.statistics, |totals| &totals.clipping_invocations, assembled);
            count(&state.statistics, |totals| &totals.clipping_primitives, emitted.max(assembled));
        }
    }
}

/// A piece of a draw, with what it refers to.
#[derive(Clone, Copy)]
struct Job<'a> {
    target: &'a Target,
    batch: &'a Batch,
    call: &'a Call,
    piece: &'a Piece,
}
