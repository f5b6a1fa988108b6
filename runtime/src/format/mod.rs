//! Formats as data.
//!
//! One table says where each format keeps its channels and how their bits become numbers. Image layout, Vulkan's
//! feature flags and the generated decoders and encoders all derive from it, so a new format is one new row.

mod astc;
mod decompress;
mod features;
mod table;

use std::hash::{Hash, Hasher};

use ash::vk;

pub use decompress::{MAX_DECODED_BLOCK, decompress};

/// How the bits of a channel become a number (Vulkan, "Interpretation of Numeric Format").
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    /// An unsigned fraction in `[0, 1]`.
    Unorm,
    /// A signed fraction in `[-1, 1]`.
    Snorm,
    /// An unsigned integer that shaders see as a float.
    Uscaled,
    /// A signed integer that shaders see as a float.
    Sscaled,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// An IEEE float of 16 or 32 bits.
    Sfloat,
    /// A float with five exponent bits and no sign.
    Ufloat,
    /// A mantissa whose exponent is the top five bits of the texel.
    SharedExponent,
    /// Like `Unorm`, with the sRGB curve on all channels but alpha.
    Srgb,
}

impl Numeric {
    /// Whether shaders see integers rather than floats.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Sint)
    }

    /// The range that values are clamped to, for the normalised formats.
    pub fn normalised_range(self) -> Option<[f32; 2]> {
        match self {
            Self::Unorm | Self::Srgb => Some([0.0, 1.0]),
            Self::Snorm => Some([-1.0, 1.0]),
            _ => None,
        }
    }
}

/// Where a channel lies in its little-endian texel. No channel crosses a 32-bit boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    /// The position of the lowest bit.
    pub shift: u32,
    /// The number of bits.
    pub bits: u32,
}

impl Channel {
    /// The largest unsigned value that the channel holds.
    pub fn max(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }
}

/// A block compression scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants are the schemes' own names")]
pub enum Codec {
    Bc1Rgb,
    Bc1Rgba,
    Bc2,
    Bc3,
    Bc4,
    Bc5,
    Bc6h,
    Bc7,
    Etc2Rgb,
    Etc2RgbA1,
    Etc2Rgba,
    EacR,
    EacRg,
    Astc,
}

/// What a format's texels are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Uncompressed colour.
    Color,
    /// Depth alone, read as the red channel.
    Depth,
    /// Stencil alone, read as the red channel.
    Stencil,
    /// Depth and stencil, which images keep as two planes.
    DepthStencil {
        /// The format of the depth plane.
        depth: vk::Format,
    },
    /// Compressed blocks, which images decode into a second plane when they are written.
    Compressed {
        /// How a block is decoded.
        codec: Codec,
        /// The format of the decoded plane.
        decoded: vk::Format,
    },
}

/// One row of the format table. Rows compare and hash by [`Format::id`], so `&'static Format` makes a cheap key.
pub struct Format {
    /// Vulkan's name for the format.
    pub id: vk::Format,
    /// What the texels are.
    pub class: Class,
    /// How channels become numbers.
    pub numeric: Numeric,
    /// Red, green, blue and alpha. Compressed and combined depth-stencil formats have none: their planes do.
    pub channels: [Option<Channel>; 4],
    /// The size of a texel, or of a compressed block.
    pub bytes: u32,
    /// The width and height of a block in texels; `[1, 1]` unless compressed.
    pub block: [u32; 2],
}

impl Format {
    /// The row of `id`, if the format is supported.
    pub fn get(id: vk::Format) -> Option<&'static Format> {
        let rows = Self::all();
        rows.binary_search_by_key(&id, |row| row.id).ok().map(|index| &rows[index])
    }

    /// The row of a format that is known to be supported, such as a constant or one that was validated.
    ///
    /// # Panics
    /// If it is not in the table.
    pub fn known(id: vk::Format) -> &'static Format {
        Self::get(id).unwrap_or_else(|| panic!("{id:?} is not in the format table"))
    }

    /// Every supported format, in Vulkan's order.
    pub fn all() -> &'static [Format] {
        &table::FORMATS
    }

    /// The aspects that an image of this format has.
    pub fn aspects(&self) -> vk::ImageAspectFlags {
        match self.class {
            Class::Color | Class::Compressed { .. } => vk::ImageAspectFlags::COLOR,
            Class::Depth => vk::ImageAspectFlags::DEPTH,
            Class::Stencil => vk::ImageAspectFlags::STENCIL,
            Class::DepthStencil { .. } => vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL,
        }
    }

    /// The format in which one aspect is stored, and copied to and from buffers.
    pub fn aspect(&'static self, aspect: vk::ImageAspectFlags) -> Option<&'static Format> {
        match (self.class, aspect) {
            (Class::DepthStencil { depth }, vk::ImageAspectFlags::DEPTH) => Self::get(depth),
            (Class::DepthStencil { .. }, vk::ImageAspectFlags::STENCIL) => Self::get(vk::Format::S8_UINT),
            (Class::DepthStencil { .. }, _) => None,
            _ => (aspect == self.aspects()).then_some(self),
        }
    }

    /// The format that shaders read: the decoded plane's if this one is compressed, and otherwise itself.
    pub fn decoded(&'static self) -> &'static Format {
        match self.class {
            Class::Compressed { decoded, .. } => Self::known(decoded),
            _ => self,
        }
    }

    /// Whether the [decoded](Self::decoded) form has an alpha channel that this format lacks.
    pub fn decodes_with_padding(&self) -> bool {
        matches!(self.codec(), Some(Codec::Bc1Rgb | Codec::Bc6h | Codec::Etc2Rgb))
    }

    /// The compression scheme, if there is one.
    pub fn codec(&self) -> Option<Codec> {
        match self.class {
            Class::Compressed { codec, .. } => Some(codec),
            _ => None,
        }
    }

    /// The other compressed format of this one's compatibility class, if its blocks decode to other bits: the signed
    /// form of an unsigned format, or the reverse.
    pub fn other_sign(&self) -> Option<&'static Format> {
        let codec = self
            .codec()
            .filter(|codec| matches!(codec, Codec::Bc4 | Codec::Bc5 | Codec::Bc6h | Codec::EacR | Codec::EacRg))?;
        Self::all().iter().find(|other| other.codec() == Some(codec) && other.id != self.id)
    }

    /// Whether each channel is a byte that counts from 0 to 1, so that texels can be blended without decoding them.
    pub fn has_linear_bytes(&self) -> bool {
        self.numeric == Numeric::Unorm && self.channels.iter().flatten().all(|channel| channel.bits == 8)
    }

    /// The number of 32-bit words that cover a texel.
    pub fn words(&self) -> usize {
        self.bytes.div_ceil(4) as usize
    }

    /// How many blocks cover `extent` texels.
    pub fn blocks(&self, [width, height, depth]: [u32; 3]) -> [u32; 3] {
        [width.div_ceil(self.block[0]), height.div_ceil(self.block[1]), depth]
    }

    /// The bits of each word of a texel that belong to the `selected` channels.
    pub fn channel_mask(&self, selected: vk::ColorComponentFlags) -> [u32; 4] {
        let mut mask = [0; 4];
        for (index, channel) in self.channels.iter().enumerate() {
            if let Some(channel) = channel.filter(|_| selected.as_raw() >> index & 1 != 0) {
                mask[channel.shift as usize / 32] |= channel.max() << (channel.shift % 32);
            }
        }
        mask
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Format {}

impl Hash for Format {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl std::fmt::Debug for Format {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.id.fmt(formatter)
    }
}
