//! The extensions that the driver advertises.

use std::ffi::c_char;

use ash::vk;

use crate::boundary::{Failure, Result, array, c_string, enumerate_with, text};

/// An extension.
pub struct Extension {
    /// Its name without `VK_`.
    pub name: &'static str,
    revision: u32,
}

macro_rules! extensions {
    ($($name:ident $revision:literal),* $(,)?) => {
        &[$(Extension { name: stringify!($name), revision: $revision }),*]
    };
}

/// Instance extensions, each with its revision.
pub const INSTANCE: &[Extension] = extensions! {
    EXT_headless_surface 1,
    KHR_device_group_creation 1,
    KHR_external_fence_capabilities 1,
    KHR_external_memory_capabilities 1,
    KHR_external_semaphore_capabilities 1,
    KHR_get_physical_device_properties2 2,
    KHR_get_surface_capabilities2 1,
    KHR_surface 25,
    KHR_xcb_surface 6,
    KHR_xlib_surface 6,
};

/// Device extensions, each with its revision. Programs look for promoted ones by name too.
pub const DEVICE: &[Extension] = extensions! {
    // Promoted to Vulkan 1.1.
    KHR_16bit_storage 1,
    KHR_bind_memory2 1,
    KHR_dedicated_allocation 3,
    KHR_descriptor_update_template 1,
    KHR_device_group 4,
    KHR_external_fence 1,
    KHR_external_memory 1,
    KHR_external_semaphore 1,
    KHR_get_memory_requirements2 1,
    KHR_maintenance1 2,
    KHR_maintenance2 1,
    KHR_maintenance3 1,
    KHR_multiview 1,
    KHR_relaxed_block_layout 1,
    KHR_shader_draw_parameters 1,
    KHR_storage_buffer_storage_class 1,
    KHR_variable_pointers 1,
    // Promoted to Vulkan 1.2.
    EXT_descriptor_indexing 2,
    EXT_host_query_reset 1,
    EXT_sampler_filter_minmax 2,
    EXT_scalar_block_layout 1,
    EXT_separate_stencil_usage 1,
    EXT_shader_viewport_index_layer 1,
    KHR_8bit_storage 1,
    KHR_buffer_device_address 1,
    KHR_create_renderpass2 1,
    KHR_depth_stencil_resolve 1,
    KHR_draw_indirect_count 1,
    KHR_driver_properties 1,
    KHR_image_format_list 1,
    KHR_imageless_framebuffer 1,
    KHR_sampler_mirror_clamp_to_edge 3,
    KHR_separate_depth_stencil_layouts 1,
    KHR_shader_atomic_int64 1,
    KHR_shader_float16_int8 1,
    KHR_shader_float_controls 4,
    KHR_shader_subgroup_extended_types 1,
    KHR_spirv_1_4 1,
    KHR_timeline_semaphore 2,
    KHR_uniform_buffer_standard_layout 1,
    KHR_vulkan_memory_model 3,
    // Promoted to Vulkan 1.3.
    EXT_4444_formats 1,
    EXT_extended_dynamic_state 1,
    EXT_extended_dynamic_state2 1,
    EXT_image_robustness 1,
    EXT_inline_uniform_block 1,
    EXT_pipeline_creation_cache_control 3,
    EXT_pipeline_creation_feedback 1,
    EXT_private_data 1,
    EXT_shader_demote_to_helper_invocation 1,
    EXT_subgroup_size_control 2,
    EXT_texel_buffer_alignment 1,
    EXT_tooling_info 1,
    KHR_copy_commands2 1,
    KHR_dynamic_rendering 1,
    KHR_format_feature_flags2 2,
    KHR_maintenance4 2,
    KHR_shader_integer_dot_product 1,
    KHR_shader_non_semantic_info 1,
    KHR_shader_terminate_invocation 1,
    KHR_synchronization2 1,
    KHR_zero_initialize_workgroup_memory 1,
    // Beyond Vulkan 1.3.
    EXT_custom_border_color 12,
    EXT_depth_clip_control 1,
    EXT_depth_clip_enable 1,
    EXT_depth_range_unrestricted 1,
    EXT_index_type_uint8 1,
    EXT_line_rasterization 1,
    EXT_load_store_op_none 1,
    EXT_primitive_topology_list_restart 1,
    EXT_provoking_vertex 1,
    EXT_robustness2 1,
    EXT_shader_atomic_float 1,
    EXT_shader_stencil_export 1,
    EXT_vertex_attribute_divisor 3,
    EXT_vertex_input_dynamic_state 2,
    KHR_maintenance5 1,
    KHR_push_descriptor 2,
    KHR_shader_expect_assume 1,
    KHR_shader_maximal_reconvergence 1,
    KHR_swapchain 70,
    KHR_swapchain_mutable_format 1,
};

/// Whether `name` is that of an instance extension.
pub fn is_for_instances(name: &str) -> bool {
    INSTANCE.iter().any(|extension| extension.name == name)
}

/// Answers a `vkEnumerate*ExtensionProperties` command.
pub unsafe fn list(
    offered: &[Extension],
    layer: *const c_char,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    if !layer.is_null() {
        return vk::Result::ERROR_LAYER_NOT_PRESENT;
    }
    enumerate_with(offered, count, out, |extension, out| {
        out.extension_name = c_string(format!("VK_{}", extension.name));
        out.spec_version = extension.revision;
    })
}

/// The names of the extensions that a program asks for, if all are offered.
pub unsafe fn select(offered: &[Extension], names: *const *const c_char, count: u32) -> Result<Vec<&'static str>> {
    let find = |wanted: &str| {
        let found = offered.iter().find(|extension| wanted.strip_prefix("VK_") == Some(extension.name));
        let missing = || Failure::new(vk::Result::ERROR_EXTENSION_NOT_PRESENT, format!("{wanted} is not supported"));
        found.map(|extension| extension.name).ok_or_else(missing)
    };
    array(names, count).iter().map(|&name| find(text(name))).collect()
}
