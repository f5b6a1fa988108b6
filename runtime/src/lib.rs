//! What kernels run inside: their ABI, memory and image layout, the rasterizer and the scheduler.

pub mod format;
pub mod image;
pub mod memory;
