//! Device memory and buffers. All memory is host memory: always mapped, always coherent.

use std::ffi::c_void;
use std::sync::OnceLock;

use ash::vk;
use quadrille::{Error, Memory};

use crate::boundary::{Allocator, Failure, Object, Result, array, entry_points, fill, objects};
use crate::physical::limits::{ALLOCATION_SIZE, MEMORY_ALIGNMENT};

/// A `VkBuffer`.
pub struct Buffer {
    size: u64,
    bound: OnceLock<quadrille::Buffer>,
}
objects!(vk::DeviceMemory => Memory, vk::Buffer => Buffer);

impl Buffer {
    /// The bytes that the buffer is bound to.
    pub fn bound(&self) -> Result<&quadrille::Buffer> {
        self.bound.get().ok_or_else(|| Error::Invalid("a buffer is used before it is bound to memory".into()).into())
    }

    /// `size` bytes from `offset` on, or as many as there are: `VK_WHOLE_SIZE` needs no case of its own.
    pub fn range(&self, offset: u64, size: u64) -> Result<quadrille::Buffer> {
        Ok(self.bound()?.slice(offset..offset.saturating_add(size).min(self.size))?)
    }

    /// The bytes from `offset` on.
    pub fn tail(&self, offset: u64) -> Result<quadrille::Buffer> {
        self.range(offset, vk::WHOLE_SIZE)
    }
}

/// What a buffer or image of `size` bytes needs.
pub fn requirements(size: u64) -> vk::MemoryRequirements {
    vk::MemoryRequirements { size, alignment: MEMORY_ALIGNMENT, memory_type_bits: 1 }
}

/// Answers the newer queries for what a buffer or image of `size` bytes needs.
pub unsafe fn report_requirements(size: u64, out: &mut vk::MemoryRequirements2) {
    out.memory_requirements = requirements(size);
    fill(out.p_next, vk::MemoryDedicatedRequirements::default());
}

fn check_size(size: u64) -> Result {
    let too_large = || format!("{size} bytes are more than the limit of {ALLOCATION_SIZE}");
    if size <= ALLOCATION_SIZE {
        Ok(())
    } else {
        Err(Failure::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, too_large()))
    }
}

entry_points!(
    unsafe fn vkAllocateMemory(
        device: vk::Device,
        info: &vk::MemoryAllocateInfo,
        _host: Allocator,
        out: &mut vk::DeviceMemory,
    ) -> Result {
        check_size(info.allocation_size)?;
        vk::DeviceMemory::create(out, Memory::new(&device.get().library, info.allocation_size)?)
    }

    /// Stale descriptors and old command buffers may refer to the memory for long, so its pages go back at once.
    unsafe fn vkFreeMemory(_device: vk::Device, memory: vk::DeviceMemory, _host: Allocator) {
        if let Some(memory) = memory.try_get() {
            memory.discard();
        }
        memory.destroy();
    }

    unsafe fn vkMapMemory(
        _device: vk::Device,
        memory: vk::DeviceMemory,
        offset: u64,
        _size: u64,
        _flags: vk::MemoryMapFlags,
        out: &mut *mut c_void,
    ) -> Result {
        *out = memory.get().buffer(offset..)?.as_ptr().cast();
        Ok(())
    }

    unsafe fn vkUnmapMemory(_device: vk::Device, _memory: vk::DeviceMemory) {}

    unsafe fn vkFlushMappedMemoryRanges(_device: vk::Device, _count: u32, _ranges: *const c_void) -> vk::Result {
        vk::Result::SUCCESS
    }

    unsafe fn vkInvalidateMappedMemoryRanges(_device: vk::Device, _count: u32, _ranges: *const c_void) -> vk::Result {
        vk::Result::SUCCESS
    }

    unsafe fn vkGetDeviceMemoryCommitment(_device: vk::Device, memory: vk::DeviceMemory, out: &mut u64) {
        *out = memory.get().size();
    }

    unsafe fn vkCreateBuffer(
        _device: vk::Device,
        info: &vk::BufferCreateInfo,
        _host: Allocator,
        out: &mut vk::Buffer,
    ) -> Result {
        check_size(info.size)?;
        vk::Buffer::create(out, Buffer { size: info.size, bound: OnceLock::new() })
    }

    unsafe fn vkDestroyBuffer(_device: vk::Device, buffer: vk::Buffer, _host: Allocator) {
        buffer.destroy();
    }

    unsafe fn vkGetBufferMemoryRequirements(_device: vk::Device, buffer: vk::Buffer, out: &mut vk::MemoryRequirements) {
        *out = requirements(buffer.get().size);
    }

    #[vulkan(1.1, KHR_get_memory_requirements2)]
    unsafe fn vkGetBufferMemoryRequirements2(
        _device: vk::Device,
        info: &vk::BufferMemoryRequirementsInfo2,
        out: &mut vk::MemoryRequirements2,
    ) {
        report_requirements(info.buffer.get().size, out);
    }

    #[vulkan(1.3, KHR_maintenance4)]
    unsafe fn vkGetDeviceBufferMemoryRequirements(
        _device: vk::Device,
        info: &vk::DeviceBufferMemoryRequirements,
        out: &mut vk::MemoryRequirements2,
    ) {
        report_requirements((*info.p_create_info).size, out);
    }

    unsafe fn vkBindBufferMemory(_device: vk::Device, buffer: vk::Buffer, memory: vk::DeviceMemory, at: u64) -> Result {
        let Buffer { size, bound } = buffer.get();
        let bytes = memory.get().buffer(at..at.saturating_add(*size))?;
        bound.set(bytes).map_err(|_| Error::Invalid("the buffer is already bound to memory".into()).into())
    }

    #[vulkan(1.1, KHR_bind_memory2)]
    unsafe fn vkBindBufferMemory2(device: vk::Device, count: u32, infos: *const vk::BindBufferMemoryInfo) -> Result {
        let bind =
            |info: &vk::BindBufferMemoryInfo| vkBindBufferMemory(device, info.buffer, info.memory, info.memory_offset);
        array(infos, count).iter().try_for_each(bind)
    }

    #[vulkan(1.2, KHR_buffer_device_address)]
    unsafe fn vkGetBufferDeviceAddress(_device: vk::Device, info: &vk::BufferDeviceAddressInfo) -> u64 {
        info.buffer.get().bound.get().map_or(0, |bytes| bytes.as_ptr() as u64)
    }

    /// Addresses cannot be captured and replayed.
    #[vulkan(1.2, KHR_buffer_device_address)]
    unsafe fn vkGetBufferOpaqueCaptureAddress(_device: vk::Device, _info: *const c_void) -> u64 {
        0
    }

    #[vulkan(1.2, KHR_buffer_device_address)]
    unsafe fn vkGetDeviceMemoryOpaqueCaptureAddress(_device: vk::Device, _info: *const c_void) -> u64 {
        0
    }
);
