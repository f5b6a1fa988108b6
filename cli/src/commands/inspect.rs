//! `quadrille inspect`: compiles a shader as `render` would, and prints what the compiler's observer is shown.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result, ensure};
use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
use quadrille::{Backend, Device, Dump, Options, Stage};

use crate::scene::{self, Canvas, Custom, Scene};
use crate::source::{Entry, Source};

/// The name of the last step, whose result is machine code.
const CODE: &str = "code";
/// The first pass that works on the kernel, rather than on the shader alone.
const LINK: &str = "link";
/// Names every step.
const ALL: &str = "all";

/// Show a shader's IR after any pass of the compiler, and its machine code
#[derive(clap::Args)]
pub struct Arguments {
    /// A vertex, fragment or compute shader: SPIR-V, GLSL or WGSL
    shader: PathBuf,
    /// What to show: the IR after these passes, `code` for the machine code, or `all` [default: the optimised shader, and `code`]
    #[arg(long, visible_alias = "after", value_delimiter = ',')]
    pass: Vec<String>,
    /// List the passes in their order, with the size of each one's result
    #[arg(long, conflicts_with = "pass")]
    list: bool,
    /// The entry point, if the file has several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The stage, if neither the file's name nor its contents tell
    #[arg(long, value_enum)]
    stage: Option<StageName>,
    /// cranelift, avx2 or avx512, in place of QUADRILLE_BACKEND
    #[arg(long)]
    backend: Option<Backend>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum StageName {
    Vertex,
    Fragment,
    Compute,
}

/// One step of the compilation.
struct Step {
    pass: &'static str,
    /// The shader or kernel.
    subject: String,
    text: String,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let stage = arguments.stage.map(|stage| match stage {
        StageName::Vertex => Stage::Vertex,
        StageName::Fragment => Stage::Fragment,
        StageName::Compute => Stage::Compute,
    });
    let entry = Source::open(&arguments.shader, stage)?.entry(stage, arguments.entry.as_deref())?;
    let options = Options::from_environment()?;
    let backend = arguments.backend.unwrap_or(options.backend);
    let steps = observe(entry, options.with_backend(backend))?;

    let mut out = io::stdout().lock();
    if arguments.list {
        let row = |step: &Step| writeln!(out, "{:<18} {:>6} lines", step.pass, step.text.lines().count());
        return Ok(steps.iter().try_for_each(row)?);
    }
    let passes = Vec::from_iter(steps.iter().map(|step| step.pass));
    let mut wanted = Vec::from_iter(arguments.pass.iter().map(String::as_str));
    if wanted.is_empty() {
        wanted.extend(passes.iter().copied().take_while(|&pass| pass != LINK).last().into_iter().chain([CODE]));
    }
    for name in &wanted {
        ensure!(*name == ALL || passes.contains(name), "there is no pass `{name}`; there are {}", passes.join(", "));
    }
    for Step { pass, subject, text } in &steps {
        if wanted.contains(&ALL) || wanted.contains(pass) {
            let what = if *pass == CODE { format!("machine code for {backend}") } else { format!("after {pass}") };
            writeln!(out, "; {subject}: {what}\n{}\n", text.trim_end())?;
        }
    }
    Ok(())
}

/// Compiles `entry`, and gives each step that concerns it.
fn observe(entry: Entry, options: Options) -> Result<Vec<Step>> {
    // The compiler's names start with the stage. A pipeline's other shader, and routines, are of no interest.
    let prefix = crate::source::stage_name(entry.stage);
    let (sender, steps) = mpsc::channel();
    let observer = move |subject: &str, dump: Dump| {
        if subject.starts_with(prefix) {
            let (pass, text) = match dump {
                Dump::Pass(pass, ir) => (pass, ir.to_string()),
                Dump::Code(code) => (CODE, listing(code)),
            };
            let _ = sender.send(Step { pass, subject: subject.to_owned(), text });
        }
    };
    let device = Device::with_observer(options, Arc::new(observer))?;
    let draw = |vertex, fragment| {
        let scene = Custom::new(&device, vertex, fragment, None, None)?;
        Canvas::new(&device, [1, 1], scene.look())?.compile(&scene).map(drop)
    };
    match entry.stage {
        Stage::Vertex => draw(Some(entry), None)?,
        Stage::Fragment => draw(None, Some(entry))?,
        Stage::Compute => scene::compile_compute(&device, &entry.shader).context(entry.file)?,
    }
    Ok(steps.try_iter().collect())
}

/// Assembly on x86-64, and elsewhere the words that a disassembler takes.
fn listing(code: &[u8]) -> String {
    if !cfg!(target_arch = "x86_64") {
        let line = |(index, word): (usize, &[u8; 4])| format!("{:06x}  {:08x}\n", index * 4, u32::from_le_bytes(*word));
        return code.as_chunks().0.iter().enumerate().map(line).collect();
    }
    let mut formatter = IntelFormatter::new();
    let style = formatter.options_mut();
    style.set_space_after_operand_separator(true);
    style.set_hex_prefix("0x");
    style.set_hex_suffix("");
    style.set_uppercase_hex(false);
    style.set_branch_leading_zeros(false);
    let mut text = String::new();
    for instruction in Decoder::new(64, code, DecoderOptions::NONE) {
        text += &format!("{:06x}  ", instruction.ip());
        formatter.format(&instruction, &mut text);
        text.push('\n');
    }
    text
}
