//! Images: what shaders read and write, and what transfers do, against plain references.

mod compressed;
mod direct;
mod fragments;
mod reference;
mod sampling;
mod transfers;

use quadrille::{BindGroup, BindPoint, Buffer, CommandList, ComputePipeline, Device, Resource, Shader};
use quadrille_shaders::{Stage, compile_glsl};

/// Two vectors that a probe's expression knows as `p` and `q`.
type Point = [[f32; 4]; 2];

/// A GLSL expression on an image `t`, to be evaluated at many points.
struct Probe<'a> {
    device: &'a Device,
    /// With `t` named by a constant index, which inlines its operations, and by a variable one, which does not.
    pipelines: [ComputePipeline; 2],
}

impl<'a> Probe<'a> {
    fn new(device: &'a Device, image_type: &str, expression: &str) -> Self {
        let pipelines = ["0", "gl_WorkGroupID.y"].map(|index| {
            let source = format!(
                "#version 460
                #extension GL_EXT_shader_image_load_formatted : require
                layout(local_size_x = 16) in;
                layout(binding = 0) {image_type} images[2];
                layout(binding = 1) buffer Points {{ vec4 points[][2]; }};
                layout(binding = 2) buffer Results {{ vec4 results[]; }};
                #define t images[{index}]
                void main() {{
                    uint i = gl_GlobalInvocationID.x;
                    if (i >= results.length()) return;
                    vec4 p = points[i][0], q = points[i][1];
                    results[i] = vec4(({expression}));
                }}"
            );
            let shader = Shader::new(&compile_glsl(&source, Stage::Compute, "probe").unwrap()).unwrap();
            ComputePipeline::new(device, &shader.main()).unwrap()
        });
        Self { device, pipelines }
    }

    /// The value at each point, on which both paths must agree to the bit.
    fn run(&self, image: Resource, points: &[Point]) -> Vec<[f32; 4]> {
        let [inline, general] = self.pipelines.each_ref().map(|pipeline| {
            let results = Buffer::new(self.device, 16 * points.len() as u64).unwrap();
            let buffers = [Buffer::with_data(self.device, points).unwrap(), results.clone()].map(Resource::Buffer);
            let mut list = CommandList::new();
            list.set_compute_pipeline(pipeline);
            let group = BindGroup::new([image.clone()].into_iter().chain(buffers)).unwrap();
            list.set_bind_group(BindPoint::Compute, 0, &group, &[]);
            list.dispatch([points.len().div_ceil(16) as u32, 1, 1]);
            self.device.run(&list).unwrap();
            results.read::<[u32; 4]>()
        });
        assert_eq!(inline, general, "the inline and general paths differ");
        bytemuck::pod_collect_to_vec(&inline)
    }
}

#[track_caller]
fn assert_close(actual: [f32; 4], expected: [f32; 4], tolerance: f32, context: impl std::fmt::Debug) {
    let close = actual.iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() <= tolerance);
    assert!(close, "{actual:?} is not {expected:?}: {context:?}");
}
