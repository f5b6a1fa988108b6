//! What only fragment shaders do: take the level of detail from their neighbours, and share texels with them.

use fastrand::Rng;
use quadrille::vk::{CompareOp, Filter, Format as F, SamplerAddressMode as Mode};
use quadrille::{
    Attachment, BindGroup, BindPoint, CommandList, Device, Draw, GraphicsPipeline, Image, ImageInfo, Options,
    Rendering, Resource, Sampler, SamplerInfo, Shader, Shortcuts,
};
use quadrille_shaders::{Stage, compile_glsl};

use super::assert_close;
use super::reference::{FORMATS, Texture};

const SIZE: u32 = 64;

/// An index of zero that makes sampling inline, and one that leaves it to the general path.
const INDICES: [&str; 2] = ["0", "int(gl_FragCoord.z)"];

/// Samples `images[index]` once.
fn pipeline(device: &Device, index: &str) -> GraphicsPipeline {
    pipeline_with(device, "sampler2D", &format!("color = texture(images[{index}], at);"))
}

/// Runs `body` on `images` of a GLSL type, with `at = origin + across * x + down * y`.
fn pipeline_with(device: &Device, image_type: &str, body: &str) -> GraphicsPipeline {
    let vertex = "#version 460
        void main() { gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1); }";
    let fragment = format!(
        "#version 460
        layout(binding = 0) uniform {image_type} images[2];
        layout(push_constant) uniform Map {{ vec2 origin, across, down; }};
        layout(location = 0) out vec4 color;
        void main() {{ vec2 at = origin + across * gl_FragCoord.x + down * gl_FragCoord.y; {body} }}"
    );
    let [vertex, fragment] = [(vertex, Stage::Vertex), (&fragment, Stage::Fragment)]
        .map(|(source, stage)| Shader::new(&compile_glsl(source, stage, "test").unwrap()).unwrap().main());
    GraphicsPipeline::new(device, &vertex, Some(&fragment)).unwrap()
}

fn draw(device: &Device, pipeline: &GraphicsPipeline, image: Resource, map: [[f32; 2]; 3]) -> Vec<[f32; 4]> {
    let target = Image::new(device, &ImageInfo::new_2d(F::R32G32B32A32_SFLOAT, SIZE, SIZE)).unwrap();
    let mut list = CommandList::new();
    list.begin_rendering(Rendering::color(Attachment::clear(target.view(), [0.0; 4])));
    list.set_graphics_pipeline(pipeline);
    list.set_bind_group(BindPoint::Graphics, 0, &BindGroup::new([image]).unwrap(), &[]);
    list.push_constants(0, &map);
    list.draw(Draw::vertices(3));
    list.end_rendering();
    device.run(&list).unwrap();
    target.read(device).unwrap()
}

/// Whether two pipelines draw the same bits.
fn agree(device: &Device, pipelines: &[GraphicsPipeline; 2], image: &Resource, map: [[f32; 2]; 3]) -> bool {
    let bits = |pipeline| bytemuck::cast_vec::<_, [u32; 4]>(draw(device, pipeline, image.clone(), map));
    bits(&pipelines[0]) == bits(&pipelines[1])
}

/// A device whose first draws already take the paths of a busy pipeline.
fn eager_device() -> Device {
    let mut options = Options::default();
    options.shortcuts = Shortcuts::EAGER;
    Device::with_options(options).unwrap()
}

/// Maps of a 32x32 image that put every pixel on a texel's centre, on the middle of a row, and on that of a column.
const WHOLE_MAPS: [[[f32; 2]; 3]; 3] = {
    let (start, texel) = (-0.5, 1.0 / 32.0);
    let [across, down] = [[texel, 0.0], [0.0, texel]];
    [
        [[start, start], across, down],
        [[start + 0.25 * texel, start], across, down],
        [[start, start + 0.25 * texel], across, down],
    ]
};

