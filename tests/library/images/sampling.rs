//! Sampling, against the reference.

use fastrand::Rng;
use quadrille::vk::{self, Filter, Format as F, SamplerAddressMode as Mode};
use quadrille::{Border, Device, Image, ImageInfo, Resource, Sampler, SamplerInfo};

use super::reference::{FORMATS, Texture};
use super::{Point, Probe, assert_close};

const MODES: [Mode; 5] =
    [Mode::REPEAT, Mode::MIRRORED_REPEAT, Mode::CLAMP_TO_EDGE, Mode::CLAMP_TO_BORDER, Mode::MIRROR_CLAMP_TO_EDGE];

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn random_sampler(random: &mut Rng) -> SamplerInfo {
    let [mag_filter, min_filter] = [(); 2].map(|()| pick(random, &[Filter::NEAREST, Filter::LINEAR, Filter::LINEAR]));
    SamplerInfo {
        mag_filter,
        min_filter,
        mipmap_mode: vk::SamplerMipmapMode::from_raw(random.i32(0..2)),
        address_modes: [(); 3].map(|()| pick(random, &MODES)),
        border: Border::Float([(); 4].map(|()| random.f32())),
        lod_bias: pick(random, &[0.0, 0.25, -1.0]),
        min_lod: pick(random, &[0.0, 0.0, 0.75]),
        max_lod: pick(random, &[1.25, 1000.0]),
        reduction: vk::SamplerReductionMode::from_raw(pick(random, &[0, 0, 0, 1, 2])),
        ..SamplerInfo::default()
    }
}

/// Points in and around the image that 8 bits of fraction hold exactly, with a level of detail in `q.x`. Half of them
/// come as quads of close neighbours, as fragments do.
fn random_points(random: &mut Rng) -> Vec<Point> {
    let mut points: Vec<Point> = Vec::new();
    for index in 0..120 {
        let lod = (2 * random.i32(-4..16) + 1) as f32 / 8.0;
        points.push(if index >= 60 && index % 4 > 0 {
            let [p, q] = points[index & !3];
            [p.map(|first| first + random.i32(-8..8) as f32 / 128.0), q]
        } else {
            [[(); 4].map(|()| (2 * random.i32(-200..300) + 1) as f32 / 256.0), [lod, 0.0, 0.0, 0.0]]
        });
    }
    points
}

#[test]
fn random_samplers_follow_the_specification() {
    let (device, mut random) = (Device::new().unwrap(), Rng::with_seed(1));
    let kinds = [
        ("sampler1D", "textureLod(t, p.x, q.x)", 1, [0; 3]),
        ("sampler2D", "textureLod(t, p.xy, q.x)", 2, [0; 3]),
        ("sampler2D", "textureLodOffset(t, p.xy, q.x, ivec2(-8, 3))", 2, [-8, 3, 0]),
        ("sampler2DArray", "textureLod(t, p.xyz, q.x)", 2, [0; 3]),
        ("sampler3D", "textureLodOffset(t, p.xyz, q.x, ivec3(0, 0, 1))", 3, [0, 0, 1]),
    ];
    for (image_type, expression, axes, offset) in kinds {
        let probe = Probe::new(&device, &format!("uniform {image_type}"), expression);
        for format in FORMATS.into_iter().cycle().take(3 * FORMATS.len()) {
            let [width, height, depth] = [(); 3].map(|()| random.u32(1..20));
            let info = match image_type {
                "sampler1D" => ImageInfo::new_1d(format, width),
                "sampler2D" => ImageInfo::new_2d(format, width, height),
                "sampler2DArray" => ImageInfo::new_2d(format, width, height).with_layers(2),
                _ => ImageInfo::new_3d(format, [width, height, depth]),
            };
            let info = if random.bool() { info.with_mipmaps() } else { info };
            let (texture, sampler) = (Texture::random(&device, &info, &mut random), random_sampler(&mut random));
            let points = random_points(&mut random);
            for (&[p, q], actual) in points.iter().zip(probe.run(texture.sampled(&sampler), &points)) {
                let layer = (p[2].round() as u32).min(info.layers - 1);
                let expected = texture.sample(&sampler, &p[..axes], layer, offset, q[0]);
                assert_close(actual, expected, 1e-3, (expression, info, sampler, p, q));
            }
        }
    }
}

