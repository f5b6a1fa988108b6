//! The format table.
//!
//! Vulkan numbers the formats that share a bit layout consecutively, so a line gives a layout, its first format, and
//! the numeric types that follow.

use std::sync::LazyLock;

use ash::vk::Format as F;

use super::Numeric::{self, *};
use super::{Channel, Class, Codec, Format};

const OF_8_BITS: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb];
const OF_10_BITS: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const OF_16_BITS: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Sfloat];
const OF_32_BITS: &[Numeric] = &[Uint, Sint, Sfloat];

/// The fields of a texel from its lowest bit up, each a channel's letter and its width. `x` is no channel.
type Fields = &'static [(char, u32)];

const COLOR: &[(F, Fields, &[Numeric])] = &[
    (F::R4G4_UNORM_PACK8, &[('g', 4), ('r', 4)], &[Unorm]),
    (F::R4G4B4A4_UNORM_PACK16, &[('a', 4), ('b', 4), ('g', 4), ('r', 4)], &[Unorm]),
    (F::B4G4R4A4_UNORM_PACK16, &[('a', 4), ('r', 4), ('g', 4), ('b', 4)], &[Unorm]),
    (F::A4R4G4B4_UNORM_PACK16, &[('b', 4), ('g', 4), ('r', 4), ('a', 4)], &[Unorm]),
    (F::A4B4G4R4_UNORM_PACK16, &[('r', 4), ('g', 4), ('b', 4), ('a', 4)], &[Unorm]),
    (F::R5G6B5_UNORM_PACK16, &[('b', 5), ('g', 6), ('r', 5)], &[Unorm]),
    (F::B5G6R5_UNORM_PACK16, &[('r', 5), ('g', 6), ('b', 5)], &[Unorm]),
    (F::R5G5B5A1_UNORM_PACK16, &[('a', 1), ('b', 5), ('g', 5), ('r', 5)], &[Unorm]),
    (F::B5G5R5A1_UNORM_PACK16, &[('a', 1), ('r', 5), ('g', 5), ('b', 5)], &[Unorm]),
    (F::A1R5G5B5_UNORM_PACK16, &[('b', 5), ('g', 5), ('r', 5), ('a', 1)], &[Unorm]),
    (F::A1B5G5R5_UNORM_PACK16_KHR, &[('r', 5), ('g', 5), ('b', 5), ('a', 1)], &[Unorm]),
    (F::A8_UNORM_KHR, &[('a', 8)], &[Unorm]),
    (F::R8_UNORM, &[('r', 8)], OF_8_BITS),
    (F::R8G8_UNORM, &[('r', 8), ('g', 8)], OF_8_BITS),
    (F::R8G8B8_UNORM, &[('r', 8), ('g', 8), ('b', 8)], OF_8_BITS),
    (F::B8G8R8_UNORM, &[('b', 8), ('g', 8), ('r', 8)], OF_8_BITS),
    (F::R8G8B8A8_UNORM, &[('r', 8), ('g', 8), ('b', 8), ('a', 8)], OF_8_BITS),
    (F::B8G8R8A8_UNORM, &[('b', 8), ('g', 8), ('r', 8), ('a', 8)], OF_8_BITS),
    (F::A8B8G8R8_UNORM_PACK32, &[('r', 8), ('g', 8), ('b', 8), ('a', 8)], OF_8_BITS),
    (F::A2R10G10B10_UNORM_PACK32, &[('b', 10), ('g', 10), ('r', 10), ('a', 2)], OF_10_BITS),
    (F::A2B10G10R10_UNORM_PACK32, &[('r', 10), ('g', 10), ('b', 10), ('a', 2)], OF_10_BITS),
    (F::R16_UNORM, &[('r', 16)], OF_16_BITS),
    (F::R16G16_UNORM, &[('r', 16), ('g', 16)], OF_16_BITS),
    (F::R16G16B16_UNORM, &[('r', 16), ('g', 16), ('b', 16)], OF_16_BITS),
    (F::R16G16B16A16_UNORM, &[('r', 16), ('g', 16), ('b', 16), ('a', 16)], OF_16_BITS),
    (F::R32_UINT, &[('r', 32)], OF_32_BITS),
    (F::R32G32_UINT, &[('r', 32), ('g', 32)], OF_32_BITS),
    (F::R32G32B32_UINT, &[('r', 32), ('g', 32), ('b', 32)], OF_32_BITS),
    (F::R32G32B32A32_UINT, &[('r', 32), ('g', 32), ('b', 32), ('a', 32)], OF_32_BITS),
    (F::B10G11R11_UFLOAT_PACK32, &[('r', 11), ('g', 11), ('b', 10)], &[Ufloat]),
    (F::E5B9G9R9_UFLOAT_PACK32, &[('r', 9), ('g', 9), ('b', 9), ('x', 5)], &[SharedExponent]),
];

