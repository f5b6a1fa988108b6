//! Creating pipelines, and the state that they and commands set.

use ash::vk;
use quadrille_shaders::Stage;

use crate::support::{AREA, Gpu, PIXELS, paint};

#[test]
fn malformed_spirv_is_an_error() {
    let gpu = Gpu::new();
    let info = vk::ShaderModuleCreateInfo::default().code(&[0x0723_0203, 0x0001_0000, 0, 8, 0, 0x0009_0011]);
    assert_eq!(unsafe { gpu.create_shader_module(&info, None) }, Err(vk::Result::ERROR_UNKNOWN));
}

#[test]
fn one_pipeline_that_fails_leaves_the_others_made() {
    let gpu = Gpu::new();
    let stage = gpu.stage(Stage::Compute, "void main() {}");
    let good = vk::ComputePipelineCreateInfo::default().layout(gpu.layouts(&[]).1).stage(stage);
    let uncached = good.flags(vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED);
    let hasty = good.flags(uncached.flags | vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE);
    for (failing, code, made) in [
        (good.stage(stage.name(c"absent")), vk::Result::ERROR_UNKNOWN, [true, false, true]),
        (uncached, vk::Result::PIPELINE_COMPILE_REQUIRED, [true, false, true]),
        (hasty, vk::Result::PIPELINE_COMPILE_REQUIRED, [true, false, false]),
    ] {
        let outcome = unsafe { gpu.create_compute_pipelines(vk::PipelineCache::null(), &[good, failing, good], None) };
        let (pipelines, result) = outcome.unwrap_err();
        assert_eq!(result, code);
        assert_eq!(Vec::from_iter(pipelines.iter().map(|&pipeline| pipeline != vk::Pipeline::null())), made);
    }
}

#[test]
fn binding_a_pipeline_sets_its_static_state_and_keeps_the_dynamic() {
    let gpu = Gpu::new();
    let image = gpu.image(1);
    let red = gpu.covering(&paint("vec4(1, 0, 0, 1)"), None, &[]);
    let green = gpu.covering(&paint("vec4(0, 1, 0, 1)"), None, &[vk::DynamicState::SCISSOR]);
    let first_row = AREA.extent(AREA.extent.height(1));
    gpu.run(|list| {
        gpu.rendering(list, &image, Default::default(), || {
            unsafe { gpu.cmd_set_scissor(list, 0, &[first_row]) };
            gpu.cover(list, red);
            unsafe { gpu.cmd_set_scissor(list, 0, &[first_row]) };
            gpu.cover(list, green);
        });
    });
    let expected = Vec::from_iter((0..PIXELS).map(|pixel| if pixel < 4 { [0, 255, 0, 255] } else { [255, 0, 0, 255] }));
    assert_eq!(gpu.pixels(&image), expected);
}
