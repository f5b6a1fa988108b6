//! Fetches, storage images, texel buffers, queries and null descriptors.

use fastrand::Rng;
use quadrille::vk::Format as F;
use quadrille::{
    Buffer, Device, Image, ImageInfo, ImageView, Resource, Sampler, SamplerInfo, Swizzle, TexelView, ViewInfo,
};

use super::reference::{FORMATS, Texture};
use super::{Point, Probe, assert_close};

fn points<const N: usize>(positions: [[i32; 4]; N]) -> [Point; N] {
    positions.map(|position| [position.map(|index| index as f32); 2])
}

#[test]
fn fetches_give_the_texel_inside_and_zero_bits_outside() {
    let (device, mut random) = (Device::new().unwrap(), Rng::with_seed(1));
    let probe = Probe::new(&device, "uniform sampler2DArray", "texelFetch(t, ivec3(p.xyz), int(p.w))");
    let inside = [[0, 0, 0, 0], [6, 4, 1, 0], [2, 1, 1, 1], [0, 0, 0, 2]];
    let outside = [[-1, 0, 0, 0], [7, 0, 0, 0], [0, 2, 0, 1], [0, 0, 2, 0], [0, 0, 0, 3], [0, 0, 0, -1], [1 << 30; 4]];
    for format in FORMATS {
        let texture =
            Texture::random(&device, &ImageInfo::new_2d(format, 7, 5).with_layers(2).with_mipmaps(), &mut random);
        let bound = texture.sampled(&SamplerInfo::default());
        for (position, actual) in inside.into_iter().zip(probe.run(bound.clone(), &points(inside))) {
            let [x, y, layer, level] = position.map(i32::cast_unsigned);
            assert_close(actual, texture.texel(level, [x, y, layer]), 5e-4, (format, position));
        }
        let alpha = f32::from(texture.image.layout().format().channels[3].is_none());
        assert_eq!(probe.run(bound, &points(outside)), [[0.0, 0.0, 0.0, alpha]; 7], "{format:?}");
    }
}

#[test]
fn a_view_shows_its_own_levels_layers_format_and_swizzle() {
    let device = Device::new().unwrap();
    let image = Image::new(&device, &ImageInfo::new_2d(F::R32_UINT, 4, 2).with_layers(3).with_mipmaps()).unwrap();
    image.level(1).write(&device, &[0u32, 0, 0, 0, 0, 0x0403_02ff]).unwrap();
    let swizzle = [Swizzle::A, Swizzle::One, Swizzle::R, Swizzle::Zero];
    let info = ViewInfo { format: F::R8G8B8A8_SINT, levels: 1..3, layers: Some(1..3), swizzle, ..image.view_info() };
    let view =
        Resource::Sampled(ImageView::new(&image, &info).unwrap(), Sampler::new(&SamplerInfo::default()).unwrap());
    let value =
        |expression, image| Probe::new(&device, "uniform isampler2DArray", expression).run(image, &points([[0; 4]]));
    let (fetch, query) = ("texelFetch(t, ivec3(1, 0, 1), 0)", "ivec4(textureSize(t, 0), textureQueryLevels(t))");
    assert_eq!(value(fetch, view.clone()), [[4.0, 1.0, -1.0, 0.0]]);
    assert_eq!(value(query, view), [[2.0, 1.0, 2.0, 2.0]]);
    for expression in [fetch, query, "textureLod(t, p.xyz, 0)"] {
        assert_eq!(value(expression, Resource::None), [[0.0; 4]]);
    }
}

#[test]
fn writes_outside_a_storage_image_are_dropped() {
    let device = Device::new().unwrap();
    let image = Image::new(&device, &ImageInfo::new_2d(F::R8G8_UNORM, 2, 2)).unwrap();
    let probe = Probe::new(&device, "uniform image2D", "imageStore(t, ivec2(p.xy), p.zwzw / 255), 0");
    probe.run(Resource::Image(image.view()), &points([[1, 0, 7, 300], [2, 0, 9, 9], [-1, 1, 9, 9], [1, 1, -5, 8]]));
    assert_eq!(image.read::<u8>(&device).unwrap(), [0, 0, 7, 255, 0, 0, 0, 8]);
}

#[test]
fn atomics_reach_only_the_texels_of_a_texel_buffer() {
    let device = Device::new().unwrap();
    let buffer = Buffer::new(&device, 20).unwrap();
    let view = TexelView::new(&buffer.slice(4..16).unwrap(), F::R32_UINT).unwrap();
    let probe =
        Probe::new(&device, "layout(r32ui) uniform uimageBuffer", "imageAtomicAdd(t, int(p.x), 1u), imageSize(t)");
    let positions = points([0, 2, 2, 3, -1, 1 << 30].map(|index| [index; 4]));
    assert_eq!(probe.run(Resource::Texels(view), &positions), [[3.0; 4]; 6]);
    assert_eq!(probe.run(Resource::None, &positions), [[0.0; 4]; 6]);
    // Each of the probe's two paths has added once.
    assert_eq!(buffer.read::<u32>(), [0, 2, 0, 4, 0]);
}