#[test]
fn clamped_filters_reach_the_last_row_and_slice() {
    let (device, mut random) = (Device::new().unwrap(), Rng::with_seed(4));
    let probe = Probe::new(&device, "uniform sampler3D", "textureLod(t, p.xyz, 0)");
    let sampler = SamplerInfo::new(Filter::LINEAR, Mode::CLAMP_TO_EDGE);
    for format in FORMATS {
        for extent in [[3, 1, 1], [3, 1, 2], [1, 2, 1], [2, 2, 2], [5, 3, 4]] {
            let texture = Texture::random(&device, &ImageInfo::new_3d(format, extent), &mut random);
            let points = random_points(&mut random);
            for (&[p, _], actual) in points.iter().zip(probe.run(texture.sampled(&sampler), &points)) {
                assert_close(actual, texture.sample(&sampler, &p[..3], 0, [0; 3], 0.0), 1e-3, (format, extent, p));
            }
        }
    }
}

#[test]
fn gathers_name_the_four_texels_in_order() {
    let (device, mut random) = (Device::new().unwrap(), Rng::with_seed(2));
    let probe = Probe::new(&device, "uniform sampler2D", "textureGatherOffset(t, p.xy, ivec2(q.x, -1), 1)");
    let texture = Texture::random(&device, &ImageInfo::new_2d(F::R8G8B8A8_UNORM, 5, 3), &mut random);
    for mode in MODES {
        let (sampler, points) = (SamplerInfo::new(Filter::NEAREST, mode), random_points(&mut random));
        for (&[p, q], actual) in points.iter().zip(probe.run(texture.sampled(&sampler), &points)) {
            let (x, y) = ((p[0] * 5.0 - 0.5).floor() as i32 + q[0] as i32, (p[1] * 3.0 - 0.5).floor() as i32 - 1);
            let corners = [[x, y + 1], [x + 1, y + 1], [x + 1, y], [x, y]];
            assert_close(actual, corners.map(|at| texture.wrapped(&sampler, 0, &at, 0)[1]), 1e-6, (mode, p, q));
        }
    }
}

#[test]
fn gradients_choose_the_level_and_anisotropy_keeps_the_sharper_one() {
    let device = Device::new().unwrap();
    let image = Image::new(&device, &ImageInfo::new_2d(F::R32_SFLOAT, 64, 64).with_mipmaps()).unwrap();
    for level in 0..7 {
        image.level(level).write(&device, &vec![level as f32; 4096 >> (2 * level)]).unwrap();
    }
    let probe = Probe::new(&device, "uniform sampler2D", "textureGrad(t, p.xy, q.xy / 64, q.zw / 64)");
    let gradients = [[0.5, 0.0, 0.0, 0.5], [3.0, 4.0, 0.0, 1.0], [2.0, 0.0, 0.0, 32.0], [1e9, 0.0, 0.0, 1e9]];
    let points = gradients.map(|gradient| [[0.5; 4], gradient]);
    for (max_anisotropy, levels) in [(1.0, [0.0, 5f32.log2(), 5.0, 6.0]), (8.0, [0.0, 0.0, 2.0, 6.0])] {
        let sampler = Sampler::new(&SamplerInfo { max_anisotropy, ..SamplerInfo::default() }).unwrap();
        for (actual, level) in probe.run(Resource::Sampled(image.view(), sampler), &points).into_iter().zip(levels) {
            assert_close(actual, [level, 0.0, 0.0, 1.0], 0.005, max_anisotropy);
        }
    }
}

