//! The part of an image that a transfer reads or writes.

use std::ops::Range;

use ash::vk;
use quadrille_runtime::image::{Plane, Surface};

use super::Image;
use crate::error::{Error, Result, ensure};

/// A box of texels in one level of an image. Start from [`Image::level`] and change what differs.
#[derive(Clone, Debug)]
pub struct Region<'a> {
    /// The image.
    pub image: &'a Image,
    /// Colour, or one or both of depth and stencil.
    pub aspects: vk::ImageAspectFlags,
    /// The mip level.
    pub level: u32,
    /// The array layers; a 3D image ignores them.
    pub layers: Range<u32>,
    /// The first texel; only a 3D image heeds the third coordinate.
    pub origin: [u32; 3],
    /// The size in texels; only a 3D image heeds the depth.
    pub extent: [u32; 3],
}

impl Image {
    /// The whole of one mip level, with all its layers and aspects.
    pub fn level(&self, level: u32) -> Region<'_> {
        let (aspects, info) = (self.layout().format().aspects(), self.info());
        Region { image: self, aspects, level, layers: 0..info.layers, origin: [0; 3], extent: info.level_extent(level) }
    }
}

impl Region<'_> {
    /// The origin and extent with slices as the third axis, be they layers or depth.
    pub(crate) fn slices(&self) -> ([u32; 3], [u32; 3]) {
        let (mut origin, mut extent) = (self.origin, self.extent);
        if self.image.info().image_type != vk::ImageType::TYPE_3D {
            (origin[2], extent[2]) = (self.layers.start, self.layers.len() as u32);
        }
        (origin, extent)
    }

    /// The region's part of one of its image's planes.
    pub(crate) fn surface(&self, plane: &Plane) -> Result<Surface> {
        self.surface_of_blocks(plane, plane.format.blocks(self.slices().1))
    }

    /// Like [`Region::surface`], with an extent in blocks of the plane's format in place of the region's own.
    pub(crate) fn surface_of_blocks(&self, plane: &Plane, blocks: [u32; 3]) -> Result<Surface> {
        let (origin, _) = self.slices();
        let [width, height] = plane.format.block;
        ensure!(
            origin[0].is_multiple_of(width) && origin[1].is_multiple_of(height),
            "the texel {origin:?} does not start a block of {width}x{height}"
        );
        let level = self.image.surface(plane, self.level)?;
        let first = plane.format.blocks(origin);
        level.crop(first, blocks).ok_or_else(|| {
            let (index, size) = (self.level, level.extent);
            Error::Invalid(format!("the box of {blocks:?} at {first:?} leaves level {index}, whose extent is {size:?}"))
        })
    }
}
