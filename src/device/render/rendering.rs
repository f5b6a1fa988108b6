//! What a series of draws renders into: attachments, and what happens to them before and after.

use ash::vk;

use crate::device::ImageView;

/// The targets of the draws between a begin and an end.
#[derive(Clone, Default)]
pub struct Rendering {
    /// The pixels that may change; `None` is all that every attachment has.
    pub area: Option<vk::Rect2D>,
    /// How many layers shaders can select. 0 counts as 1, and it is ignored with a `view_mask`.
    pub layers: u32,
    /// If not 0, each draw runs once for each set bit, into the layer of that number.
    pub view_mask: u32,
    /// The attachment that each fragment output location writes.
    pub colors: Vec<Option<Attachment>>,
    /// The attachment whose depth aspect is tested.
    pub depth: Option<Attachment>,
    /// The attachment whose stencil aspect is tested.
    pub stencil: Option<Attachment>,
}

impl Rendering {
    /// A rendering into one colour attachment.
    pub fn color(attachment: Attachment) -> Self {
        Self { colors: vec![Some(attachment)], ..Self::default() }
    }

    /// Adds a depth attachment.
    #[must_use]
    pub fn with_depth(self, attachment: Attachment) -> Self {
        Self { depth: Some(attachment), ..self }
    }
}

/// One image of a [`Rendering`].
#[derive(Clone)]
pub struct Attachment {
    /// The image's level and layers, and the format to see them in.
    pub view: ImageView,
    /// What the render area starts as.
    pub load: Load,
    /// Whether the result is needed afterwards. If not, the image may or may not receive it.
    pub store: bool,
    /// A single-sampled image that receives the result.
    pub resolve: Option<Resolve>,
}

impl Attachment {
    /// An attachment that keeps its contents and receives the result.
    pub fn load(view: ImageView) -> Self {
        Self { view, load: Load::Keep, store: true, resolve: None }
    }

    /// An attachment that starts as `value` and receives the result.
    pub fn clear(view: ImageView, value: impl Into<ClearValue>) -> Self {
        Self { load: Load::Clear(value.into()), ..Self::load(view) }
    }
}

/// What an attachment holds when a rendering begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Load {
    /// The image's contents.
    Keep,
    /// One value everywhere.
    Clear(ClearValue),
    /// Anything: every pixel that matters will be drawn.
    DontCare,
}

/// A value for one aspect of an image, as the bits of four floats or integers.
///
/// Depth and stencil use the first. Convert from `[f32; 4]`, `[u32; 4]` or `[i32; 4]` for colours, `f32` for depth and
/// `u32` for stencil.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClearValue(pub [u32; 4]);

impl From<[f32; 4]> for ClearValue {
    fn from(color: [f32; 4]) -> Self {
        Self(color.map(f32::to_bits))
    }
}

impl From<[u32; 4]> for ClearValue {
    fn from(color: [u32; 4]) -> Self {
        Self(color)
    }
}

impl From<[i32; 4]> for ClearValue {
    fn from(color: [i32; 4]) -> Self {
        Self(color.map(i32::cast_unsigned))
    }
}

impl From<f32> for ClearValue {
    fn from(depth: f32) -> Self {
        Self([depth.to_bits(), 0, 0, 0])
    }
}

impl From<u32> for ClearValue {
    fn from(stencil: u32) -> Self {
        Self([stencil, 0, 0, 0])
    }
}

/// Where a multisampled attachment's samples are combined when the rendering ends.
#[derive(Clone)]
pub struct Resolve {
    /// A single-sampled view with the attachment's format.
    pub view: ImageView,
    /// `AVERAGE` (for colours that are not integers), `SAMPLE_ZERO`, `MIN` or `MAX` (for depth and stencil).
    pub mode: vk::ResolveModeFlags,
}

/// One of a rendering's attachments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttachmentSlot {
    /// The colour attachment at this location.
    Color(u32),
    /// The depth attachment.
    Depth,
    /// The stencil attachment.
    Stencil,
}

/// The vertices and instances of one draw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Draw {
    /// How many vertices, or indices.
    pub count: u32,
    /// The first vertex, or the position of the first index.
    pub first: u32,
    /// With `Some(offset)`, vertices are the index buffer's values plus `offset`.
    pub indexed: Option<i32>,
    /// How many times the vertices are drawn.
    pub instances: u32,
    /// The index of the first instance.
    pub first_instance: u32,
    /// The shader's `DrawIndex`.
    pub draw_index: u32,
}

impl Draw {
    /// One instance of the first `count` vertices.
    pub fn vertices(count: u32) -> Self {
        Self { count, instances: 1, ..Self::default() }
    }

    /// One instance of the vertices that the first `count` indices name.
    pub fn indices(count: u32) -> Self {
        Self { indexed: Some(0), ..Self::vertices(count) }
    }
}
