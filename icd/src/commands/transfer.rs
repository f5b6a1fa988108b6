//! Copies, blits, resolves and clears outside render passes.
//!
//! The two forms of each region structure name their members alike, so one macro reads both.

use std::array::from_fn;

use ash::vk;
use quadrille::{BufferLayout, Region, Transfer};

use super::record;
use crate::boundary::{Object, Result, array, entry_points};
use crate::image::span;

/// Each mip level of `range`, whole.
pub fn levels<'a>(image: &'a quadrille::Image, range: &vk::ImageSubresourceRange) -> impl Iterator<Item = Region<'a>> {
    let layers = span(range.base_array_layer, range.layer_count, image.info().layers);
    span(range.base_mip_level, range.level_count, image.info().levels).map(move |level| Region {
        aspects: range.aspect_mask,
        layers: layers.clone(),
        ..image.level(level)
    })
}

fn coordinates(offset: vk::Offset3D) -> [u32; 3] {
    [offset.x, offset.y, offset.z].map(i32::cast_unsigned)
}

unsafe fn region<'a>(
    image: vk::Image,
    part: vk::ImageSubresourceLayers,
    offset: vk::Offset3D,
    extent: vk::Extent3D,
) -> Result<Region<'a>> {
    let image = image.get().bound()?;
    Ok(Region {
        image,
        aspects: part.aspect_mask,
        level: part.mip_level,
        layers: span(part.base_array_layer, part.layer_count, image.info().layers),
        origin: coordinates(offset),
        extent: [extent.width, extent.height, extent.depth],
    })
}

/// The region between two corners, and on which axes they are reversed.
unsafe fn between<'a>(
    image: vk::Image,
    part: vk::ImageSubresourceLayers,
    corners: [vk::Offset3D; 2],
) -> Result<(Region<'a>, [bool; 3])> {
    let [start, end] = corners.map(coordinates);
    let origin = from_fn(|axis| start[axis].min(end[axis]));
    let extent = from_fn(|axis| start[axis].abs_diff(end[axis]));
    let region = Region { origin, extent, ..region(image, part, Default::default(), Default::default())? };
    Ok((region, from_fn(|axis| start[axis] > end[axis])))
}

/// Records the transfer that `make` gives for each of `regions`.
unsafe fn each<T>(buffer: vk::CommandBuffer, regions: &[T], make: impl Fn(&T) -> Result<Transfer>) {
    record(buffer, |buffer| regions.iter().try_for_each(|it| make(it).map(|transfer| buffer.list.transfer(transfer))));
}

/// Records the transfer that `make` gives for each level of `ranges`.
unsafe fn clear(
    buffer: vk::CommandBuffer,
    image: vk::Image,
    ranges: &[vk::ImageSubresourceRange],
    make: impl Fn(&Region) -> quadrille::Result<Transfer>,
) {
    record(buffer, |buffer| {
        let image = image.get().bound()?;
        let mut regions = ranges.iter().flat_map(|range| levels(image, range));
        Ok(regions.try_for_each(|level| make(&level).map(|transfer| buffer.list.transfer(transfer)))?)
    });
}

macro_rules! copy_buffer {
    ($buffer:expr, $source:expr, $target:expr, $regions:expr) => {
        record($buffer, |buffer| {
            for it in $regions {
                let source = $source.get().range(it.src_offset, it.size)?;
                buffer.list.copy_buffer(source, $target.get().range(it.dst_offset, it.size)?);
            }
            Ok(())
        })
    };
}

/// A closure for [`each`] that calls `$make` with a buffer, its layout and a region of an image.
macro_rules! buffer_and_image {
    ($buffer:expr, $image:expr, $make:expr) => {
        |it| {
            let layout = BufferLayout { row_length: it.buffer_row_length, image_height: it.buffer_image_height };
            let texels = region($image, it.image_subresource, it.image_offset, it.image_extent)?;
            Ok($make(&$buffer.get().tail(it.buffer_offset)?, layout, &texels)?)
        }
    };
}

fn download(buffer: &quadrille::Buffer, layout: BufferLayout, texels: &Region) -> quadrille::Result<Transfer> {
    Transfer::download(texels, buffer, layout)
}

/// A closure for [`each`] that calls `$make` with two regions of one extent.
macro_rules! two_images {
    ($source:expr, $target:expr, $make:expr) => {
        |it| {
            let source = region($source, it.src_subresource, it.src_offset, it.extent)?;
            Ok($make(&source, &region($target, it.dst_subresource, it.dst_offset, it.extent)?)?)
        }
    };
}

/// A closure for [`each`] that makes a blit.
macro_rules! blit {
    ($source:expr, $target:expr, $filter:expr) => {
        |it| {
            let (source, source_reversed) = between($source, it.src_subresource, it.src_offsets)?;
            let (target, target_reversed) = between($target, it.dst_subresource, it.dst_offsets)?;
            Ok(Transfer::blit(
                &source,
                &target,
                from_fn(|axis| source_reversed[axis] != target_reversed[axis]),
                $filter,
            )?)
        }
    };
}

