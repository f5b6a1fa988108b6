//! Draws, dispatches, and the queries that measure them.

use ash::vk;
use quadrille::{Draw, IndirectDraws};

use super::{list, record};
use crate::boundary::{Object, entry_points};
use crate::query::queries;

/// A place in a buffer.
type Place = (vk::Buffer, u64);

unsafe fn draw_indirect(
    buffer: vk::CommandBuffer,
    indexed: bool,
    arguments: Place,
    counter: Option<Place>,
    count: u32,
    stride: u32,
) {
    let bytes = |(source, offset): Place| source.get().tail(offset);
    record(buffer, |buffer| {
        let (arguments, count_buffer) = (bytes(arguments)?, counter.map(bytes).transpose()?);
        buffer.list.draw_indirect(IndirectDraws { arguments, indexed, count, stride, count_buffer });
        Ok(())
    });
}

entry_points!(
    unsafe fn vkCmdDraw(buffer: vk::CommandBuffer, count: u32, instances: u32, first: u32, first_instance: u32) {
        list(buffer).draw(Draw { count, first, indexed: None, instances, first_instance, draw_index: 0 });
    }

    unsafe fn vkCmdDrawIndexed(
        buffer: vk::CommandBuffer,
        count: u32,
        instances: u32,
        first: u32,
        vertex_offset: i32,
        first_instance: u32,
    ) {
        list(buffer).draw(Draw {
            count,
            first,
            indexed: Some(vertex_offset),
            instances,
            first_instance,
            draw_index: 0,
        });
    }

    unsafe fn vkCmdDrawIndirect(buffer: vk::CommandBuffer, source: vk::Buffer, offset: u64, count: u32, stride: u32) {
        draw_indirect(buffer, false, (source, offset), None, count, stride);
    }

    unsafe fn vkCmdDrawIndexedIndirect(
        buffer: vk::CommandBuffer,
        source: vk::Buffer,
        offset: u64,
        count: u32,
        stride: u32,
    ) {
        draw_indirect(buffer, true, (source, offset), None, count, stride);
    }

    #[vulkan(1.2, KHR_draw_indirect_count)]
    unsafe fn vkCmdDrawIndirectCount(
        buffer: vk::CommandBuffer,
        source: vk::Buffer,
        offset: u64,
        counter: vk::Buffer,
        counter_offset: u64,
        most: u32,
        stride: u32,
    ) {
        draw_indirect(buffer, false, (source, offset), Some((counter, counter_offset)), most, stride);
    }

    #[vulkan(1.2, KHR_draw_indirect_count)]
    unsafe fn vkCmdDrawIndexedIndirectCount(
        buffer: vk::CommandBuffer,
        source: vk::Buffer,
        offset: u64,
        counter: vk::Buffer,
        counter_offset: u64,
        most: u32,
        stride: u32,
    ) {
        draw_indirect(buffer, true, (source, offset), Some((counter, counter_offset)), most, stride);
    }

    unsafe fn vkCmdDispatch(buffer: vk::CommandBuffer, x: u32, y: u32, z: u32) {
        list(buffer).dispatch([x, y, z]);
    }

    #[vulkan(1.1, KHR_device_group)]
    unsafe fn vkCmdDispatchBase(
        buffer: vk::CommandBuffer,
        base_x: u32,
        base_y: u32,
        base_z: u32,
        x: u32,
        y: u32,
        z: u32,
    ) {
        list(buffer).dispatch_from([base_x, base_y, base_z], [x, y, z]);
    }

    unsafe fn vkCmdDispatchIndirect(buffer: vk::CommandBuffer, source: vk::Buffer, offset: u64) {
        record(buffer, |buffer| source.get().tail(offset).map(|counts| buffer.list.dispatch_indirect(counts)));
    }

    /// Every count is precise.
    unsafe fn vkCmdBeginQuery(
        buffer: vk::CommandBuffer,
        pool: vk::QueryPool,
        _query: u32,
        _flags: vk::QueryControlFlags,
    ) {
        list(buffer).begin_query(pool.get());
    }

    unsafe fn vkCmdEndQuery(buffer: vk::CommandBuffer, pool: vk::QueryPool, query: u32) {
        list(buffer).end_query(pool.get(), query);
    }

    unsafe fn vkCmdResetQueryPool(buffer: vk::CommandBuffer, pool: vk::QueryPool, first: u32, count: u32) {
        list(buffer).reset_queries(pool.get(), queries(first, count));
    }

    unsafe fn vkCmdWriteTimestamp(
        buffer: vk::CommandBuffer,
        _stage: vk::PipelineStageFlags,
        pool: vk::QueryPool,
        query: u32,
    ) {
        list(buffer).write_timestamp(pool.get(), query);
    }

    #[vulkan(1.3, KHR_synchronization2)]
    unsafe fn vkCmdWriteTimestamp2(
        buffer: vk::CommandBuffer,
        _stage: vk::PipelineStageFlags2,
        pool: vk::QueryPool,
        query: u32,
    ) {
        list(buffer).write_timestamp(pool.get(), query);
    }

    unsafe fn vkCmdCopyQueryPoolResults(
        buffer: vk::CommandBuffer,
        pool: vk::QueryPool,
        first: u32,
        count: u32,
        target: vk::Buffer,
        offset: u64,
        stride: u64,
        flags: vk::QueryResultFlags,
    ) {
        record(buffer, |buffer| {
            buffer.list.copy_query_results(
                pool.get(),
                queries(first, count),
                target.get().tail(offset)?,
                stride,
                flags,
            );
            Ok(())
        });
    }
);
