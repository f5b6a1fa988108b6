//! Draws a triangle, and saves it as `triangle.png`.

use quadrille::{Attachment, CommandList, Device, Draw, GraphicsPipeline, Image, ImageInfo, Rendering, Shader, vk};

const SHADERS: &str = "
struct Corner { @builtin(position) position: vec4f, @location(0) color: vec3f }

@vertex fn place(@builtin(vertex_index) index: u32) -> Corner {
    let positions = array(vec2f(0, 0.8), vec2f(-0.8, -0.8), vec2f(0.8, -0.8));
    return Corner(vec4f(positions[index], 0, 1), vec3f(vec3u(index) == vec3u(0, 1, 2)));
}

@fragment fn paint(corner: Corner) -> @location(0) vec4f { return vec4f(corner.color, 1); }";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::new()?;
    let shader = Shader::new(&quadrille_shaders::compile_wgsl(SHADERS, "triangle")?)?;
    let pipeline = GraphicsPipeline::new(&device, &shader.entry_point("place"), Some(&shader.entry_point("paint")))?;
    let target = Image::new(&device, &ImageInfo::new_2d(vk::Format::R8G8B8A8_SRGB, 512, 512))?;

    let mut list = CommandList::new();
    list.begin_rendering(Rendering::color(Attachment::clear(target.view(), [0.0, 0.0, 0.0, 1.0])));
    list.set_graphics_pipeline(&pipeline);
    list.draw(Draw::vertices(3));
    list.end_rendering();
    device.run(&list)?;

    Ok(image::save_buffer("triangle.png", &target.read(&device)?, 512, 512, image::ColorType::Rgba8)?)
}
