//! A descriptor set, and the writes and copies that fill it.

use std::sync::Arc;

use ash::vk;
use quadrille::{BindGroup, Buffer, Error, Resource};

use super::layout::{Binding, SetLayout};
use crate::boundary::{Object, Result, objects};

/// A `VkDescriptorSet`, or the descriptors that were pushed to a command buffer.
pub struct DescriptorSet {
    /// What the set holds.
    pub layout: Arc<SetLayout>,
    /// The descriptors.
    pub group: BindGroup,
}
objects!(vk::DescriptorSet => DescriptorSet);

/// A descriptor, or a byte of an inline uniform block.
#[derive(Clone, Copy)]
pub struct Position {
    /// The binding's number.
    pub binding: u32,
    /// The array element or byte.
    pub element: u32,
}

/// A run of descriptors in the application's memory, as a write or an entry of a template gives it.
#[derive(Clone, Copy)]
pub struct Update {
    /// Where the first goes.
    pub first: Position,
    /// How many there are.
    pub count: u32,
    /// Which structure each is.
    pub kind: vk::DescriptorType,
    /// Where the first is, counted from the address that the update is applied with.
    pub offset: usize,
    /// The bytes from one to the next.
    pub stride: usize,
}

impl DescriptorSet {
    /// A set that holds only its immutable samplers. `variable_count` is the count of a binding that lets the set
    /// choose.
    pub fn new(device: &quadrille::Device, layout: &Arc<SetLayout>, variable_count: u32) -> Result<Self> {
        let group = match layout.bindings.last() {
            Some(last) if last.is_variable && !last.is_inline() => {
                BindGroup::truncated(&layout.library, variable_count)?
            }
            _ => BindGroup::with_layout(&layout.library, [])?,
        };
        for binding in &layout.bindings {
            let count = if binding.is_variable { variable_count } else { binding.count };
            let block =
                binding.is_inline().then(|| Buffer::new(device, count.into())).transpose()?.map(Resource::Buffer);
            let samplers = binding.immutable_samplers.iter().take(count as usize).cloned().map(Resource::Sampler);
            for (element, resource) in (0..).zip(samplers.chain(block)) {
                // SAFETY: nothing else has the new group.
                unsafe { group.set(binding.number, element, resource) }?;
            }
        }
        Ok(Self { layout: layout.clone(), group })
    }

    /// The places from `first` on, which run into the following bindings ("Descriptor Set Updates" in the
    /// specification).
    fn places(&self, first: Position) -> impl Iterator<Item = (&Binding, u32)> {
        let bindings = &self.layout.bindings;
        let mut skipped = first.element;
        bindings[bindings.partition_point(|binding| binding.number < first.binding)..].iter().flat_map(move |binding| {
            let start = skipped.min(binding.count);
            skipped -= start;
            (start..binding.count).map(move |element| (binding, element))
        })
    }

    /// The address of one byte of an inline uniform block.
    unsafe fn inline_byte(&self, binding: &Binding, offset: u32) -> Result<*mut u8> {
        match self.group.get(binding.number, 0)? {
            Resource::Buffer(block) if u64::from(offset) < block.size() => Ok(block.as_ptr().add(offset as usize)),
            _ => Err(Error::Invalid(format!("binding {} has no inline byte {offset}", binding.number)).into()),
        }
    }

    /// Stores a descriptor, with the binding's immutable sampler in place of any other.
    unsafe fn store(&self, binding: &Binding, element: u32, resource: Resource) -> Result {
        let resource = match (binding.immutable_samplers.get(element as usize), resource) {
            (None, resource) => resource,
            (Some(sampler), Resource::Image(view) | Resource::Sampled(view, _)) => {
                Resource::Sampled(view, sampler.clone())
            }
            (Some(sampler), _) => Resource::Sampler(sampler.clone()),
        };
        Ok(self.group.set(binding.number, element, resource)?)
    }

    /// Applies `update`, whose descriptors lie at its offset from `data`.
    pub unsafe fn write(&self, update: &Update, data: *const u8) -> Result {
        for (index, (binding, element)) in self.places(update.first).take(update.count as usize).enumerate() {
            if binding.is_inline() {
                *self.inline_byte(binding, element)? = *data.add(update.offset + index);
            } else {
                let source = data.add(update.offset + index * update.stride);
                self.store(binding, element, read(update.kind, source, binding.immutable_samplers.is_empty())?)?;
            }
        }
        Ok(())
    }

    /// Copies `count` descriptors of `source` from `from` on to this set from `to` on.
    pub unsafe fn copy(&self, to: Position, source: &Self, from: Position, count: u32) -> Result {
        for ((target, at), (origin, element)) in self.places(to).zip(source.places(from)).take(count as usize) {
            if target.is_inline() {
                *self.inline_byte(target, at)? = *source.inline_byte(origin, element)?;
            } else {
                self.store(target, at, source.group.get(origin.number, element)?)?;
            }
        }
        Ok(())
    }
}

/// Reads the structure for one descriptor. Members that its type ignores may hold anything, and are not followed.
unsafe fn read(kind: vk::DescriptorType, source: *const u8, takes_sampler: bool) -> Result<Resource> {
    use vk::DescriptorType as Kind;
    let image = || source.cast::<vk::DescriptorImageInfo>().read_unaligned();
    let view = || image().image_view.try_get().map(|view| view.for_shaders.clone());
    let sampler = || takes_sampler.then(|| image().sampler.try_get().cloned()).flatten();
    let resource = match kind {
        Kind::SAMPLER => sampler().map(Resource::Sampler),
        Kind::COMBINED_IMAGE_SAMPLER => match (view(), sampler()) {
            (Some(view), Some(sampler)) => Some(Resource::Sampled(view, sampler)),
            (view, sampler) => view.map(Resource::Image).or(sampler.map(Resource::Sampler)),
        },
        Kind::SAMPLED_IMAGE | Kind::STORAGE_IMAGE | Kind::INPUT_ATTACHMENT => view().map(Resource::Image),
        Kind::UNIFORM_TEXEL_BUFFER | Kind::STORAGE_TEXEL_BUFFER => {
            source.cast::<vk::BufferView>().read_unaligned().try_get().cloned().map(Resource::Texels)
        }
        _ => {
            let info = source.cast::<vk::DescriptorBufferInfo>().read_unaligned();
            info.buffer.try_get().map(|buffer| buffer.range(info.offset, info.range)).transpose()?.map(Resource::Buffer)
        }
    };
    Ok(resource.unwrap_or_default())
}
