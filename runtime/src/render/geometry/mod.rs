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
use super::arena::{Arena, Writer};
use super::batch::{Batch, Call, Command, Piece};
use super::bins::{Bins, Sorter};
use super::layout::{MAX_LANES, Primitive, VertexArgs};
use super::state::count;
use super::target::Target;
use crate::abi::READABLE_SLACK;
use crate::memory::{ALIGNMENT, OutOfMemory};
use crate::scheduler::Worker;

/// What the tile phase needs of one chunk.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub primitives: &'a [Primitive],
    pub varyings: &'a [u32],
    pub bins: Bins<'a>,
}

/// Where one thread puts the chunks of a flush, in cache lines of its own.
#[repr(align(128))]
pub struct Output<'a> {
    primitives: Writer<'a, Primitive>,
    varyings: Writer<'a, u32>,
}

impl<'a> Output<'a> {
    pub fn new(arena: &'a Arena) -> Self {
        Self { primitives: Writer::new(arena), varyings: Writer::new(arena) }
    }
}

/// One thread's working memory, in cache lines of its own.
#[repr(align(128))]
pub struct Scratch {
    corners: Vec<u32>,
    reuse: Reuse,
    rows: RowMemory,
    screen: Box<Screen>,
    sorter: Sorter,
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
            sorter: Sorter::default(),
        }
    }
}

impl Scratch {
    /// Makes a chunk of `pieces`.
    #[inline(always)]
    pub fn process<'a, S: Simd>(
        &mut self,
        simd: S,
        target: &Target,
        batch: &'a Batch,
        pieces: &[Piece],
        out: &mut Output<'a>,
        worker: &mut Worker,
    ) -> Result<Chunk<'a>, OutOfMemory> {
        for piece in pieces {
            match batch.command(piece.command) {
                Command::Draw(call) => self.draw(simd, &Job { target, batch, call, piece }, out, worker),
                Command::Clear(clear) => {
                    let whole = Primitive { command: piece.command, bounds: clear.rect, ..Primitive::default() };
                    for layer in piece.instances.clone() {
                        out.primitives.push(Primitive { layer: layer as u16, ..whole });
                    }
                }
            }
        }
        let (primitives, varyings) = (out.primitives.finish()?, out.varyings.finish()?);
        Ok(Chunk { primitives, varyings, bins: self.sorter.sort(primitives, &batch.arena)? })
    }

    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, job: &Job, out: &mut Output, worker: &mut Worker) {
        let Job { target, batch, call, piece } = *job;
        let (state, range) = (&batch.states[call.state], &call.range);
        range.source(state).assemble(piece.cursor, piece.primitives, &mut self.corners);
        if self.corners.is_empty() {
            return;
        }
        self.reuse.find(&self.corners, state.outputs.side_effects);
        let (kernel, vertices, words) = (state.vertex, self.reuse.count(), state.outputs.varyings as usize);
        let (rows, first_primitive, mut repeats) = (self.rows.get(), out.primitives.len(), 0);

        for instance in piece.instances.clone() {
            for view in target.views() {
                let Some(varyings) = out.varyings.spare((vertices + MAX_LANES) * words + READABLE_SLACK / 4) else {
                    return;
                };
                let arguments = VertexArgs {
                    resources: call.vertex_resources,
                    streams: call.streams,
                    indices: self.reuse.indices.as_ptr(),
                    rows: rows.as_mut_ptr().cast(),
                    varyings: varyings.as_mut_ptr(),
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

                let before = out.primitives.len();
                let template = Primitive {
                    command: piece.command,
                    layer: view as u16,
                    id: piece.first,
                    varyings: [out.varyings.len() as u32 * 4; 3],
                    ..Primitive::default()
                };
                let mut emitter = Emitter {
                    state,
                    format: &target.format,
                    grid: SampleGrid::new(state.raster.samples),
                    rows,
                    layers: if state.outputs.layer && target.view_mask == 0 { target.layers } else { 0 },
                    template,
                    out: &mut out.primitives,
                };
                emitter.emit(simd, &self.reuse.slots, vertices, &mut self.screen);
                if out.primitives.len() > before {
                    out.varyings.advance(vertices * words);
                }
            }
        }

        let assembled = repeats * u64::from(piece.primitives);
        count(&state.statistics, |totals| &totals.input_primitives, assembled);
        count(&state.statistics, |totals| &totals.vertex_invocations, repeats * vertices as u64);
        if !state.raster.discard {
            let emitted = (out.primitives.len() - first_primitive) as u64;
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
