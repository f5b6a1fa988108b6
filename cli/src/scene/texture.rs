//! Pictures, and how they are sampled.

use std::io::{BufRead, Seek};

use anyhow::{Context, Result, ensure};
use glam::{Vec2, Vec3};
use image::{DynamicImage, ImageDecoder, ImageReader, Rgba, RgbaImage};
use quadrille::{Device, Image, ImageInfo, ImageView, Resource, Sampler, SamplerInfo, vk};

/// A picture with its sampler.
pub struct Texture {
    pub picture: RgbaImage,
    pub sampler: SamplerInfo,
}

/// A [`Texture`] on the device.
pub struct Sampled(pub ImageView, pub Sampler);

impl Texture {
    /// A repeating, trilinear texture.
    pub fn new(picture: RgbaImage) -> Self {
        Self { picture, sampler: SamplerInfo::default() }
    }

    pub fn white() -> Self {
        Self::new(RgbaImage::from_pixel(1, 1, Rgba([u8::MAX; 4])))
    }

    /// A square texture whose sRGB colour at each coordinate is what `paint` says.
    pub fn painted(size: u32, paint: impl Fn(Vec2) -> Vec3) -> Self {
        Self::new(RgbaImage::from_fn(size, size, |x, y| {
            let color = paint((Vec2::new(x as f32, y as f32) + 0.5) / size as f32).extend(1.0);
            Rgba((color * 255.0 + 0.5).to_array().map(|channel| channel as u8))
        }))
    }

    /// Uploads the picture as `format`, and makes its mip levels.
    pub fn upload(&self, device: &Device, format: vk::Format) -> Result<Sampled> {
        let info = ImageInfo::new_2d(format, self.picture.width(), self.picture.height()).with_mipmaps();
        Ok(Sampled(Image::with_data(device, &info, &self.picture)?.view(), Sampler::new(&self.sampler)?))
    }
}

impl Sampled {
    /// Serves as an image, as a sampler and as both.
    pub fn resource(&self) -> Resource {
        Resource::Sampled(self.0.clone(), self.1.clone())
    }
}

/// Decodes a PNG or JPEG image, whatever its name says, and turns it as its camera noted.
pub fn decode_picture(reader: ImageReader<impl BufRead + Seek>) -> Result<RgbaImage> {
    // The decoders' errors repeat their causes, so only the outermost is kept.
    let flat = |error: image::ImageError| anyhow::Error::msg(error.to_string());
    let mut decoder = reader.with_guessed_format()?.into_decoder().map_err(flat).context("not a PNG or JPEG image")?;
    let (width, height) = decoder.dimensions();
    let most = max_side();
    ensure!(width.max(height) <= most, "{width}x{height} is too large for a texture, whose sides end at {most}");
    let orientation = decoder.orientation().map_err(flat)?;
    let mut picture = DynamicImage::from_decoder(decoder).map_err(flat)?;
    picture.apply_orientation(orientation);
    Ok(picture.into_rgba8())
}

/// The greatest width and height of an image.
pub fn max_side() -> u32 {
    ImageInfo::limits(vk::ImageType::TYPE_2D).map_or(0, |([width, ..], _)| width)
}
