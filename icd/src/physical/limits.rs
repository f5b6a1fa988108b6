//! The limits of Vulkan 1.0. They are the same on every CPU, since programs choose their shaders by them.

use ash::vk;
use quadrille::limits::{self as library, IMAGE_EXTENT, IMAGE_LAYERS};

/// How many descriptors of one kind a set or a stage may have. They are only memory, so any number would do.
pub const DESCRIPTORS: u32 = 1 << 20;
/// How many descriptors of one kind may have dynamic offsets: they may all be in one array.
const DYNAMIC_DESCRIPTORS: u32 = library::DYNAMIC_ARRAY as u32;
/// The alignment of every offset that a buffer is bound at.
pub const BUFFER_ALIGNMENT: u64 = 16;
/// The alignment of memory, and of the buffers and images in it.
pub const MEMORY_ALIGNMENT: u64 = 64;
/// The size of the largest allocation, and of the largest buffer.
pub const ALLOCATION_SIZE: u64 = 4 << 30;
/// The size of the largest inline uniform block.
pub const INLINE_BLOCK_SIZE: u32 = 4096;
/// The sample counts of images and attachments.
pub const SAMPLE_COUNTS: vk::SampleCountFlags =
    vk::SampleCountFlags::from_raw(vk::SampleCountFlags::TYPE_1.as_raw() | vk::SampleCountFlags::TYPE_4.as_raw());

/// Every limit. Those of stages and resources that the driver lacks are zero.
pub fn limits() -> vk::PhysicalDeviceLimits {
    vk::PhysicalDeviceLimits {
        max_image_dimension1_d: IMAGE_EXTENT,
        max_image_dimension2_d: IMAGE_EXTENT,
        max_image_dimension3_d: library::IMAGE_EXTENT_3D,
        max_image_dimension_cube: IMAGE_EXTENT,
        max_image_array_layers: IMAGE_LAYERS,
        max_texel_buffer_elements: library::TEXEL_BUFFER_ELEMENTS,
        max_uniform_buffer_range: 1 << 16,
        max_storage_buffer_range: 1 << 31,
        max_push_constants_size: library::PUSH_CONSTANT_BYTES as u32,
        max_memory_allocation_count: u32::MAX,
        max_sampler_allocation_count: 1 << 15,
        buffer_image_granularity: MEMORY_ALIGNMENT,
        max_bound_descriptor_sets: library::BIND_GROUPS as u32,
        max_per_stage_descriptor_samplers: DESCRIPTORS,
        max_per_stage_descriptor_uniform_buffers: DESCRIPTORS,
        max_per_stage_descriptor_storage_buffers: DESCRIPTORS,
        max_per_stage_descriptor_sampled_images: DESCRIPTORS,
        max_per_stage_descriptor_storage_images: DESCRIPTORS,
        max_per_stage_descriptor_input_attachments: DESCRIPTORS,
        max_per_stage_resources: DESCRIPTORS,
        max_descriptor_set_samplers: DESCRIPTORS,
        max_descriptor_set_uniform_buffers: DESCRIPTORS,
        max_descriptor_set_uniform_buffers_dynamic: DYNAMIC_DESCRIPTORS,
        max_descriptor_set_storage_buffers: DESCRIPTORS,
        max_descriptor_set_storage_buffers_dynamic: DYNAMIC_DESCRIPTORS,
        max_descriptor_set_sampled_images: DESCRIPTORS,
        max_descriptor_set_storage_images: DESCRIPTORS,
        max_descriptor_set_input_attachments: DESCRIPTORS,
        max_vertex_input_attributes: library::VERTEX_ATTRIBUTES as u32,
        max_vertex_input_bindings: library::VERTEX_BINDINGS as u32,
        max_vertex_input_attribute_offset: 2047,
        max_vertex_input_binding_stride: 2048,
        max_vertex_output_components: 128,
        max_fragment_input_components: 128,
        max_fragment_output_attachments: library::COLOR_ATTACHMENTS as u32,
        max_fragment_dual_src_attachments: 1,
        max_fragment_combined_output_resources: DESCRIPTORS,
        max_compute_shared_memory_size: 32 << 10,
        max_compute_work_group_count: [65535; 3],
        max_compute_work_group_invocations: 1024,
        max_compute_work_group_size: [1024; 3],
        sub_pixel_precision_bits: 8,
        sub_texel_precision_bits: 8,
        mipmap_precision_bits: 8,
        max_draw_indexed_index_value: u32::MAX,
        max_draw_indirect_count: u32::MAX,
        max_sampler_lod_bias: library::LOD_BIAS,
        max_sampler_anisotropy: library::ANISOTROPY,
        max_viewports: library::VIEWPORTS as u32,
        max_viewport_dimensions: [IMAGE_EXTENT; 2],
        viewport_bounds_range: [-2.0 * IMAGE_EXTENT as f32, 2.0 * IMAGE_EXTENT as f32],
        viewport_sub_pixel_bits: 8,
        min_memory_map_alignment: MEMORY_ALIGNMENT as usize,
        min_texel_buffer_offset_alignment: BUFFER_ALIGNMENT,
        min_uniform_buffer_offset_alignment: BUFFER_ALIGNMENT,
        min_storage_buffer_offset_alignment: BUFFER_ALIGNMENT,
        min_texel_offset: -32,
        max_texel_offset: 31,
        min_texel_gather_offset: -32,
        max_texel_gather_offset: 31,
        min_interpolation_offset: -2.0,
        max_interpolation_offset: 2.0,
        sub_pixel_interpolation_offset_bits: 8,
        max_framebuffer_width: IMAGE_EXTENT,
        max_framebuffer_height: IMAGE_EXTENT,
        max_framebuffer_layers: IMAGE_LAYERS,
        framebuffer_color_sample_counts: SAMPLE_COUNTS,
        framebuffer_depth_sample_counts: SAMPLE_COUNTS,
        framebuffer_stencil_sample_counts: SAMPLE_COUNTS,
        framebuffer_no_attachments_sample_counts: SAMPLE_COUNTS,
        max_color_attachments: library::COLOR_ATTACHMENTS as u32,
        sampled_image_color_sample_counts: SAMPLE_COUNTS,
        sampled_image_integer_sample_counts: SAMPLE_COUNTS,
        sampled_image_depth_sample_counts: SAMPLE_COUNTS,
        sampled_image_stencil_sample_counts: SAMPLE_COUNTS,
        storage_image_sample_counts: SAMPLE_COUNTS,
        max_sample_mask_words: 1,
        timestamp_compute_and_graphics: vk::TRUE,
        timestamp_period: 1.0,
        max_clip_distances: 8,
        max_cull_distances: 8,
        max_combined_clip_and_cull_distances: 8,
        discrete_queue_priorities: 2,
        point_size_range: [1.0, 256.0],
        line_width_range: [1.0, 255.0],
        point_size_granularity: 1.0 / 128.0,
        line_width_granularity: 1.0 / 128.0,
        strict_lines: vk::TRUE,
        standard_sample_locations: vk::TRUE,
        optimal_buffer_copy_offset_alignment: MEMORY_ALIGNMENT,
        optimal_buffer_copy_row_pitch_alignment: 1,
        non_coherent_atom_size: MEMORY_ALIGNMENT,
        ..Default::default()
    }
}
