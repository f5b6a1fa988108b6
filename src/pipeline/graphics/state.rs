//! The fixed-function state of a draw, in one plain form whether a pipeline or a command sets it.
//!
//! Names and meanings are Vulkan's. The defaults draw opaque, unculled triangle lists over the whole render area.
//! Plain numbers (viewports, references, masks, constants, strides) never cause a compile; a new combination of
//! formats, operations and factors compiles a kernel at the first draw that uses it.

use ash::vk;
use quadrille_runtime::format::Format;
pub use quadrille_runtime::render::DepthBias;

pub use crate::routines::blend::{Blend, BlendEquation};

/// The most colour attachments in a rendering.
pub const MAX_COLOR_ATTACHMENTS: usize = quadrille_runtime::render::MAX_COLORS;
/// The most vertex attribute locations.
pub const MAX_VERTEX_ATTRIBUTES: usize = 32;
/// The most vertex buffer bindings.
pub const MAX_VERTEX_BINDINGS: usize = 32;
/// The most viewports and scissors.
pub const MAX_VIEWPORTS: usize = 16;

/// Everything but shaders and resources that decides what a draw does.
#[derive(Clone, Copy, Debug, Default)]
pub struct GraphicsState {
    /// Where the vertex shader's inputs come from.
    pub vertex_input: VertexInput,
    /// How vertices form primitives.
    pub assembly: Assembly,
    /// Where primitives land in the framebuffer.
    pub viewports: Viewports,
    /// How primitives become fragments.
    pub rasterization: Rasterization,
    /// How fragments cover samples.
    pub multisample: Multisample,
    /// The depth and depth bounds tests.
    pub depth: Depth,
    /// The stencil test.
    pub stencil: Stencil,
    /// How colours reach the attachments.
    pub color: ColorOutput,
}

/// The layout of vertex buffers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VertexInput {
    /// The attribute at each shader location. A location without one reads as (0, 0, 0, 1).
    pub attributes: [Option<VertexAttribute>; MAX_VERTEX_ATTRIBUTES],
    /// How each bound buffer is stepped through.
    pub bindings: [VertexBinding; MAX_VERTEX_BINDINGS],
}

impl VertexInput {
    /// Tightly packed per-vertex records in binding 0, with one attribute of each format at locations 0, 1, ...
    ///
    /// Formats past [`MAX_VERTEX_ATTRIBUTES`] are ignored.
    pub fn interleaved(formats: &[vk::Format]) -> Self {
        let mut input = Self::default();
        let mut offset = 0;
        for (attribute, &format) in input.attributes.iter_mut().zip(formats) {
            *attribute = Some(VertexAttribute { binding: 0, format, offset });
            offset += Format::get(format).map_or(0, |format| format.bytes);
        }
        input.bindings[0].stride = offset;
        input
    }
}

/// One field of the records in a vertex buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct VertexAttribute {
    /// The buffer binding that holds it.
    pub binding: u32,
    /// How it is encoded.
    pub format: vk::Format,
    /// Its distance in bytes from the start of a record.
    pub offset: u32,
}

/// How a vertex buffer is stepped through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VertexBinding {
    /// Bytes from one record to the next.
    pub stride: u32,
    /// What moves on to the next record.
    pub rate: InputRate,
}

/// What selects a record of a vertex buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InputRate {
    /// The vertex index.
    #[default]
    Vertex,
    /// The instance index.
    Instance {
        /// How many instances share a record; with 0 they all do.
        divisor: u32,
    },
}

/// How vertices form primitives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assembly {
    /// Any list, strip or fan. Adjacent vertices of the adjacency topologies are skipped.
    pub topology: vk::PrimitiveTopology,
    /// Whether an index with all bits set starts a new list, strip or fan.
    pub primitive_restart: bool,
    /// Whether flat inputs come from a primitive's last vertex, not its first.
    pub provoking_last: bool,
}

impl Default for Assembly {
    fn default() -> Self {
        Self { topology: vk::PrimitiveTopology::TRIANGLE_LIST, primitive_restart: false, provoking_last: false }
    }
}

/// Viewports and scissors. A shader that selects one past [`MAX_VIEWPORTS`] gets the first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Viewports {
    /// `None` is the render area, with depth from 0 to 1.
    pub viewports: [Option<vk::Viewport>; MAX_VIEWPORTS],
    /// `None` is the render area.
    pub scissors: [Option<vk::Rect2D>; MAX_VIEWPORTS],
    /// Whether clip-space depth runs from -w to w, as in OpenGL, not from 0 to w.
    pub negative_one_to_one: bool,
}

