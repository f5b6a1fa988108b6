//! Turns each subpass of a render pass instance, and each dynamic rendering, into a [`Rendering`] of the library.
//!
//! An attachment's load operation applies where each of its views is first used, and its store operation after its last
//! use ("Render Pass Load Operations" in the specification); in between it is stored and loaded again.

use std::sync::Arc;

use ash::vk::{self, ImageAspectFlags as Aspect};
use quadrille::{Attachment, ClearValue, CommandList, ImageView, Load, Rendering, Resolve};
use smallvec::SmallVec;

use super::description::{Operations, Reference, RenderPass, Subpass};
use crate::boundary::{Object, array, find};

/// One aspect's part of a `VkClearValue`.
pub fn clear_value(value: vk::ClearValue, aspect: Aspect) -> ClearValue {
    // SAFETY: every member of the union is plain numbers.
    unsafe {
        match aspect {
            Aspect::DEPTH => value.depth_stencil.depth.into(),
            Aspect::STENCIL => value.depth_stencil.stencil.into(),
            _ => value.color.uint32.into(),
        }
    }
}

fn load(operation: vk::AttachmentLoadOp, value: vk::ClearValue, aspect: Aspect) -> Load {
    match operation {
        vk::AttachmentLoadOp::CLEAR => Load::Clear(clear_value(value, aspect)),
        vk::AttachmentLoadOp::DONT_CARE => Load::DontCare,
        _ => Load::Keep,
    }
}

fn has(view: &ImageView, aspect: Aspect) -> bool {
    view.info().aspects.contains(aspect)
}

fn resolve(target: Option<&ImageView>, mode: vk::ResolveModeFlags, aspect: Aspect) -> Option<Resolve> {
    target.filter(|view| !mode.is_empty() && has(view, aspect)).map(|view| Resolve { view: view.clone(), mode })
}

/// The rendering that `vkCmdBeginRendering` begins. A suspended one ends without resolving, and is resumed by loading.
pub unsafe fn dynamic(info: &vk::RenderingInfo) -> Rendering {
    let resuming = info.flags.contains(vk::RenderingFlags::RESUMING);
    let suspending = info.flags.contains(vk::RenderingFlags::SUSPENDING);
    let attachment = |it: &vk::RenderingAttachmentInfo, aspect| {
        let view = it.image_view.try_get()?.for_attachments.clone();
        let resolves = !suspending && !it.resolve_mode.is_empty();
        let target = resolves.then(|| it.resolve_image_view.try_get()).flatten();
        Some(Attachment {
            view,
            load: if resuming { Load::Keep } else { load(it.load_op, it.clear_value, aspect) },
            store: suspending || it.store_op != vk::AttachmentStoreOp::DONT_CARE,
            resolve: resolve(target.map(|view| &view.for_attachments), it.resolve_mode, aspect),
        })
    };
    let colors = array(info.p_color_attachments, info.color_attachment_count);
    Rendering {
        area: Some(render_area(info.render_area, info.p_next)),
        layers: info.layer_count,
        view_mask: info.view_mask,
        colors: colors.iter().map(|it| attachment(it, Aspect::COLOR)).collect(),
        depth: info.p_depth_attachment.as_ref().and_then(|it| attachment(it, Aspect::DEPTH)),
        stencil: info.p_stencil_attachment.as_ref().and_then(|it| attachment(it, Aspect::STENCIL)),
    }
}

/// The render area, which a device group may give for its one device.
unsafe fn render_area(given: vk::Rect2D, chain: crate::boundary::Chain) -> vk::Rect2D {
    let group = find::<vk::DeviceGroupRenderPassBeginInfo>(chain).copied().unwrap_or_default();
    array(group.p_device_render_areas, group.device_render_area_count).first().copied().unwrap_or(given)
}

/// A render pass instance that is being recorded.
pub struct Instance {
    pass: Arc<RenderPass>,
    views: SmallVec<[ImageView; 4]>,
    clear_values: SmallVec<[vk::ClearValue; 4]>,
    area: vk::Rect2D,
    layers: u32,
    /// The subpass that [`Instance::begin_subpass`] begins.
    next: usize,
}

impl Instance {
    /// An instance before its first subpass.
    pub unsafe fn new(info: &vk::RenderPassBeginInfo) -> Self {
        let framebuffer = info.framebuffer.get();
        let imageless = find::<vk::RenderPassAttachmentBeginInfo>(info.p_next).filter(|it| it.attachment_count > 0);
        let views = match imageless {
            Some(it) => super::attachment_views(it.p_attachments, it.attachment_count),
            None => framebuffer.views.clone(),
        };
        let pass = info.render_pass.get().clone();
        // The pointer need not be valid in a pass that clears nothing.
        let mut loads = pass.attachments.iter().flat_map(|it| [it.main.load, it.stencil.load]);
        let count = if loads.any(|load| load == vk::AttachmentLoadOp::CLEAR) { info.clear_value_count } else { 0 };
        let clear_values = SmallVec::from_slice(array(info.p_clear_values, count));
        let area = render_area(info.render_area, info.p_next);
        Self { pass, views, clear_values, area, layers: framebuffer.layers, next: 0 }
    }

