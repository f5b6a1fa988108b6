//! What only fragment shaders do: take the level of detail from their neighbours, and share texels with them.

use fastrand::Rng;
use quadrille::vk::{Filter, Format as F, SamplerAddressMode as Mode};
use quadrille::{
    Attachment, BindGroup, BindPoint, CommandList, Device, Draw, GraphicsPipeline, Image, ImageInfo, Rendering,
    Resource, SamplerInfo, Shader,
};
use quadrille_shaders::{Stage, compile_glsl};

use super::assert_close;
use super::reference::{FORMATS, Texture};

const SIZE: u32 = 64;

/// Samples `images[index]` at `origin + across * x + down * y`.
fn pipeline(device: &Device, index: &str) -> GraphicsPipeline {
    let vertex = "#version 460
        void main() { gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1); }";
    let fragment = format!(
        "#version 460
        layout(binding = 0) uniform sampler2D images[2];
        layout(push_constant) uniform Map {{ vec2 origin, across, down; }};
        layout(location = 0) out vec4 color;
        void main() {{ color = texture(images[{index}], origin + across * gl_FragCoord.x + down * gl_FragCoord.y); }}"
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

#[test]
fn shared_texels_give_the_bits_of_the_general_path() {
    let (device, mut random) = (Device::new().unwrap(), Rng::with_seed(1));
    let pipelines = ["0", "int(gl_FragCoord.z)"].map(|index| pipeline(&device, index));
    let modes = [Mode::CLAMP_TO_EDGE, Mode::REPEAT, Mode::CLAMP_TO_BORDER];
    for (format, mode) in FORMATS.into_iter().flat_map(|format| modes.map(|mode| (format, mode))) {
        for size in [[1, 1], [9, 3], [40, 4], [37, 41]] {
            let texture = Texture::random(&device, &ImageInfo::new_2d(format, size[0], size[1]), &mut random);
            // Some blocks of pixels fit a window and some do not, and the picture crosses every edge.
            let [across, down] = [[1.7, 0.3], [0.6, 1.9]]
                .map(|most| [0, 1].map(|axis| most[axis] * (2.0 * random.f32() - 1.0) / size[axis] as f32));
            let map = [[0, 1].map(|axis| 0.5 - (across[axis] + down[axis]) * (SIZE / 2) as f32), across, down];
            let image = texture.sampled(&SamplerInfo::new(Filter::LINEAR, mode));
            let [inline, general] = pipelines.each_ref().map(|pipeline| draw(&device, pipeline, image.clone(), map));
            assert!(inline == general, "{format:?} of {size:?} with {mode:?}");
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
    for index in ["0", "int(gl_FragCoord.z)"] {
        let pixels = draw(&device, &pipeline(&device, index), texture.sampled(&sampler), [[0.0; 2], across, down]);
        for (pixel, actual) in (0..).zip(pixels) {
            let [x, y] = [pixel % SIZE, pixel / SIZE].map(|position| position as f32 + 0.5);
            let point = [0, 1].map(|axis| across[axis] * x + down[axis] * y);
            assert_close(actual, texture.sample(&sampler, &point, 0, [0; 3], 5f32.log2()), 0.005, (index, x, y));
        }
    }
}