#[test]
fn comparisons_are_filtered_after_they_are_made() {
    let device = Device::new().unwrap();
    let depths = [0x2000u16, 0x6000, 0xa000, 0xffff];
    let image = Image::with_data(&device, &ImageInfo::new_2d(F::D16_UNORM, 2, 2), &depths).unwrap();
    let probe = Probe::new(&device, "uniform sampler2DShadow", "textureLod(t, p.xyz, 0)");
    // The weights are 3/8, 1/8, 3/8 and 1/8, and a reference above one is clamped to it.
    let points = [0.0, 0.25, 0.5, 0.75, 2.0].map(|reference| [[0.375, 0.5, reference, 0.0]; 2]);
    let cases = [(vk::CompareOp::LESS_OR_EQUAL, [8, 5, 4, 1, 1]), (vk::CompareOp::GREATER, [0, 3, 4, 7, 7])];
    for (compare, eighths) in cases {
        let sampler = Sampler::new(&SamplerInfo { compare: Some(compare), ..SamplerInfo::default() }).unwrap();
        let results = probe.run(Resource::Sampled(image.view(), sampler), &points);
        assert_eq!(results, eighths.map(|eighths: u8| [f32::from(eighths) / 8.0; 4]));
    }
}

/// Each texel holds its own position on the cube, so a filter that crosses to the wrong texel shows.
#[test]
fn cubes_filter_across_their_edges() {
    const SIZE: u32 = 8;
    let (device, mut random) = (Device::new().unwrap(), Rng::with_seed(3));
    let texels = (0..6 * SIZE * SIZE).map(|index| {
        let [s, t] = [index % SIZE, index / SIZE % SIZE].map(|i| (2 * i + 1) as f32 / SIZE as f32 - 1.0);
        let faces = [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]];
        faces[(index / SIZE / SIZE) as usize]
    });
    let info = ImageInfo::new_2d(F::R32G32B32_SFLOAT, SIZE, SIZE).with_layers(6);
    let image = Image::with_data(&device, &info, &texels.collect::<Vec<_>>()).unwrap();
    let on_an_edge = |_| {
        let mut p = [(); 4].map(|()| if random.bool() { 1.0 } else { -1.0 });
        p[random.usize(..3)] = random.f32() * 1.6 - 0.8;
        [p; 2]
    };
    let points: Vec<Point> = (0..200).map(on_an_edge).collect();
    let probe = Probe::new(&device, "uniform samplerCube", "textureLod(t, p.xyz * 3, 0)");
    let results = probe.run(Resource::Sampled(image.view(), Sampler::new(&SamplerInfo::default()).unwrap()), &points);
    for ([p, _], actual) in points.into_iter().zip(results) {
        // On an edge each face gives half, and one of the two lies half a texel inwards.
        let [x, y, z, _] = p.map(|value| if value.abs() == 1.0 { value * (1.0 - 0.5 / SIZE as f32) } else { value });
        assert_close(actual, [x, y, z, 1.0], 2e-3, p);
    }
}

