//! Views: images and buffers as shaders and render passes see them.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use quadrille_runtime::image::{ImageDescriptor, MAX_TEXEL_BUFFER_ELEMENTS, Plane, Surface, Swizzle};
use smallvec::SmallVec;

use super::{Format, FormatClass, Image, supported};
use crate::device::Buffer;
use crate::error::{Error, Result, ensure};

/// Which part of an image a view shows, and how. Start from [`Image::view_info`] and change what differs.
///
/// A view has no type of its own: the shader says whether it reads the layers as an array or as the faces of cubes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ViewInfo {
    /// The format that texels are read as. It has the size of the image's texel, or of its compressed block.
    pub format: vk::Format,
    /// Colour, or one or both of depth and stencil. Shaders see the depth of a view that has both.
    pub aspects: vk::ImageAspectFlags,
    /// The mip levels.
    pub levels: Range<u32>,
    /// The array layers, or depth slices of a 3D image; `None` for all that each level has.
    pub layers: Option<Range<u32>>,
    /// The source of each component that a shader reads.
    pub swizzle: [Swizzle; 4],
}

#[derive(Debug)]
struct Shared {
    image: Image,
    info: ViewInfo,
    /// The first level of each aspect.
    surfaces: SmallVec<[Surface; 2]>,
    descriptor: ImageDescriptor,
}

/// Part of an image, to bind to a shader or to render into. A clone refers to the same view.
#[derive(Clone, Debug)]
pub struct ImageView(Arc<Shared>);

impl Image {
    /// Describes the view of the whole image in its own format.
    pub fn view_info(&self) -> ViewInfo {
        let format = self.layout().format();
        let (aspects, levels) = (format.aspects(), 0..self.info().levels);
        ViewInfo { format: format.id, aspects, levels, layers: None, swizzle: Swizzle::IDENTITY }
    }

    /// The view of the whole image in its own format.
    pub fn view(&self) -> ImageView {
        ImageView::new(self, &self.view_info()).expect("every image has a view of the whole")
    }

    /// The plane that a view of `aspect` in `format` reads, and the format in which it reads it.
    fn viewed_plane(&self, aspect: vk::ImageAspectFlags, format: &'static Format) -> Result<(&Plane, &'static Format)> {
        let own = self.layout().format();
        let stored = self.plane(aspect)?;
        let viewed = if format.codec().is_some() {
            // The sRGB and linear forms of a scheme decode to the same bits; the signed and unsigned ones do not.
            let decodes_alike = |source: &Format| {
                source == format
                    || (source.codec(), source.block) == (format.codec(), format.block) && format.other_sign().is_none()
            };
            let plane = self.layout().decoded_planes().find(|plane| plane.decoded_from.is_some_and(decodes_alike));
            plane.map(|plane| (plane, format.decoded()))
        } else if format == own || aspect != vk::ImageAspectFlags::COLOR && format == stored.format {
            Some((stored, stored.format))
        } else {
            (format.class == FormatClass::Color && format.bytes == stored.format.bytes).then_some((stored, format))
        };
        viewed.ok_or_else(|| Error::Invalid(format!("an image of format {own:?} cannot be viewed as {format:?}")))
    }
}

impl ImageView {
    /// A view of part of `image`.
    pub fn new(image: &Image, info: &ViewInfo) -> Result<Self> {
        ensure!(!info.levels.is_empty(), "a view needs at least one level");
        let format = supported(info.format)?;
        let surface = |aspect, level| {
            let (plane, format) = image.viewed_plane(aspect, format)?;
            let whole = Surface { format, ..image.surface(plane, level)? };
            let [width, height, slices] = whole.extent;
            let layers = info.layers.clone().unwrap_or(0..slices);
            let part = whole.crop([0, 0, layers.start], [width, height, layers.len() as u32]);
            part.filter(|_| !layers.is_empty())
                .ok_or_else(|| Error::Invalid(format!("{layers:?} are not among the {slices} layers of level {level}")))
        };
        let aspects: SmallVec<[_; 2]> = image.each_aspect(info.aspects)?.collect();
        let surfaces = aspects.iter().map(|&aspect| surface(aspect, info.levels.start)).collect::<Result<_>>()?;
        let levels = info.levels.clone().map(|level| surface(aspects[0], level)).collect::<Result<Vec<_>>>()?;
        // A missing alpha reads as one even in the border (Vulkan, "Border Replacement").
        let is_missing = |source| source == Swizzle::A && format.decodes_with_padding();
        let swizzle = info.swizzle.map(|source| if is_missing(source) { Swizzle::One } else { source });
        let decoded = image.decoded().filter(|_| format.codec().is_some()).cloned();
        let is_volume = image.info().image_type == vk::ImageType::TYPE_3D;
        let descriptor = ImageDescriptor { decoded, ..ImageDescriptor::new(&levels, swizzle, is_volume) };
        Ok(Self(Arc::new(Shared { image: image.clone(), info: info.clone(), surfaces, descriptor })))
    }

    /// The image that is viewed.
    pub fn image(&self) -> &Image {
        &self.0.image
    }

    /// What the view was made from.
    pub fn info(&self) -> &ViewInfo {
        &self.0.info
    }

    /// The width, height and number of layers or depth slices of the first level.
    pub fn extent(&self) -> [u32; 3] {
        self.0.surfaces[0].extent
    }

    /// The first level of one aspect, if the view has it. The texels live as long as the view.
    pub fn surface(&self, aspect: vk::ImageAspectFlags) -> Option<Surface> {
        self.0.surfaces.iter().find(|surface| surface.format.aspects() == aspect).copied()
    }

    /// What kernels read. Its address is the same for as long as the view lives.
    pub fn descriptor(&self) -> &ImageDescriptor {
        &self.0.descriptor
    }
}

/// A buffer that shaders read and write as a row of formatted texels. A clone refers to the same view.
#[derive(Clone, Debug)]
pub struct TexelView(Arc<(ImageDescriptor, Buffer)>);

impl TexelView {
    /// A view of as many whole texels as `buffer` holds.
    pub fn new(buffer: &Buffer, format: vk::Format) -> Result<Self> {
        let format = supported(format)?;
        ensure!(!format.buffer_features().is_empty(), "a texel buffer cannot have the format {format:?}");
        let width = (buffer.size() / u64::from(format.bytes)).min(MAX_TEXEL_BUFFER_ELEMENTS.into()) as u32;
        let alignment = 1 << format.bytes.trailing_zeros().min(2);
        let base = buffer.as_ptr();
        ensure!(base.addr().is_multiple_of(alignment), "texels of {format:?} must start at a multiple of {alignment}");
        let pitch = width as usize * format.bytes as usize;
        let (row_pitch, sample_pitch, slice_pitch) = (pitch, pitch, pitch);
        let texels = Surface { base, format, extent: [width, 1, 1], samples: 1, row_pitch, sample_pitch, slice_pitch };
        // Kernels rely on every image having a texel.
        let descriptor = if width == 0 {
            ImageDescriptor::null().clone()
        } else {
            ImageDescriptor::new(&[texels], Swizzle::IDENTITY, false)
        };
        Ok(Self(Arc::new((descriptor, buffer.clone()))))
    }

    /// The buffer that is viewed.
    pub fn buffer(&self) -> &Buffer {
        &self.0.1
    }

    /// What kernels read. Its address is the same for as long as the view lives.
    pub fn descriptor(&self) -> &ImageDescriptor {
        &self.0.0
    }
}