/// Checks that inlined sampling gives the general path's bits, for each size of image and map, in every format and
/// mode.
fn assert_paths_agree(cases: impl Fn(&mut Rng) -> Vec<([u32; 2], [[f32; 2]; 3])>) {
    let (device, mut random) = (eager_device(), Rng::with_seed(1));
    let pipelines = INDICES.map(|index| pipeline(&device, index));
    let modes = [Mode::CLAMP_TO_EDGE, Mode::REPEAT, Mode::CLAMP_TO_BORDER];
    for (format, mode) in FORMATS.into_iter().flat_map(|format| modes.map(|mode| (format, mode))) {
        for (size, map) in cases(&mut random) {
            let texture = Texture::random(&device, &ImageInfo::new_2d(format, size[0], size[1]), &mut random);
            let image = texture.sampled(&SamplerInfo::new(Filter::LINEAR, mode));
            assert!(agree(&device, &pipelines, &image, map), "{format:?} of {size:?} with {mode:?} at {map:?}");
        }
    }
}

#[test]
fn texels_without_weight_change_nothing() {
    assert_paths_agree(|_| WHOLE_MAPS.map(|map| ([32; 2], map)).into());
}

#[test]
fn an_infinite_texel_reaches_only_the_pixels_that_give_it_weight() {
    let device = eager_device();
    let mut texels = [-0.0; 32 * 32];
    texels[5 * 32 + 9] = f32::INFINITY;
    let image = Image::with_data(&device, &ImageInfo::new_2d(F::R32_SFLOAT, 32, 32), &texels).unwrap();
    let sampler = Sampler::new(&SamplerInfo::new(Filter::LINEAR, Mode::CLAMP_TO_EDGE)).unwrap();
    let reached: [&[_]; 3] = [&[[25, 21]], &[[24, 21], [25, 21]], &[[25, 20], [25, 21]]];
    for pipeline in INDICES.map(|index| pipeline(&device, index)) {
        for (map, reached) in WHOLE_MAPS.into_iter().zip(reached) {
            let pixels = draw(&device, &pipeline, Resource::Sampled(image.view(), sampler.clone()), map);
            for (pixel, [red, ..]) in (0..).zip(pixels) {
                let expected = if reached.contains(&[pixel % SIZE, pixel / SIZE]) { f32::INFINITY } else { -0.0 };
                assert_eq!(red.to_bits(), expected.to_bits(), "{red} in pixel {pixel} at {map:?}");
            }
        }
    }
}

#[test]
fn shared_texels_give_the_bits_of_the_general_path() {
    assert_paths_agree(|random| {
        let case = |size: [u32; 2]| {
            // Some blocks of pixels fit a window and some do not, and the picture crosses every edge.
            let [across, down] = [[1.7, 0.3], [0.6, 1.9]]
                .map(|most| [0, 1].map(|axis| most[axis] * (2.0 * random.f32() - 1.0) / size[axis] as f32));
            (size, [[0, 1].map(|axis| 0.5 - (across[axis] + down[axis]) * (SIZE / 2) as f32), across, down])
        };
        [[1, 1], [9, 3], [40, 4], [37, 41]].map(case).into()
    });
}

/// Pipelines that mix all the bits of several samples at `point`, most of which have constant offsets.
fn neighbour_pipelines(device: &Device, image_type: &str, point: &str) -> [GraphicsPipeline; 2] {
    offset_pipelines(device, image_type, point, &[[-1, 0], [1, 0], [-2, 1], [0, -1], [4, 2], [0, 0]])
}

/// The same with any `offsets`.
fn offset_pipelines(device: &Device, image_type: &str, point: &str, offsets: &[[i32; 2]]) -> [GraphicsPipeline; 2] {
    INDICES.map(|index| {
        let tap = |[x, y]: &[i32; 2]| format!("textureOffset(images[{index}], point, ivec2({x}, {y}))");
        let taps = offsets.iter().map(tap).chain([format!("texture(images[{index}], point)")]);
        let steps: String = taps.map(|tap| format!("bits = bits * 3 + floatBitsToUint(vec4({tap}));")).collect();
        let body = format!("uvec4 bits = uvec4(0); {point}; {steps} color = vec4((bits ^ bits >> 16) & 0xffff);");
        pipeline_with(device, image_type, &body)
    })
}

/// A map that magnifies, turns, and crosses every edge.
const SKEWED: [[f32; 2]; 3] = [[-0.1; 2], [0.019, 0.001], [0.002, 0.018]];

