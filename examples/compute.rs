//! Finds the number below a million whose Collatz sequence is longest, with a compute shader.

use quadrille::{BindGroup, BindPoint, Buffer, CommandList, ComputePipeline, Device, Resource, Shader};
use quadrille_shaders::{Stage, compile_glsl};

const NUMBERS: u32 = 1_000_000;

const SHADER: &str = "#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Lengths { uint lengths[]; };

void main() {
    uint steps = 0;
    for (uint64_t n = gl_GlobalInvocationID.x; n > 1; steps++) n = (n & 1) == 0 ? n >> 1 : 3 * n + 1;
    lengths[gl_GlobalInvocationID.x] = steps;
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::new()?;
    let shader = Shader::new(&compile_glsl(SHADER, Stage::Compute, "collatz")?)?;
    let pipeline = ComputePipeline::new(&device, &shader.main())?;
    let lengths = Buffer::with_data(&device, &vec![0u32; NUMBERS as usize])?;

    let mut list = CommandList::new();
    list.set_compute_pipeline(&pipeline);
    list.set_bind_group(BindPoint::Compute, 0, &BindGroup::new([Resource::Buffer(lengths.clone())])?, &[]);
    // A store past a buffer's end is dropped, so a last workgroup that hangs over needs no test in the shader.
    list.dispatch([NUMBERS.div_ceil(pipeline.workgroup_size()[0]), 1, 1]);
    device.run(&list)?;

    let (steps, number) = lengths.read::<u32>().into_iter().zip(0..).max().ok_or("there are no numbers")?;
    println!("{number} takes {steps} steps to reach 1");
    Ok(())
}
