//! The images that a pass renders into.

use super::layout::{ATTACHMENTS, Rect, TileFormat};
use super::state::Entry;
use crate::image::Surface;

/// The attachments of a pass, and the part of them that it covers.
#[derive(Clone, Debug)]
pub struct Target {
    /// The formats and the sample count of the attachments' surfaces.
    pub format: TileFormat,
    /// The colour attachments, then depth and stencil.
    pub attachments: [Option<TargetAttachment>; ATTACHMENTS],
    /// The pixels that may change.
    pub area: Rect,
    /// The number of layers; with views, one more than the last view's number.
    pub layers: u32,
    /// If not 0, each draw runs once for each set bit, into the layer of that number.
    pub view_mask: u32,
}

impl Target {
    /// Whether the pass renders into `layer`.
    pub(super) fn has_layer(&self, layer: u32) -> bool {
        layer < self.layers && (self.view_mask == 0 || self.view_mask >> layer & 1 != 0)
    }

    /// The views that a draw runs for, which without multiview is view 0.
    pub(super) fn views(&self) -> impl Iterator<Item = u32> + use<> {
        let mask = self.view_mask.max(1);
        (0..u32::BITS - mask.leading_zeros()).filter(move |view| mask >> view & 1 != 0)
    }
}

/// One image of a pass.
#[derive(Clone, Copy, Debug)]
pub struct TargetAttachment {
    /// Its texels, of 1, 2, 4, 8 or 16 bytes.
    pub surface: Surface,
    /// The words that its planes start with, in place of the surface's.
    pub clear: Option<[u32; 4]>,
    /// Whether the surface must hold the result in the end.
    pub store: bool,
    /// A surface of the same format with one sample, which receives the result in the end.
    pub resolve: Option<(Surface, Reduction)>,
}

/// How a pixel's samples become one.
#[derive(Clone, Copy, Debug)]
pub enum Reduction {
    /// The first sample.
    First,
    /// The least depth or stencil value.
    Least,
    /// The greatest depth or stencil value.
    Greatest,
    /// The result of a kernel that takes a [`ResolveArgs`](super::ResolveArgs).
    Kernel(Entry),
}
