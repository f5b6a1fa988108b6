//! Shaders that never end.

use std::time::Duration;

use quadrille::*;
use quadrille_shaders::{Stage, compile_glsl};

/// `spin` counts to the push constant in steps of two, so it ends only for an even one.
const SPIN: &str = "#version 460
    layout(push_constant) uniform Constants { uint end; };
    layout(binding = 0) buffer Result { uint result; };
    void spin() { uint hash = 1; for (uint i = 0; i != end; i += 2) hash = hash * 3 + i; result = hash | 1; }";

/// Runs `spin` in one stage, and gives its result.
fn spin(device: &Device, spinning: Stage, end: u32) -> Result<u32> {
    let stage = |stage, rest: &str| {
        let source = format!("{SPIN} void main() {{ if ({}) spin(); {rest} }}", stage == spinning);
        Shader::new(&compile_glsl(&source, stage, "spin").unwrap()).unwrap().main()
    };
    let vertex =
        stage(Stage::Vertex, "gl_Position = vec4(gl_VertexIndex * 4 % 8 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);");
    let result = Buffer::new(device, 4)?;
    let group = BindGroup::new([Resource::Buffer(result.clone())])?;
    let target = Image::new(device, &ImageInfo::new_2d(vk::Format::R8_UNORM, 2, 2))?;
    let mut list = CommandList::new();
    list.push_constants(0, &[end]);
    list.set_bind_group(BindPoint::Graphics, 0, &group, &[]);
    list.set_bind_group(BindPoint::Compute, 0, &group, &[]);
    list.set_graphics_pipeline(&GraphicsPipeline::new(device, &vertex, Some(&stage(Stage::Fragment, "")))?);
    list.set_compute_pipeline(&ComputePipeline::new(device, &stage(Stage::Compute, ""))?);
    list.begin_rendering(Rendering::color(Attachment::load(target.view())));
    list.draw(Draw::vertices(3));
    list.end_rendering();
    list.dispatch([1; 3]);
    device.run(&list)?;
    Ok(result.read()[0])
}

#[test]
fn an_endless_shader_of_any_stage_loses_its_device_for_good_and_is_named() {
    for (stage, name) in [(Stage::Vertex, "vertex"), (Stage::Fragment, "fragment"), (Stage::Compute, "compute")] {
        let mut options = Options::from_environment().unwrap();
        options.timeout = Some(Duration::from_millis(50));
        let device = Device::with_options(options).unwrap();
        let error = spin(&device, stage, 1).unwrap_err();
        assert!(matches!(&error, Error::DeviceLost(why) if why.contains(name)), "{error}");
        assert!(matches!(device.run(&CommandList::new()), Err(Error::DeviceLost(_))));
    }
}

#[test]
fn a_long_loop_runs_to_its_end() {
    const END: u32 = 40_000_000;
    let expected = (0..END).step_by(2).fold(1u32, |hash, i| hash.wrapping_mul(3).wrapping_add(i)) | 1;
    let device = Device::new().unwrap();
    for stage in [Stage::Vertex, Stage::Fragment, Stage::Compute] {
        assert_eq!(spin(&device, stage, END).unwrap(), expected, "{stage:?}");
    }
}
