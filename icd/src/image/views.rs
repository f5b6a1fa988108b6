//! Image views, buffer views and samplers.

use std::ffi::c_void;

use ash::vk;
use quadrille::{Border, Sampler, SamplerInfo, Swizzle, TexelView, ViewInfo};

use super::span;
use crate::boundary::{Allocator, Object, Result, entry_points, find, objects};

/// A `VkImageView`.
pub struct ImageView {
    /// What descriptors see.
    pub for_shaders: quadrille::ImageView,
    /// What render passes see: they ignore the aspect mask, and use every aspect of the image.
    pub for_attachments: quadrille::ImageView,
}
objects!(vk::ImageView => ImageView, vk::BufferView => TexelView, vk::Sampler => Sampler);

impl ImageView {
    unsafe fn new(info: &vk::ImageViewCreateInfo) -> Result<Self> {
        let image = info.image.get().bound()?;
        let range = info.subresource_range;
        let slices = image.info().layers * image.info().level_extent(range.base_mip_level)[2];
        let is_volume = info.view_type == vk::ImageViewType::TYPE_3D;
        let shown = ViewInfo {
            format: info.format,
            aspects: range.aspect_mask,
            levels: span(range.base_mip_level, range.level_count, image.info().levels),
            layers: (!is_volume).then(|| span(range.base_array_layer, range.layer_count, slices)),
            swizzle: swizzle(info.components),
        };
        let for_shaders = quadrille::ImageView::new(image, &shown)?;
        let aspects = image.layout().format().aspects();
        let for_attachments = if aspects == shown.aspects {
            for_shaders.clone()
        } else {
            quadrille::ImageView::new(image, &ViewInfo { aspects, format: image.info().format, ..shown })?
        };
        Ok(Self { for_shaders, for_attachments })
    }
}

fn swizzle(mapping: vk::ComponentMapping) -> [Swizzle; 4] {
    let components = [mapping.r, mapping.g, mapping.b, mapping.a];
    std::array::from_fn(|index| match components[index] {
        vk::ComponentSwizzle::ZERO => Swizzle::Zero,
        vk::ComponentSwizzle::ONE => Swizzle::One,
        vk::ComponentSwizzle::R => Swizzle::R,
        vk::ComponentSwizzle::G => Swizzle::G,
        vk::ComponentSwizzle::B => Swizzle::B,
        vk::ComponentSwizzle::A => Swizzle::A,
        _ => Swizzle::IDENTITY[index],
    })
}

unsafe fn border(info: &vk::SamplerCreateInfo) -> Border {
    let custom = find::<vk::SamplerCustomBorderColorCreateInfoEXT>(info.p_next).copied().unwrap_or_default();
    match info.border_color {
        vk::BorderColor::FLOAT_OPAQUE_BLACK => Border::Float([0.0, 0.0, 0.0, 1.0]),
        vk::BorderColor::FLOAT_OPAQUE_WHITE => Border::Float([1.0; 4]),
        vk::BorderColor::FLOAT_CUSTOM_EXT => Border::Float(custom.custom_border_color.float32),
        vk::BorderColor::INT_OPAQUE_BLACK => Border::Integer([0, 0, 0, 1]),
        vk::BorderColor::INT_OPAQUE_WHITE => Border::Integer([1; 4]),
        vk::BorderColor::INT_CUSTOM_EXT => Border::Integer(custom.custom_border_color.uint32),
        _ => Border::Integer([0; 4]),
    }
}

unsafe fn sampler_info(info: &vk::SamplerCreateInfo) -> SamplerInfo {
    let reduction = find::<vk::SamplerReductionModeCreateInfo>(info.p_next).copied().unwrap_or_default();
    SamplerInfo {
        mag_filter: info.mag_filter,
        min_filter: info.min_filter,
        mipmap_mode: info.mipmap_mode,
        address_modes: [info.address_mode_u, info.address_mode_v, info.address_mode_w],
        border: border(info),
        lod_bias: info.mip_lod_bias,
        min_lod: info.min_lod,
        max_lod: info.max_lod,
        max_anisotropy: if info.anisotropy_enable == vk::FALSE { 1.0 } else { info.max_anisotropy },
        compare: (info.compare_enable != vk::FALSE).then_some(info.compare_op),
        reduction: reduction.reduction_mode,
        unnormalized: info.unnormalized_coordinates != vk::FALSE,
    }
}

entry_points!(
    unsafe fn vkCreateImageView(
        _device: vk::Device,
        info: &vk::ImageViewCreateInfo,
        _host: Allocator,
        out: &mut vk::ImageView,
    ) -> Result {
        vk::ImageView::create(out, ImageView::new(info)?)
    }

    unsafe fn vkDestroyImageView(_device: vk::Device, view: vk::ImageView, _host: Allocator) {
        view.destroy();
    }

    unsafe fn vkCreateBufferView(
        _device: vk::Device,
        info: &vk::BufferViewCreateInfo,
        _host: Allocator,
        out: &mut vk::BufferView,
    ) -> Result {
        vk::BufferView::create(out, TexelView::new(&info.buffer.get().range(info.offset, info.range)?, info.format)?)
    }

    unsafe fn vkDestroyBufferView(_device: vk::Device, view: vk::BufferView, _host: Allocator) {
        view.destroy();
    }

    unsafe fn vkCreateSampler(
        _device: vk::Device,
        info: &vk::SamplerCreateInfo,
        _host: Allocator,
        out: &mut vk::Sampler,
    ) -> Result {
        vk::Sampler::create(out, Sampler::new(&sampler_info(info))?)
    }

    unsafe fn vkDestroySampler(_device: vk::Device, sampler: vk::Sampler, _host: Allocator) {
        sampler.destroy();
    }

    /// Vulkan 1.1 has this command even where `samplerYcbcrConversion` is false and no call is valid.
    #[vulkan(1.1)]
    unsafe fn vkCreateSamplerYcbcrConversion(
        _device: vk::Device,
        _info: *const c_void,
        _host: Allocator,
        _out: *mut vk::SamplerYcbcrConversion,
    ) -> vk::Result {
        vk::Result::ERROR_FEATURE_NOT_PRESENT
    }

    #[vulkan(1.1)]
    unsafe fn vkDestroySamplerYcbcrConversion(
        _device: vk::Device,
        _null: vk::SamplerYcbcrConversion,
        _host: Allocator,
    ) {
    }
);