entry_points!(
    unsafe fn vkCmdCopyBuffer(
        buffer: vk::CommandBuffer,
        source: vk::Buffer,
        target: vk::Buffer,
        count: u32,
        regions: *const vk::BufferCopy,
    ) {
        copy_buffer!(buffer, source, target, array(regions, count));
    }

    #[vulkan(1.3, KHR_copy_commands2)]
    unsafe fn vkCmdCopyBuffer2(buffer: vk::CommandBuffer, info: &vk::CopyBufferInfo2) {
        copy_buffer!(buffer, info.src_buffer, info.dst_buffer, array(info.p_regions, info.region_count));
    }

    unsafe fn vkCmdFillBuffer(buffer: vk::CommandBuffer, target: vk::Buffer, offset: u64, size: u64, word: u32) {
        record(buffer, |buffer| target.get().range(offset, size).map(|bytes| buffer.list.fill_buffer(bytes, word)));
    }

    unsafe fn vkCmdUpdateBuffer(
        buffer: vk::CommandBuffer,
        target: vk::Buffer,
        offset: u64,
        size: u64,
        data: *const u8,
    ) {
        let data = array(data, size as u32);
        record(buffer, |buffer| target.get().tail(offset).map(|bytes| buffer.list.write_buffer(bytes, data)));
    }

    unsafe fn vkCmdCopyBufferToImage(
        buffer: vk::CommandBuffer,
        source: vk::Buffer,
        target: vk::Image,
        _layout: vk::ImageLayout,
        count: u32,
        regions: *const vk::BufferImageCopy,
    ) {
        each(buffer, array(regions, count), buffer_and_image!(source, target, Transfer::upload));
    }

    #[vulkan(1.3, KHR_copy_commands2)]
    unsafe fn vkCmdCopyBufferToImage2(buffer: vk::CommandBuffer, info: &vk::CopyBufferToImageInfo2) {
        let regions = array(info.p_regions, info.region_count);
        each(buffer, regions, buffer_and_image!(info.src_buffer, info.dst_image, Transfer::upload));
    }

    unsafe fn vkCmdCopyImageToBuffer(
        buffer: vk::CommandBuffer,
        source: vk::Image,
        _layout: vk::ImageLayout,
        target: vk::Buffer,
        count: u32,
        regions: *const vk::BufferImageCopy,
    ) {
        each(buffer, array(regions, count), buffer_and_image!(target, source, download));
    }

    #[vulkan(1.3, KHR_copy_commands2)]
    unsafe fn vkCmdCopyImageToBuffer2(buffer: vk::CommandBuffer, info: &vk::CopyImageToBufferInfo2) {
        let regions = array(info.p_regions, info.region_count);
        each(buffer, regions, buffer_and_image!(info.dst_buffer, info.src_image, download));
    }

    unsafe fn vkCmdCopyImage(
        buffer: vk::CommandBuffer,
        source: vk::Image,
        _source_layout: vk::ImageLayout,
        target: vk::Image,
        _target_layout: vk::ImageLayout,
        count: u32,
        regions: *const vk::ImageCopy,
    ) {
        each(buffer, array(regions, count), two_images!(source, target, Transfer::copy));
    }

    #[vulkan(1.3, KHR_copy_commands2)]
    unsafe fn vkCmdCopyImage2(buffer: vk::CommandBuffer, info: &vk::CopyImageInfo2) {
        let regions = array(info.p_regions, info.region_count);
        each(buffer, regions, two_images!(info.src_image, info.dst_image, Transfer::copy));
    }

    unsafe fn vkCmdResolveImage(
        buffer: vk::CommandBuffer,
        source: vk::Image,
        _source_layout: vk::ImageLayout,
        target: vk::Image,
        _target_layout: vk::ImageLayout,
        count: u32,
        regions: *const vk::ImageResolve,
    ) {
        each(buffer, array(regions, count), two_images!(source, target, Transfer::resolve));
    }

    #[vulkan(1.3, KHR_copy_commands2)]
    unsafe fn vkCmdResolveImage2(buffer: vk::CommandBuffer, info: &vk::ResolveImageInfo2) {
        let regions = array(info.p_regions, info.region_count);
        each(buffer, regions, two_images!(info.src_image, info.dst_image, Transfer::resolve));
    }

    unsafe fn vkCmdBlitImage(
        buffer: vk::CommandBuffer,
        source: vk::Image,
        _source_layout: vk::ImageLayout,
        target: vk::Image,
        _target_layout: vk::ImageLayout,
        count: u32,
        regions: *const vk::ImageBlit,
        filter: vk::Filter,
    ) {
        each(buffer, array(regions, count), blit!(source, target, filter));
    }

    #[vulkan(1.3, KHR_copy_commands2)]
    unsafe fn vkCmdBlitImage2(buffer: vk::CommandBuffer, info: &vk::BlitImageInfo2) {
        each(buffer, array(info.p_regions, info.region_count), blit!(info.src_image, info.dst_image, info.filter));
    }

    unsafe fn vkCmdClearColorImage(
        buffer: vk::CommandBuffer,
        image: vk::Image,
        _layout: vk::ImageLayout,
        color: &vk::ClearColorValue,
        count: u32,
        ranges: *const vk::ImageSubresourceRange,
    ) {
        clear(buffer, image, array(ranges, count), |level| Transfer::clear_color(level, color.uint32));
    }

    unsafe fn vkCmdClearDepthStencilImage(
        buffer: vk::CommandBuffer,
        image: vk::Image,
        _layout: vk::ImageLayout,
        value: &vk::ClearDepthStencilValue,
        count: u32,
        ranges: *const vk::ImageSubresourceRange,
    ) {
        clear(buffer, image, array(ranges, count), |level| {
            Transfer::clear_depth_stencil(level, value.depth, value.stencil)
        });
    }
);
