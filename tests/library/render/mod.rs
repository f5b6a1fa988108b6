//! Rendering, against plain references and against itself on every back end.

mod coverage;
mod fragments;
mod interpolation;
mod passes;
mod same_bits;

use bytemuck::{Pod, Zeroable};
use quadrille::{
    Attachment, Blend, Buffer, CommandList, Device, Draw, GraphicsPipeline, GraphicsState, Image, ImageInfo, Rendering,
    Shader, VertexInput, vk,
};
use quadrille_shaders::{Stage, compile_glsl};

/// Several tiles each way, with partial ones at the edges. Both are powers of two times a small odd number, so that
/// positions on the sub-pixel grid survive the trip through clip space.
const SIZE: [u32; 2] = [320, 80];
const FLOATS: vk::Format = vk::Format::R32G32B32A32_SFLOAT;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Vertex {
    position: [f32; 4],
    color: [f32; 4],
}

impl Vertex {
    /// A white vertex at a point of the framebuffer.
    fn at([x, y]: [f32; 2], depth: f32) -> Self {
        let device = |value: f32, size: u32| (2.0 * f64::from(value) / f64::from(size) - 1.0) as f32;
        Self { position: [device(x, SIZE[0]), device(y, SIZE[1]), depth, 1.0], color: [1.0; 4] }
    }

    fn colored(self, color: [f32; 4]) -> Self {
        Self { color, ..self }
    }

    /// The same point of the framebuffer, with another w.
    fn scaled(self, w: f32) -> Self {
        Self { position: self.position.map(|value| value * w), ..self }
    }
}

/// One triangle over the whole framebuffer.
fn cover(depth: f32, color: [f32; 4]) -> [Vertex; 3] {
    [[0.0, 0.0], [1000.0, 0.0], [0.0, 1000.0]].map(|point| Vertex::at(point, depth).colored(color))
}

/// A pipeline that passes a [`Vertex`] on as `color`, with a `qualifier`, and then runs a line of each shader.
fn pipeline(device: &Device, qualifier: &str, vertex: &str, fragment: &str) -> GraphicsPipeline {
    let header = "#version 460
        #extension GL_EXT_multiview : enable
        #extension GL_ARB_shader_viewport_layer_array : enable";
    let vertex = format!(
        "{header}
        layout(location = 0) in vec4 position;
        layout(location = 1) in vec4 given;
        layout(location = 0) {qualifier} out vec4 color;
        void main() {{ gl_Position = position; color = given; {vertex}; }}"
    );
    let fragment = format!(
        "{header}
        layout(location = 0) {qualifier} in vec4 color;
        layout(location = 0) out vec4 result;
        void main() {{ result = color; {fragment}; }}"
    );
    let [vertex, fragment] = [(vertex, Stage::Vertex), (fragment, Stage::Fragment)]
        .map(|(source, stage)| Shader::new(&compile_glsl(&source, stage, "test").unwrap()).unwrap().main());
    GraphicsPipeline::new(device, &vertex, Some(&fragment)).unwrap()
}

/// The default state, reading [`Vertex`]es.
fn plain_state() -> GraphicsState {
    GraphicsState { vertex_input: VertexInput::interleaved(&[FLOATS; 2]), ..GraphicsState::default() }
}

/// State that adds colours up, and so counts hits.
fn adding_state() -> GraphicsState {
    let mut state = plain_state();
    state.color.attachments[0].blend = Some(Blend::ADDITIVE);
    state
}

fn image(device: &Device, format: vk::Format, samples: u32) -> Image {
    Image::new(device, &ImageInfo::new_2d(format, SIZE[0], SIZE[1]).with_samples(samples)).unwrap()
}

fn draw(device: &Device, list: &mut CommandList, state: &GraphicsState, vertices: &[Vertex]) {
    list.set_state(state);
    list.set_vertex_buffer(0, Buffer::with_data(device, vertices).unwrap());
    list.draw(Draw::vertices(vertices.len() as u32));
}

/// Runs what `record` records within one rendering.
fn run(device: &Device, rendering: Rendering, pipeline: &GraphicsPipeline, record: impl FnOnce(&mut CommandList)) {
    let mut list = CommandList::new();
    list.begin_rendering(rendering);
    list.set_graphics_pipeline(pipeline);
    record(&mut list);
    list.end_rendering();
    device.run(&list).unwrap();
}

/// An attachment that starts as zeros and leaves its result in `output`, through a resolve if it has several samples.
fn color_attachment(device: &Device, output: &Image, samples: u32) -> Attachment {
    if samples == 1 {
        return Attachment::clear(output.view(), [0.0; 4]);
    }
    let resolve = Some(quadrille::Resolve { view: output.view(), mode: vk::ResolveModeFlags::AVERAGE });
    let view = image(device, output.info().format, samples).view();
    Attachment { resolve, store: false, ..Attachment::clear(view, [0.0; 4]) }
}

/// The pixels that one draw leaves in a float image.
fn render(
    device: &Device,
    pipeline: &GraphicsPipeline,
    state: &GraphicsState,
    samples: u32,
    vertices: &[Vertex],
) -> Vec<[f32; 4]> {
    let output = image(device, FLOATS, 1);
    let rendering = Rendering::color(color_attachment(device, &output, samples));
    run(device, rendering, pipeline, |list| draw(device, list, state, vertices));
    output.read(device).unwrap()
}

/// The column and row of each pixel, in the order of an image's texels.
fn pixels() -> impl Iterator<Item = [i32; 2]> {
    (0..SIZE[1] as i32).flat_map(|y| (0..SIZE[0] as i32).map(move |x| [x, y]))
}

/// Checks one value for each pixel, and names the first that is wrong.
#[track_caller]
fn assert_pixels<T: PartialEq + std::fmt::Debug>(found: impl IntoIterator<Item = T>, expected: impl Fn([i32; 2]) -> T) {
    let mut found = found.into_iter();
    for pixel in pixels() {
        assert_eq!(found.next(), Some(expected(pixel)), "at {pixel:?}");
    }
}
