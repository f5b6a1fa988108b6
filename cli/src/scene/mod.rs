//! What the tool draws, through the library's public API.
//!
//! A [`Scene`] records one frame into a command list, and a [`Canvas`] runs it. [`Studio`] is the scene with the tool's
//! own shaders, and [`Custom`] the one with the user's. Both draw the parts of a [`Model`] with a `Program`, which
//! hands every shader the same `Inputs`.

mod camera;
mod canvas;
mod custom;
mod dance;
mod model;
mod program;
mod shapes;
mod studio;
mod texture;

use anyhow::Result;
use quadrille::CommandList;

pub use canvas::{Canvas, Frame, Look};
pub use custom::Custom;
pub use model::{Alpha, Material, Mesh, Model, Part, Vertex};
pub use program::compile_compute;
pub use studio::Studio;
pub use texture::{Texture, decode_picture, max_side};

/// When a frame is.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    /// In seconds.
    pub time: f32,
    pub frame: u32,
}

/// Something to draw.
pub trait Scene {
    /// What it needs of its canvas.
    fn look(&self) -> Look;

    /// The shader files to blame if drawing fails.
    fn files(&self) -> String;

    /// How long its pipelines took to make.
    fn compile_time(&self) -> std::time::Duration;

    /// Appends the commands of one frame.
    fn record(&self, list: &mut CommandList, frame: &Frame) -> Result<()>;
}
