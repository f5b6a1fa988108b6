//! Pipeline caches. They hold nothing: compiling is quick, and machine code is never read from outside the process.

use std::ffi::c_void;

use ash::vk;

use crate::boundary::{Allocator, Object, Result, entry_points, objects};
use crate::physical::properties::{DEVICE_ID, UUID, VENDOR_ID};

objects!(vk::PipelineCache => ());

/// The data of every cache: a `VkPipelineCacheHeaderVersionOne`, whose words are little-endian.
fn header() -> Vec<u8> {
    let size = size_of::<vk::PipelineCacheHeaderVersionOne>() as u32;
    let words = [size, vk::PipelineCacheHeaderVersion::ONE.as_raw() as u32, VENDOR_ID, DEVICE_ID];
    words.into_iter().flat_map(u32::to_le_bytes).chain(UUID).collect()
}

entry_points!(
    unsafe fn vkCreatePipelineCache(
        _device: vk::Device,
        _info: &vk::PipelineCacheCreateInfo,
        _host: Allocator,
        out: &mut vk::PipelineCache,
    ) -> Result {
        vk::PipelineCache::create(out, ())
    }

    unsafe fn vkDestroyPipelineCache(_device: vk::Device, cache: vk::PipelineCache, _host: Allocator) {
        cache.destroy();
    }

    unsafe fn vkGetPipelineCacheData(
        _device: vk::Device,
        _cache: vk::PipelineCache,
        size: &mut usize,
        out: *mut c_void,
    ) -> vk::Result {
        let header = header();
        if !out.is_null() {
            if *size < header.len() {
                *size = 0;
                return vk::Result::INCOMPLETE;
            }
            out.cast::<u8>().copy_from(header.as_ptr(), header.len());
        }
        *size = header.len();
        vk::Result::SUCCESS
    }

    unsafe fn vkMergePipelineCaches(
        _device: vk::Device,
        _target: vk::PipelineCache,
        _count: u32,
        _sources: *const vk::PipelineCache,
    ) -> vk::Result {
        vk::Result::SUCCESS
    }
);
