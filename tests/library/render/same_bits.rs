//! One scene gives one image: on every CPU and back end, at every thread count, and with or without the fast paths.

use std::num::NonZero;

use fastrand::Rng;
use quadrille::{Backend, Depth, Options, Shortcuts};

use super::*;

/// Shaders that lead the renderer down each of its paths: cheap, deferred, tested late, and seeing their neighbours.
const SHADERS: [(&str, &str); 5] = [
    ("", ""),
    ("", "for (int i = 0; i < 9.0 * color.a; i++) result.rgb = abs(sin(result.gbr * 3.0 + dFdx(color.rgb)))"),
    ("noperspective", "if (fract(9.0 * color.g) < 0.3) discard"),
    ("centroid", "result.r += fwidth(color.g) + float(gl_SampleMaskIn[0]) / 32.0"),
    ("flat", "gl_FragDepth = fract(3.0 * gl_FragCoord.z)"),
];

fn random_draw(random: &mut Rng) -> (GraphicsState, Vec<Vertex>) {
    use vk::PrimitiveTopology as Topology;
    let mut state = plain_state();
    state.assembly.topology = [Topology::POINT_LIST, Topology::LINE_STRIP]
        .get(random.usize(..10))
        .copied()
        .unwrap_or(Topology::TRIANGLE_LIST);
    state.rasterization.cull_mode = vk::CullModeFlags::from_raw(random.u32(0..3));
    state.rasterization.line_width = 2.5;
    state.depth = Depth { test: random.u8(..4) != 0, ..Depth::LESS };
    state.color.attachments[0].blend = (random.u8(..3) == 0).then_some(Blend::ALPHA);
    let mut vertices = Vec::new();
    for _ in 0..random.usize(1..200) {
        let (centre, reach) = ([random.f32() * 320.0, random.f32() * 80.0], (1 << random.u32(0..11)) as f32);
        for _ in 0..3 {
            let point = centre.map(|value| value + reach * (random.f32() - 0.5));
            let vertex = Vertex::at(point, 1.2 * random.f32() - 0.1).scaled(0.3 + random.f32());
            vertices.push(vertex.colored([(); 4].map(|()| random.f32())));
        }
    }
    (state, vertices)
}

/// The bytes of each image of the scene.
fn scene(options: Options) -> Vec<Vec<u8>> {
    let device = &Device::with_options(options).unwrap();
    let pipelines = SHADERS.map(|(qualifier, fragment)| pipeline(device, qualifier, "gl_PointSize = 7.3", fragment));
    let mut random = Rng::with_seed(5);
    let targets = [
        (vk::Format::B8G8R8A8_UNORM, vk::Format::D32_SFLOAT, 1),
        (vk::Format::R16G16B16A16_SFLOAT, vk::Format::D16_UNORM, 1),
        (vk::Format::R8G8B8A8_SRGB, vk::Format::D32_SFLOAT, 4),
    ];
    let mut images = Vec::new();
    for (color, depth, samples) in targets {
        let (output, depth) = (image(device, color, 1), image(device, depth, samples));
        let draws: Vec<_> = (0..30).map(|_| (random.usize(..SHADERS.len()), random_draw(&mut random))).collect();
        // Later draws would hide most of the earlier ones, so the image is taken after every few.
        for draws in draws.chunks(5) {
            let rendering = Rendering::color(color_attachment(device, &output, samples));
            run(device, rendering.with_depth(Attachment::clear(depth.view(), 1.0)), &pipelines[0], |list| {
                for (shader, (state, vertices)) in draws {
                    list.set_graphics_pipeline(&pipelines[*shader]);
                    draw(device, list, state, vertices);
                }
            });
            images.push(output.read(device).unwrap());
            images.extend((samples == 1).then(|| depth.read(device).unwrap()));
        }
    }
    images
}

