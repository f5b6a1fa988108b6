//! Decoding one compressed block into texels of its format's [decoded](Format::decoded) form.

use super::{Codec, Format, Numeric, astc};

/// The most bytes that a block decodes to: 12x12 texels of RGBA8.
pub const MAX_DECODED_BLOCK: usize = 12 * 12 * 4;

/// The bits of 1.0 as an f16.
const HALF_ONE: u16 = 0x3c00;

/// Bytes in a row of a 4x4 block of RGBA8.
const RGBA8_PITCH: usize = 16;

/// Decodes `block`, whose first `format.bytes` bytes count, into tightly packed rows of `texels`.
pub fn decompress(format: &Format, block: &[u8; 16], texels: &mut [u8; MAX_DECODED_BLOCK]) {
    let Some(codec) = format.codec() else { return };
    let signed = matches!(format.numeric, Numeric::Snorm | Numeric::Sfloat);
    match codec {
        Codec::Bc1Rgb => {
            bcdec_rs::bc1(block, texels, RGBA8_PITCH);
            texels[..64].chunks_exact_mut(4).for_each(|texel| texel[3] = u8::MAX);
        }
        Codec::Bc1Rgba => bcdec_rs::bc1(block, texels, RGBA8_PITCH),
        Codec::Bc2 => bcdec_rs::bc2(block, texels, RGBA8_PITCH),
        Codec::Bc3 => bcdec_rs::bc3(block, texels, RGBA8_PITCH),
        Codec::Bc4 => bcdec_rs::bc4(block, texels, 4, signed),
        Codec::Bc5 => bcdec_rs::bc5(block, texels, 8, signed),
        Codec::Bc6h => {
            let mut colors = [[0; 3]; 16];
            bcdec_rs::bc6h_half(block, colors.as_flattened_mut(), 12, signed);
            let opaque = colors.map(|[red, green, blue]| [red, green, blue, HALF_ONE]);
            texels[..128].copy_from_slice(bytemuck::cast_slice(&opaque));
        }
        Codec::Bc7 => bcdec_rs::bc7(block, texels, RGBA8_PITCH),
        Codec::Etc2Rgb => etc2(texture2ddecoder::decode_etc2_rgb_block, block, texels),
        Codec::Etc2RgbA1 => etc2(texture2ddecoder::decode_etc2_rgba1_block, block, texels),
        Codec::Etc2Rgba => {
            etc2(texture2ddecoder::decode_etc2_rgb_block, &block[8..], texels);
            let eac = Eac::new(block);
            for (index, texel) in texels[..64].chunks_exact_mut(4).enumerate() {
                texel[3] = eac.alpha(index);
            }
        }
        Codec::EacR | Codec::EacRg => {
            let channels = format.bytes as usize / 8;
            for (index, value) in texels[..32 * channels].chunks_exact_mut(2).enumerate() {
                let eac = Eac::new(&block[8 * (index % channels)..]);
                value.copy_from_slice(&eac.channel(index / channels, signed).to_le_bytes());
            }
        }
        Codec::Astc => {
            let texels = &mut texels.as_chunks_mut().0[..(format.block[0] * format.block[1]) as usize];
            astc::decode(u128::from_le_bytes(*block), format.block, format.numeric == Numeric::Srgb, texels);
        }
    }
}

/// Runs a decoder that yields BGRA words, and makes its transparent texels black as well.
fn etc2(decode: fn(&[u8], &mut [u32]), block: &[u8], texels: &mut [u8]) {
    let mut words = [0; 16];
    decode(block, &mut words);
    for (texel, word) in texels.chunks_exact_mut(4).zip(words) {
        let [blue, green, red, alpha] = word.to_le_bytes();
        texel.copy_from_slice(&if alpha == 0 { [0; 4] } else { [red, green, blue, alpha] });
    }
}

/// One channel of an EAC block (Khronos Data Format Specification, "Format R11 EAC"). The decoder crates keep only
/// eight of its eleven bits.
struct Eac(u64);

