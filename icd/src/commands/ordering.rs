//! Barriers and events.
//!
//! Commands run one after another on coherent memory, so stages, accesses and layouts do not matter. An event is set
//! before any wait for it runs, by an earlier command or by the host before the submission, so a wait is a barrier too.

use std::ffi::c_void;

use ash::vk;
use quadrille::Transfer;

use super::transfer::levels;
use super::{list, record};
use crate::boundary::{Object, array, entry_points};

/// Records a barrier, which also brings the texels of compressed images up to date with blocks that shaders wrote.
unsafe fn barrier(buffer: vk::CommandBuffer, images: impl Iterator<Item = (vk::Image, vk::ImageSubresourceRange)>) {
    record(buffer, |buffer| {
        buffer.list.barrier();
        for (image, range) in images.filter(|(image, _)| image.get().has_writable_blocks) {
            for level in levels(image.get().bound()?, &range) {
                buffer.list.transfer(Transfer::decode(&level)?);
            }
        }
        Ok(())
    });
}

entry_points!(
    unsafe fn vkCmdPipelineBarrier(
        buffer: vk::CommandBuffer,
        _before: vk::PipelineStageFlags,
        _after: vk::PipelineStageFlags,
        _flags: vk::DependencyFlags,
        _memory_count: u32,
        _memory: *const c_void,
        _buffer_count: u32,
        _buffers: *const c_void,
        image_count: u32,
        images: *const vk::ImageMemoryBarrier,
    ) {
        barrier(buffer, array(images, image_count).iter().map(|it| (it.image, it.subresource_range)));
    }

    #[vulkan(1.3, KHR_synchronization2)]
    unsafe fn vkCmdPipelineBarrier2(buffer: vk::CommandBuffer, info: &vk::DependencyInfo) {
        let images = array(info.p_image_memory_barriers, info.image_memory_barrier_count);
        barrier(buffer, images.iter().map(|it| (it.image, it.subresource_range)));
    }

    unsafe fn vkCmdWaitEvents(
        buffer: vk::CommandBuffer,
        _count: u32,
        _events: *const vk::Event,
        _before: vk::PipelineStageFlags,
        _after: vk::PipelineStageFlags,
        _memory_count: u32,
        _memory: *const c_void,
        _buffer_count: u32,
        _buffers: *const c_void,
        image_count: u32,
        images: *const vk::ImageMemoryBarrier,
    ) {
        barrier(buffer, array(images, image_count).iter().map(|it| (it.image, it.subresource_range)));
    }

    #[vulkan(1.3, KHR_synchronization2)]
    unsafe fn vkCmdWaitEvents2(
        buffer: vk::CommandBuffer,
        count: u32,
        _events: *const vk::Event,
        infos: *const vk::DependencyInfo,
    ) {
        array(infos, count).iter().for_each(|info| vkCmdPipelineBarrier2(buffer, info));
    }

    unsafe fn vkCmdSetEvent(buffer: vk::CommandBuffer, event: vk::Event, _stages: vk::PipelineStageFlags) {
        list(buffer).set_event(event.get(), true);
    }

    #[vulkan(1.3, KHR_synchronization2)]
    unsafe fn vkCmdSetEvent2(buffer: vk::CommandBuffer, event: vk::Event, _info: *const c_void) {
        list(buffer).set_event(event.get(), true);
    }

    unsafe fn vkCmdResetEvent(buffer: vk::CommandBuffer, event: vk::Event, _stages: vk::PipelineStageFlags) {
        list(buffer).set_event(event.get(), false);
    }

    #[vulkan(1.3, KHR_synchronization2)]
    unsafe fn vkCmdResetEvent2(buffer: vk::CommandBuffer, event: vk::Event, _stages: vk::PipelineStageFlags2) {
        list(buffer).set_event(event.get(), false);
    }
);
