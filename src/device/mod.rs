//! The public API: a device, the resources and pipelines made from it, and command lists that it runs.

mod image;
mod memory;
mod sampler;

use std::sync::Arc;

use parking_lot::Mutex;

pub use image::{
    Channel, Codec, Format, FormatClass, Image, ImageInfo, ImageLayout, ImageView, Numeric, Region, Swizzle, TexelView,
    ViewInfo,
};
pub use memory::{Buffer, Memory};
pub use sampler::{Border, Sampler, SamplerInfo};

use crate::Result;

#[derive(Debug)]
struct Shared {
    /// Held by whoever touches the device's memory through the safe API.
    turn: Arc<Mutex<()>>,
}

/// A compiler and a pool of threads that run its code. A clone refers to the same device.
#[derive(Clone, Debug)]
pub struct Device(Arc<Shared>);

impl Device {
    /// A device set up by the `QUADRILLE_*` environment variables.
    pub fn new() -> Result<Self> {
        Ok(Self(Arc::new(Shared { turn: Arc::default() })))
    }
}
