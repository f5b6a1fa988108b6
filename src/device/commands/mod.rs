//! Command lists: recorded work that a device can run any number of times.
//!
//! Recording only appends to two arrays, one of commands and one of their words and bytes, which [`CommandList::clear`]
//! keeps. It checks nothing: the executor finds mistakes, and [`Device::run`](super::Device::run) returns them, or
//! the lack of memory for a command.

mod bindings;
mod buffers;
mod executor;
mod queries;
mod state;

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use bytemuck::Pod;
use quadrille_runtime::memory::{self, OutOfMemory};

pub(super) use executor::Executor;
pub use state::StateChange;

use super::{
    AttachmentSlot, BindGroup, Buffer, ClearValue, ComputePipeline, Draw, Event, GraphicsPipeline, GraphicsState,
    QueryPool, Rendering, Transfer,
};
use crate::error::Result;

/// The cost of a draw, dispatch or transfer that does nothing.
const COMMAND_COST: u64 = 64;
/// The cost of work whose size is known only when it runs.
const UNKNOWN_COST: u64 = 1 << 32;
/// How many bytes are copied for a cost of one.
const BYTES_PER_COST: u64 = 16;

/// Which kind of pipeline a bind group is bound for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindPoint {
    /// Draws.
    Graphics,
    /// Dispatches.
    Compute,
}

/// Draws whose arguments are read from a buffer when the command runs.
#[derive(Clone, Debug)]
pub struct IndirectDraws {
    /// Records like [`vk::DrawIndirectCommand`], or like [`vk::DrawIndexedIndirectCommand`] if `indexed`.
    pub arguments: Buffer,
    /// Whether the draws use the index buffer.
    pub indexed: bool,
    /// The most draws.
    pub count: u32,
    /// The bytes from one record to the next.
    pub stride: u32,
    /// A buffer whose first word may lower the count.
    pub count_buffer: Option<Buffer>,
}

/// A run of bytes in [`CommandList::words`].
#[derive(Clone, Copy)]
struct Data {
    first_word: usize,
    bytes: usize,
}

enum Command {
    BeginRendering(Box<Rendering>),
    EndRendering,
    GraphicsPipeline(GraphicsPipeline),
    ComputePipeline(ComputePipeline),
    State(Box<GraphicsState>),
    StateChange(StateChange),
    StateChanges(Arc<[StateChange]>),
    VertexBuffer(u32, Option<Buffer>),
    IndexBuffer(vk::IndexType, Option<Buffer>),
    BindGroup { point: BindPoint, index: u32, group: BindGroup, offsets: Data },
    PushConstants { offset: u32, data: Data },
    Draw(Draw),
    DrawIndirect(Box<IndirectDraws>),
    ClearAttachment(Box<(AttachmentSlot, ClearValue, vk::ClearRect)>),
    Barrier,
    Dispatch { first: [u32; 3], count: [u32; 3] },
    DispatchIndirect(Buffer),
    Transfer(Box<Transfer>),
    CopyBuffer(Box<[Buffer; 2]>),
    FillBuffer(Buffer, u32),
    WriteBuffer(Box<(Buffer, Data)>),
    SetEvent(Event, bool),
    BeginQuery(QueryPool),
    EndQuery(QueryPool, u32),
    Timestamp(QueryPool, u32),
    ResetQueries(QueryPool, Range<u32>),
    CopyQueries(Box<queries::Copy>),
    Execute(Arc<CommandList>),
}

impl Command {
    /// The bytes that it has on the heap, besides what it shares.
    #[inline(always)]
    fn boxed_size(&self) -> usize {
        match self {
            Self::BeginRendering(it) => size_of_val(&**it),
            Self::State(it) => size_of_val(&**it),
            Self::DrawIndirect(it) => size_of_val(&**it),
            Self::ClearAttachment(it) => size_of_val(&**it),
            Self::Transfer(it) => size_of_val(&**it),
            Self::CopyBuffer(it) => size_of_val(&**it),
            Self::WriteBuffer(it) => size_of_val(&**it),
            Self::CopyQueries(it) => size_of_val(&**it),
            _ => 0,
        }
    }
}

/// Commands, in the order that they take effect. The list keeps alive everything that they use.
///
/// Each command sees all that earlier ones wrote, except that within a rendering shaders see each other's writes, and
/// the attachments, only across a [`barrier`](Self::barrier). A list starts with the default [`GraphicsState`], zeros
/// for push constants and nothing bound.
#[derive(Default)]
pub struct CommandList {
    commands: Vec<Command>,
    words: Vec<u32>,
    cost: u64,
    /// The invocations in a workgroup of the last compute pipeline.
    workgroup_cost: u64,
    /// Why a command is missing.
    failure: Option<OutOfMemory>,
}