/// How primitives become fragments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rasterization {
    /// Whether primitives are dropped after vertex shading.
    pub discard: bool,
    /// Whether triangles are filled, or drawn as edges or corners.
    pub polygon_mode: vk::PolygonMode,
    /// Which faces are dropped.
    pub cull_mode: vk::CullModeFlags,
    /// Which winding is the front.
    pub front_face: vk::FrontFace,
    /// Whether fragment depth is clamped to the viewport's range.
    pub depth_clamp: bool,
    /// Whether primitives are clipped to the near and far planes; `None` is the opposite of `depth_clamp`.
    pub depth_clip: Option<bool>,
    /// Whether `depth_bias` applies.
    pub depth_bias_enable: bool,
    /// The offset added to the depth of triangles.
    pub depth_bias: DepthBias,
    /// The width of lines in pixels.
    pub line_width: f32,
    /// `BRESENHAM` follows the diamond-exit rule. Any other mode draws rectangles.
    pub line_mode: vk::LineRasterizationModeKHR,
}

impl Default for Rasterization {
    fn default() -> Self {
        Self {
            discard: false,
            polygon_mode: vk::PolygonMode::FILL,
            cull_mode: vk::CullModeFlags::NONE,
            front_face: vk::FrontFace::COUNTER_CLOCKWISE,
            depth_clamp: false,
            depth_clip: None,
            depth_bias_enable: false,
            depth_bias: DepthBias::default(),
            line_width: 1.0,
            line_mode: vk::LineRasterizationModeKHR::DEFAULT,
        }
    }
}

/// How fragments cover samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Multisample {
    /// Samples per pixel, 1 or 4, in a rendering without attachments. Otherwise the attachments decide.
    pub samples: u32,
    /// The least share of samples that are shaded separately; `None` turns sample shading off.
    pub min_sample_shading: Option<f32>,
    /// One bit for each sample that may be covered.
    pub sample_mask: u32,
    /// Whether the first output's alpha masks samples.
    pub alpha_to_coverage: bool,
    /// Whether output alpha is then replaced by 1.
    pub alpha_to_one: bool,
}

impl Default for Multisample {
    fn default() -> Self {
        Self { samples: 1, min_sample_shading: None, sample_mask: !0, alpha_to_coverage: false, alpha_to_one: false }
    }
}

/// The depth and depth bounds tests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Depth {
    /// Whether depth is tested.
    pub test: bool,
    /// Whether samples that pass store their depth. It has no effect without `test`.
    pub write: bool,
    /// How a sample's depth must compare with the stored one.
    pub compare: vk::CompareOp,
    /// Whether the stored depth must lie within `bounds`.
    pub bounds_test: bool,
    /// The least and the greatest stored depth that pass.
    pub bounds: [f32; 2],
}

impl Depth {
    /// No test, which is the default.
    pub const OFF: Self =
        Self { test: false, write: false, compare: vk::CompareOp::LESS, bounds_test: false, bounds: [0.0, 1.0] };
    /// The usual test: nearer samples win and store their depth.
    pub const LESS: Self = Self { test: true, write: true, ..Self::OFF };
}

impl Default for Depth {
    fn default() -> Self {
        Self::OFF
    }
}

/// The stencil test.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stencil {
    /// Whether stencil is tested and updated.
    pub test: bool,
    /// For front faces, points and lines.
    pub front: vk::StencilOpState,
    /// For back faces.
    pub back: vk::StencilOpState,
}

/// How colours reach the attachments.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ColorOutput {
    /// The blending and write mask of each attachment.
    pub attachments: [ColorAttachment; MAX_COLOR_ATTACHMENTS],
    /// Whether `logic_op` takes the place of blending.
    pub logic_op_enable: bool,
    /// The bitwise operation for integer and normalised attachments.
    pub logic_op: vk::LogicOp,
    /// The colour of the `CONSTANT` blend factors.
    pub blend_constants: [f32; 4],
}

/// How one colour attachment is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColorAttachment {
    /// `None` replaces the stored colour.
    pub blend: Option<Blend>,
    /// The channels that are written.
    pub write_mask: vk::ColorComponentFlags,
}

impl Default for ColorAttachment {
    fn default() -> Self {
        Self { blend: None, write_mask: vk::ColorComponentFlags::RGBA }
    }
}
