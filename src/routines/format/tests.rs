//! The conversions, run through the constant folder and checked against the specification's formulas.

use ash::vk;
use quadrille_runtime::format::{Class, Numeric};

use super::*;

fn unpack(format: &Format, words: [u32; 4]) -> [u32; 4] {
    let b = Builder::new(None);
    decode(format, &words.map(|word| b.splat(word))).map(|value| value.as_constant().unwrap())
}

fn pack_floats(format: vk::Format, color: [f32; 4]) -> u32 {
    pack(Format::known(format), color.map(f32::to_bits))[0]
}

fn srgb_to_linear(code: f64) -> f64 {
    let x = code / 255.0;
    if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) }
}

#[test]
fn encoding_a_decoded_texel_keeps_its_value() {
    let mut random = fastrand::Rng::with_seed(1);
    let has_channels = |format: &&Format| matches!(format.class, Class::Color | Class::Depth | Class::Stencil);
    for format in Format::all().iter().filter(has_channels) {
        for _ in 0..100 {
            let texel = unpack(format, [(); 4].map(|()| random.u32(..)));
            if format.numeric.is_integer() || !texel.iter().any(|&bits| f32::from_bits(bits).is_nan()) {
                assert_eq!(unpack(format, pack(format, texel)), texel, "{format:?}");
            }
        }
    }
}

#[test]
fn normalised_formats_reach_exactly_one() {
    for format in Format::all().iter().filter(|format| format.numeric.normalised_range().is_some()) {
        let texel = unpack(format, pack(format, [2f32.to_bits(); 4])).map(f32::from_bits);
        assert!((0..4).all(|index| format.channels[index].is_none() || texel[index] == 1.0), "{format:?}: {texel:?}");
        let black = unpack(format, pack(format, [f32::NAN.to_bits(); 4]));
        assert_eq!(black[..3], [0; 3], "{format:?}");
    }
}

#[test]
fn every_srgb_code_is_close_to_the_curve_and_rounds_at_the_middle() {
    let format = Format::known(vk::Format::R8_SRGB);
    assert_eq!(format.numeric, Numeric::Srgb);
    for code in 0..=255 {
        let exact = srgb_to_linear(code.into());
        let light = f32::from_bits(unpack(format, [code, 0, 0, 0])[0]);
        assert!((f64::from(light) - exact).abs() <= (exact * 1e-3).min(1e-4), "{code}: {light}");
        assert!(exact.fract() != 0.0 || f64::from(light) == exact, "{code}: {light}");
        for nearby in [-0.48, 0.48] {
            assert_eq!(pack_floats(format.id, [srgb_to_linear(f64::from(code) + nearby) as f32; 4]), code);
        }
    }
}

#[test]
fn small_floats_saturate_but_keep_infinity_and_nan() {
    let packed = |red| pack_floats(vk::Format::B10G11R11_UFLOAT_PACK32, [red, 0.0, 0.0, 0.0]);
    assert_eq!([1.0, -1.0, 1e9, f32::INFINITY, f32::NAN].map(packed), [15 << 6, 0, 0x7bf, 0x7c0, 0x7ff]);
}

#[test]
fn a_shared_exponent_grows_when_the_largest_channel_rounds_up() {
    let packed = |red| pack_floats(vk::Format::E5B9G9R9_UFLOAT_PACK32, [red, 0.5, -1.0, 0.0]);
    assert_eq!(packed(511.0 / 512.0), 15 << 27 | 256 << 9 | 511);
    assert_eq!(packed(511.5 / 512.0), 16 << 27 | 128 << 9 | 256);
    assert_eq!(packed(f32::INFINITY), 31 << 27 | 511);
}