const DEPTH_AND_STENCIL: &[(F, Class, Fields, Numeric)] = &[
    (F::D16_UNORM, Class::Depth, &[('r', 16)], Unorm),
    (F::X8_D24_UNORM_PACK32, Class::Depth, &[('r', 24), ('x', 8)], Unorm),
    (F::D32_SFLOAT, Class::Depth, &[('r', 32)], Sfloat),
    (F::S8_UINT, Class::Stencil, &[('r', 8)], Uint),
    (F::D16_UNORM_S8_UINT, Class::DepthStencil { depth: F::D16_UNORM }, &[('x', 24)], Unorm),
    (F::D24_UNORM_S8_UINT, Class::DepthStencil { depth: F::X8_D24_UNORM_PACK32 }, &[('x', 32)], Unorm),
    (F::D32_SFLOAT_S8_UINT, Class::DepthStencil { depth: F::D32_SFLOAT }, &[('x', 40)], Sfloat),
];

/// The two consecutive formats of a compression scheme: the numeric type of each, and what it decodes to.
type Forms = [(Numeric, F); 2];

const TO_RGBA8: Forms = [(Unorm, F::R8G8B8A8_UNORM), (Srgb, F::R8G8B8A8_SRGB)];

/// The schemes with 4x4 blocks, and the bytes in a block.
const COMPRESSED: &[(F, Codec, u32, Forms)] = &[
    (F::BC1_RGB_UNORM_BLOCK, Codec::Bc1Rgb, 8, TO_RGBA8),
    (F::BC1_RGBA_UNORM_BLOCK, Codec::Bc1Rgba, 8, TO_RGBA8),
    (F::BC2_UNORM_BLOCK, Codec::Bc2, 16, TO_RGBA8),
    (F::BC3_UNORM_BLOCK, Codec::Bc3, 16, TO_RGBA8),
    (F::BC4_UNORM_BLOCK, Codec::Bc4, 8, [(Unorm, F::R8_UNORM), (Snorm, F::R8_SNORM)]),
    (F::BC5_UNORM_BLOCK, Codec::Bc5, 16, [(Unorm, F::R8G8_UNORM), (Snorm, F::R8G8_SNORM)]),
    (F::BC6H_UFLOAT_BLOCK, Codec::Bc6h, 16, [(Ufloat, F::R16G16B16A16_SFLOAT), (Sfloat, F::R16G16B16A16_SFLOAT)]),
    (F::BC7_UNORM_BLOCK, Codec::Bc7, 16, TO_RGBA8),
    (F::ETC2_R8G8B8_UNORM_BLOCK, Codec::Etc2Rgb, 8, TO_RGBA8),
    (F::ETC2_R8G8B8A1_UNORM_BLOCK, Codec::Etc2RgbA1, 8, TO_RGBA8),
    (F::ETC2_R8G8B8A8_UNORM_BLOCK, Codec::Etc2Rgba, 16, TO_RGBA8),
    (F::EAC_R11_UNORM_BLOCK, Codec::EacR, 8, [(Unorm, F::R16_UNORM), (Snorm, F::R16_SNORM)]),
    (F::EAC_R11G11_UNORM_BLOCK, Codec::EacRg, 16, [(Unorm, F::R16G16_UNORM), (Snorm, F::R16G16_SNORM)]),
];

const ASTC_BLOCK_BYTES: u32 = 16;