    /// Records the start of the next subpass.
    pub fn begin_subpass(&mut self, list: &mut CommandList) {
        let subpass = self.subpass();
        for index in 0..self.views.len() {
            if self.fresh_views(index) != 0 && subpass.uses(index) && !self.loads_in_subpass(index) {
                self.clear_beforehand(index, list);
            }
        }
        let color = |(location, &used): (usize, &Reference)| {
            let target = subpass.resolves.get(location).copied().flatten();
            let is_integer = quadrille::Format::get(self.views[used?].info().format)?.numeric.is_integer();
            let mode = if is_integer { vk::ResolveModeFlags::SAMPLE_ZERO } else { vk::ResolveModeFlags::AVERAGE };
            self.attachment(used, Aspect::COLOR, target, mode)
        };
        let (tested, target) = (subpass.depth_stencil, subpass.depth_stencil_resolve);
        list.begin_rendering(Rendering {
            colors: subpass.colors.iter().enumerate().map(color).collect(),
            depth: self.attachment(tested, Aspect::DEPTH, target, subpass.depth_mode),
            stencil: self.attachment(tested, Aspect::STENCIL, target, subpass.stencil_mode),
            ..self.without_attachments(subpass.view_mask)
        });
        self.next += 1;
    }

    fn subpass(&self) -> &Subpass {
        &self.pass.subpasses[self.next]
    }

    fn without_attachments(&self, view_mask: u32) -> Rendering {
        Rendering { area: Some(self.area), layers: self.layers, view_mask, ..Default::default() }
    }

    /// The views of this subpass in which no earlier one used the attachment. Without multiview there is one view.
    fn fresh_views(&self, index: usize) -> u32 {
        let earlier = self.pass.subpasses[..self.next].iter().filter(|subpass| subpass.uses(index));
        earlier.fold(self.subpass().view_mask.max(1), |fresh, subpass| fresh & !subpass.view_mask.max(1))
    }

    /// Whether the subpass's own rendering can carry out the load operation. It cannot for only some of its views, nor
    /// for an input attachment, which shaders read from the image.
    fn loads_in_subpass(&self, index: usize) -> bool {
        let subpass = self.subpass();
        let is_resolved_into = subpass.depth_stencil_resolve == Some(index);
        self.fresh_views(index) == subpass.view_mask.max(1)
            && !subpass.inputs.contains(&Some(index))
            && !is_resolved_into
    }

    fn operations(&self, index: usize, aspect: Aspect) -> Operations {
        let description = &self.pass.attachments[index];
        if aspect == Aspect::STENCIL { description.stencil } else { description.main }
    }

    fn first_load(&self, index: usize, aspect: Aspect) -> Load {
        load(self.operations(index, aspect).load, self.clear_values.get(index).copied().unwrap_or_default(), aspect)
    }

    /// Records an empty rendering that clears the attachment's fresh views, if its load operation says so.
    fn clear_beforehand(&self, index: usize, list: &mut CommandList) {
        let view = &self.views[index];
        let [color, depth, stencil] = [Aspect::COLOR, Aspect::DEPTH, Aspect::STENCIL].map(|aspect| {
            let load = self.first_load(index, aspect);
            let clears = has(view, aspect) && matches!(load, Load::Clear(_));
            clears.then(|| Attachment { load, ..Attachment::load(view.clone()) })
        });
        if color.is_some() || depth.is_some() || stencil.is_some() {
            let view_mask = self.subpass().view_mask & self.fresh_views(index);
            list.begin_rendering(Rendering {
                colors: vec![color],
                depth,
                stencil,
                ..self.without_attachments(view_mask)
            });
            list.end_rendering();
        }
    }

    fn attachment(
        &self,
        used: Reference,
        aspect: Aspect,
        target: Reference,
        mode: vk::ResolveModeFlags,
    ) -> Option<Attachment> {
        let index = used.filter(|&index| has(&self.views[index], aspect))?;
        let is_needed = self.pass.attachments[index].may_alias
            || self.subpass().inputs.contains(&used)
            || self.pass.subpasses[self.next + 1..].iter().any(|later| later.uses(index));
        Some(Attachment {
            view: self.views[index].clone(),
            load: if self.loads_in_subpass(index) { self.first_load(index, aspect) } else { Load::Keep },
            store: is_needed || self.operations(index, aspect).store != vk::AttachmentStoreOp::DONT_CARE,
            resolve: resolve(target.map(|target| &self.views[target]), mode, aspect),
        })
    }
}
