//! GLSL, through glslang.

use std::path::Path;

use glslang::error::GlslangError;
use glslang::include::{IncludeHandler, IncludeResult, IncludeType};
use glslang::{Compiler, CompilerOptions, ShaderInput, ShaderSource, ShaderStage, SpirvVersion, Target, VulkanVersion};

use crate::{Error, Stage, generate, normalise};

/// Stops a file that includes itself.
const MAX_INCLUDE_DEPTH: usize = 64;

/// Compiles Vulkan 1.3 GLSL. The entry point is `main`.
///
/// `file` names the source in errors and debug lines, and `#include` (from `GL_GOOGLE_include_directive`) looks beside it.
pub fn compile_glsl(source: &str, stage: Stage, file: &str) -> Result<Vec<u32>, Error> {
    compile_with(source, stage, file, |name| std::fs::read_to_string(name).ok())
}

/// Gives the text of an included file.
type Reader = fn(&str) -> Option<String>;

/// [`compile_glsl`], with included files from `read`.
pub(crate) fn compile_with(source: &str, stage: Stage, file: &str, read: Reader) -> Result<Vec<u32>, Error> {
    let source = ShaderSource::from(normalise(source, file)?);
    let compiler = Compiler::acquire().ok_or_else(|| unplaced(file, "glslang did not start"))?;
    let stage = match stage {
        Stage::Vertex => ShaderStage::Vertex,
        Stage::Fragment => ShaderStage::Fragment,
        Stage::Compute => ShaderStage::Compute,
    };
    let target = Target::Vulkan { version: VulkanVersion::Vulkan1_3, spirv_version: SpirvVersion::SPIRV1_6 };
    let options = CompilerOptions { target, ..CompilerOptions::default() };
    let mut includes = Includes { root: file, read };
    let preprocessed = ShaderInput::new::<(&str, Option<&str>)>(&source, stage, &options, None, Some(&mut includes))
        .and_then(|input| Ok(compiler.create_shader(input)?.get_preprocessed_code()))
        .map_err(|error| match error {
            GlslangError::PreprocessError(log) | GlslangError::ParseError(log) => first_error(&log.log, file),
            GlslangError::InvalidProfile(_, version, _) | GlslangError::VersionUnsupported(version, _) => {
                unplaced(file, &format!("Vulkan does not accept this `#version {version}`; use `#version 450`"))
            }
            other => unplaced(file, &other.to_string()),
        })?;
    generate::with_lines(compiler, &preprocessed, stage, file).map_err(|log| first_error(&log, file))
}

fn unplaced(file: &str, message: &str) -> Error {
    Error { file: file.to_owned(), line: None, message: message.to_owned() }
}

/// Reads the first `ERROR: FILE:LINE: message` of a log. glslang calls the root file `0`.
fn first_error(log: &str, root: &str) -> Error {
    let text = log.lines().find_map(|line| line.strip_prefix("ERROR: ")).unwrap_or(log).trim();
    let placed = text.split_once(": ").and_then(|(place, message)| {
        let (file, line) = place.rsplit_once(':')?;
        let file = if file == "0" { root } else { file };
        Some(Error { file: file.to_owned(), line: Some(line.parse().ok()?), message: message.to_owned() })
    });
    placed.unwrap_or_else(|| unplaced(root, text))
}

/// Finds each included file beside the file that names it.
struct Includes<'a> {
    root: &'a str,
    read: Reader,
}

impl IncludeHandler for Includes<'_> {
    fn include(&mut self, _: IncludeType, header: &str, includer: &str, depth: usize) -> Option<IncludeResult> {
        if depth > MAX_INCLUDE_DEPTH {
            return None;
        }
        let includer = if includer.is_empty() { self.root } else { includer };
        let name = Path::new(includer).parent()?.join(header).to_str()?.to_owned();
        let data = normalise(&(self.read)(&name)?, &name).ok()?;
        Some(IncludeResult { name, data })
    }
}
