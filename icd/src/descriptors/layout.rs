//! Descriptor set layouts and pipeline layouts.

use std::sync::Arc;

use ash::vk;
use quadrille::{BindGroupLayout, BindingLayout, Sampler};

use crate::boundary::{Allocator, Object, Result, array, entry_points, find, find_mut, objects};
use crate::physical::limits::{DESCRIPTORS, INLINE_BLOCK_SIZE};

/// One binding of a set.
pub struct Binding {
    /// Its number in shaders.
    pub number: u32,
    /// What its descriptors are.
    pub kind: vk::DescriptorType,
    /// How many descriptors it has, or how many bytes if it is an inline uniform block.
    pub count: u32,
    /// Whether each set chooses its own count, up to that.
    pub is_variable: bool,
    /// A sampler for each descriptor, or none.
    pub immutable_samplers: Vec<Sampler>,
}

impl Binding {
    /// Whether the binding is an inline uniform block.
    pub fn is_inline(&self) -> bool {
        self.kind == vk::DescriptorType::INLINE_UNIFORM_BLOCK
    }

    fn for_library(&self) -> BindingLayout {
        use vk::DescriptorType as Kind;
        BindingLayout {
            binding: self.number,
            count: if self.is_inline() { 1 } else { self.count },
            dynamic: matches!(self.kind, Kind::UNIFORM_BUFFER_DYNAMIC | Kind::STORAGE_BUFFER_DYNAMIC),
        }
    }
}

/// A `VkDescriptorSetLayout`.
pub struct SetLayout {
    /// The bindings, by rising number.
    pub bindings: Vec<Binding>,
    /// The same, as the library needs them.
    pub library: BindGroupLayout,
}

/// A `VkPipelineLayout`. Pipelines do not depend on it; only pushed descriptors do.
pub type PipelineLayout = Vec<Option<Arc<SetLayout>>>;

objects!(vk::DescriptorSetLayout => Arc<SetLayout>, vk::PipelineLayout => PipelineLayout);

unsafe fn bindings(info: &vk::DescriptorSetLayoutCreateInfo) -> Vec<Binding> {
    use vk::DescriptorType as Kind;
    let flags = find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>(info.p_next).copied().unwrap_or_default();
    let flags = array(flags.p_binding_flags, flags.binding_count);
    let read = |(index, binding): (usize, &vk::DescriptorSetLayoutBinding)| {
        let has_samplers = matches!(binding.descriptor_type, Kind::SAMPLER | Kind::COMBINED_IMAGE_SAMPLER);
        let samplers = array(binding.p_immutable_samplers, if has_samplers { binding.descriptor_count } else { 0 });
        Binding {
            number: binding.binding,
            kind: binding.descriptor_type,
            count: binding.descriptor_count,
            is_variable: flags
                .get(index)
                .is_some_and(|it| it.contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT)),
            immutable_samplers: samplers.iter().map(|sampler| sampler.get().clone()).collect(),
        }
    };
    let mut bindings: Vec<_> = array(info.p_bindings, info.binding_count).iter().enumerate().map(read).collect();
    bindings.sort_by_key(|binding| binding.number);
    bindings
}

entry_points!(
    unsafe fn vkCreateDescriptorSetLayout(
        _device: vk::Device,
        info: &vk::DescriptorSetLayoutCreateInfo,
        _host: Allocator,
        out: &mut vk::DescriptorSetLayout,
    ) -> Result {
        let bindings = bindings(info);
        let library = BindGroupLayout::new(bindings.iter().map(Binding::for_library))?;
        vk::DescriptorSetLayout::create(out, Arc::new(SetLayout { bindings, library }))
    }

    unsafe fn vkDestroyDescriptorSetLayout(_device: vk::Device, layout: vk::DescriptorSetLayout, _host: Allocator) {
        layout.destroy();
    }

    #[vulkan(1.1, KHR_maintenance3)]
    unsafe fn vkGetDescriptorSetLayoutSupport(
        _device: vk::Device,
        info: &vk::DescriptorSetLayoutCreateInfo,
        out: &mut vk::DescriptorSetLayoutSupport,
    ) {
        let bindings = bindings(info);
        let most = |binding: &Binding| if binding.is_inline() { INLINE_BLOCK_SIZE } else { DESCRIPTORS };
        let total: u64 = bindings.iter().map(|binding| u64::from(binding.for_library().count)).sum();
        out.supported = (total <= u32::MAX.into() && bindings.iter().all(|it| it.count <= most(it))).into();
        if let Some(variable) = find_mut::<vk::DescriptorSetVariableDescriptorCountLayoutSupport>(out.p_next) {
            variable.max_variable_descriptor_count = bindings.iter().find(|it| it.is_variable).map_or(0, most);
        }
    }

    unsafe fn vkCreatePipelineLayout(
        _device: vk::Device,
        info: &vk::PipelineLayoutCreateInfo,
        _host: Allocator,
        out: &mut vk::PipelineLayout,
    ) -> Result {
        let sets = array(info.p_set_layouts, info.set_layout_count);
        vk::PipelineLayout::create(out, sets.iter().map(|set| set.try_get().cloned()).collect())
    }

    unsafe fn vkDestroyPipelineLayout(_device: vk::Device, layout: vk::PipelineLayout, _host: Allocator) {
        layout.destroy();
    }
);
