//! The physical device's identity and properties.
//!
//! A property is stated once, in its core version's structure; the promoted structures copy from there.

use std::ffi::c_void;

use ash::vk;

use super::API_VERSION;
use super::limits::{ALLOCATION_SIZE, BUFFER_ALIGNMENT, DESCRIPTORS, INLINE_BLOCK_SIZE, SAMPLE_COUNTS, limits};
use crate::boundary::{c_string, fill};

/// The Khronos vendor ID that stands for none: the driver is not registered.
pub const VENDOR_ID: u32 = 0x10000;
/// The one device's ID.
pub const DEVICE_ID: u32 = 1;
/// Names the device, the driver and the layout of pipeline caches, none of which differ between machines.
pub const UUID: [u8; vk::UUID_SIZE] = *b"Quadrille driver";

const SUBGROUP_SIZE: u32 = 8;
const INLINE_BLOCKS: u32 = 8;

/// The properties of Vulkan 1.0.
pub fn core() -> vk::PhysicalDeviceProperties {
    let part = |number: &str| number.parse().unwrap_or(0);
    let [major, minor, patch] =
        [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")].map(part);
    vk::PhysicalDeviceProperties {
        api_version: API_VERSION,
        driver_version: vk::make_api_version(0, major, minor, patch),
        vendor_id: VENDOR_ID,
        device_id: DEVICE_ID,
        device_type: vk::PhysicalDeviceType::CPU,
        device_name: c_string("Quadrille"),
        pipeline_cache_uuid: UUID,
        limits: limits(),
        sparse_properties: Default::default(),
    }
}

/// Fills every property structure of a chain.
pub unsafe fn report(chain: *mut c_void) {
    report_1_1(chain);
    report_1_2(chain);
    report_1_3(chain);
    report_extensions(chain);
}

/// Fills promoted structures with the fields of the same names in `$core`, or of the names after a colon.
macro_rules! promoted {
    (@field $core:ident $field:ident) => { $core.$field };
    (@field $core:ident $field:ident $renamed:ident) => { $core.$renamed };
    ($chain:ident, $core:ident; $($structure:ident { $($field:ident $(: $renamed:ident)?),* $(,)? })*) => {
        $(fill($chain, vk::$structure {
            $($field: promoted!(@field $core $field $($renamed)?),)*
            ..Default::default()
        });)*
        fill($chain, $core);
    };
}

unsafe fn report_1_1(chain: *mut c_void) {
    use vk::{ShaderStageFlags as Stage, SubgroupFeatureFlags as Subgroup};
    let core = vk::PhysicalDeviceVulkan11Properties {
        device_uuid: UUID,
        driver_uuid: UUID,
        subgroup_size: SUBGROUP_SIZE,
        subgroup_supported_stages: Stage::VERTEX | Stage::FRAGMENT | Stage::COMPUTE,
        subgroup_supported_operations: Subgroup::BASIC
            | Subgroup::VOTE
            | Subgroup::ARITHMETIC
            | Subgroup::BALLOT
            | Subgroup::SHUFFLE
            | Subgroup::SHUFFLE_RELATIVE
            | Subgroup::CLUSTERED
            | Subgroup::QUAD,
        subgroup_quad_operations_in_all_stages: vk::TRUE,
        point_clipping_behavior: vk::PointClippingBehavior::ALL_CLIP_PLANES,
        max_multiview_view_count: 16,
        max_multiview_instance_index: i32::MAX as u32,
        max_per_set_descriptors: DESCRIPTORS,
        max_memory_allocation_size: ALLOCATION_SIZE,
        ..Default::default()
    };
    promoted! { chain, core;
        PhysicalDeviceIDProperties { device_uuid, driver_uuid }
        PhysicalDeviceSubgroupProperties {
            subgroup_size, supported_stages: subgroup_supported_stages,
            supported_operations: subgroup_supported_operations,
            quad_operations_in_all_stages: subgroup_quad_operations_in_all_stages,
        }
        PhysicalDevicePointClippingProperties { point_clipping_behavior }
        PhysicalDeviceMultiviewProperties { max_multiview_view_count, max_multiview_instance_index }
        PhysicalDeviceProtectedMemoryProperties {}
        PhysicalDeviceMaintenance3Properties { max_per_set_descriptors, max_memory_allocation_size }
    }
}

unsafe fn report_1_2(chain: *mut c_void) {
    use vk::ResolveModeFlags as Resolve;
    let limits = limits();
    let core = vk::PhysicalDeviceVulkan12Properties {
        driver_name: c_string("Quadrille"),
        driver_info: c_string(env!("CARGO_PKG_VERSION")),
        denorm_behavior_independence: vk::ShaderFloatControlsIndependence::ALL,
        rounding_mode_independence: vk::ShaderFloatControlsIndependence::ALL,
        shader_signed_zero_inf_nan_preserve_float16: vk::TRUE,
        shader_signed_zero_inf_nan_preserve_float32: vk::TRUE,
        shader_signed_zero_inf_nan_preserve_float64: vk::TRUE,
        shader_denorm_preserve_float16: vk::TRUE,
        shader_denorm_preserve_float64: vk::TRUE,
        shader_rounding_mode_rte_float16: vk::TRUE,
        shader_rounding_mode_rte_float32: vk::TRUE,
        shader_rounding_mode_rte_float64: vk::TRUE,
        max_update_after_bind_descriptors_in_all_pools: u32::MAX,
        robust_buffer_access_update_after_bind: vk::TRUE,
        max_per_stage_descriptor_update_after_bind_samplers: DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_uniform_buffers: DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_buffers: DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_sampled_images: DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_images: DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_input_attachments: DESCRIPTORS,
        max_per_stage_update_after_bind_resources: DESCRIPTORS,
        max_descriptor_set_update_after_bind_samplers: DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers: DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers_dynamic: limits.max_descriptor_set_uniform_buffers_dynamic,
        max_descriptor_set_update_after_bind_storage_buffers: DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_buffers_dynamic: limits.max_descriptor_set_storage_buffers_dynamic,
        max_descriptor_set_update_after_bind_sampled_images: DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_images: DESCRIPTORS,
        max_descriptor_set_update_after_bind_input_attachments: DESCRIPTORS,
        supported_depth_resolve_modes: Resolve::SAMPLE_ZERO | Resolve::MIN | Resolve::MAX,
        supported_stencil_resolve_modes: Resolve::SAMPLE_ZERO | Resolve::MIN | Resolve::MAX,
        independent_resolve_none: vk::TRUE,
        independent_resolve: vk::TRUE,
        filter_minmax_single_component_formats: vk::TRUE,
        filter_minmax_image_component_mapping: vk::TRUE,
        max_timeline_semaphore_value_difference: u64::MAX,
        framebuffer_integer_color_sample_counts: SAMPLE_COUNTS,
        ..Default::default()
    };
    promoted! { chain, core;
        PhysicalDeviceDriverProperties { driver_name, driver_info }
        PhysicalDeviceFloatControlsProperties {
            denorm_behavior_independence, rounding_mode_independence, shader_signed_zero_inf_nan_preserve_float16,
            shader_signed_zero_inf_nan_preserve_float32, shader_signed_zero_inf_nan_preserve_float64,
            shader_denorm_preserve_float16, shader_denorm_preserve_float64,
            shader_rounding_mode_rte_float16, shader_rounding_mode_rte_float32, shader_rounding_mode_rte_float64,
        }
        PhysicalDeviceDescriptorIndexingProperties {
            max_update_after_bind_descriptors_in_all_pools, robust_buffer_access_update_after_bind,
            max_per_stage_descriptor_update_after_bind_samplers,
            max_per_stage_descriptor_update_after_bind_uniform_buffers,
            max_per_stage_descriptor_update_after_bind_storage_buffers,
            max_per_stage_descriptor_update_after_bind_sampled_images,
            max_per_stage_descriptor_update_after_bind_storage_images,
            max_per_stage_descriptor_update_after_bind_input_attachments, max_per_stage_update_after_bind_resources,
            max_descriptor_set_update_after_bind_samplers, max_descriptor_set_update_after_bind_uniform_buffers,
            max_descriptor_set_update_after_bind_uniform_buffers_dynamic,
            max_descriptor_set_update_after_bind_storage_buffers,
            max_descriptor_set_update_after_bind_storage_buffers_dynamic,
            max_descriptor_set_update_after_bind_sampled_images, max_descriptor_set_update_after_bind_storage_images,
            max_descriptor_set_update_after_bind_input_attachments,
        }
        PhysicalDeviceDepthStencilResolveProperties {
            supported_depth_resolve_modes, supported_stencil_resolve_modes, independent_resolve_none,
            independent_resolve,
        }
        PhysicalDeviceSamplerFilterMinmaxProperties {
            filter_minmax_single_component_formats, filter_minmax_image_component_mapping,
        }
        PhysicalDeviceTimelineSemaphoreProperties { max_timeline_semaphore_value_difference }
    }
}

unsafe fn report_1_3(chain: *mut c_void) {
    let core = vk::PhysicalDeviceVulkan13Properties {
        min_subgroup_size: SUBGROUP_SIZE,
        max_subgroup_size: SUBGROUP_SIZE,
        max_compute_workgroup_subgroups: limits().max_compute_work_group_invocations / SUBGROUP_SIZE,
        required_subgroup_size_stages: vk::ShaderStageFlags::COMPUTE,
        max_inline_uniform_block_size: INLINE_BLOCK_SIZE,
        max_per_stage_descriptor_inline_uniform_blocks: INLINE_BLOCKS,
        max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: INLINE_BLOCKS,
        max_descriptor_set_inline_uniform_blocks: INLINE_BLOCKS,
        max_descriptor_set_update_after_bind_inline_uniform_blocks: INLINE_BLOCKS,
        max_inline_uniform_total_size: INLINE_BLOCKS * INLINE_BLOCK_SIZE,
        storage_texel_buffer_offset_alignment_bytes: BUFFER_ALIGNMENT,
        storage_texel_buffer_offset_single_texel_alignment: vk::TRUE,
        uniform_texel_buffer_offset_alignment_bytes: BUFFER_ALIGNMENT,
        uniform_texel_buffer_offset_single_texel_alignment: vk::TRUE,
        max_buffer_size: ALLOCATION_SIZE,
        ..Default::default()
    };
    promoted! { chain, core;
        PhysicalDeviceSubgroupSizeControlProperties {
            min_subgroup_size, max_subgroup_size, max_compute_workgroup_subgroups, required_subgroup_size_stages,
        }
        PhysicalDeviceInlineUniformBlockProperties {
            max_inline_uniform_block_size, max_per_stage_descriptor_inline_uniform_blocks,
            max_per_stage_descriptor_update_after_bind_inline_uniform_blocks, max_descriptor_set_inline_uniform_blocks,
            max_descriptor_set_update_after_bind_inline_uniform_blocks,
        }
        PhysicalDeviceShaderIntegerDotProductProperties {}
        PhysicalDeviceTexelBufferAlignmentProperties {
            storage_texel_buffer_offset_alignment_bytes, storage_texel_buffer_offset_single_texel_alignment,
            uniform_texel_buffer_offset_alignment_bytes, uniform_texel_buffer_offset_single_texel_alignment,
        }
        PhysicalDeviceMaintenance4Properties { max_buffer_size }
    }
}

unsafe fn report_extensions(chain: *mut c_void) {
    let limits = limits();
    let samplers = limits.max_sampler_allocation_count;
    let line_bits = limits.sub_pixel_precision_bits;
    fill(chain, vk::PhysicalDeviceCustomBorderColorPropertiesEXT::default().max_custom_border_color_samplers(samplers));
    fill(chain, vk::PhysicalDeviceLineRasterizationPropertiesEXT::default().line_sub_pixel_precision_bits(line_bits));
    fill(
        chain,
        vk::PhysicalDeviceMaintenance5PropertiesKHR::default()
            .early_fragment_multisample_coverage_after_sample_counting(true)
            .early_fragment_sample_mask_test_before_sample_counting(true)
            .depth_stencil_swizzle_one_support(true),
    );
    fill(chain, vk::PhysicalDeviceProvokingVertexPropertiesEXT::default().provoking_vertex_mode_per_pipeline(true));
    fill(chain, vk::PhysicalDevicePushDescriptorPropertiesKHR::default().max_push_descriptors(32));
    fill(chain, vk::PhysicalDeviceVertexAttributeDivisorPropertiesEXT::default().max_vertex_attrib_divisor(u32::MAX));
    fill(
        chain,
        vk::PhysicalDeviceRobustness2PropertiesEXT::default()
            .robust_storage_buffer_access_size_alignment(1)
            .robust_uniform_buffer_access_size_alignment(1),
    );
}
