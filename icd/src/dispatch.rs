//! Finding commands by name: the functions that the loader imports, and `vkGet*ProcAddr`.
//!
//! Each module defines commands of one level and is listed here. "Command Function Pointers" in the specification says
//! which of them each query gives.

use std::ffi::c_char;

use ash::vk;

use crate::boundary::{EntryPoint, Object, entry_points, guard, text};
use crate::{commands, descriptors, device, instance, memory, physical, pipeline, private_data, sync};
use crate::{image, present, query, render_pass};

/// The newest version of the interface between loader and driver that the driver speaks.
const LOADER_INTERFACE: u32 = 7;

type Level = &'static [&'static [EntryPoint]];

/// Commands that need no object.
const GLOBAL: Level = &[ENTRY_POINTS, instance::global::ENTRY_POINTS];

const INSTANCE: Level = &[instance::ENTRY_POINTS, present::surface::ENTRY_POINTS];

/// Commands whose first parameter is a physical device.
const PHYSICAL_DEVICE: Level =
    &[physical::ENTRY_POINTS, physical::formats::ENTRY_POINTS, present::surface::queries::ENTRY_POINTS];

/// Commands whose first parameter is a device, a queue or a command buffer.
const DEVICE: Level = &[
    commands::ENTRY_POINTS,
    commands::binding::ENTRY_POINTS,
    commands::ordering::ENTRY_POINTS,
    commands::rendering::ENTRY_POINTS,
    commands::state::ENTRY_POINTS,
    commands::transfer::ENTRY_POINTS,
    commands::work::ENTRY_POINTS,
    descriptors::layout::ENTRY_POINTS,
    descriptors::pool::ENTRY_POINTS,
    descriptors::update::ENTRY_POINTS,
    device::ENTRY_POINTS,
    image::ENTRY_POINTS,
    image::views::ENTRY_POINTS,
    memory::ENTRY_POINTS,
    pipeline::ENTRY_POINTS,
    pipeline::cache::ENTRY_POINTS,
    present::swapchain::ENTRY_POINTS,
    private_data::ENTRY_POINTS,
    query::ENTRY_POINTS,
    render_pass::ENTRY_POINTS,
    sync::ENTRY_POINTS,
    sync::submit::ENTRY_POINTS,
];

/// What an instance or a device was created with.
pub struct Enabled {
    /// The version of Vulkan.
    pub version: u32,
    /// The extensions' names, without `VK_`.
    pub extensions: Vec<&'static str>,
}

impl Enabled {
    fn has(&self, source: &str) -> bool {
        match source.strip_prefix("1.") {
            Some(minor) => minor.parse().is_ok_and(|minor: u32| minor <= vk::api_version_minor(self.version)),
            None => self.extensions.contains(&source),
        }
    }
}

/// Whether `source` provides `entry` under the name that ends in `suffix`.
fn provides(source: &str, entry: &EntryPoint, suffix: &str) -> bool {
    match source.split_once('_') {
        Some((vendor, _)) if !entry.name.ends_with(vendor) => suffix == vendor,
        _ => suffix.is_empty(),
    }
}

/// The command of one of `levels` that a source for which `enabled` holds provides as `name`.
fn look_up(levels: &[Level], name: &str, enabled: impl Fn(&str) -> bool) -> vk::PFN_vkVoidFunction {
    let found = levels.iter().copied().flatten().copied().flatten().find(|entry| {
        let sources = if entry.sources.is_empty() { &["1.0"] } else { entry.sources };
        let offers = |suffix| sources.iter().any(|source| provides(source, entry, suffix) && enabled(source));
        name.strip_prefix(entry.name).is_some_and(offers)
    })?;
    // SAFETY: `entry_points!` stores the address of an `extern "system"` function.
    Some(unsafe { std::mem::transmute::<*const (), unsafe extern "system" fn()>(found.address) })
}

/// The command `name` of a device.
pub fn device_command(enabled: &Enabled, name: &str) -> vk::PFN_vkVoidFunction {
    look_up(&[DEVICE], name, |source| enabled.has(source))
}

entry_points!(
    unsafe fn vkGetInstanceProcAddr(instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
        match instance.try_get() {
            None => look_up(&[GLOBAL], text(name), |_| true),
            // Every device extension counts here, enabled or not.
            Some(instance) => look_up(&[GLOBAL, INSTANCE, PHYSICAL_DEVICE, DEVICE], text(name), |source| {
                instance.enabled.has(source) || !physical::extensions::is_for_instances(source)
            }),
        }
    }

    unsafe fn vk_icdNegotiateLoaderICDInterfaceVersion(version: &mut u32) -> vk::Result {
        *version = LOADER_INTERFACE.min(*version);
        vk::Result::SUCCESS
    }

    unsafe fn vk_icdGetPhysicalDeviceProcAddr(_instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
        look_up(&[PHYSICAL_DEVICE], text(name), |_| true)
    }
);

/// The driver's `vkGetInstanceProcAddr`, from which every other command is reached.
///
/// # Safety
///
/// This call, and every call to a command that it gives, must follow the valid usage rules of Vulkan.
#[unsafe(export_name = "vk_icdGetInstanceProcAddr")]
pub unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    guard("vkGetInstanceProcAddr", || vkGetInstanceProcAddr(instance, name))
}

/// Loaders older than interface 7 look for this and the next function among the library's symbols.
#[unsafe(export_name = "vk_icdNegotiateLoaderICDInterfaceVersion")]
unsafe extern "system" fn negotiate_interface(version: &mut u32) -> vk::Result {
    vk_icdNegotiateLoaderICDInterfaceVersion(version)
}

#[unsafe(export_name = "vk_icdGetPhysicalDeviceProcAddr")]
unsafe extern "system" fn get_physical_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    guard("vk_icdGetPhysicalDeviceProcAddr", || vk_icdGetPhysicalDeviceProcAddr(instance, name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::physical::extensions;

    #[test]
    fn every_source_is_a_version_or_an_advertised_extension() {
        let all = extensions::INSTANCE.iter().chain(extensions::DEVICE).map(|extension| extension.name).collect();
        let everything = Enabled { version: physical::API_VERSION, extensions: all };
        for entry in [GLOBAL, INSTANCE, PHYSICAL_DEVICE, DEVICE].into_iter().flatten().copied().flatten() {
            assert!(entry.sources.iter().all(|source| everything.has(source)), "{}: {:?}", entry.name, entry.sources);
        }
    }
}
