//! Runs a command list: checks each command, and hands its work to the renderer, a compute pipeline or a transfer.

use std::ops::Range;

use bytemuck::Pod;

use super::bindings::Bindings;
use super::queries::{self, Queries};
use super::{BindPoint, Command, CommandList, IndirectDraws, buffers, product};
use crate::device::render::Renderer;
use crate::device::{Buffer, ComputePipeline, Device, Draw};
use crate::error::{Error, Result, ensure};

/// The state of one run. Whoever makes it holds the device's turn, so it may touch the device's memory.
pub(in crate::device) struct Executor<'a> {
    device: &'a Device,
    renderer: &'a mut Renderer,
    /// How many views the rendering in progress has; `None` outside one.
    views: Option<u32>,
    compute_pipeline: Option<&'a ComputePipeline>,
    bindings: Bindings<'a>,
    queries: Queries<'a>,
}

impl<'a> Executor<'a> {
    pub(in crate::device) fn new(device: &'a Device, renderer: &'a mut Renderer) -> Self {
        Self {
            device,
            renderer,
            views: None,
            compute_pipeline: None,
            bindings: Bindings::new(),
            queries: Queries::default(),
        }
    }

    pub(in crate::device) fn run(mut self, list: &'a CommandList) -> Result<()> {
        list.check()?;
        // The renderer may hold pointers into the last list that it ran, if that failed or panicked.
        self.renderer.reset();
        let mut callers = Vec::new();
        let (mut list, mut commands) = (list, list.commands.iter());
        loop {
            match commands.next() {
                Some(Command::Execute(called)) => {
                    callers.push((list, commands));
                    (list, commands) = (called, called.commands.iter());
                }
                Some(command) => self.step(list, command)?,
                None => match callers.pop() {
                    Some(caller) => (list, commands) = caller,
                    None => break,
                },
            }
        }
        ensure!(self.views.is_none(), "the command list ends inside a rendering");
        ensure!(!self.queries.is_counting(), "the command list ends inside a query");
        Ok(())
    }

    /// Runs a command that may come anywhere.
    fn step(&mut self, list: &'a CommandList, command: &'a Command) -> Result<()> {
        match command {
            Command::GraphicsPipeline(pipeline) => self.renderer.set_pipeline(pipeline),
            Command::ComputePipeline(pipeline) => self.compute_pipeline = Some(pipeline),
            Command::State(state) => *self.renderer.state_mut() = **state,
            Command::StateChange(change) => change.apply(self.renderer.state_mut())?,
            Command::StateChanges(changes) => {
                let state = self.renderer.state_mut();
                changes.iter().try_for_each(|change| change.apply(state))?;
            }
            Command::VertexBuffer(binding, buffer) => self.renderer.set_vertex_buffer(*binding, buffer.as_ref())?,
            Command::IndexBuffer(index_type, buffer) => self.renderer.set_index_buffer(buffer.as_ref(), *index_type)?,
            Command::BindGroup { point, index, group, offsets } => {
                self.bindings.set_group(*point, *index, group, list.words(*offsets))?;
            }
            Command::PushConstants { offset, data } => self.bindings.push(*offset, list.bytes(*data))?,
            Command::BeginQuery(pool) => self.queries.begin(pool, self.renderer)?,
            Command::EndQuery(pool, query) => {
                self.queries.end(pool, self.one_for_each_view(*query), self.renderer)?;
                self.publish_queries()?;
            }
            Command::Timestamp(pool, query) => {
                self.queries.timestamp(pool, self.one_for_each_view(*query))?;
                self.publish_queries()?;
            }
            _ if self.views.is_some() => self.step_inside_rendering(command)?,
            _ => self.step_outside_rendering(list, command)?,
        }
        Ok(())
    }

    fn step_inside_rendering(&mut self, command: &'a Command) -> Result<()> {
        match command {
            Command::Draw(draw) => self.draw(draw),
            Command::DrawIndirect(draws) => self.draw_indirect(draws),
            Command::ClearAttachment(clear) => self.renderer.clear(self.device, clear.0, clear.1, clear.2),
            Command::Barrier => {
                self.renderer.barrier(self.device)?;
                Ok(())
            }
            Command::EndRendering => {
                self.renderer.end(self.device)?;
                self.views = None;
                self.publish_queries()
            }
            _ => Err(Error::Invalid("a rendering must end before another, a dispatch or a transfer begins".into())),
        }
    }

