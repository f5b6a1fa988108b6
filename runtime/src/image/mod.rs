//! Images in memory, and what kernels know of them.
//!
//! An [`ImageInfo`] is checked and turned into a [`Layout`], which places every texel. Host code reaches texels
//! through a [`Surface`], one level of one plane; kernels reach them through an [`ImageDescriptor`] and a
//! [`SamplerDescriptor`], whose static state is a key that generated code is specialised on.

mod decoded;
mod descriptor;
mod layout;
mod sampler;
mod surface;
mod texels;

pub use decoded::Decoded;
pub use descriptor::{ImageDescriptor, LevelDescriptor, Swizzle, ViewKey};
pub use layout::{
    ALIGNMENT, ImageInfo, Layout, LayoutError, Level, MAX_BYTES, MAX_EXTENT, MAX_EXTENT_3D, MAX_LAYERS, MAX_LEVELS,
    MAX_TEXEL_BUFFER_ELEMENTS, Plane,
};
pub use sampler::{
    Border, Filter, MAX_ANISOTROPY, MAX_LOD_BIAS, Reduction, SUBTEXEL_BITS, SamplerDescriptor, SamplerKey, Wrap,
};
pub use surface::Surface;
