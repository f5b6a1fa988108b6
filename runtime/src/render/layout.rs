//! The memory that the rasterizer shares with vertex and fragment kernels.
//!
//! A tile holds each 32-bit word of each sample of each attachment as one *plane*. A plane is rows of quads, and a quad
//! is the pixels (0, 0), (1, 0), (0, 1), (1, 1), so any run of quads is one contiguous vector whatever the format.
//! Texels narrower than a word are extended with zeros. Depth is an `f32`, which for the normalised formats holds the
//! stored integer.

use bytemuck::{Pod, Zeroable};

use crate::format::{Format, Numeric};

/// The fractional bits of a snapped framebuffer coordinate.
pub const SUBPIXEL_BITS: u32 = 8;
/// One pixel in snapped coordinates.
pub const PIXEL: i32 = 1 << SUBPIXEL_BITS;
/// The widest and tallest render area.
pub const MAX_EXTENT: u32 = 16384;

/// A tile's width in pixels. Tiles are wide because images are linear, and long rows stream well.
pub const TILE_WIDTH: u32 = 128;
/// A tile's height in pixels.
pub const TILE_HEIGHT: u32 = 32;
/// The bytes of one quad in a plane.
pub const QUAD_BYTES: u32 = 16;
/// The pixels of a *block*: four quads in a row, which the rasterizer takes at once.
pub const BLOCK_LANES: usize = 16;
/// The most lanes that a kernel has.
pub const MAX_LANES: usize = 32;
/// Bytes from one plane to the next. The padding keeps the same quad of different planes in different cache sets.
pub const PLANE_BYTES: u32 = TILE_WIDTH * TILE_HEIGHT * 4 + 192;

/// The most colour attachments.
pub const MAX_COLORS: usize = 8;
/// The index of the depth attachment, after the colour ones.
pub const DEPTH: usize = MAX_COLORS;
/// The index of the stencil attachment.
pub const STENCIL: usize = DEPTH + 1;
/// The number of attachment indices.
pub const ATTACHMENTS: usize = STENCIL + 1;

/// Where samples lie in their pixel, in snapped coordinates (Vulkan, "Standard Sample Locations").
pub const fn sample_positions(samples: u32) -> &'static [[i32; 2]] {
    if samples == 1 { &[[128, 128]] } else { &[[96, 32], [224, 96], [32, 160], [160, 224]] }
}

/// The formats of a pass's attachments, which decide its planes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TileFormat {
    /// The format of each attachment; never a combined depth-stencil one.
    pub formats: [Option<&'static Format>; ATTACHMENTS],
    /// 1 or 4.
    pub samples: u32,
}

impl TileFormat {
    /// The number of planes in one sample of an attachment.
    pub fn words(&self, attachment: usize) -> usize {
        self.formats[attachment].map_or(0, Format::words)
    }

    /// The plane of an attachment's first word. Its other words follow, and then those of its other samples.
    pub fn first_plane(&self, attachment: usize) -> usize {
        (0..attachment).map(|earlier| self.words(earlier)).sum::<usize>() * self.samples as usize
    }

    /// What depth 1 is stored as, if the depth attachment is normalised.
    pub fn depth_scale(&self) -> Option<f32> {
        let format = self.formats[DEPTH].filter(|format| format.numeric == Numeric::Unorm)?;
        format.channels[0].map(|channel| channel.max() as f32)
    }
}

/// The most primitives that are assembled and shaded together.
pub(super) const PIECE_PRIMITIVES: u32 = 2048;
/// The words in one row of [`VertexArgs::rows`]: the vertices of the most triangles, and the last vector's overhang.
pub const ROW_WORDS: usize = 3 * PIECE_PRIMITIVES as usize + MAX_LANES + 16;
/// The most clip distances, and the most cull distances.
pub const MAX_DISTANCES: usize = 8;

/// The rows of [`VertexArgs::rows`], each with one word for every vertex.
pub mod row {
    /// The first of the four rows of the clip-space position.
    pub const POSITION: usize = 0;
    /// The point size.
    pub const POINT_SIZE: usize = 4;
    /// The layer, an integer.
    pub const LAYER: usize = 5;
    /// The viewport index, an integer.
    pub const VIEWPORT: usize = 6;
    /// The first clip distance.
    pub const CLIP_DISTANCE: usize = 7;
    /// The first cull distance.
    pub const CULL_DISTANCE: usize = CLIP_DISTANCE + super::MAX_DISTANCES;
    /// The number of rows.
    pub const COUNT: usize = CULL_DISTANCE + super::MAX_DISTANCES;
}

