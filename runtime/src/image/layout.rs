//! Where each texel of an image lies.
//!
//! An image is a run of planes, a plane a run of mip levels, a level a run of slices (array layers, or the depth of a
//! 3D image), a slice a run of samples, and a sample a run of rows.
//!
//! A filter loads the row and the depth slice after the one that it is in, even where that is the last and they have no
//! weight. So a plane has room for one more of each behind every level that has several.

use ash::vk;
use smallvec::SmallVec;

use super::Surface;
use crate::format::{Class, Format};

/// The most bytes in an image, so that every offset fits the signed 32-bit index of a gather.
pub const MAX_BYTES: u64 = 1 << 31;
/// The greatest width and height of a 1D, 2D or cube image.
pub const MAX_EXTENT: u32 = 16384;
/// The greatest width, height and depth of a 3D image.
pub const MAX_EXTENT_3D: u32 = 4096;
/// The most array layers.
pub const MAX_LAYERS: u32 = 2048;
/// The most mip levels.
pub const MAX_LEVELS: usize = MAX_EXTENT.ilog2() as usize + 1;
/// The most texels in a texel buffer: [`MAX_BYTES`] of the widest format.
pub const MAX_TEXEL_BUFFER_ELEMENTS: u32 = 1 << 27;
/// The alignment of an image in its memory, and of its planes and levels: one cache line.
pub const ALIGNMENT: u64 = 64;

/// Rows of this many bytes, or a multiple, would crowd a tile's rows into a few cache sets, and are padded.
const ALIASING_PITCH: u64 = 1024;

/// The shape and format of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageInfo {
    /// The number of dimensions.
    pub image_type: vk::ImageType,
    /// The format of the texels.
    pub format: vk::Format,
    /// Width, height and depth; unused dimensions are 1.
    pub extent: [u32; 3],
    /// The number of mip levels.
    pub levels: u32,
    /// The number of array layers; a cube has six.
    pub layers: u32,
    /// The samples in a texel: 1 or 4.
    pub samples: u32,
    /// Whether views may read compressed blocks with the other signedness, which needs a second decoded plane.
    pub mutable_format: bool,
}

impl ImageInfo {
    /// A 1D image with one level and layer.
    pub fn new_1d(format: vk::Format, width: u32) -> Self {
        Self { image_type: vk::ImageType::TYPE_1D, ..Self::new_2d(format, width, 1) }
    }

    /// A 2D image with one level, layer and sample.
    pub fn new_2d(format: vk::Format, width: u32, height: u32) -> Self {
        let (image_type, extent) = (vk::ImageType::TYPE_2D, [width, height, 1]);
        Self { image_type, format, extent, levels: 1, layers: 1, samples: 1, mutable_format: false }
    }

    /// A 3D image with one level.
    pub fn new_3d(format: vk::Format, extent: [u32; 3]) -> Self {
        Self { image_type: vk::ImageType::TYPE_3D, extent, ..Self::new_2d(format, 1, 1) }
    }

    /// The same image with every mip level, down to one texel.
    pub fn with_mipmaps(self) -> Self {
        Self { levels: self.max_levels(), ..self }
    }

    /// The same image with `layers` array layers.
    pub fn with_layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// The same image with `samples` samples in a texel.
    pub fn with_samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// The length of a full mip chain.
    pub fn max_levels(&self) -> u32 {
        self.extent.into_iter().fold(1, u32::max).ilog2() + 1
    }

    /// The width, height and depth of a mip level, in texels.
    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        self.extent.map(|size| size.unbounded_shr(level).max(1))
    }

    /// The greatest extent and number of layers that an image of `image_type` can have.
    pub fn limits(image_type: vk::ImageType) -> Option<([u32; 3], u32)> {
        match image_type {
            vk::ImageType::TYPE_1D => Some(([MAX_EXTENT, 1, 1], MAX_LAYERS)),
            vk::ImageType::TYPE_2D => Some(([MAX_EXTENT, MAX_EXTENT, 1], MAX_LAYERS)),
            vk::ImageType::TYPE_3D => Some(([MAX_EXTENT_3D; 3], 1)),
            _ => None,
        }
    }

    fn check(&self) -> Result<&'static Format, LayoutError> {
        let format = Format::get(self.format)
            .filter(|format| !format.image_features(vk::ImageTiling::OPTIMAL).is_empty())
            .ok_or(LayoutError::Format(self.format))?;
        let (max_extent, max_layers) = Self::limits(self.image_type).ok_or(LayoutError::Type(self.image_type))?;
        let ranges = [
            ("width", self.extent[0], max_extent[0]),
            ("height", self.extent[1], max_extent[1]),
            ("depth", self.extent[2], max_extent[2]),
            ("number of layers", self.layers, max_layers),
            ("number of levels", self.levels, self.max_levels()),
        ];
        if let Some((what, value, max)) = ranges.into_iter().find(|&(_, value, max)| !(1..=max).contains(&value)) {
            return Err(LayoutError::Range { what, value, max });
        }
        let multisampled = self.samples == 4
            && self.image_type == vk::ImageType::TYPE_2D
            && self.levels == 1
            && format.sample_counts().contains(vk::SampleCountFlags::TYPE_4);
        if self.samples == 1 || multisampled { Ok(format) } else { Err(LayoutError::Samples(self.samples)) }
    }
}

/// Why there can be no image of some shape.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum LayoutError {
    #[error("images of format {0:?} are not supported")]
    Format(vk::Format),
    #[error("{0:?} is not an image type")]
    Type(vk::ImageType),
    #[error("the image's {what} is {value}, and must be from 1 to {max}")]
    Range { what: &'static str, value: u32, max: u32 },
    #[error("the image has {0} samples; it can have 1, or 4 if it is a 2D image of one level in a renderable format")]
    Samples(u32),
    #[error("the image needs {0} bytes, and the limit is {MAX_BYTES}")]
    TooLarge(u64),
}