#[rustfmt::skip]
const ASTC_BLOCKS: [[u32; 2]; 14] = [
    [4, 4], [5, 4], [5, 5], [6, 5], [6, 6], [8, 5], [8, 6], [8, 8], [10, 5], [10, 6], [10, 8], [10, 10], [12, 10],
    [12, 12],
];

/// Every format, sorted by its number.
pub(super) static FORMATS: LazyLock<Vec<Format>> = LazyLock::new(|| {
    let mut rows = Vec::new();
    for &(first, fields, numerics) in COLOR {
        let family = numerics.iter().enumerate();
        rows.extend(family.map(|(index, &numeric)| uncompressed(after(first, index), Class::Color, fields, numeric)));
    }
    rows.extend(DEPTH_AND_STENCIL.iter().map(|&(id, class, fields, numeric)| uncompressed(id, class, fields, numeric)));
    for &(first, codec, bytes, forms) in COMPRESSED {
        rows.extend(compressed(first, codec, bytes, [4, 4], forms));
    }
    for (index, block) in ASTC_BLOCKS.into_iter().enumerate() {
        let first = after(F::ASTC_4X4_UNORM_BLOCK, 2 * index);
        rows.extend(compressed(first, Codec::Astc, ASTC_BLOCK_BYTES, block, TO_RGBA8));
    }
    rows.sort_by_key(|row| row.id);
    rows
});

fn after(first: F, steps: usize) -> F {
    F::from_raw(first.as_raw() + steps as i32)
}

fn uncompressed(id: F, class: Class, fields: Fields, numeric: Numeric) -> Format {
    let mut channels = [None; 4];
    let mut shift = 0;
    for &(letter, bits) in fields {
        if let Some(index) = "rgba".find(letter) {
            channels[index] = Some(Channel { shift, bits });
        }
        shift += bits;
    }
    Format { id, class, numeric, channels, bytes: shift / 8, block: [1, 1] }
}

fn compressed(first: F, codec: Codec, bytes: u32, block: [u32; 2], forms: Forms) -> [Format; 2] {
    std::array::from_fn(|index| {
        let (numeric, decoded) = forms[index];
        let class = Class::Compressed { codec, decoded };
        Format { id: after(first, index), class, numeric, channels: [None; 4], bytes, block }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The channels that a name such as `R5G6B5` lists, in its order.
    fn named_channels(name: &str) -> Vec<(char, u32)> {
        let letters = name.chars().filter(char::is_ascii_alphabetic);
        letters.zip(name.split(char::is_alphabetic).skip(1).map(|bits| bits.parse().unwrap())).collect()
    }

    #[test]
    fn colour_rows_say_what_their_names_say() {
        for format in Format::all().iter().filter(|format| format.class == Class::Color) {
            let name = format!("{:?}", format.id);
            let parts: Vec<_> = name.split('_').collect();
            let mut fields = named_channels(parts[0]);
            // A packed format is named from its highest bit down.
            if name.contains("PACK") {
                fields.reverse();
            }
            let mut shift = 0;
            for (letter, bits) in fields {
                if let Some(index) = "RGBA".find(letter) {
                    assert_eq!(format.channels[index], Some(Channel { shift, bits }), "{name}");
                }
                shift += bits;
            }
            assert_eq!(format.bytes * 8, shift, "{name}");
            let numeric = if format.numeric == SharedExponent { Ufloat } else { format.numeric };
            assert_eq!(format!("{numeric:?}").to_uppercase(), parts[1]);
        }
    }

    #[test]
    fn compressed_rows_say_what_their_names_say() {
        let compressed: Vec<_> = Format::all().iter().filter(|format| format.codec().is_some()).collect();
        assert_eq!(compressed.len(), 16 + 10 + 28);
        for format in compressed {
            let name = format!("{:?}", format.id);
            assert!(name.ends_with(&format!("{:?}_BLOCK", format.numeric).to_uppercase()), "{name}");
            let [width, height] = format.block;
            assert_eq!(name.starts_with(&format!("ASTC_{width}X{height}_")), format.codec() == Some(Codec::Astc));
        }
    }
}
