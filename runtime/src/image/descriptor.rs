//! What a kernel reads of an image view or a texel buffer.

use std::sync::Arc;

use ash::vk;

use super::{Decoded, MAX_LEVELS, Surface};

/// Where one component of a view's texel comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "a channel of the format, or a constant")]
pub enum Swizzle {
    R,
    G,
    B,
    A,
    Zero,
    One,
}

impl Swizzle {
    /// Every component from its own channel.
    pub const IDENTITY: [Swizzle; 4] = [Self::R, Self::G, Self::B, Self::A];
}

/// The static state of a view: all that generated code is specialised on. The number of dimensions is not part of
/// it, since the shader states that, and every view can be addressed in three without leaving it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ViewKey {
    /// The format of the texels in memory: never compressed, nor combined depth and stencil. `UNDEFINED` if null.
    pub format: vk::Format,
    /// The source of each component.
    pub swizzle: [Swizzle; 4],
    /// Whether there is more than one level.
    pub mipmapped: bool,
    /// Whether it is of a 3D image, whose [layout](super::Layout) has room for a slice after the last.
    pub is_volume: bool,
}

impl ViewKey {
    /// The key of the null descriptor.
    pub const NULL: Self =
        Self { format: vk::Format::UNDEFINED, swizzle: Swizzle::IDENTITY, mipmapped: false, is_volume: false };
}

/// One mip level of a view. The first four fields are all that 2D sampling needs, and load as one vector.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct LevelDescriptor {
    /// Bytes from [`ImageDescriptor::base`] to the level's first texel.
    pub offset: u32,
    /// Bytes from one row to the next.
    pub row_pitch: u32,
    /// Texels in a row.
    pub width: u32,
    /// Rows in a slice.
    pub height: u32,
    /// Layers, cube faces or depth slices.
    pub slices: u32,
    /// Bytes from one slice to the next.
    pub slice_pitch: u32,
}

/// An image view or a texel buffer, as kernels see it. It is large, so descriptor sets hold a pointer to it.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct ImageDescriptor {
    /// The first texel of the first level.
    pub base: *mut u8,
    /// The number of levels.
    pub level_count: u32,
    /// The samples in a texel.
    pub samples: u32,
    /// Bytes from one sample of a texel to the next.
    pub sample_pitch: u32,
    /// The static state.
    pub key: ViewKey,
    /// The levels, of which `level_count` are filled in.
    pub levels: [LevelDescriptor; MAX_LEVELS],
    /// What holds the texels if the image is compressed. It must be in use before a kernel reads them.
    pub decoded: Option<Arc<Decoded>>,
}

// SAFETY: a descriptor never dereferences its pointer.
unsafe impl Send for ImageDescriptor {}
// SAFETY: as above.
unsafe impl Sync for ImageDescriptor {}

static NULL: ImageDescriptor = ImageDescriptor {
    base: std::ptr::null_mut(),
    level_count: 0,
    samples: 0,
    sample_pitch: 0,
    key: ViewKey::NULL,
    levels: [LevelDescriptor { offset: 0, row_pitch: 0, width: 0, height: 0, slices: 0, slice_pitch: 0 }; MAX_LEVELS],
    decoded: None,
};

impl ImageDescriptor {
    /// The descriptor of no image: reads and queries give zero, and writes are dropped.
    pub fn null() -> &'static Self {
        &NULL
    }

    /// Describes `levels`, which are one or more surfaces of one image, in order of their addresses.
    pub fn new(levels: &[Surface], swizzle: [Swizzle; 4], is_volume: bool) -> Self {
        let first = &levels[0];
        let mut descriptor = Self {
            base: first.base,
            level_count: levels.len() as u32,
            samples: first.samples,
            sample_pitch: first.sample_pitch as u32,
            key: ViewKey { format: first.format.id, swizzle, mipmapped: levels.len() > 1, is_volume },
            levels: NULL.levels,
            decoded: None,
        };
        for (level, surface) in descriptor.levels.iter_mut().zip(levels) {
            let [width, height, slices] = surface.extent;
            let offset = (surface.base.addr() - first.base.addr()) as u32;
            let (row_pitch, slice_pitch) = (surface.row_pitch as u32, surface.slice_pitch as u32);
            *level = LevelDescriptor { offset, row_pitch, width, height, slices, slice_pitch };
        }
        descriptor
    }
}
