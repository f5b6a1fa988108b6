//! Rendering: graphics pipelines, what they draw into, and the [`Renderer`] that turns commands into rasterizer work.
//!
//! The renderer holds the current state and bindings. `target` checks a [`Rendering`] when it begins; `prepare` turns
//! the state into kernels and plain numbers when a draw finds that it has changed. A draw that changes only buffers,
//! descriptors or push constants just fills its resource tables.

mod prepare;
mod rendering;
mod target;

use std::fmt;
use std::sync::Arc;

use ash::vk;
use quadrille_runtime::render::{DrawInputs, DrawRange, Indices, Rasterizer, VertexStream};

pub use quadrille_runtime::render::Counters;
pub use rendering::{Attachment, AttachmentSlot, ClearValue, Draw, Load, Rendering, Resolve};

use self::target::Resolvers;
use super::{BindingUse, Buffer, Device, ShaderStage, reflection};
use crate::error::{Error, Result, ensure};
use crate::pipeline::graphics::{GraphicsProgram, GraphicsState, MAX_VERTEX_BINDINGS};
use crate::pipeline::{Bound, ImageKeys, Resources};
use crate::spirv::Stage;

/// A vertex shader and perhaps a fragment shader, ready to draw with any [`GraphicsState`] into any attachments.
///
/// Machine code is compiled at the first draw that needs it, and shared by all of a device's pipelines that have equal
/// shaders. A clone refers to the same pipeline.
#[derive(Clone)]
pub struct GraphicsPipeline(Arc<GraphicsProgram>);

impl GraphicsPipeline {
    /// Checks and links the shaders. Without a fragment shader, draws change only depth and stencil.
    pub fn new(device: &Device, vertex: &ShaderStage, fragment: Option<&ShaderStage>) -> Result<Self> {
        let link = || {
            let fragment_name = fragment.map(ShaderStage::name);
            let vertex = (vertex.translate(device, Stage::Vertex)?, &*vertex.name());
            let fragment = fragment.map(|fragment| fragment.translate(device, Stage::Fragment)).transpose()?;
            GraphicsProgram::new(&device.0.compiler, vertex, fragment.zip(fragment_name.as_deref()))
        };
        device.0.graphics_programs.get((vertex.clone(), fragment.cloned()), link).map(Self)
    }

    /// The bindings that the shaders use, in rising order.
    pub fn bindings(&self) -> Vec<BindingUse> {
        reflection::bindings(self.0.shaders())
    }
}

impl fmt::Debug for GraphicsPipeline {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("GraphicsPipeline").field("attributes", &self.0.attribute_locations()).finish()
    }
}

/// The bytes of a bound buffer.
#[derive(Clone, Copy)]
struct Bytes {
    base: *const u8,
    size: u64,
}

impl Bytes {
    fn of(buffer: &Buffer) -> Self {
        Self { base: buffer.as_ptr(), size: buffer.size() }
    }
}

/// What commands have set.
#[derive(Default)]
struct Current {
    state: GraphicsState,
    pipeline: Option<GraphicsPipeline>,
    vertex_buffers: [Option<Bytes>; MAX_VERTEX_BINDINGS],
    index_buffer: Option<(Bytes, vk::IndexType)>,
    occlusion: Option<Arc<Counters>>,
    statistics: Option<Arc<Counters>>,
    /// How many states the list's draws have had.
    changes: u32,
}

/// Runs the graphics commands of one command list after another.
///
/// It keeps plain pointers to the pipelines, buffers, views and descriptors that it is given, and draws are deferred.
/// So its user keeps them all alive until the rendering ends, and calls [`reset`](Self::reset) before the next list.
pub(super) struct Renderer {
    rasterizer: Rasterizer,
    resolvers: Resolvers,
    current: Current,
    /// The keys of the images that each stage's kernel was chosen for; `None` if the state has changed since.
    prepared: Option<[ImageKeys; 2]>,
    /// One for each attribute that the vertex shader reads, if `streams_are_current`.
    streams: Vec<VertexStream>,
    streams_are_current: bool,
    tables: [Vec<u64>; 2],
}

// SAFETY: its pointers lead to a command list's resources, which belong to no thread.
unsafe impl Send for Renderer {}

impl Renderer {
    /// A renderer whose own code uses vectors of at most `vector_bits`.
    pub fn new(vector_bits: u32) -> Result<Self> {
        Ok(Self {
            rasterizer: Rasterizer::new(vector_bits)?,
            resolvers: Resolvers::default(),
            current: Current::default(),
            prepared: None,
            streams: Vec::new(),
            streams_are_current: false,
            tables: Default::default(),
        })
    }

    /// Abandons any rendering, unbinds everything and returns to the default state.
    pub fn reset(&mut self) {
        self.rasterizer.abandon();
        self.current = Current::default();
        self.invalidate();
    }

    fn invalidate(&mut self) {
        self.prepared = None;
        self.streams_are_current = false;
    }

    pub fn set_pipeline(&mut self, pipeline: &GraphicsPipeline) {
        self.current.pipeline = Some(pipeline.clone());
        self.invalidate();
    }

    /// The state of the next draws, which lasts from one rendering to the next.
    pub fn state_mut(&mut self) -> &mut GraphicsState {
        self.invalidate();
        &mut self.current.state
    }

    /// Binds a vertex buffer. An unbound one reads as zeros.
    pub fn set_vertex_buffer(&mut self, binding: u32, buffer: Option<&Buffer>) -> Result<()> {
        ensure!(
            (binding as usize) < MAX_VERTEX_BINDINGS,
            "vertex binding {binding} is past the last of {MAX_VERTEX_BINDINGS}"
        );
        self.current.vertex_buffers[binding as usize] = buffer.map(Bytes::of);
        self.streams_are_current = false;
        Ok(())
    }

