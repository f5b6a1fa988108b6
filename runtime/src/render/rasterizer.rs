//! Records a pass's commands and flushes them through the geometry and tile phases.

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::{Level, dispatch};
use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};

use super::batch::{Batch, Clear, Command, INSTANCE_COST, Piece};
use super::geometry::{self, Chunk, Cursor};
use super::layout::{PIECE_PRIMITIVES, Rect};
use super::state::{DrawInputs, DrawRange, DrawState, count};
use super::target::Target;
use super::tile::{self, Ending, Pass};
use crate::memory::{self, OutOfMemory};
use crate::scheduler::Scheduler;

/// A render area of at most this many pixels, with one chunk of geometry, is not worth waking another thread for.
const SERIAL_PIXELS: usize = 96 * 96;

/// A flush of so many chunks allocates nothing.
const FEW_CHUNKS: usize = 4;

/// A task takes up to this many tiles side by side, since the CPU prefetches along their rows in the images.
const MAX_SHARE: usize = 8;
/// But there are at least this many tasks for each thread, so that the threads finish together.
const TASKS_PER_THREAD: usize = 32;

/// More than a worker's scratch memory for one phase grows to, and than a new rasterizer takes.
const SCRATCH_BYTES: usize = 4 << 20;

type Result<T = ()> = std::result::Result<T, OutOfMemory>;

/// Renders one pass after another, and keeps its working memory between them. A pass that runs out of memory is to be
/// [abandoned](Self::abandon).
pub struct Rasterizer {
    level: Level,
    target: Option<Target>,
    batch: Batch,
    /// One for each worker, made when it first needs it.
    geometry_scratch: Vec<Mutex<Option<geometry::Scratch>>>,
    tile_scratch: Vec<Mutex<Option<tile::Scratch>>>,
}

impl Rasterizer {
    /// A rasterizer whose own code uses vectors of at most `vector_bits`.
    pub fn new(vector_bits: u32) -> Result<Self> {
        memory::claim(SCRATCH_BYTES)?;
        Ok(Self {
            level: simd_level(vector_bits),
            target: None,
            batch: Batch::default(),
            geometry_scratch: Vec::new(),
            tile_scratch: Vec::new(),
        })
    }

    /// Starts a pass, and abandons any that has not ended.
    ///
    /// # Safety
    /// Each surface must hold the target's area and layers, have its attachment's format and the stated samples, and
    /// stay valid until the pass ends or is abandoned. So must the resolve kernels.
    pub unsafe fn begin(&mut self, target: Target) {
        self.abandon();
        self.target = Some(target);
    }

    /// Forgets the current pass and whatever it has not flushed.
    pub fn abandon(&mut self) {
        self.target = None;
        self.batch.clear();
        self.batch.states.clear();
    }

    /// The target of the current pass.
    pub fn target(&self) -> Option<&Target> {
        self.target.as_ref()
    }

    /// Sets the state of the pass's next draws.
    pub fn set_state(&mut self, state: DrawState) -> Result {
        self.batch.set_state(state)
    }

    /// Records a draw. Nothing happens outside a pass, or before its first state is set.
    ///
    /// # Safety
    /// The state must describe its kernels truly, and they must have been built for the target's format and for these
    /// inputs. What the inputs point to must stay valid until the pass ends or is abandoned.
    pub unsafe fn draw(&mut self, scheduler: &Scheduler, range: DrawRange, inputs: &DrawInputs) -> Result {
        let (Some(target), Some(state)) = (&self.target, self.batch.states.last()) else { return Ok(()) };
        let views = target.view_mask.count_ones().max(1);
        let source = range.source(state);
        // An indexed mesh has about one vertex for each triangle, once chunks have repeated some.
        let vertices = if range.indices.is_some() { 1 } else { state.topology.corners };
        let varying_bytes = vertices * state.outputs.varyings as usize * 4;
        let named = u64::from(range.count) * u64::from(range.instances);
        count(&state.statistics, |totals| &totals.input_vertices, named.saturating_mul(views.into()));

        let mut recorded = false;
        let mut instance = 0;
        while instance < range.instances {
            let (mut cursor, mut first, mut instances) = (Cursor::default(), 0, 1);
            loop {
                let start = cursor;
                let primitives = source.advance(&mut cursor, PIECE_PRIMITIVES, |_, _| {});
                if primitives == 0 {
                    break;
                }
                if first == 0 {
                    // Instances of a small mesh share the work on its indices.
                    let fitting = PIECE_PRIMITIVES / (views * (primitives + INSTANCE_COST));
                    instances = fitting.clamp(1, range.instances - instance);
                }
                if self.make_room(scheduler)? || !recorded {
                    self.batch.push_draw(range, inputs)?;
                    recorded = true;
                }
                let piece =
                    Piece { command: 0, cursor: start, first, primitives, instances: instance..instance + instances };
                self.batch.push_piece(piece, views, varying_bytes);
                first += primitives;
                if primitives < PIECE_PRIMITIVES {
                    break;
                }
            }
            if first == 0 {
                break;
            }
            instance += instances;
        }
        Ok(())
    }