/// Where one vertex attribute comes from.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct VertexStream {
    /// The attribute in the first record. At least 16 bytes are readable here.
    pub base: *const u8,
    /// The bytes from `base` to the end of the buffer.
    pub size: u32,
    /// Bytes from one record to the next.
    pub stride: u32,
    /// The first record that starts past the end. Indices are clamped to it, so that offsets cannot wrap.
    pub end: u32,
    /// How many instances share a record, for an attribute that steps by instance.
    pub divisor: u32,
}

/// The argument of a vertex kernel, which shades some vertices of one instance.
#[derive(Debug)]
#[repr(C)]
pub struct VertexArgs {
    /// The shader's resource table.
    pub resources: *const u64,
    /// One stream for each attribute that the kernel reads, in order of location.
    pub streams: *const VertexStream,
    /// The vertices' indices, followed by [`MAX_LANES`] copies of the last.
    pub indices: *const u32,
    /// Receives what the rasterizer reads; see [`row`].
    pub rows: *mut f32,
    /// Receives a record of varyings for each vertex, with room for [`MAX_LANES`] more.
    pub varyings: *mut u32,
    /// The number of vertices; at least 1.
    pub count: u32,
    /// The shader's `InstanceIndex`.
    pub instance: u32,
    /// The shader's `BaseVertex`.
    pub base_vertex: u32,
    /// The shader's `BaseInstance`.
    pub base_instance: u32,
    /// The shader's `DrawIndex`.
    pub draw_index: u32,
    /// The shader's `ViewIndex`.
    pub view: u32,
}

/// A rectangle of pixels, which includes `min` and excludes `max`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Rect {
    /// The left column and the top row.
    pub min: [u16; 2],
    /// One past the right column and the bottom row.
    pub max: [u16; 2],
}

impl Rect {
    /// The rectangle between two corners, cut to the largest render area.
    pub fn new(min: [i64; 2], max: [i64; 2]) -> Self {
        let cut = |corner: [i64; 2]| corner.map(|value| value.clamp(0, MAX_EXTENT.into()) as u16);
        Self { min: cut(min), max: cut(max) }
    }

    /// The pixels that are in both.
    #[inline]
    pub fn intersect(self, other: Self) -> Self {
        Self {
            min: [self.min[0].max(other.min[0]), self.min[1].max(other.min[1])],
            max: [self.max[0].min(other.max[0]), self.max[1].min(other.max[1])],
        }
    }

    /// Whether it has no pixel.
    #[inline]
    pub fn is_empty(self) -> bool {
        (self.min[0] >= self.max[0]) | (self.min[1] >= self.max[1])
    }
}

impl From<ash::vk::Rect2D> for Rect {
    fn from(rect: ash::vk::Rect2D) -> Self {
        let [x, y] = [rect.offset.x, rect.offset.y].map(i64::from);
        Self::new([x, y], [x + i64::from(rect.extent.width), y + i64::from(rect.extent.height)])
    }
}

/// The values that are linear on the screen, in the order of a [`Primitive`]'s planes.
///
/// `WEIGHT_1` and `WEIGHT_2` are the barycentric weights of the second and third source vertices, over w. Varyings are
/// interpolated from the source vertices with those weights, so clipping and setup never touch a varying.
pub mod linear {
    /// 1 / w.
    pub const INVERSE_W: usize = 0;
    /// The second vertex's weight over w. For a point, the first point coordinate over w.
    pub const WEIGHT_1: usize = 1;
    /// The third vertex's weight over w. For a point, the second point coordinate over w.
    pub const WEIGHT_2: usize = 2;
    /// Framebuffer depth.
    pub const DEPTH: usize = 3;
}

