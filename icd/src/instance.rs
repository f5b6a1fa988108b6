//! Instances. Each has one physical device.

use std::ffi::c_char;

use ash::vk;

use crate::boundary::{Allocator, Object, Result, entry_points, enumerate, enumerate_with, objects};
use crate::dispatch::Enabled;
use crate::physical::{API_VERSION, PhysicalDevice, extensions};

/// A `VkInstance`.
pub struct Instance {
    /// The version that the application asked for, and the instance extensions.
    pub enabled: Enabled,
    physical_device: vk::PhysicalDevice,
}
objects!(vk::Instance => Instance);

/// Commands that come before any instance.
pub mod global {
    use super::*;

    entry_points!(
        unsafe fn vkCreateInstance(info: &vk::InstanceCreateInfo, _host: Allocator, out: &mut vk::Instance) -> Result {
            let extensions = extensions::select(
                extensions::INSTANCE,
                info.pp_enabled_extension_names,
                info.enabled_extension_count,
            )?;
            let version = info.p_application_info.as_ref().map_or(0, |application| application.api_version);
            let physical_device =
                vk::PhysicalDevice::owning(PhysicalDevice { version, extensions: extensions.clone() });
            vk::Instance::create(out, Instance { enabled: Enabled { version, extensions }, physical_device })
        }

        #[vulkan(1.1)]
        unsafe fn vkEnumerateInstanceVersion(out: &mut u32) -> vk::Result {
            *out = API_VERSION;
            vk::Result::SUCCESS
        }

        unsafe fn vkEnumerateInstanceExtensionProperties(
            layer: *const c_char,
            count: &mut u32,
            out: *mut vk::ExtensionProperties,
        ) -> vk::Result {
            extensions::list(extensions::INSTANCE, layer, count, out)
        }

        unsafe fn vkEnumerateInstanceLayerProperties(count: &mut u32, out: *mut vk::LayerProperties) -> vk::Result {
            enumerate(&[], count, out)
        }
    );
}

entry_points!(
    unsafe fn vkDestroyInstance(instance: vk::Instance, _host: Allocator) {
        if let Some(instance) = instance.try_get() {
            instance.physical_device.destroy();
        }
        instance.destroy();
    }

    unsafe fn vkEnumeratePhysicalDevices(
        instance: vk::Instance,
        count: &mut u32,
        out: *mut vk::PhysicalDevice,
    ) -> vk::Result {
        enumerate(&[instance.get().physical_device], count, out)
    }

    #[vulkan(1.1, KHR_device_group_creation)]
    unsafe fn vkEnumeratePhysicalDeviceGroups(
        instance: vk::Instance,
        count: &mut u32,
        out: *mut vk::PhysicalDeviceGroupProperties,
    ) -> vk::Result {
        enumerate_with(&[instance.get().physical_device], count, out, |&only, group| {
            *group = vk::PhysicalDeviceGroupProperties { p_next: group.p_next, ..Default::default() };
            group.physical_device_count = 1;
            group.physical_devices[0] = only;
        })
    }
);
