//! Seed modules, a way to damage them, and a way to run what is left. The fuzz target in `fuzz/` shares this file.

use std::ops::Range;
use std::time::Duration;

use quadrille::{
    Attachment, BindGroup, BindPoint, Buffer, CommandList, ComputePipeline, Device, Draw, GraphicsPipeline, Image,
    ImageInfo, Options, Rendering, Resource, Sampler, SamplerInfo, Shader, ShaderStage, Stage, vk,
};
use quadrille_shaders::{Stage as Source, compile_glsl, compile_wgsl};

const HEADER_WORDS: usize = 5;
const ID_BOUND: usize = 3;
/// The core instructions have opcodes below this.
const OPCODES: u32 = 370;
/// Many mutants never end.
const TIMEOUT: Duration = Duration::from_millis(20);

const COVER: &str = "#version 450
    void main() { gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1); }";

/// Modules that between them use most families of instructions.
pub fn seeds() -> Vec<Vec<u32>> {
    let modules = [
        compile_glsl(include_str!("kernel.comp"), Source::Compute, "kernel.comp"),
        compile_glsl(include_str!("texturing.frag"), Source::Fragment, "texturing.frag"),
        compile_wgsl(include_str!("placing.wgsl"), "placing.wgsl"),
        compile_glsl(include_str!("../../../../shaders/bench/mandelbrot.comp"), Source::Compute, "mandelbrot.comp"),
        compile_glsl(include_str!("../../../../shaders/bench/march.frag"), Source::Fragment, "march.frag"),
    ];
    modules.map(Result::unwrap).into()
}

/// Where each instruction is, as far as their lengths make sense.
fn instructions(words: &[u32]) -> Vec<Range<usize>> {
    let from = |start: usize| Some(start..start + (words.get(start)? >> 16) as usize);
    let all = std::iter::successors(from(HEADER_WORDS), |last| from(last.end));
    all.take_while(|span| !span.is_empty() && span.end <= words.len()).collect()
}

/// Makes one change that keeps the division into instructions, so that the damage gets past the reader.
pub fn mutate(words: &mut Vec<u32>, random: &mut fastrand::Rng) {
    let spans = instructions(words);
    let (Some(span), Some(other)) = (random.choice(&spans).cloned(), random.choice(&spans).cloned()) else { return };
    let index = random.usize(span.clone());
    match random.u32(..10) {
        0 => drop(words.drain(span)),
        1 => drop(words.splice(span.start..span.start, words[other].to_vec())),
        choice if index == span.start => {
            let near = (words[index] & 0xffff).saturating_add_signed(random.i32(-4..=4));
            words[index] = words[index] & !0xffff | if choice < 4 { random.u32(..OPCODES) } else { near & 0xffff };
        }
        2 => words[index] = random.u32(..5),
        3 => words[index] ^= 1 << random.u32(..32),
        4..7 => words[index] = words[index].wrapping_add_signed(random.i32(-4..=4)),
        _ => words[index] = random.u32(..=words[ID_BOUND]),
    }
}

/// Compiles and runs modules. Nothing that a module holds may make it panic, crash or hang.
pub struct Runner {
    device: Device,
    cover: ShaderStage,
}

impl Runner {
    pub fn new(mut options: Options) -> Self {
        options.timeout = Some(TIMEOUT);
        let cover = Shader::new(&compile_glsl(COVER, Source::Vertex, "cover.vert").unwrap()).unwrap().main();
        Self { device: Device::with_options(options.with_threads(1)).unwrap(), cover }
    }

    /// Whether the module was accepted and ran to its end.
    pub fn run(&mut self, words: &[u32]) -> bool {
        let _quiet = self.device.messages();
        let outcome = self.try_run(words);
        if let Err(quadrille::Error::DeviceLost(_)) = outcome {
            self.device = Device::with_options(self.device.options().clone()).unwrap();
        }
        outcome.is_ok()
    }

    fn try_run(&self, words: &[u32]) -> quadrille::Result<()> {
        let (device, shader) = (&self.device, Shader::new(words)?);
        let image = |format| Image::new(device, &ImageInfo::new_2d(format, 8, 8)).map(|image| image.view());
        let filtering = SamplerInfo::new(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT);
        let group = BindGroup::new([
            Resource::Buffer(Buffer::with_data(device, &Vec::from_iter(0..64u32))?),
            Resource::Sampled(image(vk::Format::R8G8B8A8_UNORM)?, Sampler::new(&filtering)?),
            Resource::Image(image(vk::Format::R32_UINT)?),
        ])?;
        let mut list = CommandList::new();
        list.set_bind_group(BindPoint::Compute, 0, &group, &[]);
        list.set_bind_group(BindPoint::Graphics, 0, &group, &[]);
        for (name, stage) in shader.entry_points() {
            let entry = shader.entry_point(name);
            let (vertex, fragment) = match stage {
                Stage::Compute => {
                    list.set_compute_pipeline(&ComputePipeline::new(device, &entry)?);
                    list.dispatch([2, 1, 1]);
                    continue;
                }
                Stage::Vertex => (&entry, None),
                Stage::Fragment => (&self.cover, Some(&entry)),
            };
            list.begin_rendering(Rendering::color(Attachment::clear(image(vk::Format::R8G8B8A8_UNORM)?, [0.0; 4])));
            list.set_graphics_pipeline(&GraphicsPipeline::new(device, vertex, fragment)?);
            list.draw(Draw::vertices(3));
            list.end_rendering();
        }
        device.run(&list)
    }
}
