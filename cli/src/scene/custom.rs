//! The scene for a user's shaders: a mesh on black, or one triangle that covers the picture.
//!
//! Nothing comes between the shader and the file. Textures are read, and colours written, without any gamma.

use std::time::Duration;

use anyhow::Result;
use glam::{Mat4, Vec3};
use image::{RgbaImage, imageops};
use quadrille::{CommandList, Depth, Device, Draw, GraphicsState, vk};

use super::camera::{Camera, MIRROR};
use super::model::Assets;
use super::program::{Pass, Program};
use super::{Frame, Look, Material, Model, Part, Scene, Texture, shapes};
use crate::source::{Dialect, Entry, Source};

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

/// Draws with the user's vertex shader, fragment shader or both.
pub struct Custom {
    program: Program,
    files: String,
    assets: Assets,
    parts: Vec<Part>,
    has_mesh: bool,
    has_depth: bool,
    bottom_up: bool,
    /// Whether the vertex shader's clip space is upside down, as seen in the picture.
    flips: bool,
}

impl Custom {
    /// A shader that is missing is replaced by a plain one.
    pub fn new(
        device: &Device,
        vertex: Option<Entry>,
        fragment: Option<Entry>,
        mesh: Option<Model>,
        texture: Option<RgbaImage>,
    ) -> Result<Self> {
        let mut files = Vec::from_iter(vertex.iter().chain(&fragment).map(|entry| entry.file.clone()));
        files.dedup();
        let (has_mesh, has_depth) = (mesh.is_some(), mesh.is_some() || vertex.is_some());
        let vertex = vertex.map_or_else(|| Source::built_in("scene/surface.vert"), Ok)?;
        let fragment = fragment.map_or_else(|| Source::built_in("scene/clay.frag"), Ok)?;
        let (bottom_up, clip_runs_up) = (fragment.dialect == Dialect::Shadertoy, vertex.dialect == Dialect::Wgsl);

        let mut model = mesh.unwrap_or_else(|| {
            let part = Part { mesh: 0, material: Material::PLAIN, world_from_model: Mat4::IDENTITY };
            Model { meshes: vec![shapes::cover(clip_runs_up)], textures: Vec::new(), parts: vec![part] }
        });
        if has_mesh {
            model.normalise();
        }
        if let Some(picture) = texture {
            model.retexture(Texture::new(if bottom_up { imageops::flip_vertical(&picture) } else { picture }));
        }
        Ok(Self {
            program: Program::new(device, &vertex, Some(&fragment))?,
            files: files.join(" with "),
            assets: Assets::new(device, &model, FORMAT)?,
            parts: model.parts,
            has_mesh,
            has_depth,
            bottom_up,
            flips: bottom_up != clip_runs_up,
        })
    }

    /// Sets how many vertices are drawn if there is no mesh.
    pub fn with_vertices(mut self, count: u32) -> Self {
        if !self.has_mesh {
            self.assets.meshes[0].draw = Draw::vertices(count);
        }
        self
    }
}

impl Scene for Custom {
    fn look(&self) -> Look {
        Look { format: FORMAT, samples: 1, has_depth: self.has_depth, bottom_up: self.bottom_up }
    }

    fn files(&self) -> String {
        self.files.clone()
    }

    fn compile_time(&self) -> Duration {
        self.program.compile_time
    }

    fn record(&self, list: &mut CommandList, frame: &Frame) -> Result<()> {
        let mut camera = Camera::default();
        if self.has_mesh {
            camera = Camera::orbit(frame, Vec3::ZERO, 1.05, 0.25);
            camera.clip_from_world = if self.flips { MIRROR * camera.clip_from_world } else { camera.clip_from_world };
        }
        // Triangles that are flat on the screen share one depth, and the later should win.
        let depth = Depth { test: self.has_depth, compare: vk::CompareOp::LESS_OR_EQUAL, ..Depth::LESS };
        let pass = Pass { frame, camera, assets: &self.assets, state: GraphicsState { depth, ..Default::default() } };
        list.begin_rendering(frame.limit(frame.rendering.clone()));
        self.program.draw(list, &pass, &self.parts)?;
        list.end_rendering();
        Ok(())
    }
}