    fn step_outside_rendering(&mut self, list: &'a CommandList, command: &'a Command) -> Result<()> {
        match command {
            Command::BeginRendering(rendering) => {
                self.renderer.begin(self.device, rendering)?;
                self.views = Some(rendering.view_mask.count_ones().max(1));
            }
            Command::Barrier => {}
            Command::Dispatch { first, count } => self.dispatch(*first, *count)?,
            Command::DispatchIndirect(count) => self.read(count, 0).and_then(|count| self.dispatch([0; 3], count))?,
            Command::Transfer(transfer) => transfer.run(self.device)?,
            Command::CopyBuffer(pair) => buffers::copy(&self.device.0.scheduler, &pair[0], &pair[1])?,
            Command::FillBuffer(target, word) => buffers::fill(&self.device.0.scheduler, target, *word),
            Command::WriteBuffer(write) => {
                let bytes = list.bytes(write.1);
                self.bytes(&write.0.slice(..bytes.len() as u64)?).copy_from_slice(bytes);
            }
            Command::SetEvent(event, value) => event.set(*value),
            Command::ResetQueries(pool, queries) => pool.reset(queries.clone()),
            Command::CopyQueries(copy) => {
                let queries::Copy { pool, queries, target, stride, flags } = &**copy;
                pool.write_results(queries.clone(), self.bytes(target), *stride, *flags)?;
            }
            _ => {
                return Err(Error::Invalid(
                    "a draw, an attachment's clear or an end needs a rendering to begin first".into(),
                ));
            }
        }
        Ok(())
    }

    fn one_for_each_view(&self, first_query: u32) -> Range<u32> {
        first_query..first_query.saturating_add(self.views.unwrap_or(1))
    }

    fn publish_queries(&mut self) -> Result<()> {
        if self.views.is_none() { self.queries.publish(self.device.0.epoch) } else { Ok(()) }
    }

    fn draw(&mut self, draw: &Draw) -> Result<()> {
        self.renderer.draw(self.device, draw, &self.bindings.at(BindPoint::Graphics))
    }

    fn draw_indirect(&mut self, draws: &IndirectDraws) -> Result<()> {
        let lowered = draws.count_buffer.as_ref().map_or(Ok(u32::MAX), |buffer| self.read(buffer, 0))?;
        for draw_index in 0..draws.count.min(lowered) {
            let offset = u64::from(draw_index) * u64::from(draws.stride);
            let draw = if draws.indexed {
                let [count, instances, first, base, first_instance]: [u32; 5] = self.read(&draws.arguments, offset)?;
                Draw { count, first, indexed: Some(base.cast_signed()), instances, first_instance, draw_index }
            } else {
                let [count, instances, first, first_instance] = self.read(&draws.arguments, offset)?;
                Draw { count, first, indexed: None, instances, first_instance, draw_index }
            };
            self.draw(&draw)?;
        }
        Ok(())
    }

    fn dispatch(&mut self, first: [u32; 3], count: [u32; 3]) -> Result<()> {
        let pipeline =
            self.compute_pipeline.ok_or_else(|| Error::Invalid("a dispatch needs a compute pipeline".into()))?;
        self.queries.count_compute_invocations(product(count).wrapping_mul(product(pipeline.workgroup_size())));
        pipeline.dispatch(self.device, &self.bindings.at(BindPoint::Compute), first, count)
    }

    /// The bytes of a buffer, between commands.
    fn bytes(&mut self, buffer: &Buffer) -> &mut [u8] {
        // SAFETY: the list keeps the buffer alive, the turn keeps other threads out, and no work runs while the
        // executor is borrowed.
        unsafe { std::slice::from_raw_parts_mut(buffer.as_ptr(), buffer.size() as usize) }
    }

    /// The arguments of an indirect command.
    fn read<T: Pod>(&mut self, buffer: &Buffer, offset: u64) -> Result<T> {
        let arguments = buffer.slice(offset..offset.saturating_add(size_of::<T>() as u64))?;
        Ok(bytemuck::pod_read_unaligned(self.bytes(&arguments)))
    }
}
