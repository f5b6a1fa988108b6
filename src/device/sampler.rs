//! Samplers: how shaders filter and wrap the images that they read.

use std::sync::Arc;

use ash::vk;
use quadrille_runtime::image::{MAX_ANISOTROPY, MAX_LOD_BIAS, SamplerDescriptor, SamplerKey};

pub use quadrille_runtime::image::Border;
use quadrille_runtime::image::{Filter, Reduction, Wrap};

use crate::error::{Error, Result, ensure};

/// Everything that a [`Sampler`] does. The default is trilinear filtering of a repeating image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SamplerInfo {
    /// The filter where the image is magnified.
    pub mag_filter: vk::Filter,
    /// The filter where the image is minified.
    pub min_filter: vk::Filter,
    /// The filter between mip levels.
    pub mipmap_mode: vk::SamplerMipmapMode,
    /// What lies outside the image, on each axis.
    pub address_modes: [vk::SamplerAddressMode; 3],
    /// The colour of `CLAMP_TO_BORDER`.
    pub border: Border,
    /// Added to the level of detail.
    pub lod_bias: f32,
    /// The least level of detail.
    pub min_lod: f32,
    /// The greatest level of detail.
    pub max_lod: f32,
    /// The most samples to take along a pixel's footprint; 1 turns anisotropic filtering off.
    pub max_anisotropy: f32,
    /// The test that depth comparisons make, with the reference on the left.
    pub compare: Option<vk::CompareOp>,
    /// How the filtered texels become one.
    pub reduction: vk::SamplerReductionMode,
    /// Whether coordinates count the texels of the first level, rather than run from 0 to 1.
    pub unnormalized: bool,
}

impl SamplerInfo {
    /// One filter within and between levels, and one address mode on every axis.
    pub fn new(filter: vk::Filter, address_mode: vk::SamplerAddressMode) -> Self {
        let nearest = filter == vk::Filter::NEAREST;
        Self {
            mag_filter: filter,
            min_filter: filter,
            mipmap_mode: if nearest { vk::SamplerMipmapMode::NEAREST } else { vk::SamplerMipmapMode::LINEAR },
            address_modes: [address_mode; 3],
            border: Border::Float([0.0; 4]),
            lod_bias: 0.0,
            min_lod: 0.0,
            max_lod: vk::LOD_CLAMP_NONE,
            max_anisotropy: 1.0,
            compare: None,
            reduction: vk::SamplerReductionMode::WEIGHTED_AVERAGE,
            unnormalized: false,
        }
    }

    /// The static state, without the distinctions that these level-of-detail bounds make idle.
    fn key(&self) -> Result<SamplerKey> {
        let (mut mag, mut min) = (filter(self.mag_filter)?, filter(self.min_filter)?);
        let between = match self.mipmap_mode {
            vk::SamplerMipmapMode::NEAREST => Filter::Nearest,
            vk::SamplerMipmapMode::LINEAR => Filter::Linear,
            other => return Err(unknown("mipmap mode", other)),
        };
        let magnified_only = self.max_lod <= 0.0 || self.unnormalized;
        if magnified_only {
            min = mag;
        } else if self.min_lod > 0.0 {
            mag = min;
        }
        let first_level_only = magnified_only || (between == Filter::Nearest && self.max_lod <= 0.5);
        let [u, v, w] = self.address_modes.map(wrap);
        let reduction = match self.reduction {
            vk::SamplerReductionMode::WEIGHTED_AVERAGE => Reduction::Average,
            vk::SamplerReductionMode::MIN => Reduction::Min,
            vk::SamplerReductionMode::MAX => Reduction::Max,
            other => return Err(unknown("reduction mode", other)),
        };
        Ok(SamplerKey {
            mag,
            min,
            mip: (!first_level_only).then_some(between),
            wrap: [u?, v?, w?],
            reduction,
            anisotropic: self.max_anisotropy > 1.0 && !self.unnormalized,
            unnormalised: self.unnormalized,
            compare: self.compare.unwrap_or(vk::CompareOp::NEVER),
        })
    }
}

impl Default for SamplerInfo {
    fn default() -> Self {
        Self::new(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT)
    }
}

/// A way of filtering and wrapping images. It belongs to no device, and a clone refers to the same sampler.
#[derive(Clone, Debug)]
pub struct Sampler(Arc<SamplerDescriptor>);

impl Sampler {
    /// Checks `info` and makes the sampler.
    pub fn new(info: &SamplerInfo) -> Result<Self> {
        let SamplerInfo { lod_bias, min_lod, max_lod, max_anisotropy, .. } = *info;
        ensure!(min_lod <= max_lod, "the least level of detail, {min_lod}, must not exceed the greatest, {max_lod}");
        ensure!(!lod_bias.is_nan() && !max_anisotropy.is_nan(), "a sampler's bias and anisotropy must be numbers");
        let key = info.key()?;
        if !(vk::CompareOp::NEVER..=vk::CompareOp::ALWAYS).contains(&key.compare) {
            return Err(unknown("comparison", key.compare));
        }
        Ok(Self(Arc::new(SamplerDescriptor {
            border: match info.border {
                Border::Float(color) => color.map(f32::to_bits),
                Border::Integer(color) => color,
            },
            lod_bias: lod_bias.clamp(-MAX_LOD_BIAS, MAX_LOD_BIAS),
            min_lod,
            max_lod,
            max_anisotropy: max_anisotropy.clamp(1.0, MAX_ANISOTROPY),
            key,
        })))
    }

    /// What kernels read. Its address is the same for as long as the sampler lives.
    pub fn descriptor(&self) -> &SamplerDescriptor {
        &self.0
    }
}

pub(super) fn filter(filter: vk::Filter) -> Result<Filter> {
    match filter {
        vk::Filter::NEAREST => Ok(Filter::Nearest),
        vk::Filter::LINEAR => Ok(Filter::Linear),
        other => Err(unknown("filter", other)),
    }
}

fn wrap(mode: vk::SamplerAddressMode) -> Result<Wrap> {
    match mode {
        vk::SamplerAddressMode::REPEAT => Ok(Wrap::Repeat),
        vk::SamplerAddressMode::MIRRORED_REPEAT => Ok(Wrap::MirroredRepeat),
        vk::SamplerAddressMode::CLAMP_TO_EDGE => Ok(Wrap::ClampToEdge),
        vk::SamplerAddressMode::CLAMP_TO_BORDER => Ok(Wrap::ClampToBorder),
        vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE => Ok(Wrap::MirrorClampToEdge),
        other => Err(unknown("address mode", other)),
    }
}

fn unknown(what: &str, value: impl std::fmt::Debug) -> Error {
    Error::Unsupported(format!("the {what} {value:?} is not supported"))
}