    /// Records the filling of the planes of `attachment` with `words`, within `rect` and `layers`, or all views.
    pub fn clear(
        &mut self,
        scheduler: &Scheduler,
        attachment: usize,
        words: [u32; 4],
        rect: Rect,
        layers: Range<u32>,
    ) -> Result {
        let Some(target) = &self.target else { return Ok(()) };
        let rect = rect.intersect(target.area);
        let layers = if target.view_mask == 0 { layers.start..layers.end.min(target.layers) } else { 0..target.layers };
        if rect.is_empty() || layers.is_empty() || !matches!(target.attachments.get(attachment), Some(Some(_))) {
            return Ok(());
        }
        self.make_room(scheduler)?;
        self.batch.push(Command::Clear(Clear { attachment, words, rect }))?;
        let piece = Piece { command: 0, cursor: Cursor::default(), first: 0, primitives: 1, instances: layers };
        self.batch.push_piece(piece, 1, 0);
        Ok(())
    }

    /// Finishes all that has been recorded, so that the attachments' surfaces hold it.
    pub fn flush(&mut self, scheduler: &Scheduler) -> Result {
        self.run(scheduler, Ending::Flush)
    }

    /// Finishes the pass.
    pub fn end(&mut self, scheduler: &Scheduler) -> Result {
        self.run(scheduler, Ending::End)?;
        self.abandon();
        Ok(())
    }

    /// Flushes a full batch, and says whether it did.
    fn make_room(&mut self, scheduler: &Scheduler) -> Result<bool> {
        let full = self.batch.is_full();
        if full {
            self.flush(scheduler)?;
        }
        Ok(full)
    }

    fn run(&mut self, scheduler: &Scheduler, ending: Ending) -> Result {
        let Some(target) = &mut self.target else { return Ok(()) };
        let (level, batch, count) = (self.level, &self.batch, self.batch.chunk_count());
        self.geometry_scratch.resize_with(scheduler.threads(), Mutex::default);
        self.tile_scratch.resize_with(scheduler.threads(), Mutex::default);

        let made: SmallVec<[_; FEW_CHUNKS]> = smallvec![OnceLock::new(); count];
        let output = |_| Mutex::new(geometry::Output::new(&batch.arena));
        let outputs: SmallVec<[_; FEW_CHUNKS]> = (0..count.min(scheduler.threads())).map(output).collect();
        scheduler.for_each(count, |index, worker| {
            let mut scratch = self.geometry_scratch[worker.index()].lock();
            let Some(scratch) = worker.attempt(made_on_demand(&mut scratch)) else { return };
            let (pieces, out) = (batch.chunk(index), &mut *outputs[worker.index()].lock());
            made[index]
                .get_or_init(|| dispatch!(level, simd => scratch.process(simd, target, batch, pieces, out, worker)));
        });
        drop(outputs);

        let chunks = made.into_iter().filter_map(OnceLock::into_inner);
        let chunks: SmallVec<[Chunk; FEW_CHUNKS]> = chunks.collect::<Result<_>>()?;
        let pass = Pass::new(target, batch, &chunks, ending);
        let tiles = pass.tile_count();
        let is_small = count <= 1 && target.area.area() * target.layers as usize <= SERIAL_PIXELS;
        let share = if is_small {
            tiles.max(1)
        } else {
            (tiles / (TASKS_PER_THREAD * scheduler.threads())).clamp(1, MAX_SHARE)
        };
        scheduler.for_each(tiles.div_ceil(share), |task, worker| {
            let mut scratch = self.tile_scratch[worker.index()].lock();
            let Some(scratch) = worker.attempt(made_on_demand(&mut scratch)) else { return };
            for tile in task * share..tiles.min((task + 1) * share) {
                dispatch!(level, simd => pass.render(simd, tile, scratch, worker));
            }
        });

        drop(chunks);
        target.attachments.iter_mut().flatten().for_each(|attachment| attachment.clear = None);
        self.batch.clear();
        Ok(())
    }
}

/// A worker's scratch memory for one phase.
fn made_on_demand<T: Default>(scratch: &mut Option<T>) -> Result<&mut T> {
    if scratch.is_none() {
        memory::claim(SCRATCH_BYTES)?;
    }
    Ok(scratch.get_or_insert_default())
}

/// The CPU's best level whose vectors have at most `bits`.
fn simd_level(bits: u32) -> Level {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let limited = match bits {
        ..256 => best.as_sse4_2().map(Level::Sse4_2),
        256..512 => best.as_avx2().map(Level::Avx2),
        _ => None,
    };
    #[cfg(not(target_arch = "x86_64"))]
    let limited = (bits == 0).then_some(best);
    limited.unwrap_or(best)
}
