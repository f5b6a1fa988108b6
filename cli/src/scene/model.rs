//! Meshes and materials, first in the host's memory and then as the device's objects.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec2, Vec3, Vec4};
use quadrille::{Buffer, Device, Draw, vk};

use super::texture::{Sampled, Texture};

/// The attributes at locations 0 to 3.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
    pub color: Vec4,
}

impl Vertex {
    pub const FORMATS: [vk::Format; 4] = [
        vk::Format::R32G32B32_SFLOAT,
        vk::Format::R32G32B32_SFLOAT,
        vk::Format::R32G32_SFLOAT,
        vk::Format::R32G32B32A32_SFLOAT,
    ];
}

/// Indexed primitives.
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
    pub topology: vk::PrimitiveTopology,
}

/// What a material's alpha means.
#[derive(Clone, Copy, PartialEq)]
pub enum Alpha {
    Opaque,
    /// The surface is there where alpha reaches this value.
    Mask(f32),
    /// The share of samples that the surface covers.
    Coverage,
}

/// glTF's metallic-roughness material, without its maps of anything but colour.
#[derive(Clone, Copy)]
pub struct Material {
    pub color: Vec4,
    /// The model's texture that multiplies the colour.
    pub texture: Option<usize>,
    pub metallic: f32,
    pub roughness: f32,
    pub emission: Vec3,
    pub alpha: Alpha,
}

impl Material {
    /// White, and a little glossy.
    pub const PLAIN: Self = Self {
        color: Vec4::ONE,
        texture: None,
        metallic: 0.0,
        roughness: 0.5,
        emission: Vec3::ZERO,
        alpha: Alpha::Opaque,
    };
}

/// One of a model's meshes, in one place.
#[derive(Clone, Copy)]
pub struct Part {
    pub mesh: usize,
    pub material: Material,
    pub world_from_model: Mat4,
}

/// Parts, with the meshes and textures that they refer to by number.
#[derive(Default)]
pub struct Model {
    pub meshes: Vec<Mesh>,
    pub textures: Vec<Texture>,
    pub parts: Vec<Part>,
}

impl Model {
    /// Moves and scales the parts so that the sphere around their bounding box is the unit sphere. Gives the box's
    /// half-extent.
    pub fn normalise(&mut self) -> Vec3 {
        let positions = self.parts.iter().flat_map(|part| {
            let Mesh { vertices, indices, .. } = &self.meshes[part.mesh];
            indices.iter().map(|&index| part.world_from_model.transform_point3(vertices[index as usize].position))
        });
        let widen = |(low, high): (Vec3, Vec3), position| (low.min(position), high.max(position));
        let (low, high) = positions.filter(|position| position.is_finite()).fold((Vec3::MAX, Vec3::MIN), widen);
        let (centre, half) = (low / 2.0 + high / 2.0, high / 2.0 - low / 2.0);
        // In f64, so that the squares of a very large or very small model's sides stay in range.
        let radius = half.as_dvec3().length() as f32;
        let scale = if radius.is_normal() { radius.recip() } else { 1.0 };
        let fit = Mat4::from_scale(Vec3::splat(scale)) * Mat4::from_translation(-centre);
        self.parts.iter_mut().for_each(|part| part.world_from_model = fit * part.world_from_model);
        half * scale
    }

    /// Gives every part `texture` in place of its own.
    pub fn retexture(&mut self, texture: Texture) {
        self.textures = vec![texture];
        self.parts.iter_mut().for_each(|part| part.material.texture = Some(0));
    }
}

/// A mesh on the device.
pub struct Geometry {
    pub vertices: Buffer,
    pub indices: Buffer,
    pub topology: vk::PrimitiveTopology,
    pub draw: Draw,
}

/// A model's meshes and textures on the device.
pub struct Assets {
    pub meshes: Vec<Geometry>,
    textures: Vec<Sampled>,
    white: Sampled,
}

impl Assets {
    /// Uploads `model`, with its textures in `format`.
    pub fn new(device: &Device, model: &Model, format: vk::Format) -> Result<Self> {
        let geometry = |mesh: &Mesh| {
            Ok(Geometry {
                vertices: Buffer::with_data(device, &mesh.vertices)?,
                indices: Buffer::with_data(device, &mesh.indices)?,
                topology: mesh.topology,
                draw: Draw::indices(mesh.indices.len().try_into()?),
            })
        };
        Ok(Self {
            meshes: model.meshes.iter().map(geometry).collect::<Result<_>>()?,
            textures: model.textures.iter().map(|texture| texture.upload(device, format)).collect::<Result<_>>()?,
            white: Texture::white().upload(device, format)?,
        })
    }

    /// The material's texture, or a white one.
    pub fn texture(&self, material: &Material) -> &Sampled {
        material.texture.map_or(&self.white, |index| &self.textures[index])
    }
}
