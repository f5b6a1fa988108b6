//! `quadrille render`: loads the inputs, compiles, draws the frames and reports how long each step took.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use image::{ImageReader, RgbaImage};
use quadrille::{Device, Stage};

use super::output::{self, Output};
use super::progress;
use crate::scene::{self, Canvas, Custom, Moment, Scene, Studio};
use crate::source::Source;

/// Frames are this many to a second.
const FRAME_RATE: f32 = 60.0;

/// Render shaders, a mesh or the built-in scene to a PNG image
#[derive(clap::Args)]
pub struct Arguments {
    /// A fragment shader: SPIR-V, GLSL, WGSL, or GLSL with Shadertoy's `mainImage`
    fragment: Option<PathBuf>,
    /// A vertex shader
    #[arg(long, value_name = "FILE")]
    vertex: Option<PathBuf>,
    /// A .gltf or .glb file to draw
    #[arg(long, value_name = "FILE")]
    mesh: Option<PathBuf>,
    /// A PNG or JPEG image, for every texture that the shaders sample
    #[arg(long, value_name = "FILE")]
    texture: Option<PathBuf>,
    /// The image's width and height
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = parse_size)]
    size: [u32; 2],
    /// The time of the first frame
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0, allow_negative_numbers = true, value_parser = parse_time)]
    time: f32,
    /// How many frames to render, 1/60 s apart
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
    /// How many vertices a vertex shader makes when there is no mesh
    #[arg(long, value_name = "N", default_value_t = 3, conflicts_with = "mesh")]
    vertices: u32,
    /// The image to write: the last frame, or every frame if the name holds {} for its number
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let output = Output::new(&arguments.output, arguments.frames)?;
    let device = Device::new()?;
    let (compiling, mut frames) =
        progress::show(arguments.frames, |frame_done| render(&device, arguments, &output, frame_done))?;

    frames.sort_unstable();
    let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
    let ([width, height], options) = (arguments.size, device.options());
    let threads = if options.threads.get() == 1 { "1 thread".into() } else { format!("{} threads", options.threads) };
    let count = if frames.len() == 1 { String::new() } else { format!(" (median of {})", frames.len()) };
    let report = format!(
        "{}: {width}x{height}, {}, {threads}\ncompile {:.1} ms\nframe   {:.2} ms{count}\n",
        arguments.output.display(),
        options.backend,
        milliseconds(compiling),
        milliseconds(frames[frames.len() / 2]),
    );
    // The picture may be going to standard output, as with `-o /dev/stdout`.
    let mut stream: Box<dyn Write> =
        if arguments.output.starts_with("/dev") { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
    Ok(stream.write_all(report.as_bytes())?)
}

/// Gives the time from SPIR-V to machine code, and that of each frame.
fn render(
    device: &Device,
    arguments: &Arguments,
    output: &Output,
    frame_done: &dyn Fn(),
) -> Result<(Duration, Vec<Duration>)> {
    let scene = load(device, arguments)?;
    let canvas = Canvas::new(device, arguments.size, scene.look())?;
    let compiling = canvas.compile(&*scene)?;
    let mut times = Vec::new();
    for frame in 0..arguments.frames {
        let start = Instant::now();
        canvas.draw(&*scene, Moment { time: arguments.time + frame as f32 / FRAME_RATE, frame })?;
        times.push(start.elapsed());
        if let Some(path) = output.file(frame) {
            output::save(&canvas.picture()?, &path)?;
        }
        frame_done();
    }
    Ok((compiling, times))
}

fn load(device: &Device, arguments: &Arguments) -> Result<Box<dyn Scene>> {
    let open = |path: &Option<PathBuf>, stage| path.as_deref().map(|path| Source::open(path, Some(stage))).transpose();
    let (fragment, vertex) = (open(&arguments.fragment, Stage::Fragment)?, open(&arguments.vertex, Stage::Vertex)?);
    let model = arguments.mesh.as_deref().map(crate::gltf::read).transpose()?;
    let texture = arguments.texture.as_deref().map(read_texture).transpose()?;
    if fragment.is_none() && vertex.is_none() {
        return Ok(Box::new(Studio::new(device, model, texture)?));
    }
    // One file may hold both stages.
    let vertex = vertex.as_ref().or(fragment.as_ref().filter(|source| source.has(Stage::Vertex)));
    let entry = |source: Option<&Source>, stage| source.map(|source| source.entry(Some(stage), None)).transpose();
    let (vertex, fragment) = (entry(vertex, Stage::Vertex)?, entry(fragment.as_ref(), Stage::Fragment)?);
    Ok(Box::new(Custom::new(device, vertex, fragment, model, texture)?.with_vertices(arguments.vertices)))
}

fn read_texture(path: &Path) -> Result<RgbaImage> {
    let read = || scene::decode_picture(ImageReader::open(path)?);
    read().with_context(|| path.display().to_string())
}

fn parse_size(text: &str) -> Result<[u32; 2], String> {
    let most = scene::max_side();
    let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=most).contains(side));
    let size = text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    size.ok_or_else(|| format!("expected a width and a height from 1 to {most}, such as 640x480"))
}

fn parse_time(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|time: &f32| time.is_finite()).ok_or("expected a number of seconds, such as 1.5")
}
