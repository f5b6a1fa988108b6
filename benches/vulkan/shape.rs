//! The shapes of images, and noise to fill them with.

use ash::vk;
use quadrille::{Codec, Format, Numeric};

/// What an image is like.
#[derive(Clone, Copy)]
pub struct Shape {
    pub kind: vk::ImageViewType,
    pub format: vk::Format,
    pub extent: vk::Extent3D,
    pub layers: u32,
    pub levels: u32,
    pub samples: u32,
}

impl Shape {
    pub fn square(format: vk::Format, side: u32) -> Self {
        let extent = vk::Extent3D { width: side, height: side, depth: 1 };
        Self { kind: vk::ImageViewType::TYPE_2D, format, extent, layers: 1, levels: 1, samples: 1 }
    }

    pub fn with_mipmaps(self) -> Self {
        Self { levels: self.extent.width.ilog2() + 1, ..self }
    }

    pub fn table_row(&self) -> &'static Format {
        Format::get(self.format).expect("cases use known formats")
    }

    pub fn range(&self) -> vk::ImageSubresourceRange {
        let range = vk::ImageSubresourceRange::default().aspect_mask(self.table_row().aspects());
        range.level_count(self.levels).layer_count(self.layers)
    }

    /// All of one level, tightly packed at the start of a buffer.
    pub fn level(&self, level: u32) -> vk::BufferImageCopy {
        let vk::Extent3D { width, height, depth } = self.extent;
        let [width, height, depth] = [width, height, depth].map(|size| (size >> level).max(1));
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(self.table_row().aspects());
        let layers = layers.mip_level(level).layer_count(self.layers);
        vk::BufferImageCopy::default().image_subresource(layers).image_extent(vk::Extent3D { width, height, depth })
    }

    /// The size of the first level.
    pub fn bytes(&self) -> usize {
        let (vk::Extent3D { width, height, depth }, format) = (self.extent, self.table_row());
        format.blocks([width, height, depth * self.layers]).iter().product::<u32>() as usize * format.bytes as usize
    }

    /// Random texels for the first level that are finite, normal numbers, or valid blocks.
    pub fn noise(&self) -> Vec<u8> {
        let (mut bytes, format) = (vec![0; self.bytes()], self.table_row());
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        if format.codec() == Some(Codec::Astc) {
            // A 4x4 grid of 2-bit weights, and one pair of RGB endpoints.
            for block in bytes.as_chunks_mut::<16>().0 {
                block[..3].copy_from_slice(&[0x42, 0x00, 0x01]);
            }
        } else if format.codec().is_none() && format.numeric == Numeric::Sfloat {
            let size = format.channels[0].map_or(4, |channel| channel.bits as usize / 8);
            for number in bytes.chunks_mut(size) {
                // From one half to one.
                number[size - 1] = if size == 2 { 0x38 | number[1] & 3 } else { 0x3f };
                number[size - 2] &= 0x7f;
            }
        }
        bytes
    }
}
