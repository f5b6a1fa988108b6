//! Transfers that scale, mirror and convert: blits, and mip chains made of them.

use ash::vk;
use quadrille_runtime::format::{Format, Numeric};
use quadrille_runtime::image::{Filter, Surface};

use super::step::Action;
use super::{Transfer, aspect_pairs};
use crate::device::{Image, Region, sampler};
use crate::error::{Result, ensure};
use crate::pipeline::transfer::Blit;

impl Transfer {
    /// Stretches `source` over `target`, converting the format, and mirroring the axes that `mirror` names. Depth,
    /// stencil and integers always take the nearest texel.
    pub fn blit(source: &Region, target: &Region, mirror: [bool; 3], filter: vk::Filter) -> Result<Self> {
        let mut transfer = Self::between(source, target);
        transfer.add_blit(source, target, mirror, sampler::filter(filter)?)?;
        Ok(transfer)
    }

    /// Fills every level but the first by filtering the one before.
    pub fn mipmaps(image: &Image) -> Result<Self> {
        let mut transfer = Self::on(&image.level(0));
        for level in 1..image.info().levels {
            transfer.add_blit(&image.level(level - 1), &image.level(level), [false; 3], Filter::Linear)?;
        }
        Ok(transfer)
    }

    fn add_blit(&mut self, source: &Region, target: &Region, mirror: [bool; 3], filter: Filter) -> Result<()> {
        self.sampled = source.image.decoded().cloned();
        for (from, to) in aspect_pairs(source, target)? {
            let plane = source.image.layout().decoded_planes().next().map_or_else(|| source.image.plane(from), Ok)?;
            let (part, mut to) = (source.surface(plane)?, target.surface(target.image.plane(to)?)?);
            check_blit(&part, &to)?;
            if part.extent.contains(&0) {
                continue;
            }
            if (part.format, part.extent, mirror) == (to.format, to.extent, [false; 3]) {
                self.write(target, to, Action::Copy(part))?;
                continue;
            }
            // A filter reaches past the region, and stops only at the image's edges.
            let mut whole = source.image.surface(plane, source.level)?;
            if from != vk::ImageAspectFlags::COLOR {
                (whole.format, to.format) = (as_integer(whole.format), as_integer(to.format));
            }
            let (first, size) = source.slices();
            let signed = |axis: usize| if mirror[axis] { -(size[axis] as f32) } else { size[axis] as f32 };
            let blit = Blit {
                source: whole,
                is_volume: source.image.info().image_type == vk::ImageType::TYPE_3D,
                filter,
                origin: std::array::from_fn(|axis| first[axis] as f32 - signed(axis).min(0.0)),
                step: std::array::from_fn(|axis| signed(axis) / to.extent[axis] as f32),
            };
            self.write(target, to, Action::Blit(blit))?;
        }
        Ok(())
    }
}

fn check_blit(source: &Surface, target: &Surface) -> Result<()> {
    let (from, to) = (source.format, target.format);
    let integer = |format: &Format| Some(format.numeric).filter(|numeric| numeric.is_integer());
    let colors = from.aspects() | to.aspects() == vk::ImageAspectFlags::COLOR;
    let converts = colors && to.codec().is_none() && integer(from) == integer(to);
    ensure!(converts || (from == to && !colors), "{from:?} cannot be blitted to {to:?}");
    ensure!(source.samples == 1 && target.samples == 1, "a multisampled image cannot be blitted");
    Ok(())
}

/// The format of one unsigned integer as wide as a depth or stencil texel, through which its bits pass unchanged.
fn as_integer(format: &'static Format) -> &'static Format {
    let fits =
        |other: &&Format| other.numeric == Numeric::Uint && other.bytes == format.bytes && other.channels[1].is_none();
    Format::all().iter().find(fits).unwrap_or(format)
}
