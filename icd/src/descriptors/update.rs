//! Updating descriptor sets. Writes and the entries of templates both become [`Update`]s.

use ash::vk;

use super::DescriptorSet;
use super::set::{Position, Update};
use crate::boundary::{Allocator, Object, Result, Void, array, entry_points, find, objects};

/// A `VkDescriptorUpdateTemplate`.
pub struct Template {
    updates: Vec<Update>,
    /// Where a template for push descriptors binds them.
    pub bind_point: vk::PipelineBindPoint,
}
objects!(vk::DescriptorUpdateTemplate => Template);

impl Template {
    /// Writes the descriptors in `data` to `set`.
    pub unsafe fn apply(&self, set: &DescriptorSet, data: *const u8) -> Result {
        self.updates.iter().try_for_each(|update| set.write(update, data))
    }
}

/// Applies `write` to `set`, whichever set it names.
pub unsafe fn apply(set: &DescriptorSet, write: &vk::WriteDescriptorSet) -> Result {
    use vk::DescriptorType as Kind;
    fn run<T>(first: *const T) -> (*const u8, usize) {
        (first.cast(), size_of::<T>())
    }
    let (data, stride) = match write.descriptor_type {
        Kind::SAMPLER
        | Kind::COMBINED_IMAGE_SAMPLER
        | Kind::SAMPLED_IMAGE
        | Kind::STORAGE_IMAGE
        | Kind::INPUT_ATTACHMENT => run(write.p_image_info),
        Kind::UNIFORM_TEXEL_BUFFER | Kind::STORAGE_TEXEL_BUFFER => run(write.p_texel_buffer_view),
        Kind::INLINE_UNIFORM_BLOCK => {
            run(find::<vk::WriteDescriptorSetInlineUniformBlock>(write.p_next).copied().unwrap_or_default().p_data)
        }
        _ => run(write.p_buffer_info),
    };
    let first = Position { binding: write.dst_binding, element: write.dst_array_element };
    set.write(&Update { first, count: write.descriptor_count, kind: write.descriptor_type, offset: 0, stride }, data)
}

unsafe fn copy(copy: &vk::CopyDescriptorSet) -> Result {
    let from = Position { binding: copy.src_binding, element: copy.src_array_element };
    let to = Position { binding: copy.dst_binding, element: copy.dst_array_element };
    copy.dst_set.get().copy(to, copy.src_set.get(), from, copy.descriptor_count)
}

entry_points!(
    unsafe fn vkUpdateDescriptorSets(
        _device: vk::Device,
        write_count: u32,
        writes: *const vk::WriteDescriptorSet,
        copy_count: u32,
        copies: *const vk::CopyDescriptorSet,
    ) -> Void {
        let written = array(writes, write_count).iter().try_for_each(|write| apply(write.dst_set.get(), write));
        Void(written.and_then(|()| array(copies, copy_count).iter().try_for_each(|it| copy(it))))
    }

    #[vulkan(1.1, KHR_descriptor_update_template)]
    unsafe fn vkCreateDescriptorUpdateTemplate(
        _device: vk::Device,
        info: &vk::DescriptorUpdateTemplateCreateInfo,
        _host: Allocator,
        out: &mut vk::DescriptorUpdateTemplate,
    ) -> Result {
        let entries = array(info.p_descriptor_update_entries, info.descriptor_update_entry_count);
        let updates = Vec::from_iter(entries.iter().map(|entry| Update {
            first: Position { binding: entry.dst_binding, element: entry.dst_array_element },
            count: entry.descriptor_count,
            kind: entry.descriptor_type,
            offset: entry.offset,
            stride: entry.stride,
        }));
        vk::DescriptorUpdateTemplate::create(out, Template { updates, bind_point: info.pipeline_bind_point })
    }

    #[vulkan(1.1, KHR_descriptor_update_template)]
    unsafe fn vkDestroyDescriptorUpdateTemplate(
        _device: vk::Device,
        template: vk::DescriptorUpdateTemplate,
        _host: Allocator,
    ) {
        template.destroy();
    }

    #[vulkan(1.1, KHR_descriptor_update_template)]
    unsafe fn vkUpdateDescriptorSetWithTemplate(
        _device: vk::Device,
        set: vk::DescriptorSet,
        template: vk::DescriptorUpdateTemplate,
        data: *const u8,
    ) -> Void {
        Void(template.get().apply(set.get(), data))
    }
);
