//! What a kernel reads of a sampler.

use ash::vk;

/// The bits after the point in a filter's weights, within a level and between levels.
pub const SUBTEXEL_BITS: u32 = 8;
/// The greatest degree of anisotropy.
pub const MAX_ANISOTROPY: f32 = 16.0;
/// The greatest magnitude of the level-of-detail bias.
pub const MAX_LOD_BIAS: f32 = 16.0;

/// How neighbouring texels, or levels, are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    /// The nearest one.
    Nearest,
    /// The two on either side.
    Linear,
}

/// What a coordinate outside the image means (Vulkan, "Wrapping Operation").
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// The image repeats.
    Repeat,
    /// The image repeats, with every other copy mirrored.
    MirroredRepeat,
    /// The edge texel extends outwards.
    ClampToEdge,
    /// The border colour lies outside.
    ClampToBorder,
    /// The image is mirrored once about zero, and then its edge extends.
    MirrorClampToEdge,
}

/// How the chosen texels become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// Their weighted average.
    Average,
    /// The least of those with any weight.
    Min,
    /// The greatest of those with any weight.
    Max,
}

/// The colour outside an image that is sampled with [`Wrap::ClampToBorder`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Border {
    /// For formats that shaders see as floats.
    Float([f32; 4]),
    /// For integer formats; signed values are given by their bits.
    Integer([u32; 4]),
}

/// The static state of a sampler: all that generated code is specialised on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SamplerKey {
    /// The filter where the level of detail is at most zero.
    pub mag: Filter,
    /// The filter where the level of detail is above zero.
    pub min: Filter,
    /// The filter between levels; `None` if the first level is the only one that can be chosen.
    pub mip: Option<Filter>,
    /// The wrapping of each axis.
    pub wrap: [Wrap; 3],
    /// How texels are combined.
    pub reduction: Reduction,
    /// Whether several samples are taken along the pixel's footprint.
    pub anisotropic: bool,
    /// Whether coordinates count texels.
    pub unnormalised: bool,
    /// The test of a depth comparison, with the reference on the left.
    pub compare: vk::CompareOp,
}

impl SamplerKey {
    /// The key of the null descriptor, and of operations that use no sampler.
    pub const NULL: Self = Self {
        mag: Filter::Nearest,
        min: Filter::Nearest,
        mip: None,
        wrap: [Wrap::ClampToEdge; 3],
        reduction: Reduction::Average,
        anisotropic: false,
        unnormalised: false,
        compare: vk::CompareOp::NEVER,
    };
}

/// A sampler, as kernels see it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SamplerDescriptor {
    /// The bits of the border colour's four components.
    pub border: [u32; 4],
    /// Added to the level of detail.
    pub lod_bias: f32,
    /// The least level of detail.
    pub min_lod: f32,
    /// The greatest level of detail.
    pub max_lod: f32,
    /// From 1 to [`MAX_ANISOTROPY`].
    pub max_anisotropy: f32,
    /// The static state.
    pub key: SamplerKey,
}

impl SamplerDescriptor {
    /// What stands in for a sampler that was never bound: it reads the nearest texel of the first level.
    pub fn null() -> &'static Self {
        static NULL: SamplerDescriptor = SamplerDescriptor {
            border: [0; 4],
            lod_bias: 0.0,
            min_lod: 0.0,
            max_lod: 0.0,
            max_anisotropy: 1.0,
            key: SamplerKey::NULL,
        };
        &NULL
    }
}
