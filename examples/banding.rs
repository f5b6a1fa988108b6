//! Shows a `mediump` bug that desktop GPUs hide. It draws one gradient in 32 bits and in 16, as a phone may, and saves
//! `banding-f32.png` and `banding-f16.png`.

use std::collections::HashSet;

use quadrille::{
    Attachment, CommandList, Device, Draw, GraphicsPipeline, Image, ImageInfo, Options, Rendering, Shader, vk,
};
use quadrille_shaders::{Stage, compile_glsl};

const WIDTH: u32 = 512;
const HEIGHT: u32 = 128;

const VERTEX: &str = "#version 450
void main() { gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1); }";

/// A gradient that scrolls with time. After a minute, f16 has only 32 steps left for the fraction.
const FRAGMENT: &str = "#version 310 es
precision mediump float;
layout(location = 0) out vec4 color;
void main() {
    float seconds = 60.0, across = gl_FragCoord.x / 512.0;
    color = vec4(vec3(1.0, 0.6, 0.3) * fract(seconds + across), 1.0);
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let vertex = Shader::new(&compile_glsl(VERTEX, Stage::Vertex, "banding.vert")?)?;
    let fragment = Shader::new(&compile_glsl(FRAGMENT, Stage::Fragment, "banding.frag")?)?;
    for (path, relaxed_to_half) in [("banding-f32.png", false), ("banding-f16.png", true)] {
        let mut options = Options::from_environment()?;
        options.relaxed_to_half = relaxed_to_half;
        let device = Device::with_options(options)?;
        let target = Image::new(&device, &ImageInfo::new_2d(vk::Format::R8G8B8A8_UNORM, WIDTH, HEIGHT))?;

        let mut list = CommandList::new();
        list.begin_rendering(Rendering::color(Attachment::clear(target.view(), [0.0; 4])));
        list.set_graphics_pipeline(&GraphicsPipeline::new(&device, &vertex.main(), Some(&fragment.main()))?);
        list.draw(Draw::vertices(3));
        list.end_rendering();
        device.run(&list)?;

        let pixels: Vec<[u8; 4]> = target.read(&device)?;
        image::save_buffer(path, pixels.as_flattened(), WIDTH, HEIGHT, image::ColorType::Rgba8)?;
        println!("{path} has {} colours", HashSet::<_>::from_iter(pixels).len());
    }
    Ok(())
}