    /// Binds the index buffer. `None` reads as zeros.
    pub fn set_index_buffer(&mut self, buffer: Option<&Buffer>, kind: vk::IndexType) -> Result<()> {
        let bytes = buffer.map_or(Bytes { base: std::ptr::null(), size: 0 }, Bytes::of);
        indices(bytes, kind, 0)?;
        self.current.index_buffer = Some((bytes, kind));
        Ok(())
    }

    /// Sets where the next draws count the samples that pass.
    pub fn set_occlusion_counters(&mut self, counters: Option<Arc<Counters>>) {
        self.current.occlusion = counters;
        self.prepared = None;
    }

    /// Sets where the next draws count their vertices, primitives and invocations.
    pub fn set_statistics_counters(&mut self, counters: Option<Arc<Counters>>) {
        self.current.statistics = counters;
        self.prepared = None;
    }

    pub fn begin(&mut self, device: &Device, rendering: &Rendering) -> Result<()> {
        let target = target::check(rendering, |format| self.resolvers.get(&device.0.compiler, format))?;
        // SAFETY: `check` has compared the surfaces with the area, the layers and each other. The renderer's user keeps
        // the views alive, and the renderer keeps the resolve kernels.
        unsafe { self.rasterizer.begin(target) };
        self.prepared = None;
        Ok(())
    }

    pub fn draw(&mut self, device: &Device, draw: &Draw, bound: &impl Bound) -> Result<()> {
        let current = &mut self.current;
        let program = &*current.pipeline.as_ref().ok_or_else(|| invalid("a draw needs a graphics pipeline"))?.0;
        let indices = match (draw.indexed, current.index_buffer) {
            (None, _) => None,
            (Some(_), Some((bytes, kind))) => Some(indices(bytes, kind, draw.first)?),
            (Some(_), None) => return Err(invalid("an indexed draw needs an index buffer")),
        };
        if draw.count == 0 || draw.instances == 0 {
            return Ok(());
        }

        let resources = program.resources();
        let suits = |(stage, keys): (Option<&Resources>, _)| stage.is_none_or(|stage| stage.has_keys(bound, keys));
        if !self.prepared.as_ref().is_some_and(|keys| resources.into_iter().zip(keys).all(suits)) {
            let images = resources.map(|stage| stage.map(|stage| stage.keys(bound)).unwrap_or_default());
            // Input attachments are read from their images, so a clear that waits for the first flush cannot wait.
            let target = self.rasterizer.target().ok_or_else(|| invalid("a draw needs a rendering"))?;
            device.check_pipeline(program.compiler())?;
            let state = prepare::state(device, current, program, target, images.clone())?;
            if program.reads_input_attachments() && target.attachments.iter().flatten().any(|each| each.clear.is_some())
            {
                self.rasterizer.flush(&device.0.scheduler)?;
            }
            self.rasterizer.set_state(state)?;
            self.prepared = Some(images);
            current.changes = current.changes.wrapping_add(1);
        }
        if !self.streams_are_current {
            self.streams.clear();
            self.streams
                .extend(program.attribute_locations().iter().map(|&location| prepare::stream(current, location)));
            self.streams_are_current = true;
        }
        for (table, resources) in self.tables.iter_mut().zip(resources) {
            table.resize(resources.map_or(0, |resources| resources.table_words()), 0);
            resources.inspect(|resources| resources.fill(&device.0.scheduler, bound, table));
        }

        let range = DrawRange {
            indices,
            count: draw.count,
            base_vertex: draw.indexed.map_or(draw.first, i32::cast_unsigned),
            instances: draw.instances,
            base_instance: draw.first_instance,
            draw_index: draw.draw_index,
        };
        let [vertex_resources, fragment_resources] = &self.tables;
        let inputs = DrawInputs { vertex_resources, fragment_resources, streams: &self.streams };
        // SAFETY: the state was prepared for this program, target and images, and the tables and streams were filled for
        // the same program. The renderer's user keeps the pipeline and the resources alive.
        unsafe { self.rasterizer.draw(&device.0.scheduler, range, &inputs) }?;
        Ok(())
    }

    /// Fills part of an attachment. A slot without an attachment is left alone.
    pub fn clear(
        &mut self,
        device: &Device,
        slot: AttachmentSlot,
        value: ClearValue,
        rect: vk::ClearRect,
    ) -> Result<()> {
        let index = target::index(slot)?;
        if let Some(format) =
            self.rasterizer.target().map(|target| target.format).filter(|all| all.formats[index].is_some())
        {
            let layers = rect.base_array_layer..rect.base_array_layer.saturating_add(rect.layer_count);
            let words = target::clear_words(&format, index, value);
            self.rasterizer.clear(&device.0.scheduler, index, words, rect.rect.into(), layers)?;
        }
        Ok(())
    }

    /// Finishes the draws so far, and stores their results in the attachments.
    pub fn barrier(&mut self, device: &Device) -> Result<()> {
        Ok(self.rasterizer.flush(&device.0.scheduler)?)
    }

    pub fn end(&mut self, device: &Device) -> Result<()> {
        self.rasterizer.end(&device.0.scheduler)?;
        device.0.compiler.check()
    }
}

fn invalid(message: &str) -> Error {
    Error::Invalid(message.into())
}

fn indices(bytes: Bytes, kind: vk::IndexType, first: u32) -> Result<Indices> {
    // SAFETY: the bytes are a buffer's, which the renderer's user keeps alive, or there are none.
    let indices = unsafe { Indices::new(bytes.base, bytes.size, kind, first) };
    indices.ok_or_else(|| {
        Error::Invalid(format!(
            "indices are UINT8, UINT16 or UINT32 and start at a multiple of their size; these are {kind:?}"
        ))
    })
}
