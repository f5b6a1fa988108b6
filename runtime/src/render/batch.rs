//! The commands that wait for a flush, and their division into chunks of geometry work.
//!
//! A *piece* is some primitives of one draw, for some of its instances. A *chunk* is consecutive pieces that are worth
//! one task, so that a large draw spreads over the threads and small ones share a task. Every list keeps its capacity
//! across flushes, so recording allocates nothing in the steady state.

use std::ops::Range;

use super::arena::Arena;
use super::geometry::{Cursor, Source};
use super::layout::{PIECE_PRIMITIVES, Primitive, Rect, VertexStream};
use super::state::{DrawInputs, DrawRange, DrawState};
use crate::memory::{self, OutOfMemory};

/// What one instance of a piece costs besides its primitives, in primitives.
pub const INSTANCE_COST: u32 = 12;
/// The most chunks in a batch. Each tile looks at every chunk.
const MAX_CHUNKS: usize = 256;
/// The most commands in a batch, whose numbers have 16 bits.
const MAX_COMMANDS: usize = 1 << u16::BITS;
/// About the most memory that a batch's commands, primitives and varyings take.
const MAX_BYTES: usize = 64 << 20;

/// One recorded draw. Its inputs are in the batch's arena.
#[derive(Clone, Copy)]
pub struct Call {
    pub range: DrawRange,
    /// A place in the batch's states.
    pub state: usize,
    pub vertex_resources: *const u64,
    pub fragment_resources: *const u64,
    pub streams: *const VertexStream,
}

/// The filling of part of an attachment.
#[derive(Clone, Copy)]
pub struct Clear {
    pub attachment: usize,
    pub words: [u32; 4],
    pub rect: Rect,
}

#[derive(Clone, Copy)]
pub enum Command {
    Draw(Call),
    Clear(Clear),
}

/// Part of a command.
pub struct Piece {
    pub command: u16,
    /// Where its primitives start.
    pub cursor: Cursor,
    /// The ID of its first primitive.
    pub first: u32,
    pub primitives: u32,
    /// Counted from the draw's first instance. For a clear, the layers.
    pub instances: Range<u32>,
}

pub struct Batch {
    pub states: Vec<DrawState>,
    /// How many of them belong to draws.
    used_states: usize,
    commands: Vec<*const Command>,
    /// The commands and their inputs, and then the chunks that a flush makes.
    pub arena: Arena,
    pieces: Vec<Piece>,
    /// The first piece of each chunk.
    chunks: Vec<usize>,
    /// The cost of the last chunk so far, in primitives.
    cost: u32,
    bytes: usize,
}

// SAFETY: the pointers in a batch lead to its arena, or to memory that the rasterizer's user keeps alive, on whichever
// thread.
unsafe impl Send for Batch {}
// SAFETY: as above, and nothing is written through them by way of a shared batch.
unsafe impl Sync for Batch {}

impl DrawRange {
    pub(super) fn source(&self, state: &DrawState) -> Source {
        Source { topology: state.topology, indices: self.indices, count: self.count, base_vertex: self.base_vertex }
    }
}

impl Default for Batch {
    /// Room for the most commands. Pages that are never touched cost nothing, and growing would touch new ones for
    /// each copy.
    fn default() -> Self {
        Self {
            states: Vec::new(),
            used_states: 0,
            commands: Vec::with_capacity(MAX_COMMANDS),
            arena: Arena::default(),
            pieces: Vec::with_capacity(MAX_COMMANDS),
            chunks: Vec::new(),
            cost: 0,
            bytes: 0,
        }
    }
}

impl Batch {
    /// Whether it must be flushed before another command or piece.
    pub fn is_full(&self) -> bool {
        self.chunks.len() >= MAX_CHUNKS || self.bytes >= MAX_BYTES || self.commands.len() >= MAX_COMMANDS
    }

    /// Forgets all but the current state.
    pub fn clear(&mut self) {
        self.states.drain(..self.states.len().saturating_sub(1));
        self.commands.clear();
        self.arena.clear();
        self.pieces.clear();
        self.chunks.clear();
        (self.used_states, self.cost, self.bytes) = (0, 0, 0);
    }

    /// Sets the state of the draws that follow.
    pub fn set_state(&mut self, state: DrawState) -> Result<(), OutOfMemory> {
        self.states.truncate(self.used_states);
        memory::reserve(&mut self.states, 1)?;
        self.states.push(state);
        Ok(())
    }

    /// Adds a draw in the current state, which has no pieces yet.
    pub fn push_draw(&mut self, range: DrawRange, inputs: &DrawInputs) -> Result<(), OutOfMemory> {
        self.used_states = self.states.len();
        self.bytes += size_of_val(inputs.vertex_resources) + size_of_val(inputs.fragment_resources);
        let call = Call {
            range,
            state: self.used_states - 1,
            vertex_resources: self.arena.keep_alone(inputs.vertex_resources)?.as_ptr(),
            fragment_resources: self.arena.keep_alone(inputs.fragment_resources)?.as_ptr(),
            streams: self.arena.keep_alone(inputs.streams)?.as_ptr(),
        };
        self.push(Command::Draw(call))
    }

    /// Adds a command, which has no pieces yet.
    pub fn push(&mut self, command: Command) -> Result<(), OutOfMemory> {
        self.commands.push(self.arena.keep_alone(&[command])?.as_ptr());
        Ok(())
    }

    #[inline]
    pub fn command(&self, number: u16) -> &Command {
        // SAFETY: it lies in the arena, which is cleared only together with the list.
        unsafe { &*self.commands[usize::from(number)] }
    }

    /// Adds a piece of the last command. Each of its instances runs for `views` views, and each of its primitives needs
    /// about `varying_bytes`.
    pub fn push_piece(&mut self, mut piece: Piece, views: u32, varying_bytes: usize) {
        if self.chunks.is_empty() || self.cost >= PIECE_PRIMITIVES {
            self.chunks.push(self.pieces.len());
            self.cost = 0;
        }
        let repeats = piece.instances.len() as u32 * views;
        self.cost += repeats * (piece.primitives + INSTANCE_COST);
        self.bytes += (repeats * piece.primitives) as usize * (size_of::<Primitive>() + varying_bytes);
        piece.command = (self.commands.len() - 1) as u16;
        self.pieces.push(piece);
    }

    pub fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    /// The pieces of a chunk.
    pub fn chunk(&self, index: usize) -> &[Piece] {
        &self.pieces[self.chunks[index]..self.chunks.get(index + 1).copied().unwrap_or(self.pieces.len())]
    }
}
