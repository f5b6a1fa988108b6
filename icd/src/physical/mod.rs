//! The physical device: what the driver can do, stated as data.

pub mod extensions;
pub mod features;
pub mod formats;
pub mod limits;
pub mod properties;

use std::ffi::c_char;

use ash::vk;

use crate::boundary::{Allocator, Object, Result, entry_points, enumerate, enumerate_with, objects};
use crate::device::Device;

/// The version of Vulkan that the driver implements.
pub const API_VERSION: u32 = vk::make_api_version(0, 1, 3, vk::HEADER_VERSION);

/// A `VkPhysicalDevice`, with what its instance was created with.
pub struct PhysicalDevice {
    /// The version that the application asked for.
    pub version: u32,
    /// The instance extensions.
    pub extensions: Vec<&'static str>,
}
objects!(vk::PhysicalDevice => PhysicalDevice);

/// The one queue family, which has one queue.
fn queue_family() -> vk::QueueFamilyProperties {
    vk::QueueFamilyProperties {
        queue_flags: vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER,
        queue_count: 1,
        timestamp_valid_bits: u64::BITS,
        min_image_transfer_granularity: vk::Extent3D { width: 1, height: 1, depth: 1 },
    }
}

/// The size of the one heap: the machine's memory.
fn heap_size() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    let [pages, page_size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    pages.max(0) as u64 * page_size.max(0) as u64
}

fn memory_properties() -> vk::PhysicalDeviceMemoryProperties {
    use vk::MemoryPropertyFlags as Is;
    let property_flags = Is::DEVICE_LOCAL | Is::HOST_VISIBLE | Is::HOST_COHERENT | Is::HOST_CACHED;
    vk::PhysicalDeviceMemoryProperties::default()
        .memory_types(&[vk::MemoryType { property_flags, heap_index: 0 }])
        .memory_heaps(&[vk::MemoryHeap { size: heap_size(), flags: vk::MemoryHeapFlags::DEVICE_LOCAL }])
}

entry_points!(
    unsafe fn vkCreateDevice(
        physical: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo,
        _host: Allocator,
        out: &mut vk::Device,
    ) -> Result {
        vk::Device::create(out, Device::new(physical.get(), info)?)
    }

    unsafe fn vkEnumerateDeviceExtensionProperties(
        _physical: vk::PhysicalDevice,
        layer: *const c_char,
        count: &mut u32,
        out: *mut vk::ExtensionProperties,
    ) -> vk::Result {
        extensions::list(extensions::DEVICE, layer, count, out)
    }

    unsafe fn vkEnumerateDeviceLayerProperties(
        _physical: vk::PhysicalDevice,
        count: &mut u32,
        out: *mut vk::LayerProperties,
    ) -> vk::Result {
        enumerate(&[], count, out)
    }

    unsafe fn vkGetPhysicalDeviceFeatures(_physical: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures) {
        *out = features::core();
    }

    #[vulkan(1.1, KHR_get_physical_device_properties2)]
    unsafe fn vkGetPhysicalDeviceFeatures2(_physical: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures2) {
        features::report(out.cast());
    }

    unsafe fn vkGetPhysicalDeviceProperties(_physical: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceProperties) {
        *out = properties::core();
    }

    #[vulkan(1.1, KHR_get_physical_device_properties2)]
    unsafe fn vkGetPhysicalDeviceProperties2(_physical: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceProperties2) {
        out.properties = properties::core();
        properties::report(out.p_next);
    }

    unsafe fn vkGetPhysicalDeviceQueueFamilyProperties(
        _physical: vk::PhysicalDevice,
        count: &mut u32,
        out: *mut vk::QueueFamilyProperties,
    ) {
        let _ = enumerate(&[queue_family()], count, out);
    }

    #[vulkan(1.1, KHR_get_physical_device_properties2)]
    unsafe fn vkGetPhysicalDeviceQueueFamilyProperties2(
        _physical: vk::PhysicalDevice,
        count: &mut u32,
        out: *mut vk::QueueFamilyProperties2,
    ) {
        let _ = enumerate_with(&[queue_family()], count, out, |&family, out| out.queue_family_properties = family);
    }

    unsafe fn vkGetPhysicalDeviceMemoryProperties(
        _physical: vk::PhysicalDevice,
        out: &mut vk::PhysicalDeviceMemoryProperties,
    ) {
        *out = memory_properties();
    }

    #[vulkan(1.1, KHR_get_physical_device_properties2)]
    unsafe fn vkGetPhysicalDeviceMemoryProperties2(
        _physical: vk::PhysicalDevice,
        out: &mut vk::PhysicalDeviceMemoryProperties2,
    ) {
        out.memory_properties = memory_properties();
    }

    /// No handle type can be imported or exported, though each is compatible with itself.
    #[vulkan(1.1, KHR_external_memory_capabilities)]
    unsafe fn vkGetPhysicalDeviceExternalBufferProperties(
        _physical: vk::PhysicalDevice,
        info: &vk::PhysicalDeviceExternalBufferInfo,
        out: &mut vk::ExternalBufferProperties,
    ) {
        out.external_memory_properties =
            vk::ExternalMemoryProperties::default().compatible_handle_types(info.handle_type);
    }

    #[vulkan(1.1, KHR_external_fence_capabilities)]
    unsafe fn vkGetPhysicalDeviceExternalFenceProperties(
        _physical: vk::PhysicalDevice,
        _info: &vk::PhysicalDeviceExternalFenceInfo,
        out: &mut vk::ExternalFenceProperties,
    ) {
        *out = vk::ExternalFenceProperties { p_next: out.p_next, ..Default::default() };
    }

    #[vulkan(1.1, KHR_external_semaphore_capabilities)]
    unsafe fn vkGetPhysicalDeviceExternalSemaphoreProperties(
        _physical: vk::PhysicalDevice,
        _info: &vk::PhysicalDeviceExternalSemaphoreInfo,
        out: &mut vk::ExternalSemaphoreProperties,
    ) {
        *out = vk::ExternalSemaphoreProperties { p_next: out.p_next, ..Default::default() };
    }

    #[vulkan(1.3, EXT_tooling_info)]
    unsafe fn vkGetPhysicalDeviceToolProperties(
        _physical: vk::PhysicalDevice,
        count: &mut u32,
        out: *mut vk::PhysicalDeviceToolProperties,
    ) -> vk::Result {
        enumerate(&[], count, out)
    }
);
