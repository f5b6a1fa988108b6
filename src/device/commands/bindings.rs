//! The bind groups and push constants of a running list, as pipelines look them up.

use quadrille_runtime::abi::{Descriptor, PUSH_CONSTANT_BYTES};

use super::BindPoint;
use super::state::element;
use crate::device::BindGroup;
use crate::device::limits::BIND_GROUPS;
use crate::error::{Error, Result, ensure};
use crate::pipeline::Bound;
use crate::spirv::Binding;

/// Groups with their dynamic offsets, by set number.
type Groups<'a> = [Option<(&'a BindGroup, &'a [u32])>; BIND_GROUPS];

/// What is bound at both bind points.
pub(super) struct Bindings<'a> {
    groups: [Groups<'a>; 2],
    push_constants: [u8; PUSH_CONSTANT_BYTES],
}

impl<'a> Bindings<'a> {
    pub(super) fn new() -> Self {
        Self { groups: Default::default(), push_constants: [0; PUSH_CONSTANT_BYTES] }
    }

    pub(super) fn set_group(
        &mut self,
        point: BindPoint,
        index: u32,
        group: &'a BindGroup,
        offsets: &'a [u32],
    ) -> Result<()> {
        let (given, needed) = (offsets.len(), group.layout().dynamic_count());
        ensure!(given == needed, "bind group {index} has {needed} dynamic buffers, but is given {given} offsets");
        *element(&mut self.groups[point as usize], index, "bind group")? = Some((group, offsets));
        Ok(())
    }

    pub(super) fn push(&mut self, offset: u32, bytes: &[u8]) -> Result<()> {
        let range = offset as usize..offset as usize + bytes.len();
        let outside =
            || Error::Invalid(format!("push constants {range:?} pass the limit of {PUSH_CONSTANT_BYTES} bytes"));
        self.push_constants.get_mut(range.clone()).ok_or_else(outside)?.copy_from_slice(bytes);
        Ok(())
    }

    /// What the pipelines of one bind point see.
    pub(super) fn at(&self, point: BindPoint) -> impl Bound {
        View { groups: &self.groups[point as usize], push_constants: &self.push_constants }
    }
}

struct View<'a> {
    groups: &'a Groups<'a>,
    push_constants: &'a [u8; PUSH_CONSTANT_BYTES],
}

// SAFETY: the list that is running keeps its bind groups alive, and they their resources.
unsafe impl Bound for View<'_> {
    fn descriptors(&self, Binding { set, binding }: Binding) -> (&[Descriptor], &[u32]) {
        let bound = self.groups.get(set as usize).copied().flatten();
        bound.map_or((&[], &[]), |(group, offsets)| group.descriptors(binding, offsets))
    }

    fn push_constants(&self) -> &[u8; PUSH_CONSTANT_BYTES] {
        self.push_constants
    }
}
