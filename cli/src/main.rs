//! The `quadrille` tool: renders and inspects shaders, and runs programs on the Vulkan driver.
//!
//! Each subcommand is a module of `commands`. `source` turns a file into a shader and `gltf` one into meshes; `scene`
//! draws those through the library's public API. A failure ends as one line on standard error and a non-zero status.

#![forbid(unsafe_code)]

mod commands;
mod gltf;
mod scene;
mod source;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::commands::{info, inspect, render, run};

/// A CPU rasterizer and SPIR-V shader JIT that gives the same bits on every CPU.
#[derive(Parser)]
#[command(name = "quadrille", version, after_help = VARIABLES)]
enum Command {
    Render(render::Arguments),
    Inspect(inspect::Arguments),
    /// Show the back end, the threads and the Vulkan driver in use
    Info,
    Run(run::Arguments),
}

const VARIABLES: &str = "\
Environment:
  QUADRILLE_BACKEND  cranelift, avx2 or avx512 [default: the widest that the CPU runs]
  QUADRILLE_THREADS  How many threads render [default: one for each CPU]
  QUADRILLE_RELAXED  f16 computes mediump arithmetic in half precision
  QUADRILLE_TIMEOUT  Seconds after which a shader that does not end is stopped [default: 60]
  QUADRILLE_DRIVER   The path of the Vulkan driver's library, for `run`";

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Render(arguments) => render::run(&arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Info => info::run(),
        Command::Run(arguments) => run::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has seen enough, as in `quadrille inspect a.frag | head`.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {error:#}");
            error.downcast_ref().map_or(ExitCode::FAILURE, run::NotStarted::status)
        }
    }
}
