//! Headless render tests on Quadrille, with no GPU, Vulkan loader, system package or environment variable.
//!
//! Get a device from [`entry`] for `ash`, from `webgpu::device` for `wgpu` (with the feature `wgpu`), or from the
//! [`quadrille`] library itself. Draw, read the pixels back, and hand them to [`assert_image!`]. Quadrille gives the same
//! bits on every CPU, so the comparison is exact.

mod golden;
#[cfg(feature = "wgpu")]
pub mod webgpu;

pub use image::RgbaImage;
pub use {ash, quadrille};

/// What [`assert_image!`] expands to.
#[doc(hidden)]
pub mod internal {
    pub use insta;

    pub use crate::golden::prepare;
}

/// The Vulkan driver, linked into this process. It takes the place of `ash::Entry::load`, and has no layers.
pub fn entry() -> ash::Entry {
    let functions = ash::StaticFn { get_instance_proc_addr: quadrille_icd::get_instance_proc_addr };
    // SAFETY: this is a `vkGetInstanceProcAddr`, and it lives as long as the process.
    unsafe { ash::Entry::from_static_fn(functions) }
}

/// The first level of one of the library's images, which must have one layer of 8-bit RGBA texels.
pub fn picture(device: &quadrille::Device, image: &quadrille::Image) -> quadrille::Result<RgbaImage> {
    use ash::vk::Format;
    let quadrille::ImageInfo { format, extent: [width, height, depth], layers, .. } = *image.info();
    let is_picture = matches!(format, Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB) && depth * layers == 1;
    let picture = RgbaImage::from_raw(width, height, image.read(device)?).filter(|_| is_picture);
    picture.ok_or_else(|| quadrille::Error::Invalid(format!("{:?} is not one layer of 8-bit RGBA", image.info())))
}
