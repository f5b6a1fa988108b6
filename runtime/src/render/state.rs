//! What the rasterizer is told about a draw: its kernels, its fixed-function state and its counts.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;
use smallvec::SmallVec;

use super::geometry::{Indices, Topology};
use super::layout::{FragmentConstants, PIXEL, Rect, VertexStream, Viewport};
use crate::abi::KernelFn;
use crate::scheduler::Worker;

/// How to call a kernel. Whoever hands it out keeps the code alive.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// The code.
    pub function: KernelFn,
    /// The scratch memory that it needs.
    pub scratch_bytes: usize,
    /// Its lane count: 4, 8, 16 or 32.
    pub lanes: usize,
}

impl Entry {
    /// # Safety
    /// The kernel must take a `T`, and all that `argument` points to must be as `T` describes.
    pub(super) unsafe fn run<T>(&self, argument: &T, worker: &mut Worker) {
        // SAFETY: the caller vouches for the argument.
        unsafe { worker.call(self.function, self.scratch_bytes, argument) }
    }
}

/// How a fragment kernel's lanes are filled. Both ways give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// With quads from anywhere in the tile, each of its own primitive.
    Packed,
    /// With whole blocks of one primitive, whose planes and vertices are then loaded once.
    Strips,
}

/// The source of fragment kernels that give the first kernel's bits faster, but take longer to compile.
pub trait Tuned: Send + Sync {
    /// The kernel for `mode`, if it is ready. `pixels` is about how many more the caller has for it, so that it can be
    /// compiled once that pays.
    fn kernel(&self, mode: Mode, pixels: u32) -> Option<Entry>;
}

/// What a vertex kernel writes.
#[derive(Clone, Copy, Debug, Default)]
pub struct VertexOutputs {
    /// The words in a vertex's record of varyings.
    pub varyings: u32,
    /// Whether it writes the point size row.
    pub point_size: bool,
    /// Whether it writes the layer row.
    pub layer: bool,
    /// Whether it writes the viewport row.
    pub viewport: bool,
    /// How many clip distance rows it writes.
    pub clip_distances: usize,
    /// How many cull distance rows it writes.
    pub cull_distances: usize,
    /// Whether it does anything else, so that it must not run for a vertex that no primitive uses.
    pub side_effects: bool,
}

/// What the rasterizer may assume of a fragment kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct FragmentTraits {
    /// It reads the tile, so one vector must not hold two fragments of a sample.
    pub reads_tile: bool,
    /// It does the depth and stencil tests itself, so the rasterizer's own must wait for it.
    pub tests: bool,
    /// It drops samples, so it is the one to count those that pass.
    pub counts: bool,
    /// Colours are all that it changes, so samples that a later opaque draw covers need no shading.
    pub skippable: bool,
    /// It replaces every channel of every colour attachment in each sample that it is given.
    pub opaque: bool,
    /// About how many operations its shader takes.
    pub cost: u32,
    /// Its result depends on which quads share a subgroup, so they are paired the same way at every lane count.
    pub pairs_quads: bool,
}

/// A depth test that the rasterizer does before shading.
#[derive(Clone, Copy, Debug, Default)]
pub struct DepthTest {
    /// The bits that are kept, and those that are then flipped, of a sample's depth less the stored one.
    pub(super) keep: u32,
    pub(super) flip: u32,
    /// The sample passes if the result is below this.
    pub(super) limit: f32,
    /// Whether samples that pass store their depth.
    pub(super) write: bool,
}

/// The terms of the depth offset (Vulkan, "Depth Bias Computation").
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    /// In units of the smallest difference that the depth format resolves.
    pub constant: f32,
    /// The largest offset, or the smallest if negative; 0 is no limit.
    pub clamp: f32,
    /// In units of the triangle's largest depth slope.
    pub slope: f32,
}

/// How primitives become fragments.
#[derive(Clone, Copy, Debug, Default)]
pub struct Raster {
    /// 1 or 4: the target's, unless that has no attachments.
    pub samples: u32,
    /// Whether primitives are dropped after vertex shading.
    pub discard: bool,
    /// Whether triangles are filled, or drawn as edges or corners.
    pub polygon_mode: vk::PolygonMode,
    /// Which faces are dropped.
    pub cull_mode: vk::CullModeFlags,
    /// Whether clockwise triangles face the front.
    pub front_clockwise: bool,
    /// Whether primitives are clipped to the near and far planes.
    pub depth_clip: bool,
    /// Whether the near plane is at z = -w, not z = 0.
    pub negative_one_to_one: bool,
    /// The offset added to the depth of triangles.
    pub depth_bias: Option<DepthBias>,
    /// The width of lines in pixels.
    pub line_width: f32,
    /// Whether lines follow the diamond-exit rule; otherwise they are rectangles.
    pub bresenham: bool,
    /// One bit for each sample that may be covered.
    pub sample_mask: u32,
}

