//! Shader throughput, fill rate, triangle rate and compile time through the library, on each back end that the CPU runs.
//!
//! A row is named `group/case/back end/threads`; `cargo bench --bench library -- mandelbrot` picks some.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use quadrille::{
    Attachment, Backend, BindGroup, BindPoint, Blend, Buffer, CommandList, ComputePipeline, Depth, Device, Draw,
    GraphicsPipeline, GraphicsState, Image, ImageInfo, Options, Rendering, Resource, Result, Sampler, SamplerInfo,
    Shader, ShaderStage, VertexInput, vk,
};

const SIDE: u32 = 1024;
const PIXELS: u64 = SIDE as u64 * SIDE as u64;
const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;
/// How many times a fill case covers the target.
const LAYERS: u32 = 8;

/// Records some work for a device.
type Recipe = fn(&Device) -> Result<CommandList>;

/// Each case's group and name, how many invocations, pixels or triangles it has, and its work.
const CASES: &[(&str, &str, u64, Recipe)] = &[
    ("shader", "mandelbrot", PIXELS, mandelbrot),
    ("shader", "ray march", PIXELS, |device| cover(device, "bench/march.frag", None, 1)),
    ("fill", "blended", PIXELS * LAYERS as u64, |device| cover(device, "bench/flat.frag", Some(Blend::ALPHA), LAYERS)),
    ("fill", "opaque", PIXELS, |device| cover(device, "bench/flat.frag", None, 1)),
    ("fill", "trilinear", PIXELS, |device| cover(device, "bench/textured.frag", None, 1)),
    ("triangles", "of 2 pixels", 2 * 512 * 512, |device| grid(device, 512)),
    ("triangles", "of 32 pixels", 2 * 128 * 128, |device| grid(device, 128)),
];

fn main() -> Result<()> {
    let second = Duration::from_secs(1);
    let criterion = Criterion::default().sample_size(10).warm_up_time(second / 4).measurement_time(second);
    let mut criterion = criterion.configure_from_args();
    let backends = Vec::from_iter(Backend::ALL.into_iter().filter(|backend| backend.is_available()));
    let mut thread_counts = vec![1, 2, Options::default().threads.get().max(2)];
    thread_counts.dedup();

    for &(group, case, elements, recipe) in CASES {
        let mut group = criterion.benchmark_group(format!("{group}/{case}"));
        group.throughput(Throughput::Elements(elements)).sampling_mode(SamplingMode::Flat);
        for &backend in &backends {
            for &threads in &thread_counts {
                let device = Device::with_options(Options::default().with_backend(backend).with_threads(threads))?;
                let list = recipe(&device)?;
                let id = BenchmarkId::new(backend.name(), threads);
                group.bench_function(id, |bencher| bencher.iter(|| device.run(&list).expect("the list is valid")));
            }
        }
    }

    let programs =
        [("flat", "bench/cover.vert", "bench/flat.frag"), ("lit", "scene/surface.vert", "scene/surface.frag")];
    for (case, vertex, fragment) in programs {
        let mut group = criterion.benchmark_group(format!("compile/{case}"));
        let (vertex, fragment) = (stage(vertex)?, stage(fragment)?);
        for &backend in &backends {
            // A new device has nothing cached.
            let device = || Device::with_options(Options::default().with_backend(backend).with_threads(1));
            let compile = || first_draw(&device()?, &vertex, &fragment);
            group.bench_function(backend.name(), |bencher| bencher.iter(|| compile().expect("the shaders are valid")));
        }
    }
    criterion.final_summary();
    Ok(())
}

fn stage(name: &str) -> Result<ShaderStage> {
    Ok(Shader::new(&quadrille_shaders::compile_built_in(name).expect("built-in shaders compile"))?.main())
}

fn mandelbrot(device: &Device) -> Result<CommandList> {
    let pipeline = ComputePipeline::new(device, &stage("bench/mandelbrot.comp")?)?;
    let counts = Resource::Buffer(Buffer::new(device, PIXELS * size_of::<u32>() as u64)?);
    let [width, height, _] = pipeline.workgroup_size();
    let mut list = CommandList::new();
    list.set_compute_pipeline(&pipeline);
    list.set_bind_group(BindPoint::Compute, 0, &BindGroup::new([counts])?, &[]);
    list.dispatch([SIDE / width, SIDE / height, 1]);
    Ok(list)
}

/// A list that has bound the shaders and a texture, and cleared a square target.
fn begin(device: &Device, side: u32, vertex: &ShaderStage, fragment: &ShaderStage, depth: bool) -> Result<CommandList> {
    let image = |format| Image::new(device, &ImageInfo::new_2d(format, side, side));
    let mut rendering = Rendering::color(Attachment::clear(image(RGBA8)?.view(), [0.0; 4]));
    if depth {
        rendering = rendering.with_depth(Attachment::clear(image(vk::Format::D32_SFLOAT)?.view(), 1.0));
    }
    let noise = Vec::from_iter((0..side * side).map(|index| index.wrapping_mul(0x9e37_79b1)));
    let texture = Image::with_data(device, &ImageInfo::new_2d(RGBA8, side, side).with_mipmaps(), &noise)?;
    let group = BindGroup::new([Resource::Sampled(texture.view(), Sampler::new(&SamplerInfo::default())?)])?;

    let mut list = CommandList::new();
    list.begin_rendering(rendering);
    list.set_graphics_pipeline(&GraphicsPipeline::new(device, vertex, Some(fragment))?);
    list.set_bind_group(BindPoint::Graphics, 0, &group, &[]);
    Ok(list)
}

/// Covers the target `layers` times.
fn cover(device: &Device, fragment: &str, blend: Option<Blend>, layers: u32) -> Result<CommandList> {
    let mut list = begin(device, SIDE, &stage("bench/cover.vert")?, &stage(fragment)?, false)?;
    let mut state = GraphicsState::default();
    state.color.attachments[0].blend = blend;
    list.set_state(&state);
    list.draw(Draw { instances: layers, ..Draw::vertices(3) });
    list.end_rendering();
    Ok(list)
}

/// Tiles the target with `cells` by `cells` pairs of indexed, depth-tested triangles.
fn grid(device: &Device, cells: u32) -> Result<CommandList> {
    let corners = cells + 1;
    let point = |index| [index % corners, index / corners].map(|steps| steps as f32 / cells as f32);
    let points = Vec::from_iter((0..corners * corners).map(point));
    let quad = |cell: u32| [0, corners, 1, 1, corners, corners + 1].map(|corner| cell + cell / cells + corner);
    let indices = Vec::from_iter((0..cells * cells).flat_map(quad));

    let mut list = begin(device, SIDE, &stage("bench/grid.vert")?, &stage("bench/flat.frag")?, true)?;
    let vertex_input = VertexInput::interleaved(&[vk::Format::R32G32_SFLOAT]);
    list.set_state(&GraphicsState { vertex_input, depth: Depth::LESS, ..GraphicsState::default() });
    list.set_vertex_buffer(0, Buffer::with_data(device, &points)?);
    list.set_index_buffer(Buffer::with_data(device, &indices)?, vk::IndexType::UINT32);
    list.draw(Draw::indices(indices.len() as u32));
    list.end_rendering();
    Ok(list)
}

/// Goes from SPIR-V to the first pixel.
fn first_draw(device: &Device, vertex: &ShaderStage, fragment: &ShaderStage) -> Result<()> {
    let mut list = begin(device, 1, vertex, fragment, false)?;
    list.draw(Draw::vertices(3));
    list.end_rendering();
    device.run(&list)
}
