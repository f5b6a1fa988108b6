//! The features that the driver advertises.
//!
//! Each is named once, in the structure that introduced it; `in` adds it to a core version's structure too. A feature
//! structure is a header and a run of booleans, so the same table answers queries and checks what a device asks for.

use std::ffi::c_void;
use std::mem::offset_of;
use std::sync::LazyLock;

use ash::vk::{self, TaggedStructure};

use crate::boundary::{Chain, Failure, Result, links};

const HEADER: usize = size_of::<vk::BaseInStructure>();

/// The booleans of one structure.
struct Features {
    tag: vk::StructureType,
    supported: Vec<vk::Bool32>,
}

impl Features {
    /// Takes the booleans of `structure`, whose last one ends at byte `end`.
    fn of<T: TaggedStructure>(structure: &T, end: usize) -> Self {
        let count = (end - HEADER) / size_of::<vk::Bool32>();
        // SAFETY: only booleans lie between the header of a feature structure and its end.
        let supported = unsafe { std::slice::from_raw_parts(booleans(std::ptr::from_ref(structure).cast()), count) };
        Self { tag: T::STRUCTURE_TYPE, supported: supported.to_vec() }
    }
}

fn booleans(structure: *const c_void) -> *mut vk::Bool32 {
    structure.wrapping_byte_add(HEADER) as *mut vk::Bool32
}

macro_rules! features {
    (@set $target:ident { $($feature:ident),* $(,)? }) => { $($target.$feature = vk::TRUE;)* };
    (@add [$($target:ident)+] $features:tt) => { $(features!(@set $target $features);)+ };
    ($table:ident; $($structure:ident $(in $core:ident)? { $($feature:ident),* $(,)? })*) => {$(
        #[allow(unused_mut)]
        let mut structure = vk::$structure::default();
        features!(@add [structure $($core)?] { $($feature),* });
        $table.push(Features::of(&structure, offset_of!(vk::$structure, _marker)));
    )*};
}

/// The features of Vulkan 1.0.
pub fn core() -> vk::PhysicalDeviceFeatures {
    let mut core = vk::PhysicalDeviceFeatures::default();
    features! { @set core {
        robust_buffer_access, full_draw_index_uint32, image_cube_array, independent_blend, sample_rate_shading,
        dual_src_blend, logic_op, multi_draw_indirect, draw_indirect_first_instance, depth_clamp, depth_bias_clamp,
        fill_mode_non_solid, depth_bounds, wide_lines, large_points, alpha_to_one, multi_viewport, sampler_anisotropy,
        texture_compression_etc2, texture_compression_astc_ldr, texture_compression_bc, occlusion_query_precise,
        pipeline_statistics_query, vertex_pipeline_stores_and_atomics, fragment_stores_and_atomics,
        shader_image_gather_extended, shader_storage_image_extended_formats, shader_storage_image_multisample,
        shader_storage_image_read_without_format, shader_storage_image_write_without_format,
        shader_uniform_buffer_array_dynamic_indexing, shader_sampled_image_array_dynamic_indexing,
        shader_storage_buffer_array_dynamic_indexing, shader_storage_image_array_dynamic_indexing,
        shader_clip_distance, shader_cull_distance, shader_float64, shader_int64, shader_int16, inherited_queries,
    }}
    core
}