#[test]
fn samples_that_share_a_patch_give_the_bits_of_the_general_path() {
    let (device, mut random) = (eager_device(), Rng::with_seed(4));
    let pipelines = neighbour_pipelines(&device, "sampler2DArray", "vec3 point = vec3(at, at.x * 2)");
    let mut modes =
        [Mode::CLAMP_TO_EDGE, Mode::REPEAT, Mode::CLAMP_TO_BORDER, Mode::MIRRORED_REPEAT].into_iter().cycle();
    for (format, filter) in
        FORMATS.into_iter().flat_map(|format| [Filter::LINEAR, Filter::LINEAR, Filter::NEAREST].map(|f| (format, f)))
    {
        let sampler = SamplerInfo::new(filter, modes.next().unwrap());
        let sizes = [[1, 1], [7, 40], [40, 4], [8, 5], [37, 41]].map(|size| (size, SKEWED));
        for ([width, height], map) in WHOLE_MAPS.map(|map| ([32; 2], map)).into_iter().chain(sizes) {
            let texture =
                Texture::random(&device, &ImageInfo::new_2d(format, width, height).with_layers(3), &mut random);
            let image = texture.sampled(&sampler);
            assert!(agree(&device, &pipelines, &image, map), "{format:?} of {width}x{height}, {sampler:?} at {map:?}");
        }
    }
}

#[test]
fn quads_that_share_texels_give_the_bits_of_the_general_path() {
    let (device, mut random) = (eager_device(), Rng::with_seed(8));
    let square: Vec<_> = (0..9).map(|index| [index % 3 - 1, index / 3 - 1]).collect();
    // Some pixels leave before they sample, so their quads cannot share.
    let point = "if (int(gl_FragCoord.x * gl_FragCoord.y) % 29 == 0) { color = vec4(0); return; } vec2 point = at";
    let pipelines = offset_pipelines(&device, "sampler2D", point, &square);
    let [start, across, down] = WHOLE_MAPS[0];
    let mut specks = [0xc081_40e3u32; 32 * 32];
    (0..12).for_each(|_| specks[random.usize(..32 * 32)] ^= 1 << random.u32(..32));
    let specks = Image::with_data(&device, &ImageInfo::new_2d(F::R8G8B8A8_SRGB, 32, 32), &specks).unwrap();
    for info in [Filter::LINEAR, Filter::NEAREST].map(|filter| SamplerInfo::new(filter, Mode::CLAMP_TO_EDGE)) {
        let noise = |format| Texture::random(&device, &ImageInfo::new_2d(format, 32, 32), &mut random).sampled(&info);
        let images = FORMATS.map(noise).into_iter();
        for (index, image) in images.chain([Resource::Sampled(specks.view(), Sampler::new(&info).unwrap())]).enumerate()
        {
            for map in [[start, across, down], [start, down, across], SKEWED] {
                assert!(agree(&device, &pipelines, &image, map), "image {index} with {info:?} at {map:?}");
            }
        }
    }
}

#[test]
fn samples_share_a_patch_only_in_the_first_level() {
    let (device, mut random) = (eager_device(), Rng::with_seed(5));
    // The image is magnified on the left, and minified on the right.
    let pipelines = neighbour_pipelines(&device, "sampler2D", "vec2 point = at * vec2(at.x * 2, 1)");
    let plain = ImageInfo::new_2d(F::R8G8B8A8_UNORM, 32, 32);
    let linear = SamplerInfo::new(Filter::LINEAR, Mode::REPEAT);
    for info in [plain, plain.with_mipmaps()] {
        let texture = Texture::random(&device, &info, &mut random);
        for sampler in [linear, SamplerInfo { min_filter: Filter::NEAREST, ..linear }, SamplerInfo::default()] {
            assert!(agree(&device, &pipelines, &texture.sampled(&sampler), SKEWED), "{info:?} with {sampler:?}");
        }
    }
}

