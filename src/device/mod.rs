//! The public API: a device, the resources and pipelines made from it, and command lists that it runs.

mod bind_group;
mod commands;
mod compute;
mod image;
pub mod limits;
mod memory;
mod options;
mod programs;
mod query;
mod reflection;
mod render;
mod sampler;
mod shader;
mod transfer;

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use quadrille_runtime::float_mode::StandardFloatMode;
use quadrille_runtime::scheduler::Scheduler;

pub use bind_group::{BindGroup, BindGroupLayout, BindingLayout, Resource};
pub use commands::{BindPoint, CommandList, IndirectDraws, StateChange};
pub use compute::ComputePipeline;
pub use image::{
    Channel, Codec, Format, FormatClass, Image, ImageInfo, ImageLayout, ImageView, Numeric, Region, Swizzle, TexelView,
    ViewInfo,
};
pub use memory::{Buffer, Memory};
pub use options::Options;
pub use query::{Event, QueryKind, QueryPool};
pub use reflection::{BindingKind, BindingUse};
pub use render::{Attachment, AttachmentSlot, ClearValue, Draw, GraphicsPipeline, Load, Rendering, Resolve};
pub use sampler::{Border, Sampler, SamplerInfo};
pub use shader::{Shader, ShaderStage};
pub use transfer::{BufferLayout, Transfer};

use self::commands::Executor;
use self::programs::Programs;
use self::render::Renderer;
use crate::error::{Error, Result, ensure};
use crate::pipeline::compute::ComputeProgram;
use crate::pipeline::graphics::GraphicsProgram;
pub use crate::pipeline::graphics::{
    Assembly, Blend, BlendEquation, ColorAttachment, ColorOutput, Depth, DepthBias, GraphicsState, InputRate,
    Multisample, Rasterization, Shortcuts, Stencil, VertexAttribute, VertexBinding, VertexInput, Viewports,
};
use crate::pipeline::{Compiler, Generator, Observer};

struct Shared {
    options: Options,
    compiler: Arc<Compiler>,
    compute_programs: Programs<ShaderStage, ComputeProgram>,
    graphics_programs: Programs<(ShaderStage, Option<ShaderStage>), GraphicsProgram>,
    scheduler: Scheduler,
    /// Kept from one run to the next for the sake of its allocations. Only the holder of the turn locks it.
    renderer: Mutex<Renderer>,
    /// Held by whoever touches the device's memory through the safe API.
    turn: Arc<Mutex<()>>,
    /// Where timestamps count from.
    epoch: Instant,
}

/// A compiler and a pool of threads that run its code. A clone refers to the same device.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

impl Device {
    /// A device set up by the `QUADRILLE_*` environment variables.
    pub fn new() -> Result<Self> {
        Self::with_options(Options::from_environment()?)
    }

    /// A device that heeds no environment variable.
    pub fn with_options(options: Options) -> Result<Self> {
        Self::start(options, None)
    }

    /// A device that shows `observer` the IR after each pass, and the machine code, of everything that it compiles.
    pub fn with_observer(options: Options, observer: Observer) -> Result<Self> {
        Self::start(options, Some(observer))
    }

    fn start(options: Options, observer: Option<Observer>) -> Result<Self> {
        options.backend.require()?;
        let (threads, most) = (options.threads, options::MAX_THREADS);
        ensure!(threads.get() <= most, "a device can have {most} threads, not {threads}");
        let refused = |error| Error::System(format!("{threads} threads cannot be started: {error}"));
        let scheduler = Scheduler::new(threads).map_err(refused)?;
        let compiler = Arc::new(Compiler::new(Generator::new(options.backend, observer), options.timeout));
        let renderer = Mutex::new(Renderer::new(compiler.lanes().get() * u32::BITS)?);
        Ok(Self(Arc::new(Shared {
            options,
            compiler,
            compute_programs: Programs::default(),
            graphics_programs: Programs::default(),
            scheduler,
            renderer,
            turn: Arc::default(),
            epoch: Instant::now(),
        })))
    }

    /// Runs `list` on this thread and the device's own, and returns when it is done. Lists run one at a time.
    ///
    /// # Errors
    /// If a command is wrong, a kernel that it needs cannot be compiled, or memory runs out. The commands before it may have run.
    /// [`Error::DeviceLost`] if a shader of this or an earlier list passed the [timeout](Options::timeout).
    pub fn run(&self, list: &CommandList) -> Result<()> {
        let _turn = self.0.turn.lock();
        let _mode = StandardFloatMode::enter();
        self.0.compiler.check()?;
        self.whole(self.0.compiler.timing(|| Executor::new(self, &mut self.0.renderer.lock()).run(list)))
    }

    /// The `outcome` of some work, unless a thread found no memory for its part.
    fn whole(&self, outcome: Result<()>) -> Result<()> {
        let parts = self.0.scheduler.check();
        outcome.and(parts.map_err(Error::from))
    }

    /// Takes what shaders print, and what [`Options::check`] finds, for as long as the receiver lives. Otherwise the
    /// first goes to standard output and the second to standard error.
    pub fn messages(&self) -> std::sync::mpsc::Receiver<crate::Message> {
        self.0.compiler.messages.listen()
    }

    /// The settings in force.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// Fails unless `compiler` is this device's: another's kernels have other lanes, and answer to another clock.
    fn check_pipeline(&self, compiler: &Compiler) -> Result<()> {
        ensure!(std::ptr::eq(compiler, &*self.0.compiler), "a pipeline is used on a device that did not make it");
        Ok(())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Device").field(self.options()).finish()
    }
}
