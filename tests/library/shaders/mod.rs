//! The shader language, from source to results: each shader runs on every back end, and is checked against plain Rust.

mod assembler;
mod dot_product;
mod errors;
mod flow;
mod fuzzing;
mod maths;
mod memory;
mod messages;
mod numbers;
mod relaxed;
mod stages;
mod subgroups;

use std::sync::LazyLock;

use bytemuck::Pod;
use quadrille::{
    Backend, BindGroup, BindPoint, Buffer, CommandList, ComputePipeline, Device, Options, Resource, Shader, ShaderStage,
};
use quadrille_shaders::{Stage, compile_glsl};

/// The invocations in a workgroup of the shaders that [`Asm`](assembler::Asm) and [`function`] make.
const WORKGROUP: usize = 32;

const EXTENSIONS: &[&str] = &[
    "EXT_buffer_reference2",
    "EXT_debug_printf",
    "EXT_demote_to_helper_invocation",
    "EXT_integer_dot_product",
    "EXT_nonuniform_qualifier",
    "EXT_null_initializer",
    "EXT_scalar_block_layout",
    "EXT_shader_atomic_float",
    "EXT_shader_atomic_int64",
    "EXT_shader_explicit_arithmetic_types",
    "EXT_shader_subgroup_extended_types_float16",
    "EXT_shader_subgroup_extended_types_int64",
    "EXT_shader_subgroup_extended_types_int8",
    "EXT_terminate_invocation",
    "KHR_memory_scope_semantics",
    "KHR_shader_subgroup_arithmetic",
    "KHR_shader_subgroup_ballot",
    "KHR_shader_subgroup_clustered",
    "KHR_shader_subgroup_quad",
    "KHR_shader_subgroup_shuffle",
    "KHR_shader_subgroup_shuffle_relative",
    "KHR_shader_subgroup_vote",
];

fn devices_with(options: Options) -> Vec<Device> {
    let available = Backend::ALL.into_iter().filter(|backend| backend.is_available());
    available.map(|backend| Device::with_options(options.clone().with_backend(backend)).unwrap()).collect()
}

static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| devices_with(Options::default().with_threads(2)));

fn glsl_words(stage: Stage, source: &str) -> Vec<u32> {
    let extensions: String = EXTENSIONS.iter().map(|name| format!("#extension GL_{name} : enable\n")).collect();
    let source = format!("#version 460\n{extensions}#line 1\n{source}");
    compile_glsl(&source, stage, "test.glsl").unwrap_or_else(|error| panic!("{error}\n{source}"))
}

fn glsl(source: &str) -> ShaderStage {
    Shader::new(&glsl_words(Stage::Compute, source)).unwrap().main()
}

/// The source of a shader that stores `f(src[i])` in `dst[i]`, where `definitions` define `f`.
fn function_source(input: &str, output: &str, definitions: &str) -> String {
    format!(
        "layout(local_size_x = {WORKGROUP}) in;
        {definitions}
        layout(binding = 0, scalar) buffer Input {{ {input} src[]; }};
        layout(binding = 1, scalar) buffer Output {{ {output} dst[]; }};
        void main() {{ dst[gl_GlobalInvocationID.x] = f(src[gl_GlobalInvocationID.x]); }}"
    )
}

fn function(input: &str, output: &str, definitions: &str) -> ShaderStage {
    glsl(&function_source(input, output, definitions))
}

/// A shader that stores an expression of `x` for each input `x`.
fn expression(input: &str, output: &str, expression: &str) -> ShaderStage {
    function(input, output, &format!("{output} f({input} x) {{ return {expression}; }}"))
}

fn dispatch(device: &Device, stage: &ShaderStage, group: &BindGroup, workgroups: usize) {
    let mut list = CommandList::new();
    list.set_compute_pipeline(&ComputePipeline::new(device, stage).unwrap());
    list.set_bind_group(BindPoint::Compute, 0, group, &[]);
    list.dispatch([workgroups as u32, 1, 1]);
    device.run(&list).unwrap();
}

/// Runs a shader with `inputs` at binding 0 and `count` results at binding 1. Every device must give the same bits.
fn run_on<I: Pod, O: Pod>(
    devices: &[Device],
    stage: &ShaderStage,
    inputs: &[I],
    count: usize,
    groups: usize,
) -> Vec<O> {
    let outputs = devices.iter().map(|device| {
        let output = Buffer::new(device, (count * size_of::<O>()) as u64).unwrap();
        let buffers = [Buffer::with_data(device, inputs).unwrap(), output.clone()];
        dispatch(device, stage, &BindGroup::new(buffers.map(Resource::Buffer)).unwrap(), groups);
        output
    });
    let outputs: Vec<Buffer> = outputs.collect();
    // A NaN's sign and payload may differ.
    let words = |buffer: &Buffer| buffer.read::<f32>().into_iter().map(|x| (!x.is_nan()).then_some(x.to_bits()));
    for (device, output) in devices.iter().zip(&outputs) {
        assert!(words(output).eq(words(&outputs[0])), "{} gives other bits", device.options().backend);
    }
    outputs[0].read()
}

/// Runs an invocation for each input.
fn map<I: Pod, O: Pod>(stage: &ShaderStage, inputs: &[I]) -> Vec<O> {
    run_on(&DEVICES, stage, inputs, inputs.len(), inputs.len().div_ceil(WORKGROUP))
}

/// Checks that a shader maps each input as `reference` does.
#[track_caller]
fn check<I, O>(what: &str, stage: &ShaderStage, inputs: &[I], reference: impl Fn(I) -> O)
where
    I: Pod + std::fmt::Debug,
    O: Pod + PartialEq + std::fmt::Debug,
{
    for (&input, found) in inputs.iter().zip(map::<I, O>(stage, inputs)) {
        assert_eq!(found, reference(input), "{what} of {input:?}");
    }
}

/// Seeded numbers of every magnitude and both signs, after those at the edges of each width.
fn awkward_bits(count: usize) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    let edges = [0, 7, 8, 15, 16, 24, 31, 32, 53, 63].map(|bit| 1u64 << bit);
    let edges = edges.into_iter().flat_map(|power| [power - 1, power, power + 1, power.wrapping_neg()]);
    edges.chain(std::iter::repeat_with(|| (random.i64(..) >> random.u32(..64)) as u64)).take(count).collect()
}

/// Every pair of some [`awkward_bits`].
fn awkward_pairs() -> Vec<[u64; 2]> {
    let numbers = awkward_bits(64);
    numbers.iter().flat_map(|&a| numbers.iter().map(move |&b| [a, b])).collect()
}
