//! What kernels run inside: their ABI, memory and image layout, the rasterizer and the scheduler.

pub mod abi;
pub mod float_mode;
pub mod format;
pub mod image;
pub mod memory;
mod prefetch;
pub mod render;
pub mod scheduler;
pub mod watchdog;