/// A convex shape on the screen, ready to rasterize.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Primitive {
    /// The first corner, snapped, which is the origin of the planes.
    pub origin: [i32; 2],
    /// The `FRONT` bit, the viewport index from bit `VIEWPORT_SHIFT`, and the rasterizer's own bits.
    pub flags: u32,
    /// The shader's `PrimitiveId`.
    pub id: u32,
    /// The [`linear`] values at the origin.
    pub base: [f32; 4],
    /// Their change with each snapped step in x.
    pub step_x: [f32; 4],
    /// Their change with each snapped step in y.
    pub step_y: [f32; 4],
    /// The byte offsets of the source vertices' varyings, the provoking vertex first.
    pub varyings: [u32; 3],
    /// The draw or clear that made it.
    pub(super) command: u16,
    /// The layer that it is drawn in.
    pub(super) layer: u16,
    /// The origin's two neighbours, in the order that makes the area positive.
    pub(super) corners: [[i32; 2]; 2],
    /// The pixels that it may cover, within the scissor.
    pub(super) bounds: Rect,
}

impl Primitive {
    /// Set if it faces the front.
    pub const FRONT: u32 = 1;
    /// A fourth corner, opposite the origin, makes it a parallelogram.
    pub(super) const PARALLELOGRAM: u32 = 2;
    /// Only the two sides along the first corner count, and the bounds cut the ends. Whole pixels are in or out.
    pub(super) const BAND: u32 = 4;
    /// Where the viewport index starts in the flags.
    pub const VIEWPORT_SHIFT: u32 = 8;
}

/// The samples of some adjacent quads that one primitive covers.
///
/// The rasterizer finds them a block at a time. A *packed* kernel takes an entry for each quad, and a *strip* kernel
/// one for each block, or for as much of one as its lanes hold. Bits for lanes past those mean nothing.
#[derive(Clone, Copy, Debug, Zeroable)]
#[repr(C)]
pub struct Quads {
    /// The byte offset of the first quad in a plane.
    pub offset: u32,
    /// The byte offset of the [`Primitive`]. Strip kernels use [`FragmentArgs::primitives`] itself.
    pub primitive: u32,
    /// [`BLOCK_LANES`] bits for each sample, with one for each lane.
    pub coverage: u64,
}

/// The plain numbers of the per-fragment operations.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct FragmentConstants {
    /// The colour of the constant blend factors.
    pub blend: [f32; 4],
    /// The least and greatest stored depth that pass the bounds test, in the units of the depth plane.
    pub depth_bounds: [f32; 2],
    /// The reference, compare mask and write mask of front faces, and of back faces.
    pub stencil: [[u32; 3]; 2],
}

/// One viewport and its scissor, as the rasterizer uses them.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Viewport {
    /// What fragment depth is clamped to.
    pub depth_range: [f32; 2],
    /// Multiplies normalised device coordinates into snapped coordinates and depth.
    pub scale: [f32; 3],
    /// Is added after that.
    pub offset: [f32; 3],
    /// The part of the scissor within the render area and the viewport. It stands in for clipping triangles at the sides.
    pub scissor: Rect,
}

/// The argument of a fragment kernel, which shades some quads of one draw in one tile.
#[derive(Debug)]
#[repr(C)]
pub struct FragmentArgs {
    /// The shader's resource table.
    pub resources: *const u64,
    /// The work. The last vector is filled out with entries that cover nothing.
    pub quads: *const Quads,
    /// What [`Quads::primitive`] counts from.
    pub primitives: *const Primitive,
    /// What [`Primitive::varyings`] count from.
    pub varyings: *const u32,
    /// The tile's first plane.
    pub planes: *mut u32,
    /// The draw's constants.
    pub constants: *const FragmentConstants,
    /// The draw's viewports.
    pub viewports: *const Viewport,
    /// A word for each lane, to which a kernel that counts adds the samples that pass.
    pub samples_passed: *mut u32,
    /// The number of entries in `quads`; at least 1.
    pub count: u32,
    /// The tile's first pixel.
    pub origin: [u32; 2],
    /// The tile's layer.
    pub layer: u32,
    /// The shader's `ViewIndex`.
    pub view: u32,
}

/// The argument of a kernel that averages an attachment's samples into the planes of its first.
#[derive(Debug)]
#[repr(C)]
pub struct ResolveArgs {
    /// The attachment's first plane.
    pub planes: *mut u32,
}
