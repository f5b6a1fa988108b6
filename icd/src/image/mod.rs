//! Images. One is only a layout until it is bound to memory. Both tilings and all image layouts are alike.

pub mod views;

use std::ffi::c_void;
use std::ops::Range;
use std::sync::OnceLock;

use ash::vk;
use quadrille::{Error, ImageInfo, ImageLayout, Memory};

use crate::boundary::{Allocator, Failure, Object, Result, array, entry_points, find, objects};
use crate::memory::{report_requirements, requirements};

/// A `VkImage`.
pub struct Image {
    layout: ImageLayout,
    /// Whether shaders or render passes may write the blocks of this compressed image through an uncompressed view.
    pub has_writable_blocks: bool,
    bound: OnceLock<quadrille::Image>,
}
objects!(vk::Image => Image);

impl Image {
    /// An image that is not yet bound.
    pub fn new(info: &vk::ImageCreateInfo) -> Result<Self> {
        let layout = ImageLayout::new(&ImageInfo {
            image_type: info.image_type,
            format: info.format,
            extent: [info.extent.width, info.extent.height, info.extent.depth],
            levels: info.mip_levels,
            layers: info.array_layers,
            samples: info.samples.as_raw(),
            mutable_format: info.flags.contains(vk::ImageCreateFlags::MUTABLE_FORMAT),
        })
        // The only failure that valid usage leaves is an image past `maxResourceSize`.
        .map_err(|error| Failure::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, error))?;
        let has_writable_blocks = info.flags.contains(vk::ImageCreateFlags::BLOCK_TEXEL_VIEW_COMPATIBLE)
            && info.usage.intersects(vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::COLOR_ATTACHMENT);
        Ok(Self { layout, has_writable_blocks, bound: OnceLock::new() })
    }

    /// The bytes of memory that the image needs.
    pub fn size(&self) -> u64 {
        self.layout.size()
    }

    /// Places the image in `memory`.
    pub fn bind(&self, memory: &Memory, offset: u64) -> Result {
        let image = quadrille::Image::in_memory(memory, offset, self.layout.info())?;
        self.bound.set(image).map_err(|_| Error::Invalid("the image is already bound to memory".into()).into())
    }

    /// The library's image.
    pub fn bound(&self) -> Result<&quadrille::Image> {
        self.bound.get().ok_or_else(|| Error::Invalid("an image is used before it is bound to memory".into()).into())
    }

    fn subresource_layout(&self, subresource: &vk::ImageSubresource) -> Option<vk::SubresourceLayout> {
        let level = self.layout.plane(subresource.aspect_mask)?.levels.get(subresource.mip_level as usize)?;
        let depth = self.layout.info().level_extent(subresource.mip_level)[2];
        Some(vk::SubresourceLayout {
            offset: level.offset + level.slice_pitch * u64::from(subresource.array_layer),
            size: level.slice_pitch * u64::from(depth),
            row_pitch: level.row_pitch,
            array_pitch: level.slice_pitch,
            depth_pitch: level.slice_pitch,
        })
    }
}

/// `count` levels or layers from `first` on, out of `total`. The count may be `VK_REMAINING_*`.
pub fn span(first: u32, count: u32, total: u32) -> Range<u32> {
    first..if count == vk::REMAINING_ARRAY_LAYERS { total } else { first.saturating_add(count) }
}

entry_points!(
    unsafe fn vkCreateImage(
        _device: vk::Device,
        info: &vk::ImageCreateInfo,
        _host: Allocator,
        out: &mut vk::Image,
    ) -> Result {
        vk::Image::create(out, Image::new(info)?)
    }

    unsafe fn vkDestroyImage(_device: vk::Device, image: vk::Image, _host: Allocator) {
        image.destroy();
    }

    unsafe fn vkGetImageMemoryRequirements(_device: vk::Device, image: vk::Image, out: &mut vk::MemoryRequirements) {
        *out = requirements(image.get().size());
    }

    #[vulkan(1.1, KHR_get_memory_requirements2)]
    unsafe fn vkGetImageMemoryRequirements2(
        _device: vk::Device,
        info: &vk::ImageMemoryRequirementsInfo2,
        out: &mut vk::MemoryRequirements2,
    ) {
        report_requirements(info.image.get().size(), out);
    }

    #[vulkan(1.3, KHR_maintenance4)]
    unsafe fn vkGetDeviceImageMemoryRequirements(
        _device: vk::Device,
        info: &vk::DeviceImageMemoryRequirements,
        out: &mut vk::MemoryRequirements2,
    ) {
        report_requirements(Image::new(&*info.p_create_info).map_or(0, |image| image.size()), out);
    }

    unsafe fn vkBindImageMemory(
        _device: vk::Device,
        image: vk::Image,
        memory: vk::DeviceMemory,
        offset: u64,
    ) -> Result {
        image.get().bind(memory.get(), offset)
    }

    #[vulkan(1.1, KHR_bind_memory2)]
    unsafe fn vkBindImageMemory2(_device: vk::Device, count: u32, infos: *const vk::BindImageMemoryInfo) -> Result {
        array(infos, count).iter().try_for_each(|info| {
            let alias = find::<vk::BindImageMemorySwapchainInfoKHR>(info.p_next);
            match alias.and_then(|alias| Some((alias.swapchain.try_get()?, alias.image_index))) {
                Some((swapchain, index)) => info.image.get().bind(swapchain.memory(index)?, 0),
                None => info.image.get().bind(info.memory.get(), info.memory_offset),
            }
        })
    }

    unsafe fn vkGetImageSubresourceLayout(
        _device: vk::Device,
        image: vk::Image,
        subresource: &vk::ImageSubresource,
        out: &mut vk::SubresourceLayout,
    ) {
        *out = image.get().subresource_layout(subresource).unwrap_or_default();
    }

    #[vulkan(KHR_maintenance5)]
    unsafe fn vkGetImageSubresourceLayout2KHR(
        device: vk::Device,
        image: vk::Image,
        subresource: &vk::ImageSubresource2KHR,
        out: &mut vk::SubresourceLayout2KHR,
    ) {
        vkGetImageSubresourceLayout(device, image, &subresource.image_subresource, &mut out.subresource_layout);
    }

    #[vulkan(KHR_maintenance5)]
    unsafe fn vkGetDeviceImageSubresourceLayoutKHR(
        _device: vk::Device,
        info: &vk::DeviceImageSubresourceInfoKHR,
        out: &mut vk::SubresourceLayout2KHR,
    ) {
        let subresource = &(*info.p_subresource).image_subresource;
        let image = Image::new(&*info.p_create_info).ok();
        out.subresource_layout = image.and_then(|image| image.subresource_layout(subresource)).unwrap_or_default();
    }

    /// No image is sparse.
    unsafe fn vkGetImageSparseMemoryRequirements(
        _device: vk::Device,
        _image: vk::Image,
        count: &mut u32,
        _out: *mut c_void,
    ) {
        *count = 0;
    }

    #[vulkan(1.1, KHR_get_memory_requirements2)]
    unsafe fn vkGetImageSparseMemoryRequirements2(
        _device: vk::Device,
        _info: *const c_void,
        count: &mut u32,
        _out: *mut c_void,
    ) {
        *count = 0;
    }

    #[vulkan(1.3, KHR_maintenance4)]
    unsafe fn vkGetDeviceImageSparseMemoryRequirements(
        _device: vk::Device,
        _info: *const c_void,
        count: &mut u32,
        _out: *mut c_void,
    ) {
        *count = 0;
    }
);
