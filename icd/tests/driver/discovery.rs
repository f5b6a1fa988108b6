//! Finding commands, extensions and features.

use std::ffi::CStr;

use ash::vk;

use crate::support::{Gpu, entry, instance};

fn has(gpu: &Gpu, name: &CStr) -> bool {
    unsafe { gpu.instance.get_device_proc_addr(gpu.handle(), name.as_ptr()) }.is_some()
}

#[test]
fn a_device_has_only_the_commands_of_its_version_and_extensions() {
    let old = Gpu::with(vk::API_VERSION_1_1, &[ash::khr::dynamic_rendering::NAME]);
    let new = Gpu::new();
    for (name, in_old, in_new) in [
        (c"vkCmdDraw", true, true),
        (c"vkCmdDrawKHR", false, false),
        (c"vkBindBufferMemory2", true, true),
        (c"vkCmdBeginRendering", false, true),
        (c"vkCmdBeginRenderingKHR", true, false),
        (c"vkCmdPushDescriptorSetKHR", false, true),
        (c"vkCmdPushDescriptorSet", false, false),
        (c"vkCreateDevice", false, false),
        (c"", false, false),
    ] {
        assert_eq!((has(&old, name), has(&new, name)), (in_old, in_new), "{name:?}");
    }
}

#[test]
fn without_an_instance_there_are_only_global_commands() {
    let has = |name: &CStr| unsafe { entry().get_instance_proc_addr(vk::Instance::null(), name.as_ptr()) }.is_some();
    assert!(has(c"vkCreateInstance") && has(c"vkEnumerateInstanceVersion"));
    assert!(!has(c"vkDestroyInstance") && !has(c"vkCmdDraw"));
}

#[test]
fn a_device_may_ask_for_every_reported_feature_and_no_other() {
    let (instance, physical) = instance(&entry(), vk::API_VERSION_1_3);
    let create = |info: vk::DeviceCreateInfo| unsafe {
        instance.create_device(physical, &info, None).map(|device| device.destroy_device(None))
    };
    let mut newer = vk::PhysicalDeviceVulkan12Features::default();
    let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut newer);
    unsafe { instance.get_physical_device_features2(physical, &mut all) };
    assert_eq!(create(vk::DeviceCreateInfo::default().push_next(&mut all)), Ok(()));
    assert_eq!(newer.timeline_semaphore, vk::TRUE);

    let lacking = Err(vk::Result::ERROR_FEATURE_NOT_PRESENT);
    let geometry = vk::PhysicalDeviceFeatures::default().geometry_shader(true);
    assert_eq!(create(vk::DeviceCreateInfo::default().enabled_features(&geometry)), lacking);
    let mut protected = vk::PhysicalDeviceVulkan11Features::default().protected_memory(true);
    assert_eq!(create(vk::DeviceCreateInfo::default().push_next(&mut protected)), lacking);
    let names = [ash::ext::mesh_shader::NAME.as_ptr()];
    let unknown = vk::DeviceCreateInfo::default().enabled_extension_names(&names);
    assert_eq!(create(unknown), Err(vk::Result::ERROR_EXTENSION_NOT_PRESENT));
}

#[test]
fn every_structure_of_a_property_chain_is_filled() {
    let (instance, physical) = instance(&entry(), vk::API_VERSION_1_3);
    let mut core = vk::PhysicalDeviceVulkan11Properties::default();
    let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
    let mut foreign = vk::PhysicalDeviceMeshShaderPropertiesEXT::default().max_task_payload_size(77);
    let mut all =
        vk::PhysicalDeviceProperties2::default().push_next(&mut core).push_next(&mut foreign).push_next(&mut subgroups);
    unsafe { instance.get_physical_device_properties2(physical, &mut all) };
    assert_eq!(all.properties.device_type, vk::PhysicalDeviceType::CPU);
    assert_eq!((core.subgroup_size, subgroups.subgroup_size, foreign.max_task_payload_size), (8, 8, 77));
}

#[test]
fn a_short_array_is_filled_and_called_incomplete() {
    let (instance, physical) = instance(&entry(), vk::API_VERSION_1_0);
    let mut out = [vk::ExtensionProperties::default(); 3];
    let mut count = 2;
    let enumerate = instance.fp_v1_0().enumerate_device_extension_properties;
    assert_eq!(unsafe { enumerate(physical, std::ptr::null(), &mut count, out.as_mut_ptr()) }, vk::Result::INCOMPLETE);
    assert_eq!((count, out.map(|extension| extension.spec_version > 0)), (2, [true, true, false]));
}

#[test]
fn private_data_belongs_to_one_slot_and_one_object() {
    let gpu = Gpu::new();
    let [first, second] = [(); 2].map(|()| gpu.buffer(&[0]).handle);
    unsafe {
        let slot = gpu.create_private_data_slot(&Default::default(), None).unwrap();
        gpu.set_private_data(first, slot, 5).unwrap();
        gpu.set_private_data(first, slot, 6).unwrap();
        assert_eq!([first, second].map(|buffer| gpu.get_private_data(buffer, slot)), [6, 0]);
        gpu.destroy_private_data_slot(slot, None);
        let slot = gpu.create_private_data_slot(&Default::default(), None).unwrap();
        assert_eq!(gpu.get_private_data(first, slot), 0);
    }
}
