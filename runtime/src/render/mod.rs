//! The sort-middle rasterizer. It knows kernels only as function pointers.
//!
//! A [`Rasterizer`] records a pass's draws into a *batch*, cut into *chunks* whose bounds depend on the draws alone.
//! A flush then has two parallel phases:
//!
//! 1. `geometry`: each chunk assembles, shades, culls, clips and sets up its primitives, and sorts them into `bins`.
//!    The results wait in an `arena`.
//! 2. `tile`: each tile loads or clears its attachments, visits the chunks in order to find coverage, test depth and
//!    run fragment kernels, and then stores and resolves.
//!
//! A batch that grows too large is flushed early, which changes no result. `layout` describes the memory that kernels
//! see.

mod arena;
mod batch;
mod bins;
mod geometry;
mod layout;
mod rasterizer;
mod state;
mod target;
mod tile;

pub use geometry::{Indices, LINE_WIDTHS, POINT_SIZES, Topology};
pub use layout::*;
pub use rasterizer::Rasterizer;
pub use state::{
    Counters, DepthBias, DepthTest, DrawInputs, DrawRange, DrawState, Entry, FragmentTraits, Mode, Raster, Tuned,
    VertexOutputs,
};
pub use target::{Reduction, Target, TargetAttachment};
