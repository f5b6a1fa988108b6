//! Images, the views through which pipelines see them, and the regions that transfers move.

mod region;
mod view;

use std::sync::Arc;

use ash::vk;
use quadrille_runtime::image::{ALIGNMENT, Decoded, LayoutError, Plane, Surface};

pub use quadrille_runtime::format::{Channel, Class as FormatClass, Codec, Format, Numeric};
pub use quadrille_runtime::image::{ImageInfo, Layout as ImageLayout, Swizzle};
pub use region::Region;
pub use view::{ImageView, TexelView, ViewInfo};

use super::{Buffer, Device, Memory};
use crate::error::{Error, Result, ensure};

impl From<LayoutError> for Error {
    fn from(error: LayoutError) -> Self {
        match error {
            LayoutError::Format(_) | LayoutError::TooLarge(_) => Self::Unsupported(error.to_string()),
            _ => Self::Invalid(error.to_string()),
        }
    }
}

#[derive(Debug)]
struct Shared {
    layout: ImageLayout,
    bytes: Buffer,
    decoded: Option<Arc<Decoded>>,
}

/// Texels in one to three dimensions, with mip levels, array layers or several samples. A clone refers to the same
/// texels.
#[derive(Clone, Debug)]
pub struct Image(Arc<Shared>);

impl Image {
    /// An image of zeros in memory of its own.
    pub fn new(device: &Device, info: &ImageInfo) -> Result<Self> {
        let layout = ImageLayout::new(info)?;
        let bytes = Buffer::new(device, layout.size())?;
        Self::in_bytes(layout, bytes)
    }

    /// An image in the [`ImageLayout::size`] bytes of `memory` from `offset`, which is a multiple of 64.
    pub fn in_memory(memory: &Memory, offset: u64, info: &ImageInfo) -> Result<Self> {
        let layout = ImageLayout::new(info)?;
        ensure!(offset.is_multiple_of(ALIGNMENT), "an image's offset must be a multiple of {ALIGNMENT}, not {offset}");
        let bytes = memory.buffer(offset..offset.saturating_add(layout.size()))?;
        Self::in_bytes(layout, bytes)
    }

    fn in_bytes(layout: ImageLayout, bytes: Buffer) -> Result<Self> {
        let decoded = (layout.decoded_size() > 0).then(|| bytes.decoded(&layout)).transpose()?;
        Ok(Self(Arc::new(Shared { layout, bytes, decoded })))
    }

    /// The shape and format.
    pub fn info(&self) -> &ImageInfo {
        self.0.layout.info()
    }

    /// Where the texels lie in [`Image::bytes`].
    pub fn layout(&self) -> &ImageLayout {
        &self.0.layout
    }

    /// The memory that the image occupies.
    pub fn bytes(&self) -> &Buffer {
        &self.0.bytes
    }

    /// The plane that stores one aspect.
    pub(crate) fn plane(&self, aspect: vk::ImageAspectFlags) -> Result<&Plane> {
        let missing =
            || Error::Invalid(format!("an image of format {:?} has no aspect {aspect:?}", self.info().format));
        self.layout().plane(aspect).ok_or_else(missing)
    }

    /// All slices of one level of one of this image's planes.
    pub(crate) fn surface(&self, plane: &Plane, level: u32) -> Result<Surface> {
        let levels = plane.levels.len();
        ensure!((level as usize) < levels, "there is no level {level} in an image of {levels}");
        let decoded = self.decoded().filter(|_| plane.decoded_from.is_some());
        let base = decoded.map_or(self.bytes().as_ptr(), |decoded| decoded.texels().as_ptr());
        Ok(self.layout().surface(plane, level as usize, base))
    }

    /// The decoded copy, if the image is compressed.
    pub(crate) fn decoded(&self) -> Option<&Arc<Decoded>> {
        self.0.decoded.as_ref()
    }

    /// Checks that `aspects` names one or more of this image's aspects, and yields each.
    pub(crate) fn each_aspect(
        &self,
        aspects: vk::ImageAspectFlags,
    ) -> Result<impl Iterator<Item = vk::ImageAspectFlags> + use<>> {
        let format = self.layout().format();
        ensure!(
            !aspects.is_empty() && format.aspects().contains(aspects),
            "an image of format {format:?} does not have the aspects [{aspects:?}]"
        );
        let all = [vk::ImageAspectFlags::COLOR, vk::ImageAspectFlags::DEPTH, vk::ImageAspectFlags::STENCIL];
        Ok(all.into_iter().filter(move |&aspect| aspects.contains(aspect)))
    }
}

/// The row of the format table for `format`, or the error that says there is none.
fn supported(format: vk::Format) -> Result<&'static Format> {
    Format::get(format).ok_or_else(|| LayoutError::Format(format).into())
}
