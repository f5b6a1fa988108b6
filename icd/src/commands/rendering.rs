//! Commands that begin and end render passes and dynamic renderings, and clear their attachments.

use std::ffi::c_void;

use ash::vk::{self, ImageAspectFlags as Aspect};
use quadrille::AttachmentSlot;

use super::{CommandBuffer, list};
use crate::boundary::{Object, array, entry_points};
use crate::render_pass::lowering::{self, Instance, clear_value};

entry_points!(
    unsafe fn vkCmdBeginRenderPass(
        buffer: vk::CommandBuffer,
        info: &vk::RenderPassBeginInfo,
        _contents: vk::SubpassContents,
    ) {
        let CommandBuffer { list, render_pass, .. } = buffer.get_mut();
        render_pass.insert(Instance::new(info)).begin_subpass(list);
    }

    unsafe fn vkCmdNextSubpass(buffer: vk::CommandBuffer, _contents: vk::SubpassContents) {
        if let CommandBuffer { list, render_pass: Some(instance), .. } = buffer.get_mut() {
            list.end_rendering();
            instance.begin_subpass(list);
        }
    }

    unsafe fn vkCmdEndRenderPass(buffer: vk::CommandBuffer) {
        list(buffer).end_rendering();
        buffer.get_mut().render_pass = None;
    }

    #[vulkan(1.2, KHR_create_renderpass2)]
    unsafe fn vkCmdBeginRenderPass2(
        buffer: vk::CommandBuffer,
        info: &vk::RenderPassBeginInfo,
        begin: &vk::SubpassBeginInfo,
    ) {
        vkCmdBeginRenderPass(buffer, info, begin.contents);
    }

    #[vulkan(1.2, KHR_create_renderpass2)]
    unsafe fn vkCmdNextSubpass2(buffer: vk::CommandBuffer, begin: &vk::SubpassBeginInfo, _end: *const c_void) {
        vkCmdNextSubpass(buffer, begin.contents);
    }

    #[vulkan(1.2, KHR_create_renderpass2)]
    unsafe fn vkCmdEndRenderPass2(buffer: vk::CommandBuffer, _end: *const c_void) {
        vkCmdEndRenderPass(buffer);
    }

    #[vulkan(1.3, KHR_dynamic_rendering)]
    unsafe fn vkCmdBeginRendering(buffer: vk::CommandBuffer, info: &vk::RenderingInfo) {
        list(buffer).begin_rendering(lowering::dynamic(info));
    }

    #[vulkan(1.3, KHR_dynamic_rendering)]
    unsafe fn vkCmdEndRendering(buffer: vk::CommandBuffer) {
        list(buffer).end_rendering();
    }

    unsafe fn vkCmdClearAttachments(
        buffer: vk::CommandBuffer,
        count: u32,
        clears: *const vk::ClearAttachment,
        rect_count: u32,
        rects: *const vk::ClearRect,
    ) {
        for clear in array(clears, count) {
            let slots = [
                (Aspect::COLOR, AttachmentSlot::Color(clear.color_attachment)),
                (Aspect::DEPTH, AttachmentSlot::Depth),
                (Aspect::STENCIL, AttachmentSlot::Stencil),
            ];
            for (aspect, slot) in slots.into_iter().filter(|&(aspect, _)| clear.aspect_mask.contains(aspect)) {
                let value = clear_value(clear.clear_value, aspect);
                array(rects, rect_count).iter().for_each(|&rect| list(buffer).clear_attachment(slot, value, rect));
            }
        }
    }
);
