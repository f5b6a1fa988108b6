//! One decoder and one encoder for every uncompressed format, built from the format table.
//!
//! A texel travels as its raw 32-bit [`Words`] between memory ([`load`], [`store`]) and conversion ([`decode()`],
//! [`encode()`]). Sampling, vertex fetch, storage images, blending, blits and clears all convert here. Channels that go
//! unused are dead code, so callers need not say which they want.

mod decode;
mod encode;
mod srgb;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use ash::vk;
use quadrille_runtime::format::Format;
use smallvec::{SmallVec, smallvec};

pub use decode::{decode, decode_blend, decode_channel, decode_shared, field, missing_channel};
pub use encode::encode;

use crate::ir::{Builder, Element, Place, U32};

/// The bits of a texel as memory holds them, in [`Format::words`] little-endian words.
pub type Words<'b> = SmallVec<[U32<'b>; 4]>;

/// Red, green, blue and alpha as a shader sees them: integers for an integer format, and otherwise the bits of floats.
pub type Texel<'b> = [U32<'b>; 4];

/// The low byte of each 16-bit half of a word.
pub const LOW_BYTES: u32 = 0x00ff_00ff;

/// The widest element that a whole number of makes a texel.
fn element(format: &Format) -> Element {
    match format.bytes.trailing_zeros() {
        0 => Element::U8,
        1 => Element::U16,
        _ => Element::I32,
    }
}

/// Loads exactly the bytes of one texel.
pub fn load<'b>(b: &'b Builder, format: &Format, place: Place<'b>) -> Words<'b> {
    let element = element(format);
    let mut words: Words = smallvec![b.splat(0); format.words()];
    for (index, value) in (0..).zip(place.load_elements(element, (format.bytes / element.size()) as usize)) {
        let shift = 8 * element.size() * index;
        words[shift as usize / 32] |= b.typed::<u32>(value) << (shift % 32);
    }
    words
}

/// Stores exactly the bytes of one texel.
pub fn store<'b>(format: &Format, place: Place<'b>, words: &[U32<'b>]) {
    let element = element(format);
    let shifts = (0..8 * format.bytes).step_by(8 * element.size() as usize);
    let values: SmallVec<[_; 4]> = shifts.map(|shift| (words[shift as usize / 32] >> (shift % 32)).value()).collect();
    place.store_elements(element, &values);
}

/// The mean of the four samples of a format that shaders see as floats. sRGB samples are averaged as light.
pub fn average<'b>(format: &Format, samples: &[Words<'b>; 4]) -> Words<'b> {
    if format.has_linear_bytes() {
        // Each half of a word has room for the sum of four bytes, and for the 2 that rounds their mean.
        let mean = |[a, b, c, d]: [U32<'b>; 4]| (((a + b) + (c + d) + 0x0002_0002) >> 2) & LOW_BYTES;
        let words = samples.each_ref().map(|words| words[0]);
        return smallvec![mean(words.map(|word| word & LOW_BYTES)) | mean(words.map(|word| word.shr16(8))) << 8];
    }
    let samples = samples.each_ref().map(|words| decode(format, words));
    let mean = |channel: usize| {
        // Adding in pairs is exact where the samples agree.
        let [a, b, c, d] = samples.map(|texel| texel[channel].bitcast::<f32>());
        (((a + b) + (c + d)) * 0.25).to_bits()
    };
    encode(format, std::array::from_fn(mean))
}

/// Encodes one texel on the host, such as a clear value, by folding the constants through [`encode()`].
pub fn pack(format: &Format, texel: [u32; 4]) -> [u32; 4] {
    type Packed = ((vk::Format, [u32; 4]), [u32; 4]);
    thread_local! {
        /// Folding takes a fifth as long as a small frame, and frames repeat their clear values.
        static RECENT: RefCell<[Option<Packed>; 4]> = const { RefCell::new([None; 4]) };
    }
    RECENT.with_borrow_mut(|recent| {
        let key = (format.id, texel);
        if let Some((_, words)) = recent.iter().flatten().find(|packed| packed.0 == key) {
            return *words;
        }
        let b = Builder::new(None);
        let words = encode(format, texel.map(|bits| b.splat(bits)));
        let words = std::array::from_fn(|index| words.get(index).and_then(|word| word.as_constant()).unwrap_or(0));
        recent.rotate_right(1);
        recent[0] = Some((key, words));
        words
    })
}

/// The number of bits after the point in an f16, which the unsigned floats are cut from.
const HALF_MANTISSA_BITS: u32 = 10;
/// The number of exponent bits in an f16, in the unsigned floats, and in a shared exponent.
const EXPONENT_BITS: u32 = 5;
/// The exponent bias of an f32.
const FLOAT_BIAS: u32 = 127;
/// The number of bits after the point in an f32.
const FLOAT_MANTISSA_BITS: u32 = 23;
/// A mantissa under a shared exponent `e` counts units of 2^(e - this).
const SHARED_EXPONENT_BIAS: u32 = 15 + 9;
