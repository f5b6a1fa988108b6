//! Logical devices. Each owns a device of the library and one queue.

use std::ffi::c_char;
use std::sync::Arc;

use ash::vk;

use crate::boundary::{Allocator, Failure, Object, Result, entry_points, find, objects, text};
use crate::dispatch::{self, Enabled};
use crate::physical::{PhysicalDevice, extensions, features};
use crate::sync::Queue;

/// A `VkDevice`.
pub struct Device {
    /// What does the work.
    pub library: quadrille::Device,
    /// The queue, which also wakes those who wait for fences and semaphores.
    pub queue: Arc<Queue>,
    queue_handle: vk::Queue,
    enabled: Enabled,
}
objects!(vk::Device => Device, vk::Queue => Arc<Queue>);

impl Device {
    /// Checks what `info` asks for, and starts a device.
    pub unsafe fn new(physical: &PhysicalDevice, info: &vk::DeviceCreateInfo) -> Result<Self> {
        let mut extensions =
            extensions::select(extensions::DEVICE, info.pp_enabled_extension_names, info.enabled_extension_count)?;
        extensions.extend(&physical.extensions);
        features::check(info.p_next)?;
        if let Some(&core) = info.p_enabled_features.as_ref() {
            features::check(std::ptr::from_ref(&vk::PhysicalDeviceFeatures2::default().features(core)).cast())?;
        }
        let robustness = find::<vk::PhysicalDeviceRobustness2FeaturesEXT>(info.p_next);
        let start = || {
            // SAFETY: valid usage keeps a shader's device addresses inside live buffers.
            let mut options = unsafe { quadrille::Options::from_environment()?.allow_device_addresses() };
            options.exact_bounds = robustness.is_some_and(|features| features.robust_buffer_access2 != vk::FALSE);
            quadrille::Device::with_options(options)
        };
        let library = start().map_err(|error| Failure::new(vk::Result::ERROR_INITIALIZATION_FAILED, error))?;
        let queue = Arc::new(Queue::new(library.clone()));
        let enabled = Enabled { version: physical.version, extensions };
        Ok(Self { library, queue_handle: vk::Queue::owning(queue.clone()), queue, enabled })
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.queue.close();
        // SAFETY: the device made this handle, and nothing may use it once the device is destroyed.
        unsafe { self.queue_handle.destroy() };
    }
}

entry_points!(
    unsafe fn vkGetDeviceProcAddr(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
        dispatch::device_command(&device.get().enabled, text(name))
    }

    unsafe fn vkDestroyDevice(device: vk::Device, _host: Allocator) {
        device.destroy();
    }

    unsafe fn vkGetDeviceQueue(device: vk::Device, _family: u32, _index: u32, out: &mut vk::Queue) {
        *out = device.get().queue_handle;
    }

    #[vulkan(1.1)]
    unsafe fn vkGetDeviceQueue2(device: vk::Device, info: &vk::DeviceQueueInfo2, out: &mut vk::Queue) {
        *out = if info.flags.is_empty() { device.get().queue_handle } else { vk::Queue::null() };
    }

    unsafe fn vkDeviceWaitIdle(device: vk::Device) -> Result {
        device.get().queue.wait_idle()
    }

    #[vulkan(1.1, KHR_device_group)]
    unsafe fn vkGetDeviceGroupPeerMemoryFeatures(
        _device: vk::Device,
        _heap: u32,
        _local: u32,
        _remote: u32,
        out: &mut vk::PeerMemoryFeatureFlags,
    ) {
        use vk::PeerMemoryFeatureFlags as Use;
        *out = Use::COPY_SRC | Use::COPY_DST | Use::GENERIC_SRC | Use::GENERIC_DST;
    }
);