/// The place of one mip level of one plane. Offsets and pitches are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    /// From the start of the image, or for a decoded plane from that of its [`Decoded`](super::Decoded).
    pub offset: u64,
    /// Width and height in blocks of the plane's format, and the number of slices.
    pub extent: [u32; 3],
    /// From one row to the next.
    pub row_pitch: u64,
    /// From one sample of a texel to the next.
    pub sample_pitch: u64,
    /// From one layer, or depth slice, to the next.
    pub slice_pitch: u64,
}

/// The texels of one aspect, or the decoded copy of a compressed image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plane {
    /// The format of the stored texels.
    pub format: &'static Format,
    /// For a decoded copy, the compressed format that the blocks are read as.
    pub decoded_from: Option<&'static Format>,
    /// The mip levels, largest first.
    pub levels: Vec<Level>,
}

/// The place of every texel of a valid image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    info: ImageInfo,
    format: &'static Format,
    planes: SmallVec<[Plane; 2]>,
    size: u64,
    decoded_size: u64,
}

impl Layout {
    /// Checks `info` and lays the image out.
    pub fn new(info: &ImageInfo) -> Result<Self, LayoutError> {
        let format = info.check()?;
        let mut layout = Self { info: *info, format, planes: SmallVec::new(), size: 0, decoded_size: 0 };
        for aspect in [vk::ImageAspectFlags::COLOR, vk::ImageAspectFlags::DEPTH, vk::ImageAspectFlags::STENCIL] {
            if let Some(stored) = format.aspect(aspect) {
                layout.push_plane(stored, None);
            }
        }
        if let Class::Compressed { .. } = format.class {
            for source in std::iter::once(format).chain(format.other_sign().filter(|_| info.mutable_format)) {
                layout.push_plane(source.decoded(), Some(source));
            }
        }
        let size = layout.size + layout.decoded_size;
        if size > MAX_BYTES { Err(LayoutError::TooLarge(size)) } else { Ok(layout) }
    }

    fn push_plane(&mut self, format: &'static Format, decoded_from: Option<&'static Format>) {
        let mut levels = Vec::with_capacity(self.info.levels as usize);
        let size = if decoded_from.is_some() { &mut self.decoded_size } else { &mut self.size };
        let mut readable = 0;
        for level in 0..self.info.levels {
            let [width, height, depth] = format.blocks(self.info.level_extent(level));
            let slices = depth * self.info.layers;
            let row = u64::from(width * format.bytes);
            let row_pitch = if row % ALIASING_PITCH == 0 && height > 1 && format.bytes.is_power_of_two() {
                row + ALIGNMENT
            } else {
                row
            };
            let sample_pitch = row_pitch * u64::from(height);
            let slice_pitch = sample_pitch * u64::from(self.info.samples);
            levels.push(Level { offset: *size, extent: [width, height, slices], row_pitch, sample_pitch, slice_pitch });
            let end = *size + slice_pitch * u64::from(slices);
            readable = readable.max(end + u64::from(height > 1) * row_pitch + u64::from(depth > 1) * slice_pitch);
            *size = end.next_multiple_of(ALIGNMENT);
        }
        *size = readable.next_multiple_of(ALIGNMENT);
        self.planes.push(Plane { format, decoded_from, levels });
    }

    /// The image's shape.
    pub fn info(&self) -> &ImageInfo {
        &self.info
    }

    /// The image's format.
    pub fn format(&self) -> &'static Format {
        self.format
    }

    /// The bytes of memory that the image needs, at a multiple of [`ALIGNMENT`].
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The bytes of its decoded planes, which lie elsewhere.
    pub fn decoded_size(&self) -> u64 {
        self.decoded_size
    }

    /// All slices of a level that `plane` has, whose offset counts from `base`.
    pub fn surface(&self, plane: &Plane, level: usize, base: *mut u8) -> Surface {
        let level = &plane.levels[level];
        Surface {
            base: base.wrapping_add(level.offset as usize),
            format: plane.format,
            extent: level.extent,
            samples: self.info.samples,
            row_pitch: level.row_pitch as usize,
            sample_pitch: level.sample_pitch as usize,
            slice_pitch: level.slice_pitch as usize,
        }
    }

    /// The plane that stores one aspect. For a compressed image it holds the blocks.
    pub fn plane(&self, aspect: vk::ImageAspectFlags) -> Option<&Plane> {
        self.planes.iter().find(|plane| plane.format.aspects() == aspect)
    }

    /// The decoded copies of a compressed image.
    pub fn decoded_planes(&self) -> impl Iterator<Item = &Plane> {
        self.planes.iter().filter(|plane| plane.decoded_from.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_is_followed_by_the_row_and_the_slice_that_a_filter_loads() {
        let size = |info: ImageInfo| Layout::new(&info).unwrap().size();
        let format = vk::Format::R32_SFLOAT;
        assert_eq!(size(ImageInfo::new_1d(format, 16)), 64);
        assert_eq!(size(ImageInfo::new_2d(format, 16, 4).with_layers(2)), (2 * 4 + 1) * 64);
        assert_eq!(size(ImageInfo::new_3d(format, [16, 4, 2])), (3 * 4 + 1) * 64);
        // Smaller levels serve as room, if there are enough.
        assert_eq!(size(ImageInfo::new_2d(format, 16, 16).with_mipmaps()), (16 + 4 + 3) * 64);
        assert_eq!(size(ImageInfo { levels: 2, ..ImageInfo::new_3d(format, [16, 4, 2]) }), (3 * 4 + 1) * 64);
    }
}
