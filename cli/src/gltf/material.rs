//! Materials, and their base colour textures (glTF 2.0, "Materials" and "Texture Data").

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::Cursor;

use anyhow::{Context, Result, bail};
use glam::Vec3;
use gltf::json::material::AlphaMode;
use gltf::json::texture::{MagFilter, MinFilter, Sampler, WrappingMode};
use gltf::json::{self, Index};
use image::{ImageReader, RgbaImage};
use quadrille::{SamplerInfo, vk};

use super::{Document, valid};
use crate::scene::{Alpha, Material, Model, Texture, decode_picture};

/// The model's number for each of the file's textures that it has so far.
pub type Known = HashMap<Index<json::Texture>, usize>;

impl Document<'_> {
    /// A material, with the set of texture coordinates that it uses. Its texture is added to `model` unless `known`.
    pub(super) fn material(
        &self,
        index: Option<Index<json::Material>>,
        model: &mut Model,
        known: &mut Known,
    ) -> Result<(Material, u32)> {
        // glTF's default is a rough metal, which shows a bare mesh's shape poorly.
        let Some(index) = index else { return Ok((Material::PLAIN, 0)) };
        let material = self.get("material", index)?;
        let surface = &material.pbr_metallic_roughness;
        let texture = match surface.base_color_texture.as_ref().map(|info| known.entry(info.index)) {
            None => None,
            Some(Entry::Occupied(entry)) => Some(*entry.get()),
            Some(Entry::Vacant(entry)) => {
                model.textures.push(self.texture(*entry.key())?);
                Some(*entry.insert(model.textures.len() - 1))
            }
        };
        // A factor that scales a map says little without it: exporters leave such factors at 1.
        let (metallic, roughness) = match surface.metallic_roughness_texture {
            Some(_) => (Material::PLAIN.metallic, Material::PLAIN.roughness),
            None => (surface.metallic_factor.0, surface.roughness_factor.0),
        };
        let emission = if material.emissive_texture.is_some() { Vec3::ZERO } else { material.emissive_factor.0.into() };
        let alpha = match valid("alpha mode", material.alpha_mode)? {
            AlphaMode::Opaque => Alpha::Opaque,
            AlphaMode::Mask => Alpha::Mask(material.alpha_cutoff.unwrap_or_default().0),
            AlphaMode::Blend => Alpha::Coverage,
        };
        let color = surface.base_color_factor.0.into();
        let uv_set = surface.base_color_texture.as_ref().map_or(0, |info| info.tex_coord);
        Ok((Material { color, texture, metallic, roughness, emission, alpha }, uv_set))
    }

    fn texture(&self, index: Index<json::Texture>) -> Result<Texture> {
        let json::Texture { source, sampler, .. } = self.get("texture", index)?;
        let picture = self.picture(self.get("image", *source)?).with_context(|| format!("image {source}"))?;
        let sampler = match *sampler {
            Some(index) => sampler_info(self.get("sampler", index)?).with_context(|| format!("sampler {index}"))?,
            None => SamplerInfo::default(),
        };
        Ok(Texture { picture, sampler })
    }

    fn picture(&self, image: &json::Image) -> Result<RgbaImage> {
        let decode = |bytes: &[u8]| decode_picture(ImageReader::new(Cursor::new(bytes)));
        match (&image.uri, image.buffer_view) {
            (_, Some(view)) => decode(self.view(view)?),
            (Some(uri), None) => decode(&self.fetch(uri)?),
            (None, None) => bail!("it has neither a URI nor a buffer view"),
        }
    }
}

fn sampler_info(sampler: &Sampler) -> Result<SamplerInfo> {
    let mut info = SamplerInfo::default();
    for (mode, wrap) in info.address_modes.iter_mut().zip([sampler.wrap_s, sampler.wrap_t]) {
        *mode = match valid("wrapping mode", wrap)? {
            WrappingMode::ClampToEdge => vk::SamplerAddressMode::CLAMP_TO_EDGE,
            WrappingMode::MirroredRepeat => vk::SamplerAddressMode::MIRRORED_REPEAT,
            WrappingMode::Repeat => vk::SamplerAddressMode::REPEAT,
        };
    }
    if sampler.mag_filter.map(|filter| valid("filter", filter)).transpose()? == Some(MagFilter::Nearest) {
        info.mag_filter = vk::Filter::NEAREST;
    }
    if let Some(filter) = sampler.min_filter.map(|filter| valid("filter", filter)).transpose()? {
        use MinFilter::*;
        if matches!(filter, Nearest | NearestMipmapNearest | NearestMipmapLinear) {
            info.min_filter = vk::Filter::NEAREST;
        }
        if !matches!(filter, NearestMipmapLinear | LinearMipmapLinear) {
            info.mipmap_mode = vk::SamplerMipmapMode::NEAREST;
        }
        if matches!(filter, Nearest | Linear) {
            // Enough to tell minification, and too little to reach the second level (Vulkan, "Samplers").
            info.max_lod = 0.25;
        }
    }
    Ok(info)
}
