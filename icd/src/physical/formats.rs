//! What each format supports, from the library's format table.

use std::ffi::c_void;

use ash::vk::{self, FormatFeatureFlags2 as Features, ImageUsageFlags as Usage};
use quadrille::{Format, ImageInfo, limits};

use crate::boundary::{Result, entry_points, fill, find};

/// For each usage, the features of which a format must have one.
const NEEDS: [(Usage, &[Features]); 7] = [
    (Usage::TRANSFER_SRC, &[Features::TRANSFER_SRC]),
    (Usage::TRANSFER_DST, &[Features::TRANSFER_DST]),
    (Usage::SAMPLED, &[Features::SAMPLED_IMAGE]),
    (Usage::STORAGE, &[Features::STORAGE_IMAGE]),
    (Usage::COLOR_ATTACHMENT, &[Features::COLOR_ATTACHMENT]),
    (Usage::DEPTH_STENCIL_ATTACHMENT, &[Features::DEPTH_STENCIL_ATTACHMENT]),
    (Usage::INPUT_ATTACHMENT, &[Features::COLOR_ATTACHMENT, Features::DEPTH_STENCIL_ATTACHMENT]),
];

fn features(format: vk::Format) -> vk::FormatProperties3<'static> {
    Format::get(format).map_or_else(Default::default, |format| {
        vk::FormatProperties3::default()
            .linear_tiling_features(format.image_features(vk::ImageTiling::LINEAR))
            .optimal_tiling_features(format.image_features(vk::ImageTiling::OPTIMAL))
            .buffer_features(format.buffer_features())
    })
}

/// The features that have a bit in the first form of the flags, which ends at bit 30.
fn first_form(features: Features) -> vk::FormatFeatureFlags {
    vk::FormatFeatureFlags::from_raw(features.as_raw() as u32 & i32::MAX as u32)
}

/// Whether views of an image made with `flags` in the format `own` can have the format `other`.
fn can_view(own: &Format, flags: vk::ImageCreateFlags, other: &Format) -> bool {
    let as_blocks = flags.contains(vk::ImageCreateFlags::BLOCK_TEXEL_VIEW_COMPATIBLE) && other.codec().is_none();
    let both_colors = (own.aspects() | other.aspects()) == vk::ImageAspectFlags::COLOR;
    let same_class = (own.codec(), own.block) == (other.codec(), other.block);
    own == other || both_colors && own.bytes == other.bytes && (same_class || as_blocks)
}

/// The limits of an image, or `None` if there can be none of this kind.
unsafe fn image_limits(info: &vk::PhysicalDeviceImageFormatInfo2) -> Option<vk::ImageFormatProperties> {
    use vk::ImageCreateFlags as Flags;
    let format = Format::get(info.format)?;
    let (extent, layers) = ImageInfo::limits(info.ty)?;
    let own_features = format.image_features(info.tiling);
    let lacking = Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY | Flags::SPARSE_ALIASED | Flags::PROTECTED;
    let external = find::<vk::PhysicalDeviceExternalImageFormatInfo>(info.p_next).map(|external| external.handle_type);
    if own_features.is_empty() || info.flags.intersects(lacking) || external.is_some_and(|kind| !kind.is_empty()) {
        return None;
    }

    let mut features = own_features;
    if info.flags.contains(Flags::EXTENDED_USAGE) {
        let views = Format::all().iter().filter(|other| can_view(format, info.flags, other));
        views.for_each(|other| features |= other.image_features(info.tiling));
    }
    let stencil = find::<vk::ImageStencilUsageCreateInfo>(info.p_next);
    let usage = info.usage | stencil.map_or(Usage::empty(), |stencil| stencil.stencil_usage);
    let is_met =
        |&(used, any): &(Usage, &[Features])| !usage.contains(used) || any.iter().any(|&f| features.contains(f));

    let may_multisample = info.ty == vk::ImageType::TYPE_2D
        && info.tiling == vk::ImageTiling::OPTIMAL
        && !info.flags.contains(Flags::CUBE_COMPATIBLE);
    NEEDS.iter().all(is_met).then(|| vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width: extent[0], height: extent[1], depth: extent[2] },
        max_mip_levels: extent[0].ilog2() + 1,
        max_array_layers: layers,
        sample_counts: if may_multisample { format.sample_counts() } else { vk::SampleCountFlags::TYPE_1 },
        max_resource_size: limits::IMAGE_BYTES,
    })
}

unsafe fn report_limits(info: &vk::PhysicalDeviceImageFormatInfo2, out: &mut vk::ImageFormatProperties) -> Result {
    let found = image_limits(info);
    *out = found.unwrap_or_default();
    found.map(drop).ok_or(vk::Result::ERROR_FORMAT_NOT_SUPPORTED.into())
}

entry_points!(
    unsafe fn vkGetPhysicalDeviceFormatProperties(
        _physical: vk::PhysicalDevice,
        format: vk::Format,
        out: &mut vk::FormatProperties,
    ) {
        let all = features(format);
        out.linear_tiling_features = first_form(all.linear_tiling_features);
        out.optimal_tiling_features = first_form(all.optimal_tiling_features);
        out.buffer_features = first_form(all.buffer_features);
    }

    #[vulkan(1.1, KHR_get_physical_device_properties2)]
    unsafe fn vkGetPhysicalDeviceFormatProperties2(
        physical: vk::PhysicalDevice,
        format: vk::Format,
        out: &mut vk::FormatProperties2,
    ) {
        vkGetPhysicalDeviceFormatProperties(physical, format, &mut out.format_properties);
        fill(out.p_next, features(format));
    }

    unsafe fn vkGetPhysicalDeviceImageFormatProperties(
        _physical: vk::PhysicalDevice,
        format: vk::Format,
        ty: vk::ImageType,
        tiling: vk::ImageTiling,
        usage: Usage,
        flags: vk::ImageCreateFlags,
        out: &mut vk::ImageFormatProperties,
    ) -> Result {
        report_limits(
            &vk::PhysicalDeviceImageFormatInfo2 { format, ty, tiling, usage, flags, ..Default::default() },
            out,
        )
    }

    #[vulkan(1.1, KHR_get_physical_device_properties2)]
    unsafe fn vkGetPhysicalDeviceImageFormatProperties2(
        _physical: vk::PhysicalDevice,
        info: &vk::PhysicalDeviceImageFormatInfo2,
        out: &mut vk::ImageFormatProperties2,
    ) -> Result {
        fill(out.p_next, vk::ExternalImageFormatProperties::default());
        fill(
            out.p_next,
            vk::SamplerYcbcrConversionImageFormatProperties::default().combined_image_sampler_descriptor_count(1),
        );
        report_limits(info, &mut out.image_format_properties)
    }

    /// No image can be sparse.
    unsafe fn vkGetPhysicalDeviceSparseImageFormatProperties(
        _physical: vk::PhysicalDevice,
        _format: vk::Format,
        _ty: vk::ImageType,
        _samples: vk::SampleCountFlags,
        _usage: Usage,
        _tiling: vk::ImageTiling,
        count: &mut u32,
        _out: *mut c_void,
    ) {
        *count = 0;
    }

    #[vulkan(1.1, KHR_get_physical_device_properties2)]
    unsafe fn vkGetPhysicalDeviceSparseImageFormatProperties2(
        _physical: vk::PhysicalDevice,
        _info: *const c_void,
        count: &mut u32,
        _out: *mut c_void,
    ) {
        *count = 0;
    }
);
