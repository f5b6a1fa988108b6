//! The one form of a render pass, read from either form of `VkRenderPassCreateInfo`.
//!
//! Layouts and dependencies are dropped: images have one layout, and each subpass ends before the next begins.

use ash::vk;

use crate::boundary::{array, find};

/// An index into a render pass's attachments, unless the reference is unused.
pub type Reference = Option<usize>;

fn reference(attachment: u32) -> Reference {
    (attachment != vk::ATTACHMENT_UNUSED).then_some(attachment as usize)
}

/// What happens to some aspects of an attachment before their first use and after their last.
#[derive(Clone, Copy)]
pub struct Operations {
    /// Before.
    pub load: vk::AttachmentLoadOp,
    /// After.
    pub store: vk::AttachmentStoreOp,
}

/// One attachment.
pub struct Attachment {
    /// For colour or depth.
    pub main: Operations,
    /// For stencil.
    pub stencil: Operations,
    /// Whether another attachment may show the same memory.
    pub may_alias: bool,
}

/// One subpass.
#[derive(Default)]
pub struct Subpass {
    /// The views that are drawn; 0 without multiview.
    pub view_mask: u32,
    /// The input attachments.
    pub inputs: Vec<Reference>,
    /// The colour attachments.
    pub colors: Vec<Reference>,
    /// Where each colour attachment is resolved to; empty if none is.
    pub resolves: Vec<Reference>,
    /// The depth and stencil attachment.
    pub depth_stencil: Reference,
    /// Where that is resolved to.
    pub depth_stencil_resolve: Reference,
    /// How depth is resolved.
    pub depth_mode: vk::ResolveModeFlags,
    /// How stencil is resolved.
    pub stencil_mode: vk::ResolveModeFlags,
}

impl Subpass {
    /// Whether the subpass reads or writes the attachment `index`.
    pub fn uses(&self, index: usize) -> bool {
        let singles = [self.depth_stencil, self.depth_stencil_resolve];
        [&self.inputs[..], &self.colors, &self.resolves, &singles].iter().any(|list| list.contains(&Some(index)))
    }
}

/// A `VkRenderPass`.
pub struct RenderPass {
    /// The attachments.
    pub attachments: Vec<Attachment>,
    /// The subpasses, in order.
    pub subpasses: Vec<Subpass>,
}

/// Reads the members that the two forms name alike, and has `$finish` add the rest to each subpass.
macro_rules! read {
    ($info:ident, $finish:expr) => {
        RenderPass {
            attachments: Vec::from_iter(array($info.p_attachments, $info.attachment_count).iter().map(|it| {
                Attachment {
                    main: Operations { load: it.load_op, store: it.store_op },
                    stencil: Operations { load: it.stencil_load_op, store: it.stencil_store_op },
                    may_alias: it.flags.contains(vk::AttachmentDescriptionFlags::MAY_ALIAS),
                }
            })),
            subpasses: Vec::from_iter(array($info.p_subpasses, $info.subpass_count).iter().enumerate().map(
                |(index, it)| {
                    let [inputs, colors, resolves] = [
                        array(it.p_input_attachments, it.input_attachment_count),
                        array(it.p_color_attachments, it.color_attachment_count),
                        array(it.p_resolve_attachments, it.color_attachment_count),
                    ]
                    .map(|list| list.iter().map(|used| reference(used.attachment)).collect());
                    let depth_stencil =
                        it.p_depth_stencil_attachment.as_ref().and_then(|used| reference(used.attachment));
                    $finish(index, it, Subpass { inputs, colors, resolves, depth_stencil, ..Default::default() })
                },
            )),
        }
    };
}

impl RenderPass {
    /// Reads the structure of Vulkan 1.0.
    pub unsafe fn from_first_form(info: &vk::RenderPassCreateInfo) -> Self {
        let multiview = find::<vk::RenderPassMultiviewCreateInfo>(info.p_next).copied().unwrap_or_default();
        let masks = array(multiview.p_view_masks, multiview.subpass_count);
        read!(info, |index: usize, _, common| Subpass { view_mask: masks.get(index).copied().unwrap_or(0), ..common })
    }

    /// Reads the structure of Vulkan 1.2.
    pub unsafe fn from_second_form(info: &vk::RenderPassCreateInfo2) -> Self {
        read!(info, |_, subpass: &vk::SubpassDescription2, common| {
            let resolve =
                find::<vk::SubpassDescriptionDepthStencilResolve>(subpass.p_next).copied().unwrap_or_default();
            let target = resolve.p_depth_stencil_resolve_attachment.as_ref();
            Subpass {
                view_mask: subpass.view_mask,
                depth_stencil_resolve: target.and_then(|used| reference(used.attachment)),
                depth_mode: resolve.depth_resolve_mode,
                stencil_mode: resolve.stencil_resolve_mode,
                ..common
            }
        })
    }
}