impl CommandList {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Removes every command, and keeps the memory for new ones.
    pub fn clear(&mut self) {
        self.commands.clear();
        self.words.clear();
        (self.cost, self.workgroup_cost, self.failure) = (0, 0, None);
    }

    /// Whether there are no commands.
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    /// Fails if there was no memory for a command. No part of such a list runs, until it is [cleared](Self::clear).
    pub fn check(&self) -> Result<()> {
        self.failure.map_or(Ok(()), |error| Err(error.into()))
    }

    /// A rough count of the invocations and texels that the list processes, for deciding where to run it.
    pub fn cost(&self) -> u64 {
        self.cost
    }

    /// Starts drawing into attachments.
    pub fn begin_rendering(&mut self, rendering: Rendering) {
        let first = rendering.colors.iter().chain([&rendering.depth, &rendering.stencil]).flatten().next();
        let area = rendering.area.map(|area| [area.extent.width, area.extent.height, rendering.layers.max(1)]);
        let cost = area.or(first.map(|attachment| attachment.view.extent())).map_or(0, product);
        self.work(cost, Command::BeginRendering(Box::new(rendering)));
    }

    /// Finishes the draws since [`begin_rendering`](Self::begin_rendering), then resolves and stores the attachments.
    pub fn end_rendering(&mut self) {
        self.push(Command::EndRendering);
    }

    /// Sets the shaders of later draws.
    pub fn set_graphics_pipeline(&mut self, pipeline: &GraphicsPipeline) {
        self.push(Command::GraphicsPipeline(pipeline.clone()));
    }

    /// Sets the shader of later dispatches.
    pub fn set_compute_pipeline(&mut self, pipeline: &ComputePipeline) {
        self.workgroup_cost = product(pipeline.workgroup_size());
        self.push(Command::ComputePipeline(pipeline.clone()));
    }

    /// Replaces the whole fixed-function state.
    pub fn set_state(&mut self, state: &GraphicsState) {
        self.push(Command::State(Box::new(*state)));
    }

    /// Changes one part of the fixed-function state.
    pub fn change_state(&mut self, change: StateChange) {
        self.push(Command::StateChange(change));
    }

    /// Makes several changes for the price of recording one.
    pub fn change_states(&mut self, changes: &Arc<[StateChange]>) {
        self.push(Command::StateChanges(changes.clone()));
    }

    /// Binds vertices, or none. Attributes outside the buffer read as zeros.
    pub fn set_vertex_buffer(&mut self, binding: u32, buffer: impl Into<Option<Buffer>>) {
        self.push(Command::VertexBuffer(binding, buffer.into()));
    }

    /// Binds indices of 8, 16 or 32 bits, or none. Indices outside the buffer read as zeros.
    pub fn set_index_buffer(&mut self, buffer: impl Into<Option<Buffer>>, index_type: vk::IndexType) {
        self.push(Command::IndexBuffer(index_type, buffer.into()));
    }

    /// Binds the resources of the `set` numbered `index`, with an offset for each of the group's dynamic buffers.
    pub fn set_bind_group(&mut self, point: BindPoint, index: u32, group: &BindGroup, dynamic_offsets: &[u32]) {
        let offsets = self.store(dynamic_offsets);
        self.push(Command::BindGroup { point, index, group: group.clone(), offsets });
    }

    /// Changes the push constants from byte `offset` on, for every stage.
    pub fn push_constants<T: Pod>(&mut self, offset: u32, values: &[T]) {
        let data = self.store(values);
        self.push(Command::PushConstants { offset, data });
    }

    /// Draws, inside a rendering.
    pub fn draw(&mut self, draw: Draw) {
        self.work(product([draw.count, draw.instances, 1]), Command::Draw(draw));
    }

    /// Draws what a buffer says, inside a rendering.
    pub fn draw_indirect(&mut self, draws: IndirectDraws) {
        self.work(UNKNOWN_COST, Command::DrawIndirect(Box::new(draws)));
    }

    /// Clears part of an attachment, inside a rendering.
    pub fn clear_attachment(&mut self, slot: AttachmentSlot, value: impl Into<ClearValue>, rect: vk::ClearRect) {
        self.work(0, Command::ClearAttachment(Box::new((slot, value.into(), rect))));
    }

    /// Inside a rendering, finishes the draws so far and stores their results. Elsewhere there is nothing to finish.
    pub fn barrier(&mut self) {
        self.push(Command::Barrier);
    }

    /// Runs `count` workgroups, outside a rendering.
    pub fn dispatch(&mut self, count: [u32; 3]) {
        self.dispatch_from([0; 3], count);
    }

    /// Runs `count` workgroups whose IDs start at `first`, outside a rendering.
    pub fn dispatch_from(&mut self, first: [u32; 3], count: [u32; 3]) {
        self.work(product(count).saturating_mul(self.workgroup_cost), Command::Dispatch { first, count });
    }