#[test]
fn comparisons_that_share_a_patch_give_the_bits_of_the_general_path() {
    let (device, mut random) = (eager_device(), Rng::with_seed(6));
    let pipelines = neighbour_pipelines(&device, "sampler2DShadow", "vec3 point = vec3(at, at.y)");
    let sampler =
        SamplerInfo { compare: Some(CompareOp::LESS), ..SamplerInfo::new(Filter::LINEAR, Mode::CLAMP_TO_EDGE) };
    for format in [F::D16_UNORM, F::D32_SFLOAT] {
        let texture = Texture::random(&device, &ImageInfo::new_2d(format, 37, 41), &mut random);
        assert!(agree(&device, &pipelines, &texture.sampled(&sampler), SKEWED), "{format:?}");
    }
}

#[test]
fn patches_that_nearly_agree_give_the_bits_of_the_general_path() {
    let (device, mut random) = (eager_device(), Rng::with_seed(7));
    let pipelines = neighbour_pipelines(&device, "sampler2DShadow", "vec3 point = vec3(at, 0.5)");
    for plain in [0.25, 0.5, 0.75] {
        let mut texels = [plain; 64 * 64];
        for (index, speck) in [0.0, 0.5, 1.0, f32::INFINITY, f32::NAN].repeat(2).into_iter().enumerate() {
            // Half have a neighbour whose bits are greater, though its depth is not.
            let place = random.usize(1..64 * 64);
            (texels[place], texels[place - 1]) = (speck, if index % 2 == 0 { plain } else { -2.0 });
        }
        let image = Image::with_data(&device, &ImageInfo::new_2d(F::D32_SFLOAT, 64, 64), &texels).unwrap();
        for op in [CompareOp::LESS, CompareOp::GREATER_OR_EQUAL, CompareOp::EQUAL] {
            let info = SamplerInfo { compare: Some(op), ..SamplerInfo::new(Filter::LINEAR, Mode::CLAMP_TO_BORDER) };
            let image = Resource::Sampled(image.view(), Sampler::new(&info).unwrap());
            assert!(agree(&device, &pipelines, &image, SKEWED), "{op:?} among {plain}");
        }
    }
}

#[test]
fn areas_of_one_srgb_colour_give_the_bits_of_the_general_path() {
    let (device, mut random) = (eager_device(), Rng::with_seed(3));
    let pairs =
        [INDICES.map(|index| pipeline(&device, index)), neighbour_pipelines(&device, "sampler2D", "vec2 point = at")];
    let mut texels = [0xc081_40e3u32; 32 * 32];
    // Specks differ from the rest in one bit.
    (0..6).for_each(|_| texels[random.usize(..32 * 32)] ^= 1 << random.u32(..32));
    let image = Image::with_data(&device, &ImageInfo::new_2d(F::R8G8B8A8_SRGB, 32, 32), &texels).unwrap();
    for mode in [Mode::CLAMP_TO_EDGE, Mode::REPEAT, Mode::CLAMP_TO_BORDER] {
        let image = Resource::Sampled(image.view(), Sampler::new(&SamplerInfo::new(Filter::LINEAR, mode)).unwrap());
        for map in [SKEWED, WHOLE_MAPS[0]] {
            assert!(pairs.iter().all(|pipelines| agree(&device, pipelines, &image, map)), "{mode:?} at {map:?}");
        }
    }
}

#[test]
fn the_level_of_detail_follows_the_longer_side_of_the_pixel() {
    let (device, mut random) = (Device::new().unwrap(), Rng::with_seed(2));
    let texture = Texture::random(&device, &ImageInfo::new_2d(F::R8G8B8A8_UNORM, 32, 32).with_mipmaps(), &mut random);
    let sampler = SamplerInfo::default();
    // A pixel is five texels along x, and one along y.
    let [across, down] = [[3.0 / 32.0, -4.0 / 32.0], [1.0 / 32.0, 0.0]];
    for index in INDICES {
        let pixels = draw(&device, &pipeline(&device, index), texture.sampled(&sampler), [[0.0; 2], across, down]);
        for (pixel, actual) in (0..).zip(pixels) {
            let [x, y] = [pixel % SIZE, pixel / SIZE].map(|position| position as f32 + 0.5);
            let point = [0, 1].map(|axis| across[axis] * x + down[axis] * y);
            assert_close(actual, texture.sample(&sampler, &point, 0, [0; 3], 5f32.log2()), 0.005, (index, x, y));
        }
    }
}
