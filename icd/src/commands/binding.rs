//! Commands that bind pipelines, descriptors, constants and buffers.

use std::ptr;

use ash::vk;
use quadrille::{BindPoint, StateChange};

use super::{CommandBuffer, list, record};
use crate::boundary::{Object, Result, array, entry_points};
use crate::descriptors::{DescriptorSet, update};
use crate::pipeline::Pipeline;

/// The descriptors that were last pushed to each bind point.
pub type Pushed = [Option<DescriptorSet>; 2];

fn bind_point(point: vk::PipelineBindPoint) -> BindPoint {
    if point == vk::PipelineBindPoint::COMPUTE { BindPoint::Compute } else { BindPoint::Graphics }
}

impl CommandBuffer {
    /// Binds a copy of the pushed descriptors that `change` has written to: earlier commands keep the old ones.
    unsafe fn push_descriptors(
        &mut self,
        point: vk::PipelineBindPoint,
        layout: vk::PipelineLayout,
        index: u32,
        change: impl FnOnce(&DescriptorSet) -> Result,
    ) -> Result {
        let layout = layout.get()[index as usize].as_ref().expect("valid usage gives the pushed set a layout");
        let point = bind_point(point);
        let pushed = &mut self.pushed[point as usize];
        let set = match pushed {
            Some(old) if old.layout.library == layout.library => {
                DescriptorSet { layout: layout.clone(), group: old.group.duplicate()? }
            }
            _ => DescriptorSet::new(&self.device, layout, 0)?,
        };
        change(&set)?;
        self.list.set_bind_group(point, index, &set.group, &[]);
        *pushed = Some(set);
        Ok(())
    }
}

/// `size` bytes of a buffer that may be null.
unsafe fn optional_range(buffer: vk::Buffer, offset: u64, size: u64) -> Result<Option<quadrille::Buffer>> {
    buffer.try_get().map(|buffer| buffer.range(offset, size)).transpose()
}

entry_points!(
    unsafe fn vkCmdBindPipeline(buffer: vk::CommandBuffer, _point: vk::PipelineBindPoint, pipeline: vk::Pipeline) {
        match pipeline.get() {
            Pipeline::Compute(pipeline) => list(buffer).set_compute_pipeline(pipeline),
            Pipeline::Graphics(pipeline, state) => {
                list(buffer).set_graphics_pipeline(pipeline);
                list(buffer).change_states(state);
            }
        }
    }

    unsafe fn vkCmdBindDescriptorSets(
        buffer: vk::CommandBuffer,
        point: vk::PipelineBindPoint,
        _layout: vk::PipelineLayout,
        first: u32,
        count: u32,
        sets: *const vk::DescriptorSet,
        offset_count: u32,
        offsets: *const u32,
    ) {
        let mut offsets = array(offsets, offset_count);
        for (index, set) in (first..).zip(array(sets, count)) {
            if let Some(DescriptorSet { group, .. }) = set.try_get() {
                let own = offsets.split_off(..group.layout().dynamic_count()).unwrap_or_default();
                list(buffer).set_bind_group(bind_point(point), index, group, own);
            }
        }
    }

    #[vulkan(KHR_push_descriptor)]
    unsafe fn vkCmdPushDescriptorSetKHR(
        buffer: vk::CommandBuffer,
        point: vk::PipelineBindPoint,
        layout: vk::PipelineLayout,
        index: u32,
        count: u32,
        writes: *const vk::WriteDescriptorSet,
    ) {
        let change = |set: &DescriptorSet| array(writes, count).iter().try_for_each(|write| update::apply(set, write));
        record(buffer, |buffer| buffer.push_descriptors(point, layout, index, change));
    }

    #[vulkan(KHR_push_descriptor)]
    unsafe fn vkCmdPushDescriptorSetWithTemplateKHR(
        buffer: vk::CommandBuffer,
        template: vk::DescriptorUpdateTemplate,
        layout: vk::PipelineLayout,
        index: u32,
        data: *const u8,
    ) {
        let template = template.get();
        record(buffer, |buffer| {
            buffer.push_descriptors(template.bind_point, layout, index, |set| template.apply(set, data))
        });
    }

    unsafe fn vkCmdPushConstants(
        buffer: vk::CommandBuffer,
        _layout: vk::PipelineLayout,
        _stages: vk::ShaderStageFlags,
        offset: u32,
        size: u32,
        bytes: *const u8,
    ) {
        list(buffer).push_constants(offset, array(bytes, size));
    }

    unsafe fn vkCmdBindIndexBuffer(buffer: vk::CommandBuffer, indices: vk::Buffer, offset: u64, kind: vk::IndexType) {
        vkCmdBindIndexBuffer2KHR(buffer, indices, offset, vk::WHOLE_SIZE, kind);
    }

    #[vulkan(KHR_maintenance5)]
    unsafe fn vkCmdBindIndexBuffer2KHR(
        buffer: vk::CommandBuffer,
        indices: vk::Buffer,
        offset: u64,
        size: u64,
        kind: vk::IndexType,
    ) {
        record(buffer, |buffer| optional_range(indices, offset, size).map(|it| buffer.list.set_index_buffer(it, kind)));
    }

    unsafe fn vkCmdBindVertexBuffers(
        buffer: vk::CommandBuffer,
        first: u32,
        count: u32,
        vertices: *const vk::Buffer,
        offsets: *const u64,
    ) {
        vkCmdBindVertexBuffers2(buffer, first, count, vertices, offsets, ptr::null(), ptr::null());
    }

    #[vulkan(1.3, EXT_extended_dynamic_state)]
    unsafe fn vkCmdBindVertexBuffers2(
        buffer: vk::CommandBuffer,
        first: u32,
        count: u32,
        vertices: *const vk::Buffer,
        offsets: *const u64,
        sizes: *const u64,
        strides: *const u64,
    ) {
        record(buffer, |CommandBuffer { list, .. }| {
            for (index, (&source, &offset)) in array(vertices, count).iter().zip(array(offsets, count)).enumerate() {
                let size = array(sizes, count).get(index).copied().unwrap_or(vk::WHOLE_SIZE);
                list.set_vertex_buffer(first + index as u32, optional_range(source, offset, size)?);
            }
            for (binding, &stride) in (first..).zip(array(strides, count)) {
                list.change_state(StateChange::VertexStride(binding, stride as u32));
            }
            Ok(())
        });
    }
);