    /// Runs as many workgroups as the first three words of `count` say, outside a rendering.
    pub fn dispatch_indirect(&mut self, count: Buffer) {
        self.work(UNKNOWN_COST, Command::DispatchIndirect(count));
    }

    /// Copies, blits, resolves or clears texels, outside a rendering.
    pub fn transfer(&mut self, transfer: Transfer) {
        self.work(transfer.bytes() / BYTES_PER_COST, Command::Transfer(Box::new(transfer)));
    }

    /// Copies all of `source` to the start of `target`, outside a rendering.
    pub fn copy_buffer(&mut self, source: Buffer, target: Buffer) {
        self.work(source.size() / BYTES_PER_COST, Command::CopyBuffer(Box::new([source, target])));
    }

    /// Repeats `word` as often as it fits whole into `target`, outside a rendering.
    pub fn fill_buffer(&mut self, target: Buffer, word: u32) {
        self.work(target.size() / BYTES_PER_COST, Command::FillBuffer(target, word));
    }

    /// Writes `values`, as they are now, to the start of `target`, outside a rendering.
    pub fn write_buffer<T: Pod>(&mut self, target: Buffer, values: &[T]) {
        let data = self.store(values);
        self.work(data.bytes as u64 / BYTES_PER_COST, Command::WriteBuffer(Box::new((target, data))));
    }

    /// Sets or clears `event`, outside a rendering.
    pub fn set_event(&mut self, event: &Event, value: bool) {
        self.push(Command::SetEvent(event.clone(), value));
    }

    /// Starts counting what `pool` measures. One occlusion query and one statistics query can count at a time.
    pub fn begin_query(&mut self, pool: &QueryPool) {
        self.push(Command::BeginQuery(pool.clone()));
    }

    /// Stops counting, and stores the counts in `query`. Under multiview it takes one query for each view.
    pub fn end_query(&mut self, pool: &QueryPool, query: u32) {
        self.push(Command::EndQuery(pool.clone(), query));
    }

    /// Stores in `query` the time when all earlier commands are done.
    pub fn write_timestamp(&mut self, pool: &QueryPool, query: u32) {
        self.push(Command::Timestamp(pool.clone(), query));
    }

    /// Makes `queries` unavailable, outside a rendering.
    pub fn reset_queries(&mut self, pool: &QueryPool, queries: Range<u32>) {
        self.push(Command::ResetQueries(pool.clone(), queries));
    }

    /// Writes results to `target` as [`QueryPool::write_results`] does, outside a rendering.
    pub fn copy_query_results(
        &mut self,
        pool: &QueryPool,
        queries: Range<u32>,
        target: Buffer,
        stride: u64,
        flags: vk::QueryResultFlags,
    ) {
        let copy = queries::Copy { pool: pool.clone(), queries, target, stride, flags };
        self.push(Command::CopyQueries(Box::new(copy)));
    }

    /// Runs the commands of another list as if they were recorded here.
    pub fn execute(&mut self, list: &Arc<CommandList>) {
        self.failure = self.failure.or(list.failure);
        self.work(list.cost, Command::Execute(list.clone()));
    }

    #[inline(always)]
    fn work(&mut self, cost: u64, command: Command) {
        self.cost = self.cost.saturating_add(cost).saturating_add(COMMAND_COST);
        self.push(command);
    }

    #[inline(always)]
    fn push(&mut self, command: Command) {
        let claimed = if command.boxed_size() > 0 { memory::claim(command.boxed_size()) } else { Ok(()) };
        match claimed.and_then(|()| memory::reserve(&mut self.commands, 1)) {
            Ok(()) => self.commands.push(command),
            Err(error) => self.failure = Some(error),
        }
    }

    fn store<T: Pod>(&mut self, values: &[T]) -> Data {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let first_word = self.words.len();
        if let Err(error) = memory::reserve(&mut self.words, bytes.len().div_ceil(size_of::<u32>())) {
            self.failure = Some(error);
            return Data { first_word, bytes: 0 };
        }
        let (whole, rest) = bytes.as_chunks();
        self.words.extend(whole.iter().map(|&word| u32::from_ne_bytes(word)));
        if !rest.is_empty() {
            self.words.push(u32::from_ne_bytes(std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0))));
        }
        Data { first_word, bytes: bytes.len() }
    }

    fn words(&self, data: Data) -> &[u32] {
        &self.words[data.first_word..][..data.bytes.div_ceil(size_of::<u32>())]
    }

    fn bytes(&self, data: Data) -> &[u8] {
        &bytemuck::cast_slice(self.words(data))[..data.bytes]
    }
}

fn product(factors: [u32; 3]) -> u64 {
    factors.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}