#[test]
fn images_are_identical_on_every_back_end_and_thread_count() {
    let options = |backend, threads, shortcuts| {
        let mut options = Options::default();
        (options.backend, options.threads, options.shortcuts) = (backend, NonZero::new(threads).unwrap(), shortcuts);
        options
    };
    let expected = scene(options(Backend::Cranelift, 1, Shortcuts::NONE));
    assert!(expected.iter().all(|image| image.iter().any(|&byte| byte != image[0])));
    let mut random = Rng::with_seed(1);
    for backend in Backend::ALL {
        if !backend.is_available() {
            eprintln!("skipped: this CPU cannot run {backend:?}");
            continue;
        }
        for (threads, mixes) in [(1, false), (2, false), (7, false), (1, true), (2, true)] {
            let shortcuts = if mixes { Shortcuts::mixed(random.u64(..)) } else { Shortcuts::EAGER };
            let found = scene(options(backend, threads, shortcuts));
            let wrong = found.iter().zip(&expected).position(|(found, expected)| found != expected);
            assert_eq!(
                wrong, None,
                "the first image that differs on {backend:?} with {threads} threads, {shortcuts:?}"
            );
        }
    }
}

#[test]
fn deep_piles_of_triangles_keep_the_same_samples_under_every_depth_test() {
    use vk::CompareOp as Op;
    let piles = |shortcuts| {
        let mut options = Options::default();
        options.shortcuts = shortcuts;
        let (device, mut random) = (&Device::with_options(options).unwrap(), Rng::with_seed(9));
        let (pipeline, mut images) = (pipeline(device, "flat", "", ""), Vec::new());
        let tests = [
            (Op::LESS, 1.0),
            (Op::LESS_OR_EQUAL, 1.0),
            (Op::GREATER, 0.0),
            (Op::GREATER_OR_EQUAL, 0.0),
            (Op::EQUAL, 0.5),
        ];
        for (format, samples) in [(vk::Format::D32_SFLOAT, 1), (vk::Format::D16_UNORM, 1), (vk::Format::D32_SFLOAT, 4)]
        {
            // Blending shows every sample that passed. Without it only the nearest do, so those piles are shallow.
            let piles = [(adding_state(), 200, 0..=4), (plain_state(), 20, 0..=4), (plain_state(), 40, 1..=3)];
            for ((compare, clear), (mut state, count, levels)) in
                tests.into_iter().flat_map(|test| piles.clone().map(|pile| (test, pile)))
            {
                let mut vertices = Vec::new();
                for _ in 0..count {
                    // Many lie level with one another, or all but level, or are held at an end of the range.
                    let (level, slope) =
                        (random.u8(levels.clone()) as f32 / 4.0, [0.0, 1e-6, 0.1, 3.0][random.usize(..4)]);
                    vertices.extend([(); 3].map(|()| {
                        let point = SIZE.map(|size| (3.0 * random.f32() - 1.0) * size as f32);
                        Vertex::at(point, level + slope * (random.f32() - 0.5)).colored([random.f32() / 16.0; 4])
                    }));
                }
                (state.depth, state.rasterization.depth_clamp) = (Depth { compare, ..Depth::LESS }, true);
                let (output, depth) = (image(device, FLOATS, 1), image(device, format, samples));
                let rendering = Rendering::color(color_attachment(device, &output, samples));
                let rendering = rendering.with_depth(Attachment::clear(depth.view(), clear));
                run(device, rendering, &pipeline, |list| draw(device, list, &state, &vertices));
                images.push(((format, samples, compare, count), output.read::<[f32; 4]>(device).unwrap()));
            }
        }
        images
    };
    for ((case, found), (_, expected)) in piles(Shortcuts::ALL).into_iter().zip(piles(Shortcuts::NONE)) {
        assert!(found == expected && found.iter().any(|pixel| pixel[0] > 0.0), "{case:?}");
    }
}

/// A change to this sum is a change to users' golden images, and belongs in the changelog.
#[test]
fn images_are_identical_on_every_cpu() {
    insta::assert_snapshot!(crc32fast::hash(&scene(Options::default()).concat()), @"3476094723");
}
