//! The scene with the tool's own shaders: the dance, or a user's mesh, on a polished floor under an evening sky.
//!
//! One rendering draws the sun's shadow map. A second draws the parts, their mirror images below the floor and the sky,
//! and then blends the floor over all that lies beyond it.

use std::time::Duration;

use anyhow::Result;
use glam::{Mat4, Vec2, Vec3};
use image::RgbaImage;
use quadrille::{
    Attachment, BindGroup, BindPoint, Blend, CommandList, Depth, Device, GraphicsState, Image, ImageInfo, ImageView,
    Rendering, Resource, Sampler, SamplerInfo, vk,
};

use super::camera::Camera;
use super::model::Assets;
use super::program::{Pass, Program};
use super::{Frame, Look, Material, Model, Part, Scene, Texture, dance, shapes};
use crate::source::Source;

const FORMAT: vk::Format = vk::Format::R8G8B8A8_SRGB;
const SHADOW_MAP_SIZE: u32 = 2048;
/// The radius of the sky, where the floor ends.
const HORIZON: f32 = 150.0;
/// The side of four floor tiles.
const FLOOR_REPEAT: f32 = 3.2;
/// The radius that a user's mesh is scaled to.
const MESH_RADIUS: f32 = 2.0;

/// Draws lit, textured meshes with shadows and reflections.
pub struct Studio {
    shadow: Program,
    sky: Program,
    floor: Program,
    surface: Program,
    shadow_map: ImageView,
    shadow_group: BindGroup,
    assets: Assets,
    sky_part: Part,
    floor_part: Part,
    /// A user's mesh, with its centre.
    still_life: Option<(Vec<Part>, Vec3)>,
}

impl Studio {
    /// `texture` takes the place of the mesh's textures, or of the dancers'.
    pub fn new(device: &Device, mut mesh: Option<Model>, texture: Option<RgbaImage>) -> Result<Self> {
        let centre = mesh.as_mut().map(stand_on_floor);
        let mut model = match (mesh, texture.map(Texture::new)) {
            (None, texture) => dance::model(texture),
            (Some(mut model), texture) => {
                texture.into_iter().for_each(|texture| model.retexture(texture));
                model
            }
        };
        let part = |mesh, texture| {
            let world_from_model = Mat4::from_scale(Vec3::splat(HORIZON));
            Part { mesh, material: Material { texture, ..Material::PLAIN }, world_from_model }
        };
        let sky_part = part(model.meshes.len(), None);
        let floor_part = part(model.meshes.len() + 1, Some(model.textures.len()));
        model.meshes.extend([shapes::sphere(16), shapes::square(HORIZON / FLOOR_REPEAT)]);
        model.textures.push(tiles());

        let shadow_map = ImageInfo::new_2d(vk::Format::D32_SFLOAT, SHADOW_MAP_SIZE, SHADOW_MAP_SIZE);
        let shadow_map = Image::new(device, &shadow_map)?.view();
        let filter = SamplerInfo::new(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE);
        let comparison = Sampler::new(&SamplerInfo { compare: Some(vk::CompareOp::LESS_OR_EQUAL), ..filter })?;
        let vertex = Source::built_in("scene/surface.vert")?;
        Ok(Self {
            shadow: Program::built_in(device, &Source::built_in("scene/shadow.vert")?, None)?,
            sky: Program::built_in(device, &vertex, Some("scene/sky.frag"))?,
            floor: Program::built_in(device, &vertex, Some("scene/floor.frag"))?,
            surface: Program::built_in(device, &vertex, Some("scene/surface.frag"))?,
            shadow_group: BindGroup::new([Resource::Sampled(shadow_map.clone(), comparison)])?,
            shadow_map,
            assets: Assets::new(device, &model, FORMAT)?,
            sky_part,
            floor_part,
            still_life: centre.map(|centre| (model.parts, centre)),
        })
    }
}

impl Scene for Studio {
    fn look(&self) -> Look {
        Look { format: FORMAT, samples: 4, has_depth: true, bottom_up: false }
    }

    fn files(&self) -> String {
        "the built-in scene".into()
    }

    fn compile_time(&self) -> Duration {
        [&self.shadow, &self.sky, &self.floor, &self.surface].iter().map(|program| program.compile_time).sum()
    }

    fn record(&self, list: &mut CommandList, frame: &Frame) -> Result<()> {
        let (parts, camera) = match &self.still_life {
            Some((parts, centre)) => (parts.clone(), Camera::orbit(frame, *centre, MESH_RADIUS * 1.1, 0.2)),
            None => (dance::parts(frame.moment.time), Camera::orbit(frame, dance::CENTRE, dance::RADIUS, 0.17)),
        };
        let pass = |camera, state| Pass { frame, camera, assets: &self.assets, state };
        let mut solid = GraphicsState { depth: Depth::LESS, ..GraphicsState::default() };
        let mut veil = solid;
        veil.color.attachments[0].blend = Some(Blend::PREMULTIPLIED);

        let sun = Rendering::default().with_depth(Attachment::clear(self.shadow_map.clone(), 1.0));
        list.begin_rendering(frame.limit(sun));
        self.shadow.draw(list, &pass(camera, solid), &parts)?;
        list.end_rendering();

        solid.multisample.alpha_to_coverage = true;
        list.begin_rendering(frame.limit(frame.rendering.clone()));
        list.set_bind_group(BindPoint::Graphics, 1, &self.shadow_group, &[]);
        self.surface.draw(list, &pass(camera, solid), &parts)?;
        self.surface.draw(list, &pass(camera.mirrored(), solid), &parts)?;
        self.sky.draw(list, &pass(camera, solid), &[self.sky_part])?;
        self.floor.draw(list, &pass(camera, veil), &[self.floor_part])?;
        list.end_rendering();
        Ok(())
    }
}

/// Scales `model` to [`MESH_RADIUS`] and puts it just above the floor. Gives its centre.
fn stand_on_floor(model: &mut Model) -> Vec3 {
    let centre = Vec3::Y * (model.normalise().y * MESH_RADIUS + 0.02);
    let place = Mat4::from_translation(centre) * Mat4::from_scale(Vec3::splat(MESH_RADIUS));
    model.parts.iter_mut().for_each(|part| part.world_from_model = place * part.world_from_model);
    centre
}

/// Four marble tiles, light and dark, with a brass line between them.
fn tiles() -> Texture {
    let mut texture = Texture::painted(512, |uv| {
        let is_dark = (uv.x < 0.5) != (uv.y < 0.5);
        let vein = dance::veins(uv + if is_dark { 0.37 } else { 0.0 });
        let stone = match is_dark {
            true => Vec3::new(0.13, 0.17, 0.24).lerp(Vec3::new(0.36, 0.42, 0.5), vein),
            false => Vec3::new(0.8, 0.77, 0.72).lerp(Vec3::new(0.55, 0.52, 0.52), vein),
        };
        let from_middle = ((uv * 2.0).fract() - Vec2::splat(0.5)).abs().max_element();
        if from_middle > 0.492 { Vec3::new(0.62, 0.48, 0.24) } else { stone }
    });
    texture.sampler.max_anisotropy = 4.0;
    texture
}