/// Running totals for queries. They are final once the draws that add to them have been flushed.
#[derive(Debug, Default)]
pub struct Counters {
    /// Samples that passed every test.
    pub samples_passed: AtomicU64,
    /// Vertices that draws named.
    pub input_vertices: AtomicU64,
    /// Primitives that were assembled.
    pub input_primitives: AtomicU64,
    /// Runs of the vertex shader.
    pub vertex_invocations: AtomicU64,
    /// Primitives that reached clipping.
    pub clipping_invocations: AtomicU64,
    /// Primitives that left clipping.
    pub clipping_primitives: AtomicU64,
    /// Runs of the fragment shader, without helpers.
    pub fragment_invocations: AtomicU64,
}

/// Adds `amount` to one total of `counters`, if there are any.
pub(super) fn count(counters: &Option<Arc<Counters>>, total: fn(&Counters) -> &AtomicU64, amount: u64) {
    if let Some(counters) = counters {
        total(counters).fetch_add(amount, Ordering::Relaxed);
    }
}

/// All that consecutive draws usually share.
#[derive(Clone)]
pub struct DrawState {
    /// Takes a [`VertexArgs`](super::VertexArgs).
    pub vertex: Entry,
    /// Takes a [`FragmentArgs`](super::FragmentArgs) with quads from any primitives. Without it, the rasterizer's own
    /// depth test is all that happens to fragments.
    pub packed: Option<Entry>,
    /// Stands in for `packed` once it is busy.
    pub tuned: Option<Arc<dyn Tuned>>,
    /// What the vertex kernel writes.
    pub outputs: VertexOutputs,
    /// What the fragment kernels do.
    pub traits: FragmentTraits,
    /// How vertices form primitives.
    pub topology: Topology,
    /// How primitives become fragments.
    pub raster: Raster,
    /// The viewports that the vertex kernel can select; at least one.
    pub viewports: SmallVec<[Viewport; 1]>,
    /// The test that is left to the rasterizer. It needs a depth attachment.
    pub depth_test: Option<DepthTest>,
    /// The fragment kernels' plain numbers.
    pub constants: FragmentConstants,
    /// A bit for each attachment that is read or written.
    pub uses: u32,
    /// A bit for each attachment that is written.
    pub writes: u32,
    /// How many times the fragment shader runs for a pixel: never, once, or for each sample.
    pub invocations: u32,
    /// Receives `samples_passed`.
    pub occlusion: Option<Arc<Counters>>,
    /// Receives the other totals.
    pub statistics: Option<Arc<Counters>>,
}

impl DrawState {
    /// Whether its primitives are triangles on the screen; otherwise they have four sides.
    pub(super) fn fills_triangles(&self) -> bool {
        self.topology.corners == 3 && self.raster.polygon_mode == vk::PolygonMode::FILL
    }

    /// Whether a sample that a nearer one of the same draw covers leaves no trace, whichever comes first.
    pub(super) fn hides_itself(&self) -> bool {
        let is_counted = self.occlusion.is_some() || self.statistics.is_some();
        self.depth_test.is_some_and(|test| test.write) && self.traits.skippable && self.traits.opaque && !is_counted
    }
}

/// The vertices and instances of one draw.
#[derive(Clone, Copy, Debug)]
pub struct DrawRange {
    /// The draw's indices, from its first one on.
    pub indices: Option<Indices>,
    /// How many vertices, or indices.
    pub count: u32,
    /// What is added to each index; without indices, the first vertex.
    pub base_vertex: u32,
    /// How many instances.
    pub instances: u32,
    /// The index of the first instance.
    pub base_instance: u32,
    /// The shader's `DrawIndex`.
    pub draw_index: u32,
}

/// What a draw's kernels read. The slices are copied; what they point to is not.
#[derive(Clone, Copy, Debug)]
pub struct DrawInputs<'a> {
    /// The vertex shader's resource table.
    pub vertex_resources: &'a [u64],
    /// The fragment shader's resource table.
    pub fragment_resources: &'a [u64],
    /// The vertex kernel's attributes.
    pub streams: &'a [VertexStream],
}

impl Viewport {
    /// Prepares `viewport` (Vulkan, "Controlling the Viewport") and a `scissor` that lies within the render area.
    pub fn new(viewport: &vk::Viewport, scissor: Rect, depth_range: [f32; 2], negative_one_to_one: bool) -> Self {
        let half = [viewport.width * 0.5, viewport.height * 0.5];
        let centre = [viewport.x + half[0], viewport.y + half[1]];
        let depth = viewport.max_depth - viewport.min_depth;
        let [depth_scale, depth_offset] = match negative_one_to_one {
            true => [depth * 0.5, (viewport.min_depth + viewport.max_depth) * 0.5],
            false => [depth, viewport.min_depth],
        };
        // A pixel is inside if its centre is.
        let side = |sign: f32| [0, 1].map(|axis| (centre[axis] + sign * half[axis].abs() - 0.5).ceil() as i64);
        let pixel = PIXEL as f32;
        Self {
            depth_range,
            scale: [half[0] * pixel, half[1] * pixel, depth_scale],
            offset: [centre[0] * pixel, centre[1] * pixel, depth_offset],
            scissor: scissor.intersect(Rect::new(side(-1.0), side(1.0))),
        }
    }
}
