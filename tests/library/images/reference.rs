//! Random images with known values, and Vulkan's filtering formulas as they are written.

use fastrand::Rng;
use half::f16;
use quadrille::vk::{self, Format as F, SamplerAddressMode as Mode};
use quadrille::{Border, Device, Image, ImageInfo, Resource, Sampler, SamplerInfo};

/// A format for each way in which texels are loaded and blended.
pub const FORMATS: [F; 9] = [
    F::R8_UNORM,
    F::R8G8_UNORM,
    F::R8G8B8_UNORM,
    F::R8G8B8A8_UNORM,
    F::R8G8B8A8_SRGB,
    F::R16_UNORM,
    F::R16G16B16A16_SFLOAT,
    F::R32_SFLOAT,
    F::R32G32B32A32_SFLOAT,
];

/// An image, and the value of each of its texels.
pub struct Texture {
    pub image: Image,
    channels: usize,
    levels: Vec<Vec<[f32; 4]>>,
}

impl Texture {
    /// Values from 0 to 1, unrelated from texel to texel and from level to level.
    pub fn random(device: &Device, info: &ImageInfo, random: &mut Rng) -> Self {
        let image = Image::new(device, info).unwrap();
        let format = image.layout().format();
        let channels = format.channels.iter().flatten().count();
        let fill = |level| {
            let count = info.level_extent(level).iter().product::<u32>() * info.layers;
            let (mut texels, mut bytes) = (vec![[0.0, 0.0, 0.0, 1.0]; count as usize], Vec::new());
            for (channel, value) in texels.iter_mut().flat_map(|texel| texel[..channels].iter_mut().enumerate()) {
                let code = random.u8(..);
                *value = f32::from(code) / 255.0;
                match (format.bytes as usize / channels, info.format) {
                    (_, F::R16G16B16A16_SFLOAT) => bytes.extend(f16::from_f32(*value).to_le_bytes()),
                    (4, _) => bytes.extend(value.to_le_bytes()),
                    (size, _) => bytes.extend(std::iter::repeat_n(code, size)),
                }
                if info.format == F::R8G8B8A8_SRGB && channel < 3 {
                    *value = if code <= 10 { *value / 12.92 } else { ((*value + 0.055) / 1.055).powf(2.4) };
                }
            }
            image.level(level).write(device, &bytes).unwrap();
            texels
        };
        let levels = (0..info.levels).map(fill).collect();
        Self { image, channels, levels }
    }

    pub fn sampled(&self, sampler: &SamplerInfo) -> Resource {
        Resource::Sampled(self.image.view(), Sampler::new(sampler).unwrap())
    }

    pub fn texel(&self, level: u32, [x, y, slice]: [u32; 3]) -> [f32; 4] {
        let [width, height, _] = self.image.info().level_extent(level);
        self.levels[level as usize][((slice * height + y) * width + x) as usize]
    }

    /// The texel at indices that are not yet wrapped, one for each axis.
    pub fn wrapped(&self, sampler: &SamplerInfo, level: u32, indices: &[i32], layer: u32) -> [f32; 4] {
        let mirror = |i: i32| if i >= 0 { i } else { -(1 + i) };
        let mut position = [0, 0, layer];
        for (axis, &i) in indices.iter().enumerate() {
            let size = self.image.info().level_extent(level)[axis] as i32;
            position[axis] = match sampler.address_modes[axis] {
                Mode::REPEAT => i.rem_euclid(size),
                Mode::MIRRORED_REPEAT => (size - 1) - mirror(i.rem_euclid(2 * size) - size),
                Mode::MIRROR_CLAMP_TO_EDGE => mirror(i).min(size - 1),
                Mode::CLAMP_TO_BORDER if !(0..size).contains(&i) => {
                    let Border::Float(border) = sampler.border else { panic!("the formats are not integers") };
                    return std::array::from_fn(|c| if c < self.channels { border[c] } else { f32::from(c == 3) });
                }
                _ => i.clamp(0, size - 1),
            } as u32;
        }
        self.texel(level, position)
    }

    /// The filtered value at `point`, which has a coordinate for each axis.
    pub fn sample(&self, sampler: &SamplerInfo, point: &[f32], layer: u32, offset: [i32; 3], lod: f32) -> [f32; 4] {
        let lod = (lod + sampler.lod_bias).clamp(sampler.min_lod, sampler.max_lod);
        let filter = if lod > 0.0 { sampler.min_filter } else { sampler.mag_filter };
        let depth = lod.clamp(0.0, (self.levels.len() - 1) as f32);
        let levels = taps(depth + 0.5, sampler.mipmap_mode == vk::SamplerMipmapMode::LINEAR);
        let mut texels = Vec::new();
        for (level, weight) in levels {
            let mut corners = vec![(Vec::new(), weight)];
            for (axis, coordinate) in point.iter().enumerate() {
                let size = self.image.info().level_extent(level as u32)[axis] as f32;
                let taps = taps(coordinate * size + offset[axis] as f32, filter == vk::Filter::LINEAR);
                let extend = |(indices, weight): &(Vec<i32>, f32)| {
                    taps.iter().map(|&(i, share)| ([&indices[..], &[i]].concat(), weight * share)).collect::<Vec<_>>()
                };
                corners = corners.iter().flat_map(extend).collect();
            }
            texels.extend(corners.iter().map(|(at, weight)| (self.wrapped(sampler, level as u32, at, layer), *weight)));
        }
        std::array::from_fn(|channel| {
            let values = texels.iter().map(|(texel, _)| texel[channel]);
            match sampler.reduction {
                vk::SamplerReductionMode::MIN => values.fold(f32::MAX, f32::min),
                vk::SamplerReductionMode::MAX => values.fold(f32::MIN, f32::max),
                _ => texels.iter().map(|(texel, weight)| texel[channel] * weight).sum(),
            }
        })
    }
}

/// The indices that have any weight at `position`, with their weights.
fn taps(position: f32, linear: bool) -> Vec<(i32, f32)> {
    let position = if linear { position - 0.5 } else { position.floor() };
    let (first, fraction) = (position.floor() as i32, position - position.floor());
    [(first, 1.0 - fraction), (first + 1, fraction)].into_iter().filter(|tap| tap.1 > 0.0).collect()
}