static TABLE: LazyLock<Vec<Features>> = LazyLock::new(|| {
    let mut table = Vec::new();
    let mut v1_1 = vk::PhysicalDeviceVulkan11Features::default();
    let mut v1_2 = vk::PhysicalDeviceVulkan12Features::default();
    let mut v1_3 = vk::PhysicalDeviceVulkan13Features::default();
    features! { @set v1_2 {
        sampler_mirror_clamp_to_edge, draw_indirect_count, descriptor_indexing, sampler_filter_minmax,
        shader_output_viewport_index, shader_output_layer, subgroup_broadcast_dynamic_id,
    }}
    features! { table;
        PhysicalDevice16BitStorageFeatures in v1_1 {
            storage_buffer16_bit_access, uniform_and_storage_buffer16_bit_access, storage_push_constant16,
            storage_input_output16,
        }
        PhysicalDeviceMultiviewFeatures in v1_1 { multiview }
        PhysicalDeviceProtectedMemoryFeatures {}
        PhysicalDeviceSamplerYcbcrConversionFeatures {}
        PhysicalDeviceShaderDrawParametersFeatures in v1_1 { shader_draw_parameters }
        PhysicalDeviceVariablePointersFeatures in v1_1 { variable_pointers_storage_buffer, variable_pointers }

        PhysicalDevice8BitStorageFeatures in v1_2 {
            storage_buffer8_bit_access, uniform_and_storage_buffer8_bit_access, storage_push_constant8,
        }
        PhysicalDeviceBufferDeviceAddressFeatures in v1_2 { buffer_device_address }
        PhysicalDeviceDescriptorIndexingFeatures in v1_2 {
            shader_input_attachment_array_dynamic_indexing, shader_uniform_texel_buffer_array_dynamic_indexing,
            shader_storage_texel_buffer_array_dynamic_indexing, shader_uniform_buffer_array_non_uniform_indexing,
            shader_sampled_image_array_non_uniform_indexing, shader_storage_buffer_array_non_uniform_indexing,
            shader_storage_image_array_non_uniform_indexing, shader_input_attachment_array_non_uniform_indexing,
            shader_uniform_texel_buffer_array_non_uniform_indexing,
            shader_storage_texel_buffer_array_non_uniform_indexing, descriptor_binding_uniform_buffer_update_after_bind,
            descriptor_binding_sampled_image_update_after_bind, descriptor_binding_storage_image_update_after_bind,
            descriptor_binding_storage_buffer_update_after_bind,
            descriptor_binding_uniform_texel_buffer_update_after_bind,
            descriptor_binding_storage_texel_buffer_update_after_bind, descriptor_binding_update_unused_while_pending,
            descriptor_binding_partially_bound, descriptor_binding_variable_descriptor_count, runtime_descriptor_array,
        }
        PhysicalDeviceHostQueryResetFeatures in v1_2 { host_query_reset }
        PhysicalDeviceImagelessFramebufferFeatures in v1_2 { imageless_framebuffer }
        PhysicalDeviceScalarBlockLayoutFeatures in v1_2 { scalar_block_layout }
        PhysicalDeviceSeparateDepthStencilLayoutsFeatures in v1_2 { separate_depth_stencil_layouts }
        PhysicalDeviceShaderAtomicInt64Features in v1_2 { shader_buffer_int64_atomics, shader_shared_int64_atomics }
        PhysicalDeviceShaderFloat16Int8Features in v1_2 { shader_float16, shader_int8 }
        PhysicalDeviceShaderSubgroupExtendedTypesFeatures in v1_2 { shader_subgroup_extended_types }
        PhysicalDeviceTimelineSemaphoreFeatures in v1_2 { timeline_semaphore }
        PhysicalDeviceUniformBufferStandardLayoutFeatures in v1_2 { uniform_buffer_standard_layout }
        PhysicalDeviceVulkanMemoryModelFeatures in v1_2 {
            vulkan_memory_model, vulkan_memory_model_device_scope, vulkan_memory_model_availability_visibility_chains,
        }

        PhysicalDeviceDynamicRenderingFeatures in v1_3 { dynamic_rendering }
        PhysicalDeviceImageRobustnessFeatures in v1_3 { robust_image_access }
        PhysicalDeviceInlineUniformBlockFeatures in v1_3 {
            inline_uniform_block, descriptor_binding_inline_uniform_block_update_after_bind,
        }
        PhysicalDeviceMaintenance4Features in v1_3 { maintenance4 }
        PhysicalDevicePipelineCreationCacheControlFeatures in v1_3 { pipeline_creation_cache_control }
        PhysicalDevicePrivateDataFeatures in v1_3 { private_data }
        PhysicalDeviceShaderDemoteToHelperInvocationFeatures in v1_3 { shader_demote_to_helper_invocation }
        PhysicalDeviceShaderIntegerDotProductFeatures in v1_3 { shader_integer_dot_product }
        PhysicalDeviceShaderTerminateInvocationFeatures in v1_3 { shader_terminate_invocation }
        PhysicalDeviceSubgroupSizeControlFeatures in v1_3 { subgroup_size_control, compute_full_subgroups }
        PhysicalDeviceSynchronization2Features in v1_3 { synchronization2 }
        PhysicalDeviceTextureCompressionASTCHDRFeatures {}
        PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures in v1_3 { shader_zero_initialize_workgroup_memory }

        PhysicalDevice4444FormatsFeaturesEXT { format_a4r4g4b4, format_a4b4g4r4 }
        PhysicalDeviceCustomBorderColorFeaturesEXT { custom_border_colors, custom_border_color_without_format }
        PhysicalDeviceDepthClipControlFeaturesEXT { depth_clip_control }
        PhysicalDeviceDepthClipEnableFeaturesEXT { depth_clip_enable }
        PhysicalDeviceExtendedDynamicStateFeaturesEXT { extended_dynamic_state }
        PhysicalDeviceExtendedDynamicState2FeaturesEXT { extended_dynamic_state2, extended_dynamic_state2_logic_op }
        PhysicalDeviceIndexTypeUint8FeaturesEXT { index_type_uint8 }
        PhysicalDeviceLineRasterizationFeaturesEXT { rectangular_lines, bresenham_lines }
        PhysicalDeviceMaintenance5FeaturesKHR { maintenance5 }
        PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT { primitive_topology_list_restart }
        PhysicalDeviceProvokingVertexFeaturesEXT { provoking_vertex_last }
        PhysicalDeviceRobustness2FeaturesEXT { robust_buffer_access2, robust_image_access2, null_descriptor }
        PhysicalDeviceShaderAtomicFloatFeaturesEXT {
            shader_buffer_float32_atomics, shader_buffer_float32_atomic_add, shader_buffer_float64_atomics,
            shader_buffer_float64_atomic_add, shader_shared_float32_atomics, shader_shared_float32_atomic_add,
            shader_shared_float64_atomics, shader_shared_float64_atomic_add, shader_image_float32_atomics,
            shader_image_float32_atomic_add,
        }
        PhysicalDeviceShaderExpectAssumeFeaturesKHR { shader_expect_assume }
        PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR { shader_maximal_reconvergence }
        PhysicalDeviceTexelBufferAlignmentFeaturesEXT { texel_buffer_alignment }
        PhysicalDeviceVertexAttributeDivisorFeaturesEXT {
            vertex_attribute_instance_rate_divisor, vertex_attribute_instance_rate_zero_divisor,
        }
        PhysicalDeviceVertexInputDynamicStateFeaturesEXT { vertex_input_dynamic_state }
    }
    let v1_0 = vk::PhysicalDeviceFeatures2::default().features(core());
    table.extend([
        Features::of(&v1_0, offset_of!(vk::PhysicalDeviceFeatures2, _marker)),
        Features::of(&v1_1, offset_of!(vk::PhysicalDeviceVulkan11Features, _marker)),
        Features::of(&v1_2, offset_of!(vk::PhysicalDeviceVulkan12Features, _marker)),
        Features::of(&v1_3, offset_of!(vk::PhysicalDeviceVulkan13Features, _marker)),
    ]);
    table
});

/// The feature structures of a chain: where each one's booleans lie, and which of them are supported.
unsafe fn known(chain: Chain) -> impl Iterator<Item = (*mut vk::Bool32, &'static Features)> {
    links(chain).filter_map(|(tag, link)| Some((booleans(link), TABLE.iter().find(|features| features.tag == tag)?)))
}

/// Fills every feature structure of a chain.
pub unsafe fn report(chain: *mut c_void) {
    for (out, Features { supported, .. }) in known(chain) {
        out.copy_from(supported.as_ptr(), supported.len());
    }
}

/// Fails if a chain asks for a feature that is not supported.
pub unsafe fn check(chain: Chain) -> Result {
    for (wanted, Features { tag, supported }) in known(chain) {
        let wanted = std::slice::from_raw_parts(wanted, supported.len());
        if let Some(index) = wanted.iter().zip(supported).position(|(&wanted, &has)| wanted != 0 && has == 0) {
            let message = format!("feature number {} of {tag:?} is not supported", index + 1);
            return Err(Failure::new(vk::Result::ERROR_FEATURE_NOT_PRESENT, message));
        }
    }
    Ok(())
}
