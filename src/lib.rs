//! A CPU rasterizer and SPIR-V shader JIT that gives the same bits on every CPU.

pub use ash::vk;

#[doc(hidden)]
pub mod backend;
mod device;
mod error;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod passes;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod routines;
#[doc(hidden)]
pub mod spirv;

pub use backend::Backend;
pub use device::*;
pub use error::{Error, Result};
pub use pipeline::{Dump, Observer};