/// The image lies in memory that is otherwise white.
#[test]
fn no_coordinate_leads_outside_the_image() {
    let (device, mut random) = (Device::new().unwrap(), Rng::with_seed(4));
    let wild = [f32::NAN, f32::INFINITY, -f32::INFINITY, 3e38, -3e9, 2.2e9, 1e6, -1e-30, -0.0, 1.0, 0.999_999_9, 0.4];
    let points: Vec<Point> = (0..500).map(|_| [(); 2].map(|()| [(); 4].map(|()| pick(&mut random, &wild)))).collect();
    let memory = quadrille::Memory::new(&device, 1 << 16).unwrap();
    memory.buffer(..).unwrap().write(0, &[0xffu8; 1 << 16]).unwrap();
    // Its shape suits neither a cube nor a volume.
    let info = ImageInfo::new_2d(F::R8G8B8A8_UNORM, 7, 3).with_layers(2).with_mipmaps();
    let image = Image::in_memory(&memory, 1 << 15, &info).unwrap();
    super::transfers::run(&device, (0..3).map(|level| quadrille::Transfer::clear_color(&image.level(level), [0; 4])));
    let kinds = [
        ("sampler2D", "textureGrad(t, p.xy, q.xy, q.zw)"),
        ("sampler2DArray", "textureGatherOffset(t, p.xyz, ivec2(q.xy))"),
        ("sampler3D", "textureLod(t, p.xyz, q.x)"),
        ("samplerCubeArray", "textureGrad(t, p, q.xyz, q.yzw)"),
    ];
    for (image_type, expression) in kinds {
        let probe = Probe::new(&device, &format!("uniform {image_type}"), expression);
        for (mode, filter) in MODES.into_iter().flat_map(|mode| [(mode, Filter::NEAREST), (mode, Filter::LINEAR)]) {
            let sampler =
                Sampler::new(&SamplerInfo { max_anisotropy: 16.0, ..SamplerInfo::new(filter, mode) }).unwrap();
            let results = probe.run(Resource::Sampled(image.view(), sampler), &points);
            assert!(results.iter().all(|&texel| texel == [0.0; 4]), "{expression} with {mode:?} and {filter:?}");
        }
    }
}

/// A batch whose lanes all lie at centres loads one texel for each, and must agree with a batch that blends.
#[test]
fn the_centre_of_a_texel_is_that_texel_whatever_the_other_lanes_do() {
    let (device, mut random) = (Device::new().unwrap(), Rng::with_seed(5));
    let probe = Probe::new(&device, "uniform sampler2D", "textureLod(t, p.xy, 0)");
    let centres: Vec<Point> =
        (0..64).map(|index| [[index % 8, index / 8, 0, 0].map(|i| (i as f32 + 0.5) / 8.0); 2]).collect();
    let mixed: Vec<Point> = centres.iter().flat_map(|&centre| [centre, [[0.3; 4]; 2]]).collect();
    for format in FORMATS {
        let texture = Texture::random(&device, &ImageInfo::new_2d(format, 8, 8), &mut random);
        if format == F::R32_SFLOAT {
            texture.image.bytes().write(4 * 63, &[f32::INFINITY]).unwrap();
        }
        let nearest = probe.run(texture.sampled(&SamplerInfo::new(Filter::NEAREST, Mode::REPEAT)), &centres);
        let linear = texture.sampled(&SamplerInfo::default());
        assert_eq!(probe.run(linear.clone(), &centres), nearest, "{format:?}");
        assert!(probe.run(linear, &mixed).into_iter().step_by(2).eq(nearest), "{format:?}");
    }
}

#[test]
fn the_border_fills_only_the_channels_that_a_compressed_format_has() {
    let device = Device::new().unwrap();
    let probe = Probe::new(&device, "uniform sampler2D", "textureLod(t, p.xy, 0.0)");
    let border = Border::Float([0.25; 4]);
    let sampler = Sampler::new(&SamplerInfo { border, ..SamplerInfo::new(Filter::NEAREST, Mode::CLAMP_TO_BORDER) });
    let sampler = sampler.unwrap();
    let formats = [F::BC1_RGBA_UNORM_BLOCK, F::BC1_RGB_UNORM_BLOCK, F::BC6H_UFLOAT_BLOCK, F::ETC2_R8G8B8_UNORM_BLOCK];
    for (format, alpha) in formats.into_iter().zip([0.25, 1.0, 1.0, 1.0]) {
        let image = Image::new(&device, &ImageInfo::new_2d(format, 4, 4)).unwrap();
        let found = probe.run(Resource::Sampled(image.view(), sampler.clone()), &[[[-1.0; 4]; 2]]);
        assert_close(found[0], [0.25, 0.25, 0.25, alpha], 0.004, format);
    }
}
