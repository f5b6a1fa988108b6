//! Descriptor pools. They never run out while the heap lasts, which the specification allows.

use std::ffi::c_void;

use ash::vk;

use super::DescriptorSet;
use crate::boundary::{Allocator, Object, Result, array, entry_points, find, objects, out_array};
use crate::pool::Pool;

objects!(vk::DescriptorPool => Pool<vk::DescriptorSet>);

entry_points!(
    unsafe fn vkCreateDescriptorPool(
        _device: vk::Device,
        _info: *const c_void,
        _host: Allocator,
        out: &mut vk::DescriptorPool,
    ) -> Result {
        vk::DescriptorPool::create(out, Pool::default())
    }

    unsafe fn vkDestroyDescriptorPool(_device: vk::Device, pool: vk::DescriptorPool, _host: Allocator) {
        pool.destroy();
    }

    unsafe fn vkResetDescriptorPool(_device: vk::Device, pool: vk::DescriptorPool, _flags: u32) -> vk::Result {
        pool.get_mut().free_all();
        vk::Result::SUCCESS
    }

    unsafe fn vkAllocateDescriptorSets(
        device: vk::Device,
        info: &vk::DescriptorSetAllocateInfo,
        out: *mut vk::DescriptorSet,
    ) -> Result {
        let layouts = array(info.p_set_layouts, info.descriptor_set_count);
        let variable =
            find::<vk::DescriptorSetVariableDescriptorCountAllocateInfo>(info.p_next).copied().unwrap_or_default();
        let counts = array(variable.p_descriptor_counts, variable.descriptor_set_count);
        info.descriptor_pool.get_mut().allocate(out_array(out, info.descriptor_set_count), |index| {
            DescriptorSet::new(&device.get().library, layouts[index].get(), counts.get(index).copied().unwrap_or(0))
        })
    }

    unsafe fn vkFreeDescriptorSets(
        _device: vk::Device,
        pool: vk::DescriptorPool,
        count: u32,
        sets: *const vk::DescriptorSet,
    ) -> vk::Result {
        pool.get_mut().free(array(sets, count));
        vk::Result::SUCCESS
    }
);
