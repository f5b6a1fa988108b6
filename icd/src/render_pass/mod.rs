//! Render passes and framebuffers. The library knows neither: `lowering` turns each subpass into a rendering.

mod description;
pub mod lowering;

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use description::RenderPass;
use quadrille::ImageView;
use smallvec::SmallVec;

use crate::boundary::{Allocator, Object, Result, array, entry_points, objects};

/// Any render area is as quick as any other of its size.
const GRANULARITY: vk::Extent2D = vk::Extent2D { width: 1, height: 1 };

/// A `VkFramebuffer`.
pub struct Framebuffer {
    /// Empty if the framebuffer is imageless.
    views: SmallVec<[ImageView; 4]>,
    layers: u32,
}
objects!(vk::RenderPass => Arc<RenderPass>, vk::Framebuffer => Framebuffer);

unsafe fn attachment_views(views: *const vk::ImageView, count: u32) -> SmallVec<[ImageView; 4]> {
    array(views, count).iter().map(|view| view.get().for_attachments.clone()).collect()
}

entry_points!(
    unsafe fn vkCreateRenderPass(
        _device: vk::Device,
        info: &vk::RenderPassCreateInfo,
        _host: Allocator,
        out: &mut vk::RenderPass,
    ) -> Result {
        vk::RenderPass::create(out, Arc::new(RenderPass::from_first_form(info)))
    }

    #[vulkan(1.2, KHR_create_renderpass2)]
    unsafe fn vkCreateRenderPass2(
        _device: vk::Device,
        info: &vk::RenderPassCreateInfo2,
        _host: Allocator,
        out: &mut vk::RenderPass,
    ) -> Result {
        vk::RenderPass::create(out, Arc::new(RenderPass::from_second_form(info)))
    }

    unsafe fn vkDestroyRenderPass(_device: vk::Device, pass: vk::RenderPass, _host: Allocator) {
        pass.destroy();
    }

    unsafe fn vkGetRenderAreaGranularity(_device: vk::Device, _pass: vk::RenderPass, out: &mut vk::Extent2D) {
        *out = GRANULARITY;
    }

    #[vulkan(KHR_maintenance5)]
    unsafe fn vkGetRenderingAreaGranularityKHR(_device: vk::Device, _info: *const c_void, out: &mut vk::Extent2D) {
        *out = GRANULARITY;
    }

    unsafe fn vkCreateFramebuffer(
        _device: vk::Device,
        info: &vk::FramebufferCreateInfo,
        _host: Allocator,
        out: &mut vk::Framebuffer,
    ) -> Result {
        let count = if info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) { 0 } else { info.attachment_count };
        let views = attachment_views(info.p_attachments, count);
        vk::Framebuffer::create(out, Framebuffer { views, layers: info.layers })
    }

    unsafe fn vkDestroyFramebuffer(_device: vk::Device, framebuffer: vk::Framebuffer, _host: Allocator) {
        framebuffer.destroy();
    }
);
