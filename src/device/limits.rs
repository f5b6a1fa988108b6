//! The limits of the API. They are the same on every CPU and back end.

pub use quadrille_runtime::abi::{MAX_BUFFER_RANGE as BUFFER_RANGE, PUSH_CONSTANT_BYTES};
pub use quadrille_runtime::image::{
    MAX_ANISOTROPY as ANISOTROPY, MAX_BYTES as IMAGE_BYTES, MAX_EXTENT as IMAGE_EXTENT,
    MAX_EXTENT_3D as IMAGE_EXTENT_3D, MAX_LAYERS as IMAGE_LAYERS, MAX_LOD_BIAS as LOD_BIAS,
    MAX_TEXEL_BUFFER_ELEMENTS as TEXEL_BUFFER_ELEMENTS,
};

pub use super::options::MAX_THREADS as THREADS;
pub use crate::pipeline::MAX_DYNAMIC_ARRAY as DYNAMIC_ARRAY;
pub use crate::pipeline::graphics::{
    MAX_COLOR_ATTACHMENTS as COLOR_ATTACHMENTS, MAX_VERTEX_ATTRIBUTES as VERTEX_ATTRIBUTES,
    MAX_VERTEX_BINDINGS as VERTEX_BINDINGS, MAX_VIEWPORTS as VIEWPORTS,
};

/// The most bind groups that are bound at once.
pub const BIND_GROUPS: usize = 8;
