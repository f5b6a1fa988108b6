//! What a pipeline's shaders expect to find in bind groups.

use crate::spirv::{Import, Shader};

/// What a shader does with a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BindingKind {
    /// It reads or writes a uniform or storage buffer.
    Buffer,
    /// It samples, reads or writes an image or texel buffer.
    Image,
    /// It samples with a sampler. A combined binding is listed both as an image and as this.
    Sampler,
}

/// A binding that a pipeline uses. One that a shader only declares does not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BindingUse {
    /// The number of the bind group.
    pub set: u32,
    /// The number within the group.
    pub binding: u32,
    /// What it is used as.
    pub kind: BindingKind,
}

/// Each binding that `shaders` use, once, in rising order.
pub(super) fn bindings<'a>(shaders: impl IntoIterator<Item = &'a Shader>) -> Vec<BindingUse> {
    let uses = shaders.into_iter().flat_map(Shader::uses).flat_map(|(import, _)| match import {
        Import::Buffer(binding) => [Some((*binding, BindingKind::Buffer)), None],
        Import::Image(used) => [Some((used.image, BindingKind::Image)), used.sampler.zip(Some(BindingKind::Sampler))],
        _ => [None; 2],
    });
    let uses = uses.flatten().map(|(at, kind)| BindingUse { set: at.set, binding: at.binding, kind });
    std::collections::BTreeSet::from_iter(uses).into_iter().collect()
}
