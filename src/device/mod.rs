//! The public API: a device, the resources and pipelines made from it, and command lists that it runs.

mod bind_group;
mod image;
mod memory;
mod options;
mod query;
mod sampler;
mod transfer;

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use quadrille_runtime::scheduler::Scheduler;

pub use bind_group::{BindGroup, BindGroupLayout, BindingLayout, Resource};
pub use image::{
    Channel, Codec, Format, FormatClass, Image, ImageInfo, ImageLayout, ImageView, Numeric, Region, Swizzle, TexelView,
    ViewInfo,
};
pub use memory::{Buffer, Memory};
pub use options::Options;
pub use query::{Event, QueryKind, QueryPool};
pub use sampler::{Border, Sampler, SamplerInfo};
pub use transfer::{BufferLayout, Transfer};

use crate::error::{Error, Result, ensure};
use crate::pipeline::{Compiler, Generator, Observer};

struct Shared {
    options: Options,
    compiler: Arc<Compiler>,
    scheduler: Scheduler,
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
        Ok(Self(Arc::new(Shared { options, compiler, scheduler, turn: Arc::default(), epoch: Instant::now() })))
    }

    /// The settings in force.
    pub fn options(&self) -> &Options {
        &self.0.options
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Device").field(self.options()).finish()
    }
}