impl Eac {
    /// The magnitudes of each table's four negative modifiers. The positive ones are each one less.
    #[rustfmt::skip]
    const MODIFIERS: [[i8; 4]; 16] = [
        [3, 6, 9, 15], [3, 7, 10, 13], [2, 5, 8, 13], [2, 4, 6, 13], [3, 6, 8, 12], [3, 7, 9, 11], [4, 7, 8, 11],
        [3, 5, 8, 11], [2, 6, 8, 10], [2, 5, 8, 10], [2, 4, 8, 10], [2, 5, 7, 10], [3, 4, 7, 10], [1, 2, 3, 10],
        [4, 6, 8, 9], [3, 5, 7, 9],
    ];

    fn new(bytes: &[u8]) -> Self {
        Self(u64::from_be_bytes(std::array::from_fn(|index| bytes[index])))
    }

    fn base(&self) -> u8 {
        (self.0 >> 56) as u8
    }

    fn multiplier(&self) -> i32 {
        (self.0 >> 52 & 15) as i32
    }

    /// The modifier of the texel at `index` in row order; the block lists texels by column.
    fn modifier(&self, index: usize) -> i32 {
        let choice = (self.0 >> (45 - 3 * (index % 4 * 4 + index / 4)) & 7) as usize;
        let magnitude = i32::from(Self::MODIFIERS[(self.0 >> 48 & 15) as usize][choice % 4]);
        if choice < 4 { -magnitude } else { magnitude - 1 }
    }

    fn alpha(&self, index: usize) -> u8 {
        (i32::from(self.base()) + self.modifier(index) * self.multiplier()).clamp(0, 255) as u8
    }

    /// An 11-bit value, widened to 16 by repeating its high bits.
    fn channel(&self, index: usize, signed: bool) -> u16 {
        let step = self.modifier(index) * (8 * self.multiplier()).max(1);
        if signed {
            let value = (8 * i32::from((self.base() as i8).max(-127)) + step).clamp(-1023, 1023);
            (value.signum() * (value.abs() << 5 | value.abs() >> 5)) as u16
        } else {
            let value = (8 * i32::from(self.base()) + 4 + step).clamp(0, 2047);
            (value << 5 | value >> 6) as u16
        }
    }
}

#[cfg(test)]
mod tests {
    use ash::vk;

    use super::*;

    fn decoded(format: vk::Format, block: u128) -> [u8; MAX_DECODED_BLOCK] {
        let mut texels = [0x55; MAX_DECODED_BLOCK];
        decompress(Format::known(format), &block.to_le_bytes(), &mut texels);
        texels
    }

    #[test]
    fn any_block_fills_exactly_its_texels() {
        let mut random = fastrand::Rng::with_seed(1);
        for format in Format::all().iter().filter(|format| format.codec().is_some()) {
            let size = (format.block[0] * format.block[1] * format.decoded().bytes) as usize;
            for _ in 0..2000 {
                let block = random.u128(..);
                let mut over_zeros = [0; MAX_DECODED_BLOCK];
                decompress(format, &block.to_le_bytes(), &mut over_zeros);
                assert_eq!(decoded(format.id, block)[..size], over_zeros[..size], "{format:?} {block:x}");
                assert!(over_zeros[size..].iter().all(|&byte| byte == 0));
            }
        }
    }

    #[test]
    fn bc1_has_transparent_black_only_with_alpha() {
        let black_everywhere = 0xffff_ffff_ffff_0000;
        assert_eq!(decoded(vk::Format::BC1_RGBA_UNORM_BLOCK, black_everywhere)[..4], [0, 0, 0, 0]);
        assert_eq!(decoded(vk::Format::BC1_RGB_UNORM_BLOCK, black_everywhere)[..4], [0, 0, 0, 255]);
    }

    #[test]
    fn eac_keeps_eleven_bits_and_lists_texels_by_column() {
        // Base 100, multiplier 0, table 0. The texel below the first picks +14, and the others -3.
        let block = u64::from_le_bytes([100, 0x00, 0b0001_1100, 0, 0, 0, 0, 0]);
        let texels = decoded(vk::Format::EAC_R11_UNORM_BLOCK, block.into());
        let eleven_bits = |index: usize| u16::from_le_bytes([texels[2 * index], texels[2 * index + 1]]) >> 5;
        assert_eq!([0, 1, 4].map(eleven_bits), [801, 801, 818]);
    }
}
