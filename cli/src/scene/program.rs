//! Pipelines, and what the tool gives to their shaders.
//!
//! Shaders follow no fixed layout. The push constants and every buffer hold the [`Inputs`], and every image and sampler
//! is the part's texture, at whichever set and binding a shader looks.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec2, Vec3, Vec4};
use quadrille::{
    BindGroup, BindGroupLayout, BindPoint, BindingKind, BindingLayout, BindingUse, Buffer, CommandList,
    ComputePipeline, Device, Draw, GraphicsPipeline, GraphicsState, Resource, ShaderStage, VertexInput, vk,
};

use super::camera::Camera;
use super::model::Assets;
use super::texture::Sampled;
use super::{Alpha, Frame, Part, Texture, Vertex};
use crate::source::{Entry, Source};

/// What shaders are told about a draw, as `shaders/scene/inputs.glsl` declares it.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Inputs {
    resolution: Vec2,
    time: f32,
    frame: u32,
    clip_from_model: Mat4,
    world_from_model: Mat4,
    color: Vec4,
    eye: Vec3,
    roughness: f32,
    emission: Vec3,
    metallic: f32,
    texture_size: Vec2,
    /// Negative if alpha is coverage.
    alpha_cutoff: f32,
    padding: f32,
}

/// What consecutive draws share.
pub struct Pass<'a> {
    pub frame: &'a Frame,
    pub camera: Camera,
    pub assets: &'a Assets,
    pub state: GraphicsState,
}

/// A graphics pipeline.
pub struct Program {
    device: Device,
    pipeline: GraphicsPipeline,
    /// Sets from this number on are left to the caller.
    own_sets: u32,
    pub compile_time: Duration,
}

impl Program {
    /// A program that binds every set. An error names the file that is at fault.
    pub fn new(device: &Device, vertex: &Entry, fragment: Option<&Entry>) -> Result<Self> {
        let start = Instant::now();
        let pipeline = GraphicsPipeline::new(device, &vertex.shader, fragment.map(|entry| &entry.shader));
        let pipeline = pipeline.with_context(|| {
            let vertex_is_sound = GraphicsPipeline::new(device, &vertex.shader, None).is_ok();
            fragment.filter(|_| vertex_is_sound).unwrap_or(vertex).file.clone()
        })?;
        Ok(Self { device: device.clone(), pipeline, own_sets: u32::MAX, compile_time: start.elapsed() })
    }

    /// A program of the tool's own shaders, which binds only set 0.
    pub fn built_in(device: &Device, vertex: &Entry, fragment: Option<&str>) -> Result<Self> {
        let fragment = fragment.map(Source::built_in).transpose()?;
        Ok(Self { own_sets: 1, ..Self::new(device, vertex, fragment.as_ref())? })
    }

    /// Records a draw of each part.
    pub fn draw(&self, list: &mut CommandList, pass: &Pass, parts: &[Part]) -> Result<()> {
        let Pass { frame, camera, assets, mut state } = *pass;
        let bindings = Vec::from_iter(self.pipeline.bindings().into_iter().filter(|used| used.set < self.own_sets));
        list.set_graphics_pipeline(&self.pipeline);
        state.vertex_input = VertexInput::interleaved(&Vertex::FORMATS);
        for Part { mesh, material, world_from_model } in parts {
            let (geometry, texture) = (&assets.meshes[*mesh], assets.texture(material));
            let [width, height, _] = texture.0.extent();
            let inputs = Inputs {
                resolution: frame.size,
                time: frame.moment.time,
                frame: frame.moment.frame,
                clip_from_model: camera.clip_from_world * *world_from_model,
                world_from_model: *world_from_model,
                color: material.color,
                eye: camera.eye,
                roughness: material.roughness,
                emission: material.emission,
                metallic: material.metallic,
                texture_size: Vec2::new(width as f32, height as f32),
                alpha_cutoff: match material.alpha {
                    Alpha::Opaque => 0.0,
                    Alpha::Mask(cutoff) => cutoff,
                    Alpha::Coverage => -1.0,
                },
                padding: 0.0,
            };
            list.push_constants(0, &[inputs]);
            bind(list, BindPoint::Graphics, &bindings, texture, || Buffer::with_data(&self.device, &[inputs]))?;

            let is_cut_out = pass.state.multisample.alpha_to_coverage && material.alpha != Alpha::Opaque;
            (state.multisample.alpha_to_coverage, state.multisample.alpha_to_one) = (is_cut_out, is_cut_out);
            state.assembly.topology = geometry.topology;
            list.set_state(&state);
            list.set_vertex_buffer(0, geometry.vertices.clone());
            list.set_index_buffer(geometry.indices.clone(), vk::IndexType::UINT32);
            list.draw(Draw { count: if frame.is_rehearsal { 1 } else { geometry.draw.count }, ..geometry.draw });
        }
        Ok(())
    }
}

/// Has a compute shader compiled. One that uses images is compiled for them, which takes running a workgroup.
pub fn compile_compute(device: &Device, shader: &ShaderStage) -> Result<()> {
    let pipeline = ComputePipeline::new(device, shader)?;
    let bindings = pipeline.bindings();
    if bindings.iter().any(|used| used.kind == BindingKind::Image) {
        let texture = Texture::white().upload(device, vk::Format::R8G8B8A8_UNORM)?;
        let mut list = CommandList::new();
        list.set_compute_pipeline(&pipeline);
        bind(&mut list, BindPoint::Compute, &bindings, &texture, || Buffer::new(device, 0))?;
        list.dispatch([1; 3]);
        device.run(&list)?;
    }
    Ok(())
}

/// Binds `texture` or a new buffer at each of `bindings`.
fn bind(
    list: &mut CommandList,
    point: BindPoint,
    bindings: &[BindingUse],
    texture: &Sampled,
    buffer: impl Fn() -> quadrille::Result<Buffer>,
) -> Result<()> {
    let mut sets = BTreeMap::<u32, BTreeMap<u32, Resource>>::new();
    for used in bindings {
        let resource = if used.kind == BindingKind::Buffer { Resource::Buffer(buffer()?) } else { texture.resource() };
        sets.entry(used.set).or_default().insert(used.binding, resource);
    }
    for (set, resources) in sets {
        let layout = resources.keys().map(|&binding| BindingLayout { binding, count: 1, dynamic: false });
        let group = BindGroup::with_layout(&BindGroupLayout::new(layout)?, resources.into_values())?;
        list.set_bind_group(point, set, &group, &[]);
    }
    Ok(())
}
